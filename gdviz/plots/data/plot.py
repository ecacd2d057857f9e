"""The data, and the curve or the boundary that descent has fitted so far."""

from collections.abc import Hashable
from types import ModuleType

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import labels
from gdviz.plots.data import boundaries, fit_curves, scatter
from gdviz.plots.data.axes import DataAxes, fit_of
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.session.data_view import can_try_by_hand
from gdviz.session.track import Track

HANDLES = np.array([0.15, 0.85])  # where the curve's handles are, as shares of the frame's width
MOST_AVOIDED = 1000  # rows that the names of runs keep clear of


def _exact_key(track: Track) -> Hashable:
    """A value that is equal for tracks with the same exact fit.

    The scaling matters only under a penalty.
    """
    fit = fit_of(track)
    design = fit.design if fit.penalty else fit.design._replace(scaling="")
    return track.problem.data_key, design, fit.formula, fit.data.rows


class DataPlot(DataAxes):
    """The rows as a scatter plot, with each run's fit at the playhead."""

    @property
    def _fit_module(self) -> ModuleType:
        """The module that draws this kind of fit: as a boundary or as a curve."""
        return boundaries if self.has_boundary else fit_curves

    @property
    def shows_handles(self) -> bool:
        """Whether the curve has handles, by which the user can drag it."""
        is_by_hand = self.shown.view.squares and can_try_by_hand(self.fit)
        return is_by_hand and self.style.medium == "screen" and not self.shows_editing

    def title(self) -> str:
        return _("Data and fit")

    def _equation(self, params: Array) -> str:
        """The formula of a straight line or its sigmoid, with these parameters; otherwise empty."""
        if self.fit.formula or self.fit.layout.weights > 1:
            return ""
        terms = " + ".join([f"{wording.precise(params[0])}·x", *map(wording.precise, params[1:])])
        terms = terms.replace("+ −", "− ")
        return (self.fit.row_loss.prediction_formula or "{}").format(terms)

    def readout(self) -> str:
        params = self.shown.track.params_at(self.shown.step)
        if self.fit.formula:
            pairs = zip(self.shown.problem.symbols(), params, strict=True)
            return wording.listed([f"{name} = {wording.number(value, 4)}" for name, value in pairs])
        equation = self._equation(params)
        return equation and f"ŷ = {equation}"

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        shade = theme.runs[scene.study.focus]
        has_one_line = not (scene.comparing or self.has_lanes)
        keys = [LegendEntry(_("descent"), shade, "line", "fit")] if has_one_line else []
        if scene.view.exact_fit and scene.objective.exact:
            equation = self._equation(scene.exact_params) if self.style.titled else ""
            text = _("best found") if self.fit.formula else f"{_('exact')} {equation}".strip()
            if len(set(map(_exact_key, scene.tracks))) > 1:
                text = self.shown.with_run_label(text)
            keys.append(LegendEntry(text, theme.ink, "dashed", "exact"))
        keys += [*scatter.keys(self), *self._fit_module.keys(self)]
        if self.shows_editing:
            keys.append(LegendEntry(_("right-click deletes a point"), theme.muted))
        if scene.view.fan and not scene.comparing:
            keys.append(LegendEntry(_("earlier"), shade, "thin", "earlier fit"))
        if hidden := len(scene.tracks) - len(scene.sharing("data_key")):
            text = _("{count} on other data, not drawn").format(count=hidden)
            keys.append(LegendEntry(text, theme.muted))
        if hidden := len(scene.sharing("data_key")) - len(self._fit_module.tracks_drawn(self)):
            text = _("{count} of another kind of model, not drawn").format(count=hidden)
            keys.append(LegendEntry(text, theme.muted))
        return sorted(keys, key=lambda key: not key.sample)  # notes come last

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.fit.split, self.has_classes, *self.features

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        if not self.data.rows:
            centre = self.box.centre
            canvas.role("hint").text(
                centre.x, centre.y, _("Click to add points"), self.theme.muted, 0.5, 16
            )
        elif not self.has_classes:
            scatter.draw_rows(self, canvas)

    def _draw_rows_on_top(self, canvas: Drawing) -> None:
        with canvas.within(self.box):
            scatter.draw_rows(self, canvas)

    def draw_moment(self, canvas: Drawing) -> None:
        if not self.data.rows:
            return
        with canvas.within(self.box):
            self._fit_module.draw_behind(self, canvas)
            if self.has_classes:
                scatter.draw_mistakes(self, canvas)
        if self.has_classes:
            canvas.cached_layer("rows", self.ground_key(), self._draw_rows_on_top)
        with canvas.within(self.box):
            scatter.draw_batch(self, canvas)
            lines = self._fit_module.draw_fits(self, canvas)
            if self.shown.comparing:
                self._name_runs(canvas, lines)
            if self.shows_handles:
                self._draw_handles(canvas)
        if self.has_classes:
            scatter.draw_accuracy(self, canvas)

    def _name_runs(self, canvas: Drawing, lines: dict[int, Array]) -> None:
        """Tag each run's line, clear of the rows and of other labels."""
        room, reach = labels.Occupancy(self.box), self.radius * np.array([[1, 1], [1, -1]])
        for data in self.all_data:
            points = self.points(data, scatter.spread_rows(data.rows, MOST_AVOIDED))
            room.take_points(points[:, None] + np.vstack([reach, -reach, [0, 0]]))
        for place in self._arrow_labels:  # the words beside a fit that is off the plot
            centre, size = place.centre, np.array([place.width, place.height])
            room.take_around(np.array([centre.x, centre.y]), size / 2)
        labels.draw_tags(canvas, labels.tags_for(lines, self.shown.labels, room, around=0.9))

    def _draw_handles(self, canvas: Drawing) -> None:
        scene, xs = self.shown, self.frame.left + HANDLES * self.frame.size[0]
        handles = self.to_pixels(xs, self.predict(scene.track, scene.track.path[scene.step], xs))
        canvas.role("handles").markers(handles, self.theme.runs[scene.study.focus], 7, halo=True)
