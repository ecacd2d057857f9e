"""The map's contours in pixels: their shading, their lines and their labels."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import Occupancy, half_size
from gdviz.plots.shapes import Lines, Text
from gdviz.plots.surface.cost_surface import Contour
from gdviz.plots.theme import Theme, colour_at

LABEL_SIZE = 11  # the font size of a contour's label
CELL = 2  # pixels along each side of a cell of the grid on which labels are tested
LABEL_STRIDE = 7  # a label is tried at one in so many of the points along a contour
PADDING = np.array([3, 1.5])  # pixels around a label, across and down
MOST_LABELS = 7

STRAY = 0.12  # pixels that a simplified contour may stray from the true one

MOST_SAMPLES = 20_000  # points along all the contours together


class LabelPlaces(NamedTuple):
    """One contour's label, with the centres at which it would touch no other contour."""

    level: float
    text: str
    half: Array
    centres: Array


def level_text(level: float) -> str:
    """A contour's level with all its digits, of which a round level has few."""
    if level % 1 == 0 and abs(level) < 1e7:
        return f"{level + 0:{',' if abs(level) >= 10_000 else ''}.0f}".replace("-", "−")
    digits = next((n for n in range(1, 9) if float(f"{level:.{n}g}") == level), 9)
    return wording.number(level, digits)


def find_label_places(lines: dict[float, Array], box: Rect) -> list[LabelPlaces]:
    """Find the places where each contour's label could go.

    The lines are in pixels, keyed by their level. Each begins and ends with a break.
    """
    if not lines:
        return []
    points = np.concatenate(list(lines.values()))
    owners = np.arange(1, len(lines) + 1).repeat([len(line) for line in lines.values()])
    lengths = np.nan_to_num(np.hypot(*np.diff(points, axis=0).T), posinf=0)
    reach = np.append(0, lengths.cumsum())
    along = np.arange(0.5, reach[-1], max(CELL, reach[-1] / MOST_SAMPLES))
    dots = np.column_stack([np.interp(along, reach, axis) for axis in points.T])
    is_in = geometry.inside(dots, box, margin=0)
    dots, owners = dots[is_in], owners[np.searchsorted(reach, along[is_in])]
    corner, size = geometry.corners(box)[0], np.array([box.width, box.height])
    owner_at = np.zeros((size / CELL).astype(int) + 1, np.int8)
    owner_at[tuple(((dots - corner) / CELL).astype(int).T)] = owners
    texts = [level_text(level) for level in lines]
    halves = np.array([half_size(text, LABEL_SIZE) for text in texts]) + PADDING
    # A label must not hide most of its own contour.
    is_long = np.bincount(owners, minlength=len(lines) + 1)[1:] * CELL > 8 * halves[:, 0]
    centres, owners = dots[::LABEL_STRIDE], owners[::LABEL_STRIDE]
    is_clear = is_long[owners - 1] & _is_clear(
        owner_at, (centres - corner) / CELL, owners, halves / CELL
    )
    return [
        LabelPlaces(level, texts[i], halves[i], centres[is_clear & (owners == i + 1)])
        for i, level in enumerate(lines)
    ]


def _is_clear(owner_at: Array, centres: Array, owners: Array, halves: Array) -> Array:
    """Whether each label would lie in the grid, over no cell of another contour.

    All lengths are counted in cells.
    """
    is_clear, sizes = np.full(len(centres), False), (2 * halves).astype(int) + 2
    firsts, own_sizes = np.floor(centres - halves[owners - 1]).astype(int), sizes[owners - 1]
    fits = ((firsts > 0) & (firsts + own_sizes < owner_at.shape)).all(axis=1)
    for wide in set(own_sizes[fits, 0].tolist()):
        these = fits & (own_sizes[:, 0] == wide)
        under = sliding_window_view(owner_at, (wide, sizes[0, 1]))[tuple(firsts[these].T)]
        own = owners[these, None, None].astype(np.int8)
        is_clear[these] = ((under == 0) | (under == own)).reshape(len(own), -1).all(axis=1)
    return is_clear


def choose_label_places(
    options: list[LabelPlaces], room: Occupancy, near: Array
) -> list[LabelPlaces]:
    """Choose one centre for each label that has room.

    Each is close to the one before, so that they read as a scale.
    """
    if not options:
        return []
    counts = [len(option.centres) for option in options]
    centres = np.concatenate([option.centres for option in options])
    halves = np.repeat([option.half for option in options], counts, axis=0)
    owners = np.arange(len(options)).repeat(counts)
    is_free, labels = room.count_taken(centres, halves + 3) == 0, []
    for owner, option in enumerate(options):
        own = centres[is_free & (owners == owner)]
        if len(own):
            near = own[np.hypot(*(own - near).T).argmin()]
            labels.append(option._replace(centres=near))
            across, down = (np.abs(centres - near) - halves - option.half).T
            is_free &= (across > 8) | (down > 5)
    return labels[:MOST_LABELS]


def contour_shade(theme: Theme) -> str:
    """The colour of contour lines, which has enough contrast with the shading for a projector."""
    return colour_at((theme.map[-1], theme.muted), 0.72)


class ContourMap:
    """A surface's contours in pixels, which it draws as shaded bands, lines and labels."""

    def __init__(self, contours: list[Contour], place: Callable[[Array], Array], box: Rect) -> None:
        self._labels: list[LabelPlaces] = []
        self._box, self._levels = box, [contour.level for contour in contours]
        lines = [geometry.with_breaks(contour.rings) for contour in contours]
        # All at once is several times quicker. No break is lost, so they still part the contours.
        points = geometry.simplified(place(np.concatenate([np.empty((0, 2)), *lines])), STRAY)
        breaks = np.flatnonzero(np.isnan(points[:, 0]))
        counts = np.cumsum([np.isnan(line[:, 0]).sum() for line in lines], dtype=int)
        self._lines = dict(zip(self._levels, np.split(points, breaks[counts[:-1]]), strict=False))

    def _shade(self, theme: Theme, number: float) -> str:
        """The colour of the band inside this contour, counted from the highest."""
        return colour_at(theme.map, 1 - (number + 1) / len(self._levels))

    def shade_at(self, height: float, theme: Theme) -> str:
        """The colour of the band that holds this height."""
        if not self._levels or np.isnan(height):
            return theme.paper
        return self._shade(theme, sum(level >= height for level in self._levels) - 1)

    def draw(self, canvas: Drawing) -> None:
        theme = canvas.theme
        for number, (level, line) in enumerate(self._lines.items()):
            breaks, held = np.flatnonzero(np.isnan(line[:, 0])).tolist(), line.clip(-1e5, 1e5)
            rings = [held[first + 1 : last] for first, last in pairwise(breaks)]
            canvas.role("shading", value=level).fill(
                rings, self._shade(theme, number), smooth=canvas.medium != "screen"
            )
        shade = contour_shade(theme)
        points = np.concatenate([np.empty((0, 2)), *self._lines.values()])
        starts, ends, kept = geometry.clipped(points[:-1], points[1:], self._box, 1)
        lasts = np.cumsum([0, *map(len, self._lines.values())])
        cuts = np.searchsorted(np.flatnonzero(kept), lasts).tolist()
        for level, (first, last) in zip(self._lines, pairwise(cuts), strict=True):
            if first < last:
                lines = Lines(starts[first:last], ends[first:last], shade, 0.9, 1.0, False)
                canvas.role("contour", value=level).add(lines)

    @cached
    def _label_places(self) -> list[LabelPlaces]:
        """The possible places of each label, from the lowest contour up."""
        lines = {level: line for level, line in reversed(self._lines.items()) if level < np.inf}
        return find_label_places(lines, self._box)

    def place_labels(self, room: Occupancy, near: Array) -> None:
        """Choose where the labels go. They stay where they are until a path runs into one."""
        centres = np.array([label.centres for label in self._labels])
        halves = np.array([label.half for label in self._labels])
        if not self._labels or room.count_taken(centres, halves + 1).any():
            self._labels = choose_label_places(self._label_places, room, near)

    def draw_labels(self, canvas: Drawing) -> None:
        for level, text, _half, (x, y) in self._labels:
            backing = self._shade(canvas.theme, self._levels.index(level) - 0.5)
            backing = canvas.theme.paper if canvas.hidden.covers("shading") else backing
            size, ink = LABEL_SIZE, canvas.theme.muted
            label = Text(float(x), float(y), text, ink, 0.5, size, False, backing, False)
            canvas.role("contour label", value=level).add(label)
