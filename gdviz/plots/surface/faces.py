"""Turns a grid of 3-D points into the flat faces that are painted, and cuts them where needed.

A set of polygons is an array (polygons, corners, columns), whose first columns are x, y and z. A
polygon with fewer corners than the others repeats its last.
"""

import numpy as np

from gdviz.engine.numerics import Array

Z = 2  # the column of a corner's height


def grid_quads(rows: int, columns: int) -> Array:
    """The numbers of the four corners of each cell of a grid, whose points are counted by rows."""
    at = np.arange(rows * columns).reshape(rows, columns)
    return np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=2).reshape(-1, 4)


def _with_corners(polygons: Array, count: int) -> Array:
    """The same polygons, each with its last corner repeated until it has this many."""
    return polygons[:, np.arange(count).clip(max=polygons.shape[1] - 1)]


def _inside(polygons: Array, margins: Array) -> tuple[Array, Array]:
    """The part of each polygon where the margin is at least 0, by Sutherland and Hodgman's method.

    `margins` has a value for each corner. Returns the parts, and a mask of the polygons with one.
    """
    is_in = margins >= 0
    crosses = is_in != np.roll(is_in, -1, axis=1)
    shares = margins / np.where(crosses, margins - np.roll(margins, -1, axis=1), np.inf)
    ways = np.roll(polygons, -1, axis=1) - polygons
    count, corners, columns = polygons.shape
    points = np.stack([polygons, polygons + shares[..., None] * ways], axis=2)
    is_used = np.stack([is_in & ways.any(axis=2), crosses], axis=2).reshape(count, 2 * corners)
    used = is_used.sum(axis=1)
    has_part = used >= 3
    wanted = np.minimum(np.arange(used.max(initial=3)), used[has_part, None] - 1)
    order = np.take_along_axis(np.argsort(~is_used[has_part], axis=1, kind="stable"), wanted, 1)
    points = points.reshape(count, 2 * corners, columns)[has_part]
    return np.take_along_axis(points, order[..., None], axis=1), has_part


def between(
    polygons: Array, column: int, low: Array | float, high: Array | float
) -> tuple[Array, Array]:
    """The part of each polygon in which this column runs from low to high.

    Each polygon may have its own low and high. Returns the parts, and their polygons' numbers.
    """
    numbers = np.arange(len(polygons))
    for sign, level in ((1, low), (-1, high)):
        levels = np.reshape(level, (-1, 1))[numbers] if np.ndim(level) else level
        polygons, has_part = _inside(polygons, sign * (polygons[..., column] - levels))
        numbers = numbers[has_part]
    return polygons, numbers


def joined(points: Array, quads: Array, pieces: Array) -> tuple[Array, Array]:
    """One list of points, and the numbers of each face's corners, for whole quads and then pieces."""
    if not len(pieces):
        return points, quads
    count = max(pieces.shape[1], 4)
    numbers = len(points) + np.arange(pieces[..., 0].size).reshape(pieces.shape[:2])
    faces = np.vstack([_with_corners(quads, count), _with_corners(numbers, count)])
    return np.vstack([points, pieces.reshape(-1, pieces.shape[2])]), faces
