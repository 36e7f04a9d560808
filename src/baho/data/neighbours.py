"""A neighbour index whose cost grows about linearly: random k-d trees, with an exact search inside each leaf."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph

from baho.data.containers import Rows
from baho.data.vectors import Floats

LEAF_ROWS = 4_000
_TREES = 4
_QUERIES_AT_ONCE = 500


def leaves(table: Floats, rng: np.random.Generator, rows: Rows | None = None) -> Iterator[Rows]:
    """The leaves of one tree, made as they are asked for. Rows that lie close together mostly share one."""
    rows = np.arange(len(table)) if rows is None else rows
    if len(rows) <= LEAF_ROWS:
        yield rows
        return
    sample = np.nan_to_num(table[rng.choice(rows, 200)])
    shares = (sample <= np.median(sample, axis=0)).mean(axis=0)
    column = int(np.argmin(np.abs(shares - 0.5) + 0.1 * rng.random(len(shares))))
    order = np.argpartition(np.nan_to_num(table[rows, column]), len(rows) // 2)
    halves = [np.sort(rows[half]) for half in np.array_split(order, 2)]
    for side in rng.permutation(2):
        yield from leaves(table, rng, halves[side])


def all_leaves(table: Floats, rng: np.random.Generator) -> Iterator[Rows]:
    """Of several trees, since one tree parts the neighbours that lie across its cuts."""
    for _ in range(1 if len(table) <= LEAF_ROWS else _TREES):
        yield from leaves(table, rng)


def nearest(points: Floats, queries: Rows, count: int) -> Iterator[tuple[Rows, Rows]]:
    """Blocks of the queries, each with its `count` nearest other points, the nearest first."""
    count, norms = min(count, len(points) - 1), np.einsum("ij,ij->i", points, points)
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        block = queries[start : start + _QUERIES_AT_ONCE]
        distances = -2 * points[block] @ points.T
        distances += norms
        distances[np.arange(len(block)), block] = np.inf
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        yield block, np.take_along_axis(near, np.take_along_axis(distances, near, axis=1).argsort(axis=1), axis=1)


def connected(rows: int, first: Rows, second: Rows) -> Rows:
    """A code for each row, which rows that are linked, however indirectly, share."""
    links = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(rows, rows))
    return np.asarray(csgraph.connected_components(links, directed=False)[1], dtype=np.intp)
