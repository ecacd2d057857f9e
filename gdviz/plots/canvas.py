"""Painting in pixels, the same way for the screen, a picture and a vector file.

Everything is stroked in the plot's own coordinates: cosmetic pens turn into blobs in SVG. Text
is always drawn as plain text, at a size in pixels, so neither markup nor a device's DPI alters it.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QTransform

from gdviz.plots import brushwork
from gdviz.plots.drawing import Drawing, Layer, Medium
from gdviz.plots.shapes import TEXT, Faces, Fill, Image, Lines, Marks, Role, Shape, Text
from gdviz.plots.theme import Theme, colour

Stills = dict[str, tuple[Hashable, QImage, set[Role]]]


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
def width_of(text: str, size: float = TEXT, bold: bool = False) -> float:
    if size % 1:
        return width_of(text, 2 * size, bold) / 2
    return _metrics(int(size), bold).horizontalAdvance(text)


def shortened(
    text: str,
    room: float,
    size: int = TEXT,
    bold: bool = False,
    where: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> str:
    if width_of(text, size, bold) <= room:
        return text
    return _metrics(size, bold).elidedText(text, where, room)


class Canvas(Drawing):
    def __init__(
        self, painter: QPainter, theme: Theme, medium: Medium, bounds: QRectF, stills: Stills
    ) -> None:
        super().__init__(theme, medium, bounds)
        self._painter, self._stills = painter, stills
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._keep_clipping(bounds)

    def _keep_clipping(self, box: QRectF) -> None:
        """Qt's SVG writer misses a clip being restored, and would cut away all that follows."""
        if self.medium == "vector":
            self._painter.setClipRect(box)

    @contextmanager
    def _clipped(self, box: QRectF, opacity: float) -> Iterator[None]:
        painter = self._painter
        outer = painter.clipBoundingRect()
        painter.save()
        painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
        painter.setOpacity(opacity * painter.opacity())
        try:
            yield
        finally:
            painter.restore()
            self._keep_clipping(outer)

    def still(self, name: str, key: Hashable, draw: Layer, part: QRectF | None = None) -> None:
        """It is drawn once into an image, and from that after."""
        if self.medium == "vector":
            super().still(name, key, draw, part)
            return
        to_device = self._painter.deviceTransform()
        area = to_device.mapRect(part or self.bounds).toAlignedRect()
        key = key, self.theme, to_device.m11(), to_device.dx(), to_device.dy(), area.getRect()
        if name not in self._stills or self._stills[name][0] != key:
            image = QImage(area.size(), QImage.Format.Format_ARGB32_Premultiplied)
            image.fill(0)
            with QPainter(image) as painter:
                painter.setTransform(to_device * QTransform.fromTranslate(-area.x(), -area.y()))
                layer = Canvas(painter, self.theme, self.medium, self.bounds, {})
                draw(layer)
            self._stills[name] = key, image, layer.drawn
        _key, image, roles = self._stills[name]
        self.drawn.update(roles)
        self._painter.save()
        self._painter.setTransform(to_device.inverted()[0], combine=True)
        self._painter.drawImage(area.topLeft(), image)
        self._painter.restore()

    def _put(self, shape: Shape) -> None:
        match shape:
            case Text():
                self._paint_text(shape)
            case Lines():
                brushwork.paint_lines(self._painter, shape, self.medium)
            case Marks():
                brushwork.paint_marks(self._painter, shape, self.medium)
            case Fill():
                self._paint_fill(shape)
            case Faces():
                brushwork.paint_faces(self._painter, shape)
            case Image(pixels, place):
                high, wide = pixels.shape
                image = QImage(pixels.tobytes(), wide, high, QImage.Format.Format_ARGB32)
                self._painter.drawImage(QRectF(*place), image.copy())

    def _paint_fill(self, fill: Fill) -> None:
        path = QPainterPath()
        for ring in fill.rings:
            path.addPath(pg.arrayToQPath(ring[:, 0], ring[:, 1], finiteCheck=False))
            path.closeSubpath()
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, fill.smooth)
        self._painter.fillPath(path, colour(fill.colour, fill.opacity))
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def _paint_text(self, shape: Text) -> None:
        painter = self._painter
        x, y, text, name, align, size, bold, backing, upright = shape
        if upright or size % 1:  # a font's size is whole, so a half is drawn at half the scale
            unturned, scale = painter.transform(), 0.5 if size % 1 else 1
            painter.translate(x, y)
            painter.rotate(-90 if upright else 0)
            painter.scale(scale, scale)
            self._paint_text(Text(0, 0, text, name, align, size / scale, bold, backing, False))
            painter.setTransform(unturned)
            return
        width = width_of(text, size, bold) if align or backing else 0
        x -= align * width
        if backing:
            painter.fillRect(QRectF(x - 3, y - 0.7 * size, width + 6, 1.4 * size), colour(backing))
        painter.setFont(font(int(size), bold))
        painter.setPen(colour(name))
        painter.drawText(QPointF(x, y + 0.36 * size), text)
