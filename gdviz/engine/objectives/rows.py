"""The loss of a linear model on some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.declaring import RowLoss

SCORES_AT_A_TIME = 16_384  # so that the work stays in the processor's cache


@dataclass(eq=False, slots=True)
class Rows:
    """J(θ) = weight · Σ row_loss(x·θ, y). θ may hold many points at once."""

    x: Array
    y: Array
    row_loss: RowLoss
    weight: float

    def scores(self, theta: Array) -> Array:
        return theta @ self.x.T

    def value(self, theta: Array) -> Array:
        points = max(SCORES_AT_A_TIME // max(len(self.y), 1), 1)
        if theta.size > points * theta.shape[-1]:
            return self._value_in_blocks(theta, points)
        return self.weight * self.row_loss.value(self.scores(theta), self.y, np).sum(axis=-1)

    def gradient(self, theta: Array) -> Array:
        return self.weight * (self.row_loss.slope(self.scores(theta), self.y) @ self.x)

    def hessian(self, theta: Array) -> Array:
        curvatures = self.row_loss.curvature(self.scores(theta), self.y)
        return self.weight * (self.x.T * curvatures) @ self.x

    def in_torch(self, theta: Any, torch: Any) -> Any:
        scores = theta @ torch.tensor(self.x).T
        return self.weight * self.row_loss.value(scores, torch.tensor(self.y), torch).sum(-1)

    def _value_in_blocks(self, theta: Array, points: int) -> Array:
        flat = theta.reshape(-1, theta.shape[-1])
        values = np.empty(len(flat))
        for first in range(0, len(flat), points):
            checkpoint()
            values[first : first + points] = self.value(flat[first : first + points])
        return values.reshape(theta.shape[:-1])
