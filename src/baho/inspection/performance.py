"""One set of predictions in detail: by class, along the scores, or by residual."""

import numpy as np
from msgspec.structs import replace as amend

from baho.inspection.calibration import calibration_bins, yes_or_no
from baho.inspection.residuals import describe_residuals
from baho.inspection.threshold import ThresholdRule, choose_threshold
from baho.metrics.intervals import Z
from baho.metrics.of_labels import precision_shares, recall_shares, share_bounds
from baho.metrics.predictions import Predictions, Scored
from baho.metrics.ranking import thinned
from baho.metrics.registry import METRICS, Headline, Metric
from baho.report.builder import ReportBuilder
from baho.report.estimates import Estimate
from baho.report.inspection import ClassScore, Curve, Performance


def add_performance(
    report: ReportBuilder, p: Scored, headline: Headline, rule: ThresholdRule | None, seed: int
) -> None:
    """Without a rule, the threshold is the best for the metric that the user named, or else for F1."""
    rule = rule or ThresholdRule.best_for(headline.metric if headline.is_named else None)
    threshold = choose_threshold(p, rule, seed) if p.task == "binary" and p.has_score else None
    first = next(p.pieces())
    if (
        threshold
        and first.score is not None
        and np.array_equal((first.pred == 1)[first.score != 0.5], (first.score > 0.5)[first.score != 0.5])
    ):
        threshold = amend(threshold, given=0.5)
    report.performance, report.threshold = describe_performance(p, headline.metric), threshold


def describe_performance(p: Scored, metric: Metric) -> Performance:
    if p.task == "regression":
        return Performance(residuals=describe_residuals(p, metric))
    roc, precision_recall = _curves(p) if p.task == "binary" and p.has_score and p.truth_varies else (None, None)
    return Performance(
        confusion=tuple(map(tuple, p.confusion.weight.tolist())),
        by_class=_by_class(p),
        roc=roc,
        precision_recall=precision_recall,
        calibration=calibration_bins(p),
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
            return METRICS[name].estimate(yes_or_no(p, p.truth == code, p.pred == code))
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


def _curves(p: Scored) -> tuple[Curve, Curve]:
    steps = thinned(p.ranking().outline)
    recall = (steps.tp / steps.tp[-1]).tolist()
    precision = (steps.tp[1:] / (steps.tp[1:] + steps.fp[1:])).tolist()
    roc = Curve(tuple((steps.fp / steps.fp[-1]).tolist()), tuple(recall))
    return roc, Curve(tuple(recall), (precision[0], *precision))
