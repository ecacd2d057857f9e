"""Points and lines in pixels, kept within what a painter can draw."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPoint, QRectF
from PySide6.QtGui import QPolygonF

from gdviz.engine.data import Array

FAR = 1e12  # pixels


def polygon(points: Array) -> QPolygonF:
    result = pg.functions.create_qpolygonf(len(points))
    if len(points):
        pg.functions.ndarray_from_qpolygonf(result)[:] = points
    return result


class Mesh:
    """Polygons over shared corners. Qt reads the corners from one array, so moving them is free.

    The corners are whole numbers of grains, since PySide passes those to Qt sooner than floats.
    """

    GRAIN = 1 / 64  # pixels

    def __init__(self, corners: int, faces: Array) -> None:
        self._corners = pg.Qt.internals.PrimitiveArray(QPoint, 1)  # two int32 fill one float
        self._corners.resize(corners)
        points = self._corners.instances()
        self.faces = np.fromiter(([points[i] for i in face] for face in faces.tolist()), object)

    def move(self, corners: Array) -> None:
        self._corners.ndarray().view(np.int32)[:] = corners / self.GRAIN


def lines(starts: Array, ends: Array) -> Any:
    """Segments in the form that QPainter.drawLines takes without copying; see its drawargs()."""
    result = pg.Qt.internals.PrimitiveArray(QLineF, 4)
    result.resize(len(starts))
    np.concatenate([starts, ends], axis=1, out=result.ndarray())
    return result


def corners(box: QRectF, margin: float = 0) -> tuple[Array, Array]:
    low = np.array([box.left() - margin, box.top() - margin])
    return low, np.array([box.right() + margin, box.bottom() + margin])


def inside(points: Array, box: QRectF, margin: float = 0.5) -> Array:
    left, top, right, bottom = box.left(), box.top(), box.right(), box.bottom()
    x, y = points[..., 0], points[..., 1]
    return (
        (x >= left - margin) & (x <= right + margin) & (y >= top - margin) & (y <= bottom + margin)
    )


def drawn_in(points: Array) -> Array:
    """Points from far away brought nearer, in the same direction."""
    if not (np.abs(points) > FAR).any():
        return points
    points = points.clip(-1e300, 1e300)
    return points / np.maximum(np.abs(points).max(axis=-1, keepdims=True) / FAR, 1)


def clip_segments(starts: Array, ends: Array, box: QRectF, margin: float) -> tuple[Array, Array]:
    """The parts of the segments within the box (Liang and Barsky). NaN ends drop a segment."""
    are_in = inside(starts, box, margin) & inside(ends, box, margin)
    if are_in.all():
        return starts, ends
    low, high = corners(box, margin)
    starts, ends = drawn_in(starts), drawn_in(ends)
    way = ends - starts
    way[way == 0] = 1e-12
    to_low, to_high = (low - starts) / way, (high - starts) / way
    enter = np.maximum(np.maximum(*np.minimum(to_low, to_high).T), 0)[:, None]
    leave = np.minimum(np.minimum(*np.maximum(to_low, to_high).T), 1)[:, None]
    kept = (enter <= leave)[:, 0]
    return (starts + enter * way)[kept], np.where(leave < 1, starts + leave * way, ends)[kept]


def without_repeats(points: Array, grain: float = 0.6) -> Array:
    """Drop points that land where the one before did."""
    if len(points) < 3:
        return points
    cells = np.floor(points / grain)
    kept = np.ones(len(points), dtype=bool)
    kept[1:-1] = np.logical_or(*(cells[1:-1] != cells[:-2]).T)
    return points[kept]


def until_gone(points: Array, box: QRectF) -> Array:
    """A diverging path up to where it has left for good; its later leaps would only blot the plot."""
    near = np.flatnonzero(inside(points, box, 2 * (box.width() + box.height())))
    return points[: near[-1] + 2] if len(near) else points


def evenly_along(points: Array, spacing: float, phase: float) -> Array:
    """Places for markers along a line, measured straight from one to the next."""
    strided = points[:: max(1, len(points) // 60)].tolist()
    places, (last_x, last_y), wanted = [], strided[0], spacing * phase
    for x, y in strided:
        if abs(x - last_x) >= wanted or abs(y - last_y) >= wanted:
            places.append((x, y))
            last_x, last_y, wanted = x, y, spacing
    return np.reshape(places, (-1, 2))


def _regular(sides: int, turn: float, *radii: float) -> Array:
    angles = (np.arange(sides) + turn) * 2 * np.pi / sides
    return np.column_stack([np.sin(angles), -np.cos(angles)]) * np.resize(radii, (sides, 1))


MARKERS = {
    "square": _regular(4, 0.5, 1.25),
    "triangle": _regular(3, 0, 1.4),
    "diamond": _regular(4, 0, 1.35),
    "wedge": _regular(3, 0.5, 1.4),
    "plus": _regular(8, 0, 1.6, 0.65),
    "cross": _regular(8, 1, 1.6, 0.65),
    "hexagon": _regular(6, 0, 1.15),
    "star": _regular(10, 0, 1.0, 0.44),
}
