"""The phrases for one piece of advice: the scores round it, and the time that it costs."""

from baho.report.conclusions import Advice
from baho.report.report import Report
from baho.views import changes


def scores(advice: Advice, report: Report) -> str:
    return changes.arrow(advice.before, advice.after, report)


def change(advice: Advice, report: Report) -> str:
    """The scores with the change's interval, or else the change alone."""
    return changes.with_interval(scores(advice, report), advice.gain, report, advice.outcome)


def cost(advice: Advice, report: Report, *, with_before: bool = True) -> str:
    for timing in report.run.timings:
        if (timing.remedy, timing.summary) == (advice.remedy, advice.summary):
            times = {
                "fit": (timing.fit_seconds_before, timing.fit_seconds),
                "predict": (timing.predict_seconds_before, timing.predict_seconds),
            }
            shown = {name: pair if with_before else pair[1:] for name, pair in times.items()}
            return ", ".join(f"{name} {' → '.join(map(_duration, pair))}" for name, pair in shown.items())
    return ""


def _duration(seconds: float) -> str:
    if seconds < 0.995:
        return f"{max(float(f'{1000 * seconds:.2g}'), 1):.0f} ms"
    return f"{seconds:.1f} s" if seconds < 9.95 else f"{seconds:,.0f} s"
