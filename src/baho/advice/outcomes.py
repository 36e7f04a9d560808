"""From each remedy's best result to graded advice."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

from baho.advice.halving import Experiment
from baho.advice.remedies.remedy import Remedy
from baho.advice.skill import SkillScale, gain_over_constant
from baho.advice.verdict import judge, score_gap
from baho.inspection.breakdown import miscalibration
from baho.learners.hyperparameters import objective_for
from baho.metrics.gains import ONE_SIDED, TOO_SMALL, Gain, Grade, grade
from baho.metrics.registry import METRICS, SKEW, Metric
from baho.report.conclusions import MORE_DATA, Advice, Effect, not_tried
from baho.report.estimates import Estimate
from baho.report.source import Timing
from baho.resampling import scoring
from baho.resampling.result import ResampleResult

_SCREENED = "it was only screened, on fewer rows or with fewer trees"
_BEARABLE_LOSS = 0.1  # of the span: what one fit in twenty may lose, for a change that gains on average
_RANKS_WELL = 0.55  # the low end of the ROC AUC's interval
_OUTCOMES = ("helps", "unclear", "hurts", "not_tried")
_EFFECTS = (None, "small", "unknown", "none")


@dataclass(frozen=True, eq=False)
class Graded:
    """A piece of advice, with the experiment behind it."""

    advice: Advice
    experiment: Experiment

    @property
    def remedy(self) -> Remedy:
        return self.experiment.remedy

    @property
    def result(self) -> ResampleResult:
        return self.experiment.result

    @property
    def gain(self) -> float:
        return self.advice.gain.value or 0.0

    @property
    def helps(self) -> bool:
        return self.advice.outcome == "helps"

    @property
    def timing(self) -> Timing:
        results = self.result, self.experiment.before
        seconds = (float(f"{time:.3g}") for result in results for time in (result.fit_seconds, result.predict_seconds))
        return Timing(self.advice.remedy, self.advice.summary, *seconds)


def advise(offered: Sequence[Experiment], scale: SkillScale, min_gain: float) -> list[Graded]:
    """The advice from these experiments, best first. A gain under `min_gain` is too small to matter."""
    gains = [each.gain(scale.metric) for each in offered]
    # Once a fault is found, a gain from a remedy that it calls for is no lucky pick among many.
    faults = find_faults(scale)
    foreseen = [place for place, each in enumerate(offered) if faults.intersection(each.remedy.called_for_by)]
    grades = grade(gains, min_gain, foreseen=foreseen)
    graded = [
        _graded(each, gain, outcome, scale, scale.current, min_gain)
        for each, gain, outcome in zip(offered, gains, grades, strict=True)
    ]
    return _in_order([each for each in graded if each.helps or each.experiment.role == "advice"], scale, min_gain)


def advise_one(experiment: Experiment, scale: SkillScale, min_gain: float) -> Graded:
    """The advice from a change that was the only one to try, and so needs no correction for their number."""
    gain = experiment.gain(scale.metric)
    (outcome,) = grade([gain], min_gain, foreseen=[0])
    return _graded(experiment, gain, outcome, scale, experiment.before, min_gain)


def more_data(
    gain: Estimate, now: Estimate, metric: Metric, growth: int, min_gain: float, *, has_signal: bool
) -> Advice:
    """The advice to get `growth` times the rows. `now` is the score that is forecast for the rows at hand."""
    if gain.value is None or now.value is None:
        return not_tried(MORE_DATA, gain.reason or "there is no learning curve")
    is_real = has_signal and gain.low is not None and gain.low > 0
    caveat = gain.warning or (TOO_SMALL if is_real and gain.value < min_gain else None)
    helps = is_real and not caveat
    effect: Effect = "unknown" if gain.warning else _effect(gain, caveat, min_gain)
    return Advice(
        MORE_DATA,
        "helps" if helps else "unclear",
        gain,
        f"{growth}× the rows",
        caveat,
        before=now.value,
        after=now.value + metric.sign * gain.value,
        effect=None if helps else effect,
    )


def with_forecast(advice: Sequence[Advice], forecast: Advice) -> list[Advice]:
    """Inserts the advice on more rows. That is the largest change of all, so it leads only what it clearly beats."""
    outcome, effect, _ = _rank(forecast)
    ahead = [place for place, each in enumerate(advice) if _rank(each) <= (outcome, effect, -(forecast.gain.low or 0))]
    place = max(ahead, default=-1) + 1
    return [*advice[:place], forecast, *advice[place:]]


def find_faults(scale: SkillScale) -> set[str]:
    """The verdict, and whatever else that a remedy's `called_for_by` may name is true of the model."""
    current, data, metric = scale.current, scale.current.data, scale.metric
    faults: set[str] = {judge(score_gap(scale, None)).kind}
    if data.classes and metric.needs == "labels" and data.class_counts.max() > SKEW * data.class_counts.min():
        faults.add("skewed_classes")
    if data.classes and miscalibration(current.validation[0]):
        faults.add("miscalibrated")
    if data.is_skewed:
        faults.add("skewed_target")
    if objective_for(current.model.objective or "mse") != objective_for(metric.name):
        faults.add("other_loss")
    return faults


def _graded(
    experiment: Experiment, gain: Gain, outcome: Grade, scale: SkillScale, start: ResampleResult, min_gain: float
) -> Graded:
    """`start` gives the score that the advice shows as its "before"."""
    if not experiment.is_confirmed:
        outcome = Grade("unclear", TOO_SMALL if outcome.reason == TOO_SMALL and gain.value > 0 else _SCREENED)
    elif outcome.outcome == "helps" and (objection := _objection(experiment, gain, scale)):
        outcome = Grade("unclear", objection)
    model, estimate, score = experiment.result.model, gain.estimate(one_sided=True), scoring.score(start, scale.metric)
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
        after=scale.metric.after_gain(score, gain.value) if is_known else None,
        effect=_effect(estimate, outcome.reason, min_gain) if outcome.outcome == "unclear" else None,
    )
    return Graded(advice, experiment)


def _objection(experiment: Experiment, gain: Gain, scale: SkillScale) -> str | None:
    """Why a change that gains on average should still not be advised, if there is a reason."""
    before, metric = experiment.before, scale.metric
    if metric.ignores_skill:
        return None
    # On pure noise, whatever moves an overfitted model towards a constant guess gains.
    skill = gain_over_constant(experiment.result, metric, scale.constant).bias_corrected(experiment.optimism)
    is_of_use = skill.value > (0 if scale.shows_signal else skill.margin)
    if not is_of_use and experiment.remedy.moves_threshold:
        # Under lopsided costs the best threshold may only match a constant decision, though the scores rank well.
        is_of_use = (scoring.validation_estimate(before, METRICS["roc_auc"]).low or 0) > _RANKS_WELL
    if not is_of_use:
        return "it does no better than a constant guess"
    if before.data.times is None:  # windows differ for other reasons than their fits
        unlucky = gain.value - ONE_SIDED * scoring.spread_between_fits(before, experiment.result, metric)
        if unlucky < -_BEARABLE_LOSS * max(scale.span, skill.value):
            return "it varies so much from fit to fit that one fit may well lose"
    return None


def _effect(gain: Estimate, reason: str | None, min_gain: float) -> Effect:
    if reason == TOO_SMALL and (gain.value or 0) > 0:
        return "small"
    return "none" if gain.high is not None and gain.high <= min_gain else "unknown"


def _in_order(graded: Sequence[Graded], scale: SkillScale, min_gain: float) -> list[Graded]:
    """The largest gain first, or the smallest change among gains that cannot be told apart.

    A blend is more to maintain, so it follows the single model of its remedy. It leads if only the blend helps.
    """
    blends = [each for each in graded if each.experiment.role == "blend"]
    helping = [each for each in graded if each.helps and each not in blends]
    blended = {each.remedy for each in blends}
    others = [each for each in graded if not each.helps and each.remedy not in blended]
    ordered = []
    while helping:
        best = max(helping, key=lambda each: each.gain)
        tied = [each for each in helping if not _is_behind(each, best, scale.metric, min_gain)]
        ordered.append(min(tied, key=lambda each: (_size_of_change(each), -each.gain)))
        helping.remove(ordered[-1])
    for blend in blends:
        singles = [place for place, each in enumerate(ordered) if each.remedy is blend.remedy]
        ordered.insert(singles[0] + 1 if singles else 0, blend)
    return ordered + sorted(others, key=lambda each: _rank(each.advice))


def _size_of_change(graded: Graded) -> int:
    """0 for a setting, 1 for a step, 2 for another model, and 3 for other columns."""
    if graded.remedy.adds_columns:
        return 3
    if not graded.remedy.keeps_model:
        return 2
    earlier, edits = graded.experiment.before.model.change["edits"], graded.result.model.change["edits"]
    return 0 if all("set" in edit for edit in edits[len(earlier) :]) else 1


def _is_behind(one: Graded, best: Graded, metric: Metric, min_gain: float) -> bool:
    """By a standard error only: to ask for a clear lead would give up large gains for a doubt."""
    return best.gain - one.gain > max(min_gain, scoring.gain_between(one.result, best.result, metric).error)


def _rank(advice: Advice) -> tuple[int, int, float]:
    return _OUTCOMES.index(advice.outcome), _EFFECTS.index(advice.effect), -(advice.gain.value or 0)
