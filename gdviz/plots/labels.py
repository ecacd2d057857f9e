"""Finds room for labels on a plot, clear of its lines, its markers and one another."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import TEXT, Role, Text
from gdviz.plots.text import height_of, width_of
from gdviz.plots.theme import Theme, colour_at, contrast
from gdviz.session.scene import Scene

CELL = 3  # pixels along each side of a cell of the occupancy grid
MOST_DOTS = 5000  # samples along one line
PLACES = 32  # positions along a line that are tried for its label
EXIT_LABEL_REACH = np.array([100, 20])  # pixels to each side of where a line leaves
# The directions from its anchor in which a label may lie, the preferred ones first.
SIDES = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])

LEAST_CONTRAST = 4.5  # what WCAG asks of text
LINE_GAP = 7  # pixels between a line and its label
LEAST_CLEARANCE = 5  # pixels by which a label must be nearer to its own line than to any other
AMPLE_CLEARANCE = 20  # more than this makes a place no better


def dots_on_segments(starts: Array, ends: Array) -> Array:
    """Evenly spaced dots along these segments."""
    if not len(starts):
        return np.empty((0, 2))
    reach = np.append(0, np.hypot(*(ends - starts).T).cumsum())
    along = np.linspace(0, reach[-1], min(int(reach[-1] / CELL) + 2, MOST_DOTS))
    places = np.interp(along, reach, np.arange(len(reach)) * (1 - 1e-12))
    on = places.astype(int)
    return starts[on] + (places - on)[:, None] * (ends - starts)[on]


def dots_along(points: Array, box: Rect) -> Array:
    """Evenly spaced dots on the part of a line that is inside the box."""
    return dots_on_segments(*geometry.clip_segments(points[:-1], points[1:], box, 0))


class Occupancy:
    """A grid over a box that records which cells are taken, so that labels can avoid them."""

    def __init__(self, box: Rect) -> None:
        self.box = box
        self._corner = np.array([box.left, box.top])
        self._taken = np.zeros((int(box.width / CELL) + 1, int(box.height / CELL) + 1), bool)
        self._totals: Array | None = None  # a summed-area table of the taken cells
        self.passing: Occupancy | None = None  # what one moment takes; it is avoided if it can be

    @cached
    def contours(self) -> "Occupancy":
        """A second grid, for lines that a label may cover if it has to."""
        return Occupancy(self.box)

    def _cells(self, points: Array) -> Array:
        return ((points - self._corner) / CELL).clip(0, np.array(self._taken.shape) - 1).astype(int)

    def take_points(self, points: Array) -> None:
        points = np.reshape(points, (-1, 2))
        across, down = self._cells(points[geometry.inside(points, self.box)]).T
        self._taken[across, down], self._totals = True, None

    def take_line(self, points: Array) -> None:
        self.take_points(dots_along(points, self.box))

    def take_markers(self, points: Array, radius: float) -> None:
        self.take_points(np.reshape(points, (-1, 1, 2)) + radius * np.vstack([SIDES, (0, 0)]))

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

    def take_first_free(self, centres: Array, half: Array) -> Array | None:
        """Take room for a label at the first of these centres that has some, and return that."""
        free = centres[self.count_taken(centres, half) == 0]
        if not len(free):
            return None
        if self.passing:
            free = free[np.argsort(self.passing.count_taken(free, half) > 0, kind="stable")]
        self.take_around(free[0], half + 2)
        return np.asarray(free[0])


def half_size(text: str, size: float, bold: bool = False) -> Array:
    """Half the width and half the height of a label, in pixels."""
    return np.array([width_of(text, size, bold) / 2, height_of(text, size) / 2])


def beside(anchors: Array, half: Array, gap: float) -> Array:
    """The centres of a label on each side of each anchor, as an array (anchors, sides, 2)."""
    gaps = gap / np.hypot(*SIDES.T)[:, None]
    return anchors[:, None] + SIDES * (half + gaps)


class Label(NamedTuple):
    """Words that stand beside what they name."""

    role: Role
    text: str
    centre: Array
    colour: str
    bold: bool

    def draw(self, canvas: Drawing, backing: str | None = None) -> None:
        """Draw the label, on a rectangle of the backing colour if there is one."""
        x, y = self.centre.tolist()
        text = Text(x, y, self.text, self.colour, 0.5, TEXT, self.bold, backing, False)
        canvas.role(*self.role).add(text)


def count_covered(centres: Array, half: Array, dots: Array) -> Array:
    """How many of the dots a label would cover at each of these centres."""
    dots = dots[:: 1 + len(dots) // MOST_DOTS]
    across, down = (np.abs(centres[:, i, None] - dots[:, i]) < half[i] for i in range(2))
    return np.asarray((across & down).sum(axis=1))


def least_covering(centres: Array, half: Array, dots: Array) -> Array:
    """The first of the centres at which a label covers the fewest dots."""
    return np.asarray(centres[count_covered(centres, half, dots).argmin()])


def legible(shade: str, theme: Theme) -> str:
    """A line's colour, moved towards the ink's until text in it can be read on the paper."""
    darker = (colour_at((shade, theme.ink), share) for share in (0.2, 0.35, 0.5, 0.65))
    return next(
        (each for each in darker if contrast(each, theme.paper) >= LEAST_CONTRAST), theme.ink
    )


def _distances(centres: Array, half: Array, dots: Array) -> Array:
    """The distance from the edge of a label at each centre to the nearest dot."""
    across, down = (np.abs(centres[:, i, None] - dots[:, i]) - half[i] for i in range(2))
    return np.sqrt((across.clip(0) ** 2 + down.clip(0) ** 2).min(axis=1, initial=np.inf))


def place_beside_line(
    dots: Array, rivals: list[Array], half: Array, room: Occupancy, around: float
) -> Array | None:
    """Take room for a label beside the line through these dots, and return its centre.

    There is none if it could be taken for the label of one of the rival lines. `around` is the
    preferred position, as a share of the line's length.
    """
    if not len(dots):
        return None
    shares = np.linspace(0.02, 0.98, PLACES)
    shares = shares[np.abs(shares - around).argsort()]
    centres = beside(dots[(shares * len(dots)).astype(int)], half, LINE_GAP).reshape(-1, 2)
    centres = centres[room.count_taken(centres, half + 1) == 0]
    others = np.vstack([np.empty((0, 2)), *(line[:: 1 + len(line) // 200] for line in rivals)])
    clearances = (_distances(centres, half, others) - LINE_GAP).clip(max=AMPLE_CLEARANCE)
    # In coarse steps, so that of much the same positions the preferred one wins.
    order = np.argsort(-(clearances // LEAST_CLEARANCE), kind="stable")
    return room.take_first_free(centres[order][clearances[order] >= LEAST_CLEARANCE], half)


def name_runs(
    lines: dict[int, Array], scene: Scene, theme: Theme, room: Occupancy, around: float
) -> list[Label]:
    """Name each run beside its line, where no other line is near. The lines are in pixels."""
    dotted, names = {index: dots_along(line, room.box) for index, line in lines.items()}, []
    for dots in dotted.values():
        room.take_markers(dots, 1.5)
    for index, dots in dotted.items():
        text, rivals = scene.tracks[index].label, [d for i, d in dotted.items() if i != index]
        centre = place_beside_line(dots, rivals, half_size(text, TEXT, True), room, around)
        if centre is not None:
            shade = legible(theme.runs[index], theme)
            names.append(Label(Role("run name", index), text, centre, shade, True))
    return names
