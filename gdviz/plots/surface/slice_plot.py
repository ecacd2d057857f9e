"""The cost against one parameter: the tangent at the current point, and the step that it causes."""

from collections.abc import Hashable
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF

from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.rows import Rows
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.canvas import shortened
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.plot import FAINT
from gdviz.plots.surface.cost_surface import CostSurface, landmarks
from gdviz.plots.surface.parts import (
    axis_label,
    best_keys,
    draw_balls,
    draw_best,
    note_breaks,
    surface_notes,
    surface_title,
)
from gdviz.plots.theme import SHAPES, between
from gdviz.session import thinning
from gdviz.teaching import wording
from gdviz.teaching.update import Update

HOPS = (0, thinning.LOSS)  # the coordinates of a path along the only parameter


class SlicePlot(Chart):
    zoomable = True

    @property
    def along(self) -> int:
        return self.shown.pair[0]

    @property
    def is_whole(self) -> bool:
        """With one parameter, the slice is the whole surface."""
        return self.shown.experiment.size == 1

    @property
    def held_values(self) -> tuple[float, ...]:
        return () if self.is_whole else self.shown.view.slices_at

    def title(self) -> str:
        return surface_title(self.shown) if self.is_whole else _("Slice of the cost surface")

    def _family_shade(self, index: int) -> str:
        return between(self.theme.heights[2:], index / max(len(self.held_values) - 1, 1))

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        held = wording.symbols(scene.experiment, scaled=True)[scene.pair[1]]
        if self.held_values:
            return [
                Key(
                    f"{held} = {wording.number(value, 5)}",
                    self._family_shade(i),
                    f"line+{SHAPES[i]}",
                )
                for i, value in enumerate(self.held_values)
            ]
        shade = theme.runs[scene.study.focus]
        keys = best_keys(scene, theme) if self.is_whole else []
        if self.is_whole and not scene.comparing:
            keys.insert(0, Key(_("path"), shade, "thin+circle", "path"))
        keys.append(Key(_("tangent"), theme.ink, "dashed", "tangent"))
        if scene.run.settings.gradient == "finite-difference":
            keys.append(Key(_("secant"), theme.good, "line", "secant"))
        if not scene.experiment.batches.is_full:
            keys.append(Key(_("this batch"), theme.batch, "line", "batch curve"))
        if not self.is_whole:
            others = held if scene.experiment.size == 2 else _("the others")
            keys.append(
                Key(_("{others} held at this step's value").format(others=others), theme.muted)
            )
        else:
            keys += surface_notes(scene, theme, sliced=False)
        return [*keys, Key(_("step"), shade, "arrow", "step")]  # last, as it comes and goes

    def _through(self, theta: Array, xs: Array, loss: Rows | Landscape | None = None) -> Array:
        """The heights along the slice through theta."""
        points = np.tile(theta, (len(xs), 1))
        points[:, self.along] = xs
        return (loss or self.shown.run.objective).value(points)

    def _family(self) -> Array:
        members = np.tile(landmarks(self.shown.run)[1], (len(self.held_values), 1))
        members[:, self.shown.pair[1]] = self.held_values
        return members

    def arrange(self) -> None:
        scene, objective = self.shown, self.shown.run.objective
        surface = CostSurface.of(scene)
        left, right = surface.frame(scene)[:2]
        if isinstance(objective, Model):
            low, high = 0.0, 1.6 * max(scene.run.loss[0], 4 * objective.exact.loss)
            column = objective.quadratic.x[:, self.along]
            steepness = column @ column
            if self.held_values and steepness > 0:
                members = self._family()
                members[:, self.along] -= objective.gradient(members)[:, self.along] / (
                    2 * steepness
                )
                high = 4 * objective.value(members).max()
                reach = np.sqrt(high / steepness)
                left, right = (
                    members[:, self.along].min() - reach,
                    members[:, self.along].max() + reach,
                )
        else:
            left, right = left - 0.025 * (right - left), right + 0.025 * (right - left)
            heights = objective.value(objective.grid(400 if self.is_whole else 60))
            heights = np.append(heights[np.isfinite(heights)], scene.run.loss[0])
            low, rare_low, rare_high, high = np.quantile(heights, [0, 0.1, 0.7, 1])
            spread = 3 * (rare_high - rare_low) or np.inf  # a pole must not flatten the rest
            low = min(max(low, rare_low - spread), scene.run.loss[0])
            high = max(min(high, rare_high + spread), scene.run.loss[0])
            low, high = low - 0.06 * (high - low), high + 0.2 * (high - low)
        wanted = Frame.around(np.array([[left, low - 0.05 * (high - low)], [right, high]]), 0)
        label = axis_label(scene, self.along)
        subject = label, scene.experiment.surface_key, self.held_values, scene.run.settings.domain
        start = np.array([scene.run.path[0][self.along], scene.run.loss[0]])
        self.set_frame(
            self.hold(subject, wanted, start), label, wording.value_label(scene.experiment)
        )
        runs = scene.sharing("surface_key") if self.is_whole else []
        self._routes = {index: self.route(run, HOPS) for index, run in runs}

    def _curve(self, theta: Array, loss: Rows | Landscape | None = None) -> Array:
        xs = np.linspace(*self.frame[:2], 600 if self.shown.experiment.formula else 120)
        heights = np.array(self._through(theta, xs, loss))
        side = (heights > self.frame.top).astype(int) - (heights < self.frame.bottom)
        heights[1:][np.abs(np.diff(side)) == 2] = np.nan  # no line across a pole
        return self.to_pixels(xs, heights)

    def _on_curve(self, theta: Array) -> Array:
        return self.to_pixels(theta[..., self.along], self.shown.run.objective.value(theta))

    def ground_key(self) -> Hashable:
        return super().ground_key(), CostSurface.of(self.shown), self.held_values, self.shown.balls

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        for i, member in enumerate(self._family()):
            curve, shade = self._curve(member), self._family_shade(i)
            family = canvas.role("held curve", value=self.held_values[i])
            family.line(curve, shade, 2.2)
            family.markers(
                curve[np.nan_to_num(curve[:, 1], nan=-np.inf).argmax()],
                shade,
                5,
                SHAPES[i],
                halo=True,
            )
        if self.is_whole:
            self._draw_curve(canvas, self.shown.run.path[0])
            self._veil_outside(canvas)
            surface = CostSurface.of(self.shown)
            draw_best(canvas, surface, self._on_curve(surface.stars[:, :1]))
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, self._on_curve)

    def _veil_outside(self, canvas: Drawing) -> None:
        """Fade the curve beyond the domain, where it may be better than the best."""
        objective, box = self.shown.run.objective, self.box
        if isinstance(objective, Landscape):
            left, right = self.to_pixels(objective.domain[0], 0)[:, 0].clip(box.left(), box.right())
            for start, end in ((box.left(), left), (right, box.right())):
                beyond = QRectF(start, box.top(), end - start, box.height())
                canvas.role("outside").rectangle(beyond, self.theme.paper, 0.7)

    def _draw_curve(self, canvas: Drawing, theta: Array) -> None:
        curve = self._curve(theta)
        known = curve[np.isfinite(curve[:, 1])].clip(-1e4, self.box.bottom() + 1e4)
        if len(known) == len(curve):
            base = [[known[-1, 0], self.box.bottom() + 2e4], [known[0, 0], self.box.bottom() + 2e4]]
            canvas.role("shading").fill(
                [np.concatenate([known, base])], self.theme.map[-1], 0.35, smooth=False
            )
        canvas.role("curve").line(curve, self.theme.data, 2.2)

    def draw_moment(self, canvas: Drawing) -> None:
        scene = self.shown
        if self.held_values:
            return
        with canvas.within(self.box, FAINT):
            if self.is_whole:
                canvas.still("whole", self.layer_key(), partial(self._draw_hops, whole=True))
        with canvas.within(self.box):
            if self.is_whole:
                self._draw_hops(canvas, whole=False)
            else:
                self._draw_curve(canvas, scene.run.path[scene.step])
            if scene.update and scene.update.step == scene.step:
                self._draw_slope(canvas, scene.update)
            if self.is_whole:
                for index, run in scene.sharing("surface_key"):
                    steps = thinning.so_far(self._routes[index], scene.step_of(run))
                    self.draw_ball(canvas, index, self._hops(run, steps), 6.5)
            else:
                here = self._on_curve(scene.run.path[[scene.step]])
                self.draw_ball(canvas, scene.study.focus, here, 6.5)

    def _hops(self, run: Run, steps: Array) -> Array:
        return self.to_pixels(*thinning.places(run, HOPS, steps).T)

    def _draw_hops(self, canvas: Drawing, whole: bool) -> None:
        canvas.box = self.box
        for index, run in self.shown.sharing("surface_key"):
            steps = self._routes[index]
            note_breaks(canvas, steps)
            steps = steps if whole else thinning.so_far(steps, self.shown.step_of(run))
            points = self._hops(run, steps)
            self.draw_run(canvas, index, points, 1.4)
            dots = geometry.without_repeats(points, 2)[:100]
            canvas.role("steps", index).markers(dots, self.theme.runs[index], 2.8)

    def _draw_slope(self, canvas: Drawing, update: Update) -> None:
        theme, s = self.theme, self.shown.run.settings
        if not self.shown.experiment.batches.is_full:
            canvas.role("batch curve").line(
                self._curve(update.before, update.loss), theme.batch, 1.4
            )
        x, height = update.before[self.along], float(update.loss.value(update.before))
        if not self.shown.experiment.batches.is_full:  # the step follows the batch's own slope
            ends = np.array([self._on_curve(update.before), self.to_pixels(x, height)])
            canvas.role("batch point").line(ends, theme.batch, 1, dashed=True)
            canvas.role("batch point").markers(ends[1], theme.batch, 4, halo=True)
        true_slope, slope = update.formula_gradient[self.along], update.gradient[self.along]
        offsets = np.array([-0.22, 0.22]) * self.frame.size[0]
        text = _("slope {slope}").format(slope=wording.number(slope, 4))
        if s.gradient == "finite-difference":
            span = np.array([offsets[0], max(offsets[1], 1.2 * s.dx)])
            canvas.role("secant").line(
                self.to_pixels(x + span, height + slope * span), theme.good, 2
            )
            canvas.role("secant").markers(
                self.to_pixels(x + s.dx, height + slope * s.dx), theme.good, 4, halo=True
            )
            text = _("secant {slope}, formula {true}, error {error}").format(
                slope=wording.number(slope, 4),
                true=wording.number(true_slope, 4),
                error=wording.number(slope - true_slope, 2),
            )
        else:
            text += ", " + _("step {move}").format(
                move=wording.number(update.after[self.along] - x, 4)
            )
        canvas.role("tangent").line(
            self.to_pixels(x + offsets, height + true_slope * offsets), theme.ink, 1.4, dashed=True
        )
        tail, tip = self.to_pixels(np.array([x, update.after[self.along]]), height).clip(-1e5, 1e5)
        if abs(tip[0] - tail[0]) > 7:
            canvas.role("step").arrow(tail, tip, theme.runs[self.shown.study.focus], 2.4, 9)
        text = shortened(text, self.box.width() - 8)
        canvas.role("slope").text(
            self.box.center().x(), self.box.top() + 10, text, theme.ink, 0.5, backed=True
        )
