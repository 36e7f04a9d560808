"""The experiments of an audit, each of which would show one cause of a worse score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from baho.data.containers import with_columns
from baho.data.hashing import quick_hashes
from baho.data.task import Task
from baho.data.vectors import Floats
from baho.errors import UserCodeError
from baho.learners.spec import Model
from baho.metrics.gains import Gain
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import METRICS
from baho.resampling.cache import digest
from baho.resampling.queries import Altered, Query
from baho.resampling.resampling import Request, Resampling
from baho.resampling.result import ResampleResult, as_predictions
from baho.resampling.trained import Trained
from baho.resampling.validation import validate
from baho.shift.columns import ColumnPair, pair_columns
from baho.shift.faults import Fault, FaultFinder
from baho.shift.population import feature_matrix, importance_weights
from baho.shift.relation import relation_change

_MOST_ROWS = 5_000
_MOST_FAULTS = 8


@dataclass(frozen=True, eq=False)
class FaultTest:
    fault: Fault
    broken: Predictions | None  # of the validation rows, broken in the same way
    mended: Predictions | None  # of the new rows, where they have labels and can be mended


@dataclass(frozen=True, eq=False)
class Evidence:
    result: ResampleResult  # of a fresh copy of the model, on the training rows
    new: Task  # a sample
    scored: Predictions | None  # that sample, where it has labels
    pairs: Sequence[ColumnPair]
    tests: Sequence[FaultTest]
    validation: Predictions  # of the sample of training rows that `pairs` hold
    weights: Floats | None  # that make them look like the new rows; None where they do already
    relation: Gain | None
    correction: Floats | None  # that each new row calls for

    @property
    def sensitive(self) -> Metric:
        """A loss that shows small changes, whatever the headline metric."""
        return _sensitive(self.validation)

    def reweighted(self, weights: Floats | None = None) -> Predictions:
        weights = self.weights if weights is None else weights
        return self.validation if weights is None else replace(self.validation, weights=self.validation.mass * weights)


def gather(
    resampling: Resampling,
    model: Model,
    trained: Trained,
    new: Task,
    metric: Metric,
    *,
    has_labels: bool,
    queries: Sequence[Query],
) -> Evidence:
    """`queries` are others that the same fits should answer."""
    rng = np.random.default_rng(resampling.run.seed)
    validated = np.sort(np.concatenate([fold.validation for fold in resampling.first_repeat]))
    old = resampling.data.take(np.sort(rng.permutation(validated)[:_MOST_ROWS]))
    new = new.take(np.sort(rng.choice(len(new), min(len(new), _MOST_ROWS), replace=False)))
    vars(old)["kinds"] = resampling.data.kinds
    pairs = pair_columns(old, new.X)
    faults = sorted(
        FaultFinder(old, new.X, pairs, resampling.run.seed).faults(), key=lambda fault: not fault.is_evident
    )
    faults = [fault for place, fault in enumerate(faults) if fault.is_evident or (has_labels and place < _MOST_FAULTS)]

    versions = [_altered(old, fault) for fault in faults]
    result = validate(resampling, model, metric, [*queries, *versions])
    validation = result.validation[0].take(np.searchsorted(result.validation[0].positions, old.rows))
    tests = [
        FaultTest(
            fault, _answers(resampling, result, version, old), _mended(trained, new, fault) if has_labels else None
        )
        for fault, version in zip(faults, versions, strict=True)
    ]

    faulty = {pair for fault in faults if fault.is_evident for pair in fault.columns}
    sound = [pair for pair in pairs if pair not in faulty and pair.kind != "date"]
    prediction = trained.predict(new.X)
    features = feature_matrix(sound, validation, prediction)
    weights = importance_weights(features, _sensitive(validation).influence(validation), resampling.run.seed)
    scored = as_predictions(new, slice(None), prediction) if has_labels else None
    relation, correction = (
        relation_change(features, validation, scored, weights, resampling.run.seed) if scored else (None, None)
    )
    return Evidence(result, new, scored, pairs, tests, validation, weights, relation, correction)


def _sensitive(p: Predictions) -> Metric:
    return METRICS["mse" if p.task == "regression" else "brier" if p.is_probability else "error_rate"]


def _altered(old: Task, fault: Fault) -> Altered:
    X = with_columns(old.X, fault.broken)
    return Altered(digest(quick_hashes(X), list(fault.broken), fault.change), X, old.rows)


def _answers(resampling: Resampling, result: ResampleResult, query: Altered, old: Task) -> Predictions | None:
    (asked,) = resampling.resample_all([Request(result.model, resampling.first_repeat, [query])])
    answers = asked.answers(query)
    if not all(answers):
        return None
    folds = [
        replace(fold, validation=fold.validation[np.isin(resampling.data.rows[fold.validation], old.rows)])
        for fold in asked.folds
    ]
    return replace(asked, folds=tuple(folds)).with_predictions(result.model, (one for (one,) in answers)).validation[0]


def _mended(trained: Trained, new: Task, fault: Fault) -> Predictions | None:
    try:
        return None if fault.mended is None else trained.score(new, with_columns(new.X, fault.mended))
    except UserCodeError:
        return None
