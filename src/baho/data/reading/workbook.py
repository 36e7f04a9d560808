"""Excel and OpenDocument workbooks."""

import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from baho.data.reading.cells import Batch, Cells, Row, cell_text, in_batches
from baho.data.reading.layout import SAMPLE_ROWS, find_header
from baho.data.reading.read_options import MOST_SHEET_CELLS, ReadOptions, check_unpacked_size
from baho.errors import InputError, suggest

_COVER_ROWS = 30  # a longer sheet is a table, however large the next one is


def workbook_cells(file: Path, options: ReadOptions) -> Cells:
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_unpacked_size(sum(member.file_size for member in archive.infolist()), file)
                _check_extents(archive)
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        sheet = _likeliest(book, options) if options.sheet is None else _named(book, options.sheet)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"It cannot be read as a workbook ({error}). Save it again as .xlsx.") from None
    others = ", ".join(f'"{name}"' for name in book.sheet_names if name != sheet.name)
    header = find_header(_rows(sheet), options)
    if others and options.sheet is None:
        header.notes.insert(0, f'Sheet "{sheet.name}" was read; --sheet reads another: {others}.')

    def batches(_: Collection[int]) -> Iterator[Batch]:
        return in_batches(islice(_rows(sheet), header.first_line - 1, None), len(header.names))

    return Cells(header.names, batches, sheet.height, "row", marks_text=True, notes=header.notes)


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Yields a sheet's rows as text. A cell that is merged down some rows is repeated in each."""
    merged, left = defaultdict(list), (sheet.start or (0, 0))[1]
    for (top, column), (bottom, _) in _merged_ranges(sheet):
        for row in range(top + 1, min(bottom + 1, sheet.total_height + 1)):
            merged[row].append(column - left)
    above: list[str] = []
    for number, cells in enumerate(sheet.iter_rows() if sheet.height else ()):
        texts = [cell_text(cell) for cell in cells]
        for column in merged.get(number, ()):
            if 0 <= column < len(above):
                texts[column] = above[column]
        yield number + 1, (above := texts)


def _likeliest(book: CalamineWorkbook, options: ReadOptions) -> CalamineSheet:
    """The first visible sheet that has the columns needed, and is no cover: a few lines before a far larger table."""
    shown = (
        each
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    )
    sheets = [sheet for each in shown if (sheet := _sheet(book, each.name)).height > 1 and sheet.width > 1]
    needed = {name.casefold() for name in options.needed}
    fitting = [
        s
        for s in sheets
        if needed <= {cell.strip().casefold() for _, row in islice(_rows(s), SAMPLE_ROWS) for cell in row}
    ]
    tallest = max((sheet.height for sheet in fitting or sheets), default=0)
    tables = (sheet for sheet in fitting or sheets if sheet.height > _COVER_ROWS or 3 * sheet.height > tallest)
    return next(tables, None) or _sheet(book, book.sheet_names[0])


def _check_extents(archive: zipfile.ZipFile) -> None:
    """Refuses a sheet with a value in a far corner, since calamine holds the whole rectangle in memory."""
    for member in archive.namelist():
        with archive.open(member) as part:
            corners = re.findall(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', text := part.read(4096))
            if corners and _area(corners) > MOST_SHEET_CELLS:
                corners = re.findall(rb'<c [^>]*?r="([A-Z]+)([0-9]+)"[^>]*(?<!/)><[^/]', text + part.read())
        if corners and _area(corners) > MOST_SHEET_CELLS:
            raise InputError(
                f"A sheet reaches to cell {b''.join(corners[-1]).decode()}, over the limit of "
                f"{MOST_SHEET_CELLS:,} cells. "
                "Delete the rows and columns beyond the table, or save it as CSV."
            )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    letters = max((column for column, _ in cells), key=lambda column: (len(column), column))
    width = sum((code - ord("@")) * 26**place for place, code in enumerate(letters[::-1]))
    return width * max(int(row) for _, row in cells)


def _named(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.casefold() == wanted.casefold():
            return _sheet(book, name)
    raise InputError(f'There is no sheet "{wanted}". {suggest(wanted, book.sheet_names)}')
