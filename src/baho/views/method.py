"""The phrases for what was measured, and how."""

from baho.report import numbers
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views.keywords import worded
from baho.views.words import quoted, sentence

_GAIN_LEVEL = "A remedy that was tried has a 90% interval, so each end holds at 95%; a forecast has a 95% one."
_POSITIVE_RULE = "Unless you name one, it is the one that the labels imply, such as 1 or yes, or else the rarer."
_STEP_FORECAST = "Quantile regression on summaries of the curve, fitted on public training runs, with 90% intervals."


def subject(report: Report) -> list[str]:
    """The table, its size, the target and the model."""
    if report.verb == "curves":
        name = f"{len(report.trainings):,} logs" if report.trainings else report.source.name
        return [name or "A training log", f"{numbers.counted(report.rows, 'figure')} of {quoted(report.metric)}"]
    model = f"{len(report.comparison) + 1} models" if report.verb == "compare" else report.model
    parts = [report.source.name, numbers.counted(report.rows, "row"), _target(report), model]
    return [part for part in parts if part]


def title(report: Report) -> str:
    """The page's heading: the table's name, or else the model's."""
    usual = {"forecast": "A learning curve", "diff": "Two runs", "curves": subject(report)[0]}
    model = subject(report)[-1] if report.model else None
    return report.source.name or model or usual.get(report.verb, "Predictions")


def gaps_counted(report: Report) -> str:
    """Which rows the columns' missing values were counted in, where that is not all of them."""
    if report.split is None or not report.split.test_rows:
        return ""
    return f"In the model's columns, missing values are counted without the {report.split.test_rows:,} test rows."


def _target(report: Report) -> str:
    detail = ""
    has_labels = report.verb != "audit" or report.scores.test  # or else the shares are those of the training rows
    if report.task == "binary" and report.class_shares and report.classes and has_labels:
        detail = f"{numbers.percent(report.class_shares[-1])} {quoted(report.classes[-1])}"
    elif report.classes:
        detail = f"{len(report.classes):,} classes"
    if report.target is None:
        return detail
    return f"predict {quoted(report.target)}" + (f" ({detail})" if detail else "")


def seal(report: Report) -> str:
    if report.split is None or not report.split.test_rows or report.scores.test is not None:
        return ""
    opening = worded("; --test opens them", report) if report.verb == "diagnose" else ""
    return f"{report.split.test_rows:,} test rows stay sealed{opening}."


def facts(report: Report) -> list[tuple[str, str]]:
    """What a reader needs to know to repeat the run, but for its command."""
    versions = ", ".join(f"{name} {version}" for name, version in report.run.versions.items())
    if report.verb == "curves":
        return [("Forecast", _STEP_FORECAST), ("Versions", versions)]
    left_out, metric = report.source.rows_left_out, metric_name(report.metric)
    facts = {"Rows": f"{report.rows:,} used" + (f", {left_out:,} left out" if left_out else "")}
    if report.split:
        facts["Split"] = f"{sentence(report.split.description)} {seal(report)}".rstrip()
    facts["Metric"] = f"{sentence(metric)} {sentence(report.metric_reason) if report.metric_reason else ''}"
    if report.positive is not None:
        facts["Positive class"] = f"{quoted(report.positive)}. {_POSITIVE_RULE}"
    if report.lead_score.low is not None and report.lead_score.method:
        facts["Intervals"] = f"95%; for {metric}: {report.lead_score.method}"
    if report.advice:
        facts["Changes"] = _GAIN_LEVEL
    facts["Seed"] = str(report.run.seed)
    facts["Versions"] = versions
    return [(name, fact) for name, fact in facts.items() if fact]
