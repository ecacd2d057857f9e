"""A table that has been read, and the data set made of some of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.data import classes
from gdviz.engine.data.classes import Labels, folded, listed
from gdviz.engine.data.dataset import Dataset, check_size
from gdviz.errors import InputError
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.roles import best_features, is_counter
from gdviz.i18n import _

_SECONDS_A_DAY = 86_400
_MOST_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Array  # NaN where missing; a date is seconds since 1970
    is_date: bool
    doubt: str | None  # why the values cannot be trusted until the user settles something


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    names: tuple[str, ...]
    preview: list[list[str]]
    sheets: tuple[str, ...]
    options: ReadOptions
    numbers: dict[int, Numbers]  # by the index of the column
    words: dict[int, Array]
    lines: Array  # where each row is in the file

    @property
    def numeric(self) -> tuple[int, ...]:
        return tuple(self.numbers)

    @cached_property
    def labels(self) -> dict[int, list[str]]:
        """The words of each column that has a few classes, unlike one of names."""
        few = [i for i, cells in self.words.items() if len(set(cells)) <= _MOST_CLASSES]
        found = {i: list(classes.classes_in(self.words[i]).values()) for i in few}
        return {index: words for index, words in found.items() if len(words) > 1}

    def with_y_from(self, other: "Table") -> "Table":
        """This table, with the other's y as its last column."""
        check_same_length(self.name, len(self.lines), other.name, len(other.lines))
        y = other.numeric[-1] if other.options.y is None else other._find(other.options.y)
        is_nameless = other.names[y] == _("column {number}").format(number=y + 1)
        rows = zip(self.preview, other.preview, strict=False)
        table = replace(
            self,
            names=(*self.names, "y" if is_nameless else other.names[y]),
            preview=[[*row, beside[y]] for row, beside in rows],
        )
        if y in other.words:
            return replace(table, words=self.words | {len(self.names): other.words[y]})
        return replace(table, numbers=self.numbers | {len(self.names): other.numbers[y]})

    def choose_y(self, x: Sequence[str] = (), y: str | None = None) -> int:
        """The target asked for here or in `options`, or else the likeliest."""
        y = self.options.y if y is None else y
        if self.options.y_from is not None:
            return len(self.names) - 1
        if y is not None:
            return self._find(y)
        taken = [self._find(wanted) for wanted in x or self.options.x] or self._named("x")[:1]
        free = [index for index in self.numbers if index not in taken]
        needed = 1 if taken else 2
        words = [index for index in self.words if index not in taken]
        if words and self.options.positive is not None:
            return words[-1]
        if len(free) < needed:
            # Words that never repeat are names or unreadable numbers, not classes.
            repeating = [i for i in words if len(set(self.words[i])) < len(self.lines)]
            if not repeating:
                raise self._too_few_columns()
            return repeating[-1]
        if named := [index for index in self._named("y") if index in free]:
            return named[0]
        if len(free) > needed:
            measured = [index for index in free if not is_counter(self.numbers[index].values)]
            free = measured if len(measured) >= needed else free
        return ([index for index in free if not self.numbers[index].is_date] or free)[-1]

    def choose(
        self, x: Sequence[str] = (), y: str | None = None, x_count: int = 1
    ) -> tuple[tuple[int, ...], int]:
        """The features and the target. With no x asked for, up to `x_count` likely ones."""
        features = tuple(self._find(wanted) for wanted in x or self.options.x)
        target = self.choose_y(x, y)
        if features:
            return features, target
        free = {i: column.values for i, column in self.numbers.items() if i != target}
        if not free:
            raise self._too_few_columns()
        return best_features(free, self.names, x_count), target

    def dataset(self, x: Sequence[str] = (), y: str | None = None, x_count: int = 1) -> Dataset:
        """The rows with a value in every chosen column."""
        features, target = self.choose(x, y, x_count)
        check_size(len(self.lines), len(features))
        chosen = (*features, target)
        encoded = [*map(self._values, features), self._values(target, is_target=True)]
        missing = np.logical_or.reduce([np.isnan(values) for values, _labels in encoded])
        if missing.all():
            message = _("No row has a number in each of these columns: {names}.")
            raise InputError(message.format(names=listed([self.names[i] for i in chosen])))
        kept = ~missing if missing.any() else slice(None)
        names: list[str] = []
        columns = []
        for index, (values, labels) in zip(chosen, encoded, strict=True):
            name, values = self._axis(index, values[kept], self.lines[kept], labels is None)
            names.append(classes.feature_name(name, labels) if len(names) < len(features) else name)
            columns.append(values)
        return Dataset(
            columns[0][:, None] if len(features) == 1 else np.column_stack(columns[:-1]),
            columns[-1],
            tuple(names[:-1]),
            names[-1],
            self.name,
            skipped_rows=int(missing.sum()),
            skipped_lines=tuple(self.lines[missing][:5].tolist()),
            y_labels=encoded[-1][1],
        )

    def _values(self, index: int, is_target: bool = False) -> tuple[Array, Labels | None]:
        if index in self.numbers and (doubt := self.numbers[index].doubt):
            raise InputError(doubt)
        cells = self.words[index] if index in self.words else self.numbers[index].values
        if is_target:
            return classes.encode_target(cells, self.names[index], self.options.positive)
        return classes.encode_feature(cells, self.names[index])

    def _axis(
        self, index: int, values: Array, lines: Array, is_measured: bool
    ) -> tuple[str, Array]:
        name = self.names[index]
        if max(values.max(), -values.min()) > limits.MAGNITUDE:
            message = _('Column "{name}" holds a number beyond ±{limit} on line {line}.')
            line = lines[np.abs(values).argmax()]
            raise InputError(message.format(name=name, limit=limits.MAGNITUDE, line=line))
        if not (is_measured and self.numbers[index].is_date):
            return name, values
        earliest = np.datetime64(int(values.min()), "s")
        since = str(earliest).removesuffix("T00:00:00").replace("T", " ")
        name = _("{name} (days since {date})").format(name=name, date=since)
        return name, (values - values.min()) / _SECONDS_A_DAY

    def _find(self, wanted: str) -> int:
        index = find_column(self.names, wanted)
        if index not in self.numbers and index not in self.words:
            message = _(
                'Column "{name}" does not hold numbers; it starts with "{cell}". '
                "The columns of numbers are: {names}."
            )
            cell, names = self.preview[0][index][:40], listed([self.names[i] for i in self.numbers])
            raise InputError(message.format(name=self.names[index], cell=cell, names=names))
        return index

    def _named(self, name: str) -> list[int]:
        return [index for index in self.numbers if folded(self.names[index]) == name]

    def _too_few_columns(self) -> InputError:
        message = _(
            "A fit needs a column of numbers for x and another for y, but {name} has numbers "
            "only in {names}. Its first row reads: {row}"
        )
        names, row = listed([self.names[i] for i in self.numbers]), " | ".join(self.preview[0])
        return InputError(message.format(name=self.name, names=names, row=row[:200]))


def check_same_length(x_name: str, x_rows: int, y_name: str, y_rows: int) -> None:
    if x_rows != y_rows:
        message = _(
            "{name} has {rows:,} rows, but {other} has {other_rows:,}. x and y need as many."
        )
        raise InputError(message.format(name=x_name, rows=x_rows, other=y_name, other_rows=y_rows))


def find_column(names: Sequence[str], wanted: str) -> int:
    """By name, letter case and outer spaces aside, or else by position from 1."""
    index = find_name(names, wanted)
    if index is None:
        message = _('There is no column "{wanted}". The columns are: {names}.')
        raise InputError(message.format(wanted=wanted, names=listed(names)))
    return index


def find_name(names: Sequence[str], wanted: str) -> int | None:
    positions = [str(index + 1) for index in range(len(names))]
    alike = [folded(name) for name in names]
    for known, key in ((names, wanted), (alike, folded(wanted)), (positions, wanted.strip())):
        if key in known:
            return known.index(key)
    return None
