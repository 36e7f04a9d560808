"""From each remedy's best result to graded advice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite

from baho.advice.halving import RemedySearch
from baho.advice.remedies.remedy import Remedy
from baho.advice.skill import Experiment, SkillScale, gain_over_constant
from baho.advice.verdict import judge, score_gap
from baho.inspection.breakdown import miscalibration
from baho.learners.hyperparameters import objective_for
from baho.metrics.gains import TOO_SMALL, Gain, Grade, grade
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

_OUTCOMES = ("helps", "unclear", "hurts", "not_tried")
_EFFECTS = (None, "small", "unknown", "none")
_LARGE, _LIKELY = 3.5, 0.67  # times the least gain that matters; standard errors, for 75%


@dataclass(frozen=True, eq=False)
class Graded:
    """A piece of advice, with the two results behind it."""

    advice: Advice
    experiment: Experiment

    @property
    def before(self) -> ResampleResult:
        return self.experiment.before

    @property
    def gain(self) -> float:
        return self.advice.gain.value or 0.0

    @property
    def helps(self) -> bool:
        return self.advice.outcome == "helps"

    @property
    def timing(self) -> Timing:
        results = self.experiment.result, self.before
        seconds = (float(f"{time:.3g}") for result in results for time in (result.fit_seconds, result.predict_seconds))
        return Timing(self.advice.remedy, self.advice.summary, *seconds)


def experiments_of(searches: Mapping[Remedy, RemedySearch]) -> list[Experiment]:
    return [
        Experiment(remedy, candidate, each.before, result, each.optimism, each.is_confirmed)
        for remedy, each in searches.items()
        if each.before
        for candidate, result in zip(each.running, each.results, strict=True)
    ]


def advise(offered: Sequence[Experiment], scale: SkillScale, min_gain: float) -> list[Graded]:
    """A gain under `min_gain` is too small to matter."""
    gains = [each.gain(scale.metric) for each in offered]
    # Once a fault is found, a gain from a remedy that it calls for is no lucky pick among many.
    faults = find_faults(scale)
    foreseen = [place for place, each in enumerate(offered) if faults.intersection(each.remedy.called_for_by)]
    graded = zip(offered, gains, grade(gains, min_gain, foreseen=foreseen), strict=True)
    tried = [
        _tried(scale.current, each, gain, _if_safe(outcome, gain, each, scale), scale.metric, min_gain)
        for each, gain, outcome in graded
    ]
    return [each for each in tried if each.helps or each.experiment.role == "advice"]


def advise_one(experiment: Experiment, scale: SkillScale, min_gain: float) -> Graded:
    """For a change that was the only one to try."""
    gain = experiment.gain(scale.metric)
    outcome = _if_safe(grade([gain], min_gain, foreseen=[0])[0], gain, experiment, scale)
    return _tried(experiment.before, experiment, gain, outcome, scale.metric, min_gain)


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


def find_faults(scale: SkillScale) -> set[str]:
    current, data = scale.current, scale.current.data
    own_loss = objective_for(current.model.objective or "mse")
    found = {
        "skewed_classes": bool(data.classes)
        and scale.metric.needs == "labels"
        and data.class_counts.max() > SKEW * data.class_counts.min(),
        "skewed_target": data.is_skewed,
        "other_loss": own_loss != objective_for(scale.metric.name),
        "miscalibrated": bool(data.classes and miscalibration(current.validation[0])),
    }
    return {judge(score_gap(scale, None)).kind, *(fault for fault, is_there in found.items() if is_there)}


def clear_blends(
    resampling: Resampling, experiments: Sequence[Experiment], scale: SkillScale, min_gain: float
) -> list[Experiment]:
    """Those that clearly beat the best single model, both as a mean of predictions and when fitted as one model."""
    singles = [each.result for each in experiments if each.role == "advice" and each.remedy.is_baseline]
    best = scoring.best_of([scale.current, *singles], scale.metric)

    def is_clear(blend: ResampleResult) -> bool:
        gain = scoring.gain_between(best or blend, blend, scale.metric)
        return gain.is_clear and gain.value > min_gain

    promising = [each for each in experiments if each.role == "blend" and is_clear(each.result)]
    fitted = resampling.resample(
        [each.result.model for each in promising], resampling.first_repeat, optional=True, stage="blend"
    )
    return [replace(each, result=result) for each, result in zip(promising, fitted, strict=True) if is_clear(result)]


def _if_safe(outcome: Grade, gain: Gain, experiment: Experiment, scale: SkillScale) -> Grade:
    """A gain on average is not enough: the user makes one fit, and wants a model that is of use."""
    if not experiment.is_confirmed:
        return Grade("unclear", TOO_SMALL if outcome.reason == TOO_SMALL and gain.value > 0 else _SCREENED)
    if outcome.outcome != "helps":
        return outcome
    before, metric = experiment.before, scale.metric
    skill = gain_over_constant(experiment.result, metric, scale.constant).bias_corrected(experiment.optimism)
    # Under lopsided costs the best threshold may only match a constant decision, though the scores rank well.
    ranks = (
        experiment.remedy.moves_threshold and (scoring.validation_estimate(before, METRICS["roc_auc"]).low or 0) > 0.55
    )
    if not (metric.ignores_skill or ranks or skill.value > (0 if scale.shows_signal else skill.margin)):
        return Grade("unclear", "it does no better than a constant guess")
    if before.data.times is None and not metric.ignores_skill:  # windows differ for other reasons than their fits
        unlucky = gain.value - _UNLUCKY_FIT * scoring.spread_between_fits(before, experiment.result, metric)
        if unlucky < -_BEARABLE_LOSS * max(scale.span, skill.value):
            return Grade("unclear", "it varies so much from fit to fit that one fit may well lose")
    return outcome


def _tried(
    before: ResampleResult, experiment: Experiment, gain: Gain, outcome: Grade, metric: Metric, min_gain: float
) -> Graded:
    model, estimate, score = experiment.result.model, gain.estimate(one_sided=True), scoring.score(before, metric)
    is_known = isfinite(score + gain.value)
    advice = Advice(
        experiment.remedy.name,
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
    return Graded(advice, experiment)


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


def simplest_first(tried: Sequence[Graded], metric: Metric, min_gain: float) -> list[Graded]:
    """A blend follows the single model of its remedy, and takes that one's place if only the blend helps."""
    blends = [each for each in tried if each.experiment.role == "blend"]
    helping = [each for each in tried if each.helps and each not in blends]
    blended = {each.experiment.remedy for each in blends}
    others = [each for each in tried if not each.helps and each.experiment.remedy not in blended]
    ordered = []
    while helping:
        best = max(helping, key=lambda each: each.gain)
        tied = [each for each in helping if not _is_behind(each, best, metric, min_gain)]
        ordered.append(min(tied, key=lambda each: (size_of_change(each), -each.gain)))
        helping.remove(ordered[-1])
    for blend in blends:
        ahead = [place for place, each in enumerate(ordered) if each.experiment.remedy is blend.experiment.remedy]
        ordered.insert(ahead[0] + 1 if ahead else 0, blend)
    return ordered + sorted(others, key=lambda each: _rank(each.advice))


def with_forecast(advice: Sequence[Advice], forecast: Advice) -> list[Advice]:
    """More rows are the largest change of all, so they lead only what they clearly beat."""
    outcome, effect, _ = _rank(forecast)
    ahead = [place for place, each in enumerate(advice) if _rank(each) <= (outcome, effect, -(forecast.gain.low or 0))]
    place = max(ahead, default=-1) + 1
    return [*advice[:place], forecast, *advice[place:]]


def size_of_change(tried: Graded) -> int:
    """A setting, a step, another model, or other columns."""
    remedy, history = tried.experiment.remedy, tried.experiment.result.model.change["edits"]
    if remedy.adds_columns or not remedy.keeps_model:
        return 3 if remedy.adds_columns else 2
    return 0 if all("set" in edit for edit in history[len(tried.before.model.change["edits"]) :]) else 1


def _is_behind(one: Graded, best: Graded, metric: Metric, min_gain: float) -> bool:
    paired = scoring.gain_between(one.experiment.result, best.experiment.result, metric)
    lead = replace(paired, value=best.gain - one.gain)
    is_large = lead.value > max(_LARGE * min_gain, _LIKELY * lead.error)  # too much to give up for a doubt
    return is_large or (lead.is_clear and lead.value > min_gain)


def _rank(advice: Advice) -> tuple[int, int, float]:
    return _OUTCOMES.index(advice.outcome), _EFFECTS.index(advice.effect), -(advice.gain.value or 0)
