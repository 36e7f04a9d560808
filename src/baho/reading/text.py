"""Cells without their outer spaces, and those that hold no value."""

from collections.abc import Callable, Sequence
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from baho.reading.cells import Column
from baho.report.sheets import FORMULA

# Missing in any column.
NO_VALUE = ("", "?", "nan", "NaN", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Missing among numbers and dates, in any letter case. Elsewhere "NA" or "None" may well be a category.
NO_NUMBER = ("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "-", "--", "–", "—", ".")
SPACES = " \t\r\n\u00a0\u3000\u200b\ufeff\0\x1a"


def cleaned(cells: Column, na: Sequence[str] = ()) -> Column:
    """Trims cells, joins accents to their letters, and makes null those that mean missing in any column."""
    is_varied = len(pc.unique(cells[:1_000])) > 500  # otherwise it is quicker to clean each distinct cell once
    distinct = cells if is_varied else pc.unique(cells)
    text = pc.utf8_trim(unescaped(pc.utf8_trim(distinct, SPACES)), SPACES)
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        text = pa.array([cell and normalize("NFC", cell) for cell in text.to_pylist()], text.type)
    text = without(text, pc.is_in(text, pa.array([*NO_VALUE, *na], text.type)))
    if is_varied:
        return text
    return cells if text.equals(distinct) else text.take(pc.index_in(cells, distinct))


def unescaped(cells: Column) -> Column:
    """Removes the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1")


def countable(text: Column) -> Column:
    """Makes null the cleaned cells, such as "NA", that mean missing only among numbers and dates."""
    return without(text, pc.is_in(pc.ascii_lower(text), pa.array(NO_NUMBER, text.type)))


def without(cells: Column, is_missing: Column) -> Column:
    return pc.if_else(is_missing, pa.scalar(None, cells.type), cells) if pc.any(is_missing).as_py() else cells


def by_distinct(cells: Column, convert: Callable[[Column], Column]) -> Column:
    """Converts each different cell once."""
    distinct = pc.unique(cells).drop_null()
    return convert(distinct).take(pc.index_in(cells, distinct))


def any_match(cells: Column, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
