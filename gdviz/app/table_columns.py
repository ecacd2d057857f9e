"""The columns of a table that the window offers as x and as y."""

from collections.abc import Iterable

from gdviz.engine.data.classes import are_categories
from gdviz.files.tables import Table


def feature_columns(table: Table, xs: Iterable[int]) -> set[int]:
    """Those of numbers or of a few words, and those in use."""
    rows = len(table.lines)
    categories = [i for i, words in table.labels.items() if are_categories(len(words), rows)]
    return {*table.numeric, *xs, *categories}


def target_columns(table: Table, xs: Iterable[int], y: int) -> set[int]:
    return {*feature_columns(table, xs), *table.labels, y}
