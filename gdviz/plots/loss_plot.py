"""The loss against time."""

from collections.abc import Hashable

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.loss_scale import LossScale, best_value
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
        if held_out := self.shown.track.held_out:
            held = wording.number(held_out.at(self.shown.step), 4)
            loss = _("{loss}, held out {held}").format(loss=loss, held=held)
        return _("{loss} at step {step:,}").format(loss=loss, step=self.shown.step)

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        fits = [track.objective.fit for track in scene.tracks]
        has_holdout = any(track.held_out for track in scene.tracks)
        text = _("training") if has_holdout else _("all rows")
        if any(fit and fit.penalty for fit in fits):
            text = _("{rows}, with the penalty").format(rows=text)
        if not scene.comparing:
            keys = [Key(text if fits[0] else _("path"), theme.runs[0], "line", "path")]
        elif has_holdout or any(fit and fit.penalty for fit in fits):
            keys = [Key(_("thick lines: {loss}").format(loss=text), theme.muted)]
        else:
            keys = []
        if has_holdout:
            keys += self._held_out_keys()
        if scene.shows_batch_losses:
            keys.append(Key(_("each batch"), theme.batch, "circle", "batch loss"))
        if any(s.sample is not None for track in scene.tracks for s in track.series.values()):
            keys.append(Key(_("some steps left out"), theme.muted))
        return [*keys, self._scale().best_key(self)]

    def _held_out_keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        shade = theme.muted if scene.comparing else theme.runs[1]
        fit, text = scene.objective.fit, _("held out")
        if fit and fit.choice.is_summed:
            text = _("held out, summed over its own rows")
        keys = [Key(text, shade, "thin+ring" if scene.comparing else "line+ring", "held out")]
        text = _("best step")
        if not scene.comparing and scene.track.best_step is not None:
            text = _("best step: {step:,}").format(step=scene.track.best_step)
        return [*keys, Key(text, theme.ink, "diamond", "best step")]

    def _held_out_shade(self, index: int) -> str:
        return self.theme.runs[index if self.shown.comparing else 1]

    def best_steps(self) -> list[tuple[int, Track, int, Array]]:
        """For each run with a holdout: its number, its track, its best step and where that is."""
        return [
            (index, track, step, self._points(track, np.array(step), track.held_out.at(step)))
            for index, track in self.shown.stacked
            if track.held_out and (step := track.best_step) is not None
        ]

    def _scale(self) -> LossScale:
        return LossScale.of(self.shown, follows_runs=True, snug=self.look.medium != "screen")

    def arrange(self) -> None:
        self.loss_scale = self._scale()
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

    def main_lines(self) -> list[tuple[int, Array]]:
        return [(i, self._points(track, track.loss.outline)) for i, track in self.shown.stacked]

    def other_lines(self) -> list[Array]:
        best = self.loss_scale.place(best_value(self.shown.track))
        return [self.to_pixels(np.array(self.frame[:2]), best)] + [
            self._points(track, held_out.outline, held_out.at(held_out.outline))
            for track in self.shown.tracks
            if (held_out := track.held_out)
        ]

    def _draw_curves(self, canvas: Drawing) -> None:
        scene = self.shown
        canvas.box = self.box
        if scene.shows_batch_losses:
            dots = self._points(scene.track, *scene.batch_losses())
            canvas.role("batch loss").markers(dots, self.theme.batch, 1.7, opacity=0.55)
        for index, track in scene.stacked:
            if track.held_out:
                steps, shade = track.held_out.outline, self._held_out_shade(index)
                points = self._points(track, steps, track.held_out.at(steps))
                points = geometry.until_gone(points, self.box)
                held_out = canvas.role("held out", index)
                held_out.line(points, shade, 1.1 if scene.comparing else 2.2)
                held_out.markers(geometry.evenly_along(points, 60, 0.5), shade, 3, "ring")
            self.draw_run(canvas, index, self._points(track, track.loss.outline))

    def draw_moment(self, canvas: Drawing) -> None:
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, track in enumerate(self.shown.tracks):
                steps = thinning.so_far(track.loss.outline, self.shown.step_on(track))
                label = wording.number(track.loss.at(steps[-1]))
                self.draw_ball(canvas, index, self._points(track, steps), 4.5, label)
                if track.held_out:
                    here = self._points(track, steps[-1], track.held_out.at(steps[-1]))
                    shade = self._held_out_shade(index)
                    canvas.role("held-out ball", index).markers(here, shade, 4.5, "ring")
            for index, _track, _step, place in self.best_steps():
                shade = self.theme.runs[index] if self.shown.comparing else self.theme.ink
                canvas.role("best step", index).markers(place, shade, 4.5, "diamond", halo=True)
