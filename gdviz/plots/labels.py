"""Finding room for words on a plot, clear of its lines, its marks and one another."""

import numpy as np
from PySide6.QtCore import QRectF

from gdviz.engine.arrays import Array
from gdviz.plots import geometry
from gdviz.plots.canvas import width_of
from gdviz.plots.drawing import Drawing
from gdviz.plots.theme import SHAPES, between

CELL = 3  # pixels
NAME = 11  # the size of a run's name
TAG = 6.5  # the radius of the ring around a run's shape
PLACES = 24  # that are tried along a line
SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


def dotted(points: Array, box: QRectF, spacing: float = CELL, most: int = 5000) -> Array:
    """Evenly spaced points on what the box holds of a line."""
    starts, ends = geometry.clip_segments(points[:-1], points[1:], box, 0)
    if not len(starts):
        return np.empty((0, 2))
    reach = np.concatenate([[0], np.hypot(*(ends - starts).T).cumsum()])
    along = np.linspace(0, reach[-1], min(int(reach[-1] / spacing) + 2, most))
    segment, share = np.divmod(np.interp(along, reach, np.arange(len(reach)) * (1 - 1e-12)), 1)
    first, last = starts[segment.astype(int)], ends[segment.astype(int)]
    return first + share[:, None] * (last - first)


class Room:
    """Which parts of a box are taken."""

    def __init__(self, box: QRectF) -> None:
        self.box = box
        self._corner = np.array([box.left(), box.top()])
        self._taken = np.zeros((int(box.width() / CELL) + 1, int(box.height() / CELL) + 1), bool)

    def _cells(self, points: Array) -> Array:
        return ((points - self._corner) / CELL).clip(0, np.array(self._taken.shape) - 1).astype(int)

    def take_points(self, points: Array) -> None:
        points = np.reshape(points, (-1, 2))
        across, down = self._cells(points[geometry.inside(points, self.box)]).T
        self._taken[across, down] = True

    def take_line(self, points: Array) -> None:
        self.take_points(dotted(points, self.box))

    def take_around(self, centres: Array, half: Array | float) -> None:
        centres = np.reshape(centres, (-1, 2))
        for centre in centres[geometry.inside(centres, self.box)]:
            (left, top), (right, bottom) = self._cells(np.array([centre - half, centre + half]))
            self._taken[left : right + 1, top : bottom + 1] = True

    def crowd(self, centres: Array, half: Array | float) -> Array:
        """How many cells are taken in a rectangle around each centre; ∞ if it leaves the box."""
        totals = np.zeros(np.add(self._taken.shape, 1), np.int32)
        totals[1:, 1:] = self._taken.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
        low, high = centres - half, centres + half
        (left, top), (right, bottom) = self._cells(low).T, self._cells(high).T + 1
        count = (
            totals[right, bottom] - totals[left, bottom] - totals[right, top] + totals[left, top]
        )
        fits = geometry.inside(low, self.box) & geometry.inside(high, self.box)
        return np.where(fits, count, np.inf)


def half_size(text: str, size: float, bold: bool = False) -> Array:
    return np.array([width_of(text, size, bold) / 2, 0.55 * size])


def beside(anchors: Array, half: Array, gap: float) -> Array:
    """(anchors, sides, 2): the centres of a label on each side of each anchor."""
    gaps = gap / np.hypot(*SIDES.T)[:, None]
    return anchors[:, None] + SIDES * (half + gaps)


def name_runs(canvas: Drawing, room: Room, lines: dict[int, Array], names: list[str]) -> None:
    """Tag each line once with its run's shape, away from the others, and name it if there is room.

    The ring keeps a tag from being taken for a row of the data or for a step.
    """
    theme, dots = canvas.theme, {i: dotted(line, room.box) for i, line in lines.items()}
    for own in dots.values():
        room.take_points(own)
    for index, own in dots.items():
        if not len(own):
            continue
        anchors = own[np.linspace(len(own) - 1, 0, PLACES).astype(int)]
        others = [other[:: 1 + len(other) // 150] for i, other in dots.items() if i != index]
        gaps = np.abs((anchors @ (1, 1j))[:, None] - np.vstack([*others, [[1e9, 0]]]) @ (1, 1j))
        clearance = gaps.min(axis=1).clip(max=30)
        merit = clearance - room.crowd(anchors, TAG + 2).clip(max=1e3)
        half = half_size(names[index], NAME, bold=True)
        centres = beside(anchors, half, TAG + 5)
        is_free = room.crowd(centres.reshape(-1, 2), half + 2).reshape(PLACES, -1) == 0
        is_free &= (clearance > 4)[:, None]  # or the name could be taken for another's
        best = int(np.argmax(merit // 5 + 100 * is_free.any(axis=1)))
        shade, anchor = theme.runs[index], anchors[best]
        canvas.role("tag", index).markers(anchor, theme.paper, TAG)
        canvas.role("tag", index).markers(anchor, shade, TAG, "ring")
        canvas.role("badge", index).markers(anchor, shade, 2.9, SHAPES[index])
        room.take_around(anchor, TAG)
        if is_free[best].any():
            centre = centres[best, is_free[best].argmax()]
            ink = between((shade, theme.ink), 0.25)
            canvas.role("run name", index).text(*centre, names[index], ink, 0.5, NAME, bold=True)
            room.take_around(centre, half)
