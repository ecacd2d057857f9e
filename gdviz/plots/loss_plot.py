"""The loss against time."""

from collections.abc import Hashable

from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.i18n import _
from gdviz.plots.chart import Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.loss_scale import LossScale
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart
from gdviz.session import thinning
from gdviz.teaching import wording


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
        line = Key(_("path") if is_function else _("all rows"), theme.runs[0], "line", "path")
        keys = [] if scene.comparing else [line]
        if self._shows_batches:
            keys.append(Key(_("each batch"), theme.batch, "circle", "batch loss"))
        return [*keys, LossScale.of(scene, follows_runs=True).best_key(self)]

    def arrange(self) -> None:
        self.loss_scale = LossScale.of(self.shown, follows_runs=True)
        self.set_time_frame(self.loss_scale.bottom, self.loss_scale.top, self.loss_scale.label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return self.loss_scale.ticks(room)

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.shown.run.objective

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        self.loss_scale.draw_best(self, canvas)

    def _points(self, run: Run, steps: Array, loss: Array | None = None) -> Array:
        heights = self.loss_scale.place(run.loss[steps] if loss is None else loss)
        return self.to_pixels(self.x_of(run, steps), heights)

    def _draw_curves(self, canvas: Drawing) -> None:
        scene = self.shown
        canvas.box = self.box
        if self._shows_batches:
            dots = self._points(scene.run, *thinning.batch_losses(scene.run, scene.log_time))
            canvas.role("batch loss").markers(dots, self.theme.batch, 1.7, opacity=0.55)
        for index, run in scene.stacked:
            self.draw_run(canvas, index, self._points(run, thinning.outline(run)))

    def draw_moment(self, canvas: Drawing) -> None:
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, run in enumerate(self.shown.runs):
                steps = thinning.so_far(thinning.outline(run), self.shown.step_of(run))
                label = wording.number(run.loss[steps[-1]])
                self.draw_ball(canvas, index, self._points(run, steps), 4.5, label)
