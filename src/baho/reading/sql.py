"""DuckDB, set up to stay offline and within memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb


@contextmanager
def connect(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "memory_limit": "1GB",
        "temp_directory": str(scratch / "spill"),
    }
    with duckdb.connect(config=config) as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_file_cache = false")
        try:
            yield db
        except RuntimeError as error:
            if str(error) != "Query interrupted":  # how DuckDB passes on Ctrl-C
                raise
            db.interrupt()
            raise KeyboardInterrupt from None


def one_row(db: duckdb.DuckDBPyConnection, query: str) -> tuple[Any, ...]:
    return db.execute(query).fetchall()[0]


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return f"({', '.join(map(literal, texts))})"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'
