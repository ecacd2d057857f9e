"""Traces contours on a grid of heights, leaving out what the grid has invented.

Where a valley is thinner than the grid's cells, its contour breaks into a chain of islands, which
look like so many minima.
"""

from collections.abc import Callable

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots.contouring import filled_regions, filled_rings, tracer_of
from gdviz.plots.surface.cost_surface import Contour

SPECK = 2.5  # cells; the grid cannot give the shape of a smaller ring
MOST_CHECKED = 12  # islands of one level; a chain of false ones shows among its first few
MOST_CORNERS = 300  # of an island, or of all the others, among which the nearest two are sought
ON_THE_BRIDGE = np.linspace(0.15, 0.85, 5)[:, None]


def trace_contours(grid: Array, heights: Array, levels: Array) -> list[Contour]:
    """Trace the contours of a grid of heights at these levels.

    The grid should overhang the frame, so that contours close out of sight.
    """
    tracer = tracer_of(grid, heights)
    return [Contour(level, filled_rings(tracer, -np.inf, level)) for level in levels]


def trace_true_contours(
    grid: Array, heights: Array, levels: Array, height_at: Callable[[Array], Array], sign: float = 1
) -> list[Contour]:
    """Trace contours on an even grid, leaving out levels whose valley is narrower than a cell.

    The levels run from the highest down. The best are the lowest or, with a negative sign, the
    highest.
    """
    tracer, cell = tracer_of(grid, heights), grid[1, 1] - grid[0, 0]

    def is_large(ring: Array) -> bool:
        return bool((np.ptp(ring, axis=0) > SPECK * cell).any())

    def is_broken(level: float) -> bool:
        better = lower[level] if sign > 0 else filled_regions(tracer, level, np.inf)
        islands = [region[0] / cell for region in better if is_large(region[0])]
        return _has_bridge(islands, lambda at: sign * height_at(at * cell), sign * level)

    lower = {level: filled_regions(tracer, -np.inf, level) for level in levels.tolist()}
    best_half = sorted(filter(np.isfinite, lower), key=lambda level: sign * level)[
        : len(lower) // 2
    ]
    # A level within a broken one is thinner still, even if just one island of it is left.
    worst = next(filter(is_broken, reversed(best_half)), None)
    return [
        Contour(level, [ring for region in regions for ring in region if is_large(ring)])
        for level, regions in lower.items()
        if worst is None or sign * level > sign * worst or level == np.inf
    ]


def _has_bridge(islands: list[Array], cost_at: Callable[[Array], Array], level: float) -> bool:
    """Whether two of the islands are really one, since the way between them stays below the level."""
    for index, island in enumerate(islands[:MOST_CHECKED] if len(islands) > 1 else ()):
        rest = np.vstack(islands[:index] + islands[index + 1 :])
        own, others = (ring[:: 1 + len(ring) // MOST_CORNERS] for ring in (island, rest))
        gaps = np.abs((own @ (1, 1j))[:, None] - others @ (1, 1j))
        start, end = np.unravel_index(gaps.argmin(), gaps.shape)
        if (cost_at(own[start] + ON_THE_BRIDGE * (others[end] - own[start])) < level).all():
            return True
    return False
