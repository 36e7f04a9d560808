"""Linear fits at several λ to one expansion: solving them, predicting from them, and handing them to scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import StandardScaler

from baho.data.containers import Rows
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import UserCodeError
from baho.learners.learner import Output
from baho.learners.linear.expansion import Expansion, Moments, in_blocks, measure, pool
from baho.learners.linear.logistic import logistic_path, probabilities
from baho.learners.linear.ridge import Regression, RidgePath
from baho.learners.protocols import Estimator


@dataclass(frozen=True, eq=False)
class LinearFits:
    """The coefficients are those of the expanded columns before they are standardised."""

    expansion: Expansion
    coefficients: Floats  # λ × outputs × columns
    intercepts: Floats  # λ × outputs
    converged: Sequence[bool]
    spread: Moments  # of the training rows, unweighted
    scale: Floats
    classes: Rows | None = None  # those that the training rows hold

    def predictions(self, matrix: Floats, rows: Rows, data: Task) -> list[Output]:
        """One for each λ, of some rows of a prepared matrix."""
        expansion = replace(self.expansion, matrix=matrix)
        flat = self.coefficients.reshape(-1, expansion.width)
        scores = np.hstack([flat @ expansion.columns(block) for block in in_blocks(rows, expansion.width)])
        scores += self.intercepts.reshape(-1, 1)
        if not np.isfinite(scores).all():
            raise UserCodeError("it predicted NaN or infinity")
        if self.classes is None:
            return [Output(pred) for pred in scores]
        predictions = []
        for linear in scores.reshape(*self.intercepts.shape, -1):
            aligned = np.zeros((len(data.classes), len(rows)))
            aligned[self.classes] = probabilities(linear)
            pred = self.classes[(linear[0] > 0).view(np.int8) if len(linear) == 1 else linear.argmax(axis=0)]
            predictions.append(
                Output(pred, aligned[1].copy() if data.task == "binary" else aligned.T, is_probability=True)
            )
        return predictions

    def install(self, scaler: StandardScaler | None, learner: Estimator, labels: np.ndarray) -> None:
        """Copies the first λ's solution into a fitted scaler of the powers and the fitted learner after it."""
        powers, centre = self.expansion.powers, np.zeros(self.expansion.width)
        if scaler is not None:
            centre[:powers] = scaler.mean_ = self.spread.mean[:powers]
            scaler.var_, scaler.scale_ = self.spread.variance[:powers].copy(), self.scale[:powers]
            scaler.n_samples_seen_ = round(self.spread.weight)
        slopes, intercepts = self.coefficients[0] * self.scale, self.intercepts[0] + self.coefficients[0] @ centre
        if self.classes is None:
            learner.coef_, learner.intercept_ = slopes[0], intercepts[0]
            return
        order = np.argsort(labels[self.classes])  # scikit-learn sorts the labels
        if len(order) == 2:
            sign = 1 if order[0] == 0 else -1
            learner.coef_, learner.intercept_ = sign * slopes, sign * intercepts
        else:
            learner.coef_, learner.intercept_ = slopes[order], intercepts[order]


def as_regression(expansion: Expansion, data: Task) -> Regression:
    return Regression(lambda rows: expansion.columns(rows, data.y), expansion.width, data.weights)


def fit_ridge(expansion: Expansion, data: Task, rows: Rows, moments: Moments, lambdas: Sequence[float]) -> LinearFits:
    """`moments` are those of `as_regression` on these rows."""
    spread = moments if data.weights is None else _spread(expansion, rows)
    scale = _scale(expansion, spread)
    path = RidgePath(as_regression(expansion, data), rows, moments, scale)
    coefficients, intercepts = map(np.array, zip(*map(path.solve, lambdas), strict=True))
    return LinearFits(expansion, coefficients[:, None], intercepts[:, None], [True] * len(lambdas), spread, scale)


def fit_logistic(expansion: Expansion, data: Task, rows: Rows, lambdas: Sequence[float]) -> LinearFits:
    columns, start = np.ones((1 + expansion.width, len(rows))), 0
    for block in in_blocks(rows, expansion.width):
        columns[1:, start : start + len(block)] = expansion.columns(block)
        start += len(block)
    spread = measure(columns[1:], gram=False)  # which centres them
    scale = _scale(expansion, spread)
    factors = ~spread.constant(len(rows)) / scale
    columns[1:] *= factors[:, None]
    classes, codes = np.unique(data.y[rows], return_inverse=True)
    fits = logistic_path(columns, codes, None if data.weights is None else data.weights[rows], lambdas)
    found = np.array([fit.coefficients for fit in fits])
    coefficients = found[..., 1:] * factors
    intercepts = found[..., 0] - coefficients @ spread.mean
    return LinearFits(expansion, coefficients, intercepts, [fit.converged for fit in fits], spread, scale, classes)


def _spread(expansion: Expansion, rows: Rows) -> Moments:
    return pool(measure(expansion.columns(block), gram=False) for block in in_blocks(rows, expansion.width))


def _scale(expansion: Expansion, spread: Moments) -> Floats:
    """As `StandardScaler` has it for the powers; 1 for the other columns, which are already prepared."""
    if not np.isfinite(spread.variance).all():
        raise UserCodeError("the powers of these numbers are too large to compute")
    scale = np.where(spread.constant(round(spread.weight)), 1.0, np.sqrt(spread.variance))[: expansion.width]
    scale[expansion.powers :] = 1.0
    return scale
