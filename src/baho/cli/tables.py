"""From flags to a table, and from the table's reading back into the report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from baho.cli.flags import FittingFlags, ProblemFlags, ReadingFlags
from baho.cli.values import given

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
        quotes=not reading.no_quotes,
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
    roles = {"groups": problem.group, "weights": problem.weight, "key": problem.key}
    if fitting:
        roles |= {"time": fitting.time, "split": fitting.split_column}
    return {role: name for role, name in roles.items() if name is not None}


def problem_keywords(problem: ProblemFlags) -> dict[str, Any]:
    costs = given(fp_cost=problem.fp_cost, fn_cost=problem.fn_cost)
    return {"metric": problem.metric, "task": problem.task, "positive": problem.positive, "seed": problem.seed, **costs}


def labels_of(table: "Table", name: str, reading: ReadingFlags) -> Any:
    """A column of the target. Under --category its labels are compared as they are written."""
    column = table.frame[table.find(name)]
    return column.astype("category") if column.name in map(table.find, reading.category or ()) else column


def keep_spellings(table: "Table") -> None:
    """Makes a column of --category categorical where two of its values would otherwise count as one."""
    from baho.data.spellings import commonest_spellings
    from baho.reading.column_types import AS_ASKED

    for name, column in table.columns.items():
        if column.detail == AS_ASKED and name not in table.unused and commonest_spellings(table.frame[name]):
            table.frame[name] = table.frame[name].astype("category")


def segments_of(table: "Table", problem: ProblemFlags) -> dict[str, Any]:
    return {"by": table.frame[list(dict.fromkeys(map(table.find, problem.by)))]} if problem.by else {}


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
