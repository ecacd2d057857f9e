"""A table that has been read, and the data set made of some of its columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gdviz.engine.data import classes
from gdviz.engine.data.classes import are_categories, folded, listed
from gdviz.engine.data.columns import Column, from_columns
from gdviz.engine.data.dataset import Dataset, Reason, check_size
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.files.tables.options import ReadOptions
from gdviz.files.tables.roles import best_features, best_target, is_nameless
from gdviz.files.tables.summaries import unlabelled_total_row
from gdviz.i18n import _

_MOST_SPELLINGS = 100  # a column with more distinct cells than this is not searched for classes


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """A column of numbers or dates."""

    values: Array  # NaN where missing; a date is seconds since 1970
    is_date: bool
    ambiguity: str | None  # why the values cannot be trusted until the user settles something


@dataclass(frozen=True, eq=False)
class Table:
    """All the columns of a file. It picks x and y among them, and makes a data set of those."""

    name: str  # of the file
    names: tuple[str, ...]  # of the columns
    preview: list[list[str]]  # the first rows, as text
    sheets: tuple[str, ...]  # the names of all the sheets, if the file is a workbook
    options: ReadOptions  # as given, with the detected sheet, encoding and separator filled in
    numbers: dict[int, NumericColumn]  # by the index of the column
    words: dict[int, Array]  # the cells of each column of words, by its index
    lines: Array  # where each row is in the file
    left_out: Mapping[Reason, list[int]]  # the lines of rows that are not among these
    arrays: Mapping[str, tuple[int, ...]]  # the columns of each of a file's named arrays
    ambiguity: str | None = None  # why x and y cannot be guessed

    @property
    def numeric(self) -> tuple[int, ...]:
        """The indices of the columns of numbers or dates."""
        return tuple(self.numbers)

    @cached_property
    def labels(self) -> dict[int, list[str]]:
        """The classes of each column of words that has a few of them, unlike a column of names."""
        few = [i for i, cells in self.words.items() if len(set(cells)) <= _MOST_SPELLINGS]
        found = {i: list(classes.classes_in(self.words[i]).values()) for i in few}
        return {index: words for index, words in found.items() if len(words) > 1}

    def reference(self, index: int) -> str:
        """How an option names this column: by its name or, if another has the same, by position."""
        name = self.names[index]
        return name if self.names.count(name) == 1 else str(index + 1)

    def with_y_from(self, other: "Table") -> "Table":
        """This table, with the other's y as its last column."""
        check_same_length(self.name, len(self.lines), other.name, len(other.lines))
        y = other.numeric[-1] if other.options.y is None else other._find(other.options.y)
        rows = zip(self.preview, other.preview, strict=False)
        table = replace(
            self,
            names=(*self.names, "y" if is_nameless(other.names, y) else other.names[y]),
            preview=[[*row, beside[y]] for row, beside in rows],
        )
        if y in other.words:
            return replace(table, words=self.words | {len(self.names): other.words[y]})
        return replace(table, numbers=self.numbers | {len(self.names): other.numbers[y]})

    def choose_y(self, x: Sequence[str] = (), y: str | None = None) -> int:
        """The target's index: the one asked for here or in `options`, or else the likeliest."""
        y = self.options.y if y is None else y
        if self.options.y_from is not None:
            return len(self.names) - 1
        if y is not None:
            return self._find(y)
        taken = self.features(x) or self._columns_named("x")[:1]
        free = {i: column for i, column in self.numbers.items() if i not in taken}
        needed = 1 if taken else 2
        words = [index for index in self.words if index not in taken]
        if words and self.options.positive is not None:
            return words[-1]
        if named := [index for index in self._columns_named("y") if index not in taken]:
            return named[0]
        last = len(self.names) - 1
        if last in words and self._is_two_classes(last):
            return last
        if len(free) < needed:
            # Words that never repeat are names or unreadable numbers, not classes.
            repeating = [i for i in words if len(set(self.words[i])) < len(self.lines)]
            if not repeating:
                raise self._too_few_columns_error()
            return repeating[-1]
        dates = [index for index, column in free.items() if column.is_date]
        return best_target({index: column.values for index, column in free.items()}, dates, needed)

    def features(self, x: Sequence[str] = ()) -> list[int]:
        """The indices of the feature columns that are asked for here or in `options`.

        An array's name stands for all of its columns.
        """
        return [
            index
            for wanted in x or self.options.x
            for index in self.arrays.get(wanted) or [self._find(wanted)]
        ]

    def choose(
        self, x: Sequence[str] = (), y: str | None = None, x_count: int = 1
    ) -> tuple[tuple[int, ...], int]:
        """The indices of the features and of the target.

        With no x asked for, the features are up to `x_count` likely ones.
        """
        features = tuple(self.features(x))
        if self.ambiguity and not (features and (y or self.options.y or self.options.y_from)):
            raise InputError(self.ambiguity)
        target = self.choose_y(x, y)
        if features:
            return features, target
        free = {i: column.values for i, column in self.numbers.items() if i != target}
        if not free:
            raise self._too_few_columns_error()
        return best_features(free, self.names, x_count), target

    def dataset(self, x: Sequence[str] = (), y: str | None = None, x_count: int = 1) -> Dataset:
        """The data set of the columns that `choose` picks, without incomplete rows or totals."""
        features, target = self.choose(x, y, x_count)
        check_size(len(self.lines), len(features))
        columns = [self._column(index) for index in (*features, target)]
        lines, left_out = self.lines, dict(self.left_out)
        numbers = [column.cells for column in columns if column.is_numbers]
        if "total" not in left_out and (row := unlabelled_total_row(numbers)) is not None:
            others = slice(-1) if row else slice(1, None)
            left_out["total"] = [int(lines[row])]
            columns, lines = [column.of_rows(others) for column in columns], lines[others]
        data = from_columns(columns, lines, self.options.positive, self.options.missing, left_out)
        return replace(data, name=self.name)

    def _column(self, index: int) -> Column:
        if index in self.words:
            return Column(self.names[index], self.words[index])
        numbers = self.numbers[index]
        if numbers.ambiguity:
            raise InputError(numbers.ambiguity)
        return Column(self.names[index], numbers.values, numbers.is_date)

    def _find(self, wanted: str) -> int:
        """The index of the column that the user means, which must hold numbers or words."""
        index = find_column(self.names, wanted)
        if index not in self.numbers and index not in self.words:
            message = _(
                'Column "{name}" does not hold numbers; it starts with "{cell}". '
                "The columns of numbers are: {names}."
            )
            cell, names = self.preview[0][index][:40], listed([self.names[i] for i in self.numbers])
            raise InputError(message.format(name=self.names[index], cell=cell, names=names))
        return index

    def _columns_named(self, name: str) -> list[int]:
        """The indices of the columns of this name that hold numbers or, for y, classes."""
        named = [index for index, title in enumerate(self.names) if folded(title) == name]
        return [i for i in named if i in self.numbers or (name == "y" and self._is_classes(i))]

    def _is_classes(self, index: int) -> bool:
        is_several = index in self.labels and classes.is_several_classes(self.words[index])
        return is_several or self._is_two_classes(index)

    def _is_two_classes(self, index: int) -> bool:
        return index in self.labels and classes.is_two_classes(self.words[index])

    def _too_few_columns_error(self) -> InputError:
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
    """The index of the column that `find_name` finds. Raises InputError if there is none."""
    index = find_name(names, wanted)
    if index is None:
        message = _('There is no column "{wanted}". The columns are: {names}.')
        raise InputError(message.format(wanted=wanted, names=listed(names)))
    return index


def find_name(names: Sequence[str], wanted: str) -> int | None:
    """The index of the name that the user means, or None if there is none.

    It tries the exact name, then the name without regard to letter case and outer spaces, and then
    a position counted from 1.
    """
    positions = [str(index + 1) for index in range(len(names))]
    alike = [folded(name) for name in names]
    for known, key in ((names, wanted), (alike, folded(wanted)), (positions, wanted.strip())):
        if key in known:
            return known.index(key)
    return None


def feature_columns(table: Table, xs: Iterable[int]) -> set[int]:
    """The columns to offer for x: those of numbers or of a few categories, and `xs`, now in use."""
    rows = len(table.lines)
    categories = [i for i, words in table.labels.items() if are_categories(len(words), rows)]
    return {*table.numeric, *xs, *categories}


def target_columns(table: Table, xs: Iterable[int], y: int) -> set[int]:
    """The columns to offer for y: those offered for x, any with classes, and `y`, now in use."""
    return {*feature_columns(table, xs), *table.labels, y}
