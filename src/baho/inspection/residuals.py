"""Truth minus prediction."""

from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from baho.metrics.gains import paired_gain
from baho.metrics.intervals import Z, t_quantile, z_with_groups
from baho.metrics.of_losses import residuals
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.registry import Metric
from baho.report.estimates import Estimate
from baho.report.inspection import Curve, ResidualBin, Residuals

_MOST_DRAWN = 200_000
_BINS = 20
_BARS = 40


def describe_residuals(p: Scored, metric: Metric) -> Residuals:
    low, high = p.truth_range
    outside = sum(np.array([(piece.pred < low).sum(), (piece.pred > high).sum()]) for piece in p.pieces())
    below, above = np.asarray(outside).tolist()
    drawn = p.sample(_MOST_DRAWN)
    drawn = drawn.take(np.flatnonzero(drawn.mass))
    return Residuals(
        mean=_mean(p),
        bins=_bins(drawn, max(1, len(p) / _MOST_DRAWN)) if len(drawn) else (),
        histogram=_histogram(drawn) if len(drawn) else Curve((), ()),
        below_range=below,
        above_range=above,
        rounding_gain=paired_gain([p], [p.changed(rounded)], metric).estimate() if can_round(p) else None,
    )


def can_round(p: Scored) -> bool:
    """Whether the truth is whole numbers, and the predictions are not."""
    whole_truth = all(np.array_equal(piece.truth, np.rint(piece.truth)) for piece in p.pieces())
    return whole_truth and not all(np.array_equal(piece.pred, np.rint(piece.pred)) for piece in p.pieces())


def rounded(p: Predictions) -> Predictions:
    return replace(p, pred=np.rint(p.pred))


def _mean(p: Scored) -> Estimate:
    mean = p.mean(residuals)
    if mean.effective_rows < 2 or (p.groups is not None and np.ptp(p.groups) == 0):
        return Estimate(mean.value, warning="There are too few rows for an interval.")
    margin = t_quantile(mean.effective_rows - 1) * sqrt(mean.variance / (1 - 1 / mean.effective_rows))
    if isinstance(p, Predictions) and p.groups is not None:
        margin *= z_with_groups((residuals(p) - mean.value) * p.mass, p.groups) / Z
    return Estimate(mean.value, mean.value - margin, mean.value + margin, "t")


def _bins(p: Predictions, rows_for_each: float) -> tuple[ResidualBin, ...]:
    """Bins of about equal size. Rows with the same prediction stay together."""
    count = min(_BINS, max(1, len(p) // 10))
    places = np.quantile(p.pred, np.arange(1, count) / count).searchsorted(p.pred)
    found = []
    for place in np.unique(places):
        part = p.take(np.flatnonzero(places == place))
        errors = residuals(part)
        predicted, mean = np.average([part.pred, errors], axis=1, weights=part.mass).tolist()
        low, high = np.quantile(errors, [0.1, 0.9], weights=part.weights, method="inverted_cdf").tolist()
        found.append(ResidualBin(predicted, mean, low, high, round(len(part) * rows_for_each)))
    return tuple(found)


def _histogram(p: Predictions) -> Curve:
    """The outer bars also hold the farthest 1% of the rows, which would otherwise squeeze the rest into one."""
    errors = residuals(p)
    low, high = np.quantile(errors, [0.005, 0.995], method="nearest").tolist()
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-200):
        return Curve((low,), (1.0,))
    bars = min(_BARS, max(3, round(sqrt(len(p)))))
    errors = errors.clip(low, high)
    if np.array_equal(errors, np.rint(errors)):  # every bar must span as many whole numbers as the next
        width = ceil((high - low + 1) / bars)
        bars = ceil((high - low + 1) / width)
        low, high = low - 0.5, low - 0.5 + bars * width
    heights, edges = np.histogram(errors, bars, (low, high), weights=p.mass)
    return Curve(tuple(((edges[:-1] + edges[1:]) / 2).tolist()), tuple((heights / heights.sum()).tolist()))
