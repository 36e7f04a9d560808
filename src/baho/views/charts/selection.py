"""The validation score of every candidate, over two settings."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from baho.report import numbers
from baho.report.numbers import metric_name
from baho.report.report import Report
from baho.views.charts.drawing import BLUE, Chart, cells, label_axes, name_ticks, tinted
from baho.views.words import setting, settings

_MOST_LETTERS = 48  # of figures across the map
_MOST_LINES = 20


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
        merits = scores if report.higher_is_better else -scores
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
    yield Chart(
        "selection_map", f"{across} × {down}", caption, draw, (5.0, max(3.4, 0.8 + 0.2 * min(len(scores), _MOST_LINES)))
    )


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
