"""Several models' ready predictions for the same rows, read with one task and one positive class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from baho.data.vectors import as_array, as_vector
from baho.errors import InputError
from baho.metrics.given import read_predictions
from baho.metrics.predictions import Predictions
from baho.metrics.registry import own_metric

_READING = ("task", "metric", "positive", "weights", "groups")
_NEED_A_TABLE = ("time", "gap", "cv", "split", "key", "drop", "trust", "predictions")


def read_alike(
    ready: Mapping[str, object], truth: ArrayLike, options: Mapping[str, object]
) -> tuple[dict[str, Predictions], tuple[str, ...]]:
    """All with one task and one positive class, though each alone might suggest another; and notes."""
    for keyword in _NEED_A_TABLE:
        if options[keyword] is not None and not (isinstance(options[keyword], int | tuple) and not options[keyword]):
            raise InputError(f'"{keyword}" does not apply to ready predictions. Leave it out, or pass models and X.')
    reading = {keyword: options.get(keyword) for keyword in _READING}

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


def _read(name: str, values: object, truth: ArrayLike, reading: dict[str, Any]) -> tuple[Predictions, tuple[str, ...]]:
    if isinstance(values, str) or not hasattr(values, "__len__") or hasattr(values, "fit"):
        raise InputError(f'X is None, so "{name}" must be ready predictions, one for each row. For a model, pass X.')
    try:
        kind = "proba" if _are_scores(as_array(values, "pred"), as_vector(truth, "truth"), reading) else "pred"
        keywords: dict[str, Any] = {kind: values, **reading}
        return read_predictions(truth, **keywords)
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
