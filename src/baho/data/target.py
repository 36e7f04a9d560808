"""Whether a target holds classes or a quantity, and its values as class codes or numbers."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from baho.data.containers import Rows
from baho.data.labels import MOST_CLASSES, factorize_labels, find_classes, is_categorical, label_key, quoted
from baho.data.roles import Roles
from baho.data.vectors import Vector, as_numbers, as_vector
from baho.errors import InputError, suggest
from baho.report.estimates import Label, TaskKind

_MOST_DOUBTFUL_VALUES = 100  # past which nobody would take whole numbers for classes
_TASKS = ("classification", "binary", "multiclass", "regression")
_FEW_VALUES = 20  # more whole numbers are classes only if they are numbered in a run from 0 or 1


def has_target(target: np.ndarray) -> np.ndarray:
    """For each row, whether its target is neither missing nor blank."""
    present = ~pd.isna(target)
    if target.dtype.kind == "O":
        blank = [value for value in pd.unique(target[present].astype(str)) if not value.strip()]
        present &= ~pd.Series(target).isin(blank).to_numpy()
    return np.asarray(present)


def target_numbers(target: np.ndarray, rows: Rows) -> np.ndarray:
    """The target of some rows as floats. An error names the row by its place in the whole table."""
    filled = np.zeros(len(target), dtype=target.dtype)
    filled[rows] = target[rows]
    return as_numbers(filled, "The target")[rows]


def read_target(
    roles: Roles, target: np.ndarray, known: Rows, task: str | None, positive: Label | None, notes: list[str]
) -> tuple[TaskKind, tuple[Label, ...], np.ndarray]:
    """The kind of task, the classes, and each row's class code or number. Rows that are not `known` get 0."""
    check_task(task)
    if task is None:
        typed = roles.target.iloc[known] if isinstance(roles.target, pd.Series) else target[known]
        task = guess_task(typed)
        if task_is_uncertain(target[known]) and (
            task != "regression" or len(pd.unique(target[known])) <= _MOST_DOUBTFUL_VALUES
        ):
            taken, other = ("a quantity", "classification") if task == "regression" else ("classes", "regression")
            notes.append(f"The target's whole numbers are taken as {taken}. If not, pass --task {other}.")
    if task == "regression":
        if positive is not None:
            raise InputError("A positive class was given, but the task is regression. Leave one of them out.")
        numbers = np.zeros(len(target))
        numbers[known] = target_numbers(target, known)
        if np.ptp(numbers[known]) == 0:
            raise InputError(f"The target is {numbers[known[0]]:g} in every row, so there is nothing to predict.")
        return "regression", (), numbers
    classes = find_classes(target[known], positive, as_written=is_categorical(roles.target))
    count = len(classes.labels)
    if count < 2:
        raise InputError(f"The target has only one class, {quoted(classes.labels[0])}. Add rows of another.")
    if task == "binary" and count > 2:
        raise InputError(f"The task is binary, but the target has {count:,} classes. Set the task to multiclass.")
    if count > max(len(known) / 2, 20):
        raise InputError(
            f"The target has {count:,} classes in {len(known):,} rows, too few rows a class to learn from. "
            "Check that it is the right column; if it is a quantity, set the task to regression."
        )
    notes += classes.notes
    codes = np.zeros(len(target), dtype=np.intp)
    codes[known] = classes.encode(target[known])
    return "binary" if count == 2 else "multiclass", classes.labels, codes


def check_task(task: str | None) -> None:
    if task is not None and task not in _TASKS:
        raise InputError(f'There is no task "{task}". {suggest(str(task), _TASKS)}')


def guess_task(values: ArrayLike) -> TaskKind:
    """The task, from the target alone. Missing values are passed over."""
    codes, distinct = factorize_labels(as_vector(values, "The target"), "The target")
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype) or not _are_numbers(distinct):
        classes = distinct if is_categorical(values) else set(map(label_key, distinct))
        return "binary" if len(classes) <= 2 else "multiclass"
    return guess_task_from_counts(distinct, np.bincount(codes[codes >= 0], minlength=len(distinct)))


def guess_task_from_counts(distinct: Vector, counts: Vector) -> TaskKind:
    """Whole numbers are classes where they look like codes, and quantities where near values are alike in count."""
    numbers = distinct.astype(np.float64)
    if not np.isfinite(numbers).all() or (numbers != np.round(numbers)).any():
        return "regression"
    if len(numbers) <= 2:
        return "binary"
    if len(numbers) > min(MOST_CLASSES, counts.sum() * 0.75):
        return "regression"
    counts = counts[np.argsort(numbers)]
    uneven = counts.max() > 3 * counts.min()
    if len(numbers) >= 5 and uneven and _is_one_hump(np.sqrt(counts)):
        return "regression"
    numbered = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    if len(numbers) > _FEW_VALUES:
        return "multiclass" if numbered and counts.min() >= 5 else "regression"
    return "multiclass" if len(numbers) <= _FEW_VALUES / 2 or np.ptp(numbers) < 2 * len(numbers) else "regression"


def task_is_uncertain(values: ArrayLike) -> bool:
    """Whether the target is three or more whole numbers, which may be codes or quantities."""
    _, distinct = factorize_labels(as_vector(values, "The target"), "The target")
    return 2 < len(distinct) <= MOST_CLASSES and _are_numbers(distinct) and all(float(n).is_integer() for n in distinct)


def _is_one_hump(heights: Vector) -> bool:
    """Whether the heights rise once and fall once, but for small wobbles."""
    up_and_down = 2 * heights.max() - heights[0] - heights[-1]
    noise = 0.3 * len(heights) if len(heights) > _FEW_VALUES / 2 else 0
    return bool(np.abs(np.diff(heights)).sum() <= 1.15 * up_and_down + noise)


def _are_numbers(distinct: Vector) -> bool:
    if distinct.dtype.kind == "O":
        return all(isinstance(value, Real | Decimal) for value in distinct)
    return distinct.dtype.kind in "iuf"
