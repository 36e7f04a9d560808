"""Rows that lie on the line between two others of their class, as SMOTE and its relatives make them.

Among few whole numbers, many rows lie on some line by chance. So the sign is that far more rows do than made-up rows,
which mix the cells of neighbours, and far more than in the class that has fewest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from baho.data.containers import Rows
from baho.data.neighbours import FEWEST_COLUMNS, all_leaves, leaves, nearest
from baho.data.vectors import Floats

Mask = NDArray[np.bool_]

REAL, UNKNOWN = -1, -2  # in place of a parent

_NEAR, _FAR = 15, 100  # the neighbours among which the nearer and the farther end of a line are looked for
_SCREENED = 100  # rows, which give a share to within a tenth
_MOST_COLUMNS = 30  # more add cost and no certainty
_LEAST_SHARE = 0.15  # of a class's rows, beyond twice those that chance puts on a line
_EVIDENCE = 11.0  # minus the log of a chance that is too small to believe
_STRAY_SHARE = 0.2  # of the columns, that may have been added or changed afterwards


@dataclass(frozen=True)
class _Grid:
    """How the columns were recorded. Lengths are in units of each column's resolution."""

    spread: Floats
    resolution: Floats
    is_whole: Mask
    fewest_moving: float  # columns in which the ends of a line must differ
    is_truncated: bool = False  # as when the rows are cast back to integers; else they are rounded


def find_parents(table: Floats, classes: Rows) -> Rows | None:
    """Each row's two parents, or REAL; None where there is no sign of interpolation. The columns are numbers."""
    rng = np.random.default_rng(0)
    members = [rows for code in np.unique(classes) if len(rows := np.flatnonzero(classes == code)) > _NEAR]
    if not members or not table.size:
        return None
    columns, grid = _measure(table[next(leaves(table, rng))], has_classes=len(members) > 1)
    if len(columns) < FEWEST_COLUMNS:
        return None
    points = table[:, columns] / grid.resolution
    grids = [replace(grid, is_truncated=True), grid] if grid.is_whole.any() else [grid]
    appended = [(rows, *found) for rows in members if (found := _appended(rows, points[rows], grids, rng))]
    parents = np.full((len(table), 2), REAL)
    for rows, grid, is_made in appended or _scattered(members, points, grids, rng):
        lines = _all_lines(points[rows], is_made, ~is_made, grid, rng)
        parents[rows[is_made]] = UNKNOWN
        parents[rows[lines[:, 0]]] = rows[lines[:, 1:]]
    return None if (parents == REAL).all() else parents


def _appended(rows: Rows, points: Floats, grids: list[_Grid], rng: Generator) -> tuple[_Grid, Mask] | None:
    """Marks a class's last run of rows, if it lies on lines between the earlier ones. Resamplers append their rows."""
    is_last = rows - np.arange(len(rows)) == rows[-1] + 1 - len(rows)
    surprise = is_last.sum() * np.log((rows[-1] + 1) / len(rows))  # minus the log of the chance of so long a run
    if surprise < _EVIDENCE or (~is_last).sum() < _NEAR:
        return None
    order = np.argsort(is_last, kind="stable")
    margin = 2 / np.sqrt(min(is_last.sum(), _SCREENED))  # three standard errors of a difference between two shares
    for grid in (replace(each, fewest_moving=1) for each in grids):
        found, by_chance = _shares_on_lines(points[order], grid, rng, _SCREENED, int((~is_last).sum()))
        if found > max(1 - _STRAY_SHARE, by_chance + margin):
            return grid, is_last
    return None


def _scattered(
    members: list[Rows], points: Floats, grids: list[_Grid], rng: Generator
) -> Iterator[tuple[Rows, _Grid, Mask]]:
    """The classes that show the sign wherever their rows stand, each with a mark on the rows that were made."""

    def excess(rows: Rows, grid: _Grid, count: int) -> float:
        found, by_chance = _shares_on_lines(points[rows[next(leaves(points[rows], rng))]], grid, rng, count)
        return max(found - 2 * by_chance, 0)

    # A first look is in proportion to each class's size, so that the cost does not grow with their number.
    first_look = np.array(
        [[excess(rows, grid, max(_SCREENED * len(rows) // len(points), _NEAR)) for grid in grids] for rows in members]
    )
    # One class is always left as it was. Lines in that one come from the columns, as where one is a sum of others.
    least = _LEAST_SHARE + (2 * first_look.max(axis=1).min() if len(members) > 1 else 0)
    for rows, shares in zip(members, first_look, strict=True):
        grid = grids[shares.argmax()]
        if shares.max() > least and excess(rows, grid, _SCREENED) > least:
            is_made = np.zeros(len(rows), dtype=bool)
            for _ in range(2):  # made rows crowd out the real ends of long lines, so look again without them
                is_made[_all_lines(points[rows], ~is_made, ~is_made, grid, rng)[:, 0]] = True
            yield rows, grid, is_made


def _all_lines(points: Floats, is_query: Mask, is_end: Mask, grid: _Grid, rng: Generator) -> Rows:
    lines = [np.zeros((0, 3), dtype=np.intp)]
    for leaf in all_leaves(points, rng):
        rows = leaf[np.argsort(~is_end[leaf], kind="stable")]
        if is_query[rows].any() and is_end[rows].sum() > 2:
            lines.append(rows[_lines(points[rows], np.flatnonzero(is_query[rows]), grid, int(is_end[rows].sum()))])
    return np.concatenate(lines)


def _measure(sample: Floats, *, has_classes: bool) -> tuple[Rows, _Grid]:
    """The columns that measure something of their own, and how they were recorded."""
    frame = pd.DataFrame(sample)
    values = frame.nunique()
    usable = values[(values > 2) & (frame.std() > 0) & (frame.isna().mean() < _STRAY_SHARE)]
    frame = frame[usable.sort_values(ascending=False, kind="stable").index[:_MOST_COLUMNS]]
    # The same measurement in other units agrees with any line.
    frame = frame.loc[:, ~np.triu(np.isclose(frame.corr().abs(), 1, atol=1e-4), 1).any(axis=0)]
    is_whole = (frame.fillna(0) % 1 == 0).all().to_numpy()
    finest = np.array([np.diff(np.unique(column.dropna())).min() for _, column in frame.items()])
    single_precision = 4 * np.finfo(np.float32).eps * frame.abs().max().to_numpy()
    resolution = np.where(is_whole, 1, np.maximum(finest, single_precision))
    # Whole numbers prove little without another class to compare with, so they then count as finely measured ones.
    is_whole = is_whole & has_classes
    spread, fewest_moving = frame.std().to_numpy() / resolution, max(FEWEST_COLUMNS, frame.shape[1] / 2)
    return frame.columns.to_numpy(), _Grid(spread, resolution, is_whole, fewest_moving)


def _shares_on_lines(
    points: Floats, grid: _Grid, rng: Generator, count: int, among: int | None = None
) -> tuple[float, float]:
    """The share of `count` rows that lie on a line, and that of as many made-up rows.

    With `among`, the lines join the first so many points, and the rows are the later ones.
    """
    queries, far = rng.permutation(np.arange(among or 0, len(points)))[:count], _NEAR if among else _FAR
    found = len(_lines(points, queries, grid, among, far)) / len(queries)
    if found < _LEAST_SHARE:
        return found, 0.0
    ((_, near),) = nearest(_standardised(points, grid), queries, _NEAR, among)
    donors = np.take_along_axis(near, rng.integers(near.shape[1], size=(len(queries), points.shape[1])), axis=1)
    mixed = np.vstack([points, np.take_along_axis(points, donors, axis=0)])
    return found, len(_lines(mixed, np.arange(len(points), len(mixed)), grid, among or len(points), far)) / len(queries)


def _standardised(points: Floats, grid: _Grid) -> Floats:
    return np.asarray(np.nan_to_num((points - pd.DataFrame(points).median().to_numpy()) / grid.spread))


def _lines(points: Floats, queries: Rows, grid: _Grid, among: int | None, far: int = _FAR) -> Rows:
    """The longest line (row, one end, other end) of each query that lies between two of the first `among` points."""
    standard, raw_units = _standardised(points, grid), grid.spread * grid.resolution
    # The rows were made from neighbours in either the raw or the standardised columns.
    searches = (nearest(each, queries, far, among) for each in (standard, standard * raw_units / raw_units.max()))
    found = []
    for (block, one), (_, other) in zip(*searches, strict=True):
        near = np.stack([one, other], axis=2).reshape(len(block), -1)
        directions = (standard[near] - standard[block, None]).astype(np.float32)
        sides = np.concatenate([directions > 0, directions < 0], axis=2).astype(np.float32)
        # A line's ends lie on opposite sides of the row in every column. Of such pairs, try the straightest.
        same_side = sides[:, : 2 * _NEAR] @ sides.transpose(0, 2, 1)
        directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), np.finfo(np.float32).tiny)
        bends = (same_side + directions[:, : 2 * _NEAR] @ directions.transpose(0, 2, 1)).reshape(len(block), -1)
        tried = np.argpartition(bends, _FAR, axis=1)[:, :_FAR] if bends.shape[1] > _FAR else bends.argsort(axis=1)
        first, second = (np.take_along_axis(near, places, axis=1) for places in np.divmod(tried, near.shape[1]))
        on_line = _is_on_line(points[block, None], points[first], points[second], grid)
        lengths = np.where(on_line, np.abs(standard[first] - standard[second]).sum(axis=2), 0)
        each, best = np.arange(len(block)), lengths.argmax(axis=1)
        found.append(np.column_stack([block, first[each, best], second[each, best]])[on_line[each, best]])
    return np.concatenate(found)


def _is_on_line(point: Floats, start: Floats, end: Floats, grid: _Grid) -> Mask:
    """For each triple, whether the point is the same share of the way along in every column. Gaps agree with any."""
    is_gap = np.isnan(point + start + end)
    length, way = np.where(is_gap, 0, end - start), np.where(is_gap, 0, point - start)
    is_copied = (way == 0) | (way == length)  # as SMOTE-NC treats a category

    # Finely measured columns: the longest gives the share, and the others are unlikely to agree with it by chance.
    finest = np.abs(length).argmax(axis=2)[..., None]
    longest = np.take_along_axis(length, finest, axis=2)
    share = np.take_along_axis(way, finest, axis=2) / np.where(longest == 0, np.inf, longest)
    agrees = (np.abs(way - share * length) <= 2) & ~is_copied
    weights = np.log(np.maximum(np.abs(length) / 4, 1)) * agrees
    is_sure = (weights.sum(axis=2) - weights.max(axis=2) > _EVIDENCE) & (np.abs(share[..., 0] - 0.5) < 0.5)
    is_sure &= (agrees.sum(axis=2) >= FEWEST_COLUMNS) & (
        (~agrees & ~is_copied).sum(axis=2) <= _STRAY_SHARE * agrees.sum(axis=2)
    )
    if not grid.is_whole.any():
        return np.asarray(is_sure)

    # Whole numbers: each cell allows a range of shares, and all the ranges must overlap.
    is_cut = grid.is_whole & grid.is_truncated
    middle = way + np.where(is_cut, np.sign(point) / 2, 0)
    reach = np.where(~grid.is_whole | (is_cut & (point == 0)), 1, 1 / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        bounds = (middle - reach) / length, (middle + reach) / length
    lowest = np.where(length == 0, way != 0, np.minimum(*bounds)).max(axis=2, initial=0)
    highest = np.where(length == 0, 1, np.maximum(*bounds)).min(axis=2, initial=1)
    is_new = way.any(axis=2) & (way != length).any(axis=2)
    is_new &= np.count_nonzero(length, axis=2) >= grid.fewest_moving
    return np.asarray(is_sure | (is_new & (lowest < highest)))
