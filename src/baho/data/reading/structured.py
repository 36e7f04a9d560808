"""Parquet, JSON and Weka's ARFF: formats that declare their columns, so that no header has to be found."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from baho.data.reading.cells import Batch, Cells, Row, cell_text, in_batches, open_text
from baho.data.reading.read_options import ReadOptions, check_width
from baho.errors import InputError

_TYPED_BATCH_CELLS = 4_000_000  # 32 MB of floats

Records = Iterator[tuple[int, dict[str, object]]]
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(\S)""", re.IGNORECASE)
_CELL = re.compile(r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,]*?))\s*,""")


def parquet_cells(file: Path) -> Cells:
    with pq.ParquetFile(file) as stored:
        # pandas stores a frame's row labels as a column; they are no data.
        header = [name for name in stored.schema_arrow.names if not name.startswith("__index_level_")]
        rows = stored.metadata.num_rows
    check_width(header)
    if len(set(header)) < len(header):
        raise InputError("Two of its columns have one name. Rename one, and save it again.")

    def batches(places: Collection[int]) -> Iterator[Batch]:
        start, size = 1, min(_TYPED_BATCH_CELLS // (len(places) + 1), 2**18)
        # In nanoseconds, which are the default for INT96, the year 9999 would overflow.
        with pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us") as stored:
            for batch in stored.iter_batches(size, columns=[header[place] for place in places]):
                lines = np.arange(start, start := start + len(batch))
                yield pa.table({"line": lines} | {f"c{place}": batch[header[place]] for place in places})

    return Cells(header, batches, rows, "row", is_typed=True, is_laid_out=False)


def json_cells(file: Path, options: ReadOptions) -> Cells:
    array = _array(file, options)

    def records() -> Records:
        return _lines(file, options) if array is None else enumerate(array, 1)

    keys: dict[str, object] = {}
    count = 0
    for _, record in records():
        keys |= record
        count += 1
        check_width(keys)

    place = "line" if array is None else "object"

    def rows() -> Iterator[Row]:
        for line, record in records():
            cells = [] if line in options.skip_lines else [_text(record.get(key)) for key in keys]
            if half := _SURROGATE.search("".join([*record, *cells]) if cells else ""):
                raise InputError(
                    f"{place.title()} {line} has {half[0]!a}, which is half of a character, as when an emoji "
                    f"is cut in two. Correct it, or pass --skip-line {line}."
                )
            yield line, cells

    return Cells(list(keys), lambda _: in_batches(rows(), len(keys)), count, place, marks_text=True, is_laid_out=False)


def _array(file: Path, options: ReadOptions) -> list[dict[str, object]] | None:
    """The file's array, or the only one in its only object. None for JSON Lines."""
    with open_text(file, options.encoding) as stream:
        first = stream.readline()
        if first.strip().startswith("{") and first.strip().endswith("}") and any(not line.isspace() for line in stream):
            return None
        stream.seek(0)
        try:
            whole = json.loads(stream.read().removeprefix("\N{BYTE ORDER MARK}"))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"It is not valid JSON: {error}. Correct it, or save it again.") from None
    if isinstance(whole, dict):
        inner = [value for value in whole.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
        if len(inner) != 1 and any(isinstance(value, list | dict) for value in whole.values()):
            raise InputError('It holds no array of rows. Write one object a row, as pandas does with orient="records".')
        whole = inner[0] if inner else [whole]
    for number, record in enumerate(whole, 1):
        if not isinstance(record, dict):
            raise InputError(f'Item {number} of its array is no JSON object, such as {{"x": 1, "y": 2}}. Correct it.')
    return list(whole)


def _lines(file: Path, options: ReadOptions) -> Records:
    with open_text(file, options.encoding) as stream:
        for line, text in enumerate(stream, 1):
            if text.isspace() or line <= (options.skip_rows or 0):
                continue
            try:
                record = {} if line in options.skip_lines else json.loads(text)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f'Line {line} is no JSON object. Write one object a line, such as {{"x": 1, "y": 2}}, '
                    f"or pass --skip-line {line}."
                )
            yield line, record


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else cell_text(value)


def arff_cells(file: Path, options: ReadOptions) -> Cells:
    with open_text(file, options.encoding) as stream:
        top = [line.strip() for line in takewhile(lambda line: not line.strip().lower().startswith("@data"), stream)]
        count = sum(1 for _ in stream)
    declared = [found for line in top if (found := _ATTRIBUTE.match(line))]
    header = [found[1] or found[2] or found[3] or "" for found in declared]
    check_width(header)

    def rows() -> Iterator[Row]:
        with open_text(file, options.encoding) as stream:
            for line, text in islice(enumerate(map(str.strip, stream), 1), len(top) + 1, None):
                if text.startswith("{"):
                    raise InputError(
                        f"Line {line} is in the sparse form of ARFF. Save it in the dense form, or as CSV."
                    )
                if text and not text.startswith("%"):
                    yield line, [re.sub(r"\\(.)", r"\1", "".join(cell)) for cell in _CELL.findall(f"{text},")]

    categories = [place for place, found in enumerate(declared) if found[4] in "{sS"]
    return Cells(header, lambda _: in_batches(rows(), max(len(header), 1)), count, categories=categories)
