"""Train a regressor for the loss that it is judged by."""

from collections.abc import Iterator

from sklearn import linear_model

from baho.advice.remedies.context import RemedyContext
from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import Candidate, Proposal
from baho.learners.boosting import Boosting
from baho.learners.editing import edits
from baho.learners.library import is_searched, library_of
from baho.learners.objectives import Objective, objective_for
from baho.learners.protocols import Estimator
from baho.learners.structure import class_name
from baho.learners.wrappers import can_swap_learner, is_direct, layers
from baho.report.numbers import metric_name

_LINES = {"LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "BayesianRidge"}
_MOST_ROWS = 5_000  # for a linear program, and for trees that split on medians


def loss(context: RemedyContext) -> Proposal | None:
    if context.data.task != "regression":
        return None
    name, library = metric_name(context.metric.name), library_of(context.estimator)
    if (wanted := objective_for(context.metric.name)) is None:
        return Proposal(reason=f"no loss is known to match {name}")
    own = objective_for(library.objective or "mse")
    why = f"It is judged by {name}: train it for that."
    candidates = [] if own == wanted else list(_candidates(context, wanted, why))
    if not candidates and own != wanted:
        nearest = wanted.nearest
        candidates = (
            [] if nearest == own or wanted.kind in ("squared", "quantile") else list(_candidates(context, nearest, why))
        )
    if own == wanted == Objective("squared") and context.data.is_skewed and _is_booster_of_the_target(context):
        why = "The target is skewed. This loss also aims at the mean, but lets errors grow with it."
        kinds = [Objective("poisson"), *[Objective("gamma")] * bool(context.data.y.min() > 0)]
        candidates = [candidate for kind in kinds for candidate in _candidates(context, kind, why)]
    cannot = f"{type(context.learner).__name__} has no affordable loss for {name}"
    return Proposal(candidates, f"it is trained for {name} already" if own == wanted else cannot)


def _is_booster_of_the_target(context: RemedyContext) -> bool:
    return isinstance(library_of(context.estimator), Boosting) and is_direct(layers(context.estimator))


def _candidates(context: RemedyContext, objective: Objective, why: str) -> Iterator[Candidate]:
    is_small = context.result.train_rows <= _MOST_ROWS
    if move := library_of(context.estimator).trained_for(objective):
        if not is_searched(move, context.estimator) and (is_small or move.get("criterion") != "absolute_error"):
            yield context.with_settings(move, why)
    elif class_name(context.learner) in _LINES and can_swap_learner(context.estimator):
        for line in _lines(objective, is_small):
            yield context.candidate(repr(line), edits.swap(line), why=why)


def _lines(objective: Objective, is_small: bool) -> Iterator[Estimator]:
    """scikit-learn has a class of linear model for each loss."""
    if objective.kind in ("absolute", "quantile") and is_small:
        yield linear_model.QuantileRegressor(quantile=objective.parameter or 0.5, alpha=0.0)
    elif objective.kind == "absolute":
        yield linear_model.HuberRegressor(epsilon=1.01, max_iter=500)
    elif objective.kind in ("poisson", "gamma", "tweedie"):
        power = objective.parameter or (1 if objective.kind == "poisson" else 2)
        yield from (linear_model.TweedieRegressor(power=power, alpha=alpha, max_iter=500) for alpha in (1e-4, 0.1))


REMEDY = Remedy("loss", loss, called_for_by=("other_loss",), priority=26)
