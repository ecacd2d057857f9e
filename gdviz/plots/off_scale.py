"""Marks and counts the points that lie off a chart's scale."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.labels import half_size, least_covering
from gdviz.plots.text import shortened

SIZE = 11  # the font size of a count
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
        apart = np.unique(side // 2) * 2 + 1  # more would only lie on top of these
        canvas.markers(np.column_stack([apart, np.full(len(apart), y)]), shade, 2.2, shape, 0.7)
    return len(above), len(below)


def draw_count(canvas: Drawing, text: str, shade: str, points: Array, at_top: bool = False) -> None:
    """Write a count of what is off the scale by the box's edge, where it hides fewest points."""
    box, text = canvas.box, shortened(text, canvas.box.width - 12, SIZE)
    half, y = half_size(text, SIZE) + 4, box.top + 17 if at_top else box.bottom - 17
    xs = np.linspace(box.right - half[0], box.left + half[0], 12)
    x = least_covering(np.column_stack([xs, np.full(len(xs), y)]), half, points)[0]
    canvas.text(float(x), y, text, shade, 0.5, SIZE, backed=True)


def first_crossing(points: Array, box: geometry.Rect) -> Array:
    """Where a line first crosses the edge of the box, as the two ends of the segment's inner part.

    The second end is on the edge. There are none if the line never crosses it.
    """
    is_in = geometry.inside(points, box)
    crossings = np.flatnonzero(
        (is_in[:-1] != is_in[1:]) & np.isfinite(points[:-1] + points[1:]).all(1)
    )
    if not len(crossings):
        return np.empty((0, 2))
    ends = points[crossings[0] : crossings[0] + 2][:: 1 if is_in[crossings[0]] else -1]
    return np.concatenate(geometry.clip_segments(ends[:1], ends[1:], box, 0))
