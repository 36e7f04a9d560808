"""Whether a model picks some of its columns, and whether it still picks the same ones once others are gone."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from baho.data.containers import Features, is_frame, to_pandas
from baho.data.task import Task
from baho.errors import UserCodeError, user_code
from baho.learners.editing.recipes import chosen_params
from baho.learners.estimators.adapter import EstimatorLearner
from baho.learners.estimators.calls import seeded_clone
from baho.learners.estimators.training import step_outputs
from baho.learners.isolation import captured_output, seeded_globally
from baho.learners.library import library_of_part
from baho.learners.protocols import Estimator
from baho.learners.structure import class_name, parts
from baho.learners.wrappers import learners

_TRIAL_ROWS = 400  # enough to meet most classes and categories, and quick to fit
# In standard deviations: what a solver's tolerance may leave, and what another column would make at least.
_ALIKE, _UNLIKE = 0.05, 0.5
_BY_CHANCE = 1.5  # times the distance between two fits of one model, which itself varies


def may_address_columns(estimator: Estimator) -> bool:
    """Such a model may miss a column that is dropped in front of it, or read its neighbour instead."""
    return any(
        class_name(part) in ("ColumnTransformer", "")
        or (class_name(part) == "FunctionTransformer" and not isinstance(part.func, np.ufunc | None))
        or library_of_part(part).addresses_columns
        or chosen_params(part).keys() & {"categorical_features", "categories"}
        for part in parts(estimator)
    )


def reads_the_same(narrowed: EstimatorLearner, whole: EstimatorLearner, data: Task, blank: Features, seed: int) -> bool:
    """Whether `narrowed` works on a sample, and reads there what `whole` reads of `blank`.

    `blank` is the table with a constant in each column that `narrowed` leaves out. A constant keeps the other columns
    in place, so the two differ where a step now reads a neighbour.
    """
    rows = np.random.default_rng(seed).permutation(len(data))[:_TRIAL_ROWS]
    filled = replace(data, X=blank).take(rows)
    try:
        before = _as_read(whole, filled, seed)
        distance = _distance(_as_read(narrowed, data.take(rows), seed), before)
        if _ALIKE < distance < _UNLIKE:  # a random model differs from itself too
            return distance < _BY_CHANCE * _distance(_as_read(whole, filled, seed ^ 1), before)
    except UserCodeError:
        return False
    return distance <= _ALIKE


def _distance(first: list[np.ndarray], second: list[np.ndarray]) -> float:
    """The root mean square difference, in the column that differs most."""
    if [one.shape for one in first] != [one.shape for one in second] or not all(one.size for one in first):
        return np.inf
    squares = (np.mean((one - other) ** 2, axis=0).max() for one, other in zip(first, second, strict=True))
    return float(np.sqrt(max(squares, default=0)))


def _as_read(model: EstimatorLearner, sample: Task, seed: int) -> list[np.ndarray]:
    """What comes out of the last part that may pick columns, on the way to each learner."""
    with captured_output(), seeded_globally(seed), model.configured():
        if any(map(may_address_columns, learners(model.estimator))):
            # On its own training rows, a flexible model predicts alike from any columns.
            training = sample.take(np.random.default_rng(seed).permutation(np.arange(0, len(sample), 2)))
            others = sample.take(np.arange(1, len(sample), 2))
            output = model.predict(model.fit(training, seed), others.X, training)
            return [_varying(output.pred if output.score is None else output.score)]
        ways = step_outputs(seeded_clone(model.estimator, seed), sample)
    picked = ([X for step, X in way if may_address_columns(step)] for way in ways)
    return [_varying(outputs[-1]) for outputs in picked if outputs]


def _varying(X: Features) -> np.ndarray:
    """The columns that are not constant, as standardised numbers."""
    if sparse.issparse(X):
        X = X.tocsr()[:, np.unique(X.nonzero()[1])].toarray()
    with user_code():  # a step of the user's may give anything
        frame = to_pandas(X) if is_frame(X) else pd.DataFrame(X)
        numbers = frame.apply(lambda cells: cells if cells.dtype.kind in "biuf" else pd.factorize(cells)[0])
    numbers = numbers.astype(float).replace([np.inf, -np.inf], np.nan)
    numbers = numbers.loc[:, numbers.nunique(dropna=False) > 1]
    return np.asarray(((numbers - numbers.mean()) / numbers.std()).fillna(0))
