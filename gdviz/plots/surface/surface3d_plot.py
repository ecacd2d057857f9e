"""The cost surface in 3-D, projected with NumPy and painted back to front. It needs no OpenGL."""

from collections.abc import Hashable
from math import hypot

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots.canvas import width_of
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT, Plot
from gdviz.plots.shapes import Faces
from gdviz.plots.surface.mesh import CEILING, HEIGHT, SurfaceMesh
from gdviz.plots.surface.parts import (
    best_keys,
    crease_keys,
    draw_balls,
    draw_best,
    note_breaks,
    surface_notes,
    surface_of,
    surface_title,
)
from gdviz.plots.theme import between
from gdviz.session import thinning
from gdviz.session.track import Track

FLOOR = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])
DISTANCE = 9  # of the eye, in half widths of the floor
FLOOR_PIXELS = 400  # about how wide the floor is drawn


class Surface3DPlot(Plot):
    has_camera = True
    mesh: SurfaceMesh | None = None
    _traced: tuple[object, list[tuple[int, Array]]] = None, []

    def title(self) -> str:
        return surface_title(self.shown)

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        keys = [] if scene.comparing else [Key(_("path"), theme.runs[0], "line+circle", "path")]
        keys += best_keys(scene, theme) + crease_keys(scene, theme)
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene, view = self.shown, self.shown.view
        surface = surface_of(scene)
        marks = surface.landmarks(scene)
        if self.mesh is None or not self.mesh.suits(surface, marks):
            self.mesh = SurfaceMesh(surface, surface.frame(scene), marks, self.theme)
        turn, tilt = np.radians([view.azimuth, view.elevation])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        toward = np.array([np.sin(turn) * np.cos(tilt), -np.cos(turn) * np.cos(tilt), np.sin(tilt)])
        down = np.array([np.sin(turn) * np.sin(tilt), -np.cos(turn) * np.sin(tilt), -np.cos(tilt)])
        self._camera = np.column_stack([right, down, toward])
        self._aim = 0.36 * HEIGHT * self._camera[2:].T
        self._centre, self._size = np.zeros(2), np.ones(2)
        outline = self.project(np.concatenate([FLOOR, self.mesh.outline]))
        low, high = outline.min(axis=0), outline.max(axis=0)
        room = self.body.adjusted(62, 10, -36, -16)
        across, up = np.array([room.width(), room.height()]) / (high - low)
        self._size = view.zoom * np.array([min(across, 1.45 * up), min(up, 1.15 * across)])
        self._centre = (room.center().x(), room.center().y()) - (low + high) / 2 * self._size

    def project(self, points: Array) -> Array:
        x, y, toward = self._camera.T @ points.reshape(-1, 3).T - self._aim
        nearness = DISTANCE / np.maximum(DISTANCE - toward, 1)
        pixels = np.empty((len(x), 2))
        pixels[:, 0] = self._centre[0] + x * nearness * self._size[0]
        pixels[:, 1] = self._centre[1] + y * nearness * self._size[1]
        return pixels.reshape(*points.shape[:-1], 2)

    def ground_key(self) -> Hashable:
        view, scene = self.shown.view, self.shown
        return self.mesh, view.azimuth, view.elevation, view.zoom, scene.balls

    def draw_ground(self, canvas: Drawing) -> None:
        assert self.mesh
        with canvas.within(self.body):
            canvas.role("floor").fill(
                [self.project(FLOOR)], self.theme.grid, smooth=not self.turning
            )
            canvas.role("floor contours").line(
                self.project(self.mesh.floor_lines),
                between((self.theme.rule, self.theme.muted), 0.2),
                1,
            )
            canvas.role("axis").line(self.project(FLOOR), self.theme.rule, 1)
            self._draw_mesh(canvas, self.mesh)
            self._draw_axes(canvas, self.mesh)
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, lambda theta: self.project(self._lift(theta)))

    def _draw_mesh(self, canvas: Drawing, mesh: SurfaceMesh) -> None:
        order = np.argsort(mesh.centres @ self._camera[:, 2])
        shades = np.arange(len(order))
        if mesh.is_bowl:  # its outside is glass, so that the near wall never hides the path
            eye = DISTANCE * self._camera[:, 2] - mesh.centres
            shades[np.einsum("ij,ij->i", mesh.normals, eye) < 0] += len(order)
        corners = self.project(mesh.points)
        if not mesh.is_bowl:
            self._draw_creases(canvas, mesh)
        canvas.role("surface").add(Faces(mesh.faces, corners, order, shades, not self.turning))
        if mesh.is_bowl:
            canvas.role("rim").line(self.project(mesh.rim), self.theme.heights[-1], 1.4)
            self._draw_creases(canvas, mesh)

    def _draw_creases(self, canvas: Drawing, mesh: SurfaceMesh) -> None:
        canvas.role("crease").line(self.project(mesh.creases), self.theme.warning, 1, 0.6)

    def _draw_axes(self, canvas: Drawing, mesh: SurfaceMesh) -> None:
        """Along the two edges of the floor that face the eye, and up from its leftmost corner."""
        scene, theme = self.shown, self.theme
        symbols = scene.problem.symbols(scaled=True)
        for axis, along in enumerate(np.eye(3)[:2]):
            name = "xy"[axis]
            edge = np.eye(3)[1 - axis] * (np.sign(self._camera[1 - axis, 2]) or -1)
            first, last, middle, out = self.project(
                np.array([edge - along, edge + along, edge, 1.2 * edge])
            )
            way, (wide, high) = (out - middle) / (hypot(*(out - middle)) + 1e-9), abs(last - first)
            most = max(wide / 45, high / 22)  # labels may stand side by side or above one another
            marks = mesh.floor_ticks(axis, most) if hypot(wide, high) > 70 else []
            places = self.project(edge + np.outer([share for share, _text in marks], along))
            canvas.role(f"{name} tick").segments(places, places + 4 * way, theme.muted, 1)
            for (x, y), (_share, text) in zip(
                (places + way * (6, 12)).tolist(), marks, strict=True
            ):
                canvas.role(f"{name} tick").text(x, y, text, theme.muted, 0.5 - way[0] / 2, 11)
            widest = max((width_of(text, 11) for _share, text in marks), default=0)
            x, y = middle + way * (widest + 20, 30)
            y = min(y, self.body.bottom() - 8)
            canvas.role(f"{name} label").text(
                x, y, symbols[scene.pair[axis]], theme.ink, 0.5, 13, bold=True
            )
        post, up = FLOOR[self.project(FLOOR)[:, 0].argmin()], np.eye(3)[2]
        foot, top = self.project(np.array([post, post + HEIGHT * up]))
        if foot[1] - top[1] > 40:
            marks = mesh.height_ticks((foot[1] - top[1]) / 24)
            places = self.project(post + np.outer([z for z, _text in marks], up))
            canvas.role("z tick").segments(places, places - (4, 0), theme.muted, 1)
            canvas.role("axis").line(np.array([foot, top]), theme.muted, 1)
            for (x, y), (_z, text) in zip(places.tolist(), marks, strict=True):
                canvas.role("z tick").text(x - 6, y, text, theme.muted, 1, 11)
            label = scene.problem.short_value_label
            label = _("{label}, log scale").format(label=label) if mesh.is_log else label
            x = max(top[0] - width_of(label) + 8, self.body.left())
            canvas.role("z label").text(x, max(top[1] - 14, self.body.top() + 7), label, theme.ink)

    def _lift(self, theta: Array) -> Array:
        assert self.mesh
        return self.mesh.lift(theta[..., list(self.shown.pair)])

    def _route(self, track: Track) -> Array:
        assert self.mesh
        low, size = self.mesh.frame.low, self.mesh.frame.size
        return track.route(self.shown.pair, low - size, low + 2 * size, size / FLOOR_PIXELS)

    def _paths(self, whole: bool) -> list[tuple[int, Array]]:
        """Each run's index and its points on the surface: all of them, or up to the playhead."""
        scene, paths = self.shown, []
        assert self.mesh
        for index, track in scene.sharing("surface_key"):
            steps = self._route(track)
            steps = steps if whole else thinning.so_far(steps, scene.step_on(track))
            paths.append((index, self.mesh.trace(track.places(scene.pair, steps))))
        return paths

    def _paths_so_far(self) -> list[tuple[int, Array]]:
        """Kept from one frame to the next, since turning the camera does not change them."""
        scene = self.shown
        key = self.mesh, scene.tracks, [scene.step_on(track) for track in scene.tracks]
        if key != self._traced[0]:
            self._traced = key, self._paths(whole=False)
        return self._traced[1]

    def _draw_paths(self, canvas: Drawing, paths: list[tuple[int, Array]]) -> None:
        canvas.box = self.body
        for index, points in paths:
            shadow = np.where(
                np.abs(points[:, :2]).max(axis=1, keepdims=True) <= 1, points * (1, 1, 0), np.nan
            )
            canvas.role("shadow", index).line(self.project(shadow), self.theme.runs[index], 1, 0.45)
            self.draw_run(
                canvas, index, self.project(points), 1.7 if np.isnan(points[-1, 0]) else 2.6
            )

    def draw_moment(self, canvas: Drawing) -> None:
        scene, theme, past = self.shown, self.theme, self._paths_so_far()
        assert self.mesh
        if scene.tick < scene.timeline.length and not self.turning:
            key = scene.tracks, scene.study.focus, self.ground_key(), self.body.getRect()
            with canvas.within(self.body, FAINT):
                canvas.still("whole", key, lambda on: self._draw_paths(on, self._paths(whole=True)))
        with canvas.within(self.body):
            self._draw_paths(canvas, past)
            for _index, track in scene.sharing("surface_key"):
                note_breaks(canvas, self._route(track))
            draw_best(canvas, self.mesh.surface, self.project(self.mesh.stars))
            for index, points in past:
                here = points[-1]
                if np.abs(here[:2]).max() <= 1 and here[2] <= CEILING and not scene.comparing:
                    plumb = self.project(np.array([here, here * (1, 1, 0)]))
                    canvas.role("plumb line", index).line(plumb, theme.runs[index], 1, dashed=True)
                    canvas.role("ball", index).markers(
                        plumb[0], theme.runs[index], 7.5, "sphere", halo=True
                    )
                else:
                    self.draw_ball(canvas, index, self.project(points), 6)
