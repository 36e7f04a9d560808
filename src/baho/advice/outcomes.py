"""From each remedy's best result to graded advice.

One test decides each outcome: that of the paired gain, less the luck of having been picked, at the level that
`error_rate` gives. The order, and the best bet where nothing helps, go by that gain, shrunk where it is unsure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import isfinite

from msgspec.structs import replace as amend

from baho.advice.halving import Experiment
from baho.advice.remedies.remedy import Remedy
from baho.advice.skill import SkillScale, gain_over_constant
from baho.advice.verdict import judge, score_gap
from baho.inspection.breakdown import miscalibration
from baho.learners.hyperparameters import objective_for
from baho.metrics.gains import LEVEL, TOO_SMALL, Grade, grade
from baho.metrics.intervals import Z
from baho.metrics.registry import METRICS, SKEW, Metric
from baho.report.conclusions import MORE_DATA, Advice, Effect, not_tried
from baho.report.estimates import Estimate
from baho.report.source import Timing
from baho.resampling import scoring
from baho.resampling.result import ResampleResult

_SCREENED = "it was only screened, on fewer rows or with fewer trees"
# How often a change that gains nothing may pass as `helps`. Few of the changes that no fault calls for gain at all, so
# at the usual rate most of the false advice would be theirs.
_IF_CALLED_FOR, _OTHERWISE = LEVEL, 1 / 500
_RANKS_WELL = 0.55  # the low end of the ROC AUC's interval
_OUTCOMES = ("helps", "unclear", "hurts", "not_tried")
_EFFECTS = (None, "unknown", "small", "none")
_LOST_ON_NEW_ROWS = 0.25  # of the skill on training rows: without a verdict, more is taken for variance


@dataclass(frozen=True, eq=False)
class Graded:
    """A piece of advice, with the experiment behind it."""

    advice: Advice
    experiment: Experiment
    expected_gain: float  # the gain, times the confidence in it and the share of the rows that showed it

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
    faults = find_faults(scale)
    graded = [_graded(each, error_rate(each.remedy, faults), scale, scale.current, min_gain) for each in offered]
    return _in_order(graded, min_gain)


def advise_one(experiment: Experiment, scale: SkillScale, min_gain: float) -> Graded:
    """The advice from a change that was the only one to try, made to another model than the scale's."""
    return _graded(experiment, _IF_CALLED_FOR, scale, experiment.before, min_gain)


def error_rate(remedy: Remedy, faults: set[str]) -> float:
    """The one-sided level at which the remedy's gain is tested."""
    return _OTHERWISE if faults.isdisjoint(remedy.called_for_by) else _IF_CALLED_FOR


def with_best_bet(advice: Sequence[Advice]) -> list[Advice]:
    """Where no change helps, marks the first that is expected to gain and may gain enough to matter; else more rows."""
    changes = [each for each in advice if each.remedy != MORE_DATA]
    if any(each.outcome == "helps" for each in changes):
        return list(advice)
    bets = (each for each in (*changes, *advice) if each.effect == "unknown" and (each.gain.value or 0) > 0)
    if (bet := next(bets, None)) is None:
        return list(advice)
    marked = [amend(each, is_best_bet=True) if each is bet else each for each in advice]
    return sorted(marked, key=lambda each: (each.outcome != "helps", not each.is_best_bet))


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
    gap = score_gap(scale, None)
    faults: set[str] = {judge(gap).kind}
    if "inconclusive" in faults or not scale.experiments:
        lost, skill = (metric.sign * (gap.train - score) for score in (gap.validation, scale.constant))
        overfits = lost > max(_LOST_ON_NEW_ROWS * skill, Z * scoring.score_error(current, metric))
        faults.add("high_variance" if overfits else "high_bias")
    if data.classes and metric.needs == "labels" and data.class_counts.max() > SKEW * data.class_counts.min():
        faults.add("skewed_classes")
    if data.classes and miscalibration(current.validation[0]):
        faults.add("miscalibrated")
    if data.times is not None:
        faults.add("rows_in_time")
    if data.is_skewed:
        faults.add("skewed_target")
    if objective_for(current.model.objective or "mse") != objective_for(metric.name):
        faults.add("other_loss")
    return faults


def _graded(experiment: Experiment, level: float, scale: SkillScale, start: ResampleResult, min_gain: float) -> Graded:
    """`start` gives the score that the advice shows as its "before"."""
    gain = experiment.gain(scale.metric)
    (outcome,) = grade([gain], min_gain)
    if not experiment.is_confirmed and outcome.reason != TOO_SMALL:
        outcome = Grade("hurts" if outcome.outcome == "hurts" else "unclear", _SCREENED)
    elif outcome.outcome == "helps" and gain.p_value >= level:
        outcome = Grade("unclear", "may be luck, since no fault of the model calls for it")
    elif outcome.outcome == "helps" and not _leaves_a_useful_model(experiment, scale):
        outcome = Grade("unclear", "it is not shown to beat a constant guess")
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
    # A search that stopped early has the noisier gain, which would often lead by luck.
    seen = len(experiment.result.positions) / len(start.positions)
    return Graded(advice, experiment, (advice.gain.value or 0) * (1 - gain.p_value) * seen)


def _leaves_a_useful_model(experiment: Experiment, scale: SkillScale) -> bool:
    """On pure noise, whatever moves an overfitted model towards a constant guess gains."""
    skill = gain_over_constant(experiment.result, scale.metric, scale.constant).bias_corrected(experiment.optimism)
    if scale.metric.ignores_skill or skill.value > (0 if scale.shows_signal else skill.margin):
        return True
    # Under lopsided costs the best threshold may only match a constant decision, though the scores rank well.
    return (
        experiment.remedy.moves_threshold
        and (scoring.validation_estimate(experiment.before, METRICS["roc_auc"]).low or 0) > _RANKS_WELL
    )


def _effect(gain: Estimate, reason: str | None, min_gain: float) -> Effect:
    if reason == TOO_SMALL and (gain.value or 0) > 0:
        return "small"
    return "none" if gain.high is not None and gain.high <= min_gain else "unknown"


def _in_order(graded: Sequence[Graded], min_gain: float) -> list[Graded]:
    """Within each outcome, the largest expected gain first; or the smallest change of those within `min_gain` of it."""
    ordered: list[Graded] = []
    for _, alike in groupby(sorted(graded, key=lambda each: _rank(each.advice)), lambda each: _rank(each.advice)[:2]):
        left = sorted(alike, key=lambda each: -each.expected_gain)
        while left:
            near = (each for each in left if left[0].expected_gain - each.expected_gain <= min_gain)
            ordered.append(min(near, key=_size_of_change))
            left.remove(ordered[-1])
    return ordered


def _size_of_change(graded: Graded) -> int:
    """0 for a setting, 1 for a step, 2 for another model, and 3 for a blend or other columns."""
    if graded.remedy.adds_columns or graded.experiment.role == "blend":
        return 3
    if not graded.remedy.keeps_model:
        return 2
    earlier, edits = graded.experiment.before.model.change["edits"], graded.result.model.change["edits"]
    return 0 if all("set" in edit for edit in edits[len(earlier) :]) else 1


def _rank(advice: Advice) -> tuple[int, int, float]:
    return _OUTCOMES.index(advice.outcome), _EFFECTS.index(advice.effect), -(advice.gain.value or 0)
