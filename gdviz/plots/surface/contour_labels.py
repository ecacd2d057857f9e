"""Each contour's level, written in a gap in its own line and clear of all the others."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PySide6.QtCore import QRectF

from gdviz.engine.arrays import Array
from gdviz.plots import geometry
from gdviz.plots.labels import Room, half_size
from gdviz.teaching import wording

SIZE = 10
CELL = 2  # pixels
EVERY = 7  # of the points along a contour, a label is tried at each so many
PADDING = np.array([3, 1.5])
MOST = 7


class Choices(NamedTuple):
    """Where one contour's label would touch no other contour."""

    level: float
    text: str
    half: Array
    centres: Array


def level_text(level: float) -> str:
    """With all its digits, of which a round level has few."""
    if level % 1 == 0 and abs(level) < 1e7:
        return f"{level + 0:{',' if abs(level) >= 10_000 else ''}.0f}".replace("-", "−")
    digits = next((n for n in range(1, 9) if float(f"{level:.{n}g}") == level), 9)
    return wording.number(level, digits)


def choices_for(lines: dict[float, Array], box: QRectF) -> list[Choices]:
    """The lines are in pixels, by their level. Each begins and ends with a break."""
    if not lines:
        return []
    points = np.concatenate(list(lines.values()))
    owners = np.arange(1, len(lines) + 1).repeat([len(line) for line in lines.values()])
    lengths = np.nan_to_num(np.hypot(*np.diff(points, axis=0).T), posinf=0)
    reach = np.append(0, lengths.cumsum())
    along = np.arange(0.5, reach[-1], max(CELL, reach[-1] / 20_000))
    dots = np.column_stack([np.interp(along, reach, axis) for axis in points.T])
    is_in = geometry.inside(dots, box, margin=0)
    dots, owners = dots[is_in], owners[np.searchsorted(reach, along[is_in])]
    corner, size = geometry.corners(box)[0], np.array([box.width(), box.height()])
    owner_at = np.zeros((size / CELL).astype(int) + 1, np.int8)
    owner_at[tuple(((dots - corner) / CELL).astype(int).T)] = owners
    found = []
    for owner, level in enumerate(lines, 1):
        text = level_text(level)
        half = half_size(text, SIZE) + PADDING
        cells = (2 * half / CELL).astype(int) + 2
        own = dots[owners == owner]
        if (cells >= owner_at.shape).any() or len(own) * CELL < 8 * half[0]:  # it would hide it
            continue
        centres = own[::EVERY]
        firsts = np.floor((centres - half - corner) / CELL).astype(int)
        fits = ((firsts > 0) & (firsts + cells < owner_at.shape)).all(axis=1)
        under = sliding_window_view(owner_at, tuple(cells))[tuple(firsts[fits].T)]
        is_clear = ((under == 0) | (under == owner)).all(axis=(1, 2))
        found.append(Choices(level, text, half, centres[fits][is_clear]))
    return found


def chosen(options: list[Choices], room: Room, near: Array) -> list[Choices]:
    """One centre for each that has room. Each is close to the one before, so they read as a scale."""
    labels: list[Choices] = []
    for option in options:
        centres = option.centres[room.crowd(option.centres, option.half + 3) == 0]
        for other in labels:
            gaps = np.abs(centres - other.centres) - option.half - other.half
            centres = centres[(gaps > (8, 5)).any(axis=1)]
        if len(centres) and len(labels) < MOST:
            near = centres[np.hypot(*(centres - near).T).argmin()]
            labels.append(option._replace(centres=near))
    return labels
