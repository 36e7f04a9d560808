"""The decision on each column: numbers, dates or words, or a fault that the user must settle."""

import shlex
from dataclasses import dataclass

import duckdb

from baho.errors import InputError
from baho.reading.cells import Cells
from baho.reading.missing import as_text
from baho.reading.notations import DATE_NOTATIONS
from baho.reading.options import ReadOptions
from baho.reading.plain import find_plain
from baho.reading.sql import one_row
from baho.reading.stored import stored_columns
from baho.reading.survey import NotationMatch, Survey, survey_column
from baho.report.source import ColumnReading

_FEW_VALUES = 10
_STRAY_SHARE = 0.05
_MOST_LABELS = 100
_DETAILS = {
    "comma": "decimal commas",
    "day-first": "day first",
    "month-first": "month first",
    "year-first": "year first",
}


@dataclass(frozen=True)
class TypedColumn:
    reading: ColumnReading
    sql: str
    cleaned: str | None = None  # what `sql` takes in place of the cell, worked out once
    note: str = ""


class ColumnReader:
    """Surveys the columns together, since one that allows two readings follows those that allow one."""

    def __init__(
        self, db: duckdb.DuckDBPyConnection, cells: Cells, rows: int, columns: list[str], options: ReadOptions
    ) -> None:
        self._db, self._place, self._options = db, cells.place, options
        self._rows = rows
        view = db.view("cells")
        self._types = {column: type.id for column, type in zip(view.columns, view.types, strict=True)}
        texts = [column for column in columns if self._types[column] == "varchar"]
        self._stored = stored_columns(db, {column: self._types[column] for column in columns}, options.na)
        self._plain = find_plain(db, texts, self._rows, options.na)
        self._surveys = {column: survey_column(db, column, options.na) for column in texts if column not in self._plain}

        shown = {
            survey.matches[0].notation.name
            for survey in self._surveys.values()
            if len(survey.matches) == 1 and survey.matches[0].rows == survey.rows
        }
        shown |= {plain.mark for plain in self._plain.values() if plain.mark}
        self._file_conventions = {options.decimal or _only(shown & {"point", "comma"})}
        self._file_conventions.add(options.date_order or _only(shown & {notation.name for notation in DATE_NOTATIONS}))
        self._points_are_decimal = not cells.semicolons and "comma" not in shown

    def read(self, column: str, name: str, as_category: bool) -> TypedColumn:
        if as_category:
            sql = as_text(f"({column}::VARCHAR)", self._options.na)
            (present,) = one_row(self._db, f"SELECT count({sql}) FROM cells")
            return TypedColumn(ColumnReading(name, "category", self._rows - present, "as asked"), sql)
        if column not in self._stored and self._types[column] != "varchar":
            raise InputError(
                f'Column "{name}" holds a {self._types[column]} in each cell. '
                f"Spread it over columns, or pass --drop {shlex.quote(name)}."
            )
        if plain := self._plain.get(column):
            detail = _DETAILS.get(plain.mark or "", "")
            return TypedColumn(ColumnReading(name, "number", self._rows - plain.rows, detail), plain.sql)
        if survey := self._surveys.get(column):
            return self._from_text(column, name, survey)
        kind, sql, present = self._stored[column]
        if self._types[column] == "boolean":
            return self._booleans(name, sql, present)
        return TypedColumn(ColumnReading(name, kind, self._rows - present), sql)

    def _from_text(self, column: str, name: str, survey: Survey) -> TypedColumn:
        if survey.booleans:
            return self._booleans(name, f"TRY_CAST({survey.text} AS BOOLEAN)", survey.rows)
        detail = note = ""
        if survey.codes:
            detail = "codes: leading zeros or many digits"
        elif survey.matches:
            match = survey.matches[0]
            if match.rows == survey.rows:
                match = self._settle(name, survey)
                details = [_DETAILS.get(match.notation.name) if survey.ambiguous or len(survey.matches) == 1 else None]
                details.append(f"in {survey.unit}" if survey.unit and match.notation.kind == "number" else None)
                reading = ColumnReading(
                    name, match.notation.kind, self._rows - match.rows, ", ".join(filter(None, details))
                )
                return TypedColumn(reading, match.notation.parse(column) + "::BIGINT" * match.whole, survey.text)
            if _has_strays(survey):
                raise self._stray(name, survey)
            if match.rows >= survey.rows / 4 and (match.distinct > 1 or not survey.unit):  # not 1st, 2nd and 3rd
                detail = f"{match.notation.kind}s mixed with words"
                note = f'"{name}" mixes {match.notation.kind}s and words, so it was read as categories.'
        if survey.padded and not note and survey.distinct <= _MOST_LABELS:
            note = f'In "{name}", values that differ only in outer spaces or in how accents are stored count as one.'
        return TypedColumn(ColumnReading(name, "category", self._rows - survey.words, detail), survey.text, note=note)

    def _settle(self, name: str, survey: Survey) -> NotationMatch:
        if survey.ambiguous is None:
            return survey.matches[0]
        for match in survey.matches:
            if match.notation.name in self._file_conventions:
                return match
        is_number = survey.matches[0].notation.kind == "number"
        if is_number and self._points_are_decimal and "," not in survey.ambiguous.text:
            return survey.matches[0]
        orders = [f"--date-order {match.notation.name}" for match in survey.matches]
        way_out = (
            "whose mark may part decimals or thousands. Name the decimal mark: --decimal point or --decimal comma."
            if is_number
            else f"whose parts may stand in more than one order. Pass {' or '.join(orders)}."
        )
        raise InputError(
            f'Column "{name}" has "{survey.ambiguous.text}" on {self._place} {survey.ambiguous.line}, {way_out}'
        )

    def _stray(self, name: str, survey: Survey) -> InputError:
        match = survey.matches[0]
        assert match.first_misfit is not None
        line, text = match.first_misfit.line, match.first_misfit.text[:80]
        others = survey.rows - match.rows - 1
        return InputError(
            f'Column "{name}" holds {match.notation.kind}s, but {self._place} {line} has "{text}"'
            + (f" (and {others:,} more cannot be read)" if others else "")
            + f". Correct it; or pass --na {shlex.quote(text)} if it means missing, --skip-line {line} if the row is "
            f"no data, or --category {shlex.quote(name)} to read the column as categories."
        )

    def _booleans(self, name: str, sql: str, present: int) -> TypedColumn:
        reading = ColumnReading(name, "category", self._rows - present, "true or false")
        return TypedColumn(reading, f"{sql}::VARCHAR" if reading.missing else sql)  # numpy has no missing boolean


def _has_strays(survey: Survey) -> bool:
    """Whether the words are slips in a column of numbers or dates, and not codes such as 12, B5 and A/5."""
    match = survey.matches[0]
    words, distinct_words = survey.rows - match.rows, survey.distinct - match.distinct
    if match.distinct > _FEW_VALUES and (distinct_words <= 3 or (match.rows > words and not match.whole)):
        return True
    return match.distinct > 1 and words <= max(_STRAY_SHARE * survey.rows, min(2, match.distinct - 1))


def _only(names: set[str]) -> str | None:
    return next(iter(names)) if len(names) == 1 else None
