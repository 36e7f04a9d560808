"""A column's rows in a few named parts: its values, or bands of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from baho.data.kinds import Rows
from baho.data.labels import label_order
from baho.data.spellings import commonest_spellings
from baho.data.values import values_of
from baho.data.vectors import Floats
from baho.report.source import ColumnKind

MISSING, OTHERS = "(missing)", "(others)"


def short_number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def bands(values: Floats, count: int, spelt: Callable[[float], str] = short_number) -> tuple[Floats, list[str]]:
    """The greatest value in each of some bands of about equal size, and their names."""
    known = np.sort(values[~np.isnan(values)])
    tops = np.unique(np.quantile(known, np.linspace(0, 1, count + 1)[1:], method="lower"))
    lows = known[[0, *np.searchsorted(known, tops[:-1], side="right")]]
    if spelt is short_number and len(set(map(spelt, {*lows, *tops}))) < len({*lows, *tops}) / 2:
        spelt = "{:.12g}".format
    return tops, [" to ".join(dict.fromkeys(map(spelt, ends))) for ends in zip(lows, tops, strict=True)]


@dataclass(frozen=True)
class Parts:
    names: Sequence[str]  # some may hold no row
    encode: Callable[[pd.Series], Rows]


def find_parts(column: pd.Series, kind: ColumnKind, *, most_values: int, most_levels: int, count: int) -> Parts:
    """Past `most_values`, an ordered column is cut into `count` bands. Past `most_levels`, rare values go together."""
    if (
        kind in ("number", "date")
        and column.nunique() > most_values
        and np.isfinite(values := values_of(column, kind)).any()
    ):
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
