"""How much the best of several scores owes to having been picked."""

from collections.abc import Sequence

import numpy as np

from baho.comparison.experiments import best_of, predictions_for, score, score_error
from baho.comparison.gains import mean_influence
from baho.fitting.trial import Trial
from baho.metrics.metric import Metric

_DRAWS = 2_000
_CONTENDING_ERRORS = 4


def optimism(trials: Sequence[Trial], metric: Metric, seed: int) -> float:
    """The selection bias of the best of these scores (the winner's curse).

    A first-order bootstrap of the rows: the mean, over draws, of the winner's score in the draw less its score here.
    """
    if (best := best_of(trials, metric)) is None:
        return 0.0
    # One far behind could not have won, though a single wild prediction may give it a standard error as large.
    top, margin = score(best, metric), _CONTENDING_ERRORS * score_error(best, metric)
    trials = [trial for trial in trials if abs(score(trial, metric) - top) <= margin]
    if len(trials) < 2:
        return 0.0
    scores = np.array([metric.merit(score(trial, metric)) for trial in trials])
    parts = np.array([mean_influence(predictions_for(trial, metric), metric) for trial in trials])
    if (groups := trials[0].validation[0].groups) is not None:
        parts = np.array([np.bincount(groups, row) for row in parts])
    parts -= parts[scores.argmax()].copy()  # noise that all candidates share favours none
    variances, axes = np.linalg.eigh(parts @ parts.T)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    luck = np.random.default_rng(seed).standard_normal((_DRAWS, len(trials))) @ root
    luck = np.concatenate([luck, -luck])
    return max(float(np.take_along_axis(luck, (scores + luck).argmax(axis=1)[:, None], axis=1).mean()), 0.0)
