"""A plot with two axes: pyqtgraph's view box around a frame of data."""

from collections.abc import Hashable
from math import ceil
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF

from gdviz.engine.arrays import Array
from gdviz.plots import geometry, ticks
from gdviz.plots.canvas import shortened, width_of
from gdviz.plots.drawing import Drawing
from gdviz.plots.plot import Plot, Style
from gdviz.plots.ticks import Ticks
from gdviz.session.track import Track

TICK_TEXT = 11
TICK_LENGTH = 5


class Frame(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, points: Array, margin: float) -> "Frame":
        """Around the points, and never so thin that its two sides are the same number."""
        points = np.nan_to_num(points).clip(-1e300, 1e300)
        low, high = points.min(axis=0), points.max(axis=0)
        size = np.maximum(np.abs(low), np.abs(high))
        thin = high - low <= 1e-11 * size + 1e-290
        pad = np.where(thin, np.where(size > 1e-290, size / 2, 1), (high - low) * margin)
        return cls(*np.column_stack([low - pad, high + pad]).ravel().tolist())

    @property
    def low(self) -> Array:
        return np.array([self.left, self.bottom])

    @property
    def size(self) -> Array:
        return np.array([self.right - self.left, self.top - self.bottom])

    def holds(self, points: Array) -> bool:
        shares = (points - self.low) / self.size
        return bool(((shares >= 0.005) & (shares <= 0.995)).all())


class Chart(Plot):
    zoomable = False

    def __init__(self, style: Style) -> None:
        super().__init__(style)
        self.view_box = pg.ViewBox(self, enableMouse=False, enableMenu=False, defaultPadding=0)
        self.view_box.disableAutoRange()
        self.frame, self.box = Frame(0, 1, 0, 1), QRectF(0, 0, 1, 1)
        self.frozen = False  # while something in it is being dragged
        self._labels = ("", "")
        self._ticks: tuple[Ticks, Ticks] = ([], [])
        self._held: tuple[Hashable, Frame] = (None, self.frame)
        self._zoomed: Frame | None = None
        self._gutter = 0.0

    @property
    def zoomed(self) -> Frame | None:
        """The part that the user has zoomed in on. It may be set before the first display."""
        return self._zoomed

    @zoomed.setter
    def zoomed(self, frame: Frame | None) -> None:
        self._zoomed = frame
        if self._arranged is not None:
            self.rearrange()

    def hold(self, subject: Hashable, wanted: Frame, needed: Array) -> Frame:
        """Keep the last frame while it still suits, so that a drag does not shake the axes."""
        held_subject, held = self._held
        suits = held.holds(needed) and (wanted.size > held.size / 2.5).all()
        if held_subject is None:
            self._held = subject, wanted
        elif subject != held_subject:
            self._held, self._zoomed, self._gutter = (subject, wanted), None, 0
        elif not (self.frozen or suits or wanted == held):
            self._held, self._zoomed = (subject, wanted), None
        return self._held[1]

    def zoom(self, factor: float, around: QPointF) -> None:
        """Zooming all the way out returns to the usual frame."""
        at = self.to_data(around)
        if (self.frame.size * factor < 1e-9 * np.abs(at) + 1e-280).any():
            return
        self.view_box.scaleBy((factor, factor), center=QPointF(*at))
        zoomed = Frame(*np.ravel(self.view_box.viewRange()).tolist())
        self.zoomed = zoomed if (zoomed.size < 0.99 * self._held[1].size).any() else None

    def fit_box(self, frame: Frame, box: QRectF) -> tuple[Frame, QRectF]:
        """A last chance to alter the frame or its box, knowing the room that there is."""
        return frame, box

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        rough = ticks.linear(frame.left, frame.right, room / 60)
        widest = max((width_of(text, TICK_TEXT) for _place, text in rough), default=0)
        return ticks.linear(frame.left, frame.right, room / max(60, widest + 25))

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return ticks.linear(frame.bottom, frame.top, max(room / 30, 3.5))

    def set_frame(self, frame: Frame, x_label: str, y_label: str) -> None:
        room = self.body.adjusted(0, 2, -8, -36)
        gutter = max(self._gutter, 24)
        for _attempt in range(2):  # the labels' width and the frame depend on each other
            box = room.adjusted(gutter + 28, 0, 0, 0)
            box.setSize(box.size().expandedTo(QRectF(0, 0, 10, 10).size()))
            fitted, box = self.fit_box(self._zoomed or frame, box)
            y_ticks = self.y_ticks(fitted, box.height())
            widest = max((width_of(text, TICK_TEXT) for _place, text in y_ticks), default=0)
            if widest <= gutter or self.frozen:
                break
            gutter = 8 * ceil(widest / 8)
        box = QRectF(box.toRect())
        self._gutter, self._labels = gutter, (x_label, y_label)
        self._ticks = self.x_ticks(fitted, box.width()), y_ticks
        if (fitted, box) != (self.frame, self.box):
            self.frame, self.box = fitted, box
            self.view_box.setGeometry(box)
            self.view_box.setRange(xRange=fitted[:2], yRange=fitted[2:], padding=0)

    def to_pixels(self, x: Array | float, y: Array | float) -> Array:
        frame, box = self.frame, self.box
        pixels = np.empty((*np.broadcast(x, y).shape, 2))
        pixels[..., 0] = box.left() + (x - frame.left) / (frame.right - frame.left) * box.width()
        pixels[..., 1] = (
            box.bottom() - (y - frame.bottom) / (frame.top - frame.bottom) * box.height()
        )
        return pixels

    def to_data(self, position: QPointF) -> Array:
        box = self.box
        shares = (
            (position.x() - box.left()) / box.width(),
            (box.bottom() - position.y()) / box.height(),
        )
        return self.frame.low + self.frame.size * shares

    def ground_key(self) -> Hashable:
        return self.frame, self.box.getRect(), self._labels, *map(tuple, self._ticks)

    def draw_ground(self, canvas: Drawing) -> None:
        box, (x_label, y_label), muted = self.box, self._labels, self.theme.muted
        x_label = shortened(x_label, box.width())
        canvas.role("x label").text(box.center().x(), box.bottom() + 29, x_label, muted, 0.5)
        y_label = shortened(y_label, box.height() + 36)
        x = box.left() - self._gutter - 21
        y = max(box.center().y(), box.top() + width_of(y_label) / 2)
        canvas.role("y label").text(x, y, y_label, muted, 0.5, upright=True)
        with canvas.within(box):
            self.draw_backdrop(canvas)
        self._draw_axes(canvas)

    def _tick_places(self) -> tuple[Array, Array]:
        """Where the ticks meet the bottom and the left side."""
        xs, ys = (np.array([place for place, _text in marks]) for marks in self._ticks)
        return self.to_pixels(xs, self.frame.bottom), self.to_pixels(self.frame.left, ys)

    def _draw_axes(self, canvas: Drawing) -> None:
        theme, (below, beside) = self.theme, self._tick_places()
        canvas.role("axis").line(geometry.outline(self.box)[2:], theme.rule, 1)
        across, up = canvas.role("x tick"), canvas.role("y tick")
        across.segments(below, below + np.array([0, TICK_LENGTH]), theme.rule, 1)
        up.segments(beside, beside - np.array([TICK_LENGTH, 0]), theme.rule, 1)
        for (x, y), (_place, text) in zip(below.tolist(), self._ticks[0], strict=True):
            if x + width_of(text, TICK_TEXT) / 2 <= canvas.bounds.right():
                across.text(x, y + 13, text, theme.muted, 0.5, TICK_TEXT)
        for (x, y), (_place, text) in zip(beside.tolist(), self._ticks[1], strict=True):
            up.text(x - TICK_LENGTH - 3, y, text, theme.muted, 1, TICK_TEXT)

    def draw_backdrop(self, canvas: Drawing) -> None:
        """What holds still inside the frame. By default, a grid."""
        below, beside = self._tick_places()
        up, across = np.array([0, -self.box.height()]), np.array([self.box.width(), 0])
        starts, ends = np.vstack([below, beside]), np.vstack([below + up, beside + across])
        canvas.role("grid").segments(starts, ends, self.theme.grid, 1)

    def draw_level(self, canvas: Drawing, y: float) -> None:
        """A dashed line across the frame, at something exact."""
        ends = self.to_pixels(np.array(self.frame[:2]), y)
        canvas.role("exact").line(ends, self.theme.ink, 1.3, dashed=True)

    def route(self, track: Track, pair: tuple[int, int]) -> Array:
        """The steps that draw a run's path truly at this size and zoom."""
        frame = self.frame
        pixel = frame.size / (self.box.width(), self.box.height())
        return track.route(pair, frame.low, frame.low + frame.size, pixel)

    def layer_key(self) -> Hashable:
        """For a still layer of the runs, over the ground."""
        return (
            self.shown.tracks,
            self.shown.study.focus,
            self.shown.view,
            self.frame,
            self.box.getRect(),
        )
