"""Turn the settings that limit the model, one way or the other."""

from sklearn.linear_model import Ridge

from baho.models import edits
from baho.models.hyperparameters import joint_moves
from baho.models.named import splits_columns
from baho.models.structure import core, settings, steps
from baho.remedies.context import Case
from baho.remedies.search import Proposal


def more_regularization(case: Case) -> Proposal:
    moves = [{knob.name: value} for knob in case.knobs for value in knob.stiffer]
    candidates = [case.with_settings(move) for move in moves + joint_moves(case.model.estimator, looser=False)]
    last = steps(case.model.estimator)[-1]
    if type(last).__name__ == "LinearRegression":
        for alpha in (0.1, 1, 10, 100, 1000):
            ridge = Ridge(alpha, fit_intercept=last.fit_intercept, positive=last.positive)
            candidates.append(case.candidate(f"Ridge(alpha={alpha})", edits.swap(ridge)))
    reason = "it is as limited as it can be" if case.knobs else _no_setting(case)
    return Proposal(candidates, reason, score_training=True)


def less_regularization(case: Case) -> Proposal:
    moves = [{knob.name: value} for knob in case.knobs for value in knob.looser]
    iterations = settings(core(case.model.estimator)[1]).get("max_iter")
    if not case.trial.converged and isinstance(iterations, int) and iterations > 0:
        moves.append({"max_iter": max(iterations * 5, 500)})
    candidates = [case.with_settings(move) for move in moves + joint_moves(case.model.estimator, looser=True)]
    what = "the tree" if splits_columns(case.model.estimator) else "the model"
    unpenalised = type(core(case.model.estimator)[1]).__name__ in ("LinearRegression", "LogisticRegression")
    reason = f"{what} has no limit to lift" if case.knobs or unpenalised else _no_setting(case)
    return Proposal(candidates, reason, score_training=True)


def _no_setting(case: Case) -> str:
    return f"no known setting limits {type(core(case.model.estimator)[1]).__name__}"
