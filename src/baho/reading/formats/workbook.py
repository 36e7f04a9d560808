"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from baho.errors import InputError, suggest
from baho.reading.options import MOST_SHEET_CELLS
from baho.reading.rows import Batch, cell_text, in_batches
from baho.reading.unpacking import check_unpacked_size


def workbook_rows(file: Path, wanted: str | None) -> tuple[Iterator[Batch], list[str]]:
    """The rows of one sheet, and a note where baho had to choose the sheet."""
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(sum(member.file_size for member in archive.infolist()), file)
                _check_extents(archive)
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _first_table(book) if wanted is None else _named(book, wanted)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"It cannot be read as a workbook ({error}). Save it again as .xlsx, or unpack it if it is an archive."
        ) from None
    others = ", ".join(f'"{name}"' for name in book.sheet_names if name != sheet.name)
    notes = [f'Sheet "{sheet.name}" was read; --sheet reads another: {others}.'] if others and wanted is None else []
    rows = sheet.iter_rows() if sheet.height else ()
    return in_batches((line, [cell_text(cell) for cell in row]) for line, row in enumerate(rows, 1)), notes


def _check_extents(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one cell in its far corner would use up the memory."""
    for member in archive.namelist():
        with archive.open(member) as part:
            corner = re.search(r'<dimension ref="\w+:(([A-Z]+)([0-9]+))"', part.read(4096).decode("latin-1"))
        if corner:
            width = sum((ord(letter) - ord("@")) * 26**place for place, letter in enumerate(reversed(corner[2])))
            if width * int(corner[3]) > MOST_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {corner[1]}, over the limit of {MOST_SHEET_CELLS:,} cells. "
                    "Delete the rows and columns beyond the table, or save it as CSV."
                )


def _named(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.casefold() == wanted.casefold():
            return book.get_sheet_by_name(name)
    raise InputError(f'There is no sheet "{wanted}". {suggest(wanted, book.sheet_names)}')


def _first_table(book: CalamineWorkbook) -> CalamineSheet:
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name)
            if sheet.height > 1 and sheet.width > 1:
                return sheet
    return book.get_sheet_by_index(0)
