"""The expected calibration error: how far probabilities are from coming true, over ten equal bins."""

from dataclasses import dataclass
from math import nan, pi, sqrt

import numpy as np

from baho.data.vectors import Codes, Floats, Vector
from baho.metrics.intervals import Z
from baho.metrics.metric import Interval, Metric
from baho.metrics.of_losses import total_weight
from baho.metrics.predictions import Predictions, Scored

BINS = 10


def probability_bins(piece: Predictions) -> tuple[Floats, Vector, Codes]:
    """Each row's probability (of the positive class, or else of the likeliest), whether it came true, and its bin."""
    assert piece.score is not None
    if piece.score.ndim == 1:
        claimed, happened = piece.score, piece.truth == 1
    else:
        claimed, happened = piece.score.max(axis=1), piece.score.argmax(axis=1) == piece.truth
    return claimed, happened, (claimed * (BINS * (1 - 1e-12))).astype(np.int8)


@dataclass(frozen=True, kw_only=True)
class CalibrationError(Metric):
    def _value(self, p: Scored) -> float:
        return float(np.abs(_sums(p)[0]).sum()) / (total_weight(p) or nan)

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        claimed, happened, bins = probability_bins(piece)
        return np.asarray((np.sign(_sums(p)[0])[bins] * (claimed - happened) - self._value(p)) / total_weight(p))

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        """Chance alone leaves each bin off its claim, so the value is too high by as much as that."""
        errors = np.sqrt(_sums(p)[1:].max(axis=0)) / total_weight(p)
        margin = z * float(np.linalg.norm(errors))
        bias = sqrt(2 / pi) * float(errors.sum()) * z / Z  # groups raise it as they raise z
        return Interval(value - bias - 0.7 * margin, value + margin, "normal, less its bias")

    def _why_undefined(self, p: Scored) -> str:
        return "no row has any weight"


def _sums(p: Scored) -> Floats:
    """For each bin: its claims less what came true, and the variance of that as seen and as claimed."""

    def of(piece: Predictions) -> Floats:
        claimed, happened, bins = probability_bins(piece)
        squares = piece.mass * (1 if piece.weights is None else piece.weights)
        parts = (
            piece.mass * (claimed - happened),
            squares * (claimed - happened) ** 2,
            squares * claimed * (1 - claimed),
        )
        return np.array([np.bincount(bins, part, BINS) for part in parts])

    return np.asarray(p.remember("calibration sums", lambda: np.sum([of(piece) for piece in p.pieces()], axis=0)))


ECE = CalibrationError(name="ece", needs="probabilities", higher_is_better=False, chance=0.0, ignores_skill=True)
