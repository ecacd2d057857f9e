"""Marks and counts what lies off a chart's scale: single points, and paths that leave it."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import count_covered, half_size, least_covering
from gdviz.plots.text import shortened, width_of

SIZE = 11  # the font size of a count
MOST_EXCURSIONS = 2  # of one path, that are each marked
COUNT_INSETS = np.array([17, 34, 51, 68])  # pixels from the edge, at which a count is tried
EXIT_ARROW_SCALE = 1.7  # of the arrowhead where a run leaves the plot, against one on a path
ARROW_LABEL_GAPS = np.array([13, 28, 46])  # pixels from an arrow's tip, at which its label is tried
INSET = 4  # pixels from the edge of the box to the middle of a pointer


def draw_pointers(canvas: Drawing, points: Array, shade: str) -> tuple[int, int]:
    """Draw a small triangle at the edge for each point above or below the box.

    Returns how many are above, and how many below.
    """
    box = canvas.box
    xs, ys = points[(points[:, 0] >= box.left) & (points[:, 0] <= box.right)].T
    above, below = xs[ys < box.top], xs[ys > box.bottom]
    for side, y, shape in (
        (above, box.top + INSET, "triangle"),
        (below, box.bottom - INSET, "wedge"),
    ):
        # One in each pixel is enough, since more would only lie on top of it.
        apart = side[np.unique(side // 1, return_index=True)[1]]
        canvas.markers(np.column_stack([apart, np.full(len(apart), y)]), shade, 2.2, shape, 0.7)
    return len(above), len(below)


def draw_count(
    canvas: Drawing, text: str, shade: str, points: Array, on_lines: Array, at_top: bool = False
) -> None:
    """Write a count of what is off the scale near the box's edge, where it hides fewest points.

    It keeps off the dots `on_lines` if it can, since its backing would cut a line.
    """
    box, text = canvas.box, shortened(text, canvas.box.width - 12, SIZE)
    half, insets = half_size(text, SIZE) + 4, COUNT_INSETS.clip(max=box.height / 2)
    ys = box.top + insets if at_top else box.bottom - insets
    xs = np.linspace(box.right - half[0], box.left + half[0], 12)
    outside = points[:, 0][(points[:, 1] < box.top) if at_top else (points[:, 1] > box.bottom)]
    if len(outside):  # beside what it counts
        xs = xs[np.abs(xs - np.median(outside)).argsort()]
    centres = np.array([(x, y) for y in ys for x in xs])
    cuts = count_covered(centres, half, on_lines)
    nearest = centres[cuts == cuts.min()][: 2 * len(xs)]
    x, y = least_covering(nearest, half, points).tolist()
    canvas.text(x, y, text, shade, 0.5, SIZE, backed=True)


def draw_exit_arrow(canvas: Drawing, points: Array, shade: str) -> Array | None:
    """Draw an arrowhead where a path leaves the box for good. Returns its tip, if it has one."""
    box = canvas.box
    points = geometry.until_last_exit(points, box)
    tails, tips = geometry.clip_segments(points[:-1], points[1:], box, margin=-2)
    if not len(tips) or geometry.inside(tips[-1], box, margin=-3):  # it was not seen to leave
        centre = np.array([[box.centre.x, box.centre.y]])
        known = points[~np.isnan(points).any(axis=1)]
        tails, tips = geometry.clip_segments(centre, known[-1:], box, margin=-2)
    if not (len(tips) and (length := np.hypot(*(tips[-1] - tails[-1]))) > 1e-6):
        return None
    ways = (tips - tails)[-1:] @ (1, 1j) / length
    canvas.fill(geometry.arrowheads(tips[-1:] @ (1, 1j), ways, EXIT_ARROW_SCALE), shade)
    return np.asarray(tips[-1])


def place_arrow_label(
    label: str, tip: Array, box: Rect, taken: list[Rect], on_lines: Array
) -> Rect:
    """Find room for a label near an arrow's tip, clear of other labels and of the dots on lines."""
    half = np.array([width_of(label, bold=True) / 2 + 3, 9])
    inwards = np.where(tip > box.centre, -1, 1)
    across = np.outer([1, -1], half[0] + ARROW_LABEL_GAPS).T.ravel() * inwards[0]
    offsets = np.array([(x, 17 * row * inwards[1]) for row in range(8) for x in across])
    low, high = geometry.corners(box, -1)
    centres = np.array([tip[0], np.clip(tip[1], low[1] + 9, high[1] - 9)]) + offsets
    is_free = geometry.inside(centres, box.adjusted(half[0], 0, -half[0], 0))
    for other in taken:
        least_gap = np.add(half, (other.width / 2, 8))
        is_free &= (np.abs(centres - other.centre) >= least_gap).any(axis=1)
    nearest = centres[is_free][: 2 * len(across)]
    if not is_free.any():  # with no room to either side, it goes a row further in
        x = np.clip(tip[0], box.left + half[0], box.right - half[0])
        nearest = np.array([[x, centres[len(across), 1]]])
    x, y = least_covering(nearest, half, on_lines).tolist()
    return Rect(x - half[0], y - 8, 2 * half[0], 16)


class Excursion(NamedTuple):
    """A stretch of a path that lies outside the box."""

    back: int  # the step at which the path is inside again
    edge: Array  # where it left or, if it began outside, where it came in
    outwards: Array  # the unit vector along which it left; zero if it began outside
    text: str


def excursions(points: Array, box: Rect) -> list[Excursion]:
    """The excursions of a path that ends inside the box. Many are counted as one, at the first."""
    is_out = ~geometry.inside(points, box, margin=2)
    stretches = np.flatnonzero(np.diff(is_out, prepend=False, append=False)).reshape(-1, 2)
    found = []
    for first, back in stretches[: 1 if len(stretches) > MOST_EXCURSIONS else None].tolist():
        inner, outer = points[[first - 1, first] if first else [back, back - 1]]
        start = inner.clip(*geometry.corners(box, -1))
        edges = geometry.clip_segments(start[None], outer[None], box, 0)[1]
        text = _("{count:,} steps off the plot") if back - first > 1 else _("1 step off the plot")
        text = text.format(count=back - first)
        if len(stretches) > MOST_EXCURSIONS:
            text = _("{count:,} steps off the plot in all").format(count=is_out.sum())
        if len(edges):
            outwards = (edges[0] - start) / np.hypot(*(edges[0] - start)) if first else np.zeros(2)
            found.append(Excursion(back, edges[0], outwards, text))
    return found
