"""What text files and workbooks have in common: a layout, and then rows in pieces."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gdviz.engine.data import Array
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, Row, is_blank, is_value, kind_of
from gdviz.files.tables.layout import Layout, is_comment
from gdviz.files.tables.options import ReadOptions
from gdviz.i18n import _


@dataclass(frozen=True)
class Piece:
    lines: Array  # where each row is in the file
    columns: Mapping[int, Row | Array]  # cells, or numbers that are already converted
    row: Callable[[int], Row]


@dataclass(frozen=True)
class Plan:
    """The columns that have been so plain that the next piece may be converted in bulk."""

    integers: list[int]
    decimals: list[int]
    others: list[int]
    decimal: str
    gaps: set[str]


@dataclass(frozen=True)
class Source:
    layout: Layout
    options: ReadOptions
    sheets: tuple[str, ...]
    pieces: Callable[[Callable[[], Plan]], Iterator[Piece]]
    share_read: Callable[[], float]


def piece_of(numbered: list[tuple[int, Row]], layout: Layout, aligned: bool = False) -> Piece:
    """Line up rows in columns, leaving out comments."""
    width, labelled = layout.width, layout.kinds[0] is Kind.WORDS
    lines, rows = [], []
    for line, row in numbered:
        hashed = row and isinstance(row[0], str) and "#" in row[0]
        if hashed and is_comment(row) and (aligned or not (labelled and any(map(is_value, row)))):
            continue
        lines.append(line)
        rows.append(row if len(row) == width else _fit(row, line, layout, aligned))
    return Piece(np.array(lines, int), dict(enumerate(zip(*rows, strict=True))), rows.__getitem__)


def _fit(row: Row, line: int, layout: Layout, aligned: bool) -> Row:
    width = layout.width
    if aligned and any(map(is_value, row)):
        return ["?"] * width  # nothing shows which cell is absent or split
    if len(row) < width or is_blank(row[width:]):
        return [*row, *[""] * width][:width]
    if not any(is_value(row[index]) for index in layout.value_columns):
        return row[:width]
    has_shifted = layout.kinds[-1] is Kind.WORDS and kind_of(row[width - 1]) is Kind.NUMBER
    if has_shifted or any(map(is_value, row[width:])):
        message = _(
            "Line {line} has {count} cells, but the table has {width} columns. Put quotes around "
            "any cell that contains the separator, or set --separator."
        )
        raise InputError(message.format(line=line, count=len(row), width=width))
    return row[:width]


def no_numbers(name: str) -> InputError:
    message = _("{name} has no rows of numbers. A fit needs at least two columns of numbers.")
    return InputError(message.format(name=name))
