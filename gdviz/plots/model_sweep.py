"""The exact fit's losses, or its weights, against a penalty, the degree or the number of rows."""

from collections.abc import Hashable
from math import ceil

import numpy as np

from gdviz.advice.model_sweep import ModelSweep
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.explain.maths import latex
from gdviz.i18n import N_, _
from gdviz.plots import axes, off_scale
from gdviz.plots.axes import Frame, Ticks
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import inside
from gdviz.plots.labels import dots_along, legible
from gdviz.plots.legend import LegendEntry
from gdviz.plots.text import width_of
from gdviz.plots.time.loss import LossScale
from gdviz.session.catalogue import PENALTIES, SWEPT

TITLES = {
    "l2": N_("Loss at each L2 penalty"),
    "l1": N_("Loss at each L1 penalty"),
    "degree": N_("Loss at each degree"),
    "rows": N_("Loss as rows are added"),
}
HEADROOM = 30  # times the losses that matter; an overfit's held-out loss has no bound

NAME_HEIGHT = 14
WIDEST_NAME = 120  # pixels

NEGLIGIBLE_LOSS = 1e-7  # of the highest loss shown; a logarithmic axis makes no room for less


class SweepChart(Chart):
    """The base class of charts whose x axis is a swept value, such as a penalty or the degree."""

    @property
    def over(self) -> str:
        """The name of what is swept: "l2", "l1", "degree" or "rows"."""
        over = self.shown.swept_by(self.name)
        assert over
        return over

    @property
    def _marks_value_in_use(self) -> bool:
        """Whether a line marks the run's own value. A penalty of 0 has no place on the axis."""
        if self.over in PENALTIES:
            return bool(self.shown.value_in_use(self.over))
        return self.over == "degree"

    @property
    def is_log_across(self) -> bool:
        return self.over in PENALTIES

    @property
    def sweep(self) -> ModelSweep | None:
        return self.shown.model_sweep(self.name)

    def x_of(self, values: Array | float) -> Array:
        """The positions of swept values on the x axis, which is logarithmic for a penalty."""
        return self._place(np.asarray(values, dtype=float))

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
        return _(SWEPT[self.over]).replace("λ", latex.symbols("λ"))

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self.sweep:
            return []
        left, right = frame[:2] if self.limits else self.x_range()
        room *= (right - left) / frame.size[0]
        if self.over in PENALTIES:
            return axes.logarithmic(left, right, room / 45)
        return axes.linear(left, right, room / 40, 1)

    def shared_keys(self) -> list[LegendEntry]:
        """The legend's entries that every chart of a sweep has."""
        scene, theme, sweep = self.shown, self.theme, self.sweep
        value = scene.value_in_use(self.over)
        text = _("this run: {value}").format(value=wording.number(value))
        keys = (
            [LegendEntry(text, theme.ink, "dashed", "in use")] if self._marks_value_in_use else []
        )
        keys.append(
            LegendEntry(self.shown.with_run_label(_("exact fits, not descent")), theme.muted)
        )
        if sweep and self.over in PENALTIES and sweep.scaling != scene.problem.scaling:
            keys.append(LegendEntry(_("on centred features"), theme.muted))
        if sweep and np.isnan(sweep.training_loss[: sweep.done]).any():
            keys.append(LegendEntry(_("gaps: no optimum"), theme.muted))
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
        if self.sweep and self._marks_value_in_use:
            with canvas.within(self.box):
                ends = self.to_pixels(self.x_of(value), np.array(self.frame[2:]))
                canvas.role("in use").line(ends, self.theme.ink, 1.3, dashed=True)


class ModelSweepPlot(SweepChart):
    """The training and held-out loss of the exact fit at each swept value."""

    labelled_roles = ("training", "held out", "best value", "in use")

    def title(self) -> str:
        return _(TITLES[self.over])

    def keys(self) -> list[LegendEntry]:
        theme, sweep, fit = self.theme, self.sweep, self.shown.objective.fit
        assert fit
        is_penalised = fit.penalty or self.over in ("l2", "l1")
        text = _("training, without the penalty") if is_penalised else _("training")
        keys = [LegendEntry(text, theme.runs[0], "line", "training")]
        if fit.held_out:
            keys.append(LegendEntry(_("held out"), theme.runs[1], "line+ring", "held out"))
        if sweep and sweep.best is not None and self.over != "rows":
            text = _("best: {value}")
            if sweep.is_lowest_at_an_end:
                text = _("lowest at the sweep's end: {value}")
            text = text.format(value=wording.number(sweep.values[sweep.best], 2))
            keys.append(LegendEntry(text, theme.ink, "diamond", "best value"))
        keys += self.shared_keys()
        if not fit.held_out:
            keys.append(LegendEntry(_("hold out rows to see overfitting"), theme.muted))
        return keys

    def _scale(self) -> LossScale:
        """The y axis that holds the sweep's losses, apart from extreme ones."""
        sweep, label = self.sweep, self.shown.problem.value_label
        if not sweep or not np.isfinite(sweep.training_loss).any():
            return LossScale(False, 0.0, 1.0, label)
        losses, typical = sweep.training_loss, np.nanmax(sweep.training_loss)
        if sweep.held_out_loss is not None and sweep.best is not None:
            losses = np.append(losses, sweep.held_out_loss)
            typical = max(typical, sweep.held_out_loss[sweep.best])
        losses = losses[np.isfinite(losses)]
        is_nearly_held = losses.max() < 10 * HEADROOM * typical
        high = losses.max() if is_nearly_held else HEADROOM * typical
        if not (self.shown.view.log_loss and high > 0):
            high = min(high, 4 * typical) or 1.0
            return LossScale(False, -0.04 * high, 1.08 * high, label)
        # An exact fit to as many rows as it has parameters leaves only rounding.
        low = losses.min(where=losses > NEGLIGIBLE_LOSS * high, initial=high)
        low, high = np.log10([low, high])
        margin = max(0.08 * (high - low), 0.02)
        return LossScale(True, low - margin, high + margin, label)

    def arrange(self) -> None:
        scale = self.loss_scale = self._scale()
        self.is_log = scale.is_log
        self.set_frame(Frame(*self.x_range(), scale.bottom, scale.top), self.x_label, scale.label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return axes.vertical(frame.bottom, frame.top, room, self.is_log) if self.sweep else []

    def draw_sweep(self, canvas: Drawing, sweep: ModelSweep) -> None:
        theme, xs, place = self.theme, self.x_of(sweep.values), self.loss_scale.place
        points = self.to_pixels(xs, place(sweep.training_loss))
        canvas.role("training").line(points, theme.runs[0], 2.2)
        canvas.role("training").markers(points, theme.runs[0], 2.4)
        if sweep.held_out_loss is None:
            return
        points = self.to_pixels(xs, place(sweep.held_out_loss))
        canvas.role("held out").line(points, theme.runs[1], 2.2)
        canvas.role("held out").markers(
            points[inside(points, self.box, 0)], theme.runs[1], 2.8, "ring"
        )
        pointers = canvas.role("held out off scale")
        if above := off_scale.draw_pointers(pointers, points, theme.runs[1])[0]:
            text = _("{count} above the plot").format(count=above)
            shade = legible(theme.runs[1], theme)
            on_line = dots_along(points, self.box)
            off_scale.draw_count(pointers, text, shade, points, on_line, at_top=True)
        if sweep.best is not None and self.over != "rows":
            canvas.role("best value").markers(
                points[sweep.best], theme.ink, 4.5, "diamond", halo=True
            )


def spread_out(wanted: Array, gap: float, low: float, high: float) -> Array:
    """Move labels apart: places near the wanted ones, in order, a gap apart and within limits."""
    order = np.argsort(wanted)
    gaps = gap * np.arange(len(wanted))
    packed = wanted[order] - gaps
    pushed_on, pushed_back = np.maximum.accumulate(packed), np.minimum.accumulate(packed[::-1])
    places = np.empty(len(wanted))
    places[order] = ((pushed_on + pushed_back[::-1]) / 2).clip(low, high - gaps[-1]) + gaps
    return places


class CoefficientsPlot(SweepChart):
    """The regularisation path: each weight of the exact fit against the penalty."""

    def title(self) -> str:
        return _("Weights at each penalty")

    @property
    def _weights(self) -> Array:
        """The weights, with a row for each swept value and a column for each weight."""
        sweep = self.sweep
        return sweep.weights if sweep and sweep.weights is not None else np.full((1, 0), np.nan)

    @property
    def _first_solved(self) -> int:
        """The index of the weakest penalty that has a fit."""
        return int(np.isfinite(self._weights).all(axis=1).argmax())

    def _named_weights(self) -> list[int]:
        """The indices of the largest weights, which get a name and a colour of their own."""
        sizes = np.nan_to_num(np.abs(self._weights[self._first_solved]))
        return sorted(np.argsort(-sizes, kind="stable")[: len(self.theme.runs) - 1].tolist())

    def keys(self) -> list[LegendEntry]:
        theme, keys = self.theme, []
        if self.over == "l1":
            keys.append(LegendEntry(_("exactly 0 from here"), theme.ink, "ring", "zero from"))
        if unnamed := self._weights.shape[1] - len(self._named_weights()):
            text = _("{count} more").format(count=unnamed)
            keys.append(LegendEntry(text, theme.data, "thin", "weight"))
        return keys + self.shared_keys()

    def _fitting_names(self) -> list[str]:
        """The names of the weights, in their short form if any that is shown would be too wide."""
        names = self.shown.problem.weight_names()
        is_too_wide = any(width_of(names[i]) > WIDEST_NAME for i in self._named_weights())
        return self.shown.problem.weight_names(short=True) if is_too_wide else names

    def _knee_of_axis(self) -> float | None:
        """The size beyond which the y axis is logarithmic, or None if it is linear throughout.

        It is needed where a weak penalty lets the weights explode.
        """
        sizes = np.nan_to_num(np.abs(self._weights)).max(axis=1, initial=0)
        typical = sizes[len(sizes) // 2]
        return 10 ** np.floor(np.log10(typical)) if 0 < 10 * typical < sizes.max() else None

    def _height(self, y: Array | float) -> Array:
        return np.asarray(np.arcsinh(2 * y / self._knee) if self._knee else y)

    def _value_at_height(self, height: Array) -> Array:
        return np.asarray(np.sinh(height) * self._knee / 2 if self._knee else height)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self._knee:
            return super().y_ticks(frame, room) if self.sweep else []
        first = round(np.log10(self._knee))
        every = ceil(8 * frame.size[1] / room)  # powers of ten, so that labels keep apart
        marks = [(0.0, "0")]
        for power in range(first + every - 1, first + 20, every):
            height, text = float(self._height(np.array(10.0**power))), axes.power_of_ten(power)
            marks += [(height, text), (-height, f"−{text}")]
        return sorted(mark for mark in marks if frame.bottom <= mark[0] <= frame.top)

    def arrange(self) -> None:
        self._knee, self._names = self._knee_of_axis(), self._fitting_names()
        values = self._height(np.append(self._weights[np.isfinite(self._weights)], 0))
        bottom, top = Frame.around(np.column_stack([values, values]), 0.07)[2:]
        left, right = self.x_range()
        widest = max((width_of(self._names[i]) for i in self._named_weights()), default=0)
        share = min((widest + 18) / max(self.body.width - 70, 1), 0.4)  # kept for the names
        left -= (right - left) * share / (1 - share)
        label = _("weight, scaled") if self.shown.problem.is_scaled else _("weight")
        label = _("{label}, log scale").format(label=label) if self._knee else label
        self.set_frame(Frame(left, right, bottom, top), self.x_label, label)

    def draw_sweep(self, canvas: Drawing, sweep: ModelSweep) -> None:
        theme, weights, named = self.theme, self._weights, self._named_weights()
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
            nonzero = np.flatnonzero(weights[: sweep.done, i])
            if len(nonzero) and nonzero[-1] + 1 < sweep.done:
                canvas.role("zero from", value=i).markers(
                    points[i, nonzero[-1] + 1], shade, 4, "ring"
                )
        if named and np.isfinite(starts := points[named, self._first_solved]).all():
            self._draw_names(canvas, shades, starts)

    def _draw_names(self, canvas: Drawing, shades: dict[int, str], starts: Array) -> None:
        top, bottom = self.box.top + NAME_HEIGHT / 2, self.box.bottom - NAME_HEIGHT / 2
        heights = spread_out(starts[:, 1], NAME_HEIGHT, top, bottom)
        for (i, shade), (x, y), height in zip(shades.items(), starts, heights, strict=True):
            name = canvas.role("weight name", value=i)
            name.line(np.array([[x - 12, height], [x, y]]), shade, 1, 0.7)
            name.text(x - 14, height, self._names[i], shade, align=1)
