"""Each column as a model saw it in training, and new rows put in the same form."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from baho.data.containers import Features, column_names, is_flat, select_columns
from baho.data.kinds import column_kinds
from baho.data.labels import label_key
from baho.data.reading.notations import zone_of
from baho.data.reading.read_options import Notation
from baho.data.texts import respellings
from baho.errors import InputError, suggest
from baho.report.numbers import percent

Levels = Mapping[str, pd.Index]  # the known categories of each column

_MOST_NAMED = 6  # columns in one message
_MANY_UNSEEN = 0.2  # the share of rows with a new category that is worth a note
_MOST_LEVELS = 1_000  # among more, new ones are to be expected
_FLAGS = {"false", "true"}
_TIME_OF_DAY = "time"  # pandas has no type for it
_NOTATIONS = {  # by what pandas infers
    "string": Notation("category"),
    "boolean": Notation("boolean"),
    "datetime64": Notation("date"),
    "integer": Notation("number"),
    "floating": Notation("number"),
}


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is not known is left empty, and is then left as it comes."""

    name: str | int
    dtype: str = ""  # as pandas names it
    levels: tuple[Any, ...] = ()  # its categories in their order, or how it spells false and true
    ordered: bool = False
    zoned: bool | None = None  # whether its times came with a time zone
    none_for_gaps: bool = False  # scikit-learn's encoders tell None from NaN


def describe(name: Hashable, cells: pd.Series, notation: Notation | None = None) -> Column:
    """A training column. `notation` is how it was written, if it came from a file."""
    name, dtype, held = name if type(name) is int else str(name), cells.dtype, pd.api.types.infer_dtype(cells)
    if isinstance(dtype, pd.CategoricalDtype):
        is_plain = dtype.categories.inferred_type in ("string", "integer", "floating", "boolean")
        return Column(name, "category", tuple(dtype.categories.tolist()) if is_plain else (), dtype.ordered)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Column(name, f"datetime64[{dtype.unit}, {pa.array(cells[:1]).type.tz}]", zoned=True)
    if held == "time":
        return Column(name, _TIME_OF_DAY)
    is_date = column_kinds(cells.to_frame("cells"))["cells"] == "date"
    return Column(
        name,
        str(dtype),
        flag_levels(cells.dropna().unique()) if held in ("boolean", "string") else (),
        zoned=(bool(notation.zone) if notation else _is_zoned(cells)) if is_date else None,
        none_for_gaps=dtype == "object" and any(gap is None for gap in cells[cells.isna()]),
    )


def flag_levels(values: Sequence[Any]) -> tuple[Any, ...]:
    """The values, if they are false and true in some spelling."""
    own = [value for value in pd.Index(values[:4]).tolist() if str(value) not in ("<NA>", "nan")]  # gaps made text
    return tuple(own) if len(own) <= 2 and {str(value).casefold() for value in own} <= _FLAGS else ()


def notations_of(columns: Mapping[str, pd.Series | pd.Index]) -> dict[str, Notation]:
    """How to read a file's text, so that it gets the types of these values."""
    notations = {}
    for name, values in columns.items():
        held = pd.api.types.infer_dtype(values.dtype.categories if values.dtype == "category" else values)
        if held in _NOTATIONS:
            notations[name] = _NOTATIONS[held]
    return notations


def aligned(X: Features, names: Sequence[Any], *, what: str = "The new rows") -> tuple[Features, list[Any]]:
    """The model's columns in the model's order, and the names of the others. Arrays have no names to go by."""
    present = column_names(X)
    if not names or is_flat(X):
        return X, []
    if not present:
        if X.shape[1] != len(names):
            raise InputError(f"{what} have {X.shape[1]:,} columns, but the model takes {len(names):,}.")
        return X if sparse.issparse(X) else pd.DataFrame(X, columns=list(names)).infer_objects(), []
    tidied = {_tidy(name): name for name in present}
    found = {name: name if name in present else tidied.get(_tidy(name)) for name in names}
    extra = [name for name in present if name not in set(found.values())]
    if missing := [name for name in names if found[name] is None]:
        hint = f" {suggest(str(missing[0]), extra)}" if extra else ""
        raise InputError(f"{what} lack {name_columns(missing)}, which the model needs. Add or rename it.{hint}")
    chosen = select_columns(X, list(found.values()))
    if isinstance(chosen, pd.DataFrame):
        return chosen.set_axis(list(names), axis=1), extra
    return nw.from_native(chosen).rename({own: str(name) for name, own in found.items()}).to_native(), extra


def name_columns(columns: Sequence[object]) -> str:
    """For a message, as in: the columns "a", "b"."""
    listed = ", ".join(f'"{name}"' for name in columns[:_MOST_NAMED])
    if len(columns) > _MOST_NAMED:
        listed += f" and {len(columns) - _MOST_NAMED:,} more"
    return f"the columns {listed}" if len(columns) > 1 else f"the column {listed}"


def as_written(frame: pd.DataFrame, notations: Mapping[str, Notation]) -> pd.DataFrame:
    """A table that baho read, as pandas would hold it: times in their own zone, and booleans beside their gaps."""
    frame = frame.copy(deep=False)
    for name in frame:
        if notations[name].zone:
            frame[name] = frame[name].dt.tz_localize("UTC").dt.tz_convert(notations[name].zone)
        elif notations[name].kind == "boolean" and frame[name].dtype != bool:
            frame[name] = frame[name].map({"true": True, "false": False})
        elif frame[name].dtype == object:
            frame[name] = frame[name].where(frame[name].notna())  # pandas 2 takes None from Arrow, and NaN from a CSV
    return frame


def check_zone(cells: pd.Series, column: Column) -> None:
    """A time without a zone may be local or UTC, so neither kind can stand in for the other."""
    if column.zoned is None or cells.isna().all() or _is_zoned(cells) == column.zoned:
        return
    if column.zoned:
        raise InputError(
            f'The times in "{column.name}" had a time zone in training, but these have none. '
            "Write each with its offset, as in 2024-01-31 09:30+09:00."
        )
    raise InputError(
        f'The times in "{column.name}" had no time zone in training, but these have one. '
        "Write them without it, by the clock that the training rows went by."
    )


def as_trained(cells: pd.Series, column: Column) -> pd.Series:
    """The cells in the column's spelling and type, where that loses nothing. New categories follow the known ones."""
    if column.levels:
        cells = _spelt(cells, column.levels)
    if column.dtype == "category" and column.levels:
        levels = pd.Index([*column.levels, *cells.dropna().unique()]).unique()
        return cells.astype(pd.CategoricalDtype(levels, column.ordered))
    try:
        return _typed(cells, column)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f'Column "{column.name}" cannot be made {column.dtype}, as it was in training: {error}. Correct it.'
        ) from error


def respelt(X: pd.DataFrame, levels: Levels, *, any_case: bool) -> pd.DataFrame:
    """Gives codes the leading zeros that a spreadsheet took and, with `any_case`, words their known case and width."""
    for name in (name for name in levels if name in X):
        codes = [level for level in levels[name] if isinstance(level, str) and level.isdecimal()]
        padded = {bare: code for code in codes if (bare := code.lstrip("0") or "0") != code}
        changes = respellings(levels[name], X[name].unique()) if any_case else {}
        if len({code.lstrip("0") for code in codes}) == len(codes):
            changes |= padded
        if changes and X[name].isin(changes).any():
            X = X.assign(**{name: X[name].astype(object).replace(changes).astype(X[name].dtype.name)})
    return X


def unseen_notes(X: pd.DataFrame, levels: Levels) -> Iterator[str]:
    """A note for each column in which many rows hold a category that is not among its `levels`."""
    for name, known in levels.items():
        if name in X and len(known) <= _MOST_LEVELS:
            cells = X[name].dropna()
            unseen = cells[~(cells.isin(known) | cells.astype(str).isin(known))]
            if len(unseen) > _MANY_UNSEEN * len(X):
                yield (
                    f'In "{name}", {percent(len(unseen) / len(X))} of the rows hold values that the model never saw, '
                    f'such as "{str(unseen.iloc[0])[:40]}".'
                )


def _typed(cells: pd.Series, column: Column) -> pd.Series:
    if not column.dtype:
        return cells
    if column.dtype == "object":
        return cells.astype(object).where(cells.notna(), None if column.none_for_gaps else np.nan)
    is_number = cells.dtype.kind in "iuf"
    if column.dtype == _TIME_OF_DAY:  # a file's times of day and durations are read as seconds
        return pd.to_datetime(cells, unit="s").dt.time if is_number else cells
    if column.dtype in ("str", "string"):
        return cells.astype(column.dtype).where(cells.notna()) if cells.dtype.kind == "O" else cells
    dtype = pd.api.types.pandas_dtype(column.dtype)
    if dtype.kind == "m":
        return pd.to_timedelta(cells, unit="s" if is_number else None).astype(dtype)
    if cells.dtype.kind == "M" and (dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype)):
        is_utc = column.zoned and cells.dt.tz is not None and isinstance(dtype, np.dtype)
        return (cells.dt.tz_convert(None) if is_utc else cells).astype(dtype)
    has_no_place_for_gaps = isinstance(dtype, np.dtype) and cells.isna().any()
    if dtype.kind == "b" and pd.api.types.infer_dtype(cells) in ("boolean", "empty"):
        return cells.astype("boolean").astype(float if has_no_place_for_gaps else dtype)
    if dtype.kind in "iu" and is_number and not has_no_place_for_gaps:
        limits, numbers = np.iinfo(getattr(dtype, "numpy_dtype", dtype)), cells.dropna()
        return cells.astype(dtype) if (numbers.between(limits.min, limits.max) & (numbers % 1 == 0)).all() else cells
    return cells.astype(dtype) if column.dtype == "category" or (dtype.kind == "f" and is_number) else cells


def _spelt(cells: pd.Series, levels: Sequence[Any]) -> pd.Series:
    """A file has "2" or "true" for a level 2 or True, and pandas reads a level "2" as 2. Other text stays as it is."""
    exact, by_key = {level: level for level in levels}, {label_key(level): level for level in levels}

    def spelt(cell: object) -> object:
        level = exact[cell] if cell in exact else by_key.get(label_key(cell), cell)
        is_other_text = isinstance(cell, str) and isinstance(level, str) and cell.casefold() not in _FLAGS
        return cell if is_other_text else level

    codes, distinct = pd.factorize(cells)
    values = np.array([*map(spelt, distinct.tolist()), np.nan], dtype=object)[codes]
    return pd.Series(values, cells.index, name=cells.name).infer_objects()


def _is_zoned(cells: pd.Series) -> bool:
    if pd.api.types.infer_dtype(cells) == "string":
        return bool(zone_of(pa.array(cells, pa.string(), from_pandas=True)))
    return any(getattr(time, "tzinfo", None) is not None for time in cells.dropna().iloc[:1])


def _tidy(name: object) -> str:
    return " ".join(str(name).split()).casefold()
