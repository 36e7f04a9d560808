"""From a path, a pipe or a compressed file to its cells. The content tells the format, and not the name."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import IO

from baho.data.reading.cells import Cells
from baho.data.reading.delimited import delimited_cells
from baho.data.reading.read_options import ReadOptions, check_unpacked_size
from baho.data.reading.structured import arff_cells, json_cells, parquet_cells
from baho.data.reading.workbook import workbook_cells
from baho.errors import InputError, suggest

_SMALL_BYTES = 1_000_000  # even a workbook of this size opens in well under a second
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*["}]')
_REMARKS_ABOVE = re.compile(rb"(\s*(```|//)[^\n]*\n)+")  # a code fence or a comment
_ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*+@relation\s")


def _only_member(file: Path) -> IO[bytes]:
    with zipfile.ZipFile(file) as archive:
        files = [name for name in archive.namelist() if not re.search(r"(^|/)(__MACOSX/|\.)|/$", name)]
        tables = [
            name for name in files if not re.search(r"(?i)readme|licen[sc]e|\.(md|pdf|names|html?)$", name)
        ] or files
        if len(tables) != 1:
            raise InputError(
                f"It is an archive of {len(tables)} files, such as {', '.join(tables[:3])}. Unpack the one to read."
            )
        return archive.open(tables[0])


def _is_workbook(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


_OPENERS: dict[bytes, Callable[[Path], IO[bytes] | BufferedIOBase]] = {
    rb"PK\x03\x04": _only_member,
    rb"\x1f\x8b": gzip.GzipFile,
    rb"BZh\d1AY&SY": bz2.BZ2File,
    rb"\xfd7zXZ": lzma.LZMAFile,
}


def plain_file(path: Path, scratch: Path) -> Path:
    file = _regular_file(path, scratch / "piped")
    for signature, opener in _OPENERS.items():
        if re.match(signature, _first_bytes(file)) and not (opener is _only_member and _is_workbook(file)):
            try:
                with opener(file) as packed, (scratch / "unpacked").open("wb") as unpacked:
                    while block := packed.read(1 << 22):
                        unpacked.write(block)
                        check_unpacked_size(unpacked.tell(), file)
            except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
                raise InputError(f"The compressed file is damaged ({error}). Copy or download it again.") from None
            return scratch / "unpacked"
    return file


def has_header_at_hand(path: Path) -> bool:
    """False for a pipe, which gives its bytes once, and for a large file that must be read whole to find the header."""
    if path == Path("-") or not path.is_file():
        return False
    start = _first_bytes(path)
    is_packed = any(re.match(signature, start) for signature in _OPENERS)
    is_read_whole = is_packed or start.startswith(_WORKBOOK) or _JSON.match(start) or _ARFF.match(start)
    return not is_read_whole or path.stat().st_size <= _SMALL_BYTES


def _first_bytes(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1 << 16)


def _regular_file(path: Path, copy: Path) -> Path:
    if path == Path("-") or path.is_fifo():
        with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as pipe, copy.open("wb") as sink:
            shutil.copyfileobj(pipe, sink)
        return copy
    if not path.exists():
        nearby = sorted(file.name for file in path.parent.glob("*") if file.is_file())
        raise InputError(f"There is no such file. {suggest(path.name, nearby) if nearby else 'Check the path.'}")
    if not path.is_file():
        raise InputError("It is a folder or a device. Name a file.")
    return path


def load_cells(file: Path, options: ReadOptions) -> Cells:
    start = _first_bytes(file)
    if start.startswith(_WORKBOOK):
        return workbook_cells(file, options)
    if options.sheet is not None:
        raise InputError("It is no workbook, so it has no sheets. Leave out --sheet.")
    if start.startswith(b"PAR1\x15"):
        return parquet_cells(file)
    if start.startswith(b"ARROW1\0\0"):
        raise InputError("It is a Feather file, which baho does not read. Save it as Parquet or as CSV.")
    if _JSON.match(start):
        return json_cells(file, options)
    if (remarks := _REMARKS_ABOVE.match(start)) and _JSON.match(start, remarks.end()):
        raise InputError("It starts with a comment or a code fence, which JSON does not allow. Delete those lines.")
    return arff_cells(file, options) if _ARFF.match(start) else delimited_cells(file, options)
