"""The surface that plots draw on.

A Recorder keeps the shapes, and the Canvas in render/qt.py paints them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import groupby
from math import hypot
from operator import attrgetter
from typing import Literal, NamedTuple, Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import TEXT, Fill, Lines, Marks, Role, Shape, Text
from gdviz.plots.theme import Theme
from gdviz.session.layers import HiddenLayers

Medium = Literal["screen", "picture", "vector"]
Layer = Callable[["Drawing"], None]


class Drawing(ABC):
    """Turns calls such as `line` and `text` into shapes, each clipped and tagged with a role."""

    def __init__(self, theme: Theme, medium: Medium, bounds: Rect) -> None:
        self.theme, self.medium = theme, medium
        self.bounds = self.box = bounds  # what lies outside the box is left out
        self.drawn: set[Role] = set()  # so that a legend can list just these
        self.hidden = HiddenLayers()  # their roles count as drawn, but their shapes are left out
        self._role = Role("")

    @abstractmethod
    def _put(self, shape: Shape) -> None:
        """Paint or record one shape."""

    @abstractmethod
    @contextmanager
    def _clipped(self, box: Rect, opacity: float) -> Iterator[None]:
        """Clip and fade the shapes that are put inside the `with` block."""

    def cached_layer(self, name: str, key: Hashable, draw: Layer, part: Rect | None = None) -> None:
        """Draw a layer that changes only with its key, and covers no more than this part.

        A subclass may keep an image of it under the name. Here it is simply drawn each time.
        """
        draw(copy(self))  # a layer may narrow its box, which must not outlast it

    def role(self, name: str, run: int | None = None, value: float | None = None) -> Self:
        """A copy that draws in the same place, and tags its shapes with what they stand for."""
        named = copy(self)
        named._role = Role(name, run, value)
        return named

    def add(self, shape: Shape) -> None:
        self.drawn.add(self._role)
        if not self.hidden.covers(*self._role):
            self._put(shape)

    @contextmanager
    def within(self, box: Rect, opacity: float = 1.0) -> Iterator[None]:
        """Clip what is drawn inside the `with` block to this box, and fade it to this opacity."""
        outer = self.box
        try:
            with self._clipped(box, opacity):
                self.box = box
                yield
        finally:
            self.box = outer

    def line(
        self, points: Array, colour: str, width: float, opacity: float = 1.0, dashed: bool = False
    ) -> None:
        """Draw a line through the points. A point that is NaN breaks the line."""
        points = geometry.without_repeats(points)
        self.segments(points[:-1], points[1:], colour, width, opacity, dashed)

    def segments(
        self,
        starts: Array,
        ends: Array,
        colour: str,
        width: float,
        opacity: float = 1.0,
        dashed: bool = False,
    ) -> None:
        starts, ends = geometry.clip_segments(starts, ends, self.box, width)
        if len(starts):
            self.add(Lines(starts, ends, colour, width, opacity, dashed))

    def fill(
        self, rings: list[Array], colour: str, opacity: float = 1.0, smooth: bool = True
    ) -> None:
        """Fill polygons. A ring inside another is a hole, and `smooth` turns antialiasing on."""
        if rings:
            self.add(Fill(rings, colour, opacity, smooth))

    def rectangle(self, place: Rect, colour: str, opacity: float = 1.0) -> None:
        place = place.intersected(self.box)
        if not place.is_empty:
            self.fill([geometry.outline(place)], colour, opacity, smooth=False)

    def markers(
        self,
        points: Array,
        colour: str,
        radius: float,
        symbol: str = "circle",
        opacity: float = 1.0,
        halo: bool = False,
    ) -> None:
        """Draw a marker at each point in the box. A halo is an edge in the background's colour."""
        points = np.reshape(points, (-1, 2))
        points = points[geometry.inside(points, self.box, radius)]
        if len(points):
            edge = self.theme.paper if halo else None
            self.add(Marks(points, colour, radius, symbol, opacity, edge))

    def arrow(
        self, tail: Array, tip: Array, colour: str, width: float = 2.0, head: float = 8
    ) -> None:
        length = hypot(*(tip - tail))
        if not 1e-6 < length < np.inf:
            return
        along = (tip - tail) / length * min(head, max(length, 4))
        across = np.array([-along[1], along[0]]) * 0.45
        if length > head + 0.5:
            self.line(np.array([tail, tip - 0.8 * along]), colour, width)
        if geometry.inside(tip, self.box, head):
            self.fill([np.array([tip, tip - along + across, tip - along - across])], colour)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str,
        align: float = 0,
        size: float = TEXT,
        bold: bool = False,
        backed: bool = False,
        upright: bool = False,
    ) -> None:
        """Draw a line of text. `backed` puts the background behind it, and `upright` rotates it."""
        if text:
            backing = self.theme.paper if backed else None
            self.add(Text(x, y, text, colour, align, size, bold, backing, upright))


class RecordedShape(NamedTuple):
    """A shape, with the role, clip and opacity that it was drawn with."""

    shape: Shape
    role: Role
    clip: Rect
    opacity: float  # on top of the shape's own


class Recording(NamedTuple):
    """All the shapes of one plot, or of the title and legends around the plots."""

    place: Rect  # on the page; the shapes are measured from its top left corner
    shapes: list[RecordedShape]  # from back to front

    def replay(self, canvas: Drawing) -> None:
        """Draw the shapes again on another canvas.

        Neighbours with the same clip and opacity are one layer, and fade as a whole.
        """
        for (clip, opacity), layer in groupby(self.shapes, attrgetter("clip", "opacity")):
            draw = partial(_draw_all, list(layer))
            with canvas.within(clip, opacity):
                if opacity < 1:
                    canvas.cached_layer("faint", draw, draw)
                else:
                    draw(canvas)


def _draw_all(layer: list[RecordedShape], canvas: Drawing) -> None:
    for recorded in layer:
        canvas.role(*recorded.role).add(recorded.shape)


class Recorder(Drawing):
    """A drawing that keeps its shapes in a Recording, and paints nothing."""

    def __init__(self, theme: Theme, place: Rect) -> None:
        super().__init__(theme, "vector", Rect(0, 0, place.width, place.height))
        self.recording = Recording(place, [])
        self._clip, self._opacity = self.bounds, 1.0

    def _put(self, shape: Shape) -> None:
        if not self._clip.is_empty:
            recorded = RecordedShape(shape, self._role, self._clip, self._opacity)
            self.recording.shapes.append(recorded)

    @contextmanager
    def _clipped(self, box: Rect, opacity: float) -> Iterator[None]:
        outer = self._clip, self._opacity
        self._clip, self._opacity = self._clip.intersected(box), self._opacity * opacity
        try:
            yield
        finally:
            self._clip, self._opacity = outer
