"""What the plots of exact fits against a penalty, the degree or the number of rows share."""

from collections.abc import Hashable

import numpy as np

from gdviz.advice.model_sweep import ModelSweep
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import ticks
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.ticks import Ticks
from gdviz.session.catalogue import PENALTIES, SWEPT


class ValueChart(Chart):
    @property
    def over(self) -> str:
        over = self.shown.swept_by(self.name)
        assert over
        return over

    @property
    def sweep(self) -> ModelSweep | None:
        return self.shown.model_sweep(self.name)

    def x_of(self, values: Array | float) -> Array:
        return np.log10(values) if self.over in PENALTIES else np.asarray(values, dtype=float)

    def value_at(self, x: float) -> float:
        """The round value, within the sweep, that this place on the axis stands for."""
        assert self.sweep
        x = float(np.clip(x, *self.x_of(self.sweep.values[[0, -1]])))
        return float(f"{10**x:.2g}") if self.over in PENALTIES else round(x)

    def x_range(self) -> tuple[float, float]:
        ends = self.x_of(self.sweep.values[[0, -1]]) if self.sweep else np.array([0.0, 1.0])
        return Frame.around(np.column_stack([ends, ends]), 0.025)[:2]

    @property
    def x_label(self) -> str:
        return _(SWEPT[self.over])

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self.sweep:
            return []
        left, right = self.x_range()
        room *= (right - left) / frame.size[0]
        if self.over in PENALTIES:
            return ticks.logarithmic(left, right, room / 45)
        return ticks.linear(left, right, room / 40, 1)

    def shared_keys(self) -> list[Key]:
        scene, theme, sweep = self.shown, self.theme, self.sweep
        value = scene.value_in_use(self.over)
        text = _("this run: {value}").format(value=wording.number(value))
        keys = [Key(text, theme.ink, "dashed", "in use")] if value and self.over != "rows" else []
        keys.append(Key(self.shown.of_focus(_("exact fits, not descent")), theme.muted))
        if sweep and self.over in PENALTIES and sweep.scaling != scene.problem.scaling:
            keys.append(Key(_("on standardised features"), theme.muted))
        if sweep and np.isnan(sweep.training_loss[: sweep.done]).any():
            keys.append(Key(_("gaps: no optimum"), theme.muted))
        return keys

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.sweep, tuple(self.shown.problem.names)

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        if self.sweep:
            self.draw_sweep(canvas, self.sweep)
        else:
            centre = self.box.centre
            canvas.role("hint").text(centre.x, centre.y, _("Solving…"), self.theme.muted, 0.5)

    def draw_sweep(self, canvas: Drawing, sweep: ModelSweep) -> None:
        raise NotImplementedError

    def draw_moment(self, canvas: Drawing) -> None:
        value = self.shown.value_in_use(self.over)
        if self.sweep and value and self.over != "rows":
            with canvas.within(self.box):
                ends = self.to_pixels(self.x_of(value), np.array(self.frame[2:]))
                canvas.role("in use").line(ends, self.theme.ink, 1.3, dashed=True)
