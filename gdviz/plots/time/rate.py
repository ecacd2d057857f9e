"""The rate against time: as set, as a line search found it, and as a rule adapted it."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import notation
from gdviz.explain.wording import number
from gdviz.i18n import _
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.theme import SHAPES
from gdviz.plots.time.quantity import Badges, Ball, Curve, Dots, Lane, Quantity
from gdviz.session import method_view, rate_history

MOST_PARAMETERS = 6  # that have their effective rate drawn
JUMP = 0.2  # a change by this share of the rate is drawn as a stair
SUDDEN = 2  # a set rate must also change by this many times as much as just before and after
DEEPEST = 9  # the powers of ten on show, to each side of the usual rate
WIDE_RANGE = 20  # a ratio of set rates, above which the axis is logarithmic


class Line(NamedTuple):
    """One series of rates of one run."""

    run: int
    kind: str  # "set", "searched" or "effective"
    column: int  # for an effective rate, its parameter
    updates: Array
    values: Array


class RateQuantity(Quantity):
    """The learning rate of each run and, for an adaptive rule, that of each parameter."""

    blows_up = False

    def title(self) -> str:
        return _("Rate")

    def _lines(self) -> list[Line]:
        """The series to draw.

        Every run shows the rate that its steps really used. The current run also shows its
        parameters' effective rates, and the set rate of a line search.
        """
        scene, lines = self.scene, []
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
        """Whether this is the rate that the steps used.

        That is the searched one if there is one, and otherwise the set one.
        """
        kinds = rate_history.kinds(self.scene.runs[line.run])
        return line.kind == ("searched" if "searched" in kinds else "set")

    def _shade(self, line: Line) -> str:
        if self.scene.comparing or self._is_main(line):
            return self.theme.runs[line.run]
        return self.theme.runs[1 + line.column] if line.kind == "effective" else self.theme.muted

    def readout(self) -> str:
        for line in self._lines():
            if line.run == self.scene.study.focus and self._is_main(line):
                step, rate = self._at_playhead(line)
                return _("{loss} at step {step:,}").format(
                    loss=number(rate, 3 if self.is_figure else 4), step=step
                )
        return ""

    def keys(self) -> list[LegendEntry]:
        scene, theme, keys, lines = self.scene, self.theme, [], self._lines()
        symbols = scene.problem.symbols(scaled=True)
        for line in (line for line in lines if line.run == scene.study.focus):
            if line.kind == "effective":
                text = _("effective, for {symbol}").format(symbol=symbols[line.column])
                keys.append(
                    LegendEntry(
                        text,
                        self._shade(line),
                        f"thin+{SHAPES[1 + line.column]}",
                        line.kind,
                        value=line.column,
                    )
                )
            elif not self._is_main(line):
                text = _("limit η") if method_view.has_exact_search(scene) else _("first trial η")
                keys.append(
                    LegendEntry(notation.respell(text), self._shade(line), "dashed", line.kind)
                )
            elif not scene.comparing:
                text = (
                    notation.respell(_("rate η"))
                    if line.kind == "set"
                    else _("length t found by the search")
                )
                keys.append(LegendEntry(text, self._shade(line), "line", line.kind))
        if any(len(rate_history.changes(run).updates) for run in scene.runs):
            keys.append(LegendEntry(_("changed from here"), theme.ink, "diamond", "change"))
        if "effective" in rate_history.kinds(scene.run) and len(symbols) > MOST_PARAMETERS:
            text = _("the first {count} parameters").format(count=MOST_PARAMETERS)
            keys.append(LegendEntry(text, theme.muted))
        if any(line.kind == "searched" and not line.values.all() for line in lines):
            keys.append(LegendEntry(_("not drawn where t = 0"), theme.muted))
        if any(line.kind != "set" and (np.diff(line.updates) > 1).any() for line in lines):
            keys.append(LegendEntry(_("some steps left out"), theme.muted))
        return keys

    def _at_playhead(self, line: Line) -> tuple[int, float]:
        """The update at the playhead, and the line's value there."""
        run = self.scene.runs[line.run]
        update = min(self.scene.step_of(run), run.steps - 1)
        at = np.searchsorted(line.updates, update)
        if at < len(line.updates) and line.updates[at] == update:
            return update, line.values[at]
        return update, rate_history.rates_at(run, line.kind, np.array([update]))[0, line.column]

    def lanes(self, height: float) -> list[Lane]:
        lines = self._lines()
        values = np.concatenate([np.empty(0), *(line.values for line in lines)])
        values = values[np.isfinite(values) & (values > 0)].clip(1e-300, 1e300)
        values = values if len(values) else np.ones(1)
        stated = [rate for run in self.scene.runs for rate in rate_history.stated_rates(run)]
        if all(line.kind == "set" for line in lines) and max(stated) <= WIDE_RANGE * min(stated):
            return [Lane(-0.04 * values.max(), 1.12 * values.max(), _("rate"))]
        low, usual, high = np.quantile(np.log10(values), [0, 0.5, 1])
        low, high = max(low, usual - DEEPEST), min(high, usual + DEEPEST)
        margin = max(0.08 * (high - low), 0.5 - (high - low) / 2)
        label = _("{label}, log scale").format(label=_("rate"))
        return [Lane(low - margin, high + margin, label, is_log=True)]

    def curves(self, lanes: list[Lane]) -> list[Curve]:
        curves = []
        for line in self._lines():
            if line.kind == "effective":
                steps, values = line.updates, line.values
            else:
                steps, values = _stairs(line)
            role = Role(line.kind, line.run, line.column)
            curve = Curve(line.run, role, steps, _heights(values, lanes[0]), self._shade(line))
            curve = curve._replace(is_stairs=line.kind != "effective")
            if line.kind == "effective":
                badges = Badges(SHAPES[1 + line.column], 70, 0.3 + line.column / 8)
                curve = curve._replace(style="plain", width=1.3, badges=badges)
            elif not self._is_main(line):
                curve = curve._replace(style="dashed", width=1.2)
            curves.append(curve)
        return curves

    def balls(self, lanes: list[Lane]) -> list[Ball]:
        balls = []
        for line in filter(self._is_main, self._lines()):
            update, rate = self._at_playhead(line)
            if np.isfinite(heights := _heights(np.array([rate]), lanes[0])).all():
                balls.append(Ball(line.run, np.array([update]), heights, number(rate)))
        return balls

    def marks(self, lanes: list[Lane]) -> list[Dots]:
        """A diamond where the user changed the rate, and a ring on each effective rate."""
        marks = []
        for index, run in enumerate(self.scene.runs):
            updates, rates = rate_history.changes(run)
            role, heights = Role("change", index), _heights(rates[:, 0], lanes[0])
            marks.append(Dots(index, role, updates, heights, self.theme.ink, 4.5, "diamond"))
        for line in (line for line in self._lines() if line.kind == "effective"):
            (update, rate), role = (
                self._at_playhead(line),
                Role("effective now", line.run, line.column),
            )
            height = _heights(np.array(rate), lanes[0])
            marks.append(Dots(line.run, role, update, height, self._shade(line), 3.5, "ring"))
        return marks


def _heights(rates: Array, lane: Lane) -> Array:
    """The heights of these rates in the lane. On a logarithmic axis, a rate of 0 is a gap."""
    return np.log10(np.where(rates > 0, rates, np.nan)) if lane.is_log else rates


def _stairs(line: Line) -> tuple[Array, Array]:
    """The steps and values at the corners of a line that is drawn as a staircase.

    A rate holds until the next step, unless it changes steadily.
    """
    changes = np.abs(np.diff(line.values))
    is_jump = changes > JUMP * line.values[:-1]
    if line.kind == "set":
        beside = np.pad(changes, 1)
        is_jump &= changes > SUDDEN * np.maximum(beside[:-2], beside[2:])
    is_jump = np.append(is_jump, True)
    return np.column_stack([line.updates, line.updates + is_jump]).ravel(), line.values.repeat(2)
