"""The objective of a function of a few variables, and where its optima are."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from math import pi
from typing import Any

import numpy as np

from gdviz.engine.caching import Cache, cached, session_cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

USUAL_DOMAIN = (-5.0, 5.0)  # of each variable in a typed formula


@dataclass(frozen=True)
class BuiltInFunction:
    label: str
    formula: str
    domain: tuple[float, ...]
    init: tuple[float, ...]
    lr: float
    epochs: int


FUNCTIONS = {
    "cosine": BuiltInFunction(N_("Cosine"), "cos(x)", (-pi, pi), (0.6,), 0.3, 40),
    "cliff": BuiltInFunction(
        N_("Cliff"), "x*(x + 1) - 10*step(x - 1.59)", (-pi, pi), (-3,), 0.1, 40
    ),
    "double-well": BuiltInFunction(
        N_("Double well"), "x^4 - 3x^2 + x", (-2.1, 2.1), (1.9,), 0.02, 40
    ),
    "bowl": BuiltInFunction(
        N_("Narrow bowl"), "x^2 + 10y^2", (-5, 5, -2.5, 2.5), (-4.5, 1.8), 0.085, 50
    ),
    "saddle": BuiltInFunction(
        N_("Saddle"), "x^2 - y^2 + y^4/8", (-3, 3, -3, 3), (-2.6, 0.002), 0.08, 80
    ),
    "rosenbrock": BuiltInFunction(
        "Rosenbrock", "(1 - x)^2 + 100(y - x^2)^2", (-2, 2, -1, 3), (-1, 2), 0.001, 15_000
    ),
    "himmelblau": BuiltInFunction(
        "Himmelblau", "(x^2 + y - 11)^2 + (x + y^2 - 7)^2", (-5, 5, -5, 5), (-0.5, -0.5), 0.01, 60
    ),
    "beale": BuiltInFunction(
        "Beale",
        "(1.5 - x + x*y)^2 + (2.25 - x + x*y^2)^2 + (2.625 - x + x*y^3)^2",
        (-1, 4, -1.5, 1.5),
        (0.5, 1.2),
        0.02,
        1000,
    ),
    "egg-crate": BuiltInFunction(
        N_("Egg crate (many minima)"),
        "(x^2 + y^2)/4 - 2cos(2x) - 2cos(2y)",
        (-5, 5, -5, 5),
        (-4.2, 2),
        0.04,
        40,
    ),
}


MOST_OPTIMA = 8
SAMPLED_SIDE = 200  # past two variables, the domain is searched at this many squared random points


class FunctionObjective:
    fit = quadratic = exact = curvature = None
    zero = l1 = 0.0

    def __init__(
        self, cache: Cache, formula: Formula, domain: tuple[float, ...], maximize: bool
    ) -> None:
        self.cache, self.formula = cache, formula
        self.derivatives = differentiate(formula)
        self.size = len(formula.variables)
        self.domain = np.reshape(domain, (self.size, 2))
        self.width = float(np.ptp(self.domain, axis=1).max())
        self.sign = -1.0 if maximize else 1.0

    def value(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            value = self.formula.at(*theta.T).T
        return value if value.ndim == theta.ndim - 1 else np.broadcast_to(value, theta.shape[:-1])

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
        entries = np.array(self.derivatives.second.at(*theta), dtype=float)
        return entries.reshape(self.size, self.size)

    def in_torch(self, theta: Any, torch: Any) -> Any:
        return self.formula.in_torch(torch, *theta.unbind(-1))

    def batch_losses(
        self, batches: Batches, first: int, last: int
    ) -> Iterable["FunctionObjective"]:
        return repeat(self, last - first)

    def cost_hessian(self, theta: Array) -> Array:
        """Measured across a short distance, so that a kink shows as a sharp curve."""
        nudge = 1e-6 * max(self.width, 1e-3 * np.abs(theta).max()) * np.eye(self.size)
        with np.errstate(all="ignore"):
            change = self.gradient(theta + nudge) - self.gradient(theta - nudge)
            hessian = self.sign * (change + change.T) / (4 * nudge[0, 0])
        return np.nan_to_num(hessian, nan=0, posinf=0, neginf=0)

    def newton_step(self, theta: Array) -> Array:
        """Downhill by slope/|curvature|; its length estimates the distance to a flat point."""
        curvature, axes = np.linalg.eigh(self.cost_hessian(theta))
        with np.errstate(all="ignore"):
            slope = self.sign * self.gradient(theta) @ axes
            along = np.nan_to_num(-slope / np.abs(curvature)).clip(-1e100, 1e100)
        return axes @ along

    def improved(self, theta: Array, stride: float) -> Array | None:
        """The best point within a stride, if it beats theta.

        It tries many strides along several directions, so that kinks and cliffs do not stop it.
        """
        trials = self._trials(theta, stride)
        costs, cost = self.cost(trials), self.cost(theta)
        return trials[costs.argmin()] if costs.min() < cost - 1e-15 * abs(cost) else None

    def _trials(self, theta: Array, stride: float) -> Array:
        strides = stride * 0.5 ** np.arange(40)[:, None, None]
        newton = self.newton_step(theta)
        axes = np.concatenate([np.eye(self.size), np.linalg.eigh(self.cost_hessian(theta))[1].T])
        ways = np.concatenate([axes, -axes, [newton / (np.linalg.norm(newton) or 1)], self._fan])
        return (theta + strides * ways).reshape(-1, self.size)

    @cached
    def _fan(self) -> Array:
        """Slanting directions, for a crease that follows no axis."""
        return self.directions(24)[: 24 if self.size > 1 else 0]

    def directions(self, count: int) -> Array:
        """Unit vectors all around: both ways along a line, evenly in a plane, and else at random."""
        if self.size > 2:
            ways = np.random.RandomState(0).normal(size=(count // 2, self.size))
            return np.vstack([ways, -ways]) / np.tile(np.linalg.norm(ways, axis=1), 2)[:, None]
        angles = np.linspace(0, 2 * np.pi, 2 if self.size == 1 else count, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])[:, : self.size]

    def settle(self, theta: Array, stride: float, reach: float) -> Array | None:
        """The local optimum at the bottom of theta's basin, if it is within reach."""
        point = theta
        for _attempt in range(100):
            if (better := self.improved(point, stride)) is None:
                break
            point, moved = better, np.linalg.norm(better - point)
            if np.linalg.norm(point - theta) > reach:
                return None
            if moved < 1e-7 * stride:
                break
        return point

    def grid(self, side: int) -> Array:
        """Points all over the domain: a grid or, past two variables, side² seeded random ones."""
        if self.size > 2:
            low, high = self.domain.T
            return np.random.RandomState(0).uniform(low, high, (side**2, self.size))
        axes = [np.linspace(low, high, side) for low, high in self.domain]
        return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, self.size)

    def contains(self, theta: Array) -> Array:
        return np.asarray(((self.domain[:, 0] <= theta) & (theta <= self.domain[:, 1])).all(-1))

    def _dips(self) -> tuple[Array, Array]:
        """The points of a fine grid that are no higher than those beside them, and the size of its cell."""
        side = {1: 4001, 2: 301}.get(self.size, SAMPLED_SIDE)
        points, sides = self.grid(side), np.ptp(self.domain, axis=1)
        costs = self.cost(points)
        if self.size > 2:  # random points have no neighbours, so each may be a dip
            points = np.vstack([self.domain.mean(axis=1), points])
            return points[np.isfinite(self.cost(points))], sides / len(points) ** (1 / self.size)
        costs = costs.reshape((side,) * self.size)
        is_dip = np.isfinite(costs)
        walled = np.pad(costs, 1, constant_values=np.inf)
        for shift in np.ndindex((3,) * self.size):
            is_dip &= costs <= walled[tuple(slice(i, i + side) for i in shift)]
        return points[is_dip.ravel()], sides / (side - 1)

    @cached
    def _deepest(self) -> Array:
        """The deepest dips in the domain, refined, as far as they tie."""
        dips, cell = self._dips()
        if not len(dips):
            return dips
        deepest = dips[np.argsort(self.cost(dips), kind="stable")[:MOST_OPTIMA]]
        found = np.array([self._refined(point, cell) for point in deepest])
        found = found[np.argsort(self.cost(found), kind="stable")]
        found = found[self.cost(found) <= self.cost(found[0]) + 1e-9 * self.typical_range]
        apart = np.linalg.norm(found[:, None] - found, axis=-1) > self.width / 50
        return found[[apart[i, :i].all() for i in range(len(found))]]

    def _refined(self, point: Array, cell: Array) -> Array:
        offsets = (self.grid(9) - self.domain.mean(axis=1)) / np.ptp(self.domain, axis=1)
        for zoom in range(14):
            trials = np.vstack([point, (point + offsets * cell * 4 / 3**zoom).clip(*self.domain.T)])
            point = trials[self.cost(trials).argmin()]
        if self.size > 2:  # a few random points come nowhere near the bottom
            return self._bottom_in_domain(point)
        settled = self.settle(point, float(cell.max()), self.width / 10)
        return settled if settled is not None and self.contains(settled) else point

    def _bottom_in_domain(self, point: Array) -> Array:
        """Goes downhill as far as it can, and slides along the domain's walls."""
        for _attempt in range(300):
            trials = self._trials(point, self.width).clip(*self.domain.T)
            costs, cost = self.cost(trials), self.cost(point)
            if not costs.min() < cost - 1e-15 * abs(cost) - 1e-30 * self.typical_range:
                break
            point = trials[costs.argmin()]
        return point

    @property
    def best(self) -> Array | None:
        return self._deepest[0] if len(self._deepest) else None

    @cached
    def best_value(self) -> float | None:
        """None at a pole, such as that of 1/x, where a little closer is always much better."""
        if self.best is None:
            return None
        nudges = np.concatenate([np.eye(self.size), -np.eye(self.size)]) * self.width
        near, nearer = (self.cost(self.best + nudges * share).min() for share in (1e-7, 1e-9))
        if max(near - nearer, nearer - self.cost(self.best)) > 0.05 * self.typical_range > 0:
            return None
        value = float(self.value(self.best))
        return value if abs(value) > 1e-11 * self.typical_range else 0.0

    @property
    def optima(self) -> Array:
        """A function can have several points that are equally best, or none."""
        return self._deepest[:0] if self.best_value is None else self._deepest

    @cached
    def on_a_slope(self) -> Array:
        """Which of the optima are best only because the domain ends there."""
        nudges = np.diag(1e-4 * np.ptp(self.domain, axis=1))
        beside = self.optima[:, None] + np.concatenate([nudges, -nudges])
        is_better = self.cost(beside) < self.cost(self.optima)[:, None] - 1e-9 * self.typical_range
        return np.asarray((is_better & ~self.contains(beside)).any(axis=1))

    @property
    def domain_search(self) -> "FunctionObjective":
        return self

    def prepare(self) -> None:
        self.best_value  # noqa: B018 - it is cached

    def optimum_near(self, theta: Array) -> Array:
        """Of the best points, the nearest; NaN if there is none."""
        if not len(self.optima):
            return np.full(self.size, np.nan)
        return self.optima[np.abs(self.optima - theta).max(axis=1).argmin()]

    @cached
    def typical_range(self) -> float:
        """A typical difference in height across the domain, to judge small ones by."""
        costs = self.cost(self.grid(41))
        costs = costs[np.isfinite(costs)]
        return float(np.ptp(np.quantile(costs, [0.05, 0.6]))) if len(costs) else 0.0


@session_cached(4)
def function_objective(
    cache: Cache, formula: Formula, domain: tuple[float, ...], maximize: bool
) -> FunctionObjective:
    """The same object for the same function, so that its optima are searched for once."""
    return FunctionObjective(cache, formula, domain, maximize)
