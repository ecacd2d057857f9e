"""The Grid, which every file format is read into, and the checks and errors that readers share."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import pandas as pd

from gdviz.engine.data.dataset import Reason, check_size
from gdviz.errors import InputError
from gdviz.files.tables.cells import VALUE_KINDS, Kind, Row, kinds_of
from gdviz.files.tables.layout import Layout
from gdviz.files.tables.summaries import TOTAL_LABELS
from gdviz.i18n import _
from gdviz.progress import Cancelled

MOST_COLUMNS = 20_000
# The limit for formats in which a cell costs far more in memory than in the file.
MOST_CELLS = 12_000_000
# A cell that is blank, or part of a ruled line such as "---+---".
_BLANK_OR_RULED = re.compile(r"(?:[\s:+|]*[-=_`]{3}[-=_`\s:+|]*)?\s*")


@dataclass(frozen=True)
class Grid:
    """A table's cells as a series of data frames, with what was learnt on opening its file.

    Each frame is indexed by line number. Its columns hold numbers, or objects still to be read.
    `frames` may be a generator, which reads the file as it goes.
    """

    layout: Layout
    frames: Iterable[pd.DataFrame]
    last_line: int  # roughly, to show progress
    used: dict[str, str]  # the options that this format takes, as given or as detected
    sheets: tuple[str, ...] = ()
    decimal: str | None = None  # the mark that numbers in text were converted with
    # Why rows were left out, by line. It is complete only once all the frames have been read.
    left_out: dict[int, Reason] = field(default_factory=dict)
    arrays: dict[str, tuple[int, ...]] = field(default_factory=dict)  # each named array's columns
    ambiguity: str | None = None  # why x and y cannot be guessed


def frame_of(rows: Mapping[int, Row], layout: Layout, left_out: dict[int, Reason]) -> pd.DataFrame:
    """Line up rows, given by line number, as a data frame without blank rows and comments.

    A row of values that cannot be used is noted in `left_out`, with the reason.
    """
    width = layout.width
    kept = {line: row for line, row in rows.items() if not _is_blank(row)}
    odd = {line: row for line, row in kept.items() if len(row) != width or layout.is_comment(row)}
    for (line, row), kinds in zip(odd.items(), kinds_of(list(odd.values())), strict=True):
        has_value = bool(VALUE_KINDS.intersection(kinds))
        if layout.is_comment(row):
            del kept[line]
            if has_value and len(row) - (layout.aligned and row[0] == "#") == width:
                left_out[line] = "comment"
        elif layout.aligned and has_value:  # nothing shows which cell is absent or split
            del kept[line]
            left_out[line] = "total" if row[0] in TOTAL_LABELS else "uneven"
        elif not _is_blank(row[width:]) and _has_shifted(kinds, layout):
            raise too_many_cells(line, len(row), width)
        else:
            kept[line] = [*row, *[""] * width][:width]
    return pd.DataFrame(list(kept.values()), list(kept), range(width), dtype=object)


def _is_blank(row: Row) -> bool:
    """Whether the row is empty, or only a ruled line."""
    return all(isinstance(cell, str) and _BLANK_OR_RULED.fullmatch(cell) for cell in row)


def _has_shifted(kinds: list[Kind], layout: Layout) -> bool:
    """Whether a row that is too long is data, with a value pushed out of its column."""
    is_data = any(kinds[index] in VALUE_KINDS for index in layout.value_columns)
    is_misplaced = layout.kinds[-1] is Kind.WORDS and kinds[layout.width - 1] is Kind.NUMBER
    return is_data and (is_misplaced or bool(VALUE_KINDS.intersection(kinds[layout.width :])))


def check_shape(rows: int, columns: int) -> None:
    """Raise InputError if a table has too many rows or columns."""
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
