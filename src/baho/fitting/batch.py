"""What a worker does: fit several estimators on one fold, sharing the steps that they have in common."""

import time
import warnings
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge

from baho.data.dataset import Dataset
from baho.data.kinds import Features, count_rows, take_rows
from baho.data.splits import Fold
from baho.fitting import estimators
from baho.fitting.estimators import Prediction
from baho.fitting.linear.ridge_path import ridge_coefficients
from baho.models.recipes import Estimator, chosen_params
from baho.models.structure import parts, steps

TRAINING_ROWS_SCORED = 5_000
OUT_OF_TIME = "there was no time left"
_WIDEST_PATH = 2_000


@dataclass(frozen=True)
class Job:
    estimator: Estimator
    keys: tuple[str, ...]  # a fingerprint for each of its steps
    score_training: bool


@dataclass(frozen=True)
class Batch:
    fold: Fold
    jobs: tuple[Job, ...]  # sorted by their keys, so that shared steps come together
    seed: int
    deadline: float | None = None


@dataclass(frozen=True)
class Fit:
    """All that is kept of one fit."""

    validation: Prediction | None = None
    training: Prediction | None = None  # on the last TRAINING_ROWS_SCORED training rows
    converged: bool = True
    failure: str | None = None


def run_batch(data: Dataset, batch: Batch) -> list[Fit]:
    with estimators.single_threaded(), estimators.captured_output() as caught:
        bench = _FoldFitter(data, batch, caught)
        return [fit for _, jobs in groupby(batch.jobs, lambda job: job.keys[:-1]) for fit in bench.fit_all(list(jobs))]


def describe_failure(error: BaseException) -> str:
    first_lines = " ".join(str(error).strip().splitlines()[:2])
    return f"{type(error).__name__}: {first_lines[:300]}".rstrip(": .")


class _FoldFitter:
    """Caches one fold's transformed rows, so that pipelines with the same first steps fit them once."""

    def __init__(self, data: Dataset, batch: Batch, caught: list[warnings.WarningMessage]) -> None:
        self._batch, self._caught = batch, caught
        self._training = data.take(batch.fold.train)
        self._stages = [("", self._training.X, take_rows(data.X, batch.fold.validation))]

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
            except Exception as error:
                yield Fit(failure=describe_failure(error))

    def _transformed(self, job: Job) -> tuple[Features, Features]:
        for depth, (key, step) in enumerate(zip(job.keys[:-1], steps(job.estimator), strict=False), 1):
            if depth < len(self._stages) and self._stages[depth][0] == key:
                continue
            del self._stages[depth:]
            _, train, validation = self._stages[-1]
            step, y = estimators.seeded_clone(step, self._batch.seed), estimators.target(job.estimator, self._training)
            if hasattr(step, "fit_transform"):
                train = step.fit_transform(defensive_copy(train, step), y)
            else:
                train = step.fit(defensive_copy(train, step), y).transform(defensive_copy(train, step))
            self._stages.append((key, train, step.transform(defensive_copy(validation, step))))
        return self._stages[len(job.keys) - 1][1:]

    def _solve_ridges(self, jobs: list[Job], train: Features) -> dict[float, Ridge]:
        alphas = [float(last.alpha) for job in jobs if _is_plain_ridge(last := steps(job.estimator)[-1])]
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
        last = estimators.seeded_clone(steps(job.estimator)[-1], self._batch.seed)
        self._caught.clear()
        if ridges and _is_plain_ridge(last):
            last = ridges[last.alpha]
        else:
            estimators.fit(
                last, defensive_copy(train, last), estimators.target(last, self._training), self._training.weights
            )
        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in self._caught)
        on_training = None
        if job.score_training:
            scored = take_rows(train, np.arange(count_rows(train))[-TRAINING_ROWS_SCORED:])
            on_training = estimators.predict(last, scored, self._training)
        return Fit(estimators.predict(last, defensive_copy(validation, last), self._training), on_training, converged)


def _is_plain_ridge(estimator: Estimator) -> bool:
    if type(estimator) is not Ridge or not isinstance(estimator.alpha, int | float):
        return False
    return estimator.alpha >= 0 and chosen_params(estimator).keys() <= {"alpha", "random_state"}


def defensive_copy(X: Features, step: Estimator) -> Features:
    """A copy of X for a step that might write on its input; X itself for one that is known not to."""
    described = [(type(part).__module__, vars(part)) for part in parts(step) if hasattr(part, "__dict__")]
    careful = all(
        module.startswith("sklearn.")
        and own.get("copy", True)
        and own.get("copy_X", True)
        and getattr(own.get("func"), "__module__", "numpy") == "numpy"
        for module, own in described
    )
    return X if careful else X.copy() if hasattr(X, "copy") else copy(X)
