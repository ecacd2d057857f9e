"""Reads spreadsheets (xlsx, xls and ods) with the calamine library.

A zipped workbook's XML is scanned first, so that one too large for memory is refused before
calamine loads it.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, BinaryIO

import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from gdviz.engine import limits
from gdviz.engine.data.dataset import Reason, check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Row
from gdviz.files.tables.grid import (
    MOST_CELLS,
    Grid,
    explaining_damage,
    frame_of,
    no_numbers,
    too_large_unpacked,
)
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.table import find_name
from gdviz.i18n import _
from gdviz.progress import checkpoint

# A sheet's size so far: how many rows have content, the last such row, and the last such column.
Extent = tuple[int, int, int]

_XLSX_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_ODS_TAG = re.compile(rb"<table:table(-row|-cell|)(?=[\s>/])([^>]*)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d+)"')
_XML_CHUNK_BYTES = 1 << 19
# The names of streams in an Office 97 container: of an xlsx with a password, and of an xls.
_LOCKED_XLSX = "EncryptedPackage".encode("utf-16-le")
_XLS_STREAMS = [name.encode("utf-16-le") for name in ("Workbook", "WORKBOOK", "Book", "BOOK")]
_CELLS_PER_FRAME = 100_000  # reading can be cancelled between two frames


def check_unpacked_size(file: BinaryIO, name: str) -> None:
    """Raise InputError if a zipped workbook would be too large once it is unpacked and loaded."""
    with zipfile.ZipFile(file) as archive:
        for part in archive.infolist():
            if part.file_size > limits.TABLE_BYTES:
                raise too_large_unpacked(name)
            is_ods = part.filename == "content.xml"
            if is_ods or "worksheets/" in part.filename:
                with archive.open(part) as xml:
                    for rows, height, width in (_ods_extents if is_ods else _xlsx_extents)(xml):
                        check_size(rows - SAMPLE_ROWS, 1)
                        if height * width > MOST_CELLS:  # calamine allocates them all
                            raise too_large_unpacked(name)


def _matches(pattern: re.Pattern[bytes], xml: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Yield the pattern's matches in the XML, a list for each chunk. No tag is cut in two."""
    rest = b""
    while chunk := xml.read(_XML_CHUNK_BYTES):
        checkpoint()
        whole_tags, end, rest = (rest + chunk).rpartition(b">")
        if found := pattern.findall(whole_tags + end):
            yield found


def _xlsx_extents(xml: IO[bytes]) -> Iterator[Extent]:
    """Yield the growing extent of an xlsx sheet as its XML is read."""
    rows = width = 0
    counted: set[bytes] = set()
    for cells in _matches(_XLSX_FILLED_CELL, xml):
        letters, numbers = map(set, zip(*cells, strict=True))
        rows, counted = rows + len(numbers - counted), numbers
        width = max(width, *map(_column_number, letters))
        yield rows, max(map(int, numbers)), width


def _column_number(letters: bytes) -> int:
    """The number of a spreadsheet's column from its letters: A is 1, and AA is 27."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _ods_extents(xml: IO[bytes]) -> Iterator[Extent]:
    """Yield the growing extent of each sheet in an ods file as its XML is read."""
    rows = uncounted = height = width = column = 0
    for tags in _matches(_ODS_TAG, xml):
        for kind, attributes in tags:
            found = _ODS_REPEATS.search(attributes)
            repeats = int(found[1]) if found else 1
            if kind == b"-row":
                height, uncounted, column = height + repeats, repeats, 0
            elif kind == b"-cell":
                column += repeats
                if b"value-type" in attributes:
                    rows, uncounted, width = rows + uncounted, 0, max(width, column)
                    yield rows, height, width
            else:  # a new sheet starts
                rows = height = width = 0


def open_workbook(content: bytes, wanted_sheet: str | None, name: str) -> Grid:
    """Open one sheet of a workbook as a Grid: the one asked for, or else the likeliest."""
    locked = _("{name} is protected by a password. Save a copy without one.").format(name=name)
    damaged = _("{name} is a damaged workbook. Save it again, as xlsx or CSV.")
    damaged = damaged.format(name=name)
    is_zipped = content.startswith(b"PK")
    if not is_zipped and _LOCKED_XLSX in content:  # calamine sees this only in a named file
        raise InputError(locked)
    if not is_zipped and not any(stream in content for stream in _XLS_STREAMS):
        message = _(
            "{name} is an Office file that holds no workbook. Save its table as xlsx or CSV."
        )
        raise InputError(message.format(name=name))
    with explaining_damage(damaged):
        if is_zipped:
            check_unpacked_size(io.BytesIO(content), name)
        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        except PasswordError:
            raise InputError(locked) from None
        sheet, layout = _choose_sheet(book, wanted_sheet, name)

    left_out: dict[int, Reason] = {}

    def frames() -> Iterator[pd.DataFrame]:  # read_excel could not be cancelled
        rows = islice(enumerate(_sheet_rows(sheet), start=1), layout.start, None)
        with explaining_damage(damaged):
            while some := dict(islice(rows, _CELLS_PER_FRAME // layout.width + 1)):
                yield frame_of(some, layout, left_out)

    used = {"sheet": sheet.name}
    return Grid(
        layout, frames(), sheet.total_height + 1, used, tuple(book.sheet_names), left_out=left_out
    )


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, name: str
) -> tuple[CalamineSheet, Layout]:
    """The sheet that was asked for, or else the likeliest one, and its layout.

    That is the first with two columns of values, or failing that with one. Hidden sheets come last.
    """
    if wanted is None:
        hidden = [sheet.visible != SheetVisibleEnum.Visible for sheet in book.sheets_metadata]
        indices = sorted(range(len(hidden)), key=hidden.__getitem__)
    elif (index := find_name(book.sheet_names, wanted)) is not None:
        indices = [index]
    else:
        message = _('There is no sheet "{wanted}". The sheets are: {names}.')
        raise InputError(message.format(wanted=wanted, names=", ".join(book.sheet_names)))
    found = None
    for index in indices:
        checkpoint()
        sheet = book.get_sheet_by_index(index, load_merged_cells=False)
        if layout := find_layout(list(islice(_sheet_rows(sheet), SAMPLE_ROWS))):
            if len(layout.value_columns) > 1:
                return sheet, layout
            found = found or (sheet, layout)
    if not found:
        raise no_numbers(name)
    return found


def _sheet_rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Yield the sheet's rows, with every cell that is not a float turned into text."""
    for row in sheet.iter_rows() if sheet.height else ():
        yield [cell if isinstance(cell, float) else str(cell) for cell in row]
