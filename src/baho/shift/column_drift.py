"""One column in the training rows and in the new ones: how far it has moved, and what is new in it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from math import sqrt

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import binom

from baho.data.bands import MISSING, bands, short_number
from baho.data.containers import Address, Features, Rows, flattened, is_flat, is_stacked, stack_rows
from baho.data.kinds import as_frame, numbers_of, values_of
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.learners.protocols import Estimator
from baho.report.conclusions import ColumnShift
from baho.report.estimates import Estimate
from baho.report.numbers import percent
from baho.report.source import ColumnKind
from baho.shift.received import Marks, received, steps_before_learner, unseen_dates, unseen_texts

GAPS, BELOW, ABOVE = range(3)  # the first bins of every column
UNSEEN = BELOW  # in any column but a number, that bin holds what the model has never received
_BINS, _MOST_LEVELS = 10, 30  # coarse, so that a few hundred rows fill each bin
_SPIKE = 0.1  # of the rows: so common a value gets a bin of its own, which shows gaps that were filled with the mean
_UNHEARD_OF = 15  # times a bin's old share. Rows from one end of a column raise a tenth's share by ten times at most
_LUCK = 1e-4  # the chance under which a bin is too full. In a batch of a few rows, one row fills any bin
_CHANCE = 2.2  # of the Kolmogorov-Smirnov statistic: once in 8,000 columns
_LEAST_MOVE = 0.08  # on thousands of rows, some column always moves by more than chance
_LEAST_NOVELTY = 0.03  # of the new rows: a few gaps where there were none move no distance, but can cost much
_REPEATS = 3  # of one value far from all the old ones, which a long tail does not give
_BATCH = 5  # training rows a date. With as many, a day's or a month's new rows may rightly share one
_SOON = 10 * 365 * 86_400  # seconds. No model is audited on dates that begin ten years after its own
_SAME_TEXT = 0.9  # of some texts: with so many alike, that one can be quoted for them all
_SHOWN = 10  # bars in a chart


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """One column in the training rows (`old`) and in the new ones."""

    name: str
    kind: ColumnKind
    old: pd.Series
    new: pd.Series
    address: Address
    unseen: Marks | None = None  # for dates and texts: the old and new cells that the model receives as nothing known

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
        """Numbers, seconds, the codes of categories or the lengths of texts (0 if unseen); NaN where missing."""
        if self.kind == "category":
            codes = np.where(self.levels[0] < 0, np.nan, self.levels[0])
            return codes[: len(self.old)], codes[len(self.old) :]
        if self.kind == "text":
            lengths = np.concatenate([numbers_of(side.astype("string").str.len()) for side in (self.old, self.new)])
            old, new = np.split(lengths if self.unseen is None else lengths * ~self.unseen, [len(self.old)])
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
        values = np.concatenate([old, new])
        places = np.where(
            np.isin(values, common), len(edges) + 1 + common.searchsorted(values), edges.searchsorted(values)
        )
        bins = ABOVE + 1 + places
        if self.kind == "number":
            bins[values > known.max(initial=-np.inf)] = ABOVE
            bins[values < known.min(initial=np.inf)] = BELOW
        else:
            bins[~np.isin(values, known) if self.unseen is None else self.unseen] = UNSEEN
        bins[np.isnan(values)] = GAPS
        return bins[: len(old)], bins[len(old) :]

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """The share of the old rows, and of the new, in each bin."""
        size = max(ABOVE + 1, *(int(side.max()) + 1 for side in self.bins))
        old, new = (np.bincount(side, minlength=size) / len(side) for side in self.bins)
        return old, new

    @property
    def density_ratio(self) -> Floats:
        """For each old row, the new share of its bin over the old share. The end bins stand for what lies beyond."""
        old, new = self.shares[0], self.shares[1].copy()
        if self.kind == "number" and old[GAPS] < 1:
            new[self.bins[0][np.nanargmin(self.values[0])]] += new[BELOW]
            new[self.bins[0][np.nanargmax(self.values[0])]] += new[ABOVE]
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
        is_sure = binom.sf(np.rint(new * len(self.new)) - 1, len(self.new), expected.clip(0, 1)) < _LUCK
        is_sure[self.bins[1][self._are_far(self.values[1])]] = True
        is_novel &= is_sure
        return np.where(is_novel, new - expected, 0.0)

    @property
    def outside(self) -> float:
        """The share of the new rows that lie outside all the old ones, if that is more than chance gives."""
        return float(self.novelty[BELOW] + self.novelty[ABOVE])

    @cached_property
    def placeholder(self) -> float | None:
        """A number or a date, such as 9999, that many new rows share and that hardly an old one has."""
        old = self.values[0][~np.isnan(self.values[0])]
        if self.kind not in ("number", "date") or not len(old):
            return None
        counts = pd.Series(self.values[1]).value_counts()
        values, shares = counts.index.to_numpy(), counts.to_numpy() / len(self.new)
        before = (pd.Series(old).value_counts().reindex(values, fill_value=0).to_numpy() + 1) / len(self.old)
        is_odd = (shares > np.maximum(_UNHEARD_OF * before, _LEAST_NOVELTY)) | self._are_far(values)
        if self.kind == "date":
            comes_in_batches = len(old) >= _BATCH * len(np.unique(old))
            is_stuck = (shares > 0.5) & (not comes_in_batches)
            is_odd &= is_stuck | (values < old.max()) | (values > old.max() + _SOON)
        found = values[is_odd & (counts.to_numpy() >= _REPEATS)]
        return float(found[0]) if len(found) else None

    def _are_far(self, values: Floats) -> Marks:
        """Marks the numbers or dates that lie beyond the old range by more than its width."""
        low, high = np.fmin.reduce(self.values[0]), np.fmax.reduce(self.values[0])
        return np.asarray(
            (np.abs(values - np.clip(values, low, high)) > high - low) & (self.kind in ("number", "date"))
        )

    @cached_property
    def moves_on(self) -> bool:
        """Whether these are dates that go on from where the old ones end."""
        last = np.fmax.reduce(self.values[0])
        later = self.values[1][self.values[1] > last]
        is_later = self.kind == "date" and len(later) > _LEAST_NOVELTY * len(self.new)
        return bool(is_later and later.min() < last + _SOON)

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
        is_novel = self.novelty.sum() > _LEAST_NOVELTY or self.placeholder is not None
        return bool(self.distance > self.tolerance or is_novel)

    def has_moved_despite(self, old_mass: Floats, new_mass: Floats) -> bool:
        """Whether its bins' shares still differ once the old and the new rows have these weights."""
        masses, size = (old_mass, new_mass), len(self.shares[0])
        old, new = (np.bincount(bins, mass, size) / mass.sum() for bins, mass in zip(self.bins, masses, strict=True))
        differences = new - old
        if not self.is_ordered and not self.novelty[UNSEEN]:
            differences[UNSEEN] = 0
        distance = np.abs(differences.cumsum() if self.is_ordered else differences).max()
        return bool(distance > max(_CHANCE * sqrt(sum(m @ m / m.sum() ** 2 for m in masses)), _LEAST_MOVE))

    def with_new_rows(self, rows: Rows) -> "ColumnPair":
        kept = np.concatenate([np.arange(len(self.old)), len(self.old) + rows])
        return replace(self, new=self.new.iloc[rows], unseen=None if self.unseen is None else self.unseen[kept])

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
        if self.kind == "text" and not value:
            return "(unknown words)"
        return str(pd.Timestamp(value, unit="s").date()) if self.kind == "date" else short_number(value)

    def movement(self) -> str:
        """The plainest words for how it differs."""
        before, after = self.gaps
        if abs(after - before) >= self.distance / 2:
            return f"{percent(after)} missing, was {percent(before)}"
        if self.risen:
            return self.rise_of(self.risen[0])
        then, now = (" to ".join(map(self.spelt, np.nanquantile(side, [0.1, 0.9]))) for side in self.values)
        return f"most {'lengths' if self.kind == 'text' else 'values'} are {now}, were {then}"

    def rise_of(self, value: float) -> str:
        """The words for one value's new and old share."""
        before, after = (float(np.mean(side == value)) for side in self.values)
        shown = f'"{self.spelt(value)}"' if self.kind == "category" else self.spelt(value)
        if self.kind == "text":
            texts = self.new[self.values[1] == value].value_counts(normalize=True)
            shown = f"{shown} characters long" if value else "in words that the model does not know"
            shown = f'"{str(texts.index[0])[:40]}"' if texts.iloc[0] > _SAME_TEXT else shown
        return f"{percent(after)} are {shown}, was {percent(before)}"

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


def pair_columns(training: Task, new: Features, fitted: Estimator) -> list[ColumnPair]:
    """Every column, with dates and texts judged as the `fitted` model receives them."""
    frame = as_frame(new)
    if training.frame is None or frame is None:
        return []
    pairs, steps, count = [], steps_before_learner(fitted), len(training)
    for name, kind in training.kinds.items():
        address = 0 if is_flat(new) else training.addresses[name]
        pair = ColumnPair(name, kind, training.frame[name], frame[name], address)
        if kind == "date":
            features = received(steps, stack_rows([training.X, new]), address)
            pair = replace(pair, unseen=unseen_dates(features, np.concatenate(pair.values), count))
        elif kind == "text":
            features = received(steps, stack_rows([training.X, new]), address)
            pair = replace(pair, unseen=unseen_texts(features, pd.concat([pair.old, pair.new]), count))
        pairs.append(pair)
    return pairs


def pair_targets(old: Task, new: Task) -> ColumnPair:
    return ColumnPair("the target", "category" if old.classes else "number", pd.Series(old.y), pd.Series(new.y), 0)


def row_sizes(old: Features, new: Features) -> ColumnPair | None:
    """For a sparse matrix or large images, which have no columns to name: each row's Euclidean norm."""
    if not (sparse.issparse(old) or is_stacked(old)):
        return None
    norm = sparse.linalg.norm if sparse.issparse(old) else np.linalg.norm
    before, after = (pd.Series(norm(flattened(X).astype(float), axis=1)).round(6) for X in (old, new))
    return ColumnPair("the norm of a row", "number", before, after, 0)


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
