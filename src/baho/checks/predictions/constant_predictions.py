"""The model gives one answer to every row."""

from baho.checks.check import Check, NotApplicable, Passed, PredictionContext, Result
from baho.data.labels import quoted
from baho.metrics.registry import METRICS
from baho.report.findings import Finding
from baho.report.numbers import number, point

_CODE = "constant_predictions"


def constant_predictions(context: PredictionContext) -> Result:
    p, metric = context.predictions, context.metric
    if not p.truth_varies:
        return NotApplicable("The truth is constant too.")
    evidence = {"rows": float(len(p))}
    if p.task == "regression":
        low, high = p.range_of(lambda piece: piece.pred)
        if high - low > 1e-12 * (p.truth_range[1] - p.truth_range[0]):
            return Passed(f"The predictions run from {number(low)} to {number(high)}.")
        message = f"The model is useless: it predicts {number(low)} for every row. Check that its features reach it."
        return Finding(_CODE, message, evidence=evidence | {"prediction": low}, serious=True)

    called = p.confusion.weight.sum(axis=0).nonzero()[0]
    if len(called) > 1:
        return Passed(f"{len(called):,} classes are predicted.")
    always = f"it predicts {quoted(p.label(called[0]))} for every row"
    auc = context.estimate(METRICS["roc_auc"])
    if auc.value is None or auc.low is None or auc.low <= 0.5:
        message = f"The model is useless: {always}, and so never finds another class."
        return Finding(_CODE, message, evidence=evidence, serious=True)
    remedy = "move the threshold" if p.task == "binary" else "weight the classes"
    message = f"The model's labels are useless: {always}. Its scores do rank them (ROC AUC {point(auc)}): {remedy}."
    return Finding(_CODE, message, evidence=evidence | {"roc_auc": auc.value}, serious=metric.needs == "labels")


CHECK = Check("constant_predictions", constant_predictions, priority=10)
