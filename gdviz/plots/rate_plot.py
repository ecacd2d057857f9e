"""The rate against time: as set, as a line search found it, and as a rule adapted it."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import geometry, ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.theme import SHAPES
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart
from gdviz.session import method_view, rate_history
from gdviz.teaching import notation
from gdviz.teaching.wording import number

MOST_PARAMETERS = 6
JUMP = 0.2  # of the rate
SUDDEN = 2  # times the changes just before and after
DEEPEST = 9  # powers of ten


class Line(NamedTuple):
    run: int
    kind: str
    column: int  # for an effective rate, its parameter
    updates: Array
    values: Array


class RatePlot(TimeChart):
    def title(self) -> str:
        return _("Rate")

    def _lines(self) -> list[Line]:
        """Compared runs show what each step really used, and the current one its parameters' too."""
        scene, lines = self.shown, []
        for index, run in enumerate(scene.runs):
            history = rate_history.history(run)
            for kind, (updates, values) in history.items():
                is_detail = kind == "effective" or (kind == "set" and "searched" in history)
                if is_detail and index != scene.study.focus:
                    continue
                for column, series in enumerate(values.T[:MOST_PARAMETERS]):
                    lines.append(Line(index, kind, column, updates, series))
        return lines

    def _is_main(self, line: Line) -> bool:
        kinds = rate_history.kinds(self.shown.runs[line.run])
        return line.kind == ("searched" if "searched" in kinds else "set")

    def _shade(self, line: Line) -> str:
        if self.shown.comparing or self._is_main(line):
            return self.theme.runs[line.run]
        return self.theme.runs[1 + line.column] if line.kind == "effective" else self.theme.muted

    def _now(self, line: Line) -> tuple[int, float]:
        """The update at the playhead, and the line's value there."""
        run = self.shown.runs[line.run]
        update = min(self.shown.step_of(run), run.steps - 1)
        if (at := np.searchsorted(line.updates, update)) < len(line.updates) and line.updates[
            at
        ] == update:
            return update, line.values[at]
        return update, rate_history.rates_at(run, line.kind, np.array([update]))[0, line.column]

    def readout(self) -> str:
        for line in self._lines():
            if line.run == self.shown.study.focus and self._is_main(line):
                step, rate = self._now(line)
                return _("{loss} at step {step:,}").format(loss=number(rate, 4), step=step)
        return ""

    def keys(self) -> list[Key]:
        scene, theme, keys, lines = self.shown, self.theme, [], self._lines()
        symbols = scene.problem.symbols(scaled=True)
        for line in (line for line in lines if line.run == scene.study.focus):
            if line.kind == "effective":
                text = _("effective, for {symbol}").format(symbol=symbols[line.column])
                keys.append(Key(text, self._shade(line), f"thin+{SHAPES[1 + line.column]}"))
            elif not self._is_main(line):
                text = _("limit η") if method_view.has_exact_search(scene) else _("first trial η")
                keys.append(Key(notation.spelt(text), self._shade(line), "dashed"))
            elif not scene.comparing:
                text = (
                    notation.spelt(_("rate η"))
                    if line.kind == "set"
                    else _("length t found by the search")
                )
                keys.append(Key(text, self._shade(line), "line"))
        if any(len(rate_history.changes(run).updates) for run in scene.runs):
            keys.append(Key(_("changed from here"), theme.ink, "diamond", "change"))
        if "effective" in rate_history.kinds(scene.run) and len(symbols) > MOST_PARAMETERS:
            text = _("the first {count} parameters").format(count=MOST_PARAMETERS)
            keys.append(Key(text, theme.muted))
        if any(line.kind == "searched" and not line.values.all() for line in lines):
            keys.append(Key(_("not drawn where t = 0"), theme.muted))
        if any(line.kind != "set" and (np.diff(line.updates) > 1).any() for line in lines):
            keys.append(Key(_("some steps left out"), theme.muted))
        return keys

    def arrange(self) -> None:
        lines, runs = self._lines(), self.shown.runs
        values = np.concatenate([np.empty(0), *(line.values for line in lines)])
        values = values[np.isfinite(values) & (values > 0)].clip(1e-300, 1e300)
        values = values if len(values) else np.ones(1)
        stated = [rate for run in runs for rate in rate_history.stated(run)]
        self.is_log = any(line.kind != "set" for line in lines) or max(stated) > 20 * min(stated)
        if not self.is_log:
            self.set_time_frame(-0.04 * values.max(), 1.12 * values.max(), _("rate"))
            return
        low, usual, high = np.quantile(np.log10(values), [0, 0.5, 1])
        low, high = max(low, usual - DEEPEST), min(high, usual + DEEPEST)
        margin = max(0.08 * (high - low), 0.5 - (high - low) / 2)
        self.set_time_frame(
            low - margin, high + margin, _("{label}, log scale").format(label=_("rate"))
        )

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        make = ticks.logarithmic if self.is_log else ticks.linear
        return make(frame.bottom, frame.top, max(room / 28, 3.5))

    def _points(self, run: int, steps: Array, values: Array) -> Array:
        heights = np.log10(np.where(values > 0, values, np.nan)) if self.is_log else values
        return self.to_pixels(self.x_of(self.shown.tracks[run], steps), heights)

    def _stairs(self, line: Line) -> Array:
        """A rate holds from its step to the next. A steady rise or fall is drawn without stairs."""
        changes = np.abs(np.diff(line.values))
        is_jump = changes > JUMP * line.values[:-1]
        if line.kind == "set":
            beside = np.pad(changes, 1)
            is_jump &= changes > SUDDEN * np.maximum(beside[:-2], beside[2:])
        is_jump = np.append(is_jump, True)
        steps = np.column_stack([line.updates, line.updates + is_jump]).ravel()
        return self._points(line.run, steps, line.values.repeat(2))

    def main_lines(self) -> list[tuple[int, Array]]:
        return [(line.run, self._stairs(line)) for line in self._lines() if self._is_main(line)]

    def _draw_curves(self, canvas: Drawing) -> None:
        canvas.box = self.box
        for line in self._lines():
            shade, drawing = self._shade(line), canvas.role(line.kind, line.run, line.column)
            if self._is_main(line):
                self.draw_run(canvas, line.run, self._stairs(line), role=line.kind)
            elif line.kind == "set":
                drawing.line(self._stairs(line), shade, 1.2, dashed=True)
            else:
                points = self._points(line.run, line.updates, line.values)
                drawing.line(points, shade, 1.3)
                badges = geometry.evenly_along(points, 70, 0.3 + line.column / 8)
                drawing.markers(badges, shade, 3, SHAPES[1 + line.column])

    def draw_moment(self, canvas: Drawing) -> None:
        self.reveal(canvas, self._draw_curves)
        with canvas.within(self.box):
            for index, run in enumerate(self.shown.runs):
                updates, rates = rate_history.changes(run)
                if len(updates):
                    places = self._points(index, updates, rates[:, 0])
                    canvas.role("change", index).markers(places, self.theme.ink, 4.5, "diamond")
            for line in self._lines():
                update, rate = self._now(line)
                here = self._points(line.run, np.array([update]), np.array([rate]))
                if self._is_main(line) and np.isfinite(here).all():
                    self.draw_ball(canvas, line.run, here, 4.5, number(rate))
                elif line.kind == "effective":
                    drawing = canvas.role("effective now", line.run, line.column)
                    drawing.markers(here, self._shade(line), 3.5, "ring")
