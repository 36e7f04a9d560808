"""Fits each preprocessing step once a fold, however many models and batches begin with it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.pipeline import FeatureUnion

from baho.data.containers import Features
from baho.data.task import Task
from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.structure import steps
from baho.resampling import estimators

_MOST_BYTES = 2**28  # that one process keeps for one table
_BYTES_A_STEP = 2**18  # an allowance for the fitted step itself


@dataclass(frozen=True)
class Step:
    """One step of a model, with a fingerprint. A plain union is taken apart, so that its branches are shared too."""

    key: str
    estimator: Estimator
    branches: tuple[tuple["Step", ...], ...] = ()


def as_step(transformer: Estimator, fingerprint: Callable[[Estimator], str]) -> Step:
    is_plain = (
        type(transformer) is FeatureUnion
        and transformer.transformer_weights is None
        and not hasattr(transformer, "_sklearn_output_config")
        and get_config()["transform_output"] == "default"
        and all(hasattr(part, "fit") or part == "passthrough" for _, part in transformer.transformer_list)
    )
    branches = tuple(
        () if isinstance(part, str) else tuple(as_step(step, fingerprint) for step in steps(part))
        for _, part in (transformer.transformer_list if is_plain else ())
    )
    return Step(fingerprint(transformer), transformer, branches)


@dataclass(frozen=True)
class Prepared:
    """A fold's rows after some fitted steps."""

    key: tuple[str, ...]
    train: Features
    validation: Features
    transforms: tuple[Callable[[Features], Features], ...] = ()
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0

    def transform(self, X: Features) -> Features:
        return _through(self.transforms, X)


class Preparations:
    """The most recently used of one table's prepared folds."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, ...], tuple[Prepared, int]] = OrderedDict()
        self._lock = threading.Lock()

    def after(self, rows: Prepared, front: Sequence[Step], y: np.ndarray, seed: int) -> Prepared:
        for step in front:
            key = (*rows.key, step.key)
            with self._lock:
                kept = self._kept.get(key)
            found = (
                kept[0]
                if kept
                else self._joined(rows, step, y, seed)
                if step.branches
                else _fitted(rows, step, y, seed)
            )
            self._keep(key, kept or (found, _BYTES_A_STEP + _size(found.train) + _size(found.validation)))
            rows = found
        return rows

    def _joined(self, rows: Prepared, step: Step, y: np.ndarray, seed: int) -> Prepared:
        branches = [self.after(rows, branch, y, seed) for branch in step.branches]
        own = [branch.transforms[len(rows.transforms) :] for branch in branches]
        return Prepared(
            (*rows.key, step.key),
            _side_by_side([branch.train for branch in branches]),
            _side_by_side([branch.validation for branch in branches]),
            (*rows.transforms, lambda X: _side_by_side([_through(transforms, X) for transforms in own])),
            rows.fit_seconds + sum(branch.fit_seconds - rows.fit_seconds for branch in branches),
            rows.predict_seconds + sum(branch.predict_seconds - rows.predict_seconds for branch in branches),
        )

    def _keep(self, key: tuple[str, ...], entry: tuple[Prepared, int]) -> None:
        with self._lock:
            self._kept[key] = entry
            self._kept.move_to_end(key)
            while len(self._kept) > 1 and sum(size for _, size in self._kept.values()) > _MOST_BYTES:
                self._kept.popitem(last=False)


_BY_TABLE: WeakKeyDictionary[Task, Preparations] = WeakKeyDictionary()


def preparations_of(data: Task) -> Preparations:
    """They go when the table does."""
    return _BY_TABLE.setdefault(data, Preparations())


def _fitted(rows: Prepared, step: Step, y: np.ndarray, seed: int) -> Prepared:
    transformer = estimators.seeded_clone(step.estimator, seed)
    started = time.perf_counter()
    with estimators.seeded_globally(seed):
        train = estimators.fit_transform(transformer, rows.train, y.copy())
    fitted = time.perf_counter()
    validation = estimators.transform(transformer, rows.validation)
    return Prepared(
        (*rows.key, step.key),
        train,
        validation,
        (*rows.transforms, partial(estimators.transform, transformer)),
        rows.fit_seconds + fitted - started,
        rows.predict_seconds + time.perf_counter() - fitted,
    )


def _through(transforms: Sequence[Callable[[Features], Features]], X: Features) -> Features:
    for transform in transforms:
        X = transform(X)
    return X


def _side_by_side(parts: list[Features]) -> Features:
    """As a union joins them."""
    with user_code():
        return sparse.hstack(parts).tocsr() if any(map(sparse.issparse, parts)) else np.concatenate(parts, axis=1)


def _size(X: Features) -> int:
    if sparse.issparse(X):
        return int(12 * X.nnz)
    return 8 * int(np.prod(X.shape)) if hasattr(X, "shape") else 64 * len(X)
