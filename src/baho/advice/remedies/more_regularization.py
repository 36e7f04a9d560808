"""Strengthen the regularization, or lower the capacity."""

from sklearn.linear_model import Ridge

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Proposal
from baho.learners.editing import edits
from baho.learners.library import joint_settings
from baho.learners.structure import class_name
from baho.learners.wrappers import can_swap_learner

_WHY = "Regularize more, so that it fits less of the noise."


def more_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.simpler]
    candidates = [
        context.with_settings(move, _WHY) for move in moves + joint_settings(context.estimator, more_flexible=False)
    ]
    last = context.learner
    if class_name(last) == "LinearRegression" and can_swap_learner(context.estimator):
        for alpha in (0.1, 1, 10, 100, 1000):
            ridge = Ridge(alpha, fit_intercept=last.fit_intercept, positive=last.positive)
            candidates.append(context.candidate(f"Ridge(alpha={alpha})", edits.swap(ridge), why=_WHY))
    reason = "it is as limited as it can be" if context.hyperparameters else context.no_known_setting
    return Proposal(candidates, reason, score_training=True)


REMEDY = Remedy("more_regularization", more_regularization, called_for_by=("high_variance",), priority=20)
