"""Gains with their intervals, one to a line."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views.changes import as_change, change
from baho.views.charts.drawing import BLUE, GREY, ORANGE, Chart, label_axes, legend, name_ticks, number_ticks
from baho.views.spans import change_span
from baho.views.summary import challenger, change_heading
from baho.views.words import advice_title

_MARKS = {"helps": (BLUE, "^"), "unclear": (GREY, "o"), "hurts": (ORANGE, "v")}

Row = tuple[str, str, Estimate]  # a name, its outcome and its gain


def advice(report: Report) -> Iterator[Chart]:
    rows = [(advice_title(each), each.outcome, each.gain) for each in report.advice if each.outcome != "not_tried"]
    return _chart(report, "advice", "What to try next", "this model", rows)


def comparison(report: Report) -> Iterator[Chart]:
    rows = [
        (challenger(report, other), other.outcome, other.gain)
        for other in report.comparison
        if other.outcome != "not_tried"
    ]
    return _chart(report, "comparison", "Change from the first model", report.model or "the first model", rows)


def _chart(report: Report, name: str, title: str, start: str, rows: Sequence[Row]) -> Iterator[Chart]:
    gains = [gain for *_, gain in rows if gain.value is not None]
    helping = [gain for _, outcome, gain in rows if outcome == "helps"]
    rows = [
        (label, outcome, as_change(gain, report.higher_is_better))
        for label, outcome, gain in rows
        if gain.value is not None
    ]
    if not rows:
        return
    metric = metric_name(report.metric)
    span = change_span(gains, report.higher_is_better)

    def draw(ax: Axes) -> None:
        ax.axvline(0, color=GREY, linewidth=1)
        for position, (_, outcome, gain) in enumerate(rows):
            color, marker = _MARKS[outcome]
            if gain.low is not None and gain.high is not None:
                ax.plot([gain.low, gain.high], [position] * 2, color=color, linewidth=2)
            is_first = all(other != outcome for _, other, _ in rows[:position])
            value = gain.value or 0.0
            if not span[0] <= value <= span[1]:
                value, marker = (span[0], "<") if value < span[0] else (span[1], ">")
            ax.plot(value, position, marker, color=color, clip_on=False, label=outcome if is_first else None)
        name_ticks(ax.yaxis, [row[0] for row in rows], most=len(rows), width=36)
        number_ticks(ax.xaxis)
        ax.set(xlim=span, ylim=(len(rows) - 0.5, -0.5))
        label_axes(ax, change_heading(gains).replace("change", f"change in {metric}"), "")
        legend(ax)

    result = "here none is shown to help"
    if helping:
        most = change(max(helping, key=lambda gain: gain.value or 0.0), report)
        result = f"here one helps, by {most}" if len(helping) == 1 else f"here {len(helping)} help, by up to {most}"
    caption = (
        f"Each mark is a change in {metric} from {start}, and {'right' if report.higher_is_better else 'left'} of "
        "the line is better: "
    )
    yield Chart(name, title, f"{caption}{result}.", draw, (6.0, 1.2 + 0.3 * len(rows)))
