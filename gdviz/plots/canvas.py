"""Drawing in pixels, the same way for the screen, a picture and a vector file.

Everything is stroked in the plot's own coordinates: cosmetic pens turn into blobs in SVG. Text
is always drawn as plain text, at a size in pixels, so neither markup nor a device's DPI alters it.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import ceil, hypot
from typing import Literal

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QPen, QTransform

from gdviz.engine.data import Array
from gdviz.plots import geometry
from gdviz.plots.geometry import polygon
from gdviz.plots.theme import Theme, colour

Medium = Literal["screen", "picture", "vector"]
Stills = dict[str, tuple[Hashable, QImage]]
TEXT = 12


@lru_cache(maxsize=64)
def font(size: int = TEXT, bold: bool = False) -> QFont:
    result = QFont()
    result.setPixelSize(size)
    result.setBold(bold)
    # Unhinted text has the same width at every scale, so that one layout serves them all.
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    result.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return result


@lru_cache(maxsize=64)
def _metrics(size: int, bold: bool) -> QFontMetricsF:
    return QFontMetricsF(font(size, bold))


@lru_cache(maxsize=4096)
def width_of(text: str, size: int = TEXT, bold: bool = False) -> float:
    return _metrics(size, bold).horizontalAdvance(text)


def shortened(text: str, room: float, size: int = TEXT, bold: bool = False) -> str:
    if width_of(text, size, bold) <= room:
        return text
    return _metrics(size, bold).elidedText(text, Qt.TextElideMode.ElideRight, room)


@lru_cache(maxsize=512)
def stroke(name: str, width: float, opacity: float = 1.0, ends: str = "round") -> QPen:
    cap = {"round": Qt.PenCapStyle.RoundCap, "square": Qt.PenCapStyle.SquareCap}
    pen = QPen(colour(name, opacity), width)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    pen.setCapStyle(cap.get(ends, Qt.PenCapStyle.FlatCap))
    if ends == "dashed":
        pen.setDashPattern([4, 3])
    return pen


def keep_clipping(painter: QPainter, bounds: QRectF) -> None:
    """Qt's SVG writer misses a clip being restored, and would cut away all that follows."""
    painter.setClipRect(bounds)


class Canvas:
    def __init__(
        self, painter: QPainter, theme: Theme, medium: Medium, bounds: QRectF, stills: Stills
    ) -> None:
        self.painter, self.theme, self.medium, self.stills = painter, theme, medium, stills
        self.bounds = self.box = bounds
        self.scale = painter.deviceTransform().m11()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if medium == "vector":
            keep_clipping(painter, bounds)

    @contextmanager
    def within(self, box: QRectF, opacity: float = 1.0) -> Iterator[None]:
        outer, self.box = self.box, box
        self.painter.save()
        self.painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
        self.painter.setOpacity(opacity * self.painter.opacity())
        try:
            yield
        finally:
            self.painter.restore()
            self.box = outer
            if self.medium == "vector":
                keep_clipping(self.painter, outer)

    def still(
        self, name: str, key: Hashable, draw: Callable[["Canvas"], None], part: QRectF | None = None
    ) -> None:
        """Draw a layer that changes only with its key: once into an image, and from that after."""
        if self.medium == "vector":
            draw(self)
            return
        to_device = self.painter.deviceTransform()
        area = to_device.mapRect(part or self.bounds).toAlignedRect()
        key = (
            key,
            self.theme,
            to_device.m11(),
            to_device.dx(),
            to_device.dy(),
            area.width(),
            area.height(),
        )
        if name not in self.stills or self.stills[name][0] != key:
            image = QImage(area.size(), QImage.Format.Format_ARGB32_Premultiplied)
            image.fill(0)
            with QPainter(image) as painter:
                painter.setTransform(to_device * QTransform.fromTranslate(-area.x(), -area.y()))
                draw(Canvas(painter, self.theme, self.medium, self.bounds, {}))
            self.stills[name] = key, image
        self.painter.save()
        self.painter.setTransform(to_device.inverted()[0], combine=True)
        self.painter.drawImage(area.topLeft(), self.stills[name][1])
        self.painter.restore()

    def line(
        self, points: Array, name: str, width: float, opacity: float = 1.0, dashed: bool = False
    ) -> None:
        points = geometry.without_repeats(points)
        self.segments(points[:-1], points[1:], name, width, opacity, dashed)

    def segments(
        self,
        starts: Array,
        ends: Array,
        name: str,
        width: float,
        opacity: float = 1.0,
        dashed: bool = False,
    ) -> None:
        starts, ends = geometry.clip_segments(starts, ends, self.box, 2 * width)
        if not len(starts):
            return
        busy = len(starts) > (0 if self.medium == "screen" else 400 if width > 1.5 else 40)
        if self.medium != "vector" and busy and not dashed:
            # Separate square-ended lines are rasterised up to 70 times faster than one zigzag.
            self.painter.setPen(stroke(name, width, opacity, "square" if opacity == 1 else "flat"))
            lines = geometry.lines(starts, ends)
            self.painter.drawLines(*lines.drawargs())
            return
        self.painter.setPen(stroke(name, width, opacity, "dashed" if dashed else "round"))
        self.painter.setBrush(Qt.BrushStyle.NoBrush)
        breaks = (np.flatnonzero((starts[1:] != ends[:-1]).any(axis=1)) + 1).tolist()
        for first, last in zip([0, *breaks], [*breaks, len(starts)], strict=True):
            corners = np.concatenate([starts[first : first + 1], ends[first:last]])
            # A rasteriser slows down with the square of a zigzag's length.
            piece = len(corners) if self.medium == "vector" or dashed or opacity < 1 else 12
            for at in range(0, len(corners) - 1, piece):
                self.painter.drawPolyline(
                    [QPointF(*xy) for xy in corners[at : at + piece + 1].tolist()]
                )

    def fill(
        self, rings: list[Array], name: str, opacity: float = 1.0, smooth: bool = True
    ) -> None:
        path = QPainterPath()
        for ring in rings:
            path.addPolygon(polygon(ring))
            path.closeSubpath()
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
        self.painter.fillPath(path, colour(name, opacity))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def markers(
        self,
        points: Array,
        name: str,
        radius: float,
        shape: str = "circle",
        opacity: float = 1.0,
        halo: bool = False,
    ) -> None:
        """Shapes are those of geometry.MARKERS, "circle" and "ring"."""
        points = np.reshape(points, (-1, 2))
        points = points[geometry.inside(points, self.box, radius)]
        look = name, radius, shape, opacity, self.theme.paper if halo else None
        if not len(points):
            return
        if self.medium == "vector" or len(points) < (4 if self.medium == "screen" else 30):
            _draw_markers(self.painter, points, *look)
            return
        to_device = self.painter.deviceTransform()
        stamp = _stamp(self.scale, *look)
        places = points * self.scale + (to_device.dx(), to_device.dy()) - stamp.width() / 2
        self.painter.save()
        self.painter.setTransform(to_device.inverted()[0], combine=True)
        for x, y in places.round().astype(int).tolist():
            self.painter.drawImage(x, y, stamp)
        self.painter.restore()

    def arrow(
        self, tail: Array, tip: Array, name: str, width: float = 2.0, head: float = 8
    ) -> None:
        length = hypot(*(tip - tail))
        if not 1e-6 < length < np.inf:
            return
        along = (tip - tail) / length * min(head, max(length, 4))
        across = np.array([-along[1], along[0]]) * 0.45
        if length > head:
            self.line(np.array([tail, tip - 0.8 * along]), name, width)
        self.fill([np.array([tip, tip - along + across, tip - along - across])], name)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        name: str,
        align: float = 0,
        size: int = TEXT,
        bold: bool = False,
        backed: bool = False,
    ) -> None:
        """One line, with its middle at y. `align` is 0 for left, 0.5 for centre and 1 for right."""
        width = width_of(text, size, bold) if align or backed else 0
        x -= align * width
        if backed:
            backing = QRectF(x - 3, y - 0.7 * size, width + 6, 1.4 * size)
            self.painter.fillRect(backing, colour(self.theme.paper))
        self.painter.setFont(font(size, bold))
        self.painter.setPen(colour(name))
        self.painter.drawText(QPointF(x, y + 0.36 * size), text)

    def upright_text(self, x: float, y: float, text: str, name: str) -> None:
        self.painter.save()
        self.painter.translate(x, y)
        self.painter.rotate(-90)
        self.text(0, 0, text, name, align=0.5)
        self.painter.restore()


def _draw_markers(
    painter: QPainter,
    points: Array,
    name: str,
    radius: float,
    shape: str,
    opacity: float,
    halo: str | None,
) -> None:
    painter.setPen(stroke(halo, 1.3) if halo else Qt.PenStyle.NoPen)
    painter.setBrush(colour(name, opacity))
    if shape == "ring":
        painter.setPen(stroke(name, 1.6, opacity))
        painter.setBrush(Qt.BrushStyle.NoBrush)
    for point in points.tolist():
        if shape in geometry.MARKERS:
            painter.drawPolygon(polygon(point + radius * geometry.MARKERS[shape]))
        else:
            painter.drawEllipse(QPointF(*point), radius, radius)


@lru_cache(maxsize=256)
def _stamp(
    scale: float, name: str, radius: float, shape: str, opacity: float, halo: str | None
) -> QImage:
    side = 2 * ceil((1.6 * radius + 1) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        _draw_markers(
            painter, np.full((1, 2), side / 2 / scale), name, radius, shape, opacity, halo
        )
    return image
