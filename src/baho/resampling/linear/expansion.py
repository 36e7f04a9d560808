"""Powers and products of columns, made for a few rows at a time."""

from dataclasses import dataclass

import numpy as np

from baho.data.containers import Rows
from baho.data.vectors import Floats
from baho.learners.polynomial import expanded_width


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
