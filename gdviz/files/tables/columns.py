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
    misfits: dict[str, Example] = field(default_factory=dict)  # what each convention cannot read
    parts: list[Array] = field(default_factory=list)  # one a frame: (1 or conventions, rows)

    @property
    def conventions(self) -> tuple[str, ...]:
        return DATE_ORDERS if self.is_date else DECIMALS

    @property
    def possible(self) -> list[str]:
        return [convention for convention in self.conventions if convention not in self.misfits]

    def add(self, readings: Array, cells: Array, lines: pd.Index) -> None:
        highest = np.fmax.reduce(readings)

        def first(where: Array) -> Example:
            return int(lines[where.argmax()]), text_of(cells[where.argmax()])

        if (differ := np.fmin.reduce(readings) < highest).any():
            self.contested = self.contested or first(differ)
        for convention, values in zip(self.conventions, readings, strict=True):
            if (unread := np.isnan(values) & ~np.isnan(highest)).any():
                self.misfits.setdefault(convention, first(unread))
        self.parts.append(readings if differ.any() else highest[None])

    def convention(self, usual: set[str], point_by_default: bool) -> str | None:
        """What the user, the column itself or else the `usual` of its neighbours settles on."""
        if self.wanted and (self.contested or self.wanted in self.possible):
            return self.wanted if self.wanted in self.possible else None
        for candidates in (set(self.possible), usual.intersection(self.possible)):
            if len(candidates) == 1:
                return candidates.pop()
        has_comma = self.contested and "," in self.contested[1]
        return "." if point_by_default and not has_comma and "." in self.possible else None

    def values(self, convention: str | None) -> Array:
        row = self.conventions.index(convention) if convention else 0
        return np.concatenate([part[min(row, len(part) - 1)] for part in self.parts])

    def doubt(self, name: str) -> str:
        """Why a contested column has no convention."""
        assert self.contested
        if self.wanted in self.misfits or not self.possible:
            line, cell = self.misfits[self.wanted] if self.wanted else max(self.misfits.values())
            message = _(MISFIT_DATE if self.is_date else MISFIT_NUMBER)
        else:
            line, cell = self.contested
            message = _(AMBIGUOUS_DATE if self.is_date else AMBIGUOUS_NUMBER)
        choices = ", ".join(self.possible)
        return message.format(name=name, cell=cell, line=line, choices=choices)


def start_columns(layout: Layout, options: ReadOptions) -> dict[int, Readings]:
    """Empty readings for every column that does not hold words."""
    return {
        index: Readings(
            kind is Kind.DATE, options.date_order if kind is Kind.DATE else options.decimal
        )
        for index, kind in enumerate(layout.kinds)
        if kind is not Kind.WORDS
    }


def read_frame(frame: pd.DataFrame, columns: Mapping[int, Readings], decimal: str | None) -> None:
    """Add its rows to the columns. Any floats in it were converted with the `decimal` mark."""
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


def settle(columns: Mapping[int, Readings], separator: str | None) -> dict[int, str | None]:
    """Each column's convention, or None where nothing settles it."""
    usual = {column.possible[0] for column in columns.values() if len(column.possible) == 1}
    # Semicolons are the sign of a place where 1.234 is more than a thousand.
    return {index: column.convention(usual, separator != ";") for index, column in columns.items()}
