"""The test rows score far from the validation rows, so one of the two does not tell how the model will do."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
import pandas as pd

from baho.checks.check import Check, NotApplicable, Passed, Result
from baho.checks.repair import listed
from baho.data.kinds import values_of
from baho.data.task import Task
from baho.metrics.metric import Metric
from baho.report import numbers
from baho.report.estimates import Scores
from baho.report.findings import Finding

_FAR = 0.1  # of the distance from a constant guess to the better score
_MOST_ROWS, _MOST_NAMED = 5_000, 3
_LEAST_SHIFT, _CHANCE = 0.1, 0.001


@dataclass(frozen=True)
class HoldoutContext:
    development: Task
    test: Task
    scores: Scores
    metric: Metric


def test_differs(context: HoldoutContext) -> Result:
    validation, test, sign = context.scores.headline, context.scores.test, context.metric.sign
    if test is None or test.value is None or validation.value is None:
        return NotApplicable("One of the two scores is undefined.")
    lower, upper = sorted([validation, test], key=lambda each: each.value or 0.0)
    better = max(sign * test.value, sign * validation.value)
    span = abs(better - sign * (context.scores.baseline.value or 0.0))
    are_apart = lower.high is not None and upper.low is not None and lower.high < upper.low
    if not are_apart or abs(test.value - validation.value) <= _FAR * span + 1e-9 * abs(
        context.scores.baseline.value or 0
    ):
        return Passed("The test score agrees with the validation score.")
    moved = moved_columns(context.development, context.test)
    cause = (
        f"The test rows differ most in {listed(moved)}"
        if moved
        else "No column has clearly moved, so compare their targets"
    )
    message = (
        f"{numbers.metric_name(context.metric.name)} is {numbers.full(test)} on the test rows, but "
        f"{numbers.full(validation)} on the validation rows. {cause}."
    )
    evidence = {"test": test.value, "validation": validation.value}
    return Finding("test_differs", message[0].upper() + message[1:], tuple(moved), evidence, serious=True)


def moved_columns(development: Task, test: Task) -> list[str]:
    """By the Kolmogorov-Smirnov distance, or for categories the total variation distance."""
    if development.frame is None or test.frame is None or not development.kinds:
        return []
    old, new = (frame.iloc[:: max(1, len(frame) // _MOST_ROWS)] for frame in (development.frame, test.frame))
    is_new, shifts = np.arange(len(old) + len(new)) >= len(old), {}
    chance = sqrt(log(2 * len(development.kinds) / _CHANCE) / 2 * (1 / len(old) + 1 / len(new)))
    for name, kind in development.kinds.items():
        values = np.nan_to_num(values_of(pd.concat([old[name], new[name]]), kind), nan=np.inf)
        codes = np.unique(values, return_inverse=True)[1]
        changes = np.bincount(codes, np.where(is_new, 1 / len(new), -1 / len(old)))
        if kind in ("number", "date"):
            shifts[name] = np.abs(np.cumsum(changes)).max()
        else:  # the total variation distance, less what sampling gives
            shares = np.bincount(codes) / len(codes)
            shifts[name] = (np.abs(changes).sum() - np.sqrt(shares * (1 / len(old) + 1 / len(new))).sum() * 0.8) / 2
    moved = [name for name in shifts if shifts[name] > max(chance, _LEAST_SHIFT)]
    return sorted(moved, key=lambda name: -shifts[name])[:_MOST_NAMED]


CHECK = Check("test_differs", test_differs)
