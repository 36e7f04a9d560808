"""Regularize more or less, by the settings that limit the model."""

from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from baho.advice.remedies.remedy import Proposal, Remedy, RemedyContext
from baho.learners.editing import edits
from baho.learners.wrappers import can_swap_learner

_WHY_MORE = "Regularize more, so that it fits less of the noise."
_WHY_LESS = "Regularize less, so that it can fit more of the pattern"
_NEAR_THE_LIMIT = 0.8  # of its rounds: a booster that used more was cut short, not stopped


def more_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.simpler]
    moves += context.model.joint_settings(more_flexible=False)
    candidates = [context.with_settings(move, _WHY_MORE) for move in moves]
    if context.model.kind is LinearRegression and can_swap_learner(context.estimator):
        last = context.learner
        for alpha in (0.1, 1, 10, 100, 1000):
            ridge = Ridge(alpha, fit_intercept=last.fit_intercept, positive=last.positive)
            candidates.append(context.candidate(f"Ridge(alpha={alpha})", edits.swap(ridge), why=_WHY_MORE))
    reason = "it is as limited as it can be" if context.hyperparameters else _no_known_setting(context)
    return Proposal(candidates, reason, turns_hyperparameters=True)


MORE_REGULARIZATION = Remedy(
    "more_regularization", more_regularization, called_for_by=("high_variance",), needs=("settings",), priority=20
)


def less_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.more_flexible]
    iterations = context.model.settings.get("max_iter")
    if not context.result.converged and isinstance(iterations, int) and iterations > 0:
        moves.append({"max_iter": max(iterations * 5, 500)})
    if context.model.round_limit:
        name, limit = context.model.round_limit
        if max(context.result.rounds, default=0) > _NEAR_THE_LIMIT * limit:
            moves.append({name: max(limit * 3, 100)})
    moves += context.model.joint_settings(more_flexible=True)
    candidates = [context.with_settings(move, _WHY_LESS) for move in moves]
    what = "the tree" if context.model.is_tree_based else "the model"
    unpenalised = context.model.kind in (LinearRegression, LogisticRegression)
    reason = f"{what} has no limit to lift" if context.hyperparameters or unpenalised else _no_known_setting(context)
    return Proposal(candidates, reason, turns_hyperparameters=True)


def _no_known_setting(context: RemedyContext) -> str:
    return f"no known setting limits {context.model.kind.__name__}"


LESS_REGULARIZATION = Remedy(
    "less_regularization", less_regularization, called_for_by=("high_bias",), needs=("settings",), priority=30
)
