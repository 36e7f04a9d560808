"""Fitting a pipeline on a fold step by step, so that each step is fitted once however many models begin with it."""

import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import FeatureUnion

from baho.data.containers import Features
from baho.data.task import Task
from baho.errors import UserCodeError, user_code
from baho.learners.estimators import calls
from baho.learners.estimators.training import fit_model
from baho.learners.fingerprints import digest, fingerprint
from baho.learners.isolation import captured_output, seeded_globally
from baho.learners.learner import FittedFold, FoldRows, Prepared
from baho.learners.linear.ridge import RidgeSolver, is_plain_ridge, suits_solver
from baho.learners.protocols import Estimator
from baho.learners.structure import steps

_MOST_BYTES = 2**28  # that one process keeps for one table
_BYTES_A_STEP = 2**18  # an allowance for the fitted step itself


@dataclass(frozen=True)
class PipelineStep:
    """One step of a model, with a fingerprint. A plain union is taken apart, so that its branches are shared too."""

    key: str
    estimator: Estimator
    branches: tuple[tuple["PipelineStep", ...], ...] = ()
    note: str | None = None  # why the key holds for this run alone


def as_step(estimator: Estimator) -> PipelineStep:
    branches = tuple(
        () if isinstance(part, str) else tuple(map(as_step, steps(part)))
        for _, part in (estimator.transformer_list if _is_plain_union(estimator) else ())
    )
    try:
        return PipelineStep(fingerprint(estimator), estimator, branches)
    except UserCodeError as error:
        note = f"{type(estimator).__name__} cannot be pickled, so its fits are not reused from the cache. {error}."
        return PipelineStep(uuid4().hex, estimator, branches, note)


def _is_plain_union(estimator: Estimator) -> bool:
    return (
        type(estimator) is FeatureUnion
        and estimator.transformer_weights is None
        and not hasattr(estimator, "_sklearn_output_config")
        and get_config()["transform_output"] == "default"
        and all(hasattr(part, "fit") or part == "passthrough" for _, part in estimator.transformer_list)
    )


def fit_steps(pipeline: Sequence[PipelineStep], y: np.ndarray, rows: FoldRows) -> FittedFold:
    """Fits the last step, and those of the others that this process has not yet fitted on the fold."""
    *front, last = pipeline
    if "fold" not in rows.memo:
        rows.memo["fold"] = digest(rows.fold.fitted, rows.fold.validation, rows.seed, get_config())
    cache = _BY_TABLE.setdefault(rows.table, _StepCache())
    prepared = cache.after((rows.memo["fold"],), Prepared(rows.training.X, rows.validation.X), front, y, rows.seed)
    if is_plain_ridge(last.estimator) and (solver := _ridge_solver(prepared, rows)):
        fitted, rounds, converged = solver.fitted(last.estimator.alpha), None, True
        seconds = solver.seconds
    else:
        fitted, started = calls.seeded_clone(last.estimator, rows.seed), time.perf_counter()
        with captured_output() as caught:
            rounds = fit_model(fitted, prepared.train, rows.training, rows.seed)
        seconds = time.perf_counter() - started
        converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    predict = partial(calls.predict, fitted, training=rows.training, decisions=rows.decisions)
    return FittedFold(fitted, predict, prepared, rows.validation, seconds, converged, rounds)


def _ridge_solver(prepared: Prepared, rows: FoldRows) -> RidgeSolver | None:
    """Ridge models on the same columns come one after another, and share a factorisation."""
    solver: RidgeSolver | None = rows.memo.get("ridge")
    if solver is None or solver.X is not prepared.train:
        if rows.training.classes or not suits_solver(prepared.train):
            return None
        solver = rows.memo["ridge"] = RidgeSolver(prepared.train, rows.training.y, rows.training.weights)
    return solver


_Key = tuple[str, ...]  # of a fold, and of each step so far


class _StepCache:
    """The most recently used of one table's prepared folds."""

    def __init__(self) -> None:
        self._kept: OrderedDict[_Key, Prepared] = OrderedDict()
        self._sizes: dict[_Key, int] = {}
        self._lock = threading.Lock()

    def after(self, key: _Key, rows: Prepared, front: Sequence[PipelineStep], y: np.ndarray, seed: int) -> Prepared:
        for step in front:
            with self._lock:
                kept = self._kept.get((*key, step.key))
            if kept:
                rows = kept
            elif step.branches:
                rows = _joined(rows, [self.after(key, rows, branch, y, seed) for branch in step.branches])
            else:
                rows = _fitted(rows, step, y, seed)
            key = (*key, step.key)
            self._keep(key, rows)
        return rows

    def _keep(self, key: _Key, rows: Prepared) -> None:
        with self._lock:
            self._kept[key], self._sizes[key] = rows, _BYTES_A_STEP + _size(rows.train) + _size(rows.validation)
            self._kept.move_to_end(key)
            while len(self._kept) > 1 and sum(self._sizes.values()) > _MOST_BYTES:
                oldest, _ = self._kept.popitem(last=False)
                del self._sizes[oldest]


_BY_TABLE: WeakKeyDictionary[Task, _StepCache] = WeakKeyDictionary()  # each goes when its table does


def _fitted(rows: Prepared, step: PipelineStep, y: np.ndarray, seed: int) -> Prepared:
    transformer = calls.seeded_clone(step.estimator, seed)
    started = time.perf_counter()
    with seeded_globally(seed):
        train = calls.fit_transform(transformer, rows.train, y.copy())
    fitted = time.perf_counter()
    validation = calls.transform(transformer, rows.validation)
    return Prepared(
        train,
        validation,
        (*rows.transforms, partial(calls.transform, transformer)),
        rows.fit_seconds + fitted - started,
        rows.predict_seconds + time.perf_counter() - fitted,
    )


def _joined(rows: Prepared, branches: list[Prepared]) -> Prepared:
    """The rows after a union, from what each of its branches made of them."""
    own = [Prepared(None, None, branch.transforms[len(rows.transforms) :]) for branch in branches]
    return Prepared(
        _side_by_side([branch.train for branch in branches]),
        _side_by_side([branch.validation for branch in branches]),
        (*rows.transforms, lambda X: _side_by_side([branch.transform(X) for branch in own])),
        rows.fit_seconds + sum(branch.fit_seconds - rows.fit_seconds for branch in branches),
        rows.predict_seconds + sum(branch.predict_seconds - rows.predict_seconds for branch in branches),
    )


def _side_by_side(parts: list[Features]) -> Features:
    """As a union joins them."""
    with user_code():
        return sparse.hstack(parts).tocsr() if any(map(sparse.issparse, parts)) else np.concatenate(parts, axis=1)


def _size(X: Features) -> int:
    if sparse.issparse(X):
        return int(12 * X.nnz)
    return 8 * int(np.prod(X.shape)) if hasattr(X, "shape") else 64 * len(X)
