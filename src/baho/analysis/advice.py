"""From each remedy's best trial to graded advice."""

from collections.abc import Mapping, Sequence
from math import isfinite

from baho.analysis import experiments
from baho.analysis.experiments import Gain, Grade
from baho.analysis.search import Search
from baho.analysis.verdict import judge, standing
from baho.analysis.yardstick import Contender, Yardstick, over_constant
from baho.fitting.batch import OUT_OF_TIME
from baho.report.diagnosis import Advice
from baho.report.estimates import Estimate

_ORDER = ("helps", "unclear", "hurts", "not_tried")
# What each verdict calls for. Once that fault is found, a gain from one of these is no lucky pick among many.
_PRESCRIBED = {
    "high_variance": {"more_regularization", "other_model"},
    "high_bias": {"less_regularization", "more_features", "polynomial_features", "other_model"},
}


def contenders(searches: Mapping[str, Search]) -> list[Contender]:
    return [Contender(remedy, each.trials[0], each.optimism) for remedy, each in searches.items() if each.running]


def advise(searches: Mapping[str, Search], yardstick: Yardstick, least: float) -> list[Advice]:
    """A gain under `least` is too small to matter."""
    finalists = contenders(searches)
    gains = [experiments.paired_gain(yardstick.current, each.trial, yardstick.metric) for each in finalists]
    # Picking the best explains a gain away, but makes no loss out of it.
    gains = [gain.less(min(each.optimism, max(gain.value, 0))) for each, gain in zip(finalists, gains, strict=True)]
    prescribed = _PRESCRIBED.get(judge(standing(yardstick, None), complete=True).kind, set())
    foreseen = [place for place, each in enumerate(finalists) if each.remedy in prescribed]
    graded = zip(finalists, gains, experiments.grade(gains, least, foreseen=foreseen), strict=True)
    tried = [_tried(each, gain, grade, yardstick) for each, gain, grade in graded]
    return tried + [not_tried(remedy, _why_not(each)) for remedy, each in searches.items() if not each.running]


def more_data(gain: Estimate, growth: int, least: float, *, has_signal: bool) -> Advice:
    if gain.value is None:
        return not_tried("more_data", gain.reason or "there is no learning curve")
    helps = has_signal and gain.low is not None and gain.low > 0
    reason = "too small to matter" if helps and gain.value < least else None
    return Advice("more_data", "helps" if helps and not reason else "unclear", gain, f"{growth}× the rows", reason)


def not_tried(remedy: str, reason: str) -> Advice:
    return Advice(remedy, "not_tried", Estimate(reason=reason), reason=reason)


def best_first(advice: Sequence[Advice]) -> tuple[Advice, ...]:
    return tuple(sorted(advice, key=lambda each: (_ORDER.index(each.outcome), -(each.gain.value or 0))))


def failure_notes(searches: Mapping[str, Search]) -> list[str]:
    failed = {remedy: each.failure for remedy, each in searches.items() if not each.running}
    return [f"The remedy {remedy} failed. {why}." for remedy, why in failed.items() if why not in (None, OUT_OF_TIME)]


def _tried(finalist: Contender, gain: Gain, grade: Grade, yardstick: Yardstick) -> Advice:
    if grade.outcome == "helps" and not yardstick.shows_signal:
        skill = over_constant(finalist.trial, yardstick.metric, yardstick.constant).less(finalist.optimism)
        if not (isfinite(skill.reach) and skill.value > skill.reach):
            grade = Grade("unclear", "it does no better than a constant guess")
    model = finalist.trial.model
    return Advice(
        finalist.remedy,
        grade.outcome,
        gain.estimate(one_sided=True),
        model.label,
        grade.reason,
        model.change,
        model.code,
    )


def _why_not(search: Search) -> str:
    if not search.proposal.candidates:
        return search.proposal.reason or "there was nothing to try"
    if search.failure is None:
        return "the metric is undefined for it"
    return OUT_OF_TIME if search.failure == OUT_OF_TIME else "it failed: see the notes"
