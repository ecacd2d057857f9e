"""Finds room for labels on a plot, clear of its lines, its markers and one another."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.text import width_of
from gdviz.plots.theme import SHAPES, colour_at

CELL = 3  # pixels along each side of a cell of the occupancy grid
NAME_SIZE = 11  # the font size of a run's name
TAG_RADIUS = 7  # the radius of the square around a run's shape
MOST_DOTS = 5000  # samples along one line
PLACES = 24  # positions along a line that are tried for its tag
EXIT_LABEL_REACH = np.array([100, 20])  # pixels to each side of where a line leaves
# The directions from its anchor in which a label may lie, the preferred ones first.
SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])

AMPLE_CLEARANCE = 24  # pixels from other lines; a tag gains nothing by being further away
NAME_BONUS = 6  # added to the merit of a position that has room for the run's name


def _dots_along(points: Array, box: Rect) -> tuple[Array, Array]:
    """Evenly spaced dots on the part of a line inside the box, and the segment that each is on."""
    starts, ends, kept = geometry.clipped(points[:-1], points[1:], box, 0)
    numbers = np.flatnonzero(kept)
    if not len(starts):
        return np.empty((0, 2)), numbers
    reach = np.append(0, np.hypot(*(ends - starts).T).cumsum())
    along = np.linspace(0, reach[-1], min(int(reach[-1] / CELL) + 2, MOST_DOTS))
    places = np.interp(along, reach, np.arange(len(reach)) * (1 - 1e-12))
    on = places.astype(int)
    return starts[on] + (places - on)[:, None] * (ends - starts)[on], numbers[on]


class Occupancy:
    """A grid over a box that records which cells are taken, so that labels can avoid them."""

    def __init__(self, box: Rect) -> None:
        self.box = box
        self._corner = np.array([box.left, box.top])
        self._taken = np.zeros((int(box.width / CELL) + 1, int(box.height / CELL) + 1), bool)
        self._totals: Array | None = None  # a summed-area table of the taken cells

    def _cells(self, points: Array) -> Array:
        return ((points - self._corner) / CELL).clip(0, np.array(self._taken.shape) - 1).astype(int)

    def take_points(self, points: Array) -> None:
        points = np.reshape(points, (-1, 2))
        across, down = self._cells(points[geometry.inside(points, self.box)]).T
        self._taken[across, down], self._totals = True, None

    def take_line(self, points: Array) -> None:
        self.take_points(_dots_along(points, self.box)[0])

    def take_around(self, centres: Array, half: Array | float) -> None:
        """Take a rectangle around each centre, reaching `half` to each side."""
        centres = np.reshape(centres, (-1, 2))
        for centre in centres[geometry.inside(centres, self.box)]:
            (left, top), (right, bottom) = self._cells(np.array([centre - half, centre + half]))
            self._taken[left : right + 1, top : bottom + 1], self._totals = True, None

    def take_exit(self, line: Array) -> None:
        """Take room for the arrow and the label of a line that ends outside the box."""
        if not geometry.inside(line[-1], self.box):
            exits = geometry.clip_segments(line[:-1], line[1:], self.box, -2)[1]
            self.take_around(exits[-1:], EXIT_LABEL_REACH)

    def take_edges(self, points: Array) -> None:
        """Take room for an arrow and its label at the edge, beside each point that is outside."""
        outside = points[~geometry.inside(points, self.box)]
        at_edges = outside.clip(*geometry.corners(self.box))
        _cells, apart = np.unique(at_edges // EXIT_LABEL_REACH[1], axis=0, return_index=True)
        self.take_around(at_edges[apart], EXIT_LABEL_REACH)

    def count_taken(self, centres: Array, half: Array | float) -> Array:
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
    """Half the width and half the height of a label, in pixels."""
    return np.array([width_of(text, size, bold) / 2, 0.55 * size])


def beside(anchors: Array, half: Array, gap: float) -> Array:
    """The centres of a label on each side of each anchor, as an array (anchors, sides, 2)."""
    gaps = gap / np.hypot(*SIDES.T)[:, None]
    return anchors[:, None] + SIDES * (half + gaps)


class Tag(NamedTuple):
    """The label on a run's line: its marker shape and, if there is room, its name.

    The shape is cut out of a coloured square, so as not to be taken for a row or a step.
    """

    run: int
    place: Array
    after: int  # the number of the line's last point before it
    name: str  # empty if there is no room
    name_place: Array


def _nearest_distances(points: Array, dots: Array) -> Array:
    """The distance from each point to the nearest dot."""
    return np.abs((points @ (1, 1j))[:, None] - dots @ (1, 1j)).min(axis=1)


def tags_for(
    lines: dict[int, Array], names: list[str], room: Occupancy, around: float
) -> list[Tag]:
    """Place a tag on each run's line, away from the other lines.

    `around` is the preferred position, as a share of the line's length.
    """
    dotted, tags = {index: _dots_along(line, room.box) for index, line in lines.items()}, []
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
        clearance = _nearest_distances(dots[tried], rivals).clip(max=AMPLE_CLEARANCE)
        # In coarse steps, so that of much the same positions the preferred one wins.
        merit = (clearance - room.count_taken(dots[tried], TAG_RADIUS + 2).clip(8, 1e3)) // 4
        half = half_size(names[index], NAME_SIZE, bold=True)
        centres = beside(dots[tried], half, TAG_RADIUS + 5)
        is_free = room.count_taken(centres.reshape(-1, 2), half + 2).reshape(PLACES, -1) == 0
        is_free &= (clearance > 5)[:, None]  # or the name could be taken for another's
        free, is_nearest = centres[is_free], is_free.copy()
        is_nearest[is_free] = _nearest_distances(
            free, dots[:: 1 + len(dots) // 200]
        ) < _nearest_distances(free, rivals)
        is_adjacent = is_free & (clearance > TAG_RADIUS + 3)[:, None]  # no other line comes between
        is_free = is_nearest if is_nearest.any() else is_adjacent
        best = int(np.argmax(merit + NAME_BONUS * is_free.any(axis=1)))
        name = names[index] if is_free[best].any() else ""
        place, centre = dots[tried[best]], centres[best, is_free[best].argmax()]
        tags.append(Tag(index, place, int(segments[tried[best]]), name, centre))
        room.take_around(place, TAG_RADIUS)
        if name:
            room.take_around(centre, half)
    return tags


def draw_tags(canvas: Drawing, tags: list[Tag], backed: bool = False) -> None:
    theme = canvas.theme
    for run, place, _after, name, (x, y) in tags:
        shade = theme.runs[run]
        canvas.role("tag", run).markers(place, shade, TAG_RADIUS, "square", halo=True)
        canvas.role("badge", run).markers(place, theme.paper, 2.8, SHAPES[run])
        ink = colour_at((shade, theme.ink), 0.25)
        canvas.role("run name", run).text(
            float(x), float(y), name, ink, 0.5, NAME_SIZE, bold=True, backed=backed
        )
