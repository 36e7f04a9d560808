"""From whatever a function of the user's gives for some rows to an `Output`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from baho.data.labels import Classes, label_order
from baho.errors import UserCodeError, user_code
from baho.learners.learner import Output
from baho.report.estimates import Label

_ROUNDING = 0.01  # by which the probabilities of a row may miss a sum of 1, as they do in 16-bit floats


def as_output(answer: object, rows: int, classes: Sequence[Label], class_counts: np.ndarray | None = None) -> Output:
    """Reads numbers, labels, or probabilities in sorted class order, from an array, a frame, a list or a tensor.

    `classes` is empty for a numeric target. `class_counts` are those of the training rows, where they are known.
    Raises `UserCodeError` where the answer cannot be read for certain.
    """
    values = _as_array(answer)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape[:1] != (rows,) or values.ndim > (2 if classes else 1):
        wanted = "a label, or a probability for each class," if classes else "one number"
        raise UserCodeError(f"it gave the shape {values.shape} for {rows:,} rows, and must give {wanted} for each row")
    if unusable := int((~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)).sum()):
        raise UserCodeError(
            f"{unusable:,} of its {values.size:,} predictions are NaN or infinite. Fill the gaps in X, scale its "
            "columns, or lower the learning rate"
        )
    if not classes:
        return Output(_as_numbers(values))
    if values.ndim == 2:
        return _from_columns(_as_numbers(values), classes, class_counts)
    return _from_one_column(values, classes)


def _as_array(answer: Any) -> np.ndarray:
    if answer is None:
        raise UserCodeError("it gave None, and must return its predictions")
    with user_code():
        if hasattr(answer, "detach"):  # a PyTorch tensor, perhaps on a GPU, with a gradient, or in 16 bits
            answer = answer.detach().cpu()
            answer = (answer.double() if answer.is_floating_point() else answer).numpy()
        return np.asarray(answer)


def _as_numbers(values: np.ndarray) -> np.ndarray:
    try:
        return values.astype(float)
    except (TypeError, ValueError):
        raise UserCodeError(f"it gave {values.ravel().tolist()[0]!r} where a number is needed") from None


def _from_one_column(values: np.ndarray, classes: Sequence[Label]) -> Output:
    """Labels; or, with two classes, floats from 0 to 1 as the probability of the one that sorts last."""
    are_floats = values.dtype.kind == "f"
    codes = Classes(tuple(classes)).encode(values)
    are_labels = bool((codes >= 0).all())
    if are_floats and len(classes) == 2 and _are_shares(values) and (not are_labels or set(classes) == {0, 1}):
        return _from_columns(np.column_stack([1 - values, values]).astype(float), classes, None)
    if are_labels:
        return Output(codes)
    way_out = "Give the labels as y has them, or a probability for each class"
    if are_floats:
        way_out += "; a logit needs a sigmoid first. If the target is a quantity, set the task to regression"
    raise UserCodeError(f"it predicted {values[codes < 0].tolist()[0]!r}, which is none of the classes. {way_out}")


def _from_columns(scores: np.ndarray, classes: Sequence[Label], class_counts: np.ndarray | None) -> Output:
    """Scores that are no probabilities, such as logits, still choose a label and rank the rows."""
    codes = _class_of_each_column(scores.shape[1], classes, class_counts)
    is_probability = _are_shares(scores) and bool(np.allclose(scores.sum(axis=1), 1, rtol=0, atol=_ROUNDING))
    aligned = np.full((len(scores), len(classes)), 0.0 if is_probability else scores.min() - 1)
    aligned[:, codes] = scores
    pred = codes[scores.argmax(axis=1)]
    if len(classes) > 2:
        return Output(pred, aligned, is_probability)
    return Output(pred, aligned[:, 1].copy() if is_probability else aligned[:, 1] - aligned[:, 0], is_probability)


def _class_of_each_column(width: int, classes: Sequence[Label], class_counts: np.ndarray | None) -> np.ndarray:
    """A model has a column for each class, or only for those of its training rows."""
    codes = sorted_codes(classes)
    if width < len(codes) and class_counts is not None:
        codes = codes[class_counts[codes] > 0]
    if width != len(codes):
        raise UserCodeError(f"it gave {width:,} columns for {len(classes):,} classes. Give one each, in sorted order")
    return codes


def sorted_codes(classes: Sequence[Label]) -> np.ndarray:
    """The classes' codes in the order in which `np.unique` gives their labels."""
    are_mixed = len({isinstance(label, str) for label in classes}) > 1
    keys = [label_order(label) if are_mixed else (False, label) for label in classes]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)


def _are_shares(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())
