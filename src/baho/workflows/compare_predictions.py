"""`compare` for predictions that were made elsewhere, all for the same rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace as amend

from baho.comparison.challengers import Challenger, judge_challengers, minimum_gain
from baho.comparison.experiments import Gain, gain_between
from baho.comparison.gains import paired_gain
from baho.data.vectors import as_array, as_vector
from baho.errors import InputError
from baho.evaluation.inputs import read_predictions
from baho.metrics.predictions import Predictions
from baho.metrics.registry import Metric, own_metric
from baho.report.report import Report
from baho.workflows.score import choose_headline, report_on

_READING = ("task", "metric", "positive", "weights", "groups")
_HARMLESS = ("seed", "n_jobs", "budget", "cache", "progress")


def compare_predictions(ready: Mapping[str, Any], truth: Any, tolerance: float, shared: Mapping[str, Any]) -> Report:
    for keyword, value in shared.items():
        if keyword not in _READING + _HARMLESS and value is not None and not (keyword == "drop" and not value):
            raise InputError(f'"{keyword}" does not apply to ready predictions. Leave it out, or pass models and X.')
    reading = {keyword: shared.get(keyword) for keyword in _READING}
    predictions, notes = _read_alike(ready, truth, reading)
    (first_name, first), *others = predictions.items()

    _, (metric, reason) = choose_headline(first, reading["metric"])
    for name, p in predictions.items():
        if lack := metric.lacks(p):
            raise InputError(f'"{name}" cannot be judged by {metric.name}: {lack}. Choose another metric.')
    challengers = [Challenger(str(name), metric.estimate(p), _gain(first, p, metric)) for name, p in others]

    named, target = reading["metric"] is not None, getattr(truth, "name", None)
    report = report_on(first, (metric, reason), named, None, notes, target, (), shared.get("seed", 0))
    scores = [report.scores.validation, *(challenger.score for challenger in challengers)]
    min_gain = minimum_gain(scores, report.scores.baseline, metric, tolerance)
    return amend(
        report, verb="compare", model=str(first_name), comparison=judge_challengers(challengers, min_gain, report.rows)
    )


def _read_alike(
    ready: Mapping[str, Any], truth: Any, reading: dict[str, Any]
) -> tuple[dict[str, Predictions], tuple[str, ...]]:
    """All with one task and one positive class, though each alone might suggest another."""

    def read_all(**agreed: Any) -> dict[str, tuple[Predictions, tuple[str, ...]]]:
        return {name: _read(name, values, truth, reading | agreed) for name, values in ready.items()}

    read = read_all()
    meanings = [p for p, _ in read.values()]
    if len({(p.task, p.classes) for p in meanings}) > 1:
        lead = max(meanings, key=lambda p: (p.task == "regression", p.has_score))
        if lead.task == "regression":
            read = read_all(task="regression")
        elif lead.task == "binary":
            read = read_all(positive=lead.classes[1])
    if len({p.task for p, _ in read.values()}) > 1:
        raise InputError("Some of the predictions hold a third class that the truth lacks. Correct their labels.")
    notes = dict.fromkeys(note for _, said in read.values() for note in said)
    return {name: p for name, (p, _) in read.items()}, tuple(notes)


def _read(name: str, values: Any, truth: Any, reading: dict[str, Any]) -> tuple[Predictions, tuple[str, ...]]:
    if isinstance(values, str) or not hasattr(values, "__len__") or hasattr(values, "fit"):
        raise InputError(f'X is None, so "{name}" must be ready predictions, one for each row. For a model, pass X.')
    try:
        kind = "proba" if _are_scores(as_array(values, "pred"), as_vector(truth, "truth"), reading) else "pred"
        return read_predictions(truth, **{kind: values}, **reading)
    except InputError as error:
        raise InputError(f'"{name}": {error}') from error


def _are_scores(values: np.ndarray, truth: np.ndarray, reading: dict[str, Any]) -> bool:
    """A column for each class; or, for two classes, numbers that are not their labels."""
    if values.ndim == 2 and values.shape[1] > 1:
        return True
    metric = own_metric(reading["metric"]) if isinstance(reading["metric"], str) else None
    labels, numbers = pd.unique(truth), pd.to_numeric(values.ravel(), errors="coerce")
    if reading["task"] == "regression" or (metric and metric.needs == "numbers") or len(labels) > 2:
        return False
    if values.dtype.kind not in "fiuO" or pd.isna(numbers).any() or set(pd.unique(values.ravel())) <= set(labels):
        return False
    of_classes = reading["task"] or metric or truth.dtype.kind not in "fiu" or set(labels) <= {-1, 0, 1}
    return bool(
        (values.dtype.kind == "f" or (numbers % 1).any()) and (of_classes or 0 <= numbers.min() <= numbers.max() <= 1)
    )


def _gain(first: Predictions, second: Predictions, metric: Metric) -> Gain:
    """With the continuity correction of predictions that are not refitted: a few changed rows prove nothing."""
    gain, found = gain_between([first], [second], metric), paired_gain(metric, first, second)
    if found.high is None or not gain.error:
        return gain
    return replace(gain, error=gain.error * (found.high - gain.value) / gain.margin)
