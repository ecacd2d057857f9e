"""A history: the parameters that someone's loop recorded, and how finely it recorded them."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array

FLOAT32 = float(np.finfo(np.float32).eps)
LARGEST = 1e100  # beyond this a run has blown up, and its loss is about to overflow


@dataclass(frozen=True, eq=False)
class History:
    rows: Array  # (rows, parameters), in the order of columns that it came in
    every: int = 1  # steps or epochs from one row to the next

    @cached
    def usable(self) -> Array:
        """The rows before the first that has overflowed or is not a number."""
        is_usable = (np.abs(self.rows) < LARGEST).all(axis=1)
        return self.rows if is_usable.all() else self.rows[: is_usable.argmin()]

    @cached
    def rounding(self) -> Array:
        """How far each usable number may be from the one that the loop held."""
        rows = self.usable
        sizes = np.abs(rows)
        leading_place = 10 ** np.floor(np.log10(np.maximum(sizes, 1e-300)))
        to_decimals = _last_place(rows, np.ones_like(rows))
        to_digits = _last_place(rows, leading_place)
        return np.maximum(to_decimals, to_digits) / 2 + FLOAT32 * sizes


def _last_place(values: Array, unit: Array) -> Array:
    """The largest of unit/100, unit/1000, … of which every value is a whole multiple, or 0."""
    for places in range(2, 13):
        place = unit / 10**places
        if (np.abs(values - np.round(values / place) * place) <= FLOAT32 * np.abs(values)).all():
            return place
    return np.zeros_like(values)
