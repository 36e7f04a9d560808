"""The median absolute error, and the quantiles that it and the constant guesses need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np

from baho.data.vectors import Floats
from baho.metrics.intervals import Z
from baho.metrics.metric import Interval, Metric
from baho.metrics.of_losses import REGRESSION, absolute_errors, total_weight
from baho.metrics.predictions import Predictions, Scored


def quantiles(p: Scored, levels: Sequence[float], importance: Callable[[Floats], Floats] = np.ones_like) -> Floats:
    """Weighted quantiles of the truth, with each row's weight multiplied by its importance."""
    left = sum(piece.mass @ importance(piece.truth) for piece in p.pieces()) * (1 - np.clip(levels, 1e-12, 1))
    found = np.full(len(levels), np.nan)
    for truth, _, weights in p.sorted_rows(1):
        sums = np.cumsum(importance(truth) * (1 if weights is None else weights))
        here = np.isnan(found) & (left <= sums[-1])
        found[here] = truth[sums.searchsorted(left[here])]
        left = left - sums[-1]
    return found


@dataclass(frozen=True, kw_only=True)
class MedianError(Metric):
    def _value(self, p: Scored) -> float:
        """Between two rows, it is their mean."""
        return p.remember("median error", lambda: float(quantiles(_errors(p), [0.5 - 1e-11, 0.5 + 1e-11]).mean()))

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        """The density at the median comes from the spacing of the quantiles round it."""
        step = min(0.45, Z * 0.5 / sqrt(p.mean(absolute_errors).effective_rows))
        slope = p.remember(
            "median slope", lambda: float(np.ptp(quantiles(_errors(p), [0.5 - step, 0.5 + step])) / (2 * step))
        )
        return np.asarray(np.sign(absolute_errors(piece) - self._value(p)) * slope / (2 * total_weight(p)))

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        rows = p.mean(absolute_errors).effective_rows
        if (step := (z * 0.5 * sqrt(rows) + 0.5) / rows) >= 0.5:
            return Interval(None, None, "")
        low, high = quantiles(_errors(p), [0.5 - step, 0.5 + step]).tolist()
        return Interval(low, high, "order statistics")

    def _why_undefined(self, p: Scored) -> str:
        return "no row has any weight"


def _errors(p: Scored) -> Scored:
    return p.remember("errors", lambda: p.changed(lambda piece: replace(piece, truth=absolute_errors(piece))))


MEDIAN_AE = MedianError(name="median_ae", higher_is_better=False, high=inf, **REGRESSION)
