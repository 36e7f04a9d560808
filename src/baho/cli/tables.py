"""From flags to a table, and from the table's reading back into the report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from baho.cli.flags import FittingFlags, ProblemFlags, ReadingFlags

if TYPE_CHECKING:
    from baho.reading import ReadOptions, Table
    from baho.report.report import Report
    from baho.report.source import ColumnReading


def read_options(
    reading: ReadingFlags, needed: Iterable[str | None], *, unused: Iterable[str] = (), others: str = "read"
) -> "ReadOptions":
    from baho.reading import ReadOptions

    return ReadOptions(
        sheet=reading.sheet,
        encoding=reading.encoding,
        separator=reading.separator,
        header=not reading.no_header,
        skip_rows=reading.skip_rows,
        skip_lines=tuple(reading.skip_line or ()),
        pad_rows=reading.pad_rows,
        na=tuple(reading.na or ()),
        decimal=reading.decimal,
        date_order=reading.date_order,
        categories=tuple(reading.category or ()),
        needed=tuple(name for name in needed if name is not None),
        unused=tuple(unused),
        others=others,
    )


def role_columns(problem: ProblemFlags, fitting: FittingFlags | None = None) -> dict[str, str]:
    """The columns that have a role, under the verbs' keywords."""
    roles = {"groups": problem.group, "weights": problem.weight}
    if fitting:
        roles |= {"time": fitting.time, "split": fitting.split_column, "key": fitting.key}
    return {role: name for role, name in roles.items() if name is not None}


def problem_keywords(problem: ProblemFlags) -> dict[str, Any]:
    return {"metric": problem.metric, "task": problem.task, "positive": problem.positive, "seed": problem.seed}


def with_source(report: "Report", table: "Table") -> "Report":
    """The report, with how the file was read. The verb tells free text from categories, and counts unsealed gaps."""
    from msgspec.structs import replace

    seen = {column.name: column for column in report.source.columns}

    def described(column: "ColumnReading") -> "ColumnReading":
        own = seen.get(column.name, column)
        return replace(column, kind="text" if own.kind == "text" else column.kind, missing=own.missing)

    columns = tuple(described(column) for column in table.source.columns if column.name not in table.unused)
    rows_left_out = table.source.rows_left_out + report.source.rows_left_out
    source = replace(table.source, columns=columns, rows_left_out=rows_left_out)
    return replace(report, source=source, notes=(*table.notes, *report.notes))
