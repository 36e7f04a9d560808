"""Folds from the user's own splitter."""

import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import PredefinedSplit, check_cv

from baho.data.kinds import Rows
from baho.data.labels import Classes
from baho.data.splits import Fold, fixed_fold, past_of
from baho.data.task import Task
from baho.errors import InputError, UserCodeError, user_code

MOST_FOLDS = 1_000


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
    repeats = _repeats([validation for _, validation in pairs])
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
            train, validation = (
                places.get_indexer(np.flatnonzero(s) if np.asarray(s).dtype == bool else s) for s in sides
            )
            yield train[train >= 0], validation[validation >= 0]
        return
    cv = deepcopy(cv)
    seed_splitter(cv, seed)
    order = np.arange(len(data)) if data.times is None else np.argsort(data.times, kind="stable")
    rows = data.take(order)
    y = Classes(data.classes).decode(rows.y) if data.classes else rows.y
    for train, validation in check_cv(cv, rows.y, classifier=bool(data.classes)).split(rows.X, y, rows.inner_groups):
        yield order[train], order[validation]


def _check_sides(data: Task, train: Rows, validation: Rows) -> None:
    if np.isin(validation, train).any():
        raise InputError("cv puts a row on both sides of a fold. A model cannot be validated on its training rows.")
    if data.groups is not None and np.isin(data.groups[validation], data.groups[train]).any():
        raise InputError("cv puts a group on both sides of a fold. Use GroupKFold or the like, or leave groups out.")
    if data.times is not None and len(train) and data.times[train].max() > data.times[validation].min():
        raise InputError("cv trains on later rows than it validates on. Use TimeSeriesSplit, or omit time.")


def _repeats(validations: list[Rows]) -> list[int] | None:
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
