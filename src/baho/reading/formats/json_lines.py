"""JSON Lines: one object a line, whose keys are the columns."""

import json
from collections.abc import Iterator
from pathlib import Path

from baho.errors import InputError
from baho.reading.options import MOST_COLUMNS, ReadOptions
from baho.reading.rows import Batch, cell_text, in_batches, open_text


def json_rows(file: Path, options: ReadOptions) -> tuple[list[str], Iterator[Batch]]:
    """Every key, in the order of first use, and the rows."""
    keys: dict[str, object] = {}
    for _, record in _records(file, options):
        keys |= record
        if len(keys) > MOST_COLUMNS:
            break
    rows = ((line, [_text(record.get(key)) for key in keys]) for line, record in _records(file, options))
    return list(keys), in_batches(rows)


def _records(file: Path, options: ReadOptions) -> Iterator[tuple[int, dict[str, object]]]:
    with open_text(file, options.encoding) as stream:
        for line, text in enumerate(stream, 1):
            if text.isspace() or line <= (options.skip_rows or 0) or line in options.skip_lines:
                continue
            try:
                record = json.loads(text)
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
