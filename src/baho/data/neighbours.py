"""A neighbour index whose cost grows about linearly: random k-d trees, with an exact search inside each leaf."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from baho.data.containers import Rows
from baho.data.vectors import Floats

SCREENED = 300  # the rows whose neighbours are looked at before all are; also how many are searched at once
FEWEST_COLUMNS = 3  # in fewer, rows lie close together or in line by chance
_LEAF_ROWS = 4_000  # few enough for an exact search
_TREES = 4
_NEARLY_ALL = 0.85  # of the rows; on a map, about half lie in small clumps
NEIGHBOURS = 30  # of each row that are looked at
_APART = 1.5  # times as far; in three dimensions, under half of evenly spread rows have such a step


def leaves(table: Floats, rng: np.random.Generator, rows: Rows | None = None) -> Iterator[Rows]:
    """The leaves of one tree, made as they are asked for. Rows that lie close together mostly share one."""
    rows = np.arange(len(table)) if rows is None else rows
    if len(rows) <= _LEAF_ROWS:
        yield rows
        return
    sample = np.nan_to_num(table[rng.choice(rows, SCREENED)])
    shares = (sample <= np.median(sample, axis=0)).mean(axis=0)
    # Any column that halves the rows about evenly will do, and each tree should cut elsewhere.
    column = int(np.argmin(np.abs(shares - 0.5) + 0.1 * rng.random(len(shares))))
    order = np.argpartition(np.nan_to_num(table[rows, column]), len(rows) // 2)
    halves = [np.sort(rows[half]) for half in np.array_split(order, 2)]
    for side in rng.permutation(2):
        yield from leaves(table, rng, halves[side])


def all_leaves(table: Floats, rng: np.random.Generator) -> Iterator[Rows]:
    """Of several trees, since one tree parts the neighbours that lie across its cuts."""
    for _ in range(1 if len(table) <= _LEAF_ROWS else _TREES):
        yield from leaves(table, rng)


def nearest(points: Floats, queries: Rows, count: int, among: int | None = None) -> Iterator[tuple[Rows, Rows]]:
    """Blocks of the queries, each with its `count` nearest others of the first `among` points, the nearest first."""
    pool = points[:among]
    count, norms = min(count, len(pool) - 1), np.einsum("ij,ij->i", pool, pool)
    for start in range(0, len(queries), SCREENED):
        block = queries[start : start + SCREENED]
        distances = -2 * points[block] @ pool.T
        distances += norms
        in_pool = np.flatnonzero(block < len(pool))
        distances[in_pool, block[in_pool]] = np.inf
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        yield block, np.take_along_axis(near, np.take_along_axis(distances, near, axis=1).argsort(axis=1), axis=1)


def find_clusters(table: Floats) -> Rows:
    """A code for each row, which it shares with neighbours far closer than the next, if nearly all rows have such."""
    alone, rng = np.arange(len(table)), np.random.default_rng(0)
    if table.shape[1] < FEWEST_COLUMNS or len(table) <= NEIGHBOURS:
        return alone
    values = np.ma.masked_invalid(table)
    points = ((values - values.mean(axis=0)) / values.std(axis=0)).filled(0)
    links: list[Rows] = []
    for leaf in all_leaves(points, rng):
        for block, near in nearest(points[leaf], rng.permutation(len(leaf)), NEIGHBOURS):
            distances = np.linalg.norm(points[leaf[near]] - points[leaf[block], None], axis=2)
            steps = distances[:, 1:] - _APART * distances[:, :-1]
            stands_apart = steps.max(axis=1) > 0
            if not links and stands_apart.mean() < _NEARLY_ALL:
                return alone
            row, place = np.nonzero(stands_apart[:, None] & (np.arange(NEIGHBOURS) <= steps.argmax(axis=1)[:, None]))
            links.append(leaf[np.stack([block[row], near[row, place]])])
    return connected(len(table), *np.hstack(links))


def connected(rows: int, first: Rows, second: Rows) -> Rows:
    """A code for each row, which rows that are linked, however indirectly, share."""
    links = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(rows, rows))
    return np.asarray(csgraph.connected_components(links, directed=False)[1], dtype=np.intp)
