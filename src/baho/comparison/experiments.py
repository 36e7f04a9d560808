"""Scores of trials, and paired differences between them, with honest intervals."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, isnan, nan

import numpy as np
from msgspec.structs import replace as amend

from baho.comparison.gains import REFIT_ALLOWANCE, Gain, paired_gain
from baho.fitting.trial import Trial
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric, baseline_estimate, standard_error
from baho.report.estimates import Estimate


def predictions_for(trial: Trial, metric: Metric) -> tuple[Predictions, ...]:
    return trial.rankings if metric.needs == "ranking" and metric.is_own else trial.validation


def score(trial: Trial, metric: Metric) -> float:
    """The validation score; NaN where it is undefined, or the model failed."""
    return nan if trial.failure else float(np.mean([metric.value(p) for p in predictions_for(trial, metric)]))


def best_of(trials: Sequence[Trial], metric: Metric) -> Trial | None:
    """The first of the best. A trial without a score never wins."""
    scored = [(metric.sign * value, trial) for trial in trials if not isnan(value := score(trial, metric))]
    return max(scored, key=lambda pair: pair[0])[1] if scored else None


def validation_estimate(trial: Trial, metric: Metric) -> Estimate:
    found = _average([metric.estimate(p) for p in predictions_for(trial, metric)])
    if found.value is None or found.low is None or found.high is None:
        return found
    low = max(found.value - REFIT_ALLOWANCE * (found.value - found.low), metric.low)
    high = min(found.value + REFIT_ALLOWANCE * (found.high - found.value), metric.high)
    return amend(found, low=low, high=high, method=f"{found.method}, widened for refitting")


def score_error(trial: Trial, metric: Metric) -> float:
    """The standard error of the validation score."""
    first = predictions_for(trial, metric)[0]
    return REFIT_ALLOWANCE * standard_error(metric.influence(first), first.groups)[0]


def training_estimate(trial: Trial, metric: Metric) -> Estimate:
    return _average([metric.estimate(p) for p in trial.training])


def baseline(trial: Trial, metric: Metric) -> Estimate:
    """What the best constant guess gets on the trial's validation rows."""
    return baseline_estimate(trial.validation[0], metric)


def trial_gain(first: Trial, second: Trial, metric: Metric) -> Gain:
    """The gain of the second trial over the first. They must share their folds."""
    if first.failure or second.failure:
        return Gain(nan)
    return paired_gain(predictions_for(first, metric), predictions_for(second, metric), metric, refitted=True)


def gain_between_learners(first: Trial, second: Trial, metric: Metric) -> Gain:
    """The gain of one learning algorithm over another, with the variance of refitting in its standard error.

    The variance that averaging over repeats would remove measures how unstable the two are. It is added here.
    """
    gain = trial_gain(first, second, metric)
    if not isfinite(gain.value + gain.error):
        return gain
    repeats = zip(predictions_for(first, metric), predictions_for(second, metric), strict=True)
    alone = np.mean([paired_gain([a], [b], metric, refitted=True).error ** 2 for a, b in repeats])
    return replace(gain, error=float(np.sqrt(max(2 * alone - gain.error**2, 0))))


def _average(estimates: Sequence[Estimate]) -> Estimate:
    defined = [estimate for estimate in estimates if estimate.value is not None]
    if not defined:
        return estimates[0] if estimates else Estimate(reason="it was not measured")
    sides = {side: [getattr(estimate, side) for estimate in defined] for side in ("value", "low", "high")}
    means = {side: None if None in values else float(np.mean(values)) for side, values in sides.items()}
    return amend(defined[0], **means, warning=next((each.warning for each in defined if each.warning), None))
