"""The phrases that every view opens with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from baho.report import numbers
from baho.report.diagnosis import Verdict
from baho.report.estimates import Estimate
from baho.report.findings import Finding
from baho.report.mistakes import Mistakes
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.report.selection import Comparison
from baho.views.sweep import cut
from baho.views.words import VERDICTS, clause, quoted, sentence, settings, shortened

_COMPANIONS = ("balanced_accuracy", "accuracy", "mae", "mse")
_RATES = ("precision", "recall", "f1")
_OF_ONE_CLASS = (*_RATES, "specificity", "average_precision")
_COSTS = ("log_loss", "error_rate")
_GAIN_LEVEL = "A remedy that was tried has a 90% interval, so each end holds at 95%; a forecast has a 95% one."
_POSITIVE_RULE = "Unless you name one, it is 1 of the labels 0 and 1, or −1 and 1; otherwise the rarer."
_AGAINST = {"helps": "It beats", "hurts": "It is worse than", "unclear": "It does not clearly beat"}
_CHECK_STATES = {
    "passed": "passed",
    "found": "found something",
    "crashed": "crashed",
    "ignored": "ignored",
    "skipped": "skipped",
    "not_applicable": "did not apply",
}


def subject(report: Report) -> list[str]:
    """The table, its size, the target and the model."""
    parts = [report.source.name, numbers.counted(report.rows, "row"), _target(report), report.model]
    return [part for part in parts if part]


def _target(report: Report) -> str:
    detail = ""
    if report.task == "binary" and report.class_shares and report.classes:
        detail = f"{numbers.percent(report.class_shares[-1])} {quoted(report.classes[-1])}"
    elif report.classes:
        detail = f"{len(report.classes):,} classes"
    if report.target is None:
        return detail
    return f"predict {quoted(report.target)}" + (f" ({detail})" if detail else "")


def findings(report: Report, *, serious: bool) -> list[Finding]:
    """Without those that a suspect verdict has told already."""
    told = report.verdict.causes if report.verdict else ()
    return [finding for finding in report.findings if finding.serious == serious and finding.code not in told]


def headline(report: Report, score: Estimate, metrics: dict[str, Estimate]) -> list[str]:
    """The headline metric with its interval, then the metrics that must never be read without each other."""
    lead = f"{metric_name(report.metric)} {numbers.full(score)}"
    if report.positive is not None and report.metric in _OF_ONE_CLASS:
        lead += f" for {quoted(shortened(report.positive, 20))}"
    return [f"{lead} ({score.reason})" if score.value is None and score.reason else lead, *companions(report, metrics)]


def companions(report: Report, metrics: dict[str, Estimate]) -> list[str]:
    return _points(metrics, [name for name in _COMPANIONS if name != report.metric])


def _points(metrics: dict[str, Estimate], names: Sequence[str]) -> list[str]:
    return [f"{metric_name(name)} {numbers.point(metrics[name])}" for name in names if name in metrics]


def yardsticks(report: Report) -> list[str]:
    scores = report.scores
    named = {"on its training rows": scores.train, "a constant guess": scores.baseline}
    named["before the repair"] = scores.trusted and scores.validation
    return [
        f"{name} {numbers.beside(score, scores.headline)}"
        for name, score in named.items()
        if score is not None and score.value is not None
    ]


def costs(report: Report) -> list[str]:
    """What the fit minimises and how often it errs, on validation and on training rows."""
    return [
        f"{metric_name(name)} {numbers.point(report.metrics[name])} "
        f"(training {numbers.beside(report.train_metrics[name], report.metrics[name])})"
        for name in _COSTS
        if name in report.train_metrics and report.metrics.get(name, Estimate()).value is not None
    ]


def rounds(report: Report) -> str:
    if not report.rounds:
        return ""
    least, most = min(report.rounds), max(report.rounds)
    kept = numbers.counted(most, "round") if least == most else f"{least:,} to {most:,} rounds, by fold"
    return f"Early stopping kept {kept}."


def by_window(report: Report) -> list[str]:
    scores = [numbers.beside(window.score, report.scores.headline) for window in report.windows]
    if len(scores) < 2:
        return []
    return [f"{len(scores)} windows, {report.windows[0].start} to {report.windows[-1].end}: {scores[0]}", *scores[1:]]


def naive_forecasts(report: Report) -> list[str]:
    score = report.scores.headline
    return [
        f"{_AGAINST[each.outcome]} {each.name}, which gets {numbers.beside(each.score, score)}: "
        f"a gain of {numbers.gain(each.gain, score, each.outcome)}."
        for each in report.naive_forecasts
        if each.gain.value is not None
    ]


def metric_reason(report: Report) -> str:
    name, reason = metric_name(report.metric), report.metric_reason
    if not reason or name.lower() in reason.lower():
        return reason and sentence(reason)
    return sentence(f"Why {name}: {clause(reason)}")


def suspicion(report: Report) -> str:
    """The verdict, if it is that the score cannot be believed. Every view opens with it."""
    return f"Suspect: {report.verdict.message}" if report.verdict and report.verdict.kind == "suspect" else ""


def fit_verdict(report: Report) -> Verdict | None:
    """The verdict on bias and variance."""
    return report.verdict.after_repair if report.verdict and suspicion(report) else report.verdict


def verdict(report: Report) -> str:
    found = fit_verdict(report)
    return f"{VERDICTS[found.kind]}: {clause(found.message)}" if found else ""


def limit(report: Report) -> str:
    """What the report says where the columns, and not the model, are the limit."""
    gap = report.shortfall
    return gap.message if gap and gap.features_suffice is False else ""


def threshold(report: Report) -> list[str]:
    """The threshold, and the figures at it."""
    chosen = report.threshold
    if chosen is None:
        return []
    if chosen.value is None:
        return [sentence(chosen.reason or f"no threshold gives the {chosen.rule}")]
    return [f"score ≥ {cut(chosen.value, chosen)} ({chosen.rule})", *_points(chosen.metrics, _RATES)]


def threshold_held_out(report: Report) -> str:
    chosen = report.threshold
    if chosen is None or chosen.gain.value is None:
        return ""
    gain = numbers.gain(chosen.gain, chosen.metrics.get(chosen.metric, chosen.gain))
    figures = [*_points(chosen.held_out, _RATES[:2]), f"a gain in {metric_name(chosen.metric)} of {gain}"]
    note = report.performance.note if report.performance else None
    return " ".join(filter(None, [f"On rows that did not choose it: {', '.join(figures)}.", note]))


def choice(report: Report) -> list[str]:
    selection = report.selection
    if selection is None:
        return []
    lines = [f"{settings(selection.best)}, the best of {numbers.counted(len(selection.candidates), 'candidate')}"]
    if selection.simplest != selection.best:
        lines.append(f"The simplest that is no worse: {settings(selection.simplest)}")
    if selection.optimism:
        lines.append(f"Being picked flattered its score by {numbers.number(selection.optimism)}; that is taken off.")
    return lines


def out_of_range(report: Report) -> str:
    residuals = report.performance.residuals if report.performance else None
    if residuals is None or not (residuals.below_range or residuals.above_range):
        return ""
    return f"Predictions outside the target's range: {residuals.below_range:,} below, {residuals.above_range:,} above."


def rounding(report: Report) -> str:
    residuals = report.performance.residuals if report.performance else None
    if residuals is None or residuals.rounding_gain is None or residuals.rounding_gain.value is None:
        return ""
    gain = numbers.gain(residuals.rounding_gain, report.scores.headline)
    effect = f"gains {gain}" if gain.strip("0.( to)") else "changes nothing"
    return f"Rounding to whole numbers {effect} in {metric_name(report.metric)}."


def seal(report: Report) -> str:
    if report.split is None or not report.split.test_rows or report.scores.test is not None:
        return ""
    way = "--test" if report.run.command else "test=True"
    opening = f"; {way} opens them" if report.verb == "diagnose" else ""
    return f"{report.split.test_rows:,} test rows stay sealed{opening}."


def gain_heading(gains: Iterable[Estimate]) -> str:
    return "gain (90% interval)" if any(gain.method.endswith("90%") for gain in gains) else "gain"


def challenger(report: Report, other: Comparison) -> str:
    return other.name if other.against in (None, report.model) else f"{other.name}, against {other.against}"


def settling(other: Comparison) -> str:
    """Why a comparison ended as it did, and the rows that would settle an unclear one."""
    parts = [sentence(other.reason)] if other.reason else []
    if other.rows_to_settle and f"{other.rows_to_settle:,}" not in (other.reason or ""):
        parts.append(f"About {other.rows_to_settle:,} rows would settle it.")
    return " ".join(parts)


def unsettled(report: Report) -> list[str]:
    return [f"{other.name}: {clause(why)}" for other in report.comparison if (why := settling(other))]


def suspects_by_chance(report: Report) -> str:
    expected = report.mistakes and report.mistakes.suspects_by_chance
    if not report.suspects or not isinstance(expected, float):
        return ""
    return (
        f"{len(report.suspects):,} labels may be wrong; about {expected:,.0f} such rows would be expected by chance. "
    )


def has_errors(report: Report) -> bool:
    """Whether the analysis of errors found anything that the confusion matrix does not show."""
    mistakes = report.mistakes or Mistakes()
    confused = mistakes.confused if report.task == "multiclass" else ()
    return any((report.slices, report.suspects, confused, mistakes.worst, mistakes.markers, mistakes.tags))


def by_cause(report: Report, field: Literal["reason", "warning"]) -> list[str]:
    """The metrics that are undefined, or that need care, gathered by why."""
    names: dict[str, list[str]] = {}
    for name, estimate in report.metrics.items():
        if cause := getattr(estimate, field):
            names.setdefault(cause, []).append(metric_name(name))
    return [f"{', '.join(metrics)}: {clause(cause)}" for cause, metrics in names.items()]


def result(report: Report) -> str:
    """What the steps of `improve` came to on the test rows."""
    made, test = report.improvement, report.scores.test
    if made is None or not made.steps or test is None:
        return ""
    change = f"from {numbers.beside(made.first_test, test)} to {numbers.point(test)}"
    return (
        f"On the test rows, {metric_name(report.metric)} went {change}: a gain of {numbers.gain(made.test_gain, test)}."
    )


def forecast_warnings(report: Report) -> list[str]:
    return list(dict.fromkeys(sentence(point.score.warning) for point in report.forecast if point.score.warning))


def crashes(report: Report) -> list[str]:
    return [f"The check {check.code} crashed: {check.detail}" for check in report.checks if check.status == "crashed"]


def tally(report: Report) -> list[str]:
    """How many checks ended in each state."""
    states = Counter[str](check.status for check in report.checks)
    return [f"{states[state]} {words}" for state, words in _CHECK_STATES.items() if states[state]]


def method(report: Report) -> list[tuple[str, str]]:
    """What a reader needs to know to repeat the run, but for its command."""
    left_out = report.source.rows_left_out
    interval = report.scores.headline.method if report.scores.headline.low is not None else ""
    facts = [
        ("Rows", f"{report.rows:,} used" + (f", {left_out:,} left out" if left_out else "")),
        ("Split", " ".join(filter(None, (sentence(report.split.description), seal(report)))) if report.split else ""),
        ("Metric", f"{sentence(metric_name(report.metric))} {report.metric_reason and sentence(report.metric_reason)}"),
        ("Positive class", "" if report.positive is None else f"{quoted(report.positive)}. {_POSITIVE_RULE}"),
        ("Intervals", interval and f"95%; for {metric_name(report.metric)}: {interval}"),
        ("Gains", _GAIN_LEVEL if report.advice else ""),
        ("Seed", str(report.run.seed)),
        ("Versions", ", ".join(f"{name} {version}" for name, version in report.run.versions.items())),
    ]
    return [(name, fact) for name, fact in facts if fact]
