"""Finds the lines and regions of equal height on a grid, with contourpy."""

from itertools import pairwise
from typing import Any

from gdviz.engine.numerics import Array


def tracer_of(grid: Array, heights: Array, **options: Any) -> Any:
    """A contour generator for the heights at a grid's points. It leaves out any that is not finite."""
    import contourpy  # late, since the opening window does not need it

    return contourpy.contour_generator(
        grid[..., 0], grid[..., 1], heights, fill_type="OuterOffset", **options
    )


def filled_regions(tracer: Any, low: float, high: float) -> list[list[Array]]:
    """The regions between two heights, each as its outer ring and then its holes."""
    found = zip(*tracer.filled(low, high), strict=True)
    return [[points[a:b] for a, b in pairwise(cuts.tolist())] for points, cuts in found]


def filled_rings(tracer: Any, low: float, high: float) -> list[Array]:
    """The outlines of all the regions between two heights."""
    return [ring for region in filled_regions(tracer, low, high) for ring in region]
