"""The cost surface in 3-D, projected with NumPy and painted back to front. It needs no OpenGL."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import geometry, labels
from gdviz.plots.axes import Frame
from gdviz.plots.box3d import FAR, FLOOR, Plot3D, in_box
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import FAINT
from gdviz.plots.shapes import TEXT, Faces
from gdviz.plots.surface.common import (
    best_keys,
    crease_keys,
    draw_balls,
    draw_best,
    note_breaks,
    path_keys,
    surface_notes,
    surface_of,
    surface_title,
)
from gdviz.plots.surface.landmarks import widening_factor
from gdviz.plots.surface.mesh import TONES, QuadMesh, SurfaceMesh
from gdviz.plots.surface.saddles import saddles_passed
from gdviz.plots.theme import SHAPES, colour_at
from gdviz.plots.trails import Trail
from gdviz.session.track import Track

HEAD = 13  # pixels, for the head of the arrow where a path leaves the plot

PIECE = 0.03  # of half the floor's width; each piece is hidden or seen as a whole
MOST_PIECES = 1500  # the most pieces that a path is cut into, beyond one for each step

FLOOR_PIXELS = 400  # about how wide the floor is drawn
MESH_OPACITY = 0.28
PATH_WIDTH, CASING_WIDTH = 2.4, 4.4  # a casing is a wider line in the paper's colour, under a path
HIDDEN = 0.45  # the opacity of what lies behind the surface


def draw_exits(canvas: Drawing, paths: dict[int, Array], floor: Array, labelled: bool) -> None:
    """Draw an arrow, which may be labelled, where each of these paths leaves the plot.

    The paths are in pixels, keyed by their run's number, and NaN outside the box.
    """
    text, room = _("off the plot"), labels.Occupancy(canvas.box)
    half = labels.half_size(text, TEXT, bold=True)
    for points in paths.values():
        room.take_line(points)
    _keep_off_the_axes(room, floor)
    for index, points in paths.items():
        sign, shade = canvas.role("off scale", index), canvas.theme.runs[index]
        pieces = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > 0)
        # A path that was never in the box has no arrow, and is labelled at the top right.
        tip = np.array([floor[:, 0].max() - half[0], canvas.box.top + 2 * TEXT])
        if len(pieces):
            tail, tip = points[pieces[-1] : pieces[-1] + 2]
            sign.arrow(tip - (tip - tail) * HEAD / np.hypot(*(tip - tail)), tip, shade, head=HEAD)
            if not labelled:
                continue
        centres = np.vstack([labels.beside(tip[None], half, gap)[0] for gap in (12, 30)])
        centre = centres[room.count_taken(centres, half + 3).argmin()]
        room.take_around(centre, half + 3)
        sign.text(centre[0], centre[1], text, shade, 0.5, bold=True, backed=True)


def _keep_off_the_axes(room: labels.Occupancy, floor: Array) -> None:
    """Take the room of the axes' labels, left of the floor and under its two nearer edges."""
    left, near, right = floor[[floor[:, 0].argmin(), floor[:, 1].argmax(), floor[:, 0].argmax()]]
    for shift in ((0, 10), (0, 20), (20, 12), (-20, 12)):
        room.take_line(np.array([left, near, right]) + shift)
    room.take_line(np.array([left, (left[0], room.box.top)]) - (8, 0))


class Path3D(NamedTuple):
    """A run's path in the 3-D box, cut into short pieces that are each hidden or seen."""

    points: Array  # NaN outside the box
    steps: Array  # of each point, with a fraction between two steps
    rise: Array  # of each point, from `Occlusion.rise`

    @classmethod
    def of(cls, mesh: SurfaceMesh, places: Array, steps: Array) -> Self:
        """The path through these values of the two parameters, at these steps.

        It ends where it leaves the box for good, since later leaps would only clutter the picture.
        """
        stops = mesh.lift(places)
        stops[:, 2] = stops[:, 2].clip(-FAR, FAR)
        inside = np.flatnonzero(in_box(stops, mesh.box))
        count = inside[-1] + 2 if len(inside) else 1
        stops, places, steps = stops[:count], places[:count], steps[:count]
        along = _cuts(stops, mesh.box)
        before = along.astype(int)
        after, share = (before + 1).clip(max=len(stops) - 1), along - before

        def interpolated(values: Array) -> Array:
            way = np.where(share > 0, (values[after] - values[before]).T, 0)
            return values[before] + (share * way).T

        points, rise = interpolated(stops), interpolated(mesh.occlusion.rise(stops))
        # The steps that a long run leaves out are short, and so they lie on the surface.
        is_left_out = (share > 0) & (steps[after] - steps[before] > 1)
        if is_left_out.any():
            points[is_left_out] = mesh.lift(interpolated(places)[is_left_out])
            rise[is_left_out] = mesh.occlusion.rise(points[is_left_out])
        points[~in_box(points, mesh.box)] = np.nan
        at = interpolated(steps.astype(float))
        at[(share > 0) & (at % 1 == 0)] -= 1e-6  # only a step itself has a whole number
        return cls(points, at, rise)


def _cuts(stops: Array, box: Array) -> Array:
    """Where to cut a line through these points, as fractional indices into them.

    It is cut at each point, and into short pieces wherever it is inside the box.
    """
    way = np.diff(stops, axis=0)
    way[way == 0] = 1e-300
    to_walls = (box[:, None] - stops[:-1]) / way
    enter = to_walls.min(axis=0).max(axis=1).clip(min=0)
    leave = to_walls.max(axis=0).min(axis=1).clip(max=1)
    inside = np.flatnonzero(enter < leave)
    enter, leave = enter[inside], leave[inside]
    lengths = np.abs(way[inside]).max(axis=1) * (leave - enter)
    counts = 2 + (lengths / max(PIECE, lengths.sum() / MOST_PIECES)).astype(int)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    shares = enter.repeat(counts) + within * ((leave - enter) / (counts - 1)).repeat(counts)
    is_between = (shares > 1e-12) & (shares < 1 - 1e-12)
    return np.sort(np.append(np.arange(len(stops)), (inside.repeat(counts) + shares)[is_between]))


class ProjectedPath(NamedTuple):
    """A path as the camera sees it, with its shadow on the floor. The masks are for its pieces."""

    path3d: Path3D
    trail: Trail
    is_hidden: Array
    shadow: Array
    shadow_is_hidden: Array


class Surface3DPlot(Plot3D):
    """The cost over two parameters as a surface that can be turned, with the paths on it."""

    labelled_roles = ("start", "exact", "edge best", "saddle")
    mesh: SurfaceMesh
    _paths_key: Hashable = None  # the mesh and the tracks that the paths were made for

    def title(self) -> str:
        return surface_title(self.shown)

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        keys = path_keys(self, "line+circle") + best_keys(scene, theme) + crease_keys(scene, theme)
        if scene.objective.domain_search:
            keys.append(LegendEntry(_("saddle"), theme.ink, "cross", "saddle"))
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene = self.shown
        tracks = scene.sharing("surface_key")
        self._limits = scene.view.surface3d_limits
        self._build_mesh()
        self.box = self.mesh.box
        self.aim_camera(self.mesh.scales, self.mesh.outline)
        if self._paths_key != (self.mesh, *tracks):  # turning the camera does not change them
            self._paths_key = self.mesh, *tracks
            self._saddles = self.mesh.rest(saddles_passed(scene))
            self._routes = {index: self._route(track) for index, track in tracks}
            self._paths = {
                i: Path3D.of(self.mesh, track.places(scene.pair, self._routes[i]), self._routes[i])
                for i, track in tracks
            }
        self._projected = {
            index: self._project_path(path3d) for index, path3d in self._paths.items()
        }
        self._names: list[labels.Label] | None = None
        self._late_keys = []
        if self._limits and not len(self.mesh.quad_mesh.centres):
            self._late_keys.append(
                LegendEntry(_("the surface lies outside the limits"), self.theme.muted)
            )
        elif self._has_many_exits:
            self._late_keys.append(
                LegendEntry(_("off the plot"), self.theme.muted, "arrow", "off scale")
            )

    @property
    def _has_many_exits(self) -> bool:
        """Whether several paths leave the plot. The legend then explains their arrows, once."""
        return sum(bool(np.isnan(path.points[-1, 0])) for path in self._paths.values()) > 1

    def _build_mesh(self) -> None:
        """Make a new mesh, unless the present one still suits the scene."""
        scene, surface = self.shown, surface_of(self.shown)
        marks, times = surface.landmarks(scene), widening_factor(scene)
        if times > 1:
            reach = times * (marks - surface.optimum)
            marks = surface.optimum + np.concatenate([reach, -reach])
        if self._paths_key is None or not self.mesh.suits(surface, marks, self._limits):
            frame = Frame.around(marks, 0.03) if times > 1 else surface.frame(scene)
            self.mesh = SurfaceMesh(surface, frame, marks, self._limits, self.style)

    def heights_at(self, places: Array) -> Array:
        return self.mesh.lift(places)[..., 2]

    def surface_points(self, places: Array) -> Array:
        return np.where(self.mesh.reaches(places)[..., None], self.mesh.rest(places), np.nan)

    @property
    def is_glass_underneath(self) -> bool:
        return self.mesh.is_bowl

    def pixels_of_step(self, index: int, step: int) -> Array:
        """The pixel of a run's path at this step. It is NaN if the plot does not show that step."""
        track = dict(self.shown.sharing("surface_key")).get(index)
        if track is None or not 0 <= step <= track.steps:
            return np.full(2, np.nan)
        with np.errstate(all="ignore"):
            return self.project(self.mesh.rest(track.path[step, list(self.shown.pair)]))

    def _route(self, track: Track) -> Array:
        """The steps to join so that a run's path looks right at about this size."""
        low, size = self.mesh.frame.low, self.mesh.frame.size
        return track.route(self.shown.pair, low, low + size, size / FLOOR_PIXELS)

    def _project_path(self, path3d: Path3D) -> ProjectedPath:
        """Project a path and its shadow, and find the pieces that the surface hides."""
        raised = path3d.points + np.outer(path3d.rise, (0, 0, 1))
        middles = (raised[:-1] + raised[1:]) / 2
        both = np.concatenate([middles, middles * (1, 1, 0)])
        is_hidden, shadow_is_hidden = np.split(
            self.mesh.occlusion.hides(both, self.camera.toward), 2
        )
        trail = Trail.of(self.project(path3d.points), self.body, path3d.steps)
        shadow = self.project(path3d.points * (1, 1, 0))
        return ProjectedPath(path3d, trail, is_hidden, shadow, shadow_is_hidden)

    def _hides(self, points: Array) -> Array:
        """Whether each of these points on the surface is hidden by another part of it."""
        occlusion = self.mesh.occlusion
        return occlusion.hides(
            points + np.outer(occlusion.rise(points), (0, 0, 1)), self.camera.toward
        )

    def _visible_pixels(self, theta: Array) -> Array:
        """The pixels of these parameter vectors, with NaN for those hidden or off the surface."""
        points = self.mesh.rest(np.atleast_2d(theta)[:, list(self.shown.pair)])
        return np.where(self._hides(points)[:, None], np.nan, self.project(points))

    def ground_key(self) -> Hashable:
        view, scene = self.shown.view, self.shown
        names = *scene.problem.symbols(scaled=True), scene.problem.short_value_label
        return self.mesh, view.azimuth, view.elevation, view.zoom, scene.balls, names

    def draw_ground(self, canvas: Drawing) -> None:
        shade = colour_at((self.theme.rule, self.theme.muted), 0.2)
        quad_mesh = self.mesh.coarse_quad_mesh if self.is_rotating else self.mesh.quad_mesh
        with canvas.within(self.body):
            self.draw_floor(canvas, "floor contours", quad_mesh.floor_lines, shade)
            self._draw_mesh(canvas, quad_mesh)
            self._draw_axes(canvas)
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, self._visible_pixels)

    def _draw_mesh(self, canvas: Drawing, quad_mesh: QuadMesh) -> None:
        mesh = self.mesh
        order = np.argsort(quad_mesh.centres @ self.camera.near)
        shades = quad_mesh.shades.copy()
        shades[quad_mesh.normals @ self.camera.toward < 0] += TONES
        if not mesh.is_bowl:
            self._draw_creases(canvas)
        corners = self.project(quad_mesh.points)
        canvas.role("surface").add(
            Faces(quad_mesh.mesh, corners, order, shades, not self.is_rotating)
        )
        if not self.is_rotating:
            lines = mesh.mesh_lines(self.camera.toward)
            self.draw_curves(canvas.role("mesh lines"), *lines, self.theme.ink, 0.6, MESH_OPACITY)
        rim = colour_at((self.theme.heights[-1], self.theme.grid), 0.25)
        canvas.role("rim").line(self.project(mesh.rim), rim, 1.4)
        if mesh.is_bowl:
            self._draw_creases(canvas)

    def _draw_creases(self, canvas: Drawing) -> None:
        if len(self.mesh.creases):
            canvas.role("crease").line(self.project(self.mesh.creases), self.theme.warning, 1, 0.6)

    def _draw_axes(self, canvas: Drawing) -> None:
        scene, mesh = self.shown, self.mesh
        symbols = scene.problem.symbols(scaled=True)
        label = scene.problem.short_value_label
        label = _("{label}, log scale").format(label=label) if mesh.is_log else label
        self.draw_axes(canvas, [symbols[parameter] for parameter in scene.pair], label)

    def _draw_casing(self, canvas: Drawing, index: int, last: int, end: Array | None) -> None:
        """Draw the casing under the bold and visible part of what `_draw_path` draws."""
        projected = self._projected[index]
        trail = projected.trail.part(0, last, end)
        if (is_bold := ~(projected.is_hidden[:last] | trail.is_thin)).any():
            line = geometry.simplified(geometry.keep_segments(trail.points, is_bold), 0.3)
            canvas.role("path", index).line(line, self.theme.paper, CASING_WIDTH)

    def _draw_path(self, canvas: Drawing, index: int, last: int, end: Array | None = None) -> None:
        """Draw a run's path and shadow up to its point `last`, which may be moved back to `end`."""
        projected = self._projected[index]
        trail, is_hidden = projected.trail.part(0, last, end), projected.is_hidden[:last]
        has_shadow = ~(projected.shadow_is_hidden[:last] | trail.is_thin)
        if has_shadow.any() and not self.is_rotating:
            shadow = geometry.keep_segments(projected.shadow[: last + 1], has_shadow)
            canvas.role("shadow", index).line(shadow, self.theme.runs[index], 1, 0.45)
        if not projected.is_hidden[:1].any():
            canvas.role("start", index).markers(
                trail.points[0], self.theme.runs[index], 3.5, "ring"
            )
        trail.draw(canvas, index, 1.6, is_hidden, HIDDEN)
        trail.draw(canvas, index, PATH_WIDTH, ~is_hidden)

    def _draw_whole(self, canvas: Drawing) -> None:
        canvas.box = self.body
        for index, projected in self._projected.items():
            self._draw_path(canvas, index, len(projected.is_hidden))

    def draw_moment(self, canvas: Drawing) -> None:
        scene, stars = self.shown, self.mesh.stars
        if self.shows_later_steps and not self.is_rotating:
            key = scene.tracks, scene.study.focus, self.ground_key(), self.body
            with canvas.within(self.body, FAINT):
                canvas.cached_layer("whole", key, self._draw_whole)
        with canvas.within(self.body):
            ends, parts = [], []
            for index, track in scene.sharing("surface_key"):
                step, path3d = scene.step_on(track), self._projected[index].path3d
                here = self.mesh.rest(track.path[step, list(scene.pair)])
                last = min(int(np.searchsorted(path3d.steps, step)), len(path3d.steps) - 1)
                end = self.project(here) if path3d.steps[last] > step else None
                parts.append((index, last, end))
                note_breaks(canvas, self._routes[index])
                ends.append((index, last, here))
            for part in [] if self.is_rotating else parts:  # first, so that none covers a path
                self._draw_casing(canvas, *part)
            for part in parts:
                self._draw_path(canvas, *part)
            if scene.comparing and not self.is_rotating:
                self._name_runs(canvas)
            is_hidden = self._hides(np.vstack([stars, *(here for *_run, here in ends)]))
            places, behind = self.project(stars), is_hidden[: len(stars), None]
            exits = {}
            for (index, last, here), hidden in zip(ends, is_hidden[len(stars) :], strict=True):
                if np.isnan(here).any():
                    exits[index] = self._projected[index].trail.points[: last + 1]
                else:
                    self._draw_ball(canvas, index, here, bool(hidden))
            surface = self.mesh.surface
            balls = self.project(np.array([here for *_run, here in ends]))
            if behind.any():
                draw_best(canvas, surface, np.where(behind, places, np.nan), balls, HIDDEN)
            draw_best(canvas, surface, np.where(behind, np.nan, places), balls)
            saddles = self.project(self._saddles)
            canvas.role("saddle").markers(saddles, self.theme.ink, 4, "cross", halo=True)
            if exits:
                draw_exits(canvas, exits, self.project(FLOOR), not self._has_many_exits)

    def _name_runs(self, canvas: Drawing) -> None:
        """Name each run beside a visible part of its path."""
        if self._names is None:
            lines = {
                index: np.where(
                    np.append(projected.is_hidden, False)[:, None], np.nan, projected.trail.points
                )
                for index, projected in self._projected.items()
            }
            room = labels.Occupancy(self.body)
            _keep_off_the_axes(room, self.project(FLOOR))
            room.take_around(self.project(self.mesh.stars), 8)
            self._names = labels.name_runs(lines, self.shown, self.theme, room, around=0.5)
        for name in self._names:
            name.draw(canvas, self.theme.paper)

    def _draw_ball(self, canvas: Drawing, index: int, here: Array, is_hidden: bool) -> None:
        ball, shade = canvas.role("ball", index), self.theme.runs[index]
        plumb = self.project(np.array([here, here * (1, 1, 0)]))
        if not self.shown.comparing:
            canvas.role("plumb line", index).line(plumb, shade, 1, 0.5, dashed=True)
        if is_hidden:
            ball.markers(plumb[0], shade, 6, SHAPES[index], 0.5)
        elif self.shown.comparing:
            ball.markers(plumb[0], shade, 6, SHAPES[index], halo=True)
        else:
            ball.markers(plumb[0], shade, 7.5, "sphere", halo=True)
