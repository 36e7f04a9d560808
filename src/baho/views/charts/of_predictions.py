"""Charts of one model's predictions: of classes and their scores, and of a regression's residuals."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from baho.report import numbers
from baho.report.estimates import Estimate
from baho.report.report import Report
from baho.views.charts.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    cells,
    floats,
    label_axes,
    legend,
    name_ticks,
    number_ticks,
    padded,
    percent_ticks,
    tinted,
    values_and_ends,
)
from baho.views.words import quoted, shortened, threshold_text

MOST_COUNTED = 12  # classes in a matrix that has room for its counts
_UNIT = (-0.02, 1.02)

_RESIDUAL = "truth − prediction"


def shades(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """From 0 to 1: each cell's share of its row. With many classes errors are small, so they get their own scale."""
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    wrong = ~np.eye(len(counts), dtype=bool)
    if len(counts) > 2 and shares[wrong].any():
        shares[wrong] /= max(shares[wrong].max(), 0.05)
    return shares


def confusion(report: Report) -> Iterator[Chart]:
    if not (report.performance and report.performance.confusion):
        return
    counts = np.array(report.performance.confusion, dtype=float)
    right = np.eye(len(counts), dtype=bool)

    def draw(ax: Axes) -> None:
        is_counted = len(counts) <= MOST_COUNTED
        strength = shades(counts) * (0.6 if is_counted else 1)
        cells(ax, np.where(right[..., None], tinted(BLUE, strength), tinted(ORANGE, strength)))
        if is_counted:
            for (row, column), count in np.ndenumerate(counts):
                size = "medium" if len(counts) <= 5 else "x-small"
                ax.text(column, row, numbers.count(count), ha="center", va="center", fontsize=size)
        name_ticks(ax.xaxis, report.classes)
        name_ticks(ax.yaxis, report.classes)
        label_axes(ax, "predicted", "truth")

    errors = np.where(right, 0, counts)
    caption = "Right answers lie on the diagonal, in blue, and here no row lies off it."
    if errors.any():
        truth, predicted = np.unravel_index(errors.argmax(), errors.shape)
        names = [quoted(shortened(report.classes[position], 40)) for position in (truth, predicted)]
        caption = (
            f"Right answers lie on the diagonal, in blue; the commonest error takes {names[0]} for {names[1]}, "
            f"which happens to {numbers.percent(errors.max() / counts[truth].sum())} of that class."
        )
    yield Chart("confusion", "Confusion matrix", caption, draw, (4.8, 4.6))


def roc(report: Report) -> Iterator[Chart]:
    curve = report.performance.roc if report.performance else None
    if curve is None:
        return

    def draw(ax: Axes) -> None:
        _reference(ax, (0, 1), "chance")
        ax.plot(curve.x, curve.y, color=BLUE, linewidth=1.8, label="model")
        _unit_square(ax, "false positive rate", "recall")

    area = numbers.full(report.metrics.get("roc_auc", Estimate()))
    caption = (
        f"The area under the curve, {area}, is the chance that a {_positive(report)} row "
        "scores above another row; the diagonal is a coin's toss."
    )
    yield Chart("roc", "ROC curve", caption, draw)


def precision_recall(report: Report) -> Iterator[Chart]:
    curve = report.performance.precision_recall if report.performance else None
    if curve is None:
        return
    chance = report.class_shares[-1] if report.class_shares else None

    def draw(ax: Axes) -> None:
        if chance is not None:
            _reference(ax, (chance, chance), "chance")
        ax.plot(curve.x, curve.y, color=BLUE, linewidth=1.8, label="model")
        _unit_square(ax, "recall", "precision")

    average = numbers.full(report.metrics.get("average_precision", Estimate()))
    caption = f"Moving right catches more {_positive(report)} rows at the risk of more false alarms: "
    caption += f"precision averages {average}" + (f", where chance gets {numbers.number(chance)}." if chance else ".")
    yield Chart("precision_recall", "Precision and recall", caption, draw)


def calibration(report: Report) -> Iterator[Chart]:
    every_bin = report.performance.calibration if report.performance else ()
    bins = [each for each in every_bin if each.observed.value is not None]
    if not bins:
        return
    predicted = floats([each.predicted for each in bins])
    observed, lows, highs = values_and_ends([each.observed for each in bins])

    def draw(ax: Axes) -> None:
        _reference(ax, (0, 1), "well calibrated")
        ax.vlines(predicted, lows, highs, color=BLUE, alpha=0.35, linewidth=2)
        ax.plot(predicted, observed, "o-", color=BLUE, linewidth=1.4, markersize=4, label="model")
        _unit_square(ax, "probability given", "share that came true")

    misses = np.nan_to_num(np.maximum(lows - predicted, predicted - highs))
    caption = "Probabilities that mean what they say lie on the diagonal"
    if misses.max() > 0.005:  # less would not show in whole percents
        worst = int(misses.argmax())
        caption += (
            f"; the clearest miss is {numbers.counted(bins[worst].rows, 'row')} given about "
            f"{numbers.percent(predicted[worst])}, of which {numbers.percent(observed[worst])} came true."
        )
    else:
        caption += ", and here every interval reaches it."
    yield Chart("calibration", "Calibration", caption, draw)


def threshold(report: Report) -> Iterator[Chart]:
    chosen = report.threshold
    if chosen is None or len(chosen.sweep) < 2:
        return

    def draw(ax: Axes) -> None:
        x = [point.threshold for point in chosen.sweep]
        precision, recall, f1 = np.array([list(point.rates.values()) for point in chosen.sweep], dtype=float).T
        ax.plot(x, precision, color=ORANGE, linestyle="--", linewidth=1.4, label="precision")
        ax.plot(x, recall, color=GREY, linestyle=(0, (1, 1.2)), linewidth=1.6, label="recall")
        ax.plot(x, f1, color=BLUE, linewidth=1.8, label="F1")
        if chosen.value is not None:
            ax.axvline(chosen.value, color=GREY, linewidth=1, label="chosen")
        _unit_square(ax, "threshold", "")
        # The page moves a line of its own between these two, as its slider moves.
        for name, end in {"first": x[0], "last": x[-1]}.items():
            ax.axvline(end, alpha=0, gid=f"{name}-stop")
        ax.set_xlim(padded(x, 0.02))

    caption = "A higher threshold gives up recall for precision"
    if chosen.value is not None:
        caption += f"; the upright line, at {threshold_text(chosen.value, chosen)}, marks the {chosen.rule}"
    yield Chart("threshold", "Along the threshold", f"{caption}.", draw)


def _positive(report: Report) -> str:
    return quoted(shortened(report.classes[-1], 40)) if report.classes else "positive"


def _reference(ax: Axes, y: tuple[float, float], label: str) -> None:
    ax.plot((0, 1), y, color=GREY, linewidth=1, linestyle=(0, (4, 3)), label=label)


def _unit_square(ax: Axes, x: str, y: str) -> None:
    ax.set(xlim=_UNIT, ylim=_UNIT)
    number_ticks(ax.xaxis)
    number_ticks(ax.yaxis)
    label_axes(ax, x, y)
    legend(ax)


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
        percent_ticks(ax.yaxis)
        ax.xaxis.grid(False)
        label_axes(ax, _RESIDUAL, "share of rows")

    caption = (
        "Predictions right of zero fell short and those left of it overshot, with the tails in the end bars; "
        f"the mean residual is {numbers.full(found.mean, signed=True)}."
    )
    yield Chart("residual_histogram", "Size of the errors", caption, draw)
