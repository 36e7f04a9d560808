"""A constant guess does as well as the model."""

from baho.checks.check import Check, NotApplicable, Passed, PredictionContext, Result
from baho.metrics.gains import paired_gain
from baho.metrics.predictions import Scored
from baho.metrics.registry import METRICS, Metric, baseline_estimate, constant_guess
from baho.report.estimates import Estimate
from baho.report.findings import Finding
from baho.report.numbers import beside, metric_name, point

_CODE = "no_better_than_baseline"


def no_better_than_baseline(context: PredictionContext) -> Result:
    p, metric = context.predictions, context.metric
    if not p.truth_varies:
        return NotApplicable("The truth is constant, so a constant guess is perfect.")
    score, baseline = context.estimate(metric), baseline_estimate(p, metric)
    # A constant gets a perfect recall, and has no precision or MCC: another metric must judge then.
    is_perfect = metric.ignores_skill or (metric.higher_is_better and (baseline.value or 0) >= metric.high)
    if score.value is None or baseline.value is None or is_perfect:
        metric = METRICS["rmse" if p.task == "regression" else "balanced_accuracy"]
        score, baseline = context.estimate(metric), baseline_estimate(p, metric)
    assert score.value is not None and baseline.value is not None

    figures = f"{metric_name(metric.name)} {point(score)} against {beside(baseline, score)}"
    evidence = {"score": score.value, "baseline": baseline.value}
    if metric.sign * (score.value - baseline.value) <= 1e-12 * abs(baseline.value):
        message = f"The model is no better than a constant guess: {figures}. Do not rely on it as it stands."
        return Finding(_CODE, message, evidence=evidence, serious=True)
    if _clearly_better(p, metric, score, baseline):
        return Passed(f"It beats a constant guess: {figures}.")
    message = f"These rows cannot show that the model beats a constant guess: {figures} may be chance."
    return Finding(_CODE, message, evidence=evidence)


def _clearly_better(p: Scored, metric: Metric, score: Estimate, baseline: Estimate) -> bool:
    worst, best = (score.low, baseline.high) if metric.higher_is_better else (score.high, baseline.low)
    if worst is not None and best is not None and metric.sign * (worst - best) > 0:
        return True
    if metric.needs == "ranking":  # a constant's score is chance: there is nothing to pair with
        return worst is not None and baseline.value is not None and metric.sign * (worst - baseline.value) > 0
    gain = paired_gain([constant_guess(p, metric)], [p], metric, start=baseline.value)
    return gain.value > gain.margin


CHECK = Check("no_better_than_baseline", no_better_than_baseline, priority=20)
