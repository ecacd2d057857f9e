"""The objective of a function of x, or of x and y, and where its optima are."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.data import Array
from gdviz.engine.formula import NUMPY, Formula, evaluate

if TYPE_CHECKING:
    from gdviz.engine.derivatives import Derivatives


class Landscape:
    def __init__(self, formula: Formula, domain: tuple[float, ...], maximize: bool) -> None:
        from gdviz.engine.derivatives import differentiate  # SymPy is slow to import

        self.formula = formula
        self.derivatives: Derivatives = differentiate(formula)
        self.size = len(formula.variables)
        self.domain = np.reshape(domain, (self.size, 2))
        self.width = float(np.ptp(self.domain, axis=1).max())
        self.sign = -1.0 if maximize else 1.0

    def value(self, theta: Array) -> Array:
        variables = {name: theta[..., i] for i, name in enumerate(self.formula.variables)}
        with np.errstate(all="ignore"):
            value = evaluate(self.formula.tree, NUMPY | variables)
        return np.broadcast_to(value, theta.shape[:-1])

    def gradient(self, theta: Array) -> Array:
        gradient = np.empty_like(theta)
        for i, slope in enumerate(self.derivatives.at(*theta.T)):
            gradient.T[i] = slope
        return gradient

    def to_data_units(self, theta: Array) -> Array:
        return theta

    def cost(self, theta: Array) -> Array:
        """Lower is better, in ascent too; a point with no value is the worst."""
        value = self.sign * self.value(theta)
        return np.where(np.isfinite(value), value, np.inf)

    def hessian(self, theta: Array) -> Array:
        nudge = 1e-6 * self.width * np.eye(self.size)
        with np.errstate(all="ignore"):
            change = self.gradient(theta + nudge) - self.gradient(theta - nudge)
            hessian = self.sign * (change + change.T) / (4 * nudge[0, 0])
        return np.nan_to_num(hessian, nan=0, posinf=0, neginf=0)

    def newton_step(self, theta: Array) -> Array:
        """Downhill by slope/|curvature|; its length estimates the distance to a flat point."""
        curvature, axes = np.linalg.eigh(self.hessian(theta))
        with np.errstate(all="ignore"):
            slope = self.sign * self.gradient(theta) @ axes
            along = np.nan_to_num(-slope / np.abs(curvature)).clip(-1e100, 1e100)
        return axes @ along

    def settle(self, theta: Array, stride: float, reach: float) -> Array | None:
        """The local optimum at the bottom of theta's basin, if it is within reach.

        It tries many strides along several directions, so that kinks and cliffs do not stop it.
        """
        strides = stride * 0.5 ** np.arange(40)[:, None, None]
        point, cost = theta, self.cost(theta)
        for _attempt in range(100):
            newton = self.newton_step(point)
            axes = np.concatenate([np.eye(self.size), np.linalg.eigh(self.hessian(point))[1].T])
            ways = np.concatenate([axes, -axes, [newton / (np.linalg.norm(newton) or 1)]])
            trials = (point + strides * ways).reshape(-1, self.size)
            costs = self.cost(trials)
            if not costs.min() < cost - 1e-15 * abs(cost):
                break
            point, cost, before = trials[costs.argmin()], costs.min(), point
            if np.linalg.norm(point - theta) > reach:
                return None
            if np.linalg.norm(point - before) < 1e-7 * stride:
                break
        return point

    def grid(self, side: int) -> Array:
        axes = [np.linspace(low, high, side) for low, high in self.domain]
        return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, self.size)

    def contains(self, theta: Array) -> Array:
        return ((self.domain[:, 0] <= theta) & (theta <= self.domain[:, 1])).all(axis=-1)

    @cached
    def best(self) -> Array | None:
        """The best point in the domain: a fine grid's best, refined by ever finer grids."""
        side = 4001 if self.size == 1 else 301
        points, cell = self.grid(side), np.ptp(self.domain, axis=1) / (side - 1)
        offsets = (self.grid(9) - self.domain.mean(axis=1)) / np.ptp(self.domain, axis=1)
        for zoom in range(12):
            costs = self.cost(points)
            if not np.isfinite(costs.min()):
                return None
            best = points[costs.argmin()]
            points = (best + offsets * cell * 4 / 3**zoom).clip(*self.domain.T)
        settled = self.settle(best, float(cell.max()), self.width)
        return settled if settled is not None and self.contains(settled) else best

    @cached
    def relief(self) -> float:
        """A typical difference in height across the domain, to judge small ones by."""
        costs = self.cost(self.grid(41))
        costs = costs[np.isfinite(costs)]
        return float(np.ptp(np.quantile(costs, [0.05, 0.6]))) if len(costs) else 0.0


landscape = lru_cache(maxsize=4)(Landscape)
