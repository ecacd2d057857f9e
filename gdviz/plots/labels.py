"""Finding room for words on a plot, clear of its lines, its marks and one another."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.text import width_of
from gdviz.plots.theme import SHAPES, between

CELL = 3  # pixels
NAME = 11  # the size of a run's name
TAG = 7  # the radius of the chip around a run's shape
MOST_DOTS = 5000
PLACES = 24  # that are tried along a line
EXIT_SIGN = np.array([100, 20])  # pixels to each side of where a line leaves
SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])


def _along(points: Array, box: Rect) -> tuple[Array, Array]:
    """Evenly spaced dots on what the box holds of a line, and the segment that each is on."""
    starts, ends, kept = geometry.clipped(points[:-1], points[1:], box, 0)
    numbers = np.flatnonzero(kept)
    if not len(starts):
        return np.empty((0, 2)), numbers
    reach = np.append(0, np.hypot(*(ends - starts).T).cumsum())
    along = np.linspace(0, reach[-1], min(int(reach[-1] / CELL) + 2, MOST_DOTS))
    places = np.interp(along, reach, np.arange(len(reach)) * (1 - 1e-12))
    on = places.astype(int)
    return starts[on] + (places - on)[:, None] * (ends - starts)[on], numbers[on]


class Room:
    """Which parts of a box are taken."""

    def __init__(self, box: Rect) -> None:
        self.box = box
        self._corner = np.array([box.left, box.top])
        self._taken = np.zeros((int(box.width / CELL) + 1, int(box.height / CELL) + 1), bool)
        self._totals: Array | None = None  # of the cells above and left of each

    def _cells(self, points: Array) -> Array:
        return ((points - self._corner) / CELL).clip(0, np.array(self._taken.shape) - 1).astype(int)

    def take_points(self, points: Array) -> None:
        points = np.reshape(points, (-1, 2))
        across, down = self._cells(points[geometry.inside(points, self.box)]).T
        self._taken[across, down], self._totals = True, None

    def take_line(self, points: Array) -> None:
        self.take_points(_along(points, self.box)[0])

    def take_around(self, centres: Array, half: Array | float) -> None:
        centres = np.reshape(centres, (-1, 2))
        for centre in centres[geometry.inside(centres, self.box)]:
            (left, top), (right, bottom) = self._cells(np.array([centre - half, centre + half]))
            self._taken[left : right + 1, top : bottom + 1], self._totals = True, None

    def take_exit(self, line: Array) -> None:
        """Room for the arrow and the words of a line that ends outside the box."""
        if not geometry.inside(line[-1], self.box):
            exits = geometry.clip_segments(line[:-1], line[1:], self.box, -2)[1]
            self.take_around(exits[-1:], EXIT_SIGN)

    def crowd(self, centres: Array, half: Array | float) -> Array:
        """How many cells are taken in a rectangle around each centre; ∞ if it leaves the box."""
        if self._totals is None:
            self._totals = np.zeros(np.add(self._taken.shape, 1), np.int32)
            self._totals[1:, 1:] = self._taken.cumsum(1, np.int32).cumsum(0, np.int32)
        totals = self._totals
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


class Tag(NamedTuple):
    """A run's shape on its line. It is cut out of a chip, so as not to pass for a row or a step."""

    run: int
    place: Array
    after: int  # the number of the line's last point before it
    name: str  # empty if there is no room
    name_place: Array


def _gaps(points: Array, dots: Array) -> Array:
    """From each point to the nearest dot."""
    return np.abs((points @ (1, 1j))[:, None] - dots @ (1, 1j)).min(axis=1)


def tags_for(lines: dict[int, Array], names: list[str], room: Room, around: float) -> list[Tag]:
    """One for each run's line, away from the others, and near this share of its length."""
    dotted, tags = {index: _along(line, room.box) for index, line in lines.items()}, []
    for dots, _segments in dotted.values():
        room.take_points(dots)
    shares = np.linspace(0.03, 0.97, PLACES)
    shares = shares[np.abs(shares - around).argsort()]
    for index, (dots, segments) in dotted.items():
        if not len(dots):
            continue
        tried = (shares * len(dots)).astype(int)
        others = [
            other[:: 1 + len(other) // 200] for i, (other, _on) in dotted.items() if i != index
        ]
        rivals = np.vstack([*others, [1e9, 0]])
        clearance = _gaps(dots[tried], rivals).clip(max=24)
        merit = (clearance - room.crowd(dots[tried], TAG + 2).clip(8, 1e3)) // 4
        half = half_size(names[index], NAME, bold=True)
        centres = beside(dots[tried], half, TAG + 5)
        is_free = room.crowd(centres.reshape(-1, 2), half + 2).reshape(PLACES, -1) == 0
        is_free &= (clearance > 5)[:, None]  # or the name could be taken for another's
        free, is_nearest = centres[is_free], is_free.copy()
        is_nearest[is_free] = _gaps(free, dots[:: 1 + len(dots) // 200]) < _gaps(free, rivals)
        is_adjacent = is_free & (clearance > TAG + 3)[:, None]  # no other line comes between
        is_free = is_nearest if is_nearest.any() else is_adjacent
        best = int(np.argmax(merit + 6 * is_free.any(axis=1)))
        name = names[index] if is_free[best].any() else ""
        place, centre = dots[tried[best]], centres[best, is_free[best].argmax()]
        tags.append(Tag(index, place, int(segments[tried[best]]), name, centre))
        room.take_around(place, TAG)
        if name:
            room.take_around(centre, half)
    return tags


def draw_tags(canvas: Drawing, tags: list[Tag], backed: bool = False) -> None:
    theme = canvas.theme
    for run, place, _after, name, (x, y) in tags:
        shade = theme.runs[run]
        canvas.role("tag", run).markers(place, shade, TAG, "square", halo=True)
        canvas.role("badge", run).markers(place, theme.paper, 2.8, SHAPES[run])
        ink = between((shade, theme.ink), 0.25)
        canvas.role("run name", run).text(
            float(x), float(y), name, ink, 0.5, NAME, bold=True, backed=backed
        )
