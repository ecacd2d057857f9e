"""The objective of linear regression: the loss of a line, on all rows or on a batch."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdviz.engine.batches import Batches
from gdviz.engine.caching import cached
from gdviz.engine.data import Array, Dataset
from gdviz.engine.exact import Exact, solve
from gdviz.engine.features import Features, triangle


class Rows(NamedTuple):
    """Some rows and their loss J(θ) = weight · Σ (x·θ − y)². θ may hold many points at once."""

    x: Array
    y: Array
    weight: float

    def value(self, theta: Array) -> Array:
        errors = theta @ self.x.T - self.y
        return self.weight * np.einsum("...i,...i", errors, errors)

    def gradient(self, theta: Array) -> Array:
        errors = theta @ self.x.T - self.y
        return 2 * self.weight * (errors @ self.x)

    def compressed(self) -> "Rows":
        """A few rows with the same loss as these many, at any θ."""
        if len(self.y) < 1000:
            return self
        r = triangle(
            np.column_stack([self.x, self.y]).__getitem__, len(self.y), self.x.shape[1] + 1
        )
        return Rows(r[:, :-1], r[:, -1], self.weight)


class LeastSquares:
    """Everything here is in the optimiser's own (scaled) coordinates, unless it says otherwise."""

    def __init__(self, data: Dataset, degree: int, bias: bool, scaling: str, loss: str) -> None:
        self.data = data
        self.features = Features(data.x, degree, bias, scaling)
        self.size = self.features.weights + bias
        self.factor = 0.5 if loss == "half-mse" else 1.0  # loss = factor · mean squared error
        # With R from the QR of [X y], its few rows have the same sum of squared errors as all
        # the data at any θ. So the loss on all rows costs nothing per row, and loses no digits.
        r = triangle(self._block, data.rows, self.size + 1)
        r *= np.sqrt(self.factor / max(data.rows, 1))
        self.all_rows = Rows(np.ascontiguousarray(r[:, :-1]), r[:, -1], 1.0)
        self.value, self.gradient = self.all_rows.value, self.all_rows.gradient
        self.to_data_units = self.features.to_data_units
        self.zero = 1e-24 * float(r[:, -1] @ r[:, -1]) / self.factor  # any less is rounding

    def _block(self, rows: slice | Array) -> Array:
        return np.column_stack([self.features.of(self.data.x[rows]), self.data.y[rows]])

    def batch(self, indices: Array) -> Rows:
        block = self._block(indices)
        return Rows(block[:, :-1], block[:, -1], self.factor / max(len(indices), 1))

    @cached
    def table(self) -> Array:
        """[X y], then a row of zeros to pad short batches with."""
        table = np.zeros((self.data.rows + 1, self.size + 1))
        for first in range(0, self.data.rows, 65536):
            block = self._block(slice(first, first + 65536))
            table[first : first + len(block)] = block
        return table

    def gather(self, batches: Batches, first: int, last: int) -> tuple[Array, Array]:
        """[X y] and the weight of each of these updates' batches."""
        tables = self.table.take(batches.indices(first, last), axis=0)
        return tables, self.factor / batches.counts(np.arange(first, last))

    def moments(self, batches: Batches, first: int, last: int) -> Array:
        """For each update, A with c as one more row, such that the gradient is θ·A − c."""
        if batches.is_full:
            x, y, _weight = self.all_rows
            moments = 2 * np.column_stack([x, y]).T @ x
            return np.broadcast_to(moments, (last - first, *moments.shape))
        tables, weights = self.gather(batches, first, last)
        moments = tables.mT @ tables[..., :-1]
        moments *= 2 * weights[:, None, None]
        return moments

    @cached
    def exact(self) -> Exact:
        """In the data's own units."""
        exact = solve(self.data, self.features.degree, self.features.bias)
        loss = exact.loss * self.factor
        return replace(exact, loss=loss if loss > self.zero else 0.0)

    def optimum_near(self, theta: Array) -> Array:
        """The optimum that plain descent from theta heads for: the nearest, if there are many."""
        optimum = self.features.from_data_units(self.exact.params)
        free = np.linalg.qr(self.features.from_data_units(self.exact.free).T)[0]
        return optimum + (theta - optimum) @ free @ free.T

    @cached
    def curvature(self) -> tuple[Array, Array]:
        """The Hessian's eigenvalues, largest first and without the flat ones, and their vectors."""
        _u, singular, vectors = np.linalg.svd(self.all_rows.x)
        rank = max(1, self.size - len(self.exact.free))
        return 2 * singular[:rank] ** 2, vectors[:rank]

    @cached
    def condition(self) -> float:
        """How many times steeper the valley's walls are than its floor."""
        eigenvalues = self.curvature[0].tolist()
        if not eigenvalues[0]:
            return 1.0
        return eigenvalues[0] / eigenvalues[-1] if eigenvalues[-1] else np.inf

    @cached
    def lr_limit(self) -> float:
        steepest = float(self.curvature[0][0])
        return 2 / steepest if steepest else np.inf

    @cached
    def fastest_lr(self) -> float:
        """2/(λmax + λmin): the steepest and the flattest direction then shrink alike."""
        return self.lr_limit / (1 + 1 / self.condition)

    def r_squared(self, loss: float) -> float | None:
        """1 − (squared error)/(squared distance from the mean of y); None for a constant y."""
        baseline = self._baseline
        return 1 - loss / baseline if baseline > self.zero else None

    @cached
    def _baseline(self) -> float:
        y = self.data.y
        return float(self.factor * np.sum((y - y.mean()) ** 2 / len(y))) if len(y) else 0.0


least_squares = lru_cache(maxsize=3)(LeastSquares)
