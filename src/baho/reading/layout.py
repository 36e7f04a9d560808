"""Where the table stands among a file's rows: under which header, and how wide."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from baho.errors import InputError
from baho.reading.names import is_number
from baho.reading.options import MOST_CELL_CHARACTERS, ReadOptions
from baho.reading.rows import Batch, Row

_SAMPLE_ROWS = 100
_MOST_TITLE_ROWS = 30
_HABIT_ROWS, _HABIT_SHARE = 5, 0.05


@dataclass(frozen=True)
class TableLayout:
    header: list[str]  # "" where a column has no name
    rows: Iterator[Batch]  # each row has a cell for every column
    notes: list[str] = field(default_factory=list)  # complete once the rows have been read


def find_layout(batches: Iterator[Batch], options: ReadOptions) -> TableLayout:
    batches = (_without_skipped(batch, options) for batch in batches)
    first = next((batch for batch in batches if len(batch)), None)
    if first is None:
        raise InputError("It is empty. Check the step that wrote it.")
    sample: list[Row] = [(row["line"], row["cells"]) for row in first[:_SAMPLE_ROWS].to_pylist()]
    if "\0" in "".join(sample[0][1]).strip("\0"):
        raise InputError("It is not plain text. If it is UTF-16, pass --encoding utf-16-le; or save it as CSV.")
    start = 0 if options.skip_rows is not None else _table_start([cells for _, cells in sample], options.needed)
    line, top = sample[start]
    body = start + options.header
    usual = Counter(len(cells) for _, cells in sample[body:] or sample).most_common(1)[0][0]
    header = top if options.header else [""] * usual
    # A separator may end the header and not the rows, or the rows and not the header.
    if len(header) > usual and not _filled(header[usual:]):
        header = header[:usual]
    title = f'"{_shown(sample[0][1])}" and any other lines above line {line} were taken for a title and left out.'
    notes = [title] if start else []
    return TableLayout(
        header, _evened(chain([first[body:]], batches), len(header), usual, options.pad_rows, notes), notes
    )


def _without_skipped(batch: Batch, options: ReadOptions) -> Batch:
    keep = pc.match_substring_regex(pc.binary_join(batch["cells"], ""), r"[^\s\pZ\x00\x1a]")
    keep = pc.and_(keep, pc.greater(batch["line"], options.skip_rows or 0))
    keep = pc.and_not(keep, pc.is_in(batch["line"], pa.array(options.skip_lines, pa.int64())))
    return batch if pc.all(keep).as_py() else batch.filter(keep)


def _table_start(rows: list[list[str]], needed: tuple[str, ...]) -> int:
    """The first row that has a word over every column in use. Failing that, the first that is no lone title."""
    if len(wanted := {name.casefold() for name in needed}) > 1:  # a row with all these names is surely the header
        for index, row in enumerate(rows):
            if wanted <= {cell.strip().casefold() for cell in row}:
                return index
    lower = rows[len(rows) // 2 :]
    fill = Counter(position for row in lower for position in _filled(row))
    used = {position for position, count in fill.items() if 2 * count >= len(lower)}
    named = used - {min(used)} if len(used) > 2 else used  # pandas and R write no name over the row numbers
    start = next((index for index, row in enumerate(rows) if len(_filled(row)) > 1), 0) if len(used) > 2 else 0
    for index, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        if named <= _filled(row):
            return start if any(map(is_number, row)) else index
    return start


def _filled(cells: list[str]) -> set[int]:
    return {position for position, cell in enumerate(cells) if cell.strip()}


def _evened(batches: Iterator[Batch], width: int, usual: int, pad: bool, notes: list[str]) -> Iterator[Batch]:
    """Refuse ragged rows. Where many rows end early, the file's writer leaves out empty last cells."""
    rows = short = 0
    first_short = None
    for batch in batches:
        lengths = pc.list_value_length(batch["cells"])
        long = pc.greater(lengths, width)
        if usual > width:
            beyond = pc.utf8_trim_whitespace(pc.binary_join(pc.list_slice(batch["cells"], width), ""))
            long = pc.and_(long, pc.or_(pc.not_equal(lengths, usual), pc.not_equal(beyond, "")))
        if pc.any(long).as_py():
            raise _ragged(batch.filter(long), width, "If the header is further down, pass --skip-rows N.")
        _check_cell_sizes(batch)
        ending_early = batch.filter(pc.less(lengths, width))
        rows, short = rows + len(batch), short + len(ending_early)
        if len(ending_early) and first_short is None:
            first_short = ending_early[:1]
        if len(ending_early) or usual > width:
            batch = batch.set_column(1, "cells", pc.list_slice(batch["cells"], 0, width, return_fixed_size_list=True))
        yield batch
    if short and not pad and short < max(_HABIT_ROWS, _HABIT_SHARE * rows):
        raise _ragged(first_short, width, "If only its last cells are missing, pass --pad-rows.")
    if short:
        notes.append(f"{short:,} of the rows end early; their last cells count as missing.")


def _ragged(rows: Batch, width: int, way_out: str) -> InputError:
    line, cells = rows[:1].to_pylist()[0].values()
    count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
    return InputError(
        f'Line {line} has {count}, but the table has {width}: "{_shown(cells)}". '
        f"Correct it, or pass --skip-line {line}. {way_out}"
    )


def _check_cell_sizes(batch: Batch) -> None:
    cells = pc.list_flatten(batch["cells"])
    if (pc.max(pc.binary_length(cells)).as_py() or 0) <= MOST_CELL_CHARACTERS:  # bytes are quicker to count
        return
    sizes = pc.utf8_length(cells)
    if (cell := pc.index(pc.greater(sizes, MOST_CELL_CHARACTERS), True).as_py()) >= 0:
        line = batch["line"][pc.list_parent_indices(batch["cells"])[cell].as_py()]
        raise InputError(
            f"Line {line} has a cell over the limit of {MOST_CELL_CHARACTERS:,} characters. "
            f"Shorten it, or pass --skip-line {line}."
        )


def _shown(cells: list[str]) -> str:
    text = " ".join(", ".join(cells).strip(", ").split())
    return text if len(text) <= 60 else f"{text[:57]}..."
