"""The probabilities do not come true as often as they claim."""

from baho.checks.check import Check, NotApplicable, Passed, PredictionContext, Result
from baho.inspection.breakdown import calibration_bins, miscalibration
from baho.report.estimates import Estimate
from baho.report.findings import Finding
from baho.report.numbers import percent

_CODE = "miscalibrated"


def miscalibrated(context: PredictionContext) -> Result:
    p, is_judged = context.predictions, context.metric.needs == "probabilities"
    if (level := context.metric.ideal) is not None:
        return _of_coverage(context.estimate(context.metric), level)
    if p.task == "regression" or not (bins := calibration_bins(p)):
        return NotApplicable("There are no probabilities.")
    if not is_judged and all(each.predicted in (0, 1) for each in bins):
        return NotApplicable("The probabilities are all 0 or 1, which only repeats the labels.")
    if not (error := miscalibration(p)):
        return Passed("No large gap shows between the probabilities and how often they come true.")
    worst = max(bins, key=lambda each: each.rows * abs(each.predicted - (each.observed.value or 0)))
    observed = worst.observed.value or 0.0
    message = (
        f"Probabilities near {percent(round(worst.predicted, 3))} come true {percent(round(observed, 3))} of the time. "
    )
    message += "Calibrate them." if is_judged else "If you use them as such, judge by log loss, and calibrate."
    return Finding(
        _CODE, message, evidence={"calibration_error": error, "predicted": worst.predicted, "observed": observed}
    )


def _of_coverage(covered: Estimate, level: float) -> Result:
    if covered.value is None or covered.low is None or covered.high is None or covered.low <= level <= covered.high:
        return Passed(f"The coverage is in line with {percent(level)}.")
    message = f"The bounds cover {percent(covered.value)} of the rows, not {percent(level)}. "
    message += f"Make them {'wider' if covered.value < level else 'narrower'}."
    return Finding(_CODE, message, evidence={"predicted": level, "observed": covered.value})


CHECK = Check(_CODE, miscalibrated, priority=90)
