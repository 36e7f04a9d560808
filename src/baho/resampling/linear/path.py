"""Every λ of one degree on every fold, without fitting a pipeline for each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import joblib
import numpy as np
from sklearn.preprocessing import StandardScaler

from baho.data.containers import Rows, take_rows
from baho.data.splits import Fold
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import InputError, UserCodeError
from baho.learners.polynomial import Polynomials
from baho.learners.protocols import Estimator
from baho.metrics.predictions import Predictions
from baho.resampling import estimators
from baho.resampling.batch import OUT_OF_TIME, Fit
from baho.resampling.linear.expansion import Expansion
from baho.resampling.linear.fits import LinearFits, as_regression, fit_logistic, fit_ridge
from baho.resampling.linear.moments import Moments, pool
from baho.resampling.linear.power_sums import moments_by_sums
from baho.resampling.queries import TRAINING, TRAINING_ROWS_SCORED
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult, as_predictions

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class LinearPath:
    resampling: Resampling
    family: Polynomials
    _grams: dict[tuple[int, int], Moments] = field(default_factory=dict)  # by degree and cell
    _prepared: dict[Fold, Floats] = field(default_factory=dict)

    def run(self, degree: int, lambdas: Sequence[float], *, optional: bool) -> list[ResampleResult]:
        """The results that the resampling would give for the family's models."""
        resampling, stage = self.resampling, f"degree {degree}"
        by_fold = [[Fit(failure=OUT_OF_TIME)] * len(lambdas)] * len(resampling.folds)
        report, models = (
            resampling.run.progress or (lambda *_: None),
            [self.family.model(degree, strength) for strength in lambdas],
        )

        def solve(folds: Sequence[Fold]) -> list[list[Fit]]:
            self._share_grams(degree)
            return self._map(lambda fold: self._try(fold, degree, lambdas), folds)

        def fit() -> None:
            by_fold[:] = resampling.solved(models, solve)

        if not (optional and resampling.run.clock.over):
            report(stage, 0, len(resampling.folds))
            with estimators.single_threaded(), estimators.captured_output():
                resampling.run.clock.run(fit, optional=optional)
            report(stage, len(resampling.folds), len(resampling.folds))
        if by_fold[0][0].failure == OUT_OF_TIME:
            resampling.run.clock.leave_out(stage)
        return [
            ResampleResult(model, resampling.data, resampling.folds, fits)
            for model, fits in zip(models, zip(*by_fold, strict=True), strict=True)
        ]

    def test(self, degree: int, strength: float, training: Task, test: Task) -> tuple[Estimator, Predictions]:
        """The last fit, as a pipeline of plain scikit-learn, and its predictions of the test rows.

        The pipeline's last steps learn their shapes from a few rows and are then given the path's figures,
        so that the expansion of all the rows is never held.
        """
        data = self.resampling.data
        rows, test_rows = np.searchsorted(data.rows, training.rows), np.arange(len(test))
        model = estimators.seeded_clone(self.family.model(degree, strength).estimator, self.resampling.run.seed)
        with self.resampling.run.clock.fitting(), estimators.single_threaded(), estimators.captured_output():
            try:
                y = estimators.target(model, training)
                prepared = estimators.fit_transform(model[0], training.X, y)
                matrix = np.zeros((len(data), prepared.shape[1]))
                matrix[rows] = prepared
                fits = self._solve(self._table if self.family.is_complete else matrix, rows, degree, [strength])
                (prediction,) = fits.predictions(
                    np.asarray(estimators.transform(model[0], test.X), dtype=np.float64), test_rows, test
                )
            except (UserCodeError, np.linalg.LinAlgError) as error:
                raise InputError(f"The chosen model failed on the test rows. {error}.") from error
            few = np.unique(training.y, return_index=True)[1] if data.classes else np.arange(2)
            model[1:].fit(matrix[rows[few]], y[few])
        fits.install(_scaler_of(model), model[-1], estimators.class_labels(model, training))
        return estimators.with_users_labels(model, training), as_predictions(test, test_rows, prediction)

    def _try(self, fold: Fold, degree: int, lambdas: Sequence[float]) -> list[Fit]:
        try:
            matrix = self._prepare(fold)
            fits = self._solve(matrix, fold.train, degree, lambdas)
            on_validation = fits.predictions(matrix, fold.validation, self.resampling.data)
            on_training = fits.predictions(matrix, fold.train[-TRAINING_ROWS_SCORED:], self.resampling.data)
        except (UserCodeError, np.linalg.LinAlgError) as error:
            return [Fit(failure=str(error))] * len(lambdas)
        sides = zip(on_validation, on_training, fits.converged, strict=True)
        return [Fit(validation, {repr(TRAINING): [training]}, converged) for validation, training, converged in sides]

    def _prepare(self, fold: Fold) -> Floats:
        """The table as numbers, by steps that were fitted on the fold's training rows."""
        if self.family.is_complete:
            return self._table
        if fold not in self._prepared:
            data, step = self.resampling.data, estimators.seeded_clone(self.family.prepare, self.resampling.run.seed)
            training = data.take(fold.train)
            prepared = estimators.fit_transform(step, training.X, estimators.target(self.family.learner, training))
            matrix = np.zeros((len(data), prepared.shape[1]))
            matrix[fold.train], matrix[fold.validation] = (
                prepared,
                estimators.transform(step, take_rows(data.X, fold.validation)),
            )
            self._prepared[fold] = matrix
        return self._prepared[fold]

    def _solve(self, matrix: Floats, rows: Rows, degree: int, lambdas: Sequence[float]) -> LinearFits:
        data, expansion = self.resampling.data, Expansion(matrix, self.family.numbers, degree)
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
        folds, width = self.resampling.folds, self.family.width(degree)
        if (
            self.family.is_complete
            and not self.resampling.data.classes
            and len(folds) > 1
            and width < len(folds[0].train)
        ):
            self._map(lambda cell: self._gram(degree, int(cell)), np.unique(self._cells))

    def _gram(self, degree: int, cell: int) -> Moments:
        if (degree, cell) not in self._grams:
            data, rows = self.resampling.data, np.flatnonzero(self._cells == cell)
            expansion = Expansion(self._table, self.family.numbers, degree)
            quick = moments_by_sums(expansion, data.y, data.weights, rows)
            self._grams[degree, cell] = quick or as_regression(expansion, data).moments(rows, gram=True)
        return self._grams[degree, cell]

    @cached_property
    def _cells(self) -> Rows:
        """The fold in which each row is first validated, or 0. A fold trains on whole cells, as a rule."""
        cells = np.zeros(len(self.resampling.data), dtype=np.intp)
        for number, fold in enumerate(self.resampling.folds, 1):
            if fold.repeat == 0:
                cells[fold.validation] = number
        return cells

    @cached_property
    def _table(self) -> Floats:
        return np.ascontiguousarray(self.resampling.data.frame, dtype=np.float64)

    def _map(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """On threads: the work is numpy's, and a worker process would take longer to start than to do it."""
        threads = min(self.resampling.run.workers.count, len(self.resampling.folds), joblib.cpu_count())
        return list(joblib.Parallel(threads, backend="threading")(map(joblib.delayed(work), items)))


def _scaler_of(model: Estimator) -> StandardScaler | None:
    steps = model.named_steps
    return steps["expand"].named_transformers_["numbers"]["scale"] if "expand" in steps else steps.get("scale")
