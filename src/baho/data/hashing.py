"""Hashes of rows and cells, which stay the same when a table is sorted, retyped or written to a file."""

import re
from collections.abc import Iterator

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from baho.data.containers import Features, count_rows, is_flat, is_frame, to_pandas
from baho.data.kinds import ISO_DATE
from baho.data.labels import label_key

Hashes = NDArray[np.uint64]

_SPARSE_COLUMNS = 64  # enough to tell most rows apart, and few enough to read one by one
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key)$|[a-z]I[Dd]$")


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


def column_hashes(X: Features) -> Iterator[Hashes]:
    """The hashes of each column's cells, from left to right. Row numbers come last, since sorting may renew them."""
    row_numbers = []
    for column in _columns(X[:, :_SPARSE_COLUMNS] if sparse.issparse(X) else X):
        if _is_row_number(column):
            row_numbers.append(column)
        else:
            yield _of_cells(column, exact=True)
    if sparse.issparse(X):
        yield from _of_stored_cells(X[:, _SPARSE_COLUMNS:])
    for column in row_numbers:
        yield _of_cells(column, exact=True)


def quick_hashes(X: Features) -> Hashes:
    """From the values alone, so that rows which hold the same values in other columns are alike too."""
    total = np.zeros(count_rows(X), dtype=np.uint64)
    if sparse.issparse(X):
        cells = X.tocoo()
        np.add.at(total, cells.row, _of_numbers(cells.data.astype(float), exact=False))
        return total
    for column in _columns(X):
        total += _of_cells(column, exact=False)
    return total


def row_ids(X: Features, keys: np.ndarray | None) -> Hashes:
    """A name for each row that another run on the same rows would give it too. Copies are numbered."""
    if keys is not None:
        return name_hashes(keys)
    hashes = quick_hashes(X)
    return mix(hashes, pd.Series(hashes).groupby(hashes, sort=False).cumcount().to_numpy())


def _columns(X: Features) -> Iterator[pd.Series]:
    if is_frame(X):
        return (column for _, column in to_pandas(X).items())
    if sparse.issparse(X):
        return (pd.Series(column.toarray().ravel()) for column in sparse.csr_matrix(X.T))
    if is_flat(X):
        return iter([pd.Series(list(X), dtype=object)])
    return (pd.Series(column, copy=False) for column in X.reshape(len(X), -1).T)


def _is_row_number(column: pd.Series) -> bool:
    """Whether it counts the rows, some of which may have been deleted or copied, and is not called an ID."""
    if column.dtype.kind not in "iuf" or _ID_NAME.search(str(column.name)):
        return False
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    counts_up = (numbers == np.rint(numbers)).all() and numbers.max() < numbers.min() + 2 * len(numbers)
    return bool(counts_up and column.nunique() > 0.9 * len(numbers))


def _of_stored_cells(X: Features) -> Iterator[Hashes]:
    """Of a sparse matrix: each row's first stored cell, then its second, and so on; 0 where a row has no more."""
    X = X.sorted_indices()
    sizes = np.diff(X.indptr)
    for place in range(min(sizes.max(), _SPARSE_COLUMNS)):
        cells = X.indptr[:-1][sizes > place] + place
        hashes = np.zeros(len(sizes), dtype=np.uint64)
        hashes[sizes > place] = mix(_of_numbers(X.data[cells].astype(float), exact=True), X.indices[cells])
        yield hashes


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
    """In single precision, since a text file may change the last digits. `exact` spares whole numbers, such as IDs."""
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32).astype(np.float64)
    if exact:
        rounded = np.where((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53), numbers, rounded)
    return _of_bits(rounded)


def _of_bits(numbers: NDArray[np.float64]) -> Hashes:
    return _scramble(np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64))


def _of_dates(dates: pd.Series) -> Hashes:
    seconds = (pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return _of_bits(seconds.to_numpy(dtype=float, na_value=np.nan))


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
