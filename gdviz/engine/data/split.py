"""The rows that a model is trained on, and those that are held out to judge it."""

from dataclasses import dataclass, field, replace

import numpy as np

from gdviz.engine.caching import Cache, cache_in_use, session_cached
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.numerics import Array, read_only


@dataclass(frozen=True, eq=False)
class Split:
    training: Dataset
    held_out: Dataset | None = None
    kept: Array | None = None  # the training rows' numbers in the whole data set
    held: Array | None = None
    cache: Cache = field(default_factory=cache_in_use, compare=False, repr=False)

    def in_whole(self, training_rows: Array) -> Array:
        """The numbers that these training rows have in the whole data set."""
        return training_rows if self.kept is None else self.kept[training_rows]


def held_count(rows: int, holdout: float) -> int:
    return round(holdout * rows)


@session_cached(3)
def split(cache: Cache, data: Dataset, as_classes: bool, count: int, seed: int | None) -> Split:
    """Holds out a seeded choice of rows or, with no seed, the last ones."""
    if as_classes:
        data = as_zero_and_one(data)
    if not count:
        return Split(data, cache=cache)
    order = np.arange(data.rows)
    if seed is not None:  # each row keeps its key when others are added
        order = np.argsort(np.random.RandomState([seed, 2]).random_sample(data.rows), kind="stable")
    kept, held = np.sort(order[:-count]), np.sort(order[-count:])
    return Split(
        some_rows(data, kept), some_rows(data, held), read_only(kept), read_only(held), cache
    )


def some_rows(data: Dataset, rows: Array | slice) -> Dataset:
    return replace(data, x=data.x[rows], y=data.y[rows])


def looks_like_classes(data: Dataset) -> bool:
    """Whether y is words, or has just two values, each in two rows or more."""
    if data.y_labels is not None:
        return True
    values = data.y_values
    return len(values) == 2 and all((data.y == value).sum() > 1 for value in values)


def as_zero_and_one(data: Dataset) -> Dataset:
    """The larger of two values is 1. Their own names become the labels."""
    values = data.y_values
    if set(values) <= {0, 1}:
        return data
    labels = (f"{values[0]:.15g}", f"{values[1]:.15g}") if len(values) == 2 else None
    is_one = data.y == values[1] if len(values) == 2 else data.y > 0
    return replace(data, y=is_one.astype(float), y_labels=labels)
