"""Scores of trials, and paired differences between them, with honest intervals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, isnan, nan

import numpy as np
from msgspec.structs import replace as amend
from scipy.special import stdtr, stdtrit

from baho.fitting.trial import Trial
from baho.metrics.intervals import t_quantile
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric, baseline_estimate, standard_error
from baho.report.estimates import Estimate, Outcome

TOLERANCE = 0.02
# Rows alone leave out that another sample would give other fits; the intervals are widened for it.
REFIT_ALLOWANCE = 1.1
_LEVEL = 0.05
# A gain from a remedy that no fault calls for is far more often the luck of a few fits, which rows do not show.
_UNFORESEEN_LEVEL = 0.01
_DRAWS = 2_000
_CONTENDING_ERRORS = 4


@dataclass(frozen=True)
class Gain:
    """How much better a second set of predictions is than a first, on the same rows."""

    value: float  # NaN where either score is undefined
    error: float = inf  # the standard error
    degrees: float = 1.0

    @property
    def margin(self) -> float:
        return t_quantile(self.degrees) * self.error

    @property
    def p_value(self) -> float:
        """One-sided, in the direction of the value."""
        if self.value == 0 or not isfinite(self.value):
            return 0.5
        return float(stdtr(self.degrees, -abs(self.value) / self.error)) if self.error else 0.0

    def less(self, optimism: float) -> "Gain":
        """The gain with a selection bias subtracted."""
        return replace(self, value=self.value - optimism)

    def estimate(self, *, one_sided: bool = False) -> Estimate:
        """A `one_sided` interval is a 90% one: each of its ends holds 95% of the time."""
        if not isfinite(self.value):
            return Estimate(reason="the metric is undefined for one of the two models")
        if not isfinite(self.margin):
            return Estimate(self.value, warning="There are too few rows for an interval.")
        margin = float(stdtrit(self.degrees, 1 - _LEVEL)) * self.error if one_sided else self.margin
        return Estimate(self.value, self.value - margin, self.value + margin, "paired by row" + ", 90%" * one_sided)


@dataclass(frozen=True)
class Grade:
    outcome: Outcome
    reason: str | None = None


def predictions_for(trial: Trial, metric: Metric) -> tuple[Predictions, ...]:
    return trial.rankings if metric.needs == "ranking" else trial.validation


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


def paired_gain(first: Trial, second: Trial, metric: Metric) -> Gain:
    """The gain of the second trial over the first. They must share their folds."""
    if first.failure or second.failure:
        return Gain(nan)
    return gain_between(predictions_for(first, metric), predictions_for(second, metric), metric, refitted=True)


def gain_between_learners(first: Trial, second: Trial, metric: Metric) -> Gain:
    """The gain of one learning algorithm over another, with the variance of refitting in its standard error.

    The variance that averaging over repeats would remove measures how unstable the two are. It is added here.
    """
    gain = paired_gain(first, second, metric)
    if not isfinite(gain.value + gain.error):
        return gain
    repeats = zip(predictions_for(first, metric), predictions_for(second, metric), strict=True)
    alone = np.mean([gain_between([a], [b], metric, refitted=True).error ** 2 for a, b in repeats])
    return replace(gain, error=float(np.sqrt(max(2 * alone - gain.error**2, 0))))


def gain_between(
    first: Sequence[Predictions], second: Sequence[Predictions], metric: Metric, *, refitted: bool = False
) -> Gain:
    """Each side holds one set of predictions a repeat."""
    gains = [metric.sign * (metric.value(b) - metric.value(a)) for a, b in zip(first, second, strict=True)]
    if not isfinite(sum(gains)):
        return Gain(nan)
    error, degrees = paired_error(first, second, metric)
    return Gain(float(np.mean(gains)) + 0.0, error * (REFIT_ALLOWANCE if refitted else 1), degrees)


def paired_error(first: Sequence[Predictions], second: Sequence[Predictions], metric: Metric) -> tuple[float, float]:
    """With its degrees of freedom. Repeats bring no new rows: they only steady each row's part in the difference."""
    return standard_error(_influence(second, metric) - _influence(first, metric), first[0].groups)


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
    scores = metric.sign * np.array([score(trial, metric) for trial in trials])
    parts = np.array([_influence(predictions_for(trial, metric), metric) for trial in trials])
    if (groups := trials[0].validation[0].groups) is not None:
        parts = np.array([np.bincount(groups, row) for row in parts])
    parts -= parts[scores.argmax()].copy()  # noise that all candidates share favours none
    variances, axes = np.linalg.eigh(parts @ parts.T)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    luck = np.random.default_rng(seed).standard_normal((_DRAWS, len(trials))) @ root
    luck = np.concatenate([luck, -luck])
    return max(float(np.take_along_axis(luck, (scores + luck).argmax(axis=1)[:, None], axis=1).mean()), 0.0)


def grade(
    gains: Sequence[Gain], min_gain: float, *, two_sided: bool = False, foreseen: Collection[int] = ()
) -> list[Grade]:
    """Outcomes that allow for the number of gains (Holm). A difference under `min_gain` is too small to matter.

    The gains at the places in `foreseen` test a fault that has been found already. They are asked only whether they
    are above zero, with no allowance. A comparison is `two_sided`, as are the intervals that it shows.
    """
    level, together = (_LEVEL / 2, _LEVEL) if two_sided else (_LEVEL, _UNFORESEEN_LEVEL)
    sure = {place for place in foreseen if gains[place].value > 0}
    others = sorted(set(range(len(gains))) - sure, key=lambda place: gains[place].p_value)
    for rank, place in enumerate(others):
        if 2 * gains[place].p_value > together / (len(others) - rank):
            break
        sure.add(place)
    return [_grade(gain, level, min_gain, place in sure, len(gains)) for place, gain in enumerate(gains)]


def _influence(repeats: Sequence[Predictions], metric: Metric) -> np.ndarray:
    return np.asarray(np.mean([metric.influence(p) for p in repeats], axis=0))


def _grade(gain: Gain, level: float, min_gain: float, sure: bool, tried: int) -> Grade:
    if gain.p_value >= level:
        return Grade("unclear")
    if abs(gain.value) < min_gain:
        return Grade("unclear", "too small to matter")
    if not sure:
        return Grade("unclear", f"may be luck, with {tried} tried")
    return Grade("helps" if gain.value > 0 else "hurts")


def _average(estimates: Sequence[Estimate]) -> Estimate:
    defined = [estimate for estimate in estimates if estimate.value is not None]
    if not defined:
        return estimates[0] if estimates else Estimate(reason="it was not measured")
    sides = {side: [getattr(estimate, side) for estimate in defined] for side in ("value", "low", "high")}
    means = {side: None if None in values else float(np.mean(values)) for side, values in sides.items()}
    return amend(defined[0], **means, warning=next((each.warning for each in defined if each.warning), None))
