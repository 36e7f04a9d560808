"""Opening a user's model: the way down to its learner, through pipelines, searches, calibrators and ensembles."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, settings

# Wrappers that hand all the learning to one estimator, and the parameter that holds it.
_WRAPPERS = {
    "BaseSearchCV": "estimator",
    "BaseThresholdClassifier": "estimator",
    "CalibratedClassifierCV": "estimator",
    "OneVsOneClassifier": "estimator",
    "OneVsRestClassifier": "estimator",
    "TransformedTargetRegressor": "regressor",
}
_ENSEMBLES = {"_BaseVoting", "_BaseStacking"}


class Layer(NamedTuple):
    prefix: str  # by which `set_params` reaches the part
    part: Estimator


def layers(estimator: Estimator, prefix: str = "") -> list[Layer]:
    """The estimator, what it wraps, and so on down to the learner. An ensemble counts as one learner."""
    if isinstance(estimator, Pipeline):
        name, inner = estimator.steps[-1]
    else:
        name = next((_WRAPPERS[kind] for kind in base_classes(estimator) & _WRAPPERS.keys()), "")
        inner = getattr(estimator, name, None)
    return [Layer(prefix, estimator), *([] if inner is None else layers(inner, f"{prefix}{name}__"))]


def find_learner(estimator: Estimator) -> Layer:
    return layers(estimator)[-1]


def members(learner: Estimator) -> dict[str, Estimator]:
    """Those of a voting or stacking ensemble, by name."""
    listed = learner.estimators if base_classes(learner) & _ENSEMBLES else []
    return {name: member for name, member in listed if hasattr(member, "fit")}


def paths(estimator: Estimator, prefix: str = "") -> Iterator[list[Layer]]:
    """The layers down to each learner: one path, or one for each member of an ensemble."""
    path = layers(estimator, prefix)
    prefix, learner = path[-1]
    if not members(learner):
        yield path
    for name, member in members(learner).items():
        yield from ([*path, *rest] for rest in paths(member, f"{prefix}{name}__"))


def learners(estimator: Estimator) -> list[Estimator]:
    return [path[-1].part for path in paths(estimator)]


def fitted_inside(wrapper: Estimator) -> list[Estimator]:
    """The fitted models to which a search, a calibrator, a threshold or an ensemble hands its rows as they are."""
    kinds = base_classes(wrapper)
    if "FrozenEstimator" in kinds:
        return [wrapper.estimator]
    if not kinds & (_WRAPPERS.keys() | _ENSEMBLES):
        return []
    own = vars(wrapper)
    return [
        *(own[name] for name in ("best_estimator_", "estimator_", "regressor_") if name in own),
        *(calibrated.estimator for calibrated in own.get("calibrated_classifiers_", ())[:1]),
        *own.get("estimators_", ()),
    ]


def fitted_parts(fitted: Estimator) -> Iterator[Estimator]:
    """A fitted model, and every step and model on the ways down to its learners."""
    yield fitted
    for inner in own_steps(fitted) if isinstance(fitted, Pipeline) else fitted_inside(fitted):
        yield from fitted_parts(inner)


def front_steps(path: list[Layer]) -> list[Estimator]:
    """The transformers and samplers that come before the path's learner."""
    return [step for _, layer in path if isinstance(layer, Pipeline) for step in own_steps(layer)[:-1]]


def own_steps(pipeline: Estimator) -> list[Estimator]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def is_sampler(step: object) -> bool:
    return hasattr(step, "fit_resample")


def has_sampler(estimator: Estimator) -> bool:
    return any(is_sampler(step) for path in paths(estimator) for step in front_steps(path))


def is_direct(path: list[Layer]) -> bool:
    """Whether only pipelines lead to the learner, so that it is fitted itself, and not a clone of it."""
    return all(isinstance(layer, Pipeline) for _, layer in path[:-1])


def can_swap_learner(estimator: Estimator) -> bool:
    """Whether the learner is the whole model or a pipeline's last step, and no search names its settings."""
    *outer, _ = layers(estimator)
    return (not outer or isinstance(outer[-1].part, Pipeline)) and not searched(estimator)


def places_for_steps(estimator: Estimator, *, first: bool) -> list[str]:
    """The parts that get a new step: the `first` pipeline on the way down or the last, or else an ensemble's members.

    The empty name stands for the whole model, which is then put in a pipeline if it is none.
    """
    path = layers(estimator)
    pipelines = [prefix.removesuffix("__") for prefix, layer in path if isinstance(layer, Pipeline)]
    if pipelines:
        return [pipelines[0 if first else -1]]
    prefix, learner = path[-1]
    inner = {name: places_for_steps(member, first=first) for name, member in members(learner).items()}
    is_piped = any(isinstance(layer, Pipeline) for way in paths(learner) for _, layer in way)
    if not is_piped or searched(estimator):  # a grid names the members' settings as they are
        return [""]
    return [f"{prefix}{name}__{place}".removesuffix("__") for name, places in inner.items() for place in places]


def part_at(estimator: Estimator, place: str) -> Estimator:
    return settings(estimator, deep=True)[place] if place else estimator


def grids(search: Estimator) -> tuple[str, list[dict[str, Any]]]:
    """The parameter in which a search holds its grids, and those. Any other estimator has none."""
    if "BaseSearchCV" in base_classes(search):
        for name in settings(search).keys() & {"param_grid", "param_distributions"}:
            given = getattr(search, name)
            return name, [given] if isinstance(given, dict) else list(given)
    return "", []


def searched(estimator: Estimator) -> set[str]:
    """The full names of the settings that a search inside the model chooses."""
    found = (layer for path in paths(estimator) for layer in path)
    return {f"{prefix}estimator__{name}" for prefix, layer in found for grid in grids(layer)[1] for name in grid}


def takes_sparse(estimator: Estimator) -> bool:
    with user_code():
        return all(hasattr(one, "__sklearn_tags__") and get_tags(one).input_tags.sparse for one in learners(estimator))


def takes_gaps(estimator: Estimator) -> bool:
    with user_code():
        return all(
            hasattr(one, "__sklearn_tags__") and get_tags(one).input_tags.allow_nan for one in learners(estimator)
        )


def takes_pairs(estimator: Estimator) -> bool:
    """Whether its input is a precomputed kernel or distance matrix, with a column for each training row."""
    firsts = [[*front_steps(path), path[-1].part][0] for path in paths(estimator)]
    with user_code():
        return any(hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.pairwise for first in firsts)
