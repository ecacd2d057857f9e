"""The loss above the best and the gradient's norm, on a logarithmic axis against time."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart
from gdviz.session import convergence, thinning
from gdviz.session.convergence import Measure
from gdviz.session.method_descriptions import measured
from gdviz.session.track import Track

DEEPEST = 36  # powers of ten below the start; one quick run must not flatten the others
HIGHEST = 4  # and above it
NORM = "‖g‖"


class ConvergencePlot(TimeChart):
    is_log = True

    def title(self) -> str:
        return _("Convergence")

    @property
    def _names(self) -> list[str]:
        """Of the measures on show. The first gets the thick line."""
        wanted = self.shown.view.convergence_of
        if wanted == "gradient" or "loss" not in convergence.measures(self.shown.track):
            return ["gradient"]
        return ["loss"] if wanted == "loss" else ["loss", "gradient"]

    def _lines(self) -> list[tuple[int, Track, str, Measure]]:
        return [
            (index, track, name, measure)
            for index, track in self.shown.stacked
            for name, measure in convergence.measures(track).items()
            if name in self._names
        ]

    def _label(self, name: str) -> str:
        if name == "gradient":
            return NORM
        text = _("{loss} − best") if self.shown.objective.sign > 0 else _("best − {loss}")
        return text.format(loss=self.shown.problem.short_value_label)

    def readout(self) -> str:
        measures, step = convergence.measures(self.shown.track), self.shown.step
        return ", ".join(f"{self._label(n)}: {measured(measures[n], step)}" for n in self._names)

    def _thin_shade(self, index: int) -> str:
        return self.theme.runs[index if self.shown.comparing else 2]

    def keys(self) -> list[Key]:
        scene, theme, keys = self.shown, self.theme, []
        texts = {"loss": self._label("loss"), "gradient": _("gradient's norm ‖g‖")}
        for name, sample in zip(self._names, ("line", "thin"), strict=False):
            shade = theme.runs[0] if sample == "line" else self._thin_shade(0)
            keys.append(Key(texts[name], theme.muted if scene.comparing else shade, sample))
        keys.append(Key(_("0, or lost in rounding"), theme.muted, "dashed", "floor"))
        if "loss" not in convergence.measures(scene.track):
            keys.append(Key(scene.problem.no_best_text, theme.muted))
        if any((m.outlined() < -m.floor).any() for *_line, m in self._lines()):
            keys.append(Key(_("not drawn where it beats the best found"), theme.muted))
        if any(m.series.sample is not None for *_line, m in self._lines()):
            keys.append(Key(_("some steps left out"), theme.muted))
        return keys

    def arrange(self) -> None:
        measures = [measure for *_line, measure in self._lines()]
        heights = np.concatenate([np.log10(np.maximum(m.outlined(), m.floor)) for m in measures])
        known = heights[np.isfinite(heights)] if np.isfinite(heights).any() else np.zeros(1)
        starts = np.log10([measure.series.at(0) for measure in measures])
        start = starts[np.isfinite(starts)].max(initial=known.min())
        high = np.ceil(min(known.max(), start + HIGHEST, 300))
        low = min(np.floor(max(known.min(), start - DEEPEST, -300)), high - 1)
        # A value of exactly 0 has no place on the axis, so it gets a line of its own below the rest.
        self._zero = low - max(1, round(0.1 * (high - low)))
        low = self._zero if np.isneginf(heights).any() else low
        label = ", ".join(map(self._label, self._names))
        self.set_time_frame(low - 0.07 * (high - low), high + 0.05 * (high - low), label)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return ticks.logarithmic(frame.bottom, frame.top, max(room / 28, 3.5))

    def _floor(self, measure: Measure) -> float:
        return float(np.log10(measure.floor)) if measure.floor else self._zero

    def _points(self, track: Track, measure: Measure, steps: Array) -> Array:
        values = measure.series.at(steps)
        heights = np.where(np.abs(values) <= measure.floor, self._floor(measure), np.log10(values))
        return self.to_pixels(self.x_of(track, steps), heights)

    def _draw_curves(self, canvas: Drawing) -> None:
        canvas.box = self.box
        for index, track, name, measure in reversed(self._lines()):
            if name != self._names[0]:
                points = self._points(track, measure, measure.series.outline)
                canvas.role(name, index).line(points, self._thin_shade(index), 1.1)
        for index, points in self.main_lines():
            self.draw_run(canvas, index, points, role=self._names[0])

    def main_lines(self) -> list[tuple[int, Array]]:
        return [
            (index, self._points(track, measure, measure.series.outline))
            for index, track, name, measure in self._lines()
            if name == self._names[0]
        ]

    def _floor_lines(self) -> list[Array]:
        """One for each level of rounding that some run has reached."""
        reached = [m for *_line, m in self._lines() if (np.abs(m.outlined()) <= m.floor).any()]
        floors = sorted(set(map(self._floor, reached)))
        return [self.to_pixels(np.array(self.frame[:2]), floor) for floor in floors]

    def other_lines(self) -> list[Array]:
        return self._floor_lines() + [
            self._points(track, measure, measure.series.outline)
            for _index, track, name, measure in self._lines()
            if name != self._names[0]
        ]

    def draw_moment(self, canvas: Drawing) -> None:
        with canvas.within(self.box):
            for ends in self._floor_lines():
                canvas.role("floor").line(ends, self.theme.muted, 1, dashed=True)
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, track, name, measure in self._lines():
                steps = thinning.so_far(measure.series.outline, self.shown.step_on(track))
                points = self._points(track, measure, steps)
                if name != self._names[0]:
                    shade = self._thin_shade(index)
                    canvas.role("gradient now", index).markers(points[-1], shade, 3.5, "ring")
                elif not np.isnan(points[-1]).any():
                    self.draw_ball(canvas, index, points, 4.5, measured(measure, steps[-1]))
