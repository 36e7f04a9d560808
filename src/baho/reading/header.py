"""Where the table starts among a file's first rows, and how wide it is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice, tee
from typing import NamedTuple

from baho.errors import InputError
from baho.reading.cells import Row
from baho.reading.names import is_number
from baho.reading.options import ReadOptions, check_width
from baho.reading.text import NO_NUMBER, NO_VALUE

SAMPLE_ROWS = 100  # in which the header and the separator are sought
_MOST_TITLE_ROWS = 30


class Header(NamedTuple):
    names: list[str]
    first_line: int  # of the rows under it
    usual: int  # cells in a row, which may end in a separator
    notes: list[str]


def find_header(rows: Iterable[Row], options: ReadOptions) -> Header:
    rows, every_row = tee(row for row in rows if row[0] > (options.skip_rows or 0))
    kept = (row for row in rows if row[0] not in options.skip_lines and _filled(row[1]))
    if not (sample := list(islice(kept, SAMPLE_ROWS))):
        raise InputError("It is empty. Check the step that wrote it.")
    if "\0" in "".join(sample[0][1]).strip("\0"):
        raise InputError("It is not plain text. If it is UTF-16, pass --encoding utf-16-le; or save it as CSV.")
    start = 0 if options.skip_rows is not None else _table_start([cells for _, cells in sample], options.needed)
    (line, top), body = sample[start], sample[start + options.header :]
    if not body:
        raise InputError("It has a header, but no rows under it. Check the step that wrote it.")
    usual = Counter(len(cells) for _, cells in body).most_common(1)[0][0]
    names = top if options.header else [""] * usual
    notes = []
    if start:
        title = shown(sample[0][1])
        notes.append(f'"{title}" and any other lines above line {line} were taken for a title and left out.')
    if len(names) > usual and not _filled(names[usual:]):  # a separator ends the header, and not the rows
        names = names[:usual]
    elif len(names) == usual - 1 and _have_row_names([cells for _, cells in body], usual):
        names = ["", *names]
        notes.append('The header has one name too few, so the first column was taken for row names, as "column1".')
    check_width(names)
    if options.header and _is_second_header([cells for _, cells in body], options):
        raise InputError(
            f'Line {body[0][0]} looks like a second row of the header: "{shown(body[0][1])}". Pass --skip-line '
            f"{body[0][0]} to name the columns by line {line}, or --skip-rows {body[0][0] - 1} to name them "
            "by this one."
        )
    last_above = max((number for number, _ in sample[: start + options.header]), default=0)
    return Header(names, next(number for number, _ in every_row if number > last_above), usual, notes)


def shown(cells: Sequence[str]) -> str:
    text = " ".join(", ".join(cells).strip(", ").split())
    return text if len(text) <= 60 else f"{text[:57]}..."


def _table_start(rows: list[list[str]], needed: tuple[str, ...]) -> int:
    """The header's index: the first row with a word over every column in use, or else the first of several cells."""
    if len(wanted := {name.casefold() for name in needed}) > 1:  # a row with all these names is surely the header
        for index, row in enumerate(rows):
            if wanted <= {cell.strip().casefold() for cell in row}:
                return index
    lower = rows[len(rows) // 2 :]
    if (
        len(rows[0]) > 1
        and len(rows) > 2
        and _have_row_names(rows[1:], len(rows[0]) + 1)
        and not any(map(is_number, rows[0]))
    ):
        return 0
    fill = Counter(position for row in lower for position in _filled(row))
    used = {position for position, count in fill.items() if 2 * count >= len(lower)}
    named = used - {min(used)} if len(used) > 2 else used  # pandas and R write no name over the row numbers
    start = next((index for index, row in enumerate(rows) if len(_filled(row)) > 1), 0) if len(used) > 2 else 0
    for index, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        if named <= _filled(row):
            return start if any(map(is_number, row)) else index
    return start


def _have_row_names(rows: list[list[str]], width: int) -> bool:
    """Whether all rows have `width` cells and start with a distinct name, as R's write.table writes them."""
    is_even = all(len(row) == width for row in rows) and any(row[-1].strip() for row in rows)
    is_header = not any(map(is_number, rows[0])) and any(map(is_number, rows[-1][1:]))
    return is_even and not is_header and len({row[0] for row in rows}) == len(rows) > 1


def _is_second_header(rows: list[list[str]], options: ReadOptions) -> bool:
    """Whether the first row holds only dashes, or holds no number and has words, such as units, over numbers."""
    first, *rest = rows
    marks = [first[place].strip() for place in _filled(first)]
    if len(marks) > 1 and all(set(mark) == {"-"} and mark not in options.na for mark in marks):
        return True
    if len(rest) < 2 or any(map(is_number, first)):
        return False
    absent = {mark.lower() for mark in (*NO_NUMBER, *NO_VALUE, *options.na)}
    words = [place for place in _filled(first) if first[place].strip().lower() not in absent]
    below = (
        [row[place] for row in rest if place < len(row) and row[place].strip()]
        for place in words
        if not re.search(r"^\W*\d", first[place])
    )
    return sum(bool(cells) and all(map(is_number, cells)) for cells in below) > 1


def _filled(cells: Sequence[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell.strip(" \t\r\n\xa0\0\x1a")}
