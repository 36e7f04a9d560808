"""Move the score from which a row counts as positive."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, Proposal
from baho.inspection.thresholds import ThresholdRule, best_threshold, cross_fitted
from baho.learners.editing import edits
from baho.learners.spec import Model
from baho.report.numbers import metric_name
from baho.resampling.estimators import class_labels
from baho.resampling.result import ResampleResult


def threshold(context: RemedyContext) -> Proposal | None:
    if context.data.task != "binary":
        return None
    if context.metric.needs != "labels":
        return Proposal(reason=f"{metric_name(context.metric.name)} does not depend on one")
    if not context.result.validation[0].has_score:
        return Proposal(reason="the model gives no scores")
    rule = ThresholdRule.best_for(context.metric)
    value = best_threshold(context.result.validation[0], rule)
    if value is None:
        return Proposal(reason="the validation rows hold only one class")
    positive = class_labels(context.estimator, context.data).tolist()[1]
    wrapper = FixedThresholdClassifier(None, threshold=value, pos_label=positive)
    why = f"This threshold gave the best {metric_name(context.metric.name)} on the validation rows."
    model = context.model.edited(edits.explained(edits.wrap(wrapper), why), label=f"positive from {value:.3g}")
    return Proposal(
        [Candidate(model, members=(context.model,), derive=partial(_held_out, rule, context.resampling.run.seed))]
    )


def _held_out(rule: ThresholdRule, seed: int, model: Model, members: Sequence[ResampleResult]) -> ResampleResult:
    """Each row is labelled by a threshold that it did not help to choose."""
    (result,) = members
    labels = [cross_fitted(predictions, rule, seed).pred for predictions in result.validation]
    predictions = (
        replace(prediction, pred=labels[fold.repeat][np.searchsorted(result.positions, fold.validation)])
        for fold, prediction in zip(result.folds, result.predictions, strict=True)
    )
    return result.with_predictions(model, predictions)


REMEDY = Remedy(
    "threshold", threshold, called_for_by=("skewed_classes",), refits=False, moves_threshold=True, priority=80
)
