"""A figure laid out for the page: the window's own plots, in large type, with a legend and a caption."""

from collections.abc import Sequence
from math import ceil, sqrt
from typing import Self

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from gdviz.plots import catalogue, legend
from gdviz.plots.canvas import Canvas
from gdviz.plots.drawing import Drawing, Medium
from gdviz.plots.legend import Key
from gdviz.plots.plot import MARGIN, Style
from gdviz.plots.recording import Recorder, Recording
from gdviz.plots.theme import Theme, colour
from gdviz.session.scene import Scene
from gdviz.teaching import wording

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
        self._run_keys, self._caption = legend.run_keys(scene, theme), []
        if caption:
            parts = wording.caption(scene.experiment, scene.study.differences).split(" · ")
            self._caption = [Key(part, theme.muted) for part in parts]
        inner = self.page.adjusted(BORDER, BORDER, -BORDER, -BORDER / 2)
        self._footer_width = inner.width() - 2 * MARGIN
        height = self._lay_out_footer(self._run_keys)[1]
        self._grid = inner.adjusted(0, 0, 0, -height - 3) if height else inner

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._view.close()
        self._view.deleteLater()

    def _lay_out_footer(self, runs: list[Key]) -> tuple[legend.Placed, float]:
        line_break = [Key("", self.theme.muted)] if runs and self._caption else []
        return legend.lay_out(runs + line_break + self._caption, self._footer_width)

    def _draw_footer(self, canvas: Drawing) -> None:
        """After the plots, since it names only the runs that they drew."""
        drawn = {role for plot in self.plots for role in plot.drawn}
        placed = self._lay_out_footer(legend.present(self._run_keys, drawn))[0]
        legend.draw(canvas, placed, self._grid.left() + MARGIN, self._grid.bottom() + 2)

    def display(self, scene: Scene) -> None:
        grid = self._grid
        wide, high = grid.width() / 2, grid.height() / 2
        places = catalogue.cells(self._names, wide, high)
        for plot, (row, column, rows, columns) in zip(self.plots, places, strict=True):
            place = QRectF(
                grid.x() + column * wide, grid.y() + row * high, columns * wide, rows * high
            )
            gap_after = 6 if column + columns < 2 else 0
            plot.display(scene, QRectF(place.adjusted(6 * column, 0, -gap_after, 0).toRect()))

    def record(self, scene: Scene) -> list[Recording]:
        """Each plot, and then the footer."""
        self.display(scene)
        plots = [plot.record() for plot in self.plots]
        footer = Recorder(self.theme, self.page)
        self._draw_footer(footer)
        return [*plots, footer.recording]

    def paint(self, painter: QPainter, scene: Scene, target: QRectF | None = None) -> None:
        target = target or QRectF(0, 0, *self.size)
        self.display(scene)
        if not self.transparent:
            painter.fillRect(target, colour(self.theme.paper))
        self._view.scene().render(painter, target, self.page, Qt.AspectRatioMode.IgnoreAspectRatio)
        painter.save()
        painter.translate(target.topLeft())
        painter.scale(target.width() / self.page.width(), target.height() / self.page.height())
        self._draw_footer(Canvas(painter, self.theme, self.medium, self.page, {}))
        painter.restore()

    def image(self, scene: Scene) -> QImage:
        formats = QImage.Format
        kind = formats.Format_ARGB32_Premultiplied if self.transparent else formats.Format_RGB32
        image = QImage(ceil(self.size[0]), ceil(self.size[1]), kind)
        image.fill(0)
        with QPainter(image) as painter:
            self.paint(painter, scene)
        return image
