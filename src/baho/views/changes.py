"""Phrases for what a change does to the score, and what it costs in time.

A gain is shown in the metric's own direction, so that a loss that falls reads as a fall.
"""

from msgspec.structs import replace

from baho.report import numbers
from baho.report.conclusions import Advice
from baho.report.estimates import Estimate
from baho.report.report import Report


def as_change(gain: Estimate, higher_is_better: bool) -> Estimate:
    """The gain, negated where a lower score is better."""
    if higher_is_better:
        return gain
    value, high, low = (None if end is None else 0.0 - end for end in (gain.value, gain.low, gain.high))
    return replace(gain, value=value, low=low, high=high)


def change(gain: Estimate, report: Report, outcome: str = "") -> str:
    """Such as "−0.84 (−1.02 to −0.66)"; empty where there is no gain."""
    if gain.value is None:
        return ""
    return numbers.gain(as_change(gain, report.higher_is_better), report.lead_score, outcome)


def loss(drop: Estimate, report: Report) -> str:
    """As `change`, for a figure that is positive where the score gets worse."""
    return change(as_change(drop, False), report)


def arrow(before: float | None, after: float | None, report: Report) -> str:
    """Such as "2.99 → 2.15"."""
    if before is None or after is None:
        return ""
    return " → ".join(numbers.beside(Estimate(score), report.lead_score) for score in (before, after))


def moved(score: float | None, gain: Estimate, report: Report, outcome: str = "") -> str:
    """The score before and after a gain, with the change's interval, such as "2.99 → 2.15 (−1.02 to −0.66)"."""
    step = as_change(gain, report.higher_is_better).value
    after = None if score is None or step is None else score + step
    return _with_interval(arrow(score, after, report), change(gain, report, outcome))


def advice_change(advice: Advice, report: Report) -> str:
    """As `moved`, for a piece of advice."""
    return _with_interval(arrow(advice.before, advice.after, report), change(advice.gain, report, advice.outcome))


def advice_time(advice: Advice, report: Report, *, with_before: bool = True) -> str:
    """Such as "fit 12 ms → 40 ms, predict 1 ms → 2 ms"; empty where the advice was not timed."""
    for timing in report.run.timings:
        if (timing.remedy, timing.summary) == (advice.remedy, advice.summary):
            times = {
                "fit": (timing.fit_seconds_before, timing.fit_seconds),
                "predict": (timing.predict_seconds_before, timing.predict_seconds),
            }
            shown = {name: pair if with_before else pair[1:] for name, pair in times.items()}
            return ", ".join(f"{name} {' → '.join(map(_duration, pair))}" for name, pair in shown.items())
    return ""


def _with_interval(scores: str, difference: str) -> str:
    """The scores with the difference's bracket. Without scores, the difference itself."""
    _, bracket, interval = difference.partition(" (")
    return scores + bracket + interval if scores else difference


def _duration(seconds: float) -> str:
    """Two significant digits. Each limit is where rounding reaches the next form."""
    if seconds < 0.995:
        return f"{max(float(f'{1000 * seconds:.2g}'), 1):.0f} ms"
    return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:,.0f} s"
