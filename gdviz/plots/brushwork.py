"""Painting lines, marks and meshes with Qt, each in the quickest way that suits the medium."""

from functools import lru_cache
from math import ceil

import numpy as np
from PySide6.QtCore import QLineF, QPoint, QPointF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen, QRadialGradient

from gdviz.engine.arrays import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Medium
from gdviz.plots.shapes import Faces, Lines, Marks, Mesh
from gdviz.plots.theme import colour, stroke

GRAIN = 1 / 64  # pixels; PySide passes whole numbers of these to Qt sooner than it does floats


_spare_lines: list[QLineF] = []


def _qt_lines(starts: Array, ends: Array) -> list[QLineF]:
    """Good until the next call. Moving old lines takes half the time of making new ones."""
    _spare_lines.extend(QLineF() for _missing in range(len(starts) - len(_spare_lines)))
    lines = _spare_lines[: len(starts)]
    for line, x0, y0, x1, y1 in zip(lines, *starts.T.tolist(), *ends.T.tolist(), strict=True):
        line.setLine(x0, y0, x1, y1)
    return lines


def paint_lines(painter: QPainter, lines: Lines, medium: Medium) -> None:
    starts, ends, name, width, opacity, dashed = lines
    busy = len(starts) > (0 if medium == "screen" else 400 if width > 1.5 else 40)
    if medium != "vector" and busy and not dashed:
        # Separate square-ended lines are rasterised up to 70 times faster than one zigzag.
        painter.setPen(stroke(name, width, opacity, "square" if opacity == 1 else "flat"))
        painter.drawLines(_qt_lines(starts, ends))
        return
    painter.setPen(stroke(name, width, opacity, "dashed" if dashed else "round"))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    breaks = (np.flatnonzero((starts[1:] != ends[:-1]).any(axis=1)) + 1).tolist()
    for first, last in zip([0, *breaks], [*breaks, len(starts)], strict=True):
        corners = np.concatenate([starts[first : first + 1], ends[first:last]])
        # A rasteriser slows down with the square of a zigzag's length.
        piece = len(corners) if medium == "vector" or dashed or opacity < 1 else 12
        for at in range(0, len(corners) - 1, piece):
            painter.drawPolyline(geometry.polygon(corners[at : at + piece + 1]))


def paint_marks(painter: QPainter, marks: Marks, medium: Medium) -> None:
    if medium == "vector" or len(marks.points) < (4 if medium == "screen" else 30):
        _paint_each(painter, marks)
        return
    to_device = painter.deviceTransform()
    scale = to_device.m11()
    stamp = _stamp(scale, marks.colour, marks.radius, marks.symbol, marks.opacity, marks.halo)
    places = marks.points * scale + (to_device.dx(), to_device.dy()) - stamp.width() / 2
    painter.save()
    painter.setTransform(to_device.inverted()[0], combine=True)
    for x, y in places.round().astype(int).tolist():
        painter.drawImage(x, y, stamp)
    painter.restore()


def _paint_each(painter: QPainter, marks: Marks) -> None:
    points, name, radius, symbol, opacity, halo = marks
    painter.setPen(stroke(halo, 1.3) if halo else Qt.PenStyle.NoPen)
    painter.setBrush(colour(name, opacity))
    if symbol == "ring":
        painter.setPen(stroke(name, 1.6, opacity))
        painter.setBrush(Qt.BrushStyle.NoBrush)
    for x, y in points.tolist():
        if symbol in geometry.MARKERS:
            painter.drawPolygon(geometry.polygon(radius * geometry.MARKERS[symbol] + (x, y)))
        elif symbol == "sphere":
            _paint_sphere(painter, QPointF(x, y - 0.5 * radius), radius, colour(name))
        else:
            painter.drawEllipse(QPointF(x, y), radius, radius)


def _paint_sphere(painter: QPainter, centre: QPointF, radius: float, shade: QColor) -> None:
    shine = QRadialGradient(centre - QPointF(0.35 * radius, 0.4 * radius), 1.4 * radius)
    shine.setStops([(0, QColor("#fff3e6")), (0.4, shade), (1, shade.darker(150))])
    painter.setBrush(shine)
    painter.drawEllipse(centre, radius, radius)


@lru_cache(maxsize=256)
def _stamp(
    scale: float, name: str, radius: float, symbol: str, opacity: float, halo: str | None
) -> QImage:
    side = 2 * ceil((1.6 * radius + 1) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        middle = np.full((1, 2), side / 2 / scale)
        _paint_each(painter, Marks(middle, name, radius, symbol, opacity, halo))
    return image


@lru_cache(maxsize=8)  # one for each panel of a split
def _for_qt(mesh: Mesh, corners: int) -> tuple[list[QPoint], Array, Array]:
    """Its corners, its faces and its brushes. Moving the corners is quicker than making more."""
    points = [QPoint() for _corner in range(corners)]
    faces = np.fromiter(([points[i] for i in face] for face in mesh.faces.tolist()), object)
    brushes = np.fromiter((QBrush(QColor(*shade)) for shade in mesh.palette.tolist()), object)
    return points, faces, brushes


def paint_faces(painter: QPainter, shape: Faces) -> None:
    points, faces, brushes = _for_qt(shape.mesh, len(shape.corners))
    xs, ys = (np.nan_to_num(shape.corners) / GRAIN).astype(int).T.tolist()
    for point, x, y in zip(points, xs, ys, strict=True):
        point.setX(x)
        point.setY(y)
    in_pixels, is_smooth = painter.transform(), shape.smooth
    set_brush, draw = painter.setBrush, painter.drawConvexPolygon
    painter.scale(GRAIN, GRAIN)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    shades = brushes[shape.shades[shape.order]].tolist()
    for face, brush in zip(faces[shape.order].tolist(), shades, strict=True):
        if is_smooth:  # an outline in its own colour closes the gaps that antialiasing leaves
            is_opaque = brush.isOpaque()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_opaque)
            painter.setPen(QPen(brush, 0.6 / GRAIN) if is_opaque else Qt.PenStyle.NoPen)
        set_brush(brush)
        draw(face)
    painter.setTransform(in_pixels)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
