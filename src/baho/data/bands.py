"""Dividing rows by a column: the columns that `by` gives, and a column's values or bands of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from baho.data.containers import (
    Features,
    Rows,
    as_features,
    column_names,
    find_column,
    is_frame,
    select_columns,
    to_pandas,
)
from baho.data.kinds import values_of
from baho.data.labels import label_order
from baho.data.texts import commonest_spellings
from baho.data.vectors import ColumnLike, Floats, as_vector, check_pairing
from baho.errors import InputError
from baho.report.source import ColumnKind

ByLike = Sequence[str] | Mapping[str, ColumnLike] | ColumnLike | None

MISSING, OTHERS = "(missing)", "(others)"


def by_columns(by: ByLike, X: Features | None, rows: int, y: object = None) -> pd.DataFrame:
    """The columns that `by` names or holds, row for row with the user's table. They need not be features."""
    columns = {}
    for name, values in _named_values(by, X, rows).items():
        columns[name] = values.array if isinstance(values, pd.Series) else as_vector(values, f'by "{name}"')
        if len(columns[name]) != rows:
            raise InputError(f'by "{name}" has {len(columns[name]):,} values for {rows:,} rows. Give one for each row.')
        inputs = {"X": X, "y": y, "by": values}
        check_pairing({key: each for key, each in inputs.items() if isinstance(each, pd.Series | pd.DataFrame)})
    return pd.DataFrame(columns, index=range(rows)).infer_objects()


def _named_values(by: ByLike, X: Features | None, rows: int) -> dict[str, object]:
    """A list holds names of columns, unless it has a value for each row and some are no column's name."""
    if by is None:
        return {}
    if isinstance(by, Mapping):
        return {str(name): values for name, values in by.items()}
    if is_frame(by):
        return dict(to_pandas(by).items())
    if isinstance(by, str | int):
        given: list[object] = [by]
    elif isinstance(by, list | tuple) and (len(by) != rows or set(by) <= set(column_names(X))):
        given = list(by)
    else:
        return {str(getattr(by, "name", None) or "segment"): by}
    table = None if X is None else as_features(X)
    names = [find_column(table, name) for name in given]
    return {str(name): to_pandas(select_columns(table, [name])).iloc[:, 0] for name in names}


def short_number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def bands(values: Floats, count: int, spelt: Callable[[float], str] = short_number) -> tuple[Floats, list[str]]:
    """The greatest value in each of some bands of about equal size, and their names."""
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(np.quantile(known, np.linspace(0, 1, count + 1)[1:], method="lower"))
    lows = known[[0, *np.searchsorted(known, tops[:-1], side="right")]]
    if spelt is short_number and len(set(map(spelt, {*lows, *tops}))) < len({*lows, *tops}) / 2:
        spelt = "{:.12g}".format  # four digits make most of the ends look the same
    return tops, [" to ".join(dict.fromkeys(map(spelt, ends))) for ends in zip(lows, tops, strict=True)]


@dataclass(frozen=True)
class Parts:
    """A column's values or bands by name, and the function that gives each cell's place among them."""

    names: Sequence[str]  # some may hold no row
    encode: Callable[[pd.Series], Rows]


def find_parts(column: pd.Series, kind: ColumnKind, *, most_values: int, most_levels: int, count: int) -> Parts:
    """Past `most_values`, an ordered column is cut into `count` bands. Past `most_levels`, rare values go together."""
    has_many_values = kind in ("number", "date") and column.nunique() > most_values
    if has_many_values and np.isfinite(values := values_of(column, kind)).any():
        tops, names = bands(values, count, short_number if kind == "number" else _day)
        return Parts([*names, MISSING], lambda cells: np.searchsorted([*tops[:-1], np.inf], values_of(cells, kind)))
    spelt = commonest_spellings(column)
    column = column.replace(spelt) if spelt else column
    common = column.value_counts().loc[lambda counts: counts > 0].index[:most_levels]
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    levels = pd.Index(list(common.sort_values()) if is_ordered else sorted(common, key=label_order), dtype=object)

    def encode(cells: pd.Series) -> Rows:
        codes, distinct = pd.factorize(cells)
        places = levels.get_indexer(pd.Index([spelt.get(value, value) for value in distinct], dtype=object))
        return np.asarray(np.append(np.where(places < 0, len(levels), places), len(levels) + 1)[codes])

    return Parts([*map(level_name, levels), OTHERS, MISSING], encode)


def level_name(level: object) -> str:
    """Gaps turn whole numbers into floats, which should not show."""
    return str(level).removesuffix(".0" if isinstance(level, float) else " 00:00:00")


def _day(seconds: float) -> str:
    return level_name(pd.Timestamp(seconds, unit="s").round("s"))
