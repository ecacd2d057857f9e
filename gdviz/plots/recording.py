"""A drawing kept as a list of shapes, to be examined or drawn again."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from gdviz.plots.drawing import Drawing
from gdviz.plots.rect import Rect
from gdviz.plots.shapes import Role, Shape
from gdviz.plots.theme import Theme


class Recorded(NamedTuple):
    shape: Shape
    role: Role
    clip: Rect
    opacity: float  # on top of the shape's own


class Recording(NamedTuple):
    place: Rect  # on the page; the shapes are measured from its top left corner
    shapes: list[Recorded]  # from back to front

    def replay(self, canvas: Drawing) -> None:
        """Neighbours with the same clip and opacity are one layer, and fade as a whole."""
        for (clip, opacity), layer in groupby(self.shapes, attrgetter("clip", "opacity")):
            draw = partial(_draw_all, list(layer))
            with canvas.within(clip, opacity):
                if opacity < 1:
                    canvas.still("faint", draw, draw)
                else:
                    draw(canvas)


def _draw_all(layer: list[Recorded], canvas: Drawing) -> None:
    for recorded in layer:
        canvas.role(*recorded.role).add(recorded.shape)


class Recorder(Drawing):
    def __init__(self, theme: Theme, place: Rect) -> None:
        super().__init__(theme, "vector", Rect(0, 0, place.width, place.height))
        self.recording = Recording(place, [])
        self._clip, self._opacity = self.bounds, 1.0

    def _put(self, shape: Shape) -> None:
        if not self._clip.is_empty:
            recorded = Recorded(shape, self._role, self._clip, self._opacity)
            self.recording.shapes.append(recorded)

    @contextmanager
    def _clipped(self, box: Rect, opacity: float) -> Iterator[None]:
        outer = self._clip, self._opacity
        self._clip, self._opacity = self._clip.intersected(box), self._opacity * opacity
        try:
            yield
        finally:
            self._clip, self._opacity = outer
