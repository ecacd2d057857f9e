"""The cells of a table, in the one form that every file format is brought into."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import Cancelled
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import Kind, Row, is_blank, is_value, kind_of
from gdviz.files.tables.layout import Layout, is_comment
from gdviz.i18n import _

MOST_COLUMNS = 20_000
MOST_CELLS = 12_000_000  # where each costs far more in memory than in the file


@dataclass(frozen=True)
class Block:
    """Some rows of a table."""

    lines: Array  # where each row is in the file
    columns: Sequence[Array]  # each holds numbers or, with the dtype object, cells still to be read
    share_read: float = 1
    decimal: str | None = None  # the mark that the numbers were converted with


@dataclass(frozen=True)
class Grid:
    layout: Layout
    blocks: Iterable[Block]
    used: dict[str, str]  # the options that this format takes, as given or as detected
    sheets: tuple[str, ...] = ()


def block_of(rows: Iterable[tuple[int, Row]], layout: Layout, share_read: float = 1) -> Block:
    """Line up numbered rows in columns, leaving out blank rows and comments."""
    may_start_with_hash = layout.kinds[0] is Kind.WORDS and not layout.aligned
    lines, kept = [], []
    for line, row in rows:
        is_labelled = may_start_with_hash and is_comment(row) and any(map(is_value, row))
        if is_labelled or not (is_blank(row) or is_comment(row)):
            lines.append(line)
            kept.append(row if len(row) == layout.width else _fitted(row, line, layout))
    cells = np.array(kept, dtype=object).reshape(-1, layout.width)
    return Block(np.array(lines, dtype=int), list(cells.T), share_read)


def _fitted(row: Row, line: int, layout: Layout) -> Row:
    width = layout.width
    if layout.aligned and any(map(is_value, row)):
        return ["?"] * width  # nothing shows which cell is absent or split
    if not is_blank(row[width:]) and any(is_value(row[i]) for i in layout.value_columns):
        has_shifted = layout.kinds[-1] is Kind.WORDS and kind_of(row[width - 1]) is Kind.NUMBER
        if has_shifted or any(map(is_value, row[width:])):
            raise too_many_cells(line, len(row), width)
    return [*row, *[""] * width][:width]


def check_shape(rows: int, columns: int) -> None:
    check_size(rows, 1)
    if columns > MOST_COLUMNS:
        message = _(
            "The table has {count:,} columns; the limit is {limit:,}. "
            "Keep just the columns that you need, with one row for each sample."
        )
        raise InputError(message.format(count=columns, limit=MOST_COLUMNS))


def too_many_cells(line: int, count: int, width: int) -> InputError:
    message = _(
        "Line {line} has {count} cells, but the table has {width} columns. Put quotes around "
        "any cell that contains the separator, or set --separator."
    )
    return InputError(message.format(line=line, count=count, width=width))


def no_numbers(name: str) -> InputError:
    message = _("{name} has no rows of numbers. A fit needs at least two columns of numbers.")
    return InputError(message.format(name=name))


def too_large_unpacked(name: str) -> InputError:
    message = _("{name} is too large once unpacked. Save just the table, as CSV.")
    return InputError(message.format(name=name))


@contextmanager
def explaining_damage(message: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into this message."""
    try:
        yield
    except (InputError, Cancelled, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in calamine is no Exception
        raise InputError(message) from error
