"""The paired difference between two models' predictions for the same rows, and whether it is real."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, nan, sqrt

import numpy as np
from scipy.special import stdtr, stdtrit

from baho.data.vectors import Floats
from baho.metrics.intervals import standard_error, t_quantile
from baho.metrics.metric import Metric
from baho.metrics.of_labels import LabelMetric
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import Estimate, Outcome

# The rows alone leave out that another sample would give other fits, so intervals are widened for it.
REFIT_ALLOWANCE = 1.1
REFIT_SHARE = 0.45  # of a gain's variance on the same rows: what other fits, or more trees, may change
ONE_SIDED = 1.645  # standard errors, for 95%

TOO_SMALL = "too small to matter"
LEVEL = 0.05  # one-sided


@dataclass(frozen=True)
class Gain:
    """How much better a second set of predictions is than a first. Positive is better."""

    value: float  # NaN where either score is undefined
    error: float = inf  # the standard error
    degrees: float = 1.0
    method: str = "paired by row"
    reason: str = "the metric is undefined for one of the two models"  # given where the value is NaN

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return t_quantile(self.degrees) * self.error

    @property
    def p_value(self) -> float:
        """One-sided, in the direction of the value."""
        if self.value == 0 or not isfinite(self.value):
            return 0.5
        return float(stdtr(self.degrees, -abs(self.value) / self.error)) if self.error else 0.0

    @property
    def is_clear(self) -> bool:
        """Whether its one-sided 95% interval lies above zero."""
        return self.value > 0 and self.p_value < LEVEL

    def bias_corrected(self, optimism: float) -> "Gain":
        """The gain with a selection bias subtracted."""
        return replace(self, value=self.value - optimism)

    def estimate(self, *, one_sided: bool = False) -> Estimate:
        """A `one_sided` interval is a 90% one: each of its ends holds 95% of the time."""
        if not isfinite(self.value):
            return Estimate(reason=self.reason)
        if not isfinite(self.margin):
            return Estimate(self.value, warning="There are too few rows for an interval.")
        margin, method = self.margin, self.method
        if one_sided:
            margin, method = float(stdtrit(self.degrees, 0.95)) * self.error, f"{method}, 90%"
        return Estimate(self.value, self.value - margin, self.value + margin, method)


def paired_gain(
    before: Sequence[Scored],
    after: Sequence[Scored],
    metric: Metric,
    *,
    refitted: bool = False,
    start: float | None = None,
) -> Gain:
    """The gain of `after` over `before`. Each holds one set of predictions for each repeat of the folds.

    Predictions that were `refitted` on folds get the allowance for refitting. Others, which have no repeats, get a
    continuity correction, since a few changed rows prove nothing. `start` replaces the score of `before`.
    """
    gains = [
        metric.merit(metric.value(new)) - metric.merit(metric.value(old) if start is None else start)
        for old, new in zip(before, after, strict=True)
    ]
    if not isfinite(sum(gains)):
        reason = next(filter(None, (metric.estimate(p).reason for p in (*before, *after))), "it has no value")
        return Gain(nan, reason=f"{metric.name} is undefined on one side: {reason}")
    value = float(np.mean(gains)) + 0.0  # turns -0.0 into 0.0
    if refitted:
        error, degrees = paired_error(before, after, metric)
        return Gain(value, error * REFIT_ALLOWANCE, degrees)
    (old,), (new,) = before, after
    error, degrees, largest = _streamed_error(metric, old, new)
    method = "paired t" if old.groups is None else "paired t, by group"
    return Gain(value, error + largest / 2 / t_quantile(degrees), degrees, method)


def gain_over_part(whole: Predictions, part: Predictions, metric: Metric) -> Gain:
    """How much better all the rows score than some of them. Its error is that of leaving out rows at random."""
    error, degrees = standard_error(metric.influence(part), part.groups)
    value = metric.merit(metric.value(whole)) - metric.merit(metric.value(part))
    return Gain(value, error * sqrt(max(1 - len(part) / len(whole), 0)), degrees)


def paired_error(before: Sequence[Scored], after: Sequence[Scored], metric: Metric) -> tuple[float, float]:
    """The standard error of the difference, and its degrees of freedom."""
    return standard_error(mean_influence(after, metric) - mean_influence(before, metric), before[0].groups)


def mean_influence(repeats: Sequence[Scored], metric: Metric) -> Floats:
    """Each row's influence on the score, averaged over repeats, which bring no new rows."""
    return np.asarray(np.mean([metric.influence(p) for p in repeats], axis=0))


def _streamed_error(metric: Metric, before: Scored, after: Scored) -> tuple[float, float, float]:
    """The difference's standard error, its degrees of freedom, and the most that one row adds to it."""
    if before.groups is not None or not metric.is_own or len(before) < 2:
        parts = metric.influence(after) - metric.influence(before)
        return *standard_error(parts, before.groups), float(np.abs(parts).max())
    squares = largest = 0.0
    for old, new in zip(before.pieces(), after.pieces(), strict=True):
        if isinstance(metric, LabelMetric) and before.task == "binary" and old.weights is None:
            old, new = _one_row_a_kind(old, new)
        parts = metric.influence(after, new) - metric.influence(before, old)
        squares += float(parts @ (parts if old.copies is None else parts * old.copies))
        largest = max(largest, float(np.abs(parts).max()))
    return sqrt(squares * len(before) / (len(before) - 1)), len(before) - 1.0, largest


def _one_row_a_kind(old: Predictions, new: Predictions) -> tuple[Predictions, Predictions]:
    """The rows as weighted kinds: a binary truth and two predictions make only eight, one bit for each."""
    kind = 4 * old.truth.astype(np.int8) + 2 * old.pred.astype(np.int8) + new.pred.astype(np.int8)
    copies = np.array([np.count_nonzero(kind == each) for each in range(8)], dtype=np.float64)
    kinds = copies.nonzero()[0]
    return (
        Predictions("binary", kinds >> 2, kinds >> 1 & 1, copies=copies[kinds]),
        Predictions("binary", kinds >> 2, kinds & 1, copies=copies[kinds]),
    )


@dataclass(frozen=True)
class Grade:
    outcome: Outcome
    reason: str | None = None


def grade(gains: Sequence[Gain], min_gain: float, *, two_sided: bool = False) -> list[Grade]:
    """Each gain's outcome. A difference under `min_gain` is too small to matter.

    A `two_sided` one needs its 95% interval on one side of zero, with an allowance for the number of gains (Holm).
    Otherwise each is judged alone, by its 90% interval.
    """
    level, sure = LEVEL / 2 if two_sided else LEVEL, set()
    for rank, place in enumerate(sorted(range(len(gains)), key=lambda place: gains[place].p_value)):
        if two_sided and gains[place].p_value > level / (len(gains) - rank):
            break
        sure.add(place)
    return [_grade(gain, level, min_gain, place in sure, len(gains)) for place, gain in enumerate(gains)]


def _grade(gain: Gain, level: float, min_gain: float, sure: bool, tried: int) -> Grade:
    if gain.p_value >= level:
        return Grade("unclear")
    if abs(gain.value) < min_gain:
        return Grade("unclear", TOO_SMALL)
    if not sure:
        return Grade("unclear", f"may be luck, with {tried} tried")
    return Grade("helps" if gain.value > 0 else "hurts")
