"""Calling the user's `fit` and `predict`, and the fitted model that they get back."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from baho.data.containers import Features, as_features, count_rows
from baho.data.labels import Classes
from baho.data.logs.pairing import pair_columns
from baho.data.logs.sources import read_logs
from baho.data.reading import ReadOptions
from baho.data.splits import stopping_split
from baho.data.task import Task
from baho.errors import InputError, UserCodeError, user_code
from baho.learners.custom.code_hash import is_library_file
from baho.learners.custom.definition import REQUIRED, Learner, keywords_of, name_of, own_predict, predict_on
from baho.learners.estimators import calls
from baho.learners.learner import History, Output
from baho.learners.outputs import as_output, sorted_codes


def call_fit(learner: Learner, training: Task, seed: int) -> Any:
    """What `fit` returns. It gets copies, on which it may write, and the user's own labels."""
    named, supplied = keywords_of(learner.fit), dict[str, object]()
    own = inspect.unwrap(learner.fit)
    bound = own.keywords if isinstance(own, partial) else {}  # the user's choice stands
    unbound = named.keys() - bound.keys()
    if "seed" in unbound:
        supplied["seed"] = seed
    if "validation" in unbound:
        if (inner := stopping_split(training, seed)) is None:
            raise UserCodeError(f"{len(training):,} rows are too few to spare a stopping set")
        supplied["validation"] = _rows_and_target(training.take(inner.validation))
        training = training.take(inner.train)
    if "weights" in unbound and (training.weights is not None or named["weights"] is REQUIRED):
        supplied["weights"] = copy(training.weights)
    X, y = _rows_and_target(training)
    fitted = _call(learner.fit, X, X, y, **supplied)
    if fitted is None:
        raise UserCodeError(f"{name_of(learner.fit)} returned None, and must return the model that it trained")
    return fitted


def call_predict(learner: Learner, fitted: Any, X: Features, training: Task, *, decisions: bool = False) -> Output:
    predict, X = learner.predict or own_predict, _copied(X)
    while isinstance(predict, partial) and predict.func is predict_on:
        change, predict = predict.args
        with user_code():
            X = change(X)
    if predict is own_predict and not hasattr(fitted, "predict"):
        raise UserCodeError(
            f"{name_of(learner.fit)} returned a {type(fitted).__name__}, which has no predict. "
            "Pass a function as well: baho.Learner(fit, predict)"
        )
    if predict is own_predict and training.classes and hasattr(fitted, "classes_"):  # it has probabilities too
        return calls.predict(fitted, X, training, decisions=decisions)
    answer = _call(predict, X, fitted, X)
    try:
        return as_output(answer, count_rows(X), training.classes, training.class_counts)
    except UserCodeError as error:
        raise UserCodeError(f"What {name_of(predict)} returned cannot be used: {error}") from error


def history_of(fitted: Any) -> History:
    """The losses that the model keeps in `history`, as a Keras model does. They are read as `curves` reads them."""
    with user_code():
        log = getattr(fitted, "history", None)
        log = getattr(log, "history", log)
    if not isinstance(log, Mapping):
        raise UserCodeError("It keeps no history")
    try:
        curve = pair_columns(read_logs(log, ReadOptions(), None)[0], {})
    except InputError as error:
        raise UserCodeError(str(error)) from error
    if curve.validation is None or curve.validation.higher_is_better:
        raise UserCodeError("Its history has no validation loss")
    steps, validation = curve.validation.series
    train = np.interp(steps, *curve.train.series) if curve.train else np.full(len(steps), np.nan)
    return History(steps, train, validation)


def _rows_and_target(data: Task) -> tuple[Features, np.ndarray]:
    return _copied(data.X), Classes(data.classes).decode(data.y) if data.classes else np.array(data.y)


def _copied(X: Features) -> Features:
    return X.copy() if hasattr(X, "copy") else copy(X)


def _call(function: Callable[..., Any], X: Features, /, *arguments: object, **keywords: object) -> Any:
    """A failure names the function, the last line of the user's that ran, and the kind of `X` that it was given."""
    try:
        with user_code():
            return function(*arguments, **keywords)
    except UserCodeError as error:
        frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
        ours = Path(__file__).parents[2]
        own = [one for one in frames if not (is_library_file(one.filename) or Path(one.filename).is_relative_to(ours))]
        where = f" on line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
        given = f"X of type {type(X).__name__} and shape {getattr(X, 'shape', (len(X),))}"
        way_out = f"Make it work for {given}, which gets no preprocessing"
        raise UserCodeError(f"{name_of(function)} raised an error{where}. {error}. {way_out}") from error


@dataclass(frozen=True, eq=False)
class FittedFunction:
    """What `fit` returned, as `model`, with methods that take the user's table and give the user's labels."""

    model: Any
    _learner: Learner
    _target: Task  # a row of each class, with no features
    _has_probabilities: bool

    @classmethod
    def of(cls, learner: Learner, model: Any, training: Task) -> "FittedFunction":
        if not training.classes:
            return cls(model, learner, replace(training.take(np.arange(1)), X=None), False)
        sample = training.take(np.unique(training.y, return_index=True)[1])
        output = call_predict(learner, model, sample.X, sample)
        return cls(model, learner, replace(sample, X=None), output.is_probability)

    def __repr__(self) -> str:
        return f"FittedFunction({self.model!r})"

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        if not self._target.classes:
            raise AttributeError("A model of numbers has no classes_.")
        return Classes(self._target.classes).decode(sorted_codes(self._target.classes))

    def predict(self, X: Features) -> np.ndarray:
        pred = self._output(X).pred
        return Classes(self._target.classes).decode(pred) if self._target.classes else pred

    @available_if(lambda self: self._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Features) -> np.ndarray:
        score = np.asarray(self._output(X).score)
        columns = np.column_stack([1 - score, score]) if score.ndim == 1 else score
        return columns[:, sorted_codes(self._target.classes)]

    def _output(self, X: Features) -> Output:
        return call_predict(self._learner, self.model, as_features(X), self._target)
