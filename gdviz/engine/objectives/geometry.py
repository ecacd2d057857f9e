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

HORIZON = 1e30  # a descent that goes this many domain widths away has no end
TIE = 1e-6  # optima closer than this share of the typical range, or of the width, are the same
# The fractions of the way along a line at which it is sampled.
FRACTIONS = np.linspace(0, 1, 257)[:, None]
BOTTOMLESS_COST = -1e200  # a descent that gets below this cost has no end either
FAR_AWAY = 1000  # nor has one that is still moving this many domain widths from its start
SETTLED_STRIDE = 1e-10  # a descent has arrived once its stride is this share of the width
NEARBY_DIVISOR = 1000  # the shape around a point is probed at the domain's width over this
PLATEAU_DIVISOR = 200  # and a plateau at the width over this
PLATEAU_RISE = 1e-5  # a plateau varies by less than this share of its height above the best
LEAST_PLATEAU_HEIGHT = 1e-6  # and that height is more than this share of the typical range
# A function only levels off if its tail varies by at most this share of the whole fall, and less
# than FADED_FALL of the fall is left shortly before the tail.
LEVEL_TAIL = 1e-9
FADED_FALL = 1e-6
NEWTON_TOLERANCE = 1e-6  # Newton's method stops at a step of this share of its reach
NO_SLOPE = 1e-9  # a slope below this share of the typical one counts as zero
MAXIMUM_SHARE = 0.75  # around a maximum, more than this share of the directions lead down
LEAST_HILL = 1e-3  # a hill rises by more than this share of the range of heights along its line


def local_optimum(function: FunctionObjective, start: Array) -> Array | None:
    """Find the local optimum downhill from the start, however far away it is.

    It returns None if the way down has no end.
    """
    return _bottom(function, tuple(start))


@session_cached(8)  # a diagnosis, its figures and its fix all ask
def _bottom(function: FunctionObjective, origin: tuple[float, ...]) -> Array | None:
    """Do the work of `local_optimum`, with the start as a tuple so that the result can be cached."""
    start = np.array(origin)
    point, stride = start, max(function.width / NEARBY_DIVISOR, 1e-6 * np.abs(start).max())
    with np.errstate(all="ignore"):
        for _attempt in range(150):
            better = function.improved(point, stride)
            if better is None:
                break
            if crosses_hill(function, point, better):  # keep to this valley
                stride = hypot(*(better - point)) / 4
                continue
            point, stride = better, 4 * hypot(*(better - point))
            if (
                not np.abs(point).max() < HORIZON * function.width
                or function.cost(point) < BOTTOMLESS_COST
            ):
                return None
            if stride < SETTLED_STRIDE * function.width:
                break
        else:
            if hypot(*(point - start)) > FAR_AWAY * function.width:  # far away, and still going
                return None
        return None if _only_levels_off(function, start, point) else point


def _only_levels_off(function: FunctionObjective, start: Array, end: Array) -> bool:
    """Whether the function, like exp(−x), is level at `end` only because of rounding."""
    heights = function.cost(start + 2 * FRACTIONS * (end - start)) - function.cost(end)
    level_from = int((heights <= 0).argmax())
    stays_level = np.abs(heights[level_from:]).max() <= LEVEL_TAIL * heights[0]
    return bool(stays_level and heights[int(0.9 * level_from)] < FADED_FALL * heights[0])


def curvatures(function: FunctionObjective, point: Array) -> Array:
    """The eigenvalues of the cost's Hessian at a point, smallest first."""
    return np.linalg.eigvalsh(function.cost_hessian(point))


def stationary_point(function: FunctionObjective, point: Array, reach: float) -> Array | None:
    """Find a point within `reach` where the gradient is zero, by Newton's method, or None."""
    level = point
    for _step in range(60):
        slope = function.sign * function.gradient(level)
        if not np.isfinite(slope).all():
            return None
        step = np.linalg.pinv(function.cost_hessian(level)) @ slope
        level = level - step
        if not hypot(*(level - point)) <= reach:
            return None
        if hypot(*step) <= NEWTON_TOLERANCE * reach:
            left = hypot(*function.gradient(level))
            has_flattened = left <= 0.9 * hypot(*slope) or left < NO_SLOPE * _typical_slope(
                function
            )
            return level if has_flattened else None
    return None


def _typical_slope(function: FunctionObjective) -> float:
    return function.typical_range / function.width


def rises(function: FunctionObjective, point: Array, radius: float) -> Array:
    """How much higher the cost is than at the point, at places on a circle around it."""
    circle = function.directions(64)
    if function.size > 2:  # random directions would miss a saddle's one way down
        axes = np.linalg.eigh(function.cost_hessian(point))[1].T
        circle = np.vstack([circle, axes, -axes])
    return function.cost(point + radius * circle) - function.cost(point)


def shape_around(function: FunctionObjective, level: Array) -> Literal["maximum", "saddle"] | None:
    """Classify a stationary point as a "maximum" or a "saddle" of the cost, or None if neither."""
    around = rises(function, level, function.width / NEARBY_DIVISOR)
    if (around <= 0).all() and (around < 0).mean() > MAXIMUM_SHARE:
        return "maximum"
    return "saddle" if (around < 0).any() and (np.isfinite(around) & (around > 0)).any() else None


def is_level(function: FunctionObjective, point: Array) -> bool:
    """Whether the function is constant around the point, apart from rounding."""
    around = np.abs(rises(function, point, function.width / NEARBY_DIVISOR))
    return bool(around.max() <= 1e-15 * abs(function.cost(point)))


def is_plateau(function: FunctionObjective, point: Array) -> bool:
    """Whether the function is all but flat here, compared with the drop to its best point."""
    if function.best is None or function.best_value is None:
        return False
    drop = function.cost(point) - function.cost(function.best)
    around = np.abs(rises(function, point, function.width / PLATEAU_DIVISOR))
    return bool(
        drop > LEAST_PLATEAU_HEIGHT * function.typical_range and around.max() < PLATEAU_RISE * drop
    )


def is_rugged(function: FunctionObjective, point: Array, reach: float) -> bool:
    """Whether the slope changes sign more than three times within `reach`, along any one axis."""
    for way in reach * np.eye(function.size):
        signs = np.sign(function.gradient(point + (2 * FRACTIONS - 1) * way) @ way)
        if (signs[1:] * signs[:-1] < 0).sum() > 3:
            return True
    return False


def crosses_hill(objective: Objective, before: Array, after: Array) -> bool:
    """Whether the straight line between two points passes a top with lower costs on both sides."""
    heights = objective.sign * objective.value(before + FRACTIONS * (after - before))
    if not np.isfinite(heights).all():
        return False
    lowest_before = np.minimum.accumulate(heights)
    lowest_after = np.minimum.accumulate(heights[::-1])[::-1]
    lower_side = np.maximum(lowest_before, lowest_after)
    return bool(
        (heights - lower_side).max() > LEAST_HILL * np.ptp(heights) + 1e-12 * abs(heights[0])
    )


def crosses_kink(objective: Objective, before: Array, after: Array) -> bool:
    """Whether, between two points, the slope jumps from downhill to uphill."""
    # Zoom in on the change of sign. A smooth change shrinks with the interval; a jump does not.
    way, jumps = after - before, []
    for _zoom in range(3):
        points = before + FRACTIONS * (after - before)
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
    ways = function.width / NEARBY_DIVISOR * np.eye(function.size)
    with np.errstate(all="ignore"):
        return any(crosses_kink(function, optimum - 0.7 * way, optimum + way) for way in ways)


def has_better_point(function: FunctionObjective, optimum: Array) -> bool:
    """Whether the domain has a better point than this optimum."""
    if function.best is None:
        return False
    is_lower = function.cost(function.best) < function.cost(optimum) - TIE * function.typical_range
    # In a cusp, a point that is only rounding away from the best is far higher.
    is_elsewhere = np.abs(optimum - function.best).max() > TIE * function.width
    return bool(is_lower and (is_elsewhere or function.best_value is None))
