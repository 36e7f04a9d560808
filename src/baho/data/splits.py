"""The folds: how the development rows take turns as training and validation rows, by default or by the user's `cv`."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit, check_cv

from baho.data.containers import Rows
from baho.data.interpolation import REAL
from baho.data.labels import Classes
from baho.data.task import Task
from baho.errors import InputError, UserCodeError, user_code

FOLDS = 4  # of the development rows; with the test rows, five equal parts
FEWEST_ROWS = FOLDS + 1
# With this many rows, groups and rows of a class, one fold measures a score well enough.
_PLENTY_ROWS, _PLENTY_UNITS, _PLENTY_OF_A_CLASS = 30_000, 2_000, 1_000
_NUMBER_STRATA = 10
_FEWEST_TO_STRATIFY = 5 * _NUMBER_STRATA  # rows of a numeric target: one for each stratum in each part
_STOPPING_PARTS = 7  # one of them is the stopping set

MOST_FOLDS = 1_000  # stops a splitter such as LeavePOut, which all but never ends


@dataclass(frozen=True, eq=False)
class Fold:
    train: Rows  # ordered so that every tail is a fair smaller sample: stratified, or the latest rows
    validation: Rows
    repeat: int = 0
    is_fitted_in_table_order: bool = False  # as the user's own loop over their splitter would fit it

    @property
    def fitted(self) -> Rows:
        return np.sort(self.train) if self.is_fitted_in_table_order else self.train

    def subsample(self, train_rows: int, validation_rows: int | None = None) -> "Fold":
        """A stratified sample of the fold, or its latest training rows, with at most these many rows."""
        keep = min(validation_rows or len(self.validation), len(self.validation))
        if train_rows >= len(self.train) and keep == len(self.validation):
            return self
        kept = np.sort(np.random.default_rng(0).permutation(len(self.validation))[:keep])
        return replace(self, train=self.train[-train_rows:], validation=self.validation[kept])


def plan_folds(data: Task, seed: int, repeats: int | None = None) -> tuple[Fold, ...]:
    """Four folds, repeated where rows are few and only one where they are plenty; or four windows in time."""
    if data.parents is not None:
        real = np.flatnonzero(data.parents[:, 0] == REAL)
        planned = plan_folds(replace(data.take(real), parents=None), seed, repeats)
        return tuple(
            _with_offspring(data, Fold(real[fold.train], real[fold.validation], fold.repeat)) for fold in planned
        )
    if data.times is not None:
        return _rolling_origins(data, data.times)
    strata, units = _strata(data.y, discrete=bool(data.classes)), _units(data)
    folds = []
    for repeat in range(repeats or _repeats(data)):
        rng = np.random.default_rng([seed, 1, repeat])
        parts = _assign_folds(strata, units, FOLDS, rng)
        for part in range(1 if _is_large(data) else FOLDS):
            validation = np.flatnonzero(parts == part)
            train = apart_from(data, np.flatnonzero(parts != part), validation)
            folds.append(Fold(train[_sampling_order(strata[train], units[train], rng)], validation, repeat))
    return tuple(folds)


def in_pairs(data: Task, folds: Sequence[Fold], seed: int) -> tuple[Fold, ...]:
    """Half as many folds: each validates on the rows of two, and trains on those that both train on."""
    strata, units, rng = _strata(data.y, discrete=bool(data.classes)), _units(data), np.random.default_rng([seed, 2])
    joined = []
    for first, second in zip(folds[::2], folds[1::2], strict=True):
        train, validation = np.intersect1d(first.train, second.train), np.union1d(first.validation, second.validation)
        joined.append(Fold(train[_sampling_order(strata[train], units[train], rng)], validation, first.repeat))
    return tuple(joined)


def restricted(data: Task, folds: Sequence[Fold]) -> tuple[Fold, ...]:
    """Given folds, less the rows that the table's copies, groups and parents rule out."""
    real = np.ones(len(data), dtype=bool) if data.parents is None else data.parents[:, 0] == REAL
    sides = [(fold.train[real[fold.train]], fold.validation[real[fold.validation]], fold.repeat) for fold in folds]
    kept = [Fold(apart_from(data, train, validation), validation, repeat) for train, validation, repeat in sides]
    return tuple(_with_offspring(data, fold) for fold in kept)


def training_on(folds: Sequence[Fold], is_kept: np.ndarray) -> tuple[Fold, ...]:
    """The folds with only those training rows that are marked."""
    return tuple(replace(fold, train=fold.train[is_kept[fold.train]]) for fold in folds)


def unseen(data: Task, fold: Fold) -> Fold:
    """For a model whose training rows are settled: the fold, less the validation rows that are not new to it."""
    rows = apart_from(data, fold.validation, fold.train)
    if data.times is not None:
        rows = rows[data.times[rows] >= data.times[fold.train].max()]
    if data.parents is not None:
        rows = rows[(data.parents[rows, 0] == REAL) & ~np.isin(data.rows[rows], data.parents[fold.train])]
    return replace(fold, validation=rows)


def _with_offspring(data: Task, fold: Fold) -> Fold:
    """Adds the rows whose parents are both training rows, each just before them, so that every tail is fair."""
    if data.parents is None:
        return fold
    places = pd.Index(data.rows[fold.train]).get_indexer(data.parents.ravel()).reshape(-1, 2).min(axis=1)
    made = np.flatnonzero(places >= 0)
    return replace(fold, train=np.insert(fold.train, places[made], made))


def _rolling_origins(data: Task, times: Rows) -> tuple[Fold, ...]:
    """The later half of the rows in windows, each predicted from all that came before it."""
    order = np.argsort(times, kind="stable")
    cuts = np.unique([time_cut(times, 0.5 + window / (2 * FOLDS)) for window in range(FOLDS)])
    windows = pairwise([*np.searchsorted(times[order], cuts), len(order)])
    folds = [Fold(past_of(data, order[:start], order[start:stop]), order[start:stop]) for start, stop in windows]
    return tuple(fold for fold in folds if can_train(data, fold) or fold is folds[-1])


def past_of(data: Task, rows: Rows, later: Rows) -> Rows:
    """The rows that a model may train on to predict the later ones: apart from them, and before the gap."""
    if data.gap and data.times is not None and len(later):
        rows = rows[data.times[rows] < data.times[later].min() - data.gap]
    return apart_from(data, rows, later)


def stopping_split(training: Task, seed: int) -> Fold | None:
    """A share of a fit's own rows to stop early on: the latest, or else whole groups and copies, stratified."""
    rows = np.arange(len(training))
    if training.times is not None and np.ptp(training.times):
        stops = training.times >= time_cut(training.times, 1 - 1 / _STOPPING_PARTS)
    else:
        strata = _strata(training.y, discrete=bool(training.classes))
        parts = _assign_folds(strata, _units(training), _STOPPING_PARTS, np.random.default_rng([seed, 3]))
        stops = parts == parts.max()
    if training.classes:  # a class that only the stopping set has could not be learned
        stops &= np.isin(training.y, training.y[~stops])
    fold = Fold(past_of(training, rows[~stops], rows[stops]), rows[stops])
    return fold if can_train(training, fold) else None


def can_train(data: Task, fold: Fold) -> bool:
    return len(fold.train) > 1 and len(fold.validation) > 0 and (not data.classes or np.ptp(data.y[fold.train]) > 0)


def fixed_fold(data: Task, train: Rows, validation: Rows, seed: int) -> Fold:
    """A fold whose two sides are given."""
    if data.times is not None:
        return Fold(train[np.argsort(data.times[train], kind="stable")], validation)
    strata = _strata(data.y[train], discrete=bool(data.classes))
    order = _sampling_order(strata, _units(data)[train], np.random.default_rng([seed, 2]))
    return Fold(train[order], validation)


def apart_from(data: Task, rows: Rows, others: Rows) -> Rows:
    """The rows that share neither a copy nor a group with the others."""
    for codes in (data.copies if data.has_copies else None, data.groups):
        if codes is not None:
            rows = rows[~np.isin(codes[rows], codes[others])]
    return rows


def _units(data: Task) -> Rows:
    """For each row, the code of the rows that must share its fold: its group, or else its copies."""
    return data.copies if data.groups is None else data.groups


def _repeats(data: Task) -> int:
    """The fewer the distinct rows, the more a score depends on the folds, and the less a repeat costs."""
    rows = np.count_nonzero(np.bincount(data.copies))
    if rows < 400:
        return 3
    return 2 if rows < 2_500 else 1


def _is_large(data: Task) -> bool:
    counts = data.class_counts[data.class_counts > 0]
    rarest = counts.min() if len(counts) == 2 else len(data) / max(len(counts), 1)
    units = np.count_nonzero(np.bincount(_units(data)))
    return bool(len(data) >= _PLENTY_ROWS and units >= _PLENTY_UNITS and rarest >= _PLENTY_OF_A_CLASS)


def time_cut(times: Rows, share: float) -> int:
    """The time before which this share of the rows lies. Equal times stay on one side."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        raise InputError("The time column has too few distinct times to split on. It needs at least three.")
    before = np.cumsum(counts)[:-1]
    return int(distinct[1 + np.abs(before - len(times) * share).argmin()])


def _strata(target: np.ndarray, *, discrete: bool) -> Rows:
    """Classes, numbered from the rarest to the commonest; or tenths of the distinct values."""
    if discrete:
        codes = pd.factorize(target)[0]
        return np.asarray(np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes])
    if len(target) < _FEWEST_TO_STRATIFY:
        return np.zeros(len(target), dtype=np.intp)
    distinct, ranks = np.unique(target, return_inverse=True)
    return ranks * min(_NUMBER_STRATA, len(distinct)) // len(distinct)


def by_unit(strata: Rows, units: Rows) -> tuple[Rows, Rows]:
    """Each row's unit, counted from 0, and each unit's rarest stratum."""
    unit_of, names = pd.factorize(units)
    rarest = np.full(len(names), strata.max(initial=0))
    np.minimum.at(rarest, unit_of, strata)
    return unit_of, rarest


def _assign_folds(strata: Rows, units: Rows, parts: int, rng: np.random.Generator) -> Rows:
    """Each row's fold. Whole units are sorted by stratum and size, and assigned to the folds in turn."""
    unit_of, stratum = by_unit(strata, units)
    size_class = np.log2(np.bincount(unit_of)).astype(int)
    order = np.lexsort((rng.random(len(stratum)), -size_class, stratum))
    part = np.empty(len(order), dtype=np.intp)
    part[order] = np.arange(len(order)) % parts
    return part[unit_of]


def _sampling_order(strata: Rows, units: Rows, rng: np.random.Generator) -> Rows:
    """An order of the rows in which every tail is a stratified sample of whole units."""
    unit_of, stratum = by_unit(strata, units)
    sizes = np.bincount(stratum)
    rank = np.empty(len(stratum))
    order = np.argsort(stratum + rng.random(len(stratum)))
    rank[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[stratum[order]]
    # Each stratum is spread evenly along the order, and has one unit in even the shortest tails.
    turn = (rank + rng.random(len(rank))) / sizes[stratum] - (rank == 0)
    return np.argsort(-turn[unit_of], kind="stable")


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Rows, Rows]]: ...


SplitterLike = Splitter | int | Iterable[tuple[ArrayLike, ArrayLike]]  # as scikit-learn's `cv`


def seed_splitter(cv: Any, seed: int) -> None:
    """In place, if it is a splitter that shuffles and has no seed."""
    if hasattr(cv, "split") and getattr(cv, "shuffle", True) and getattr(cv, "random_state", 0) is None:
        cv.random_state = seed


def splitter_folds(cv: SplitterLike, data: Task, seed: int, notes: list[str]) -> tuple[Fold, ...]:
    try:
        with user_code(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = list(islice(_pairs(cv, data, seed), MOST_FOLDS + 1))
    except UserCodeError as error:
        raise InputError(f"cv cannot split the {len(data):,} rows that are not sealed. {error}.") from error
    pairs = [(train, validation) for train, validation in pairs if len(validation)]
    if not 0 < len(pairs) <= MOST_FOLDS:
        raise InputError(f"cv must give from 1 to {MOST_FOLDS:,} folds. Try KFold(5, shuffle=True, random_state=0).")
    for train, validation in pairs:
        _check_sides(data, train, validation)
    repeats = _repeat_numbers([validation for _, validation in pairs])
    if repeats is None:
        notes.append(
            "The splitter validates on some rows more often than on others. Each counts once, in its first fold."
        )
        pairs, repeats = list(_each_row_once(pairs)), [0] * len(pairs)
    folds = (fixed_fold(data, past_of(data, *pair) if data.gap else pair[0], pair[1], seed) for pair in pairs)
    in_order = data.times is None
    return tuple(
        replace(fold, repeat=repeat, is_fitted_in_table_order=in_order)
        for fold, repeat in zip(folds, repeats, strict=False)
    )


def _pairs(cv: Any, data: Task, seed: int) -> Iterator[tuple[Rows, Rows]]:
    """Positions in `data`. Ready-made folds count rows in the whole table; a splitter sees them in time order."""
    if isinstance(cv, PredefinedSplit) or not (hasattr(cv, "split") or isinstance(cv, int | np.integer)):
        places = pd.Index(data.rows)
        for sides in cv.split() if isinstance(cv, PredefinedSplit) else cv:
            train, validation = (places.get_indexer(_as_positions(side)) for side in sides)
            yield train[train >= 0], validation[validation >= 0]
        return
    cv = deepcopy(cv)
    seed_splitter(cv, seed)
    order = np.arange(len(data)) if data.times is None else np.argsort(data.times, kind="stable")
    rows = data.take(order)
    y = Classes(data.classes).decode(rows.y) if data.classes else rows.y
    for train, validation in check_cv(cv, rows.y, classifier=bool(data.classes)).split(rows.X, y, rows.inner_groups):
        yield order[train], order[validation]


def _as_positions(side: ArrayLike) -> ArrayLike:
    return np.flatnonzero(side) if np.asarray(side).dtype == bool else side


def _check_sides(data: Task, train: Rows, validation: Rows) -> None:
    if np.isin(validation, train).any():
        raise InputError("cv puts a row on both sides of a fold. A model cannot be validated on its training rows.")
    if data.groups is not None and np.isin(data.groups[validation], data.groups[train]).any():
        raise InputError("cv puts a group on both sides of a fold. Use GroupKFold or the like, or leave groups out.")
    if data.times is not None and len(train) and data.times[train].max() > data.times[validation].min():
        raise InputError("cv trains on later rows than it validates on. Use TimeSeriesSplit, or omit time.")


def _repeat_numbers(validations: list[Rows]) -> list[int] | None:
    """Each fold's repeat, where every repeat validates on the same rows once; else None."""
    seen: list[set[int]] = [set()]
    repeats = []
    for rows in validations:
        if not seen[-1].isdisjoint(rows.tolist()):
            seen.append(set())
        seen[-1].update(rows.tolist())
        repeats.append(len(seen) - 1)
    return repeats if all(rows == seen[0] for rows in seen) else None


def _each_row_once(pairs: list[tuple[Rows, Rows]]) -> Iterator[tuple[Rows, Rows]]:
    seen = np.zeros(0, dtype=np.intp)
    for train, validation in pairs:
        if len(fresh := np.setdiff1d(validation, seen)):
            seen = np.union1d(seen, fresh)
            yield train, fresh
