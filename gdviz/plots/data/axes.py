"""The axes of the data plot: which columns they show, and where the rows lie on them."""

import numpy as np

from gdviz.engine.data.dataset import Dataset
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.plots.axes import Frame, Ticks
from gdviz.plots.chart import Chart
from gdviz.plots.legend import LINE_HEIGHT
from gdviz.session.data_view import features_shown, has_boundary
from gdviz.session.track import Track

MOST_MARKED = 200  # rows with a residual, a prediction or a ring
# The most height, in probability, of one class's lane, and of all the lanes together.
LANE_HEIGHT, LANES_HEIGHT = 0.08, 0.5
MOST_OVERSHOOT = 0.75  # of the rows' range; a figure makes room for a curve that turns this near


def fit_of(track: Track) -> Fit:
    """The track's fit, which every track in a data plot has."""
    assert track.objective.fit, "the catalogue offers this plot only where there are rows"
    return track.objective.fit


class DataAxes(Chart):
    """The axes of the data plot.

    They show y against one feature or, for classes with several features, one feature against
    another.
    """

    zoomable = True
    shows_editing = False  # whether the user is adding and deleting points

    @property
    def fit(self) -> Fit:
        return fit_of(self.shown.track)

    @property
    def data(self) -> Dataset:
        """The training rows."""
        return self.fit.data

    @property
    def all_data(self) -> list[Dataset]:
        """The training rows, and then any that are held out."""
        held_out = self.fit.split.held_out
        return [self.data, held_out] if held_out else [self.data]

    @property
    def has_classes(self) -> bool:
        return self.fit.row_loss.is_for_classes

    @property
    def has_boundary(self) -> bool:
        """Whether the fit is drawn as a decision boundary over two features, not as a curve."""
        return has_boundary(self.fit)

    @property
    def has_lanes(self) -> bool:
        """Whether each class has its own curve, and its rows lie in a lane below the curves."""
        return self.fit.layout.outputs > 1 and not self.has_boundary

    @property
    def class_heights(self) -> Array:
        """Where each class's rows lie on the vertical axis, if that shows a probability."""
        count = self.data.class_count
        if not self.has_lanes:
            return np.arange(count)
        return -min(LANE_HEIGHT, LANES_HEIGHT / count) * np.arange(1, count + 1)

    @property
    def features(self) -> list[int]:
        """The columns of x that are on the axes."""
        return features_shown(self.fit, self.shown.view)

    @property
    def feature(self) -> int:
        """The column of x that is on the horizontal axis."""
        return self.features[0]

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.shown.problem.class_names

    def earlier_steps(self, most: int) -> list[int]:
        """The steps before the playhead whose fits are drawn faintly, as a fan.

        A fit that is the same as the present one is left out, since it would only lie under it.
        """
        scene, path = self.shown, self.shown.track.path
        if scene.comparing or not scene.view.fan:
            return []
        spread = scene.timeline.spread(most + 1)
        steps = np.array(sorted({step for step in spread if step < scene.step}), dtype=int)
        differs = ~np.isclose(path[steps], path[scene.step], rtol=1e-6, atol=0).all(axis=1)
        return [int(step) for step in steps[differs]]

    @property
    def radius(self) -> float:
        """The radius of a row's marker, which shrinks as there are more rows.

        Markers of classes are larger, so that their shapes can be told apart.
        """
        rows = sum(data.rows for data in self.all_data)
        radius = np.interp(np.log10(rows + 1), [1, 2.3, 4], [4.5, 2.9, 1.3])
        return round(float(radius) * (1.15 if self.has_classes else 1), 1)

    def coordinates(self, data: Dataset, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The values of these rows on the horizontal and the vertical axis."""
        up = data.x[rows, self.features[1]] if self.has_boundary else data.y[rows]
        if self.has_lanes:
            up = self.class_heights[up.astype(int)]
        return data.x[rows, self.feature], up

    def points(self, data: Dataset, rows: Array | slice = slice(None)) -> Array:
        """The positions of these rows in pixels."""
        return self.to_pixels(*self.coordinates(data, rows))

    def lines_to_avoid(self) -> Array:
        return self.points(self.data, slice(None, None, 1 + self.data.rows // MOST_MARKED))

    def rows_at(self, *values: Array) -> Array:
        """Rows of x with these values for the features on show, and the others at their means."""
        rows = np.tile(self.data.x_means, (len(values[0]), 1))
        rows[:, self.features] = np.column_stack(values)
        return rows

    def predict(self, track: Track, theta: Array, xs: Array) -> Array:
        """The track's predictions along the one feature on show. θ may hold many points."""
        return fit_of(track).predict(theta, self.rows_at(xs))

    def _corners(self) -> Array:
        """The points that the frame has to hold."""
        if self.data.rows:
            columns = [*self.features, -1][:2]
            corners = np.vstack([data.extent[:, columns] for data in self.all_data])
        else:
            corners = np.array([[0.0, 0.0], [10.0, 10.0]]) - (5 if self.has_boundary else 0)
        if self.has_classes and not self.has_boundary:
            corners[::2, 1], corners[1::2, 1] = self.class_heights.min(), 1
        elif self.shown.view.residuals and not self.has_classes and 0 < self.data.rows <= 10:
            # With so few rows each residual counts, so make room for the first fit too.
            fits = self.predict(self.shown.track, self.shown.track.path[0], corners[:, 0])
            low, high = corners[:, 1].min(), corners[:, 1].max()
            near = fits.clip(low - (high - low), high + (high - low))
            corners = np.vstack([corners, np.column_stack([corners[:, 0], near])])
        elif self.is_figure and not self.has_classes and self.data.rows:
            alike = (track for _index, track in self.shown.sharing("data_key"))
            corners = np.vstack([corners, *(self._turns(track, corners) for track in alike)])
        return corners

    def _turns(self, track: Track, corners: Array) -> Array:
        """The peaks and troughs of a run's exact curve that lie among the rows, or not far off."""
        exact, fit = track.objective.exact, fit_of(track)
        if exact is None or fit.formula or fit.row_loss.is_for_classes or fit.features.degree < 2:
            return np.empty((0, 2))
        low, high = corners.min(axis=0), corners.max(axis=0)
        xs = np.linspace(low[0], high[0], 200)
        ys = exact.predict(self.rows_at(xs))
        is_turn = np.diff(np.sign(np.diff(ys))) != 0
        is_near = np.abs(ys - (low[1] + high[1]) / 2) < (0.5 + MOST_OVERSHOOT) * (high[1] - low[1])
        return np.column_stack([xs, ys])[1:-1][is_turn & is_near[1:-1]]

    def _axis_labels(self) -> tuple[str, str]:
        names, target = self.shown.problem.columns
        if self.has_boundary:
            target = names[self.features[1]]
        elif self.has_lanes:
            target = f"P({target})"
        elif self.has_classes:
            target = f"P({target} = {self.class_names[1]})"
        return names[self.feature], target

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        ticks = super().y_ticks(frame, room)
        return [tick for tick in ticks if 0 <= tick[0] <= 1] if self.has_lanes else ticks

    def arrange(self) -> None:
        if self.has_classes and not self.hidden.covers("accuracy"):  # a line for the accuracy
            self.body = self.body.adjusted(0, LINE_HEIGHT - 2, 0, 0)
        corners, labels = self._corners(), self._axis_labels()
        subject, wanted = (self.data.name, *labels), Frame.around(corners, 0.08)
        if self.shows_editing and subject == self._held_frame[0]:  # a first point must not zoom in
            wanted = self._held_frame[1] if self._held_frame[1].holds(corners) else wanted
        self.set_frame(self.hold(subject, wanted, corners), *labels)
