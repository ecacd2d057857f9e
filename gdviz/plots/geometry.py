"""Points, rectangles and lines in pixels, with y counted downwards."""

from math import floor
from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array

# An arrowhead, with its tip at 0 and pointing along the real axis. The notch tells it from a marker.
ARROWHEAD = np.array([0, -9 + 3.8j, -6.8, -9 - 3.8j])
FAR = 1e12  # pixels; between two points further out, rounding decides where a line passes


class Point(NamedTuple):
    """A position in pixels."""

    x: float
    y: float


class Rect(NamedTuple):
    """A rectangle in pixels, given by its top left corner and its size."""

    left: float = 0
    top: float = 0
    width: float = 0
    height: float = 0

    @classmethod
    def between(cls, left: float, top: float, right: float, bottom: float) -> "Rect":
        """The rectangle with these four edges."""
        return cls(left, top, right - left, bottom - top)

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> Point:
        return Point(self.left + self.width / 2, self.top + self.height / 2)

    @property
    def is_empty(self) -> bool:
        return not (self.width > 0 and self.height > 0)

    def adjusted(self, left: float, top: float, right: float, bottom: float) -> "Rect":
        """This rectangle with each edge moved right or down by so much."""
        return Rect(
            self.left + left,
            self.top + top,
            self.width + (right - left),
            self.height + (bottom - top),
        )

    def translated(self, across: float, down: float) -> "Rect":
        return Rect(self.left + across, self.top + down, self.width, self.height)

    def contains(self, point: Point) -> bool:
        return self.left <= point.x <= self.right and self.top <= point.y <= self.bottom

    def intersected(self, other: "Rect") -> "Rect":
        """The part that the two rectangles share, which may be empty."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        shared = Rect.between(
            left, top, min(self.right, other.right), min(self.bottom, other.bottom)
        )
        return Rect() if shared.is_empty else shared

    def intersects(self, other: "Rect") -> bool:
        return not self.intersected(other).is_empty

    def united(self, other: "Rect") -> "Rect":
        """The smallest rectangle that holds both."""
        left, top = min(self.left, other.left), min(self.top, other.top)
        return Rect.between(left, top, max(self.right, other.right), max(self.bottom, other.bottom))

    def rounded(self) -> "Rect":
        """This rectangle in whole pixels.

        The size takes up half of the corner's shift, so no edge moves far.
        """
        left, top = floor(self.left + 0.5), floor(self.top + 0.5)
        width = floor(self.width + (self.left - left) / 2 + 0.5)
        return Rect(left, top, width, floor(self.height + (self.top - top) / 2 + 0.5))


def outline(box: Rect) -> Array:
    """The box's corners as a closed line, clockwise from the top left."""
    left, top, right, bottom = box.left, box.top, box.right, box.bottom
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])


def with_breaks(lines: list[Array]) -> Array:
    """Join many lines into one array, with a break (a row of NaN) before and after each."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for line in lines for part in (line, gap))])


def keep_segments(points: Array, kept: Array) -> Array:
    """The line with just the kept segments, and a break where others are left out."""
    if kept.all():
        return points
    starts_one, ends_one = np.append(kept, False), np.append(False, kept)
    used = starts_one | ends_one
    return np.insert(points[used], np.flatnonzero(~starts_one[used]) + 1, np.nan, axis=0)


def corners(box: Rect, margin: float = 0) -> tuple[Array, Array]:
    """The top left and bottom right corners of the box, widened by the margin."""
    low = np.array([box.left - margin, box.top - margin])
    return low, np.array([box.right + margin, box.bottom + margin])


def inside(points: Array, box: Rect, margin: float = 0.5) -> Array:
    """Whether each point lies in the box, widened by the margin."""
    left, top, right, bottom = box.left, box.top, box.right, box.bottom
    x, y = points[..., 0], points[..., 1]
    return (
        (x >= left - margin) & (x <= right + margin) & (y >= top - margin) & (y <= bottom + margin)
    )


def clip_segments(starts: Array, ends: Array, box: Rect, margin: float) -> tuple[Array, Array]:
    """The parts of the segments within the box. NaN ends drop a segment."""
    return clipped(starts, ends, box, margin)[:2]


def clipped(starts: Array, ends: Array, box: Rect, margin: float) -> tuple[Array, Array, Array]:
    """Clip segments to the box by the Liang–Barsky algorithm.

    Returns the starts and ends of the parts inside, and a mask of the segments that have one.
    """
    start_is_in, end_is_in = inside(starts, box, margin), inside(ends, box, margin)
    kept = start_is_in & end_is_in
    if kept.all():
        return starts, ends, kept
    if (kept | np.isnan(starts[:, 1] + ends[:, 1])).all():
        return starts[kept], ends[kept], kept
    low, high = corners(box, margin)
    starts, ends = starts.clip(-1e300, 1e300), ends.clip(-1e300, 1e300)
    # Each is measured from its nearer end, since the other's rounding may be wider than the box.
    start_reach, end_reach = np.maximum(*np.abs(starts).T), np.maximum(*np.abs(ends).T)
    backwards = (end_reach < start_reach)[:, None]
    near = np.where(backwards, ends, starts)
    way = np.where(backwards, starts, ends) - near
    way[way == 0] = 1e-12
    to_low, to_high = (low - near) / way, (high - near) / way
    enter = np.maximum(np.maximum(*np.minimum(to_low, to_high).T), 0)[:, None]
    leave = np.minimum(np.minimum(*np.maximum(to_low, to_high).T), 1)[:, None]
    kept = (enter <= leave)[:, 0] & (np.minimum(start_reach, end_reach) < FAR)
    first = near + np.where(backwards, leave, enter) * way
    last = near + np.where(backwards, enter, leave) * way
    return (
        np.where(start_is_in[:, None], starts, first)[kept],
        np.where(end_is_in[:, None], ends, last)[kept],
        kept,
    )


def arrowheads(tips: Array, ways: Array, scale: float = 1) -> list[Array]:
    """The outlines of arrowheads. Their tips and unit directions are given as complex numbers."""
    corners = tips[:, None] + scale * ways[:, None] * ARROWHEAD
    return list(np.stack([corners.real, corners.imag], axis=-1))


def without_repeats(points: Array, grain: float = 0.6) -> Array:
    """Drop each point that lands in the same square of `grain` pixels as the one before."""
    if len(points) < 3:
        return points
    cells = np.floor(points / grain)
    kept = np.ones(len(points), dtype=bool)
    kept[1:-1] = np.logical_or(*(cells[1:-1] != cells[:-2]).T)
    return points[kept]


def simplified(points: Array, stray: float) -> Array:
    """Simplify a line by dropping points that a straight segment passes closely.

    The result strays no further than `stray` from any of the original points.
    """
    line, used = points @ (1, 1j), np.zeros(len(points))  # how far each segment strays already
    for _halving in range(4):
        before, middle, after = line[:-2:2], line[1:-1:2], line[2::2]
        with np.errstate(all="ignore"):
            along = (middle - before) / (after - before)  # 0 to 1 on the line from before to after
            off = np.abs((along - along.real.clip(0, 1)) * (after - before))
        off += np.maximum(used[:-2:2], used[1:-1:2])
        dropped = 2 * np.flatnonzero(off < stray) + 1
        used[dropped - 1] = off[dropped // 2]
        kept = np.full(len(line), True)
        kept[dropped] = False
        line, used = line[kept], used[kept]
    return np.column_stack([line.real, line.imag])


def until_last_exit(points: Array, box: Rect) -> Array:
    """A path up to where it has left the box's surroundings for good.

    The later leaps of a diverging run would only clutter the plot.
    """
    near = np.flatnonzero(inside(points, box, 2 * (box.width + box.height)))
    return points[: near[-1] + 2] if len(near) else points


def evenly_along(points: Array, spacing: float, phase: float) -> Array:
    """Places for markers along a line, about `spacing` apart in a straight line.

    `phase` is the share of a spacing before the first.
    """
    strided = points[:: max(1, len(points) // 60)].tolist()
    places, (last_x, last_y), wanted = [], strided[0], spacing * phase
    for x, y in strided:
        if abs(x - last_x) >= wanted or abs(y - last_y) >= wanted:
            places.append((x, y))
            last_x, last_y, wanted = x, y, spacing
    return np.reshape(places, (-1, 2))


def _regular_polygon(sides: int, turn: float, *radii: float) -> Array:
    """The corners of a regular polygon or, with two radii, a star. `turn` is counted in corners."""
    angles = (np.arange(sides) + turn) * 2 * np.pi / sides
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * np.resize(radii, (sides, 1))


# The outline of each marker, for a radius of 1.
MARKERS = {
    "square": _regular_polygon(4, 0.5, 1.25),
    "triangle": _regular_polygon(3, 0, 1.4),
    "diamond": _regular_polygon(4, 0, 1.35),
    "wedge": _regular_polygon(3, 0.5, 1.4),
    "plus": _regular_polygon(8, 0, 1.6, 0.65),
    "cross": _regular_polygon(8, 1, 1.6, 0.65),
    "hexagon": _regular_polygon(6, 0, 1.15),
    "star": _regular_polygon(10, 0, 1.0, 0.44),
}
