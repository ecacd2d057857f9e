"""The objective of a function of a few variables, the search for its optima, and the built-ins."""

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

DEFAULT_DOMAIN = (-5.0, 5.0)  # the default range of each variable in a typed formula
GRID_SIDES = {1: 4001, 2: 301}  # points along each axis of the search, by number of variables
MOST_OPTIMA = 8  # the most grid minima that are refined, and so the most optima reported
# Past two variables, the domain is searched at this many squared random points.
SAMPLED_SIDE = 200
HESSIAN_STEP = 1e-6  # the step of the finite-difference Hessian, as a share of the width
ROUNDING = 1e-15  # a cost that falls by a smaller share of itself has not improved
SETTLED_MOVE = 1e-7  # a local search stops after a move of this share of its stride
TIE = 1e-9  # costs that differ by less than this share of the typical range are equal
ZERO_VALUE = 1e-11  # a best value below this share of the typical range is reported as 0
# At a pole, a tiny move closer still gains more than this share of the typical range.
POLE_FALL = 0.05
DISTINCT_DIVISOR = 50  # optima are distinct if further apart than the width over this
TYPICAL_QUANTILES = (0.05, 0.6)  # the typical range lies between these quantiles of the cost
EDGE_STEP = 1e-4  # how far past the domain's edge to look, as a share of its side


@dataclass(frozen=True)
class BuiltInFunction:
    """A built-in function, with a domain, a start, a rate and a run length that show it well."""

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


class FunctionObjective:
    """A function of a few variables, as an Objective and a DomainSearch (see protocol.py).

    No solver finds its optimum, so the domain is searched on a grid, and the best points are
    refined. `width` is the domain's longest side.
    """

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
        """The value to minimise: the function's own, or its negative in ascent.

        A point with no finite value costs infinity.
        """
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
        """The Hessian of the cost, by central differences of the gradient.

        It is measured across a short distance, so that a kink shows as a large curvature.
        """
        nudge = HESSIAN_STEP * max(self.width, 1e-3 * np.abs(theta).max()) * np.eye(self.size)
        with np.errstate(all="ignore"):
            change = self.gradient(theta + nudge) - self.gradient(theta - nudge)
            hessian = self.sign * (change + change.T) / (4 * nudge[0, 0])
        return np.nan_to_num(hessian, nan=0, posinf=0, neginf=0)

    def newton_step(self, theta: Array) -> Array:
        """A Newton step that always goes downhill, since it divides by |curvature|.

        Its length estimates the distance to a stationary point.
        """
        curvature, axes = np.linalg.eigh(self.cost_hessian(theta))
        with np.errstate(all="ignore"):
            slope = self.sign * self.gradient(theta) @ axes
            along = np.nan_to_num(-slope / np.abs(curvature)).clip(-1e100, 1e100)
        return axes @ along

    def improved(self, theta: Array, stride: float) -> Array | None:
        """Find the best point within a stride of theta, or None if none is better than theta.

        It tries many distances along several directions, so that kinks and cliffs do not stop it.
        """
        probes = self._probes(theta, stride)
        costs, cost = self.cost(probes), self.cost(theta)
        return probes[costs.argmin()] if costs.min() < cost - ROUNDING * abs(cost) else None

    def _probes(self, theta: Array, stride: float) -> Array:
        """Points around theta at ever halved distances, along several directions.

        These are the axes, the Hessian's eigenvectors, the Newton step and some slanting ones.
        """
        strides = stride * 0.5 ** np.arange(40)[:, None, None]
        newton = self.newton_step(theta)
        axes = np.concatenate([np.eye(self.size), np.linalg.eigh(self.cost_hessian(theta))[1].T])
        ways = np.concatenate(
            [axes, -axes, [newton / (np.linalg.norm(newton) or 1)], self._slanting_directions]
        )
        return (theta + strides * ways).reshape(-1, self.size)

    @cached
    def _slanting_directions(self) -> Array:
        """Slanting directions, for a crease that follows no axis."""
        return self.directions(24)[: 24 if self.size > 1 else 0]

    def directions(self, count: int) -> Array:
        """Unit vectors all around: both ways on a line, evenly in a plane, or else at random."""
        if self.size > 2:
            ways = np.random.RandomState(0).normal(size=(count // 2, self.size))
            return np.vstack([ways, -ways]) / np.tile(np.linalg.norm(ways, axis=1), 2)[:, None]
        angles = np.linspace(0, 2 * np.pi, 2 if self.size == 1 else count, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])[:, : self.size]

    def settle(self, theta: Array, stride: float, reach: float) -> Array | None:
        """Find the local optimum of theta's basin, or None if it is further away than `reach`."""
        point = theta
        for _attempt in range(100):
            if (better := self.improved(point, stride)) is None:
                break
            point, moved = better, np.linalg.norm(better - point)
            if np.linalg.norm(point - theta) > reach:
                return None
            if moved < SETTLED_MOVE * stride:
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
        """Whether each point is inside the domain."""
        return np.asarray(((self.domain[:, 0] <= theta) & (theta <= self.domain[:, 1])).all(-1))

    def _grid_minima(self) -> tuple[Array, Array]:
        """Find the points of a fine grid that cost no more than their neighbours.

        Returns those points, and the sides of a cell of the grid.
        """
        side = GRID_SIDES.get(self.size, SAMPLED_SIDE)
        points, sides = self.grid(side), np.ptp(self.domain, axis=1)
        costs = self.cost(points)
        if self.size > 2:  # random points have no neighbours, so each may be a minimum
            points = np.vstack([self.domain.mean(axis=1), points])
            return points[np.isfinite(self.cost(points))], sides / len(points) ** (1 / self.size)
        costs = costs.reshape((side,) * self.size)
        is_minimum = np.isfinite(costs)
        padded = np.pad(costs, 1, constant_values=np.inf)
        for shift in np.ndindex((3,) * self.size):
            is_minimum &= costs <= padded[tuple(slice(i, i + side) for i in shift)]
        return points[is_minimum.ravel()], sides / (side - 1)

    @cached
    def _best_points(self) -> Array:
        """The lowest points in the domain, best first: the distinct refined minima that tie."""
        minima, cell = self._grid_minima()
        if not len(minima):
            return minima
        deepest = minima[np.argsort(self.cost(minima), kind="stable")[:MOST_OPTIMA]]
        found = np.array([self._refined(point, cell) for point in deepest])
        found = found[np.argsort(self.cost(found), kind="stable")]
        found = found[self.cost(found) <= self.cost(found[0]) + TIE * self.typical_range]
        apart = np.linalg.norm(found[:, None] - found, axis=-1) > self.width / DISTINCT_DIVISOR
        return found[[apart[i, :i].all() for i in range(len(found))]]

    def _refined(self, point: Array, cell: Array) -> Array:
        """Refine a minimum of the grid: zoom in on ever finer grids, and then search locally."""
        offsets = (self.grid(9) - self.domain.mean(axis=1)) / np.ptp(self.domain, axis=1)
        for zoom in range(14):
            probes = np.vstack([point, (point + offsets * cell * 4 / 3**zoom).clip(*self.domain.T)])
            point = probes[self.cost(probes).argmin()]
        if self.size > 2:  # a few random points come nowhere near the bottom
            return self._bottom_in_domain(point)
        settled = self.settle(point, float(cell.max()), self.width / 10)
        return settled if settled is not None and self.contains(settled) else point

    def _bottom_in_domain(self, point: Array) -> Array:
        """Go downhill from the point as far as possible, sliding along the domain's edges."""
        for _attempt in range(300):
            probes = self._probes(point, self.width).clip(*self.domain.T)
            costs, cost = self.cost(probes), self.cost(point)
            if not costs.min() < cost - ROUNDING * abs(cost) - 1e-30 * self.typical_range:
                break
            point = probes[costs.argmin()]
        return point

    @property
    def best(self) -> Array | None:
        """The best point found in the domain, even beside a pole. None if no value is finite."""
        return self._best_points[0] if len(self._best_points) else None

    @cached
    def best_value(self) -> float | None:
        """The function's value at its best point, or None if it has no such value.

        It has none at a pole, such as that of 1/x, where a little closer is always much better.
        """
        if self.best is None:
            return None
        nudges = np.concatenate([np.eye(self.size), -np.eye(self.size)]) * self.width
        near, nearer = (self.cost(self.best + nudges * share).min() for share in (1e-7, 1e-9))
        if max(near - nearer, nearer - self.cost(self.best)) > POLE_FALL * self.typical_range > 0:
            return None
        value = float(self.value(self.best))
        return value if abs(value) > ZERO_VALUE * self.typical_range else 0.0

    @property
    def optima(self) -> Array:
        """The points that are equally best, as rows. There may be several, or none."""
        return self._best_points[:0] if self.best_value is None else self._best_points

    @cached
    def is_on_domain_edge(self) -> Array:
        """A mask of the optima that are best only because the domain ends there."""
        nudges = np.diag(EDGE_STEP * np.ptp(self.domain, axis=1))
        beside = self.optima[:, None] + np.concatenate([nudges, -nudges])
        is_better = self.cost(beside) < self.cost(self.optima)[:, None] - TIE * self.typical_range
        return np.asarray((is_better & ~self.contains(beside)).any(axis=1))

    @property
    def domain_search(self) -> "FunctionObjective":
        return self

    def prepare(self) -> None:
        self.best_value  # noqa: B018 - it is cached

    def optimum_near(self, theta: Array) -> Array:
        """The optimum that is nearest to theta, or NaNs if there is none."""
        if not len(self.optima):
            return np.full(self.size, np.nan)
        return self.optima[np.abs(self.optima - theta).max(axis=1).argmin()]

    @cached
    def typical_range(self) -> float:
        """A typical difference in height across the domain, to judge small ones by."""
        costs = self.cost(self.grid(41))
        costs = costs[np.isfinite(costs)]
        return float(np.ptp(np.quantile(costs, TYPICAL_QUANTILES))) if len(costs) else 0.0


@session_cached(4)
def function_objective(
    cache: Cache, formula: Formula, domain: tuple[float, ...], maximize: bool
) -> FunctionObjective:
    """The objective for a function. It is cached, so its optima are searched for only once."""
    return FunctionObjective(cache, formula, domain, maximize)
