"""Ridge regression at every penalty from one factorisation."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from sklearn.linear_model import Ridge

from baho.data.containers import Features, Rows
from baho.data.vectors import Floats
from baho.errors import UserCodeError, user_code
from baho.learners.editing.recipes import chosen_params
from baho.learners.linear.expansion import EPSILON, GRAM_ROWS, Moments, in_blocks, measure, pool
from baho.learners.protocols import Estimator

_WORST_CONDITION = 1e8  # of a Gram matrix with its penalty: solving it loses that many of sixteen digits
_MOST_COLUMNS = 2_000  # their Gram matrix takes 32 MB
_WIDEST_SCALES = 1e12  # the largest ratio of two columns' variances that a shared factorisation resolves


@dataclass(frozen=True)
class Regression:
    """A least-squares problem whose columns are made on demand."""

    columns: Callable[[Rows], Floats]  # a fresh block, columns × rows, with the target as its last column
    width: int  # without the target
    weights: Floats | None

    def blocks(self, rows: Rows, *, tall: int = 1) -> Iterator[tuple[Floats, Floats | None]]:
        for block in in_blocks(rows, self.width, tall * GRAM_ROWS):
            yield self.columns(block), None if self.weights is None else self.weights[block]

    def moments(self, rows: Rows, *, gram: bool) -> Moments:
        return pool(measure(columns, weights, gram=gram) for columns, weights in self.blocks(rows))


class RidgePath:
    """One least-squares problem, solved for any penalty. No penalty's result depends on which others are asked for.

    The penalty falls on the columns divided by `scale`; the coefficients are those of the columns as given.
    A Gram matrix squares the condition number, so each penalty too small to mend that is solved by an SVD.
    """

    def __init__(self, problem: Regression, rows: Rows, moments: Moments, scale: Floats) -> None:
        live = np.flatnonzero(~moments.constant(len(rows))[:-1])
        self._factors = _Factors(problem, rows, moments, live, scale[live])

    def solve(self, alpha: float) -> tuple[Floats, float]:
        """The coefficients and the intercept. Penalty 0 gives the solution of least norm."""
        factors = self._factors
        coefficients = np.zeros(factors.problem.width)
        if len(factors.live):
            coefficients[factors.live] = factors.solve(alpha) / factors.scale
        return coefficients, factors.moments.mean[-1] - coefficients @ factors.moments.mean[:-1]


class _Tridiagonal:
    """A Gram matrix rotated to tridiagonal form, which any penalty keeps.

    From 500 columns up, it takes a third of the time of `eigh`.
    """

    def __init__(self, gram: Floats, target: Floats) -> None:
        packed, self._diagonal, self._beside, self._factors, _ = lapack.dsytrd(gram, lower=1, lwork=32 * len(gram))
        self._reflectors = np.asfortranarray(packed[1:, :-1])
        self._target = self._turned(target, "T")
        self._least, self._most = (
            linalg.eigvalsh_tridiagonal(self._diagonal, self._beside, select="i", select_range=(end, end))[0]
            for end in (0, len(gram) - 1)
        )

    def resolves(self, alpha: float) -> bool:
        return bool(self._most + alpha < _WORST_CONDITION * (self._least + alpha))

    def solve(self, alpha: float) -> Floats:
        if len(self._target) == 1:
            return np.asarray(self._target / (self._diagonal + alpha))
        return self._turned(lapack.dptsv(self._diagonal + alpha, self._beside, self._target)[2], "N")

    def _turned(self, vector: Floats, way: str) -> Floats:
        if len(vector) == 1:
            return vector
        return np.append(vector[0], lapack.dormqr("L", way, self._reflectors, self._factors, vector[1:, None], 1)[0])


@dataclass(frozen=True)
class _Factors:
    problem: Regression
    rows: Rows
    moments: Moments
    live: Rows  # the columns that vary
    scale: Floats

    def solve(self, alpha: float) -> Floats:
        if not self._gram.resolves(alpha):
            left, singular, right = self._svd
            return np.asarray(singular / (singular**2 + alpha) * (self._condensed[1] @ left) @ right)
        return self._gram.solve(alpha) @ self._condensed[0] if self._is_wide else self._gram.solve(alpha)

    @property
    def _is_wide(self) -> bool:
        return self.moments.scatter.ndim == 1

    @cached_property
    def _gram(self) -> _Tridiagonal:
        if self._is_wide:  # with more columns than rows, the rows' Gram matrix is the smaller one
            design, target = self._condensed
            return _Tridiagonal(design @ design.T, target)
        scatter = self.moments.scatter[self.live] / self.scale[:, None]
        return _Tridiagonal(scatter.take(self.live, axis=1) / self.scale, scatter[:, -1])

    @cached_property
    def _svd(self) -> tuple[Floats, Floats, Floats]:
        left, singular, right = linalg.svd(self._condensed[0], full_matrices=False)
        # Centring leaves rounding errors in proportion to the means, which must not pass for a direction.
        offset = np.linalg.norm(self.moments.mean[self.live] / self.scale) * self.moments.weight**0.5
        real = singular > EPSILON * max(max(len(self.rows), len(self.live)) * singular[0], 8 * offset)
        return left[:, real], singular[real], right[real]

    @cached_property
    def _condensed(self) -> tuple[Floats, Floats]:
        """The centred, scaled columns and the target, reduced by QR to no more rows than columns."""
        kept, scale = np.append(self.live, -1), np.append(self.scale, 1.0)
        condensed = np.empty((0, len(kept)))
        for columns, weights in self.problem.blocks(self.rows, tall=4):
            block = (columns[kept].T - self.moments.mean[kept]) / scale
            condensed = np.vstack([condensed, block if weights is None else block * np.sqrt(weights)[:, None]])
            if len(condensed) > len(kept):
                condensed = linalg.qr(condensed, mode="raw")[1]
        return condensed[:, :-1], condensed[:, -1]


def is_plain_ridge(estimator: Estimator) -> bool:
    if type(estimator) is not Ridge or not isinstance(estimator.alpha, int | float):
        return False
    return estimator.alpha >= 0 and chosen_params(estimator).keys() <= {"alpha", "random_state"}


def suits_solver(X: Features) -> bool:
    is_matrix = isinstance(X, np.ndarray) and X.dtype == float and X.ndim == 2
    return is_matrix and 0 < X.shape[1] <= _MOST_COLUMNS and bool(np.isfinite(X).all())


class RidgeSolver:
    """Fits `Ridge(alpha)` to one dense matrix, for one alpha after another."""

    def __init__(self, X: Floats, y: Floats, weights: Floats | None) -> None:
        self.X, self._y, self._weights = X, y, weights
        self.seconds = 0.0  # spent so far, nearly all on the first alpha

    def fitted(self, alpha: float) -> Estimator:
        started, ridge = time.perf_counter(), Ridge(alpha)
        if self._path is None:
            with user_code():
                ridge.fit(self.X, self._y, sample_weight=self._weights)
        else:
            ridge.coef_, ridge.intercept_ = self._path.solve(float(alpha))
        self.seconds += time.perf_counter() - started
        return ridge

    @cached_property
    def _path(self) -> RidgePath | None:
        """None where the columns' scales differ too much."""
        X, y, rows, width = self.X, self._y, np.arange(len(self.X)), self.X.shape[1]
        problem = Regression(lambda block: np.column_stack([X[block], y[block]]).T, width, self._weights)
        moments = problem.moments(rows, gram=width < len(rows))
        if not np.isfinite(moments.variance).all():
            raise UserCodeError("its input holds NaN, infinity or a value too large to square")
        variances = moments.variance[:-1][~moments.constant(len(rows))[:-1]]
        if len(variances) and variances.max() > _WIDEST_SCALES * variances.min():
            return None
        return RidgePath(problem, rows, moments, np.ones(width))
