"""Columns that look broken, and not merely moved.

Other rows bring other values too. But such rows stay among values that were seen before, and their other columns
move along. A broken column holds what was never seen, or has parted from the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from baho.shift.column_drift import ABOVE, BELOW, GAPS, UNSEEN, ColumnPair, ks_distance
from baho.shift.conversions import distance_left, find_conversion
from baho.shift.correlations import FOLLOWS, MOST_COLUMNS, correlation_kept, followed, swapped_correlations
from baho.shift.imitation import NOVEL, Fault, Imitator
from baho.shift.received import Marks

_FROZEN = 0.97  # of the new rows with one value: it shows a stuck column that no other column goes with
_KEPT_CORRELATION = 0.55  # under this, about half of the rows were joined to the wrong ones
_MOST_TESTED, _MOST_SCRAMBLED = 40, 4  # columns, since each costs one more prediction of every fold
_MANY, _MOST_POOLED = 3, 10  # columns that share a conversion; and those in which it is looked for
_OTHER_UNITS = 5  # times. Real rows may be larger or more varied in every column, but not by so much
_SQUEEZED = 0.01  # of the old rows, in the range that holds most new ones, as if seconds were read as nanoseconds


@dataclass(frozen=True, eq=False)
class FaultFinder:
    pairs: Sequence[ColumnPair]
    imitator: Imitator
    target: ColumnPair | None  # where the new rows have labels: in other rows it moves along too

    def faults(self) -> list[Fault]:
        """Swapped columns, then faults of single ones; and, where none has moved, those whose rows are scrambled."""
        moved = sorted((pair for pair in self.pairs if pair.has_moved), key=lambda pair: -pair.distance)[:_MOST_TESTED]
        swaps = [two for two in combinations(moved, 2) if _are_swapped(*two)]
        swaps += [two for two in swapped_correlations(self.pairs) if _crossed_distance(*two) < two[0].tolerance]
        found: list[Fault] = []
        for first, second in swaps:
            if not any({first, second} & {*fault.columns} for fault in found):
                found.append(self.imitator.swap(first, second))
        if not found and (fault := self._converted_together(moved)):
            found.append(fault)
        alone = [pair for pair in moved if not any(pair in fault.columns for fault in found)]
        if not found and all(pair.moves_on for pair in moved):  # among other rows, any correlation may weaken
            found += self._scrambled_columns()
        return [*found, *filter(None, map(self._fault_of, alone))]

    def _fault_of(self, pair: ColumnPair) -> Fault | None:
        before, after = pair.gaps
        is_evident = self._is_evident(pair)
        if after - before >= pair.distance / 2 or (pair.moves_on and pair.novelty[GAPS]):
            return self.imitator.emptied(pair) if is_evident else None
        if pair.kind == "number" and (fault := self._converted(pair, is_evident)):
            return fault
        if pair.kind == "category" and pair.novelty[UNSEEN] and not _is_frozen(pair):
            return self.imitator.respelt(pair)
        value = pair.placeholder
        if value is not None and (pair.moves_on or _is_unchanged(pair, pair.values[1] != value)):
            return self.imitator.stuck(pair, value)
        if pair.moves_on:
            return replace(self.imitator.distorted(pair), is_evident=False) if pair.outside else None
        if pair.risen:
            return self.imitator.stuck(pair, pair.risen[0]) if is_evident else None
        if pair.kind == "text":
            return None
        is_beyond = np.isin(pair.bins[1], (BELOW, ABOVE))
        if pair.outside and is_beyond.mean() < 0.5 and _is_unchanged(pair, ~is_beyond):
            return self.imitator.strays(pair, is_beyond)
        return replace(self.imitator.distorted(pair), is_evident=is_evident)

    def _is_evident(self, pair: ColumnPair) -> bool:
        """Whether it holds what was never seen, or has moved without the columns that go with it."""
        # Real rows can lie beyond the old range too, but then the other columns have gone along.
        may_be_real = pair.kind == "number" and not pair.risen
        if pair.novelty[GAPS] or (pair.novelty.sum() >= NOVEL and not may_be_real):
            return True
        share = followed(pair, [self.target, *self.pairs] if self.target else self.pairs)
        return (
            (_is_frozen(pair) or _is_squeezed(pair) or pair.novelty.sum() >= NOVEL)
            if share is None
            else share < FOLLOWS
        )

    def _scrambled_columns(self) -> list[Fault]:
        pairs = [pair for pair in self.pairs if not pair.moves_on]
        if len(pairs) > MOST_COLUMNS:
            return []
        kept = {pair: correlation_kept(pair, pairs) for pair in pairs if pair.kind in ("number", "date")}
        weakest = sorted(kept, key=lambda pair: kept[pair])[:_MOST_SCRAMBLED]
        return [self.imitator.scrambled(pair, kept[pair]) for pair in weakest if kept[pair] < _KEPT_CORRELATION]

    def _converted(self, pair: ColumnPair, is_evident: bool) -> Fault | None:
        """Other units or a logarithm, if undoing that leaves the column unchanged."""
        # It must also undo much of the move, or a factor near 1 would pass for a column with a few placeholders.
        within = min(pair.tolerance, pair.distance / 2)
        if not self.imitator.holds_numbers(pair) or not (found := find_conversion(*pair.values, within)):
            return None
        is_evident |= found.is_exact and pair.novelty.sum() >= NOVEL
        return replace(self.imitator.of_conversion([pair], found), is_evident=is_evident, is_understood=found.is_exact)

    def _converted_together(self, moved: Sequence[ColumnPair]) -> Fault | None:
        """One conversion of many columns, as when pixels are no longer scaled. To mend one alone would show nothing."""
        leading = list(filter(self.imitator.holds_numbers, moved))[:_MOST_POOLED]
        if len(leading) < _MANY:
            return None
        old, new = (np.concatenate([pair.values[side] for pair in leading]) for side in (0, 1))
        found = find_conversion(old, new, min(leading[0].tolerance, ks_distance(old, new) / 2))
        if found is None or not (found.is_exact or found.times >= _OTHER_UNITS):
            return None
        hit = [
            pair
            for pair in sorted(filter(self.imitator.holds_numbers, self.pairs), key=lambda pair: -pair.distance)
            if distance_left(found, *pair.values) <= min(pair.tolerance, ks_distance(*pair.values))
        ]
        return self.imitator.of_conversion(hit, found) if sum(pair in hit for pair in leading) >= _MANY else None


def _is_frozen(pair: ColumnPair) -> bool:
    return bool(pd.Series(pair.values[1]).value_counts().head(1).sum() >= _FROZEN * len(pair.new))


def _is_squeezed(pair: ColumnPair) -> bool:
    old, new = pair.values
    if pair.kind not in ("number", "date") or np.isnan(new).all():
        return False
    low, high = np.nanquantile(new, [0.1, 0.9])
    return bool(np.mean((low <= old) & (old <= high)) < _SQUEEZED)


def _is_unchanged(pair: ColumnPair, is_kept: Marks) -> bool:
    """Whether the new cells that are kept look like the old ones."""
    return ks_distance(pair.values[0], pair.values[1][is_kept]) < pair.tolerance


def _are_swapped(first: ColumnPair, second: ColumnPair) -> bool:
    """Whether each column's new values look like the other's old ones, and far more so than like its own."""
    if first.kind != second.kind or first.kind == "text":
        return False
    # Levels must be new, or else any two columns of "yes" and "no" would pass.
    if not (first.is_ordered or (first.novelty[UNSEEN] and second.novelty[UNSEEN])):
        return False
    return _crossed_distance(first, second) < min(first.tolerance, first.distance / 3, second.distance / 3)


def _crossed_distance(first: ColumnPair, second: ColumnPair) -> float:
    """How far each column's new values are from the other's old ones, at most."""
    both_ways = ((first, second), (second, first))
    if first.is_ordered:
        return max(ks_distance(a.values[0], b.values[1]) for a, b in both_ways)
    return float(max(1 - a.new.isin(b.old).mean() for a, b in both_ways))
