"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from gdviz.engine import limits
from gdviz.engine.cancellation import Cancelled, checkpoint
from gdviz.engine.data import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Row
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.source import Piece, Plan, Source, no_numbers, piece_of
from gdviz.files.tables.table import find_name
from gdviz.i18n import _

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_MOST_CELLS = 12_000_000  # calamine allots 32 bytes to each cell of a sheet's bounding box
_CELLS_A_PIECE = 10_000


def open_workbook(file: BinaryIO, options: ReadOptions, name: str) -> Source:
    with _explaining_damage(name):
        if zipfile.is_zipfile(file):
            _check_unpacked_size(file, name)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheet, layout = _choose_sheet(book, options.sheet, name)
    rows = islice(enumerate(_rows(sheet), start=1), layout.start, None)
    line = 0

    def pieces(plan: Callable[[], Plan]) -> Iterator[Piece]:
        nonlocal line
        with _explaining_damage(name):
            while numbered := list(islice(rows, _CELLS_A_PIECE // layout.width + 1)):
                line = numbered[-1][0]
                yield piece_of(numbered, layout)

    used = replace(options, sheet=sheet.name, encoding=None, separator=None)
    height = sheet.total_height + 1
    return Source(layout, used, tuple(book.sheet_names), pieces, lambda: line / height)


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, Cancelled, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except PasswordError:
        message = _("{name} is protected by a password. Save a copy without one.")
        raise InputError(message.format(name=name)) from None
    except BaseException as error:  # a panic in calamine is no Exception
        message = _("{name} is a damaged workbook, or not a workbook. Save it as xlsx or CSV.")
        raise InputError(message.format(name=name)) from error


def _check_unpacked_size(file: BinaryIO, name: str) -> None:
    """Refuse an oversized workbook before calamine loads a whole sheet into memory."""
    message = _("{name} is too large once unpacked. Save just the table, as CSV.")
    too_large = InputError(message.format(name=name))
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".bin"))]
        if max((part.file_size for part in parts), default=0) > limits.TABLE_BYTES:
            raise too_large
        for part in (part for part in parts if "worksheets/" in part.filename):
            filled_rows = width = 0
            counted: set[bytes] = set()
            with archive.open(part) as xml:
                while chunk := xml.read(1 << 19):
                    checkpoint()
                    if not (cells := _FILLED_CELL.findall(chunk)):
                        continue
                    letters, rows = map(set, zip(*cells, strict=True))
                    filled_rows, counted = filled_rows + len(rows - counted), rows
                    check_size(filled_rows - SAMPLE_ROWS, 1)
                    width = max(width, *map(_column_number, letters))
                    if width * max(map(int, rows)) > _MOST_CELLS:
                        raise too_large


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, name: str
) -> tuple[CalamineSheet, Layout]:
    """The sheet asked for, or else the first with two columns of numbers, hidden ones last."""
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
        if layout := find_layout(list(islice(_rows(sheet), SAMPLE_ROWS))):
            if len(layout.value_columns) > 1:
                return sheet, layout
            found = found or (sheet, layout)
    if not found:
        raise no_numbers(name)
    return found


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for row in sheet.iter_rows() if sheet.height else ():
        yield [cell if isinstance(cell, float) else str(cell) for cell in row]
