"""Any scikit-learn scorer as a metric: stored predictions are replayed to it in the user's own labels."""

import warnings
from copy import copy
from dataclasses import dataclass
from inspect import signature
from math import inf, isfinite, nan
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from baho.data.containers import Features
from baho.data.labels import Classes
from baho.data.vectors import Codes, Floats, Vector
from baho.errors import InputError, UserCodeError, suggest, user_code
from baho.metrics.intervals import Z, standard_error, t_quantile
from baho.metrics.metric import Interval, Metric, Needs
from baho.metrics.predictions import Predictions, Scored
from baho.report.estimates import TaskKind

_BLOCKS = 40  # of the jackknife: each costs a call of the scorer, and t is by then within 4% of z


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for the fitted model."""

    def __init__(self, stored: Predictions, X: Features) -> None:
        self.stored, self.X = stored, X

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _for(self, X: Features) -> Predictions:
        if X is not self.X:
            raise ValueError("it asks for predictions on other rows than those it was given, which are not stored")
        return self.stored


class _ReplayRegressor(RegressorMixin, _Replay):  # type: ignore[misc]
    def predict(self, X: Features) -> Vector:
        return self._for(X).pred.copy()


class _ReplayClassifier(ClassifierMixin, _Replay):  # type: ignore[misc]
    @property
    def _order(self) -> Codes:
        """scikit-learn expects classes in sorted order."""
        return np.argsort(_spell(self.stored, np.arange(self.stored.class_count)))

    @property
    def classes_(self) -> Vector:
        return _spell(self.stored, self._order)

    def predict(self, X: Features) -> Vector:
        return _spell(self.stored, self._for(X).pred)

    def predict_proba(self, X: Features) -> Floats:
        score = self._scores(X)
        return (np.column_stack([1 - score, score]) if score.ndim == 1 else score)[:, self._order]

    def decision_function(self, X: Features) -> Floats:
        score = self._scores(X) if self.stored.decision is None else self._for(X).decision
        assert score is not None
        return score[:, self._order] if score.ndim == 2 else score * (1 if self._order[1] == 1 else -1)

    def _scores(self, X: Features) -> Floats:
        if (score := self._for(X).score) is None:
            raise ValueError("it needs scores or probabilities, and there are only predicted labels")
        return score

    def __getattribute__(self, name: str) -> Any:
        # It has the methods that the model had, and a scorer takes the first of its list that it finds.
        if name == "predict_proba" and not self.stored.is_probability:
            raise AttributeError("the stored predictions have no predict_proba")
        if name == "decision_function" and self.stored.is_probability and self.stored.decision is None:
            raise AttributeError("the stored predictions have no decision_function")
        return super().__getattribute__(name)


def _for_positive_class(scorer: Any, p: Predictions) -> Any:
    """The scorer, told the report's positive class if its function takes one and the user named none."""
    if p.task != "binary" or not hasattr(scorer, "_score_func"):
        return scorer
    positive = _spell(p, np.arange(2)).tolist()[1]
    if getattr(scorer._score_func, "__name__", "").endswith("_likelihood_ratio"):
        return _with_ones(scorer, positive)
    if "pos_label" not in signature(scorer._score_func).parameters or "pos_label" in scorer._kwargs:
        return scorer
    told = copy(scorer)
    told._kwargs = scorer._kwargs | {"pos_label": positive}
    return told


def _with_ones(scorer: Any, positive: object) -> Any:
    """For a function that takes no positive class, and counts the greater label as that."""
    told = copy(scorer)
    told._score_func = lambda truth, pred, **keywords: scorer._score_func(
        truth == positive, pred == positive, **keywords
    )
    return told


def _spell(p: Predictions, codes: Codes) -> Vector:
    return Classes(p.classes).decode(codes.astype(np.intp)) if p.classes else codes


@dataclass(frozen=True, kw_only=True, eq=False)
class ScorerMetric(Metric):
    scorer: Any
    low: float = -inf
    high: float = inf
    is_own: bool = False
    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def _call(self, p: Scored) -> float | str:
        """The value in its own units, or why there is none."""
        assert isinstance(p, Predictions)
        reads_features = not hasattr(self.scorer, "_score_func")
        X = p.features(p.positions.astype(np.intp)) if p.features and reads_features else np.empty((len(p), 0))
        if p.task == "regression":
            model, truth = _ReplayRegressor(p, X), p.truth.copy()
        else:
            model, truth = _ReplayClassifier(p, X), _spell(p, p.truth)
        weighted = {} if p.weights is None else {"sample_weight": p.weights.copy()}
        try:
            with (
                user_code(),
                warnings.catch_warnings(),
                config_context(skip_parameter_validation=True, enable_metadata_routing=False),
            ):
                warnings.simplefilter("ignore")
                value = self.sign * float(_for_positive_class(self.scorer, p)(model, X, truth, **weighted))
        except UserCodeError as error:
            return f"the scorer failed: {error}"
        return value if isfinite(value) else f"the scorer gave {value}"

    def _value(self, p: Scored) -> float:
        result = p.remember((self, "value"), lambda: self._call(p))
        return nan if isinstance(result, str) else result

    def influence(self, p: Scored, piece: Predictions | None = None) -> Floats:
        """From a jackknife over blocks, which depend only on the number of rows and on their groups.

        A block's contribution is spread over its units so that the squares still sum to the variance. It says
        nothing about a single row, and sums to 0 only roughly.
        """
        assert isinstance(p, Predictions)
        return p.remember((self, "influence"), lambda: self._jackknife(p))

    def _jackknife(self, p: Predictions) -> Floats:
        units = np.arange(len(p)) if p.groups is None else np.unique(p.groups, return_inverse=True)[1]
        count = min(_BLOCKS, units.max() + 1)
        if count < 2 or not isfinite(self.value(p)):
            return np.zeros(len(p))
        block_of_unit = np.random.default_rng(0).permutation(units.max() + 1) % count
        blocks = block_of_unit[units]
        without = np.array([self.value(p.take(np.flatnonzero(blocks != block))) for block in range(count)])
        without = np.where(np.isnan(without), self.value(p), without)
        parts = (without.mean() - without) * (count - 1) / count / np.sqrt(np.bincount(block_of_unit))
        return parts[blocks] / np.bincount(units)[units]  # type: ignore[no-any-return]

    def _gradient(self, p: Scored, piece: Predictions) -> Floats:
        return self.influence(p, piece) / piece.mass

    def _interval(self, p: Scored, value: float, z: float) -> Interval:
        error, degrees = standard_error(self.influence(p), p.groups)
        if error < 1e-12 * abs(value) or error == 0:
            return Interval(None, None, "", "Leaving rows out does not move this scorer, so it has no interval.")
        margin = max(Z, t_quantile(min(degrees, _BLOCKS - 1))) * error
        warning = "The interval is a general approximation, and may be too narrow with few cases or for a quantile."
        return Interval(value - margin, value + margin, "block jackknife", warning)

    def _why_undefined(self, p: Scored) -> str:
        return str(self._call(p))


def scorer_metric(scorer: Any, task: TaskKind, own_names: list[str]) -> Metric:
    """The metric for a scorer, or for its name in scikit-learn. `own_names` are taken already."""
    if isinstance(scorer, str):
        if scorer not in get_scorer_names():
            raise InputError(f'There is no metric "{scorer}". {suggest(scorer, [*own_names, *get_scorer_names()])}')
        name, scorer = scorer.removeprefix("neg_"), get_scorer(scorer)
    else:
        name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "score").strip("<>")
        name = f"custom_{name}" if name in own_names else name
        _check_signature(scorer, name)
    asks = np.atleast_1d(getattr(scorer, "_response_method", "predict")).tolist()
    return ScorerMetric(
        name=name,
        scorer=scorer,
        needs="numbers" if task == "regression" else _needs(asks),
        higher_is_better=getattr(scorer, "_sign", 1) > 0,
        tasks=(task,),
        reads_decisions=task != "regression" and ("decision_function" in asks or not hasattr(scorer, "_score_func")),
    )


def _needs(methods: list[str]) -> Needs:
    if "predict" in methods:
        return "labels"
    return "ranking" if "decision_function" in methods else "probabilities"


def _check_signature(scorer: Any, name: str) -> None:
    try:
        signature(scorer).bind("estimator", "X", "y")
    except (TypeError, ValueError) as error:
        raise InputError(
            f'The metric "{name}" must be a name, a scorer or a function of (estimator, X, y). '
            "Wrap a function of (truth, predictions) in sklearn.metrics.make_scorer."
        ) from error
