"""Weights that make the validation rows look like the new rows."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from baho.data.vectors import Floats
from baho.metrics.predictions import Predictions
from baho.resampling.estimators import Prediction, captured_output
from baho.shift.columns import ColumnPair

_TREES, _LEAF, _TREE_ROWS = 60, 8, 2_500
_LEAST_AUC, _SURE = 0.56, 3.0  # of a forest that tells old rows from new; in standard errors
_MOST_FEATURES = 300


def feature_matrix(pairs: Sequence[ColumnPair], old: Predictions, new: Prediction) -> Floats:
    """The old rows and then the new rows, with what the model says of each."""
    outputs = [np.column_stack([p.pred if p.score is None else p.score]) for p in (old, new)]
    leading = sorted(pairs, key=lambda pair: -pair.distance)[:_MOST_FEATURES]
    return np.hstack([np.vstack(outputs), *(pair.features for pair in leading)]).astype(np.float32)


def importance_weights(features: Floats, losses: Floats, seed: int) -> Floats | None:
    """For the old rows, whose `losses` are known and which come first. None if the new rows are like them."""
    count = len(losses)
    is_new = np.arange(len(features)) >= count
    share = min(0.6, _TREE_ROWS / len(features))
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=_LEAF, max_features=0.3, max_samples=share, random_state=seed
    )
    with captured_output():
        odds = forest.set_params(oob_score=True).fit(features, is_new).oob_decision_function_[:, 1]
    chance = sqrt((1 / count + 1 / is_new.sum()) / 12)
    if roc_auc_score(is_new, odds) < max(_LEAST_AUC, 0.5 + _SURE * chance):
        return None
    # A forest's probabilities are drawn towards the middle, so they are calibrated before they become odds.
    logits = logit(odds.clip(0.02, 0.98))[:, None]
    weights = np.exp(LogisticRegression().fit(logits, is_new).decision_function(logits[:count]))
    return _tilted(weights / weights.mean(), *_expected_losses(features, losses, seed))


def by_column(pair: ColumnPair) -> Floats:
    """The weights that one column's move alone calls for."""
    return pair.density_ratio + 1e-9


def _expected_losses(features: Floats, losses: Floats, seed: int) -> tuple[Floats, Floats]:
    """Of the old rows, each by trees that did not see it, and of the new ones."""
    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=_LEAF, max_features=0.5, bootstrap=True, random_state=seed)
    forest.set_params(max_samples=min(len(losses), _TREE_ROWS), oob_score=True)
    with captured_output():
        forest.fit(features[: len(losses)], losses)
    return forest.oob_prediction_, forest.predict(features[len(losses) :])


def _tilted(weights: Floats, old: Floats, new: Floats) -> Floats:
    """Moved a little, so that they also match how hard the new rows look."""
    if not old.std():
        return weights
    standard = ((old - old.mean()) / old.std()).clip(-4, 4)
    tries = [weights * np.exp(slope * standard) for slope in np.linspace(-0.5, 0.5, 41)]
    best = min(tries, key=lambda tilted: abs(np.average(old, weights=tilted) - new.mean()))
    return np.asarray(best / best.mean())
