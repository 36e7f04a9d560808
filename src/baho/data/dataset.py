"""Features and a target, row by row, with the roles of the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from baho.data.kinds import Features, Rows, as_frame, column_kinds, column_names, drop_columns, is_flat, take_rows
from baho.report.estimates import Label, TaskKind
from baho.report.source import ColumnKind

_PER_ROW = ("y", "rows", "copies", "weights", "groups", "times")


@dataclass(frozen=True, eq=False)
class Dataset:
    X: Features  # in the container that the user gave
    y: np.ndarray  # numbers, or positions in `classes`
    task: TaskKind
    classes: tuple[Label, ...]
    rows: Rows  # positions in the user's input
    copies: Rows  # a code that only copies of a row share
    weights: np.ndarray | None = None
    groups: Rows | None = None
    times: Rows | None = None  # ranks in time; equal times have equal ranks

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, object]:
        """Workers need none of the cached views."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def frame(self) -> pd.DataFrame | None:
        return as_frame(self.X)

    @cached_property
    def kinds(self) -> dict[str, ColumnKind]:
        if self.frame is None:
            return {}
        return {"text": "text"} if is_flat(self.X) else column_kinds(self.frame)

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.y, minlength=len(self.classes)) if self.classes else np.zeros(0, dtype=int)

    @cached_property
    def has_copies(self) -> bool:
        return bool(np.bincount(self.copies).max() > 1)

    def columns(self, kind: ColumnKind) -> list[str]:
        return [name for name, held in self.kinds.items() if held == kind]

    def features_at(self, positions: Rows) -> Features:
        """The features of some of these rows, given by their positions in the user's input."""
        return take_rows(self.X, pd.Index(self.rows).get_indexer(positions))

    def take(self, rows: Rows) -> "Dataset":
        parts: dict[str, Any] = {
            name: getattr(self, name)[rows] for name in _PER_ROW if getattr(self, name) is not None
        }
        return replace(self, X=take_rows(self.X, rows), **parts)

    def without(self, names: Sequence[str]) -> "Dataset":
        """The same rows, less some columns, which are named as in `frame`."""
        if known := column_names(self.X):
            return replace(self, X=drop_columns(self.X, [name for name in known if str(name) in names]))
        return replace(self, X=self.X[:, [name not in names for name in self.kinds]])
