"""Formats that come in ready columns: NumPy arrays, ARFF and JSON."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, kinds_of
from gdviz.files.tables.grid import (
    MOST_CELLS,
    Grid,
    check_shape,
    explaining_damage,
    no_numbers,
    too_large_unpacked,
    too_many_cells,
)
from gdviz.files.tables.layout import SAMPLE_ROWS, Layout, vote
from gdviz.i18n import _


def grid_of(frame: pd.DataFrame, name: str, lines: Sequence[int] = ()) -> Grid:
    """Rows are numbered from 1, unless their `lines` are given."""
    check_shape(*frame.shape)
    if frame.empty:
        raise no_numbers(name)
    header = tuple(title if isinstance(title, str) else "" for title in frame.columns)
    frame = pd.concat([_as_cells(cells, name) for _title, cells in frame.items()], axis=1)
    frame.columns, frame.index = range(len(header)), lines or range(1, len(frame) + 1)
    texts = frame.select_dtypes(object).head(SAMPLE_ROWS)
    votes = dict(zip(texts.columns, map(vote, kinds_of(texts.to_numpy().T.tolist())), strict=True))
    kinds = [votes.get(index, Kind.NUMBER) for index in frame.columns]
    return Grid(Layout(header, 0, tuple(kinds)), [frame], frame.index[-1], {})


def frame_of_array(array: Array, name: str) -> pd.DataFrame:
    fields = [array[field] for field in array.dtype.names or ()]
    if array.ndim not in (1, 2) or any(field.ndim != 1 for field in fields):
        raise _not_flat(name)
    check_shape(len(array), array.shape[1] if array.ndim == 2 else len(fields))
    if array.size * np.dtype(float).itemsize > limits.TABLE_BYTES:  # small integers grow eightfold
        raise too_large_unpacked(name)
    return pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))


def _as_cells(column: pd.Series, name: str) -> pd.Series:
    if column.dtype.kind in "cV":
        raise _not_flat(name)
    if column.dtype.kind in "iuf":
        with np.errstate(all="ignore"):  # what overflows is refused when it is chosen
            return column.astype(float)
    cells = [
        c.decode() if isinstance(c, bytes) else c for c in column.to_numpy(object, na_value="")
    ]
    texts = [cell if isinstance(cell, float) else str(cell).replace("\0", "") for cell in cells]
    return pd.Series(texts, column.index, dtype=object)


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
        return grid_of(frame_of_array(np.load(io.BytesIO(content), allow_pickle=False), name), name)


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
        frame = pd.DataFrame(records).rename(columns=lambda title: title.strip("'\""))
        return grid_of(frame, name, list(filled)[-len(records) :])


def open_json(text: str, name: str) -> Grid:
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
        return grid_of(pd.DataFrame(document), name)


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
