"""Charts of a regression's errors."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from baho.report import numbers
from baho.report.report import Report
from baho.views.charts.drawing import BLUE, GREY, Chart, label_axes, legend, number_ticks, tick

_RESIDUAL = "truth − prediction"


def residuals(report: Report) -> Iterator[Chart]:
    found = report.performance.residuals if report.performance else None
    if found is None or not found.bins:
        return
    bins = found.bins

    def draw(ax: Axes) -> None:
        x, lows, highs = zip(*((each.predicted, each.low, each.high) for each in bins), strict=True)
        ax.axhline(0, color=GREY, linewidth=1)
        ax.plot(x, [each.mean for each in bins], "o-", color=BLUE, linewidth=1.8, markersize=4, label="mean")
        ax.fill_between(x, lows, highs, color=BLUE, alpha=0.14, linewidth=0, label="middle 80% of rows")
        number_ticks(ax.xaxis)
        number_ticks(ax.yaxis)
        label_axes(ax, "prediction", _RESIDUAL)
        legend(ax)

    worst = max(bins, key=lambda each: abs(each.mean))
    caption = "A model without systematic error keeps to the zero line"
    if worst.mean:
        caption += (
            f"; this one strays furthest where it predicts about {numbers.number(worst.predicted)}, "
            f"which is {numbers.number(abs(worst.mean))} too {'low' if worst.mean > 0 else 'high'} on average"
        )
    yield Chart("residuals", "Residuals", f"{caption}.", draw)


def histogram(report: Report) -> Iterator[Chart]:
    found = report.performance.residuals if report.performance else None
    if found is None or len(found.histogram.x) < 2:
        return
    centres, shares = found.histogram.x, found.histogram.y

    def draw(ax: Axes) -> None:
        ax.bar(centres, shares, width=0.88 * np.diff(centres).min(), color=BLUE, alpha=0.75, linewidth=0)
        ax.axvline(0, color=GREY, linewidth=1)
        number_ticks(ax.xaxis)
        number_ticks(ax.yaxis)
        ax.xaxis.grid(False)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{tick(100 * share)}%"))
        label_axes(ax, _RESIDUAL, "share of rows")

    caption = (
        "Predictions right of zero fell short and those left of it overshot, with the tails in the end bars; "
        f"the mean residual is {numbers.full(found.mean, signed=True)}."
    )
    yield Chart("residual_histogram", "Size of the errors", caption, draw)
