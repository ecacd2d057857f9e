"""Draws a run's path, with a marker at each distinct step and a thin line where it is crowded."""

from typing import NamedTuple, Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.theme import SHAPES

CELL = 8  # pixels; ink is counted in squares of this size
MOST_PASSES = 3  # through one square, before a bold line would fill it
MOST_SAMPLES = 6000  # points along the line at which its ink is counted
STRETCH = 120  # pixels of line that are bold or thin together
THIN = 0.8  # the width of a thin line
APART = 6  # pixels between steps that can be told apart
MOST_MARKS = 200
WORTH_SIMPLIFYING = 130  # points; a line with no more is drawn as it is
STRAY = 0.1  # pixels that a simplified line may stray from the true one

CROWDED_SHARE = 0.25  # a stretch is drawn thin if more than this share of it is crowded


def _cells(points: Array, size: float) -> Array:
    """A number for the grid square that each point lies in."""
    across, down = np.floor(points / size).astype(int).T
    return across * 65_536 + down


def _crowding(points: Array, box: Rect) -> tuple[Array, float]:
    """Which segments run over too many others, and an opacity at which those do not turn solid."""
    held = points.clip(*geometry.corners(box, CELL))
    lengths = np.nan_to_num(np.hypot(*np.diff(held, axis=0).T))
    reach = np.concatenate([[0], lengths.cumsum()])
    if reach[-1] < 2 * STRETCH:
        return np.full(len(lengths), False), 1.0
    spacing = max(CELL / 2, reach[-1] / MOST_SAMPLES)
    along = np.arange(spacing / 2, reach[-1], spacing)
    samples = np.column_stack([np.interp(along, reach, axis) for axis in np.nan_to_num(held).T])
    cells = _cells(samples, CELL)
    order = np.argsort(cells, kind="stable")
    in_order = cells[order]
    firsts = np.searchsorted(in_order, in_order)
    earlier, in_all = np.empty((2, len(cells)))
    earlier[order] = np.arange(len(cells)) - firsts
    in_all[order] = np.searchsorted(in_order, in_order, side="right") - firsts
    passes, later = earlier * spacing / CELL, (in_all - earlier) * spacing / CELL
    is_over = (passes > MOST_PASSES) | ((passes > 0) & (later > 4 * MOST_PASSES))
    is_over &= geometry.inside(samples, box)
    window = max(int(STRETCH / spacing), 9)
    is_thin = np.convolve(is_over, np.ones(window) / window, "same") > CROWDED_SHARE
    is_thin &= np.maximum.accumulate(is_over)  # the way into a knot stays bold
    if not is_thin.any():
        return np.full(len(lengths), False), 1.0
    layers = in_all[is_thin].mean() * spacing * THIN / CELL**2
    middles = ((reach[:-1] + lengths / 2) / spacing).astype(int).clip(max=len(cells) - 1)
    return is_thin[middles], round(float(np.clip(0.9 / layers, 0.08, 0.8)), 2)


def _distinct_points(points: Array, candidates: Array) -> Array:
    """Which of the candidate points are far enough apart to get a marker.

    Each must be clear of the one before, and of any other that is marked.
    """
    numbers = np.flatnonzero(candidates)
    numbers = numbers[1:][np.hypot(*np.diff(points[numbers], axis=0).T) > APART]
    places = points[numbers[:MOST_MARKS]] @ (1, 1j)
    is_covered = np.tril(np.abs(places[:, None] - places) < 0.7 * APART, -1).any(axis=1)
    marked = np.full(len(points), False)
    marked[numbers[:MOST_MARKS][~is_covered]] = True
    return marked


class Trail(NamedTuple):
    """A path in pixels, with the segments to draw thin and the points to mark."""

    points: Array
    is_thin: Array  # for each segment
    thin_opacity: float  # the opacity of the thin ones
    is_marked: Array  # for each point

    @classmethod
    def of(cls, points: Array, box: Rect, steps: Array | None = None) -> Self:
        """The trail through these points.

        If each point's step is given, those that come straight after the step before may be marked.
        """
        is_thin, thin_opacity = _crowding(points, box)
        is_marked = np.full(len(points), False)
        if steps is not None:
            is_step = steps % 1 == 0
            is_marked = _distinct_points(points, is_step)
            is_marked[is_step] &= np.diff(steps[is_step], prepend=-2) == 1
            is_marked[1:] &= ~is_thin
        return cls(points, is_thin, thin_opacity, is_marked)

    def part(self, first: int, last: int, end: Array | None = None) -> Self:
        """The trail from one of its points to another. The last may be moved back to `end`."""
        points, is_marked = self.points[first : last + 1], self.is_marked[first : last + 1]
        if end is not None:
            points, is_marked = np.vstack([points[:-1], end]), np.append(is_marked[:-1], False)
        return type(self)(points, self.is_thin[first:last], self.thin_opacity, is_marked)

    def draw(
        self,
        canvas: Drawing,
        index: int,
        width: float,
        only: Array | bool = True,
        opacity: float = 1.0,
    ) -> None:
        """Draw the trail in the colour of run `index`. `only` is a mask of the segments to draw."""
        path, shade, points = canvas.role("path", index), canvas.theme.runs[index], self.points
        if (thin := self.is_thin & only).any():
            # Backwards they do not join into one stroke, so they darken where they cross.
            path.segments(
                points[1:][thin], points[:-1][thin], shade, THIN, self.thin_opacity * opacity
            )
        if (bold := ~self.is_thin & only).any():
            line = geometry.keep_segments(points, bold)
            if len(line) > WORTH_SIMPLIFYING:
                line = geometry.simplified(line, STRAY)
            path.line(line, shade, width, opacity)
            dots = points[1:][self.is_marked[1:] & bold]
            if len(dots):
                canvas.role("steps", index).markers(dots, shade, 2.6, SHAPES[index], opacity)
