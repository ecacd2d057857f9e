"""The mesh of the 3-D surface, and the test of what it hides from the camera.

The mesh lies in a box from −1 to 1 across and from 0 to HEIGHT up.
"""

from typing import NamedTuple

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.axes import Frame
from gdviz.plots.box3d import (
    CLEARANCE,
    FAR,
    HEIGHT,
    HeightTable,
    Scales,
    clip_heights,
    in_box,
    limited_box,
    limited_frame,
    limited_range,
    passes_through,
)
from gdviz.plots.contouring import tracer_of
from gdviz.plots.geometry import Rect
from gdviz.plots.plot import Style
from gdviz.plots.shapes import Mesh
from gdviz.plots.surface import faces
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.cost_surface import CostSurface, grid_over
from gdviz.plots.theme import blend
from gdviz.session.view import Sides

FINE = 193  # heights along each side of the table, so that the nearest one will do
ABOVE = 0.02  # a point on the surface is tested for occlusion this far above it
# Where a ray is sampled, as shares of its way out of the box.
RAY_SAMPLES = np.linspace(0, 1, 36, dtype=np.float32) ** 1.5

SIDE = 49  # points along each side of the grid
MOST_CREASES = 30  # with more than this, none are drawn
LIGHT = np.array([-0.45, -0.35, 0.82])  # the direction towards the light
SHADOW = 0.3  # the share of the colour map that is spent on light and shade, and not on height
TONES = 128  # colours in the palette
PALE = 0.42  # how far the surface's colours are faded, so that the paths stand out from it
UNDERSIDE = 0.86  # the brightness of the surface's underside, relative to its top
MESH_LINES, MESH_LINES_ON_SCREEN = 20, 10  # the most that run each way
GLASS = 85  # the opacity of a bowl's outside, out of 255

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
    """The faces that make up a surface, and the contours under them."""

    points: Array
    centres: Array
    normals: Array  # upwards
    shades: Array  # each face's row of the palette; its underside's is TONES rows later
    mesh: Mesh
    floor_lines: Array


class SurfaceMesh:
    """A cost surface sampled on a grid and scaled to the box, with its contours and optima."""

    def __init__(
        self, surface: CostSurface, frame: Frame, marks: Array, limits: Sides, style: Style
    ) -> None:
        """Sample the surface over a frame that holds these landmarks, or else within the limits."""
        self.surface, self.frame, self._marks, self._theme = surface, frame, marks, style.theme
        self._limits = limits
        self._is_detailed = style.medium != "screen"  # a window has no time for more faces
        if surface.objective.domain_search is None:
            # Stretching either axis freely would pass every valley off as a round bowl.
            units = np.array([1, surface.stretch()])
            half = np.maximum(frame.size, (frame.size / units).max() * units / 2) / 2
            centre = frame.low + frame.size / 2
            self.frame = Frame.around(np.array([centre - half, centre + half]), 0)
        bowl = self._bowl_grid()
        if bowl is not None:
            self.frame = Frame.around(bowl.reshape(-1, 2), 0.03)
        self.frame = limited_frame(self.frame, limits)
        self._is_polar = bowl is not None and not limits
        places = grid_over(self.frame, SIDE) if bowl is None or limits else bowl
        heights = surface.heights(places)
        self.scales = self._scales_for(heights[np.isfinite(heights)].clip(-1e300, 1e300))
        self.box = limited_box(limits)
        self._grid = self._to_box(places, heights)
        self.points = self._grid.reshape(-1, 3)
        self.rim = self._grid[-1] if self._is_polar else self._cut_edge()
        # A bowl's outside is glass, so that the near wall never hides the path.
        self.is_bowl = isinstance(surface, QuadraticSurface) and len(self.rim) > 0
        peaks = self.points[np.argsort(-self.points[:, 2])[:8]]
        outline = np.concatenate([self._grid[::3, ::3].reshape(-1, 3), peaks, self.rim])
        self.outline = outline[in_box(outline, self.box)]
        self.stars = self.rest(surface.stars)
        rings = [ring for contour in surface.contours(self.frame) for ring in contour.rings]
        self._rings = self.scales.to_floor(geometry.with_breaks(rings))
        self.creases = self._creases()

    @property
    def is_log(self) -> bool:
        return self.scales.knee > 0

    def _scales_for(self, heights: Array) -> Scales:
        """The scales that hold these values of the objective, as far as the limits allow."""
        low, high = (heights.min(), heights.max()) if len(heights) else (0, 1)
        low, high = limited_range(low, high if high > low else low + abs(low) + 1, self._limits)
        shown = heights[(heights >= low) & (heights <= high)]
        if isinstance(self.surface, QuadraticSurface) or not len(shown):
            return Scales(self.frame, low, high)
        # Steep walls would flatten everything else, so such a function's height is compressed.
        rise = np.median(shown) - low
        is_steep = shown.max() - low > STEEP_WALLS * rise > 0
        return Scales(self.frame, low, high, rise / 4 if is_steep else 0)

    def _to_box(self, places: Array, heights: Array) -> Array:
        """The 3-D points with these values of the objective, and NaN for any that is not finite."""
        points = self.scales.to_box(places, heights).clip(-FAR, FAR)
        points[~np.isfinite(heights)] = np.nan
        return points

    def _cut_edge(self) -> Array:
        """The 3-D line along which the highest limit cuts the surface. It may have no points."""
        grid = self._cells[0]
        if self.box[1, 2] > HEIGHT or not (grid[..., 2] > HEIGHT + 1e-9).any():
            return np.empty((0, 3))
        lines = tracer_of(grid, grid[..., 2]).lines(HEIGHT)
        return np.insert(geometry.with_breaks(lines), 2, HEIGHT, axis=1)

    @cached
    def _cells(self) -> tuple[Array, Array]:
        """The finest grid of 3-D points, and the quads between them that cover the surface."""
        if self._is_polar or not self._is_detailed:
            return self._grid, faces.grid_quads(*self._grid.shape[:2])

        def heights_at(points: Array) -> Array:
            places = self.scales.from_floor(points)
            return self._to_box(places, self.surface.heights(places))[:, 2]

        return faces.refined(self._grid[..., 2], heights_at, *self.box[:, 2])

    @cached
    def quad_mesh(self) -> QuadMesh:
        """The faces at full resolution."""
        return self._build_quad_mesh(*self._cells, 0.002, self._is_detailed)

    @cached
    def coarse_quad_mesh(self) -> QuadMesh:
        """A coarse mesh with a ninth of the faces, for while the camera is turned."""
        grid = self._grid[::3, ::3]
        return self._build_quad_mesh(grid, faces.grid_quads(*grid.shape[:2]), 0.02, False)

    def _build_quad_mesh(self, grid: Array, quads: Array, stray: float, in_bands: bool) -> QuadMesh:
        """Colour these quads of a grid, and cut them at the limits and, if asked, into bands."""
        points = grid.reshape(-1, 3)
        quads = quads[~np.isnan(points[quads, 2]).any(axis=1)]
        used, numbers = np.unique(quads, return_inverse=True)
        points, quads, normals = points[used], numbers.reshape(-1, 4), faces.normals_at(grid, used)
        points = np.column_stack([points, self._tones(points[:, 2], normals)])
        corners, normals = points[quads], normals[quads].mean(axis=1)
        is_cut = ~in_box(corners[..., :3], self.box).all(axis=1)
        if in_bands:
            is_cut |= faces.spans_bands(corners)
        pieces, owners = faces.between(corners[is_cut], faces.Z, *self.box[:, 2])
        tones = pieces[..., faces.TONE].mean(axis=1)
        if in_bands:
            pieces, numbers, tones = faces.in_bands(pieces)
            owners = owners[numbers]
        tones = np.append(corners[~is_cut, :, faces.TONE].mean(axis=1), tones)
        normals = np.vstack([normals[~is_cut], normals[is_cut][owners]])
        points, polygons = faces.joined(points[:, :3], quads[~is_cut], pieces[..., :3])
        points[~in_box(points, self.box)] = np.nan  # no face has these, and they may be far away
        shades = (tones.clip(0, 1) * (TONES - 1)).round().astype(int)
        mesh, centres = Mesh(polygons, self._palette()), points[polygons].mean(axis=1)
        return QuadMesh(points, centres, normals, shades, mesh, self._floor_lines(stray))

    def _floor_lines(self, stray: float) -> Array:
        """The contours as one 3-D line on the floor, which strays from them by no more than this."""
        line = geometry.simplified(self._rings, stray)
        starts, ends = geometry.clip_segments(line[:-1], line[1:], Rect(-1, -1, 2, 2), 0)
        line = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1).reshape(-1, 2)
        return np.insert(line, 2, 0, axis=1)

    @cached
    def occlusion(self) -> Occlusion:
        grid = self.lift(grid_over(self.frame, FINE // 6 + 1)) if self._is_polar else self._cells[0]
        table = upsampled(grid[..., 2])
        top = HEIGHT if self._is_polar else self.box[1, 2]
        is_shown = (table >= self.box[0, 2] - 1e-6) & (table <= top + 1e-6)
        return Occlusion(np.where(is_shown, table, np.nan), is_glass_outside=self.is_bowl)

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
            points[(points[..., 2] > np.nanmin(self.rim[:, 2])) | ~in_box(points, self.box)] = (
                np.nan
            )
        else:
            points[..., 2] = 0
            points[np.abs(points).max(axis=-1) > 1] = np.nan
        points[:, -1] = np.nan
        return points.reshape(-1, 3)

    def suits(self, surface: CostSurface, marks: Array, limits: Sides) -> bool:
        """Whether this mesh can be reused for that surface, those landmarks and those limits."""
        is_fit = surface.objective.domain_search is None
        is_same = (surface, limits) == (self.surface, self._limits)
        return is_same and (not is_fit or np.array_equal(marks, self._marks))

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

    def _tones(self, heights: Array, normals: Array) -> Array:
        """Where points with these heights and normals lie on the colour map, from 0 to 1.

        Shade moves a point towards the map's darker end. One number for both height and shade lets
        a face be cut along lines of equal colour.
        """
        share = ((heights - CLEARANCE) / (HEIGHT - CLEARANCE)).clip(0, 1) ** 0.8
        shade = ((1 - normals @ LIGHT) / 1.4).clip(0, 1)
        lowest, highest = blend(self._theme.heights, np.array([0, 1])).sum(axis=1)
        return (1 - SHADOW) * share + SHADOW * (shade if highest < lowest else 1 - shade)

    def _palette(self) -> Array:
        """The colour of each tone, and then of its underside, which for a bowl is see-through."""
        shades = blend(self._theme.heights, np.linspace(0, 1, TONES))
        shades += PALE * (blend((self._theme.grid,), np.array(0)) - shades)
        top = np.insert(shades, 3, 255, axis=1)
        under = top * (1, 1, 1, GLASS / 255) if self.is_bowl else top * (*[UNDERSIDE] * 3, 1)
        return np.vstack([top, under]).round().astype(int)

    def mesh_lines(self, toward: Array) -> tuple[Array, Array]:
        """The curves that show the surface's shape, as the starts and the ends of 3-D segments.

        They lie at round values of each parameter, and along the edges. Those that are hidden from
        the direction `toward` are NaN. A whole bowl has none, since its rim shows its shape.
        """
        if self._is_polar:
            return np.empty((0, 3)), np.empty((0, 3))
        table = HeightTable(np.ascontiguousarray(self._cells[0][..., 2]))
        most = MESH_LINES if self._is_detailed else MESH_LINES_ON_SCREEN
        xs, ys = ([-1, *self.scales.round_places(axis, most), 1] for axis in (0, 1))
        curves = table.lines(xs, ys, 2 * FINE - 1 if self._is_detailed else SIDE)
        starts, ends = curves[:, :-1].reshape(-1, 3), curves[:, 1:].reshape(-1, 3)
        starts, ends = clip_heights(starts, ends, *self.box[:, 2])
        gaps = table.sight_gaps((starts + ends) / 2, toward, self.box[1, 2])
        is_hidden = (gaps[:, 0] < 0 if self.is_bowl else passes_through(gaps))[:, None]
        return np.where(is_hidden, np.nan, starts), np.where(is_hidden, np.nan, ends)

    def lift(self, places: Array) -> Array:
        """The 3-D points of the surface above these values of the two parameters."""
        return self.scales.to_box(places, self.surface.heights(places))

    def reaches(self, places: Array) -> Array:
        """Whether the mesh reaches over each of these places, which a bowl's does up to its rim."""
        points = self.scales.to_floor(places)
        if not self._is_polar:
            return np.asarray((np.abs(points) <= 1 + 1e-6).all(axis=-1))
        centre, quarter = self._grid[0, 0, :2], (len(self.rim) - 1) // 4
        half_axes = self.rim[[0, quarter], :2] - centre
        return np.asarray(
            np.linalg.norm((points - centre) @ np.linalg.inv(half_axes), axis=-1) <= 1 + 1e-6
        )

    def rest(self, places: Array) -> Array:
        """Like `lift`, but NaN where the picture has no surface for a marker to rest on."""
        points = self.lift(places)
        return np.where(in_box(points, self.box)[..., None], points, np.nan)
