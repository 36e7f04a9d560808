"""The fits of `compare`: each further model against the first, and each model without some columns against itself."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from baho.advice.challengers import Challenger
from baho.errors import InputError
from baho.learners.editing.ignoring import ignoring
from baho.learners.spec import Model
from baho.metrics.gains import Gain
from baho.metrics.metric import Metric
from baho.metrics.registry import task_metrics
from baho.report.estimates import Estimate
from baho.resampling import scoring
from baho.resampling.batch import OUT_OF_TIME
from baho.resampling.resampling import Resampling
from baho.resampling.result import ResampleResult
from baho.resampling.validation import validate


def challenge(
    first: ResampleResult,
    resampling: Resampling,
    as_given: Resampling,
    models: Sequence[Model],
    columns: Sequence[str],
    metric: Metric,
) -> list[Challenger]:
    """`first` is the first model's result in `resampling`, whose table may have been repaired. The models suit
    `as_given`.
    """
    if not resampling.data.kinds.keys() - set(columns) and columns:
        raise InputError("That leaves no column to predict from. Compare with the model constant instead.")
    results = [first, *(_attempt(resampling, as_given, model, metric) for model in models[1:])]
    challengers = [
        _against(first, result, model.label, metric) for result, model in zip(results[1:], models[1:], strict=True)
    ]
    for result, model in zip(results, models, strict=True):
        if columns:
            label = f"{model.label} without {', '.join(columns)}"
            narrower = _attempt(resampling.on(resampling.data.ignoring(columns)), as_given, model, metric)
            challengers.append(replace(_against(result, narrower, label, metric), against=model.label))
    return challengers


def _attempt(resampling: Resampling, as_given: Resampling, model: Model, metric: Metric) -> ResampleResult | str:
    """The model's result, or why there is none."""
    if resampling.run.clock.over:
        resampling.run.clock.leave_out(model.label)
        return OUT_OF_TIME
    try:
        if (unfrozen := model.unfrozen) is not model:
            resampling.run.note(f"{model.label} is frozen, and may know these rows. A fresh fit of it was compared.")
            model = unfrozen
        if resampling.data.ignored:  # validating it first shows whether it needs preprocessing
            model = ignoring(
                model if model.name else validate(as_given, model, metric).model, resampling.data, resampling.run.seed
            )
        return validate(resampling, model, metric)
    except InputError as error:
        return str(error)


def _against(first: ResampleResult | str, second: ResampleResult | str, name: str, metric: Metric) -> Challenger:
    if isinstance(first, str) or isinstance(second, str):
        return Challenger(name, Estimate(), Gain(nan), second if isinstance(second, str) else str(first))
    metrics = {each.name: scoring.validation_estimate(second, each) for each in task_metrics(second.data.task, metric)}
    return Challenger(
        name,
        metrics[metric.name],
        scoring.gain_between_learners(first, second, metric),
        None,
        metrics,
        predictions=(first.validation, second.validation),
    )
