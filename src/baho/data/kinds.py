"""The containers that features come in, and what each column holds."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from baho.data.ordered import as_plain
from baho.errors import InputError, suggest
from baho.report.source import ColumnKind

Features = Any  # a frame, an array, a sparse matrix, or a list or series of texts
Rows = NDArray[np.intp]

_SAMPLE = 2_000
_NUMBERS = ("integer", "floating", "mixed-integer-float")
ISO_DATE = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?"
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f"


def is_frame(X: Features) -> bool:
    return bool(nw.dependencies.is_into_dataframe(X))


def is_flat(X: Features) -> bool:
    """Whether each row is one thing, such as a text, and not a line of columns."""
    return isinstance(X, list) or len(X.shape) == 1


def as_features(X: object) -> Features:
    """The user's features, in a container that rows can be taken from. Frames keep their kind."""
    if nw.dependencies.is_polars_lazyframe(X):
        return X.collect()
    if is_frame(X):
        names = pd.Index([str(name) for name in column_names(X)])
        if names.has_duplicates:
            raise InputError(f'Two columns are named "{names[names.duplicated()][0]}". Rename or drop one.')
        are_text = {type(name) is str for name in column_names(X)}
        return X if len(are_text) < 2 else to_pandas(X)  # scikit-learn refuses names of mixed types
    if sparse.issparse(X):
        return X.tocsr()  # type: ignore[attr-defined]
    if isinstance(X, str | bytes | dict | set) or not hasattr(X, "__len__"):
        raise InputError(f"X must be a frame, an array, a sparse matrix or a list of texts, not {type(X).__name__}.")
    if isinstance(X, list | tuple) and any(isinstance(item, str | dict) for item in X[:_SAMPLE]):
        return list(X)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Give every row the same columns.") from error
    if array.ndim == 0:
        raise InputError("X is a single value. Give one row of features for each target.")
    if array.dtype.kind in "US" and isinstance(X, list | tuple):
        array = np.asarray(X, dtype=object)  # numpy would turn the numbers among the words into text
    if array.ndim > 1:
        return array
    if nw.dependencies.is_into_series(X):
        return X if array.dtype.kind in "OUT" else X.to_frame()
    return array if array.dtype.kind in "OUT" else array[:, None]


def count_rows(X: Features) -> int:
    return len(X) if isinstance(X, list) else int(X.shape[0])


def take_rows(X: Features, rows: Rows) -> Features:
    if isinstance(X, list):
        return [X[row] for row in rows]
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if is_frame(X):
        return nw.from_native(X, eager_only=True)[rows].to_native()
    return X[rows]


def column_names(X: Features) -> list[Any]:
    if not is_frame(X):
        return []
    return list(X.columns if isinstance(X, pd.DataFrame) else nw.from_native(X).columns)


def find_column(X: Features, name: object) -> Any:
    """The column that a name means, whatever its letter case."""
    names = column_names(X)
    if not names:
        raise InputError(f'"{name}" is given as a column\'s name, but X has no named columns. Pass the values.')
    if name in names:
        return name
    alike = [known for known in names if str(known).casefold() == str(name).strip().casefold()]
    if len(alike) != 1:
        raise InputError(f'There is no column "{name}". {suggest(str(name), names)}')
    return alike[0]


def drop_columns(X: Features, names: Sequence[Any]) -> Features:
    if not names:
        return X
    if isinstance(X, pd.DataFrame):
        return X.drop(columns=list(names))
    return nw.from_native(X).drop(list(names)).to_native()


def to_pandas(X: Features) -> pd.DataFrame:
    """A frame of any library, with text for column names."""
    frame = X if isinstance(X, pd.DataFrame) else nw.from_native(X, eager_only=True).to_pandas()
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def take_retyped(X: Features, rows: Rows) -> Features:
    """Some rows, typed as if they stood alone: a word or a gap in another row leaves their numbers numbers."""
    part = take_rows(X, rows)
    if isinstance(X, pd.DataFrame):
        part = part.copy(deep=False)
        for place in np.flatnonzero(X.dtypes == np.dtype(object)):
            if _holds(part.iloc[:, place]) != _holds(X.iloc[:, place]):
                part.isetitem(place, part.iloc[:, place].infer_objects())
    elif isinstance(X, np.ndarray) and X.dtype == object and _holds(part.ravel()) in _NUMBERS:
        return part.astype(float)
    return part


def _holds(cells: pd.Series | np.ndarray) -> str:
    return str(pd.api.types.infer_dtype(cells, skipna=False))


def as_frame(X: Features) -> pd.DataFrame | None:
    """A pandas view of the features, with text for column names; None where they have no readable columns."""
    if sparse.issparse(X):
        return None
    if is_frame(X):
        frame = to_pandas(X)
    elif is_flat(X):
        frame = pd.DataFrame({"text": pd.Series(list(X), dtype=object)})
    elif X.ndim == 2:
        frame = pd.DataFrame(X, columns=[f"x{position}" for position in range(X.shape[1])], copy=False)
    else:
        return None
    frame = frame.reset_index(drop=True).infer_objects()
    if nested_columns(frame):
        return None
    odd = [name for name, dtype in frame.dtypes.items() if not (isinstance(dtype, np.dtype) and dtype.kind in "biufM")]
    for name in odd:
        frame[name] = as_plain(frame[name])
    return frame


def nested_columns(frame: pd.DataFrame) -> list[str]:
    """Those whose cells are lists, records or the like, or complex numbers."""
    loose = [
        name for name, dtype in frame.dtypes.items() if dtype.kind in "OVc" and not isinstance(dtype, pd.StringDtype)
    ]
    return [
        name
        for name in loose
        if frame[name].dtype.kind == "c" or not all(map(pd.api.types.is_scalar, _sample(frame[name]).head(20)))
    ]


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
    if inferred in (*_NUMBERS, "decimal"):
        return "number"
    if inferred != "string" or sample.empty:
        return "date" if inferred in ("date", "datetime") else "category"
    if sample.str.fullmatch(ISO_DATE).all():
        return "date"
    varied = sample.nunique() > min(50, len(sample) / 2)
    wordy = sample.str.len().mean() >= 6 if lacks_spaces(sample) else sample.str.count(r"\S+").mean() >= 2.5
    return "text" if varied and wordy else "category"


def _sample(column: pd.Series) -> pd.Series:
    present = column.dropna()
    return present.iloc[:: max(1, len(present) // _SAMPLE)]
