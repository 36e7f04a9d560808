"""A classifier that was fitted on class codes, behind scikit-learn's own wrappers that give the user's labels."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch
from sklearn.utils.multiclass import type_of_target

from baho.data.containers import Features
from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, steps
from baho.report.estimates import Label

_CODED = "on_codes"  # the name of the only voter


def labelled(fitted: Estimator, labels: np.ndarray, X: Features) -> Estimator:
    """A model that predicts `labels[code]` where `fitted` predicts `code`. Nothing is fitted again.

    A vote of one member decodes labels. It keeps `predict_proba` if the probabilities give the model's own
    predictions of the rows `X`; otherwise the vote is by those predictions.
    """
    with user_code():
        expected = labels[np.ravel(fitted.predict(X)).astype(int)]
        agreeing = (one for one in _by_probability(fitted, labels) if np.array_equal(one.predict(X), expected))
        return next(agreeing, _vote(fitted, labels, "hard"))


def unlabelled(model: Estimator) -> tuple[Estimator, tuple[Label, ...]]:
    """The model inside a vote that `labelled` made, and its labels. Any other model is itself, with none."""
    if isinstance(model, VotingClassifier) and list(getattr(model, "named_estimators_", ())) == [_CODED]:
        return model.estimators_[0], tuple(model.classes_.tolist())
    return model, ()


def _by_probability(fitted: Estimator, labels: np.ndarray) -> Iterator[Estimator]:
    if not hasattr(fitted, "predict_proba"):
        return
    vote, last = _vote(fitted, labels, "soft"), steps(fitted)[-1]
    while hasattr(last, "best_estimator_"):
        last = steps(last.best_estimator_)[-1]
    if "BaseThresholdClassifier" not in base_classes(last) or getattr(last, "threshold", None) == "auto":
        yield vote
    elif labels.dtype != object and type_of_target(labels) == "binary":
        threshold = last.best_threshold_ if hasattr(last, "best_threshold_") else last.threshold
        positive = labels.tolist()[0 if getattr(last, "pos_label", None) == 0 else 1]
        cut = FixedThresholdClassifier(vote, threshold=threshold, pos_label=positive)
        cut.estimator_ = vote
        yield _with_columns_of(fitted, cut)


def _vote(fitted: Estimator, labels: np.ndarray, voting: str) -> Estimator:
    """Its own `fit` would fit a copy, and refuses labels such as 0.5."""
    vote = VotingClassifier([(_CODED, fitted)], voting=voting)
    vote.estimators_, vote.named_estimators_, vote.le_ = [fitted], Bunch(**{_CODED: fitted}), LabelEncoder()
    vote.classes_ = vote.le_.classes_ = labels
    return _with_columns_of(fitted, vote)


def _with_columns_of(fitted: Estimator, wrapper: Estimator) -> Estimator:
    if hasattr(fitted, "feature_names_in_"):
        wrapper.feature_names_in_ = fitted.feature_names_in_
    return wrapper
