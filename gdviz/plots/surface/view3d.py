"""The cost surface in 3-D, projected with NumPy and painted back to front. It needs no OpenGL."""

from collections.abc import Callable, Hashable
from math import hypot
from typing import NamedTuple, Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import geometry, labels
from gdviz.plots.axes import Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT, Plot
from gdviz.plots.shapes import TEXT, Faces
from gdviz.plots.surface.common import (
    best_keys,
    crease_keys,
    draw_balls,
    draw_best,
    note_breaks,
    surface_notes,
    surface_of,
    surface_title,
)
from gdviz.plots.surface.landmarks import widening
from gdviz.plots.surface.mesh import BOX, HEIGHT, Skin, SurfaceMesh, in_box
from gdviz.plots.text import width_of
from gdviz.plots.theme import SHAPES, between
from gdviz.plots.trails import Trail
from gdviz.session.track import Track

FLOOR = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])
Project = Callable[[Array], Array]


def draw_floor_axis(
    canvas: Drawing, mesh: SurfaceMesh, project: Project, axis: int, side: float, label: str
) -> None:
    """Along the edge of the floor on this side, −1 or 1."""
    theme, name, along = canvas.theme, "xy"[axis], np.eye(3)[axis]
    edge = np.eye(3)[1 - axis] * side
    first, last, middle, out = project(np.array([edge - along, edge + along, edge, 1.2 * edge]))
    way, (wide, high) = (out - middle) / (hypot(*(out - middle)) + 1e-9), abs(last - first)
    if hypot(*(out - middle)) < 1:  # seen from the level of the floor
        way = np.array([0.0, 1.0])
    most = max(wide / 45, high / 22)  # labels may stand side by side or above one another
    marks = mesh.floor_ticks(axis, most) if hypot(wide, high) > 70 else []
    places = project(edge + np.outer([share for share, _text in marks], along))
    ticks = canvas.role(f"{name} tick")
    ticks.segments(places, places + 4 * way, theme.muted, 1)
    drop = np.array([6 * way[0], max(12 * way[1], 11 * wide / (hypot(wide, high) + 1e-9))])
    for (x, y), (_share, text) in zip((places + drop).tolist(), marks, strict=True):
        ticks.text(x, y, text, theme.muted, 0.5 - way[0] / 2, 11)
    widest = max((width_of(text, 11) for _share, text in marks), default=0)
    x, y = middle + np.array([way[0] * (widest + 22), 2.6 * drop[1]])
    y = min(y, canvas.box.bottom - 8)
    canvas.role(f"{name} label").text(x, y, label, theme.ink, 0.5, 13, bold=True)


def draw_height_axis(canvas: Drawing, mesh: SurfaceMesh, project: Project, label: str) -> None:
    """Up from the floor's leftmost corner."""
    theme, box = canvas.theme, canvas.box
    post, up = FLOOR[project(FLOOR)[:, 0].argmin()], np.eye(3)[2]
    foot, top = project(np.array([post, post + HEIGHT * up]))
    if foot[1] - top[1] <= 40:
        return
    marks = mesh.height_ticks((foot[1] - top[1]) / 24)
    places = project(post + np.outer([z for z, _text in marks], up))
    canvas.role("z tick").segments(places, places - (4, 0), theme.muted, 1)
    canvas.role("axis").line(np.array([foot, top]), theme.muted, 1)
    for (x, y), (_z, text) in zip(places.tolist(), marks, strict=True):
        canvas.role("z tick").text(x - 7, y, text, theme.muted, 1, 11)
    widest = max((width_of(text, 11) for _z, text in marks), default=0)
    x = max(top[0] - widest - 19, box.left + 7)
    canvas.role("z label").text(x, (foot[1] + top[1]) / 2, label, theme.ink, 0.5, upright=True)


HEAD = 13


def draw_exits(canvas: Drawing, paths: dict[int, Array], floor: Array) -> None:
    """The paths are in pixels, by their run's number, and NaN outside the box."""
    text, room = _("off the plot"), labels.Room(canvas.box)
    half = labels.half_size(text, TEXT, bold=True)
    for points in paths.values():
        room.take_line(points)
    _keep_off_the_axes(room, floor)
    for index, points in paths.items():
        sign, shade = canvas.role("off scale", index), canvas.theme.runs[index]
        pieces = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > 0)
        tip = np.array(
            [floor[:, 0].max() - half[0], canvas.box.top + 2 * TEXT]
        )  # if it was never seen
        if len(pieces):
            tail, tip = points[pieces[-1] : pieces[-1] + 2]
            sign.arrow(tip - (tip - tail) * HEAD / np.hypot(*(tip - tail)), tip, shade, head=HEAD)
        centres = np.vstack([labels.beside(tip[None], half, gap)[0] for gap in (12, 30)])
        centre = centres[room.crowd(centres, half + 3).argmin()]
        room.take_around(centre, half + 3)
        sign.text(centre[0], centre[1], text, shade, 0.5, bold=True, backed=True)


def _keep_off_the_axes(room: labels.Room, floor: Array) -> None:
    """Their labels lie left of the floor, and under its two nearer edges."""
    left, near, right = floor[[floor[:, 0].argmin(), floor[:, 1].argmax(), floor[:, 0].argmax()]]
    for shift in ((0, 10), (0, 20), (20, 12), (-20, 12)):
        room.take_line(np.array([left, near, right]) + shift)
    room.take_line(np.array([left, (left[0], room.box.top)]) - (8, 0))


PIECE = 0.03  # of half the floor's width; each piece is hidden or seen as a whole
MOST_PIECES = 1500  # beyond one for each step
FAR = 1e9


class Path3D(NamedTuple):
    points: Array  # NaN outside the box
    steps: Array  # of each point, with a fraction between two steps
    rise: Array  # of each point, from `Occlusion.rise`

    @classmethod
    def of(cls, mesh: SurfaceMesh, places: Array, steps: Array) -> Self:
        """It ends where it leaves for good, since later leaps would only blot the picture."""
        stops = mesh.lift(places)
        stops[:, 2] = stops[:, 2].clip(-FAR, FAR)
        inside = np.flatnonzero(in_box(stops))
        count = inside[-1] + 2 if len(inside) else 1
        stops, places, steps = stops[:count], places[:count], steps[:count]
        along = _cuts(stops)
        before = along.astype(int)
        after, share = (before + 1).clip(max=len(stops) - 1), along - before

        def between(values: Array) -> Array:
            way = np.where(share > 0, (values[after] - values[before]).T, 0)
            return values[before] + (share * way).T

        points, rise = between(stops), between(mesh.sight.rise(stops))
        # The steps that a long run leaves out are short, and so they lie on the surface.
        is_left_out = (share > 0) & (steps[after] - steps[before] > 1)
        if is_left_out.any():
            points[is_left_out] = mesh.lift(between(places)[is_left_out])
            rise[is_left_out] = mesh.sight.rise(points[is_left_out])
        points[~in_box(points)] = np.nan
        at = between(steps.astype(float))
        at[(share > 0) & (at % 1 == 0)] -= 1e-6  # only a step itself has a whole number
        return cls(points, at, rise)


def _cuts(stops: Array) -> Array:
    """Places along the stops, counted in stops: each of them, and pieces of what is in the box."""
    way = np.diff(stops, axis=0)
    way[way == 0] = 1e-300
    to_walls = (BOX[:, None] - stops[:-1]) / way
    enter = to_walls.min(axis=0).max(axis=1).clip(min=0)
    leave = to_walls.max(axis=0).min(axis=1).clip(max=1)
    seen = np.flatnonzero(enter < leave)
    enter, leave = enter[seen], leave[seen]
    lengths = np.abs(way[seen]).max(axis=1) * (leave - enter)
    counts = 2 + (lengths / max(PIECE, lengths.sum() / MOST_PIECES)).astype(int)
    within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    shares = enter.repeat(counts) + within * ((leave - enter) / (counts - 1)).repeat(counts)
    is_between = (shares > 1e-12) & (shares < 1 - 1e-12)
    return np.sort(np.append(np.arange(len(stops)), (seen.repeat(counts) + shares)[is_between]))


FLOOR_PIXELS = 400  # about how wide the floor is drawn
HIDDEN = 0.45  # the opacity of what lies behind the surface


class Seen(NamedTuple):
    """A flight from where the camera stands. The flags are for its pieces."""

    flight: Path3D
    trail: Trail
    is_hidden: Array
    shadow: Array
    shadow_is_hidden: Array


class Surface3DPlot(Plot):
    has_camera = True
    mesh: SurfaceMesh
    _flown: Hashable = None

    def title(self) -> str:
        return surface_title(self.shown)

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        keys = [] if scene.comparing else [Key(_("path"), theme.runs[0], "line+circle", "path")]
        keys += best_keys(scene, theme) + crease_keys(scene, theme)
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene = self.shown
        tracks = scene.sharing("surface_key")
        self._build_mesh()
        self._aim_camera()
        if self._flown != (self.mesh, *tracks):  # turning the camera does not change them
            self._flown = self.mesh, *tracks
            self._routes = {index: self._route(track) for index, track in tracks}
            self._flights = {
                i: Path3D.of(self.mesh, track.places(scene.pair, self._routes[i]), self._routes[i])
                for i, track in tracks
            }
        self._seen = {index: self._look_at(flight) for index, flight in self._flights.items()}
        self._tags: list[labels.Tag] | None = None

    def _build_mesh(self) -> None:
        scene, surface = self.shown, surface_of(self.shown)
        marks, times = surface.landmarks(scene), widening(scene)
        if times > 1:
            reach = times * (marks - surface.optimum)
            marks = surface.optimum + np.concatenate([reach, -reach])
        if self._flown is None or not self.mesh.suits(surface, marks):
            frame = Frame.around(marks, 0.03) if times > 1 else surface.frame(scene)
            self.mesh = SurfaceMesh(surface, frame, marks, self.theme)

    def _aim_camera(self) -> None:
        """It has no perspective, so the surface never overhangs the labels around the floor."""
        view = self.shown.view
        turn, tilt = np.radians([view.azimuth, view.elevation])
        right, self._near = np.array(
            [[np.cos(turn), np.sin(turn), 0], [np.sin(turn), -np.cos(turn), 0]]
        )
        up = np.eye(3)[2]
        self.toward = np.cos(tilt) * self._near + np.sin(tilt) * up
        axes = np.column_stack([right, np.sin(tilt) * self._near - np.cos(tilt) * up])
        outline = np.concatenate([FLOOR, self.mesh.outline + 0.04 * up]) @ axes
        low, high = outline.min(axis=0), outline.max(axis=0)
        room = self.body.adjusted(self.mesh.widest_height + 32, 8, -30, -18)
        across, down = np.array([room.width, room.height]) / (high - low)
        size = view.zoom * np.array([min(across, 1.6 * down), min(down, 1.15 * across)])
        self._axes = axes * size
        self._centre = (room.centre.x, room.centre.y) - (low + high) / 2 * size

    def project(self, points: Array) -> Array:
        return points @ self._axes + self._centre

    def _route(self, track: Track) -> Array:
        low, size = self.mesh.frame.low, self.mesh.frame.size
        return track.route(self.shown.pair, low, low + size, size / FLOOR_PIXELS)

    def _look_at(self, flight: Path3D) -> Seen:
        raised = flight.points + np.outer(flight.rise, (0, 0, 1))
        middles = (raised[:-1] + raised[1:]) / 2
        both = np.concatenate([middles, middles * (1, 1, 0)])
        is_hidden, shadow_is_hidden = np.split(self.mesh.sight.hides(both, self.toward), 2)
        trail = Trail.of(self.project(flight.points), self.body, flight.steps)
        shadow = self.project(flight.points * (1, 1, 0))
        return Seen(flight, trail, is_hidden, shadow, shadow_is_hidden)

    def _hides(self, points: Array) -> Array:
        """For points that rest on the surface."""
        sight = self.mesh.sight
        return sight.hides(points + np.outer(sight.rise(points), (0, 0, 1)), self.toward)

    def _in_sight(self, theta: Array) -> Array:
        """In pixels, and NaN for those that are hidden or off the surface."""
        points = self.mesh.rest(np.atleast_2d(theta)[:, list(self.shown.pair)])
        return np.where(self._hides(points)[:, None], np.nan, self.project(points))

    def ground_key(self) -> Hashable:
        view, scene = self.shown.view, self.shown
        names = *scene.problem.symbols(scaled=True), scene.problem.short_value_label
        return self.mesh, view.azimuth, view.elevation, view.zoom, scene.balls, names

    def draw_ground(self, canvas: Drawing) -> None:
        theme, floor = self.theme, self.project(FLOOR)
        skin = self.mesh.rough_skin if self.turning else self.mesh.skin
        with canvas.within(self.body):
            canvas.role("floor").fill([floor], theme.grid, smooth=not self.turning)
            lines = self.project(skin.floor_lines)
            canvas.role("floor contours").line(lines, between((theme.rule, theme.muted), 0.2), 1)
            canvas.role("axis").line(floor, theme.rule, 1)
            self._draw_mesh(canvas, skin)
            self._draw_axes(canvas)
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, self._in_sight)

    def _draw_mesh(self, canvas: Drawing, skin: Skin) -> None:
        mesh = self.mesh
        order = np.argsort(skin.centres @ self._near)
        shades = np.arange(len(order))
        if mesh.is_bowl:  # its outside is glass, so that the near wall never hides the path
            shades[skin.normals @ self.toward < 0] += len(order)
        else:
            self._draw_creases(canvas)
        corners = self.project(skin.points)
        canvas.role("surface").add(Faces(skin.mesh, corners, order, shades, not self.turning))
        if mesh.is_bowl:
            canvas.role("rim").line(self.project(mesh.rim), self.theme.heights[-1], 1.4)
            self._draw_creases(canvas)

    def _draw_creases(self, canvas: Drawing) -> None:
        if len(self.mesh.creases):
            canvas.role("crease").line(self.project(self.mesh.creases), self.theme.warning, 1, 0.6)

    def _draw_axes(self, canvas: Drawing) -> None:
        scene, mesh = self.shown, self.mesh
        symbols = scene.problem.symbols(scaled=True)
        for axis, parameter in enumerate(scene.pair):
            side = np.sign(self._near[1 - axis]) or -1
            draw_floor_axis(canvas, mesh, self.project, axis, side, symbols[parameter])
        label = scene.problem.short_value_label
        label = _("{label}, log scale").format(label=label) if mesh.is_log else label
        draw_height_axis(canvas, mesh, self.project, label)

    def _draw_path(self, canvas: Drawing, index: int, last: int, end: Array | None = None) -> None:
        seen = self._seen[index]
        trail, is_hidden = seen.trail.part(0, last, end), seen.is_hidden[:last]
        has_shadow = ~(seen.shadow_is_hidden[:last] | trail.is_thin)
        if has_shadow.any() and not self.turning:
            shadow = geometry.only(seen.shadow[: last + 1], has_shadow)
            canvas.role("shadow", index).line(shadow, self.theme.runs[index], 1, 0.45)
        if not seen.is_hidden[:1].any():
            canvas.role("start", index).markers(
                trail.points[0], self.theme.runs[index], 3.5, "ring"
            )
        trail.draw(canvas, index, 1.6, is_hidden, HIDDEN)
        trail.draw(canvas, index, 2.2, ~is_hidden)

    def _draw_whole(self, canvas: Drawing) -> None:
        canvas.box = self.body
        for index, seen in self._seen.items():
            self._draw_path(canvas, index, len(seen.is_hidden))

    def draw_moment(self, canvas: Drawing) -> None:
        scene, stars = self.shown, self.mesh.stars
        if scene.tick < scene.timeline.length and not self.turning:
            key = scene.tracks, scene.study.focus, self.ground_key(), self.body
            with canvas.within(self.body, FAINT):
                canvas.cached_layer("whole", key, self._draw_whole)
        with canvas.within(self.body):
            ends = []
            for index, track in scene.sharing("surface_key"):
                step, flight = scene.step_on(track), self._seen[index].flight
                here = self.mesh.rest(track.path[step, list(scene.pair)])
                last = min(int(np.searchsorted(flight.steps, step)), len(flight.steps) - 1)
                end = self.project(here) if flight.steps[last] > step else None
                self._draw_path(canvas, index, last, end)
                note_breaks(canvas, self._routes[index])
                ends.append((index, last, here))
            if scene.comparing and not self.turning:
                self._draw_tags(canvas, {index: last for index, last, _here in ends})
            is_hidden = self._hides(np.vstack([stars, *(here for *_run, here in ends)]))
            places, behind = self.project(stars), is_hidden[: len(stars), None]
            exits = {}
            for (index, last, here), hidden in zip(ends, is_hidden[len(stars) :], strict=True):
                if np.isnan(here).any():
                    exits[index] = self._seen[index].trail.points[: last + 1]
                else:
                    self._draw_ball(canvas, index, here, bool(hidden))
            surface, balls = (
                self.mesh.surface,
                self.project(np.array([here for *_run, here in ends])),
            )
            if behind.any():
                draw_best(canvas, surface, np.where(behind, places, np.nan), balls, HIDDEN)
            draw_best(canvas, surface, np.where(behind, np.nan, places), balls)
            if exits:
                draw_exits(canvas, exits, self.project(FLOOR))

    def _draw_tags(self, canvas: Drawing, lasts: dict[int, int]) -> None:
        """On parts that are in sight. Names would be hard to read on the surface's colours."""
        if self._tags is None:
            lines = {
                index: np.where(
                    np.append(seen.is_hidden, False)[:, None], np.nan, seen.trail.points
                )
                for index, seen in self._seen.items()
            }
            unnamed = [""] * len(self.shown.tracks)
            self._tags = labels.tags_for(lines, unnamed, labels.Room(self.body), around=0.5)
        labels.draw_tags(canvas, [tag for tag in self._tags if tag.after < lasts[tag.run]])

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
