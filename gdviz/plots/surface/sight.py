"""What the 3-D surface hides: a point whose line of sight passes through it."""

import numpy as np

from gdviz.engine.numerics import Array

FINE = 193  # heights along each side of the table, so that the nearest one will do
ABOVE = 0.02  # what rests on the surface is looked at this far above it
LOOKS = np.linspace(0, 1, 36, dtype=np.float32) ** 1.5  # shares of the way out of the box


def refined(heights: Array) -> Array:
    """A square grid of heights as a table of FINE by FINE, level with the faces between them."""
    places = np.linspace(0, len(heights) - 1, FINE)
    before = places.astype(int).clip(max=len(heights) - 2)
    share = (places - before)[:, None]
    for _axis in range(2):
        heights = ((1 - share) * heights[before] + share * heights[before + 1]).T
    return heights


class Sight:
    def __init__(self, table: Array, is_glass_outside: bool) -> None:
        """The table covers the floor, a row for each y, and is NaN where there is no surface."""
        self._table = np.pad(table, 1, constant_values=np.nan).astype(np.float32)
        self._top = np.fmax.reduce(table, axis=None, initial=0) + 2 * ABOVE
        self._is_glass_outside = is_glass_outside

    def _height(self, x: Array, y: Array) -> Array:
        column, row = (((v + 1) * ((FINE - 1) / 2) + 1.5).astype(np.int32) for v in (x, y))
        return self._table.take(row * (FINE + 2) + column, mode="clip")

    def rise(self, points: Array) -> Array:
        """How far to raise these points of the true surface to clear its flat faces."""
        x, y, z = np.nan_to_num(points).clip(-1, (1, 1, np.inf)).T
        return np.fmax(self._height(x, y) - z, 0) + ABOVE

    def hides(self, points: Array, toward: Array) -> Array:
        """For points in the box, seen from far away in this direction."""
        points = np.nan_to_num(points)
        walls = np.array([*np.copysign(1, toward[:2]), self._top])
        way_out = (np.abs(walls - points) / (np.abs(toward) + 1e-9)).min(axis=1)
        lengths = way_out.astype(np.float32)[:, None] * LOOKS
        starts, ways = points.T.astype(np.float32), toward.tolist()
        x, y, z = (start[:, None] + lengths * way for start, way in zip(starts, ways, strict=True))
        gap = z - self._height(x, y)
        over, under = gap > 0, gap < 0
        comes_up = (under[:, :-1] & over[:, 1:]).any(axis=1)
        if self._is_glass_outside:
            return comes_up
        return comes_up | (over[:, :-1] & under[:, 1:]).any(axis=1)
