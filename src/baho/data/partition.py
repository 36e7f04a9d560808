"""From the user's table to development rows with their folds, and sealed test rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from msgspec.structs import replace as amend

from baho.data import splits
from baho.data.containers import Features, Rows, column_names, take_retyped, take_rows
from baho.data.copies import find_copies
from baho.data.hashing import row_ids
from baho.data.interpolation import REAL, UNKNOWN
from baho.data.labels import Classes, find_classes, find_rare_classes, quoted, rare_classes_note
from baho.data.relatives import with_relatives
from baho.data.roles import Roles, split_by
from baho.data.seal import choose_test_rows
from baho.data.splits import FEWEST_ROWS, Fold, SplitterLike, splitter_folds
from baho.data.target import has_target, read_target, target_numbers
from baho.data.task import RowValues, Task
from baho.data.vectors import as_vector, name_row
from baho.errors import InputError
from baho.report.estimates import Label, TaskKind
from baho.report.numbers import counted
from baho.report.source import Split

_NO_TEST_ROWS = 'There are no test rows to open. Pass holdout (--holdout), or mark rows as "test" in a split column.'


@dataclass(frozen=True)
class SealedRows:
    """The test rows. No model or score reads them until `open`, which a workflow calls once, at its end."""

    roles: Roles
    _rows: Rows
    _development: Task
    _training: Rows | None  # where the user marked validation rows, the last fit keeps to the training rows
    _table: Task | None  # all rows, with their relatives; None where the user chose the test rows, which stay unread
    _keeps_apart: bool = False  # groups or times turned up after these rows were sealed

    @property
    def are_given(self) -> bool:
        """Whether the user chose the test rows."""
        return self.roles.parts is not None

    @property
    def are_none(self) -> bool:
        """Whether the user divided the rows, and gave none for a test."""
        return not len(self._rows)

    def training_rows(self, repaired: Task) -> Task:
        """The rows to fit the final model on."""
        return repaired.take(_final_order(repaired) if self._training is None else self._training)

    def refuse_none(self) -> None:
        if self.are_none:
            raise InputError(_NO_TEST_ROWS)

    def seen(self, training: Task, test: Task) -> dict[str, np.ndarray]:
        """For each way in which a test row can be known to the model already, the rows that are."""
        roles, table = self.roles, self._labelled(test)
        families = pd.Series(_families(table, training), index=table.rows)
        found = {"repeat a training or validation row": np.isin(families[test.rows], families[self._development.rows])}
        if roles.groups is not None:
            found["share a group with a training row"] = np.isin(roles.groups[test.rows], roles.groups[training.rows])
        if roles.times is not None:
            found["are earlier than a training row"] = roles.times[test.rows] < roles.times[training.rows].max()
        return found

    def all_rows(self, repaired: Task) -> Task:
        """Every row that has a target, for a last fit once the test is over. Columns that were left out stay so."""
        everything = self._labelled(repaired).ignoring(repaired.ignored)
        return everything.take(_final_order(everything))

    def _labelled(self, like: Task) -> Task:
        """Every row that has a target, in the table's order, with its relatives."""
        target = as_vector(self.roles.target, "y")
        rows = np.flatnonzero(has_target(target))
        if self._table is not None:
            return _with_roles(self._table.take(rows), self.roles)
        y = Classes(like.classes).encode(target[rows]) if like.classes else target_numbers(target, rows)
        return with_relatives(_dataset(self.roles, rows, y, like.task, like.classes))

    def heeding(self, *, groups: RowValues | None, times: RowValues | None) -> "SealedRows":
        """The same rows, of a table that has turned out to hold groups or times. Each is a function of the table."""
        everything = self._labelled(self._development)
        places = pd.Index(everything.rows).get_indexer(np.arange(len(as_vector(self.roles.target, "y"))))
        found = (None if values is None else np.asarray(values(everything))[places] for values in (groups, times))
        return replace(self, roles=split_by(self.roles, *found), _keeps_apart=True)

    def open(self, repaired: Task | None = None, *, is_trained: bool = False) -> tuple[Task, Task]:
        """The rows to fit the final model on, and the test rows.

        Both follow any repairs to the table, unless the model `is_trained`, and so has seen all of its rows already.
        """
        target = as_vector(self.roles.target, "y")
        rows = self._rows[has_target(target[self._rows])]
        if not len(rows):
            raise InputError(_NO_TEST_ROWS)
        development, labels = self._development if repaired is None else repaired, target[rows]
        if development.task == "regression":
            y = target_numbers(target, rows)
        else:
            unseen = labels[Classes(development.classes).encode(labels) < 0]
            if len(unseen) and development.task == "binary":
                raise InputError(f'The test rows hold a third class, "{unseen[0]}", that no other row has.')
            classes = development.classes + (find_classes(unseen).labels if len(unseen) else ())
            development, y = replace(development, classes=classes), Classes(classes).encode(labels)
        training = self.training_rows(development)
        if self._table is None:
            test = _dataset(self.roles, rows, y, development.task, development.classes)
        else:
            test = _with_roles(self._table.take(rows), self.roles)
        test = replace(test, ignored=training.ignored, rare_classes=training.rare_classes, ids=_ids(self.roles, rows))
        if is_trained:
            return training, test
        if self._keeps_apart:
            training, test = _unseen(self.roles, training, test)
        if training.parents is None and development.copies is self._development.copies:
            return training, test
        return _unrelated(self._labelled(test), training, test)

    def draw_again(self, seed: int) -> "Partition":
        """As `partition`, for the groups or times that are now heeded. The rows' relatives are known already."""
        assert self._table is not None
        known = np.flatnonzero(has_target(as_vector(self.roles.target, "y")))
        return _sealed(_with_roles(self._table, self.roles), self.roles, known, seed, None, [])


Partition = tuple[Task, tuple[Fold, ...], Split, SealedRows]


def _unseen(roles: Roles, training: Task, test: Task) -> tuple[Task, Task]:
    """The training rows of other groups than the test rows', or the test rows that are later than all of them."""
    if roles.groups is not None:
        training = training.take(np.flatnonzero(~np.isin(roles.groups[training.rows], roles.groups[test.rows])))
    if roles.times is not None:
        test = test.take(np.flatnonzero(roles.times[test.rows] > roles.times[training.rows].max()))
    if not splits.can_train(training, Fold(np.arange(len(training)), np.arange(len(test)))):
        raise InputError(
            "The test rows are of the same groups or period as the training rows, so their score would be inflated. "
            "Split by group or by time; or, if the model will meet only those, pass --trust with the column."
        )
    return training, test


def _families(table: Task, training: Task) -> Rows:
    """A code for each row, that its copies and near copies share."""
    return table.copies if table.near_copies is None or training.has_key(table.family_key) else table.near_copies


def _unrelated(table: Task, training: Task, test: Task) -> tuple[Task, Task]:
    """The real test rows, each once, and the training rows that neither resemble one nor were made from one."""
    trained, tested = (pd.Index(table.rows).get_indexer(part.rows) for part in (training, test))
    families = _families(table, training)
    made_from = np.full((len(table), 2), REAL) if table.made_from is None else table.made_from
    is_kept = (made_from[tested, 0] == REAL) & ~pd.Series(table.copies[tested]).duplicated().to_numpy()
    is_related = np.isin(families[trained], families[tested[is_kept]])
    is_related |= np.isin(made_from[trained], [UNKNOWN, *test.rows[is_kept]]).any(axis=1)
    if not is_kept.any() or is_related.all():
        raise InputError(
            "No test row is both real and unlike the training rows. Split the table before you add rows to it."
        )
    test = replace(test, copies=families[tested])
    return training.take(np.flatnonzero(~is_related)), test.take(np.flatnonzero(is_kept))


def partition(
    roles: Roles, task: str | None, positive: Label | None, seed: int, cv: SplitterLike | None, notes: list[str]
) -> Partition:
    """Only the task, the classes and which rows are related come from all rows; with a split column, not even those."""
    target = as_vector(roles.target, "y")
    given_test = np.zeros(len(target), dtype=bool) if roles.parts is None else roles.parts == "test"
    known = np.flatnonzero(~given_test)[has_target(target[~given_test])]
    notes += _note_missing(np.setdiff1d(np.flatnonzero(~given_test), known, assume_unique=True))
    if len(known) + given_test.sum() < FEWEST_ROWS or not len(known):
        raise InputError(f"Only {len(known)} rows have a target. At least {FEWEST_ROWS} are needed to split them.")
    kind, classes, y = read_target(roles, target, known, task, positive, notes)
    if roles.parts is not None:
        data = with_relatives(_dataset(roles, known, y[known], kind, classes))
        return _with_folds(data, roles, np.flatnonzero(given_test), None, seed, cv, notes)
    table = _with_roles(Task(roles.X, y, kind, classes, np.arange(len(y)), _copies(roles, roles.X)), roles)
    return _sealed(with_relatives(table, known), roles, known, seed, cv, notes)


def _sealed(table: Task, roles: Roles, known: Rows, seed: int, cv: SplitterLike | None, notes: list[str]) -> Partition:
    """Chooses the test rows among those of the whole table whose target is `known`."""
    test = choose_test_rows(table, roles, known, seed)
    rows = splits.past_of(table, np.setdiff1d(known, test, assume_unique=True), test)
    if spare := len(known) - len(rows) - len(test):
        cause = "lying in the gap before the test rows, or for " if roles.gap else ""
        notes.append(f"Left out for {cause}sharing a copy or a group with a test row: {counted(spare, 'row')}.")
    # A fresh record holds none of the views that the search for relatives cached.
    return _with_folds(table.take(rows), roles, test, replace(table), seed, cv, notes)


def _with_folds(
    data: Task, roles: Roles, test: Rows, table: Task | None, seed: int, cv: SplitterLike | None, notes: list[str]
) -> Partition:
    rows = data.rows
    data = replace(data, rare_classes=find_rare_classes(data.class_counts), ids=_ids(roles, rows))
    validating = np.zeros(len(rows), dtype=bool) if roles.parts is None else roles.parts[rows] == "validation"
    fixed = bool(validating.any())
    sides = np.flatnonzero(~validating), np.flatnonzero(validating)
    if cv is not None and fixed:
        raise InputError(
            "Both cv and the split column or validation table name validation rows. Give only one of the two."
        )
    if fixed and data.classes and not np.isin(data.y[validating], data.y[~validating]).any():
        ours, theirs = (quoted(data.classes[data.y[side[0]]]) for side in sides)
        raise InputError(
            f"The validation rows have labels such as {theirs}, and none of the training rows', such as {ours}. "
            "Spell them as in training."
        )
    if cv is not None:
        folds = splitter_folds(cv, data, seed, notes)
    else:
        folds = (splits.fixed_fold(data, *sides, seed),) if fixed else _planned(data, seed)
    _check_folds(data, folds)
    notes += rare_classes_note(data.classes, data.rare_classes) or _note_rare(data)
    split = _describe(data, folds, len(test), from_column=roles.parts is not None, fixed=fixed)
    if cv is not None:
        name = type(cv).__name__ if hasattr(cv, "split") else "cv"
        split = amend(
            split, description=f"by your {name}, on the rows that are not sealed: {counted(len(folds), 'fold')}"
        )
    return data, folds, split, SealedRows(roles, test, data, folds[0].train if fixed else None, table)


def _ids(roles: Roles, rows: Rows) -> np.ndarray:
    return row_ids(take_rows(roles.undropped, rows), None if roles.keys is None else roles.keys[rows])


def _dataset(roles: Roles, rows: Rows, y: np.ndarray, task: TaskKind, classes: tuple[Label, ...]) -> Task:
    """Some rows, read as if there were no others."""
    X = take_retyped(roles.X, rows)
    return _with_roles(Task(X, y, task, classes, rows, _copies(roles, X, rows)), roles)


def _copies(roles: Roles, X: Features, rows: Rows | slice = slice(None)) -> Rows:
    """A series may have the same features day after day, so its copies must share their time too."""
    if roles.series is None or roles.times is None:
        return find_copies(X)
    return np.asarray(pd.MultiIndex.from_arrays([find_copies(X), roles.series[rows], roles.times[rows]]).factorize()[0])


def _with_roles(data: Task, roles: Roles) -> Task:
    given = roles.weights, roles.groups, roles.times, roles.series
    weights, groups, times, series = (None if role is None else role[data.rows] for role in given)
    kept = set(column_names(roles.X))
    dropped = tuple(str(name) for name in column_names(roles.undropped) if name not in kept)
    data = replace(data, stamps=roles.stamps, gap=roles.gap, role_feature=roles.role_feature, dropped=dropped)
    return replace(data, weights=weights, groups=groups, times=times, series=series)


def _planned(development: Task, seed: int) -> tuple[Fold, ...]:
    if len(development) < splits.FOLDS:
        raise InputError(f"Only {len(development)} rows are left beside the test rows, too few to validate on.")
    return splits.plan_folds(development, seed)


def _check_folds(development: Task, folds: tuple[Fold, ...]) -> None:
    for fold in folds:
        if len(fold.train) < 2 or not len(fold.validation):
            raise InputError(
                "Too few rows are left to both train and validate, once groups and copies are kept together. "
                "Add rows, shorten any gap, or split by only one of group and time."
            )
        if development.classes and len(np.unique(development.y[fold.train])) < 2:
            absent = next(
                label for code, label in enumerate(development.classes) if code != development.y[fold.train[0]]
            )
            raise InputError(
                f"The class {quoted(absent)} has too few rows: a split leaves none of them to train on. Add rows of it."
            )


def _final_order(development: Task) -> Rows:
    everything = np.arange(len(development))
    return splits.fixed_fold(development, everything, everything[:0], seed=0).train


def _note_missing(rows: Rows) -> list[str]:
    if not len(rows):
        return []
    return [f"Left out for having no target: {counted(len(rows), 'row')}, from {name_row(int(rows[0]))}."]


def _note_rare(development: Task) -> list[str]:
    counts = zip(development.classes, development.class_counts, strict=True)
    rare = [quoted(label) for label, count in counts if count < splits.FOLDS]
    if not rare:
        return []
    more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
    return [f"Too few rows to be in every fold: class {', '.join(rare[:5])}{more}."]


def _describe(data: Task, folds: tuple[Fold, ...], test_rows: int, *, from_column: bool, fixed: bool) -> Split:
    repeats = folds[-1].repeat + 1
    turns = len(folds) // repeats
    how = "one fold" if turns == 1 else f"{turns} folds" + (f", repeated {repeats} times" if repeats > 1 else "")
    kind: Literal["random", "group", "time", "column"] = (
        "time" if data.times is not None else "group" if data.groups is not None else "random"
    )
    in_time = f", after a gap of {counted(data.gap, 'time')}" if data.gap else ""
    in_time += "" if data.series is None else f"; {len(np.unique(data.series)):,} series"
    description = {
        "time": f"in time order: {counted(turns, 'window')}, each predicted from the past alone{in_time}",
        "group": f"60/20/20 with each group's rows kept together; {how}",
        "random": f"60/20/20, shuffled and stratified, with copies kept together; {how}",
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
