"""Turns a grid of 3-D points into the flat faces that are painted, and cuts them where needed.

A set of polygons is an array (polygons, corners, columns), whose first columns are x, y and z. A
polygon with fewer corners than the others repeats its last.
"""

from collections.abc import Callable

import numpy as np

from gdviz.engine.numerics import Array

Z, TONE = 2, 3  # the columns of a corner's height, and of its place on the colour map from 0 to 1

STRAY = 0.0007  # in the box's units; a cell is split if the surface strays further from its face
MOST_HALVINGS = 4  # of a cell's sides
MOST_CELLS = 14_000  # after splitting
BANDS = 56  # of tone; with a quiet colour map, the eye can hardly tell one from the next
LEAST_BANDS = 1.5  # a face that spans fewer is left whole
MOST_PIECES = 16_000  # that faces are cut into; beyond this the bands are widened


def grid_quads(rows: int, columns: int) -> Array:
    """The numbers of the four corners of each cell of a grid, whose points are counted by rows."""
    at = np.arange(rows * columns).reshape(rows, columns)
    return np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=2).reshape(-1, 4)


def _doubled(heights: Array) -> Array:
    """A table of heights with a row between each two rows, and a column between each two columns."""
    for _axis in range(2):
        finer = np.repeat(heights, 2, axis=0)[:-1]
        finer[1::2] = (heights[:-1] + heights[1:]) / 2
        heights = finer.T
    return heights


def _at_corners(table: Array) -> Array:
    """The table's values at the four corners of each cell, along a new first axis."""
    return np.stack([table[:-1, :-1], table[:-1, 1:], table[1:, 1:], table[1:, :-1]])


def _is_rough(heights: Array, low: float, high: float) -> Array:
    """Which cells a flat face would show badly.

    They are those where the surface bends sharply between these heights, or where it ends.
    """
    down, across = (
        np.pad(np.diff(heights, 2, axis), [(1 - axis,) * 2, (axis,) * 2], "edge") for axis in (0, 1)
    )
    # A parabola strays from its chord by an eighth of its second difference.
    is_bent = _at_corners(np.fmax(np.abs(down), np.abs(across)) > 8 * STRAY).any(axis=0)
    is_shown = _at_corners(heights >= low).any(axis=0) & _at_corners(heights <= high).any(axis=0)
    return np.asarray(is_shown & (is_bent | _at_corners(np.isnan(heights)).any(axis=0)))


def refined(
    heights: Array, heights_at: Callable[[Array], Array], low: float, high: float
) -> tuple[Array, Array]:
    """Split the cells of a square table of heights over the floor, wherever it is too coarse.

    `heights_at` gives the true heights at places on the floor, and only those from low to high
    matter. Returns a finer grid of 3-D points, and quads of many sizes as numbers of those points.
    Heights are worked out only for the quads' corners, and the rest are interpolated.
    """
    is_cell = np.full(np.subtract(heights.shape, 1), True)
    finished: list[Array] = []  # the row and the column of each cell, for each size in turn
    count = is_cell.size
    for _halving in range(MOST_HALVINGS):
        is_split = is_cell & _is_rough(heights, low, high)
        count += 3 * int(is_split.sum())
        if not is_split.any() or count > MOST_CELLS:
            break
        finished.append(np.argwhere(is_cell & ~is_split))
        heights, is_cell = _doubled(heights), is_split.repeat(2, axis=0).repeat(2, axis=1)
        is_new = _at_corners(np.pad(is_cell, 1)).max(axis=0)
        is_new[::2, ::2] = False
        heights[is_new] = heights_at(np.argwhere(is_new)[:, ::-1] * 2 / (len(heights) - 1) - 1)
    side = len(heights)
    around = np.array([0, 1, side + 1, side])
    by_size = enumerate([np.argwhere(is_cell), *finished[::-1]])
    quads = [2**power * ((cells @ (side, 1))[:, None] + around) for power, cells in by_size]
    line = np.linspace(-1, 1, side)
    return np.dstack([*np.meshgrid(line, line), heights]), np.vstack(quads)


def normals_at(grid: Array, numbers: Array) -> Array:
    """The upward unit normal at each of these points of a grid, from its four neighbours."""
    rows, columns = np.divmod(numbers, grid.shape[1])

    def neighbours(down: int, across: int) -> Array:
        row = (rows + down).clip(0, grid.shape[0] - 1)
        points = grid[row, (columns + across).clip(0, grid.shape[1] - 1)]
        return np.where(np.isnan(points), grid[rows, columns], points)

    normals = np.cross(neighbours(0, 1) - neighbours(0, -1), neighbours(1, 0) - neighbours(-1, 0))
    normals[np.abs(normals[:, Z]) < 1e-15] = 0, 0, 1  # as at the centre of a polar grid
    return normals / (np.linalg.norm(normals, axis=1) * np.sign(normals[:, Z]))[:, None]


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


def spans_bands(polygons: Array) -> Array:
    """Which polygons change so much in tone that one colour would not do for them."""
    return np.asarray(np.ptp(polygons[..., TONE], axis=1) > LEAST_BANDS / BANDS)


def in_bands(polygons: Array) -> tuple[Array, Array, Array]:
    """Cut polygons along lines of equal tone, so that colours follow the surface and not the grid.

    Returns the pieces, their polygons' numbers and the tone of each piece's band.
    """
    lows, highs = polygons[..., TONE].min(axis=1), polygons[..., TONE].max(axis=1)
    bands = min(BANDS, MOST_PIECES / max((highs - lows).sum(), 1))
    firsts = np.floor(lows * bands)
    counts = (np.floor(highs * bands) - firsts + 1).astype(int)
    owners = np.arange(len(polygons)).repeat(counts)
    band = firsts[owners] + np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    pieces, numbers = between(polygons[owners], TONE, band / bands, (band + 1) / bands)
    return pieces, owners[numbers], (band[numbers] + 0.5) / bands


def joined(points: Array, quads: Array, pieces: Array) -> tuple[Array, Array]:
    """One list of points, and the numbers of each face's corners, for whole quads and then pieces."""
    if not len(pieces):
        return points, quads
    count = max(pieces.shape[1], 4)
    numbers = len(points) + np.arange(pieces[..., 0].size).reshape(pieces.shape[:2])
    faces = np.vstack([_with_corners(quads, count), _with_corners(numbers, count)])
    return np.vstack([points, pieces.reshape(-1, pieces.shape[2])]), faces
