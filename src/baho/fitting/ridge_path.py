"""Ridge regression at every penalty from one factorisation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.linear_model import Ridge

from baho.data.kinds import Rows
from baho.data.vectors import Floats
from baho.fitting.moments import EPSILON, Moments, in_blocks, measure, pool

_WORST_CONDITION = 1e8  # of a Gram matrix with its penalty: solving it loses that many of sixteen digits
_WIDEST_SCALES = 1e12  # the largest ratio of two columns' variances that a shared factorisation resolves


@dataclass(frozen=True)
class Regression:
    """A least-squares problem whose columns are made on demand."""

    columns: Callable[[Rows], Floats]  # a fresh block, columns × rows, with the target as its last column
    width: int  # without the target
    weights: Floats | None

    def blocks(self, rows: Rows, *, tall: int = 1) -> Iterator[tuple[Floats, Floats | None]]:
        for block in in_blocks(rows, self.width, tall):
            yield self.columns(block), None if self.weights is None else self.weights[block]

    def moments(self, rows: Rows, *, gram: bool) -> Moments:
        return pool(measure(columns, weights, gram=gram) for columns, weights in self.blocks(rows))


def ridge_path(
    problem: Regression, rows: Rows, moments: Moments, scale: Floats, alphas: Sequence[float]
) -> tuple[Floats, Floats]:
    """Coefficients, as alphas × columns, and intercepts. Penalty 0 gives the solution of least norm.

    The penalty falls on the columns divided by `scale`; the coefficients are those of the columns as given.
    A Gram matrix squares the condition number, so each penalty too small to mend that is solved by an SVD.
    """
    live = np.flatnonzero(~moments.constant(len(rows))[:-1])
    coefficients = np.zeros((len(alphas), problem.width))
    if len(live):
        factors = _Factors(problem, rows, moments, live, scale[live])
        for row, alpha in zip(coefficients, alphas, strict=True):
            spectrum = factors.by_gram if factors.by_gram.resolves(alpha) else factors.by_svd
            row[live] = spectrum.solve(alpha) / scale[live]
    return coefficients, np.array([moments.mean[-1] - row @ moments.mean[:-1] for row in coefficients])


@dataclass(frozen=True)
class _Spectrum:
    values: Floats  # eigenvalues of the Gram matrix
    directions: Floats
    target: Floats  # along each direction

    def resolves(self, alpha: float) -> bool:
        return bool(self.values.max() + alpha < _WORST_CONDITION * (self.values.min() + alpha))

    def solve(self, alpha: float) -> Floats:
        return self.directions @ (self.target / (self.values + alpha))


@dataclass(frozen=True)
class _Factors:
    problem: Regression
    rows: Rows
    moments: Moments
    live: Rows  # the columns that vary
    scale: Floats

    @cached_property
    def by_gram(self) -> _Spectrum:
        scatter = self.moments.scatter
        if scatter.ndim == 2:
            values, vectors = np.linalg.eigh(scatter[np.ix_(self.live, self.live)] / np.outer(self.scale, self.scale))
            return _Spectrum(values, vectors, vectors.T @ (scatter[self.live, -1] / self.scale))
        # With more columns than rows, the rows' Gram matrix is the smaller one.
        design, target = self._condensed
        values, vectors = np.linalg.eigh(design @ design.T)
        return _Spectrum(values, design.T @ vectors, vectors.T @ target)

    @cached_property
    def by_svd(self) -> _Spectrum:
        design, target = self._condensed
        left, singular, right = linalg.svd(design, full_matrices=False)
        # Centring leaves rounding errors in proportion to the means, which must not pass for a direction.
        offset = np.linalg.norm(self.moments.mean[self.live] / self.scale) * self.moments.weight**0.5
        real = singular > EPSILON * max(max(len(self.rows), len(self.live)) * singular[0], 8 * offset)
        return _Spectrum(singular[real] ** 2, right[real].T, (singular * (target @ left))[real])

    @cached_property
    def _condensed(self) -> tuple[Floats, Floats]:
        """The centred, scaled columns and the target, reduced by QR to no more rows than columns."""
        kept, scale = np.append(self.live, -1), np.append(self.scale, 1.0)
        condensed = np.empty((0, len(kept)))
        for columns, weights in self.problem.blocks(self.rows, tall=4):
            block = (columns[kept].T - self.moments.mean[kept]) / scale
            condensed = np.vstack([condensed, block if weights is None else block * np.sqrt(weights)[:, None]])
            if len(condensed) > len(kept):
                condensed = np.linalg.qr(condensed, mode="r")
        return condensed[:, :-1], condensed[:, -1]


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
    return ridge_path(problem, rows, moments, np.ones(width), alphas)
