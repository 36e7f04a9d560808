"""Rows of totals under a table."""

import math
import re

import duckdb

from baho.reading.sql import literal, one_row

_LABEL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|average|mean)|summe|gesamt|totale|totaal|somme"
    r"|итого|всего|合計|合计|总计|합계",
    re.IGNORECASE,
)
_MOST_ROWS = 5
_FEWEST_TERMS = 10  # fewer numbers may add up to the last by chance
_FIRST_LINES = 1000


def find_totals(db: duckdb.DuckDBPyConnection, cells: str) -> list[int]:
    """The lines at the end that are labelled as totals, or that hold the sums of most columns."""
    (last,) = one_row(db, f"SELECT coalesce(max(line), 0) FROM {cells}")
    ending = db.execute(f"FROM {cells} WHERE line > {last - 2 * _MOST_ROWS} ORDER BY line DESC").fetchall()
    totals: list[int] = []
    for line, *row in ending[:_MOST_ROWS]:
        above = f"(FROM {cells} WHERE line < {line})"
        if not (_is_labelled(db, above, row) or (not totals and _holds_a_sum(db, above, row))):
            break
        totals.insert(0, line)
    return totals


def _is_labelled(db: duckdb.DuckDBPyConnection, above: str, row: list[str]) -> bool:
    words = [(position, cell) for position, cell in enumerate(row) if re.match(r"\s*[^\W\d]", cell)]
    if len(words) != 1 or not _LABEL.fullmatch(words[0][1].strip(" :")):
        return False
    position, label = words[0]  # "average" may be a category like any other
    return not one_row(db, f"SELECT count(*) FROM {above} WHERE c{position} = {literal(label)}")[0]


def _holds_a_sum(db: duckdb.DuckDBPyConnection, above: str, row: list[str]) -> bool:
    numbers = {position: float(cell) for position, cell in enumerate(row) if re.fullmatch(r" *\d+(\.\d+)? *", cell)}
    # The first lines rule out nearly every column, which spares a pass over the file.
    early = _sums(db, f"(FROM {above} LIMIT {_FIRST_LINES})", list(numbers))
    likely = [position for position, total in early.items() if total <= numbers[position] * (1 + 1e-6)]
    matches = sum(math.isclose(total, numbers[at], rel_tol=1e-6) for at, total in _sums(db, above, likely).items())
    return 2 * matches >= len(early) > 0


def _sums(db: duckdb.DuckDBPyConnection, rows: str, positions: list[int]) -> dict[int, float]:
    """The sums of those columns that hold enough positive numbers, and no negative one."""
    if not positions:
        return {}
    numbers = ", ".join(f"TRY_CAST(c{position} AS DOUBLE) AS c{position}" for position in positions)
    sums = db.execute(
        f"SELECT name, sum(x) FROM (UNPIVOT (SELECT {numbers} FROM {rows}) ON COLUMNS(*) INTO NAME name VALUE x) "
        f"WHERE x != 0 GROUP BY name HAVING min(x) > 0 AND count(*) >= {_FEWEST_TERMS}"
    ).fetchall()
    return {int(name[1:]): total for name, total in sums}
