"""Finds the saddle points that a run on a function passes close to."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.session.scene import Scene
from gdviz.session.track import Track

MOST_STEPS = 2000  # of a path, spread evenly, at which the slope is looked at
MOST_TRIED = 4  # places where a path slows down
NEWTON_STEPS = 8
NEAR = 0.06  # of the domain's sides; a saddle that is further from the path did not shape it
SETTLED = 1e-7  # of the domain's sides, for the last step of Newton's method


def saddles_passed(scene: Scene) -> Array:
    """The saddles near the paths on the current run's surface, if it has two variables."""
    domain, found = scene.objective.domain, list[Array]()
    if domain is None or scene.objective.size != 2:
        return np.empty((0, 2))
    sides = np.ptp(domain, axis=1)
    for _index, track in scene.sharing("surface_key"):
        for point in _slow_points(track):
            saddle = _saddle_near(track, point, sides)
            if saddle is not None and not any(
                np.allclose(saddle, s, 0, 1e-4 * sides) for s in found
            ):
                found.append(saddle)
    return np.reshape(found, (-1, 2))


def _slow_points(track: Track) -> Array:
    """The first few points of the path at which the slope is gentler than before and after."""
    points = track.path[:: 1 + track.steps // MOST_STEPS]
    slopes = np.pad(np.hypot(*track.objective.gradient(points).T), 1, constant_values=np.inf)
    return np.asarray(
        points[(slopes[1:-1] < slopes[:-2]) & (slopes[1:-1] <= slopes[2:])][:MOST_TRIED]
    )


def _saddle_near(track: Track, start: Array, sides: Array) -> Array | None:
    """The saddle that Newton's method leads to from here, if there is one nearby."""
    point, objective = start, track.objective
    for _step in range(NEWTON_STEPS):
        hessian = objective.hessian(point)
        if not -np.inf < np.linalg.det(hessian) < 0:  # it must curve both up and down
            return None
        move = np.linalg.solve(hessian, objective.gradient(point))
        point = point - move
        if not (np.abs(point - start) <= NEAR * sides).all():
            return None
        if (np.abs(move) <= SETTLED * sides).all():
            return point
    return None
