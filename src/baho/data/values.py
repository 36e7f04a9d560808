"""Any column as floats, for statistics that need no encoder."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baho.data.vectors import LARGEST_NUMBER, Floats
from baho.report.source import ColumnKind

_FEWEST_IDS, _BINS = 20, 16
_DISTINCT = 0.95  # an identifier may have a few repeats or gaps


def numbers_of(column: pd.Series) -> NDArray[np.float64]:
    """Missing values become NaN."""
    numeric = pd.to_numeric(column, errors="coerce") if column.dtype == object else column
    return np.asarray(numeric.to_numpy(dtype=float, na_value=np.nan))


def seconds_of(column: pd.Series) -> NDArray[np.float64]:
    """Dates as seconds since 1970, by the clock of their own time zone."""
    if not pd.api.types.is_datetime64_any_dtype(column):
        column = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    return numbers_of((column.dt.tz_localize(None) - pd.Timestamp(0).as_unit("s")).dt.total_seconds())


def values_of(column: pd.Series, kind: ColumnKind) -> Floats:
    """Numbers, seconds, or the codes of categories and texts; NaN where missing or infinite."""
    if kind in ("number", "date"):
        values = numbers_of(column) if kind == "number" else seconds_of(column)
        return np.where(np.abs(values) < LARGEST_NUMBER, values, np.nan)
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def is_identifier(column: pd.Series, kind: ColumnKind) -> bool:
    """Whether it holds names or whole numbers that nearly all differ, as a key or a row number does."""
    head = column.head(1_000).dropna()
    if len(head) < _FEWEST_IDS or kind not in ("category", "number") or head.nunique() < _DISTINCT * len(head):
        return False
    if kind == "number" and not np.array_equal(numbers_of(head), np.rint(numbers_of(head))):
        return False
    return bool(column.nunique() >= _DISTINCT * column.count())


def explained_share(values: Floats, is_quantity: bool, target: Floats, target_is_quantity: bool) -> float:
    """The share of the target's variance that lies between bins of a column, less what chance gives (ε²)."""
    rows, values = len(values), np.nan_to_num(values, nan=np.inf)
    bins = np.unique(
        pd.Series(values).rank().to_numpy() * _BINS // (rows + 1) if is_quantity else values, return_inverse=True
    )[1]
    sizes = np.bincount(bins)
    if len(sizes) > rows / 4:
        return 0.0
    if target_is_quantity:
        centred = pd.Series(target).rank().to_numpy() - (rows + 1) / 2
        between, total = (np.bincount(bins, centred) ** 2 / sizes).sum(), centred @ centred
    else:
        cells, counts = np.unique(bins * (int(target.max()) + 1) + target.astype(np.intp), return_counts=True)
        by_chance = (np.bincount(target.astype(np.intp)) ** 2).sum() / rows
        between, total = (counts**2 / sizes[cells // (int(target.max()) + 1)]).sum() - by_chance, rows - by_chance
    return float(1 - (1 - between / total) * (rows - 1) / (rows - len(sizes))) if total else 0.0
