"""The last step of `improve`: settings drawn at random, and narrowed down by successive halving."""

from math import prod

from sklearn.model_selection import ParameterSampler

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import QUICK, Proposal, folds_for
from baho.learners.library import search_space

_DRAWS, _MOST_DRAWS = 16, 64
_SHARE_OF_TIME = 0.15  # of what is left, for the first round; drawn settings are often slower than the present ones


def tuning(context: RemedyContext) -> Proposal:
    space = search_space(context.estimator, context.result.train_rows)
    draws = min(_affordable_draws(context), prod(map(len, space.values()))) if space else 0
    drawn = ParameterSampler(space, draws, random_state=context.resampling.run.seed) if draws else []
    return Proposal(
        [context.with_settings(settings, "Tuned by successive halving") for settings in drawn], is_always_confirmed=True
    )


def _affordable_draws(context: RemedyContext) -> int:
    resampling = context.resampling
    if resampling.run.clock.deadline is None:
        return _DRAWS
    each = max(context.result.fit_seconds, 1e-3) * len(folds_for(resampling, QUICK)) / resampling.run.workers.count
    return min(max(int(_SHARE_OF_TIME * resampling.run.clock.seconds_left / each), 0), _MOST_DRAWS)


TUNING = Remedy("tuning", tuning, called_for_by=("high_bias", "high_variance"))
