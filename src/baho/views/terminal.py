"""A report on one screen."""

from collections.abc import Sequence
from typing import IO

from rich.console import Console

from baho.report import numbers
from baho.report.diagnosis import MORE_DATA, Advice
from baho.report.estimates import Estimate
from baho.report.files import AnyPath
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import summary, tables
from baho.views.screen import WIDTH, Screen
from baho.views.words import PARTIAL, advice_title, clause, quoted, remedy_name, shortened, spoken

_STYLES = {"helps": "bold green", "hurts": "bold red", "unclear": "yellow", "not_tried": "dim"}
_MOST_CLASSES = 4  # in a confusion matrix that fits the screen

_Row = tuple[str, str, Estimate]  # an outcome, what was tried, and its gain


def print_report(report: Report, file: IO[str] | None = None, html_path: AnyPath | None = None) -> None:
    """Print to `file`, or to standard output. Only a terminal gets colour, and not under NO_COLOR."""
    console = Console(file=file, width=WIDTH, force_jupyter=False)
    lines = _screen(report, console.encoding, html_path).lines
    for line in lines:
        console.print(
            line.plain if console.no_color else line, soft_wrap=True, markup=False, emoji=False, highlight=False
        )


def plain_text(report: Report) -> str:
    return "\n".join(line.plain for line in _screen(report, "utf-8", None).lines)


def _screen(report: Report, encoding: str, html_path: AnyPath | None) -> Screen:
    screen = Screen(encoding)
    screen.title(summary.subject(report))
    if report.partial:
        screen.entry("Partial", PARTIAL, style="bold yellow")
    screen.entry("Verdict", summary.suspicion(report), style="bold red")
    for finding in summary.findings(report, serious=True):
        screen.entry("Warning", f"{finding.message} [{finding.code}]", style="bold red")
    for section in (_score, _steps, _predictions, _comparison, _advice, _forecast, _errors, _remarks):
        section(screen, report)
    screen.title([summary.seal(report), f"Full report: {html_path}" if html_path else ""], "dim", " ")
    if made := report.improvement or report.selection:
        screen.gap()
        screen.code(made.code)
    while not screen.lines[-1].plain:
        screen.lines.pop()
    return screen


def _score(screen: Screen, report: Report) -> None:
    scores = report.scores
    screen.entry("Choice", *summary.choice(report))
    screen.entry(
        "Score",
        summary.headline(report, scores.headline, report.metrics),
        summary.yardsticks(report),
        summary.costs(report),
        summary.metric_reason(report),
        summary.rounds(report),
    )
    screen.entry("In time", summary.by_window(report), *summary.naive_forecasts(report))
    if report.verb != "score":  # whose table has the cautions of all metrics
        screen.entry("Caution", scores.headline.warning or "")
    if scores.test is not None:
        screen.entry("Test", summary.headline(report, scores.test, report.test_metrics), scores.test.warning or "")
    screen.entry("Repaired" if summary.suspicion(report) else "Verdict", summary.verdict(report), summary.limit(report))
    screen.gap()


def _gains(screen: Screen, report: Report, title: str, rows: Sequence[_Row]) -> None:
    figures = [
        "" if gain.value is None else numbers.gain(gain, report.scores.headline, outcome) for outcome, _, gain in rows
    ]
    heading = summary.gain_heading([gain for *_, gain in rows])
    figures = [f" {figure}" if figure[:1].isdigit() else figure for figure in figures]  # zero has no sign
    width = max(len(figure) for figure in (*figures, heading))
    screen.heading(title, heading if rows else "", width)
    for (outcome, what, _), figure in zip(rows, figures, strict=True):
        screen.outcome(spoken(outcome), _STYLES[outcome], what, figure, width)


def _advice(screen: Screen, report: Report) -> None:
    if not report.advice:
        return
    tried = [advice for advice in report.advice if advice.outcome != "not_tried"]
    if report.improvement:  # its steps are the story, and what is left did not help
        tried = [advice for advice in tried if advice.outcome == "helps"]
    if tried or not report.improvement:
        _gains(screen, report, "Try next", _advice_rows(tried, numbers.places(report.scores.headline)))
    for reason in dict.fromkeys(advice.reason for advice in tried if _is_puzzling(advice)):
        screen.outcome("", "", f"* {reason}")
    by_reason: dict[str, list[str]] = {}
    for advice in report.advice:
        if advice.outcome == "not_tried" and not report.improvement:
            by_reason.setdefault(advice.reason or "", []).append(remedy_name(advice))
    for reason, names in by_reason.items():
        why = f" ({clause(reason).rstrip('.')})" if reason else ""
        screen.outcome("not tried:", _STYLES["not_tried"], ", ".join(names) + why)
    screen.gap()


def _advice_rows(tried: list[Advice], decimals: int) -> list[_Row]:
    """Unclear experiments that gained nothing share one line."""
    idle = [
        advice
        for advice in tried
        if advice.outcome == "unclear" and advice.remedy != MORE_DATA
        if round(advice.gain.value or 0, decimals) <= 0 and not _is_puzzling(advice)
    ]
    rows: list[_Row] = []
    for advice in tried:
        if len(idle) < 2 or advice not in idle:
            rows.append((advice.outcome, advice_title(advice) + " *" * _is_puzzling(advice), advice.gain))
        elif advice is idle[-1]:
            rows.append(("unclear", " · ".join(remedy_name(each) for each in idle), Estimate()))
    return rows


def _is_puzzling(advice: Advice) -> bool:
    """Unclear although its interval lies above zero: the reason is worth a footnote."""
    return advice.outcome == "unclear" and (advice.gain.low or 0) > 0 and bool(advice.reason)


def _steps(screen: Screen, report: Report) -> None:
    improvement = report.improvement
    if improvement is None:
        return
    name = metric_name(report.metric)
    screen.entry("Start", f"{improvement.first_model}: {name} {numbers.full(improvement.first_validation)}")
    for position, step in enumerate(improvement.steps, 1):
        gain = numbers.gain(step.advice.gain, step.validation)
        screen.entry(
            f"Step {position}",
            advice_title(step.advice),
            [f"{name} {numbers.point(step.validation)}", f"{summary.gain_heading([step.advice.gain])} {gain}"],
        )
    screen.entry("Stopped", improvement.stopped)
    screen.entry("Result", summary.result(report))
    screen.gap()


def _comparison(screen: Screen, report: Report) -> None:
    if not report.comparison:
        return
    name = metric_name(report.metric)
    rows = [
        (
            other.outcome,
            f"{summary.challenger(report, other)}: {name} {numbers.beside(other.score, report.scores.headline)}",
            other.gain,
        )
        for other in report.comparison
    ]
    _gains(screen, report, f"Against {shortened(report.model or 'the first', 40)}", rows)
    screen.gap()
    screen.entry("Why", *summary.unsettled(report))


def _predictions(screen: Screen, report: Report) -> None:
    """Every metric, where judging predictions is the whole job."""
    if report.verb != "score":
        return
    defined = {name: estimate for name, estimate in report.metrics.items() if estimate.value is not None}
    positive = "" if report.positive is None else f", for {quoted(shortened(report.positive, 14))}"
    predictions = {name: numbers.beside(guess, report.metrics[name]) for name, guess in report.baseline_metrics.items()}
    screen.table(
        (f"Metric{positive}", "value (95% interval)", "best constant guess"),
        [
            (f"  {metric_name(name)}", numbers.full(estimate), predictions.get(name, ""))
            for name, estimate in defined.items()
        ],
    )
    screen.gap()
    if report.performance and 0 < len(report.performance.confusion) <= _MOST_CLASSES:
        labels = [shortened(label, 48 // len(report.classes) - 2) for label in report.classes]
        rows = zip(labels, report.performance.confusion, strict=True)
        screen.table(("Truth \\ predicted", *labels), [(f"  {label}", *map(numbers.count, row)) for label, row in rows])
        screen.gap()
    screen.entry("Undefined", *summary.by_cause(report, "reason"))
    screen.entry("Caution", *summary.by_cause(report, "warning"))
    screen.entry("Threshold", summary.threshold(report), summary.threshold_held_out(report))
    screen.entry("Rounding", summary.rounding(report))


def _forecast(screen: Screen, report: Report) -> None:
    if report.verb == "forecast" and report.forecast:
        header = ("Rows", f"forecast {metric_name(report.metric)} (95% interval)")
        screen.table(header, tables.forecast(report).rows)
        screen.gap()
        screen.entry("Caution", *summary.forecast_warnings(report))
    if report.goal:
        screen.entry("Goal", report.goal.message)


def _errors(screen: Screen, report: Report) -> None:
    lines = [
        f"{part.rule}: {numbers.percent(part.row_share)} of the rows, {numbers.percent(part.error_share)} of the errors"
        for part in report.slices[:1]
    ]
    mistakes = report.mistakes
    if mistakes and mistakes.confused and report.task == "multiclass":
        pair = mistakes.confused[0]
        share = numbers.percent(pair.error_share)
        lines.append(f"{quoted(pair.truth)} taken for {quoted(pair.predicted)}: {share} of the errors")
    screen.entry("Errors", *lines, summary.suspects_by_chance(report).strip())
    if mistakes:
        screen.entry("Tags", [f"{tag.tag}: {numbers.percent(tag.error_share)} of the errors" for tag in mistakes.tags])


def _remarks(screen: Screen, report: Report) -> None:
    for finding in summary.findings(report, serious=False):
        screen.entry("Note", f"{finding.message} [{finding.code}]")
    screen.entry("Unchecked", *summary.crashes(report), style="bold yellow")
    screen.entry("Note", summary.out_of_range(report), *report.notes)
