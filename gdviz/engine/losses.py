"""Row losses: what one row costs, given the model's score z and the target y.

Each has its value beside its slope and curvature along z. A batch's loss is their mean. The value
is computed with `xp`, which is NumPy or, for autograd, PyTorch.
"""

from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.declaring import LossChoice, RowLoss, listing
from gdviz.i18n import N_

LOSSES: dict[str, LossChoice] = {}
row_loss = listing(LOSSES, LossChoice)


@row_loss("MSE", name="mse", factor=2)
@row_loss(N_("Half MSE"), name="half-mse")
class SquaredError(RowLoss):
    slope_formula = "e"
    is_quadratic = True

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        return (z - y) ** 2 / 2

    def slope(self, z: Array, y: Array) -> Array:
        return z - y

    def curvature(self, z: Array, y: Array) -> Array:
        return np.ones_like(z)
