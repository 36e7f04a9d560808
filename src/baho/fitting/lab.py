"""Where models are tried. A lab holds development rows only, so nothing done in it can see a test row."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from baho.data.dataset import Dataset
from baho.data.kinds import Features
from baho.data.splits import Fold
from baho.errors import InputError
from baho.fitting import estimators
from baho.fitting.batch import OUT_OF_TIME, Batch, Fit, Job, describe_failure
from baho.fitting.cache import FitCache, digest, fingerprint
from baho.fitting.clock import Clock, Progress
from baho.fitting.trial import Trial
from baho.fitting.workers import Workers
from baho.models.recipes import Estimator
from baho.models.spec import Model
from baho.models.structure import steps

_MOST_JOBS_A_BATCH = 12


@dataclass(frozen=True)
class Request:
    model: Model
    folds: Sequence[Fold]
    train: bool = False  # whether to predict the training rows too


@dataclass(frozen=True, eq=False)
class Lab:
    data: Dataset
    folds: tuple[Fold, ...]
    seed: int
    workers: Workers
    clock: Clock
    cache_folder: str | Path | None = None
    progress: Progress | None = None
    _fingerprints: WeakKeyDictionary[Model | Fold, tuple[str, ...]] = field(default_factory=WeakKeyDictionary)

    def run(
        self,
        models: Sequence[Model],
        folds: Sequence[Fold] | None = None,
        *,
        train: bool = False,
        optional: bool = False,
        stage: str = "fitting",
    ) -> list[Trial]:
        """Each model on the same folds. A model that fails gives a trial with a `failure`."""
        requests = [Request(model, self.folds if folds is None else folds, train) for model in models]
        return self.run_all(requests, optional=optional, stage=stage)

    def run_all(self, requests: Sequence[Request], *, optional: bool = False, stage: str = "fitting") -> list[Trial]:
        """No fit is made twice. Optional ones fail as OUT_OF_TIME once the budget is spent or Ctrl-C is pressed."""
        missing = {
            self._key(request.model, fold): (
                fold,
                Job(request.model.estimator, self._steps(request.model), request.train),
            )
            for request in sorted(requests, key=lambda request: request.train)
            for fold in request.folds
            if self._stored(request, fold) is None
        }
        if missing and not (optional and self.clock.over):
            self._fit_missing(missing, optional, stage)
        trials = [self._trial(request) for request in requests]
        if any(trial.failure == OUT_OF_TIME for trial in trials) and stage not in self.clock.left_out:
            self.clock.left_out.append(stage)
        return trials

    def on(self, data: Dataset, folds: Sequence[Fold] | None = None) -> "Lab":
        """A lab for another table, such as this one less a column, with the same workers and clock."""
        return replace(self, data=data, folds=self.folds if folds is None else tuple(folds))

    def fit(self, model: Model, training: Dataset) -> Estimator:
        """The model itself, fitted in this process."""
        estimator = estimators.seeded_clone(model.estimator, self.seed)
        try:
            with self.clock.fitting(optional=False), estimators.single_threaded(), estimators.captured_output():
                return estimators.fit(estimator, training.X, estimators.target(estimator, training), training.weights)
        except Exception as error:
            raise InputError(f"The model {model.label} failed to fit. {describe_failure(error)}.") from error

    def inputs(self, model: Model, sample: Dataset) -> Features | None:
        """The sample as the model's last step gets it; None if a step before that fails."""
        X, y = sample.X, estimators.target(model.estimator, sample)
        try:
            with estimators.single_threaded(), estimators.captured_output():
                for step in steps(model.estimator)[:-1]:
                    X = estimators.seeded_clone(step, self.seed).fit_transform(X, y)
        except Exception:
            return None
        return X

    @cached_property
    def _cache(self) -> FitCache:
        return FitCache(self.data, self.seed, self.cache_folder)

    def _steps(self, model: Model) -> tuple[str, ...]:
        if model not in self._fingerprints:
            self._fingerprints[model] = tuple(map(fingerprint, steps(model.estimator)))
        return self._fingerprints[model]

    def _key(self, model: Model, fold: Fold) -> str:
        if fold not in self._fingerprints:
            self._fingerprints[fold] = (digest(fold.train, fold.validation),)
        return digest(self._steps(model), self._fingerprints[fold])

    def _stored(self, request: Request, fold: Fold) -> Fit | None:
        fit = self._cache.get(self._key(request.model, fold))
        if fit is None or fit.failure:
            return fit
        if not request.train:
            return replace(fit, training=None)  # the same, whatever else was asked of this model before
        return fit if fit.training else None

    def _trial(self, request: Request) -> Trial:
        fits = tuple(self._stored(request, fold) or Fit(failure=OUT_OF_TIME) for fold in request.folds)
        return Trial(request.model, self.data, tuple(request.folds), fits)

    def _fit_missing(self, missing: dict[str, tuple[Fold, Job]], optional: bool, stage: str) -> None:
        planned = list(self._batches(missing, self.clock.deadline if optional else None))
        report, done = self.progress or (lambda *_: None), 0
        report(stage, done, len(missing))
        finished = self.workers.run(self.data, [batch for _, batch in planned])
        with self.clock.fitting(optional=optional), closing(finished):
            for place, fits in finished:
                for key, fit in zip(planned[place][0], fits, strict=True):
                    if fit.failure != OUT_OF_TIME:
                        self._cache.put(key, fit)
                done += len(fits)
                report(stage, done, len(missing))

    def _batches(
        self, missing: dict[str, tuple[Fold, Job]], deadline: float | None
    ) -> Iterator[tuple[list[str], Batch]]:
        """A batch for each fold, largest first, cut up only as far as it takes to keep every worker busy."""
        by_fold: dict[Fold, list[str]] = defaultdict(list)
        for key, (fold, _) in missing.items():
            by_fold[fold].append(key)
        size = min(_MOST_JOBS_A_BATCH, math.ceil(len(missing) / (3 * self.workers.count - 2)))
        for fold, keys in sorted(by_fold.items(), key=lambda entry: -len(entry[0].train)):
            keys.sort(key=lambda key: missing[key][1].keys[:-1])
            for start in range(0, len(keys), size):
                chunk = keys[start : start + size]
                yield chunk, Batch(fold, tuple(missing[key][1] for key in chunk), self.seed, deadline)
