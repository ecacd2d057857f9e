"""Guesses which columns are x and y, by telling measurements from counters and identifiers."""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum, auto

import numpy as np

from gdviz.engine.data.classes import folded
from gdviz.engine.numerics import Array
from gdviz.i18n import _

# The name of a column that identifies rows, such as "id", "Row number" or "PassengerId".
_IDENTIFIER_NAME = re.compile(
    r"(?i:p?id|uid|idx|index|n[or]\.?|#|obs|row|row\W?names?|row[\W_]?number|unnamed: 0"
    r"|.*[\W_](?:id|no\.?)|id[\W_].*)|.*[a-z](?:Id|ID)|.*[序编学]号"
)


class ColumnRole(IntEnum):
    """What a column of numbers seems to be, in order from the best feature to the worst."""

    NAMED_X = auto()
    MEASUREMENT = auto()
    TWO_VALUED = auto()
    COUNTER = auto()
    IDENTIFIER = auto()
    CONSTANT = auto()


def default_column_name(index: int) -> str:
    """What a column with no name is called."""
    return _("column {number}").format(number=index + 1)


def is_nameless(names: Sequence[str], index: int) -> bool:
    """Whether the file gave this column no name, so that it is named by its position."""
    return names[index] == default_column_name(index)


def best_features(
    columns: Mapping[int, Array], names: Sequence[str], count: int
) -> tuple[int, ...]:
    """The indices of the best column for x and of others worth fitting, up to `count` in all."""
    if len(columns) == 1:
        return tuple(columns)
    if is_nameless(names, 0) and not is_nameless(names, 1):  # pandas and R write their index so
        names = ["index", *names[1:]]
    roles = {index: _role(names[index], values) for index, values in columns.items()}
    best, *others = sorted(roles, key=roles.__getitem__)[:count]
    return tuple(sorted([best, *(i for i in others if roles[i] <= ColumnRole.TWO_VALUED)]))


def best_target(columns: Mapping[int, Array], dates: Collection[int], needed: int) -> int:
    """The index of the likeliest column for y, which is the last one that is suitable.

    Constants and counters are passed over as long as `needed` columns remain, and dates as long as
    any other does.
    """
    free = list(columns)
    for is_poor in (_is_constant, _is_counter):
        others = []
        if len(free) > needed:
            others = [index for index in free if not is_poor(columns[index])]
        if len(others) >= needed:
            free = others
    return ([index for index in free if index not in dates] or free)[-1]


def _is_constant(values: Array) -> bool:
    return bool(np.nanmin(values) == np.nanmax(values))


def _is_counter(values: Array) -> bool:
    """Whether the values count up by one from 0 or 1, as row numbers do."""
    present = values[~np.isnan(values)]
    return present[0] in (0, 1) and np.array_equal(present, present[0] + np.arange(len(present)))


def _role(name: str, values: Array) -> ColumnRole:
    if folded(name) == "x":
        return ColumnRole.NAMED_X
    present = values[~np.isnan(values)]
    low, high = present.min(), present.max()
    if low == high:
        return ColumnRole.CONSTANT
    is_whole = np.array_equal(present, np.round(present))  # unlike an index of prices
    if is_whole and _IDENTIFIER_NAME.fullmatch(name) and len(np.unique(present)) == len(present):
        return ColumnRole.IDENTIFIER
    if _is_counter(present):
        return ColumnRole.COUNTER
    if ((present == low) | (present == high)).all():
        return ColumnRole.TWO_VALUED
    return ColumnRole.MEASUREMENT
