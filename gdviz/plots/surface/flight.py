"""A run's way through the 3-D box: straight from each step to the next, in short pieces."""

from typing import NamedTuple, Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.surface.mesh import BOX, SurfaceMesh, in_box

PIECE = 0.03  # of half the floor's width; each piece is hidden or seen as a whole
MOST_PIECES = 1500  # beyond one for each step
FAR = 1e9


class Flight(NamedTuple):
    points: Array  # NaN outside the box
    steps: Array  # of each point, with a fraction between two steps
    rise: Array  # of each point, from `Sight.rise`

    @classmethod
    def of(cls, mesh: SurfaceMesh, places: Array, steps: Array) -> Self:
        """It ends where it leaves for good, since later leaps would only blot the picture."""
        stops = mesh.lift(places)
        stops[:, 2] = stops[:, 2].clip(-FAR, FAR)
        inside = np.flatnonzero(in_box(stops))
        count = inside[-1] + 2 if len(inside) else 1
        stops, places, steps = stops[:count], places[:count], steps[:count]
        along = _cuts(stops)
        before = along.astype(int)
        after, share = (before + 1).clip(max=len(stops) - 1), along - before

        def between(values: Array) -> Array:
            way = np.where(share > 0, (values[after] - values[before]).T, 0)
            return values[before] + (share * way).T

        points, rise = between(stops), between(mesh.sight.rise(stops))
        # The steps that a long run leaves out are short, and so they lie on the surface.
        is_left_out = (share > 0) & (steps[after] - steps[before] > 1)
        if is_left_out.any():
            points[is_left_out] = mesh.lift(between(places)[is_left_out])
            rise[is_left_out] = mesh.sight.rise(points[is_left_out])
        points[~in_box(points)] = np.nan
        at = between(steps.astype(float))
        at[(share > 0) & (at % 1 == 0)] -= 1e-6  # only a step itself has a whole number
        return cls(points, at, rise)


def _cuts(stops: Array) -> Array:
    """Places along the stops, counted in stops: each of them, and pieces of what is in the box."""
    way = np.diff(stops, axis=0)
    way[way == 0] = 1e-300
    to_walls = (BOX[:, None] - stops[:-1]) / way
    enter = to_walls.min(axis=0).max(axis=1).clip(min=0)
    leave = to_walls.max(axis=0).min(axis=1).clip(max=1)
    seen = np.flatnonzero(enter < leave)
    enter, leave = enter[seen], leave[seen]
    lengths = np.abs(way[seen]).max(axis=1) * (leave - enter)
    counts = 2 + (lengths / max(PIECE, lengths.sum() / MOST_PIECES)).astype(int)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    shares = enter.repeat(counts) + within * ((leave - enter) / (counts - 1)).repeat(counts)
    is_between = (shares > 1e-12) & (shares < 1 - 1e-12)
    return np.sort(np.append(np.arange(len(stops)), (seen.repeat(counts) + shares)[is_between]))
