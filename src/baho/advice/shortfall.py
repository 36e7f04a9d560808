"""The large-data check: do the features carry enough, and has the model the capacity to use more rows?"""

from math import isfinite

from baho.advice.remedies.search import Rung, folds_for
from baho.advice.verdict import ScoreGap
from baho.metrics.gains import ONE_SIDED, paired_gain
from baho.report.conclusions import Shortfall, Verdict
from baho.report.estimates import Estimate
from baho.resampling import scoring
from baho.resampling.resampling import Request, Resampling

# Shares of the distance from a constant guess to the yardstick.
_NEAR = 0.1
_FLAT = 0.03
_DOUBLINGS_AHEAD = 3
_ENOUGH = Rung(1_500, 150, 100_000)


def explain_shortfall(
    resampling: Resampling, gap: ScoreGap, verdict: Verdict, more_data: Estimate, *, complete: bool
) -> Shortfall | None:
    """Only where strong models were tried, as `complete` says, can the columns be called the limit."""
    if not isfinite(gap.shortfall + gap.bias) or verdict.kind == "inconclusive":
        return None
    if verdict.kind == "no_signal":
        message = "These columns say nothing about the target that a model could find. Only new information would help."
        return Shortfall(gap.goal, gap.goal_name, 0.0, 0.0, False, None, message)
    capacity = _has_capacity(gap, more_data)
    # While a better model is known, and nobody asks about a reference, the limit of the columns is no concern yet.
    at_the_limit = gap.is_reference or verdict.kind == "good_fit"
    levelled = complete and at_the_limit and _best_has_levelled(resampling, gap)
    suffice = _features_suffice(gap, levelled)
    about_rows = {
        True: "This model can use more rows.",
        False: "More rows will not help this model: its curves have met.",
        None: "Whether more rows would help this model is not clear.",
    }[capacity]
    if suffice:
        about_features = "The columns are enough: a model here comes near " + (
            "your reference." if gap.is_reference else "a perfect score."
        )
    elif suffice is False:
        about_features = "The best model has levelled off short of your reference, so only new information would help."
    elif not at_the_limit:
        about_features = "Another model does better with the same columns."
    elif levelled:
        about_features = "The best model has levelled off, so going past it would take new information: new columns."
    else:
        about_features = "The best model may still gain from more rows, so the columns are not shown to be the limit."
    variance = gap.shortfall - gap.bias
    return Shortfall(
        gap.goal,
        gap.goal_name,
        gap.bias,
        variance,
        suffice,
        capacity,
        f"{about_rows} {about_features}",
    )


def _has_capacity(gap: ScoreGap, more_data: Estimate) -> bool | None:
    if more_data.low is not None and more_data.low > 0:
        return None if more_data.warning else True
    train_gap = gap.yardstick.metric.sign * (gap.train - gap.validation)
    flat = more_data.value is not None and more_data.value < _FLAT * gap.span
    return False if train_gap < _FLAT * gap.span and flat else None


def _best_has_levelled(resampling: Resampling, gap: ScoreGap) -> bool:
    """Whether the best model gained too little from its last doubling of rows to reach the goal with more."""
    yardstick = gap.yardstick
    singles = [each.result for each in yardstick.finalists if each.is_confirmed and each.role != "blend"]
    best = scoring.best_of([yardstick.current, *singles], yardstick.metric) or yardstick.current
    folds = folds_for(resampling, _ENOUGH)
    halves = [fold.subsample(len(fold.train) // 2) for fold in folds]
    results = resampling.resample_all(
        [Request(best.model, some) for some in (halves, folds)], optional=True, stage="large-data check"
    )
    if any(result.failure for result in results):
        return False
    before, after = (scoring.predictions_for(result, yardstick.metric) for result in results)
    step = paired_gain(before, after, yardstick.metric, refitted=True)
    allowed = max(_FLAT * gap.span, gap.short_of_goal(yardstick.score) / _DOUBLINGS_AHEAD)
    return step.value + ONE_SIDED * step.error < allowed


def _features_suffice(gap: ScoreGap, levelled: bool) -> bool | None:
    yardstick = gap.yardstick
    if gap.is_reference:
        return True if gap.short_of_goal(yardstick.score) < _NEAR * gap.span else False if levelled else None
    perfect = yardstick.metric.high if yardstick.metric.higher_is_better else yardstick.metric.low
    return True if abs(perfect - yardstick.score) < _NEAR * abs(perfect - yardstick.constant) else None
