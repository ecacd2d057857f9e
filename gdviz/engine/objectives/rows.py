"""The loss on some rows: in general, and with the shortcuts that a quadratic loss allows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data.features import qr_r_factor
from gdviz.engine.declarations import RowLoss
from gdviz.engine.numerics import Array
from gdviz.progress import checkpoint

SCORES_AT_A_TIME = 16_384  # so that the work stays in the processor's cache
LEAST_CURVATURE = 1e-12  # `local_squares` raises a row's curvature to this share of the largest
ROWS_WORTH_REDUCING = 1000  # from this many rows on, a quadratic's table is reduced by QR


@dataclass(frozen=True, eq=False)
class Penalty:
    """An L2 and an L1 penalty, with a strength of each for every parameter. The bias has 0."""

    l2: Array
    l1: Array

    def value(self, theta: Array) -> Array:
        return theta**2 @ self.l2 / 2 + abs(theta) @ self.l1

    def gradient(self, theta: Array) -> Array:
        return self.l2 * theta + self.l1 * np.sign(theta)

    def times(self, share: float) -> "Penalty":
        """The penalty with both strengths multiplied by `share`."""
        return self if share == 1 else Penalty(share * self.l2, share * self.l1)

    def scaled_by(self, scale: Array) -> "Penalty":
        """The same penalty, expressed for parameters that have been multiplied by `scale`."""
        return Penalty(self.l2 / scale / scale, self.l1 / scale)


@dataclass(eq=False, slots=True)
class Rows:
    """The loss on some rows: J(θ) = weight · Σ row_loss(x·θ, y) + penalty(θ).

    θ may hold many points at once, except in `hessian`.
    """

    x: Array
    y: Array
    row_loss: RowLoss
    weight: float
    penalty: Penalty | None = None

    @property
    def l1(self) -> Array | float:
        return self.penalty.l1 if self.penalty else 0.0

    @property
    def size(self) -> int:
        """The number of parameters of a linear model."""
        return self.x.shape[1]

    @property
    def free_shifts(self) -> Array:
        """The shifts that no penalty resists, as orthonormal rows.

        A shift adds the same to all of a row's scores, so a model with one output has none.
        """
        return np.zeros((0, self.size))

    def with_features(self, x: Array) -> "Rows":
        """The loss of a linear model of the same rows on other features, without the penalty."""
        return Rows(x, self.y, self.row_loss, self.weight)

    def scores(self, theta: Array) -> Array:
        return theta @ self.x.T

    def margins(self, theta: Array) -> Array:
        """For classes: how far each row's own class leads each rival, as (..., rows, rivals)."""
        return ((2 * self.y - 1) * self.scores(theta))[..., None]

    def accuracy(self, theta: Array) -> float | None:
        """The share of the rows that are classified correctly, or None without classes or rows."""
        if not (self.row_loss.is_for_classes and len(self.y)):
            return None
        return float(self.row_loss.is_right(self.scores(theta), self.y).mean())

    def score_slopes(self, theta: Array) -> Array:
        """For each row, the slope of a score along each of the parameters of its own output."""
        return self.x

    def value(self, theta: Array) -> Array:
        points = max(SCORES_AT_A_TIME // max(len(self.y) * self.row_loss.outputs, 1), 1)
        if theta.size > points * theta.shape[-1]:
            return self._value_in_blocks(theta, points)
        value = self.weight * self.row_loss.value(self.scores(theta), self.y, np).sum(axis=-1)
        return value + self.penalty.value(theta) if self.penalty else value

    def _value_in_blocks(self, theta: Array, points: int) -> Array:
        """Evaluate many points, `points` of them at a time."""
        flat = theta.reshape(-1, theta.shape[-1])
        values = np.empty(len(flat))
        for first in range(0, len(flat), points):
            checkpoint()
            values[first : first + points] = self.value(flat[first : first + points])
        return values.reshape(theta.shape[:-1])

    def gradient(self, theta: Array) -> Array:
        gradient = self.weight * (self.row_loss.slope(self.scores(theta), self.y) @ self.x)
        return gradient + self.penalty.gradient(theta) if self.penalty else gradient

    def hessian(self, theta: Array) -> Array:
        curvatures = self.row_loss.curvature(self.scores(theta), self.y)
        hessian = self.weight * (self.x.T * curvatures) @ self.x
        return hessian + np.diag(self.penalty.l2) if self.penalty else hessian

    def local_squares(self, theta: Array) -> tuple[Array, Array]:
        """Approximate the loss near theta, without its L1 term, as ½‖A·d + e‖² in the step d.

        Returns A and e. The approximation has the same slope and curvature as the loss.
        """
        scores = self.scores(theta)
        curvatures = self.row_loss.curvature(scores, self.y)
        curvatures = np.maximum(curvatures, LEAST_CURVATURE * (curvatures.max() or 1))
        roots = np.sqrt(self.weight * curvatures)
        errors = roots * self.row_loss.slope(scores, self.y) / curvatures

        def block(part: slice) -> Array:
            return np.column_stack([roots[part, None] * self.x[part], errors[part]])

        r = qr_r_factor(block, len(scores), len(theta) + 1)[:-1]
        ridge = np.sqrt(self.penalty.l2) if self.penalty else np.zeros(len(theta))
        return np.vstack([r[:, :-1], np.diag(ridge)]), np.append(r[:, -1], ridge * theta)

    def in_torch(self, theta: Any, torch: Any) -> Any:
        """The value at a PyTorch tensor, for autograd."""
        scores = self._scores_in_torch(theta, torch)
        value = self.weight * self.row_loss.value(scores, torch.tensor(self.y), torch).sum(-1)
        if self.penalty:
            penalty = Penalty(torch.tensor(self.penalty.l2), torch.tensor(self.penalty.l1))
            value = value + penalty.value(theta)
        return value

    def _scores_in_torch(self, theta: Any, torch: Any) -> Any:
        return theta @ torch.tensor(self.x).T


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A quadratic loss J(θ) = ‖x·θ − y‖², where [x y] is usually the R of the rows' QR.

    Those few rows have the same sum of squares as all the data at any θ. So the loss costs nothing
    per row, and loses no digits.
    """

    x: Array
    y: Array
    l1 = 0.0

    @classmethod
    def of_table(cls, table: Array, weight: float) -> "Quadratic":
        """Build the loss that is `weight` times the sum of half the squared errors of [x y]."""
        table = table * np.sqrt(weight / 2)
        return cls(np.ascontiguousarray(table[:, :-1]), table[:, -1])

    @classmethod
    def of_rows(cls, rows: Rows) -> "Quadratic":
        """Convert a squared-error loss on rows, with any L2 penalty. An L1 penalty is ignored."""
        table = np.column_stack([rows.x, rows.y])
        if len(table) >= ROWS_WORTH_REDUCING:
            table = qr_r_factor(table.__getitem__, *table.shape)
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
        """The matrix A, with the vector c as one more row, such that the gradient is θ·A − c."""
        return 2 * np.column_stack([self.x, self.y]).T @ self.x


class Moments(NamedTuple):
    """A quadratic loss reduced to its gradient θ·a − c, for rules that need nothing else."""

    a: Array
    c: Array
    l1: float = 0.0

    def gradient(self, theta: Array) -> Array:
        return theta @ self.a - self.c
