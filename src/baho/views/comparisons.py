"""The phrases for a comparison of models."""

from collections.abc import Iterable

from baho.report import numbers
from baho.report.conclusions import Comparison
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import changes, checks, leading
from baho.views.words import clause, quoted, sentence

_STANDINGS = {"helps": "better than", "hurts": "worse than", "unclear": "not clearly better or worse than"}


def challenger(report: Report, other: Comparison) -> str:
    return other.name if other.against in (None, report.model) else f"{other.name}, against {other.against}"


def change_heading(gains: Iterable[Estimate]) -> str:
    return "change (90% interval)" if any(gain.method.endswith("90%") for gain in gains) else "change"


def settling(report: Report, other: Comparison) -> str:
    """Why a comparison ended as it did, the rows that would settle it, and how the model stands to the first."""
    parts = [sentence(other.reason)] if other.reason else []
    if other.rows_to_settle and f"{other.rows_to_settle:,}" not in (other.reason or ""):
        parts.append(f"About {other.rows_to_settle:,} rows would settle it.")
    if other.gain_over_first and other.outcome_over_first:
        change = changes.change(other.gain_over_first, report, other.outcome_over_first)
        first = quoted(report.model) + (" as given" if leading.first_as_given(report) else "")
        parts.append(f"It is {_STANDINGS[other.outcome_over_first]} {first}, a change of {change}.")
    return " ".join(parts)


def unsettled(report: Report) -> list[str]:
    return [f"{other.name}: {clause(why)}" for other in report.comparison if (why := settling(report, other))]


def reversals(report: Report) -> list[str]:
    """The segments in which a comparison's winner clearly loses."""
    lines = []
    for other in report.comparison:
        opposite = {"helps": "hurts", "hurts": "helps"}.get(other.outcome)
        rival = other.against or report.model
        winner, loser = (other.name, rival) if other.outcome == "helps" else (rival, other.name)
        lines += [
            f'{quoted(winner)} beats {quoted(loser)} overall, but loses to it where "{each.column}" is {each.value} '
            f"({numbers.counted(each.rows, 'row')}). There, going from {quoted(rival)} to {quoted(other.name)} "
            f"changes {metric_name(report.metric)} by "
            f"{changes.change(each.gain or Estimate(), report)}."
            for each in other.segments
            if opposite and each.outcome == opposite
        ]
    return lines


def move(report: Report, other: Comparison) -> changes.Move:
    """From the model that it was compared with to this one."""
    return changes.move(_start(report, other), other.score.value, other.gain, report, other.outcome)


def move_to_winner(report: Report, other: Comparison) -> changes.Move:
    """As `move`, but the other way round where this model lost."""
    if other.outcome != "hurts":
        return move(report, other)
    lead = changes.as_change(other.gain, higher_is_better=False)
    return changes.move(other.score.value, _start(report, other), lead, report, "helps")


def _start(report: Report, other: Comparison) -> float | None:
    return report.scores.headline.value if report.verb == "diff" else leading.score_against(report, other)


def whose(report: Report) -> str:
    """What follows a heading over the details of a comparison, which are those of its first model."""
    return f" of {quoted(report.model)}" if report.verb == "compare" and report.model else ""


def whose_notes(report: Report) -> str:
    """What comes before the findings of a comparison."""
    if not (whose(report) and checks.findings(report, serious=False)):
        return ""
    return f"Any score in the notes below is that{whose(report)}, the first model."
