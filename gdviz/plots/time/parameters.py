"""The parameters against time. Each has its own lane, as their sizes can differ a thousandfold."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots.axes import Frame
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.surface.landmarks import landmarks
from gdviz.plots.time.quantity import Ball, Curve, Lane, Level, Quantity
from gdviz.session.track import Track

LOWEST_LANE = 55  # pixels; without room for all, only the two parameters on the map are shown

WIDEST_SWING = 12  # times a lane's usual range; room for more of a blow-up would flatten its start
ROUND_CONDITION = 1.01  # a bowl with a lower condition number counts as round


def _values_to_hold(track: Track) -> Array:
    """The values that the lanes should hold, in the data's own units."""
    marks, curvature = landmarks(track), track.objective.curvature
    start, best = marks[:2]
    if track.objective.fit and track.objective.fit.formula:
        # A path along a bent valley can pass the best by as much as it began short of it.
        marks = np.vstack([marks, best + (best - start)])
    elif track.problem.is_scaled and curvature and curvature.condition < ROUND_CONDITION:
        # In a round bowl a path has no turns, and made-up ones can be huge in the data's units.
        marks = marks[:2]
    return track.objective.to_data_units(marks)


class ParametersQuantity(Quantity):
    """The parameters of each run, in the data's own units."""

    def title(self) -> str:
        return _("Parameters")

    def readout(self) -> str:
        track = self.scene.track
        if track.objective.size > 3:
            return ""
        values = track.params_at(self.scene.step)
        pairs = zip(track.problem.symbols(), values, strict=True)
        write = wording.number if self.is_figure else wording.precise
        return "   ".join(f"{symbol} = {write(value)}" for symbol, value in pairs)

    def _tracks(self) -> list[tuple[int, Track]]:
        """The tracks with the same parameters as the current run, with their numbers.

        Their scaling may differ, since they are drawn in the data's own units.
        """
        return self.scene.sharing("names")

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.scene, self.theme
        is_obvious = scene.comparing or self.is_figure
        keys = [] if is_obvious else [LegendEntry(_("descent"), theme.runs[0], "line", "path")]
        text = _("best in the domain") if scene.objective.domain is not None else _("exact")
        if scene.objective.fit and scene.objective.fit.formula:
            text = _("best found")
        if not all(
            np.allclose(track.goal, scene.track.goal, atol=0) for _index, track in self._tracks()
        ):
            text = self.scene.with_run_label(text)
        keys.append(LegendEntry(text, theme.ink, "dashed", "exact"))
        if scene.problem.is_separable:
            keys.append(
                LegendEntry(
                    self.scene.with_run_label(_("separable: the weights grow for ever")),
                    theme.muted,
                )
            )
        if hidden := len(scene.tracks) - len(self._tracks()):
            text = _("{count} with other parameters, not drawn").format(count=hidden)
            keys.append(LegendEntry(text, theme.muted))
        if scene.problem.is_scaled:
            keys.append(LegendEntry(_("in the data's own units"), theme.muted))
        return keys

    def lanes(self, height: float) -> list[Lane]:
        scene, domain, size = self.scene, self.scene.objective.domain, self.scene.objective.size
        shown = range(size) if size <= height // LOWEST_LANE else dict.fromkeys(scene.pair)
        values = np.concatenate([_values_to_hold(track) for _index, track in self._tracks()])
        for _index, track in self._tracks():
            if track.problem.has_no_optimum:  # nothing but the run says how far its weights get
                values = np.vstack([values, track.params_at(-1)])
        values, margin = (values, 0.3) if domain is None else (domain.T, 0.06)
        if self.blow_up.all_diverge:
            drawn = [track for _index, track in self._tracks()]
            first = [
                track.params_at(steps) for track, steps in self.first_steps() if track in drawn
            ]
            swings = np.vstack([values, *first])
            is_near = np.abs(swings - values.mean(axis=0)) <= WIDEST_SWING * np.ptp(values, axis=0)
            values, margin = swings[is_near.all(axis=1)], 0.3
        symbols = scene.problem.symbols()
        return [
            Lane(*Frame.around(values[:, [i, i]], margin)[:2], symbols[i], parameter=i)
            for i in shown
        ]

    def levels(self, lanes: list[Lane]) -> list[Level]:
        best = self.scene.exact_params[_parameters(lanes)].tolist()
        return [
            Level("exact", value, self.theme.ink, lane=lane)
            for lane, value in enumerate(best)
            if np.isfinite(value)
        ]

    def curves(self, lanes: list[Lane]) -> list[Curve]:
        curves = []
        for lane, parameter in enumerate(_parameters(lanes)):
            for index, track in self._tracks():
                steps, shade = track.parameters[parameter].outline, self.theme.runs[index]
                values = track.params_at(steps)[:, parameter]
                curves.append(Curve(index, Role("path"), steps, values, shade, "trail", lane=lane))
        return curves

    def balls(self, lanes: list[Lane]) -> list[Ball]:
        balls = []
        for index, track in self._tracks():
            step = self.scene.step_on(track)
            for lane, value in enumerate(track.params_at(step)[_parameters(lanes)]):
                # It can leap from side to side, so an arrow says where it is, not where it left.
                way = np.array([(lanes[lane].bottom + lanes[lane].top) / 2, value])
                balls.append(Ball(index, np.array([step, step]), way, wording.number(value), lane))
        return balls


def _parameters(lanes: list[Lane]) -> list[int]:
    """The index of the parameter that each lane shows."""
    return [lane.parameter for lane in lanes if lane.parameter is not None]
