"""Did this idea help? Models on the same folds, each against the first. The test rows stay sealed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any, Unpack

from msgspec.structs import replace as amend

from baho.comparison import experiments
from baho.comparison.challengers import Challenger, judge_challengers, minimum_gain
from baho.comparison.experiments import TOLERANCE, Gain
from baho.data.ablation import find_features, with_constant_columns
from baho.errors import InputError
from baho.fitting.batch import OUT_OF_TIME
from baho.fitting.lab import Lab
from baho.fitting.trial import Trial
from baho.models.spec import Model, resolve
from baho.models.structure import base_classes, parts
from baho.report.estimates import Estimate
from baho.report.report import Report
from baho.workflows.compare_predictions import compare_predictions
from baho.workflows.examination import check_tolerance
from baho.workflows.study import Shared, Study, open_study


def compare(
    models: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    without: Sequence[str] | str = (),
    tolerance: float = TOLERANCE,
    **shared: Unpack[Shared],
) -> Report:
    """Each model's paired gain over the first, with an interval and an outcome.

    `without` names columns: each model is then also tried with all of them left out.
    With `X=None`, the models are ready predictions of the rows of `y`: labels, numbers or probabilities.
    """
    left_out = [without] if isinstance(without, str | int) else list(() if without is None else without)
    _check(models, left_out, ready=X is None)
    check_tolerance(tolerance)
    if X is None:
        return compare_predictions(models, y, tolerance, shared)

    with open_study(list(models.values()), X, y, shared) as study:
        metric = study.metric
        (model, lab), *others = _entrants(study, models, left_out)
        first = study.validate(model, lab)
        challengers = [_challenger(study, first, model, lab) for model, lab in others]
        if all(challenger.failure not in (None, OUT_OF_TIME) for challenger in challengers):
            raise InputError(str(challengers[0].failure))

        report = study.report("compare", first)
        scores = [report.scores.validation, *(challenger.score for challenger in challengers)]
        min_gain = minimum_gain(scores, report.scores.baseline, metric, tolerance)
        return amend(report, comparison=judge_challengers(challengers, min_gain, report.rows))


def _check(models: object, left_out: Sequence[object], *, ready: bool) -> None:
    if not isinstance(models, Mapping) or not models:
        raise InputError('Give the models by name, such as {"now": "linear", "idea": "boosting"}.')
    if ready and left_out:
        raise InputError("Columns cannot be left out of ready predictions. Pass models and X, or leave out `without`.")
    if len(models) < 2 and not left_out:
        raise InputError("There is only one model, and nothing to compare it with. Add another, or --without COLUMN.")


def _entrants(study: Study, models: Mapping[str, Any], left_out: Sequence[object]) -> Iterator[tuple[Model, Lab]]:
    """Each model with the lab that holds its columns. All labs have the same rows and folds."""
    lab = study.lab
    resolved = [replace(study.resolve(given), label=str(name)) for name, given in models.items()]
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


def _may_address_columns(model: Model) -> bool:
    """Such a model would miss a dropped column, or read its neighbour instead, so it gets a constant one."""
    choosers = {"ColumnTransformer", "FunctionTransformer"}
    return not model.is_ours and any(choosers & base_classes(part) for part in parts(model.estimator))


def _challenger(study: Study, first: Trial, model: Model, lab: Lab) -> Challenger:
    if lab.clock.over:
        lab.clock.left_out.append(model.label)
        return Challenger(model.label, Estimate(), Gain(nan), OUT_OF_TIME)
    try:
        trial = study.validate(model, lab)
    except InputError as error:
        return Challenger(model.label, Estimate(), Gain(nan), str(error))
    score = experiments.validation_estimate(trial, study.metric)
    return Challenger(model.label, score, experiments.gain_between_learners(first, trial, study.metric))
