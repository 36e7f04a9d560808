"""From each remedy's best trial to graded advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite

from baho.comparison import experiments
from baho.comparison.gains import Gain
from baho.comparison.grading import Grade, grade
from baho.data.splits import plan_folds
from baho.diagnosis.verdict import judge, score_gap
from baho.diagnosis.yardstick import Finalist, Yardstick, gain_over_constant
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.metrics.registry import SKEW, Metric
from baho.remedies.remedy import Remedy
from baho.remedies.search import RemedySearch
from baho.report.diagnosis import MORE_DATA, Advice
from baho.report.estimates import Estimate

_ORDER = ("helps", "unclear", "hurts", "not_tried")
_BORDERLINE = (0.5, 3.0)  # standard errors
_MOST_REPEATS = 5


def find_finalists(searches: Mapping[Remedy, RemedySearch]) -> list[Finalist]:
    return [Finalist(remedy, each.trials[0], each.optimism) for remedy, each in searches.items() if each.running]


def advise(lab: Lab, searches: Mapping[Remedy, RemedySearch], yardstick: Yardstick, min_gain: float) -> list[Advice]:
    """A gain under `min_gain` is too small to matter."""
    finalists = find_finalists(searches)
    gains = [_gain(yardstick.current, each, yardstick.metric) for each in finalists]
    for place, (each, gain) in enumerate(zip(finalists, gains, strict=True)):
        refitted = searches[each.remedy].running[0].derive is None
        if (
            refitted
            and gain.value > max(min_gain, _BORDERLINE[0] * gain.error)
            and gain.value < _BORDERLINE[1] * gain.error
        ):
            gains[place] = _with_more_repeats(lab, yardstick, each) or gain
    # Once a fault is found, a gain from a remedy that it calls for is no lucky pick among many.
    faults: set[str] = {judge(score_gap(yardstick, None)).kind}
    counts = lab.data.class_counts
    if len(counts) and counts.max() > SKEW * counts.min():
        faults.add("skewed_classes")
    foreseen = [place for place, each in enumerate(finalists) if faults.intersection(each.remedy.called_for_by)]
    graded = zip(finalists, gains, grade(gains, min_gain, foreseen=foreseen), strict=True)
    tried = [_tried(each, gain, outcome, yardstick) for each, gain, outcome in graded]
    return tried + [not_tried(remedy.name, _why_not(each)) for remedy, each in searches.items() if not each.running]


def more_data(gain: Estimate, growth: int, min_gain: float, *, has_signal: bool) -> Advice:
    if gain.value is None:
        return not_tried(MORE_DATA, gain.reason or "there is no learning curve")
    helps = has_signal and gain.low is not None and gain.low > 0
    caveat = gain.warning or ("too small to matter" if helps and gain.value < min_gain else None)
    return Advice(MORE_DATA, "helps" if helps and not caveat else "unclear", gain, f"{growth}× the rows", caveat)


def not_tried(remedy: str, reason: str) -> Advice:
    return Advice(remedy, "not_tried", Estimate(reason=reason), reason=reason)


def best_first(advice: Sequence[Advice]) -> tuple[Advice, ...]:
    return tuple(sorted(advice, key=lambda each: (_ORDER.index(each.outcome), -(each.gain.value or 0))))


def failure_notes(searches: Mapping[Remedy, RemedySearch]) -> list[str]:
    failed = {remedy.name: each.failure for remedy, each in searches.items() if not each.running}
    return [f"The remedy {remedy} failed. {why}." for remedy, why in failed.items() if why not in (None, OUT_OF_TIME)]


def _gain(current: Trial, finalist: Finalist, metric: Metric) -> Gain:
    gain = experiments.trial_gain(current, finalist.trial, metric)
    return gain.bias_corrected(
        min(finalist.optimism, max(gain.value, 0))
    )  # luck may explain a gain away, but makes no loss


def _with_more_repeats(lab: Lab, yardstick: Yardstick, finalist: Finalist) -> Gain | None:
    """On a small table much of a gain's variance comes from the fits, and more of them remove it."""
    are_the_users = lab.folds[0].is_fitted_in_table_order
    if lab.folds[-1].repeat == 0 or are_the_users or lab.clock.over:
        return None
    folds = plan_folds(lab.data, lab.seed, _MOST_REPEATS)
    current, changed = lab.run([yardstick.current.model, finalist.trial.model], folds, optional=True, stage="repeats")
    if current.failure or changed.failure:
        return None
    return _gain(current, replace(finalist, trial=changed), yardstick.metric)


def _tried(finalist: Finalist, gain: Gain, grade: Grade, yardstick: Yardstick) -> Advice:
    if grade.outcome == "helps" and not yardstick.shows_signal:
        skill = gain_over_constant(finalist.trial, yardstick.metric, yardstick.constant).bias_corrected(
            finalist.optimism
        )
        if not (isfinite(skill.margin) and skill.value > skill.margin):
            grade = Grade("unclear", "it does no better than a constant guess")
    model = finalist.trial.model
    return Advice(
        finalist.remedy.name,
        grade.outcome,
        gain.estimate(one_sided=True),
        model.label,
        grade.reason,
        model.change,
        model.code,
    )


def _why_not(search: RemedySearch) -> str:
    if not search.proposal.candidates:
        return search.proposal.reason or "there was nothing to try"
    if search.failure is None:
        return "the metric is undefined for it"
    return OUT_OF_TIME if search.failure == OUT_OF_TIME else "it failed: see the notes"
