"""The loss on some rows: a score for each, a row loss and a penalty."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.declaring import RowLoss

SCORES_AT_A_TIME = 16_384  # so that the work stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Penalty:
    """Each parameter's strength of L2 and of L1. The bias has none."""

    l2: Array
    l1: Array

    def value(self, theta: Array) -> Array:
        return theta**2 @ self.l2 / 2 + abs(theta) @ self.l1

    def gradient(self, theta: Array) -> Array:
        return self.l2 * theta + self.l1 * np.sign(theta)

    def times(self, share: float) -> "Penalty":
        return self if share == 1 else Penalty(share * self.l2, share * self.l1)

    def scaled_by(self, scale: Array) -> "Penalty":
        """The same penalty, of parameters that are multiplied by these."""
        return Penalty(self.l2 / scale / scale, self.l1 / scale)


@dataclass(eq=False, slots=True)
class Rows:
    """J(θ) = weight · Σ row_loss(x·θ, y) + penalty(θ). θ may hold many points at once."""

    x: Array
    y: Array
    row_loss: RowLoss
    weight: float
    penalty: Penalty | None = None

    @property
    def l1(self) -> Array | float:
        return self.penalty.l1 if self.penalty else 0.0

    def scores(self, theta: Array) -> Array:
        return theta @ self.x.T

    def accuracy(self, theta: Array) -> float | None:
        """For classes: the share of the rows that are classified correctly."""
        if not (self.row_loss.is_for_classes and len(self.y)):
            return None
        return float(self.row_loss.is_right(self.scores(theta), self.y).mean())

    def score_slopes(self, theta: Array) -> Array:
        """A row for each score: how it changes with each parameter."""
        return self.x

    def value(self, theta: Array) -> Array:
        points = max(SCORES_AT_A_TIME // max(len(self.y), 1), 1)
        if theta.size > points * theta.shape[-1]:
            return self._value_in_blocks(theta, points)
        value = self.weight * self.row_loss.value(self.scores(theta), self.y, np).sum(axis=-1)
        return value + self.penalty.value(theta) if self.penalty else value

    def _value_in_blocks(self, theta: Array, points: int) -> Array:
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

    def in_torch(self, theta: Any, torch: Any) -> Any:
        """The same value from tensors, for autograd."""
        scores = self._scores_in_torch(theta, torch)
        value = self.weight * self.row_loss.value(scores, torch.tensor(self.y), torch).sum(-1)
        if self.penalty:
            penalty = Penalty(torch.tensor(self.penalty.l2), torch.tensor(self.penalty.l1))
            value = value + penalty.value(theta)
        return value

    def _scores_in_torch(self, theta: Any, torch: Any) -> Any:
        return theta @ torch.tensor(self.x).T
