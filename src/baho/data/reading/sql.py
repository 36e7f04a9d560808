"""DuckDB, set up to stay offline and within memory."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb


def connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "memory_limit": "1GB",
            "temp_directory": str(scratch / "spill"),
        }
    )
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_file_cache = false")
    return db


def one_row(db: duckdb.DuckDBPyConnection, query: str) -> tuple[Any, ...]:
    return db.execute(query).fetchall()[0]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return f"({', '.join(map(literal, texts))})"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'
