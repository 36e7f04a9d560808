"""One file for each file format. The content tells them apart, and not the name."""

import re
from pathlib import Path

from baho.errors import InputError
from baho.reading.cells import Cells
from baho.reading.formats.arff import arff_cells
from baho.reading.formats.delimited import delimited_cells
from baho.reading.formats.parquet import parquet_cells
from baho.reading.formats.records import json_cells
from baho.reading.formats.workbook import workbook_cells
from baho.reading.options import ReadOptions
from baho.reading.unpacking import first_bytes

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*["}]')
_REMARKS_ABOVE = re.compile(rb"(\s*(```|//)[^\n]*\n)+")  # a code fence or a comment
_ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*+@relation\s")


def load_cells(file: Path, options: ReadOptions) -> Cells:
    start = first_bytes(file)
    if start.startswith(_WORKBOOK):
        return workbook_cells(file, options)
    if options.sheet is not None:
        raise InputError("It is no workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(b"PAR1\x15"):
        return parquet_cells(file)
    if _JSON.match(start):
        return json_cells(file, options)
    if (remarks := _REMARKS_ABOVE.match(start)) and _JSON.match(start, remarks.end()):
        raise InputError("It starts with a comment or a code fence, which JSON does not allow. Delete those lines.")
    return arff_cells(file, options) if _ARFF.match(start) else delimited_cells(file, options)
