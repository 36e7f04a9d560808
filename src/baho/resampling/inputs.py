"""Which columns get through a model's own preprocessing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from baho.data.containers import Features, is_flat, is_frame, to_pandas, with_constants
from baho.data.task import Task
from baho.learners.protocols import Estimator
from baho.learners.wrappers import front_steps, is_sampler, paths
from baho.resampling import estimators
from baho.resampling.training import learner_inputs

_MOST_COLUMNS = 100  # each takes a pass through the steps
_ROWS = 200


def columns_read(estimator: Estimator, sample: Task, names: Sequence[str]) -> list[str]:
    """A column is read if some learner's input changes when it is made constant. The steps are fitted in place."""
    fronts = [[step for step in front_steps(path) if not is_sampler(step)] for path in paths(estimator)]
    if not all(fronts) or is_flat(sample.X) or sample.frame is None or len(names) > _MOST_COLUMNS:
        return list(names)
    learner_inputs(estimator, sample)
    rows = sample.take(np.arange(min(len(sample), _ROWS)))

    def inputs(X: Features) -> list[pd.DataFrame]:
        return [_as_frame(_through(front, X)) for front in fronts]

    def is_read(name: str, column: pd.Series) -> bool:
        if column.nunique(dropna=False) < 2:  # these rows cannot tell
            return True
        changed = inputs(with_constants(rows.X, {rows.addresses[name]: column.dropna().iloc[0]}))
        return not all(map(pd.DataFrame.equals, usual, changed))

    usual = inputs(rows.X)
    return [name for name in names if is_read(name, sample.frame[name].iloc[:_ROWS])]


def _through(front: list[Estimator], X: Features) -> Features:
    for step in front:
        X = estimators.transform(step, X)
    return X


def _as_frame(X: Features) -> pd.DataFrame:
    if sparse.issparse(X):
        cells = X.tocoo()
        return pd.DataFrame({"row": cells.row, "column": cells.col, "value": cells.data})
    return to_pandas(X) if is_frame(X) else pd.DataFrame(np.asarray(X).reshape(len(X), -1))
