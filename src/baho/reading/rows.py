"""Rows of text cells: what delimited text, workbooks and JSON Lines all become."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from baho.errors import InputError

Row = tuple[int, list[str]]  # the line that it starts on, and its cells
Batch = Any  # an Arrow table of such rows, with the columns "line" and "cells"

_BATCH_CELLS = 500_000
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def batch_of(lines: Any, cells: Any) -> Batch:
    return pa.table({"line": pa.array(lines, pa.int64()), "cells": pa.array(cells, pa.list_(pa.string()))})


def in_batches(rows: Iterable[Row]) -> Iterator[Batch]:
    lines, cells, size = [], [], 0
    for line, row in rows:
        lines.append(line)
        cells.append(row)
        size += len(row) + 1
        if size >= _BATCH_CELLS:
            yield batch_of(lines, cells)
            lines, cells, size = [], [], 0
    yield batch_of(lines, cells)


def cell_text(value: object) -> str:
    """A typed value as text that can be read back in one way only."""
    if isinstance(value, float):
        text = repr(value).removesuffix(".0")
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    return "" if value is None else str(value)


@contextmanager
def open_text(file: Path, encoding: str) -> Iterator[TextIO]:
    try:
        stream = file.open(encoding=encoding)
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
