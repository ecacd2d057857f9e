"""Draws a run's path, with markers at its steps, arrowheads, and a thin line where it is crowded."""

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

MOST_ALL_MARKED = 40  # points of a curve against time; with more, only some steps get a marker
LONG_STEP = 21  # pixels; a shorter step has no room for an arrowhead beside its marker
HEAD_SPACING = 110  # pixels between the arrowheads of a path whose steps run together
HEADS_APART = 13  # pixels
MOST_HEADS = 24
MARK_RADIUS = 2.6


def steps_to_mark(points: Array, phase: float) -> Array:
    """The points of a curve against time that get a marker: all of them, if there are few."""
    return points if len(points) <= MOST_ALL_MARKED else geometry.evenly_along(points, 85, phase)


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


def _points_with_heads(points: Array, steps: Array, is_marked: Array, box: Rect) -> Array:
    """Which points get an arrowhead that ends at them. Each is a step.

    They are the ends of long steps and, where steps run together, one in every so many pixels. A
    path with neither gets one at the end of its longest step.
    """
    places, is_step = points @ (1, 1j), steps % 1 == 0
    numbers = np.flatnonzero(is_step)
    lengths = np.abs(np.diff(places[numbers]))
    laps = np.nan_to_num(lengths, posinf=0).clip(max=HEAD_SPACING).cumsum() / HEAD_SPACING + 0.5
    last_marks = np.maximum.accumulate(np.where(is_marked, np.arange(len(points)), 0))
    is_clear = (np.abs(places - places[last_marks]) > HEADS_APART)[numbers[1:]]
    is_due = (np.diff(laps // 1, prepend=0) > 0) & is_clear
    is_due |= lengths > LONG_STEP
    if not is_due.any() and (lengths[1:] > HEADS_APART).any():  # the start's ring crowds the first
        is_due[1 + np.nanargmax(lengths[1:])] = True
    numbers = numbers[1:][is_due]
    numbers = numbers[geometry.inside(points[numbers], box)][: 4 * MOST_HEADS]
    numbers = numbers[np.abs(places[numbers] - places[numbers - 1]) > 0]
    is_covered = np.tril(np.abs(places[numbers, None] - places[numbers]) < HEADS_APART, -1).any(1)
    has_head = np.full(len(points), False)
    has_head[numbers[~is_covered][:MOST_HEADS]] = True
    return has_head


class Trail(NamedTuple):
    """A path in pixels, with the segments to draw thin and the points to mark."""

    points: Array
    is_thin: Array  # for each segment
    thin_opacity: float  # the opacity of the thin ones
    is_marked: Array  # for each point
    has_head: Array  # for each point

    @classmethod
    def of(cls, points: Array, box: Rect, steps: Array | None = None) -> Self:
        """The trail through these points.

        If each point's step is given, those that come straight after the step before may be marked.
        """
        is_thin, thin_opacity = _crowding(points, box)
        is_marked = has_head = np.full(len(points), False)
        if steps is not None:
            is_step = steps % 1 == 0
            is_marked = _distinct_points(points, is_step)
            is_marked[is_step] &= np.diff(steps[is_step], prepend=-2) == 1
            is_marked[1:] &= ~is_thin
            has_head = _points_with_heads(points, steps, is_marked, box)
        return cls(points, is_thin, thin_opacity, is_marked, has_head)

    def part(self, first: int, last: int, end: Array | None = None) -> Self:
        """The trail from one of its points to another. The last may be moved back to `end`."""
        points, is_marked = self.points[first : last + 1], self.is_marked[first : last + 1]
        has_head = self.has_head[first : last + 1]
        if end is not None:
            points = np.vstack([points[:-1], end])
            is_marked, has_head = (np.append(each[:-1], False) for each in (is_marked, has_head))
        return type(self)(points, self.is_thin[first:last], self.thin_opacity, is_marked, has_head)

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
                canvas.role("steps", index).markers(
                    dots, shade, MARK_RADIUS, SHAPES[index], opacity
                )
            if len(ends := 1 + np.flatnonzero(self.has_head[1:] & bold)):
                canvas.role("arrowhead", index).fill(self._heads(ends), shade, opacity)

    def _heads(self, ends: Array) -> list[Array]:
        """The outlines of the arrowheads at these points. Each stops short of a step's marker."""
        tails, tips = self.points[ends - 1] @ (1, 1j), self.points[ends] @ (1, 1j)
        ways = np.exp(1j * np.angle(tips - tails))
        return geometry.arrowheads(tips - ways * MARK_RADIUS * self.is_marked[ends], ways)
