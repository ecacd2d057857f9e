"""The map's contours in pixels: their shading, their lines and their labels."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.labels import Room
from gdviz.plots.rect import Rect
from gdviz.plots.shapes import Lines, Text
from gdviz.plots.surface import contour_labels
from gdviz.plots.surface.contour_labels import Choices
from gdviz.plots.surface.cost_surface import Contour
from gdviz.plots.theme import Theme, between

STRAY = 0.12  # pixels


def contour_shade(theme: Theme) -> str:
    return between((theme.map[-1], theme.muted), 0.25)


class Relief:
    def __init__(self, contours: list[Contour], place: Callable[[Array], Array], box: Rect) -> None:
        self._labels: list[Choices] = []
        self._box, self._levels = box, [contour.level for contour in contours]
        lines = [geometry.apart(contour.rings) for contour in contours]
        # All at once is several times quicker. No break is lost, so they still part the contours.
        points = geometry.simplified(place(np.concatenate([np.empty((0, 2)), *lines])), STRAY)
        breaks = np.flatnonzero(np.isnan(points[:, 0]))
        counts = np.cumsum([np.isnan(line[:, 0]).sum() for line in lines], dtype=int)
        self._lines = dict(zip(self._levels, np.split(points, breaks[counts[:-1]]), strict=False))

    def _shade(self, canvas: Drawing, number: float) -> str:
        """Of the band inside this contour, counted from the highest."""
        return between(canvas.theme.map, 1 - (number + 1) / len(self._levels))

    def draw(self, canvas: Drawing) -> None:
        theme = canvas.theme
        for number, (level, line) in enumerate(self._lines.items()):
            breaks, held = np.flatnonzero(np.isnan(line[:, 0])).tolist(), line.clip(-1e5, 1e5)
            rings = [held[first + 1 : last] for first, last in pairwise(breaks)]
            canvas.role("shading", value=level).fill(
                rings, self._shade(canvas, number), smooth=canvas.medium != "screen"
            )
        shade = contour_shade(theme)
        points = np.concatenate([np.empty((0, 2)), *self._lines.values()])
        starts, ends, kept = geometry.clipped(points[:-1], points[1:], self._box, 1)
        lasts = np.cumsum([0, *map(len, self._lines.values())])
        cuts = np.searchsorted(np.flatnonzero(kept), lasts).tolist()
        for level, (first, last) in zip(self._lines, pairwise(cuts), strict=True):
            if first < last:
                lines = Lines(starts[first:last], ends[first:last], shade, 1.05, 1.0, False)
                canvas.role("contour", value=level).add(lines)

    @cached
    def _label_choices(self) -> list[Choices]:
        """From the lowest contour up."""
        lines = {level: line for level, line in reversed(self._lines.items()) if level < np.inf}
        return contour_labels.choices_for(lines, self._box)

    def place_labels(self, room: Room, near: Array) -> None:
        """They stay where they are until a path runs into one."""
        centres = np.array([label.centres for label in self._labels])
        halves = np.array([label.half for label in self._labels])
        if not self._labels or room.crowd(centres, halves + 1).any():
            self._labels = contour_labels.chosen(self._label_choices, room, near)

    def draw_labels(self, canvas: Drawing) -> None:
        for level, text, _half, (x, y) in self._labels:
            backing = self._shade(canvas, self._levels.index(level) - 0.5)
            size, ink = contour_labels.SIZE, canvas.theme.muted
            label = Text(float(x), float(y), text, ink, 0.5, size, False, backing, False)
            canvas.role("contour label", value=level).add(label)
