"""Whether the same rows now have other targets.

A small forest learns the model's errors on the new rows. Where the relation holds, that correction suits the
validation rows just as well. What it gains on the new rows alone is the cost of the change.
"""

from math import sqrt

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from baho.data.vectors import Floats
from baho.metrics.gains import Gain
from baho.metrics.intervals import standard_error
from baho.metrics.predictions import Predictions
from baho.resampling.estimators import captured_output

_TREES, _LEAF = 50, 15


def relation_change(
    features: Floats, old: Predictions, new: Predictions, weights: Floats | None, seed: int
) -> tuple[Gain, Floats]:
    """The squared error that a changed relation adds, and the correction of each new row. Old rows come first."""
    before, after = _residuals(old), _residuals(new)
    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=_LEAF, max_features=0.5, bootstrap=True, random_state=seed)
    with captured_output():
        forest.set_params(oob_score=True).fit(features[len(old) :], after.squeeze(), sample_weight=new.weights)
    corrections = (
        forest.predict(features[: len(old)]).reshape(before.shape),
        forest.oob_prediction_.reshape(after.shape),
    )
    masses = old.mass * (1 if weights is None else weights), new.mass
    means, variance = [], 0.0
    for rows, residuals, correction, mass in zip((old, new), (before, after), corrections, masses, strict=True):
        agreement = (residuals * correction).sum(axis=1)
        means.append(float(np.average(agreement, weights=mass)))
        variance += standard_error((agreement - means[-1]) * mass / mass.sum(), rows.groups)[0] ** 2
    widest = corrections[1][:, corrections[1].std(axis=0).argmax()]
    return Gain(means[1] - means[0], sqrt(variance), min(len(old), len(new)) - 1), widest


def _residuals(p: Predictions) -> Floats:
    if p.task == "regression":
        return np.asarray(p.truth - p.pred)[:, None]
    marks = np.eye(p.class_count)
    if p.score is None or not p.is_probability:
        return np.asarray(marks[p.truth] - marks[p.pred])[:, p.task == "binary" :]
    return np.asarray((p.truth - p.score)[:, None] if p.score.ndim == 1 else marks[p.truth] - p.score)
