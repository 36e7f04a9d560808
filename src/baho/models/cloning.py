"""Unfitted copies of estimators, also of those that scikit-learn's `clone` refuses."""

from typing import Any

from sklearn.base import clone

from baho.errors import user_code
from baho.models.protocols import Estimator
from baho.models.structure import library, parts, settings


def unfitted_copy(estimator: Estimator) -> Estimator:
    """In a part that copies its settings, lists of columns become tuples, so that a wrapper can clone it too."""
    if needs_rebuilding(estimator):
        return _rebuilt(estimator)
    with user_code():
        return clone(estimator, safe=False)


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
