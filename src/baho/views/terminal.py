"""A report on one screen."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import IO, NamedTuple

from rich.console import Console
from rich.text import Text

from baho.report import numbers
from baho.report.conclusions import MORE_DATA, Advice
from baho.report.files import AnyPath
from baho.report.findings import Question
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import (
    answers,
    changes,
    checks,
    comparisons,
    improvements,
    inspection,
    leading,
    method,
    next_steps,
    scores,
    shifts,
    tables,
    training_runs,
    tuning,
)
from baho.views.keywords import for_its_reader
from baho.views.terminal_lines import WIDTH, Screen
from baho.views.words import PARTIAL, advice_title, clause, outcome_word, quoted, remedy_name, shortened, spoken

_STYLES = {"helps": "bold green", "hurts": "bold red", "unclear": "yellow", "not_tried": "dim"}
_MOST_CLASSES = 4  # in a confusion matrix that fits the screen
_MOST_ROWS = 12  # of a table
_FLAGS_WIDTH = 66  # beside the margin and an indent
_MOST_LEADING_COLUMNS = 4
_SHORT = {"False positive rate": "FPR", "Selection rate": "Picked", "Base rate": "Base"}


class _Row(NamedTuple):
    outcome: str
    word: str
    what: str
    figures: tuple[str, ...] = ()


def print_report(report: Report, file: IO[str] | None = None, html_path: AnyPath | None = None) -> None:
    """Print to `file`, or to standard output. Only a terminal gets colour, and not under NO_COLOR."""
    console = Console(file=file, width=WIDTH, force_jupyter=False)
    for line in _screen(report, console.encoding, html_path).lines:
        text = line.plain if console.no_color else line
        console.print(text, soft_wrap=True, markup=False, emoji=False, highlight=False)


def plain_text(report: Report) -> str:
    return "\n".join(line.plain for line in _screen(report, "utf-8", None).lines)


def draft_lines(draft: Report, encoding: str) -> list[Text]:
    """A report that is still forming. Its figures may yet move, and it says so."""
    screen = _screen(draft, encoding, None, is_finished=False)
    screen.gap()
    caveat = "Further fits may change this." if draft.checks else "The table is not checked yet."
    screen.title([f"So far. {caveat}"], "dim")
    return screen.lines


def _screen(report: Report, encoding: str, html_path: AnyPath | None, *, is_finished: bool = True) -> Screen:
    report, screen = for_its_reader(report), Screen(encoding)
    screen.title(method.subject(report))
    if report.partial:
        screen.entry("Partial", PARTIAL, style="bold yellow")
    first, *others = answers.openings(report)
    if report.checks or report.verb != "diagnose" or report.verdict:  # or else it is a first look, not yet checked
        screen.entry(first.label, str(first), style="bold red" if first.title == "Suspect" else "bold")
    if report.questions:
        screen.entry("Next", next_steps.instruction(report))
    for question in report.questions:
        _question(screen, question, report)
    for each in others:
        screen.entry(each.label, str(each))
    warnings = checks.findings(report, serious=True)
    has_advice = next_steps.top_advice(report) and not report.improvement
    if is_finished and not (report.questions or warnings or has_advice):  # each of those says itself what to do
        screen.entry("Next", next_steps.instruction(report))
    for finding in warnings:
        screen.entry("Warning", f"{finding.message} [{finding.code}]", style="bold red")
    of_rows = (
        _result,
        _score,
        _candidates,
        _shift,
        _steps,
        _predictions,
        _comparison,
        _advice,
        _mends,
        _forecast,
        _segments,
        _errors,
        _remarks,
    )
    for section in (_training, _remarks) if report.verb == "curves" else of_rows:
        section(screen, report)
    screen.title([method.seal(report), f"Full report: {html_path}" if html_path else ""], "dim", " ")
    if report.selection:
        screen.gap()
        screen.code(report.selection.code)
    while not screen.lines[-1].plain:
        screen.lines.pop()
    return screen


def _training(screen: Screen, report: Report) -> None:
    if report.training is None:
        return
    for table in filter(None, (training_runs.ranking(report), training_runs.outlook(report.training, report.goal))):
        screen.gap()
        screen.table(table.header, table.rows, gap=2)
    screen.gap()
    for label, lines in training_runs.remarks(report, report.training):
        screen.entry(label, *lines)


def _question(screen: Screen, question: Question, report: Report) -> None:
    """Each answer with its score and its flags. Flags that do not fit go below, and break only between columns."""
    screen.entry("Question", f"{question.text} {question.evidence}", style="bold yellow")
    rows = checks.answers_to(question, report)
    word_width, score_width = (max(len(row[place]) for row in rows) for place in (0, 1))
    for word, score, flags in rows:
        answer = f"  {word:{word_width}}  {score:{score_width}}"
        if len(screen.packed([answer, flags], joint="  ")) == 1:
            screen.entry("", f"{answer}  {flags}")
        else:
            lines = screen.packed(re.split(' (?=--)|(?<=",) (?=")', flags), _FLAGS_WIDTH, joint=" ")
            screen.entry("", answer, *(f"    {line}" for line in lines))


def _result(screen: Screen, report: Report) -> None:
    if code := improvements.code(report):
        screen.gap()
        screen.code(code)
        screen.gap()


def _score(screen: Screen, report: Report) -> None:
    if report.verb == "diff" or (report.verb in ("score", "audit") and not (report.shift or report.gaps)):
        # The answer has said it.
        screen.entry("In time", scores.by_window(report))
        screen.entry("Ranges", scores.ranges(report))
        screen.gap()
        return
    for label, phrases, caution in scores.score_lines(report):
        screen.entry(label, phrases, caution)
    screen.entry(
        "",
        scores.metric_reason(report) if report.metric in ("f1", "balanced_accuracy", "cost") else "",
        scores.rounds(report),
    )
    screen.entry("In time", scores.by_window(report), *scores.naive_forecasts(report))
    screen.entry("Ranges", scores.ranges(report))
    screen.entry("Limit", scores.limit(report))
    if report.threshold and report.threshold.is_requested:
        screen.entry("Threshold", inspection.threshold(report))
    screen.gap()


def _candidates(screen: Screen, report: Report) -> None:
    if ranked := tables.candidates(report, most=tuning.LEADING_CANDIDATES):
        screen.table(ranked.header, ranked.rows)
        screen.gap()
        screen.entry("Note", *tuning.choice(report))


def _shift(screen: Screen, report: Report) -> None:
    screen.entry("Gaps", *scores.gaps(report))
    screen.entry("Drop", *shifts.drop(report))
    screen.entry("Causes", *shifts.causes(report))
    screen.entry("Columns", *shifts.columns(report))
    screen.entry("Shares", shifts.class_shares(report))
    screen.entry("Caution", shifts.assumption(report))
    for subject, found in groupby(report.changes, lambda each: each.subject):
        lines = [f"{each.name}: {each.old or 'none'} → {each.new or 'none'}" for each in found]
        screen.entry(subject.title(), *lines[:_MOST_ROWS])
    screen.gap()


def _segments(screen: Screen, report: Report) -> None:
    """Of many, the worst. The page has them all, with an interval for every rate."""
    if not (table := tables.segments(report)):
        return
    merits = [(not each.is_weak, scores.direction(report) * (each.score.value or 0)) for each in report.segments]
    worst = sorted(range(len(merits)), key=merits.__getitem__)[:_MOST_ROWS]
    columns = 4 if report.comparison else 7  # up to the score; with one model, its three rates too
    if any(each.coverage for each in report.segments):  # there is room for that alone
        columns = 5
    rows = []
    for name, size, base_rate, score, *rates in (table.rows[place][:columns] for place in sorted(worst)):
        rows.append([name, size, base_rate, score, *(rate.partition(" (")[0] for rate in rates)])
    header = [shortened(_SHORT.get(title, title), 17) for title in table.header[1:columns]]
    screen.table([f"Segment{comparisons.whose(report)}", *header], rows, gap=2)
    if len(table.rows) > _MOST_ROWS:
        screen.title([f"The worst {_MOST_ROWS} of {len(table.rows):,} segments."], "dim")
    screen.entry("Segments", *inspection.segments(report))
    screen.entry("But", *comparisons.reversals(report))
    screen.gap()


def _gains(screen: Screen, title: str, heading: str, rows: Sequence[_Row]) -> None:
    width = max((screen.width_of(figure) for row in rows for figure in row.figures), default=0)
    word_width = max((len(row.word) for row in rows if row.outcome != "not_tried"), default=0)
    screen.heading(title, heading if rows else "", max(width, screen.width_of(heading)))
    for row in rows:
        screen.outcome(
            row.word, _STYLES[row.outcome], row.what, *row.figures, figure_width=width, word_width=word_width
        )


def _advice(screen: Screen, report: Report) -> None:
    if not report.advice or report.gaps:  # advice from predictions alone has no figures
        return
    tried = [advice for advice in next_steps.left_to_try(report) if advice.outcome != "not_tried"]
    if report.improvement:  # its steps are the story, and what is left did not help
        tried = [advice for advice in tried if advice.outcome == "helps"]
    if tried or not report.improvement:
        change = "change" if report.shift else "corrected change"
        heading = f"{shortened(metric_name(report.metric), 18)} ({change}, 90% interval)"
        _gains(screen, "Try next", heading, _advice_rows(tried, report))
    for reason, mark in _footnotes(tried).items():
        screen.outcome("", "", f"{mark} {reason}")
    untried = [advice for advice in report.advice if advice.outcome == "not_tried"]
    if untried and not report.improvement:
        screen.outcome("not tried:", _STYLES["not_tried"], _untried_line(untried))
    if report.shift:  # the heading has said why other gains differ
        for line in dict.fromkeys(filter(None, (next_steps.remark(advice, report) for advice in tried))):
            screen.outcome("", "", line)
    screen.gap()


def _mends(screen: Screen, report: Report) -> None:
    for advice in shifts.mends(report):
        screen.code(advice.code or "")
        screen.gap()


def _untried_line(untried: list[Advice]) -> str:
    """Their names, with the reason if they share one. The page has every reason."""
    by_reason = defaultdict(list)
    for advice in untried:
        by_reason[advice.reason or ""].append(remedy_name(advice))
    if len(by_reason) > 1:
        return " · ".join(name for names in by_reason.values() for name in names)
    [(reason, names)] = by_reason.items()
    return ", ".join(names) + (f" ({clause(reason).rstrip('.')})" if reason else "")


def _advice_rows(tried: list[Advice], report: Report) -> list[_Row]:
    """Experiments that gained nothing share a line for each word, and so do several that hurt. The first is timed."""
    rows: list[_Row] = []
    idle, decimals = defaultdict(list), numbers.places(report.scores.headline)
    several_hurt = sum(advice.outcome == "hurts" for advice in tried) > 1
    for advice in tried:
        word = outcome_word(advice)
        gained = round(advice.gain.value or 0, decimals) > 0 and advice.effect not in ("none", "unknown")
        has_own_line = gained or advice.remedy == MORE_DATA or advice.is_best_bet or _is_puzzling(advice)
        is_brief = several_hurt or advice.reason  # a loss with a reason was only screened, so its figures are rough
        if (advice.outcome == "unclear" and not has_own_line) or (advice.outcome == "hurts" and is_brief):
            idle[advice.outcome, word].append(remedy_name(advice))
            continue
        cost = changes.advice_time(advice, report, with_before=False) if advice.outcome == "helps" and not rows else ""
        title = advice_title(advice) + (f" {_footnotes(tried)[advice.reason or '']}" if _is_puzzling(advice) else "")
        rows.append(_Row(advice.outcome, word, title, (changes.advice_change(advice, report), cost)))
    shared = [_Row(*outcome, " · ".join(dict.fromkeys(names))) for outcome, names in idle.items()]
    return sorted(rows + shared, key=lambda row: row.outcome == "hurts")


def _footnotes(tried: list[Advice]) -> dict[str, str]:
    reasons = dict.fromkeys(advice.reason or "" for advice in tried if _is_puzzling(advice))
    return {reason: f"[{number}]" for number, reason in enumerate(reasons, 1)}


def _is_puzzling(advice: Advice) -> bool:
    """Unclear although its interval lies above zero: the reason is worth a footnote."""
    is_above_zero = (advice.gain.low or 0) > 0
    return advice.outcome == "unclear" and is_above_zero and bool(advice.reason) and advice.effect != "small"


def _steps(screen: Screen, report: Report) -> None:
    improvement = report.improvement
    if improvement is None:
        return
    name, first = metric_name(report.metric), leading.full(improvement.first_validation, report)
    if improvement.steps:
        screen.entry("Start", f"{improvement.first_model}: {name} {first} in validation")
    for position, (step, move) in enumerate(improvements.moves(report, improvement), 1):
        screen.entry(
            f"Step {position}",
            advice_title(step.advice),
            [f"{name} {move.arrow}", f"corrected change {move.change}"],
            changes.advice_time(step.advice, report),
        )
    screen.entry("", improvements.correction(report))
    screen.entry("Stopped", improvement.stopped)
    screen.gap()


def _comparison(screen: Screen, report: Report) -> None:
    if not report.comparison or report.verb == "diff":
        return
    name = metric_name(report.metric)
    rows = [
        _Row(
            other.outcome,
            spoken(other.outcome),
            f"{comparisons.challenger(report, other)}: {name} {comparisons.move(report, other).arrow}",
            (comparisons.move(report, other).change,),
        )
        for other in report.comparison
    ]
    heading = comparisons.change_heading(other.gain for other in report.comparison)
    _gains(screen, f"Against {shortened(report.model or 'the first', 40)}", heading, rows)
    screen.gap()
    screen.entry("Why", *comparisons.unsettled(report))


def _predictions(screen: Screen, report: Report) -> None:
    """Every metric, where judging predictions is the whole job."""
    if report.verb != "score" and (report.verb != "audit" or report.shift):
        return
    defined = {name: estimate for name, estimate in report.metrics.items() if estimate.value is not None}
    positive = "" if report.positive is None else f", for {quoted(shortened(report.positive, 14))}"
    guesses = {
        name: numbers.beside(guess, report.metrics[name])
        for name, guess in report.baseline_metrics.items()
        if guess.value is not None
    }
    values = [(f"  {metric_name(name)}", numbers.full(each), guesses.get(name, "")) for name, each in defined.items()]
    screen.table((f"Metric{positive}", "value (95% interval)", "best constant guess"), values)
    screen.title([inspection.about_metrics(report)], "dim")
    screen.gap()
    if report.performance and 0 < len(report.performance.confusion) <= _MOST_CLASSES:
        labels = [shortened(label, 48 // len(report.classes) - 2) for label in report.classes]
        rows = zip(labels, report.performance.confusion, strict=True)
        screen.table(("Truth \\ predicted", *labels), [(f"  {label}", *map(numbers.count, row)) for label, row in rows])
        screen.gap()
    screen.entry("Undefined", *scores.by_cause(report, "reason"))
    screen.entry("Caution", *scores.by_cause(report, "warning"))
    screen.entry("Threshold", inspection.threshold(report), inspection.threshold_held_out(report))
    screen.entry("Rounding", inspection.rounding(report))


def _forecast(screen: Screen, report: Report) -> None:
    if report.verb == "forecast" and report.forecast:
        header = ("Rows", f"forecast {metric_name(report.metric)} (95% interval)")
        screen.table(header, tables.forecast(report).rows)
        screen.gap()
        screen.entry("Caution", *scores.forecast_warnings(report))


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
    if columns := inspection.leans_on(report)[:_MOST_LEADING_COLUMNS]:
        screen.entry("Leans on", columns, shifts.inspected_rows(report))
    screen.entry("Errors", *lines, inspection.suspects_by_chance(report))
    if mistakes:
        screen.entry("Tags", [f"{tag.tag}: {numbers.percent(tag.error_share)} of the errors" for tag in mistakes.tags])


def _remarks(screen: Screen, report: Report) -> None:
    if notes := checks.findings(report, serious=False):
        screen.title([comparisons.whose_notes(report)], "dim")
    for finding in notes:
        screen.entry("Note", f"{finding.message} [{finding.code}]")
    screen.entry("Unchecked", *checks.crashes(report), style="bold yellow")
    screen.entry("Note", inspection.out_of_range(report), *report.notes)
