"""The loss above the best and the gradient's norm, on a logarithmic axis against time."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain.maths import latex
from gdviz.i18n import _
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.time.quantity import Ball, Curve, Dots, Lane, Level, Quantity
from gdviz.session import convergence, thinning
from gdviz.session.convergence import Measure
from gdviz.session.descriptions import format_measure
from gdviz.session.track import Track

DEEPEST = 36  # powers of ten below the start; one quick run must not flatten the others
HIGHEST, HIGHEST_IN_BLOW_UP = 4, 8  # and above it
NORM = "‖g‖"
MARGIN_BELOW, MARGIN_ABOVE = 0.07, 0.05  # as shares of the powers of ten on show


class ConvergenceQuantity(Quantity):
    """How far each run is from converging. A run that converges linearly is a straight line."""

    def title(self) -> str:
        return _("Convergence")

    @property
    def _names(self) -> list[str]:
        """The names of the measures on show. The first gets the thick line."""
        wanted = self.scene.view.convergence_of
        if wanted == "gradient" or "loss" not in convergence.measures(self.scene.track):
            return ["gradient"]
        return ["loss"] if wanted == "loss" else ["loss", "gradient"]

    def _lines(self) -> list[tuple[int, Track, str, Measure]]:
        """The lines to draw, each as (run's number, track, measure's name, measure)."""
        return [
            (index, track, name, measure)
            for index, track in self.scene.stacked
            for name, measure in convergence.measures(track).items()
            if name in self._names
        ]

    def _label(self, name: str) -> str:
        if name == "gradient":
            return latex.symbols(NORM)
        text = _("{loss} − best") if self.scene.objective.sign > 0 else _("best − {loss}")
        return text.format(loss=self.scene.problem.short_value_label)

    def readout(self) -> str:
        measures, step = convergence.measures(self.scene.track), self.scene.step
        return ", ".join(
            f"{self._label(n)}: {format_measure(measures[n], step)}" for n in self._names
        )

    def _thin_shade(self, index: int) -> str:
        return self.theme.runs[index if self.scene.comparing else 2]

    def keys(self) -> list[LegendEntry]:
        scene, theme, keys = self.scene, self.theme, []
        texts = {"loss": self._label("loss"), "gradient": _("gradient's norm ‖g‖")}
        for name, sample in zip(self._names, ("line", "thin"), strict=False):
            shade = theme.runs[0] if sample == "line" else self._thin_shade(0)
            keys.append(
                LegendEntry(texts[name], theme.muted if scene.comparing else shade, sample, name)
            )
        keys.append(
            LegendEntry(_("0, or lost in rounding"), theme.muted, "dashed", "rounding floor")
        )
        if "loss" not in convergence.measures(scene.track):
            keys.append(LegendEntry(scene.problem.no_best_text, theme.muted))
        if any((m.outlined() < -m.floor).any() for *_line, m in self._lines()):
            keys.append(LegendEntry(_("not drawn where it beats the best found"), theme.muted))
        if any(m.series.sample is not None for *_line, m in self._lines()):
            keys.append(LegendEntry(_("some steps left out"), theme.muted))
        return keys

    def lanes(self, height: float) -> list[Lane]:
        measures = [measure for *_line, measure in self._lines()]
        heights = np.concatenate([np.log10(np.maximum(m.outlined(), m.floor)) for m in measures])
        known = heights[np.isfinite(heights)] if np.isfinite(heights).any() else np.zeros(1)
        starts = np.log10([measure.series.at(0) for measure in measures])
        start = starts[np.isfinite(starts)].max(initial=known.min())
        highest = HIGHEST_IN_BLOW_UP if self.blow_up.all_diverge else HIGHEST
        high = np.ceil(min(known.max(), start + highest, 300))
        low = min(np.floor(max(known.min(), start - DEEPEST, -300)), high - 1)
        # A value of exactly 0 has no place on the axis, so it gets its own line below the rest.
        zero = low - max(1, round(0.1 * (high - low)))
        low = zero if np.isneginf(heights).any() else low
        bottom, top = low - MARGIN_BELOW * (high - low), high + MARGIN_ABOVE * (high - low)
        return [Lane(bottom, top, ", ".join(map(self._label, self._names)), True, zero=zero)]

    def levels(self, lanes: list[Lane]) -> list[Level]:
        """A dashed line at each level of rounding error that some run has reached."""
        reached = [m for *_line, m in self._lines() if (np.abs(m.outlined()) <= m.floor).any()]
        floors = sorted({_floor(measure, lanes[0]) for measure in reached})
        return [Level("rounding floor", floor, self.theme.muted, 1) for floor in floors]

    def curves(self, lanes: list[Lane]) -> list[Curve]:
        thin, main = [], []
        for index, _track, name, measure in self._lines():
            steps = measure.series.outline
            line = index, Role(name, index), steps, _heights(measure, steps, lanes[0])
            if name == self._names[0]:
                main.append(Curve(*line, self.theme.runs[index]))
            else:
                thin.append(Curve(*line, self._thin_shade(index), "plain", 1.1))
        return thin[::-1] + main

    def balls(self, lanes: list[Lane]) -> list[Ball]:
        balls = []
        for index, track, name, measure in self._lines():
            steps = thinning.up_to(measure.series.outline, self.scene.step_on(track))
            heights = _heights(measure, steps, lanes[0])
            if name == self._names[0] and not np.isnan(heights[-1]):
                balls.append(Ball(index, steps, heights, format_measure(measure, steps[-1])))
        return balls

    def marks(self, lanes: list[Lane]) -> list[Dots]:
        """A ring on each thin line at the playhead."""
        rings = []
        for index, track, name, measure in self._lines():
            if name != self._names[0]:
                now, role = np.array([self.scene.step_on(track)]), Role("gradient now", index)
                height, shade = _heights(measure, now, lanes[0]), self._thin_shade(index)
                rings.append(Dots(index, role, now, height, shade, 3.5, "ring"))
        return rings


def _floor(measure: Measure, lane: Lane) -> float:
    """The height at which the measure is only rounding error."""
    return float(np.log10(measure.floor)) if measure.floor else lane.zero


def _heights(measure: Measure, steps: Array, lane: Lane) -> Array:
    """The logarithm of the measure at these steps. What is lost in rounding lies on its floor."""
    values = measure.series.at(steps)
    return np.where(np.abs(values) <= measure.floor, _floor(measure, lane), np.log10(values))
