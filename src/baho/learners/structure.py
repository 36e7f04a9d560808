"""Finding the parts of an estimator, however it is nested."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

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
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from contents(inner)


def is_estimator(value: object) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def named_parts(estimator: Estimator) -> dict[str, Estimator]:
    """By the names that `set_params` takes; the whole has the empty name."""
    inner = {name: part for name, part in settings(estimator, deep=True).items() if is_estimator(part)}
    found = {"": estimator} | inner
    frozen = tuple(f"{name}__" * bool(name) for name, part in found.items() if isinstance(part, FrozenEstimator))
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
