"""Most columns hold numbers as programs write them. One cheap pass finds those, and spares them the survey."""

from dataclasses import dataclass

import duckdb

from baho.reading.missing import NO_NUMBER, NO_VALUE, as_number
from baho.reading.sql import literals

_FIRST_ROWS = 100
_OTHER, _FRACTION, _MARK, _AMBIGUOUS = 1, 2, 4, 8


@dataclass(frozen=True)
class Plain:
    sql: str
    rows: int
    mark: str | None  # "point" or "comma", where a cell shows which parts the decimals


def find_plain(db: duckdb.DuckDBPyConnection, columns: list[str], rows: int, na: tuple[str, ...]) -> dict[str, Plain]:
    plain: dict[str, Plain] = {}
    for mark, cell, absent in (
        ("point", "{}", na),
        ("comma", "replace(replace({}, '.', '_'), ',', '.')", tuple(t.replace(".", "_").replace(",", ".") for t in na)),
    ):
        texts = {column: cell.format(column) for column in columns if column not in plain}
        early = _sum_up(db, f"(FROM cells LIMIT {_FIRST_ROWS})", texts, absent)
        likely = {column: texts[column] for column, traits, _ in early if not traits & _OTHER}
        for column, traits, numbers in _sum_up(db, "cells", likely, absent):
            if numbers and not traits & _OTHER and (traits & _MARK or not traits & _AMBIGUOUS):
                sql = f"{texts[column]}::DOUBLE" if numbers == rows else as_number(texts[column], absent)
                sql += "" if traits & _FRACTION else "::BIGINT"
                plain[column] = Plain(sql, numbers, mark if traits & _MARK else None)
    return plain


def _sum_up(
    db: duckdb.DuckDBPyConnection, rows: str, texts: dict[str, str], na: tuple[str, ...]
) -> list[tuple[str, int, int]]:
    """Each column, with the traits that any of its cells has, and its count of numbers."""
    if not texts:
        return []
    selected = ", ".join(f"{text} AS {column}" for column, text in texts.items())
    cells = f"UNPIVOT (SELECT {selected} FROM {rows}) ON COLUMNS(*) INTO NAME name VALUE text"
    traits = f"""CASE
        WHEN x IS NULL THEN CASE
            WHEN lower(trim(text)) IN {literals(NO_NUMBER)} OR trim(text) IN {literals(NO_VALUE + na)} THEN 0
            WHEN TRY_CAST(text AS DOUBLE) IS NULL THEN {_OTHER} ELSE 0 END
        WHEN abs(x) >= 1e15 OR contains(text, '_') OR text >= '00' AND text < '0:' THEN {_OTHER}
        WHEN NOT contains(text, '.') THEN 0
        WHEN abs(x) >= 1 AND abs(x) < 1000 AND (text LIKE '%.___' OR suffix(text, ' ')) THEN {_AMBIGUOUS}
        ELSE {_MARK} END + CASE WHEN x != floor(x) THEN {_FRACTION} ELSE 0 END"""
    numbers = f"SELECT *, {as_number('text', na)} AS x FROM ({cells})"
    return db.execute(f"SELECT name, bit_or({traits}), count(x) FROM ({numbers}) GROUP BY name").fetchall()
