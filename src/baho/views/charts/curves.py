"""Training and validation scores along the number of rows, or along one setting."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from baho.report import numbers
from baho.report.conclusions import ValidationCurve
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views.charts.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    band,
    label_axes,
    legend,
    name_ticks,
    number_ticks,
    tick,
)
from baho.views.spans import ends, padded


def learning_curve(report: Report) -> Iterator[Chart]:
    points = [point for point in report.learning_curve if point.validation.value is not None]
    if len(points) < 2:
        return
    rows, last = [point.rows for point in points], points[-1]
    ahead = sorted((each for each in report.forecast if each.score.value is not None), key=lambda each: each.rows)
    ahead = [each for each in ahead if each.rows > last.rows]

    def draw(ax: Axes) -> None:
        train, validation = [point.train for point in points], [point.validation for point in points]
        _lines(ax, rows, train, validation)
        forecast = [last.validation, *(each.score for each in ahead)]
        if ahead:
            later = [last.rows, *(each.rows for each in ahead)]
            band(ax, later, forecast, BLUE, linestyle=(0, (1, 1.5)), label="forecast")
        _frame(ax, report, [*train, *validation, *forecast], last.validation)
        if report.goal:
            ax.axhline(report.goal.score, color=ORANGE, linewidth=1.2, linestyle=(0, (6, 2, 1, 2)))
            _remark(ax, f"goal {report.goal.score:g}", (0.03, report.goal.score), ax.get_yaxis_transform(), "left")
            ax.set_ylim(padded([*ax.get_ylim(), *padded([report.goal.score, last.validation.value or 0], 0.2)], 0.02))
        _row_ticks(ax, rows[0], ahead[-1].rows if ahead else last.rows)
        label_axes(ax, "training rows", _score_label(report))
        legend(ax)

    first, now = numbers.beside(points[0].validation, last.validation), numbers.point(last.validation)
    caption = (
        f"From {rows[0]:,} to {last.rows:,} rows, validation {metric_name(report.metric)} goes from {first} to {now}"
    )
    if last.train.value is not None:
        caption += f", against {numbers.beside(last.train, last.validation)} in training (any gap is variance)"
    if ahead:
        caption += f"; the forecast for {ahead[-1].rows:,} rows is {numbers.full(ahead[-1].score)}"
    yield Chart("learning_curve", "Learning curve", f"{caption}.", draw)


def validation_curves(report: Report) -> Iterator[Chart]:
    curves = report.selection.curves if report.selection else (report.validation_curve,)
    for curve in curves:
        if curve and len(curve.points) > 1 and ends(point.validation for point in curve.points):
            yield _validation_curve(report, curve)


def _validation_curve(report: Report, curve: ValidationCurve) -> Chart:
    points = curve.points
    marked = "chosen" if report.selection else "as given"

    def draw(ax: Axes) -> None:
        train, validation = [point.train for point in points], [point.validation for point in points]
        _lines(ax, range(len(points)), train, validation)
        if curve.current is not None:
            ax.axvline(curve.current, color=GREY, linewidth=1, label=marked)
        if curve.best is not None and (best := validation[curve.best].value) is not None:
            ax.plot(curve.best, best, "o", color=BLUE, markersize=11, fillstyle="none", label="best")
        _frame(ax, report, [*train, *validation], validation[curve.current or 0])
        name_ticks(ax.xaxis, [point.label for point in points], most=16)
        label_axes(ax, curve.setting, _score_label(report))
        ax.xaxis.labelpad = 16  # room for the two sides' names
        for side, text, align in ((0, "← more bias", "left"), (1, "more variance →", "right")):
            _remark(ax, text, (side, 1), ("axes fraction", ax.xaxis.label), align)
        legend(ax)

    caption = "The model grows more flexible from left to right"
    if curve.best is not None:
        best = points[curve.best]
        caption += f", and its validation {metric_name(report.metric)} is best at {curve.setting}={best.label}"
        caption += f" ({numbers.point(best.validation)})"
        if curve.current not in (None, curve.best):
            current = points[curve.current or 0]
            caption += f", against {numbers.beside(current.validation, best.validation)} at {current.label} ({marked})"
    return Chart(
        f"validation_curve:{curve.setting}",
        f"Validation curve: {curve.setting}",
        f"{caption}. {curve.note or ''}".strip(),
        draw,
    )


def _lines(ax: Axes, x: Sequence[float], train: Sequence[Estimate], validation: Sequence[Estimate]) -> None:
    if ends(train):
        band(ax, x, train, ORANGE, linestyle="--", marker="s", linewidth=1.4, markersize=3.5, label="training")
    band(ax, x, validation, BLUE, marker="o", label="validation")


def _remark(ax: Axes, text: str, at: tuple[float, float], frame: Any, align: str) -> None:
    ax.annotate(text, at, (0, 2), frame, "offset points", ha=align, va="bottom", color=GREY, fontsize="small")


def _score_label(report: Report) -> str:
    return metric_name(report.metric) + ("" if report.higher_is_better else " (lower is better)")


def _frame(ax: Axes, report: Report, scores: Sequence[Estimate], kept: Estimate) -> None:
    """Wide bands, and scores far worse than a constant guess, run off the chart. The guess shows if it is near."""
    sign = 1 if report.higher_is_better else -1
    least, most = padded([*ends([kept]), *(score.value for score in scores if score.value is not None)], 0.4)
    merits = [sign * min(max(end, least), most) for end in ends(scores)]
    guess = report.scores.baseline.value
    if guess is not None:
        worst = min(sign * guess, sign * (guess if kept.value is None else kept.value))
        floor = worst - abs(max(merits) - worst) / 2
        merits = [max(merit, floor) for merit in merits]
        if min(merits) - (max(merits) - min(merits)) / 2 <= sign * guess <= max(merits):
            merits.append(sign * guess)
            ax.axhline(guess, color=GREY, linewidth=1, linestyle=(0, (4, 3)))
            _remark(ax, "a constant guess", (0.94, guess), ax.get_yaxis_transform(), "right")
    ax.set_ylim(padded([sign * merit for merit in merits], 0.09))
    number_ticks(ax.yaxis)


def _row_ticks(ax: Axes, least: int, most: int) -> None:
    ax.set_xscale("log")
    ratio = most / max(least, 1)
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if ratio > 500 else (1, 3) if ratio > 50 else (1, 2, 5)))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))
