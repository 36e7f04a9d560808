"""Reading and replacing single columns, and stacking rows, in whatever container the user gave."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from baho.data.kinds import Features, is_frame

Address = str | int  # as in `Task.addresses`


def column_of(X: Features, address: Address) -> Any:
    """As a series of X's own library, or an array."""
    if isinstance(address, str):
        return X[address]
    return X.iloc[:, address] if isinstance(X, pd.DataFrame) else X[:, address]


def with_columns(X: Features, columns: Mapping[Address, Any]) -> Features:
    """A copy of X with other values in some columns. They keep the type that they come in."""
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for address, values in columns.items():
            X.isetitem(X.columns.get_loc(address) if isinstance(address, str) else address, pd.Series(values).array)
        return X
    if is_frame(X):
        series = {str(name): nw.from_native(values, series_only=True) for name, values in columns.items()}
        return nw.from_native(X, eager_only=True).with_columns(**series).to_native()
    X = X.astype(np.result_type(X, *columns.values()))
    for address, values in columns.items():
        X[:, address] = values
    return X


def stack_rows(parts: Sequence[Features]) -> Features:
    """One below the other. A column whose types differ gets one that holds both."""
    first = parts[0]
    if isinstance(first, list):
        return [row for part in parts for row in part]
    if isinstance(first, pd.DataFrame | pd.Series):
        stacked = pd.concat(parts, ignore_index=True)
        typed = first.select_dtypes("category") if isinstance(first, pd.DataFrame) else {}
        lost = {name: "category" for name in typed if stacked[name].dtype != "category"}
        return stacked.astype(lost) if lost else stacked
    if nw.dependencies.is_polars_dataframe(first):
        return nw.dependencies.get_polars().concat(parts, how="vertical_relaxed")
    if is_frame(first):
        return nw.concat([nw.from_native(part, eager_only=True) for part in parts]).to_native()
    return sparse.vstack(parts).tocsr() if sparse.issparse(first) else np.concatenate(parts)


def select_columns(X: Features, names: Sequence[Any]) -> Features:
    if isinstance(X, pd.DataFrame):
        return X[list(names)]
    return nw.from_native(X).select(list(names)).to_native()
