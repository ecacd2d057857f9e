"""The final loss against the learning rate."""

from collections.abc import Hashable

import numpy as np

from gdviz.explain import notation, wording
from gdviz.explain.maths import latex
from gdviz.i18n import _
from gdviz.plots import axes
from gdviz.plots.axes import Frame, Ticks
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.theme import colour_at
from gdviz.plots.time.loss import LossScale, best_value
from gdviz.session.track import Track


class RateSweepPlot(Chart):
    """The loss after a fixed number of steps at each of many rates, with the runs marked on it."""

    labelled_roles = ("curve", "limit")

    @property
    def is_log_across(self) -> bool:
        return True

    def title(self) -> str:
        return _("Final loss at each rate")

    def keys(self) -> list[LegendEntry]:
        sweep, theme = self.shown.rate_sweep, self.theme
        steps = sweep.steps if sweep else self.shown.track.planned_steps
        keys = [
            LegendEntry(_("after {steps:,} steps").format(steps=steps), theme.data, "line", "curve")
        ]
        if not self.shown.comparing:
            keys.append(LegendEntry(_("this run"), theme.runs[0], "circle", "ball"))
        if limit := self.shown.rate_limit:
            keys.append(
                LegendEntry(
                    _("limit {value}").format(value=wording.number(limit)),
                    theme.bad,
                    "dashed",
                    "limit",
                )
            )
        keys.append(
            LegendEntry(
                _("diverges"), colour_at((theme.paper, theme.bad), 0.3), "square", "diverges"
            )
        )
        best = LossScale.of(self.shown, follows_runs=False).best_key(
            self.shown, theme, self.is_figure
        )
        return [*keys, best if best.role else best._replace(role="curve")]

    def arrange(self) -> None:
        sweep, scale = self.shown.rate_sweep, LossScale.of(self.shown, follows_runs=False)
        self.loss_scale, self.is_log = scale, scale.is_log
        left, right = np.log10(sweep.rates[[0, -1]]) if sweep else self.frame[:2]
        label = notation.with_rate_letter(_("learning rate"), latex.symbols)
        self.set_frame(Frame(left, right, scale.bottom, scale.top), label, scale.label)

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        return axes.logarithmic(frame.left, frame.right, room / 55) if self.shown.rate_sweep else []

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return axes.vertical(frame.bottom, frame.top, room, self.is_log)

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.shown.rate_sweep

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        sweep, theme, box = self.shown.rate_sweep, self.theme, self.box
        if sweep is None:
            canvas.role("hint").text(
                box.centre.x, box.centre.y, _("Trying 200 rates…"), theme.muted, 0.5
            )
            return
        heights = self.loss_scale.place(sweep.loss)
        points = self.to_pixels(np.log10(sweep.rates), heights)
        half = (points[1, 0] - points[0, 0]) / 2
        edges = np.flatnonzero(np.diff(sweep.diverged, prepend=False, append=False)).reshape(-1, 2)
        for first, last in edges:
            left, right = points[first, 0] - half, points[last - 1, 0] + half
            band = Rect(left, box.top, right - left, box.height)
            canvas.role("diverges").rectangle(band, theme.bad, 0.12)
        if self.loss_scale.shows(best := best_value(self.shown.track)):
            self.draw_level(canvas, float(self.loss_scale.place(best)))
        if limit := self.shown.rate_limit:
            canvas.role("limit").line(
                self.to_pixels(np.log10(limit), np.array(self.frame[2:])),
                theme.bad,
                1.4,
                dashed=True,
            )
        canvas.role("curve").line(points, theme.data, 2.2)

    def draw_moment(self, canvas: Drawing) -> None:
        scene = self.shown
        with canvas.within(self.box):
            for index, track in enumerate(scene.tracks):
                on_this_sweep = track is scene.track or scene.study.differences == ("lr",)
                has_ended = track.ending in ("complete", "overflow")
                if scene.rate_sweep and on_this_sweep and has_ended and track.rate is not None:
                    self._draw_ending(canvas, index, track, track.rate)

    def _draw_ending(self, canvas: Drawing, index: int, track: Track, rate: float) -> None:
        """Draw a ball at a run's rate and final loss, or an arrow if that is off the plot."""
        box, loss = self.box, track.loss.at(-1)
        x, y = self.to_pixels(np.log10(rate), self.loss_scale.place(loss))
        if box.left - 2 <= x <= box.right + 2:
            if not self.loss_scale.shows(loss):  # keep its arrow within the frame
                x = np.clip(x, box.left + 4, box.right - 4)
            way, label = [[x, box.centre.y], [x, y]], wording.number(loss)
            if track.ending == "overflow":
                label = _("overflow")
        else:
            y = np.clip(y, box.top + 8, box.bottom - 8)
            way, label = [[box.centre.x, y], [x, y]], wording.setting_text("lr", rate)
        self.draw_ball(canvas, index, np.array(way), 6, label)
