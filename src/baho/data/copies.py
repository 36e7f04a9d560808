"""Rows that repeat another row, told apart from rows that merely coincide."""

import numpy as np
import pandas as pd
from scipy import sparse

from baho.data.kinds import Features, Rows, as_frame, column_kinds, count_rows

# Equal rows are copies if chance alone would give fewer twins than this.
_CHANCE_TWINS = 0.02
# A pattern that fills more of the table than this is a common value, such as "all sensors idle".
_COMMON_SHARE, _COMMON_ROWS = 0.02, 10
_FEWEST_IDS = 20


def find_copies(X: Features) -> Rows:
    """A code for each row, numbered by first appearance, that only its copies share."""
    rows = count_rows(X)
    frame = as_frame(X)
    if frame is not None and frame.shape[1]:
        frame = _without_identifiers(frame)
        patterns = pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]
    elif sparse.issparse(X):
        patterns = pd.factorize(X @ np.random.default_rng(0).random(X.shape[1]), use_na_sentinel=False)[0]
    else:
        return np.arange(rows)
    sizes = np.bincount(patterns)
    copied = (sizes > 1) & (sizes <= max(_COMMON_ROWS, _COMMON_SHARE * rows))
    if frame is not None and copied.any():
        copied &= _chance_twins(frame.iloc[np.unique(patterns, return_index=True)[1]]) < _CHANCE_TWINS
    return np.asarray(pd.factorize(np.where(copied[patterns], patterns, len(sizes) + np.arange(rows)))[0])


def _without_identifiers(frame: pd.DataFrame) -> pd.DataFrame:
    """A row number or key differs even between copies."""
    if len(frame) < _FEWEST_IDS:
        return frame
    keys = [
        name
        for name, kind in column_kinds(frame).items()
        if (kind == "category" or (kind == "number" and _are_whole(frame[name])))
        and frame[name].head(1_000).is_unique
        and frame[name].is_unique
    ]
    return frame.drop(columns=keys) if len(keys) < frame.shape[1] else frame


def _are_whole(column: pd.Series) -> bool:
    numbers = column.head(1_000).to_numpy(dtype=float, na_value=np.nan)
    return bool((numbers == np.rint(numbers)).all())


def _chance_twins(distinct: pd.DataFrame) -> np.ndarray:
    """How many twins each distinct row would have if the columns were drawn independently."""
    twins = np.full(len(distinct), float(len(distinct)))
    for name, kind in column_kinds(distinct).items():
        codes, values = pd.factorize(distinct[name], use_na_sentinel=False)
        shared_with_others = (np.bincount(codes)[codes] - 1) / len(distinct)
        if kind == "text" or (kind == "category" and distinct.shape[1] == 1 and len(values) > 200):
            possible = np.inf
        else:
            possible = _grid_points(values) if kind == "number" else len(values)
        twins *= np.maximum(shared_with_others, 1 / possible)
    return twins


def _grid_points(values: pd.Index) -> float:
    """How many values a number column could take, at the resolution that it shows."""
    numbers = values.dropna().to_numpy(dtype=float)
    numbers = np.unique(numbers[np.isfinite(numbers)])
    if len(numbers) < 2:
        return 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.fmax(np.ptp(numbers) / np.diff(numbers).min() + 1, len(numbers)))
