"""From a path to a typed table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import pyarrow as pa

from baho.errors import InputError
from baho.reading.cells import Cells, load_cells, mask_test_rows
from baho.reading.columns import ColumnReader, TypedColumn
from baho.reading.names import find_column, is_number, name_columns
from baho.reading.options import MOST_CELLS_IN_MEMORY, MOST_ROWS_IN_MEMORY, ReadOptions
from baho.reading.sql import connect, identifier, one_row
from baho.reading.unpacking import plain_file
from baho.report.source import Source

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Table:
    relation: duckdb.DuckDBPyRelation  # usable only inside `open_table`
    rows: int
    source: Source
    notes: tuple[str, ...]
    unused: tuple[str, ...]  # those of the columns that the options call unused

    @cached_property
    def frame(self) -> pd.DataFrame:
        with _faults_named(self.source.name):
            typed = self.relation.to_arrow_table(100_000).rename_columns(self.names)
        frame = typed.to_pandas(self_destruct=True)
        pa.default_memory_pool().release_unused()
        return frame

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.source.columns]

    def find(self, name: str) -> str:
        """The column that a name means, whatever its letter case."""
        return find_column(name, self.names)


def read_table(path: str | Path, options: ReadOptions = _DEFAULTS) -> Table:
    """A file's table, held in memory as `frame`. The path "-" stands for standard input."""
    with open_table(path, options) as table:
        _ = table.frame
    return table


@contextmanager
def open_table(path: str | Path, options: ReadOptions = _DEFAULTS) -> Iterator[Table]:
    """A file's table, which `relation` reads without holding it in memory."""
    path = Path(path)
    name = "standard input" if path == Path("-") else path.name.encode(errors="replace").decode()
    with TemporaryDirectory(prefix="baho-") as folder, connect(scratch := Path(folder)) as db:
        with _faults_named(name):
            cells = load_cells(db, plain_file(path, scratch), scratch, options)
            table = _typed_table(db, cells, name, options)
        yield table


@contextmanager
def _faults_named(name: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (OSError, pa.ArrowException, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read: {cause.rstrip('.')}. Check the file, or save it again.") from error


def _typed_table(db: duckdb.DuckDBPyConnection, cells: Cells, file_name: str, options: ReadOptions) -> Table:
    names = name_columns(cells.header)
    needed, unused, categories = (
        {find_column(name, names, _hint(cells, options)) for name in wanted}
        for wanted in (options.needed, options.unused, options.categories)
    )
    (rows,) = one_row(db, "SELECT count(*) FROM cells")
    if not rows:
        raise InputError("It has a header, but no rows under it. Check the step that wrote it.")
    notes = list(cells.notes)
    too_large = options.others == "try" and (rows > MOST_ROWS_IN_MEMORY or rows * len(names) > MOST_CELLS_IN_MEMORY)
    if too_large and set(names) - needed - unused:
        notes.append("The table is too large to hold, so only the columns named were read.")
    reads_all = options.others != "skip" and not too_large
    chosen = {position: name for position, name in enumerate(names) if reads_all or name in needed}
    if options.sealed_by is not None:
        places = [names.index(find_column(name, names)) for name in (options.sealed_by, *options.unsealed)]
        mask_test_rows(db, places[0], places)
    reader = ColumnReader(db, cells, rows, [f"c{position}" for position in chosen], options)

    columns: dict[str, TypedColumn] = {}
    for position, name in chosen.items():
        try:
            column = reader.read(f"c{position}", name, name in categories)
        except InputError:
            if name in needed or (options.others == "read" and name not in unused):
                raise
            if name not in unused:
                notes.append(f'"{name}" could not be read with certainty, and was left out.')
                continue
            column = reader.read(f"c{position}", name, as_category=True)
        if name in needed | unused or cells.header[position].strip() or column.reading.missing < rows:
            columns[f"c{position}"] = column
    notes += [column.note for column in columns.values() if column.note and column.reading.name not in unused]
    if not columns:
        raise InputError("It has no column that can be read. Check the step that wrote it.")
    selected = ", ".join(f"{column.sql} AS {identifier(column.reading.name)}" for column in columns.values())
    cleaned = ", ".join(f"{column.cleaned or cell} AS {cell}" for cell, column in columns.items())
    set_aside = tuple(name for name in chosen.values() if name in unused)
    source = Source(file_name, tuple(column.reading for column in columns.values()), cells.rows_left_out)
    return Table(db.sql(f"SELECT {selected} FROM (SELECT {cleaned} FROM cells)"), rows, source, tuple(notes), set_aside)


def _hint(cells: Cells, options: ReadOptions) -> str:
    """Why a column that the user expects may not have been found."""
    if not options.header:
        return ""
    if any(map(is_number, cells.header)):
        return "If the first row is data, pass --no-header; if the header is further down, --skip-rows N."
    if len(cells.header) == 1 and cells.place == "line":
        return "If the cells are not parted by commas, name the mark with --separator."
    return " ".join(cells.notes)
