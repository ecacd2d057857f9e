"""Opens a file as text or as a workbook, and gathers its pieces into a table."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from gdviz.engine import limits
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data import Array, check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, Row, is_blank, kind_of, text_of
from gdviz.files.tables.columns import Column
from gdviz.files.tables.layout import SAMPLE_ROWS
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.source import Piece, Plan, Source, no_numbers
from gdviz.files.tables.table import Table, Values
from gdviz.files.tables.text import open_text
from gdviz.i18n import _

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PREVIEW_ROWS = 50


def read(
    origin: Path | bytes, options: ReadOptions, name: str, progress: Callable[[float], None]
) -> Table:
    name = name or (_("The pasted text") if isinstance(origin, bytes) else origin.name or ".")
    try:
        with _open_file(origin, name) as file:
            source = _open_source(file, options, name, pasted=isinstance(origin, bytes))
            gathered = _Gatherer(source)
            for piece in source.pieces(gathered.plan):
                checkpoint()
                gathered.add(piece)
                progress(min(source.share_read(), 1))
    except FileNotFoundError:
        raise InputError(_("The file {name} does not exist.").format(name=origin)) from None
    except OSError as error:
        message = _("{name} cannot be read: {reason}.")
        raise InputError(message.format(name=name, reason=error.strerror or error)) from None
    except UnicodeError:
        message = _("{name} is not text in that encoding. Check --encoding.")
        raise InputError(message.format(name=name)) from None
    return gathered.table(name)


def _open_file(origin: Path | bytes, name: str) -> BinaryIO:
    if isinstance(origin, bytes):
        return io.BytesIO(origin)
    if "\0" in str(origin):
        raise FileNotFoundError
    if origin.is_dir():
        raise InputError(_("{name} is a folder. Choose a file in it.").format(name=name))
    if origin.is_file():
        return origin.open("rb")
    with origin.open("rb") as pipe:  # it can be read only once
        return io.BytesIO(pipe.read(limits.TABLE_BYTES + 1))


def _open_source(file: BinaryIO, options: ReadOptions, name: str, pasted: bool) -> Source:
    signature, size = file.read(4), file.seek(0, io.SEEK_END)
    file.seek(0)
    if size > limits.TABLE_BYTES:
        message = _("{name} is larger than {limit} MB, the limit. Use a sample of it.")
        raise InputError(message.format(name=name, limit=limits.TABLE_BYTES // 1_000_000))
    if signature in _WORKBOOK_SIGNATURES:
        from gdviz.files.tables.workbook import open_workbook

        return open_workbook(file, options, name)
    return open_text(file, size, replace(options, encoding="utf-8") if pasted else options, name)


class _Gatherer:
    def __init__(self, source: Source) -> None:
        self.source = source
        options = source.options
        self.columns = {
            index: Column(True, options.date_order)
            if kind is Kind.DATE
            else Column(False, options.decimal)
            for index, kind in enumerate(source.layout.kinds)
            if kind is not Kind.WORDS
        }
        self.preview: list[list[str]] = []
        self.lines: list[Array] = []
        self.rows = 0
        self.end = 0  # how many of the rows come before the footer
        self.planned: Plan | None = None

    def conventions(self) -> dict[int, str | None]:
        usual = {c.possible[0] for c in self.columns.values() if len(c.possible) == 1}
        # Semicolons are the sign of a place where 1.234 is more than a thousand.
        point_by_default = self.source.options.separator != ";"
        return {i: c.convention(usual, point_by_default) for i, c in self.columns.items()}

    def plan(self) -> Plan:
        marks = self.conventions()
        bare = {i: c for i, c in self.columns.items() if c.is_bare and not c.is_date}
        integers = [i for i, column in bare.items() if not (column.contested or column.misfits)]
        decimal = next((marks[i] for i in bare if i not in integers and marks[i]), None) or "."
        decimals = [i for i in bare if i not in integers and marks[i] == decimal]
        others = sorted(self.columns.keys() - {*integers, *decimals})
        gaps = {gap for column in bare.values() for gap in column.gaps}
        self.planned = Plan(integers, decimals, others, decimal, gaps)
        return self.planned

    def add(self, piece: Piece) -> None:
        if not len(piece.lines):
            return
        valueless = np.ones(len(piece.lines), dtype=bool)
        for index, column in self.columns.items():
            cells = piece.columns[index]
            if isinstance(cells, np.ndarray):
                assert self.planned
                decimal = self.planned.decimal if index in self.planned.decimals else None
                valueless &= column.add_numbers(cells, decimal)
            else:
                valueless &= column.add_cells(cells, piece.lines)
        kept, is_data = ~valueless, ~valueless
        for index in np.flatnonzero(valueless).tolist():
            if not is_blank(row := piece.row(index)):
                kept[index], is_data[index] = True, self._is_marked_missing(row)
        lines = piece.lines
        if not kept.all():
            lines, is_data = lines[kept], is_data[kept]
            for column in self.columns.values():
                column.pieces[-1] = column.pieces[-1][:, kept]
        if is_data.any():
            self.end = self.rows + len(lines) - int(is_data[::-1].argmax())
        self.rows += len(lines)
        self.lines.append(lines)
        check_size(max(self.end, self.rows - SAMPLE_ROWS), 1)
        if (room := _PREVIEW_ROWS - len(self.preview)) > 0:
            for index in np.flatnonzero(kept)[:room].tolist():
                self.preview.append([text_of(cell) for cell in piece.row(index)])

    def _is_marked_missing(self, row: Row) -> bool:
        """Whether a row without values is a record, as "NA,NA" is, and so not part of a footer."""
        cells = [cell for index, cell in enumerate(row) if index in self.columns and text_of(cell)]
        return bool(cells) and all(kind_of(cell) is Kind.MISSING for cell in cells)

    def table(self, name: str) -> Table:
        if not self.end:
            raise no_numbers(name)
        layout = self.source.layout
        header = [*layout.header, *[""] * layout.width][: layout.width]
        names = [text or _("column {number}").format(number=i + 1) for i, text in enumerate(header)]
        columns = {}
        for index, convention in self.conventions().items():
            checkpoint()
            column = self.columns.pop(index)
            numbers = column.values(convention)[: self.end]
            if not np.isnan(numbers).all():
                doubt = column.doubt(names[index]) if column.contested and not convention else None
                columns[index] = Values(numbers, column.is_date, doubt)
        if not columns:
            raise no_numbers(name)
        used = [i for i, kind in enumerate(layout.kinds) if header[i] or kind is Kind.WORDS]
        width = max([*used, *columns]) + 1  # a separator at each line's end makes no column
        return Table(
            name,
            tuple(names[:width]),
            [row[:width] for row in self.preview[: self.end]],
            self.source.sheets,
            self.source.options,
            columns,
            np.concatenate(self.lines, dtype=np.int32, casting="same_kind")[: self.end],
        )
