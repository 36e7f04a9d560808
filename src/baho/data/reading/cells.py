"""What every format gives, and how its text is cleaned.

A format gives a header, and rows in Arrow tables with the columns line, size, c0, c1 and so on.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO, TypeAlias
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from baho.errors import InputError
from baho.report.sheets import FORMULA

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
Batch: TypeAlias = pa.Table
Column: TypeAlias = pa.Array | pa.ChunkedArray

_BATCH_CELLS = 500_000  # bounds the memory that Python's strings take
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")

# Missing in any column.
NO_VALUE = ("", "?", "nan", "NaN", "\\N", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
# Missing among numbers and dates, in any letter case. Elsewhere "NA" or "None" may well be a category.
NO_NUMBER = ("na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "-", "--", "–", "—", ".")
SPACES = " \t\r\n\u00a0\u3000\u200b\ufeff\0\x1a"


@dataclass(frozen=True)
class Cells:
    header: list[str]  # "" where a column has no name
    batches: Callable[[Collection[int]], Iterator[Batch]]  # from the top each time, with at least these columns
    rows: int  # about how many
    place: str = "line"  # what a message calls a row
    separator: str = ""
    is_typed: bool = False  # by the file itself, so that even its text is taken as it is
    marks_text: bool = False  # the file tells text from numbers, cell by cell
    is_laid_out: bool = True  # by a person, who may have added blank rows, headers and footers
    categories: Collection[int] = ()  # that the file declares
    notes: list[str] = field(default_factory=list)


def in_batches(rows: Iterable[Row], width: int, usual: int | None = None) -> Iterator[Batch]:
    """Gathers rows into batches of `width` columns. `size` is a row's own count of cells.

    Where the `usual` row is longer than the header, its empty last cells do not count.
    """
    waiting = iter(rows)
    while some := list(islice(waiting, _BATCH_CELLS // (width + 1) + 1)):
        sizes = [
            width if len(row) == usual and not "".join(row[width:]).strip() and usual > width else len(row)
            for _, row in some
        ]
        even = [row if len(row) == width else _evened(row, width) for _, row in some]
        columns = [pa.array(column, pa.string()) for column in zip(*even, strict=True)]
        yield batch_of([line for line, _ in some], sizes, columns)


def batch_of(lines: ArrayLike, sizes: ArrayLike, columns: Iterable[Column]) -> Batch:
    own = {"line": pa.array(lines, pa.int64()), "size": pa.array(sizes, pa.int32())}
    return pa.table(own | {f"c{place}": column for place, column in enumerate(columns)})


def cell_text(value: object) -> str:
    """Writes a typed value as text that has one reading: 1.234 becomes 1.2340, which cannot mean thousands."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    return "" if value is None else str(value)


def _evened(row: list[str], width: int) -> list[str]:
    """Pads a short row. A long row's extra cells join its last, so that a message can show them."""
    if len(row) < width:
        return row + [""] * (width - len(row))
    return [*row[: width - 1], ", ".join([row[width - 1], *filter(str.strip, row[width:])])]


@contextmanager
def open_text(file: Path, encoding: str) -> Iterator[TextIO]:
    try:
        stream = file.open(encoding=encoding, newline="")
    except LookupError:
        raise InputError(f'--encoding "{encoding}" is no text encoding. Try cp1252, shift_jis or utf-16.') from None
    with stream:
        try:
            if stream.read(1) != "\N{BYTE ORDER MARK}":
                stream.seek(0)
            yield stream
        except UnicodeError:
            raise InputError(
                f"It is not {encoding.upper()} text. Name its encoding with --encoding, "
                "such as cp1252, shift_jis or utf-16, or save it as UTF-8."
            ) from None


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
