"""Row losses: what one row costs, given the model's score z and the target y.

Each has its value beside its slope and curvature along z, its best constant, and the solver that
suits it. A batch's loss is their mean. The value is computed with `xp`, which is NumPy or, for
autograd, PyTorch.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.engine.declarations import (
    POSITIVE,
    Constant,
    LossChoice,
    PiecewiseLinearLoss,
    RowLoss,
    Solver,
    registering,
)
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

LOSSES: dict[str, LossChoice] = {}
row_loss = registering(LOSSES, LossChoice)


def _usual_error(errors: Array) -> float:
    """Huber's usual δ: 1.345 standard deviations, measured by the median so that outliers do not count."""
    return 1.345 * np.median(np.abs(errors - np.median(errors))) / 0.6745


DELTA = Constant(
    "delta",
    "δ",
    N_("Huber's δ"),
    N_("Errors up to δ are squared, and larger ones count only by their size."),
    POSITIVE,
    slider=(0.01, 1000, "log"),
    default_from_errors=_usual_error,
)


@row_loss(N_("Summed squares"), name="sse", factor=2, is_summed=True)
@row_loss("MSE", name="mse", factor=2)
@row_loss(N_("Half MSE"), name="half-mse")
class SquaredError(RowLoss):
    solver = Solver.LEAST_SQUARES
    slope_formula, slope_is_the_error = "e", True

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        return (z - y) ** 2 / 2

    def slope(self, z: Array, y: Array) -> Array:
        return z - y

    def curvature(self, z: Array, y: Array) -> Array:
        return np.ones_like(z)

    def best_constant(self, y: Array) -> float:
        return y.mean()


@row_loss(N_("Absolute error"), name="mae")
class AbsoluteError(PiecewiseLinearLoss):
    slope_formula = "sign(e)"

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        return xp.abs(z - y)

    def slope(self, z: Array, y: Array) -> Array:
        return np.sign(z - y)

    def best_constant(self, y: Array) -> float:
        return np.median(y)


@row_loss("Huber", name="huber", constants={DELTA: 1.0})
@dataclass(frozen=True)
class Huber(RowLoss):
    delta: float
    solver = Solver.NEWTON
    slope_formula = "clip(e, ±δ)"
    has_bounded_slope = has_straight_parts = True

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        squared_part = (z - y).clip(-self.delta, self.delta)
        return squared_part * (z - y - squared_part / 2)

    def slope(self, z: Array, y: Array) -> Array:
        return np.maximum(np.minimum(z - y, self.delta), -self.delta)

    def curvature(self, z: Array, y: Array) -> Array:
        return np.where(np.abs(z - y) <= self.delta, 1.0, 0.0)

    def best_constant(self, y: Array) -> float:
        y = y[:: 1 + len(y) // 5000]
        constant = np.median(y)
        for _round in range(20):  # a mean in which errors beyond δ count for less
            constant = np.average(y, weights=1 / np.maximum(np.abs(constant - y) / self.delta, 1))
        return constant


@row_loss(N_("Cross-entropy"), name="cross-entropy")
class CrossEntropy(RowLoss):
    """For y of 0 or 1, where z is the log-odds of 1."""

    solver = Solver.NEWTON
    slope_formula, slope_is_the_error = "e", True
    prediction_formula = "σ({})"
    is_for_classes = has_bounded_slope = True

    def prediction(self, z: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * z)  # the sigmoid, written so that it cannot overflow

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        wrong = (1 - 2 * y) * z  # the log-odds of the wrong class
        capped = wrong.clip(max=40)  # so that exp cannot overflow; past it the loss is a line
        return xp.log1p(xp.exp(capped)) + (wrong - capped)

    def slope(self, z: Array, y: Array) -> Array:
        return self.prediction(z) - y

    def curvature(self, z: Array, y: Array) -> Array:
        odds = np.exp(-np.abs(z))  # of the less likely class
        return odds / (1 + odds) ** 2

    def best_constant(self, y: Array) -> float:
        return np.log(y.mean() / (1 - y.mean()))

    def is_right(self, z: Array, y: Array) -> Array:
        return (z >= 0) == (y == 1)

    def for_classes(self, count: int) -> RowLoss:
        return Softmax(count) if count > 2 else self


@dataclass(frozen=True)
class Softmax(RowLoss):
    """Cross-entropy for y of 0, 1, 2 and so on, where z holds a score for each class."""

    outputs: int
    solver = Solver.NEWTON
    slope_formula, slope_is_the_error = "e", True
    prediction_formula = "softmax({})"
    is_for_classes = has_bounded_slope = True

    def prediction(self, z: Array) -> Array:
        odds = np.exp(z - z.max(axis=-1, keepdims=True))  # shifted, so that it cannot overflow
        return odds / odds.sum(axis=-1, keepdims=True)

    def _one_hot(self, y: Array, xp: Any) -> Array:
        """Gives each row a flag for each class, which is true for the row's own."""
        # It is built transposed, as the scores are, for speed.
        return (xp.arange(self.outputs)[:, None] == y[..., None, :]).swapaxes(-1, -2)

    def target(self, y: Array) -> Array:
        return self._one_hot(y, np)

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        z = z - xp.amax(z, -1)[..., None]
        return xp.log(xp.exp(z).sum(-1)) - (z * self._one_hot(y, xp)).sum(-1)

    def slope(self, z: Array, y: Array) -> Array:
        return self.prediction(z) - self.target(y)

    def curvature(self, z: Array, y: Array) -> Array:
        p = self.prediction(z)
        return p[..., :, None] * (np.eye(self.outputs) - p[..., None, :])

    def best_constant(self, y: Array) -> Array:
        return np.log(self.target(y).mean(axis=0).clip(min=1e-300))

    def is_right(self, z: Array, y: Array) -> Array:
        return z.argmax(axis=-1) == y
