"""The fits of `compare`: each further model against the first, and each model without some columns against itself."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from baho.comparison import experiments
from baho.comparison.challengers import Challenger
from baho.comparison.gains import Gain
from baho.errors import InputError
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.fitting.validation import validate
from baho.metrics.metric import Metric
from baho.metrics.registry import task_metrics
from baho.models.ablation import ignoring
from baho.models.spec import Model
from baho.report.estimates import Estimate


def challenge(
    first: Trial, lab: Lab, as_given: Lab, models: Sequence[Model], columns: Sequence[str], metric: Metric
) -> list[Challenger]:
    """`first` is the first model's trial in `lab`, whose table may have been repaired. The models suit `as_given`."""
    if not lab.data.kinds.keys() - set(columns) and columns:
        raise InputError("That leaves no column to predict from. Compare with the model constant instead.")
    trials = [first, *(_attempt(lab, as_given, model, metric) for model in models[1:])]
    challengers = [
        _against(first, trial, model.label, metric) for trial, model in zip(trials[1:], models[1:], strict=True)
    ]
    for trial, model in zip(trials, models, strict=True):
        if columns:
            label = f"{model.label} without {', '.join(columns)}"
            narrower = _attempt(lab.on(lab.data.ignoring(columns)), as_given, model, metric)
            challengers.append(replace(_against(trial, narrower, label, metric), against=model.label))
    return challengers


def _attempt(lab: Lab, as_given: Lab, model: Model, metric: Metric) -> Trial | str:
    """The model's trial, or why there is none."""
    if lab.run.clock.over:
        lab.run.clock.leave_out(model.label)
        return OUT_OF_TIME
    try:
        if (unfrozen := model.unfrozen) is not model:
            lab.run.note(f"{model.label} is frozen, and may know these rows. A fresh fit of it was compared.")
            model = unfrozen
        if lab.data.ignored:  # validating it first shows whether it needs preprocessing
            model = ignoring(model if model.name else validate(as_given, model, metric).model, lab.data, lab.run.seed)
        return validate(lab, model, metric)
    except InputError as error:
        return str(error)


def _against(first: Trial | str, second: Trial | str, name: str, metric: Metric) -> Challenger:
    if isinstance(first, str) or isinstance(second, str):
        return Challenger(name, Estimate(), Gain(nan), second if isinstance(second, str) else str(first))
    metrics = {
        each.name: experiments.validation_estimate(second, each) for each in task_metrics(second.data.task, metric)
    }
    return Challenger(
        name,
        metrics[metric.name],
        experiments.gain_between_learners(first, second, metric),
        None,
        metrics,
        predictions=(first.validation, second.validation),
    )
