"""One column carries much of the score. That is often fair, but only the user knows whether it is known in time."""

from math import isfinite

import numpy as np

from baho.checks.check import Check, NotApplicable, OutOfTimeError, Passed, Result
from baho.checks.context import CheckContext
from baho.checks.repair import flag, leave_out
from baho.data.kinds import explained_share
from baho.metrics.registry import METRICS
from baho.report import numbers
from baho.report.findings import Finding
from baho.resampling import scoring
from baho.resampling.result import ResampleResult

_FEWEST_ROWS, _QUICK_ROWS = 100, 3_000
_FITS, _NEGLIGIBLE = 4, 1.0  # that a budget must still pay for, unless they take less than these seconds
_LUCK = 0.15  # of the skill: how far a quick look may be from all of them
_LEAST_EXPLAINED, _LEAD = 0.08, 1.25  # of the target's variance; times what the next column explains
_LOST = 0.45  # of the model's skill. Among few columns, one is likelier to lead, so it must be more


def one_column(context: CheckContext) -> Result:
    sample = context.originals
    if len(sample.columns) < 2 or len(sample.rows) < _FEWEST_ROWS:
        return NotApplicable("There are too few rows or columns.")
    target = sample.target.values
    *_, (second, _), (first, name) = sorted(
        (explained_share(column.values, column.is_quantity, target, sample.target.is_quantity), column.name)
        for column in sample.columns
    )
    passed = Passed("The score does not rest on one column.")
    if name in context.trusted or first < max(_LEAST_EXPLAINED, _LEAD * second):
        return passed
    left = context.resampling.run.clock.budget_left
    if isfinite(left) and max(left, _NEGLIGIBLE) < _FITS * context.result.fit_seconds:  # it gives only a note
        raise OutOfTimeError
    without = context.repaired(leave_out([name]))
    needed = np.clip(5.5 / len(sample.columns), _LOST, 0.9)
    first_folds = context.resampling.folds[: 1 if len(context.data) > 2 * _QUICK_ROWS else 2]
    quick = [fold.subsample(_QUICK_ROWS, _QUICK_ROWS) for fold in first_folds]
    for folds, luck in ((quick, _LUCK), (context.resampling.first_repeat, 0)):
        whole, rest = (each.run(each.model, folds, train=not luck) for each in (context, without))
        if not (whole.failure or rest.failure) and _skill(rest) > (1 - needed + luck) * _skill(whole):
            return passed
    if not (found := context.inflation(without)):
        return passed
    skill = _skill(context.result)
    if not (skill > _LEAST_EXPLAINED and skill - _skill(without.result) >= needed * skill):
        return passed
    before, after = (scoring.validation_estimate(each.result, context.metric) for each in (context, without))
    if before.value is None or after.value is None:
        return passed
    message = (
        f'Much of the score rests on "{name}": without it, {context.metric_name} is {numbers.full(after)}, not '
        f"{numbers.point(before)}. If it is not known when you predict, pass {flag('--drop', name)}."
    )
    return Finding("one_column", message, (name,), {"score": found.inflated, "score_without": found.honest})


def _skill(result: ResampleResult) -> float:
    """R², or its like for classes, which no threshold or base rate affects."""
    if not result.data.classes:
        return max(scoring.score(result, METRICS["r2"]), 0)
    metric = METRICS["roc_auc" if result.validation[0].has_score else "balanced_accuracy"]
    chance = scoring.baseline(result, metric).value or 0.0
    return max((scoring.score(result, metric) - chance) / (1 - chance), 0) ** 2 if chance < 1 else 0.0


CHECK = Check("one_column", one_column, priority=110)
