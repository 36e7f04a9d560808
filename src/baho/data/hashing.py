"""A hash of each row's content, which stays the same when rows or columns are sorted, added to or retyped."""

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from baho.data.kinds import ISO_DATE, Features, count_rows, is_flat, is_frame, take_rows, to_pandas
from baho.data.labels import label_key

Hashes = NDArray[np.uint64]


def mix(hashes: NDArray[np.integer], salt: int | NDArray[np.integer] = 0) -> Hashes:
    return _scramble(_scramble(hashes.astype(np.uint64)) + np.asarray(salt).astype(np.uint64))


def name_hashes(names: np.ndarray) -> Hashes:
    """For keys, groups and labels, of which 7, 7.0 and "7" are the same."""
    codes, distinct = pd.factorize(names, use_na_sentinel=False)
    if distinct.dtype.kind in "iu":
        texts = distinct.astype(str).astype(object)
    else:
        texts = np.array([_name(value) for value in distinct], dtype=object)
    return np.asarray(pd.util.hash_array(texts, categorize=False)[codes])


def row_hashes(X: Features) -> Hashes:
    """From the values alone, in any order; where different rows hold the same values, from their columns too."""
    hashes = _sum_of_cells(X, by_column=False)
    if len(shared := np.flatnonzero(pd.Series(hashes).duplicated(keep=False))):
        exact = _sum_of_cells(take_rows(X, shared), by_column=True)
        differ = pd.Series(exact).groupby(hashes[shared]).transform("nunique").to_numpy() > 1
        hashes[shared[differ]] = exact[differ]
    return hashes


def quick_hashes(X: Features) -> Hashes:
    """From the values alone, so that rows which hold the same values in other columns are alike too."""
    return _sum_of_cells(X, by_column=False)


def row_ids(X: Features, keys: np.ndarray | None) -> Hashes:
    """A name for each row that another run on the same rows would give it too. Copies are numbered."""
    if keys is not None:
        return name_hashes(keys)
    hashes = quick_hashes(X)
    return mix(hashes, pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy())


def _sum_of_cells(X: Features, *, by_column: bool) -> Hashes:
    total = np.zeros(count_rows(X), dtype=np.uint64)
    if sparse.issparse(X):
        cells = X.tocoo()
        hashes = _of_numbers(cells.data.astype(float), exact=by_column)
        np.add.at(total, cells.row, mix(hashes, cells.col) if by_column else hashes)
        return total
    for place, column in enumerate(_columns(X)):
        hashes = _of_cells(column, exact=by_column)
        total += mix(hashes, place) if by_column else hashes
    return total


def _columns(X: Features) -> list[pd.Series]:
    if is_frame(X):
        frame = to_pandas(X)
        return [frame[name] for name in sorted(frame.columns, key=str.casefold)]
    if is_flat(X):
        return [pd.Series(list(X), dtype=object)]
    return [pd.Series(column, copy=False) for column in X.reshape(len(X), -1).T]


def _of_cells(column: pd.Series, *, exact: bool) -> Hashes:
    if pd.api.types.is_numeric_dtype(column) and column.dtype.kind != "c":
        return _of_numbers(column.to_numpy(dtype=float, na_value=np.nan), exact=exact)
    if column.dtype.kind == "M":
        return _of_dates(column)
    if column.dtype == object and not all(map(pd.api.types.is_scalar, column)):
        column = column.map(lambda cell: cell if pd.api.types.is_scalar(cell) else joblib.hash(cell))
    codes, distinct = pd.factorize(column if isinstance(column.dtype, pd.StringDtype) else column.astype(object))
    texts = pd.Series(
        [str(int(value)) if isinstance(value, bool) else str(value).strip() for value in distinct], dtype=object
    )
    hashes = pd.util.hash_array(texts.to_numpy(), categorize=False)
    # One word among numbers or dates turns them all into text, which must not change their hashes.
    numbers = pd.to_numeric(texts, errors="coerce").to_numpy(dtype=float)
    hashes[~np.isnan(numbers)] = _of_numbers(numbers[~np.isnan(numbers)], exact=exact)
    if len(dated := np.flatnonzero(texts.str.fullmatch(ISO_DATE))):
        hashes[dated] = _of_dates(pd.to_datetime(texts[dated], format="ISO8601", errors="coerce", utc=True))
    return np.asarray(np.append(hashes, _of_numbers(np.array([np.nan]), exact=exact))[codes])


def _of_numbers(numbers: NDArray[np.float64], *, exact: bool) -> Hashes:
    """Single precision, unless `exact`, since a trip through a text file may change a number's last digits."""
    with np.errstate(over="ignore"):
        rounded = numbers if exact else numbers.astype(np.float32).astype(np.float64)
    return _scramble(np.where(np.isnan(rounded), np.nan, rounded + 0.0).view(np.uint64))


def _of_dates(dates: pd.Series) -> Hashes:
    seconds = (pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return _of_numbers(seconds.to_numpy(dtype=float, na_value=np.nan), exact=True)


def _name(value: object) -> str:
    key = label_key(value)
    return str(int(key)) if not isinstance(key, str) and key % 1 == 0 else str(key)


def _scramble(bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64."""
    bits = np.array(bits)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits
