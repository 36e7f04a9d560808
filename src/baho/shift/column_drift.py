"""One column in the training rows and in the new ones: how far it has moved, and whether the others moved along."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import sqrt

import numpy as np
import pandas as pd

from baho.data.bands import MISSING, bands, short_number
from baho.data.containers import Features, Rows, is_flat
from baho.data.kinds import as_frame, numbers_of, values_of
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.report.conclusions import ColumnShift
from baho.report.estimates import Estimate
from baho.report.numbers import percent
from baho.report.source import ColumnKind

_BINS, _MOST_LEVELS, _SHOWN = 10, 30, 10
_SPIKE = 0.1  # of the rows: a value that is this common gets a bin of its own
_UNHEARD_OF = 15  # times its old share
_CHANCE = 2.2  # of the Kolmogorov-Smirnov statistic: once in 8,000 columns
_LEAST_MOVE = 0.08
FOLLOWS = 0.4  # of the move that the other columns should have made
LEAST_LINK = 0.35  # a correlation
MOST_COLUMNS = 160
_SURE = 4.0  # standard errors
_TAILS = 10


@dataclass(frozen=True, eq=False)
class ColumnPair:
    name: str
    kind: ColumnKind
    old: pd.Series
    new: pd.Series

    @property
    def is_ordered(self) -> bool:
        return self.kind != "category"

    @cached_property
    def levels(self) -> tuple[np.ndarray, list[object]]:
        """A code for each old and then each new cell, -1 where it is missing, and what each code stands for."""
        codes, levels = pd.factorize(pd.concat([self.old.astype(object), self.new.astype(object)]))
        return codes, list(levels)

    @cached_property
    def values(self) -> tuple[Floats, Floats]:
        """Numbers, seconds, the lengths of texts or the codes of categories; NaN where missing."""
        if self.kind == "category":
            codes = np.where(self.levels[0] < 0, np.nan, self.levels[0])
            return codes[: len(self.old)], codes[len(self.old) :]
        if self.kind == "text":
            old, new = (numbers_of(side.astype("string").str.len()) for side in (self.old, self.new))
        else:
            old, new = (
                values_of(side if side.dtype.kind in "biufMm" else side.astype(object), self.kind)
                for side in (self.old, self.new)
            )
        return old, new

    @cached_property
    def bins(self) -> tuple[Rows, Rows]:
        """Bin 0 holds the gaps, 1 and 2 what lies outside the old values, and the rest quantiles and common values."""
        old, new = self.values
        known = old[~np.isnan(old)]
        common = np.union1d(*(_common(side, _SPIKE if self.is_ordered else 1 / _MOST_LEVELS) for side in (old, new)))
        edges = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS) if self.is_ordered and len(known) else [])

        def binned(values: Floats) -> Rows:
            bins = 3 + np.searchsorted(edges, values)
            bins = np.where(np.isin(values, common), 4 + len(edges) + np.searchsorted(common, values), bins)
            if self.is_ordered:
                bins = np.where(
                    values < known.min(initial=np.inf), 1, np.where(values > known.max(initial=-np.inf), 2, bins)
                )
            else:
                bins = np.where(np.isin(values, known), bins, 1)
            return np.where(np.isnan(values), 0, bins)

        return binned(old), binned(new)

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        size = max(3, *(int(side.max()) + 1 for side in self.bins))
        old, new = (np.bincount(side, minlength=size) / len(side) for side in self.bins)
        return old, new

    @property
    def density_ratio(self) -> Floats:
        """For each old row, the new share of its bin over the old share."""
        old, new = self.shares
        return np.asarray((new / old.clip(1 / len(self.old)))[self.bins[0]])

    @cached_property
    def novelty(self) -> Floats:
        """For each bin, the share of the new rows that it holds if the training rows have nothing like them."""
        old, new = self.shares
        expected = old + 1 / len(self.old)
        if not self.is_ordered:  # as many new levels are to be expected as were seen just once (Good and Turing)
            expected[1] += (self.old.value_counts() == 1).sum() / len(self.old)
        is_novel = (new > _UNHEARD_OF * expected) | ((np.arange(len(old)) == 1) & (new > 2 * expected + 0.1))
        return np.where(is_novel, new - expected, 0.0)

    @cached_property
    def distance(self) -> float:
        """The largest difference in the share of one bin, or of the values below some point."""
        by_bin = float(np.abs(np.subtract(*self.shares))[2 * (not self.is_ordered) :].max(initial=0))
        return max(
            by_bin, self.novelty.sum(), abs(self.gaps[1] - self.gaps[0]), ks_distance(*self.values) * self.is_ordered
        )

    @property
    def has_moved(self) -> bool:
        chance = _CHANCE * sqrt(1 / len(self.old) + 1 / len(self.new))
        return bool(self.distance > max(chance, _LEAST_MOVE) or self.novelty.sum() > 0.03)

    @property
    def gaps(self) -> tuple[float, float]:
        return float(self.shares[0][0]), float(self.shares[1][0])

    @cached_property
    def features(self) -> Floats:
        """The old and then the new rows as bounded numbers: ranks among the old values, or marks of the bins."""
        bins, values = np.concatenate(self.bins), np.concatenate(self.values)
        marked = [0] if self.is_ordered else np.flatnonzero(self.shares[0] > 0.01)
        marks = (bins[:, None] == np.asarray(marked)).astype(float)
        if not self.is_ordered:
            return np.asarray(marks)
        known = np.sort(self.values[0][~np.isnan(self.values[0])])
        ranks = (np.searchsorted(known, values) + np.searchsorted(known, values, side="right")) / (
            2 * max(len(known), 1)
        )
        return np.column_stack([np.where(np.isnan(values), 0.5, ranks), marks])

    def spelt(self, value: float) -> str:
        if self.kind == "category":
            return str(self.levels[1][int(value)])[:40]
        return str(pd.Timestamp(value, unit="s").date()) if self.kind == "date" else short_number(value)

    def movement(self) -> str:
        """The plainest words for how it differs."""
        (old, new), (before, after) = self.values, self.gaps
        if abs(after - before) >= self.distance / 2:
            return f"{percent(after)} missing, was {percent(before)}"
        counts = [pd.Series(side).value_counts() / len(side) for side in (old, new)]
        rises = counts[1].sub(counts[0], fill_value=0)
        if len(rises) and (not self.is_ordered or rises.max() >= self.distance / 2):
            value = rises.idxmax()
            shown = f'"{self.spelt(value)}"' if self.kind == "category" else self.spelt(value)
            shown += " characters long" * (self.kind == "text")
            return f"{percent(counts[1].get(value, 0))} are {shown}, was {percent(counts[0].get(value, 0))}"
        then, now = (" to ".join(map(self.spelt, np.nanquantile(side, [0.1, 0.9]))) for side in (old, new))
        return f"most {'lengths' if self.kind == 'text' else 'values'} are {now}, were {then}"

    def described(self, change: str, cost: Estimate) -> ColumnShift:
        """With bins for a reader, drawn from both sides together."""
        both = np.concatenate(self.values)
        if self.is_ordered and len(np.unique(both[~np.isnan(both)])) > _SHOWN:
            tops, names = bands(both, _SHOWN - 2, self.spelt)
            codes = np.searchsorted(tops, both)
        else:
            shown = pd.Series(both).value_counts().index[:_SHOWN].to_numpy()
            shown = np.sort(shown) if self.is_ordered else shown
            codes, names = pd.Index(shown).get_indexer(both) % (len(shown) + 1), [*map(self.spelt, shown), "(other)"]
        codes, names = np.where(np.isnan(both), len(names), codes), [*names, MISSING]
        old, new = (np.bincount(side, minlength=len(names)) / len(side) for side in np.split(codes, [len(self.old)]))
        used = old + new > 0
        return ColumnShift(
            self.name, change, cost, tuple(compress(names, used)), tuple(old[used].tolist()), tuple(new[used].tolist())
        )


def pair_columns(training: Task, new: Features) -> list[ColumnPair]:
    frame = as_frame(new)
    if training.frame is None or frame is None or is_flat(new):
        return []
    return [ColumnPair(name, kind, training.frame[name], frame[name]) for name, kind in training.kinds.items()]


def ks_distance(first: Floats, second: Floats) -> float:
    sides = [np.sort(side[~np.isnan(side)]) for side in (first, second)]
    if not all(map(len, sides)):
        return 0.0
    below = [np.searchsorted(side, np.concatenate(sides), side="right") / len(side) for side in sides]
    return float(np.abs(below[0] - below[1]).max())


def _common(values: Floats, share: float) -> Floats:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return np.asarray(distinct[counts >= share * len(values)])


def followed(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> float | None:
    """The share that the other columns made of the move that these values imply; None if they imply none."""
    ratio, new = pair.density_ratio, pair.shares[1]
    if pair.is_ordered:  # what lies outside the old values counts for the nearest of them
        ranks = pair.features[: len(pair.old), 0]
        ratio = ratio + _TAILS * (
            new[1] * (ranks <= ranks.min() + 1 / _TAILS) + new[2] * (ranks >= ranks.max() - 1 / _TAILS)
        )
    if not np.ptp(ratio) or (guess := _from_others(pair, pairs, ratio)) is None:
        return None
    before, after = guess
    implied = np.average(before, weights=ratio) - before.mean()
    error = before.std() * sqrt(1 / len(before) + 1 / len(after))
    chance = before.std() * ratio.std() / ratio.mean() / sqrt(len(before))
    return (
        float((after.mean() - before.mean()) / implied)
        if implied > _SURE * max(error / (1 - FOLLOWS), chance)
        else None
    )


def link(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> tuple[float, float]:
    """How well the other columns tell this one, in the old rows and in the new."""
    own = np.split(pair.features[:, 0], [len(pair.old)])
    guesses = _from_others(pair, pairs, own[0])
    if guesses is None or not all(np.ptp(side) for side in (*own, *guesses)):
        return 0.0, 0.0
    before, after = (float(np.corrcoef(side, guess)[0, 1]) for side, guess in zip(own, guesses, strict=True))
    return before, after


def link_kept(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> float:
    """The share of that link which the new rows still show."""
    before, after = link(pair, pairs)
    is_sure = before - after > _SURE * sqrt(1 / len(pair.old) + 1 / len(pair.new))
    return after / before if before > LEAST_LINK and is_sure else 1.0


def _from_others(pair: ColumnPair, pairs: Sequence[ColumnPair], target: Floats) -> tuple[Floats, Floats] | None:
    """A ridge regression on the other columns: its leave-one-out predictions of the old rows, and of the new."""
    others = [other.features for other in pairs if other is not pair][:MOST_COLUMNS]
    if not others:
        return None
    old, new = np.split(np.hstack(others), [len(target)])
    old, new, centred = old - old.mean(axis=0), new - old.mean(axis=0), target - target.mean()
    solver = np.linalg.solve(old.T @ old + np.eye(old.shape[1]), old.T)
    slopes, leverage = solver @ centred, np.einsum("ij,ji->i", old, solver)
    return (old @ slopes - leverage * centred) / (1 - leverage), new @ slopes
