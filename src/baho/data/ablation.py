"""Taking what some columns say out of a table."""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import pandas as pd

from baho.data.dataset import Dataset
from baho.data.kinds import column_names, find_column
from baho.errors import InputError


def find_features(data: Dataset, names: Sequence[object]) -> list[str]:
    """The columns that the names mean, as `frame` names them. A matrix's columns may be given by position."""
    if data.frame is None:
        raise InputError("Columns can be left out only of a table or a dense matrix. Drop them from X yourself.")
    prefix = "" if column_names(data.X) else "x"
    spelled = (f"{prefix}{name}" if str(name).isdigit() else str(name) for name in names)
    found = list(dict.fromkeys(find_column(data.frame, name) for name in spelled))
    if len(found) == len(data.kinds):
        raise InputError("That leaves no column to predict from. Compare with the model constant instead.")
    return found


def with_constant_columns(data: Dataset, names: Sequence[str]) -> Dataset:
    """The same table, with one of a column's own values in all its rows."""
    assert data.frame is not None
    X = data.X.copy() if hasattr(data.X, "copy") else data.X
    for name in names:
        place = list(data.kinds).index(name)
        rows = [int(data.frame[name].notna().argmax())] * len(data)
        if isinstance(X, pd.DataFrame):
            X.isetitem(place, X.iloc[rows, place].array)
        elif column_names(X):
            frame = nw.from_native(X, eager_only=True)
            X = frame.with_columns(frame[name][rows]).to_native()
        else:
            X[:, place] = X[rows, place]
    return replace(data, X=X)
