"""A column of numbers or dates, gathered piece by piece, and the convention that it is read in."""

from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np

from gdviz.engine.data import Array
from gdviz.files.tables.cells import Cell, Row, read_date, read_number, text_of
from gdviz.files.tables.options import DATE_ORDERS, DECIMALS
from gdviz.i18n import _

Example = tuple[int, str]  # a line number and the cell there
_MOST_GAP_SPELLINGS = 50


@dataclass
class Column:
    is_date: bool
    wanted: str | None  # the convention that the user asked for
    gaps: set[str] = field(default_factory=lambda: {""})  # how missing values are spelled
    contested: Example | None = None  # the first cell that the conventions read differently
    misfits: dict[str, Example] = field(default_factory=dict)  # what each convention cannot read
    is_bare: bool = True  # whether the latest piece had no symbols or grouped digits
    pieces: list[Array] = field(default_factory=list)  # each (1 or conventions, rows)

    @property
    def conventions(self) -> tuple[str, ...]:
        return DATE_ORDERS if self.is_date else DECIMALS

    @property
    def possible(self) -> list[str]:
        return [convention for convention in self.conventions if convention not in self.misfits]

    def add_cells(self, cells: Row, lines: Array) -> Array:
        """Add a piece, and tell which of its cells hold no value."""
        read, nothing = read_date if self.is_date else read_number, (nan,) * len(self.conventions)
        distinct = {cell: read(cell) or nothing for cell in set(cells)}
        readings = np.array([distinct[cell] for cell in cells]).reshape(-1, len(nothing)).T
        highest = np.fmax.reduce(readings)
        empty = np.isnan(highest)

        def first(where: Array) -> Example:
            index = int(where.argmax())
            return int(lines[index]), text_of(cells[index])

        if (differ := np.fmin.reduce(readings) < highest).any():
            self.contested = self.contested or first(differ)
        for convention, values in zip(self.conventions, readings, strict=True):
            if (unread := np.isnan(values) & ~empty).any():
                self.misfits.setdefault(convention, first(unread))
        if len(self.gaps) < _MOST_GAP_SPELLINGS:
            self.gaps.update(str(cells[i]) for i in np.flatnonzero(empty)[:_MOST_GAP_SPELLINGS])
        self.is_bare = all(_is_bare(cells[i], highest[i]) for i in range(0, len(cells), 16))
        self.pieces.append(readings if differ.any() else highest[None])
        return empty

    def add_numbers(self, values: Array, decimal: str | None) -> Array:
        """Add a piece that is already converted, which commits the column to that decimal mark."""
        self.wanted = self.wanted or decimal
        self.pieces.append(values[None])
        return np.isnan(values)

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
        return np.concatenate([piece[min(row, len(piece) - 1)] for piece in self.pieces])

    def doubt(self, name: str) -> str:
        """Why a contested column has no convention."""
        assert self.contested
        if self.wanted in self.misfits or not self.possible:
            line, cell = self.misfits[self.wanted] if self.wanted else max(self.misfits.values())
            message = (
                _(
                    'In column "{name}", "{cell}" on line {line} does not follow the date order '
                    "of the rest. Correct it, or check --date-order."
                )
                if self.is_date
                else _(
                    'In column "{name}", "{cell}" on line {line} does not use the decimal mark '
                    "of the rest. Correct it, or check --decimal."
                )
            )
        else:
            line, cell = self.contested
            message = (
                _(
                    'The dates in column "{name}" are ambiguous, such as "{cell}" on line {line}. '
                    "Give the order of day, month and year with --date-order: {choices}."
                )
                if self.is_date
                else _(
                    'The numbers in column "{name}" are ambiguous: the mark in "{cell}" on line '
                    "{line} may start decimals or group thousands. Give the decimal mark with "
                    '--decimal "." or --decimal ",".'
                )
            )
        choices = ", ".join(self.possible)
        return message.format(name=name, cell=cell, line=line, choices=choices)


def _is_bare(cell: Cell, value: float) -> bool:
    text = str(cell).strip()
    marks = text.count(".") + text.count(",")
    return isnan(value) or (marks < 2 and not text.strip("0123456789+-.,eE"))
