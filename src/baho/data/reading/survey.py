"""What the text of each column could be read as, counted over all rows."""

from dataclasses import dataclass

import duckdb

from baho.data.reading.notations import DATE_NOTATIONS, UNIT_PATTERN, Notation, number_notations
from baho.data.reading.sql import literal, literals, one_row

# Missing in any column. "NA" and "None" may be categories, so they are missing only among numbers and dates.
NO_VALUE = ("", "?", "nan", "NaN", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_NUMBER = ("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "-", "--", "–", "—", ".")

_FIRST_ROWS = 100
_LONGEST_NUMBER = 64
_SPACES = literal(" \t\r\n\u00a0\u3000\u200b\ufeff") + " || chr(0)"
_OTHER, _FRACTION, _POINT, _DOUBT = 1, 2, 4, 8


@dataclass(frozen=True)
class Plain:
    """A column of numbers as programs write them."""

    rows: int
    whole: bool
    shows_point: bool


@dataclass(frozen=True)
class Cell:
    line: int
    text: str


@dataclass(frozen=True)
class Fit:
    """How well a notation fits a column."""

    notation: Notation
    rows: int
    distinct: int
    whole: bool
    first_misfit: Cell | None


@dataclass(frozen=True)
class Survey:
    """`rows` and `distinct` leave out whatever would be missing among numbers."""

    rows: int
    distinct: int
    words: int  # the rows that are not missing as text
    codes: bool
    booleans: bool
    padded: bool  # two values differ only in their outer spaces
    unit: str
    fits: tuple[Fit, ...]  # the notation that fits most rows, and its rival if that fits as many
    doubt: Cell | None  # the first cell on which the two disagree


def as_text(column: str, na: tuple[str, ...]) -> str:
    trimmed = f"nfc_normalize(trim({column}, {_SPACES}))"
    return f"CASE WHEN {trimmed} NOT IN {literals(NO_VALUE + na)} THEN {trimmed} END"


def as_plain(column: str, na: tuple[str, ...]) -> str:
    """SQL for a column's numbers, without NaN and without those that --na names."""
    number = f"TRY_CAST({column} AS DOUBLE)"
    absent = ", ".join(f"TRY_CAST({literal(text)} AS DOUBLE)" for text in ("nan", *na))
    return f"CASE WHEN ({number} IN ({absent})) IS NOT TRUE THEN {number} END"


def find_plain(db: duckdb.DuckDBPyConnection, columns: list[str], na: tuple[str, ...]) -> dict[str, Plain]:
    """Most columns hold plain numbers. This finds them cheaply, many in one pass."""
    # A cast that fails is slow, so the first rows rule out the columns of words.
    early = _sum_up(db, f"(FROM cells LIMIT {_FIRST_ROWS})", columns, na)
    likely = [column for column, traits, _ in early if not traits & _OTHER]
    return {
        column: Plain(rows, not traits & _FRACTION, bool(traits & _POINT))
        for column, traits, rows in _sum_up(db, "cells", likely, na)
        if rows and not traits & _OTHER and (traits & _POINT or not traits & _DOUBT)
    }


def _sum_up(
    db: duckdb.DuckDBPyConnection, rows: str, columns: list[str], na: tuple[str, ...]
) -> list[tuple[str, int, int]]:
    """Each column, with the traits that any of its cells has, and its count of numbers."""
    if not columns:
        return []
    cells = f"UNPIVOT (SELECT {', '.join(columns)} FROM {rows}) ON COLUMNS(*) INTO NAME name VALUE text"
    return db.execute(f"""
        SELECT name, bit_or({_traits(na)}), count(x)
        FROM (SELECT *, {as_plain("text", na)} AS x FROM ({cells})) GROUP BY name""").fetchall()


def _traits(na: tuple[str, ...]) -> str:
    return f"""CASE
        WHEN x IS NULL THEN CASE
            WHEN lower(trim(text)) NOT IN {literals(NO_NUMBER)} AND trim(text) NOT IN {literals(NO_VALUE + na)}
                AND TRY_CAST(text AS DOUBLE) IS NULL THEN {_OTHER} ELSE 0 END
        WHEN text >= '00' AND text < '0:' OR contains(text, '_') OR abs(x) >= 1e15 THEN {_OTHER}
        WHEN NOT contains(text, '.') THEN 0
        WHEN text LIKE '%.___' AND abs(x) BETWEEN 1 AND 1000 THEN {_DOUBT}
        ELSE {_POINT} END + CASE WHEN x != floor(x) THEN {_FRACTION} ELSE 0 END"""


def survey_column(db: duckdb.DuckDBPyConnection, column: str, na: tuple[str, ...]) -> Survey:
    db.execute(f"""
        CREATE OR REPLACE TABLE texts AS
        SELECT *, lower(text) NOT IN {literals(NO_NUMBER)} AS counts
        FROM (
            SELECT {as_text("cell", na)} AS text, sum(n) AS n, min(line) AS line, count(*) AS spellings
            FROM (SELECT {column} AS cell, count(*) AS n, min(line) AS line FROM cells GROUP BY cell) GROUP BY ALL
        ) WHERE text IS NOT NULL""")
    rows, distinct, words, codes, booleans, padded, numeric = one_row(db, rf"""
        SELECT coalesce(sum(n) FILTER (counts), 0), count(*) FILTER (counts), coalesce(sum(n), 0),
            bool_and(regexp_full_match(text, '\d{{16,}}')) FILTER (counts) OR (
                bool_and(regexp_full_match(text, '\d+')) FILTER (counts) AND bool_or(regexp_matches(text, '^0\d'))),
            bool_and(lower(text) IN ('true', 'false')) FILTER (counts),
            bool_or(spellings > 1),
            bool_or(regexp_matches(text, '\pN'))
        FROM texts""")  # fmt: skip
    unit = _usual_unit(db) if numeric else ""
    fits, doubt = _fit(db, (*number_notations(unit), *DATE_NOTATIONS)) if numeric else ((), None)
    return Survey(rows, distinct, words, bool(codes), bool(booleans), bool(padded), unit, fits, doubt)


def _usual_unit(db: duckdb.DuckDBPyConnection) -> str:
    """The unit that most of the first values carry, or ""."""
    unit = f"array_to_string(list_transform([1, 2, 3], lambda i: regexp_extract_all(text, {literal(UNIT_PATTERN)}, i)[1]), '')"
    first = "(FROM texts WHERE counts ORDER BY line LIMIT 1000)"
    query = f"SELECT coalesce({unit}, '') AS unit FROM {first} GROUP BY unit ORDER BY sum(n) DESC, unit LIMIT 1"
    return str(one_row(db, query)[0])


def _fit(db: duckdb.DuckDBPyConnection, notations: tuple[Notation, ...]) -> tuple[tuple[Fit, ...], Cell | None]:
    values = ", ".join(
        f"CASE WHEN strlen(text) <= {_LONGEST_NUMBER} THEN {notation.parse('text')} END AS v{index}"
        for index, notation in enumerate(notations)
    )
    db.execute(f"CREATE OR REPLACE TABLE readings AS SELECT text, n, line, {values} FROM texts WHERE counts")
    fits = {}
    for index, notation in enumerate(notations):
        value = f"v{index}"
        whole = f"bool_and({value} = floor({value}) AND abs({value}) < 1e15)" if notation.kind == "number" else "false"
        rows, distinct, is_whole = one_row(db, f"SELECT sum(n), count(*), {whole} FROM readings WHERE {value} NOTNULL")
        if rows:
            fits[value] = Fit(notation, rows, distinct, is_whole, _first(db, f"{value} IS NULL"))
    ranked = sorted(fits, key=lambda value: -fits[value].rows)
    rivals = [value for value in ranked if fits[value].rows == fits[ranked[0]].rows]
    rivals = [value for value in rivals if fits[value].notation.kind == fits[ranked[0]].notation.kind]
    doubt = _first(db, " != ".join(rivals)) if len(rivals) == 2 else None
    return tuple(fits[value] for value in rivals), doubt


def _first(db: duckdb.DuckDBPyConnection, condition: str) -> Cell | None:
    found = db.execute(f"SELECT line, text FROM readings WHERE {condition} ORDER BY line LIMIT 1").fetchone()
    return Cell(*found) if found else None
