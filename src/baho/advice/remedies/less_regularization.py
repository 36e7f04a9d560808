"""Weaken the regularization, or raise the capacity."""

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Proposal
from baho.learners.boosting import Boosting
from baho.learners.library import is_searched, joint_settings, library_of
from baho.learners.structure import class_name, settings

_NEAR_THE_LIMIT = 0.8  # of its rounds: a booster that used more was cut short, not stopped
_WHY = "Regularize less, so that it can fit more of the pattern"


def less_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.more_flexible]
    iterations = settings(context.learner).get("max_iter")
    if not context.result.converged and isinstance(iterations, int) and iterations > 0:
        moves.append({"max_iter": max(iterations * 5, 500)})
    library = library_of(context.estimator)
    if isinstance(library, Boosting) and library.stops_early:
        limit = library.settings[library.rounds]
        if max(context.result.rounds, default=0) > _NEAR_THE_LIMIT * limit and not is_searched(
            [library.rounds], context.estimator
        ):
            moves.append({library.rounds: max(limit * 3, 100)})
    candidates = [
        context.with_settings(move, _WHY) for move in moves + joint_settings(context.estimator, more_flexible=True)
    ]
    what = "the tree" if library.is_tree_based else "the model"
    unpenalised = class_name(context.learner) in ("LinearRegression", "LogisticRegression")
    reason = f"{what} has no limit to lift" if context.hyperparameters or unpenalised else context.no_known_setting
    return Proposal(candidates, reason, score_training=True)


REMEDY = Remedy("less_regularization", less_regularization, called_for_by=("high_bias",), priority=30)
