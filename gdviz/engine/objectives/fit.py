"""A model on a data set's rows: its predictions, and its loss on all the rows or on batches."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Dataset, Split
from gdviz.engine.data.features import column_statistics, make_features, qr_r_factor
from gdviz.engine.declarations import RowLoss
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.layout import Layout
from gdviz.engine.losses import LOSSES
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Penalty, Quadratic, Rows

TABLE_BLOCK_ROWS = 65536  # rows of the design matrix built at a time, to bound the memory used
VARIANCE_ROUNDING = 2e-30  # a variance below this share of y's mean square is only rounding
# A squared error counts as zero below this share of y's mean square. For a y far from 0, that is
# lowered to ZERO_VARIANCE_SHARE of y's variance, but not below LEAST_ZERO_SQUARE of its mean
# square.
ZERO_SQUARE = 2e-24
ZERO_VARIANCE_SHARE = 1e-4
LEAST_ZERO_SQUARE = 2e-29


class Design(NamedTuple):
    """The settings that shape a model."""

    degree: int
    bias: bool
    scaling: str
    loss: str
    constants: tuple[float, ...]  # of the loss
    l2: float = 0.0
    l1: float = 0.0

    def row_loss(self, classes: int) -> RowLoss:
        """The row loss with its constants, in the form that suits so many classes."""
        return LOSSES[self.loss].row_loss(*self.constants).for_classes(classes)


class Fit:
    """A linear model on its training rows, which are `data`.

    It gives predictions and losses for any parameters, but does not solve for the best ones.
    Parameters are in the optimiser's own coordinates.
    """

    formula: Formula | None = None  # of a typed model
    parameter_scale: Array | None = None  # of a typed model that is standardised

    def __init__(self, split: Split, design: Design) -> None:
        self.split, self.design, self.data = split, design, split.training
        self.cache = split.cache
        self.features = make_features(self.data.x, design.degree, design.bias, design.scaling)
        self.choice = LOSSES[design.loss]
        self.row_loss = design.row_loss(self.data.class_count)

    @cached
    def layout(self) -> Layout:
        return Layout(self.features.weights, self.features.bias, self.row_loss.outputs)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.layout.size

    def to_data_units(self, theta: Array) -> Array:
        """Convert parameters from the optimiser's coordinates to the data's own units."""
        return self.layout.for_each_output(self.features.to_data_units, theta)

    def from_data_units(self, params: Array) -> Array:
        """Convert parameters from the data's own units to the optimiser's coordinates."""
        return self.layout.for_each_output(self.features.from_data_units, params)

    @cached
    def penalty(self) -> Penalty | None:
        """The L2 and L1 penalty on the weights, or None if there is neither."""
        is_weight = np.arange(self.size) < self.layout.weights
        l2, l1 = self.design.l2, self.design.l1
        return Penalty(l2 * is_weight, l1 * is_weight) if l2 or l1 else None

    def scores(self, theta: Array, x: Array) -> Array:
        """The model's output before the link, for rows of x in the data's own units.

        θ may hold many points.
        """
        return self.scores_on(self.features.of(x), theta)

    def scores_on(self, design: Array, theta: Array) -> Array:
        """The model's output before the link, for rows of a design matrix."""
        return self._loss(design, design[:, 0], 1.0, None).scores(theta)

    def predict(self, theta: Array, x: Array) -> Array:
        """The prediction ŷ for rows of x: for two classes the probability of 1, for more of each."""
        return self.row_loss.prediction(self.scores(theta, x))

    def is_right(self, theta: Array, data: Dataset) -> Array:
        """A mask of the rows that are classified correctly, for a model of classes."""
        return self.row_loss.is_right(self.scores(theta, data.x), data.y)

    def accuracy(self, theta: Array) -> float | None:
        """The share of the training rows that are classified correctly, or None without classes."""
        return self.all_rows.accuracy(theta) if self.row_loss.is_for_classes else None

    @cached
    def lacks_a_class(self) -> bool:
        """For a model of classes: whether one of them has no training rows."""
        return len(np.unique(self.data.y)) < self.data.class_count

    def weight(self, count: Array | int) -> Array:
        """The factor on each row's loss in a batch of this size, such as 1/count for a mean."""
        divisor = np.ones_like(count) if self.choice.is_summed else np.maximum(count, 1)
        return self.choice.factor / divisor

    def share(self, count: Array | int) -> Array:
        """How large the loss of a batch of this many rows is, beside that of all the rows.

        A mean is as large for any batch. A sum is smaller, so its penalty must be too: otherwise
        an epoch would count the penalty once for each batch.
        """
        if self.choice.is_summed and self.data.rows:
            return np.divide(count, self.data.rows)
        return np.ones_like(count, dtype=float)

    def batch_penalty(self, count: int) -> Penalty | None:
        """The part of the penalty that a batch of this many rows takes."""
        if self.penalty and self.choice.is_summed:
            return self.penalty.times(float(self.share(count)))
        return self.penalty

    def _loss(self, x: Array, y: Array, weight: float, penalty: Penalty | None) -> Rows:
        """Build the loss on these rows of features. A typed model overrides this."""
        return Rows(x, y, self.row_loss, weight, penalty)

    def on_rows(self, indices: Array) -> Rows:
        """The loss on the batch of training rows with these numbers."""
        block, weight = self._table_rows(indices), float(self.weight(len(indices)))
        return self._loss(block[:, :-1], block[:, -1], weight, self.batch_penalty(len(indices)))

    @cached
    def all_rows(self) -> Rows:
        """The loss on all the training rows."""
        x, weight = np.asfortranarray(self._table[:-1, :-1]), float(self.weight(self.data.rows))
        return self._loss(x, self.data.y, weight, self.penalty)

    @cached
    def summarised(self) -> Rows:
        """The loss on all the training rows, in its cheapest form: a few rows, for squares."""
        return self.squared_rows if self.has_squares else self.all_rows

    @property
    def squared_rows(self) -> Rows:
        """A few rows whose squared errors add up to the same as those of all the rows."""
        r = self._r_factor
        return self._loss(r[:, :-1], r[:, -1], float(self.weight(self.data.rows)), self.penalty)

    @cached
    def held_out(self) -> Rows | Quadratic | None:
        """The loss on the rows that are held out, without the penalty."""
        data = self.split.held_out
        if data is None:
            return None
        rows = self._loss(self.features.of(data.x), data.y, float(self.weight(data.rows)), None)
        return Quadratic.of_rows(rows) if self.has_squares else rows

    @property
    def has_squares(self) -> bool:
        """Whether this is linear least squares, apart from any penalty."""
        return self.row_loss.is_quadratic()

    def on_batches(self, batches: Batches, first: int, last: int) -> Iterator[Rows]:
        """Yield the loss on the batch of each update from `first` to `last` − 1."""
        tables, weights = self.gather(batches, first, last)
        counts = batches.counts(np.arange(first, last)).tolist()
        for x, y, count, weight in zip(
            tables[..., :-1], tables[..., -1], counts, weights.tolist(), strict=True
        ):
            if count < batches.size:
                x, y = x[:count], y[:count]
            yield self._loss(x, y, weight, self.batch_penalty(count))

    def gather(self, batches: Batches, first: int, last: int) -> tuple[Array, Array]:
        """Collect the table [X y] of each of these updates' batches, and its rows' weight.

        A short batch is padded with rows of zeros.
        """
        tables = self._table.take(batches.indices(first, last), axis=0)
        return tables, self.weight(batches.counts(np.arange(first, last)))

    def losses_at(self, points: Array, indices: Array) -> Array:
        """Each point's loss on its own batch. `indices` is padded as `Batches.indices` pads it."""
        tables, is_row = self._table.take(indices, axis=0), indices < self.data.rows
        scores = self._paired_scores(points, tables[..., :-1])
        each = self.row_loss.value(scores, tables[..., -1], np)
        counts = is_row.sum(axis=1)
        losses = self.weight(counts) * each.sum(axis=1, where=is_row)
        return losses + self.share(counts) * self.penalty.value(points) if self.penalty else losses

    def _paired_scores(self, points: Array, batches: Array) -> Array:
        """The scores of each point on its own batch of features."""
        return np.einsum("sri,si->sr", batches, points)

    def _table_rows(self, rows: slice | Array) -> Array:
        """These rows of the table [X y], where X is the design matrix."""
        return np.column_stack([self.features.of_rows(rows), self.data.y[rows]])

    @cached
    def _table(self) -> Array:
        """The whole table [X y], and a last row of zeros for padding short batches."""
        table = np.zeros((self.data.rows + 1, self.features.weights + self.features.bias + 1))
        for first in range(0, self.data.rows, TABLE_BLOCK_ROWS):
            block = self._table_rows(slice(first, first + TABLE_BLOCK_ROWS))
            table[first : first + len(block)] = block
        return table

    @cached
    def _r_factor(self) -> Array:
        """The factor R of the QR decomposition of [X y]."""
        return qr_r_factor(self._table_rows, self.data.rows, self.layout.columns + 1)

    @cached
    def mean_squared_error(self) -> Quadratic:
        """The mean of (score − y)² as a quadratic in one output's θ, whatever the loss is."""
        return Quadratic.of_table(self._r_factor, 2 / max(self.data.rows, 1))

    @property
    def design_root(self) -> Array:
        """A short matrix R, for which ‖R·d‖² is the mean squared change of scores in a step d.

        With several outputs, it counts only the differences between a row's scores.
        """
        return self.mean_squared_error.x

    def with_shifts(self, free: Array) -> Array:
        """All the directions in θ that change no prediction, as orthonormal rows.

        `free` holds those that collinear features leave to one output. With several outputs each
        has them, and the shifts are free too.
        """
        return free

    def hessian_products(
        self, theta: Array, batches: Batches, steps: int
    ) -> Iterator[Callable[[Array], Array]]:
        """For each of the first batches, a function that multiplies by its Hessian at theta."""
        tables, weights = self.gather(batches, 0, steps)
        curvatures = self.row_loss.curvature(tables[..., :-1] @ theta, tables[..., -1])
        roots = tables[..., :-1] * np.sqrt(weights[:, None] * curvatures)[..., None]
        penalty = self.batch_penalty(batches.size)
        ridge = penalty.l2[:, None] if penalty else 0
        return (partial(_hessian_product, x, ridge) for x in roots)

    def averaged_hessian(self, theta: Array) -> Array:
        """The Hessian on all the rows, if each of them curved as much as they do on average.

        The average is the curvature of parabolas that have the rows' values and slopes. So it is
        exact for squares, and is not zero for absolute error.
        """
        hessian = self._hessian_of_squares
        if not self.has_squares:
            scores, y = self.all_rows.scores(theta), self.data.y
            slopes, total = self.row_loss.slope(scores, y), self.row_loss.value(scores, y, np).sum()
            hessian = hessian * (slopes @ slopes / (2 * total) if total else 1)
        return hessian + np.diag(self.penalty.l2) if self.penalty else hessian

    @cached
    def _hessian_of_squares(self) -> Array:
        columns = self._r_factor[:, :-1]
        return self.weight(self.data.rows) * columns.T @ columns

    @cached
    def _mean_square(self) -> float:
        return float((self.data.y / max(self.data.rows, 1)) @ self.data.y)

    @cached
    def y_variance(self) -> float:
        """The variance of y, or 0 if y varies by no more than rounding."""
        y = self.data.y
        variance = float(np.sum((y - y.mean()) ** 2 / len(y))) if len(y) else 0.0
        return variance if variance > VARIANCE_ROUNDING * self._mean_square else 0.0

    def squared_error(self, theta: Array) -> float:
        """The mean of (ŷ − y)² over the rows, for any loss with one output."""
        if not (self.formula or self.row_loss.has_link()):
            return float(self.mean_squared_error.value(theta))
        errors = self.row_loss.prediction(self.all_rows.scores(theta)) - self.data.y
        return float(np.sum(errors**2) / max(self.data.rows, 1))

    def r_squared(self, squared_error: float) -> float | None:
        """R² for this mean squared error, or None for a constant y."""
        return 1 - squared_error / self.y_variance if self.y_variance else None

    def loss_of_error(self, error: float) -> float:
        """The loss if every prediction were this far off."""
        each = self.row_loss.value(np.array(error), np.array(0.0), np)
        return float(self.weight(self.data.rows) * max(self.data.rows, 1) * each)

    @cached
    def zero(self) -> float:
        """The loss below which a fit is perfect, apart from rounding.

        It stays below the variation of a y that is far from 0.
        """
        if self.row_loss.has_link():
            return 0.0
        square = ZERO_SQUARE * self._mean_square
        if self.y_variance:
            square = min(
                square,
                max(ZERO_VARIANCE_SHARE * self.y_variance, LEAST_ZERO_SQUARE * self._mean_square),
            )
        return self.loss_of_error(np.sqrt(square))

    @cached
    def baseline(self) -> float:
        """The loss of the best constant prediction; 0 for a constant y."""
        if not self.y_variance:
            return 0.0
        if self.row_loss.is_quadratic():  # the variance cannot overflow, as a sum of squares can
            return self.loss_of_error(np.sqrt(self.y_variance))
        y = self.data.y
        constant = self.row_loss.best_constant(y)
        each = self.row_loss.value(np.full((len(y), *np.shape(constant)), constant), y, np).mean()
        return float(self.weight(self.data.rows) * self.data.rows * each)

    @property
    def score_unit(self) -> float:
        """The unit for judging errors in the scores: y's standard deviation, or 1 with a link."""
        return 1.0 if self.row_loss.has_link() else float(np.sqrt(self.y_variance))

    @cached
    def spreads(self) -> Array:
        """The standard deviation of each weight's feature."""
        if self.features.bias:
            columns, ones = self.mean_squared_error.x[:, :-1], self.mean_squared_error.x[:, -1]
            spreads = np.hypot.reduce(columns - np.outer(ones, ones @ columns), axis=0)
        else:
            spreads = column_statistics(self.features.of_rows(slice(None)))[3]
        return np.tile(spreads, self.layout.outputs)


def _hessian_product(x: Array, ridge: Array | float, errors: Array) -> Array:
    """Multiply the errors by a batch's Hessian, xᵀx + ridge, which gives their gradient."""
    return x.T @ (x @ errors) + ridge * errors
