"""The cost surface in 3-D, projected with NumPy and painted back to front. It needs no OpenGL."""

from collections.abc import Hashable, Sequence
from functools import partial
from math import hypot

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QRadialGradient

from gdviz.engine.data import Array
from gdviz.engine.run import Run
from gdviz.i18n import _
from gdviz.plots.canvas import Canvas, stroke, width_of
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT, Plot
from gdviz.plots.relief import HEIGHT, Relief
from gdviz.plots.section import Section
from gdviz.plots.surface_parts import draw_balls, surface_notes, surface_title
from gdviz.plots.theme import between, colour
from gdviz.plots.time_chart import so_far
from gdviz.teaching import thinning, wording

FLOOR = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])
DISTANCE = 9  # of the eye, in half widths of the floor


class Surface3DPlot(Plot):
    has_camera = True
    relief: Relief | None = None

    def title(self) -> str:
        return surface_title(self.shown)

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        keys = [] if scene.comparing else [Key(_("path"), theme.runs[0], "line+circle")]
        keys.append(Key(_("best") if scene.experiment.formula else _("exact"), theme.ink, "star"))
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene, view = self.shown, self.shown.view
        section = Section.of(scene)
        marks = section.landmarks(scene)
        if self.relief is None or not self.relief.suits(section, marks):
            self.relief = Relief(section, section.frame(scene), marks, self.theme)
        turn, tilt = np.radians([view.azimuth, view.elevation])
        right = np.array([np.cos(turn), np.sin(turn), 0])
        toward = np.array([np.sin(turn) * np.cos(tilt), -np.cos(turn) * np.cos(tilt), np.sin(tilt)])
        self._camera = np.column_stack([right, -np.cross(toward, right), toward])
        self._centre, self._size = np.zeros(2), np.ones(2)
        outline = self.project(np.concatenate([FLOOR, self.relief.outline]))
        low, high = outline.min(axis=0), outline.max(axis=0)
        room = self.body.adjusted(62, 10, -36, -16)
        across, up = np.array([room.width(), room.height()]) / (high - low)
        self._size = view.zoom * np.array([min(across, 1.45 * up), min(up, 1.15 * across)])
        self._centre = (room.center().x(), room.center().y()) - (low + high) / 2 * self._size

    def project(self, points: Array) -> Array:
        x, y, toward = (
            self._camera.T @ np.reshape(points, (-1, 3)).T - 0.36 * HEIGHT * self._camera[2:].T
        )
        nearness = DISTANCE / np.maximum(DISTANCE - toward, 1)
        pixels = np.empty((len(x), 2))
        pixels[:, 0] = self._centre[0] + x * nearness * self._size[0]
        pixels[:, 1] = self._centre[1] + y * nearness * self._size[1]
        return pixels.reshape(*points.shape[:-1], 2)

    def ground_key(self) -> Hashable:
        view, scene = self.shown.view, self.shown
        return self.relief, view.azimuth, view.elevation, view.zoom, scene.balls

    def draw_ground(self, canvas: Canvas) -> None:
        assert self.relief
        with canvas.within(self.body):
            canvas.fill([self.project(FLOOR)], self.theme.grid, smooth=not self.turning)
            canvas.line(
                self.project(self.relief.floor_lines),
                between((self.theme.rule, self.theme.muted), 0.2),
                1,
            )
            canvas.line(self.project(FLOOR), self.theme.rule, 1)
            self._draw_mesh(canvas, self.relief)
            self._draw_axes(canvas, self.relief)
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, lambda theta: self.project(self._lift(theta)))

    def _draw_mesh(self, canvas: Canvas, relief: Relief) -> None:
        order = np.argsort(relief.centres @ self._camera[:, 2])
        painter, brushes = canvas.painter, relief.brushes
        if relief.is_bowl:  # its outside is glass, so that the near wall never hides the path
            eye = DISTANCE * self._camera[:, 2] - relief.centres
            brushes = np.where(
                np.einsum("ij,ij->i", relief.normals, eye) < 0, relief.glass, brushes
            )
        relief.mesh.move(self.project(relief.points))
        set_brush, draw, is_smooth = painter.setBrush, painter.drawConvexPolygon, not self.turning
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for face, brush in zip(
            relief.mesh.faces[order].tolist(), brushes[order].tolist(), strict=True
        ):
            if is_smooth:  # an outline in its own colour closes the gaps that antialiasing leaves
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, brush.isOpaque())
                painter.setPen(QPen(brush, 0.6) if brush.isOpaque() else Qt.PenStyle.NoPen)
            set_brush(brush)
            draw(face)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if relief.is_bowl:
            canvas.line(self.project(relief.rim), self.theme.relief[-1], 1.4)

    def _draw_axes(self, canvas: Canvas, relief: Relief) -> None:
        """Along the two edges of the floor that face the eye, and up from its leftmost corner."""
        scene, theme = self.shown, self.theme
        symbols = wording.symbols(scene.experiment, scaled=True)
        dashes = []
        for axis, along in enumerate(np.eye(3)[:2]):
            edge = np.eye(3)[1 - axis] * (np.sign(self._camera[1 - axis, 2]) or -1)
            first, last, middle, out = self.project(
                np.array([edge - along, edge + along, edge, 1.2 * edge])
            )
            length, way = hypot(*(last - first)), (out - middle) / (hypot(*(out - middle)) + 1e-9)
            marks = relief.floor_ticks(axis, length / 42) if length > 70 else []
            places = self.project(edge + np.outer([share for share, _text in marks], along))
            dashes.append((places, places + 4 * way))
            for (x, y), (_share, text) in zip(
                (places + way * (6, 12)).tolist(), marks, strict=True
            ):
                canvas.text(x, y, text, theme.muted, 0.5 - way[0] / 2, 11)
            widest = max((width_of(text, 11) for _share, text in marks), default=0)
            x, y = middle + way * (widest + 20, 30)
            y = min(y, self.body.bottom() - 8)
            canvas.text(x, y, symbols[scene.pair[axis]], theme.ink, 0.5, 13, bold=True)
        post, up = FLOOR[self.project(FLOOR)[:, 0].argmin()], np.eye(3)[2]
        foot, top = self.project(np.array([post, post + HEIGHT * up]))
        if foot[1] - top[1] > 40:
            marks = relief.height_ticks((foot[1] - top[1]) / 24)
            places = self.project(post + np.outer([z for z, _text in marks], up))
            dashes += [(places, places - (4, 0)), (foot[None], top[None])]
            for (x, y), (_z, text) in zip(places.tolist(), marks, strict=True):
                canvas.text(x - 6, y, text, theme.muted, 1, 11)
            label = "f" if scene.experiment.formula else _("loss")
            label = _("{label}, log scale").format(label=label) if relief.is_log else label
            x = max(top[0] - width_of(label) + 8, self.body.left())
            canvas.text(x, max(top[1] - 14, self.body.top() + 7), label, theme.ink)
        starts, ends = map(np.concatenate, zip(*dashes, strict=True))
        canvas.segments(starts, ends, theme.muted, 1)

    def _lift(self, theta: Array) -> Array:
        assert self.relief
        return self.relief.lift(theta[..., list(self.shown.pair)])

    def _trace(self, run: Run, steps: Array) -> Array:
        """Long steps are cut into short ones, so that the path lies on the surface."""
        theta = run.path[steps][:, list(self.shown.pair)]
        assert self.relief
        lengths = np.abs(np.diff(theta, axis=0) / self.relief.frame.size).max(axis=1, initial=0)
        pieces = np.nan_to_num(lengths * 25).clip(0, 16).astype(int) + 1
        pieces[300:] = 1
        knots = np.concatenate([[0], np.cumsum(pieces)])
        places = np.column_stack(
            [np.interp(np.arange(knots[-1] + 1), knots, axis) for axis in theta.T]
        )
        return self.relief.lift(places)

    def _draw_paths(self, trails: Sequence[tuple[int, Run, Array]], canvas: Canvas) -> None:
        canvas.box = self.body
        for index, run, steps in trails:
            points = self._trace(run, steps)
            gone = np.flatnonzero(np.abs(points).max(axis=1) < 2)
            points = points[: gone[-1] + 2] if len(gone) else points
            shadow = np.where(
                np.abs(points[:, :2]).max(axis=1, keepdims=True) <= 1, points * (1, 1, 0), np.nan
            )
            canvas.line(self.project(shadow), self.theme.runs[index], 1, 0.45)
            self.draw_run(canvas, index, self.project(points), 2.6)

    def draw_moment(self, canvas: Canvas) -> None:
        scene, theme = self.shown, self.theme
        assert self.relief
        whole = [(i, r, thinning.trail(r, scene.pair)) for i, r in scene.sharing("surface_key")]
        past = [(i, r, so_far(steps, scene.step_of(r))) for i, r, steps in whole]
        with canvas.within(self.body, FAINT):
            if scene.tick < scene.timeline.length and not self.turning:
                key = scene.runs, scene.study.focus, self.ground_key(), self.body.getRect()
                canvas.still("whole", key, partial(self._draw_paths, whole))
        with canvas.within(self.body):
            self._draw_paths(past, canvas)
            optimum = self.project(self.relief.lift(self.relief.section.stars))
            canvas.markers(optimum, theme.ink, 7.5, "star", halo=True)
            for index, run, steps in past:
                here = self._lift(run.path[steps[-1]])
                if np.abs(here[:2]).max() <= 1 and here[2] <= 1.5 * HEIGHT and not scene.comparing:
                    canvas.line(
                        self.project(np.array([here, here * (1, 1, 0)])),
                        theme.runs[index],
                        1,
                        dashed=True,
                    )
                    _draw_sphere(canvas, self.project(here), theme.runs[index])
                else:
                    self.draw_ball(canvas, index, self.project(self._lift(run.path[steps])), 6)


def _draw_sphere(canvas: Canvas, at: Array, name: str, radius: float = 7.5) -> None:
    centre = QPointF(at[0], at[1] - 0.5 * radius)
    shine = QRadialGradient(centre - QPointF(0.35 * radius, 0.4 * radius), 1.4 * radius)
    shine.setStops([(0, QColor("#fff3e6")), (0.4, colour(name)), (1, colour(name).darker(150))])
    canvas.painter.setPen(stroke(canvas.theme.paper, 1))
    canvas.painter.setBrush(shine)
    canvas.painter.drawEllipse(centre, radius, radius)
