"""Powers and products of columns, with their means and Gram matrices, made a block of rows at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import comb

import numpy as np
from numpy.typing import NDArray

from baho.data.containers import Rows
from baho.data.vectors import Floats

EPSILON = float(np.finfo(np.float64).eps)
_BLOCK_CELLS = 2**16  # 512 KB, which stays in a core's own cache
GRAM_ROWS = 1024  # with fewer, adding up the blocks' Gram matrices costs more than making them


def expanded_width(columns: int, degree: int) -> int:
    return comb(columns + degree, degree) - 1


@dataclass(frozen=True, eq=False)
class Expansion:
    """The first `numbers` columns of a matrix expanded, in the order of `PolynomialFeatures`; then the rest."""

    matrix: Floats  # rows × columns
    numbers: int
    degree: int

    @property
    def powers(self) -> int:
        return expanded_width(self.numbers, self.degree)

    @property
    def width(self) -> int:
        return self.powers + int(self.matrix.shape[1]) - self.numbers

    def columns(self, rows: Rows, last: Floats | None = None) -> Floats:
        """Columns × rows, with `last` as one more column if it is given."""
        given = self.matrix.take(rows, axis=0).T
        block = np.empty((self.width + (last is not None), len(rows)))
        block[: self.numbers], block[self.powers : self.width] = given[: self.numbers], given[self.numbers :]
        if last is not None:
            block[-1] = last[rows]
        # Each number multiplies the terms of one degree less that hold no earlier number.
        starts, end = list(range(self.numbers)), self.numbers
        for _ in range(1, self.degree):
            lower_end = end
            for number, start in enumerate(starts):
                starts[number], end = end, end + lower_end - start
                np.multiply(block[start:lower_end], block[number], out=block[starts[number] : end])
        return block


def in_blocks(rows: Rows, width: int, fewest: int = 256) -> Iterator[Rows]:
    step = max(fewest, _BLOCK_CELLS // max(width, 1))
    return (rows[start : start + step] for start in range(0, len(rows), step))


@dataclass(frozen=True)
class Moments:
    """`scatter` holds sums of products about the mean: a Gram matrix, or only its diagonal."""

    weight: float
    mean: Floats
    scatter: Floats

    @property
    def variance(self) -> Floats:
        return (self.scatter if self.scatter.ndim == 1 else self.scatter.diagonal()) / self.weight

    def constant(self, rows: int) -> NDArray[np.bool_]:
        """The columns whose spread is no more than rounding, by the rule of `StandardScaler`."""
        return np.asarray(self.variance <= (rows * EPSILON * self.mean) ** 2)


def measure(columns: Floats, weights: Floats | None = None, *, gram: bool) -> Moments:
    """The moments of one block, laid out as columns × rows. The block is overwritten."""
    weight = float(columns.shape[1] if weights is None else weights.sum())
    mean = columns @ (np.ones(columns.shape[1]) if weights is None else weights) / (weight or 1.0)
    columns -= mean[:, None]
    if weights is not None:
        columns *= np.sqrt(weights)
    return Moments(weight, mean, columns @ columns.T if gram else np.einsum("ij,ij->i", columns, columns))


def pool(parts: Iterable[Moments]) -> Moments:
    """The moments of all the parts' rows. Nothing is subtracted, so no digits are lost to outliers."""
    weights, means, scatter = [], [], None
    for part in parts:
        weights.append(part.weight)
        means.append(part.mean)
        scatter = part.scatter.copy() if scatter is None else np.add(scatter, part.scatter, out=scatter)
    assert scatter is not None, "there is at least one part"
    between = measure(np.column_stack(means), np.array(weights), gram=scatter.ndim == 2)
    scatter += between.scatter
    return Moments(between.weight, between.mean, scatter)
