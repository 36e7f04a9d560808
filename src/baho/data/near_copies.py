"""Families of rows that are almost the same, as after augmentation with noise, or repeat visits of one customer.

As in record linkage, each column's scale is learned from the closest pairs, and the distance is the negative log
likelihood of a Cauchy, so that a few columns that differ hide no copy. The sign of near copies is a radius within which
neighbours share their target, while the next ones do not. A smooth target would change little by little, so the next
ones must also lie much farther off, or differ as often as distant ones do.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from baho.data.containers import Rows
from baho.data.neighbours import FEWEST_COLUMNS, NEIGHBOURS, SCREENED, all_leaves, connected, leaves, nearest
from baho.data.vectors import Floats

_ROUNDS = 3  # of learning the scales, after which they hardly move
_FINEST_SCALE = 0.01  # in standard deviations, so that no one column decides
_MISSING = -4.0  # below nearly all standardised values
_SAME_NUMBER = 0.1  # of the median deviation, since augmentation may add noise to the target too
_FEWER, _EXCESS = 3, 20  # the next neighbours must differ this many times as often, and in this many rows more
_CLIFF = 0.8  # how often the next neighbours must differ, as a share of how often distant ones do, if there is no gap
_GAP = 1.5  # in usual steps, beyond what picking the closest pairs explains
_LONG_STEP = 4.0  # where rows are spread smoothly, one step in fifty is longer


@dataclass(frozen=True)
class _Neighbours:
    """Some rows' neighbours, the closest first. Axes: row and neighbour."""

    rows: Rows
    near: Rows
    distances: Floats
    differ: NDArray[np.bool_]  # in the target

    @cached_property
    def steps(self) -> Floats:
        """From each neighbour to the next. Where rows are spread smoothly, these are exponential with mean 1."""
        steps = np.diff(self.distances, axis=1) * np.arange(1, self.near.shape[1])
        usual = np.maximum(np.median(steps, axis=1), np.median(steps)) / np.log(2)
        return np.asarray(steps / np.maximum(usual, np.finfo(float).eps)[:, None])

    def within(self, radius: float) -> tuple[Rows, Rows]:
        """The rows that have some neighbours within the radius, and others beyond it; and how many within."""
        counts = (self.distances <= radius).sum(axis=1)
        rows = np.flatnonzero((counts > 0) & (counts < self.near.shape[1] // 2))
        return rows, counts[rows]


@dataclass(frozen=True)
class _Space:
    table: Floats
    ordered: NDArray[np.bool_]
    y: Floats
    slack: float  # targets that differ by no more count as the same
    centre: Floats
    spread: Floats

    def values(self, rows: Rows) -> Floats:
        """Standardised, with long tails drawn in. A gap is a value of its own, below the others."""
        standard = np.arcsinh((self.table[rows] - self.centre) / self.spread)
        return np.nan_to_num(np.where(self.ordered, standard, self.table[rows]), nan=_MISSING)

    def apart(self, first: Floats, second: Floats) -> Floats:
        return np.where(self.ordered, np.abs(first - second), first != second)

    def neighbours(self, leaf: Rows, queries: Rows, scale: Floats) -> _Neighbours:
        values = self.values(leaf)
        # For the search, each level of a category is a point on a circle, and no column outweighs the rest by much.
        weights, levels = 1 / np.maximum(scale, np.median(scale)), ~self.ordered
        circles = [weights[levels] * wave(values[:, levels]) / 2 for wave in (np.sin, np.cos)]
        parts = []
        for block, near in nearest(np.hstack([(values * weights)[:, self.ordered], *circles]), queries, 2 * NEIGHBOURS):
            distances = np.log1p((self.apart(values[near], values[block, None]) / scale) ** 2).sum(axis=2)
            order = distances.argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
            parts.append(
                (leaf[block], leaf[np.take_along_axis(near, order, 1)], np.take_along_axis(distances, order, 1))
            )
        rows, near, distances = map(np.concatenate, zip(*parts, strict=True))
        return _Neighbours(rows, near, distances, np.abs(self.y[near] - self.y[rows, None]) > self.slack)


def find_families(table: Floats, ordered: NDArray[np.bool_], y: Floats, *, has_classes: bool) -> Rows | None:
    """A code for each of some distinct rows, or None where there is no sign of near copies.

    `ordered` marks the columns that hold quantities, and not the codes of categories.
    """
    if len(table) < 2 * NEIGHBOURS or table.shape[1] < FEWEST_COLUMNS:
        return None
    rng = np.random.default_rng(0)
    leaf = next(leaves(table, rng))
    sample = np.ma.masked_invalid(table[leaf])
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    slack = 0 if has_classes else _SAME_NUMBER * np.median(np.abs(y - np.median(y)))
    space = _Space(table, ordered, y, slack, centre, np.where(spread > 0, spread, 1))
    queries, scale = rng.permutation(len(leaf))[:SCREENED], np.full(table.shape[1], 1 / 2)
    screened = space.neighbours(leaf, queries, scale)
    for _ in range(_ROUNDS):
        closest = np.lexsort((screened.distances[:, 0], screened.differ[:, 0]))[: len(queries) // 2]
        apart = space.apart(space.values(screened.rows[closest]), space.values(screened.near[closest, 0]))
        usual = np.where(ordered, np.quantile(apart, 0.75, axis=0), apart.mean(axis=0))
        scale = np.maximum(2 * usual, _FINEST_SCALE)
        screened = space.neighbours(leaf, queries, scale)
    radius = _radius(screened)
    if radius is None:
        return None
    # Among few values, honest rows are alike by chance; and so are those of a table whose columns were shuffled.
    shuffled = replace(space, table=rng.permuted(table[leaf], axis=0)).neighbours(np.arange(len(leaf)), queries, scale)
    if (screened.distances <= radius).sum() < 2 * (shuffled.distances <= radius).sum():
        return None
    return _link(space, scale, screened, radius, rng)


def _radius(screened: _Neighbours) -> float | None:
    """The radius that best parts the neighbours that share the target from those that do not, if one shows the sign."""
    so_far, best, most = np.cumsum(screened.differ, axis=1), None, 0.0
    levels = np.linspace(0, 1, SCREENED // 2) ** 2  # closer together among the short distances
    for radius in np.unique(np.quantile(screened.distances[:, : NEIGHBOURS // 2], levels)):
        rows, counts = screened.within(radius)
        inside = (so_far[rows, counts - 1] / counts).sum()
        next_ones = (so_far[rows, counts + 1] - so_far[rows, counts - 1]).sum() / 2
        distant = screened.differ[rows, NEIGHBOURS // 2 :].mean(axis=1).sum()
        excess = min(next_ones, distant) - _FEWER * inside
        if excess < max(_EXCESS, most):
            continue
        gap = np.median(screened.steps[rows, counts - 1]) - np.log(2 * len(screened.rows) / len(rows))
        if gap >= _GAP or next_ones >= _CLIFF * distant:
            best, most = float(radius), excess
    return best


def _link(space: _Space, scale: Floats, screened: _Neighbours, radius: float, rng: np.random.Generator) -> Rows:
    """Joins the rows that share the target and lie within the radius; or beyond it, if each has chosen the other."""
    total, ranks = len(space.table), np.arange(NEIGHBOURS)
    usual_size = screened.within(radius)[1].mean()
    # Where neighbours seldom share a target by chance, sharing it is sign enough.
    same = 1 - screened.differ.mean(axis=0)
    telling = np.logical_and.accumulate(same > _FEWER * same[NEIGHBOURS // 2 :].mean()) & (space.slack > 0)
    telling &= ranks < 2 * usual_size
    links = []
    for leaf in all_leaves(space.table, rng):
        found = space.neighbours(leaf, np.arange(len(leaf)), scale)
        last = np.diff(found.distances[:, : int(2 * usual_size) + 1], axis=1).argmax(axis=1)
        is_long = found.steps[np.arange(len(leaf)), last] > _LONG_STEP
        before_step = is_long[:, None] & (ranks <= last[:, None])
        is_close = found.distances <= radius
        row, place = np.nonzero((is_close | before_step | telling) & ~found.differ)
        first, second = found.rows[row], found.near[row, place]
        is_mutual = np.isin(first * total + second, second * total + first)
        ranked = np.stack([first, second, np.where(is_mutual, place, NEIGHBOURS)])
        links.append(ranked[:, is_mutual | is_close[row, place]])
    first, second, place = np.hstack(links)
    families = connected(total, first, second)
    # Where stray links chain many families together, keep only ever closer neighbours that have chosen each other.
    for closest in usual_size / np.array([1, 2, 4]):
        is_kept = (np.bincount(families)[families[first]] <= NEIGHBOURS) | (place < closest)
        first, second, place = first[is_kept], second[is_kept], place[is_kept]
        families = connected(total, first, second)
    return families
