"""Cheap statistics on a sample of each column. A check refits only what they single out."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from baho.data.containers import Rows
from baho.data.kinds import values_of
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.inspection.conditions import Mask
from baho.report.estimates import Label
from baho.report.source import ColumnKind

Pairs = tuple[Rows, Rows]

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 8_000, 1_000, 1_000_000  # a sample that is screened in about a second
_KEY_LEVELS, _LARGEST_LEVEL = 15, 0.25  # a key has more values than a list of grades, and no default among them
_KEY_WORDS = {"id", "uid", "uuid", "guid", "key", "index", "idx", "unnamed", "serial"}


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """A column on the sample, whose rows are in random order."""

    name: str
    kind: ColumnKind
    values: Floats  # numbers, seconds, or the codes of categories and texts; NaN where missing

    @property
    def is_quantity(self) -> bool:
        return self.kind in ("number", "date")

    @cached_property
    def words(self) -> set[str]:
        """Of its name: "patientID" and "patient_id" have the same."""
        return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()))

    @cached_property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @cached_property
    def order(self) -> Rows:
        return np.argsort(self.values, kind="stable")

    @cached_property
    def starts(self) -> Rows:
        """Where in `order` each distinct value begins. Being missing is one value."""
        ordered, missing = self.values[self.order], self.missing[self.order]
        return np.flatnonzero(np.append(True, (ordered[1:] != ordered[:-1]) & ~missing[:-1]))

    @cached_property
    def sizes(self) -> Rows:
        return np.diff(self.starts, append=len(self.values))

    @cached_property
    def largest_share(self) -> float:
        return float(self.sizes.max() / len(self.values))

    @cached_property
    def could_be_key(self) -> bool:
        """Whether it holds names or whole numbers."""
        whole = self.kind == "number" and bool(np.all(self.missing | (self.values == np.rint(self.values))))
        return whole or self.kind == "category"

    @property
    def is_named_as_key(self) -> bool:
        return bool(self.words & _KEY_WORDS)

    @cached_property
    def ranks(self) -> Floats:
        ranks = np.empty(len(self.values))
        ranks[self.order] = np.repeat(self.starts + self.sizes / 2, self.sizes)
        return ranks

    @cached_property
    def ties(self) -> Pairs:
        """Pairs of rows with the same value."""
        first, second = self.order[:-1], self.order[1:]
        same = self.values[first] == self.values[second]
        return first[same], second[same]

    @property
    def neighbours(self) -> Pairs:
        """Pairs of rows with equal or adjacent values."""
        return self.order[:-1], self.order[1:]

    @property
    def has_many_levels(self) -> bool:
        return len(self.starts) >= _KEY_LEVELS and self.largest_share < _LARGEST_LEVEL

    def dissimilarity(self, pairs: Pairs) -> float:
        """0 where the pairs agree in this column, and about 1 where they are no more alike than any rows."""
        first, second = self.ranks[pairs[0]], self.ranks[pairs[1]]
        if self.is_quantity:
            found, by_chance = ((first - second) ** 2).sum(), 2 * self.ranks.var()
        else:
            found, by_chance = (first != second).sum(), 1 - ((self.sizes / len(self.values)) ** 2).sum()
        return float(found / by_chance / len(first)) if by_chance and len(first) else 1.0


@dataclass(frozen=True, eq=False)
class ScreeningSample:
    rows: Rows
    target: SampledColumn
    columns: tuple[SampledColumn, ...]
    classes: tuple[Label, ...]
    frame: pd.DataFrame  # the cells of those rows, as the user wrote them


def screen(data: Task, rows: Rows, seed: int) -> ScreeningSample:
    """A sample of some of the table's rows."""
    size = min(_MOST_ROWS, max(_MOST_CELLS // max(len(data.kinds), 1), _FEWEST_ROWS))
    rows = np.random.default_rng(seed).permutation(rows)[:size]
    target = SampledColumn("the target", "category" if data.classes else "number", data.y[rows].astype(float))
    frame = pd.DataFrame() if data.frame is None else data.frame.iloc[rows]
    columns = tuple(SampledColumn(name, kind, values_of(frame[name], kind)) for name, kind in data.kinds.items())
    return ScreeningSample(rows, target, columns, data.classes, frame)


def count_runs(values: np.ndarray) -> int:
    """The stretches of equal values, in the order given."""
    return 1 + int(np.count_nonzero(np.diff(pd.factorize(values)[0])))


def is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
