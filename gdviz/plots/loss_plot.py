"""The loss against time."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from gdviz.engine.data import Array
from gdviz.engine.landscape import Landscape
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.run import Run
from gdviz.i18n import _
from gdviz.plots import ticks
from gdviz.plots.canvas import Canvas
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.legend import Key
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart, so_far
from gdviz.teaching import thinning, wording
from gdviz.teaching.scene import Scene


def best_value(run: Run) -> float:
    """NaN for a function that has none."""
    objective = run.objective
    if isinstance(objective, LeastSquares):
        return objective.exact.loss
    return np.nan if objective.best_value is None else objective.best_value


@dataclass(frozen=True)
class LossScale:
    """It spans the start and the best possible, so it holds still whatever the rate does."""

    is_log: bool
    bottom: float
    top: float
    label: str

    @classmethod
    def of(cls, scene: Scene) -> "LossScale":
        ends = np.array([[run.loss[0], best_value(run)] for run in scene.runs])
        if isinstance(function := scene.run.objective, Landscape):
            # Where there is no floor, leave room for a typical drop.
            ends = np.where(np.isnan(ends), ends[0, 0] - 3 * function.sign * function.relief, ends)
        low, high = ends.min(), ends.max()
        label = wording.value_label(scene.experiment)
        if not (scene.view.log_loss and low >= 0 and high > 0) or scene.run.settings.maximize:
            low = low if scene.experiment.formula else 0
            frame = Frame.around(np.array([[0, low], [1, high + 0.15 * (high - low)]]), 0.06)
            return cls(False, frame.bottom, frame.top, label)
        low, high = (
            np.log10(max(low if low > 1e-14 * high else 1e-7 * high, 1e-300)),
            np.log10(max(high, 1e-299)),
        )
        span = max(high - low, 0.7)
        headroom = min(0.5 * span, 1 + 0.1 * span)  # to see a diverging run set off
        return cls(True, low - 0.17 * span, min(max(high, low + span) + headroom, 308), label)

    def place(self, loss: Array | float) -> Array:
        """A loss too small to matter lies along the bottom."""
        if not self.is_log:
            return np.asarray(loss)
        floor = self.bottom + 0.01 * (self.top - self.bottom)
        return np.maximum(np.log10(np.maximum(loss, 1e-310)), floor)

    def shows(self, loss: float) -> bool:
        return bool(self.bottom < (np.log10(loss) if self.is_log else loss) < self.top)

    def draw_best(self, chart: Chart, canvas: Canvas) -> None:
        if self.shows(best := best_value(chart.shown.run)):
            chart.draw_level(canvas, float(self.place(best)))

    def ticks(self, room: float) -> Ticks:
        make = ticks.logarithmic if self.is_log else ticks.linear
        return make(self.bottom, self.top, max(room / 28, 3.5))


class LossPlot(TimeChart):
    def title(self) -> str:
        return _("Value") if self.shown.experiment.formula else _("Loss")

    def readout(self) -> str:
        loss = wording.precise(self.shown.run.loss[self.shown.step])
        return _("{loss} at step {step:,}").format(loss=loss, step=self.shown.step)

    @property
    def _shows_batches(self) -> bool:
        scene = self.shown
        return (
            scene.view.batch_loss and not scene.comparing and not scene.experiment.batches.is_full
        )

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        is_function = scene.experiment.formula is not None
        line = Key(_("path") if is_function else _("all rows"), theme.runs[0], "line")
        keys = [] if scene.comparing else [line]
        if self._shows_batches:
            keys.append(Key(_("each batch"), theme.batch, "circle"))
        best = _("best in the domain: {value}") if is_function else _("best possible: {value}")
        value = best_value(scene.run)
        if np.isnan(value):
            return [*keys, Key(_("there is no best value"), theme.muted)]
        text = best.format(value=wording.number(value, 5))
        return [
            *keys,
            Key(text, theme.ink, "dashed")
            if LossScale.of(scene).shows(value)
            else Key(text, theme.muted),
        ]

    def arrange(self) -> None:
        self.loss_scale = LossScale.of(self.shown)
        self.set_time_frame(self.loss_scale.bottom, self.loss_scale.top, self.loss_scale.label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return self.loss_scale.ticks(room)

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.shown.run.objective

    def draw_backdrop(self, canvas: Canvas) -> None:
        super().draw_backdrop(canvas)
        self.loss_scale.draw_best(self, canvas)

    def _points(self, run: Run, steps: Array, loss: Array | None = None) -> Array:
        heights = self.loss_scale.place(run.loss[steps] if loss is None else loss)
        return self.to_pixels(self.x_of(run, steps), heights)

    def _draw_curves(self, canvas: Canvas) -> None:
        scene = self.shown
        canvas.box = self.box
        if self._shows_batches:
            dots = self._points(scene.run, *thinning.batch_losses(scene.run, scene.log_time))
            canvas.markers(
                dots[dots[:, 1] < self.box.bottom() - 4], self.theme.batch, 1.7, opacity=0.55
            )
        for index, run in scene.stacked:
            self.draw_run(canvas, index, self._points(run, thinning.outline(run)))

    def draw_moment(self, canvas: Canvas) -> None:
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, run in enumerate(self.shown.runs):
                steps = so_far(thinning.outline(run), self.shown.step_of(run))
                label = wording.number(run.loss[steps[-1]]) * (run is self.shown.run)
                self.draw_ball(canvas, index, self._points(run, steps), 4.5, label)
