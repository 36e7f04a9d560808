"""Weaken the regularization, or raise the capacity."""

from baho.models.library import library_of
from baho.models.structure import class_name, settings
from baho.remedies.context import RemedyContext
from baho.remedies.remedy import Remedy
from baho.remedies.search import Proposal


def less_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.more_flexible]
    iterations = settings(context.learner).get("max_iter")
    if not context.trial.converged and isinstance(iterations, int) and iterations > 0:
        moves.append({"max_iter": max(iterations * 5, 500)})
    candidates = [
        context.with_settings(move) for move in moves + library_of(context.estimator).joint_settings(more_flexible=True)
    ]
    what = "the tree" if library_of(context.estimator).is_tree_based else "the model"
    unpenalised = class_name(context.learner) in ("LinearRegression", "LogisticRegression")
    reason = f"{what} has no limit to lift" if context.hyperparameters or unpenalised else context.no_known_setting
    return Proposal(candidates, reason, score_training=True)


REMEDY = Remedy("less_regularization", less_regularization, called_for_by=("high_bias",), priority=30)
