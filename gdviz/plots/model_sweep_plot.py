"""The exact fit's training and held-out loss against a penalty, the degree or the rows."""

import numpy as np

from gdviz.advice.model_sweep import ModelSweep
from gdviz.explain import wording
from gdviz.i18n import N_, _
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.loss_scale import LossScale
from gdviz.plots.ticks import Ticks
from gdviz.plots.value_chart import ValueChart

TITLES = {
    "l2": N_("Loss at each L2 penalty"),
    "l1": N_("Loss at each L1 penalty"),
    "degree": N_("Loss at each degree"),
    "rows": N_("Loss as rows are added"),
}
HEADROOM = 30  # times the losses that matter; an overfit's held-out loss has no bound


class ModelSweepPlot(ValueChart):
    def title(self) -> str:
        return _(TITLES[self.over])

    def keys(self) -> list[Key]:
        theme, sweep, fit = self.theme, self.sweep, self.shown.objective.fit
        assert fit
        is_penalised = fit.penalty or self.over in ("l2", "l1")
        text = _("training, without the penalty") if is_penalised else _("training")
        keys = [Key(text, theme.runs[0], "line", "training")]
        if fit.held_out:
            keys.append(Key(_("held out"), theme.runs[1], "line+ring", "held out"))
        if sweep and (best := sweep.best) is not None and self.over != "rows":
            text = _("best: {value}")
            if sweep.is_lowest_at_an_end:
                text = _("lowest at the sweep's end: {value}")
            text = text.format(value=wording.number(sweep.values[best], 2))
            keys.append(Key(text, theme.ink, "diamond", "best value"))
        keys += self.shared_keys()
        if not fit.held_out:
            keys.append(Key(_("hold out rows to see overfitting"), theme.muted))
        return keys

    def _scale(self) -> LossScale:
        sweep, label = self.sweep, self.shown.problem.value_label
        if not sweep or not np.isfinite(sweep.training_loss).any():
            return LossScale(False, 0.0, 1.0, label)
        losses, typical = sweep.training_loss, np.nanmax(sweep.training_loss)
        if sweep.held_out_loss is not None and sweep.best is not None:
            losses = np.append(losses, sweep.held_out_loss)
            typical = max(typical, sweep.held_out_loss[sweep.best])
        losses = losses[np.isfinite(losses)]
        high = min(losses.max(), HEADROOM * typical)
        if not (self.shown.view.log_loss and high > 0):
            high = min(high, 4 * typical) or 1.0
            return LossScale(False, -0.04 * high, 1.08 * high, label)
        # An exact fit to as many rows as it has parameters leaves only rounding.
        low = losses.min(where=losses > 1e-7 * high, initial=high)
        low, high = np.log10([low, high])
        margin = max(0.08 * (high - low), 0.02)
        return LossScale(True, low - margin, high + margin, label)

    def arrange(self) -> None:
        scale = self.loss_scale = self._scale()
        self.is_log = scale.is_log
        self.set_frame(Frame(*self.x_range(), scale.bottom, scale.top), self.x_label, scale.label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return self.loss_scale.ticks(room) if self.sweep else []

    def draw_sweep(self, canvas: Drawing, sweep: ModelSweep) -> None:
        theme, xs, place = self.theme, self.x_of(sweep.values), self.loss_scale.place
        points = self.to_pixels(xs, place(sweep.training_loss))
        canvas.role("training").line(points, theme.runs[0], 2.2)
        canvas.role("training").markers(points, theme.runs[0], 2.4)
        if sweep.held_out_loss is None:
            return
        points = self.to_pixels(xs, place(sweep.held_out_loss))
        canvas.role("held out").line(points, theme.runs[1], 2.2)
        canvas.role("held out").markers(points, theme.runs[1], 2.8, "ring")
        if sweep.best is not None and self.over != "rows":
            canvas.role("best value").markers(
                points[sweep.best], theme.ink, 4.5, "diamond", halo=True
            )
