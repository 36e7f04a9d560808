"""The linear models that `select` chooses among, and the path that solves every λ of one degree at once."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, TypeVar

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from baho.data.containers import Features, Rows, take_rows
from baho.data.splits import Fold
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import UserCodeError
from baho.learners.editing.recipes import chosen_params
from baho.learners.estimators import calls
from baho.learners.estimators.adapter import EstimatorLearner
from baho.learners.learner import BaseLearner, Fingerprint, Output, Solution
from baho.learners.linear.expansion import Expansion, Moments, expanded_width, pool
from baho.learners.linear.fits import LinearFits, as_regression, fit_logistic, fit_ridge
from baho.learners.linear.power_sums import moments_by_sums
from baho.learners.named import preprocessing_for
from baho.learners.preprocessing import as_arrays, chain, to_dense
from baho.learners.protocols import Estimator
from baho.learners.wrappers import find_learner

_SOLVER_SETTINGS = {"alpha", "C", "copy_X", "max_iter", "n_jobs", "random_state", "solver", "tol", "verbose"}
T = TypeVar("T")


def is_ridge_or_logistic(estimator: Estimator) -> bool:
    return type(estimator) in (LinearRegression, LogisticRegression, Ridge)


def penalty_setting(learner: Estimator, strength: float) -> dict[str, float]:
    if isinstance(learner, LogisticRegression):
        return {"C": 1 / strength if strength else inf}
    return {"alpha": strength}


def penalised(learner: Estimator, strength: float) -> Estimator:
    """The learner with λ·Σθ² for its penalty. `Ridge(alpha=0)` is unsafe on collinear columns, so it is never made."""
    if isinstance(learner, LogisticRegression) or (strength and isinstance(learner, Ridge)):
        changed = copy(learner)  # set_params would take as long as solving for this λ
        vars(changed).update(penalty_setting(learner, strength))
        return changed
    kept = {"fit_intercept": learner.fit_intercept, "positive": learner.positive}
    return Ridge(strength, **kept) if strength else LinearRegression(**kept)


@dataclass(frozen=True, eq=False)
class Polynomials:
    """One table's family of models, by degree and λ."""

    base: EstimatorLearner  # the name "linear", or a bare linear estimator
    data: Task

    @cached_property
    def learner(self) -> Estimator:
        return find_learner(self.base.estimator).part

    @cached_property
    def numbers(self) -> int:
        """How many columns are raised to powers. They are the first that `prepare` gives."""
        return len(self.data.columns("number"))

    @cached_property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.data.X) or self.data.columns("text"))

    @cached_property
    def is_complete(self) -> bool:
        """Whether all columns are finite numbers, which need no preparing."""
        frame = self.data.frame
        if frame is None or not 0 < self.numbers == frame.shape[1]:
            return False
        return bool(np.isfinite(frame.to_numpy(dtype=float, na_value=np.nan)).all())

    def width(self, degree: int) -> int:
        return expanded_width(self.numbers, degree)

    @property
    def has_path(self) -> bool:
        """Whether the columns are dense, and the learner's settings leave it plain ridge or logistic regression."""
        chosen = chosen_params(self.learner)
        return not self.is_sparse and chosen.keys() <= _SOLVER_SETTINGS and chosen.get("solver") != "liblinear"

    @cached_property
    def prepare(self) -> Estimator:
        """The preprocessing of a named model, but for the scaling of numbers, which comes after their powers."""
        prepare = clone(self.base.estimator[0]) if self.base.name else preprocessing_for(self.learner, self.data)
        if not self.numbers:
            return prepare
        if not isinstance(prepare, ColumnTransformer):
            return chain(prepare[:-1])
        (name, steps, columns), *others = prepare.transformers
        return prepare.set_params(transformers=[(name, chain(steps[:-1]), columns), *others])

    def model(self, degree: int, strength: float) -> EstimatorLearner:
        steps = [("prepare", self.prepare), *self._expansion(degree), ("model", penalised(self.learner, strength))]
        estimator = as_arrays(Pipeline(steps))
        return EstimatorLearner.of(estimator, self.base.label, "linear")

    def _expansion(self, degree: int) -> list[tuple[str, Estimator]]:
        if not self.numbers:
            return []
        steps = [("powers", PolynomialFeatures(degree, include_bias=False)), ("scale", StandardScaler())]
        if self.is_complete:
            return steps
        dense = [("dense", to_dense())] if self.is_sparse else []
        branch = ("numbers", Pipeline([*dense, *steps]), list(range(self.numbers)))
        return [("expand", ColumnTransformer([branch], remainder="passthrough", sparse_threshold=int(self.is_sparse)))]


@dataclass(frozen=True, eq=False)
class LinearPath:
    family: Polynomials
    folds: Sequence[Fold]
    seed: int
    threads: int = 1
    _grams: dict[tuple[int, int], Moments] = field(default_factory=dict)  # by degree and cell
    _prepared: dict[Fold, Floats] = field(default_factory=dict)

    def solve(self, degree: int, lambdas: Sequence[float], folds: Sequence[Fold], scored: int) -> list[list[Solution]]:
        """For each fold, the outputs at each λ: of its validation rows, and of its last `scored` training rows."""
        data = self.family.data

        def on_fold(fold: Fold) -> list[Solution]:
            try:
                matrix = self._prepare(fold)
                fits = self._solve(matrix, fold.train, degree, lambdas)
                validation = fits.predictions(matrix, fold.validation, data)
                training = fits.predictions(matrix, fold.train[-scored:], data)
            except (UserCodeError, np.linalg.LinAlgError) as error:
                return [Solution(failure=str(error))] * len(lambdas)
            return list(map(Solution, validation, training, fits.converged))

        self._share_grams(degree)
        return self._map(on_fold, folds)

    def fit(self, degree: int, strength: float, training: Task) -> "_PathFit":
        """One model on some of the table's rows.

        The pipeline's last steps learn their shapes from a few rows and are then given the path's figures,
        so that the expansion of all the rows is never held.
        """
        data = self.family.data
        rows = np.searchsorted(data.rows, training.rows)
        model = calls.seeded_clone(self.family.model(degree, strength).estimator, self.seed)
        y = calls.target(model, training)
        prepared = calls.fit_transform(model[0], training.X, y)
        matrix = np.zeros((len(data), prepared.shape[1]))
        matrix[rows] = prepared
        try:
            fits = self._solve(self._table if self.family.is_complete else matrix, rows, degree, [strength])
        except np.linalg.LinAlgError as error:
            raise UserCodeError(str(error)) from error
        few = np.unique(training.y, return_index=True)[1] if data.classes else np.arange(2)
        model[1:].fit(matrix[rows[few]], y[few])
        fits.install(_scaler_of(model), model[-1], calls.class_labels(model, training))
        return _PathFit(model, fits)

    def _prepare(self, fold: Fold) -> Floats:
        """The table as numbers, by steps that were fitted on the fold's training rows."""
        if self.family.is_complete:
            return self._table
        if fold not in self._prepared:
            data, step = self.family.data, calls.seeded_clone(self.family.prepare, self.seed)
            training = data.take(fold.train)
            prepared = calls.fit_transform(step, training.X, calls.target(self.family.learner, training))
            matrix = np.zeros((len(data), prepared.shape[1]))
            matrix[fold.train], matrix[fold.validation] = (
                prepared,
                calls.transform(step, take_rows(data.X, fold.validation)),
            )
            self._prepared[fold] = matrix
        return self._prepared[fold]

    def _solve(self, matrix: Floats, rows: Rows, degree: int, lambdas: Sequence[float]) -> LinearFits:
        data, expansion = self.family.data, Expansion(matrix, self.family.numbers, degree)
        if data.classes:
            return fit_logistic(expansion, data, rows, lambdas)
        problem = as_regression(expansion, data)
        if not self.family.is_complete or expansion.width >= len(rows):
            return fit_ridge(expansion, data, rows, problem.moments(rows, gram=expansion.width < len(rows)), lambdas)
        sizes = np.bincount(self._cells)
        whole = (sizes > 0) & (np.bincount(self._cells[rows], minlength=len(sizes)) == sizes)
        parts = [self._gram(degree, int(cell)) for cell in np.flatnonzero(whole)]
        if len(rest := rows[~whole[self._cells[rows]]]):
            parts.append(problem.moments(rest, gram=True))
        return fit_ridge(expansion, data, rows, pool(parts), lambdas)

    def _share_grams(self, degree: int) -> None:
        """Made before the folds start, so that no two threads make the same one."""
        folds, width = self.folds, self.family.width(degree)
        if self.family.is_complete and not self.family.data.classes and len(folds) > 1 and width < len(folds[0].train):
            self._map(lambda cell: self._gram(degree, int(cell)), np.unique(self._cells))

    def _gram(self, degree: int, cell: int) -> Moments:
        if (degree, cell) not in self._grams:
            data, rows = self.family.data, np.flatnonzero(self._cells == cell)
            expansion = Expansion(self._table, self.family.numbers, degree)
            quick = moments_by_sums(expansion, data.y, data.weights, rows)
            self._grams[degree, cell] = quick or as_regression(expansion, data).moments(rows, gram=True)
        return self._grams[degree, cell]

    @cached_property
    def _cells(self) -> Rows:
        """The fold in which each row is first validated, or 0. A fold trains on whole cells, as a rule."""
        cells = np.zeros(len(self.family.data), dtype=np.intp)
        for number, fold in enumerate(self.folds, 1):
            if fold.repeat == 0:
                cells[fold.validation] = number
        return cells

    @cached_property
    def _table(self) -> Floats:
        return np.ascontiguousarray(self.family.data.frame, dtype=np.float64)

    def _map(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """On threads: the work is numpy's, and a worker process would take longer to start than to do it."""
        threads = min(self.threads, len(self.folds), joblib.cpu_count())
        return list(joblib.Parallel(threads, backend="threading")(map(joblib.delayed(work), items)))


class _PathFit(NamedTuple):
    pipeline: Estimator  # of plain scikit-learn
    fits: LinearFits


@dataclass(frozen=True, eq=False)
class PathLearner(BaseLearner):
    """The chosen degree and λ, for the last fit."""

    path: LinearPath
    degree: int
    strength: float

    def fit(self, training: Task, seed: int) -> _PathFit:
        return self.path.fit(self.degree, self.strength, training)

    def predict(self, fitted: _PathFit, X: Features, training: Task, *, decisions: bool = False) -> Output:
        matrix = np.asarray(calls.transform(fitted.pipeline[0], X), dtype=np.float64)
        return fitted.fits.predictions(matrix, np.arange(len(matrix)), training)[0]

    def fingerprint(self, data: Task) -> Fingerprint:
        return self.path.family.model(self.degree, self.strength).fingerprint(data)

    def for_user(self, fitted: _PathFit, training: Task) -> Estimator:
        return calls.with_users_labels(fitted.pipeline, training)


def _scaler_of(model: Estimator) -> StandardScaler | None:
    steps = model.named_steps
    return steps["expand"].named_transformers_["numbers"]["scale"] if "expand" in steps else steps.get("scale")
