"""The mesh of the 3-D surface, and the test of what it hides from the camera.

The mesh lies in a box from −1 to 1 across and from 0 to HEIGHT up.
"""

from typing import NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.axes import Frame
from gdviz.plots.box3d import CLEARANCE, HEIGHT, Scales, in_box
from gdviz.plots.shapes import Mesh
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.cost_surface import CostSurface, grid_over
from gdviz.plots.theme import Theme, blend

FINE = 193  # heights along each side of the table, so that the nearest one will do
ABOVE = 0.02  # a point on the surface is tested for occlusion this far above it
# Where a ray is sampled, as shares of its way out of the box.
RAY_SAMPLES = np.linspace(0, 1, 36, dtype=np.float32) ** 1.5

SIDE = 49  # points along each side of the grid
MOST_CREASES = 30  # with more than this, none are drawn
LIGHT = np.array([-0.45, -0.35, 0.82])  # the direction towards the light

STEEP_WALLS = 8  # heights are compressed if the highest rises this many times as far as the median
THINNEST_BOWL = 4.5  # length over width; a thinner valley is meshed on a square grid
RIM = 1.12  # the radius of a bowl's rim, relative to its furthest landmark


def upsampled(heights: Array) -> Array:
    """Interpolate a square grid of heights linearly, to a table of FINE by FINE."""
    places = np.linspace(0, len(heights) - 1, FINE)
    before = places.astype(int).clip(max=len(heights) - 2)
    share = (places - before)[:, None]
    for _axis in range(2):
        heights = ((1 - share) * heights[before] + share * heights[before + 1]).T
    return heights


class Occlusion:
    """Finds which points the surface hides, by following rays over a table of its heights."""

    def __init__(self, table: Array, is_glass_outside: bool) -> None:
        """Take a table of heights that covers the floor.

        It has a row for each y, and NaN where there is no surface. With `is_glass_outside`, the
        surface's underside is see-through and hides nothing.
        """
        self._table = np.pad(table, 1, constant_values=np.nan).astype(np.float32)
        self._top = np.fmax.reduce(table, axis=None, initial=0) + 2 * ABOVE
        self._is_glass_outside = is_glass_outside

    def _height(self, x: Array, y: Array) -> Array:
        column, row = (((v + 1) * ((FINE - 1) / 2) + 1.5).astype(np.int32) for v in (x, y))
        return self._table.take(row * (FINE + 2) + column, mode="clip")

    def rise(self, points: Array) -> Array:
        """How far to raise these points of the true surface to clear its flat faces."""
        x, y, z = np.nan_to_num(points).clip(-1, (1, 1, np.inf)).T
        return np.fmax(self._height(x, y) - z, 0) + ABOVE

    def hides(self, points: Array, toward: Array) -> Array:
        """Whether the surface hides each of these points in the box.

        The camera is far away in the direction `toward`.
        """
        points = np.nan_to_num(points)
        walls = np.array([*np.copysign(1, toward[:2]), self._top])
        way_out = (np.abs(walls - points) / (np.abs(toward) + 1e-9)).min(axis=1)
        lengths = way_out.astype(np.float32)[:, None] * RAY_SAMPLES
        starts, ways = points.T.astype(np.float32), toward.tolist()
        x, y, z = (start[:, None] + lengths * way for start, way in zip(starts, ways, strict=True))
        gap = z - self._height(x, y)
        over, under = gap > 0, gap < 0
        comes_up = (under[:, :-1] & over[:, 1:]).any(axis=1)
        if self._is_glass_outside:
            return comes_up
        return comes_up | (over[:, :-1] & under[:, 1:]).any(axis=1)


class QuadMesh(NamedTuple):
    """The faces between a grid of points, and the contours under them."""

    points: Array
    centres: Array
    normals: Array  # upwards
    mesh: Mesh
    floor_lines: Array


class SurfaceMesh:
    """A cost surface sampled on a grid and scaled to the box, with its contours and optima."""

    def __init__(self, surface: CostSurface, frame: Frame, marks: Array, theme: Theme) -> None:
        self.surface, self.frame, self._marks, self._theme = surface, frame, marks, theme
        if surface.objective.domain_search is None:
            # Stretching either axis freely would pass every valley off as a round bowl.
            units = np.array([1, surface.stretch()])
            half = np.maximum(frame.size, (frame.size / units).max() * units / 2) / 2
            centre = frame.low + frame.size / 2
            self.frame = frame = Frame.around(np.array([centre - half, centre + half]), 0)
        bowl = self._bowl_grid()
        self.is_bowl = bowl is not None
        places = grid_over(frame, SIDE) if bowl is None else bowl
        if bowl is not None:
            self.frame = Frame.around(bowl.reshape(-1, 2), 0.03)
        heights = surface.heights(places)
        known = heights[np.isfinite(heights)].clip(-1e300, 1e300)
        low, middle, high = np.quantile(known, [0, 0.5, 1]) if len(known) else (0, 0.5, 1)
        high = high if high > low else low + abs(low) + 1
        # Steep walls would flatten everything else, so such a function's height is compressed.
        self.is_log = (
            not isinstance(surface, QuadraticSurface)
            and high - low > STEEP_WALLS * (middle - low) > 0
        )
        self.scales = Scales(self.frame, low, high, (middle - low) / 4 if self.is_log else 0)
        self._grid = self.scales.to_box(places, heights.clip(-1e300, 1e300))
        self._grid[~np.isfinite(heights)] = np.nan
        self.rim, self.points = self._grid[-1], self._grid.reshape(-1, 3)
        peaks = self.points[np.argsort(-self.points[:, 2])[:8]]
        outline = np.concatenate([self._grid[::3, ::3].reshape(-1, 3), peaks])
        self.outline = outline[np.isfinite(outline).all(axis=1)]
        self.stars = self.rest(surface.stars)
        rings = [ring for contour in surface.contours(self.frame) for ring in contour.rings]
        self._rings = self.scales.to_floor(geometry.with_breaks(rings))
        self._rings[np.abs(self._rings).max(axis=1) > 1] = np.nan
        self.creases = self._creases()

    @cached
    def quad_mesh(self) -> QuadMesh:
        """The faces at full resolution."""
        return self._build_quad_mesh(self._grid, 0.002)

    @cached
    def coarse_quad_mesh(self) -> QuadMesh:
        """A coarse mesh with a ninth of the faces, for while the camera is turned."""
        return self._build_quad_mesh(self._grid[::3, ::3], 0.02)

    def _build_quad_mesh(self, grid: Array, stray: float) -> QuadMesh:
        points = grid.reshape(-1, 3)
        at = np.arange(len(points)).reshape(grid.shape[:2])
        quads = np.stack([at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]], axis=2)
        quads = quads[np.isfinite(points[quads]).all(axis=(2, 3))]
        corners = points[quads]
        centres = corners.mean(axis=1)
        normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        normals /= (np.linalg.norm(normals, axis=1) * np.sign(normals[:, 2]))[:, None]
        faces = Mesh(quads, self._palette(centres, normals))
        floor_lines = np.insert(geometry.simplified(self._rings, stray), 2, 0, axis=1)
        return QuadMesh(points, centres, normals, faces, floor_lines)

    @cached
    def occlusion(self) -> Occlusion:
        if not self.is_bowl:
            return Occlusion(upsampled(self._grid[..., 2]), is_glass_outside=False)
        table = upsampled(self.lift(grid_over(self.frame, FINE // 6 + 1))[..., 2])
        return Occlusion(np.where(table <= HEIGHT, table, np.nan), is_glass_outside=True)

    def _creases(self) -> Array:
        """The creases as one 3-D line, with a break after each.

        On a bowl, which is see-through, they lie on the surface as far as its rim. Otherwise they
        lie on the floor.
        """
        ends = self.surface.creases(self.frame)
        if not 0 < len(ends) <= MOST_CREASES:
            return np.empty((0, 3))
        places = np.linspace(ends[:, 0], ends[:, 1], 120, axis=1)
        points = self.lift(places)
        if self.is_bowl:
            points[points[..., 2] > self.rim[:, 2].min()] = np.nan
        else:
            points[..., 2] = 0
            points[np.abs(points).max(axis=-1) > 1] = np.nan
        points[:, -1] = np.nan
        return points.reshape(-1, 3)

    def suits(self, surface: CostSurface, marks: Array) -> bool:
        """Whether this mesh can be reused for that surface and those landmarks."""
        is_fit = surface.objective.domain_search is None
        return surface == self.surface and (not is_fit or np.array_equal(marks, self._marks))

    def _bowl_grid(self) -> Array | None:
        """A polar grid along the contours of a quadratic bowl, up to a rim above the start.

        It is None if the surface is no such bowl, or too thin a one.
        """
        if not isinstance(self.surface, QuadraticSurface) or not self.surface.objective.exact:
            return None
        frame = self.frame
        centre, axes, steepness, _floor = self.surface.principal_axes(self.surface.form, frame)
        radius = np.linalg.norm(
            (self._marks - centre) / frame.size @ axes.T * steepness, axis=1
        ).max()
        if (
            not steepness[1] > steepness[0] / THINNEST_BOWL
            or not 1e-3 * steepness[1] < radius < np.inf
        ):
            return None
        angles = np.linspace(0, 2 * np.pi, 73)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        radii = np.linspace(0, RIM * radius, 19)[:, None, None]
        return centre + radii * circle / steepness @ axes * frame.size

    def _palette(self, centres: Array, normals: Array) -> Array:
        """The colour of each face. For a bowl, a see-through copy of each colour follows."""
        share = ((centres[:, 2] - CLEARANCE) / (HEIGHT - CLEARANCE)).clip(0, 1) ** 0.7
        lit = 0.78 + 0.25 * np.nan_to_num(normals @ LIGHT)
        shades = (blend(self._theme.heights, share) * lit[:, None]).clip(0, 255).astype(int)
        opacities = (255, 85) if self.is_bowl else (255,)
        return np.vstack([np.insert(shades, 3, opacity, axis=1) for opacity in opacities])

    def lift(self, places: Array) -> Array:
        """The 3-D points of the surface above these values of the two parameters."""
        return self.scales.to_box(places, self.surface.heights(places))

    def rest(self, places: Array) -> Array:
        """Like `lift`, but NaN where the picture has no surface for a marker to rest on."""
        points = self.lift(places)
        return np.where(in_box(points)[..., None], points, np.nan)
