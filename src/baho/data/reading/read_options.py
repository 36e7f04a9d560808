"""What the user can say about a file, and the most that a file may hold."""

import sys
from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from baho.errors import InputError

MOST_COLUMNS = 20_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_LINE_CHARACTERS = 16_000_000
MOST_SHEET_CELLS = 100_000_000
# A compressed file may grow to the larger of these two.
UNPACKED_BYTES = 256_000_000
UNPACKED_RATIO = 200
# Past either of these, columns that are not needed are not tried.
MOST_ROWS_IN_MEMORY = 5_000_000
MOST_CELLS_IN_MEMORY = 200_000_000


class Notation(Struct, frozen=True, omit_defaults=True):
    """How a column's text stands for its values."""

    kind: Literal["number", "date", "category", "boolean"]
    name: str = ""  # as --decimal or --date-order takes it; empty where no cell has shown it
    unit: str = ""
    first_year: int = 0  # of the hundred that a year of two digits may mean
    zone: str = ""  # of times that have one, and so are read as UTC


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str | None = None
    quotes: bool = True  # or else a quote is a character like any other
    header: bool = True
    skip_rows: int | None = None  # lines above the table; None finds the header
    skip_lines: tuple[int, ...] = ()  # counted from 1
    pad_rows: bool = False  # a short row lacks only its last cells
    na: tuple[str, ...] = ()
    decimal: str | None = None  # "point" or "comma", where a column allows both
    date_order: str | None = None  # "day-first", "month-first" or "year-first", likewise
    categories: tuple[str, ...] = ()  # columns to keep as they are written
    key: str | None = None  # a column that names the rows: where it is text, no cell is changed or missing
    keeps_rows: bool = False  # a row of empty cells is a row
    unused: tuple[str, ...] = ()  # columns whose faults do not matter: where they have any, they stay text
    needed: tuple[str, ...] = ()  # columns that must be there, and readable
    notations: Mapping[str, Notation] = field(default_factory=dict)  # by which an earlier table's columns were read
    sealed_by: str | None = None  # a column: rows where it says "test" are read only in the columns `unsealed`
    unsealed: tuple[str, ...] = ()
    # What becomes of the columns that are not needed: "read" them, "try" to, or "skip" them.
    others: str = "read"
    may_stream: bool = False  # a table that is too large to hold is then read piece by piece
    streams: bool = False  # any table is

    def __post_init__(self) -> None:
        if (line := max((self.skip_rows or 0, *self.skip_lines))) > sys.maxsize:
            raise InputError(f"No file has a line {line}. Check --skip-rows and --skip-line.")


def check_width(header: Sized) -> None:
    if len(header) > MOST_COLUMNS:
        raise InputError(f"It has over {MOST_COLUMNS:,} columns, which is the limit. Keep fewer, or use Python.")


def check_unpacked_size(size: int, packed: Path) -> None:
    if size > max(UNPACKED_BYTES, UNPACKED_RATIO * packed.stat().st_size):
        raise InputError(
            f"It unpacks to over {UNPACKED_BYTES // 10**6} MB and over {UNPACKED_RATIO} times its own size, "
            "which is the limit. If that is expected, save it as plain CSV or as Parquet."
        )
