"""CSV, TSV and their kin. Arrow splits each block that is clean, and Python's strict reader any other."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from importlib.util import find_spec, module_from_spec
from io import StringIO
from itertools import chain, islice
from math import inf
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from baho.data.reading.cells import Batch, Cells, Row, any_match, batch_of, in_batches, open_text
from baho.data.reading.layout import SAMPLE_ROWS, find_header
from baho.data.reading.read_options import MOST_CELL_CHARACTERS, MOST_LINE_CHARACTERS, ReadOptions
from baho.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

# On a tie the earlier wins: commas also stand inside numbers and sentences.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"  # a control character that no text holds, so that each line is one cell
_BLOCK_CHARACTERS, _SAMPLE_CHARACTERS = 1 << 23, 1 << 18  # they bound memory, and change no result
_PIECE_CHARACTERS = 1 << 16  # decoded at a time. Copies of a whole block would each take fresh memory, which is slow


@cache
def strict_csv() -> ModuleType:
    """A copy of the csv module's core, whose limit on a cell can be raised without raising it for the whole process."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(2 * MOST_LINE_CHARACTERS)
    return module


def delimited_cells(file: Path, options: ReadOptions) -> Cells:
    with open_text(file, options.encoding) as stream:
        skipped = sum(1 for _ in islice(stream, options.skip_rows or 0))
        sample = _next_block(stream, _SAMPLE_CHARACTERS).decode()
        separator = _find_separator(sample, options)
        header = find_header(
            _split(chain(StringIO(sample, newline=""), stream), separator, options, skipped + 1), options
        )
    width = len(header.names)

    def batches(_: Collection[int]) -> Iterator[Batch]:
        with open_text(file, options.encoding) as stream:
            line = 1 + sum(1 for _ in islice(stream, header.first_line - 1))
            while block := _next_block(stream, _BLOCK_CHARACTERS):
                if header.usual == width and (batch := _if_clean(block, separator, options, width, line)):
                    yield batch
                    line += len(batch)
                    continue
                lines = StringIO(block.decode(), newline="").readlines()
                rows = list(_split(chain(lines, stream), separator, options, line, len(lines)))
                _refuse_stray_quotes(rows, separator, width)
                yield from in_batches(rows, width, header.usual)
                line = rows[-1][0] + 1 + _breaks(",".join(rows[-1][1]))

    rows = file.stat().st_size * (sample.count("\n") + 1) // max(len(sample.encode()), 1)
    return Cells(header.names, batches, rows, separator=separator, notes=header.notes)


def _find_separator(sample: str, options: ReadOptions) -> str:
    """The separator that cuts most of the first rows into the same number of cells."""
    if options.separator is not None:
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator, options.separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise InputError(f'--separator takes one character, "tab" or "space", not "{options.separator}".')
        return separator
    if declared := re.match(r'"?sep=([^"\r\n])"?[\r\n]', sample):
        return declared[1]
    lines = list(islice(StringIO(sample, newline=""), 2 * SAMPLE_ROWS))
    top = next((line.strip().strip('"') for line in lines if line.strip()), "")
    if {name.casefold() for name in options.needed} == {top.casefold()}:
        return _NO_SEPARATOR

    def evenness(separator: str) -> tuple[float, int]:
        widths = [len(row) for row in _reader(lines, separator, options, strict=False) if row]
        width, rows = next(iter(Counter(width for width in widths if width > 1).most_common()), (1, 0))
        return rows / max(len(widths) - (separator == " "), 1), width  # R writes no name over the row names

    best = max(_SEPARATORS, key=lambda separator: evenness(separator)[0])
    (share, width), (spaced, words) = evenness(best), evenness(" ")
    is_aligned = (
        best == "\t" and words > width and all(re.search(r"\d  +[-\d?]", line) for line in lines[1:] if line.strip())
    )
    # R quotes its text, in which commas may part most rows alike.
    if spaced >= 1 and (share < 0.5 or is_aligned or ('"' in sample and share < 1)):
        return " "
    if share < 0.5 and options.header and len(options.needed) < 2 and set(top).isdisjoint(_SEPARATORS):
        return _NO_SEPARATOR
    return best if share else ","


def _reader(lines: Iterable[str], separator: str, options: ReadOptions, *, strict: bool) -> "Reader":
    lines = (line.replace("\t", " ").strip() + "\n" for line in lines) if separator == " " else lines
    quoting = csv.QUOTE_MINIMAL if options.quotes else csv.QUOTE_NONE
    reader: Callable[..., Reader] = strict_csv().reader
    return reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, quoting=quoting)


def _split(lines: Iterable[str], separator: str, options: ReadOptions, first: int, most: float = inf) -> Iterator[Row]:
    """The rows that start in the first `most` lines. The last may run on, inside quotes."""
    reader = _reader(lines, separator, options, strict=True)
    while (read := reader.line_num) < most:
        try:
            yield first + read, next(reader)
        except StopIteration:
            return
        except strict_csv().Error:
            raise InputError(
                f"Line {first + read} opens a quote that does not close at the end of a cell. Put the whole cell in "
                'quotes, and write each quote inside it twice: "5"" nail". '
                "If quotes are plain text here, pass --no-quotes."
            ) from None


def _if_clean(block: bytearray, separator: str, options: ReadOptions, width: int, line: int) -> Batch | None:
    """Splits a block with Arrow. None unless each line is one row, with quotes that both readers treat alike."""
    if not separator.isascii() or separator == " " or block.startswith(BOM_UTF8):
        return None
    if options.quotes and b'"' in block:
        edge = rf"\x{ord(separator):02x}\r\n"
        if block.count(b'"') % 2 or any_match(pa.array([block]), rf'(^|[{edge}])( +"|"([^"]|"")*"[^"{edge}])'):
            return None
    names = [f"c{place}" for place in range(width)]
    try:
        table = pa.csv.read_csv(
            pa.py_buffer(block),
            pa.csv.ReadOptions(column_names=names, block_size=1 << 21),
            pa.csv.ParseOptions(delimiter=separator, quote_char='"' if options.quotes else False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")) + (not block.endswith(b"\n")):
        return None
    return batch_of(np.arange(line, line + len(table)), np.full(len(table), width), table.columns)


def _refuse_stray_quotes(rows: list[Row], separator: str, width: int) -> None:
    """Refuses a cell that is really the rows between two stray quotes: most of its lines are as wide as a row.

    An address may look so by chance. Hence it takes a tab or three other separators, in half of all cells with breaks.
    """
    spanning = [
        (line, separator.join(cells)) for line, cells in rows if any("\n" in cell or "\r" in cell for cell in cells)
    ]
    swallowing = [
        (line, line + _breaks(text))
        for line, text in spanning
        if _breaks(text) * (width - 1) >= (1 if separator == "\t" else 3)
        and np.mean([part.count(separator) == width - 1 for part in text.splitlines()]) > 0.8
    ]
    if swallowing and 2 * len(swallowing) >= len(spanning):
        raise InputError(
            "A quote opens on line {} and closes on line {}, and all between looks like rows. ".format(*swallowing[0])
            + "If quotes are plain text here, pass --no-quotes; or else correct those two lines."
        )


def _breaks(text: str) -> int:
    return len(re.findall(r"\r\n?|\n", text))


def _next_block(stream: TextIO, size: int) -> bytearray:
    """The next `size` characters and the rest of their last line, in UTF-8."""
    block = bytearray()
    for start in range(0, size, _PIECE_CHARACTERS):
        block += stream.read(min(_PIECE_CHARACTERS, size - start)).encode()
    rest = stream.readline(MOST_LINE_CHARACTERS)
    if len(rest) == MOST_LINE_CHARACTERS:
        raise InputError(
            f"A line is over the limit of {MOST_LINE_CHARACTERS:,} characters, "
            f"and a cell may hold {MOST_CELL_CHARACTERS:,}. Check that the file is a table."
        )
    block += rest.encode()
    return block
