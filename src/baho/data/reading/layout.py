"""Where the table is in a file: its header and names, and which rows under them are data.

Each other row is left out for a reason, or stops the reading.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise, tee
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from baho.data.reading.cells import NO_NUMBER, NO_VALUE, SPACES, Batch, Cells, Column, Row, cleaned
from baho.data.reading.notations import parse_numbers
from baho.data.reading.read_options import MOST_CELL_CHARACTERS, Notation, ReadOptions, check_width
from baho.errors import InputError, suggest
from baho.report.numbers import counted
from baho.report.sheets import FORMULA

_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)

SAMPLE_ROWS = 100  # in which the header and the separator are sought

_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|average|mean)|summe|gesamt|totale|totaal|somme|итого|всего|合計|合计|总计|합계",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\s*((data )?sources?|notes?|quelle|fuente|fonte|出典)\s*[:：]", re.IGNORECASE)
_COUNT = re.compile(r"\s*(\(?\d+ rows?( affected| selected)?\)?\.?|[*†©]\s*\w+ .*)\s*", re.IGNORECASE)
_MOST_FOOTER_ROWS = 8  # room for a total, an average, and a few lines of notes
_FEWEST_TERMS = 10  # fewer numbers may add up to the last by chance
# Where this many rows end early, the file's writer leaves out empty last cells. Fewer are a sign of damage.
_HABIT_ROWS, _HABIT_SHARE = 5, 0.05


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def name_columns(header: Sequence[str]) -> list[str]:
    """A distinct name for each column: "column3" where the header has none, "age (2)" for a second "age"."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, cell in enumerate(header, 1):
        name = written = _tidy(re.sub(f"^'(?={FORMULA})", "", cell)) or f"column{position}"
        while name in names:
            seen[written] += 1
            name = f"{written} ({seen[written] + 1})"
        names[name] = None
    return list(names)


def find_column(wanted: str, names: Sequence[str], hint: str = "") -> str:
    """The column that `wanted` names, whatever its letter case."""
    if (tidy := _tidy(wanted)) in names:
        return tidy
    matches = [name for name in names if name.casefold() == tidy.casefold()]
    matches = matches or [name for name in names if name.replace(" ", "_") == tidy]  # as LightGBM writes it
    if len(matches) > 1:
        raise InputError(f'"{wanted}" could be column "{matches[0]}" or "{matches[1]}". Type it in its own case.')
    if not matches:
        raise InputError(f'There is no column "{wanted}". {suggest(wanted, names)} {hint}'.strip())
    return matches[0]


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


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
    for index, row in enumerate(rows[:-1]):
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


@dataclass
class Body:
    cells: Cells
    options: ReadOptions
    left_out: dict[int, str] = field(default_factory=dict)  # by line: what it holds
    short: int = 0
    blank: int = 0

    @property
    def notes(self) -> list[str]:
        lines = defaultdict(list)
        for line, what in sorted(self.left_out.items()):
            lines[what].append(line)
        notes = []
        for what, (first, *others) in lines.items():
            likewise = f", as were {len(others):,} more" if others else ""
            if what:  # the user's own --skip-line needs no note
                notes.append(f"{self.cells.place.title()} {first} {what}, and was left out{likewise}.")
        if self.blank:
            fate = "Kept, though empty" if self.options.keeps_rows else "Left out for being empty"
            notes.append(f"{fate}: {counted(self.blank, 'row')}.")
        if self.short:
            notes.append(f"{self.short:,} of the rows end early; their last cells count as missing.")
        return notes

    def batches(self, places: Collection[int], *, whole: bool) -> Generator[Batch, None, None]:
        """Yields the data rows, in one batch if `whole`. It reads one batch ahead, to find the footer in the last."""
        self.short = self.blank = 0
        kept = (batch for batch in map(self._without_skipped, self.cells.batches(places)) if len(batch))
        if whole and (gathered := list(kept)):
            kept = (batch for batch in [pa.concat_tables(gathered)])
        for batch, following in pairwise(chain(kept, [None])):
            if self.cells.is_laid_out:
                yield self._even(self._without_footer(batch) if following is None else batch)
            else:
                yield batch

    def _without_skipped(self, batch: Batch) -> Batch:
        lines = batch["line"].to_numpy()
        is_left = np.isin(lines, self.options.skip_lines)
        self.left_out |= dict.fromkeys(lines[is_left].tolist(), "")
        if self.cells.is_laid_out:
            is_blank = _rows_like(batch, [""] * len(self.cells.header))
            has_cells = batch["size"].to_numpy() > 1  # unlike an empty line
            is_row = is_blank & ~is_left & (has_cells | (len(self.cells.header) == 1))
            if self.options.keeps_rows:
                self.blank += int(is_row.sum())
                batch = batch.set_column(1, "size", pa.array(np.where(is_row, len(self.cells.header), batch["size"])))
                is_left |= is_blank & ~is_row
            else:
                end = len(lines) - is_blank[::-1].argmin()  # blank rows under the table need no note
                self.blank += int((is_row & has_cells)[:end].sum())
                is_left |= is_blank
            if self.options.header and len(self.cells.header) > 1:
                is_header = _rows_like(batch, self.cells.header) & ~is_blank
                self.left_out |= dict.fromkeys(lines[is_header].tolist(), "repeats the header")
                is_left |= is_header
        return batch.filter(~is_left) if is_left.any() else batch

    def _without_footer(self, batch: Batch) -> Batch:
        if self.options.keeps_rows and len(self.cells.header) == 1:  # any text at all may be a row
            return batch
        needed = {name.casefold() for name in self.options.needed if self.options.keeps_rows}
        inputs = [place for place, name in enumerate(self.cells.header) if name.strip().casefold() in needed]
        for place in range(min(_MOST_FOOTER_ROWS, len(batch) - 1)):
            (line, size, *row), above = batch[-1:].to_pylist()[0].values(), batch[:-1]
            if _is_remark(above, line, size, row):
                self.left_out[line] = f'is a remark under the table, "{shown(row)}"'
            elif _is_labelled(above, row, inputs) or (not place and _holds_sums(above, row)):
                self.left_out[line] = "holds totals"
            else:
                break
            batch = above
        return batch

    def _even(self, batch: Batch) -> Batch:
        sizes, width = batch["size"].to_numpy(), len(self.cells.header)
        short = int((sizes < width).sum())
        if (sizes > width).any():
            raise _ragged(batch.filter(sizes > width), width, "If the header is further down, pass --skip-rows N.")
        if short and not self.options.pad_rows and short < max(_HABIT_ROWS, _HABIT_SHARE * len(batch)):
            raise _ragged(batch.filter(sizes < width), width, "If only its last cells are missing, pass --pad-rows.")
        for column in batch.columns[2:]:
            if pc.max(pc.binary_length(column)).as_py() <= MOST_CELL_CHARACTERS:  # bytes are quicker to count
                continue
            if too_long := batch["line"].filter(pc.greater(pc.utf8_length(column), MOST_CELL_CHARACTERS)):
                raise InputError(
                    f"Line {too_long[0]} has a cell over the limit of {MOST_CELL_CHARACTERS:,} characters. "
                    f"Shorten it, or pass --skip-line {too_long[0]}."
                )
        self.short += short
        return batch


def _rows_like(batch: Batch, cells: Sequence[str]) -> NDArray[np.bool_]:
    """Marks the rows that equal `cells`. Each column is compared only in the rows that still match."""
    rows = None
    for column, cell in zip(batch.columns[2:], cells, strict=True):
        found = np.flatnonzero(
            pc.equal(pc.utf8_trim(column if rows is None else column.take(rows), SPACES), cell.strip(SPACES))
        )
        rows = found if rows is None else rows[found]
        if not len(rows):
            break
    return np.isin(np.arange(len(batch)), rows if rows is not None else [], kind="table")


def _is_remark(above: Batch, line: int, size: int, row: list[str]) -> bool:
    """Whether a last row names a source or counts the rows, or is a lone sentence after a gap or under numbers."""
    is_alone = len(row) > 1 and not "".join(row[1:]).strip()
    surely_data = max(len(above) - _MOST_FOOTER_ROWS, 1)
    firsts = [cell for cell in above["c0"][: min(surely_data, SAMPLE_ROWS)].to_pylist() if cell.strip()]
    follows_gap = line - above["line"][-1].as_py() > 1
    is_like_a_row = size == len(row) and all(map(str.strip, row[1:2])) and not follows_gap
    if (_REMARK.match(row[0]) and not is_like_a_row) or (is_alone and _COUNT.fullmatch(row[0])):
        return not any(_REMARK.match(cell) or _COUNT.fullmatch(cell) for cell in firsts)
    stands_apart = follows_gap and size < len(row)
    return is_alone and len(row[0].split()) > 2 and (stands_apart or all(map(is_number, firsts)))


def _is_labelled(above: Batch, row: list[str], inputs: Collection[int]) -> bool:
    """Whether a last row's only word is one such as "Total". In a model's `inputs`, "Average" is a value."""
    words = [(place, cell) for place, cell in enumerate(row) if re.match(r"\s*[^\W\d]", cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1].strip(" :")):
        return False
    place, label = words[0]  # "average" may be a category like any other
    if place in inputs and label.strip().casefold() in ("average", "mean"):
        return False
    return not pc.any(pc.equal(above[f"c{place}"], label)).as_py()


def _holds_sums(above: Batch, row: list[str]) -> bool:
    """Whether a last row holds the sums of at least half of the columns of positive numbers."""
    tried = matches = 0
    for place, cell in enumerate(row[:SAMPLE_ROWS]):
        if re.fullmatch(r" *\d+(\.\d+)? *", cell):
            early = _numbers(above[f"c{place}"][:1_000])
            if (early > 0).sum() >= _FEWEST_TERMS and not (early < 0).any():
                tried += 1
                if np.nansum(early) <= float(cell) * (1 + 1e-6):  # this spares most columns a full pass
                    matches += math.isclose(np.nansum(_numbers(above[f"c{place}"])), float(cell), rel_tol=1e-6)
    return tried > 0 and matches >= tried / 2


def _numbers(cells: Column) -> NDArray[np.float64]:
    return np.asarray(parse_numbers(cleaned(cells), Notation("number", "point")).to_numpy(zero_copy_only=False))


def _ragged(rows: Batch, width: int, way_out: str) -> InputError:
    line, size, *cells = rows[:1].to_pylist()[0].values()
    return InputError(
        f'Line {line} has {counted(size, "cell")}, but the table has {width}: "{shown(cells)}". '
        f"Correct it, or pass --skip-line {line}. {way_out}"
    )
