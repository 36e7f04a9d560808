"""Features and a target, row by row, with the roles of the other columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from baho.data.containers import Features, Rows, column_names, flattened, is_flat, is_frame, take_rows, to_pandas
from baho.data.interpolation import REAL
from baho.data.kinds import Ordered, as_frame, column_kinds, ordered_type
from baho.report.estimates import Label, TaskKind
from baho.report.source import ColumnKind

_SKEWED = 0.7
_PER_ROW = ("y", "rows", "copies", "weights", "groups", "series", "times", "near_copies", "made_from", "parents", "ids")


@dataclass(frozen=True, eq=False)
class Task:
    X: Features  # in the container that the user gave
    y: np.ndarray  # numbers, or positions in `classes`
    task: TaskKind
    classes: tuple[Label, ...]
    rows: Rows  # positions in the user's input
    copies: Rows  # a code that only copies of a row share
    weights: np.ndarray | None = None
    groups: Rows | None = None
    times: Rows | None = None  # ranks in time; equal times have equal ranks
    # What the schema shows, if anything. The folds heed neither until a check repairs the table.
    near_copies: Rows | None = None  # a code for each family
    family_key: str | None = None  # a column that names those families, which makes them groups and no defect
    made_from: Rows | None = None  # the two rows of the input that each row was interpolated between, or REAL
    # As `made_from`, and heeded: such a row is never validated on, and is trained on only beside its parents.
    parents: Rows | None = None
    rare_classes: tuple[int, ...] = ()  # classes that are too rare to learn
    series: Rows | None = None  # groups that run through time, and so are on both sides of a split
    stamps: pd.Index | None = None  # the time that each rank stands for, where the user gave times
    gap: int = 0  # the distinct times that are left out before each window
    role_feature: str | None = None  # the column of the series or the time, where X keeps it
    ids: np.ndarray | None = None  # hashes by which `diff` pairs the rows of two runs
    ignored: tuple[str, ...] = ()  # columns of X that `frame` leaves out, and that no model of baho's reads
    dropped: tuple[str, ...] = ()  # columns that `drop` took out of X
    target_name: str | None = None
    # These two are indexed by position in the user's input, and `take` leaves them whole.
    by: pd.DataFrame = field(default_factory=pd.DataFrame)  # the columns whose segments are scored
    row_names: pd.Series | None = None  # for a file of predictions or errors: each row's key, or else its index

    def __len__(self) -> int:
        return len(self.y)

    def __getstate__(self) -> dict[str, object]:
        """Workers need none of the cached views, nor the columns that only a report reads."""
        state = {each.name: getattr(self, each.name) for each in fields(self)}
        return state | {"by": pd.DataFrame(), "row_names": None}

    @cached_property
    def frame(self) -> pd.DataFrame | None:
        frame = as_frame(self.X)
        return frame.drop(columns=list(self.ignored)) if frame is not None and self.ignored else frame

    @cached_property
    def addresses(self) -> dict[str, str | int]:
        """How a transformer finds each column of X: by its name, or by its position where names are not all text."""
        names = column_names(self.X)
        if names and all(isinstance(name, str) for name in names):
            return {name: name for name in names}
        return {
            str(name): place for place, name in enumerate(names or map("x{}".format, range(flattened(self.X).shape[1])))
        }

    @cached_property
    def kinds(self) -> dict[str, ColumnKind]:
        if self.frame is None:
            return {}
        kinds: dict[str, ColumnKind] = {"text": "text"} if is_flat(self.X) else column_kinds(self.frame)
        if self.series is not None and self.role_feature in kinds:  # a shop's number is no quantity
            kinds[self.role_feature] = "category"
        return kinds

    @cached_property
    def class_counts(self) -> np.ndarray:
        return np.bincount(self.y, minlength=len(self.classes)) if self.classes else np.zeros(0, dtype=int)

    @cached_property
    def is_skewed(self) -> bool:
        """Whether the target is a number that is never negative, with a long tail to the right."""
        return self.task == "regression" and self.y.min() >= 0 and bool(pd.Series(self.y).skew() > _SKEWED)

    @cached_property
    def has_copies(self) -> bool:
        return bool(np.bincount(self.copies).max() > 1)

    def names_of(self, rows: np.ndarray) -> np.ndarray | None:
        """The `row_names` at these positions in the user's input."""
        return None if self.row_names is None else self.row_names.loc[rows].to_numpy()

    def columns(self, kind: ColumnKind) -> list[str]:
        """Those that a transformer can take as they are."""
        return [name for name, held in self.kinds.items() if held == kind and name not in self.ordered]

    @cached_property
    def ordered(self) -> dict[str, Ordered]:
        """The columns that `frame` shows in another type than X has."""
        frame = to_pandas(self.X) if is_frame(self.X) else pd.DataFrame()
        odd = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OmM" and name in self.kinds]
        return {name: kind for name in odd if (kind := ordered_type(frame[name]))}

    @cached_property
    def originals(self) -> Rows:
        """One row of each family of copies or near copies, and none that was interpolated."""
        first = np.unique(self.copies if self.near_copies is None else self.near_copies, return_index=True)[1]
        return first if self.made_from is None else first[self.made_from[first, 0] == REAL]

    def fits_like(self, other: "Task") -> bool:
        """Whether any model, on any fold, is fitted alike on both."""
        return self.X is other.X and self.y is other.y and self.weights is other.weights

    def is_related_like(self, other: "Task") -> bool:
        """Whether the same rows belong together in both, so that a stopping set is carved alike."""
        return self.groups is other.groups and self.times is other.times and self.copies is other.copies

    @property
    def inner_groups(self) -> Rows | None:
        """The user's groups, for a splitter inside the model."""
        return self.series if self.groups is None else self.groups

    @property
    def segments(self) -> pd.DataFrame:
        """The columns of `by`, for these rows alone."""
        return self.by.iloc[self.rows]

    def has_key(self, name: str | None) -> bool:
        """Whether a column can name the groups: it is a feature, or was one until the rows were split by group."""
        return name in self.kinds or (self.groups is not None and name in self.ignored)

    def ignoring(self, names: Sequence[str]) -> "Task":
        return replace(self, ignored=tuple(dict.fromkeys([*self.ignored, *names])))

    def features_at(self, positions: Rows) -> Features:
        """The features of some of these rows, given by their positions in the user's input."""
        return take_rows(self.X, pd.Index(self.rows).get_indexer(positions))

    def take(self, rows: Rows) -> "Task":
        parts: dict[str, Any] = {
            name: getattr(self, name)[rows] for name in _PER_ROW if getattr(self, name) is not None
        }
        return replace(self, X=take_rows(self.X, rows), **parts)


RowValues = Callable[[Task], np.ndarray]  # gives a value for each row, of any part of a table
