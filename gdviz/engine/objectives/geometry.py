"""Measures the shape of a function: its local optima, maxima, plateaus, kinks and hills.

Heights are costs, so that lower is better in ascent too.
"""

from math import hypot
from typing import Literal

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.engine.objectives.protocol import Objective

HORIZON = 1e30  # times the domain's width; a way down that goes further has no end
TIE = 1e-6  # of the relief; optima that differ by less are equally good
SHARES = np.linspace(0, 1, 257)[:, None]  # of the way along a line that is searched


def bottom(function: FunctionObjective, start: Array) -> Array | None:
    """A local optimum downhill from the start, however far; None if the way down has no end."""
    return _bottom(function, tuple(start))


@session_cached(8)  # a diagnosis, its figures and its fix all ask
def _bottom(function: FunctionObjective, origin: tuple[float, ...]) -> Array | None:
    start = np.array(origin)
    point, stride = start, max(function.width / 1000, 1e-6 * np.abs(start).max())
    with np.errstate(all="ignore"):
        for _attempt in range(150):
            better = function.improved(point, stride)
            if better is None:
                break
            if crosses_hill(function, point, better):  # keep to this valley
                stride = hypot(*(better - point)) / 4
                continue
            point, stride = better, 4 * hypot(*(better - point))
            if not np.abs(point).max() < HORIZON * function.width or function.cost(point) < -1e200:
                return None
            if stride < 1e-10 * function.width:
                break
        else:
            if hypot(*(point - start)) > 1000 * function.width:  # far away, and still going
                return None
        return None if _only_levels_off(function, start, point) else point


def _only_levels_off(function: FunctionObjective, start: Array, end: Array) -> bool:
    """Whether the ground, like that of exp(−x), is level at the end only through rounding."""
    heights = function.cost(start + 2 * SHARES * (end - start)) - function.cost(end)
    level_from = int((heights <= 0).argmax())
    stays_level = np.abs(heights[level_from:]).max() <= 1e-9 * heights[0]
    return bool(stays_level and heights[int(0.9 * level_from)] < 1e-6 * heights[0])


def curvatures(function: FunctionObjective, point: Array) -> Array:
    """The Hessian's eigenvalues, smallest first."""
    return np.linalg.eigvalsh(function.cost_hessian(point))


def stationary_point(function: FunctionObjective, point: Array, reach: float) -> Array | None:
    """A point within reach where the slope vanishes, by Newton's method."""
    level = point
    for _step in range(60):
        slope = function.sign * function.gradient(level)
        if not np.isfinite(slope).all():
            return None
        step = np.linalg.pinv(function.cost_hessian(level)) @ slope
        level = level - step
        if not hypot(*(level - point)) <= reach:
            return None
        if hypot(*step) <= 1e-6 * reach:
            left = hypot(*function.gradient(level))
            has_flattened = left <= 0.9 * hypot(*slope) or left < 1e-9 * _usual_slope(function)
            return level if has_flattened else None
    return None


def _usual_slope(function: FunctionObjective) -> float:
    return function.typical_range / function.width


def rises(function: FunctionObjective, point: Array, radius: float) -> Array:
    """How much higher than the point the ground is on a circle around it."""
    circle = function.directions(64)
    if function.size > 2:  # random directions would miss a saddle's one way down
        axes = np.linalg.eigh(function.cost_hessian(point))[1].T
        circle = np.vstack([circle, axes, -axes])
    return function.cost(point + radius * circle) - function.cost(point)


def shape_around(function: FunctionObjective, level: Array) -> Literal["maximum", "saddle"] | None:
    """Whether a point with no slope is a "maximum" or a "saddle"."""
    around = rises(function, level, function.width / 1000)
    if (around <= 0).all() and (around < 0).mean() > 0.75:
        return "maximum"
    return "saddle" if (around < 0).any() and (np.isfinite(around) & (around > 0)).any() else None


def is_level(function: FunctionObjective, point: Array) -> bool:
    """Whether the ground around the point has no relief at all, beyond rounding."""
    around = np.abs(rises(function, point, function.width / 1000))
    return bool(around.max() <= 1e-15 * abs(function.cost(point)))


def is_plateau(function: FunctionObjective, point: Array) -> bool:
    """Whether the ground is all but flat, compared with the drop to the domain's best point."""
    if function.best is None or function.best_value is None:
        return False
    drop = function.cost(point) - function.cost(function.best)
    around = np.abs(rises(function, point, function.width / 200))
    return bool(drop > 1e-6 * function.typical_range and around.max() < 1e-5 * drop)


def is_rugged(function: FunctionObjective, point: Array, reach: float) -> bool:
    """Whether the slope turns more than three times, along an axis within reach."""
    for way in reach * np.eye(function.size):
        signs = np.sign(function.gradient(point + (2 * SHARES - 1) * way) @ way)
        if (signs[1:] * signs[:-1] < 0).sum() > 3:
            return True
    return False


def crosses_hill(objective: Objective, before: Array, after: Array) -> bool:
    """Whether the straight line between two points has lower ground on both sides of a top."""
    heights = objective.sign * objective.value(before + SHARES * (after - before))
    if not np.isfinite(heights).all():
        return False
    lowest_before = np.minimum.accumulate(heights)
    lowest_after = np.minimum.accumulate(heights[::-1])[::-1]
    lower_side = np.maximum(lowest_before, lowest_after)
    return bool((heights - lower_side).max() > 1e-3 * np.ptp(heights) + 1e-12 * abs(heights[0]))


def crosses_kink(objective: Objective, before: Array, after: Array) -> bool:
    """Whether, between two points, the slope jumps from downhill to uphill."""
    way, jumps = after - before, []
    for _zoom in range(3):
        points = before + SHARES * (after - before)
        slopes = objective.sign * objective.gradient(points) @ way
        up = int((slopes > 0).argmax())
        down = np.flatnonzero(slopes[:up] < 0)
        if not len(down):
            return False
        before, after = points[down[-1]], points[up]
        jumps.append(slopes[up] - slopes[down[-1]])
    return bool(jumps[-1] > jumps[0] / 4)


def is_kink(function: FunctionObjective, optimum: Array) -> bool:
    """Whether the slope jumps at an optimum."""
    ways = function.width / 1000 * np.eye(function.size)
    with np.errstate(all="ignore"):
        return any(crosses_kink(function, optimum - 0.7 * way, optimum + way) for way in ways)


def is_beaten(function: FunctionObjective, optimum: Array) -> bool:
    """Whether the domain has a better point than this optimum."""
    if function.best is None:
        return False
    is_lower = function.cost(function.best) < function.cost(optimum) - TIE * function.typical_range
    # In a cusp, a point that is only rounding away from the best is far higher.
    is_elsewhere = np.abs(optimum - function.best).max() > TIE * function.width
    return bool(is_lower and (is_elsewhere or function.best_value is None))
