"""The fits and outcomes of `compare`: each model against the first, or against itself without some columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor, isfinite, log10, nan
from statistics import NormalDist

import numpy as np

from baho.errors import InputError
from baho.learners.estimators.ignoring import ignoring, unread_columns
from baho.learners.learner import BaseLearner
from baho.learners.saving.training_columns import name_columns
from baho.metrics.gains import Gain, grade
from baho.metrics.metric import Metric
from baho.metrics.predictions import Predictions
from baho.metrics.registry import task_metrics
from baho.report.conclusions import Comparison
from baho.report.estimates import Estimate, Scores
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.validation import validate

_POWER = 0.8  # the usual one in planning a sample's size
_LEAST_GROWTH = 1.5  # a gain that only just missed would otherwise ask for hardly any more rows


@dataclass(frozen=True)
class ComparedModel:
    """A model's score and its gain over another, before the gain is graded."""

    name: str
    score: Estimate
    gain: Gain
    failure: str | None = None
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    against: str | None = None  # the model that the gain is over; None for the first
    predictions: tuple[Sequence[Predictions], Sequence[Predictions]] = ((), ())  # that model's, and its own
    without: tuple[str, ...] = ()  # the columns that were left out of that model
    unused: str | None = None  # a remark, where that model makes no use of some of them
    is_untested: bool = False  # it makes no use of any
    over_first: Gain | None = None  # where `against` is a further model


def minimum_gain(first: Scores, others: Sequence[ComparedModel], metric: Metric, tolerance: float) -> float:
    """The least gain that matters: `tolerance` times the distance from a constant guess to the best score."""
    scores = [first.validation, *(each.score for each in others)]
    best = max((metric.merit(score.value) for score in scores if score.value is not None), default=None)
    if best is None or first.baseline.value is None:
        return 0.0
    return tolerance * abs(best - metric.merit(first.baseline.value))


def grade_comparisons(others: Sequence[ComparedModel], min_gain: float, rows: int) -> tuple[Comparison, ...]:
    """Each model's outcome, with a correction for the number of models."""
    gains = [other.gain for other in others if not other.failure]
    grades = iter(grade(gains, min_gain, two_sided=True))
    over_first = [other.over_first or other.gain for other in others if not other.failure]
    standings = iter(grade(over_first, min_gain, two_sided=True))
    comparisons = []
    for other in others:
        if other.failure:
            untried = Estimate(reason=other.failure)
            comparisons.append(Comparison(other.name, untried, "not_tried", untried, reason=other.failure))
            continue
        gain, graded, standing = other.gain, next(grades), next(standings)
        needed, reason = None, graded.reason
        outcome = "unclear" if other.is_untested else graded.outcome
        if other.is_untested:
            reason = None
        elif outcome == "unclear" and isfinite(gain.value) and isfinite(gain.error):
            if gain.value == 0 and gain.error == 0:
                reason = "the two score alike on every row"
            elif abs(gain.value) + gain.margin < min_gain:
                reason = "any difference is too small to matter"
            elif not gain.margin < abs(gain.value) < min_gain:
                needed = _rows_to_settle(gain, min_gain, rows, len(gains))
        comparisons.append(
            Comparison(
                other.name,
                gain.estimate(),
                outcome,
                other.score,
                rows_to_settle=needed,
                reason="; ".join(filter(None, [reason, other.unused])) or None,
                metrics=dict(other.metrics),
                against=other.against,
                without=other.without,
                is_untested=other.is_untested,
                gain_over_first=other.over_first.estimate() if other.over_first else None,
                outcome_over_first=standing.outcome if other.over_first else None,
            )
        )
    return tuple(comparisons)


def _rows_to_settle(gain: Gain, min_gain: float, rows: int, others: int) -> int | None:
    """Rows that would show, four times in five, that a gain of this size is real or is too small to matter."""
    distance = max(abs(gain.value), min_gain - abs(gain.value))
    if not distance:
        return None
    errors = NormalDist().inv_cdf(1 - 0.025 / others) + NormalDist().inv_cdf(_POWER)
    needed = rows * max((errors * gain.error / distance) ** 2, _LEAST_GROWTH)
    return int(round(needed, 1 - floor(log10(needed))))


def compare_models(
    first: ResampleResult,
    resampling: Resampling,
    as_given: Resampling,
    models: Sequence[BaseLearner],
    columns: Sequence[str],
) -> list[ComparedModel]:
    """Each further model against the first, and then each model without `columns` against itself and the first.

    `first` is the first model's result in `resampling`, whose table may be a repair of the one `as_given`.
    """
    if columns and resampling.data.kinds.keys() <= set(columns):
        raise InputError("That leaves no column to predict from. Compare with the model constant instead.")
    metric = resampling.metric
    results = [first, *(_attempt(resampling, as_given, model) for model in models[1:])]
    pairs = list(zip(results, models, strict=True))
    others = [_against(first, result, model.label, metric) for result, model in pairs[1:]]
    if columns:
        for result, model in pairs:
            label = f"{model.label} without {', '.join(columns)}"
            narrower = _attempt(resampling.on(resampling.data.ignoring(columns)), as_given, model)
            other = replace(_against(result, narrower, label, metric), against=model.label, without=tuple(columns))
            if result is not first and not isinstance(narrower, str):
                other = replace(other, over_first=scoring.gain_between_learners(first, narrower, metric))
            others.append(other if isinstance(result, str) or other.failure else _with_unused(other, result))
    return others


def _with_unused(narrower: ComparedModel, whole: ResampleResult) -> ComparedModel:
    """Leaving out a column that the model never used shows nothing about that column, and this says so."""
    model, columns = f'"{narrower.against}"', narrower.without
    if unread := unread_columns(whole.model, whole.data, columns):
        remark = f"{model} does not read {name_columns(unread)}"
        return replace(narrower, unused=remark, is_untested=len(unread) == len(set(columns)))
    if all(map(_are_alike, *narrower.predictions)):
        remark = f"{model} does not read {name_columns(columns)}, or finds no use there: no prediction changes"
        return replace(narrower, unused=remark, is_untested=True)
    return narrower


def _are_alike(first: Predictions, second: Predictions) -> bool:
    if first.score is None or second.score is None:
        return np.array_equal(first.pred, second.pred)
    return np.array_equal(first.score, second.score)


def _attempt(resampling: Resampling, as_given: Resampling, model: BaseLearner) -> ResampleResult | str:
    """The model's result, or why there is none."""
    if resampling.run.clock.over:
        resampling.run.clock.leave_out(model.label)
        return OUT_OF_TIME
    try:
        if (unfrozen := model.unfrozen) is not model:
            resampling.run.note(f"{model.label} is frozen, and may know these rows. A fresh fit of it was compared.")
            model = unfrozen
        if resampling.data.ignored:
            if not model.is_named:  # validating it first shows whether it needs preprocessing
                model = validate(as_given, model, resampling.metric).model
            model = ignoring(model, resampling.data, resampling.run.seed)
        return validate(resampling, model, resampling.metric)
    except InputError as error:
        return str(error)


def _against(first: ResampleResult | str, second: ResampleResult | str, name: str, metric: Metric) -> ComparedModel:
    if isinstance(first, str) or isinstance(second, str):
        return ComparedModel(name, Estimate(), Gain(nan), second if isinstance(second, str) else str(first))
    metrics = {each.name: scoring.validation_estimate(second, each) for each in task_metrics(second.data.task, metric)}
    gain, predictions = scoring.gain_between_learners(first, second, metric), (first.validation, second.validation)
    return ComparedModel(name, metrics[metric.name], gain, metrics=metrics, predictions=predictions)
