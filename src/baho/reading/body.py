"""Which rows under the header are data. Each of the others is left out for a reason, or stops the reading."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from baho.errors import InputError
from baho.reading.cells import Batch, Cells, Column
from baho.reading.header import SAMPLE_ROWS, shown
from baho.reading.names import is_number
from baho.reading.numbers import parse_numbers
from baho.reading.options import MOST_CELL_CHARACTERS, Notation, ReadOptions
from baho.reading.text import SPACES, cleaned
from baho.report.numbers import counted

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
