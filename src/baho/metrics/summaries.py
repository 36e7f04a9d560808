"""Small summaries that add up over pieces of the rows. Every estimate is made from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from baho.data.vectors import Floats


@dataclass(frozen=True)
class Confusion:
    """Truth by prediction."""

    weight: Floats
    squares: Floats  # the sums of the squared weights, which set the variance
    rows: Floats

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(self.weight + other.weight, self.squares + other.squares, self.rows + other.rows)

    @cached_property
    def support(self) -> Floats:
        """The weight of each true class."""
        return np.asarray(self.weight.sum(axis=1))

    @cached_property
    def effective_rows(self) -> Floats:
        """For each true class, the number of equal rows that would tell as much as its weighted ones (Kish)."""
        return np.nan_to_num(ratio(self.support**2, self.squares.sum(axis=1)))


@dataclass(frozen=True)
class Mean:
    """The weighted mean of a value that each row has."""

    value: float
    variance: float  # of the mean
    largest: float  # the most that one row adds to it
    effective_rows: float


def mean_of(pieces: Iterable[tuple[Floats, Floats | None, Floats | None]]) -> Mean:
    """From pieces of (values, weights, copies)."""
    sums, largest, centre = np.zeros(5), 0.0, None
    for values, weights, copies in pieces:
        if centre is None:  # summing about a near centre keeps the variance precise, and a constant's at 0
            centre = float(values[0] if values[0] == values[-1] else values.mean())
        offsets = values - centre
        if weights is None:
            total = offsets.sum()
            sums += np.array([len(values), total, len(values), total, offsets @ offsets])
        else:
            mass = weights if copies is None else weights * copies
            squares = mass * weights
            sums += (mass.sum(), mass @ offsets, squares.sum(), squares @ offsets, squares @ offsets**2)
        largest = max(largest, (values if weights is None else values * weights).max())
    weight, total, squares_sum, first, second = sums.tolist()
    if centre is None or weight == 0:
        return Mean(np.nan, np.nan, np.nan, 0.0)
    shift = total / weight
    variance = max(second - 2 * shift * first + shift * shift * squares_sum, 0.0) / weight**2
    return Mean(centre + shift, variance, float(largest / weight), round(weight**2 / squares_sum, 9))


def ratio(top: Floats, bottom: Floats) -> Floats:
    """A quotient that is NaN where the divisor is 0."""
    return top / np.where(bottom == 0, np.nan, bottom)
