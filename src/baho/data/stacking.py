"""The user's training, validation and holdout tables as one table, with a part for each row."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from baho.data.containers import (
    NUMERIC_TYPES,
    Features,
    as_features,
    column_names,
    drop_columns,
    find_column,
    is_frame,
    select_columns,
    stack_rows,
    to_pandas,
)
from baho.data.roles import assign_roles
from baho.data.target import has_target, target_numbers
from baho.data.vectors import ColumnLike, as_vector
from baho.errors import InputError
from baho.options import Options

_PARTS = {"training": "train", "validation": "validation", "holdout": "test"}
_ROLES = ("groups", "time", "weights", "key")


@dataclass(frozen=True)
class StackedTables:
    """The training rows, then any validation rows, then any holdout rows."""

    X: Features
    y: ColumnLike
    options: Options  # with the parts as `split`
    index: pd.Index | None = None  # of the rows, each in its own table
    validation_start: int = 0
    notes: tuple[str, ...] = ()


def stack_tables(X: Features, y: ColumnLike, options: Options) -> StackedTables:
    """X and y with the tables `validation` and `holdout` below them; as they are, where there is neither."""
    given = {"training": (X, y), "validation": options["validation"], "holdout": options["holdout"]}
    pairs = {name: pair for name, pair in given.items() if pair is not None}
    if len(pairs) == 1:
        return StackedTables(X, y, options)
    if options["split"] is not None:
        raise InputError("A split column and a validation or holdout table both divide the rows. Give one of the two.")
    tables: dict[str, Features] = {}
    targets: list[pd.Series] = []
    indexes, notes = [], []
    for name, pair in pairs.items():
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(f"{name} takes the rows and their target as a pair: {name}=(X, y).")
        with _faults_named(name):
            table, target = _checked(*pair, options)
            is_indexed = isinstance(table, pd.DataFrame | pd.Series)
            indexes.append(table.index.to_flat_index() if is_indexed else pd.RangeIndex(len(target)))
            if tables:
                table, extra = _like(tables["training"], table, options["drop"])
                if extra:
                    notes.append(f'The training table has no column "{extra[0]}", so the {name} table\'s was ignored.')
                _refuse_other_target(targets[0], target)
            if name == "validation" and not has_target(as_vector(target, "y")).all():  # a note will name such a row
                notes.append(f"Counting on from the training table, the validation rows begin at {len(targets[0]):,}.")
        tables[name] = table
        targets.append(target)
    sizes = list(map(len, targets))
    own: dict[str, Any] = {"split": np.repeat([_PARTS[name] for name in pairs], sizes)}
    own |= {role: _for_all_rows(role, options.get(role), sum(sizes)) for role in _ROLES}
    target = stack_rows([each.to_frame("y") for each in targets])["y"].rename(targets[0].name)
    start = sizes[0] if "validation" in pairs else 0
    index = indexes[0].append(indexes[1:])
    X = stack_rows(list(tables.values()))
    return StackedTables(X, target, cast(Options, {**options, **own}), index, start, tuple(notes))


@contextmanager
def _faults_named(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The {name} table: {error}") from None


def _checked(X: Features, y: ColumnLike, options: Options) -> tuple[Features, pd.Series]:
    """One table without its target, and the target. A bad row is named by its place in this table."""
    named: Mapping[str, Any] = {role: _name_or_none(options.get(role)) for role in _ROLES}
    target = assign_roles(X, y, split=None, drop=(), **named).target
    table = as_features(X)
    if isinstance(y, str | int):
        table = drop_columns(table, [find_column(table, y)])
    if not isinstance(target, pd.Series):
        target = pd.Series(as_vector(target, "y"), name=getattr(target, "name", None))
    return table, target


def _name_or_none(role: object) -> object:
    return role if isinstance(role, str | int) else None


def _for_all_rows(role: str, values: Any, rows: int) -> object:
    if values is None or isinstance(values, str | int):
        return values
    vector = as_vector(values, role)
    if len(vector) != rows:
        raise InputError(
            f"{role} has {len(vector):,} values, but the tables have {rows:,} rows in all. Name a column that each "
            "table has, or give the values for the training, validation and holdout rows, in that order."
        )
    return vector


def _like(training: Features, table: Features, dropped: Iterable[str]) -> tuple[Features, list[Any]]:
    """The table with the training table's columns, in their order, and the names of those that only it has."""
    if type(table) is not type(training):
        kinds = (f"{type(each).__module__.partition('.')[0]} {type(each).__name__}" for each in (table, training))
        raise InputError("It is a {}, but the training table is a {}. Give both in one form.".format(*kinds))
    if not is_frame(table):
        if not isinstance(table, list) and table.shape[1:] != training.shape[1:]:
            raise InputError(f"Its rows have the shape {table.shape[1:]}, but in training {training.shape[1:]}.")
        return table, []
    names, unused = column_names(training), {find_column(training, name) for name in dropped}
    if isinstance(table, pd.DataFrame):  # a column that is dropped need not be there
        table = table.reindex(columns=[*table.columns, *unused.difference(table.columns)])
    own = [find_column(table, name) for name in names]
    extra = [name for name in column_names(table) if name not in own]
    table = select_columns(table, own)
    is_pandas = isinstance(table, pd.DataFrame)
    table = table.set_axis(names, axis=1) if is_pandas else table.rename(dict(zip(own, names, strict=True)))
    old, new = to_pandas(training), to_pandas(table)
    for place, name in enumerate(names):
        before, after = _holds(old.iloc[:, place]), _holds(new.iloc[:, place])
        if before and after and before != after and name not in unused:
            raise InputError(f'Column "{name}" holds {after}, but in the training table {before}. Make the two alike.')
        if is_pandas and not after and old.dtypes.iloc[place].kind not in "biu":  # gaps alone show no type
            table.isetitem(place, table.iloc[:, place].astype(object).astype(training.dtypes.iloc[place]))
    return table, extra


def _holds(column: pd.Series) -> str | None:
    """What kind of values a column has; None if it has none, or several kinds."""
    values = column.dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(values.unique().tolist())
    if values.empty:
        return None
    if values.dtype.kind == "M":
        return "times without a zone" if values.dt.tz is None else f"times in the zone {values.dt.tz}"
    inferred = pd.api.types.infer_dtype(values)
    return "numbers" if inferred in (*NUMERIC_TYPES, "boolean") else "text" if inferred == "string" else None


def _refuse_other_target(training: pd.Series, other: pd.Series) -> None:
    """A word among numbers would turn a quantity into classes."""
    values = as_vector(other, "y")
    if not has_target(values).any():
        raise InputError("No row has a target, so none can be scored.")
    if training.dtype.kind in "iuf":
        target_numbers(values, np.flatnonzero(has_target(values)))
