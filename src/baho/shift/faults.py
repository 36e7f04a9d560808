"""Columns that look broken, and not merely moved.

Other rows bring other values too. But such rows stay among values that were seen before, and their other columns
move along. A broken column holds what was never seen, or has parted from the others.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log10
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baho.data.bands import short_number
from baho.data.containers import Address, Features, Rows, column_of, stack_rows, take_rows
from baho.data.labels import label_key
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.report.numbers import percent
from baho.shift.column_drift import (
    FOLLOWS,
    GAPS,
    MOST_COLUMNS,
    UNSEEN,
    ColumnPair,
    correlation_kept,
    followed,
    ks_distance,
)

_NOVEL = 0.1  # of the new rows. Sound rows from one end of a column bring a few values that were never seen, too
_FROZEN = 0.97  # of the new rows with one value: it shows a stuck column that no other column goes with
_SAME_TEXT = 0.3  # of the texts with one length, as where a placeholder stands in for them
_KEPT_CORRELATION = 0.55  # under this, about half of the rows were joined to the wrong ones
_MOST_TESTED, _MOST_SCRAMBLED = 40, 4  # columns, since each costs one more prediction of every fold
_QUANTILES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True, eq=False)
class Fault:
    """One way in which columns may have been broken, with what it takes to test that."""

    columns: tuple[ColumnPair, ...]  # two, for a swap
    change: str
    is_evident: bool  # without labels. If not, only a repair that gains can show it
    repair: str
    broken: dict[Address, Any]  # the columns of the training rows, broken in the same way
    mended: dict[Address, Any] | None  # those of the new rows; None where what was lost cannot be made up


@dataclass(frozen=True, eq=False)
class FaultFinder:
    training: Task
    new: Features
    pairs: Sequence[ColumnPair]
    seed: int

    def faults(self) -> list[Fault]:
        """Swapped columns, then faults of single ones; or, where none has moved, those whose rows are scrambled."""
        moved = sorted((pair for pair in self.pairs if pair.has_moved), key=lambda pair: -pair.distance)[:_MOST_TESTED]
        if not moved:  # among other rows, any correlation may weaken
            return self._scrambled_columns()
        found: list[Fault] = []
        for first, second in combinations(moved, 2):
            if _are_swapped(first, second) and not any({first, second} & {*fault.columns} for fault in found):
                found.append(self._swap(first, second))
        alone = [pair for pair in moved if not any(pair in fault.columns for fault in found)]
        return [*found, *filter(None, map(self._fault_of, alone))]

    def _fault_of(self, pair: ColumnPair) -> Fault | None:
        new = pair.values[1]
        commonest = pd.Series(new).value_counts().head(1).sum() / len(new)
        is_placeholder = pair.kind == "text" and commonest > _SAME_TEXT
        if pair.kind in ("date", "text") and not (pair.novelty[GAPS] or is_placeholder):
            return None  # dates move on, and texts differ anyway
        is_frozen = commonest >= _FROZEN
        if pair.novelty.sum() >= _NOVEL or pair.novelty[GAPS]:
            is_evident = True
        else:
            share = followed(pair, self.pairs)
            is_evident = is_frozen if share is None else share < FOLLOWS

        before, after = pair.gaps
        if after - before >= pair.distance / 2:
            return self._lost(pair, np.isnan(new), before, after) if is_evident else None
        if pair.kind == "number" and (fault := self._rescaled(pair, is_evident)):
            return fault
        if pair.kind == "category" and pair.novelty[UNSEEN] and not is_frozen:
            return self._respelt(pair)
        if pair.risen:
            value, before, after = pair.risen
            return self._lost(pair, new == value, before, after) if is_evident else None
        return self._distorted(pair, is_evident)

    def _swap(self, first: ColumnPair, second: ColumnPair) -> Fault:
        a, b = (self.training.addresses[pair.name] for pair in (first, second))
        broken, mended = ({a: column_of(X, b), b: column_of(X, a)} for X in (self.training.X, self.new))
        change = f'"{first.name}" and "{second.name}" hold each other\'s values'
        return Fault((first, second), change, True, "swap them back", broken, mended)

    def _lost(self, pair: ColumnPair, is_default: NDArray[np.bool_], before: float, after: float) -> Fault:
        """Gaps, or one value, in the place of the real ones. Their share was `before`, and is `after`."""
        address, count = self.training.addresses[pair.name], len(pair.old)
        is_hit = np.random.default_rng(self.seed).random(count) < (after - before) / (1 - before)
        both = stack_rows([self.training.X, take_rows(self.new, np.flatnonzero(is_default)[:1])])
        broken = {address: column_of(take_rows(both, np.where(is_hit, count, np.arange(count))), address)}
        return Fault((pair,), pair.movement(), True, "fill it again at its source", broken, None)

    def _distorted(self, pair: ColumnPair, is_evident: bool) -> Fault:
        """Other values in the same order, as a logarithm gives."""
        old, new = pair.values
        broken = self._taken(self.new, pair, _by_rank(old, new))
        mended = self._taken(self.training.X, pair, _by_rank(new, old))
        repair = "map its values back onto the old ones, rank by rank"
        return Fault((pair,), pair.movement(), is_evident, repair, broken, mended)

    def _scrambled_columns(self) -> list[Fault]:
        if len(self.pairs) > MOST_COLUMNS:
            return []
        kept = {pair: correlation_kept(pair, self.pairs) for pair in self.pairs if pair.kind == "number"}
        weakest = sorted(kept, key=lambda pair: kept[pair])[:_MOST_SCRAMBLED]
        return [self._scrambled(pair, kept[pair]) for pair in weakest if kept[pair] < _KEPT_CORRELATION]

    def _scrambled(self, pair: ColumnPair, kept: float) -> Fault:
        """The same values in other rows, but for the share `kept`."""
        count = len(pair.old)
        rng = np.random.default_rng(self.seed)
        rows = np.where(rng.random(count) < kept, np.arange(count), rng.permutation(count))
        change = "its values look as before, but no longer go with the other columns"
        broken = self._taken(self.training.X, pair, rows)
        return Fault((pair,), change, True, "check how it is joined or measured", broken, None)

    def _rescaled(self, pair: ColumnPair, is_evident: bool) -> Fault | None:
        """Other units, if undoing them leaves the column unchanged."""
        if pair.name in self.training.ordered or any(side.dtype.kind not in "iuf" for side in (pair.old, pair.new)):
            return None
        # It must also undo much of the move, or a factor of 1 would pass for a column with a few placeholders.
        if not (found := _find_conversion(*pair.values, min(pair.tolerance, pair.distance / 2))):
            return None
        address, (factor, offset) = self.training.addresses[pair.name], found
        broken = {address: column_of(self.training.X, address) * factor + offset}
        mended = {address: (column_of(self.new, address) - offset) / factor}
        change, repair = _conversion_words(factor, offset)
        return Fault((pair,), change, is_evident, repair, broken, mended)

    def _respelt(self, pair: ColumnPair) -> Fault:
        """Each new level stands for the lost one that is spelt most like it, or else that was as common."""
        (old, new), levels = pair.values, pair.levels[1]
        then, now = (pd.Series(side).value_counts(normalize=True) for side in (old, new))
        unseen = [code for code in now.index if code not in then.index]
        plain = {_letters(levels[int(code)]): code for code in then.index[::-1]}
        meant = {code: plain[key] for code in unseen if (key := _letters(levels[int(code)])) in plain}
        lost = [code for code in then.index if now.get(code, 0) < then[code] / 2 and code not in meant.values()]
        meant |= dict(zip((code for code in unseen if code not in meant), lost, strict=False))
        if not meant:
            return self._lost(pair, pair.bins[1] == UNSEEN, 0.0, float(pair.novelty[UNSEEN]))
        both, count = stack_rows([self.training.X, self.new]), len(old)
        codes = np.concatenate([old, new])
        first = {code: int(np.argmax(codes == code)) for code in (*meant, *meant.values())}
        rng, broken, mended = np.random.default_rng(self.seed), np.arange(count), count + np.arange(len(new))
        for code, was in meant.items():
            mended[new == code] = first[was]
            broken[(old == was) & (rng.random(count) < now[code] / (now[code] + now.get(was, 0)))] = first[code]
        code = max(meant, key=lambda one: now[one])
        example = f'"{pair.spelt(code)}" for "{pair.spelt(meant[code])}"'
        change = f"{percent(pair.shares[1][UNSEEN])} are new values, such as {example}"
        repair = "restore the old spellings"
        return Fault((pair,), change, True, repair, self._taken(both, pair, broken), self._taken(both, pair, mended))

    def _taken(self, X: Features, pair: ColumnPair, rows: Rows) -> dict[Address, Any]:
        address = self.training.addresses[pair.name]
        return {address: column_of(take_rows(X, rows), address)}


def _are_swapped(first: ColumnPair, second: ColumnPair) -> bool:
    """Whether each column's new values look like the other's old ones, and far more so than like its own."""
    if first.kind != second.kind:
        return False
    if first.is_ordered:
        crossed = [ks_distance(a.values[0], b.values[1]) for a, b in ((first, second), (second, first))]
    elif first.novelty[UNSEEN] and second.novelty[UNSEEN]:  # or else any two columns of "yes" and "no" would pass
        crossed = [1 - a.new.isin(b.old).mean() for a, b in ((first, second), (second, first))]
    else:
        return False
    return bool(max(crossed) < min(first.tolerance, first.distance / 3, second.distance / 3))


def _by_rank(values: Floats, donors: Floats) -> Rows:
    """For each value, the donor of the same rank."""
    ranks = pd.Series(values).rank(na_option="bottom").to_numpy() - 0.5
    return np.asarray(np.argsort(donors, kind="stable")[(ranks / len(values) * len(donors)).astype(np.intp)])


def _letters(level: object) -> str:
    return re.sub(r"[\W_]+", "", str(label_key(level))) or str(level).strip()


def _find_conversion(old: Floats, new: Floats, within: float) -> tuple[float, float] | None:
    """A factor and an offset whose undoing leaves no more than this Kolmogorov-Smirnov distance."""
    if np.isnan(old).all() or np.isnan(new).all():
        return None
    slack = 0.02 * float(np.nanstd(old))  # or else ties would part at the least error
    for factor, offset in _conversions(old, new):
        if ks_distance(_snapped((new - offset) / factor, old, slack), old) < within:
            return factor, offset
    return None


def _conversions(old: Floats, new: Floats) -> Iterator[tuple[float, float]]:
    """Factors and offsets that might turn the old values into the new, the roundest first."""
    before, after = (side[~np.isnan(side) & (side != 0)] for side in (old, new))
    if len(before) and len(after):
        ratio = float(np.median(np.abs(after)) / np.median(np.abs(before)))
        for sign in (1, -1):
            yield sign * 10.0 ** round(log10(ratio)), 0.0
            yield sign * float(f"{ratio:.2g}"), 0.0
    then, now = np.nanquantile(old, _QUANTILES), np.nanquantile(new, _QUANTILES)
    yield 1.0, float(f"{np.median(now - then):.3g}")
    if np.ptp(then) and np.ptp(now):
        factor = float(f"{now.std() / then.std():.2g}")
        yield factor, float(f"{np.median(now - factor * then):.3g}")


def _conversion_words(factor: float, offset: float) -> tuple[str, str]:
    """What happened, and how to undo it."""
    moved = f"{short_number(abs(offset))} {'higher' if offset > 0 else 'lower'}"
    back = f"{'subtract' if offset > 0 else 'add'} {short_number(abs(offset))}"
    if factor == 1:
        return f"values are about {moved}", back
    size = abs(factor) if abs(factor) >= 1 else 1 / abs(factor)
    words = []
    if size != 1:
        about = "about " if round(log10(size), 6) % 1 else ""
        words.append(f"{about}{short_number(float(f'{size:.2g}'))} times {'larger' if abs(factor) > 1 else 'smaller'}")
    if factor < 0:
        words.append("of the other sign")
    undo = f"divide it by {factor:g}" if abs(factor) >= 1 else f"multiply it by {1 / factor:.3g}"
    if offset:
        words.append(moved)
        undo = f"{back}, then {undo}"
    return f"values are {' and '.join(words)}", undo


def _snapped(values: Floats, old: Floats, slack: float) -> Floats:
    """Each value moved onto the nearest old one, if that lies within `slack`."""
    known = np.unique(old[~np.isnan(old)])
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
    return np.where(np.abs(nearest - values) <= slack, nearest, values)
