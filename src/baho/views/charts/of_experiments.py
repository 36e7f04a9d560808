"""Charts of many fits: the gain of each change, and the score along rows or settings."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import Transform
from numpy.typing import NDArray

from baho.report import numbers
from baho.report.conclusions import ValidationCurve
from baho.report.estimates import Estimate
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views import comparisons, leading, tuning
from baho.views.changes import as_change
from baho.views.charts.drawing import (
    BLUE,
    GREY,
    ORANGE,
    Chart,
    band,
    cells,
    change_span,
    ends,
    label_axes,
    legend,
    literal,
    name_ticks,
    number_ticks,
    padded,
    tick,
    tinted,
    wrapped,
)
from baho.views.next_steps import left_to_try
from baho.views.scores import direction
from baho.views.words import advice_title, setting, settings

_MARKS = {"helps": (BLUE, "^"), "unclear": (GREY, "o"), "hurts": (ORANGE, "v")}

_MOST_LETTERS = 48  # of figures across the map
_MOST_LINES = 20

_Gain = tuple[str, str, Estimate]  # a name, its outcome and its gain


def advice(report: Report) -> Iterator[Chart]:
    rows = [
        (advice_title(each), each.outcome, each.gain) for each in left_to_try(report) if each.outcome != "not_tried"
    ]
    return _gains(report, "advice", "What to try next", "this model", rows)


def comparison(report: Report) -> Iterator[Chart]:
    rows = [
        (comparisons.challenger(report, other), other.outcome, other.gain)
        for other in report.comparison
        if other.outcome != "not_tried"
    ]
    start = report.model or "the first model"
    if any(other.against not in (None, report.model) for other in report.comparison):
        start += ", or from the model named beside it"
    return _gains(report, "comparison", "Change from the first model", start, rows)


def _gains(report: Report, name: str, title: str, start: str, rows: Sequence[_Gain]) -> Iterator[Chart]:
    gains = [gain for *_, gain in rows if gain.value is not None]
    helping = sum(outcome == "helps" for _, outcome, _ in rows)
    rows = [
        (label, outcome, as_change(gain, report.higher_is_better))
        for label, outcome, gain in rows
        if gain.value is not None
    ]
    if not rows:
        return
    metric = metric_name(report.metric)
    span = change_span(gains, report.higher_is_better)
    labels = [wrapped(label, 36) for label, *_ in rows]
    row_height = 0.3 + 0.12 * max(label.count("\n") for label in labels)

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
        ax.set_yticks(range(len(rows)), labels, **literal(*labels))
        number_ticks(ax.xaxis)
        ax.set(xlim=span, ylim=(len(rows) - 0.5, -0.5))
        label_axes(ax, comparisons.change_heading(gains).replace("change", f"change in {metric}"), "")
        legend(ax)

    result = "here none is shown to help"
    if helping:
        result = "here one helps" if helping == 1 else f"here {helping} help"
    caption = (
        f"Each mark is a change in {metric} from {start}, and {'right' if report.higher_is_better else 'left'} of "
        "the line is better: "
    )
    yield Chart(name, title, f"{caption}{result}.", draw, (6.0, 1.2 + row_height * len(rows)))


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

    first, now = (leading.point(each.validation, report) for each in (points[0], last))
    caption = (
        f"From {rows[0]:,} to {last.rows:,} rows, validation {metric_name(report.metric)} goes from {first} to {now}"
    )
    if last.train.value is not None:
        caption += f", against {leading.point(last.train, report)} in training (any gap is variance)"
    if ahead:
        caption += f"; the forecast for {ahead[-1].rows:,} rows is {leading.full(ahead[-1].score, report)}"
    yield Chart("learning_curve", "Learning curve", f"{caption}.", draw)


def validation_curves(report: Report) -> Iterator[Chart]:
    for curve in tuning.validation_curves(report):
        if len(curve.points) > 1 and ends(point.validation for point in curve.points):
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
    caption = f"{caption}. {curve.note or ''}".strip()
    return Chart(f"validation_curve:{curve.setting}", f"Validation curve: {curve.setting}", caption, draw)


def _lines(ax: Axes, x: Sequence[float], train: Sequence[Estimate], validation: Sequence[Estimate]) -> None:
    if ends(train):
        band(ax, x, train, ORANGE, linestyle="--", marker="s", linewidth=1.4, markersize=3.5, label="training")
    band(ax, x, validation, BLUE, marker="o", label="validation")


def _remark(ax: Axes, text: str, at: tuple[float, float], frame: Transform | tuple[str, Text], align: str) -> None:
    ax.annotate(text, at, (0, 2), frame, "offset points", ha=align, va="bottom", color=GREY, fontsize="small")


def _score_label(report: Report) -> str:
    return metric_name(report.metric) + ("" if report.higher_is_better else " (lower is better)")


def _frame(ax: Axes, report: Report, scores: Sequence[Estimate], kept: Estimate) -> None:
    """Wide bands, and scores far worse than a constant guess, run off the chart. The guess shows if it is near."""
    sign = direction(report)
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
    per_decade = (1, 3) if ratio > 50 else (1, 2, 5)
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if ratio > 500 else per_decade))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: tick(value)))


def selection_map(report: Report) -> Iterator[Chart]:
    selection = report.selection
    if selection is None:
        return
    candidates = selection.candidates
    tried = {
        name: list(dict.fromkeys(setting(each.settings.get(name)) for each in candidates)) for name in selection.best
    }
    varied = [name for name, values in tried.items() if len(values) > 1]
    if len(varied) < 2:
        return
    across, down = sorted(varied[:2], key=lambda name: len(tried[name]))

    def place(values: dict[str, object]) -> tuple[int, int]:
        return tried[down].index(setting(values.get(down))), tried[across].index(setting(values.get(across)))

    scores = np.full((len(tried[down]), len(tried[across])), np.nan)
    for candidate in candidates:
        if all(candidate.settings.get(name) == selection.best[name] for name in varied[2:]):
            scores[place(candidate.settings)] = np.nan if candidate.validation is None else candidate.validation

    def draw(ax: Axes) -> None:
        merits = direction(report) * scores
        beaten = np.searchsorted(np.sort(merits, axis=None), merits) / np.isfinite(merits).sum()
        cells(ax, tinted(BLUE, np.where(np.isnan(merits), 0, 0.06 + 0.6 * beaten**2)))
        _write_scores(ax, scores, numbers.places(report.scores.headline))
        row, column = place(selection.best)
        ink = ax.xaxis.label.get_color()
        ax.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color=ink, linewidth=1.6, clip_on=False))
        name_ticks(ax.xaxis, tried[across], most=16)
        name_ticks(ax.yaxis, tried[down], most=_MOST_LINES)
        label_axes(ax, across, down)

    caption = (
        f"Each cell is one candidate's validation {metric_name(report.metric)}, the bluer the better; "
        f"the framed one, {settings(selection.best)}, was chosen."
    )
    height = max(3.4, 0.8 + 0.2 * min(len(scores), _MOST_LINES))
    yield Chart("selection_map", f"{across} × {down}", caption, draw, (5.0, height))


def _write_scores(ax: Axes, scores: NDArray[np.float64], decimals: int) -> None:
    """Only where they fit."""
    labels = {
        cell: "–" if np.isnan(score) else numbers.number(score, decimals if abs(score) < 100 else None)
        for cell, score in np.ndenumerate(scores)
    }
    letters = max(map(len, labels.values())) * scores.shape[1]
    if len(scores) <= _MOST_LINES and letters <= _MOST_LETTERS:
        size = "small" if letters <= 0.75 * _MOST_LETTERS else "x-small"
        for (row, column), label in labels.items():
            ax.text(column, row, label, ha="center", va="center", fontsize=size)
