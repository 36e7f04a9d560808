"""What a worker does: fit several estimators on one fold, sharing the steps that they have in common."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from baho.data.dataset import Dataset
from baho.data.kinds import Features
from baho.data.splits import Fold
from baho.errors import UserCodeError
from baho.fitting import estimators, training
from baho.fitting.estimators import Prediction
from baho.fitting.linear.ridge_path import ridge_coefficients
from baho.fitting.queries import FittedFold, Query
from baho.models.protocols import Estimator, Settings
from baho.models.recipes import chosen_params

OUT_OF_TIME = "there was no time left"
_WIDEST_PATH = 2_000


@dataclass(frozen=True)
class Job:
    estimator: Estimator
    keys: tuple[str, ...]  # a fingerprint for each of its steps
    queries: Mapping[str, Query]  # by their repr, which may read otherwise on a worker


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


def run_batch(data: Dataset, batch: Batch) -> list[Fit]:
    with config_context(**batch.config), estimators.single_threaded(), estimators.captured_output() as caught:
        fitter = _FoldFitter(data, batch, caught)
        return [fit for _, jobs in groupby(batch.jobs, lambda job: job.keys[:-1]) for fit in fitter.fit_all(list(jobs))]


class _Stage(NamedTuple):
    """A fitted transformer, and its output."""

    key: str
    step: Estimator
    train: Features
    validation: Features


class _FoldFitter:
    """Caches one fold's transformed rows, so that pipelines with the same first steps fit them once."""

    def __init__(self, data: Dataset, batch: Batch, caught: list[warnings.WarningMessage]) -> None:
        self._batch, self._caught = batch, caught
        self._training, self._validation = data.take(batch.fold.fitted), data.take(batch.fold.validation)
        self._stages: list[_Stage] = []

    def fit_all(self, jobs: list[Job]) -> Iterator[Fit]:
        """The jobs differ only in their last step."""
        ridges: dict[float, Ridge] | None = None
        for job in jobs:
            if self._batch.deadline is not None and time.time() > self._batch.deadline:
                yield Fit(failure=OUT_OF_TIME)
                continue
            try:
                train, validation = self._transformed(job)
                ridges = self._solve_ridges(jobs, train) if ridges is None else ridges
                yield self._fit_last(job, train, validation, ridges)
            except UserCodeError as error:
                yield Fit(failure=str(error))

    def _steps(self, job: Job) -> list[Estimator]:
        return training.fitted_apart(job.estimator, self._training)

    def _transformed(self, job: Job) -> tuple[Features, Features]:
        """The training and validation rows, as the job's last step gets them."""
        train, validation = self._training.X, self._validation.X
        for depth, (key, step) in enumerate(zip(job.keys[:-1], self._steps(job), strict=False)):
            if depth == len(self._stages) or self._stages[depth].key != key:
                del self._stages[depth:]
                step, y = (
                    estimators.seeded_clone(step, self._batch.seed),
                    estimators.target(job.estimator, self._training),
                )
                train = estimators.fit_transform(step, train, y)
                self._stages.append(_Stage(key, step, train, estimators.transform(step, validation)))
            _, _, train, validation = self._stages[depth]
        return train, validation

    def _solve_ridges(self, jobs: list[Job], train: Features) -> dict[float, Ridge]:
        alphas = [float(last.alpha) for job in jobs if _is_plain_ridge(last := self._steps(job)[-1])]
        suits = (
            isinstance(train, np.ndarray) and train.dtype == float and train.ndim == 2 and self._training.classes == ()
        )
        if not (alphas and suits and 0 < train.shape[1] <= _WIDEST_PATH and np.isfinite(train).all()):
            return {}
        ridges = {alpha: Ridge(alpha) for alpha in alphas}
        solutions = ridge_coefficients(train, self._training.y, self._training.weights, list(ridges))
        for ridge, coefficients, intercept in zip(ridges.values(), *solutions, strict=True):
            ridge.coef_, ridge.intercept_ = coefficients, intercept
        return ridges

    def _fit_last(self, job: Job, train: Features, validation: Features, ridges: dict[float, Ridge]) -> Fit:
        last = estimators.seeded_clone(self._steps(job)[-1], self._batch.seed)
        self._caught.clear()
        rounds = None
        if ridges and _is_plain_ridge(last):
            last = ridges[last.alpha]
        else:
            rounds = training.fit_model(last, train, self._training, self._batch.seed)
        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in self._caught)
        transformers = [stage.step for stage in self._stages[: len(job.keys) - 1]]
        fitted = FittedFold(
            transformers, last, self._training, self._validation, train, validation, self._batch.decisions
        )
        answers = {name: query(fitted) for name, query in job.queries.items()}
        return Fit(fitted.predict(validation), answers, converged, rounds=rounds)


def _is_plain_ridge(estimator: Estimator) -> bool:
    if type(estimator) is not Ridge or not isinstance(estimator.alpha, int | float):
        return False
    return estimator.alpha >= 0 and chosen_params(estimator).keys() <= {"alpha", "random_state"}
