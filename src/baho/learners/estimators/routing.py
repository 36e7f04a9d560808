"""Getting weights and groups to the parts of a model that use them."""

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from baho.data.containers import Features
from baho.errors import user_code
from baho.learners.protocols import Estimator
from baho.learners.structure import base_classes, class_name, contents, is_estimator, parts, settings
from baho.learners.wrappers import has_sampler, is_direct, layers, learners, paths

# Without routing, these hand the arguments of `fit` on to what they wrap.
_PASS_ON = {"BaseSearchCV", "CalibratedClassifierCV", "TransformedTargetRegressor", "Pipeline"}
# Routing through these is sound. Through others, such as bagging, it can fail a search's scorer in silence.
_ROUTERS = _PASS_ON | {"_BaseVoting", "ColumnTransformer", "FeatureUnion"}
# With routing, these hand weights on to their scorer.
_SCORING = {"BaseSearchCV", "BaseThresholdClassifier", "RFECV", "LogisticRegressionCV", "_BaseRidgeCV"}


def routing_is_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def takes_groups(estimator: Estimator) -> bool:
    """Whether some part has a splitter that needs them."""
    return any(map(_splits_by_groups, contents(estimator)))


def _splits_by_groups(part: Estimator) -> bool:
    cv = settings(part).get("cv") if is_estimator(part) else None
    return hasattr(cv, "get_metadata_routing") and bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def takes_weights(estimator: Estimator) -> bool:
    """Whether they can reach every learner. They can follow resampled rows only where baho runs the steps."""
    inner = next(layer for _, layer in layers(estimator) if not isinstance(layer, Pipeline))
    reachable = not has_sampler(inner) and (_can_route(estimator) or _weights_name(inner) is not None)
    return reachable and all(map(_fit_takes_weights, learners(estimator)))


def _fit_takes_weights(learner: Estimator) -> bool:
    return bool(has_fit_parameter(learner.estimator if class_name(learner) == "RFE" else learner, "sample_weight"))


def fit_with(
    estimator: Estimator, X: Features, y: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
) -> None:
    """The estimator holds no sampler, if there are weights."""
    given = {"sample_weight": weights} if weights is not None and takes_weights(estimator) else {}
    given |= {"groups": groups} if groups is not None and takes_groups(estimator) else {}
    if given and _can_route(estimator) and _is_better_routed(estimator):
        with config_context(enable_metadata_routing=True), user_code():
            if "sample_weight" in given:
                _request_weights(estimator)
                if not estimator.get_metadata_routing().consumes("fit", {"sample_weight"}):  # the user turned them off
                    del given["sample_weight"]
            estimator.fit(X, y, **given)
        return
    names = {"sample_weight": _weights_name(estimator), "groups": _groups_name(estimator)}
    with config_context(enable_metadata_routing=routing_is_on() and not given), user_code():
        estimator.fit(X, y, **{name: value for key, value in given.items() if (name := names[key])})


def _is_better_routed(estimator: Estimator) -> bool:
    """Whether only routing gets the arguments where they belong, or it safely takes weights further, to a scorer."""
    path, inside = layers(estimator), list(filter(is_estimator, contents(estimator)))
    outermost = next(layer for _, layer in path if not isinstance(layer, Pipeline))
    if any(
        part is not outermost or "BaseSearchCV" not in base_classes(part) for part in filter(_splits_by_groups, inside)
    ):
        return True
    if len(inside) == 1:
        return False
    if _weights_name(estimator) is None or any("_metadata_request" in getattr(part, "__dict__", ()) for part in inside):
        return True
    if is_direct(path) and len(parts(outermost)) == 1:
        return False
    return all(base_classes(part) & _ROUTERS or not _is_router(part) for part in inside)


def _is_router(part: Estimator) -> bool:
    """By its class, since to ask a `RidgeCV` for its routing recurses without end."""
    plain = BaseEstimator.get_metadata_routing
    return getattr(type(part), "get_metadata_routing", plain) is not plain


def _can_route(estimator: Estimator) -> bool:
    """Not where a part refuses routing, as AdaBoost does, nor through bagging, which takes weights itself."""
    if any("_RoutingNotSupportedMixin" in base_classes(part) for part in contents(estimator)):
        return False
    return all(hasattr(one, "set_fit_request") and len(parts(one)) == 1 for one in learners(estimator)) or (
        takes_groups(estimator) and all(hasattr(one, "get_metadata_routing") for one in learners(estimator))
    )


def _weights_name(estimator: Estimator) -> str | None:
    """The argument of `fit` by which weights arrive without routing, if there is one."""
    *outer, (_, learner) = layers(estimator)
    if not all(base_classes(layer) & _PASS_ON for _, layer in outer) or any(len(path) > 2 for path in paths(learner)):
        return None
    return "".join(f"{layer.steps[-1][0]}__" for _, layer in outer if isinstance(layer, Pipeline)) + "sample_weight"


def _groups_name(estimator: Estimator) -> str:
    """As `_weights_name`, for a search."""
    name = ""
    while isinstance(estimator, Pipeline):
        step, estimator = estimator.steps[-1]
        name += f"{step}__"
    return f"{name}groups"


def _request_weights(estimator: Estimator) -> None:
    """For what predicts and what scores, wherever the user has not said otherwise."""
    for part in list(filter(is_estimator, contents(estimator))):
        for method in ("fit", "score"):
            if hasattr(part, f"set_{method}_request") and _is_unset(part, method):
                getattr(part, f"set_{method}_request")(sample_weight=hasattr(part, "predict"))
        scoring = settings(part).get("scoring")
        if scoring is not None and base_classes(part) & _SCORING:
            part.set_params(scoring=_weighted(scoring))


def _is_unset(part: object, method: str) -> bool:
    routing = get_routing_for_object(part)
    own = getattr(routing, "_self_request", routing)  # a wrapper keeps its own requests beside its parts'
    return hasattr(own, method) and getattr(own, method).requests.get("sample_weight", False) is None


def _weighted(scoring: object) -> object:
    if isinstance(scoring, dict):
        return {name: _weighted(one) for name, one in scoring.items()}
    if isinstance(scoring, list | tuple | set):
        return {name: _weighted(name) for name in scoring}
    scorer = get_scorer("accuracy" if scoring == "warn" else scoring)  # the default of LogisticRegressionCV
    is_open = hasattr(scorer, "set_score_request") and _is_unset(scorer, "score")
    return scorer.set_score_request(sample_weight=True) if is_open else scorer
