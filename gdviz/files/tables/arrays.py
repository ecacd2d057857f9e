"""Formats that come in ready columns: NumPy arrays, ARFF and JSON."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, kind_of
from gdviz.files.tables.grid import (
    MOST_CELLS,
    Block,
    Grid,
    check_shape,
    explaining_damage,
    no_numbers,
    too_large_unpacked,
    too_many_cells,
)
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, vote
from gdviz.i18n import _


def grid_of(
    header: Sequence[str], columns: Sequence[Array], name: str, lines: Array | None = None
) -> Grid:
    """Rows are numbered from 1, unless their `lines` are given."""
    if not columns or not len(columns[0]):
        raise no_numbers(name)
    check_shape(len(columns[0]), len(columns))
    if any(column.ndim != 1 or column.dtype.kind in "cV" for column in columns):
        raise _not_flat(name)
    cells = [_as_cells(column) for column in columns]
    kinds = [
        vote(list(map(kind_of, column[:SAMPLE_ROWS]))) if column.dtype == object else Kind.NUMBER
        for column in cells
    ]
    lines = np.arange(1, len(cells[0]) + 1) if lines is None else lines
    return Grid(Layout(tuple(header), 0, tuple(kinds)), [Block(lines, cells)], {})


def columns_of(matrix: Array, name: str) -> list[Array]:
    if matrix.ndim not in (1, 2):
        raise _not_flat(name)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    check_shape(*matrix.shape)
    if matrix.size * np.dtype(float).itemsize > limits.TABLE_BYTES:  # small integers grow eightfold
        raise too_large_unpacked(name)
    return list(matrix.T)


def _as_cells(column: Array) -> Array:
    if column.dtype.kind in "iuf":
        with np.errstate(all="ignore"):  # what overflows is refused when it is chosen
            return column.astype(float)
    if column.dtype.kind in "SM":
        column = column.astype(str)
    cells = [c if isinstance(c, float) else str(c).replace("\0", "") for c in column.tolist()]
    return np.array(cells, dtype=object)


def _not_flat(name: str) -> InputError:
    message = _(
        "{name} is nested, or holds complex numbers. Save it as rows and columns of plain values."
    )
    return InputError(message.format(name=name))


def open_npy(content: bytes, name: str) -> Grid:
    message = _(
        "{name} is damaged, or holds Python objects, which are unsafe to load. Save an array of numbers."
    )
    with explaining_damage(message.format(name=name)):
        array = np.load(io.BytesIO(content), allow_pickle=False)
        if fields := array.dtype.names:
            return grid_of(fields, [array[field] for field in fields], name)
        return grid_of((), columns_of(array, name), name)


def open_arff(text: str, name: str) -> Grid:
    from scipy.io.arff import loadarff

    message = _(
        "{name} is damaged, or is ARFF with sparse rows, string attributes or labels that are not "
        "ASCII. Save it as CSV."
    )
    with explaining_damage(message.format(name=name)):
        head, rows = re.split(r"(?im)^[ \t]*@data\b", text, maxsplit=1)
        numbered = enumerate(rows.split("\n"), start=head.count("\n") + 1)
        filled = {line: row for line, row in numbered if row.strip() and not row.startswith("%")}
        check_size(len(filled), 1)
        records, attributes = loadarff(io.StringIO(text))
        if "relational" in attributes.types():
            raise _not_flat(name)
        width = len(attributes.names())
        for line, row in filled.items():  # SciPy would drop the surplus cells unnoticed
            if row.rstrip(", ").count(",") >= width and "'" not in row and '"' not in row:
                raise too_many_cells(line, row.count(",") + 1, width)
        columns = [records[field] for field in attributes.names()]
        header = [field.strip("'\"") for field in attributes.names()]
        return grid_of(header, columns, name, np.array(list(filled)[-len(records) :]))


def open_json(text: str, name: str) -> Grid:
    import pandas as pd

    check_size(text.count("},") + text.count("],") - SAMPLE_ROWS, 1)
    message = _("{name} is not a JSON table. It needs a list of records, or columns of one length.")
    with explaining_damage(message.format(name=name)):
        try:
            document = json.loads(text, parse_int=float)
        except json.JSONDecodeError as error:
            message = _("{name} is damaged JSON: see line {line}, character {place}.")
            raise InputError(
                message.format(name=name, line=error.lineno, place=error.colno)
            ) from None
        _check_flat(list(document.values()) if isinstance(document, dict) else document, name)
        frame = pd.DataFrame(document)
        header = [title if isinstance(title, str) else "" for title in frame.columns]
        columns = [
            column.to_numpy() if column.dtype == float else column.to_numpy(object, na_value="")
            for _title, column in frame.items()
        ]
        return grid_of(header, columns, name)


def _check_flat(parts: list[Any], name: str) -> None:
    """Each part is a record, a column or a single value."""
    keys: set[Any] = set()
    for part in parts:
        if isinstance(part, dict | list):
            keys.update(part if isinstance(part, dict) else range(len(part)))
            if {dict, list} & set(map(type, part.values() if isinstance(part, dict) else part)):
                raise _not_flat(name)
    if len(parts) * len(keys) > MOST_CELLS:
        raise too_large_unpacked(name)
