"""Unfitted copies of estimators, also of those that scikit-learn's `clone` refuses."""

from copy import deepcopy
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.utils import Tags, TargetTags

from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.structure import library, parts, settings


def unfitted_copy(estimator: Estimator) -> Estimator:
    """In a part that copies its settings, lists of columns become tuples, so that a wrapper can clone it too."""
    if needs_rebuilding(estimator):
        return _rebuilt(estimator)
    with user_code():
        return clone(estimator, safe=False)


def make_wrappable(model: Estimator) -> None:
    """Gives an object with only `fit` and `predict` what a pipeline or a wrapper asks of its parts, in place.

    No class of baho's goes round it, so the result can be used without baho.
    """
    if not hasattr(model, "__dict__"):
        return
    if not hasattr(model, "__sklearn_tags__"):
        kind = getattr(model, "_estimator_type", None)
        model.__sklearn_tags__ = partial(Tags, kind, TargetTags(required=True), requires_fit=False)
    if not hasattr(model, "get_params"):
        model.__sklearn_clone__ = partial(deepcopy, model)


def needs_rebuilding(estimator: Estimator) -> bool:
    return any(map(_copies_its_settings, parts(estimator)))


def _copies_its_settings(part: Estimator) -> bool:
    """As CatBoost's `get_params` does. `clone` insists on getting back the very objects that it passed."""
    if library(part) == "sklearn":
        return False
    again = settings(part)
    return any(isinstance(value, list | dict) and value is not again[name] for name, value in settings(part).items())


def _rebuilt(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_rebuilt, value))
    if not hasattr(value, "get_params") or isinstance(value, type) or not needs_rebuilding(value):
        with user_code():
            return clone(value, safe=False)
    as_tuples = _copies_its_settings(value)
    params = {
        name: tuple(param) if as_tuples and isinstance(param, list) and name.endswith("_features") else _rebuilt(param)
        for name, param in settings(value).items()
    }
    with user_code():
        return type(value)(**params)
