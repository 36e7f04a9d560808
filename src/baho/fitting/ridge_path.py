"""Ridge regression at every penalty from one factorisation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.linear_model import Ridge

from baho.fitting.moments import EPSILON, Floats, Moments, Rows, in_blocks, measure, pool

_WORST_CONDITION = 1e8  # of a Gram matrix with its penalty: solving it loses that many of sixteen digits
_WIDEST_SCALES = 1e12  # the largest ratio of two columns' variances that a shared factorisation resolves


@dataclass(frozen=True)
class Regression:
    """A least-squares problem whose columns are made on demand."""

    columns: Callable[[Rows], Floats]  # a fresh block, columns × rows, with the target as its last column
    width: int  # without the target
    weights: Floats | None

    def blocks(self, rows: Rows) -> Iterator[tuple[Floats, Floats | None]]:
        for block in in_blocks(rows, self.width):
            yield self.columns(block), None if self.weights is None else self.weights[block]

    def moments(self, rows: Rows, *, gram: bool) -> Moments:
        return pool(measure(columns, weights, gram=gram) for columns, weights in self.blocks(rows))


class RidgePath:
    """Ridge fits, on some rows, of any number of leading columns at any penalty.

    The penalty falls on the columns divided by `scale`; the coefficients are those of the columns as given.
    A Gram matrix squares the condition number, so each penalty too small to mend that is solved by an SVD
    instead, as are all where `moments` holds no Gram matrix. Penalty 0 gives the solution of least norm.
    """

    def __init__(self, problem: Regression, rows: Rows, moments: Moments, scale: Floats) -> None:
        self._problem, self._rows, self._moments = problem, rows, moments
        self._live = np.flatnonzero(~moments.constant(len(rows))[:-1])
        self._scale = scale[self._live]

    def solve(self, width: int, alphas: Sequence[float]) -> tuple[Floats, Floats]:
        """Coefficients, as alphas × width, and intercepts."""
        mean = self._moments.mean
        live = self._live[self._live < width]
        coefficients = np.zeros((len(alphas), width))
        if len(live):
            coefficients[:, live] = np.array(list(self._solutions(len(live), alphas))) / self._scale[: len(live)]
        return coefficients, np.array([mean[-1] - row @ mean[:width] for row in coefficients])

    def _solutions(self, count: int, alphas: Sequence[float]) -> Iterator[Floats]:
        quick, careful = self._by_gram(count), None
        for alpha in alphas:
            if quick.resolves(alpha):
                yield quick.solve(alpha)
            else:
                careful = careful or self._by_svd(count)
                yield careful.solve(alpha)

    def _by_gram(self, count: int) -> "_Spectrum":
        live, scale, scatter = self._live[:count], self._scale[:count], self._moments.scatter
        if scatter.ndim == 2:
            values, vectors = np.linalg.eigh(scatter[np.ix_(live, live)] / np.outer(scale, scale))
            return _Spectrum(values, vectors, vectors.T @ (scatter[live, -1] / scale))
        # With more columns than rows, the rows' Gram matrix is the smaller one.
        design, target = self._condensed[:, :count], self._condensed[:, -1]
        if count < len(design):
            values, vectors = np.linalg.eigh(design.T @ design)
            return _Spectrum(values, vectors, vectors.T @ (target @ design))
        values, vectors = np.linalg.eigh(design @ design.T)
        return _Spectrum(values, design.T @ vectors, vectors.T @ target)

    def _by_svd(self, count: int) -> "_Spectrum":
        left, singular, right = linalg.svd(self._condensed[:, :count], full_matrices=False)
        # Centring leaves rounding errors in proportion to the means, which must not pass for a direction.
        offset = np.linalg.norm(self._moments.mean[self._live[:count]] / self._scale[:count])
        noise = EPSILON * max(max(len(self._rows), count) * singular[0], 8 * offset * self._moments.weight**0.5)
        real = singular > noise
        return _Spectrum(singular[real] ** 2, right[real].T, (singular * (self._condensed[:, -1] @ left))[real])

    @cached_property
    def _condensed(self) -> Floats:
        """The centred, scaled columns and target, reduced by QR to no more rows than columns."""
        kept, scale = np.append(self._live, -1), np.append(self._scale, 1.0)
        condensed = np.empty((0, len(kept)))
        for columns, weights in self._problem.blocks(self._rows):
            block = (columns[kept].T - self._moments.mean[kept]) / scale
            condensed = np.vstack([condensed, block if weights is None else block * np.sqrt(weights)[:, None]])
            if len(condensed) > len(kept):
                condensed = np.linalg.qr(condensed, mode="r")
        return condensed


@dataclass(frozen=True)
class _Spectrum:
    values: Floats  # eigenvalues of the Gram matrix
    directions: Floats
    target: Floats  # along each direction

    def resolves(self, alpha: float) -> bool:
        return bool(self.values.max() + alpha < _WORST_CONDITION * (self.values.min() + alpha))

    def solve(self, alpha: float) -> Floats:
        return self.directions @ (self.target / (self.values + alpha))


def ridge_coefficients(
    X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, alphas: Sequence[float]
) -> tuple[Floats, Floats]:
    """What `Ridge(alpha)` fits to a dense matrix: coefficients as alphas × columns, and an intercept for each alpha.

    No alpha's result depends on which others are asked for.
    """
    matrix, target = np.asarray(X), np.asarray(y, dtype=np.float64)
    rows, width = np.arange(len(matrix)), matrix.shape[1]
    problem = Regression(
        lambda block: np.column_stack([matrix[block], target[block]]).T,
        width,
        None if weights is None else np.asarray(weights, dtype=np.float64),
    )
    moments = problem.moments(rows, gram=width < len(rows))
    if not np.isfinite(moments.variance).all():
        raise ValueError("Input contains NaN, infinity or a value too large to square.")
    variances = moments.variance[:-1][~moments.constant(len(rows))[:-1]]
    if len(variances) and variances.max() > _WIDEST_SCALES * variances.min():
        fits = [Ridge(alpha).fit(matrix, target, sample_weight=problem.weights) for alpha in alphas]
        return np.array([fit.coef_ for fit in fits]), np.array([fit.intercept_ for fit in fits])
    return RidgePath(problem, rows, moments, np.ones(width)).solve(width, alphas)
