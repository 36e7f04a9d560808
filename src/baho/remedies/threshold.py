"""Move the score from which a row counts as positive."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from baho.evaluation.threshold import ThresholdRule, best_threshold, cross_fitted
from baho.fitting.estimators import class_labels
from baho.fitting.trial import Trial
from baho.models import edits
from baho.models.spec import Model
from baho.remedies.context import Case
from baho.remedies.search import Candidate, Proposal
from baho.report.numbers import metric_name


def threshold(case: Case) -> Proposal | None:
    if case.data.task != "binary":
        return None
    if case.metric.needs != "labels":
        return Proposal(reason=f"{metric_name(case.metric.name)} does not depend on one")
    if not case.trial.validation[0].has_score:
        return Proposal(reason="the model gives no scores")
    rule = ThresholdRule.best_for(case.metric)
    value = best_threshold(case.trial.validation[0], rule)
    if value is None:
        return Proposal(reason="the validation rows hold only one class")
    positive = class_labels(case.model.estimator, case.data).tolist()[1]
    wrapper = FixedThresholdClassifier(None, threshold=value, pos_label=positive)
    model = case.model.edited(edits.wrap(wrapper), label=f"positive from {value:.3g}")
    return Proposal([Candidate(model, members=(case.model,), derive=partial(_held_out, rule, case.lab.seed))])


def _held_out(rule: ThresholdRule, seed: int, model: Model, members: Sequence[Trial]) -> Trial:
    """Each row is labelled by a threshold that it did not help to choose."""
    (trial,) = members
    labels = [cross_fitted(predictions, rule, seed).pred for predictions in trial.validation]
    guesses = (
        replace(guess, pred=labels[fold.repeat][np.searchsorted(trial.positions, fold.validation)])
        for fold, guess in zip(trial.folds, trial.guesses, strict=True)
    )
    return trial.retold(model, guesses)
