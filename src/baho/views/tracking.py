"""A report's figures by flat names, for an experiment tracker."""

import re
from collections.abc import Iterator
from math import isfinite

from baho.report.estimates import Estimate
from baho.report.report import Report
from baho.views.leading import lead

_LONGEST_NAME = 100  # of a model or a metric. MLflow takes keys of up to 250 characters

Figures = Iterator[tuple[str, float | None]]


def flat_metrics(report: Report) -> dict[str, float]:
    """The figures that are defined and finite. Of two with one name, the first is kept."""
    flat: dict[str, float] = {}
    score = report.lead_score if report.verb == "audit" else lead(report).score  # never that of the old rows
    for name, value in (*_with_interval("score", score), *_by_part(report), *_conclusions(report)):
        if value is not None and isfinite(value):
            flat.setdefault(name, float(value))
    return flat


def _by_part(report: Report) -> Figures:
    """Every metric, on each kind of rows."""
    scores, validation = report.scores, (report.metrics, report.scores.headline)
    if report.verb == "audit":  # its `metrics` are of the new rows, and it validates only where it has the old ones
        validation = {}, scores.validation if report.shift else Estimate()
    parts = {
        "train": (report.train_metrics, scores.train),
        "validation": validation,
        "test": (report.test_metrics, scores.test),
        "baseline": (report.baseline_metrics, scores.baseline),
    }
    for part, (estimates, headline) in parts.items():
        for name, estimate in ({report.metric: headline or Estimate()} | estimates).items():
            yield f"{part}/{_plain(name)}", estimate.value


def _conclusions(report: Report) -> Figures:
    if report.checks:
        yield "warnings", sum(finding.serious for finding in report.findings)
    if report.improvement:
        yield from _with_interval("gain", report.improvement.test_gain)
    if report.verb == "diff":
        yield from _with_interval("gain", report.comparison[0].gain)
    else:
        for number, other in enumerate(report.comparison, 1):  # two names may differ only in what a key cannot hold
            yield f"comparison/{number}_{_plain(other.name)}/score", other.score.value
            yield from _with_interval(f"comparison/{number}_{_plain(other.name)}/gain", other.gain)
    for advice in report.advice:
        yield f"advice/{_plain(advice.remedy)}", advice.gain.value
    for point in report.forecast:
        yield f"forecast/rows_{point.rows}", point.score.value
    if report.threshold:
        yield "threshold", report.threshold.value
    if report.ranges:
        yield "ranges/coverage", report.ranges.coverage.value
        yield "ranges/width", report.ranges.width.value
    if report.training:
        yield "training/best_step", report.training.best_step
        yield "training/best_score", report.training.best_score
    if report.shift:
        yield "shift/expected", report.shift.expected.value
        yield "shift/mismatch", report.shift.mismatch.value


def _with_interval(name: str, estimate: Estimate) -> Figures:
    yield from {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}.items()


def _plain(name: str) -> str:
    """MLflow refuses most signs, and Weights & Biases cannot sort by a name with a dot, a dash or a space."""
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:_LONGEST_NAME] or "unnamed"
