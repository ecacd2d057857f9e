"""Each weight of the exact fit against the strength of the penalty."""

from math import ceil

import numpy as np

from gdviz.advice.model_sweep import ModelSweep
from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.text import width_of
from gdviz.plots.ticks import Ticks
from gdviz.plots.value_chart import ValueChart

NAME_HEIGHT = 14
WIDEST_NAME = 120


def spread_out(wanted: Array, gap: float, low: float, high: float) -> Array:
    """Places near the wanted ones and in their order, a gap apart and between the limits."""
    order = np.argsort(wanted)
    gaps = gap * np.arange(len(wanted))
    packed = wanted[order] - gaps
    pushed_on, pushed_back = np.maximum.accumulate(packed), np.minimum.accumulate(packed[::-1])
    places = np.empty(len(wanted))
    places[order] = ((pushed_on + pushed_back[::-1]) / 2).clip(low, high - gaps[-1]) + gaps
    return places


class CoefficientsPlot(ValueChart):
    def title(self) -> str:
        return _("Weights at each penalty")

    @property
    def _weights(self) -> Array:
        """(values, weights)"""
        sweep = self.sweep
        return sweep.weights if sweep and sweep.weights is not None else np.full((1, 0), np.nan)

    @property
    def _first(self) -> int:
        """The weakest penalty that has a fit."""
        return int(np.isfinite(self._weights).all(axis=1).argmax())

    def _named(self) -> list[int]:
        """The largest weights: as many as have a colour of their own."""
        sizes = np.nan_to_num(np.abs(self._weights[self._first]))
        return sorted(np.argsort(-sizes, kind="stable")[: len(self.theme.runs) - 1].tolist())

    def keys(self) -> list[Key]:
        theme, keys = self.theme, []
        if self.over == "l1":
            keys.append(Key(_("exactly 0 from here"), theme.ink, "ring", "zero from"))
        if unnamed := self._weights.shape[1] - len(self._named()):
            text = _("{count} more").format(count=unnamed)
            keys.append(Key(text, theme.data, "thin", "weight"))
        return keys + self.shared_keys()

    def _fitting_names(self) -> list[str]:
        names = self.shown.problem.weight_names()
        is_too_wide = any(width_of(names[i]) > WIDEST_NAME for i in self._named())
        return self.shown.problem.weight_names(short=True) if is_too_wide else names

    def _knee_of_axis(self) -> float | None:
        """Where a weak penalty lets weights explode, the size beyond which the axis is logarithmic."""
        sizes = np.nan_to_num(np.abs(self._weights)).max(axis=1, initial=0)
        typical = sizes[len(sizes) // 2]
        return 10 ** np.floor(np.log10(typical)) if 0 < 10 * typical < sizes.max() else None

    def _height(self, weights: Array) -> Array:
        return np.arcsinh(2 * weights / self._knee) if self._knee else weights

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self._knee:
            return super().y_ticks(frame, room) if self.sweep else []
        first = round(np.log10(self._knee))
        every = ceil(8 * frame.size[1] / room)  # powers of ten, so that labels keep apart
        marks = [(0.0, "0")]
        for power in range(first + every - 1, first + 20, every):
            height, text = float(self._height(np.array(10.0**power))), ticks.power_of_ten(power)
            marks += [(height, text), (-height, f"−{text}")]
        return sorted(mark for mark in marks if frame.bottom <= mark[0] <= frame.top)

    def arrange(self) -> None:
        self._knee, self._names = self._knee_of_axis(), self._fitting_names()
        values = self._height(np.append(self._weights[np.isfinite(self._weights)], 0))
        bottom, top = Frame.around(np.column_stack([values, values]), 0.07)[2:]
        left, right = self.x_range()
        widest = max((width_of(self._names[i]) for i in self._named()), default=0)
        share = min((widest + 18) / max(self.body.width - 70, 1), 0.4)  # kept for the names
        left -= (right - left) * share / (1 - share)
        label = _("weight, scaled") if self.shown.problem.is_scaled else _("weight")
        label = _("{label}, log scale").format(label=label) if self._knee else label
        self.set_frame(Frame(left, right, bottom, top), self.x_label, label)

    def draw_sweep(self, canvas: Drawing, sweep: ModelSweep) -> None:
        theme, weights, named = self.theme, self._weights, self._named()
        points = self.to_pixels(self.x_of(sweep.values), self._height(weights.T))
        zero = self.to_pixels(np.array(self.x_range()), 0)
        canvas.role("zero").line(zero, theme.rule, 1.2)
        shades = dict(zip(named, theme.runs, strict=False))
        for i in sorted(range(len(points)), key=lambda i: i in shades):
            line = canvas.role("weight", value=i)
            if i in shades:
                line.line(points[i], shades[i], 2.2)
            else:
                line.line(points[i], theme.data, 1, 0.5)
        for i, shade in shades.items():
            alive = np.flatnonzero(weights[: sweep.done, i])
            if len(alive) and alive[-1] + 1 < sweep.done:
                canvas.role("zero from", value=i).markers(
                    points[i, alive[-1] + 1], shade, 4, "ring"
                )
        if named and np.isfinite(starts := points[named, self._first]).all():
            self._draw_names(canvas, shades, starts)

    def _draw_names(self, canvas: Drawing, shades: dict[int, str], starts: Array) -> None:
        top, bottom = self.box.top + NAME_HEIGHT / 2, self.box.bottom - NAME_HEIGHT / 2
        heights = spread_out(starts[:, 1], NAME_HEIGHT, top, bottom)
        for (i, shade), (x, y), height in zip(shades.items(), starts, heights, strict=True):
            name = canvas.role("weight name", value=i)
            name.line(np.array([[x - 12, height], [x, y]]), shade, 1, 0.7)
            name.text(x - 14, height, self._names[i], shade, align=1)
