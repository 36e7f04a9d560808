"""A file of any format as the DuckDB view `cells`, with the columns line, c0, c1 and so on."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from baho.errors import InputError
from baho.reading.formats.delimited import delimited_rows, find_separator
from baho.reading.formats.json_lines import json_rows
from baho.reading.formats.parquet import load_parquet, scan_parquet
from baho.reading.formats.workbook import workbook_rows
from baho.reading.layout import TableLayout, find_layout
from baho.reading.options import ReadOptions, check_width
from baho.reading.sql import literal
from baho.reading.totals import find_totals
from baho.reading.unpacking import first_bytes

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
        return Cells(load_parquet(db, file, options), rows_left_out=len(set(options.skip_lines)), place="row")
    if _JSON_START.match(start):
        layout = TableLayout(*json_rows(file, options))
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


def _stage(layout: TableLayout, scratch: Path) -> str:
    """Write the cells column by column, so that they can be scanned many times without being held in memory."""
    check_width(layout.header)
    positions = range(len(layout.header))
    schema = pa.schema([("line", pa.int64()), *((f"c{position}", pa.string()) for position in positions)])
    file = scratch / "cells.parquet"
    with pq.ParquetWriter(file, schema, compression="lz4", use_dictionary=False, write_statistics=["line"]) as writer:
        for batch in layout.rows:
            cells = pc.ascii_ltrim(pc.list_flatten(batch["cells"]).combine_chunks().fill_null(""), " ")
            firsts = np.arange(0, len(cells), len(positions))
            columns = [cells.take(firsts + position) for position in positions]
            writer.write_table(pa.table([batch["line"], *columns], schema=schema))
    return scan_parquet(file)


def mask_test_rows(db: duckdb.DuckDBPyConnection, split: int, kept: Collection[int]) -> None:
    """Gives each test row the cells of the first other row, so that its own decide no type and raise no error."""
    is_test = f"coalesce(lower(trim(c{split}::VARCHAR)) = 'test', false)"
    first = db.execute(f"SELECT COLUMNS(* EXCLUDE line)::VARCHAR FROM cells WHERE NOT {is_test} LIMIT 1").fetchone()
    if first is None:
        return
    cells = [
        f"c{place}"
        if place in kept
        else f"if({is_test}, {'NULL' if text is None else literal(text)}::{kind}, c{place}) AS c{place}"
        for place, (text, kind) in enumerate(zip(first, db.view("cells").types[1:], strict=True))
    ]
    db.execute("ALTER VIEW cells RENAME TO all_cells")
    db.execute(f"CREATE VIEW cells AS SELECT line, {', '.join(cells)} FROM all_cells")
