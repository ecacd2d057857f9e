"""The cost surface from above: contours, the path and the optimum."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.canvas import width_of
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT
from gdviz.plots.surface.bowl import Bowl
from gdviz.plots.surface.cost_surface import Contour
from gdviz.plots.surface.method_drawing import draw_on_map, method_keys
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
from gdviz.plots.surface.tug import Tug, tug_on
from gdviz.plots.surface.tug_drawing import draw_tug, tug_keys
from gdviz.plots.theme import between
from gdviz.session import thinning
from gdviz.session.track import Track
from gdviz.teaching import wording

SETTLED = 128  # points of a path that are added to its still picture at a time
STUB = 13  # pixels; a shorter arrow would hide under the ball


def _digits_to_tell_apart(levels: list[float]) -> int:
    for digits in range(2, 10):
        if len({wording.number(level, digits) for level in levels}) == len(levels):
            break
    return digits


class MapPlot(Chart):
    zoomable = True

    def title(self) -> str:
        return surface_title(self.shown)

    @property
    def _shows_arrows(self) -> bool:
        return self.shown.view.gradients and not self.shown.comparing

    @property
    def _tug(self) -> Tug | None:
        return tug_on(surface_of(self.shown)) if self.shown.view.penalty_shape else None

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        shade, has_batches = theme.runs[0], not scene.track.batches.is_full
        exact = scene.objective.exact
        keys = [] if scene.comparing else [Key(_("path"), shade, "line", "path")]
        keys += best_keys(scene, theme) + crease_keys(scene, theme)
        if isinstance(surface_of(scene), Bowl) and exact and not exact.unique:
            keys.append(Key(_("equally good"), theme.ink, "dashed", "equally good"))
        if not isinstance(surface_of(scene), Bowl):
            keys.append(Key(_("no value"), theme.rule, "cross", "undefined"))
        if tug := self._tug:
            keys += tug_keys(tug, theme)
        if self._shows_arrows:
            downhill = _("uphill") if scene.objective.sign < 0 else _("downhill")
            text = _("downhill, all rows") if has_batches else downhill
            keys.append(Key(text, theme.ink, "arrow", "gradient"))
            if has_batches:
                keys.append(Key(_("this batch"), theme.batch, "arrow", "batch gradient"))
        keys += method_keys(scene, theme, on_map=True)
        if has_batches and scene.view.batch_contours:
            keys.append(Key(_("this batch's contours"), theme.batch, "line", "batch contour"))
        if surface_of(scene).stretch() != 1:
            keys.append(Key(_("stretched: scales differ"), theme.muted))
        return keys + surface_notes(scene, theme)

    def arrange(self) -> None:
        scene = self.shown
        self.surface = surface_of(scene)
        labels = [scene.problem.axis_label(i) for i in scene.pair]
        wanted, needed = self.surface.frame(scene), self.surface.landmarks(scene)
        if tug := self._tug:
            needed = np.concatenate([needed, tug.landmarks])
            wanted = Frame.around(needed, 0.15) if np.ptp(needed, axis=0).all() else wanted
        subject = scene.problem.title, *labels, scene.problem.coordinates_key
        self.set_frame(self.hold(subject, wanted, needed), *labels)
        self._routes = {index: self._route(track) for index, track in scene.sharing("surface_key")}

    def fit_box(self, frame: Frame, box: QRectF) -> tuple[Frame, QRectF]:
        """Equal scales, so that the gradient is seen to cross the contours at right angles."""
        units = np.array([1, self.surface.stretch()])
        room = np.array([box.width(), box.height()])
        per_pixel = (frame.size / units / room).max() * units
        if self.shown.objective.survey:  # the domain is the picture
            spare = (room - frame.size / per_pixel) / 2
            return frame, box.adjusted(spare[0], spare[1], -spare[0], -spare[1])
        centre, half = frame.low + frame.size / 2, room * per_pixel / 2
        return Frame.around(np.array([centre - half, centre + half]), 0), box

    def place(self, points: Array) -> Array:
        return self.to_pixels(points[..., 0], points[..., 1])

    def _at(self, theta: Array) -> Array:
        return self.place(theta[..., list(self.shown.pair)])

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.surface, self.shown.balls, self._tug

    def draw_backdrop(self, canvas: Drawing) -> None:
        theme, contours = self.theme, self.surface.contours(self.frame)
        if not isinstance(self.surface, Bowl):  # its contours cover all but where it has no value
            across, up = np.meshgrid(*[np.linspace(0.05, 0.95, 12)] * 2)
            places = self.frame.low + self.frame.size * np.column_stack([across.flat, up.flat])
            undefined = places[~np.isfinite(self.surface.heights(places))]
            canvas.role("undefined").markers(self.place(undefined), theme.rule, 2.5, "cross")
        else:
            canvas.role("shading").rectangle(self.box, theme.map[-1])
        outlines = [[self.place(ring) for ring in contour.rings] for contour in contours]
        for i, (contour, rings) in enumerate(zip(contours, outlines, strict=True)):
            shade = between(theme.map, 1 - (i + 1) / len(outlines))
            canvas.role("shading", value=contour.level).fill(
                [ring.clip(-1e5, 1e5) for ring in rings], shade, smooth=canvas.medium != "screen"
            )
        shade = between((theme.map[-1], theme.muted), 0.25)
        for contour, rings in zip(contours, outlines, strict=True):
            canvas.role("contour", value=contour.level).line(geometry.apart(rings), shade, 1.05)
        creases = self.place(self.surface.creases(self.frame))
        opacity = float(np.interp(len(creases), [10, 100], [0.5, 0.15]))
        canvas.role("crease").segments(creases[:, 0], creases[:, 1], theme.warning, 1, opacity)
        if tug := self._tug:  # labels of the whole loss would be taken for the data's
            draw_tug(canvas, tug, self.frame, self.place)
        elif self.shown.objective.fit:
            self._label_contours(canvas, [c for c in contours if np.isfinite(c.level)])
            floor = self.place(self.surface.level_floor(self.frame))
            canvas.role("equally good").line(floor, theme.ink, 1.3, dashed=True)
        if self.shown.balls:
            draw_balls(canvas, self.shown.balls, self._at)

    def _label_contours(self, canvas: Drawing, contours: list[Contour]) -> None:
        """Along the line from the optimum to the farthest of the frame's left and right sides."""
        centre, box = self.place(self.surface.optimum), self.box
        side = 1 if self.surface.optimum[0] >= self.shown.track.path[0][self.shown.pair[0]] else -1
        if not self.shown.objective.exact:  # the valley runs on, so the walls are on the way back
            side = -side
        last = centre[0] + side * 14
        if not box.top() < centre[1] < box.bottom():
            return
        digits = _digits_to_tell_apart([contour.level for contour in contours])
        for level, rings in reversed(contours):
            points, text = self.place(geometry.apart(rings)), wording.number(level, digits)
            above = points[:, 1] > centre[1]
            for i in np.flatnonzero(above[:-1] != above[1:]):
                (x0, y0), (x1, y1) = points[i : i + 2]
                x, half = x0 + (x1 - x0) * (centre[1] - y0) / (y1 - y0), width_of(text, 10) / 2
                if side * (x - last) > half + 9 and box.left() + half < x < box.right() - half:
                    canvas.role("contour label", value=level).text(
                        x, centre[1], text, self.theme.muted, 0.5, 10
                    )
                    last = x + side * half

    def _points(self, track: Track, steps: Array) -> Array:
        return self.place(track.places(self.shown.pair, steps))

    def _route(self, track: Track) -> Array:
        """Up to where it has left for good."""
        steps = self.route(track, self.shown.pair)
        return steps[: len(geometry.until_gone(self._points(track, steps), self.box))]

    def _draw_paths(self, trails: Sequence[tuple[int, Track, Array]], canvas: Drawing) -> None:
        canvas.box = self.box
        for index, track, steps in trails:
            points = self._points(track, steps)
            has_left = self._routes[index][-1] < track.steps  # its leaps cross everything else
            self.draw_run(canvas, index, points, 1.3 if has_left else 2)
            if not self.shown.comparing:  # a dot for each step, where they can be told apart
                apart = (np.abs(np.diff(points, axis=0)).max(axis=1) > 6) & (np.diff(steps) == 1)
                dots = points[1:][apart][:200]
                canvas.role("steps", index).markers(dots, self.theme.runs[index], 2.5)

    def draw_moment(self, canvas: Drawing) -> None:
        scene, theme = self.shown, self.theme
        whole = [(i, track, self._routes[i]) for i, track in scene.sharing("surface_key")]
        past = [
            (i, track, thinning.so_far(steps, min(scene.step_on(track), steps[-1])))
            for i, track, steps in whole
        ]
        with canvas.within(self.box, FAINT):
            if scene.tick < scene.timeline.length:
                canvas.still("whole", self.layer_key(), partial(self._draw_paths, whole))
        with canvas.within(self.box):
            if scene.view.batch_contours:
                self._draw_batch_contours(canvas)
            # All but the newest stretch of each path comes from a still picture.
            older, newer = [], []
            for index, track, steps in past:
                cut = max(len(steps) - 2, 0) // SETTLED * SETTLED
                if cut and steps[cut] == steps[cut - 1]:  # not in the middle of a break
                    cut -= 1
                older.append((index, track, steps[: cut + 1]))
                newer.append((index, track, steps[cut:]))
                note_breaks(canvas, self._routes[index])
            if max(lengths := [len(steps) for _index, _run, steps in older]) > 1:
                canvas.still("past", (self.layer_key(), *lengths), partial(self._draw_paths, older))
            self._draw_paths(newer, canvas)
            for index, track, _steps in past:
                start = self._at(track.path[0])
                canvas.role("start", index).markers(start, theme.runs[index], 4, "ring")
            if self._shows_arrows:
                self._draw_gradients(canvas)
            draw_on_map(self, canvas)
            for index, track, steps in past:
                self.draw_ball(canvas, index, self._points(track, steps), 6)
            draw_best(canvas, self.surface, self.place(self.surface.stars))

    def _draw_batch_contours(self, canvas: Drawing) -> None:
        update = self.shown.update
        if update and not self.shown.track.batches.is_full:
            for level, rings in self.surface.batch_contours(update, self.frame):
                for ring in rings:
                    canvas.role("batch contour", value=level).line(
                        self.place(ring), self.theme.batch, 1.3, 0.8
                    )

    def _draw_gradients(self, canvas: Drawing) -> None:
        """Their directions are true, as is their ratio down to a stub. Length only hints at size."""
        scene, update = self.shown, self.shown.update
        if not update or not geometry.inside(here := self._at(update.before), self.box):
            return
        objective, sign = scene.objective, -scene.objective.sign
        slopes = [scene.track.first_gradient, objective.gradient(update.before)]
        slopes += [] if scene.track.batches.is_full else [update.gradient]
        per_unit = np.array([self.box.width(), -self.box.height()]) / self.frame.size
        first, *ways = (
            sign * np.array(slopes)[:, list(scene.pair)] * per_unit / np.abs(per_unit).max()
        )
        longest = max(np.hypot(*way) for way in ways)
        length = 58 * min((longest / np.hypot(*first)) ** 0.25, 1.2)
        if not length > STUB:
            return
        looks = ("gradient", self.theme.ink), ("batch gradient", self.theme.batch)
        for way, (role, shade) in zip(ways, looks, strict=False):
            size = np.hypot(*way)
            tip = here + way / size * max(size / longest * length, STUB)
            canvas.role(role).arrow(here, tip, shade, 1.8)
