"""From what the user passes as a model to a `BaseLearner`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import cast

from baho.data.containers import Features
from baho.data.task import Task
from baho.errors import InputError, UserCodeError
from baho.learners.custom.definition import Learner, name_of
from baho.learners.custom.function_learner import FunctionLearner
from baho.learners.editing import edits, interpreter
from baho.learners.estimators.adapter import EstimatorLearner
from baho.learners.estimators.ignoring import without_dropped, without_series
from baho.learners.learner import BaseLearner
from baho.learners.library import is_searched, library_of
from baho.learners.named import NAMES, named_model, regressor
from baho.learners.native import NativeModel
from baho.learners.protocols import Estimator, Predicting, Predictor
from baho.learners.structure import base_classes, parts, role, unfitted_copy
from baho.learners.trained import TrainedLearner
from baho.learners.wrappers import find_learner, layers, members, takes_pairs
from baho.report.files import AnyPath


@dataclass(frozen=True)
class ModelSpec:
    """A name, an estimator or a training function, with settings to apply to it."""

    model: str | Estimator | Learner
    params: Mapping[str, object] = field(default_factory=dict)
    label: str | None = None


ModelLike = str | Predictor | Learner | ModelSpec  # as the verbs take it
TrainedLike = Predicting | Callable[[Features], object] | AnyPath  # a trained model, or its file


def as_spec(model: object) -> ModelSpec:
    spec = model if isinstance(model, ModelSpec) else ModelSpec("linear" if model is None else cast(Estimator, model))
    if isinstance(spec.model, type):
        raise InputError(f"The model is a class. Pass an instance of it: {spec.model.__name__}().")
    if not isinstance(spec.model, str) and not (hasattr(spec.model, "fit") and _predicts(spec.model)):
        raise InputError(
            f"The model, a {type(spec.model).__name__}, has no fit and predict. "
            f"Pass a scikit-learn-compatible estimator, a baho.Learner(fit, predict), or one of {', '.join(NAMES)}."
        )
    return spec


def _predicts(model: object) -> bool:
    """A stacking ensemble with the default final estimator has no `predict` until it is fitted."""
    return hasattr(model, "predict") or bool(members(find_learner(cast(Estimator, model)).part))


def declared_role(model: object) -> str | None:
    if isinstance(model, TrainedLearner):
        return model.role
    if isinstance(given := as_spec(model).model, str | Learner):
        return None
    try:
        if takes_pairs(given):
            raise InputError(
                "The model takes a precomputed kernel or distance matrix, whose columns are rows too, so the test rows "
                "could not be sealed. Pass the features, and name the kernel or metric in the model."
            )
        return role(given)
    except UserCodeError as error:
        raise InputError(f"The model does not follow scikit-learn's estimator API. {error}.") from error


def is_fitted(model: object) -> bool:
    given = as_spec(model).model
    return not isinstance(given, str | Learner) and any(map(_has_learned, parts(given)))


def _has_learned(part: Estimator) -> bool:
    state = getattr(part, "__dict__", {})
    boosted = state.get("_Booster") is not None or "_random_seed" in state  # LightGBM, XGBoost and CatBoost
    return boosted or any(name.endswith("_") and not name.startswith("_") for name in state)


def resolve(model: object, data: Task, seed: int) -> BaseLearner:
    """The model for this table. The user's own object is cloned, and never touched again."""
    spec = as_spec(model)
    if isinstance(spec.model, Learner):
        return FunctionLearner.of(spec.model, _label(spec, name_of(spec.model.fit)), spec.params)
    name = spec.model.strip().lower() if isinstance(spec.model, str) else None
    given = named_model(name, data, seed) if name is not None else _copy(spec.model)
    resolved = EstimatorLearner.of(given, _label(spec, name or type(find_learner(given).part).__name__), name)
    if overruled := [key for key in spec.params if is_searched([key], given)]:
        raise InputError(f'"{overruled[0]}" is chosen by the search inside the model. Change its grid instead.')
    return resolved.edited(edits.set_params(**spec.params)) if spec.params else resolved


def fallbacks(model: BaseLearner, data: Task) -> Iterator[tuple[BaseLearner, tuple[str, ...]]]:
    """What to try in turn where a model fails on the table, each with its notes."""
    yield from filter(None, [without_dropped(model, data)])
    yield from filter(None, [model.fallback(data)])
    yield from filter(None, [without_series(model, data)])


def _label(spec: ModelSpec, title: str) -> str:
    chosen = ", ".join(f"{key}={value}" for key, value in spec.params.items())
    return spec.label or (f"{title} ({chosen})" if chosen else title)


def refuse_to_store(model: object) -> None:
    """Raises an error, before any work is done, for a model that no file could hold."""
    if isinstance(as_spec(model).model, Learner):
        raise InputError(
            "A Learner cannot be saved, since a model file holds no code. Leave out save (--save). "
            "In Python, improve returns the fitted model, which you can store as its own library does."
        )


def of_trained(estimator: Estimator) -> BaseLearner:
    """The learner that knows how to ask a trained model for predictions. The model is not copied."""
    if isinstance(estimator, NativeModel):
        return TrainedLearner(estimator.name, estimator)
    return EstimatorLearner.of(estimator, type(estimator).__name__)


def _copy(estimator: object) -> Estimator:
    try:
        copied = unfitted_copy(cast(Estimator, estimator))
    except UserCodeError as error:
        raise InputError(f"The model cannot be copied. {error}. Its __init__ must only store its arguments.") from error
    return copied


def declared_objective(model: object) -> str | None:
    """The metric that a regressor is trained for, unless that is squared error."""
    if isinstance(model, TrainedLearner):
        return model.objective
    spec = as_spec(model)
    if isinstance(spec.model, Learner):
        return None
    if isinstance(spec.model, str):
        is_known = spec.params and spec.model.strip().lower() in NAMES
        estimator = regressor(spec.model.strip().lower()) if is_known else None
    else:
        estimator = _copy(spec.model)
    if estimator is None:
        return None
    own = {name: value for name, value in spec.params.items() if library_of(estimator).name_in_force(name)}
    objective = library_of(interpreter.apply_edit(edits.set_params(**own), estimator) if own else estimator).objective
    # Through a monotone transform of the target, a quantile is still that quantile, but a mean is no longer the mean.
    is_transformed = any("TransformedTargetRegressor" in base_classes(layer) for _, layer in layers(estimator))
    return None if is_transformed and not str(objective).startswith(("pinball", "mae")) else objective
