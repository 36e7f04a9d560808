"""Parquet files, whose columns keep their types."""

import glob
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from baho.reading.options import ReadOptions, check_width
from baho.reading.sql import literal


def load_parquet(db: duckdb.DuckDBPyConnection, file: Path, options: ReadOptions) -> list[str]:
    """Creates the view `cells`, and returns the header."""
    header = pq.read_schema(file).names
    check_width(header)
    # pandas stores a frame's row labels as a column; they are no data.
    kept = [position for position, name in enumerate(header) if not name.startswith("__index_level_")]
    columns = ", ".join(f"#{position + 1} AS c{index}" for index, position in enumerate(kept))
    line = "row_number() OVER ()" if "file_row_number" in header else "file_row_number + 1"
    skipped = f"WHERE line NOT IN {list(options.skip_lines)}" if options.skip_lines else ""
    db.execute(f"CREATE VIEW cells AS FROM (SELECT {line} AS line, {columns} FROM {scan_parquet(file)}) {skipped}")
    return [header[position] for position in kept]


def scan_parquet(file: Path) -> str:
    return f"read_parquet({literal(glob.escape(str(file.absolute())))}, hive_partitioning = false)"
