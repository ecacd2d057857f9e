"""Reads a column of numbers or dates, and settles its decimal mark or date order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.files.tables.cells import Kind, read_date, read_number, text_of
from gdviz.files.tables.grid import Block
from gdviz.files.tables.layout import Layout
from gdviz.files.tables.options import DATE_ORDERS, DECIMALS, ReadOptions
from gdviz.i18n import _

Example = tuple[int, str]  # a line number and the cell there
_LONG = 20_000  # cells; for fewer, importing pandas takes longer than it saves


@dataclass
class Readings:
    """A column's values under each convention: each decimal mark, or each date order."""

    is_date: bool
    wanted: str | None  # the convention that the user asked for
    contested: Example | None = None  # the first cell that the conventions read differently
    misfits: dict[str, Example] = field(default_factory=dict)  # what each convention cannot read
    parts: list[Array] = field(default_factory=list)  # one a block: (1 or conventions, rows)

    @property
    def conventions(self) -> tuple[str, ...]:
        return DATE_ORDERS if self.is_date else DECIMALS

    @property
    def possible(self) -> list[str]:
        return [convention for convention in self.conventions if convention not in self.misfits]

    def add(self, cells: Array, block: Block) -> None:
        if cells.dtype != object:
            if cells.dtype.kind == "f" and not self.is_date:
                self.wanted = self.wanted or block.decimal
            self.parts.append(cells.astype(float, copy=False)[None])
            return
        readings = self._read(cells)
        highest = np.fmax.reduce(readings)

        def first(where: Array) -> Example:
            return int(block.lines[where.argmax()]), text_of(cells[where.argmax()])

        if (differ := np.fmin.reduce(readings) < highest).any():
            self.contested = self.contested or first(differ)
        for convention, values in zip(self.conventions, readings, strict=True):
            if (unread := np.isnan(values) & ~np.isnan(highest)).any():
                self.misfits.setdefault(convention, first(unread))
        self.parts.append(readings if differ.any() else highest[None])

    def _read(self, cells: Array) -> Array:
        if len(cells) < _LONG or set(map(type, cells)) != {str}:
            read = read_date if self.is_date else read_number
            return np.reshape([read(cell) for cell in cells], (-1, len(self.conventions))).T
        from gdviz.files.tables import bulk

        return bulk.read_dates(cells) if self.is_date else bulk.read_numbers(cells)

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


def read_columns(
    blocks: Sequence[Block], layout: Layout, options: ReadOptions
) -> dict[int, Readings]:
    """The readings of every column that does not hold words."""
    columns = {}
    for index, kind in enumerate(layout.kinds):
        if kind is not Kind.WORDS:
            is_date = kind is Kind.DATE
            columns[index] = Readings(is_date, options.date_order if is_date else options.decimal)
            for block in blocks:
                checkpoint()
                columns[index].add(block.columns[index], block)
    return columns


def settle(columns: Mapping[int, Readings], separator: str | None) -> dict[int, str | None]:
    """Each column's convention, or None where nothing settles it."""
    usual = {column.possible[0] for column in columns.values() if len(column.possible) == 1}
    # Semicolons are the sign of a place where 1.234 is more than a thousand.
    return {index: column.convention(usual, separator != ";") for index, column in columns.items()}
