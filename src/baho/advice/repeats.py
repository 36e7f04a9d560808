"""Further repeats of the folds, for the gains whose outcome they could change.

On a small table much of a gain's variance comes from the fits. Repeats remove that part, and no other.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import sqrt

from baho.advice.remedies.search import Candidate, results_of
from baho.advice.verdict import GOOD_ENOUGH, NEVER_GOOD
from baho.advice.yardstick import Finalist, Yardstick
from baho.data.splits import plan_folds
from baho.metrics.gains import ONE_SIDED, REFIT_SHARE
from baho.resampling import scoring
from baho.resampling.resampling import Resampling

_MOST_REPEATS, _MOST_OF_MANY_TREES = 5, 3
_REACH = 1.3  # how far further repeats may move a gain, in the standard errors that they would remove
_FORESEEN, _UNFORESEEN = ONE_SIDED, 3.0  # about the standard errors that `helps` needs


def repeat_until_settled(
    resampling: Resampling,
    finalists: Sequence[Finalist],
    yardstick: Yardstick,
    faults: Collection[str],
    min_gain: float,
) -> list[Finalist]:
    planned = resampling.folds[-1].repeat + 1
    can_plan = planned > 1 and not resampling.folds[0].is_fitted_in_table_order and resampling.most_folds is None
    most = _MOST_OF_MANY_TREES if yardstick.current.model.has_many_trees else _MOST_REPEATS
    folds = plan_folds(resampling.data, resampling.run.seed, most) if can_plan else resampling.folds
    latest = {each: each for each in finalists}
    for repeats in range(2, folds[-1].repeat + 2):
        unsettled = [
            first
            for first, each in latest.items()
            if each.is_confirmed
            and len(each.result.validation) == repeats - 1
            and (repeats <= planned or each.role == "advice")
            and _is_open(each, yardstick, faults, min_gain, sets_verdict=first is yardstick.best and repeats <= planned)
        ]
        if not unsettled or resampling.run.clock.over:
            break
        candidates = [Candidate(yardstick.current.model), *(each.candidate for each in unsettled)]
        before, *results = results_of(
            resampling, candidates, [fold for fold in folds if fold.repeat < repeats], "repeats"
        )
        for each, result in zip(unsettled, results, strict=True):
            if not (before.failure or result.failure):
                latest[each] = replace(each, before=before, result=result)
    return list(latest.values())


def _is_open(
    finalist: Finalist, yardstick: Yardstick, faults: Collection[str], min_gain: float, *, sets_verdict: bool
) -> bool:
    gain = finalist.gain(yardstick.metric)
    noise = scoring.refit_error(finalist.before, finalist.result, yardstick.metric)
    noise = sqrt(REFIT_SHARE) * gain.error if noise is None else min(noise, gain.error)
    least, most = gain.value - _REACH * noise, gain.value + _REACH * noise
    if sets_verdict and most > GOOD_ENOUGH * yardstick.span and least < NEVER_GOOD * yardstick.span + gain.error:
        return True
    needed = _FORESEEN if set(faults).intersection(finalist.remedy.called_for_by) else _UNFORESEEN
    may_pass = most > max(min_gain, needed * sqrt(gain.error**2 - noise**2))
    return finalist.role == "advice" and may_pass and least < max(min_gain, needed * gain.error)
