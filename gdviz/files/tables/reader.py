"""Tells a file's format by its content, and turns its cells into a table."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from gdviz.engine import limits
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables import arrays, matlab, text
from gdviz.files.tables.cells import Kind, kind_of, text_of
from gdviz.files.tables.columns import Readings, read_columns, settle
from gdviz.files.tables.grid import Block, Grid, no_numbers
from gdviz.files.tables.layout import SAMPLE_ROWS
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.table import Numbers, Table
from gdviz.i18n import _

Progress = Callable[[float], None]

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OLD_EXCEL = (b"\x09\x00\x04\x00", b"\x09\x02\x06\x00", b"\x09\x04\x06\x00")
_ARFF = re.compile(r"(?:\s*+%.*+)*+\s*@relation\b", re.I)
# A comment or a code fence is no JSON, but the message about it should be JSON's.
_JSON = re.compile(r'(?:\s*+(?://|```).*+)*+\s*(?:\[\s*[\[{]|\{\s*["}]|\[[-+\d\s.,eE]*\]\s*\Z)')
_PREVIEW_ROWS = 50


def read(source: Path | bytes, options: ReadOptions, name: str, progress: Progress) -> Table:
    if isinstance(source, bytes):
        name = name or _("The pasted text")
        grid = _open_grid(source, replace(options, encoding="utf-8"), name)
    else:
        name = name or source.name or "."
        grid = _open_grid(_content(source, name), options, name)
    options.refuse({"sheet", "encoding", "separator"} - grid.used.keys(), name)
    table = _table(grid, options, name, progress)
    if options.y_from is None:
        return table
    y_options = ReadOptions(y=options.y, decimal=options.decimal, date_order=options.date_order)
    return table.with_y_from(read(Path(options.y_from), y_options, "", progress))


def _content(path: Path, name: str) -> bytes:
    try:
        if path.is_dir():
            raise InputError(_("{name} is a folder. Choose a file in it.").format(name=name))
        if not path.exists():
            raise InputError(_("The file {name} does not exist.").format(name=path))
        with path.open("rb") as file:
            return file.read(limits.TABLE_BYTES + 1)
    except OSError as error:
        message = _("{name} cannot be read: {reason}.")
        raise InputError(message.format(name=name, reason=error.strerror or error)) from None


def _open_grid(content: bytes, options: ReadOptions, name: str) -> Grid:
    if len(content) > limits.TABLE_BYTES:
        message = _("{name} is larger than {limit} MB, the limit. Use a sample of it.")
        raise InputError(message.format(name=name, limit=limits.TABLE_BYTES // 1_000_000))
    if content.startswith(_OLD_EXCEL):
        message = _(
            "{name} is from Excel 2, 3 or 4, which is too old to read. Save it as xlsx or CSV."
        )
        raise InputError(message.format(name=name))
    if content.startswith(_WORKBOOK):
        from gdviz.files.tables.workbook import open_workbook

        return open_workbook(content, options.sheet, name)
    if content.startswith(b"\x93NUMPY"):
        options.refuse({"decimal", "date_order"}, name)
        return arrays.open_npy(content, name)
    if re.match(rb"MATLAB \d\.\d MAT-file", content):
        options.refuse({"decimal", "date_order"}, name)
        return matlab.open_mat(content, name)
    decoded, encoding = text.decode(content, options.encoding, name)
    if _ARFF.match(decoded):
        grid = arrays.open_arff(decoded, name)
    elif _JSON.match(decoded):
        grid = arrays.open_json(decoded, name)
    else:
        grid = text.open_text(decoded, options, name)
    return replace(grid, used=grid.used | {"encoding": encoding})


def _table(grid: Grid, options: ReadOptions, name: str, progress: Progress) -> Table:
    layout, blocks, rows = grid.layout, [], 0
    for block in grid.blocks:
        checkpoint()
        blocks.append(block)
        rows += len(block.lines)
        check_size(rows - SAMPLE_ROWS, 1)  # some may be a footer
        progress(block.share_read)
    readings = read_columns(blocks, layout, options)
    last_line = max(_last_line_of_data(blocks, i, readings) for i in range(len(blocks)))
    lines = np.concatenate([block.lines for block in blocks])
    rows = int(np.count_nonzero(lines <= last_line))
    check_size(rows, 1)
    # Odd rows come in blocks of their own, after their neighbours.
    kept = slice(rows) if (lines[:-1] < lines[1:]).all() else np.argsort(lines)[:rows]

    header = [*layout.header, *[""] * layout.width][: layout.width]
    names = [title or _("column {number}").format(number=i + 1) for i, title in enumerate(header)]
    numbers = {}
    for index, convention in settle(readings, grid.used.get("separator")).items():
        column = readings.pop(index)
        values = column.values(convention)[kept]
        if not np.isnan(values).all():
            doubt = column.doubt(names[index]) if column.contested and not convention else None
            numbers[index] = Numbers(values, column.is_date, doubt)
    if not numbers:
        raise no_numbers(name)
    words = {
        index: np.concatenate([block.columns[index] for block in blocks])[kept]
        for index, kind in enumerate(layout.kinds)
        if kind is Kind.WORDS
    }
    # A separator at each line's end makes no column.
    width = max([*numbers, *words, *(i for i, title in enumerate(header) if title)]) + 1
    shown = [column[: min(rows, _PREVIEW_ROWS)].tolist() for column in blocks[0].columns[:width]]
    preview = [[text_of(cell) for cell in row] for row in zip(*shown, strict=True)]
    used = replace(options, **grid.used)  # type: ignore[arg-type]
    return Table(
        name, tuple(names[:width]), preview, grid.sheets, used, numbers, words, lines[kept]
    )


def _last_line_of_data(blocks: list[Block], position: int, readings: dict[int, Readings]) -> int:
    """The block's last row that has a value, or marks its values as missing as "NA,NA" does."""
    block = blocks[position]
    for row in reversed(range(len(block.lines))):
        cells = [block.columns[index][row] for index in readings]
        kinds = {kind_of(cell) for cell in cells if text_of(cell)}
        has_value = not all(np.isnan(c.parts[position][:, row]).all() for c in readings.values())
        if has_value or kinds == {Kind.MISSING}:
            return int(block.lines[row])
    return 0
