"""Weka's ARFF files, as OpenML offers them."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path

from baho.errors import InputError
from baho.reading.cells import Cells, Row, in_batches, open_text
from baho.reading.options import ReadOptions, check_width

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(\S)""", re.IGNORECASE)
_CELL = re.compile(r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^,]*?))\s*,""")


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
