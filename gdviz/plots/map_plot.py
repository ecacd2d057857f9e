"""The cost surface from above: contours, the path and the optimum."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF

from gdviz.engine.data import Array
from gdviz.engine.least_squares import Rows
from gdviz.engine.run import Run
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.canvas import Canvas, width_of
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT
from gdviz.plots.section import Contour, Section
from gdviz.plots.surface_parts import draw_balls, surface_notes, surface_title
from gdviz.plots.theme import between, colour
from gdviz.plots.time_chart import so_far
from gdviz.teaching import thinning, wording

SETTLED = 128  # points of a path that are added to its still picture at a time


class MapPlot(Chart):
    zoomable = True

    def title(self) -> str:
        return surface_title(self.shown)

    @property
    def _shows_arrows(self) -> bool:
        return self.shown.view.gradients and not self.shown.comparing

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        is_function = scene.experiment.formula is not None
        keys = [Key(_("best") if is_function else _("exact"), theme.ink, "star")]
        if is_function and not len(Section.of(scene).stars):
            keys = []
        if scene.run.exact and not scene.run.exact.unique:
            keys.append(Key(_("equally good"), theme.ink, "dashed"))
        has_batches = not scene.experiment.batches.is_full
        if self._shows_arrows:
            downhill = _("uphill") if scene.run.settings.maximize else _("downhill")
            keys.append(
                Key(_("downhill, all rows") if has_batches else downhill, theme.ink, "arrow")
            )
        if has_batches and (self._shows_arrows or scene.view.batch_contours):
            keys.append(
                Key(_("this batch"), theme.batch, "arrow" if self._shows_arrows else "line")
            )
        if Section.of(scene).stretch() != 1:
            keys.append(Key(_("stretched: scales differ"), theme.muted))
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene = self.shown
        self.section = Section.of(scene)
        labels = [wording.parameter_label(scene.experiment, i) for i in scene.pair]
        wanted = self.section.frame(scene)
        s = scene.run.settings
        subject = wording.title(scene.experiment), *labels, s.scaling, s.domain
        self.set_frame(self.hold(subject, wanted, self.section.landmarks(scene)), *labels)

    def fit_box(self, frame: Frame, box: QRectF) -> tuple[Frame, QRectF]:
        """Equal scales, so that the gradient is seen to cross the contours at right angles."""
        units = np.array([1, self.section.stretch()])
        room = np.array([box.width(), box.height()])
        per_pixel = (frame.size / units / room).max() * units
        if self.shown.experiment.formula:  # the domain is the picture
            spare = (room - frame.size / per_pixel) / 2
            return frame, box.adjusted(spare[0], spare[1], -spare[0], -spare[1])
        centre, half = frame.low + frame.size / 2, room * per_pixel / 2
        return Frame.around(np.array([centre - half, centre + half]), 0), box

    def place(self, points: Array) -> Array:
        return self.to_pixels(points[..., 0], points[..., 1])

    def _at(self, theta: Array) -> Array:
        return self.place(theta[..., list(self.shown.pair)])

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.section, self.shown.balls

    def draw_backdrop(self, canvas: Canvas) -> None:
        theme, contours = self.theme, self.section.contours(self.frame)
        if self.shown.experiment.formula:  # its contours cover all but where it has no value
            across, up = np.meshgrid(*[np.linspace(0.05, 0.95, 12)] * 2)
            places = self.frame.low + self.frame.size * np.column_stack([across.flat, up.flat])
            undefined = places[~np.isfinite(self.section.heights(places))]
            canvas.markers(self.place(undefined), theme.rule, 2.5, "cross")
        else:
            canvas.painter.fillRect(self.box, colour(theme.map[-1]))
        outlines = [[self.place(ring).clip(-1e5, 1e5) for ring in c.rings] for c in contours]
        for i, rings in enumerate(outlines):
            shade = between(theme.map, 1 - (i + 1) / len(outlines))
            canvas.fill(rings, shade, smooth=canvas.medium != "screen")
        gap = np.full((1, 2), np.nan)
        if rings := [part for level in outlines for ring in level for part in (ring, gap)]:
            canvas.line(np.concatenate(rings), between((theme.map[-1], theme.muted), 0.25), 1.05)
        if not self.shown.experiment.formula:
            self._label_contours(canvas, contours)
            canvas.line(
                self.place(self.section.level_floor(self.frame)), theme.ink, 1.3, dashed=True
            )
        if self.shown.balls:
            draw_balls(canvas, self.shown.balls, self._at)

    def _label_contours(self, canvas: Canvas, contours: list[Contour]) -> None:
        """Along the line from the optimum to the farthest of the frame's left and right sides."""
        centre, box = self.place(self.section.optimum), self.box
        side = 1 if self.section.optimum[0] >= self.shown.run.path[0][self.shown.pair[0]] else -1
        last = centre[0] + side * 14
        for level, (ring,) in reversed(contours):
            points, text = self.place(ring), wording.number(level, 2)
            above = points[:, 1] > centre[1]
            for i in np.flatnonzero(above[:-1] != above[1:]):
                (x0, y0), (x1, y1) = points[i : i + 2]
                x, half = x0 + (x1 - x0) * (centre[1] - y0) / (y1 - y0), width_of(text, 10) / 2
                if side * (x - last) > half + 9 and box.left() + half < x < box.right() - half:
                    canvas.text(x, centre[1], text, self.theme.muted, 0.5, 10)
                    last = x + side * half

    def _draw_path(self, canvas: Canvas, index: int, run: Run, steps: Array) -> None:
        canvas.box = self.box
        points = self._at(run.path[steps])
        self.draw_run(canvas, index, points, 2)
        if not self.shown.comparing:  # a dot for each step, where they can be told apart
            apart = (np.abs(np.diff(points, axis=0)).max(axis=1) > 6) & (np.diff(steps) == 1)
            canvas.markers(points[1:][apart][:200], self.theme.runs[index], 2.5)

    def _draw_paths(self, trails: Sequence[tuple[int, Run, Array]], canvas: Canvas) -> None:
        for trail in trails:
            self._draw_path(canvas, *trail)

    def draw_moment(self, canvas: Canvas) -> None:
        scene, theme = self.shown, self.theme
        whole = [(i, r, thinning.trail(r, scene.pair)) for i, r in scene.sharing("surface_key")]
        past = [(i, r, so_far(steps, scene.step_of(r))) for i, r, steps in whole]
        with canvas.within(self.box, FAINT):
            if scene.tick < scene.timeline.length:
                canvas.still("whole", self.layer_key(), partial(self._draw_paths, whole))
        with canvas.within(self.box):
            if scene.view.batch_contours:
                self._draw_batch_contours(canvas)
            # All but the newest stretch of each path comes from a still picture.
            cuts = [max(len(steps) - 2, 0) // SETTLED * SETTLED for _i, _r, steps in past]
            if any(cuts):
                older = [
                    (i, r, steps[: cut + 1]) for (i, r, steps), cut in zip(past, cuts, strict=True)
                ]
                canvas.still("past", (self.layer_key(), *cuts), partial(self._draw_paths, older))
            for (index, run, steps), cut in zip(past, cuts, strict=True):
                self._draw_path(canvas, index, run, steps[cut:])
                canvas.markers(self._at(run.path[0]), theme.runs[index], 4, "ring")
            if self._shows_arrows:
                self._draw_gradients(canvas)
            for index, run, steps in past:
                self.draw_ball(canvas, index, self._at(run.path[steps]), 6)
            canvas.markers(self.place(self.section.stars), theme.ink, 7.5, "star", halo=True)

    def _draw_batch_contours(self, canvas: Canvas) -> None:
        update = self.shown.update
        if update and isinstance(update.loss, Rows) and not self.shown.experiment.batches.is_full:
            here, shares = update.before[list(self.shown.pair)], np.array([0.25, 0.6, 1, 1.6])
            for _level, (ring,) in self.section.ellipses(update.loss, self.frame, here, shares):
                canvas.line(self.place(ring), self.theme.batch, 1.3, 0.8)

    def _draw_gradients(self, canvas: Canvas) -> None:
        """Their directions and their ratio are true; their common length only hints at their size."""
        scene, update = self.shown, self.shown.update
        if not update or not geometry.inside(here := self._at(update.before), self.box):
            return
        objective, sign = scene.run.objective, 1 if scene.run.settings.maximize else -1
        slopes = [objective.gradient(scene.run.path[0]), objective.gradient(update.before)]
        slopes += [] if scene.experiment.batches.is_full else [update.gradient]
        per_unit = np.array([self.box.width(), -self.box.height()]) / self.frame.size
        first, *ways = (
            sign * np.array(slopes)[:, list(scene.pair)] * per_unit / np.abs(per_unit).max()
        )
        longest = max(np.hypot(*way) for way in ways)
        length = 58 * min((longest / np.hypot(*first)) ** 0.25, 1.2)
        for way, shade in zip(ways, (self.theme.ink, self.theme.batch), strict=False):
            if np.hypot(*way) / longest * length > 10:
                canvas.arrow(here, here + way / longest * length, shade, 1.8)
