"""From the user's columns to checked predictions."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from baho.data.labels import MOST_CLASSES, count_labels, is_categorical
from baho.data.vectors import (
    ColumnLike,
    Floats,
    Vector,
    as_array,
    as_numbers,
    as_vector,
    as_weights,
    check_pairing,
    group_codes,
    name_row,
)
from baho.errors import InputError
from baho.metrics.labelling import Labelling, find_labelling
from baho.metrics.predictions import Predictions, Scored, labels_from
from baho.metrics.registry import MetricLike
from baho.report.estimates import Label

_SUM_TOLERANCE = 0.021  # probabilities are often saved with two or three decimals


def read_predictions(
    truth: ArrayLike,
    pred: ArrayLike | None = None,
    proba: ArrayLike | None = None,
    *,
    task: str | None = None,
    metric: MetricLike = None,
    positive: Label | None = None,
    classes: Iterable[Label] | None = None,
    weights: ColumnLike | None = None,
    groups: ColumnLike | None = None,
) -> tuple[Predictions, tuple[str, ...]]:
    """The predictions, and notes on how they were read. `metric` serves only as a hint of the task."""
    labelled = {"truth": as_vector(truth, "truth")} | ({} if pred is None else {"pred": as_vector(pred, "pred")})
    check_pairing({"truth": truth, "pred": pred, "proba": proba, "weights": weights, "groups": groups})
    if not len(labelled["truth"]):
        raise InputError("truth has no rows, so there is nothing to score.")
    if task is None and str(getattr(truth, "dtype", "")) == "category":
        task = "classification"
    scores = _score_columns(proba)
    labelling = find_labelling(
        lambda name: _count(labelled[name], name),
        pred is not None,
        list(getattr(proba, "columns", [getattr(proba, "name", None)] * len(scores))),
        task=task,
        metric=metric,
        positive=positive,
        classes=classes,
        as_written=is_categorical(truth),
    )
    weights, groups = None if weights is None else as_weights(weights), None if groups is None else group_codes(groups)
    numbers = [as_numbers(column, "proba") for column in scores]
    p = build(labelling, labelled["truth"], labelled.get("pred"), numbers, are_probabilities(numbers), weights, groups)
    return p, labelling.notes + score_notes(p, pred is not None)


def build(
    labelling: Labelling,
    truth: Vector,
    pred: Vector | None,
    scores: Sequence[Floats],
    is_probability: bool,
    weights: Floats | None,
    groups: Vector | None = None,
    first_row: int = 0,
) -> Predictions:
    if labelling.task == "regression":
        truth, pred = as_numbers(truth, "truth", first_row), as_numbers(pred, "pred", first_row)
        return Predictions("regression", truth, pred, weights=weights, groups=groups)
    ordered = [scores[column] for column in labelling.columns] or scores
    score, edge = None, 0.5
    if len(ordered) > 2:
        score = np.column_stack(ordered)
    elif len(ordered) == 2 and not is_probability:
        score, edge = ordered[1] - ordered[0], 0.0
    elif ordered:
        score = ordered[-1]
    called = labels_from(score, edge) if pred is None and score is not None else labelling.classes.encode(pred)
    if labelling.is_reversed and score is not None:
        score, called = 1 - score if is_probability else -score, called if pred is not None else 1 - called
    return Predictions(
        labelling.task,
        labelling.classes.encode(truth),
        called,
        score,
        is_probability,
        weights,
        groups,
        labelling.classes.labels,
    )


def are_probabilities(scores: Sequence[Floats]) -> bool:
    in_range = bool(scores) and all(column.min() >= 0 and column.max() <= 1 for column in scores)
    return in_range and (len(scores) == 1 or bool(np.abs(sum(scores, np.float64(-1))).max() <= _SUM_TOLERANCE))


def score_notes(p: Scored, has_pred: bool) -> tuple[str, ...]:
    if p.is_probability or not p.has_score:
        return ()
    note = "The scores are not probabilities (from 0 to 1, and summing to 1), so they serve only to rank."
    cut = " For labels, a single column is cut at 0.5, and of two the larger wins; pass pred for another rule."
    return (note + cut * (p.task == "binary" and not has_pred),)


def _score_columns(proba: ArrayLike | None) -> list[Vector]:
    if proba is None:
        return []
    table = as_array(proba, "proba")
    if table.ndim not in (1, 2) or not table.size:
        raise InputError("proba must be one column of scores, or a table with one column for each class.")
    return [table] if table.ndim == 1 else list(table.T)


def _count(vector: Vector, name: str) -> dict[Label, int] | None:
    numeric = vector.dtype.kind in "iuf" or (vector.dtype.kind == "O" and isinstance(vector[0], int | float))
    if vector.dtype.kind == "f":
        as_numbers(vector, name)  # a gap or an infinity says nothing of the task
    # The first rows settle it for most quantities, which saves hashing them all.
    if numeric and len(set(vector[: 5 * MOST_CLASSES].tolist())) > MOST_CLASSES and vector.dtype.kind != "O":
        return None
    counts = count_labels(vector, name, most=None if numeric else 10 * MOST_CLASSES)
    return None if numeric and len(counts) > MOST_CLASSES else counts


def read_bounds(lower: ArrayLike | None, upper: ArrayLike | None) -> Floats | None:
    """The two ends of each row's prediction interval."""
    if lower is None and upper is None:
        return None
    if lower is None or upper is None:
        raise InputError("A prediction interval needs both lower and upper. Pass a single bound as pred.")
    bounds = np.column_stack([as_numbers(lower, "lower"), as_numbers(upper, "upper")])
    if (crossed := bounds[:, 0] > bounds[:, 1]).any():
        raise InputError(f"lower is above upper in {name_row(int(crossed.argmax()))}. Swap them there.")
    return bounds
