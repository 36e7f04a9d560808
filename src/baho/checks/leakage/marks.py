"""Filled in afterwards: a gap, a value or a word that covers most of a class or a tail, and almost no other row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from baho.checks.leakage.sign import Sign
from baho.checks.screen import SampledColumn
from baho.data.bands import level_name
from baho.data.labels import quoted
from baho.data.texts import words
from baho.data.vectors import Floats
from baho.inspection.conditions import Mask
from baho.report.estimates import Label
from baho.report.numbers import percent

_FEWEST_ROWS = 10
_MOST_LEVELS, _MOST_WORDS, _MOST_SYNONYMS = 30, 300, 4
_CHANCE = np.log(1e-12)


@dataclass(frozen=True)
class Mark:
    rows: Mask
    state: str  # such as "is missing"
    is_gap: bool = False


@dataclass(frozen=True)
class _Cover:
    """The classes or the tail that a mark fits best."""

    recall: float  # the share of those rows that have the mark
    false_rate: float  # and of the others
    precision: float

    def is_exact(self, least_recall: float) -> bool:
        return self.recall >= least_recall and self.false_rate <= 0.012 and self.precision >= 0.75

    @property
    def is_close(self) -> bool:
        return self.recall >= 0.8 and self.false_rate <= 0.045 and self.precision >= 0.4


def mark_sign(
    column: SampledColumn, target: SampledColumn, classes: Sequence[Label], cells: Sequence[object]
) -> Sign | None:
    """`cells` are the column's own values in the sample, where it is no quantity."""
    signs = (_sign(mark, column.name, target, classes) for mark in _marks(column, target, cells))
    return min(filter(None, signs), key=lambda sign: (not sign.is_blatant, round(sign.unexplained, 2)), default=None)


def _marks(column: SampledColumn, target: SampledColumn, cells: Sequence[object]) -> Iterator[Mark]:
    if column.missing.any():
        yield from (Mark(~column.missing, "is filled in", True), Mark(column.missing, "is missing", True))
    common = [place for place in np.argsort(-column.sizes, kind="stable") if column.sizes[place] >= _FEWEST_ROWS]
    rows = [row for place in common if not column.missing[row := column.order[column.starts[place]]]]
    levels = {
        f"{column.values[row]:.15g}"
        if column.kind == "number"
        else level_name(pd.Timestamp(column.values[row], unit="s"))
        if column.is_quantity
        else quoted(str(cells[row])[:40]): column.values == column.values[row]
        for row in rows[: 3 if column.is_quantity and len(column.starts) > _FEWEST_ROWS else _MOST_LEVELS]
    }
    yield from (Mark(inside, f"is {level}") for level, inside in levels.items())
    yield from (Mark(~inside & ~column.missing, f"is not {level}") for level, inside in levels.items())
    if column.kind == "category" and not column.has_many_levels:  # the pure levels of a key mark groups
        yield from _unions(levels, target, "is", _MOST_LEVELS)
    if not column.is_quantity:
        bags = [words(cell) if isinstance(cell, str) else set() for cell in cells]
        counts = Counter(word for bag in bags for word in bag)
        frequent = sorted(
            (word for word in counts if counts[word] >= _FEWEST_ROWS), key=lambda word: (-counts[word], word)
        )
        holders = {quoted(word): np.array([word in bag for bag in bags]) for word in frequent[:_MOST_WORDS]}
        yield from (Mark(inside, f"has the word {word}") for word, inside in holders.items())
        yield from _unions(holders, target, "has the word", _MOST_SYNONYMS)


def _unions(marks: dict[str, Mask], target: SampledColumn, verb: str, most: int) -> Iterator[Mark]:
    """Several values may mean the same, such as "refunded" and "cancelled". Each must be nearly pure by itself."""
    if len(marks) < 3 or (len(target.starts) > _MOST_LEVELS and not target.is_quantity):
        return
    if target.is_quantity:
        sides = [target.ranks > 0.6 * len(target.ranks), target.ranks < 0.4 * len(target.ranks)]
    else:
        sides = [target.values == code for code in np.unique(target.values)]
    for side in sides:
        pure = [name for name, inside in marks.items() if side[inside].mean() >= max(0.85, (1 + side.mean()) / 2)][
            :most
        ]
        for count in range(2, len(pure) + 1):
            named = " or ".join(pure[:count]) if count <= 3 else f"{pure[0]} or one of {count - 1} others"
            yield Mark(np.logical_or.reduce([marks[name] for name in pure[:count]]), f"{verb} {named}")


def _sign(mark: Mark, name: str, target: SampledColumn, classes: Sequence[Label]) -> Sign | None:
    marked = np.count_nonzero(mark.rows)
    if not _FEWEST_ROWS <= marked <= len(mark.rows) - _FEWEST_ROWS:
        return None
    rows = _tail(mark.rows, target) if target.is_quantity else _classes(mark.rows, target)
    if rows is None or not _FEWEST_ROWS <= rows.sum() <= len(rows) - _FEWEST_ROWS:
        return None
    hits = np.count_nonzero(mark.rows & rows)
    cover = _Cover(hits / rows.sum(), (marked - hits) / (~rows).sum(), hits / marked)
    is_pure_gap = (
        mark.is_gap and cover.precision == 1 and cover.recall >= 0.1 and len(np.unique(target.values[rows])) == 1
    )
    fits = is_pure_gap or cover.is_exact(0.5 if mark.is_gap else 0.6) or cover.is_close
    if not fits or hits * np.log(rows.mean()) + marked * _entropy(cover.precision) > _CHANCE:
        return None
    if target.is_quantity and not (mark.is_gap and cover.recall >= 0.75) and not _is_sharp(mark.rows, rows, target):
        return None
    others = "no others" if hits == marked else f"{percent(cover.false_rate)} of the others"
    fact = f'"{name}" {mark.state} for {percent(cover.recall)} of {_describe(rows, target, classes)}, and {others}'
    errors = np.count_nonzero(mark.rows != rows)
    is_blatant = is_pure_gap or (mark.is_gap and cover.is_exact(0.5))
    matched = partial(_is_matched, rows, target, errors * (1.4 if cover.is_exact(0) else 2.2) + 3)
    return Sign((name,), fact, errors / min(rows.sum(), (~rows).sum()), is_blatant, is_matched_by=matched)


def _entropy(share: float) -> float:
    return float(-sum(part * np.log(part) for part in (share, 1 - share) if part))


def _classes(marked: Mask, target: SampledColumn) -> Mask:
    """The classes in which the mark is common."""
    codes = target.values.astype(np.intp)
    rates = np.bincount(codes, marked) / np.maximum(np.bincount(codes), 1)
    return np.asarray((rates >= rates.max() / 2)[codes])


def _tail(marked: Mask, target: SampledColumn) -> Mask | None:
    """The rows above or below the cut that best parts the marked rows from the others."""
    below = np.cumsum(marked[target.order])[target.starts[1:] - 1]
    if not len(below):
        return None
    cuts, rows = target.starts[1:], len(marked)
    # Marked rows outside the tail count double: a leak misses rows far more often than it marks wrong ones.
    errors = np.concatenate(
        [2 * below + (rows - cuts) - (marked.sum() - below), 2 * (marked.sum() - below) + cuts - below]
    )
    is_upper, place = divmod(int(errors.argmin()), len(cuts))[0] == 0, int(errors.argmin()) % len(cuts)
    return np.asarray((target.ranks > cuts[place]) == is_upper)


def _is_sharp(marked: Mask, tail: Mask, target: SampledColumn) -> bool:
    """Whether the mark stops at the tail's edge. An honest cause fades across it."""
    marked, tail = marked[target.order], tail[target.order]
    if tail[0]:
        marked, tail = marked[::-1], tail[::-1]
    edge, window = int(tail.argmax()), max(15, int(0.2 * min(tail.sum(), (~tail).sum())))
    inside, outside = marked[edge : edge + window].mean(), marked[max(edge - window, 0) : edge].mean()
    return bool(inside >= 0.8 * marked[tail].mean() and outside <= 0.08)


def _describe(rows: Mask, target: SampledColumn, classes: Sequence[Label]) -> str:
    inside = target.values[rows]
    if target.is_quantity:
        is_upper = inside.max() == target.values.max()
        return (
            f"the rows with a target of {inside.min():.4g} or more"
            if is_upper
            else f"the rows with a target of {inside.max():.4g} or less"
        )
    codes = np.unique(inside).astype(int)
    return (
        f"the rows of class {' or '.join(quoted(classes[code]) for code in codes)}"
        if len(codes) <= 3
        else f"the rows of {len(codes)} classes"
    )


def _is_matched(rows: Mask, target: SampledColumn, most_errors: float, predictions: Floats) -> bool:
    """`predictions` are numbers or each class's probability, for the sample's rows; NaN where there are none."""
    if target.is_quantity:
        score = predictions * (1 if target.values[rows].max() == target.values.max() else -1)
    else:
        score = predictions[:, np.unique(target.values[rows]).astype(int)].sum(axis=1)
    known = ~np.isnan(score)
    inside = rows[known][np.argsort(-score[known], kind="stable")]
    errors = min(inside.sum(), (inside.sum() + np.cumsum(np.where(inside, -1, 1))).min())
    return bool(errors / known.mean() <= most_errors)
