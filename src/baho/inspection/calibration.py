"""How often what a model's probabilities claim comes true."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from baho.data.vectors import Vector
from baho.metrics.intervals import Z, weighted_wilson
from baho.metrics.of_calibration import BINS, probability_bins
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.registry import METRICS
from baho.report.estimates import Estimate
from baho.report.inspection import CalibrationBin

_LEVEL = 0.001
_NOTABLE = 0.05


def calibration_bins(p: Scored) -> tuple[CalibrationBin, ...]:
    return p.remember("calibration", lambda: _bins(p)) if p.has_score and p.is_probability else ()


def miscalibration(p: Scored, notable: float = _NOTABLE) -> float:
    """The mean distance from a probability to the share that came true, less what chance gives.

    It is 0 unless that distance is sure, and at least `notable`. Less will do where one of two classes is rare.
    """
    bins = [each for each in calibration_bins(p) if each.observed.low is not None]
    gaps, errors = np.array([_gap(each) for each in bins]).reshape(-1, 2).T
    if not bins or chdtrc(len(bins), np.sum((gaps / errors) ** 2)) > _LEVEL:
        return 0.0
    mean = float(np.average(np.sqrt((gaps**2 - errors**2).clip(0)), weights=[each.rows for each in bins]))
    support = p.confusion.support
    rare_share = support.min() / support.sum() if p.task == "binary" else 1.0
    return mean if mean >= notable * min(1.0, 5 * rare_share) else 0.0


def _gap(each: CalibrationBin) -> tuple[float, float]:
    """A bin's distance from its claim, and the standard error on the side of the claim."""
    share = each.observed
    assert share.value is not None and share.low is not None and share.high is not None
    end = share.high if each.predicted > share.value else share.low
    return each.predicted - share.value, max(abs(end - share.value) / Z, 1e-9)


def yes_or_no(p: Predictions, truth: Vector, pred: Vector) -> Predictions:
    return replace(p, task="binary", truth=truth.astype(np.int8), pred=pred.astype(np.int8), score=None, classes=())


def _bins(p: Scored) -> tuple[CalibrationBin, ...]:
    sums = np.zeros((4, 2 * BINS))
    for piece in p.pieces():
        claimed, happened, bins = probability_bins(piece)
        cells = (2 * bins + happened).astype(np.intp)
        weights = piece.weights
        parts = [None, claimed] if weights is None else [None, claimed * weights, weights, weights**2]
        totals = [np.bincount(cells, part, 2 * BINS) for part in parts]
        sums += totals if weights is not None else [*totals, totals[0], totals[0]]
    found = []
    for place, (rows, claims, (no, yes), squares) in enumerate(sums.reshape(4, BINS, 2).swapaxes(0, 1).tolist()):
        if not yes + no:
            continue
        if isinstance(p, Predictions) and p.groups is not None:
            _, happened, bins = probability_bins(p)
            observed = METRICS["recall"].estimate(yes_or_no(p, bins == place, happened))
        else:
            observed = Estimate(yes / (yes + no), *weighted_wilson(yes, no, squares[1], squares[0]), "Wilson")
        found.append(CalibrationBin(sum(claims) / (yes + no), observed, round(sum(rows))))
    return tuple(found)
