"""A data set's rows, and what a model predicts for them."""

from collections.abc import Iterator

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.features import Features, column_statistics, triangle
from gdviz.engine.declaring import LossChoice, RowLoss
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.engine.objectives.rows import Rows


class Fit:
    def __init__(
        self, data: Dataset, features: Features, choice: LossChoice, row_loss: RowLoss
    ) -> None:
        self.data, self.features, self.choice, self.row_loss = data, features, choice, row_loss
        self.size = features.weights + features.bias

    def predict(self, theta: Array, x: Array) -> Array:
        """For rows of x in the data's own units. θ may hold many points."""
        return self.row_loss.prediction(theta @ self.features.of(x).T)

    def weight(self, count: Array | int) -> Array:
        """Of each row's loss, in a batch of this many."""
        return self.choice.factor / np.maximum(count, 1)

    def on_rows(self, indices: Array) -> Rows:
        block = self._block(indices)
        return Rows(block[:, :-1], block[:, -1], self.row_loss, float(self.weight(len(indices))))

    @cached
    def all_rows(self) -> Rows:
        x, weight = np.asfortranarray(self._table[:-1, :-1]), float(self.weight(self.data.rows))
        return Rows(x, self.data.y, self.row_loss, weight)

    def on_batches(self, batches: Batches, first: int, last: int) -> Iterator[Rows]:
        tables, weights = self.gather(batches, first, last)
        counts = batches.counts(np.arange(first, last)).tolist()
        for x, y, count, weight in zip(
            tables[..., :-1], tables[..., -1], counts, weights.tolist(), strict=True
        ):
            if count < batches.size:
                x, y = x[:count], y[:count]
            yield Rows(x, y, self.row_loss, weight)

    def gather(self, batches: Batches, first: int, last: int) -> tuple[Array, Array]:
        """[X y] and the weight of each of these updates' batches. Zeros pad a short one."""
        tables = self._table.take(batches.indices(first, last), axis=0)
        return tables, self.weight(batches.counts(np.arange(first, last)))

    def losses_at(self, points: Array, indices: Array) -> Array:
        """Each point's loss on its own batch, whose row numbers are padded as Batches pads them."""
        tables, is_row = self._table.take(indices, axis=0), indices < self.data.rows
        scores = np.einsum("sri,si->sr", tables[..., :-1], points)
        each = self.row_loss.value(scores, tables[..., -1], np)
        return self.weight(is_row.sum(axis=1)) * each.sum(axis=1, where=is_row)

    def _block(self, rows: slice | Array) -> Array:
        return np.column_stack([self.features.of_rows(rows), self.data.y[rows]])

    @cached
    def _table(self) -> Array:
        table = np.zeros((self.data.rows + 1, self.size + 1))
        for first in range(0, self.data.rows, 65536):
            block = self._block(slice(first, first + 65536))
            table[first : first + len(block)] = block
        return table

    @cached
    def _triangle(self) -> Array:
        return triangle(self._block, self.data.rows, self.size + 1)

    def squares(self, weight: float) -> Quadratic:
        """`weight` times the sum of half the squared errors."""
        return Quadratic.of_table(self._triangle, weight)

    @cached
    def mean_squared_error(self) -> Quadratic:
        return self.squares(2 / max(self.data.rows, 1))

    @cached
    def _mean_square(self) -> float:
        return float(self.mean_squared_error.y @ self.mean_squared_error.y)

    @cached
    def y_variance(self) -> float:
        """0 if y varies by no more than rounding."""
        y = self.data.y
        variance = float(np.sum((y - y.mean()) ** 2 / len(y))) if len(y) else 0.0
        return variance if variance > 2e-30 * self._mean_square else 0.0

    def r_squared(self, squared_error: float) -> float | None:
        """From the mean squared error. None for a constant y."""
        return 1 - squared_error / self.y_variance if self.y_variance else None

    def loss_of_error(self, error: float) -> float:
        """The loss if every prediction were this far off."""
        each = self.row_loss.value(np.array(error), np.array(0.0), np)
        return float(self.weight(self.data.rows) * max(self.data.rows, 1) * each)

    @cached
    def zero(self) -> float:
        """Any smaller loss is rounding. It stays below the variation of a y that is far from 0."""
        square = 2e-24 * self._mean_square
        if self.y_variance:
            square = min(square, max(1e-4 * self.y_variance, 2e-29 * self._mean_square))
        return self.loss_of_error(np.sqrt(square))

    @cached
    def baseline(self) -> float:
        """The loss of the best constant prediction; 0 for a constant y."""
        if self.row_loss.is_quadratic or not self.y_variance:
            return self.loss_of_error(np.sqrt(self.y_variance))
        y = self.data.y[:: 1 + self.data.rows // 2000]
        constants = np.quantile(y, np.linspace(0, 1, 33))[:, None]
        each = self.row_loss.value(constants, y, np).mean(axis=1).min()
        return float(self.weight(self.data.rows) * self.data.rows * each)

    @cached
    def spreads(self) -> Array:
        """The standard deviation of each weight's feature."""
        if not self.features.bias:
            return column_statistics(self.features.of_rows(slice(None)))[3]
        columns, ones = self.mean_squared_error.x[:, :-1], self.mean_squared_error.x[:, -1]
        return np.hypot.reduce(columns - np.outer(ones, ones @ columns), axis=0)
