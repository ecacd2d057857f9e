"""A table's rows as data frames, the one form that every file format is brought into."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from gdviz.engine.cancellation import Cancelled
from gdviz.engine.data.dataset import check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import VALUES, Kind, Row, kinds_of
from gdviz.files.tables.layout import Layout, is_comment
from gdviz.i18n import _

MOST_COLUMNS = 20_000
MOST_CELLS = 12_000_000  # where each costs far more in memory than in the file
_RULE = re.compile(r"(?:[\s:+|]*[-=_`]{3}[-=_`\s:+|]*)?\s*")


@dataclass(frozen=True)
class Grid:
    """Each frame is indexed by line. Its columns hold numbers, or objects still to be read."""

    layout: Layout
    frames: Iterable[pd.DataFrame]
    last_line: int  # roughly, to show progress
    used: dict[str, str]  # the options that this format takes, as given or as detected
    sheets: tuple[str, ...] = ()
    decimal: str | None = None  # the mark that numbers in text were converted with


def frame_of(rows: Mapping[int, Row], layout: Layout) -> pd.DataFrame:
    """Line up rows, given by line, in columns. Blank rows and comments are left out."""
    width = layout.width
    kept = {line: row for line, row in rows.items() if not _is_blank(row)}
    odd = {line: row for line, row in kept.items() if len(row) != width or is_comment(row)}
    may_start_with_hash = layout.kinds[0] is Kind.WORDS and not layout.aligned
    for (line, row), kinds in zip(odd.items(), kinds_of(list(odd.values())), strict=True):
        has_value = bool(VALUES.intersection(kinds))
        if is_comment(row) and not (may_start_with_hash and has_value):
            del kept[line]
        elif layout.aligned and has_value:
            kept[line] = ["?"] * width  # nothing shows which cell is absent or split
        elif not _is_blank(row[width:]) and _has_shifted(kinds, layout):
            raise too_many_cells(line, len(row), width)
        else:
            kept[line] = [*row, *[""] * width][:width]
    return pd.DataFrame(list(kept.values()), list(kept), range(width), dtype=object)


def _is_blank(row: Row) -> bool:
    """Empty, or only a ruled line."""
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in row)


def _has_shifted(kinds: list[Kind], layout: Layout) -> bool:
    """Whether a row that is too long is data, with a value pushed out of its column."""
    is_data = any(kinds[index] in VALUES for index in layout.value_columns)
    is_misplaced = layout.kinds[-1] is Kind.WORDS and kinds[layout.width - 1] is Kind.NUMBER
    return is_data and (is_misplaced or bool(VALUES.intersection(kinds[layout.width :])))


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
