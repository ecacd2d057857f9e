"""Long tables, read with pandas. Short ones never come here, which saves them its import."""

import io
from collections.abc import Collection
from math import nan

import numpy as np
import pandas as pd

from gdviz.engine.arrays import Array
from gdviz.files.tables.cells import Kind, read_date, read_number
from gdviz.files.tables.layout import Layout
from gdviz.files.tables.options import DECIMALS

_NO_MARK = "\x1f"  # as a decimal mark, it leaves all but whole numbers as text
_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "?", ".", "-", "***", "#N/A"]
_NO_DATA = ("#", "---", "===")  # how comments and ruled lines start
_ONES = bytes.maketrans(b"23456789", b"11111111")


def split_columns(
    text: str, delimiter: str, layout: Layout, decimal: str | None, as_text: Collection[int]
) -> tuple[list[Array], Array] | None:
    """The columns, and which rows are odd: too long, too short, comments or without values.

    Dates that are not read `as_text` must be in ISO form. None if a quote is never closed.
    """
    names = [str(index) for index in range(layout.width + 1)]  # the last catches surplus cells
    converted = [index for index in layout.value_columns if index not in as_text]
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{delimiter.join(names)}\n{text}".encode()),
            sep=delimiter,
            decimal=decimal or _NO_MARK,
            usecols=names,
            index_col=False,
            dtype={names[index]: object for index in as_text},
            parse_dates=[names[index] for index in converted if layout.kinds[index] is Kind.DATE],
            date_format="ISO8601",
            na_values={names[index]: _GAPS for index in converted} | {names[-1]: [""]},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError:
        return None
    columns = [_as_array(frame[name]) for name in names[:-1]]
    odd = np.logical_and.reduce([_is_empty(columns[index]) for index in layout.value_columns])
    odd |= frame[names[-1]].notna().to_numpy()
    if layout.aligned:
        odd |= _is_empty(columns[-1])
    if columns[0].dtype == object and any(start in text for start in _NO_DATA):
        odd |= np.array([cell.startswith(_NO_DATA) for cell in columns[0]])
    return columns, odd


def _as_array(column: pd.Series) -> Array:
    if column.dtype.kind in "if":
        return column.to_numpy()
    if column.dtype.kind == "M":
        moments = column.to_numpy(dtype="datetime64[us]")
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if pd.api.types.infer_dtype(column, skipna=False) == "string" and column.dtype == object:
        return column.to_numpy()
    return column.astype(str).to_numpy(dtype=object, na_value="")


def _is_empty(column: Array) -> Array:
    return column == "" if column.dtype == object else np.isnan(column)


def read_dates(cells: Array) -> Array:
    """What `read_date` gives for each cell, with a row for each date order."""
    codes, distinct = pd.factorize(cells)
    return np.array([read_date(cell) for cell in distinct]).T.take(codes, axis=1)


def read_numbers(cells: Array) -> Array:
    """What `read_number` gives for each cell, with a row for each decimal mark.

    Cells that differ only in their digits share a pattern, such as "$1,101.11". Where dropping the
    symbols gives the right number for a pattern, it does so for all of its cells at once.
    """
    text = "\0".join(cells).encode()
    codes, patterns = pd.factorize(np.array(text.translate(_ONES).split(b"\0"), dtype=object))
    expected = np.array([read_number(pattern.decode()) for pattern in patterns]).T
    numbers = np.full((len(DECIMALS), len(cells)), nan)
    unread = np.zeros(len(cells), dtype=bool)
    for row, mark in enumerate(DECIMALS):
        is_number = ~np.isnan(expected[row])
        if is_number.any():
            bare = _without_symbols(b"\0".join(patterns), mark)
            is_simple = np.array(list(map(_float_or_nan, bare))) == expected[row]
            simple = is_simple[codes]
            numbers[row, simple] = _without_symbols(text, mark)[simple].astype(float)
            unread |= (is_number & ~is_simple)[codes]
    numbers[:, unread] = np.reshape([read_number(cell) for cell in cells[unread]], (-1, 2)).T
    return numbers


def _without_symbols(text: bytes, mark: str) -> Array:
    symbols = bytes(set(range(256)) - set(b"\0-0123456789eE" + mark.encode()))
    return np.array(text.translate(bytes.maketrans(b",", b"."), symbols).split(b"\0"), dtype=object)


def _float_or_nan(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return nan
