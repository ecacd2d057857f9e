"""A table that has been read, and the choice of a data set from its columns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data import Array, Dataset, check_size
from gdviz.errors import InputError
from gdviz.files.tables.options import ReadOptions
from gdviz.i18n import _

_SECONDS_A_DAY = 86_400
_MOST_LISTED = 40


@dataclass(frozen=True, eq=False)
class Values:
    numbers: Array  # NaN where missing; a date is seconds since 1970
    is_date: bool
    doubt: str | None  # why the numbers cannot be trusted until the user settles something


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    names: tuple[str, ...]
    preview: list[list[str]]
    sheets: tuple[str, ...]
    options: ReadOptions
    columns: dict[int, Values]
    lines: Array  # where each row is in the file

    @property
    def numeric(self) -> tuple[int, ...]:
        return tuple(self.columns)

    def with_y_from(self, other: "Table") -> "Table":
        """This table, with the other's last column of numbers beside it as y."""
        if len(other.lines) != len(self.lines):
            message = _(
                "{name} has {rows:,} rows, but {other} has {other_rows:,}. x and y need as many."
            )
            raise InputError(
                message.format(
                    name=self.name,
                    rows=len(self.lines),
                    other=other.name,
                    other_rows=len(other.lines),
                )
            )
        last = other.numeric[-1]
        rows = zip(self.preview, other.preview, strict=True)
        return replace(
            self,
            names=(*self.names, "y"),
            preview=[[*row, beside[last]] for row, beside in rows],
            columns=self.columns | {len(self.names): other.columns[last]},
        )

    def choose(self, x: Sequence[str] = (), y: str | None = None) -> tuple[tuple[int, ...], int]:
        """The columns asked for here or in `options`, and the likeliest for what is left open."""
        x, y = x or self.options.x, self.options.y if y is None else y
        features = tuple(self._find_numeric(wanted) for wanted in x)
        target = None if y is None else self._find_numeric(y)
        if not features:
            features = tuple(self._named("x", besides=target)[:1])
        if target is None:
            free = self._free(features, needed=1 if features else 2)
            undated = [index for index in free if not self.columns[index].is_date]
            named = [index for index in self._named("y") if index not in features]
            target = named[0] if named else (undated or free)[-1]
        return features or (self._free((target,), needed=1)[0],), target

    def dataset(self, x: Sequence[str] = (), y: str | None = None) -> Dataset:
        """The rows with a value in every chosen column."""
        features, target = self.choose(x, y)
        check_size(len(self.lines), len(features))
        missing = np.zeros(len(self.lines), dtype=bool)
        for index in (*features, target):
            if doubt := self.columns[index].doubt:
                raise InputError(doubt)
            missing |= np.isnan(self.columns[index].numbers)
        if missing.all():
            message = _("No row has a number in each of these columns: {names}.")
            raise InputError(message.format(names=_list(self.names, (*features, target))))
        kept = ~missing if missing.any() else slice(None)
        names, values = zip(*(self._axis(i, kept) for i in (*features, target)), strict=True)
        return Dataset(
            values[0][:, None] if len(features) == 1 else np.column_stack(values[:-1]),
            values[-1],
            names[:-1],
            names[-1],
            self.name,
            skipped_rows=int(missing.sum()),
            skipped_lines=tuple(self.lines[missing][:5].tolist()),
        )

    def _axis(self, index: int, kept: Array | slice) -> tuple[str, Array]:
        name, values = self.names[index], self.columns[index].numbers[kept]
        if max(values.max(), -values.min()) > limits.MAGNITUDE:
            message = _('Column "{name}" holds a number beyond ±{limit} on line {line}.')
            line = self.lines[kept][np.abs(values).argmax()]
            raise InputError(message.format(name=name, limit=limits.MAGNITUDE, line=line))
        if not self.columns[index].is_date:
            return name, values
        earliest = np.datetime64(int(values.min()), "s")
        since = str(earliest).removesuffix("T00:00:00").replace("T", " ")
        name = _("{name} (days since {date})").format(name=name, date=since)
        return name, (values - values.min()) / _SECONDS_A_DAY

    def _find_numeric(self, wanted: str) -> int:
        index = find_column(self.names, wanted)
        if index not in self.columns:
            message = _(
                'Column "{name}" does not hold numbers; it starts with "{cell}". '
                "The columns of numbers are: {names}."
            )
            cell, names = self.preview[0][index][:40], _list(self.names, self.numeric)
            raise InputError(message.format(name=self.names[index], cell=cell, names=names))
        return index

    def _named(self, name: str, besides: int | None = None) -> list[int]:
        return [i for i in self.columns if _folded(self.names[i]) == name and i != besides]

    def _free(self, taken: tuple[int, ...], needed: int) -> list[int]:
        """The numeric columns not yet taken, without row counters if enough others remain."""
        free = [index for index in self.columns if index not in taken]
        if len(free) < needed:
            message = _(
                "A fit needs a column of numbers for x and another for y, but {name} has numbers "
                "only in {names}. Its first row reads: {row}"
            )
            names, row = _list(self.names, self.numeric), " | ".join(self.preview[0])[:200]
            raise InputError(message.format(name=self.name, names=names, row=row))
        if len(free) == needed:
            return free
        measured = [index for index in free if not _is_counter(self.columns[index].numbers)]
        return measured if len(measured) >= needed else free


def find_column(names: Sequence[str], wanted: str) -> int:
    """By name, letter case and outer spaces aside, or else by position from 1."""
    index = find_name(names, wanted)
    if index is None:
        message = _('There is no column "{wanted}". The columns are: {names}.')
        raise InputError(message.format(wanted=wanted, names=_list(names, range(len(names)))))
    return index


def find_name(names: Sequence[str], wanted: str) -> int | None:
    positions = [str(index + 1) for index in range(len(names))]
    folded = [_folded(name) for name in names]
    for known, key in ((names, wanted), (folded, _folded(wanted)), (positions, wanted.strip())):
        if key in known:
            return known.index(key)
    return None


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _list(names: Sequence[str], indices: Sequence[int]) -> str:
    listed = ", ".join(f'"{names[index][:60]}"' for index in indices[:_MOST_LISTED])
    return listed + (", …" if len(indices) > _MOST_LISTED else "")


def _is_counter(numbers: Array) -> bool:
    present = numbers[~np.isnan(numbers)]
    return present[0] in (0, 1) and np.array_equal(present, present[0] + np.arange(len(present)))
