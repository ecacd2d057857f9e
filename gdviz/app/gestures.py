"""What the mouse does on each plot. `gesture_for` picks the gesture that belongs to a plot."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from gdviz.app.controller import Controller
from gdviz.app.playback import Playback
from gdviz.engine.data.dataset import Dataset, as_class_numbers
from gdviz.engine.experiment import named_start
from gdviz.engine.numerics import Array, significant
from gdviz.errors import InputError
from gdviz.i18n import N_
from gdviz.plots.box3d import Plot3D
from gdviz.plots.chart import Chart
from gdviz.plots.data.plot import HANDLES, DataPlot
from gdviz.plots.data.scatter import MOST_DOTS
from gdviz.plots.geometry import Point
from gdviz.plots.model_sweep import SweepChart
from gdviz.plots.plot import Plot
from gdviz.plots.rate_sweep import RateSweepPlot
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.slice import SlicePlot
from gdviz.plots.time.chart import TimeChart
from gdviz.session.data_view import can_try_by_hand
from gdviz.session.scene import Scene

GRAB_DISTANCE = 10  # the pixels within which the pointer takes hold of a point, a mark or the line
# The degrees by which the 3-D camera moves for each pixel of a drag.
AZIMUTH_PER_PIXEL = 0.5
ELEVATION_PER_PIXEL = 0.4
MIN_ZOOM, MAX_ZOOM = 0.5, 4  # for the 3-D view
# A line that is held between these fractions of the frame's width shifts instead of swinging.
MIDDLE_START, MIDDLE_END = 0.38, 0.62
Cursor = Qt.CursorShape


class Gesture:
    """Handles a press, any number of drags and a release on a plot. This base class ignores them.

    Each `at` is a position in the plot's own pixels. `hint` tells the user what the gesture does.
    """

    hint = ""

    def __init__(self, plot: Plot, controller: Controller, playback: Playback) -> None:
        self.plot, self.controller, self.playback = plot, controller, playback

    def cursor(self, at: Point) -> Cursor:
        """The cursor to show here. An arrow means that a press would do nothing."""
        return Cursor.ArrowCursor

    def press(self, at: Point) -> None:
        self.drag(at)

    def drag(self, at: Point) -> None:
        pass

    def release(self) -> None:
        pass

    def remove(self, at: Point) -> bool:
        """Handle a right-click. Return whether it was used; if not, the context menu opens."""
        return False

    def zoom(self, factor: float) -> None:
        """Handle a turn of the wheel. A chart with axes is zoomed by its view box, not here."""


class OnChart(Gesture):
    """A gesture on a plot with axes, which takes presses inside the chart's box."""

    plot: Chart

    def cursor(self, at: Point) -> Cursor:
        return Cursor.CrossCursor if self.plot.box.contains(at) else Cursor.ArrowCursor

    def place(self, at: Point) -> Array:
        """Convert a position in pixels to the frame's units, kept inside the frame.

        The result is rounded to about a tenth of a pixel.
        """
        frame = self.plot.frame
        values = self.plot.to_data(at).clip(frame.low, frame.low + frame.size)
        digits = 3 - np.floor(np.log10(frame.size)).astype(int)
        return np.array(
            [round(value, d) for value, d in zip(values.tolist(), digits.tolist(), strict=True)]
        )


class SetStart(OnChart):
    """Moves the start of the descent to the pointer, on the contour map or a slice."""

    hint = N_("Click or drag to set the start. Scroll to zoom, and Ctrl+drag to pan.")

    def drag(self, at: Point) -> None:
        experiment, pair = self.plot.shown.experiment, self.plot.shown.pair
        start = experiment.start.copy()
        moved = list(pair if isinstance(self.plot, MapPlot) else pair[:1])
        start[moved] = self.place(at)[: len(moved)]
        self.controller.attempt(
            init=named_start.format_start(experiment, experiment.init_for(start))
        )


class PickRate(OnChart):
    """Sets the learning rate to the one under the pointer, on the rate sweep."""

    hint = N_("Click to use a rate.")

    def drag(self, at: Point) -> None:
        if self.plot.shown.sweep:
            self.controller.attempt(lr=significant(10 ** self.place(at)[0], 2))


class Scrub(OnChart):
    """Moves the playhead to the step under the pointer, on a chart against time."""

    plot: TimeChart
    hint = N_("Click or drag to go to a step.")

    def _best_tick(self, at: Point) -> int | None:
        """The playhead for a best step on the held-out rows, if its mark is under the pointer."""
        scene = self.plot.shown
        for mark, pixel in reversed(self.plot.best_steps()):
            if np.hypot(*(pixel - at)) <= GRAB_DISTANCE:
                return scene.timeline.tick_of(scene.tracks[mark.run], int(mark.steps))
        return None

    def cursor(self, at: Point) -> Cursor:
        return super().cursor(at) if self._best_tick(at) is None else Cursor.PointingHandCursor

    def drag(self, at: Point) -> None:
        if (tick := self._best_tick(at)) is not None:
            self.playback.seek(tick)
            return
        timeline, wanted = self.controller.scene.timeline, self.plot.to_data(at)[0]
        track = max(self.plot.shown.tracks, key=lambda track: timeline.tick_of(track, track.steps))
        # The nearest of a sample of steps, which is dense on a linear and on a logarithmic axis.
        steps = np.unique(
            np.r_[
                np.linspace(0, track.steps, 1500), np.geomspace(1, track.steps + 1, 500) - 1
            ].round()
        )
        step = int(steps[np.abs(self.plot.x_of(track, steps) - wanted).argmin()])
        self.playback.seek(timeline.tick_of(track, step))


class Rotate(Gesture):
    """Rotates and zooms a 3-D plot."""

    plot: Plot3D
    hint = N_("Drag to turn. Scroll to zoom.")

    def cursor(self, at: Point) -> Cursor:
        return Cursor.OpenHandCursor

    def press(self, at: Point) -> None:
        self._last_position = at

    def drag(self, at: Point) -> None:
        dx, dy = at.x - self._last_position.x, at.y - self._last_position.y
        self._last_position = at
        self.plot.is_rotating = True
        rotate(self.controller, -AZIMUTH_PER_PIXEL * dx, ELEVATION_PER_PIXEL * dy)

    def release(self) -> None:
        self.plot.is_rotating = False

    def zoom(self, factor: float) -> None:
        zoom = self.controller.view.zoom / factor**0.5
        self.controller.look(zoom=min(max(zoom, MIN_ZOOM), MAX_ZOOM))


def rotate(controller: Controller, around: float, up: float) -> None:
    """Move the 3-D camera by these degrees of azimuth (`around`) and elevation (`up`)."""
    view = controller.view
    azimuth = (view.azimuth + around + 180) % 360 - 180
    controller.look(azimuth=azimuth, elevation=min(max(view.elevation + up, 0), 90))


class DragLine(OnChart):
    """Lets the user fit the line by hand, and makes that line the start of the descent.

    Held near one end, the line swings about the other. Held in the middle, it shifts.
    """

    plot: DataPlot
    hint = N_("Drag the line to try a fit by hand. Scroll to zoom, and Ctrl+drag to pan.")

    def cursor(self, at: Point) -> Cursor:
        plot, scene = self.plot, self.plot.shown
        x = plot.to_data(at)[:1]
        with np.errstate(all="ignore"):
            y = plot.predict(scene.track, scene.track.path[scene.step], x)
            line = plot.to_pixels(x, y)[0, 1]
        near = plot.shows_handles or abs(line - at.y) < GRAB_DISTANCE
        return (
            Cursor.SizeVerCursor
            if near and plot.box.contains(at) and plot.data.rows
            else Cursor.ArrowCursor
        )

    def press(self, at: Point) -> None:
        plot, scene = self.plot, self.plot.shown
        self._theta, self._x = scene.track.path[scene.step], self.place(at)[0]
        share = (self._x - plot.frame.left) / plot.frame.size[0]
        pivot = plot.frame.left + HANDLES[int(share < 0.5)] * plot.frame.size[0]
        # Which parameters move, and how far, when the line rises by one under the pointer.
        moving = [plot.feature] if plot.fit.layout.weights else []
        if plot.fit.features.bias:
            moving.append(len(self._theta) - 1)
        effect = plot.predict(
            scene.track, np.eye(len(self._theta))[moving], np.array([self._x, pivot])
        )
        rise = np.array([1.0, float(MIDDLE_START < share < MIDDLE_END)])[: len(moving)]
        self._direction = np.zeros_like(self._theta)
        self._direction[moving] = np.linalg.pinv(effect.T[: len(moving)]) @ rise
        self._height = float(plot.predict(scene.track, self._theta, np.array([self._x]))[0])

    def drag(self, at: Point) -> None:
        start = self._theta + (self.place(at)[1] - self._height) * self._direction
        self.playback.seek(0)
        self.controller.set_study(self.controller.study.change(init=start.tolist()), by_hand=True)


class EditPoints(OnChart):
    """Adds, moves and deletes the data's points."""

    plot: DataPlot
    hint = N_("Click to add a point, drag to move one, right-click to delete one.")

    def _nearest(self, at: Point) -> int | None:
        """The row of the point under the pointer, or None if no point is within reach."""
        data = self._data
        distance = np.hypot(*(self.plot.points(data) - (at.x, at.y)).T)
        return int(distance.argmin()) if len(distance) and distance.min() <= GRAB_DISTANCE else None

    @property
    def _data(self) -> Dataset:
        """All the rows, held out or not. Classes are given by their numbers."""
        experiment = self.controller.study.current
        return as_class_numbers(experiment.data) if experiment.has_classes else experiment.data

    def cursor(self, at: Point) -> Cursor:
        return super().cursor(at) if self._nearest(at) is None else Cursor.SizeAllCursor

    def press(self, at: Point) -> None:
        data, index = self._data, self._nearest(at)
        self._points = np.column_stack([data.x, data.y])
        self._index = data.rows if index is None else index
        if index is None:
            self._points = np.vstack([self._points, [0] * data.x.shape[1] + [self._new_class()]])
            self.drag(at)

    def _new_class(self) -> int:
        """The class of a new point: the selected one, or the next while Shift is held."""
        selected = self.controller.arrangement.class_to_add
        wants_other = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        return (selected + bool(wants_other)) % self._data.class_count

    def drag(self, at: Point) -> None:
        across, up = self.place(at)
        if self.plot.has_boundary:
            self._points[self._index, self.plot.features] = across, up
        elif self.plot.has_classes:
            self._points[self._index] = across, np.abs(self.plot.class_heights - up).argmin()
        else:
            self._points[self._index] = across, up
        self._set_points(self._points.copy())

    def remove(self, at: Point) -> bool:
        index, data = self._nearest(at), self._data
        if index is not None:
            self._set_points(np.delete(np.column_stack([data.x, data.y]), index, axis=0))
        return True

    def _set_points(self, points: Array) -> None:
        """Make these rows the data. Each row holds the features and then y."""
        self.controller.arrange(editing_points=True)  # an empty plot is editable with this off
        experiment, data, y = self.controller.study.current, self._data, points[:, -1]
        if data.class_count > 2 and not experiment.data.y_labels:
            # y keeps its own numbers, so that other losses can still fit them.
            data = experiment.data
            y = np.unique(data.y)[y.astype(int)]
        try:
            self.controller.set_points(replace(data, x=points[:, :-1], y=y))
        except InputError as error:  # such as for a class that would be left with one row
            self.controller.refuse(error)
        if not self.playback.playing and not self.controller.scene.tick:
            self.playback.to_end()  # the start does not depend on the points, so show the fit


def can_edit_points(scene: Scene) -> bool:
    """Whether the mouse can edit the data's points.

    The plot must show every column, so that a click gives a whole row, and there must be few enough
    rows for each to have its own dot.
    """
    experiment = scene.experiment
    rows, features = experiment.shape
    shows_all = features <= (2 if experiment.has_classes else 1)
    return experiment.has_rows and shows_all and rows + experiment.held_rows <= MOST_DOTS


class PickValue(OnChart):
    """Sets the swept setting to the value under the pointer, on a sweep of the model."""

    plot: SweepChart
    hint = N_("Click to use a value.")

    def drag(self, at: Point) -> None:
        if self.plot.sweep:
            self.controller.attempt(**{self.plot.over: self.plot.value_at(self.place(at)[0])})


def gesture_for(plot: Plot) -> type[Gesture]:
    """The class of gesture for this plot. It is the base class if the mouse does nothing there."""
    if isinstance(plot, SweepChart):
        return Gesture if plot.over == "rows" else PickValue
    if isinstance(plot, DataPlot):
        if plot.shows_editing:
            return EditPoints
        return DragLine if can_try_by_hand(plot.fit) else Gesture
    kinds = {
        MapPlot: SetStart,
        SlicePlot: SetStart,
        RateSweepPlot: PickRate,
        TimeChart: Scrub,
        Plot3D: Rotate,
    }
    return next((gesture for kind, gesture in kinds.items() if isinstance(plot, kind)), Gesture)
