"""A task with its folds, on which learners are fitted and cached. It holds no test row, so it can leak none."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from sklearn import get_config

from baho.data.containers import Features
from baho.data.splits import Fold
from baho.data.task import Task
from baho.errors import InputError, UserCodeError
from baho.learners.protocols import Estimator
from baho.learners.spec import Model
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Headline, Metric
from baho.report.source import Split
from baho.resampling import estimators
from baho.resampling.batch import OUT_OF_TIME, Batch, Fit, Job
from baho.resampling.cache import FitCache, digest, fingerprint
from baho.resampling.inputs import columns_read
from baho.resampling.preparation import Step, as_step
from baho.resampling.queries import TRAINING, Query
from baho.resampling.result import ResampleResult, as_predictions
from baho.resampling.run import Run
from baho.resampling.training import fit_model, fitted_apart, learner_inputs, reads_relations

_SLOW_ROWS = 3_000  # with more, a fit outweighs the cost of sending it alone
_MOST_JOBS_A_BATCH = 12


@dataclass(frozen=True)
class Request:
    model: Model
    folds: Sequence[Fold]
    queries: Sequence[Query] = ()  # what to ask of each fitted estimator, beside its validation predictions


@dataclass(frozen=True, eq=False)
class Resampling:
    data: Task
    folds: tuple[Fold, ...]
    run: Run
    headline: Headline
    split: Split  # as it was first planned
    rows_left_out: int = 0
    folds_are_given: bool = False  # by the user
    most_folds: int | None = None  # where a budget cannot pay for them all
    _fingerprints: WeakKeyDictionary[Fold, tuple[str, ...]] = field(default_factory=WeakKeyDictionary)

    @property
    def metric(self) -> Metric:
        return self.headline.metric

    @property
    def rows_given(self) -> int:
        return len(self.data) + self.split.test_rows + self.rows_left_out

    def resample(
        self,
        models: Sequence[Model],
        folds: Sequence[Fold] | None = None,
        *,
        train: bool = False,
        optional: bool = False,
        stage: str = "fitting",
    ) -> list[ResampleResult]:
        """Each model on the same folds. A model that fails gives a result with a `failure`."""
        requests = [Request(model, self.folds if folds is None else folds, [TRAINING] * train) for model in models]
        return self.resample_all(requests, optional=optional, stage=stage)

    def resample_all(
        self, requests: Sequence[Request], *, optional: bool = False, stage: str = "fitting"
    ) -> list[ResampleResult]:
        """No fit is made twice. Optional ones fail as OUT_OF_TIME once the budget is spent or Ctrl-C is pressed."""
        missing: dict[str, tuple[Fold, Job]] = {}
        for request in requests:
            for fold in request.folds:
                if self._stored(request, fold) is None:
                    key = self._key(request.model, fold)
                    earlier = missing[key][1].queries if key in missing else {}
                    queries = {**earlier, **{repr(query): query for query in request.queries}}
                    missing[key] = fold, Job(request.model.estimator, self._steps(request.model), queries)
        if missing and not (optional and self.run.clock.over):
            self._fit_missing(missing, optional, stage)
        results = [self._result(request) for request in requests]
        if any(result.failure == OUT_OF_TIME for result in results):
            self.run.clock.leave_out(stage)
        return results

    def on(self, data: Task, folds: Sequence[Fold] | None = None) -> "Resampling":
        """A resampling for another table, such as this one with other groups, with the same workers and clock."""
        return replace(self, data=data, folds=self.folds if folds is None else tuple(folds[: self.most_folds]))

    def with_fewer_folds(self, most: int) -> "Resampling":
        return replace(self, folds=self.folds[:most], most_folds=most)

    def solved(self, models: Sequence[Model], solve: Callable[[Sequence[Fold]], list[list[Fit]]]) -> list[list[Fit]]:
        """Each fold's fits of some models that are solved together, from the cache folder where it has them all."""
        if self.run.options["cache"] is None:
            return solve(self.folds)
        keys = {fold: [digest(self._key(model, fold), "together") for model in models] for fold in self.folds}
        missing = [fold for fold in self.folds if not all(map(self._cache.get, keys[fold]))]
        for fold, fits in zip(missing, solve(missing) if missing else (), strict=True):
            for key, fit in zip(keys[fold], fits, strict=True):
                self._cache.put(key, fit)
        self.run.note(*self._cache.notes)
        return [list(filter(None, map(self._cache.get, keys[fold]))) for fold in self.folds]

    @property
    def first_repeat(self) -> tuple[Fold, ...]:
        return tuple(fold for fold in self.folds if fold.repeat == 0)

    def fit(self, model: Model, training: Task) -> Estimator:
        """The model fitted on these rows, in this process. It predicts the user's own labels."""
        with self._last_fit(f"The model {model.label} failed to fit"):
            fitted = estimators.seeded_clone(model.estimator, self.run.seed)
            fit_model(fitted, training.X, training, self.run.seed)
            return estimators.with_users_labels(fitted, training)

    def fit_and_test(self, model: Model, training: Task, test: Task) -> tuple[Estimator, Predictions]:
        """The model fitted on the training rows, and its predictions of the test rows."""
        with self._last_fit(f"The model {model.label} failed to fit"):
            fitted = estimators.seeded_clone(model.estimator, self.run.seed)
            fit_model(fitted, training.X, training, self.run.seed)
        with self._last_fit(f"The model {model.label} failed on the test rows"):
            prediction = estimators.predict(fitted, test.X, training, decisions=self.metric.reads_decisions)
            kept = estimators.with_users_labels(fitted, training)
        return kept, as_predictions(test, np.arange(len(test)), prediction)

    @contextmanager
    def _last_fit(self, failure: str) -> Iterator[None]:
        try:
            with self.run.clock.fitting(), estimators.single_threaded(), estimators.captured_output():
                yield
        except UserCodeError as error:
            raise InputError(f"{failure}. {error}.") from error

    def inputs(self, model: Model, sample: Task) -> list[Features | None]:
        """The sample as each learner in the model gets it; None, with a note, if a step before that fails on it."""
        try:
            with estimators.single_threaded(), estimators.captured_output():
                return learner_inputs(estimators.seeded_clone(model.estimator, self.run.seed), sample)
        except UserCodeError as error:
            self.run.note(f"The model's preprocessing failed on a sample of {len(sample):,} training rows. {error}.")
            return [None]

    def columns_read(self, model: Model, sample: Task, names: Sequence[str]) -> list[str]:
        """Which of these columns get through the model's preprocessing; all of them, if that fails on the sample."""
        try:
            with estimators.single_threaded(), estimators.captured_output():
                return columns_read(estimators.seeded_clone(model.estimator, self.run.seed), sample, names)
        except UserCodeError:
            return list(names)

    @cached_property
    def _cache(self) -> FitCache:
        return self.run.cache_for(self.data)

    def _steps(self, model: Model) -> tuple[Step, ...]:
        if model not in self._known_steps:
            *front, last = fitted_apart(model.estimator, self.data)
            key = self._fingerprint(last)
            self._known_steps[model] = (
                *(as_step(step, self._fingerprint) for step in front),
                Step(digest(key, self._relations) if reads_relations(model.estimator) else key, last),
            )
        return self._known_steps[model]

    @cached_property
    def _known_steps(self) -> WeakKeyDictionary[Model, tuple[Step, ...]]:
        return WeakKeyDictionary()

    def _fingerprint(self, step: Estimator) -> str:
        try:
            return fingerprint(step)
        except UserCodeError as error:
            if self.run.options["cache"] is not None:
                self.run.note(
                    f"{type(step).__name__} cannot be pickled, so its fits are not reused from the cache. {error}."
                )
            return uuid4().hex  # equal to no other

    def _key(self, model: Model, fold: Fold) -> str:
        if fold not in self._fingerprints:
            self._fingerprints[fold] = (digest(fold.fitted, fold.validation),)
        return digest(
            [step.key for step in self._steps(model)],
            self._fingerprints[fold],
            self.metric.reads_decisions,
            self._config,
        )

    @cached_property
    def _relations(self) -> str:
        return digest(self.data.groups, self.data.series, self.data.times, self.data.copies, self.data.gap)

    @cached_property
    def _config(self) -> str:
        return repr(get_config())

    def _stored(self, request: Request, fold: Fold) -> Fit | None:
        fit = self._cache.get(self._key(request.model, fold))
        if fit is None or fit.failure:
            return fit
        asked = list(map(repr, request.queries))
        if not all(query in fit.answers for query in asked):
            return None
        return replace(fit, answers={query: fit.answers[query] for query in asked})  # whatever else was asked before

    def _result(self, request: Request) -> ResampleResult:
        fits = tuple(self._stored(request, fold) or Fit(failure=OUT_OF_TIME) for fold in request.folds)
        return ResampleResult(request.model, self.data, tuple(request.folds), fits)

    def _fit_missing(self, missing: dict[str, tuple[Fold, Job]], optional: bool, stage: str) -> None:
        planned = list(self._batches(missing, self.run.clock.deadline if optional else None))
        report = self.run.progress or (lambda *_: None)
        report(stage, 0, len(missing))

        def collect() -> None:
            done = 0
            for place, fits in finished:
                self.run.clock.raise_if_stopped()
                for key, fit in zip(planned[place][0], fits, strict=True):
                    if fit.failure != OUT_OF_TIME:
                        self._cache.put(key, fit)
                done += len(fits)
                report(stage, done, len(missing))

        with closing(self.run.workers.run(self.data, [batch for _, batch in planned])) as finished:
            self.run.clock.run(collect, optional=optional)
        self.run.note(*self.run.workers.notes, *self._cache.notes)

    def _batches(
        self, missing: dict[str, tuple[Fold, Job]], deadline: float | None
    ) -> Iterator[tuple[list[str], Batch]]:
        """A batch for each fold, largest first, cut up only as far as it takes to keep every worker busy."""
        by_fold: dict[Fold, list[str]] = defaultdict(list)
        for key, (fold, _) in missing.items():
            by_fold[fold].append(key)
        size = min(_MOST_JOBS_A_BATCH, math.ceil(len(missing) / (3 * self.run.workers.count - 2)))
        for fold, keys in sorted(by_fold.items(), key=lambda entry: -len(entry[0].train)):
            keys.sort(key=lambda key: missing[key][1].front_keys)
            step = 1 if self.run.workers.count > 1 and len(fold.train) > _SLOW_ROWS else size
            for start in range(0, len(keys), step):
                chunk = keys[start : start + step]
                yield (
                    chunk,
                    Batch(
                        fold,
                        tuple(missing[key][1] for key in chunk),
                        self.run.seed,
                        deadline,
                        self.metric.reads_decisions,
                    ),
                )
