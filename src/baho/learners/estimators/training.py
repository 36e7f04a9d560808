"""Fitting an estimator on some rows, with its stopping set, weights and groups, or only the steps before its last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline

from baho.data.containers import Features, is_flat, is_frame, take_rows, to_pandas, with_constants
from baho.data.splits import stopping_split
from baho.data.task import Task
from baho.errors import UserCodeError, user_code
from baho.learners.estimators import calls, routing
from baho.learners.isolation import seeded_globally
from baho.learners.library import library_of, library_of_part
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, steps, unfitted_copy
from baho.learners.wrappers import Layer, front_steps, has_sampler, is_direct, is_sampler, layers, learners, paths

_MOST_COLUMNS = 100  # each takes a pass through the steps
_ROWS = 200  # enough for nearly any column to vary


@dataclass(frozen=True)
class _Rows:
    X: Features
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None


def fits_apart(estimator: Estimator, data: Task) -> bool:
    """Whether each step may be fitted by itself, and so be shared with other models."""
    *front, _ = steps(estimator)
    if not front:
        return True
    routes = routing.routing_is_on() and data.weights is not None
    return not (routes or any(map(routing.takes_groups, front)) or _stopping_paths(estimator, data))


def fit_model(estimator: Estimator, X: Features, training: Task, seed: int) -> int | None:
    """Fits in place on X, which holds the training rows. Returns the rounds that early stopping kept, if any."""
    with seeded_globally(seed):
        return _fit_with_stopping(estimator, X, training, seed)


def _fit_with_stopping(estimator: Estimator, X: Features, training: Task, seed: int) -> int | None:
    rows = _Rows(X, calls.target(estimator, training), training.weights, training.inner_groups)
    stopping = _stopping_paths(estimator, training)
    if not stopping:
        _fit_whole(estimator, rows)
        return library_of(estimator).rounds_used() if is_direct(layers(estimator)) else None
    inner = stopping_split(training, seed)
    if inner is None:
        raise UserCodeError(f"{len(training):,} rows are too few to spare a stopping set")
    sides = [_take(rows, side) for side in (inner.train, inner.validation)]
    if is_direct(stopping[0]):
        return _stop_early(stopping[0], *sides)
    # A wrapper fits clones on rows of its own choosing. So the rounds are found first, and then fixed.
    rounds = []
    for path, probe in zip(stopping, _stopping_paths(unfitted_copy(estimator), training), strict=True):
        rounds.append(_stop_early(probe, *_as_learner_sees(probe, *sides)) or 1)
        calls.set_in_force(path[-1].part, library_of_part(probe[-1].part).fixed_rounds(rounds[-1]))
    _fit_whole(estimator, rows)
    return rounds[0]


def reads_relations(estimator: Estimator) -> bool:
    """Whether its fit depends on which rows belong together, by group or in time."""
    libraries = map(library_of_part, learners(estimator))
    return routing.takes_groups(estimator) or any(one.needs_stopping_set(rows_are_related=True) for one in libraries)


def learner_inputs(estimator: Estimator, sample: Task) -> list[Features]:
    """The sample as each learner gets it. The steps before are fitted in place."""
    rows = _Rows(sample.X, calls.target(estimator, sample), None, sample.inner_groups)
    return [_through(front_steps(path), rows).X for path in paths(estimator)]


def step_outputs(estimator: Estimator, sample: Task) -> list[list[tuple[Estimator, Features]]]:
    """For each learner, every step before it with the sample as that leaves it. The steps are fitted in place."""
    ways = []
    for path in paths(estimator):
        rows, outputs = _Rows(sample.X, calls.target(estimator, sample), None, sample.inner_groups), []
        for step in front_steps(path):
            rows = _through([step], rows)
            outputs.append((step, rows.X))
        ways.append(outputs)
    return ways


def _stopping_paths(estimator: Estimator, data: Task) -> list[list[Layer]]:
    related = data.groups is not None or data.times is not None
    return [
        path for path in paths(estimator) if library_of_part(path[-1].part).needs_stopping_set(rows_are_related=related)
    ]


def _take(rows: _Rows, some: np.ndarray) -> _Rows:
    weights, groups = (None if values is None else values[some] for values in (rows.weights, rows.groups))
    return _Rows(take_rows(rows.X, some), rows.y[some], weights, groups)


def _fit_whole(estimator: Estimator, rows: _Rows) -> None:
    if isinstance(estimator, Pipeline) and rows.weights is not None and has_sampler(estimator):
        _fit_whole(estimator[-1], _through(front_steps(layers(estimator)[:1]), rows))
    else:
        routing.fit_with(estimator, calls.defensive_copy(rows.X, estimator), rows.y, rows.weights, rows.groups)


def _stop_early(path: list[Layer], train: _Rows, stop: _Rows) -> int | None:
    front, learner = front_steps(path), path[-1].part
    train = _through(front, train)
    X = transformed(front, stop.X)
    library = library_of_part(learner)
    with user_code():
        stopping_set = library.stopping_arguments(X, stop.y, stop.weights, train.y)
        learner.fit(train.X, train.y, sample_weight=train.weights, **stopping_set)
    return library.rounds_used()


def _as_learner_sees(path: list[Layer], train: _Rows, stop: _Rows) -> tuple[_Rows, _Rows]:
    """With the target as the wrappers on the path hand it on."""
    for _, layer in path[:-1]:
        if "TransformedTargetRegressor" in base_classes(layer):
            with user_code():
                fitted = unfitted_copy(layer).set_params(regressor=DummyRegressor()).fit(train.y[:, None], train.y)
                train, stop = (
                    replace(r, y=np.ravel(fitted.transformer_.transform(r.y[:, None]))) for r in (train, stop)
                )
        elif base_classes(layer) & {"VotingClassifier", "StackingClassifier"}:
            labels = np.unique(train.y)
            train, stop = (replace(rows, y=labels.searchsorted(rows.y)) for rows in (train, stop))
    return train, stop


def _through(front: Sequence[Estimator], rows: _Rows) -> _Rows:
    """Fits each step in turn, and gives the rows that come out."""
    for step in front:
        if is_sampler(step):
            rows = _resampled(step, rows)
        elif rows.groups is not None and routing.takes_groups(step):
            routing.fit_with(step, rows.X, rows.y, None, rows.groups)
            rows = replace(rows, X=calls.transform(step, rows.X))
        else:
            rows = replace(rows, X=calls.fit_transform(step, rows.X, rows.y))
    return rows


def _resampled(sampler: Estimator, rows: _Rows) -> _Rows:
    """A row keeps its weight where the sampler says which it is. Any other gets the mean weight of its class."""
    with user_code():
        X, y = sampler.fit_resample(rows.X, rows.y)
    if hasattr(sampler, "sample_indices_"):
        return replace(_take(rows, sampler.sample_indices_), X=X)
    if rows.weights is None:
        return _Rows(X, y, None, None)
    weights = pd.Series(rows.weights).groupby(rows.y).mean().reindex(y).to_numpy(copy=True)
    if np.array_equal(y[: len(rows.y)], rows.y):  # an over-sampler puts its new rows last
        weights[: len(rows.y)] = rows.weights
    return _Rows(X, y, weights, None)


def columns_read(estimator: Estimator, sample: Task, names: Sequence[str]) -> list[str]:
    """A column is read if some learner's input changes when it is made constant. The steps are fitted in place."""
    fronts = [[step for step in front_steps(path) if not is_sampler(step)] for path in paths(estimator)]
    if not all(fronts) or is_flat(sample.X) or sample.frame is None or len(names) > _MOST_COLUMNS:
        return list(names)
    learner_inputs(estimator, sample)
    rows = sample.take(np.arange(min(len(sample), _ROWS)))

    def inputs(X: Features) -> list[pd.DataFrame]:
        return [_as_frame(transformed(front, X)) for front in fronts]

    def is_read(name: str, column: pd.Series) -> bool:
        if column.nunique(dropna=False) < 2:  # these rows cannot tell
            return True
        changed = inputs(with_constants(rows.X, {rows.addresses[name]: column.dropna().iloc[0]}))
        return not all(map(pd.DataFrame.equals, usual, changed))

    usual = inputs(rows.X)
    return [name for name in names if is_read(name, sample.frame[name].iloc[:_ROWS])]


def transformed(front: list[Estimator], X: Features) -> Features:
    for step in front:
        if not is_sampler(step):
            X = calls.transform(step, X)
    return X


def _as_frame(X: Features) -> pd.DataFrame:
    if sparse.issparse(X):
        cells = X.tocoo()
        return pd.DataFrame({"row": cells.row, "column": cells.col, "value": cells.data})
    return to_pandas(X) if is_frame(X) else pd.DataFrame(np.asarray(X).reshape(len(X), -1))
