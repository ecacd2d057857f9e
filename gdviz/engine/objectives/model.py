"""The objective of linear regression: the loss of a line, on all rows or on a batch."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.features import Whitened, column_statistics, features_of, powers, triangle
from gdviz.engine.objectives.normal_equation import Exact, solve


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
        self.features = features_of(data.x, degree, bias, scaling)
        self.size = self.features.weights + bias
        self.factor = 0.5 if loss == "half-mse" else 1.0  # loss = factor · mean squared error
        # With R from the QR of [X y], its few rows have the same sum of squared errors as all
        # the data at any θ. So the loss on all rows costs nothing per row, and loses no digits.
        r = triangle(self._block, data.rows, self.size + 1)
        r *= np.sqrt(self.factor / max(data.rows, 1))
        self.all_rows = Rows(np.ascontiguousarray(r[:, :-1]), r[:, -1], 1.0)
        self.value, self.gradient = self.all_rows.value, self.all_rows.gradient
        self.to_data_units = self.features.to_data_units
        self._mean_square = float(r[:, -1] @ r[:, -1]) / self.factor

    @cached
    def zero(self) -> float:
        """Any smaller loss is rounding. It stays below the variation of a y that is far from 0."""
        most, least = 1e-24 * self._mean_square, 1e-29 * self._mean_square
        return min(most, max(1e-4 * self.baseline, least)) if self.baseline else most

    def _block(self, rows: slice | Array) -> Array:
        return np.column_stack([self.features.of_rows(rows), self.data.y[rows]])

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
        if isinstance(self.features, Whitened):  # the data's own units may have lost digits
            x, y, _weight = self.all_rows
            used = x.any(axis=0)
            optimum = np.array(theta, dtype=float)
            optimum[..., used] = np.linalg.lstsq(x[:, used], y)[0]
            return optimum
        optimum = self.features.from_data_units(self.exact.params)
        free = np.linalg.qr(self.features.from_data_units(self.exact.free).T)[0]
        return optimum + (theta - optimum) @ free @ free.T

    @cached
    def curvature(self) -> tuple[Array, Array]:
        """The Hessian's eigenvalues, largest first and without the flat ones, and their vectors."""
        _u, singular, vectors = np.linalg.svd(self.all_rows.x)
        rank = self.size - len(self.exact.free)
        if isinstance(self.features, Whitened):
            rank = int(self.all_rows.x.any(axis=0).sum())
        rank = max(rank, 1)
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
        return 1 - loss / self.baseline if self.baseline else None

    @cached
    def baseline(self) -> float:
        """The loss of the best constant prediction; 0 if y varies by no more than rounding."""
        y = self.data.y
        loss = float(self.factor * np.sum((y - y.mean()) ** 2 / len(y))) if len(y) else 0.0
        return loss if loss > 1e-30 * self._mean_square else 0.0

    @cached
    def spreads(self) -> Array:
        """The standard deviation of each weight's feature."""
        if not self.features.bias:
            return column_statistics(self.features.of_rows(slice(None)))[3]
        columns, ones = self.all_rows.x[:, :-1], self.all_rows.x[:, -1]
        centred = columns - np.outer(ones, ones @ columns / self.factor)
        return np.hypot.reduce(centred, axis=0) / np.sqrt(self.factor)

    @cached
    def own_units_hold(self) -> bool:
        """Whether the exact fit's coefficients, used as they stand, still give its predictions."""
        x, params = self.data.x[:: 1 + self.data.rows // 2000], self.exact.params
        if not len(x):
            return True
        with np.errstate(all="ignore"):
            plain = powers(x, self.features.degree) @ params[: self.features.weights]
            if self.features.bias:
                plain += params[-1]
            lost = self.factor * np.mean((plain - self.exact.predict(x)) ** 2)
        return bool(lost <= max(0.02 * self.exact.loss, 1e-9 * self.baseline, self.zero))


least_squares = lru_cache(maxsize=3)(LeastSquares)
