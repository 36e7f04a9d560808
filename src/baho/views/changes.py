"""A gain as readers see it: as a change in the metric's own direction, so that a loss that falls reads as a fall."""

from msgspec.structs import replace as amend

from baho.report import numbers
from baho.report.estimates import Estimate
from baho.report.report import Report


def as_change(gain: Estimate, higher_is_better: bool) -> Estimate:
    if higher_is_better:
        return gain
    value, high, low = (None if end is None else 0.0 - end for end in (gain.value, gain.low, gain.high))
    return amend(gain, value=value, low=low, high=high)


def change(gain: Estimate, report: Report, outcome: str = "") -> str:
    """Such as "−0.84 (−1.02 to −0.66)"; empty where there is no gain."""
    return (
        "" if gain.value is None else numbers.gain(as_change(gain, report.higher_is_better), report.lead_score, outcome)
    )


def loss(drop: Estimate, report: Report) -> str:
    """As `change`, for a figure that is positive where the score gets worse."""
    return change(as_change(drop, False), report)


def arrow(before: float | None, after: float | None, report: Report) -> str:
    """Such as "2.99 → 2.15"."""
    if before is None or after is None:
        return ""
    return " → ".join(numbers.beside(Estimate(score), report.lead_score) for score in (before, after))


def moved(score: Estimate, gain: Estimate, report: Report, outcome: str = "") -> str:
    """The score before and after a gain, and the interval of the change."""
    step = as_change(gain, report.higher_is_better).value
    both = "" if score.value is None or step is None else arrow(score.value, score.value + step, report)
    return with_interval(both, gain, report, outcome)


def with_interval(both: str, gain: Estimate, report: Report, outcome: str = "") -> str:
    _, bracket, interval = (text := change(gain, report, outcome)).partition(" (")
    return f"{both}{bracket}{interval}" if both else text
