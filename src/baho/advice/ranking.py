"""The order of the advice: the largest gain first, or the smallest change among gains that cannot be told apart."""

from collections.abc import Sequence
from dataclasses import replace

from baho.advice.outcomes import Tried
from baho.metrics.registry import Metric
from baho.report.conclusions import Advice
from baho.resampling import scoring

_OUTCOMES = ("helps", "unclear", "hurts", "not_tried")
_EFFECTS = (None, "small", "unknown", "none")
_LARGE, _LIKELY = 3.5, 0.67  # times the least gain that matters; standard errors, for 75%


def simplest_first(tried: Sequence[Tried], metric: Metric, min_gain: float) -> list[Tried]:
    """A blend follows the single model of its remedy, and takes that one's place if only the blend helps."""
    blends = [each for each in tried if each.finalist.role == "blend"]
    helping = [each for each in tried if each.helps and each not in blends]
    blended = {each.finalist.remedy for each in blends}
    others = [each for each in tried if not each.helps and each.finalist.remedy not in blended]
    ordered = []
    while helping:
        best = max(helping, key=lambda each: each.gain)
        tied = [each for each in helping if not _is_behind(each, best, metric, min_gain)]
        ordered.append(min(tied, key=lambda each: (size_of_change(each), -each.gain)))
        helping.remove(ordered[-1])
    for blend in blends:
        ahead = [place for place, each in enumerate(ordered) if each.finalist.remedy is blend.finalist.remedy]
        ordered.insert(ahead[0] + 1 if ahead else 0, blend)
    return ordered + sorted(others, key=lambda each: _rank(each.advice))


def with_forecast(advice: Sequence[Advice], forecast: Advice) -> list[Advice]:
    """More rows are the largest change of all, so they lead only what they clearly beat."""
    outcome, effect, _ = _rank(forecast)
    ahead = [place for place, each in enumerate(advice) if _rank(each) <= (outcome, effect, -(forecast.gain.low or 0))]
    place = max(ahead, default=-1) + 1
    return [*advice[:place], forecast, *advice[place:]]


def size_of_change(tried: Tried) -> int:
    """A setting, a step, another model, or other columns."""
    remedy, history = tried.finalist.remedy, tried.finalist.result.model.history
    if remedy.adds_columns or not remedy.keeps_model:
        return 3 if remedy.adds_columns else 2
    return 0 if all("set" in edit for edit in history[len(tried.before.model.history) :]) else 1


def _is_behind(one: Tried, best: Tried, metric: Metric, min_gain: float) -> bool:
    paired = scoring.gain_between(one.finalist.result, best.finalist.result, metric)
    lead = replace(paired, value=best.gain - one.gain)
    is_large = lead.value > max(_LARGE * min_gain, _LIKELY * lead.error)  # too much to give up for a doubt
    return is_large or (lead.is_clear and lead.value > min_gain)


def _rank(advice: Advice) -> tuple[int, int, float]:
    return _OUTCOMES.index(advice.outcome), _EFFECTS.index(advice.effect), -(advice.gain.value or 0)
