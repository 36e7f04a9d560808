"""The linear models that `select` chooses among: powers and products of the numbers, standardised, then a penalty."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from baho.data.task import Task
from baho.learners.editing.recipes import chosen_params
from baho.learners.estimators.adapter import EstimatorLearner
from baho.learners.linear.expansion import expanded_width
from baho.learners.named import preprocessing_for
from baho.learners.preprocessing import as_arrays, chain, to_dense
from baho.learners.protocols import Estimator
from baho.learners.wrappers import find_learner

_SOLVER_SETTINGS = {"alpha", "C", "copy_X", "max_iter", "n_jobs", "random_state", "solver", "tol", "verbose"}


def is_ridge_or_logistic(estimator: Estimator) -> bool:
    return type(estimator) in (LinearRegression, LogisticRegression, Ridge)


def penalty_setting(learner: Estimator, strength: float) -> dict[str, float]:
    if isinstance(learner, LogisticRegression):
        return {"C": 1 / strength if strength else inf}
    return {"alpha": strength}


def penalised(learner: Estimator, strength: float) -> Estimator:
    """The learner with λ·Σθ² for its penalty. `Ridge(alpha=0)` is unsafe on collinear columns, so it is never made."""
    if isinstance(learner, LogisticRegression) or (strength and isinstance(learner, Ridge)):
        changed = copy(learner)  # set_params would take as long as solving for this λ
        vars(changed).update(penalty_setting(learner, strength))
        return changed
    kept = {"fit_intercept": learner.fit_intercept, "positive": learner.positive}
    return Ridge(strength, **kept) if strength else LinearRegression(**kept)


@dataclass(frozen=True, eq=False)
class Polynomials:
    """One table's family of models, by degree and λ."""

    base: EstimatorLearner  # the name "linear", or a bare linear estimator
    data: Task

    @cached_property
    def learner(self) -> Estimator:
        return find_learner(self.base.estimator)[1]

    @cached_property
    def numbers(self) -> int:
        """How many columns are raised to powers. They are the first that `prepare` gives."""
        return len(self.data.columns("number"))

    @cached_property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.data.X) or self.data.columns("text"))

    @cached_property
    def is_complete(self) -> bool:
        """Whether all columns are finite numbers, which need no preparing."""
        frame = self.data.frame
        if frame is None or not 0 < self.numbers == frame.shape[1]:
            return False
        return bool(np.isfinite(frame.to_numpy(dtype=float, na_value=np.nan)).all())

    def width(self, degree: int) -> int:
        return expanded_width(self.numbers, degree)

    @property
    def has_path(self) -> bool:
        """Whether the columns are dense, and the learner's settings leave it plain ridge or logistic regression."""
        chosen = chosen_params(self.learner)
        return not self.is_sparse and chosen.keys() <= _SOLVER_SETTINGS and chosen.get("solver") != "liblinear"

    @cached_property
    def prepare(self) -> Estimator:
        """The preprocessing of a named model, but for the scaling of numbers, which comes after their powers."""
        prepare = clone(self.base.estimator[0]) if self.base.name else preprocessing_for(self.learner, self.data)
        if not self.numbers:
            return prepare
        if not isinstance(prepare, ColumnTransformer):
            return chain(prepare[:-1])
        (name, steps, columns), *others = prepare.transformers
        return prepare.set_params(transformers=[(name, chain(steps[:-1]), columns), *others])

    def model(self, degree: int, strength: float) -> EstimatorLearner:
        steps = [("prepare", self.prepare), *self._expansion(degree), ("model", penalised(self.learner, strength))]
        estimator = as_arrays(Pipeline(steps))
        return EstimatorLearner.of(estimator, self.base.label, "linear")

    def _expansion(self, degree: int) -> list[tuple[str, Estimator]]:
        if not self.numbers:
            return []
        steps = [("powers", PolynomialFeatures(degree, include_bias=False)), ("scale", StandardScaler())]
        if self.is_complete:
            return steps
        dense = [("dense", to_dense())] if self.is_sparse else []
        branch = ("numbers", Pipeline([*dense, *steps]), list(range(self.numbers)))
        return [("expand", ColumnTransformer([branch], remainder="passthrough", sparse_threshold=int(self.is_sparse)))]
