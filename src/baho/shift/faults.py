"""Columns that look broken, and not merely moved.

Other rows bring other values too. But such rows stay among values that were seen before, and their other columns
move along. A broken column holds what was never seen, or has parted from the others.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log10, sqrt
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
    LEAST_LINK,
    MOST_COLUMNS,
    ColumnPair,
    followed,
    ks_distance,
    link,
    link_kept,
)

_NOVEL = 0.1  # of the new rows
_FROZEN = 0.97
_KEPT_LINK = 0.55
_MOST_TESTED, _MOST_PARTED = 40, 4
_FIT = 0.1  # the Kolmogorov-Smirnov distance that a change of units must leave
_QUANTILES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True, eq=False)
class Fault:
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
        moved = sorted((pair for pair in self.pairs if pair.has_moved), key=lambda pair: -pair.distance)[:_MOST_TESTED]
        found: list[Fault] = []
        for first, second in combinations(moved, 2):
            if _are_swapped(first, second) and not any({first, second} & {*fault.columns} for fault in found):
                found.append(self._swap(first, second))
        alone = [pair for pair in moved if not any(pair in fault.columns for fault in found)]
        found += filter(None, map(self._fault_of, alone))
        still = [pair for pair in self.pairs if pair.kind == "number" and not pair.has_moved]
        if not moved and len(self.pairs) <= MOST_COLUMNS:  # among other rows, any link may weaken
            kept = {pair: link_kept(pair, self.pairs) for pair in still}
            found += [
                self._scrambled(pair)
                for pair in sorted(kept, key=kept.__getitem__)[:_MOST_PARTED]
                if kept[pair] < _KEPT_LINK
            ]
        return found

    def _fault_of(self, pair: ColumnPair) -> Fault | None:
        old, new = pair.values
        top = pd.Series(new).value_counts().head(1) / len(new)
        is_frozen = top.sum() >= _FROZEN
        is_novel = pair.novelty.sum() >= _NOVEL or pair.novelty[0] > 0
        if pair.kind in ("date", "text") and not (pair.novelty[0] or (pair.kind == "text" and top.sum() > 0.3)):
            return None  # dates move on, and texts differ anyway
        share = followed(pair, self.pairs)
        is_evident = is_novel or (is_frozen if share is None else share < FOLLOWS)
        rise = top.sum() - np.isin(old, top.index).mean()
        if pair.gaps[1] - pair.gaps[0] >= pair.distance / 2:
            return self._lost(pair, np.isnan(new), pair.gaps) if is_evident else None
        if pair.kind == "number" and not is_frozen and (fault := self._rescaled(pair, is_evident)):
            return fault
        if pair.kind == "category" and not is_frozen and pair.novelty[1]:
            return self._respelt(pair)
        if rise >= pair.distance / 2 or not pair.is_ordered:
            rises = (
                pd.Series(new)
                .value_counts(normalize=True)
                .sub(pd.Series(old).value_counts(normalize=True), fill_value=0)
            )
            value = rises.idxmax()
            return (
                self._lost(pair, new == value, (np.mean(old == value), np.mean(new == value))) if is_evident else None
            )
        order = -1 if link(pair, self.pairs)[1] < -LEAST_LINK / 2 else 1
        return Fault(
            (pair,),
            pair.movement(),
            is_evident,
            "map its values back onto the old ones, rank by rank",
            self._taken(self.new, pair, _by_rank(old, order * new)),
            self._taken(self.training.X, pair, _by_rank(order * new, old)),
        )

    def _swap(self, first: ColumnPair, second: ColumnPair) -> Fault:
        a, b = (self.training.addresses[pair.name] for pair in (first, second))
        broken, mended = ({a: column_of(X, b), b: column_of(X, a)} for X in (self.training.X, self.new))
        change = f'"{first.name}" and "{second.name}" hold each other\'s values'
        return Fault((first, second), change, True, "swap them back", broken, mended)

    def _lost(self, pair: ColumnPair, is_default: NDArray[np.bool_], shares: tuple[float, float]) -> Fault:
        """Gaps, or one value, in the place of the real ones."""
        address, count = self.training.addresses[pair.name], len(pair.old)
        is_hit = np.random.default_rng(self.seed).random(count) < (shares[1] - shares[0]) / (1 - shares[0])
        both = stack_rows([self.training.X, take_rows(self.new, np.flatnonzero(is_default)[:1])])
        broken = {address: column_of(take_rows(both, np.where(is_hit, count, np.arange(count))), address)}
        return Fault((pair,), pair.movement(), True, "fill it again at its source", broken, None)

    def _scrambled(self, pair: ColumnPair) -> Fault:
        kept, count = max(link_kept(pair, self.pairs), 0), len(pair.old)
        rng = np.random.default_rng(self.seed)
        rows = np.where(rng.random(count) < kept, np.arange(count), rng.permutation(count))
        change = "its values look as before, but no longer go with the other columns"
        return Fault(
            (pair,), change, True, "check how it is joined or measured", self._taken(self.training.X, pair, rows), None
        )

    def _rescaled(self, pair: ColumnPair, is_evident: bool) -> Fault | None:
        are_numbers = (
            pair.new.dtype.kind in "iuf" and pair.old.dtype.kind in "iuf" and pair.name not in self.training.ordered
        )
        within = min(_FIT + 1 / sqrt(len(pair.old)), pair.distance / 2)
        if not (are_numbers and (found := find_conversion(*pair.values, within))):
            return None
        address, (factor, offset) = self.training.addresses[pair.name], found
        broken = {address: column_of(self.training.X, address) * factor + offset}
        mended = {address: (column_of(self.new, address) - offset) / factor}
        change, repair = conversion_words(factor, offset)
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
            return self._lost(pair, pair.bins[1] == 1, (0.0, float(pair.novelty[1])))
        both, count = stack_rows([self.training.X, self.new]), len(old)
        codes = np.concatenate([old, new])
        first = {code: int(np.argmax(codes == code)) for code in (*meant, *meant.values())}
        rng, broken, mended = np.random.default_rng(self.seed), np.arange(count), count + np.arange(len(new))
        for code, was in meant.items():
            mended[new == code] = first[was]
            broken[(old == was) & (rng.random(count) < now[code] / (now[code] + now.get(was, 0)))] = first[code]
        code = max(meant, key=lambda one: now[one])
        example = f'"{pair.spelt(code)}" for "{pair.spelt(meant[code])}"'
        change = f"{percent(pair.shares[1][1])} are new values, such as {example}"
        return Fault(
            (pair,),
            change,
            True,
            "restore the old spellings",
            self._taken(both, pair, broken),
            self._taken(both, pair, mended),
        )

    def _taken(self, X: Features, pair: ColumnPair, rows: Rows) -> dict[Address, Any]:
        address = self.training.addresses[pair.name]
        return {address: column_of(take_rows(X, rows), address)}


def _are_swapped(first: ColumnPair, second: ColumnPair) -> bool:
    if first.kind != second.kind or min(first.distance, second.distance) < 0.2:
        return False
    if first.is_ordered:
        crossed = [ks_distance(a.values[0], b.values[1]) for a, b in ((first, second), (second, first))]
    else:
        crossed = [1 - a.new.isin(b.old).mean() for a, b in ((first, second), (second, first))]
        crossed += [float(not pair.novelty[1]) for pair in (first, second)]
    return bool(max(crossed) < min(_FIT + 1 / sqrt(len(first.old)), first.distance / 3, second.distance / 3))


def _by_rank(values: Floats, donors: Floats) -> Rows:
    """For each value, the donor of the same rank."""
    ranks = pd.Series(values).rank(na_option="bottom").to_numpy() - 0.5
    return np.asarray(np.argsort(donors, kind="stable")[(ranks / len(values) * len(donors)).astype(np.intp)])


def _letters(level: object) -> str:
    return re.sub(r"[\W_]+", "", str(label_key(level))) or str(level).strip()


def find_conversion(old: Floats, new: Floats, within: float) -> tuple[float, float] | None:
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
            yield from (
                (sign * factor, 0.0)
                for factor in (10.0 ** round(log10(ratio)), float(f"{ratio:.2g}"))
                if abs(log10(factor / ratio)) < 0.1
            )
    then, now = np.nanquantile(old, _QUANTILES), np.nanquantile(new, _QUANTILES)
    yield 1.0, float(f"{np.median(now - then):.3g}")
    if np.ptp(then) and np.ptp(now):
        factor = float(f"{now.std() / then.std():.2g}")
        yield factor, float(f"{np.median(now - factor * then):.3g}")


def conversion_words(factor: float, offset: float) -> tuple[str, str]:
    """What happened, and how to undo it."""
    moved = f"{short_number(abs(offset))} {'higher' if offset > 0 else 'lower'}"
    back = f"{'subtract' if offset > 0 else 'add'} {short_number(abs(offset))}"
    if factor == 1:
        return f"values are about {moved}", back
    size = abs(factor) if abs(factor) >= 1 else 1 / abs(factor)
    scaled = (
        f"{'about ' * bool(round(log10(size), 6) % 1)}{short_number(float(f'{size:.2g}'))} times "
        f"{'larger' if abs(factor) > 1 else 'smaller'}"
    )
    undo = f"divide it by {factor:g}" if abs(factor) >= 1 else f"multiply it by {1 / factor:.3g}"
    words = [scaled] * (size != 1) + ["of the other sign"] * (factor < 0) + [moved] * bool(offset)
    return f"values are {' and '.join(words)}", f"{back}, then " * bool(offset) + undo


def _snapped(values: Floats, old: Floats, slack: float) -> Floats:
    known = np.unique(old[~np.isnan(old)])
    nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, values)]
    return np.where(np.abs(nearest - values) <= slack, nearest, values)
