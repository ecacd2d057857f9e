"""The shortcuts that a quadratic loss allows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.features import triangle
from gdviz.engine.objectives.rows import Rows


@dataclass(frozen=True, eq=False)
class Quadratic:
    """J(θ) = ‖x·θ − y‖², where [x y] is the R from the QR of the rows.

    Its few rows have the same sum of squares as all the data at any θ. So the loss costs nothing
    per row, and loses no digits.
    """

    x: Array
    y: Array
    l1 = 0.0

    @classmethod
    def of_table(cls, table: Array, weight: float) -> "Quadratic":
        """From [x y], the loss that is `weight` times the sum of half the squared errors."""
        table = table * np.sqrt(weight / 2)
        return cls(np.ascontiguousarray(table[:, :-1]), table[:, -1])

    @classmethod
    def of_rows(cls, rows: Rows) -> "Quadratic":
        table = np.column_stack([rows.x, rows.y])
        if len(table) >= 1000:
            table = triangle(table.__getitem__, *table.shape)
        if rows.penalty:  # an L2 penalty is the squared error of one more row for each weight
            ridge = np.diag(np.append(np.sqrt(rows.penalty.l2 / rows.weight), 0))
            table = np.vstack([table, ridge])
        return cls.of_table(table, rows.weight)

    def value(self, theta: Array) -> Array:
        errors = theta @ self.x.T - self.y
        return np.einsum("...i,...i", errors, errors)

    def gradient(self, theta: Array) -> Array:
        return 2 * ((theta @ self.x.T - self.y) @ self.x)

    def hessian(self, theta: Array) -> Array:
        return self.moments[:-1]

    def in_torch(self, theta: Any, torch: Any) -> Any:
        return ((theta @ torch.tensor(self.x).T - torch.tensor(self.y)) ** 2).sum(-1)

    @cached
    def moments(self) -> Array:
        """A, with c as one more row, such that the gradient is θ·A − c."""
        return 2 * np.column_stack([self.x, self.y]).T @ self.x


class Moments(NamedTuple):
    """All that a rule needs of a quadratic loss, if it asks only for the gradient."""

    a: Array
    c: Array
    l1: float = 0.0

    def gradient(self, theta: Array) -> Array:
        return theta @ self.a - self.c
