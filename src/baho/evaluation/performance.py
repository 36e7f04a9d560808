"""One set of predictions in detail: by class, along the scores, or by residual."""

from dataclasses import replace

import numpy as np

from baho.data.vectors import Codes, Floats, Vector
from baho.evaluation.residuals import describe_residuals
from baho.evaluation.threshold import ThresholdRule, choose_threshold
from baho.metrics.intervals import Z, weighted_wilson
from baho.metrics.of_labels import precision_shares, recall_shares, share_bounds
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.ranking import thinned
from baho.metrics.registry import METRICS, Headline, Metric
from baho.report.estimates import Estimate
from baho.report.parts import PerformancePart
from baho.report.performance import CalibrationBin, ClassScore, Curve, Performance

_BINS = 10


def performance_part(p: Scored, headline: Headline, rule: ThresholdRule | None, seed: int) -> PerformancePart:
    """Without a rule, the threshold is the best for the metric that the user named, or else for F1."""
    rule = rule or ThresholdRule.best_for(headline.metric if headline.is_named else None)
    threshold = choose_threshold(p, rule, seed) if p.task == "binary" and p.has_score else None
    return PerformancePart(performance=describe_performance(p, headline.metric), threshold=threshold)


def describe_performance(p: Scored, metric: Metric) -> Performance:
    if p.task == "regression":
        return Performance(residuals=describe_residuals(p, metric))
    roc, precision_recall = _curves(p) if p.task == "binary" and p.has_score and p.truth_varies else (None, None)
    return Performance(
        confusion=tuple(map(tuple, p.confusion.weight.tolist())),
        by_class=_by_class(p),
        roc=roc,
        precision_recall=precision_recall,
        calibration=_calibration(p) if p.has_score and p.is_probability else (),
    )


def _by_class(p: Scored) -> tuple[ClassScore, ...]:
    bounds = {
        "precision": share_bounds(precision_shares, p.confusion, Z),
        "recall": share_bounds(recall_shares, p.confusion, Z),
    }

    def estimate(name: str, code: int, undefined: str) -> Estimate:
        if code not in bounds[name]:
            return Estimate(reason=undefined)
        if isinstance(p, Predictions) and p.groups is not None:
            return METRICS[name].estimate(_yes_or_no(p, p.truth == code, p.pred == code))
        return Estimate(*bounds[name][code], "Wilson")

    return tuple(
        ClassScore(
            label=p.label(code),
            support=round(rows),
            precision=estimate("precision", code, "no row is predicted as this class"),
            recall=estimate("recall", code, "the truth has no row of this class"),
        )
        for code, rows in enumerate(p.confusion.rows.sum(axis=1).tolist())
    )


def _yes_or_no(p: Predictions, truth: Vector, pred: Vector) -> Predictions:
    return replace(p, task="binary", truth=truth.astype(np.int8), pred=pred.astype(np.int8), score=None, classes=())


def _curves(p: Scored) -> tuple[Curve, Curve]:
    steps = thinned(p.ranking().outline)
    recall = (steps.tp / steps.tp[-1]).tolist()
    precision = (steps.tp[1:] / (steps.tp[1:] + steps.fp[1:])).tolist()
    roc = Curve(tuple((steps.fp / steps.fp[-1]).tolist()), tuple(recall))
    return roc, Curve(tuple(recall), (precision[0], *precision))


def _probability_bins(piece: Predictions) -> tuple[Floats, Vector, Codes]:
    """Each row's probability (of the positive class, or else of the likeliest), whether it came true, and its bin."""
    assert piece.score is not None
    if piece.score.ndim == 1:
        claimed, happened = piece.score, piece.truth == 1
    else:
        claimed, happened = piece.score.max(axis=1), piece.score.argmax(axis=1) == piece.truth
    return claimed, happened, (claimed * (_BINS * (1 - 1e-12))).astype(np.int8)


def _calibration(p: Scored) -> tuple[CalibrationBin, ...]:
    sums = np.zeros((4, 2 * _BINS))
    for piece in p.pieces():
        claimed, happened, bins = _probability_bins(piece)
        cells = (2 * bins + happened).astype(np.intp)
        weights = piece.weights
        parts = [None, claimed] if weights is None else [None, claimed * weights, weights, weights**2]
        totals = [np.bincount(cells, part, 2 * _BINS) for part in parts]
        sums += totals if weights is not None else [*totals, totals[0], totals[0]]
    found = []
    for place, (rows, claims, (no, yes), squares) in enumerate(sums.reshape(4, _BINS, 2).swapaxes(0, 1).tolist()):
        if not yes + no:
            continue
        if isinstance(p, Predictions) and p.groups is not None:
            _, happened, bins = _probability_bins(p)
            observed = METRICS["recall"].estimate(_yes_or_no(p, bins == place, happened))
        else:
            observed = Estimate(yes / (yes + no), *weighted_wilson(yes, no, squares[1], squares[0]), "Wilson")
        found.append(CalibrationBin(sum(claims) / (yes + no), observed, round(sum(rows))))
    return tuple(found)
