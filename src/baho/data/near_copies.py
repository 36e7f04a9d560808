"""Families of rows that are almost the same, as after augmentation with noise, or repeat visits of one customer.

As in record linkage, each column's scale is learned from the closest pairs, and the distance is the negative log
likelihood of a Cauchy, so that a few columns that differ hide no copy. The sign of near copies is a radius within which
neighbours share their target, while the next ones lie much farther off and do not.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from baho.data.containers import Rows
from baho.data.neighbours import all_leaves, connected, leaves, nearest
from baho.data.vectors import Floats

_FEWEST_ROWS, _FEWEST_COLUMNS = 60, 3
_CANDIDATES, _NEIGHBOURS, _NEXT = 40, 24, 3
_SCREENED, _ROUNDS = 300, 3
_LEAST_SHARE = 0.08  # of the rows, that must have a near copy
_FEWEST_DIFFERENCES = 12  # in the target, that the next neighbours must lead one to expect
_SHARES_TARGET = 0.15  # how much near copies may differ in the target, as a share of how much the next neighbours do
_LEAST_GAP = 1.5  # between the two heaps, in usual steps, beyond what picking the closest pairs explains
_LARGEST_FAMILY = 0.1


@dataclass(frozen=True)
class _Neighbours:
    """Some rows' neighbours, the closest first. Axes: row and neighbour."""

    rows: Rows
    near: Rows
    distances: Floats
    differences: Floats  # in the target

    @cached_property
    def steps(self) -> Floats:
        """From each neighbour to the next. Where rows are spread smoothly, these are exponential with mean 1."""
        steps = np.diff(self.distances, axis=1) * np.arange(1, self.near.shape[1])
        usual = np.maximum(np.median(steps, axis=1), np.median(steps)) / np.log(2)
        return np.asarray(steps / np.maximum(usual, 1e-9)[:, None])

    def within(self, radius: float) -> tuple[Rows, Rows]:
        """The rows that have some neighbours within the radius, and others beyond it; and how many within."""
        counts = (self.distances <= radius).sum(axis=1)
        rows = np.flatnonzero((counts > 0) & (counts <= self.near.shape[1] - _NEXT))
        return rows, counts[rows]

    def observed_and_expected(self, radius: float) -> tuple[float, float]:
        """How much the nearest neighbours within the radius differ in the target, and how much those beyond it do."""
        rows, counts = self.within(radius)
        sums = np.cumsum(self.differences[rows], axis=1)
        inside, beyond = (sums[np.arange(len(rows)), last - 1] for last in (counts, counts + _NEXT))
        return float((inside / counts).sum()), float((beyond - inside).sum() / _NEXT)


@dataclass(frozen=True)
class _Space:
    table: Floats
    ordered: np.ndarray
    target: Floats
    has_classes: bool
    centre: Floats
    spread: Floats

    def values(self, rows: Rows) -> Floats:
        """Standardised, with long tails drawn in. A gap is a value of its own."""
        standard = np.arcsinh((self.table[rows] - self.centre) / self.spread)
        return np.nan_to_num(np.where(self.ordered, standard, self.table[rows]), nan=-4.0)

    def apart(self, first: Floats, second: Floats) -> Floats:
        return np.where(self.ordered, np.abs(first - second), first != second)

    def neighbours(self, leaf: Rows, queries: Rows, scale: Floats) -> _Neighbours:
        values, spots = self.values(leaf), np.random.default_rng(0).normal(size=(997, 3)) / 3
        # For the search, each level of a category is a random point, and no column outweighs the rest by much.
        weights = 1 / np.maximum(scale, np.median(scale))
        levels = [weights[at] * spots[values[:, at].astype(int) % len(spots)] for at in np.flatnonzero(~self.ordered)]
        parts = []
        for block, near in nearest(np.hstack([(values * weights)[:, self.ordered], *levels]), queries, _CANDIDATES):
            distances = np.log1p((self.apart(values[near], values[block, None]) / scale) ** 2).sum(axis=2)
            order = distances.argsort(axis=1, kind="stable")[:, :_NEIGHBOURS]
            parts.append(
                (leaf[block], leaf[np.take_along_axis(near, order, 1)], np.take_along_axis(distances, order, 1))
            )
        rows, near, distances = map(np.concatenate, zip(*parts, strict=True))
        differences = np.abs(self.target[near] - self.target[rows, None])
        return _Neighbours(rows, near, distances, np.minimum(differences, 1) if self.has_classes else differences)


def find_families(table: Floats, ordered: np.ndarray, target: Floats, *, has_classes: bool) -> Rows | None:
    """A code for each of some distinct rows, or None where there is no sign of near copies.

    `ordered` marks the columns that hold quantities, and not the codes of categories.
    """
    if len(table) < _FEWEST_ROWS or table.shape[1] < _FEWEST_COLUMNS:
        return None
    rng = np.random.default_rng(0)
    leaf = next(leaves(table, rng))
    sample = np.ma.masked_invalid(table[leaf])
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(1).clip(1e-60)
    values = target if has_classes else 3 * rankdata(target) / len(target)  # so that random rows differ by about 1
    space = _Space(table, ordered, values, has_classes, centre, spread)
    queries, scale = rng.permutation(len(leaf))[:_SCREENED], np.full(table.shape[1], 0.3)
    screened = space.neighbours(leaf, queries, scale)
    for _ in range(_ROUNDS):
        closest = np.argsort(screened.distances[:, 0] + 1e9 * (screened.differences[:, 0] > 0.1))[: len(queries) // 2]
        apart = space.apart(space.values(screened.rows[closest]), space.values(screened.near[closest, 0]))
        scale = np.where(ordered, 2 * np.quantile(apart, 0.75, axis=0), 2 * apart.mean(axis=0)).clip(0.01)
        screened = space.neighbours(leaf, queries, scale)
    radius = _radius(screened)
    if radius is None and not has_classes:  # equal numbers are so strong a sign that they need no gap
        radius = _radius(replace(screened, differences=np.sign(screened.differences)), needs_gap=False)
    if radius is None:
        return None
    return _link(space, scale, screened, radius, rng)


def _radius(screened: _Neighbours, *, needs_gap: bool = True) -> float | None:
    """The radius that parts the near heap from the rest, if there are two."""
    levels = np.linspace(_LEAST_SHARE, 1, 24)
    best, most = None, 0.0
    for radius in np.unique([np.quantile(screened.distances[:, place], levels) for place in (0, 1, 3, 7)]):
        rows, counts = screened.within(radius)
        observed, expected = screened.observed_and_expected(radius)
        share = len(rows) / len(screened.rows)
        if share < _LEAST_SHARE or expected < _FEWEST_DIFFERENCES or observed > 2 * _SHARES_TARGET * expected:
            continue
        gap = np.median(screened.steps[rows, counts - 1]) - np.log(2 / share)
        is_sign = observed <= _SHARES_TARGET * expected and gap >= _LEAST_GAP
        is_sign |= gap >= 3 * _LEAST_GAP or not needs_gap
        if is_sign and (merit := (expected - 3 * observed) * np.mean(counts) ** 0.25) > most:
            best, most = float(radius), merit
    return best


def _link(space: _Space, scale: Floats, screened: _Neighbours, radius: float, rng: np.random.Generator) -> Rows:
    """Rows that share the target and lie within the radius; or a little beyond it, but before a large step."""
    rows, counts = screened.within(radius)
    alike = np.quantile(screened.differences[rows, 0], 0.85)
    farther, total = np.median(screened.distances[rows, counts]), len(space.table)
    links = []
    # At the first ranks, an equal target may be too common for chance, however far off the neighbour is.
    equal = (screened.differences == 0).mean(axis=0)
    telling = np.logical_and.accumulate(equal > 1.5 * equal[-8:].mean() + 0.02) & (not space.has_classes)
    for leaf in all_leaves(space.table, rng):
        found = space.neighbours(leaf, np.arange(len(leaf)), scale)
        size = np.where(found.steps.max(axis=1) > 4, np.diff(found.distances, axis=1).argmax(axis=1) + 1, 0)
        before_step = np.arange(found.near.shape[1]) < np.minimum(size, 2 * np.quantile(counts, 0.9))[:, None]
        row, place = np.nonzero(((found.distances <= radius) | before_step | telling) & (found.differences <= alike))
        pairs, mirrored = (
            found.rows[row] * total + found.near[row, place],
            found.near[row, place] * total + found.rows[row],
        )
        links.append(pairs[np.isin(pairs, mirrored) | (found.distances[row, place] <= (radius + farther) / 2)])
    families = connected(total, *np.divmod(np.concatenate(links), total))
    too_large = np.bincount(families)[families] > _LARGEST_FAMILY * total
    return np.where(too_large, total + np.arange(total), families)
