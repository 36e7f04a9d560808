"""Columns whose type the file itself states, as Parquet does."""

import duckdb

from baho.reading.missing import as_number
from baho.reading.sql import one_row
from baho.report.source import ColumnKind

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "utinyint", "usmallint", "uinteger", "ubigint")


def stored_columns(
    db: duckdb.DuckDBPyConnection, types: dict[str, str], na: tuple[str, ...]
) -> dict[str, tuple[ColumnKind, str, int]]:
    """Each column's kind, SQL and count of values. Text, lists and the like are left out."""
    readings = {column: reading for column, type in types.items() if (reading := _reading(column, type, na))}
    if not readings:
        return {}
    counts = one_row(db, f"SELECT {', '.join(f'count({sql})' for _, sql in readings.values())} FROM cells")
    return {column: (*readings[column], count) for column, count in zip(readings, counts, strict=True)}


def _reading(column: str, type: str, na: tuple[str, ...]) -> tuple[ColumnKind, str] | None:
    if type in (*_INTEGERS, "float", "double", "decimal"):
        value = f"{column}::DOUBLE" if type == "decimal" else column
        if na:
            return "number", f"CASE WHEN {as_number(column, na)} NOTNULL THEN {value} END"
        return "number", value if type in _INTEGERS else f"nullif({value}, 'nan')"
    if type == "date" or type.startswith("timestamp"):
        return "date", f"{column}::TIMESTAMP"
    if type == "boolean":
        return "category", column
    if type in ("enum", "uuid", "null") or type.startswith("time"):
        return "category", f"{column}::VARCHAR"
    return None
