"""The data, and the line that descent has fitted so far."""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.objectives.fit import Fit
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.chart import Chart, Frame
from gdviz.plots.density import draw_density
from gdviz.plots.drawing import Drawing
from gdviz.plots.error_squares import MOST_SQUARES, draw_squares
from gdviz.plots.legend import Key
from gdviz.plots.theme import between
from gdviz.session.track import Track
from gdviz.teaching import wording

MOST_DOTS = 10_000  # beyond this, their density is drawn
MOST_MARKED = 200  # rows with a residual, a prediction or a ring
FAN = 20
HANDLES = np.array([0.15, 0.85])  # along the frame


@lru_cache(maxsize=2)
def _summary(data: Dataset, feature: int) -> tuple[Array, Array]:
    """The corners of the points, and the mean of each feature."""
    if not data.rows:
        return np.array([[0.0, 0.0], [10.0, 10.0]]), np.zeros(data.x.shape[1])
    x, y = data.x[:, feature], data.y
    return np.array([[x.min(), y.min()], [x.max(), y.max()]]), data.x.mean(axis=0)


def _fit_of(track: Track) -> Fit:
    assert track.objective.fit, "the catalogue offers this plot only where there are rows"
    return track.objective.fit


class DataPlot(Chart):
    zoomable = True
    shows_editing = False

    @property
    def fit(self) -> Fit:
        return _fit_of(self.shown.track)

    @property
    def data(self) -> Dataset:
        return self.fit.data

    @property
    def feature(self) -> int:
        return min(self.shown.view.feature, self.data.x.shape[1] - 1)

    @property
    def has_other_features(self) -> bool:
        return self.data.x.shape[1] > 1

    @property
    def shows_handles(self) -> bool:
        return self.shown.view.squares and self.look.medium == "screen" and not self.shows_editing

    def title(self) -> str:
        return _("Data and fit")

    def _equation(self, params: Array) -> str:
        if len(params) > 2 or self.fit.features.weights > 1:
            return ""
        terms = " + ".join([f"{wording.precise(params[0])}·x", *map(wording.precise, params[1:])])
        return terms.replace("+ −", "− ")

    def readout(self) -> str:
        equation = self._equation(
            self.shown.objective.to_data_units(self.shown.track.path[self.shown.step])
        )
        return equation and f"ŷ = {equation}"

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        shade = theme.runs[scene.study.focus]
        view, rows = scene.view, self.data.rows
        keys = [] if scene.comparing else [Key(_("descent"), shade, "line", "fit")]
        if view.exact_fit:
            equation = self._equation(scene.exact_params) if self.look.titled else ""
            text = f"{_('exact')} {equation}".strip()
            if len({track.problem.model_key for track in scene.tracks}) > 1:
                text = self.of_focus(text)
            keys.append(Key(text, theme.ink, "dashed", "exact"))
        if not (scene.track.batches.is_full or scene.comparing):
            is_part = scene.track.batches.size > MOST_MARKED
            text = _("some of this batch") if is_part else _("this batch")
            keys.append(Key(text, theme.batch, "ring", "batch"))
        if view.residuals:
            text = _("errors of some rows") if rows > MOST_MARKED else _("errors")
            keys.append(Key(text, shade, "thin", "residuals"))
        if view.squares:
            text = (
                _("squares: a sample of the rows") if rows > MOST_SQUARES else _("squared errors")
            )
            keys.append(Key(text, between((theme.paper, shade), 0.3), "square", "square"))
        if rows > MOST_DOTS:
            keys.append(Key(_("density of the rows"), theme.data, "square", "density"))
        if self.has_other_features:
            text = _("predictions of some rows") if rows > MOST_MARKED else _("predictions")
            keys.append(Key(text, shade, "cross", "predictions"))
            keys.append(Key(_("lines: other features at their means"), theme.muted))
        if self.shows_editing:
            keys.append(Key(_("right-click deletes a point"), theme.muted))
        if view.fan and not scene.comparing:
            keys.append(Key(_("earlier"), shade, "thin", "earlier fit"))
        if hidden := len(scene.tracks) - len(scene.sharing("data_key")):
            keys.append(
                Key(_("{count} on other data, not drawn").format(count=hidden), theme.muted)
            )
        return keys

    def arrange(self) -> None:
        corners = _summary(self.data, self.feature)[0]
        names, target = self.shown.problem.columns
        subject = self.data.name, names[self.feature], target
        if self.shown.view.residuals and 0 < self.data.rows <= 10:  # so few that each one counts
            fits = self.predict(self.shown.track, self.shown.track.path[0], corners[:, 0])
            reach = np.ptp(corners[:, 1])
            near = fits.clip(corners[0, 1] - reach, corners[1, 1] + reach)
            corners = np.vstack([corners, np.column_stack([corners[:, 0], near])])
        wanted = Frame.around(corners, 0.08)
        if self.shows_editing and subject == self._held[0]:  # a first point must not zoom in
            wanted = self._held[1] if self._held[1].holds(corners) else wanted
        self.set_frame(self.hold(subject, wanted, corners), names[self.feature], target)

    def _rows_at(self, xs: Array) -> Array:
        """Along the feature on show, with the others at their means."""
        rows = np.tile(_summary(self.data, self.feature)[1], (len(xs), 1))
        rows[:, self.feature] = xs
        return rows

    def predict(self, track: Track, theta: Array, xs: Array) -> Array:
        """θ may hold many points."""
        return _fit_of(track).predict(theta, self._rows_at(xs))

    def _across(self, track: Track) -> Array:
        degree = _fit_of(track).features.degree
        return np.linspace(*self.frame[:2], 2 if degree == 1 else min(max(120, 30 * degree), 400))

    def curves(self, track: Track, theta: Array) -> Array:
        xs = self._across(track)
        return self.to_pixels(xs, self.predict(track, theta, xs))

    def _exact_curve(self) -> Array:
        track, exact = self.shown.track, self.shown.objective.exact
        if exact is None or not exact.unique:  # of the many, the one that this run heads for
            return self.curves(track, self.shown.objective.optimum_near(track.path[0]))
        xs = self._across(track)
        return self.to_pixels(xs, exact.predict(self._rows_at(xs)))

    def points(self, rows: Array | slice) -> Array:
        return self.to_pixels(self.data.x[rows, self.feature], self.data.y[rows])

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.data, self.feature

    @property
    def _radius(self) -> float:
        return round(
            float(np.interp(np.log10(self.data.rows + 1), [1, 2.3, 4], [4.5, 2.9, 1.3])), 1
        )

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        if not self.data.rows:
            centre = self.box.center()
            canvas.role("hint").text(
                centre.x(), centre.y(), _("Click to add points"), self.theme.muted, 0.5, 16
            )
        elif self.data.rows <= MOST_DOTS:
            opacity = 0.75 if self.data.rows <= 500 else 0.45
            canvas.role("data").markers(
                self.points(slice(None)), self.theme.data, self._radius, opacity=opacity
            )
        else:
            draw_density(canvas, self.data.x[:, self.feature], self.data.y, self.frame)

    def draw_moment(self, canvas: Drawing) -> None:
        scene, theme = self.shown, self.theme
        track, shade = scene.track, theme.runs[scene.study.focus]
        if not self.data.rows:
            return
        with canvas.within(self.box):
            if scene.view.fan and not scene.comparing:
                steps = [step for step in scene.timeline.spread(FAN + 1) if step < scene.step]
                steps = sorted(set(steps))
                for i, curve in enumerate(self.curves(track, track.path[steps])):
                    canvas.role("earlier fit", value=steps[i]).line(
                        curve, shade, 1, round(0.2 + 0.01 * i, 2)
                    )
            self._draw_errors(canvas, shade)
            if not (scene.track.batches.is_full or scene.comparing) and scene.update:
                ringed = self.points(scene.update.first_rows(MOST_MARKED))
                canvas.role("batch").markers(ringed, theme.batch, self._radius + 2.4, "ring")
            for index, other in scene.sharing("data_key"):
                self._draw_fit(canvas, index, self.curves(other, other.path[scene.step_on(other)]))
            if scene.view.exact_fit:
                canvas.role("exact").line(self._exact_curve(), theme.ink, 1.3, dashed=True)
            if self.shows_handles:
                xs = self.frame.left + HANDLES * self.frame.size[0]
                handles = self.to_pixels(xs, self.predict(track, track.path[scene.step], xs))
                canvas.role("handles").markers(handles, shade, 7, halo=True)

    def _draw_fit(self, canvas: Drawing, index: int, curve: Array) -> None:
        if len(geometry.clip_segments(curve[:-1], curve[1:], self.box, 0)[0]):
            if self.shown.comparing and len(curve) == 2:  # somewhere to put its markers
                ends = geometry.clip_segments(curve[:1], curve[1:], self.box, 4)
                curve = np.linspace(ends[0][0], ends[1][0], 40)
            self.draw_run(canvas, index, curve, 2.8, "fit")
        else:  # an arrow says which way it went
            x = self.box.center().x() + 18 * index
            self.draw_ball(
                canvas, index, np.array([[x, self.box.center().y()], [x, np.median(curve[:, 1])]])
            )

    def _draw_errors(self, canvas: Drawing, shade: str) -> None:
        """Each runs from a point to its own prediction, which takes all features into account."""
        view = self.shown.view
        if not (view.residuals or view.squares or self.has_other_features):
            return
        rows = (
            np.linspace(0, self.data.rows - 1, min(MOST_MARKED, self.data.rows)).round().astype(int)
        )
        predictions = self.fit.predict(self.shown.track.path[self.shown.step], self.data.x[rows])
        points = self.points(rows)
        predicted = self.to_pixels(self.data.x[rows, self.feature], predictions)
        if view.squares:
            draw_squares(canvas, points, predicted, shade)
        if view.residuals:
            canvas.role("residuals").segments(points, predicted, shade, 1, 0.55)
        if self.has_other_features:
            canvas.role("predictions").markers(predicted, shade, 2.2, "cross", 0.8)
