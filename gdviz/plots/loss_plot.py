"""The loss against time."""

from collections.abc import Hashable

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots.chart import Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import Key
from gdviz.plots.loss_scale import LossScale
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart
from gdviz.session import thinning
from gdviz.session.track import Track
from gdviz.teaching import wording


class LossPlot(TimeChart):
    def title(self) -> str:
        return _("Value") if self.shown.objective.fit is None else _("Loss")

    def readout(self) -> str:
        loss = wording.precise(self.shown.track.loss.at(self.shown.step))
        return _("{loss} at step {step:,}").format(loss=loss, step=self.shown.step)

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        is_function = scene.objective.fit is None
        line = Key(_("path") if is_function else _("all rows"), theme.runs[0], "line", "path")
        keys = [] if scene.comparing else [line]
        if scene.shows_batch_losses:
            keys.append(Key(_("each batch"), theme.batch, "circle", "batch loss"))
        if any(track.loss.sample is not None for track in scene.tracks):
            keys.append(Key(_("some steps left out"), theme.muted))
        return [*keys, LossScale.of(scene, follows_runs=True).best_key(self)]

    def arrange(self) -> None:
        self.loss_scale = LossScale.of(self.shown, follows_runs=True)
        self.set_time_frame(self.loss_scale.bottom, self.loss_scale.top, self.loss_scale.label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return self.loss_scale.ticks(room)

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.shown.objective

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        self.loss_scale.draw_best(self, canvas)

    def _points(self, track: Track, steps: Array, loss: Array | None = None) -> Array:
        heights = self.loss_scale.place(track.loss.at(steps) if loss is None else loss)
        return self.to_pixels(self.x_of(track, steps), heights)

    def _draw_curves(self, canvas: Drawing) -> None:
        scene = self.shown
        canvas.box = self.box
        if scene.shows_batch_losses:
            dots = self._points(scene.track, *scene.batch_losses())
            canvas.role("batch loss").markers(dots, self.theme.batch, 1.7, opacity=0.55)
        for index, track in scene.stacked:
            self.draw_run(canvas, index, self._points(track, track.loss.outline))

    def draw_moment(self, canvas: Drawing) -> None:
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, track in enumerate(self.shown.tracks):
                steps = thinning.so_far(track.loss.outline, self.shown.step_on(track))
                label = wording.number(track.loss.at(steps[-1]))
                self.draw_ball(canvas, index, self._points(track, steps), 4.5, label)
