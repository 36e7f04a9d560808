"""Calling one estimator: seeded, on one core, with weights, and with its answers put in baho's class order."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from baho.data.dataset import Dataset
from baho.data.kinds import Features, count_rows
from baho.errors import UserCodeError, user_code
from baho.models.library import library_of
from baho.models.protocols import Estimator
from baho.models.structure import base_classes, find_learner, library, parts, settings, steps

# Their predict is the likeliest class of predict_proba, and as slow.
_PREDICTS_LIKELIEST = {"KNeighborsClassifier", "ForestClassifier", "HistGradientBoostingClassifier"}


@dataclass(frozen=True)
class Prediction:
    """A fitted model's output for some rows."""

    pred: np.ndarray  # numbers, or class codes
    score: np.ndarray | None = None  # of the positive class, or of each class
    is_probability: bool = False
    decision: np.ndarray | None = None  # decision values beside probabilities, for a scorer that asks for them


@contextmanager
def captured_output() -> Iterator[list[warnings.WarningMessage]]:
    """Swallows standard output and collects warnings, so that hundreds of fits do not flood the screen."""
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()):
        warnings.simplefilter("always")
        yield caught


def single_threaded() -> AbstractContextManager[object]:
    """Limits BLAS and OpenMP to one thread, so that sums are the same on any number of workers."""
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _thread_pools(_modules_loaded: int) -> ThreadpoolController:
    """The search is slow, so it is made again only after an import."""
    return ThreadpoolController()


def seeded_clone(estimator: Estimator, seed: int) -> Estimator:
    """A clone with a fixed `random_state` and one job, since the cores are shared out by fit."""
    with user_code():
        estimator = clone(estimator, safe=False)
    for part in parts(estimator):
        own, fixed = settings(part), {}
        if own.get("random_state", 0) is None:
            fixed["random_state"] = seed
        if "n_jobs" in own and (own["n_jobs"] is not None or library(part) != "sklearn"):
            fixed["n_jobs"] = 1
        if fixed:
            with user_code():
                part.set_params(**fixed)
    return estimator


def class_labels(estimator: Estimator, data: Dataset) -> np.ndarray:
    """The label that the estimator is shown for each class: the user's own, unless it would refuse them."""
    labels = np.array(data.classes)
    if library_of(estimator).needs_class_codes or (labels.dtype.kind == "f" and (labels % 1).any()):
        present = np.flatnonzero(data.class_counts)
        in_order = present[np.argsort(labels[present])]
        codes = -1 - np.arange(len(labels))
        codes[in_order] = np.arange(len(in_order))
        return codes
    return labels


def target(estimator: Estimator, data: Dataset) -> np.ndarray:
    return data.y.copy() if data.task == "regression" else class_labels(estimator, data)[data.y]


def takes_weights(estimator: Estimator) -> bool:
    learner = find_learner(estimator)[1]
    members = [find_learner(member)[1] for _, member in settings(learner).get("estimators", [])]
    return all(has_fit_parameter(part, "sample_weight") for part in members or [learner])


def fit(estimator: Estimator, X: Features, y: np.ndarray, weights: np.ndarray | None) -> Estimator:
    """Weights reach the estimator that learns, if it takes them."""
    if weights is None or not takes_weights(estimator):
        params = {}
    elif has_fit_parameter(estimator, "sample_weight"):
        params = {"sample_weight": weights}
    elif isinstance(estimator, Pipeline) and has_fit_parameter(estimator[-1], "sample_weight"):
        params = {f"{estimator.steps[-1][0]}__sample_weight": weights}
    else:
        return _fit_by_routing(estimator, X, y, weights)
    with user_code():
        estimator.fit(X, y, **params)
    return estimator


def fit_transform(step: Estimator, X: Features, y: np.ndarray) -> Features:
    if hasattr(step, "fit_transform"):
        X = defensive_copy(X, step)
        with user_code():
            return step.fit_transform(X, y)
    return transform(fit(step, defensive_copy(X, step), y, None), X)


def transform(step: Estimator, X: Features) -> Features:
    X = defensive_copy(X, step)
    with user_code():
        return step.transform(X)


def predict(fitted: Estimator, X: Features, training: Dataset, *, decisions: bool = False) -> Prediction:
    """Raises UserCodeError where the answers are not one usable value a row."""
    if training.task == "regression":
        pred = _flat(fitted, X, float)
        if not np.isfinite(pred).all():
            raise UserCodeError("it predicted NaN or infinity")
        return Prediction(pred)
    labels = pd.Index(class_labels(fitted, training))
    known = _codes(np.asarray(getattr(fitted, "classes_", np.sort(labels[training.class_counts > 0]))), labels)
    proba = _scores(fitted, "predict_proba", X, known, len(labels))
    decision = _scores(fitted, "decision_function", X, known, len(labels)) if decisions or proba is None else None
    final = steps(fitted)[-1]
    if proba is not None and library(final) == "sklearn" and _PREDICTS_LIKELIEST & base_classes(final):
        pred = known[proba[:, known].argmax(axis=1)]
    else:
        pred = _codes(_flat(fitted, X), labels)
    if training.task == "binary":
        proba, decision = (None if scores is None else scores[:, 1].copy() for scores in (proba, decision))
    return Prediction(pred, decision) if proba is None else Prediction(pred, proba, True, decision)


def _scores(fitted: Estimator, method: str, X: Features, known: np.ndarray, classes: int) -> np.ndarray | None:
    """A column for each class, in baho's order; None where the method gives no such thing."""
    is_probability = method == "predict_proba"
    by_pairs = len(known) > 2 and any(settings(part).get("decision_function_shape") == "ovo" for part in parts(fitted))
    if not hasattr(fitted, method) or (by_pairs and not is_probability):
        return None
    with user_code():
        scores = np.asarray(getattr(fitted, method)(X), dtype=float)
    if not np.isfinite(scores).all():
        raise UserCodeError("its scores hold NaN or infinity")
    if scores.ndim not in (1, 2) or len(scores) != count_rows(X):
        raise UserCodeError(f"its scores have the shape {scores.shape}, for {count_rows(X):,} rows")
    if scores.ndim == 1 or scores.shape[1] == 1 < len(known):
        scores = np.column_stack([1 - scores if is_probability else -scores, scores])
    if scores.shape[1] < len(known) or scores.shape[1] > len(known) > 1:
        return None
    aligned = np.full((len(scores), classes), 0.0 if is_probability else scores.min() - 1)
    aligned[:, known] = scores[:, : len(known)]
    return aligned


def _fit_by_routing(estimator: Estimator, X: Features, y: np.ndarray, weights: np.ndarray) -> Estimator:
    """Wrappers pass weights on only under scikit-learn's metadata routing."""
    with config_context(enable_metadata_routing=True):
        for part in parts(estimator):
            if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
                part.set_fit_request(sample_weight=hasattr(part, "predict"))
        with user_code():
            estimator.fit(X, y, sample_weight=weights)
    return estimator


def _flat(fitted: Estimator, X: Features, dtype: type | None = None) -> np.ndarray:
    with user_code():
        flat: np.ndarray = np.asarray(fitted.predict(X), dtype=dtype).ravel()
    if len(flat) != count_rows(X):
        raise UserCodeError(f"it gave {len(flat):,} predictions for {count_rows(X):,} rows")
    return flat


def _codes(answers: np.ndarray, labels: pd.Index) -> np.ndarray:
    positions, distinct = pd.factorize(answers, use_na_sentinel=False)
    code_of = {label: code for code, label in enumerate(labels.tolist())}
    for answer in distinct.tolist():
        if answer not in code_of:
            raise UserCodeError(f"it predicted {answer!r}, which is none of the classes")
    return np.asarray(np.array([code_of[answer] for answer in distinct.tolist()], dtype=np.intp)[positions])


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
