"""The target as numbers or class codes, with its task."""

import numpy as np
import pandas as pd

from baho.data.kinds import Rows
from baho.data.labels import check_task, find_classes, guess_task, is_categorical, quoted, task_is_uncertain
from baho.data.roles import Roles
from baho.data.vectors import as_numbers
from baho.errors import InputError
from baho.report.estimates import Label, TaskKind

_FEW_VALUES = 100  # past which nobody would take whole numbers for classes


def has_target(target: np.ndarray) -> np.ndarray:
    present = ~pd.isna(target)
    if target.dtype.kind == "O":
        blank = [value for value in pd.unique(target[present].astype(str)) if not value.strip()]
        present &= ~pd.Series(target).isin(blank).to_numpy()
    return np.asarray(present)


def target_numbers(target: np.ndarray, rows: Rows) -> np.ndarray:
    """Filled in place, so that an error names the right row."""
    filled = np.zeros(len(target), dtype=target.dtype)
    filled[rows] = target[rows]
    return as_numbers(filled, "The target")[rows]


def read_target(
    roles: Roles, target: np.ndarray, known: Rows, task: str | None, positive: Label | None, notes: list[str]
) -> tuple[TaskKind, tuple[Label, ...], np.ndarray]:
    check_task(task)
    if task is None:
        typed = roles.target.iloc[known] if isinstance(roles.target, pd.Series) else target[known]
        task = guess_task(typed)
        if task_is_uncertain(target[known]) and (task != "regression" or len(pd.unique(target[known])) <= _FEW_VALUES):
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
