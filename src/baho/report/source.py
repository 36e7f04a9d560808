"""Where the rows came from, and how the run can be repeated."""

from typing import Literal

from baho.report.estimates import Record

ColumnKind = Literal["number", "category", "date", "text"]


class ColumnReading(Record, frozen=True):
    name: str
    kind: ColumnKind
    missing: int = 0
    detail: str = ""  # such as "decimal commas" or "day first"


class Source(Record, frozen=True):
    name: str | None = None  # the file's name; None for data given in Python
    columns: tuple[ColumnReading, ...] = ()
    rows_left_out: int = 0


class Run(Record, frozen=True):
    """It holds no timing, so that the same seed gives the same report."""

    seed: int
    versions: dict[str, str]
    command: str | None = None
