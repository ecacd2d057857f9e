"""Spreadsheets: xlsx, xls and ods."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from gdviz.engine.cancellation import Cancelled, checkpoint
from gdviz.errors import InputError
from gdviz.files.tables.cells import Row
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, find_layout
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.source import Piece, Plan, Source, no_numbers, piece_of
from gdviz.files.tables.table import find_name
from gdviz.files.tables.workbook_size import check_unpacked_size
from gdviz.i18n import _

_CELLS_A_PIECE = 10_000


def open_workbook(file: BinaryIO, options: ReadOptions, name: str) -> Source:
    with _explaining_damage(name):
        if zipfile.is_zipfile(file):
            check_unpacked_size(file, name)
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
