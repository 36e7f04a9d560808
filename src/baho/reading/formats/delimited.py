"""CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from baho.errors import InputError
from baho.reading.options import MOST_CELL_CHARACTERS, MOST_LINE_CHARACTERS, ReadOptions
from baho.reading.rows import Batch, Row, batch_of, in_batches, open_text

# On a tie the earlier wins: commas also stand inside numbers and sentences.
_SEPARATORS = "\t;|,"
_BLOCK_CHARACTERS = 1 << 22
_SAMPLE_ROWS = 200


def find_separator(file: Path, options: ReadOptions) -> str:
    """The separator that cuts most of the first rows into the same number of cells."""
    if options.separator is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f'--separator takes one character, "tab" or "space", not "{options.separator}".')
        return separator
    with open_text(file, options.encoding) as stream:
        sample = _next_block(stream).split("\n", options.skip_rows or 0)[-1]
    if declared := re.match(r'"?sep=([^"\n])"?\n', sample):
        return declared[1]
    best = max(_SEPARATORS, key=lambda separator: _even_rows(sample, separator))
    if _even_rows(sample, best):
        return best
    return " " if _even_rows(sample, " ") == len(_widths(sample, " ")) else ","


def delimited_rows(file: Path, separator: str, options: ReadOptions) -> Iterator[Batch]:
    with open_text(file, options.encoding) as stream:
        line = 1 + sum(1 for _ in islice(stream, options.skip_rows or 0))
        while block := _next_block(stream):
            if '"' in block or separator == " ":
                rows = _QuotedRows(block, stream, separator, line)
                yield from in_batches(rows)
                line = rows.next_line
            else:  # Without quotes a line is a row, and Arrow splits several times as fast.
                lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").flatten()
                yield batch_of(np.arange(line, line + len(lines)), pc.split_pattern(lines, separator))
                line += len(lines)


class _QuotedRows:
    """The rows that start in a block. The last may run on into the stream, inside quotes."""

    def __init__(self, block: str, stream: TextIO, separator: str, first_line: int) -> None:
        csv.field_size_limit(MOST_LINE_CHARACTERS)
        lines = StringIO(block).readlines()
        self._reader = csv.reader(chain(lines, stream), delimiter=separator, skipinitialspace=True, strict=True)
        self._first_line, self._end = first_line, first_line + len(lines)
        self.next_line = first_line

    def __iter__(self) -> Iterator[Row]:
        try:
            while self.next_line < self._end:
                yield self.next_line, next(self._reader)
                self.next_line = self._first_line + self._reader.line_num
        except csv.Error:
            raise InputError(
                f"Line {self.next_line} opens a quote that does not close at the end of a cell. "
                'Put the whole cell in quotes, and write each quote inside it twice: "5"" nail".'
            ) from None


def _next_block(stream: TextIO) -> str:
    block = stream.read(_BLOCK_CHARACTERS)
    rest = stream.readline(MOST_LINE_CHARACTERS)
    if len(rest) == MOST_LINE_CHARACTERS:
        raise InputError(
            f"A line is over the limit of {MOST_LINE_CHARACTERS:,} characters, "
            f"and a cell may hold {MOST_CELL_CHARACTERS:,}. Check that the file is a table."
        )
    return block + rest


def _widths(sample: str, separator: str) -> list[int]:
    csv.field_size_limit(len(sample) + MOST_CELL_CHARACTERS)
    rows = csv.reader(StringIO(sample), delimiter=separator, skipinitialspace=True)
    return [len(row) for row in islice(rows, _SAMPLE_ROWS) if row]


def _even_rows(sample: str, separator: str) -> int:
    return max(Counter(width for width in _widths(sample, separator) if width > 1).values(), default=0)
