"""Names beside lines that run from left to right, each only where it is clear whose it is."""

from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PySide6.QtCore import QRectF

from gdviz.engine.arrays import Array
from gdviz.plots.canvas import width_of

SIZE = 11
COLUMN = 6  # pixels
HEIGHT = 14
GAP = 4  # between a name and its line
STEEPEST = 34  # pixels that a line may rise or fall along its name


def _spans(points: Array, edges: Array) -> tuple[Array, Array]:
    """The line's top and bottom in each column; NaN where it is not."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.full(len(edges) - 1, np.nan), np.full(len(edges) - 1, np.nan)
    crossings = np.interp(edges, points[:, 0], points[:, 1], left=np.nan, right=np.nan)
    top, bottom = np.fmin(crossings[:-1], crossings[1:]), np.fmax(crossings[:-1], crossings[1:])
    columns = (np.searchsorted(edges, points[:, 0]) - 1).clip(0, len(top) - 1)
    np.fmin.at(top, columns, points[:, 1])
    np.fmax.at(bottom, columns, points[:, 1])
    return top, bottom


def places(lines: list[Array], names: list[str], box: QRectF) -> list[QRectF | None]:
    """For each name, a place above or below its line and clear of the rest. Lines may outnumber them."""
    edges = np.arange(
        box.left(), box.right() - 0.02 * box.width() - 6, COLUMN
    )  # short of the balls
    tops, bottoms = np.array([_spans(points, edges) for points in lines]).swapaxes(0, 1)
    found: list[QRectF | None] = []
    for own, name in enumerate(names):
        count = ceil(width_of(name, SIZE) / COLUMN) + 1
        candidates = _clear_places(tops, bottoms, own, count, box) if count < len(edges) else []
        taken = [other.adjusted(-6, 0, 6, 0) for other in found if other]
        free = (place for place in candidates if not any(map(place.intersects, taken)))
        found.append(next(free, None))
    return found


def _clear_places(tops: Array, bottoms: Array, own: int, count: int, box: QRectF) -> list[QRectF]:
    """Those with the most room to other lines come first."""
    top_windows, bottom_windows = (sliding_window_view(y, count, axis=1) for y in (tops, bottoms))
    highs, lows = np.fmin.reduce(top_windows, axis=2), np.fmax.reduce(bottom_windows, axis=2)
    is_beside = ~np.isnan(top_windows[own]).any(axis=1) & (lows[own] - highs[own] < STEEPEST)
    ranked = []
    for y in (highs[own] - GAP - HEIGHT, lows[own] + GAP):
        distances = np.delete(np.maximum(highs - (y + HEIGHT), y - lows), own, axis=0)
        room = np.fmin.reduce(distances, axis=0, initial=40) - (lows[own] - highs[own]) / 4
        fits = is_beside & (room > 2 * GAP) & (y > box.top()) & (y + HEIGHT < box.bottom())
        ranked += [(room[i], i, y[i]) for i in np.flatnonzero(fits)]
    return [
        QRectF(box.left() + i * COLUMN, y, count * COLUMN, HEIGHT)
        for _room, i, y in sorted(ranked, reverse=True)
    ]
