"""From the user's table to development rows with their folds, and sealed test rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from baho.data import splits
from baho.data.copies import find_copies
from baho.data.dataset import Dataset
from baho.data.kinds import Rows
from baho.data.labels import Classes, check_task, find_classes, guess_task, quoted, task_is_uncertain
from baho.data.roles import Roles
from baho.data.splits import FEWEST_ROWS, Fold
from baho.data.vectors import as_numbers, as_vector, name_row
from baho.errors import InputError
from baho.report.diagnosis import Split
from baho.report.estimates import Label, TaskKind
from baho.report.numbers import counted

_FEW_VALUES = 100  # past which nobody would take whole numbers for classes


@dataclass(frozen=True)
class Partition:
    development: Dataset
    folds: tuple[Fold, ...]
    split: Split
    notes: tuple[str, ...]
    _table: Dataset  # every row; the targets of the test rows are not filled in
    _target: np.ndarray
    _test: Rows
    _sides_given: bool  # the user marked the training and validation rows, so the final model keeps to the first

    @property
    def rows_left_out(self) -> int:
        return len(self._table) - len(self.development) - len(self._test)

    def open_test(self) -> tuple[Dataset, Dataset]:
        """The rows to fit the final model on, and the test rows."""
        rows = self._test[_present(self._target[self._test])]
        if not len(rows):
            raise InputError('There are no test rows to open. Mark some rows as "test" in the split column.')
        development, labels = self.development, self._target[rows]
        if development.task == "regression":
            y = _numbers(self._target, rows)
        else:
            unseen = labels[Classes(development.classes).encode(labels) < 0]
            if len(unseen) and development.task == "binary":
                raise InputError(f'The test rows hold a third class, "{unseen[0]}", that no other row has.')
            classes = development.classes + (find_classes(unseen).labels if len(unseen) else ())
            development, y = replace(development, classes=classes), Classes(classes).encode(labels)
        training = self.folds[0].train if self._sides_given else _final_order(development)
        return development.take(training), replace(self._table.take(rows), y=y, classes=development.classes)


def partition(roles: Roles, task: str | None, positive: Label | None, seed: int) -> Partition:
    """With a split column, nothing here reads a test row's target."""
    target = as_vector(roles.target, "y")
    given_test = np.zeros(len(target), dtype=bool) if roles.parts is None else roles.parts == "test"
    known = np.flatnonzero(_present(target) & ~given_test)
    notes = _note_missing(np.setdiff1d(np.flatnonzero(~given_test), known, assume_unique=True))
    if len(known) + given_test.sum() < FEWEST_ROWS or not len(known):
        raise InputError(f"Only {len(known)} rows have a target. At least {FEWEST_ROWS} are needed to split them.")

    kind, classes, y = _read_target(roles, target, known, task, positive, notes)
    copies = find_copies(roles.X)
    table = Dataset(roles.X, y, kind, classes, np.arange(len(y)), copies, roles.weights, roles.groups, roles.times)
    if roles.parts is None:
        rows, test = _seal(table, roles, known, seed)
        if spare := len(known) - len(rows) - len(test):
            notes.append(f"Left out for sharing a copy or a group with a test row: {counted(spare, 'row')}.")
    else:
        rows, test = known, np.flatnonzero(given_test)

    development = table.take(rows)
    validating = np.zeros(len(rows), dtype=bool) if roles.parts is None else roles.parts[rows] == "validation"
    fixed = bool(validating.any())
    sides = np.flatnonzero(~validating), np.flatnonzero(validating)
    folds = (splits.fixed_fold(development, *sides, seed),) if fixed else _planned(development, seed)
    _check_folds(development, folds)
    notes += _note_rare(development)
    split = _describe(development, folds, len(test), from_column=roles.parts is not None, fixed=fixed)
    return Partition(development, folds, split, tuple(notes), table, target, test, fixed)


def _present(target: np.ndarray) -> np.ndarray:
    present = ~pd.isna(target)
    if target.dtype.kind == "O":
        blank = [value for value in pd.unique(target[present].astype(str)) if not value.strip()]
        present &= ~pd.Series(target).isin(blank).to_numpy()
    return np.asarray(present)


def _numbers(target: np.ndarray, rows: Rows) -> np.ndarray:
    """Filled in place, so that an error names the right row."""
    filled = np.zeros(len(target), dtype=target.dtype)
    filled[rows] = target[rows]
    return as_numbers(filled, "The target")[rows]


def _read_target(
    roles: Roles, target: np.ndarray, known: Rows, task: str | None, positive: Label | None, notes: list[str]
) -> tuple[TaskKind, tuple[Any, ...], np.ndarray]:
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
        numbers[known] = _numbers(target, known)
        if np.ptp(numbers[known]) == 0:
            raise InputError(f"The target is {numbers[known[0]]:g} in every row, so there is nothing to predict.")
        return "regression", (), numbers
    classes = find_classes(target[known], positive)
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


def _seal(table: Dataset, roles: Roles, known: Rows, seed: int) -> tuple[Rows, Rows]:
    units = roles.groups
    if units is None:
        units = table.copies if roles.undropped is roles.X else find_copies(roles.undropped)
    if (count := np.count_nonzero(np.bincount(units[known]))) < FEWEST_ROWS:
        what = "distinct rows" if roles.groups is None else "groups"
        raise InputError(f"There are only {count} {what}. At least {FEWEST_ROWS} are needed to split them.")
    sealed = splits.seal(table.y[known], units[known], None if roles.times is None else roles.times[known], seed)
    return splits.apart_from(table, known[~sealed], known[sealed]), known[sealed]


def _planned(development: Dataset, seed: int) -> tuple[Fold, ...]:
    if len(development) < splits.FOLDS:
        raise InputError(f"Only {len(development)} rows are left beside the test rows, too few to validate on.")
    return splits.plan_folds(development, seed)


def _check_folds(development: Dataset, folds: tuple[Fold, ...]) -> None:
    for fold in folds:
        if len(fold.train) < 2 or not len(fold.validation):
            raise InputError(
                "Too few rows are left to both train and validate, once groups and copies are kept on one side. "
                "Add rows, or split by only one of group and time."
            )
        if development.classes and len(np.unique(development.y[fold.train])) < 2:
            absent = next(
                label for code, label in enumerate(development.classes) if code != development.y[fold.train[0]]
            )
            raise InputError(
                f"The class {quoted(absent)} has too few rows: a split leaves none of them to train on. Add rows of it."
            )


def _final_order(development: Dataset) -> Rows:
    everything = np.arange(len(development))
    return splits.fixed_fold(development, everything, everything[:0], seed=0).train


def _note_missing(rows: Rows) -> list[str]:
    if not len(rows):
        return []
    return [f"Left out for having no target: {counted(len(rows), 'row')}, from {name_row(int(rows[0]))}."]


def _note_rare(development: Dataset) -> list[str]:
    counts = zip(development.classes, development.class_counts, strict=True)
    rare = [quoted(label) for label, count in counts if count < splits.FOLDS]
    if not rare:
        return []
    more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
    return [f"Too few rows to be in every fold: class {', '.join(rare[:5])}{more}."]


def _describe(data: Dataset, folds: tuple[Fold, ...], test_rows: int, *, from_column: bool, fixed: bool) -> Split:
    repeats = folds[-1].repeat + 1
    turns = len(folds) // repeats
    how = "one fold" if turns == 1 else f"{turns} folds" + (f", repeated {repeats} times" if repeats > 1 else "")
    kind: Any = "time" if data.times is not None else "group" if data.groups is not None else "random"
    description = {
        "time": "60/20/20 in time order: each model is trained on the past alone",
        "group": f"60/20/20 with each group on one side; {how}",
        "random": f"60/20/20, shuffled and stratified, with copies on one side; {how}",
    }[kind]
    if from_column:
        kind = "column"
        description = "as the split column marks the rows" if fixed else f"the column's training rows, in {how}"
    return Split(
        kind=kind,
        train_rows=round(float(np.mean([len(fold.train) for fold in folds]))),
        validation_rows=sum(len(fold.validation) for fold in folds[:turns]),
        test_rows=test_rows,
        folds=turns,
        repeats=repeats,
        description=description,
    )
