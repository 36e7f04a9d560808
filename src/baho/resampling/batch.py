"""What a worker does: fit several estimators on one fold, sharing the steps that they have in common."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar, TypeVarTuple

import joblib
import numpy as np
from sklearn import config_context, get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from baho.data.containers import Features
from baho.data.splits import Fold
from baho.data.task import Task
from baho.errors import UserCodeError
from baho.learners.editing.recipes import chosen_params
from baho.learners.protocols import Estimator, Settings
from baho.resampling import estimators, training
from baho.resampling.estimators import Prediction
from baho.resampling.linear.ridge_path import ridge_coefficients
from baho.resampling.preparation import Prepared, Step, preparations_of
from baho.resampling.queries import FittedFold, Query

OUT_OF_TIME = "there was no time left"
_WIDEST_PATH = 2_000

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    estimator: Estimator
    steps: tuple[Step, ...]  # that are fitted one by one
    queries: Mapping[str, Query]  # by their repr, which may read otherwise on a worker

    @property
    def front_keys(self) -> list[str]:
        return [step.key for step in self.steps[:-1]]


@dataclass(frozen=True)
class Batch:
    fold: Fold
    jobs: tuple[Job, ...]  # sorted by their keys, so that shared steps come together
    seed: int
    deadline: float | None = None
    decisions: bool = False
    config: Settings = field(default_factory=get_config)  # scikit-learn's, which a worker does not inherit


@dataclass(frozen=True)
class Fit:
    """All that is kept of one fit."""

    validation: Prediction | None = None
    answers: Mapping[str, Sequence[Prediction]] = field(default_factory=dict)  # by each query's repr
    converged: bool = True
    failure: str | None = None
    rounds: int | None = None  # that early stopping kept
    fit_seconds: float = 0.0  # with those of the steps that it shared with other models
    predict_seconds: float = 0.0


def run_batch(data: Task, batch: Batch) -> list[Fit]:
    with config_context(**batch.config), estimators.single_threaded(), estimators.captured_output() as caught:
        fitter = _FoldFitter(data, batch, caught)
        return [
            fit for _, jobs in groupby(batch.jobs, lambda job: job.front_keys) for fit in fitter.fit_all(list(jobs))
        ]


class _FoldFitter:
    """Fits the last step of each model on one fold's prepared rows."""

    def __init__(self, data: Task, batch: Batch, caught: list[warnings.WarningMessage]) -> None:
        self._batch, self._caught = batch, caught
        self._training, self._validation = data.take(batch.fold.fitted), data.take(batch.fold.validation)
        key = joblib.hash((batch.fold.fitted, batch.fold.validation, batch.seed, repr(batch.config)))
        self._raw, self._preparations = Prepared((key,), self._training.X, self._validation.X), preparations_of(data)
        self._ridge_seconds = 0.0

    def fit_all(self, jobs: list[Job]) -> Iterator[Fit]:
        """The jobs differ only in their last step."""
        ridges: dict[float, Ridge] | None = None
        for job in jobs:
            if self._batch.deadline is not None and time.time() > self._batch.deadline:
                yield Fit(failure=OUT_OF_TIME)
                continue
            try:
                y = estimators.target(job.estimator, self._training)
                rows = self._preparations.after(self._raw, job.steps[:-1], y, self._batch.seed)
                ridges = self._solve_ridges(jobs, rows.train) if ridges is None else ridges
                yield self._fit_last(job, rows, ridges)
            except UserCodeError as error:
                yield Fit(failure=str(error))

    def _solve_ridges(self, jobs: list[Job], train: Features) -> dict[float, Ridge]:
        alphas = [float(last.alpha) for job in jobs if _is_plain_ridge(last := job.steps[-1].estimator)]
        suits = (
            isinstance(train, np.ndarray) and train.dtype == float and train.ndim == 2 and self._training.classes == ()
        )
        if not (alphas and suits and 0 < train.shape[1] <= _WIDEST_PATH and np.isfinite(train).all()):
            return {}
        ridges, rows = {alpha: Ridge(alpha) for alpha in alphas}, self._training
        solutions, self._ridge_seconds = _timed(ridge_coefficients, train, rows.y, rows.weights, list(ridges))
        for ridge, coefficients, intercept in zip(ridges.values(), *solutions, strict=True):
            ridge.coef_, ridge.intercept_ = coefficients, intercept
        return ridges

    def _fit_last(self, job: Job, rows: Prepared, ridges: dict[float, Ridge]) -> Fit:
        last = estimators.seeded_clone(job.steps[-1].estimator, self._batch.seed)
        self._caught.clear()
        if ridges and _is_plain_ridge(last):
            last, rounds, fitting = ridges[last.alpha], None, self._ridge_seconds
        else:
            rounds, fitting = _timed(training.fit_model, last, rows.train, self._training, self._batch.seed)
        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in self._caught)

        fitted = FittedFold(last, self._training, self._validation, rows, self._batch.decisions)
        answers = {name: query(fitted) for name, query in job.queries.items()}
        prediction, predicting = _timed(fitted.predict, rows.validation)
        return Fit(
            prediction,
            answers,
            converged,
            rounds=rounds,
            fit_seconds=fitting + rows.fit_seconds,
            predict_seconds=predicting + rows.predict_seconds,
        )


def _timed(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> tuple[Result, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def _is_plain_ridge(estimator: Estimator) -> bool:
    if type(estimator) is not Ridge or not isinstance(estimator.alpha, int | float):
        return False
    return estimator.alpha >= 0 and chosen_params(estimator).keys() <= {"alpha", "random_state"}
