"""A file of any format as the DuckDB view `cells`, with the columns line, c0, c1 and so on."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from baho.data.reading.delimited import delimited_rows, find_separator
from baho.data.reading.json_lines import json_rows
from baho.data.reading.layout import Layout, find_layout
from baho.data.reading.options import MOST_COLUMNS, ReadOptions
from baho.data.reading.sql import literal
from baho.data.reading.totals import find_totals
from baho.data.reading.unpacking import first_bytes
from baho.data.reading.workbook import workbook_rows
from baho.errors import InputError

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')


@dataclass(frozen=True)
class Cells:
    header: list[str]  # "" where a column has no name
    notes: tuple[str, ...] = ()
    rows_left_out: int = 0
    place: str = "line"  # what a message calls a row
    semicolons: bool = False  # as spreadsheets write where the comma is the decimal mark


def load_cells(db: duckdb.DuckDBPyConnection, file: Path, scratch: Path, options: ReadOptions) -> Cells:
    start = first_bytes(file)
    is_workbook = start.startswith(_WORKBOOK_SIGNATURES)
    if options.sheet is not None and not is_workbook:
        raise InputError("It is no workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(b"PAR1\x15"):
        return _load_parquet(db, file, options)
    if _JSON_START.match(start):
        layout = Layout(*json_rows(file, options))
        db.execute(f"CREATE VIEW cells AS FROM {_stage(layout, scratch)}")
        return Cells(layout.header, rows_left_out=len(set(options.skip_lines)))

    if is_workbook:
        separator, (rows, notes) = None, workbook_rows(file, options.sheet)
    else:
        separator = find_separator(file, options)
        rows, notes = delimited_rows(file, separator, options), []
    layout = find_layout(rows, options)
    staged = _stage(layout, scratch)
    totals = find_totals(db, staged)
    db.execute(f"CREATE VIEW cells AS FROM {staged}" + (f" WHERE line < {min(totals)}" if totals else ""))
    place = "row" if is_workbook else "line"
    notes += [*layout.notes, *(f"{place.title()} {line} holds totals, and was left out." for line in totals)]
    return Cells(layout.header, tuple(notes), len({*totals, *options.skip_lines}), place, separator == ";")


def _load_parquet(db: duckdb.DuckDBPyConnection, file: Path, options: ReadOptions) -> Cells:
    header = pq.read_schema(file).names
    _check_width(header)
    # pandas stores a frame's row labels as a column; they are no data.
    kept = [position for position, name in enumerate(header) if not name.startswith("__index_level_")]
    columns = ", ".join(f"#{position + 1} AS c{index}" for index, position in enumerate(kept))
    line = "row_number() OVER ()" if "file_row_number" in header else "file_row_number + 1"
    skipped = f"WHERE line NOT IN {list(options.skip_lines)}" if options.skip_lines else ""
    db.execute(f"CREATE VIEW cells AS FROM (SELECT {line} AS line, {columns} FROM {_scan(file)}) {skipped}")
    return Cells([header[position] for position in kept], rows_left_out=len(set(options.skip_lines)), place="row")


def _stage(layout: Layout, scratch: Path) -> str:
    """Write the cells column by column, so that they can be scanned many times without being held in memory."""
    _check_width(layout.header)
    positions = range(len(layout.header))
    schema = pa.schema([("line", pa.int64()), *((f"c{position}", pa.string()) for position in positions)])
    file = scratch / "cells.parquet"
    with pq.ParquetWriter(file, schema, compression="lz4", use_dictionary=False, write_statistics=["line"]) as writer:
        for batch in layout.rows:
            cells = pc.ascii_ltrim(pc.list_flatten(batch["cells"]).combine_chunks().fill_null(""), " ")
            firsts = np.arange(0, len(cells), len(positions))
            columns = [cells.take(firsts + position) for position in positions]
            writer.write_table(pa.table([batch["line"], *columns], schema=schema))
    return _scan(file)


def _scan(file: Path) -> str:
    return f"read_parquet({literal(glob.escape(str(file.absolute())))}, hive_partitioning = false)"


def _check_width(header: list[str]) -> None:
    if len(header) > MOST_COLUMNS:
        raise InputError(f"It has over {MOST_COLUMNS:,} columns, which is the limit. Keep fewer, or use Python.")
