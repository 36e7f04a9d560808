"""A report's summary for a pull request."""

import re
from collections.abc import Iterable, Iterator

from baho.report.findings import Question
from baho.report.report import Report
from baho.report.training_run import Training
from baho.views import (
    answers,
    checks,
    comparisons,
    improvements,
    inspection,
    method,
    next_steps,
    scores,
    shifts,
    tables,
    training_runs,
    tuning,
)
from baho.views.keywords import for_its_reader
from baho.views.tables import TextTable
from baho.views.words import PARTIAL, advice_title, printable

# An underscore inside a word, as in max_depth, starts nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|$~&#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S*:|//)")


def markdown(report: Report) -> str:
    report = for_its_reader(report)
    if report.verb == "curves" and report.training:
        return _of_training(report, report.training)
    first, *others = answers.openings(report)
    step = _entry("Next", [next_steps.instruction(report)])
    blocks = [
        f"### baho {report.verb}: {_joined(method.subject(report))}",
        f"> **Partial.** {PARTIAL}" if report.partial else "",
        _entry(first.label, [str(first)]),
        step if report.questions else "",
        *(_question(question, report) for question in report.questions),
        *(_entry(each.label, [str(each)]) for each in others),
        "" if report.questions else step,
        *(
            f"> **Warning** ({_text(each.code)}): {_text(each.message)}"
            for each in checks.findings(report, serious=True)
        ),
        _fenced(code, "python") if (code := improvements.code(report)) else "",
        *(() if report.verb == "diff" else _scores(report)),
        _table(tables.candidates(report, most=tuning.LEADING_CANDIDATES)),
        *(_entry("Note", [line]) for line in tuning.choice(report)),
        _entry("Gaps", scores.gaps(report)),
        _entry("Drop", shifts.drop(report)),
        _table(shifts.cause_table(report)),
        _entry("Shares", shifts.class_shares(report)),
        _entry("Expected", [shifts.expectation(report)]),
        _table(shifts.blamed(report)),
        _table(tables.differences(report)),
        _entry("Rounds", [scores.rounds(report)]),
        _entry("In time", scores.naive_forecasts(report)),
        _table(tables.windows(report)),
        _entry("Ranges", scores.ranges(report)),
        _entry("Limit", [scores.limit(report)]),
        _table(improvements.steps(report)),
        _text(improvements.start(report)),
        _table(next_steps.advice_table(report)),
        "" if report.verb == "diff" else _table(tables.comparison(report)),
        _entry("Why", comparisons.unsettled(report)),
        _table(tables.forecast(report)) if report.verb == "forecast" else "",
        _entry("Caution", scores.forecast_warnings(report)),
        _entry("Threshold", [*inspection.threshold(report), inspection.threshold_held_out(report)]),
        _entry(f"Leans on {shifts.inspected_rows(report)}".rstrip(), inspection.leans_on(report)[:5]),
        _entry(_text(f"Segments{comparisons.whose(report)}"), inspection.segments(report)),
        _table(tables.segments(report)),
        *(_entry("But", [line]) for line in comparisons.reversals(report)),
        _table(tables.slices(report)),
        _text(comparisons.whose_notes(report)),
        *(_entry("Note", [f"{each.message} ({each.code})"]) for each in checks.findings(report, serious=False)),
        *(_entry("Note", [note]) for note in report.notes),
        *(_entry("Unchecked", [line]) for line in checks.crashes(report)),
        _folded(
            "All metrics",
            _table(tables.metrics(report)),
            _text(inspection.about_metrics(report)),
            *(_entry("Undefined", [line]) for line in scores.by_cause(report, "reason")),
        ),
        _folded("Code", *_snippets(report)),
        _method(report),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _of_training(report: Report, run: Training) -> str:
    blocks = [
        f"### baho curves: {_joined(method.subject(report))}",
        *(_entry(each.label, [str(each)]) for each in answers.openings(report)),
        _entry("Next", [next_steps.instruction(report)]),
        _table(training_runs.ranking(report)),
        _table(training_runs.outlook(run, report.goal)),
        *(_entry(label, lines) for label, lines in training_runs.remarks(report, run)),
        *(_entry("Note", [note]) for note in report.notes),
        _method(report),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _scores(report: Report) -> Iterator[str]:
    for label, phrases, caution in scores.score_lines(report):
        yield from (_entry(label, phrases), _entry("Caution", [caution]))


def _method(report: Report) -> str:
    facts = "\n".join(f"- {_entry(name, [fact])}" for name, fact in method.facts(report))
    return _folded("How it was measured", facts, _fenced(report.run.command, "sh"))


def _snippets(report: Report) -> list[str]:
    if report.selection:
        return [_fenced(report.selection.code, "python")]
    mends = shifts.mends(report)
    left = next_steps.left_to_try(report)
    shown = [each for each in left if each.outcome == "helps" or each.is_best_bet or each in mends]
    return [f"{_text(advice_title(each))}\n\n{_fenced(each.code, 'python')}" for each in shown if each.code]


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _joined(parts: Iterable[str]) -> str:
    return " · ".join(_text(part) for part in parts if part)


def _question(question: Question, report: Report) -> str:
    replies = checks.answers_to(question, report)
    lines = [f"- {_text(word)}: {_text(score)}, with {_text(flags)}" for word, score, flags in replies]
    return "\n".join([f"**{_text(question.text)}** {_text(question.evidence)}", "", *lines])


def _entry(label: str, parts: Iterable[str]) -> str:
    text = _joined(parts)
    return text and f"**{label}:** {text}"


def _table(table: TextTable) -> str:
    rule = ["--:" if column in table.figures else "---" for column in range(len(table.header))]
    lines = [map(_text, table.header), rule, *(map(_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if table else ""


def _fenced(code: str | None, language: str) -> str:
    if not code:
        return ""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return "\n".join([fence + language, *map(printable, code.rstrip().split("\n")), fence])


def _folded(title: str, *blocks: str) -> str:
    body = "\n\n".join(filter(None, blocks))
    return body and f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"
