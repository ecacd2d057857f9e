"""The data, and the curve or the boundary that descent has fitted so far."""

from collections.abc import Hashable
from functools import partial
from types import ModuleType

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import geometry, labels
from gdviz.plots.contouring import tracer_of
from gdviz.plots.data import boundaries, fit_curves, scatter
from gdviz.plots.data.axes import DataAxes, fit_of
from gdviz.plots.data.boundaries import GRID
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.reference_curves import POINTS
from gdviz.session.annotations import ReferenceCurve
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

    labelled_roles = ("exact",)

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
        layout = self.fit.layout
        if self.fit.formula or layout.weights > 1 or layout.outputs > 1:
            return ""
        terms = " + ".join(
            self._written(value) + ("·x" if i < layout.weights else "")
            for i, value in enumerate(params)
        ).replace("+ −", "− ")
        return (self.fit.row_loss.prediction_formula or "{}").format(terms)

    def _written(self, value: float) -> str:
        """One of a line's parameters. A figure gives just the digits that it takes to place the line."""
        if not self.is_figure or not self.data.rows:
            return wording.precise(value)
        xs = self.data.extent[:, 0]
        cancelled = np.abs(xs).max() / (np.ptp(xs) or np.inf)  # as with years, far from x = 0
        return wording.number(value, 3 + int(np.log10(max(cancelled, 1)) + 0.5))

    def readout(self) -> str:
        params = self.shown.track.params_at(self.shown.step)
        if self.fit.formula:
            pairs = zip(self.shown.problem.symbols(), params, strict=True)
            digits = 3 if self.is_figure else 4
            return wording.listed(
                [f"{name} = {wording.number(value, digits)}" for name, value in pairs]
            )
        equation = self._equation(params)
        return equation and f"ŷ = {equation}"

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        shade = theme.runs[scene.study.focus]
        has_one_line = not (scene.comparing or self.has_lanes)
        has_exact = scene.view.exact_fit and scene.objective.exact
        has_rival = (has_exact and not self.hidden.covers("exact")) or scene.view.curves
        needs_key = has_one_line and (has_rival or not self.is_figure)
        keys = [LegendEntry(_("descent"), shade, "line", "fit")] if needs_key else []
        if has_exact:
            has_numbers = self.style.titled and not (
                self.heading.shares_legend or self.hidden.covers("readout")
            )
            equation = self._equation(scene.exact_params) if has_numbers else ""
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

    def pixels_of_curve(self, curve: ReferenceCurve) -> Array:
        if not curve.is_true:
            return super().pixels_of_curve(curve)
        truth, xs = self.shown.problem.truth, np.linspace(*self.frame[:2], POINTS)
        assert truth
        if not self.has_boundary:
            return self.to_pixels(xs, truth(self.rows_at(xs)))
        across, up = np.meshgrid(
            np.linspace(*self.frame[:2], GRID), np.linspace(*self.frame[2:], GRID)
        )
        chances = truth(self.rows_at(across.ravel(), up.ravel())).reshape(across.shape)
        return geometry.with_breaks(tracer_of(self.to_pixels(across, up), chances).lines(0.5))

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
            if self.limits:
                canvas.cached_layer(
                    "outside", self.ground_key(), partial(scatter.count_rows_outside, self)
                )
            if self.shows_handles:
                self._draw_handles(canvas)
        if self.has_classes:
            scatter.draw_accuracy(self, canvas)

    def _name_runs(self, canvas: Drawing, lines: dict[int, Array]) -> None:
        """Name each run beside its line, clear of the rows and of other labels."""
        room, reach = labels.Occupancy(self.box), self.radius * np.array([[1, 1], [1, -1]])
        for data in self.all_data:
            points = self.points(data, scatter.spread_rows(data.rows, MOST_AVOIDED))
            room.take_points(points[:, None] + np.vstack([reach, -reach, [0, 0]]))
        for place in self._arrow_labels:  # the words beside a fit that is off the plot
            centre, size = place.centre, np.array([place.width, place.height])
            room.take_around(np.array([centre.x, centre.y]), size / 2)
        for name in labels.name_runs(lines, self.shown, self.theme, room, around=0.9):
            name.draw(canvas)

    def _draw_handles(self, canvas: Drawing) -> None:
        scene, xs = self.shown, self.frame.left + HANDLES * self.frame.size[0]
        handles = self.to_pixels(xs, self.predict(scene.track, scene.track.path[scene.step], xs))
        canvas.role("handles").markers(handles, self.theme.runs[scene.study.focus], 7, halo=True)
