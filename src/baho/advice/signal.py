"""Whether the rows rule out a useful signal. Failing to find one does not."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh

import numpy as np
import pandas as pd

from baho.metrics.intervals import Z
from baho.metrics.registry import METRICS
from baho.resampling import scoring
from baho.resampling.result import ResampleResult

# The least that is of use. Each stands for about 6% of the target's variance.
_USEFUL_CORRELATION, _USEFUL_AUC = 0.25, 0.64
_SURE = 3.5  # standard errors


def rules_out_signal(results: Sequence[ResampleResult]) -> bool:
    """Whether no model's interval reaches a useful skill, and none shows any within a window of time."""
    if not results[0].data.classes:
        return all(_correlation_is_small(result) for result in results)
    bounds = [
        scoring.validation_estimate(result, METRICS["roc_auc"]) for result in results if result.validation[0].has_score
    ]
    return bool(bounds) and all(each.high is not None and each.high < _USEFUL_AUC for each in bounds)


def _correlation_is_small(result: ResampleResult) -> bool:
    """Of ranks within each fold, so that a level which shifts from one window to the next hides nothing."""
    first = [(fold, p) for fold, p in zip(result.folds, result.predictions, strict=True) if fold.repeat == 0]
    sizes = np.array([len(fold.validation) for fold, _ in first])
    within = np.array([_rank_correlation(result.data.y[fold.validation], p.pred) for fold, p in first])
    if result.data.times is not None and (within * np.sqrt(sizes) > _SURE).any():
        return False
    groups = result.validation[0].groups
    units = sizes.sum() if groups is None or result.data.times is not None else len(np.unique(groups))
    mean = float(np.clip(np.average(within, weights=sizes), -0.99, 0.99))
    return units > 3 and tanh(atanh(max(mean, 0)) + Z / sqrt(units - 3)) < _USEFUL_CORRELATION


def _rank_correlation(truth: np.ndarray, pred: np.ndarray) -> float:
    if not (np.ptp(truth) and np.ptp(pred)):
        return 0.0
    return float(np.corrcoef(pd.Series(truth).rank(), pd.Series(pred).rank())[0, 1])
