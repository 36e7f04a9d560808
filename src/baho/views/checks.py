"""The phrases for what the checks found, and for their questions."""

from collections import Counter

from baho.report import numbers
from baho.report.findings import Finding, Question
from baho.report.report import Report
from baho.views.words import spoken

_CHECK_STATES = {
    "passed": "passed",
    "found": "found something",
    "crashed": "crashed",
    "ignored": "ignored",
    "skipped": "skipped",
    "not_applicable": "did not apply",
}


def findings(report: Report, *, serious: bool) -> list[Finding]:
    """Without those that the verdict or a question has told already, or that the metric allows for."""
    asked = {(question.code, question.columns) for question in report.questions}
    told = report.verdict.message if report.verdict and report.verdict.kind == "suspect" else ""
    return [
        each
        for each in report.findings
        if each.serious == serious
        and (each.code, each.columns) not in asked
        and each.message.split(". ")[0] not in told
        and not is_allowed_for(each.code, report)
    ]


def is_allowed_for(code: str, report: Report) -> bool:
    """Whether a finding asks for nothing, since skewed classes do not flatter the metric. `score` shows them all."""
    return code == "skewed_classes" and report.metric not in ("accuracy", "error_rate") and report.verb != "score"


def answers_to(question: Question, report: Report) -> list[tuple[str, str, str]]:
    """For yes and for no: the word, the score, and the flags."""
    assumed = " (assumed below)" if question.no.is_assumed else ""
    goal, yes, no = report.goal.score if report.goal else None, question.yes.score, question.no.score
    return [
        ("yes", numbers.point(yes, numbers.places(yes, goal)), question.yes.flags),
        (f"no{assumed}", numbers.full(no, numbers.places(no, goal)), question.no.flags),
    ]


def crashes(report: Report) -> list[str]:
    return [f"The check {check.code} crashed: {check.detail}" for check in report.checks if check.status == "crashed"]


def tally(report: Report) -> list[str]:
    """How many checks ended in each state. A finding that is shown nowhere else is named."""
    states = Counter[str](check.status for check in report.checks)
    counts = {state: f"{states[state]} {words}" for state, words in _CHECK_STATES.items() if states[state]}
    for check in report.checks:
        if check.status == "found" and is_allowed_for(check.code, report):
            counts["found"] += f" ({'including ' if states['found'] > 1 else ''}{spoken(check.code)})"
    return list(counts.values())
