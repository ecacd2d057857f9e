"""The columns of a table that the window offers as x and as y."""

from collections.abc import Iterable

from gdviz.files.tables import Table


def feature_columns(table: Table, xs: Iterable[int]) -> set[int]:
    """Numbers, two words, and those in use."""
    return {*table.numeric, *xs, *(i for i, words in table.labels.items() if len(words) == 2)}


def target_columns(table: Table, xs: Iterable[int], y: int) -> set[int]:
    return {*feature_columns(table, xs), *table.labels, y}


def reference(table: Table, index: int) -> str:
    """A column by its name or, where another has the same, by its position."""
    name = table.names[index]
    return name if table.names.count(name) == 1 else str(index + 1)
