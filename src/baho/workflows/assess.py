"""How good one set of predictions is. Every verb that scores a model goes through here."""

from collections.abc import Iterable
from dataclasses import dataclass

from baho.checks.predictions.constant_predictions import constant_predictions
from baho.checks.predictions.no_better_than_baseline import no_better_than_baseline
from baho.checks.predictions.skewed_classes import skewed_classes
from baho.checks.runner import run_checks
from baho.evaluation.performance import describe_performance
from baho.evaluation.threshold import ThresholdRule, choose_threshold
from baho.metrics.predictions import Scored
from baho.metrics.registry import Metric, baseline_estimates, estimate_all
from baho.report.estimates import Estimate
from baho.report.findings import CheckResult, Finding
from baho.report.performance import Performance, Threshold


@dataclass(frozen=True)
class Assessment:
    """Each field is the report's field of the same name."""

    metrics: dict[str, Estimate]
    baseline_metrics: dict[str, Estimate]
    performance: Performance
    threshold: Threshold | None
    findings: tuple[Finding, ...]
    checks: tuple[CheckResult, ...]
    class_shares: tuple[float, ...]


def assess(
    p: Scored, metric: Metric, *, rule: ThresholdRule | None = None, seed: int = 0, ignore: Iterable[str] = ()
) -> Assessment:
    """Without a rule the threshold is the best for F1. Pass `ThresholdRule.best_for(metric)` if the user named it."""
    checks = {
        "constant_predictions": lambda: constant_predictions(p, metric),
        "no_better_than_baseline": lambda: no_better_than_baseline(p, metric),
        "skewed_classes": lambda: skewed_classes(p),
    }
    findings, results = run_checks(checks, ignore)
    has_threshold = p.task == "binary" and p.has_score
    return Assessment(
        metrics=estimate_all(p, metric),
        baseline_metrics=baseline_estimates(p, metric),
        performance=describe_performance(p, metric),
        threshold=choose_threshold(p, rule or ThresholdRule.best_for(), seed) if has_threshold else None,
        findings=findings,
        checks=results,
        class_shares=()
        if p.task == "regression"
        else tuple((p.confusion.support / p.confusion.support.sum()).tolist()),
    )
