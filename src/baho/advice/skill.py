"""The scale on which a model is judged: from a constant guess up to the best score seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import atanh, isfinite, nan, sqrt, tanh

import numpy as np
import pandas as pd

from baho.advice.remedies.remedy import Candidate, Remedy, Role
from baho.metrics.gains import REFIT_ALLOWANCE, Gain, paired_error
from baho.metrics.intervals import Z
from baho.metrics.registry import METRICS, Metric, constant_guess
from baho.resampling import scoring
from baho.resampling.result import ResampleResult

_SURE_OF_SIGNAL = 0.05
_INDEPENDENT_TRIES = 5  # further experiments mostly repeat the others' luck

# The least that is of use. Each stands for about 6% of the target's variance.
_USEFUL_CORRELATION, _USEFUL_AUC = 0.25, 0.64
_SURE = 3.5  # standard errors


@dataclass(frozen=True, eq=False)
class Experiment:
    """The best candidate of one remedy, in one role."""

    remedy: Remedy
    candidate: Candidate
    before: ResampleResult  # the current model, fitted in the same way on the same folds
    result: ResampleResult
    optimism: float = 0.0  # from having been picked among the remedy's candidates
    is_confirmed: bool = True  # or else it was only screened: on fewer rows, or with fewer trees

    @property
    def role(self) -> Role:
        return self.candidate.role

    def gain(self, metric: Metric) -> Gain:
        """Luck may explain a gain away, but makes no loss."""
        gain = scoring.gain_between(self.before, self.result, metric)
        return gain.bias_corrected(min(self.optimism, max(gain.value, 0)))


@dataclass(frozen=True)
class SkillScale:
    metric: Metric
    current: ResampleResult
    best: Experiment | None  # None where nothing beats the current model
    lead: Gain  # of the best over the current model
    skill: Gain  # of the best over a constant guess
    constant: float
    experiments: Sequence[Experiment]
    open_gain: float  # the most that a strong model may gain over the current one, to a standard error

    @property
    def best_result(self) -> ResampleResult:
        return self.best.result if self.best else self.current

    @property
    def score(self) -> float:
        """The best validation score, corrected for selection bias."""
        return scoring.score(self.current, self.metric) + self.metric.sign * self.lead.value

    @property
    def span(self) -> float:
        return self.skill.value

    @property
    def shows_signal(self) -> bool:
        return self.skill.value > 0 and self.skill.p_value < _SURE_OF_SIGNAL / min(
            len(self.experiments) + 1, _INDEPENDENT_TRIES
        )


def skill_scale(current: ResampleResult, experiments: Sequence[Experiment], metric: Metric) -> SkillScale:
    leads = {
        each: scoring.gain_between(each.before, each.result, metric).bias_corrected(each.optimism)
        for each in experiments
        if each.is_confirmed
    }
    best = max((each for each in leads if leads[each].value > 0), key=lambda each: leads[each].value, default=None)
    constant = scoring.baseline(current, metric).value
    constant = nan if constant is None else constant
    skill = gain_over_constant(best.result if best else current, metric, constant).bias_corrected(
        best.optimism if best else 0
    )
    rivals = [lead for each, lead in leads.items() if each is best or each.remedy.is_baseline]
    open_gain = max((lead.value + lead.error for lead in rivals if isfinite(lead.value)), default=0.0)
    return SkillScale(
        metric, current, best, leads[best] if best else Gain(0.0, 0.0), skill, constant, experiments, open_gain
    )


def most_sensitive(headline: SkillScale, experiments: Sequence[Experiment]) -> SkillScale:
    """The headline scale, unless it shows no signal and a more sensitive metric does.

    Under skew, models that rank the rows well may still never beat a constant guess in accuracy or F1.
    """
    if headline.shows_signal and not headline.metric.ignores_skill:
        return headline
    sensitive = METRICS["mse" if headline.current.data.task == "regression" else "roc_auc"]
    if sensitive is headline.metric or not isfinite(scoring.score(headline.current, sensitive)):
        return headline
    other = skill_scale(headline.current, [replace(each, optimism=0.0) for each in experiments], sensitive)
    if other.shows_signal and headline.metric.name in ("rmse", "r2") and headline.span > 0:
        # They order models as MSE does, so its test holds for them too.
        error = headline.span * other.skill.error / other.span
        return replace(headline, skill=replace(headline.skill, error=error))
    return other if other.shows_signal or headline.metric.ignores_skill else headline


def gain_over_constant(result: ResampleResult, metric: Metric, constant: float) -> Gain:
    predictions = scoring.predictions_for(result, metric)
    error, degrees = paired_error([constant_guess(p, metric) for p in predictions], predictions, metric)
    gain = metric.sign * (scoring.score(result, metric) - constant)
    # With no signal, a chance likeness of two rows counts twice, as each in turn is taught by the other.
    take_turns = len(result.folds) > 1 and result.data.times is None
    return Gain(gain, error * (sqrt(2) if take_turns else REFIT_ALLOWANCE), degrees)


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
