"""Metrics of a classifier's scores: how well they rank the rows, and how well they are calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan, pi, sqrt

import numpy as np

from baho.data.vectors import Codes, Floats, Vector
from baho.metrics.intervals import Z, score_interval, shrunk
from baho.metrics.metric import Interval, Metric
from baho.metrics.of_labels import left_out
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.roc_curve import Steps, auc_gradient, join, precision_gradient

_ARE_LABELS = "The scores are only 0 and 1, so they are labels, and rank nothing within a class."
BINS = 10  # of equal width, as the calibration error is usually reported


@dataclass(frozen=True, kw_only=True)
class RankingMetric(Metric):
    """A metric of the order of the scores. With three or more classes, it is the mean of each against the rest."""

    gradient: Callable[[Steps, float], tuple[Floats, Floats]]
    model_variance: Callable[[float, float, float], float]  # at a true value, given the positives and negatives
    method: str
    averages_classes: bool = True
    is_ranked_by_fold: bool = True
    undefined: str = "the truth has only one class"

    def _codes(self, p: Scored) -> list[int]:
        present = np.flatnonzero(p.confusion.support).tolist()
        if len(present) < 2:
            return []
        return [1] if p.task == "binary" else present

    def _of_class(self, p: Scored, code: int) -> float:
        return float(getattr(p.ranking(code), self.name))

    def _value(self, p: Scored) -> float:
        codes = self._codes(p)
        return sum(self._of_class(p, code) for code in codes) / len(codes) if codes else nan

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        codes, total = self._codes(p), np.zeros(len(piece))
        for code in codes:
            # Rows on disk are too many to hold every step, and the outline is near enough for a variance.
            steps = join(p.steps(code)) if piece is p else p.ranking(code).outline
            positive, negative = self.gradient(steps, self._of_class(p, code))
            at = np.searchsorted(-steps.score[1:-1], -piece.score_for(code))
            total += np.where(piece.truth == code, positive[at], negative[at])
        return total / len(codes)

    def _variance(self, p: Scored, value: float) -> float:
        if p.task == "binary" and np.array_equal(p.confusion.weight, p.confusion.rows):
            outline = p.ranking().outline
            positive, negative = self.gradient(outline, value)
            return float(np.diff(outline.tp) @ positive**2 + np.diff(outline.fp) @ negative**2)
        parts = ((self.influence(p, piece) ** 2, piece.copies) for piece in p.pieces())
        return float(sum(squares.sum() if copies is None else squares @ copies for squares, copies in parts))

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        """A score interval: a model says how the variance changes with the true value, and the rows set its scale."""
        codes, rows = self._codes(p), p.confusion.effective_rows
        positives = len(codes) / float((1 / rows[codes]).sum())
        negatives = float(rows.sum() - rows[codes].mean())

        def model(true: float) -> float:
            return self.model_variance(true, positives, negatives) / len(codes)

        factor = self._variance(p, value) / model(value) if 1e-9 < value < 1 - 1e-9 else 1.0
        factor = shrunk(factor, min(positives, negatives) * len(codes) * min(1, 10 * (1 - value)))
        missing = [label for code, label in enumerate(p.classes) if code not in codes and p.task != "binary"]
        are_labels = all(set(p.ranking(code).outline.score[1:4].tolist()) <= {0, 1} for code in codes)
        warning = " ".join(filter(None, [_ARE_LABELS if are_labels else None, left_out(missing)]))
        return Interval(*score_interval(value, lambda true: factor * model(true), z), self.method, warning or None)


def _hanley_mcneil(auc: float, positives: float, negatives: float) -> float:
    """With the rarer class as the more spread out. Newcombe's mean of both ways covered 90% on skewed scores."""
    few, many, far = min(positives, negatives), max(positives, negatives), max(auc, 1 - auc)
    return auc * (1 - auc) * (1 + (many - 1) * far / (1 + far) + (few - 1) * (1 - far) / (2 - far)) / (few * many)


def _binomial(precision: float, positives: float, negatives: float) -> float:
    """A little over the binomial variance: on a few positives, average precision comes out too high."""
    return precision * (1 - precision) / positives * (1 + 3 / positives)


RANKING_METRICS = (
    RankingMetric(
        name="roc_auc",
        chance=0.5,
        needs="ranking",
        gradient=auc_gradient,
        model_variance=_hanley_mcneil,
        method="score interval, scaled by DeLong",
    ),
    RankingMetric(
        name="average_precision",
        needs="ranking",
        gradient=precision_gradient,
        model_variance=_binomial,
        method="score interval on the positives",
    ),
)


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
    """The expected calibration error: how far probabilities are from coming true, over equal bins."""

    def _value(self, p: Scored) -> float:
        return float(np.abs(_calibration_sums(p)[0]).sum()) / (p.total_weight or nan)

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        claimed, happened, bins = probability_bins(piece)
        return np.asarray(
            (np.sign(_calibration_sums(p)[0])[bins] * (claimed - happened) - self._value(p)) / p.total_weight
        )

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        """Chance alone leaves each bin off its claim, so the value is too high by as much as that."""
        errors = np.sqrt(_calibration_sums(p)[1:].max(axis=0)) / p.total_weight
        margin = z * float(np.linalg.norm(errors))
        bias = sqrt(2 / pi) * float(errors.sum()) * z / Z  # groups raise it as they raise z
        return Interval(value - bias - 0.7 * margin, value + margin, "normal, less its bias")


def _calibration_sums(p: Scored) -> Floats:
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
