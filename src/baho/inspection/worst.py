"""The worst errors, as rows that a person can read."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from baho.data.containers import Rows
from baho.data.kinds import column_kinds, numbers_of
from baho.errors import InputError
from baho.inspection.suspects import probability_of
from baho.metrics.predictions import Predictions
from baho.report.estimates import Label
from baho.report.inspection import WorstError
from baho.report.source import ColumnKind

ImageShape = str | tuple[int, int]  # "28x28" or (28, 28): the height, then the width

_MOST_SHOWN = 12
_MOST_CELLS = 8
_LONGEST_CELL = 5_000
_LONGEST_SIDE = 64  # larger pictures are thinned, to keep the report small


def pixel_columns(frame: pd.DataFrame | None, image: ImageShape) -> np.ndarray:
    """The names of the pixels' columns, laid out as the picture."""
    written = image if isinstance(image, str) else "x".join(map(str, np.ravel(image)))
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX×]\s*([1-9]\d{0,5})\s*", written)):
        raise InputError(f'--image takes a height and a width, such as 28x28, not "{written}".')
    height, width = map(int, sides.groups())
    names = [] if frame is None else [name for name, kind in column_kinds(frame).items() if kind == "number"]
    if len(names) != height * width:
        raise InputError(
            f"--image {height}x{width} needs {height * width:,} columns of numbers, but there are {len(names):,}. "
            "Correct the shape, or --drop the columns that are no pixels."
        )
    return np.array(names, dtype=object).reshape(height, width)


def labels_of(p: Predictions, values: np.ndarray) -> list[Label]:
    return list(values.tolist()) if p.task == "regression" else [p.classes[code] for code in values.tolist()]


def confidences_of(p: Predictions) -> list[float | None]:
    """The probability given to each prediction."""
    return list(probability_of(p, p.pred).tolist()) if p.is_probability else [None] * len(p)


def worst_errors(
    p: Predictions,
    ranked: Rows,
    frame: pd.DataFrame | None,
    kinds: Mapping[str, ColumnKind],
    first_columns: Sequence[str],
    image: ImageShape | None,
) -> tuple[WorstError, ...]:
    """Each shows its texts, then the `first_columns`, then the first others. Copies are shown once."""
    ranked = ranked[: 5 * _MOST_SHOWN]
    rows = pd.DataFrame(index=ranked) if frame is None else frame.iloc[ranked]
    pixels = None if image is None else pixel_columns(frame, image)
    if rows.shape[1]:
        fresh = ~pd.util.hash_pandas_object(rows, index=False).duplicated().to_numpy()
        ranked, rows = ranked[fresh], rows[fresh]
    shown, rows = p.take(ranked[:_MOST_SHOWN]), rows.iloc[:_MOST_SHOWN]
    if not len(shown):
        return ()
    drawn = set() if pixels is None else set(pixels.ravel())
    texts = [name for name, kind in kinds.items() if kind == "text"]
    names = [name for name in dict.fromkeys([*texts, *first_columns, *kinds]) if name not in drawn][:_MOST_CELLS]
    cells = [{name: _cell(rows[name].iloc[at]) for name in names} for at in range(len(rows))]
    pictures = [None] * len(rows) if pixels is None else _pictures(rows, pixels)
    truths, predictions = labels_of(shown, shown.truth), labels_of(shown, shown.pred)
    parts = shown.positions.tolist(), truths, predictions, confidences_of(shown), cells, pictures
    return tuple(WorstError(*fields) for fields in zip(*parts, strict=True))


def _cell(value: object) -> str:
    if pd.isna(value):
        return "(missing)"
    if isinstance(value, float | np.floating):
        return f"{value:.15g}" if abs(float(value)) >= 1e5 else f"{value:.6g}"
    text = str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"


def _pictures(rows: pd.DataFrame, pixels: np.ndarray) -> list[tuple[tuple[int, ...], ...]]:
    step = -(-max(pixels.shape) // _LONGEST_SIDE)
    pixels = pixels[::step, ::step]
    values = np.column_stack([numbers_of(rows[name]) for name in pixels.ravel()])
    values = np.nan_to_num(values, posinf=0, neginf=0)
    grey = np.rint(255 * (values - values.min()) / (np.ptp(values) or 1)).astype(int)
    return [tuple(map(tuple, picture)) for picture in grey.reshape(-1, *pixels.shape).tolist()]
