"""Paints shapes with Qt, in the same way for the screen, a picture and a PDF.

Each kind of shape takes the quickest way that suits the medium. Text is never read as HTML, and its
size is in pixels, so neither tags nor a device's DPI alter it.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from math import ceil

import numpy as np
from PySide6.QtCore import QLineF, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QImage,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QRadialGradient,
    QTransform,
)

from gdviz.engine.numerics import Array
from gdviz.explain.maths.markup import has_maths
from gdviz.explain.maths.typesetting import Outline
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing, Layer, Medium
from gdviz.plots.figure import Figure
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import (
    BASELINE,
    Faces,
    Fill,
    Image,
    Lines,
    Marks,
    Mesh,
    Role,
    Shape,
    Text,
)
from gdviz.plots.text import pieces_of, width_of
from gdviz.plots.theme import Theme, sphere_shading
from gdviz.render.fonts import font, outline_path, refuse_missing_glyphs
from gdviz.session.scene import Scene

GRAIN = 1 / 64  # pixels; PySide passes whole numbers of these to Qt sooner than it does floats

# For each layer's name: its key, its image and the roles that were drawn in it.
LayerCache = dict[str, tuple[Hashable, QImage, set[Role]]]

_spare_lines: list[QLineF] = []  # reused by `_qt_lines`

MANY_THICK = 400  # segments; in a picture, a thick line with more is painted as separate lines
MANY_THIN = 40  # the same for a thin line
POLYLINE_PIECE = 12  # segments of an opaque line that are rasterised at a time
FEWEST_STAMPED = 30  # markers; in a picture, fewer are each painted afresh
FEWEST_STAMPED_ON_SCREEN = 4  # the same on the screen, where speed matters more


@lru_cache(maxsize=512)
def colour(name: str, opacity: float = 1.0) -> QColor:
    result = QColor(name)
    result.setAlphaF(opacity)
    return result


@lru_cache(maxsize=512)
def stroke(name: str, width: float, opacity: float = 1.0, ends: str = "round") -> QPen:
    """A cached pen. `ends` is "round", "square", "flat" or "dashed"."""
    cap = {"round": Qt.PenCapStyle.RoundCap, "square": Qt.PenCapStyle.SquareCap}
    pen = QPen(colour(name, opacity), width)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    pen.setCapStyle(cap.get(ends, Qt.PenCapStyle.FlatCap))
    if ends == "dashed":
        pen.setDashPattern([4, 3])
    return pen


def polygon(points: Array) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def _qt_lines(starts: Array, ends: Array) -> list[QLineF]:
    """The segments as QLineF objects, which are valid only until the next call.

    They are reused, since moving old lines takes half the time of making new ones.
    """
    _spare_lines.extend(QLineF() for _missing in range(len(starts) - len(_spare_lines)))
    lines = _spare_lines[: len(starts)]
    for line, x0, y0, x1, y1 in zip(lines, *starts.T.tolist(), *ends.T.tolist(), strict=True):
        line.setLine(x0, y0, x1, y1)
    return lines


def paint_lines(painter: QPainter, lines: Lines, medium: Medium) -> None:
    """Paint segments as joined polylines or, where speed matters more, as separate lines."""
    starts, ends, name, width, opacity, dashed = lines
    busy = len(starts) > (0 if medium == "screen" else MANY_THICK if width > 1.5 else MANY_THIN)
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
        piece = len(corners) if medium == "vector" or dashed or opacity < 1 else POLYLINE_PIECE
        for at in range(0, len(corners) - 1, piece):
            painter.drawPolyline(polygon(corners[at : at + piece + 1]))


def paint_marks(painter: QPainter, marks: Marks, medium: Medium) -> None:
    """Paint markers one by one or, if there are many, by copying an image of one."""
    fewest = FEWEST_STAMPED_ON_SCREEN if medium == "screen" else FEWEST_STAMPED
    if medium == "vector" or len(marks.points) < fewest:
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
            painter.drawPolygon(polygon(radius * geometry.MARKERS[symbol] + (x, y)))
        elif symbol == "sphere":
            _paint_sphere(painter, QPointF(x, y - 0.5 * radius), radius, name)
        else:
            painter.drawEllipse(QPointF(x, y), radius, radius)


def _paint_sphere(painter: QPainter, centre: QPointF, radius: float, name: str) -> None:
    shine = QRadialGradient(centre - QPointF(0.35 * radius, 0.4 * radius), 1.4 * radius)
    shine.setStops([(at, colour(shade)) for at, shade in sphere_shading(name).items()])
    painter.setBrush(shine)
    painter.drawEllipse(centre, radius, radius)


@lru_cache(maxsize=256)
def _stamp(
    scale: float, name: str, radius: float, symbol: str, opacity: float, halo: str | None
) -> QImage:
    """An image of one marker at this scale, in device pixels."""
    side = 2 * ceil((1.6 * radius + 1) * scale)
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        middle = np.full((1, 2), side / 2 / scale)
        _paint_each(painter, Marks(middle, name, radius, symbol, opacity, halo))
    return image


def _stamp_formula(
    painter: QPainter, start: QPointF, outline: Outline, scale: float, name: str
) -> None:
    """Paint a formula by copying an image of it, which is quicker than filling its outline."""
    to_device = painter.deviceTransform()
    image, corner = _formula_image(outline, scale * to_device.m11(), name)
    _copy_image(painter, to_device.map(start).toPoint() + corner, image)


def _copy_image(painter: QPainter, corner: QPoint, image: QImage) -> None:
    """Paint an image pixel for pixel, with its top left corner at this pixel of the device."""
    painter.save()
    painter.setTransform(painter.deviceTransform().inverted()[0], combine=True)
    painter.drawImage(corner, image)
    painter.restore()


@lru_cache(maxsize=256)
def _formula_image(outline: Outline, scale: float, name: str) -> tuple[QImage, QPoint]:
    """An image of a formula in device pixels, and its top left corner from the formula's start."""
    path = QTransform.fromScale(scale, scale).map(outline_path(outline))
    area = path.boundingRect().toAlignedRect().adjusted(-1, -1, 1, 1)
    image = QImage(area.size(), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(-area.topLeft())
        painter.fillPath(path, colour(name))
    return image, area.topLeft()


@lru_cache(maxsize=8)  # one for each panel of a split
def _qt_mesh(mesh: Mesh, corners: int) -> tuple[list[QPoint], Array, Array]:
    """A mesh's corners, faces and brushes as Qt objects.

    They are cached, since moving the corners is quicker than making more.
    """
    points = [QPoint() for _corner in range(corners)]
    faces = np.fromiter(([points[i] for i in face] for face in mesh.faces.tolist()), object)
    brushes = np.fromiter((QBrush(QColor(*shade)) for shade in mesh.palette.tolist()), object)
    return points, faces, brushes


def paint_faces(painter: QPainter, shape: Faces) -> None:
    """Paint a mesh's faces from back to front."""
    points, faces, brushes = _qt_mesh(shape.mesh, len(shape.corners))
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


class Canvas(Drawing):
    """A drawing that paints each shape at once with a QPainter."""

    def __init__(
        self, painter: QPainter, theme: Theme, medium: Medium, bounds: Rect, layer_cache: LayerCache
    ) -> None:
        super().__init__(theme, medium, bounds)
        self._painter, self._layer_cache = painter, layer_cache
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    @contextmanager
    def _clipped(self, box: Rect, opacity: float) -> Iterator[None]:
        painter = self._painter
        with _saved(painter):
            painter.setClipRect(QRectF(*box), Qt.ClipOperation.IntersectClip)
            painter.setOpacity(opacity * painter.opacity())
            yield

    def cached_layer(self, name: str, key: Hashable, draw: Layer, part: Rect | None = None) -> None:
        """Draw the layer into an image once, and paint that image until the key changes.

        Vector output has no such images, and draws the layer each time.
        """
        if self.medium == "vector":
            super().cached_layer(name, key, draw, part)
            return
        to_device = self._painter.deviceTransform()
        area = to_device.mapRect(QRectF(*(part or self.bounds))).toAlignedRect()
        place = to_device.m11(), to_device.dx(), to_device.dy(), area.getRect()
        key = key, self.theme, self.hidden, place
        if name not in self._layer_cache or self._layer_cache[name][0] != key:
            image = QImage(area.size(), QImage.Format.Format_ARGB32_Premultiplied)
            image.fill(0)
            with QPainter(image) as painter:
                painter.setTransform(to_device * QTransform.fromTranslate(-area.x(), -area.y()))
                layer = Canvas(painter, self.theme, self.medium, self.bounds, {})
                layer.hidden = self.hidden
                draw(layer)
            self._layer_cache[name] = key, image, layer.drawn
        _key, image, roles = self._layer_cache[name]
        self.drawn.update(roles)
        _copy_image(self._painter, area.topLeft(), image)

    def _put(self, shape: Shape) -> None:
        match shape:
            case Text():
                self._paint_text(shape)
            case Lines():
                paint_lines(self._painter, shape, self.medium)
            case Marks():
                paint_marks(self._painter, shape, self.medium)
            case Fill():
                self._paint_fill(shape)
            case Faces():
                paint_faces(self._painter, shape)
            case Image(pixels, place):
                high, wide = pixels.shape
                image = QImage(pixels.tobytes(), wide, high, QImage.Format.Format_ARGB32)
                self._painter.drawImage(QRectF(*place), image.copy())

    def _paint_fill(self, fill: Fill) -> None:
        path = QPainterPath()
        for ring in fill.rings:
            # pyqtgraph is quicker, but an export would wait 0.2 s to import it.
            if self.medium == "screen":
                from pyqtgraph import arrayToQPath

                path.addPath(arrayToQPath(ring[:, 0], ring[:, 1], finiteCheck=False))
            else:
                path.addPolygon(polygon(ring))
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
        y += BASELINE * size
        if not has_maths(text):
            self._paint_words(QPointF(x, y), text, colour(name))
            return
        for piece in pieces_of(text, bold):
            start = QPointF(x + size * piece.left, y)
            if piece.outline is None:
                self._paint_words(start, piece.text, colour(name))
                continue
            if self.medium == "screen" and not painter.transform().isRotating():
                _stamp_formula(painter, start, piece.outline, size * piece.scale, name)
                continue
            with _saved(painter):
                painter.translate(start)
                painter.scale(size * piece.scale, size * piece.scale)
                painter.fillPath(outline_path(piece.outline), colour(name))
            if self.medium == "vector":  # unseen, for a PDF's search and screen readers
                painter.setPen(colour(name, 0))
                painter.drawText(start, piece.text)

    def _paint_words(self, start: QPointF, words: str, shade: QColor) -> None:
        if self.medium != "screen":
            refuse_missing_glyphs(words)
        self._painter.setPen(shade)
        self._painter.drawText(start, words)


class FigurePainter:
    """Paints a figure at one moment after another. What holds still is kept between them."""

    def __init__(self, figure: Figure) -> None:
        self.figure = figure
        self._layer_caches: list[LayerCache] = [{} for _plot in figure.plots]

    def paint(self, painter: QPainter, scene: Scene, target: Rect | None = None) -> None:
        """Paint the figure over the target, which by default is the figure's own size."""
        figure = self.figure
        target = target or Rect(0, 0, *figure.size)
        figure.display(scene)
        if not figure.transparent:
            painter.fillRect(QRectF(*target), colour(figure.theme.paper))
        with _saved(painter):
            painter.setClipRect(QRectF(*target))
            painter.translate(target.left, target.top)
            painter.scale(target.width / figure.page.width, target.height / figure.page.height)
            for plot, layer_cache in zip(figure.plots, self._layer_caches, strict=True):
                with _saved(painter):
                    painter.translate(plot.area.left, plot.area.top)
                    plot.draw(
                        Canvas(painter, figure.theme, figure.medium, plot.bounds, layer_cache)
                    )
            figure.draw_surround(Canvas(painter, figure.theme, figure.medium, figure.page, {}))

    def image(self, scene: Scene) -> QImage:
        formats, (width, height) = QImage.Format, self.figure.size
        is_clear = self.figure.transparent
        kind = formats.Format_ARGB32_Premultiplied if is_clear else formats.Format_RGB32
        image = QImage(ceil(width), ceil(height), kind)
        image.fill(0)
        with QPainter(image) as painter:
            self.paint(painter, scene)
        return image


@contextmanager
def _saved(painter: QPainter) -> Iterator[None]:
    """Restore the painter's state when the `with` block ends."""
    painter.save()
    try:
        yield
    finally:
        painter.restore()
