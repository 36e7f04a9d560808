"""What the text of each column could be read as, counted over all rows."""

from dataclasses import dataclass

import duckdb

from baho.reading.missing import NO_NUMBER, as_text
from baho.reading.notations import DATE_NOTATIONS, UNIT_PATTERN, Notation, number_notations
from baho.reading.sql import literal, literals, one_row

_LONGEST_NUMBER = 64


@dataclass(frozen=True)
class Cell:
    line: int
    text: str


@dataclass(frozen=True)
class NotationMatch:
    """How well a notation fits a column."""

    notation: Notation
    rows: int
    distinct: int
    whole: bool
    first_misfit: Cell | None


@dataclass(frozen=True)
class Survey:
    """`rows` and `distinct` leave out whatever would be missing among numbers."""

    text: str  # SQL for the cleaned cells
    rows: int
    distinct: int
    words: int  # the rows that are not missing as text
    codes: bool
    booleans: bool
    padded: bool  # two values differ only in their outer spaces
    unit: str
    matches: tuple[NotationMatch, ...]  # the notation that fits most rows, and any rivals that fit as many
    ambiguous: Cell | None  # the first cell on which they disagree


def survey_column(db: duckdb.DuckDBPyConnection, column: str, na: tuple[str, ...]) -> Survey:
    db.execute(f"""
        CREATE OR REPLACE TABLE texts AS
        SELECT *, lower(text) NOT IN {literals(NO_NUMBER)} AS counts
        FROM (
            SELECT {as_text("cell", na)} AS text, sum(n) AS n, min(line) AS line, count(*) AS spellings,
                bool_and(cell IS NOT DISTINCT FROM text) AS tidy
            FROM (SELECT {column} AS cell, count(*) AS n, min(line) AS line FROM cells GROUP BY cell) GROUP BY text
        )""")
    (tidy,) = one_row(db, "SELECT bool_and(tidy) FROM texts")
    rows, distinct, words, codes, booleans, padded, numeric = one_row(db, r"""
        SELECT coalesce(sum(n) FILTER (counts), 0), count(*) FILTER (counts), coalesce(sum(n), 0),
            bool_and(regexp_full_match(text, '\d{16,}')) FILTER (counts) OR (
                bool_and(regexp_full_match(text, '\d+')) FILTER (counts) AND bool_or(regexp_matches(text, '^0\d'))),
            bool_and(lower(text) IN ('true', 'false')) FILTER (counts),
            bool_or(spellings > 1),
            bool_or(regexp_matches(text, '\pN'))
        FROM texts WHERE text NOTNULL""")  # fmt: skip
    unit = _usual_unit(db) if numeric else ""
    matches, ambiguous = _match(db, (*number_notations(unit), *DATE_NOTATIONS)) if numeric else ((), None)
    text = column if tidy else as_text(column, na)
    return Survey(text, rows, distinct, words, bool(codes), bool(booleans), bool(padded), unit, matches, ambiguous)


def _usual_unit(db: duckdb.DuckDBPyConnection) -> str:
    """The unit that most of the first values carry, or ""."""
    found = f"regexp_extract(text, {literal(UNIT_PATTERN)}, ['before', 'after'])"
    unit = f"trim({found}.before || {found}.after)"
    first = "(FROM texts WHERE counts ORDER BY line LIMIT 1000)"
    query = f"SELECT coalesce({unit}, '') AS unit FROM {first} GROUP BY unit ORDER BY sum(n) DESC, unit LIMIT 1"
    return str(one_row(db, query)[0])


def _match(
    db: duckdb.DuckDBPyConnection, notations: tuple[Notation, ...]
) -> tuple[tuple[NotationMatch, ...], Cell | None]:
    values = ", ".join(
        f"CASE WHEN strlen(text) <= {_LONGEST_NUMBER} THEN {notation.parse('text')} END AS v{index}"
        for index, notation in enumerate(notations)
    )
    db.execute(f"CREATE OR REPLACE TABLE readings AS SELECT text, n, line, {values} FROM texts WHERE counts")
    matches = {}
    for index, notation in enumerate(notations):
        value = f"v{index}"
        whole = f"bool_and({value} = floor({value}) AND abs({value}) < 1e15)" if notation.kind == "number" else "false"
        rows, distinct, is_whole = one_row(db, f"SELECT sum(n), count(*), {whole} FROM readings WHERE {value} NOTNULL")
        if rows:
            matches[value] = NotationMatch(notation, rows, distinct, is_whole, _first(db, f"{value} IS NULL"))
    ranked = sorted(matches, key=lambda value: -matches[value].rows)
    rivals = [value for value in ranked if matches[value].rows == matches[ranked[0]].rows]
    rivals = [value for value in rivals if matches[value].notation.kind == matches[ranked[0]].notation.kind]
    ambiguous = _first(db, " OR ".join(f"{rivals[0]} != {other}" for other in rivals[1:])) if len(rivals) > 1 else None
    return tuple(matches[value] for value in rivals), ambiguous


def _first(db: duckdb.DuckDBPyConnection, condition: str) -> Cell | None:
    found = db.execute(f"SELECT line, text FROM readings WHERE {condition} ORDER BY line LIMIT 1").fetchall()
    return Cell(*found[0]) if found else None
