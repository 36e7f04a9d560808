"""An audit's phrases and tables. One that does not apply to a report is empty."""

from math import isclose

from baho.report import numbers
from baho.report.conclusions import RETRAIN, Advice, Shift
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes
from baho.views.tables import TextTable
from baho.views.words import quoted

_TITLES = {
    "none": "No shift",
    "broken_column": "Broken column",
    "population": "Population shift",
    "class_share": "Other class shares",
    "relation": "Changed relation",
}
_REST = "The rest of the mismatch"
_MOST_CLASSES = 6  # whose shares are listed


def title(shift: Shift) -> str:
    is_unexplained = shift.kind == "none" and (shift.mismatch.low or 0) > 0
    return "Unknown" if is_unexplained else _TITLES[shift.kind]


def drop(report: Report) -> list[str]:
    """The fall from training rows to new ones, in its two parts."""
    if report.shift is None:
        return []
    train, validation = (report.scores.train or Estimate()).value, report.scores.validation.value
    parts = {
        "variance, training to validation": (train, validation, report.shift.variance),
        "mismatch, validation to new rows": (validation, report.lead_score.value, report.shift.mismatch),
    }
    return [f"{name}: {changes.fall(*part, report)}" for name, part in parts.items() if part[2].value is not None]


def causes(report: Report) -> list[str]:
    """What each cause does to the score, the costliest first."""
    lines = []
    for each in report.shift.causes if report.shift else ():
        cost = changes.loss(each.cost, report)
        effect = f"{metric_name(report.metric)} {cost}" if cost else f"its cost is unknown, as {each.cost.reason}"
        lines.append(f"{_TITLES[each.kind].lower()}: {effect}")
    return [*lines, *(f"{_REST.lower()}: {metric_name(report.metric)} {rest}" for rest in _rest(report))]


def _rest(report: Report) -> list[str]:
    """What the causes' effects lack of the whole mismatch, if that shows in their figures."""
    shift = report.shift
    parts = [shift.mismatch, *(each.cost for each in shift.causes)] if shift and shift.causes else [Estimate()]
    if any(part.value is None for part in parts):
        return []
    whole, *known = (numbers.as_shown(part.value or 0.0, numbers.places(report.lead_score)) for part in parts)
    return [] if isclose(whole, sum(known)) else [changes.loss(Estimate(whole - sum(known)), report)]


def columns(report: Report) -> list[str]:
    lines = []
    for column in report.shift.details if report.shift else ():
        cost = changes.loss(column.cost, report)
        lines.append(f"{column.name}: {column.change}" + (f"; {metric_name(report.metric)} {cost}" if cost else ""))
    return lines


def blamed(report: Report) -> TextTable:
    rows = [
        [each.name, each.change, changes.loss(each.cost, report) or "–"]
        for each in (report.shift.details if report.shift else ())
    ]
    return TextTable(["Column", "What changed", f"Its effect on {metric_name(report.metric)}"], rows, range(2, 3))


def class_shares(report: Report) -> list[str]:
    """The old and the new share of the classes that moved most."""
    moved = sorted(report.shift.shares if report.shift else (), key=lambda each: -abs(each.new - each.old))
    return [
        f"{quoted(each.label)} {numbers.percent(each.old)} → {numbers.percent(each.new)}"
        for each in moved[:_MOST_CLASSES]
    ]


def expectation(report: Report) -> str:
    shift = report.shift
    if shift is None or (report.scores.test and (shift.kind == "none" or shift.expected.value is None)):
        return ""
    name = metric_name(report.metric)
    if shift.expected.value is None:
        return f"Without labels, {name} cannot be estimated: {shift.expected.reason}."
    if report.scores.test:
        return f"Had there been no labels, the estimate of {name} would be {numbers.full(shift.expected)}."
    return f"Without labels, {name} is expected to be {numbers.full(shift.expected)}. {shift.assumption}"


def assumption(report: Report) -> str:
    """For new rows without labels: what their expected score rests on, or why they have none."""
    if report.shift is None or report.scores.test:
        return ""
    return expectation(report) if report.shift.expected.value is None else report.shift.assumption


def mends(report: Report) -> list[Advice]:
    """The advice whose code changes the new rows or the predictions, unless it was shown to hurt."""
    with_code = (each for each in report.advice if report.shift and each.code)
    return [each for each in with_code if each.remedy != RETRAIN and each.outcome != "hurts"]


def inspected_rows(report: Report) -> str:
    """Which rows an audit's importances and profiles were measured on."""
    if report.verb != "audit" or not report.importance:
        return ""
    are_new = report.shift is None or report.shift.inspects_new_rows
    return "in the new rows" if are_new else "in the training rows"


def cause_table(report: Report) -> TextTable:
    rows = [
        [_TITLES[each.kind], changes.loss(each.cost, report) or f"unknown, as {each.cost.reason}"]
        for each in (report.shift.causes if report.shift else ())
    ]
    rows += [[_REST, rest] for rest in _rest(report)]
    return TextTable(["Cause", f"Its effect on {metric_name(report.metric)}"], rows, range(1, 2))
