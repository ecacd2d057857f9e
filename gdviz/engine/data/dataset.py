"""A data set: the rows that a line is fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gdviz.engine import limits
from gdviz.engine.arrays import Array, read_only
from gdviz.engine.data import classes
from gdviz.errors import InputError
from gdviz.i18n import _

MOST_LISTED_LINES = 10_000
# Why a row is left out: an empty cell, a code for no value, too few or too many cells in aligned
# text, a row of totals or of statistics, or a # before it.
Reason = Literal["missing", "code", "uneven", "total", "statistic", "comment"]


class Skipped(NamedTuple):
    """The rows that were left out for one reason."""

    reason: Reason
    rows: int
    lines: tuple[int, ...]  # where they were; of very many, only the first

    @classmethod
    def of(cls, reason: Reason, lines: Sequence[int] | Array) -> "Skipped":
        return cls(reason, len(lines), tuple(map(int, lines[:MOST_LISTED_LINES])))


@dataclass(frozen=True, eq=False)
class Dataset:
    x: Array  # (rows, features)
    y: Array  # (rows,)
    x_names: tuple[str, ...]
    y_name: str
    name: str = ""
    skipped: tuple[Skipped, ...] = ()
    y_labels: classes.Labels | None = None  # the words for 0 and 1, where y was classes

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

    @property
    def skipped_rows(self) -> int:
        return sum(each.rows for each in self.skipped)

    @property
    def skipped_lines(self) -> tuple[int, ...]:
        """Where the first five rows that were left out were."""
        return tuple(sorted(line for each in self.skipped for line in each.lines[:5])[:5])


def check_size(rows: int, features: int) -> None:
    if rows > limits.ROWS:
        message = _("The data has more than {limit:,} rows, the limit. Use a sample of it.")
        raise InputError(message.format(limit=limits.ROWS))
    if not 1 <= features <= limits.PARAMETERS:
        message = _("The data has {count} features; gdviz takes 1 to {limit} parameters.")
        raise InputError(message.format(count=features, limit=limits.PARAMETERS))


def feature_names(count: int) -> tuple[str, ...]:
    return ("x",) if count == 1 else tuple(f"x{i + 1}" for i in range(count))
