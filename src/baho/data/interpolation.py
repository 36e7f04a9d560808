"""Rows that lie on the line between two others of their class, as SMOTE and its relatives make them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from baho.data.containers import Rows
from baho.data.neighbours import all_leaves, connected, leaves, nearest
from baho.data.vectors import Floats

REAL, UNKNOWN = -1, -2  # in place of a parent

_FEWEST_ROWS, _FEWEST_COLUMNS, _FEWEST_VALUES, _MOST_COLUMNS = 30, 3, 10, 60
_NEAR, _FAR = 20, 100  # the neighbours among which the nearer and the farther end of a line are looked for
_SCREENED, _FEWEST_SCREENED = 100, 25  # rows in all, and of each class
_LEAST_SHARE, _FEWEST_FOUND = 0.1, 5  # of a class's screened rows
_EVIDENCE = 11.0  # minus the log of the chance that the columns would agree so well


def find_parents(table: Floats, classes: Rows) -> Rows | None:
    """Each row's two parents, or REAL; None where there is no sign of interpolation. The columns are numbers."""
    rng = np.random.default_rng(0)
    if len(table) < _FEWEST_ROWS or (usable := _usable(table[rng.permutation(len(table))[:2_000]])) is None:
        return None
    columns, scale, tolerance = usable
    members = [rows for code in np.unique(classes) if len(rows := np.flatnonzero(classes == code)) > 2 * _FEWEST_FOUND]
    tables = [table[np.ix_(rows, columns)] / scale for rows in members]
    suspects = [place for place, own in enumerate(tables) if _shows_lines(own, len(table), scale, tolerance, rng)]
    if not suspects:
        return None
    members, tables = [members[place] for place in suspects], [tables[place] for place in suspects]
    lines = [
        rows[leaf[block]]
        for rows, own in zip(members, tables, strict=True)
        for leaf in all_leaves(own, rng)
        for block in _between(own[leaf], np.arange(len(leaf)), scale, tolerance)
    ]
    return _real_ends(np.concatenate(lines), len(table))


def _shows_lines(own: Floats, rows: int, scale: Floats, tolerance: Floats, rng: np.random.Generator) -> bool:
    leaf = next(leaves(own, rng))
    queries = rng.permutation(len(leaf))[: max(_SCREENED * len(own) // rows, _FEWEST_SCREENED)]
    found = sum(map(len, _between(own[leaf], queries, scale, tolerance)))
    return found >= max(_LEAST_SHARE * len(queries), _FEWEST_FOUND)


def _usable(sample: Floats) -> tuple[Rows, Floats, Floats] | None:
    """The columns that measure something of their own; their spread; and their resolution, in units of that."""
    columns, tolerances = [], []
    for place, column in enumerate(sample.T):
        distinct = np.unique(column[~np.isnan(column)])
        if len(distinct) > _FEWEST_VALUES and np.isnan(column).mean() < 0.2 and np.ptp(distinct) > 1e-60:
            columns.append(place)
            tolerances.append(max(np.diff(distinct).min(), 1e-6 * np.abs(distinct).max()))
    if len(columns) < _FEWEST_COLUMNS:
        return None
    kept = sample[:, columns[:_MOST_COLUMNS]]
    scale = np.nanstd(kept, axis=0)
    standard = np.nan_to_num((kept - np.nanmean(kept, axis=0)) / scale)
    own = np.flatnonzero(np.abs(np.triu(standard.T @ standard / len(kept), 1)).max(axis=0) < 0.9999)
    return (
        (np.array(columns)[own], scale[own], np.array(tolerances)[own] / scale[own])
        if len(own) >= _FEWEST_COLUMNS
        else None
    )


def _between(points: Floats, queries: Rows, scale: Floats, tolerance: Floats) -> Iterator[Rows]:
    """Blocks of lines (row, one end, the other end), for the queries that lie between two other points."""
    filled = np.nan_to_num(points - pd.DataFrame(points).median().to_numpy())
    # The rows were made from neighbours in either the raw or the standardised columns.
    searches = zip(nearest(filled, queries, _FAR), nearest(filled * scale / scale.max(), queries, _FAR), strict=True)
    for (block, standardised), (_, raw) in searches:
        near = np.stack([standardised, raw], axis=2).reshape(len(block), -1)
        directions = filled[near] - filled[block, None]
        directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-12)
        cosines = directions[:, :_NEAR] @ directions.transpose(0, 2, 1)
        first = near[:, :_NEAR]
        second = np.take_along_axis(near, cosines.argmin(axis=2), axis=1)
        evidence = _evidence(points[block, None], points[first], points[second], tolerance)
        best, each = evidence.argmax(axis=1), np.arange(len(block))
        yield np.column_stack([block, first[each, best], second[each, best]])[evidence[each, best] > _EVIDENCE]


def _evidence(point: Floats, start: Floats, end: Floats, tolerance: Floats) -> Floats:
    """For each triple, how surely the point is the same share of the way along in every column."""
    length, way = np.nan_to_num((end - start) / tolerance), np.nan_to_num((point - start) / tolerance)
    length[np.isnan(point + start + end)] = way[np.isnan(point + start + end)] = 0
    finest = np.abs(length).argmax(axis=2)[..., None]
    longest = np.take_along_axis(length, finest, axis=2)
    share = np.take_along_axis(way, finest, axis=2) / np.where(longest == 0, np.inf, longest)
    agrees = np.abs(way - share * length) <= 2
    weights = np.where(agrees, np.log(np.maximum(np.abs(length) / 4, 1)), 0)
    is_copied = (way == 0) | (way == length)  # as SMOTE-NC treats a category
    inside = (np.abs(share - 0.5) < 0.5)[..., 0] & (((weights > 0) & ~is_copied).sum(axis=2) >= _FEWEST_COLUMNS)
    fits = (~agrees & ~is_copied).sum(axis=2) <= (agrees & ~is_copied).sum(axis=2) // 5
    ends = [np.where(weights > 0, np.nan_to_num(side), 0) for side in (start, end)]
    # Shares of one total, such as word frequencies, lie on a line through the origin as the total changes.
    proportional = (ends[0] * ends[1]).sum(axis=2) ** 2 >= (1 - 1e-4) * (ends[0] ** 2).sum(axis=2) * (ends[1] ** 2).sum(
        axis=2
    )
    return np.where(inside & fits & ~proportional, weights.sum(axis=2) - weights.max(axis=2), 0)


def _real_ends(lines: Rows, rows: int) -> Rows:
    """Many rows may lie on one line, each between two of the others. Its real ends are the parents of them all."""
    made = np.zeros(rows, dtype=bool)
    made[lines[:, 0]] = True
    child, end = np.repeat(lines[:, 0], 2), lines[:, 1:].ravel()
    line = connected(rows, child[made[end]], end[made[end]])
    lines_of, ends = np.unique(np.column_stack([line[child], end])[~made[end]], axis=0).T
    first, count = np.searchsorted(lines_of, line), np.bincount(lines_of, minlength=rows)[line]
    parents = np.full((rows, 2), UNKNOWN)
    parents[count == 2] = ends[first[count == 2, None] + [0, 1]]
    parents[~made] = REAL
    return parents
