"""Giving a trained model new rows with the columns that it knows."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from baho.data.containers import Features, column_names, count_rows, is_flat, select_columns, stack_rows, take_rows
from baho.data.copies import find_copies
from baho.data.hashing import quick_hashes
from baho.errors import InputError, suggest

_MOST_NAMED = 6


def aligned(X: Features, names: Sequence[Any], *, what: str = "The new rows") -> tuple[Features, list[Any]]:
    """The model's columns in the model's order, and the names of the others. Arrays have no names to go by."""
    present = column_names(X)
    if not names or is_flat(X):
        return X, []
    if not present:
        if X.shape[1] != len(names):
            raise InputError(f"{what} have {X.shape[1]:,} columns, but the model takes {len(names):,}.")
        return X if sparse.issparse(X) else pd.DataFrame(X, columns=list(names)).infer_objects(), []
    tidied = {_tidy(name): name for name in present}
    found = {name: name if name in present else tidied.get(_tidy(name)) for name in names}
    extra = [name for name in present if name not in set(found.values())]
    if missing := [name for name in names if found[name] is None]:
        hint = f" {suggest(str(missing[0]), extra)}" if extra else ""
        raise InputError(f"{what} lack {named(missing)}, which the model needs. Add or rename it.{hint}")
    chosen = select_columns(X, list(found.values()))
    if isinstance(chosen, pd.DataFrame):
        return chosen.set_axis(list(names), axis=1), extra
    return nw.from_native(chosen).rename({own: str(name) for name, own in found.items()}).to_native(), extra


def named(columns: Sequence[object]) -> str:
    listed = ", ".join(f'"{name}"' for name in columns[:_MOST_NAMED])
    more = f" and {len(columns) - _MOST_NAMED:,} more" * (len(columns) > _MOST_NAMED)
    return f"the column{'s' * (len(columns) > 1)} {listed}{more}"


def are_training_rows(X: Features, training: Features) -> NDArray[np.bool_]:
    """Marks the rows that repeat a training row, and that chance alone would not have made alike."""
    marks = np.zeros(count_rows(X), dtype=bool)
    alike = np.flatnonzero(pd.Index(quick_hashes(X)).isin(quick_hashes(training)))
    if len(alike):
        copies = find_copies(stack_rows([training, take_rows(X, alike)]))
        marks[alike] = np.isin(copies[count_rows(training) :], copies[: count_rows(training)])
    return marks


def _tidy(name: object) -> str:
    return " ".join(str(name).split()).casefold()
