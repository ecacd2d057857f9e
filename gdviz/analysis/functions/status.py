"""The status of a run on a function, read from the ground where it ends."""

from math import hypot

import numpy as np

from gdviz.advice import geometry
from gdviz.analysis import trends
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape

NEAR = 0.01
USUAL_RADIUS = 0.2  # the most in a domain that was not widened
ENDLESS = 1e100


def status(run: Run, function: Landscape) -> str:
    if not np.abs(run.path[-1]).max() < ENDLESS:
        return "diverged"
    if (optimum := optimum_reached(run, function)) is not None:
        return _kind_of_optimum(function, optimum)
    costs = function.cost(run.path)
    bouncing = trends.is_bouncing(run.path, costs - costs.min())
    if not bouncing and flat_ground(run, function):
        return "saddle"
    if _runs_away(run, function):
        return "diverged"
    return "noise-floor" if bouncing else "unfinished"


def has_converged(run: Run, function: Landscape, or_local: bool) -> bool:
    if not or_local and is_beaten(function, run.path[-1], margin=0.01):
        return False
    if (optimum := optimum_reached(run, function)) is None:
        return False
    kind = _kind_of_optimum(function, optimum)
    return kind == "converged" or (or_local and kind == "local-optimum")


def radius(function: Landscape, start: Array, end: Array) -> float:
    """How close to the end a point must be to count as reached."""
    size = max(hypot(*end), hypot(*(start - end)), 1e-4 * function.width)
    near = NEAR * min(size, 2 * function.width)
    # Far out, 1% could span many valleys.
    while near > USUAL_RADIUS and geometry.is_rugged(function, end, 30 * near):
        near = max(near / 4, USUAL_RADIUS)
    return near


def optimum_reached(run: Run, function: Landscape) -> Array | None:
    """The point, with nothing better around it, at which the run has come to rest."""
    late = run.path[-trends.stretch(run) :]
    end = late.mean(axis=0)
    near = radius(function, run.path[0], end)
    if not np.abs(end).max() < ENDLESS or _last_move(run) > 2 * near:
        return None
    optimum = function.settle(end, near, 2 * near)
    if optimum is None:
        return None
    miss = np.hypot.reduce((late - optimum).ravel(), initial=0)
    return optimum if miss <= near * np.sqrt(len(late)) else None


def _last_move(run: Run) -> float:
    """0 where the run is judged on a stretch, or its rule aims at the optimum and so may land on it at once."""
    is_aimed = run.experiment.optimizer.search
    return 0.0 if is_aimed or trends.stretch(run) > 1 else hypot(*(run.path[-1] - run.path[-2]))


def flat_ground(run: Run, function: Landscape) -> str | None:
    """What holds the run where there is no optimum: a "maximum", "saddle" or "plateau"."""
    end = run.path[-1]
    near = radius(function, run.path[0], end)
    if _last_move(run) > 2 * near:
        return None
    level = geometry.level_point(function, end, near)
    shape = None if level is None else geometry.shape_around(function, level)
    return shape or ("plateau" if geometry.is_plateau(function, end) else None)


def is_beaten(function: Landscape, point: Array, margin: float) -> Array:
    """For one point or many: whether the domain has a better one, by this share of its relief."""
    if function.best is None:
        return np.zeros(point.shape[:-1], dtype=bool)
    is_lower = function.cost(function.best) < function.cost(point) - margin * function.relief
    if function.best_value is None:
        return is_lower
    # In a cusp, the least way off is far higher.
    return is_lower & (np.abs(point - function.best).max(axis=-1) > 1e-6 * function.width)


def _kind_of_optimum(function: Landscape, optimum: Array) -> str:
    if not is_beaten(function, optimum, margin=1e-6):
        return "converged"
    is_flat = geometry.is_level(function, optimum) or geometry.shape_around(function, optimum)
    return "saddle" if is_flat else "local-optimum"


def _runs_away(run: Run, function: Landscape) -> bool:
    longer = trends.extended(run)
    if longer.ending != "complete":
        return longer.ending == "overflow"
    marks = longer.path[[longer.steps // 2, 3 * longer.steps // 4, -1]]
    distance = np.abs(marks - run.path[0]).max(axis=1)
    earlier, later = np.diff(distance)
    if not (distance[-1] > function.width and later > 0.99 * earlier > 0):
        return False
    if function.cost(marks[-1]) > function.cost(run.path[0]):
        return not run.experiment.optimizer.is_adaptive  # those take steps of bounded size
    return geometry.bottom(function, marks[-1]) is None  # or else it is only a long way
