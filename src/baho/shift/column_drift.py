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

GAPS, BELOW, ABOVE = range(3)  # the first bins of every column
UNSEEN = BELOW  # in a category, that bin holds the levels that the training rows lack
_BINS, _MOST_LEVELS = 10, 30  # coarse, so that a few hundred rows fill each bin
_SPIKE = 0.1  # of the rows: so common a value gets a bin of its own, which shows gaps that were filled with the mean
_UNHEARD_OF = 15  # times a bin's old share. Rows from one end of a column raise a tenth's share by ten times at most
_CHANCE = 2.2  # of the Kolmogorov-Smirnov statistic: once in 8,000 columns
_LEAST_MOVE = 0.08  # on thousands of rows, some column always moves by more than chance
_LEAST_NOVELTY = 0.03  # of the new rows: a few gaps where there were none move no distance, but can cost much
FOLLOWS = 0.4  # of the move that the other columns should make. In other rows they make all of it; if one broke, none
MOST_COLUMNS = 160  # in a regression of one column on the others, to bound its time
_SURE = 4.0  # standard errors, since every column is tested
_SHOWN = 10  # bars in a chart


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """One column in the training rows (`old`) and in the new ones."""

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
        """The bin of each old and each new cell. After GAPS, BELOW and ABOVE come quantiles, then common values."""
        old, new = self.values
        known = old[~np.isnan(old)]
        common = np.union1d(*(_common(side, _SPIKE if self.is_ordered else 1 / _MOST_LEVELS) for side in (old, new)))
        edges = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS) if self.is_ordered and len(known) else [])

        def binned(values: Floats) -> Rows:
            places = np.where(
                np.isin(values, common), len(edges) + 1 + common.searchsorted(values), edges.searchsorted(values)
            )
            bins = ABOVE + 1 + places
            if self.is_ordered:
                bins[values > known.max(initial=-np.inf)] = ABOVE
                bins[values < known.min(initial=np.inf)] = BELOW
            else:
                bins[~np.isin(values, known)] = UNSEEN
            bins[np.isnan(values)] = GAPS
            return bins

        return binned(old), binned(new)

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """The share of the old rows, and of the new, in each bin."""
        size = max(ABOVE + 1, *(int(side.max()) + 1 for side in self.bins))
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
            expected[UNSEEN] += (self.old.value_counts() == 1).sum() / len(self.old)
        is_novel = new > _UNHEARD_OF * expected
        is_novel[UNSEEN] |= new[UNSEEN] > 2 * expected[UNSEEN] + 0.1  # where many are expected, none rise so many times
        return np.where(is_novel, new - expected, 0.0)

    @cached_property
    def distance(self) -> float:
        """The largest difference in the share of one bin, or of the values below some point."""
        by_bin = np.abs(np.subtract(*self.shares))
        if self.is_ordered:
            return max(float(by_bin.max()), ks_distance(*self.values))
        by_bin[UNSEEN] = self.novelty[UNSEEN]
        return float(by_bin.max())

    @property
    def tolerance(self) -> float:
        """The distance up to which the column counts as unchanged."""
        return max(_CHANCE * sqrt(1 / len(self.old) + 1 / len(self.new)), _LEAST_MOVE)

    @property
    def has_moved(self) -> bool:
        return bool(self.distance > self.tolerance or self.novelty.sum() > _LEAST_NOVELTY)

    @property
    def gaps(self) -> tuple[float, float]:
        return float(self.shares[0][GAPS]), float(self.shares[1][GAPS])

    @cached_property
    def risen(self) -> tuple[float, float, float] | None:
        """The value whose share rose most, with its old and new share; None where that is little of the move."""
        before, after = (pd.Series(side).value_counts() / len(side) for side in self.values)
        rises = after.sub(before, fill_value=0)
        if rises.empty or (self.is_ordered and rises.max() < self.distance / 2):
            return None
        value = rises.idxmax()
        return value, before.get(value, 0), after.get(value, 0)

    @cached_property
    def features(self) -> Floats:
        """The old and then the new rows as bounded numbers: ranks among the old values, or marks of the bins."""
        bins, values = np.concatenate(self.bins), np.concatenate(self.values)
        if not self.is_ordered:
            return np.asarray(bins[:, None] == np.flatnonzero(self.shares[0] > 0.01), dtype=float)
        known = np.sort(self.values[0][~np.isnan(self.values[0])])
        ranks = (known.searchsorted(values) + known.searchsorted(values, side="right")) / 2 / max(len(known), 1)
        return np.column_stack([np.where(np.isnan(values), 0.5, ranks), bins == GAPS])

    def spelt(self, value: float) -> str:
        if self.kind == "category":
            return str(self.levels[1][int(value)])[:40]
        return str(pd.Timestamp(value, unit="s").date()) if self.kind == "date" else short_number(value)

    def movement(self) -> str:
        """The plainest words for how it differs."""
        before, after = self.gaps
        if abs(after - before) >= self.distance / 2:
            return f"{percent(after)} missing, was {percent(before)}"
        if self.risen:
            value, before, after = self.risen
            shown = {"category": '"{}"', "text": "{} characters long"}.get(self.kind, "{}").format(self.spelt(value))
            return f"{percent(after)} are {shown}, was {percent(before)}"
        then, now = (" to ".join(map(self.spelt, np.nanquantile(side, [0.1, 0.9]))) for side in self.values)
        return f"most {'lengths' if self.kind == 'text' else 'values'} are {now}, were {then}"

    def described(self, change: str, cost: Estimate) -> ColumnShift:
        """The column as a report holds it, with bins for a chart that are drawn from both sides together."""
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
    """The Kolmogorov-Smirnov distance, without the gaps."""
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
    ratio = pair.density_ratio
    if not np.ptp(ratio) or (guess := _from_others(pair, pairs, ratio)) is None:
        return None
    before, after = guess
    implied = np.average(before, weights=ratio) - before.mean()
    error = before.std() * sqrt(1 / len(before) + 1 / len(after))
    if implied <= _SURE * error / (1 - FOLLOWS):
        return None
    return float((after.mean() - before.mean()) / implied)


def correlation_kept(pair: ColumnPair, pairs: Sequence[ColumnPair]) -> float:
    """The share of its multiple correlation with the other columns that the new rows show; 1 unless it surely fell."""
    own = np.split(pair.features[:, 0], [len(pair.old)])
    guesses = _from_others(pair, pairs, own[0])
    if guesses is None or not all(np.ptp(side) for side in (*own, *guesses)):
        return 1.0
    before, after = (float(np.corrcoef(side, guess)[0, 1]) for side, guess in zip(own, guesses, strict=True))
    has_fallen = before - max(after, 0) > _SURE * sqrt(1 / len(pair.old) + 1 / len(pair.new))
    return max(after, 0) / before if has_fallen else 1.0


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
