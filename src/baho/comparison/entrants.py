"""The models that `compare` fits: those given, and each again without some columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import nan

from baho.comparison import experiments
from baho.comparison.challengers import Challenger
from baho.comparison.gains import Gain
from baho.data.ablation import find_features, with_constant_columns
from baho.errors import InputError
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.fitting.validation import resolve_model, validate
from baho.metrics.metric import Metric
from baho.models.spec import Model, resolve
from baho.models.structure import base_classes, parts
from baho.report.estimates import Estimate


def entrants(lab: Lab, models: Mapping[str, object], left_out: Sequence[object]) -> Iterator[tuple[Model, Lab]]:
    """Each model with the lab that holds its columns. All labs have the same rows and folds."""
    resolved = [replace(resolve_model(lab, given), label=str(name)) for name, given in models.items()]
    yield from ((model, lab) for model in resolved)
    if not left_out:
        return
    columns = find_features(lab.data, left_out)
    narrower = lab.on(lab.data.without(columns))
    for given, model in zip(models.values(), resolved, strict=True):
        label = f"{model.label} without {', '.join(columns)}"
        if _may_address_columns(model):
            yield replace(model, label=label), lab.on(with_constant_columns(lab.data, columns))
        else:
            yield replace(resolve(given, narrower.data, lab.seed), label=label), narrower


def challenge(first: Trial, model: Model, lab: Lab, metric: Metric) -> Challenger:
    """The model's score, and its gain over the first; or why it has none."""
    if lab.clock.over:
        lab.clock.left_out.append(model.label)
        return Challenger(model.label, Estimate(), Gain(nan), OUT_OF_TIME)
    try:
        trial = validate(lab, model, metric)
    except InputError as error:
        return Challenger(model.label, Estimate(), Gain(nan), str(error))
    score = experiments.validation_estimate(trial, metric)
    return Challenger(model.label, score, experiments.gain_between_learners(first, trial, metric))


def _may_address_columns(model: Model) -> bool:
    """Such a model would miss a dropped column, or read its neighbour instead, so it gets a constant one."""
    choosers = {"ColumnTransformer", "FunctionTransformer"}
    return not model.is_ours and any(choosers & base_classes(part) for part in parts(model.estimator))
