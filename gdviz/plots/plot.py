"""What all views share: a heading, a legend, a ground that holds still and a moment that moves."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from gdviz.engine.data import Array
from gdviz.i18n import language
from gdviz.plots import geometry, legend
from gdviz.plots.canvas import Canvas, Medium, Stills, shortened, width_of
from gdviz.plots.legend import Key
from gdviz.plots.theme import SHAPES, Theme
from gdviz.teaching.scene import Scene

MARGIN = 8
TITLE = 14
FAINT = 0.3  # the opacity of what lies beyond the playhead


@dataclass(frozen=True)
class Style:
    theme: Theme
    medium: Medium = "screen"
    titled: bool = False


class Plot(pg.GraphicsWidget):
    shown: Scene
    has_camera = False
    turning = False  # while its camera is dragged, the picture is rougher and quicker

    def __init__(self, style: Style) -> None:
        super().__init__()
        self.look, self.theme = style, style.theme
        self.body = QRectF()  # what is left below the heading and the legend
        self._stills: Stills = {}
        self._arranged: Hashable = None
        self._tick = -1
        self._legend: legend.Placed = []

    def title(self) -> str:
        raise NotImplementedError

    def readout(self) -> str:
        """The numbers of the moment, beside the title."""
        return ""

    def keys(self) -> list[Key]:
        return []

    def arrange(self) -> None:
        """Work out whatever does not depend on the playhead."""

    def ground_key(self) -> Hashable:
        """Changes whenever draw_ground would draw something else."""
        return None

    def draw_ground(self, canvas: Canvas) -> None:
        pass

    def draw_moment(self, canvas: Canvas) -> None:
        pass

    def display(self, scene: Scene, place: QRectF) -> bool:
        """Returns whether it has anything new to paint."""
        self.shown = scene
        view = scene.view if self.has_camera else scene.view.without_camera()
        state = (scene.runs, scene.study.focus, view, scene.sweep, scene.balls, place.getRect())
        if (state, scene.tick) == (self._arranged, self._tick):
            return False
        self._tick = scene.tick
        if state != self._arranged:
            self._arranged = state
            self.setGeometry(place)
            self.rearrange()
        return True

    def rearrange(self) -> None:
        whole = self.rect().adjusted(MARGIN, 2, -MARGIN, -4)
        with np.errstate(all="ignore"):
            self._legend, height = legend.lay_out(self.keys(), whole.width())
            self.body = whole.adjusted(0, self._title_height + height + 4, 0, 0)
            self.arrange()

    @property
    def _title_height(self) -> float:
        return (TITLE + 8) * self.look.titled

    def paint(self, painter: QPainter, *_unused: object) -> None:
        if self._arranged is None or min(self.body.width(), self.body.height()) < 60:
            return
        canvas = Canvas(painter, self.theme, self.look.medium, self.rect(), self._stills)
        title = self.title() if self.look.titled else ""
        with np.errstate(all="ignore"):
            top = QRectF(0, 0, self.rect().width(), self.body.top())
            canvas.still("heading", (title, *self._legend), self._draw_heading, top)
            if self.turning:  # no two frames are alike, so an image of one would only cost time
                self.draw_ground(canvas)
            else:
                key = self.ground_key(), self.body.getRect(), language()
                canvas.still("ground", key, self.draw_ground)
            self.draw_moment(canvas)
            if title:
                room = self.body.width() - width_of(title, TITLE, True) - 12
                if width_of(readout := self.readout()) <= room:
                    scene = self.shown
                    shade = (
                        self.theme.runs[scene.study.focus] if scene.comparing else self.theme.ink
                    )
                    canvas.text(self.body.right(), 13, readout, shade, align=1)

    def _draw_heading(self, canvas: Canvas) -> None:
        if self.look.titled:
            title = shortened(self.title(), self.body.width(), TITLE, True)
            canvas.text(MARGIN, 12, title, self.theme.ink, size=TITLE, bold=True)
        legend.draw(canvas, self._legend, MARGIN, 2 + self._title_height)

    def draw_run(self, canvas: Canvas, index: int, points: Array, width: float = 2.2) -> None:
        """A run's line. Compared runs carry their own shape too, for those who cannot tell colours."""
        kept = geometry.until_gone(points, canvas.box)
        width *= 0.65 if len(kept) < len(points) else 1  # its leaps cross everything else
        points = kept
        canvas.line(points, self.theme.runs[index], width)
        if self.shown.comparing:
            places = geometry.evenly_along(points, 85, 0.4 + index / 8)
            canvas.markers(places, self.theme.runs[index], 3.2, SHAPES[index])

    def draw_ball(
        self, canvas: Canvas, index: int, points: Array, radius: float = 5.5, label: str = ""
    ) -> None:
        """The last of the points as a ball or, if it is out of the frame, an arrow where it left.

        Only the arrow gets the label, since only it cannot be read off the axes.
        """
        shade, box = self.theme.runs[index], canvas.box
        if geometry.inside(points[-1], box, margin=2):
            radius = max(radius, 6 * self.shown.comparing)  # to stand out from the line's markers
            canvas.markers(points[-1], shade, radius, SHAPES[index], halo=True)
            return
        points = geometry.until_gone(points, box)
        tails, tips = geometry.clip_segments(points[:-1], points[1:], box, margin=-2)
        if not len(tips):
            centre = np.array([[box.center().x(), box.center().y()]])
            tails, tips = geometry.clip_segments(centre, points[-1:], box, margin=-2)
        if len(tips) and (length := np.hypot(*(tips[-1] - tails[-1]))) > 1e-6:
            x, y = tips[-1]
            canvas.arrow(tips[-1] - (tips[-1] - tails[-1]) * 14 / length, tips[-1], shade, head=14)
            if label:
                on_left = x > box.center().x()
                y = min(max(y, box.top() + 9), box.bottom() - 9)
                canvas.text(x + (-14 if on_left else 14), y, label, shade, on_left, bold=True)
