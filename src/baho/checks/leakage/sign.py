"""A sign that some columns were made from the target, and the limits that all the signs share."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.special import entr

from baho.checks.screen import SampledColumn
from baho.data.vectors import Floats
from baho.inspection.conditions import Mask

ERROR_RATE = 1e-3  # how often chance alone may show a sign in a table, over all the columns that are searched
EXACT = 1e-4  # the share of a number's variation that rounding to three digits may leave
NEAR = 1 / 9**2  # and that a near fit leaves: its errors are a ninth the size of a constant guess's
FEWEST_ROWS = 10  # that make a value or a class worth a look, and that a fit needs for each of its terms
MOST_CLASSES = 10  # the commonest are each set against the rest, so that the cost does not grow with the classes


@dataclass(frozen=True, eq=False)
class Agreement:
    """How well the rows that a rule marks agree with a part of the target: some classes, or a tail."""

    marked: Mask
    part: Mask

    @cached_property
    def counts(self) -> Floats:
        """The two-by-two table, with `marked` in rows and `part` in columns."""
        return np.bincount(2 * self.marked + self.part, minlength=4).reshape(2, 2).astype(float)

    @property
    def recall(self) -> float:
        return float(self.marked[self.part].mean())

    @property
    def false_rate(self) -> float:
        return float(self.marked[~self.part].mean())

    @property
    def is_exact(self) -> bool:
        return np.array_equal(self.marked, self.part)

    @cached_property
    def information(self) -> float:
        """The mutual information. Chance reaches it with a probability of about exp(-rows × information)."""
        return _entropy(self.counts.sum(axis=0)) + _entropy(self.counts.sum(axis=1)) - _entropy(self.counts)

    @property
    def unexplained(self) -> float:
        """The share of the part's entropy that is left."""
        whole = _entropy(self.counts.sum(axis=0))
        return max(1 - self.information / whole, 0) if whole else 1.0


class Strength(IntEnum):
    WEAK = 1  # it counts only in a table that has a stronger sign
    STRONG = 2  # it counts unless the other columns account for it
    CERTAIN = 3  # no honest measurement looks like this, however easy the table is


@dataclass(frozen=True, eq=False)
class Sign:
    columns: tuple[str, ...]
    fact: str  # a sentence without its full stop
    unexplained: float  # the share of the target's variation that the columns leave
    strength: Strength
    one_suffices: bool = False  # to break the formula, where only one of its columns need come from the target
    agreement: Agreement | None = None  # for a sign about a part of the target


def _entropy(counts: Floats) -> float:
    return float(entr(counts / counts.sum()).sum())


def unexplained(truth: Floats, predicted: Floats) -> float:
    """Like 1 − R², but from absolute errors, so that a few huge rows neither make a fit nor spoil one."""
    spread = np.abs(truth - truth.mean()).sum()
    return float(np.abs(truth - predicted).sum() / spread) ** 2 if spread else 1.0


def best_cut(rows: Mask, column: SampledColumn) -> Mask:
    """The side of a threshold on the column, or the set of its levels, that correlates most with the given rows."""
    sizes, total = column.sizes, len(rows)
    inside = np.zeros(total, dtype=bool)
    if len(sizes) < 2:
        return inside
    hits = np.add.reduceat(rows[column.order].astype(float), column.starts)
    order = np.arange(len(sizes)) if column.is_quantity else np.argsort(hits / sizes, kind="stable")
    below = np.cumsum(sizes[order])[:-1]
    excess = (np.cumsum(hits[order])[:-1] - below * hits.sum() / total) / np.sqrt(below * (total - below))
    cut = int(np.abs(excess).argmax())
    is_inside = np.zeros(len(sizes), dtype=bool)
    is_inside[order[: cut + 1] if excess[cut] > 0 else order[cut + 1 :]] = True
    inside[column.order] = np.repeat(is_inside, sizes)
    return inside


def class_indicators(codes: Floats) -> Floats:
    """A column of zeros and ones for each of the commonest classes. Of two classes, one says it all."""
    classes, counts = np.unique(codes, return_counts=True)
    commonest = classes[np.argsort(-counts, kind="stable")[: 1 if len(classes) == 2 else MOST_CLASSES]]
    return np.asarray(codes[:, None] == commonest, dtype=float)
