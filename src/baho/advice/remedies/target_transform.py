"""Fit the logarithm or the square root of a skewed target."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.preprocessing import StandardScaler

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, Proposal
from baho.learners.editing import edits
from baho.learners.library import library_of
from baho.learners.objectives import objective_for
from baho.learners.protocols import Estimator
from baho.learners.spec import Model
from baho.learners.structure import base_classes
from baho.learners.wrappers import layers
from baho.resampling.estimators import Prediction
from baho.resampling.result import ResampleResult

_NAMES = {"log": "logarithm", "log1p": "logarithm", "sqrt": "square root"}
_LARGE = 10  # from such a median on, log1p is as good as log, and it also takes a zero
_NEGLIGIBLE = 0.01  # of a correction


def target_transform(context: RemedyContext) -> Proposal | None:
    data = context.data
    if data.task != "regression":
        return None
    if not data.is_skewed:
        return Proposal(reason="the target has negative values" if data.y.min() < 0 else "the target is not skewed")
    if any(map(_reshapes_target, (layer for _, layer in layers(context.estimator)))):
        return Proposal(reason="the model transforms the target already")
    objective = objective_for(context.metric.name)
    if objective and objective.is_of_the_mean and "deviance" in (library_of(context.estimator).objective or ""):
        return Proposal(reason="the model's own loss allows for the skew")
    log = "log1p" if data.y.min() == 0 or np.median(data.y) >= _LARGE else "log"
    return Proposal([_candidate(context, function) for function in (log, "sqrt")])


def _reshapes_target(layer: Estimator) -> bool:
    return "TransformedTargetRegressor" in base_classes(layer) and not isinstance(layer.transformer, StandardScaler)


def _candidate(context: RemedyContext, function: str) -> Candidate:
    """A transformed model predicts about the median. A metric of the mean needs a factor on the way back."""
    model, objective = _transformed(context, function, 1.0), objective_for(context.metric.name)
    if objective is None or not objective.is_of_the_mean:
        return Candidate(model)
    return Candidate(model, members=(model,), derive=partial(_corrected, context, function))


def _transformed(context: RemedyContext, function: str, factor: float) -> Model:
    """Unless the learner is a tree, one outlier in new rows could put a huge number into the inverse."""
    data, why = context.data, f"The target is skewed: fit its {_NAMES[function]}."
    room = 1.05 if data.times is None else 2
    cap = None if library_of(context.estimator).is_tree_based else float(f"{room * data.y.max():.2g}")
    why += f" The factor {factor:g} restores the mean." * (factor != 1) + " The cap guards against outliers." * bool(
        cap
    )
    edit = edits.explained(edits.transform_target(function, factor, cap), why)
    return context.model.edited(edit, label=f"{function}(target)")


def _corrected(context: RemedyContext, function: str, _: Model, members: Sequence[ResampleResult]) -> ResampleResult:
    """The factor is the ratio of the two means. Each fold gets that of the other folds, or of the earlier ones."""
    (result,) = members
    data, pairs = result.data, list(zip(result.folds, result.predictions, strict=True))
    weights = np.ones(len(data)) if data.weights is None else data.weights
    sums = np.array([weights[fold.validation] @ np.c_[data.y[fold.validation], p.pred] for fold, p in pairs])

    def factor(used: np.ndarray) -> float:
        truth, predicted = sums[used].sum(axis=0)
        ratio = truth / predicted if predicted > 0 and truth > 0 else 1.0
        return 1.0 if abs(ratio - 1) < _NEGLIGIBLE else float(f"{ratio:.3g}")

    places, repeats = np.arange(len(pairs)), np.array([fold.repeat for fold in result.folds])
    predictions = []
    for place, (fold, prediction) in enumerate(pairs):
        others = (places != place if data.times is None else places < place) & (repeats == fold.repeat)
        predictions.append(Prediction(prediction.pred * factor(others if len(pairs) > 1 else places)))
    return result.with_predictions(_transformed(context, function, factor(places)), predictions)


REMEDY = Remedy("target_transform", target_transform, called_for_by=("skewed_target",), priority=25)
