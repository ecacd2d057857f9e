"""Tells a file's format by its content, and turns its cells into a table."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gdviz.engine import limits
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables import arrays, matlab, text
from gdviz.files.tables.cells import MISSING, Kind, text_of
from gdviz.files.tables.columns import Readings, read_frame, settle, start_columns
from gdviz.files.tables.decoding import decode
from gdviz.files.tables.grid import Grid, no_numbers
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
    decoded, encoding = decode(content, options.encoding, name)
    if _ARFF.match(decoded):
        grid = arrays.open_arff(decoded, name)
    elif _JSON.match(decoded):
        grid = arrays.open_json(decoded, name)
    else:
        grid = text.open_text(decoded, options, name)
    return replace(grid, used=grid.used | {"encoding": encoding})


def _table(grid: Grid, options: ReadOptions, name: str, progress: Progress) -> Table:
    layout, frames, rows, last_line = grid.layout, [], 0, 0
    readings = start_columns(layout, options)
    for frame in grid.frames:
        checkpoint()
        if len(frame):
            frames.append(frame)
            rows += len(frame)
            check_size(rows - SAMPLE_ROWS, 1)  # some may be a footer
            read_frame(frame, readings, grid.decimal)
            last_line = max(last_line, _last_line_of_data(frame, readings))
            progress(min(last_line / grid.last_line, 1))
    progress(1)
    if not last_line:
        raise no_numbers(name)
    lines = np.concatenate([frame.index for frame in frames])
    rows = int(np.count_nonzero(lines <= last_line))
    check_size(rows, 1)
    # Odd rows come in frames of their own, after their neighbours.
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
        index: np.concatenate([frame[index] for frame in frames])[kept]
        for index, kind in enumerate(layout.kinds)
        if kind is Kind.WORDS
    }
    # A separator at each line's end makes no column.
    width = max([*numbers, *words, *(i for i, title in enumerate(header) if title)]) + 1
    shown = frames[0].iloc[: min(rows, _PREVIEW_ROWS), :width].to_numpy(object)
    preview = [[text_of(cell) for cell in row] for row in shown]
    used = replace(options, **grid.used)  # type: ignore[arg-type]
    return Table(
        name, tuple(names[:width]), preview, grid.sheets, used, numbers, words, lines[kept]
    )


def _last_line_of_data(frame: pd.DataFrame, readings: dict[int, Readings]) -> int:
    """The last row just read that has a value, or marks its values as missing as "NA,NA" does."""
    for row in reversed(range(len(frame))):
        if not all(np.isnan(column.parts[-1][:, row]).all() for column in readings.values()):
            return int(frame.index[row])
        texts = [text for text in map(text_of, frame.iloc[row][list(readings)]) if text]
        if texts and all(map(MISSING.fullmatch, texts)):
            return int(frame.index[row])
    return 0
