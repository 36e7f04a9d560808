"""How much the best of several scores owes to having been picked."""

from collections.abc import Sequence

import numpy as np

from baho.metrics.gains import mean_influence
from baho.metrics.metric import Metric
from baho.resampling.result import ResampleResult
from baho.resampling.scoring import best_of, predictions_for, score, score_error

_DRAWS = 2_000
_CONTENDING_ERRORS = 4


def optimism(results: Sequence[ResampleResult], metric: Metric, seed: int) -> float:
    """The selection bias of the best of these scores (the winner's curse).

    A first-order bootstrap of the rows: the mean, over draws, of the winner's score in the draw less its score here.
    """
    if (best := best_of(results, metric)) is None:
        return 0.0
    # One far behind could not have won, though a single wild prediction may give it a standard error as large.
    top, margin = score(best, metric), _CONTENDING_ERRORS * score_error(best, metric)
    results = [result for result in results if abs(score(result, metric) - top) <= margin]
    if len(results) < 2:
        return 0.0
    scores = np.array([metric.merit(score(result, metric)) for result in results])
    parts = np.array([mean_influence(predictions_for(result, metric), metric) for result in results])
    if (groups := results[0].validation[0].groups) is not None:
        parts = np.array([np.bincount(groups, row) for row in parts])
    parts -= parts[scores.argmax()].copy()  # noise that all candidates share favours none
    variances, axes = np.linalg.eigh(parts @ parts.T)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    luck = np.random.default_rng(seed).standard_normal((_DRAWS, len(results))) @ root
    luck = np.concatenate([luck, -luck])
    return max(float(np.take_along_axis(luck, (scores + luck).argmax(axis=1)[:, None], axis=1).mean()), 0.0)
