"""A figure laid out for the page: the window's own plots, in large type, with a legend and a caption."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Self

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from gdviz.plots import catalogue, legend
from gdviz.plots.canvas import Canvas, Medium
from gdviz.plots.legend import Key
from gdviz.plots.plot import MARGIN, Style
from gdviz.plots.theme import Theme, colour
from gdviz.teaching import wording
from gdviz.teaching.scene import Scene

# The area, in units of a 12-unit type size, that one to four plots are laid out in. The smaller
# it is, the larger the type and lines come out.
AREAS = {1: 640 * 360, 2: 800 * 450, 3: 880 * 495, 4: 928 * 522}
BORDER = 8


class Figure:
    def __init__(
        self,
        scene: Scene,
        names: Sequence[str],
        size: tuple[float, float],
        theme: Theme,
        medium: Medium,
        caption: bool = False,
        transparent: bool = False,
    ) -> None:
        self.theme, self.medium, self.transparent, self.size = theme, medium, transparent, size
        self._names = names
        scale = sqrt(size[0] * size[1] / AREAS[len(names)])
        self.page = QRectF(0, 0, size[0] / scale, size[1] / scale)
        self._view = pg.GraphicsView(background=None)  # never shown; pyqtgraph's items need one
        style = Style(theme, medium, titled=True)
        self.plots = [catalogue.plot_class(name, scene)(style) for name in names]
        for plot in self.plots:
            self._view.addItem(plot)
        keys = legend.run_keys(scene, theme)
        if caption:
            parts = wording.caption(scene.experiment, scene.study.differences).split(" · ")
            keys += [Key("", theme.muted)] * bool(keys) + [Key(part, theme.muted) for part in parts]
        inner = self.page.adjusted(BORDER, BORDER, -BORDER, -BORDER / 2)
        self._footer, height = legend.lay_out(keys, inner.width() - 2 * MARGIN)
        self._grid = inner.adjusted(0, 0, 0, -height - 3 * bool(height))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._view.close()
        self._view.deleteLater()

    def paint(self, painter: QPainter, scene: Scene, target: QRectF | None = None) -> None:
        grid, target = self._grid, target or QRectF(0, 0, *self.size)
        wide, high = grid.width() / 2, grid.height() / 2
        places = catalogue.cells(self._names, wide, high)
        for plot, (row, column, rows, columns) in zip(self.plots, places, strict=True):
            place = QRectF(
                grid.x() + column * wide, grid.y() + row * high, columns * wide, rows * high
            )
            plot.display(
                scene,
                QRectF(place.adjusted(6 * column, 0, -6 * (column + columns < 2), 0).toRect()),
            )
        if not self.transparent:
            painter.fillRect(target, colour(self.theme.paper))
        self._view.scene().render(painter, target, self.page, Qt.AspectRatioMode.IgnoreAspectRatio)
        painter.save()
        painter.translate(target.topLeft())
        painter.scale(target.width() / self.page.width(), target.height() / self.page.height())
        canvas = Canvas(painter, self.theme, self.medium, self.page, {})
        legend.draw(canvas, self._footer, grid.left() + MARGIN, grid.bottom() + 2)
        painter.restore()

    def image(self, scene: Scene) -> QImage:
        formats = QImage.Format
        kind = formats.Format_ARGB32_Premultiplied if self.transparent else formats.Format_RGB32
        image = QImage(ceil(self.size[0]), ceil(self.size[1]), kind)
        image.fill(0)
        with QPainter(image) as painter:
            self.paint(painter, scene)
        return image
