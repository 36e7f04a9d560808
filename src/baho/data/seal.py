"""Which rows are sealed for the test. The choice follows their content, so it survives changes to the table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from baho.data.containers import Features, Rows, take_rows
from baho.data.copies import find_copies
from baho.data.hashing import Hashes, column_hashes, mix, name_hashes
from baho.data.labels import Classes
from baho.data.relatives import with_relatives
from baho.data.roles import Roles
from baho.data.splits import FEWEST_ROWS, apart_from, by_unit, time_cut
from baho.data.target import guess_task
from baho.data.task import Task
from baho.errors import InputError

_TEST_SHARE = 0.2  # a change here moves every user's test rows
_FEW_VALUES, _SMALLEST_STRATUM = 20, 3
_MOST_LEFT_OUT = 0.1  # of any stratum, to let keys alone decide the seal
_RARE = 3  # rows that may share a value which names them: a row, and copies that a later column tells apart


def choose_test_rows(table: Task, roles: Roles, known: Rows, seed: int) -> Rows:
    """The latest fifth of the `known` rows, or the fifth of each class whose seeded hash is lowest.

    A group, or a row with its copies and near copies, is sealed whole. The model and the metric have no say.
    """
    units = roles.groups
    if units is None:
        whole = table
        if roles.undropped is not roles.X:
            plain = replace(table, X=roles.undropped, copies=find_copies(roles.undropped), near_copies=None)
            whole = with_relatives(plain, known)
        # Whether the test should be of new groups is for the user to say, so families with a key are parted.
        units = whole.copies if whole.near_copies is None or table.family_key else whole.near_copies
    if (count := np.count_nonzero(np.bincount(units[known]))) < FEWEST_ROWS:
        what = "distinct rows" if roles.groups is None else "groups"
        raise InputError(f"There are only {count} {what}. At least {FEWEST_ROWS} are needed to split them.")
    if roles.times is not None:
        return known[roles.times[known] >= time_cut(roles.times[known], 1 - _TEST_SHARE)]
    target = Classes(table.classes).decode(table.y[known]) if table.classes else table.y[known]
    strata, names = _strata(target), roles.keys if roles.group_names is None else roles.group_names
    if names is None:
        X = roles.undropped if len(known) == len(table) else take_rows(roles.undropped, known)
        hashes, are_equal = _leftmost_hashes(X, units[known])
    else:
        hashes, are_equal = name_hashes(names)[known], np.zeros(len(known), dtype=bool)
    hashes = mix(hashes, seed + 1)
    if roles.keys is not None and roles.groups is None:
        # Which rows are copies hangs on the columns. A few of them are better left out than let move the seal.
        sealed = _lowest_fifth(hashes, are_equal, target, strata, np.arange(len(known)))
        left_out = ~sealed & ~np.isin(known, apart_from(table, known[~sealed], known[sealed]))
        if (np.bincount(strata, left_out) <= _MOST_LEFT_OUT * np.bincount(strata)).all():
            return known[sealed]
    return known[_lowest_fifth(hashes, are_equal, target, strata, units[known])]


def _leftmost_hashes(X: Features, units: Rows) -> tuple[Hashes, NDArray[np.bool_]]:
    """A hash of as few of each row's cells as name it, and a mark on the rows that are equal by chance.

    A row is read from the left, until it holds a rare value, which then names it alone, or until no row of another
    unit begins as it does. Each row stops by itself, so a table that grows has no point at which all hashes change.
    """
    hashes, prefixes = np.zeros((2, len(units)), dtype=np.uint64)
    rows = np.arange(len(units))  # that are not named yet
    for column in column_hashes(X):
        cells, before = mix(column, 1), prefixes[rows]
        prefixes[rows] = after = mix(before) + cells[rows]  # in the first column, the cell's own hash
        # Where rows part, one branch keeps its hash. That halves the old rows whose hashes a new row changes.
        parted = after != pd.Series(after).groupby(before, sort=False).transform("min").to_numpy()
        hashes[rows[parted]] = after[parted]
        codes = pd.factorize(cells)[0]
        is_rare = np.bincount(codes)[codes[rows]] <= _RARE
        hashes[rows[is_rare]] = cells[rows[is_rare]]
        alike = pd.Series(units[rows]).groupby(after, sort=False)
        rows = rows[~is_rare & (alike.transform("min") != alike.transform("max")).to_numpy()]
        if not len(rows):
            break
    return hashes, np.isin(np.arange(len(units)), rows)


def _strata(target: np.ndarray) -> Rows:
    """Classes, numbered from the rarest. A quantity has none: rows would cross their edges as the table grows."""
    codes, distinct = pd.factorize(target)
    if len(distinct) > _FEW_VALUES and guess_task(target) == "regression":
        return np.zeros(len(target), dtype=np.intp)
    return np.asarray(np.argsort(np.lexsort((name_hashes(distinct), np.bincount(codes))))[codes])


def _lowest_fifth(
    hashes: Hashes, are_equal: NDArray[np.bool_], target: np.ndarray, strata: Rows, units: Rows
) -> NDArray[np.bool_]:
    unit_of, stratum = by_unit(strata, units)
    lowest = np.full(len(stratum), np.iinfo(np.uint64).max)
    np.minimum.at(lowest, unit_of, hashes)
    first = np.unique(unit_of, return_index=True)[1]
    draws = _draws(lowest, are_equal[first], target[first])
    draws[np.bincount(unit_of) > 2 * _TEST_SHARE * len(units)] = np.iinfo(np.uint64).max  # too large a group to spare
    stratum = np.where(np.bincount(stratum)[stratum] < _SMALLEST_STRATUM, 0, stratum + 1)
    sizes, order = np.bincount(stratum), np.lexsort((draws, stratum))
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[stratum[order]]
    return np.asarray((ranks < np.rint(_TEST_SHARE * sizes)[stratum])[unit_of])


def _draws(hashes: Hashes, are_equal: NDArray[np.bool_], target: np.ndarray) -> Hashes:
    """A uniform draw for each unit. Rows that are equal by chance get draws of their own, the first the lowest."""
    draws = mix(hashes)
    if len(equal := np.flatnonzero(are_equal)):
        patterns = mix(hashes[equal], name_hashes(target[equal]))
        fresh = mix(patterns, pd.Series(patterns).groupby(patterns).cumcount().to_numpy())
        draws[equal[np.argsort(patterns, kind="stable")]] = fresh[np.lexsort((fresh, patterns))]
    return draws
