"""Reads a column of numbers or dates, and settles its decimal mark or date order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gdviz.engine.numerics import Array
from gdviz.files.tables.cells import Kind, read_dates, read_numbers, text_of
from gdviz.files.tables.layout import Layout
from gdviz.files.tables.options import DATE_ORDERS, DECIMALS, ReadOptions
from gdviz.i18n import N_, _

Example = tuple[int, str]  # a line number and the cell there

MISFIT_DATE = N_(
    'In column "{name}", "{cell}" on line {line} does not follow the date order '
    "of the rest. Correct it, or check --date-order."
)
MISFIT_NUMBER = N_(
    'In column "{name}", "{cell}" on line {line} does not use the decimal mark '
    "of the rest. Correct it, or check --decimal."
)
AMBIGUOUS_DATE = N_(
    'The dates in column "{name}" are ambiguous, such as "{cell}" on line {line}. '
    "Give the order of day, month and year with --date-order: {choices}."
)
AMBIGUOUS_NUMBER = N_(
    'The numbers in column "{name}" are ambiguous: the mark in "{cell}" on line '
    "{line} may start decimals or group thousands. Give the decimal mark with "
    '--decimal "." or --decimal ",".'
)


@dataclass
class Readings:
    """A column's values under each convention: each decimal mark, or each date order."""

    is_date: bool
    wanted: str | None  # the convention that the user asked for
    contested: Example | None = None  # the first cell that the conventions read differently
    # For each convention that fails, the first cell that it cannot read and another can.
    misfits: dict[str, Example] = field(default_factory=dict)
    # The values of each frame, of shape (conventions, rows), or (1, rows) if none of them differ.
    parts: list[Array] = field(default_factory=list)

    @property
    def conventions(self) -> tuple[str, ...]:
        return DATE_ORDERS if self.is_date else DECIMALS

    @property
    def possible(self) -> list[str]:
        """The conventions that can read every cell that any convention can."""
        return [convention for convention in self.conventions if convention not in self.misfits]

    def add(self, readings: Array, cells: Array, lines: pd.Index) -> None:
        """Add more cells' values, with a row for each convention, and note any disagreement."""
        highest = np.fmax.reduce(readings)

        def first(where: Array) -> Example:
            return int(lines[where.argmax()]), text_of(cells[where.argmax()])

        differ = np.fmin.reduce(readings) < highest
        if differ.any():
            self.contested = self.contested or first(differ)
        for convention, values in zip(self.conventions, readings, strict=True):
            unread = np.isnan(values) & ~np.isnan(highest)
            if unread.any():
                self.misfits.setdefault(convention, first(unread))
        self.parts.append(readings if differ.any() else highest[None])

    def convention(self, usual: set[str], point_by_default: bool) -> str | None:
        """The column's decimal mark or order of dates, or None if nothing settles it.

        The user's wish comes first, then the only convention that reads the whole column, and then
        the only one of `usual`, those that other columns need, that does. Failing these,
        `point_by_default` picks the decimal point, unless a cell that reads in two ways has a comma.
        """
        if self.wanted and (self.contested or self.wanted in self.possible):
            return self.wanted if self.wanted in self.possible else None
        for remaining in (set(self.possible), usual.intersection(self.possible)):
            if len(remaining) == 1:
                return remaining.pop()
        has_comma = self.contested and "," in self.contested[1]
        return "." if point_by_default and not has_comma and "." in self.possible else None

    def values(self, convention: str | None) -> Array:
        """The whole column under this convention, or under the first one if it is None."""
        row = self.conventions.index(convention) if convention else 0
        return np.concatenate([part[min(row, len(part) - 1)] for part in self.parts])

    def ambiguity_message(self, name: str) -> str:
        """The message that tells the user why a contested column has no convention."""
        assert self.contested
        if self.wanted in self.misfits or not self.possible:
            line, cell = self.misfits[self.wanted] if self.wanted else max(self.misfits.values())
            message = _(MISFIT_DATE if self.is_date else MISFIT_NUMBER)
        else:
            line, cell = self.contested
            message = _(AMBIGUOUS_DATE if self.is_date else AMBIGUOUS_NUMBER)
        choices = ", ".join(self.possible)
        return message.format(name=name, cell=cell, line=line, choices=choices)


def empty_readings(layout: Layout, options: ReadOptions) -> dict[int, Readings]:
    """Empty readings for every column that does not hold words."""
    return {
        index: Readings(
            kind is Kind.DATE, options.date_order if kind is Kind.DATE else options.decimal
        )
        for index, kind in enumerate(layout.kinds)
        if kind is not Kind.WORDS
    }


def read_frame(frame: pd.DataFrame, columns: Mapping[int, Readings], decimal: str | None) -> None:
    """Add a frame's rows to the columns' readings.

    Any floats in the frame were converted from text with the `decimal` mark.
    """
    dtypes = frame.dtypes.tolist()
    for is_date, read in ((False, read_numbers), (True, read_dates)):
        indices = [i for i in columns if columns[i].is_date == is_date and dtypes[i].kind == "O"]
        if indices:  # all in one call, which a wide table needs
            cells = frame[indices].to_numpy().T
            readings = np.hsplit(read(cells.ravel()), len(indices))
            for position, index in enumerate(indices):
                columns[index].add(readings[position], cells[position], frame.index)
    for index, column in columns.items():
        if dtypes[index].kind != "O":
            column.parts.append(frame[index].to_numpy(float)[None])
        if dtypes[index].kind == "f" and not column.is_date:
            column.wanted = column.wanted or decimal


def settle_conventions(
    columns: Mapping[int, Readings], separator: str | None
) -> dict[int, str | None]:
    """Each column's convention, or None where nothing settles it."""
    usual = {column.possible[0] for column in columns.values() if len(column.possible) == 1}
    # Semicolons separate cells in countries where 1.234 is more than a thousand.
    return {index: column.convention(usual, separator != ";") for index, column in columns.items()}
