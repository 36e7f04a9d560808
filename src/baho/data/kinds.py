"""What each column holds (numbers, categories, dates or text), and its values as floats."""

from collections.abc import Sequence
from math import prod
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from baho.data.containers import (
    NUMERIC_TYPES,
    Features,
    column_names,
    find_column,
    flattened,
    is_flat,
    is_frame,
    to_pandas,
)
from baho.data.vectors import LARGEST_NUMBER, Floats
from baho.errors import InputError
from baho.report.source import ColumnKind

_SAMPLE = 2_000  # cells, which tell a column's kind as well as all would
_MOST_PIXELS = 4_096  # of an image whose pixels count as columns. Checking more, one by one, would take minutes
ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"

# Types that no estimator takes as they are. baho sees them as numbers or dates.
Ordered = Literal["duration", "clock", "instant", "levels"]
_FEW_LEVELS = 12  # that lose nothing when each gets a column

_BINS = 16  # enough to follow a curve, with many rows in each
_FEWEST_IDS = 20  # fewer values can all differ by chance
_DISTINCT = 0.95  # an identifier may have a few repeats or gaps


def as_frame(X: Features) -> pd.DataFrame | None:
    """A pandas view of the features, with text for column names; None where they have no readable columns."""
    if sparse.issparse(X):
        return None
    if is_frame(X):
        frame = to_pandas(X)
    elif is_flat(X):
        frame = pd.DataFrame({"text": pd.Series(list(X), dtype=object)})
    elif X.ndim == 2 or prod(X.shape[1:]) <= _MOST_PIXELS:
        X = flattened(X)
        frame = pd.DataFrame(X, columns=[f"x{position}" for position in range(X.shape[1])], copy=False)
    else:
        return None
    frame = frame.reset_index(drop=True).infer_objects()
    if nested_columns(frame):
        return None
    odd = [name for name, dtype in frame.dtypes.items() if not (isinstance(dtype, np.dtype) and dtype.kind in "biufM")]
    for name in odd:
        frame[name] = _as_plain(frame[name])
    return frame


def nested_columns(frame: pd.DataFrame) -> list[str]:
    """Those whose cells are lists, records or the like, or complex numbers."""
    nested = []
    for name, dtype in frame.dtypes.items():
        may_nest = dtype.kind in "OV" and not isinstance(dtype, pd.StringDtype)
        if dtype.kind == "c" or (may_nest and not all(map(pd.api.types.is_scalar, _sample(frame[name]).head(20)))):
            nested.append(name)
    return nested


def column_kinds(frame: pd.DataFrame) -> dict[str, ColumnKind]:
    return {name: _kind(frame[name]) for name in frame.columns}


def lacks_spaces(texts: pd.Series) -> bool:
    """Whether most texts are in a script that does not part its words with spaces."""
    return bool(_sample(texts).astype(str).str.contains(f"[{UNSPACED}]").mean() > 0.5)


def _kind(column: pd.Series) -> ColumnKind:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if pd.api.types.is_numeric_dtype(column):
        return "number"
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    sample = _sample(column)
    inferred = pd.api.types.infer_dtype(sample)
    if inferred in (*NUMERIC_TYPES, "decimal"):
        return "number"
    if inferred != "string" or sample.empty:
        return "date" if inferred in ("date", "datetime") else "category"
    if sample.str.fullmatch(ISO_DATE).all():
        return "date"
    # Free text has many values of several words each. Without spaces, six characters stand for those words.
    if sample.nunique() <= min(50, len(sample) / 2):
        return "category"
    wordy = sample.str.len().mean() >= 6 if lacks_spaces(sample) else sample.str.count(r"\S+").mean() >= 2.5
    return "text" if wordy else "category"


def _sample(column: pd.Series) -> pd.Series:
    present = column.dropna()
    return present.iloc[:: max(1, len(present) // _SAMPLE)]


def find_features(X: Features, frame: pd.DataFrame | None, names: Sequence[object]) -> list[str]:
    """The columns that the names mean, as `frame` names them. A matrix's columns may be given by position."""
    if frame is None:
        raise InputError("Columns can be named only in a table or a dense matrix. Drop them from X yourself.")
    prefix = "" if column_names(X) else "x"
    spelled = (f"{prefix}{name}" if str(name).isdigit() else str(name) for name in names)
    return list(dict.fromkeys(find_column(frame, name) for name in spelled))


def ordered_type(column: pd.Series) -> Ordered | None:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "levels" if dtype.ordered and len(dtype.categories) > _FEW_LEVELS else None
    arrow = dtype.pyarrow_dtype if isinstance(dtype, pd.ArrowDtype) else pa.null()
    if isinstance(dtype, pd.PeriodDtype) or (dtype.kind == "M" and arrow != pa.null()):
        return "instant"
    held = pd.api.types.infer_dtype(column.iloc[:100]) if dtype == "object" else ""
    if dtype.kind == "m" or held == "timedelta":
        return "duration"
    return "clock" if held == "time" or pa.types.is_time(arrow) else None


def _as_plain(column: pd.Series) -> pd.Series:
    """Seconds, datetimes, or the places of the levels; any other column as it is."""
    match ordered_type(column):
        case "levels":
            return column.cat.codes.where(column.notna())
        case "instant" if isinstance(column.dtype, pd.PeriodDtype):
            return column.dt.to_timestamp()
        case "instant":
            return pa.array(column).cast(pa.timestamp("us")).to_pandas()
        case "duration":
            return pd.to_timedelta(column.astype(object)).dt.total_seconds()
        case "clock":
            return pd.to_timedelta(column.astype("string")).dt.total_seconds()
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def numbers_of(column: pd.Series) -> Floats:
    """Missing values become NaN."""
    numeric = pd.to_numeric(column, errors="coerce") if column.dtype == object else column
    return np.asarray(numeric.to_numpy(dtype=float, na_value=np.nan))


def seconds_of(column: pd.Series) -> Floats:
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


def _ranks(values: Floats) -> Floats:
    """From 1, with ties at their mean. It takes a third of the time that pandas does."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[codes])


def explained_share(values: Floats, is_quantity: bool, target: Floats, target_is_quantity: bool) -> float:
    """The share of the target's variance that lies between bins of a column, less what chance gives (ε²)."""
    rows, values = len(values), np.nan_to_num(values, nan=np.inf)
    if is_quantity:
        values = _ranks(values) * _BINS // (rows + 1)
    bins = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(bins)
    if len(sizes) > rows / 4:  # bins of so few rows explain anything
        return 0.0
    if target_is_quantity:
        centred = _ranks(target) - (rows + 1) / 2
        between, total = (np.bincount(bins, centred) ** 2 / sizes).sum(), centred @ centred
    else:
        classes, width = target.astype(np.intp), int(target.max()) + 1
        cells, counts = np.unique(bins * width + classes, return_counts=True)
        by_chance = (np.bincount(classes) ** 2).sum() / rows
        between, total = (counts**2 / sizes[cells // width]).sum() - by_chance, rows - by_chance
    return float(1 - (1 - between / total) * (rows - 1) / (rows - len(sizes))) if total else 0.0
