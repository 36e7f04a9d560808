"""A task with its folds, on which learners are fitted and cached. It holds no test row, so it can leak none."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from baho.data.containers import Features
from baho.data.splits import Fold
from baho.data.task import Task
from baho.errors import InputError, UserCodeError
from baho.learners.fingerprints import digest
from baho.learners.isolation import captured_output, seeded_globally, single_threaded
from baho.learners.learner import BaseLearner, Fingerprint, Fitted, Solution
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Headline, Metric
from baho.report.source import Split
from baho.resampling.batch import OUT_OF_TIME, Batch, Fit, Job
from baho.resampling.cache import FitCache
from baho.resampling.queries import TRAINING, TRAINING_ROWS_SCORED, Query
from baho.resampling.result import ResampleResult, as_predictions
from baho.resampling.run import Run

_SLOW_ROWS = 3_000  # with more, a fit outweighs the cost of sending it alone
_MOST_JOBS_A_BATCH = 12  # a batch reports only at its end, and progress and the cache must keep up

# Gets some folds and how many training rows to predict, and gives each fold's solutions.
Solve = Callable[[Sequence[Fold], int], list[list[Solution]]]


@dataclass(frozen=True)
class Request:
    model: BaseLearner
    folds: Sequence[Fold]
    queries: Sequence[Query] = ()  # what to ask of each fit, beside its validation predictions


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
    validation_start: int = 0  # where the user's validation table begins, below the training table
    _fold_keys: WeakKeyDictionary[Fold, str] = field(default_factory=WeakKeyDictionary)

    @property
    def metric(self) -> Metric:
        return self.headline.metric

    @property
    def rows_given(self) -> int:
        return len(self.data) + self.split.test_rows + self.rows_left_out

    def resample(
        self,
        models: Sequence[BaseLearner],
        folds: Sequence[Fold] | None = None,
        *,
        train: bool = False,
        optional: bool = False,
        stage: str = "fitting",
    ) -> list[ResampleResult]:
        """Each model on the same folds. A model that fails gives a result with a `failure`."""
        queries = [TRAINING] if train else []
        requests = [Request(model, self.folds if folds is None else folds, queries) for model in models]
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
                    missing[key] = fold, Job(request.model, queries)
        if missing and not (optional and self.run.clock.over):
            self._fit_missing(missing, optional, stage)
        results = [self._result(request) for request in requests]
        if any(result.failure == OUT_OF_TIME for result in results):
            self.run.clock.leave_out(stage)
        return results

    def resample_together(
        self, models: Sequence[BaseLearner], solve: Solve, *, optional: bool, stage: str
    ) -> list[ResampleResult]:
        """As `resample` with training scores, for models that `solve` fits all at once, in this process."""
        by_fold = [[Fit(failure=OUT_OF_TIME)] * len(models)] * len(self.folds)

        def fit() -> None:
            by_fold[:] = self._solved(models, solve)

        if not (optional and self.run.clock.over):
            self._report(stage, 0, len(self.folds))
            with single_threaded(), captured_output():
                self.run.clock.run(fit, optional=optional)
            self._report(stage, len(self.folds), len(self.folds))
        if by_fold[0][0].failure == OUT_OF_TIME:
            self.run.clock.leave_out(stage)
        by_model = zip(*by_fold, strict=True)
        return [
            ResampleResult(model, self.data, self.folds, fits) for model, fits in zip(models, by_model, strict=True)
        ]

    def on(self, data: Task, folds: Sequence[Fold] | None = None) -> "Resampling":
        """The same run and metric on another table, such as this one with other groups, or on other folds."""
        return replace(self, data=data, folds=self.folds if folds is None else tuple(folds[: self.most_folds]))

    def with_fewer_folds(self, most: int) -> "Resampling":
        return replace(self, folds=self.folds[:most], most_folds=most)

    @property
    def first_repeat(self) -> tuple[Fold, ...]:
        return tuple(fold for fold in self.folds if fold.repeat == 0)

    def fit(self, model: BaseLearner, training: Task) -> Fitted:
        """The model fitted on these rows, in this process. It predicts the user's own labels."""
        with self._last_fit(f"The model {model.label} failed to fit"):
            return model.for_user(model.fit(training, self.run.seed), training)

    def fit_and_test(self, model: BaseLearner, training: Task, test: Task) -> tuple[Fitted, Predictions]:
        """The model fitted on the training rows, and its predictions of the test rows."""
        with self._last_fit(f"The model {model.label} failed to fit"):
            fitted = model.fit(training, self.run.seed)
        with self._last_fit(f"The model {model.label} failed on the test rows"):
            output = model.predict(fitted, test.X, training, decisions=self.metric.reads_decisions)
            return model.for_user(fitted, training), as_predictions(test, np.arange(len(test)), output)

    @contextmanager
    def _last_fit(self, failure: str) -> Iterator[None]:
        try:
            with self.run.clock.fitting(), single_threaded(), captured_output(), seeded_globally(self.run.seed):
                yield
        except UserCodeError as error:
            raise InputError(f"{failure}. {error}.") from error

    def inputs(self, model: BaseLearner, sample: Task) -> Sequence[Features | None]:
        """The sample as each estimator that learns gets it; None, with a note, if a step before that fails on it."""
        try:
            with single_threaded(), captured_output():
                return model.inputs(sample, self.run.seed)
        except UserCodeError as error:
            self.run.note(f"The model's preprocessing failed on a sample of {len(sample):,} training rows. {error}.")
            return [None]

    def columns_read(self, model: BaseLearner, sample: Task, names: Sequence[str]) -> list[str]:
        """Which of these columns get through the model's preprocessing; all of them, if that fails on the sample."""
        try:
            with single_threaded(), captured_output():
                return model.columns_read(sample, names, self.run.seed)
        except UserCodeError:
            return list(names)

    @cached_property
    def _cache(self) -> FitCache:
        return self.run.cache_for(self.data)

    @cached_property
    def _fingerprints(self) -> WeakKeyDictionary[BaseLearner, Fingerprint]:
        return WeakKeyDictionary()

    def _fingerprint(self, model: BaseLearner) -> Fingerprint:
        if model not in self._fingerprints:
            self._fingerprints[model] = model.fingerprint(self.data)
            if self.run.options["cache"] is not None:
                self.run.note(*self._fingerprints[model].notes)
        return self._fingerprints[model]

    def _key(self, model: BaseLearner, fold: Fold) -> str:
        if fold not in self._fold_keys:
            self._fold_keys[fold] = digest(fold.fitted, fold.validation)
        return digest(self._fingerprint(model).key, self._fold_keys[fold], self.metric.reads_decisions)

    def _report(self, stage: str, done: int, total: int) -> None:
        if self.run.progress:
            self.run.progress(stage, done, total)

    def _solved(self, models: Sequence[BaseLearner], solve: Solve) -> list[list[Fit]]:
        """Each fold's fits, from the cache folder where it has them all."""

        def fits_on(folds: Sequence[Fold]) -> list[list[Fit]]:
            return [list(map(_as_fit, solutions)) for solutions in solve(folds, TRAINING_ROWS_SCORED)]

        if self.run.options["cache"] is None:
            return fits_on(self.folds)
        keys = {fold: [digest(self._key(model, fold), "together") for model in models] for fold in self.folds}
        missing = [fold for fold in self.folds if not all(map(self._cache.get, keys[fold]))]
        for fold, fits in zip(missing, fits_on(missing) if missing else (), strict=True):
            for key, fit in zip(keys[fold], fits, strict=True):
                self._cache.put(key, fit)
        self.run.note(*self._cache.notes)
        return [list(filter(None, map(self._cache.get, keys[fold]))) for fold in self.folds]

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
        self._report(stage, 0, len(missing))

        def collect() -> None:
            done = 0
            for place, fits in finished:
                self.run.clock.raise_if_stopped()
                for key, fit in zip(planned[place][0], fits, strict=True):
                    if fit.failure != OUT_OF_TIME:
                        self._cache.put(key, fit)
                done += len(fits)
                self._report(stage, done, len(missing))

        with closing(self.run.workers.run(self.data, [batch for _, batch in planned])) as finished:
            self.run.clock.run(collect, optional=optional)
        self.run.note(*self.run.workers.notes, *self._cache.notes)

    def _batches(
        self, missing: dict[str, tuple[Fold, Job]], deadline: float | None
    ) -> Iterator[tuple[list[str], Batch]]:
        """A batch for each fold, largest first, cut up only as far as it takes to keep every worker busy.

        A slow model's fits go one by one, so that none is lost to Ctrl-C; and against a deadline, smallest first.
        """
        is_slow = any(job.learner.is_slow for _, job in missing.values())
        by_fold: dict[Fold, list[str]] = defaultdict(list)
        for key, (fold, _) in missing.items():
            by_fold[fold].append(key)
        size = min(_MOST_JOBS_A_BATCH, math.ceil(len(missing) / (3 * self.run.workers.count - 2)))
        for fold, keys in sorted(
            by_fold.items(), key=lambda entry: len(entry[0].train), reverse=not (is_slow and deadline)
        ):
            keys.sort(key=lambda key: self._fingerprint(missing[key][1].learner).shared)
            is_large = self.run.workers.count > 1 and len(fold.train) > _SLOW_ROWS
            step = 1 if is_large or is_slow else size
            for start in range(0, len(keys), step):
                chunk = keys[start : start + step]
                jobs = tuple(missing[key][1] for key in chunk)
                yield chunk, Batch(fold, jobs, self.run.seed, deadline, self.metric.reads_decisions)


def _as_fit(solution: Solution) -> Fit:
    answers = {repr(TRAINING): [solution.training]} if solution.training else {}
    return Fit(solution.validation, answers, solution.converged, solution.failure)
