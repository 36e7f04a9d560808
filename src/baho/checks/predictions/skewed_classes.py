"""One class outnumbers another, so accuracy overstates the model."""

from baho.checks.check import Check, NotApplicable, Passed, PredictionContext, Result
from baho.data.labels import quoted
from baho.metrics.registry import SKEW
from baho.report.findings import Finding
from baho.report.numbers import percent


def skewed_classes(context: PredictionContext) -> Result:
    p = context.predictions
    if p.task == "regression":
        return NotApplicable("The target is a number.")
    support = p.without_rare_classes().confusion.support
    present = support.nonzero()[0]
    if len(present) < 2:
        return NotApplicable("The truth has one class.")
    common, rare = present[support[present].argmax()], present[support[present].argmin()]
    largest, smallest = (support[[common, rare]] / support.sum()).tolist()
    if support[common] <= SKEW * support[rare]:
        return Passed(f"The largest class is {largest / smallest:.1f} times the smallest.")
    return Finding(
        "skewed_classes",
        f"Class {quoted(p.label(common))} is {percent(largest)} of the truth and class {quoted(p.label(rare))} only "
        f"{percent(smallest)}, so a constant guess is already {percent(largest)} accurate. "
        "Judge by balanced accuracy or F1.",
        evidence={"largest_share": largest, "smallest_share": smallest},
    )


CHECK = Check("skewed_classes", skewed_classes, priority=30)
