"""Taking what some columns say out of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import pandas as pd

from baho.data.kinds import Features, column_names, find_column
from baho.data.task import Task
from baho.errors import InputError


def find_features(data: Task, names: Sequence[object]) -> list[str]:
    """The columns that the names mean, as `frame` names them. A matrix's columns may be given by position."""
    if data.frame is None:
        raise InputError("Columns can be named only in a table or a dense matrix. Drop them from X yourself.")
    prefix = "" if column_names(data.X) else "x"
    spelled = (f"{prefix}{name}" if str(name).isdigit() else str(name) for name in names)
    return list(dict.fromkeys(find_column(data.frame, name) for name in spelled))


def with_constants(X: Features, constants: Mapping[str | int, Any]) -> Features:
    """A copy in which each of some columns, given by name or position, holds one value."""
    X, names = X.copy() if hasattr(X, "copy") else X, column_names(X)
    for address, value in constants.items():
        place = address if isinstance(address, int) else names.index(address)
        if isinstance(X, pd.DataFrame):
            X.isetitem(place, pd.array([value] * len(X), dtype=X.dtypes.iloc[place]))
        elif names:
            frame = nw.from_native(X, eager_only=True)
            X = frame.with_columns(nw.lit(value, frame.schema[names[place]]).alias(names[place])).to_native()
        else:
            X[:, place] = value
    return X
