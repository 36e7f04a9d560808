"""Strengthen the regularization, or lower the capacity."""

from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline

from baho.models import edits
from baho.models.library import joint_settings
from baho.models.structure import class_name
from baho.models.wrappers import layers, searched
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Proposal


def more_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.simpler]
    candidates = [
        context.with_settings(move) for move in moves + joint_settings(context.estimator, more_flexible=False)
    ]
    *outer, (_, last) = layers(context.estimator)
    can_swap = not outer or isinstance(outer[-1][1], Pipeline)
    if class_name(last) == "LinearRegression" and can_swap and not searched(context.estimator):
        for alpha in (0.1, 1, 10, 100, 1000):
            ridge = Ridge(alpha, fit_intercept=last.fit_intercept, positive=last.positive)
            candidates.append(context.candidate(f"Ridge(alpha={alpha})", edits.swap(ridge)))
    reason = "it is as limited as it can be" if context.hyperparameters else context.no_known_setting
    return Proposal(candidates, reason, score_training=True)


REMEDY = Remedy("more_regularization", more_regularization, called_for_by=("high_variance",), priority=20)
