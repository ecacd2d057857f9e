"""A data set, and its split into training rows and held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine import limits
from gdviz.engine.caching import Cache, cache_in_use, cached, session_cached
from gdviz.engine.data import classes
from gdviz.engine.numerics import Array, read_only
from gdviz.errors import InputError
from gdviz.i18n import _

MOST_LISTED_LINES = 10_000  # line numbers kept for each reason that rows are left out
# Why a row is left out: an empty cell, a code for no value, too few or too many cells in aligned
# text, a row of totals or of statistics, or a # before it.
Reason = Literal["missing", "code", "uneven", "total", "statistic", "comment"]


class Skipped(NamedTuple):
    """The rows that were left out for one reason."""

    reason: Reason
    rows: int
    lines: tuple[int, ...]  # their line numbers, up to MOST_LISTED_LINES of them

    @classmethod
    def of(cls, reason: Reason, lines: Sequence[int] | Array) -> "Skipped":
        """Record the rows on these lines as left out for this reason."""
        return cls(reason, len(lines), tuple(map(int, lines[:MOST_LISTED_LINES])))


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table of features x and a target y. Its arrays are made read-only.

    Raises InputError if it has too many rows or features, or a number that is too large.
    """

    x: Array  # (rows, features)
    y: Array  # (rows,)
    x_names: tuple[str, ...]
    y_name: str
    name: str = ""
    skipped: tuple[Skipped, ...] = ()
    y_labels: classes.Labels | None = None  # where y is classes, the words for 0, 1 and so on

    def __post_init__(self) -> None:
        check_size(*self.x.shape)
        for values in (self.x, self.y):
            if not max(values.max(initial=0), -values.min(initial=0)) <= limits.MAGNITUDE:
                message = _("The data holds a number beyond ±{limit}. Use larger units.")
                raise InputError(message.format(limit=limits.MAGNITUDE))
            read_only(values)

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached
    def y_values(self) -> tuple[float, ...]:
        """The distinct values of y in ascending order, but at most three of them.

        Three are enough to tell a constant y from two classes, and those from anything else.
        """
        if not self.rows:
            return ()
        low, high = float(self.y.min()), float(self.y.max())
        between = self.y[(self.y > low) & (self.y < high)][:1].tolist()
        return tuple(dict.fromkeys([low, *between, high]))

    @property
    def class_count(self) -> int:
        """The number of classes, where y is their numbers. Without labels they are 0 and 1."""
        return len(self.y_labels) if self.y_labels else 2

    @cached
    def multiclass_labels(self) -> classes.Labels:
        """The labels that y has if it is taken as three or more classes. Empty if it cannot be.

        They come from its words, or else from whole numbers that are few and repeat.
        """
        if self.y_labels and len(self.y_labels) > 2:
            return self.y_labels
        if len(self.y_values) < 3 or (self.y != self.y.round()).any():
            return ()
        values, counts = np.unique(self.y, return_counts=True)
        return tuple(map(_label, values)) if classes.are_several_classes(counts) else ()

    @cached
    def extent(self) -> Array:
        """The minimum (row 0) and maximum (row 1) of each feature, and then of y.

        They are all zero for a data set with no rows.
        """
        if not self.rows:
            return np.zeros((2, self.x.shape[1] + 1))
        return np.array([[*self.x.min(axis=0), self.y.min()], [*self.x.max(axis=0), self.y.max()]])

    @cached
    def x_means(self) -> Array:
        return self.x.mean(axis=0) if self.rows else np.zeros(self.x.shape[1])

    @property
    def skipped_rows(self) -> int:
        return sum(each.rows for each in self.skipped)

    @property
    def skipped_lines(self) -> tuple[int, ...]:
        """The line numbers of the first five rows that were left out."""
        return tuple(sorted(line for each in self.skipped for line in each.lines[:5])[:5])


def check_size(rows: int, features: int) -> None:
    """Raise InputError if there are too many rows, or too many or too few features."""
    if rows > limits.ROWS:
        message = _("The data has more than {limit:,} rows, the limit. Use a sample of it.")
        raise InputError(message.format(limit=limits.ROWS))
    if not 1 <= features <= limits.PARAMETERS:
        message = _("The data has {count} features; gdviz takes 1 to {limit} parameters.")
        raise InputError(message.format(count=features, limit=limits.PARAMETERS))


def feature_names(count: int) -> tuple[str, ...]:
    """Default names for the columns: x alone, or x1, x2 and so on."""
    return ("x",) if count == 1 else tuple(f"x{i + 1}" for i in range(count))


@dataclass(frozen=True, eq=False)
class Split:
    """A data set divided into the rows to train on and the rows held out, if any."""

    training: Dataset
    held_out: Dataset | None = None
    kept: Array | None = None  # the training rows' numbers in the whole data set
    held: Array | None = None  # the held-out rows' numbers
    cache: Cache = field(default_factory=cache_in_use, compare=False, repr=False)

    def in_whole(self, training_rows: Array) -> Array:
        """Convert row numbers in the training set to row numbers in the whole data set."""
        return training_rows if self.kept is None else self.kept[training_rows]


def held_count(rows: int, holdout: float) -> int:
    """The number of rows to hold out, where `holdout` is their share of all the rows."""
    return round(holdout * rows)


@session_cached(3)
def split(cache: Cache, data: Dataset, as_classes: bool, count: int, seed: int | None) -> Split:
    """Hold out `count` rows: a random choice from this seed or, with no seed, the last ones.

    With `as_classes`, y is first converted to the numbers of its classes.
    """
    if as_classes:
        data = as_class_numbers(data)
    if not count:
        return Split(data, cache=cache)
    order = np.arange(data.rows)
    if seed is not None:  # sort by random keys, so that adding rows keeps the others' order
        order = np.argsort(np.random.RandomState([seed, 2]).random_sample(data.rows), kind="stable")
    kept, held = np.sort(order[:-count]), np.sort(order[-count:])
    return Split(
        select_rows(data, kept), select_rows(data, held), read_only(kept), read_only(held), cache
    )


def select_rows(data: Dataset, rows: Array | slice) -> Dataset:
    """A copy of the data set with only these rows."""
    return replace(data, x=data.x[rows], y=data.y[rows])


def looks_like_classes(data: Dataset) -> bool:
    """Whether y came from words, or has just two values that each occur at least twice."""
    if data.y_labels is not None:
        return True
    values = data.y_values
    return len(values) == 2 and all((data.y == value).sum() > 1 for value in values)


def as_class_numbers(data: Dataset) -> Dataset:
    """Convert y to the numbers 0, 1 and so on, in the order of its values.

    The original values become the class labels. Where they are not classes, a positive y becomes 1.
    """
    values = data.y_values
    if data.class_count > 2 or set(values) <= {0, 1}:
        return data
    labels = tuple(map(_label, values)) if len(values) == 2 else data.multiclass_labels
    if labels:
        numbers = np.searchsorted(np.unique(data.y), data.y)
        return replace(data, y=numbers.astype(float), y_labels=labels)
    return replace(data, y=(data.y > 0).astype(float), y_labels=None)


def _label(value: float) -> str:
    """The label of the class that has this number for y."""
    return f"{value:.15g}"
