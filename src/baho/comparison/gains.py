"""The difference between two sets of predictions for the same rows, where nothing was refitted."""

from math import isfinite, sqrt

import numpy as np

from baho.metrics.intervals import standard_error, t_quantile
from baho.metrics.metric import Metric
from baho.metrics.of_labels import LabelMetric
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import Estimate


def paired_gain(metric: Metric, before: Scored, after: Scored, start: float | None = None) -> Estimate:
    """How much better `after` is; positive is better. `start` replaces the value of `before`."""
    gain = metric.sign * (metric.value(after) - (metric.value(before) if start is None else start))
    if not isfinite(gain):
        reason = metric.estimate(before).reason or metric.estimate(after).reason
        return Estimate(reason=f"{metric.name} is undefined on one side: {reason}")
    error, degrees, largest = _spread(metric, before, after)
    if not isfinite(error):
        return Estimate(gain, warning="There are too few rows for an interval.")
    # Half the largest step is a continuity correction: a few changed rows prove nothing.
    margin = t_quantile(degrees) * error + largest / 2
    return Estimate(gain, gain - margin, gain + margin, "paired t" if before.groups is None else "paired t, by group")


def _spread(metric: Metric, before: Scored, after: Scored) -> tuple[float, float, float]:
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
    """Two classes, predicted twice, make only eight kinds of row."""
    kind = 4 * old.truth.astype(np.int8) + 2 * old.pred.astype(np.int8) + new.pred.astype(np.int8)
    copies = np.array([np.count_nonzero(kind == each) for each in range(8)], dtype=np.float64)
    kinds = copies.nonzero()[0]
    return (
        Predictions("binary", kinds >> 2, kinds >> 1 & 1, copies=copies[kinds]),
        Predictions("binary", kinds >> 2, kinds & 1, copies=copies[kinds]),
    )
