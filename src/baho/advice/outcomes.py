"""From each remedy's best result to graded advice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite

from baho.advice.remedies.remedy import Remedy
from baho.advice.remedies.search import RemedySearch
from baho.advice.verdict import judge, score_gap
from baho.advice.yardstick import Finalist, Yardstick, gain_over_constant
from baho.inspection.breakdown import miscalibration
from baho.learners.library import library_of
from baho.learners.objectives import objective_for
from baho.metrics.gains import Gain
from baho.metrics.grading import TOO_SMALL, Grade, grade
from baho.metrics.registry import METRICS, SKEW, Metric
from baho.report.conclusions import MORE_DATA, Advice, Effect, not_tried
from baho.report.estimates import Estimate
from baho.report.source import Timing
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult

_SCREENED = "it was only screened, on fewer rows or with fewer trees"
_UNLUCKY_FIT = 1.645  # standard deviations
_BEARABLE_LOSS = 0.1  # of the span


@dataclass(frozen=True, eq=False)
class Tried:
    """A piece of advice, with the two results behind it."""

    advice: Advice
    finalist: Finalist

    @property
    def before(self) -> ResampleResult:
        return self.finalist.before

    @property
    def gain(self) -> float:
        return self.advice.gain.value or 0.0

    @property
    def helps(self) -> bool:
        return self.advice.outcome == "helps"

    @property
    def timing(self) -> Timing:
        results = self.finalist.result, self.before
        seconds = (float(f"{time:.3g}") for result in results for time in (result.fit_seconds, result.predict_seconds))
        return Timing(self.advice.remedy, self.advice.summary, *seconds)


def find_finalists(searches: Mapping[Remedy, RemedySearch]) -> list[Finalist]:
    return [
        Finalist(remedy, candidate, each.before, result, each.optimism, each.is_confirmed)
        for remedy, each in searches.items()
        if each.before
        for candidate, result in zip(each.running, each.results, strict=True)
    ]


def advise(offered: Sequence[Finalist], yardstick: Yardstick, min_gain: float) -> list[Tried]:
    """A gain under `min_gain` is too small to matter."""
    gains = [each.gain(yardstick.metric) for each in offered]
    # Once a fault is found, a gain from a remedy that it calls for is no lucky pick among many.
    faults = find_faults(yardstick)
    foreseen = [place for place, each in enumerate(offered) if faults.intersection(each.remedy.called_for_by)]
    graded = zip(offered, gains, grade(gains, min_gain, foreseen=foreseen), strict=True)
    tried = [
        _tried(yardstick.current, each, gain, _if_safe(outcome, gain, each, yardstick), yardstick.metric, min_gain)
        for each, gain, outcome in graded
    ]
    return [each for each in tried if each.helps or each.finalist.role == "advice"]


def advise_one(finalist: Finalist, yardstick: Yardstick, min_gain: float) -> Tried:
    """For a change that was the only one to try."""
    gain = finalist.gain(yardstick.metric)
    outcome = _if_safe(grade([gain], min_gain, foreseen=[0])[0], gain, finalist, yardstick)
    return _tried(finalist.before, finalist, gain, outcome, yardstick.metric, min_gain)


def more_data(
    gain: Estimate, now: Estimate, metric: Metric, growth: int, min_gain: float, *, has_signal: bool
) -> Advice:
    """`now` is the score that is forecast for the rows at hand."""
    if gain.value is None or now.value is None:
        return not_tried(MORE_DATA, gain.reason or "there is no learning curve")
    is_real = has_signal and gain.low is not None and gain.low > 0
    caveat = gain.warning or (TOO_SMALL if is_real and gain.value < min_gain else None)
    helps = is_real and not caveat
    return Advice(
        MORE_DATA,
        "helps" if helps else "unclear",
        gain,
        f"{growth}× the rows",
        caveat,
        before=now.value,
        after=now.value + metric.sign * gain.value,
        effect=None if helps else "unknown" if gain.warning else _effect(gain, caveat, min_gain),
    )


def untried(searches: Mapping[Remedy, RemedySearch]) -> list[Advice]:
    return [not_tried(remedy.name, _why_not(each)) for remedy, each in searches.items() if not each.best("advice")]


def failure_notes(searches: Mapping[Remedy, RemedySearch]) -> list[str]:
    failed = {remedy.name: each.failure for remedy, each in searches.items() if not each.best("advice")}
    return [f"The remedy {remedy} failed. {why}." for remedy, why in failed.items() if why not in (None, OUT_OF_TIME)]


def find_faults(yardstick: Yardstick) -> set[str]:
    current, data = yardstick.current, yardstick.current.data
    own_loss = objective_for(library_of(current.model.estimator).objective or "mse")
    found = {
        "skewed_classes": bool(data.classes)
        and yardstick.metric.needs == "labels"
        and data.class_counts.max() > SKEW * data.class_counts.min(),
        "skewed_target": data.is_skewed,
        "other_loss": own_loss != objective_for(yardstick.metric.name),
        "miscalibrated": bool(data.classes and miscalibration(current.validation[0])),
    }
    return {judge(score_gap(yardstick, None)).kind, *(fault for fault, is_there in found.items() if is_there)}


def clear_blends(
    resampling: Resampling, finalists: Sequence[Finalist], yardstick: Yardstick, min_gain: float
) -> list[Finalist]:
    """Those that clearly beat the best single model, both as a mean of predictions and when fitted as one model."""
    singles = [each.result for each in finalists if each.role == "advice" and each.remedy.is_baseline]
    best = scoring.best_of([yardstick.current, *singles], yardstick.metric)

    def is_clear(blend: ResampleResult) -> bool:
        gain = scoring.gain_between(best or blend, blend, yardstick.metric)
        return gain.is_clear and gain.value > min_gain

    promising = [each for each in finalists if each.role == "blend" and is_clear(each.result)]
    fitted = resampling.resample(
        [each.result.model for each in promising], resampling.first_repeat, optional=True, stage="blend"
    )
    return [replace(each, result=result) for each, result in zip(promising, fitted, strict=True) if is_clear(result)]


def _if_safe(outcome: Grade, gain: Gain, finalist: Finalist, yardstick: Yardstick) -> Grade:
    """A gain on average is not enough: the user makes one fit, and wants a model that is of use."""
    if not finalist.is_confirmed:
        return Grade("unclear", TOO_SMALL if outcome.reason == TOO_SMALL and gain.value > 0 else _SCREENED)
    if outcome.outcome != "helps":
        return outcome
    before, metric = finalist.before, yardstick.metric
    skill = gain_over_constant(finalist.result, metric, yardstick.constant).bias_corrected(finalist.optimism)
    # Under lopsided costs the best threshold may only match a constant decision, though the scores rank well.
    ranks = (
        finalist.remedy.moves_threshold and (scoring.validation_estimate(before, METRICS["roc_auc"]).low or 0) > 0.55
    )
    if not (metric.ignores_skill or ranks or skill.value > (0 if yardstick.shows_signal else skill.margin)):
        return Grade("unclear", "it does no better than a constant guess")
    if before.data.times is None and not metric.ignores_skill:  # windows differ for other reasons than their fits
        unlucky = gain.value - _UNLUCKY_FIT * scoring.spread_between_fits(before, finalist.result, metric)
        if unlucky < -_BEARABLE_LOSS * max(yardstick.span, skill.value):
            return Grade("unclear", "it varies so much from fit to fit that one fit may well lose")
    return outcome


def _tried(
    before: ResampleResult, finalist: Finalist, gain: Gain, outcome: Grade, metric: Metric, min_gain: float
) -> Tried:
    model, estimate, score = finalist.result.model, gain.estimate(one_sided=True), scoring.score(before, metric)
    is_known = isfinite(score + gain.value)
    advice = Advice(
        finalist.remedy.name,
        outcome.outcome,
        estimate,
        model.label,
        outcome.reason,
        model.change,
        model.code,
        before=score if is_known else None,
        after=metric.after_gain(score, gain.value) if is_known else None,
        effect=_effect(estimate, outcome.reason, min_gain) if outcome.outcome == "unclear" else None,
    )
    return Tried(advice, finalist)


def _effect(gain: Estimate, reason: str | None, min_gain: float) -> Effect:
    if reason == TOO_SMALL and (gain.value or 0) > 0:
        return "small"
    return "none" if gain.high is not None and gain.high <= min_gain else "unknown"


def _why_not(search: RemedySearch) -> str:
    if not any(candidate.role == "advice" for candidate in search.proposal.candidates):
        return search.proposal.reason or "there was nothing to try"
    if search.failure is None:
        return "the metric is undefined for it"
    return OUT_OF_TIME if search.failure == OUT_OF_TIME else "it failed: see the notes"
