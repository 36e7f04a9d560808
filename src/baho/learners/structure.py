"""The parts of an estimator, however it is nested, and unfitted copies of it."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, TargetTags, get_tags

from baho.discovery import module_names
from baho.errors import user_code
from baho.learners.protocols import Estimator, Settings

_LIBRARIES = frozenset(module_names("baho.learners.libraries"))


def steps(estimator: Estimator) -> list[Estimator]:
    """The transformers in order, then the final estimator. A subclass of Pipeline may resample, so it stays whole."""
    if type(estimator) is not Pipeline:
        return [estimator]
    return [part for _, step in estimator.steps if step not in (None, "passthrough") for part in steps(step)]


def parts(estimator: Estimator) -> list[Estimator]:
    """The estimator and every estimator inside it. What a frozen one holds is the user's own, and is left alone."""
    return list(named_parts(estimator).values())


def contents(value: Any) -> Iterator[Any]:
    """The value and all that its settings hold, at any depth: also splitters, and the estimators in a grid."""
    yield value
    if is_estimator(value) and not isinstance(value, FrozenEstimator):
        value = settings(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from contents(inner)


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def named_parts(estimator: Estimator) -> dict[str, Estimator]:
    """By the names that `set_params` takes; the whole has the empty name."""
    inner = {name: part for name, part in settings(estimator, deep=True).items() if is_estimator(part)}
    found = {"": estimator} | inner
    frozen = tuple(f"{name}__" if name else "" for name, part in found.items() if isinstance(part, FrozenEstimator))
    return {name: part for name, part in found.items() if not (name and name.startswith(frozen))}


def frozen_parts(estimator: Estimator, *, predicting: bool) -> list[str]:
    """The names of the parts that no fit changes: those that predict the target, or else the others."""
    frozen = {
        name: part.estimator for name, part in named_parts(estimator).items() if isinstance(part, FrozenEstimator)
    }
    return [name for name, part in frozen.items() if (role(part) in ("classifier", "regressor")) == predicting]


def settings(estimator: Estimator, *, deep: bool = False) -> Settings:
    with user_code():
        return dict(estimator.get_params(deep=deep)) if hasattr(estimator, "get_params") else {}


def library(estimator: object) -> str:
    return type(estimator).__module__.partition(".")[0]


def base_classes(estimator: Estimator) -> set[str]:
    """The names of its classes that come from a known library. A user's namesake of one is not among them."""
    return {kind.__name__ for kind in type(estimator).__mro__ if kind.__module__.partition(".")[0] in _LIBRARIES}


def class_name(estimator: Estimator) -> str:
    """The name of its own class if that comes from a known library, and else the empty string."""
    return type(estimator).__name__ if library(estimator) in _LIBRARIES else ""


def role(estimator: Estimator) -> str | None:
    """Whether it is a classifier or a regressor, where the estimator says."""
    final = steps(estimator)[-1]
    with user_code():
        declared = get_tags(final).estimator_type if hasattr(final, "__sklearn_tags__") else None
    return declared or getattr(final, "_estimator_type", None)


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
