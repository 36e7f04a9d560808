"""Calling one estimator: the labels that it is shown, and its answers put in baho's class order."""

from copy import copy

import numpy as np
import pandas as pd

from baho.data.containers import Features, count_rows, take_rows
from baho.data.labels import Classes
from baho.data.splits import seed_splitter
from baho.data.task import Task
from baho.errors import UserCodeError, user_code
from baho.learners.isolation import captured_output
from baho.learners.labelling import labelled
from baho.learners.learner import Output
from baho.learners.library import library_of, library_of_part
from baho.learners.protocols import Estimator, Settings
from baho.learners.structure import base_classes, contents, is_estimator, library, parts, settings, steps, unfitted_copy

# Their predict is the likeliest class of predict_proba, and as slow.
_PREDICTS_LIKELIEST = {
    "KNeighborsClassifier",
    "ForestClassifier",
    "HistGradientBoostingClassifier",
    "LogisticRegression",
}
_ROWS_COMPARED = 2_000  # a sample, on which a wrapper for labels is checked against the model


def seeded_clone(estimator: Estimator, seed: int) -> Estimator:
    """An unfitted copy in which every part is seeded, silent and on one core."""
    estimator = unfitted_copy(estimator)
    for part in list(contents(estimator)):
        if is_estimator(part):
            set_in_force(part, library_of_part(part).run_settings(seed))
        else:
            seed_splitter(part, seed)
    return estimator


def set_in_force(part: Estimator, changes: Settings) -> None:
    if changes:
        library = library_of_part(part)
        with user_code():
            library.set(changes)


def class_labels(estimator: Estimator, data: Task) -> np.ndarray:
    """The label that the estimator is shown for each class: the user's own, unless it would refuse them."""
    labels = np.array(data.classes)
    are_fractions = labels.dtype.kind == "f" and (labels % 1).any()
    are_mixed = len({isinstance(label, str) for label in data.classes}) > 1
    if library_of(estimator).needs_class_codes or are_fractions or are_mixed:
        present = np.flatnonzero(data.class_counts)
        in_order = present[np.argsort(labels[present])]
        codes = -1 - np.arange(len(labels))
        codes[in_order] = np.arange(len(in_order))
        return codes
    return labels


def with_users_labels(fitted: Estimator, training: Task) -> Estimator:
    """The fitted model as the user gets it: one that was shown class codes is wrapped, to predict their labels."""
    if training.task == "regression":
        return fitted
    shown, present = class_labels(fitted, training), np.flatnonzero(training.class_counts)
    present = present[np.argsort(shown[present])]
    labels = Classes(training.classes).decode(present)
    if shown.dtype.kind != "i" or (labels.dtype.kind == "i" and np.array_equal(labels, shown[present])):
        return fitted
    sample = take_rows(training.X, np.arange(0, len(training), len(training) // _ROWS_COMPARED + 1))
    return labelled(fitted, labels, defensive_copy(sample, fitted))


def target(estimator: Estimator, data: Task) -> np.ndarray:
    return data.y.copy() if data.task == "regression" else class_labels(estimator, data)[data.y]


def fit_transform(step: Estimator, X: Features, y: np.ndarray) -> Features:
    X = defensive_copy(X, step)
    with user_code():
        if hasattr(step, "fit_transform"):
            return step.fit_transform(X, y)
        step.fit(defensive_copy(X, step), y)
        return step.transform(X)


def transform(step: Estimator, X: Features) -> Features:
    X = defensive_copy(X, step)
    with user_code():
        return step.transform(X)


def predict(fitted: Estimator, X: Features, training: Task, *, decisions: bool = False) -> Output:
    """Raises UserCodeError where the answers are not one usable value a row."""
    X = defensive_copy(X, fitted)
    if training.task == "regression":
        pred = _flat(fitted, X, float)
        if not np.isfinite(pred).all():
            raise UserCodeError("it predicted NaN or infinity")
        return Output(pred)
    labels = pd.Index(class_labels(fitted, training))
    known = class_codes(fitted, training)
    proba = _scores(fitted, "predict_proba", X, known, len(labels))
    decision = _scores(fitted, "decision_function", X, known, len(labels)) if decisions or proba is None else None
    final = steps(fitted)[-1]
    if proba is not None and library(final) == "sklearn" and _PREDICTS_LIKELIEST & base_classes(final):
        pred = known[proba[:, known].argmax(axis=1)]
    else:
        pred = _codes(_flat(fitted, X), labels)
    if training.task == "binary":
        proba, decision = (None if scores is None else scores[:, 1].copy() for scores in (proba, decision))
    return Output(pred, decision) if proba is None else Output(pred, proba, True, decision)


def class_codes(fitted: Estimator, training: Task) -> np.ndarray:
    """baho's code for the class of each column of the estimator's probabilities."""
    labels = pd.Index(class_labels(fitted, training))
    return _codes(np.asarray(getattr(fitted, "classes_", np.sort(labels[training.class_counts > 0]))), labels)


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
    if careful:
        return X
    return X.copy() if hasattr(X, "copy") else copy(X)


def raw_predictions(estimator: Estimator, X: Features) -> tuple[np.ndarray, np.ndarray | None]:
    """Its labels or numbers, and its probabilities in the order of its `classes_`."""
    with captured_output(), user_code():
        proba = np.asarray(estimator.predict_proba(X)) if hasattr(estimator, "predict_proba") else None
        return np.asarray(estimator.predict(X)).ravel(), proba
