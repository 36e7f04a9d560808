"""JSON: objects whose keys are the columns, one a line or all in one array."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from baho.errors import InputError
from baho.reading.cells import Cells, Row, cell_text, in_batches, open_text
from baho.reading.options import ReadOptions, check_width

Records = Iterator[tuple[int, dict[str, object]]]
_SURROGATE = re.compile(r"[\ud800-\udfff]")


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
