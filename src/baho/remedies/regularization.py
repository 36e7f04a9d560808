"""Turn the settings that limit the model, one way or the other."""

from sklearn.linear_model import Ridge

from baho.models import edits
from baho.models.hyperparameters import joint_moves
from baho.models.named import is_tree_based
from baho.models.structure import find_learner, settings, steps
from baho.remedies.context import RemedyContext
from baho.remedies.search import Proposal


def more_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.simpler]
    candidates = [
        context.with_settings(move) for move in moves + joint_moves(context.model.estimator, more_flexible=False)
    ]
    last = steps(context.model.estimator)[-1]
    if type(last).__name__ == "LinearRegression":
        for alpha in (0.1, 1, 10, 100, 1000):
            ridge = Ridge(alpha, fit_intercept=last.fit_intercept, positive=last.positive)
            candidates.append(context.candidate(f"Ridge(alpha={alpha})", edits.swap(ridge)))
    reason = "it is as limited as it can be" if context.hyperparameters else _no_setting(context)
    return Proposal(candidates, reason, score_training=True)


def less_regularization(context: RemedyContext) -> Proposal:
    moves = [{parameter.name: value} for parameter in context.hyperparameters for value in parameter.more_flexible]
    iterations = settings(find_learner(context.model.estimator)[1]).get("max_iter")
    if not context.trial.converged and isinstance(iterations, int) and iterations > 0:
        moves.append({"max_iter": max(iterations * 5, 500)})
    candidates = [
        context.with_settings(move) for move in moves + joint_moves(context.model.estimator, more_flexible=True)
    ]
    what = "the tree" if is_tree_based(context.model.estimator) else "the model"
    unpenalised = type(find_learner(context.model.estimator)[1]).__name__ in ("LinearRegression", "LogisticRegression")
    reason = f"{what} has no limit to lift" if context.hyperparameters or unpenalised else _no_setting(context)
    return Proposal(candidates, reason, score_training=True)


def _no_setting(context: RemedyContext) -> str:
    return f"no known setting limits {type(find_learner(context.model.estimator)[1]).__name__}"
