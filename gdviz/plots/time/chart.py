"""The chart against time, for any quantity: the loss, convergence, the rate or the parameters."""

from collections.abc import Hashable
from math import ceil, floor, log10

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import axes, geometry, labels, off_scale
from gdviz.plots.axes import Frame, Ticks
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import FAINT
from gdviz.plots.text import shortened, width_of
from gdviz.plots.time.convergence import ConvergenceQuantity
from gdviz.plots.time.loss import LossQuantity
from gdviz.plots.time.parameters import ParametersQuantity
from gdviz.plots.time.quantity import Ball, Curve, Dots, Lane, Level, Quantity
from gdviz.plots.time.rate import RateQuantity
from gdviz.plots.trails import Trail
from gdviz.session.blow_up import BlowUp
from gdviz.session.track import TIME_AXES, Track

QUANTITIES: dict[str, type[Quantity]] = {
    "loss": LossQuantity,
    "convergence": ConvergenceQuantity,
    "rate": RateQuantity,
    "parameters": ParametersQuantity,
}
LANE_SHARE = 0.9  # the share of its height that a parameter's lane fills; the rest is a gap
NAME_TEXT = 13  # the size of such a lane's name
SHORT_NAME = 20  # pixels; a wider name moves the lanes to the right
BALL_RADIUS = 4.5  # the radius of a run's ball


class TimeChart(Chart):
    """Draws a Quantity against time.

    Whole runs are drawn at once, faint beyond the playhead, with a ball on each at the playhead.
    """

    labelled_roles = (
        "path",
        "held out",
        "exact",
        "best step",
        "loss",
        "gradient",
        "rounding floor",
        "set",
        "searched",
        "effective",
    )
    _has_log_time = False
    _blow_up = BlowUp()
    _lanes: list[Lane]
    _levels: list[Level]

    @property
    def quantity(self) -> Quantity:
        return QUANTITIES[self.name](self.shown, self.theme, self.is_figure, self._blow_up)

    def title(self) -> str:
        return self.quantity.title()

    def readout(self) -> str:
        return self.quantity.readout()

    def keys(self) -> list[LegendEntry]:
        return self.quantity.keys()

    # The axes

    def rearrange(self) -> None:
        if not self.is_dragged:
            self._blow_up = BlowUp.of(self.shown)
        super().rearrange()

    def _last_step(self, track: Track) -> int:
        """The step at which the time axis could end for this track."""
        is_cut = (
            self._blow_up.all_diverge
            and self.quantity.blows_up
            and self.limits[1:2] in ((), (None,))
        )
        return min(track.planned_steps, self._blow_up.end) if is_cut else track.planned_steps

    def arrange(self) -> None:
        scene, quantity = self.shown, self.quantity
        self._lanes = lanes = quantity.lanes(self.body.height)
        self._dots_on_curves: Array | None = None
        self._levels, self.is_log = quantity.levels(lanes), lanes[0].is_log
        if scene.log_time != self._has_log_time:
            self._shared_frame = None  # other panels shared their frame on the other scale
        self._has_log_time = scene.log_time
        self._step_time = min(float(track.time(scene.time_axis, 1)) for track in scene.tracks)
        end = max(float(self.x_of(track, self._last_step(track))) for track in scene.tracks)
        x_label = _(TIME_AXES[scene.time_axis][0])
        x_label = _("{label}, log scale").format(label=x_label) if scene.log_time else x_label
        bottom, top, y_label = (
            (0, len(lanes) - 1 + LANE_SHARE, "") if self._is_stacked else lanes[0][:3]
        )
        self.set_frame(Frame(-0.015 * end, 1.02 * end, bottom, top), x_label, y_label)

    @property
    def _is_stacked(self) -> bool:
        """Whether each parameter has a named lane. The frame then counts lanes, and not values."""
        return self._lanes[0].parameter is not None

    def _place(self, time: Array | float) -> Array:
        return np.log10(1 + time / self._step_time) if self._has_log_time else np.asarray(time)

    def _value_at(self, position: Array | float) -> Array:
        return np.asarray(
            self._step_time * (10.0**position - 1) if self._has_log_time else position
        )

    def pixels_of_place(self, place: tuple[float, ...]) -> Array:
        """Where a time and a value are drawn. A third number is a parameter's, counted from 1."""
        if not self._is_stacked:
            return super().pixels_of_place(place)
        numbers = [lane.parameter for lane in self._lanes]
        parameter = place[2] - 1 if len(place) > 2 else numbers[0]
        if parameter not in numbers:
            return np.full(2, np.nan)
        return self._held_to_lane(self._place(place[0]), place[1], numbers.index(parameter))  # type: ignore[arg-type]

    def _held_to_lane(self, x: Array, height: float, lane: int) -> Array:
        """Return the pixel of a height in a lane.

        If it lies outside the lane its y is infinite, so that it is not drawn in the next lane.
        """
        pixels = self.to_pixels(x, self._y_of(lane, height))
        if self._is_stacked and not geometry.inside(pixels, self._lane_box(lane)):
            pixels[1] = np.copysign(np.inf, pixels[1] - self._lane_box(lane).centre.y)
        return pixels

    def place_at(self, pixel: Point) -> tuple[float, ...] | None:
        place = super().place_at(pixel)
        if not (place and self._is_stacked):
            return place
        for index, lane in enumerate(self._lanes):
            if (box := self._lane_box(index)).contains(pixel):
                unit = (lane.top - lane.bottom) / box.height
                value = lane.bottom + unit * (box.bottom - pixel.y)
                return place[0], axes.rounded_within(value, value + unit), (lane.parameter or 0) + 1
        return None

    def pixels_of_step(self, index: int, step: int) -> Array:
        then = self.shown.at(self.shown.timeline.tick_of(self.shown.tracks[index], step))
        quantity = QUANTITIES[self.name](then, self.theme, self.is_figure, self._blow_up)
        for ball in quantity.balls(self._lanes):
            if ball.run == index:
                x = self.x_of(self.shown.tracks[index], ball.steps[-1])
                return self._held_to_lane(x, ball.heights[-1], ball.lane)
        return np.full(2, np.nan)

    def x_of(self, track: Track, steps: Array | int) -> Array:
        """Where these steps lie along the bottom of the frame."""
        return self._place(track.time(self.shown.time_axis, steps))

    def _y_of(self, lane: int, heights: Array | float) -> Array:
        """The position in the frame of heights in this lane."""
        if not self._is_stacked:
            return np.asarray(heights)
        bottom, top = self._lanes[lane][:2]
        return np.asarray(
            len(self._lanes) - 1 - lane + LANE_SHARE * (heights - bottom) / (top - bottom)
        )

    def pixels_of(self, series: Curve | Dots | Ball, lane: int = 0) -> Array:
        """The pixels of a series' steps and heights, in this lane."""
        xs = self.x_of(self.shown.tracks[series.run], series.steps)
        return self.to_pixels(xs, self._y_of(lane, series.heights))

    def _lane_box(self, lane: int) -> Rect:
        if not self._is_stacked:
            return self.box
        bottom, top = self.to_pixels(0, self._y_of(lane, np.array(self._lanes[lane][:2])))[:, 1]
        return Rect(self.box.left, top, self.box.width, bottom - top)

    def _lane_names(self) -> list[str]:
        room = self.body.width / 4
        return [shortened(lane.label, room, NAME_TEXT) for lane in self._lanes if self._is_stacked]

    def axis_key(self, axis: int) -> Hashable:
        return super().axis_key(axis), *(self._lanes if axis and self._is_stacked else ())

    def extra_label_width(self) -> float:
        return max([0.0, *(width_of(name, NAME_TEXT) - SHORT_NAME for name in self._lane_names())])

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self._has_log_time:
            return axes.linear(0, frame.right, room / 70, min(self._step_time, 1))
        first = ceil(log10(self._step_time) - 1e-9)
        powers = range(first, floor(frame.right + log10(self._step_time)) + 1)
        powers = powers[:: ceil(len(powers) * 45 / room) or 1]
        marks = [(float(self._place(10.0**p)), axes.power_of_ten(p)) for p in powers]
        return [(0, "0"), *(mark for mark in marks if mark[0] / frame.right * room > 22)]

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self._is_stacked:
            return axes.vertical(frame.bottom, frame.top, room, self.is_log)
        marks, most = [], max(room / len(self._lanes) / 22, 3)
        for index, lane in enumerate(self._lanes):
            margin = 0.03 * (lane.top - lane.bottom)
            for value, text in axes.linear(lane.bottom + margin, lane.top - margin, most):
                marks.append((float(self._y_of(index, value)), text))
        return marks

    # What holds still

    def ground_key(self) -> Hashable:
        return super().ground_key(), *self._lanes, *self._levels

    def draw_ground(self, canvas: Drawing) -> None:
        super().draw_ground(canvas)
        for index, name in enumerate(self._lane_names()):
            box = self._lane_box(index)
            lane = canvas.role("lane", value=self._lanes[index].parameter)
            if self._labelled_axes[1]:
                lane.text(self.body.left, box.centre.y, name, self.theme.ink, size=NAME_TEXT)
            with canvas.within(box.adjusted(0, 0, 0, 1)):
                canvas.role("axis").line(geometry.outline(box)[2:4], self.theme.rule, 1)
        for level in self._levels:
            with canvas.within(self._lane_box(level.lane)):
                ends = self._level_ends(level)
                canvas.role(level.role).line(ends, level.colour, level.width, dashed=True)

    def _level_ends(self, level: Level) -> Array:
        return self.to_pixels(np.array(self.frame[:2]), self._y_of(level.lane, level.height))

    # What moves

    def draw_moment(self, canvas: Drawing) -> None:
        scene, quantity, box = self.shown, self.quantity, self.box
        now = max(float(self.x_of(track, scene.step_on(track))) for track in scene.tracks)
        edge = min(max(float(self.to_pixels(now, 0)[0]), box.left), box.right)
        past = Rect.between(box.left, box.top, edge, box.bottom)
        ahead = box.adjusted(past.width, 0, 0, 0)
        later = [] if self.hidden.covers("later steps") else [(ahead, FAINT)]
        for part, opacity in (*later, (past, 1.0)):
            with canvas.within(part, opacity):
                canvas.cached_layer("curves", self.layer_key(), self._draw_curves)
        if scene.shows_batch_losses and self.name == "loss":
            canvas.cached_layer("off scale", self.layer_key(), self._draw_dots_off_scale)
        if scene.comparing:
            canvas.cached_layer("names", self.layer_key(), self._draw_names)
        for ball in quantity.balls(self._lanes):
            points, label = self.pixels_of(ball, ball.lane), ball.label
            track, lane = scene.tracks[ball.run], self._lane_box(ball.lane)
            is_past_the_axis = ball.steps[-1] > self._last_step(track) and points[-1, 0] > box.right
            if is_past_the_axis:
                label = _("{loss} at step {step:,}").format(loss=label, step=int(ball.steps[-1]))
                if self._is_stacked and lane.top - 2 <= points[-1, 1] <= lane.bottom + 2:
                    points[0] = box.left, points[-1, 1]  # an arrow to the right, at its height
                elif self._is_stacked:  # its arrow follows the playhead, as far as that end
                    points[:, 0] = box.right - 8
            with canvas.within(lane):
                self.draw_ball(canvas, ball.run, points, BALL_RADIUS, label)
        with canvas.within(box):
            for dots in quantity.marks(self._lanes):
                self._draw_dots(canvas, dots)

    def lines_to_avoid(self) -> Array:
        if self._dots_on_curves is None:
            lines = [
                labels.dots_along(self._line_of(curve), self._lane_box(curve.lane))
                for curve in self.quantity.curves(self._lanes)
            ]
            self._dots_on_curves = np.vstack([np.empty((0, 2)), *lines])
        return self._dots_on_curves

    def _line_of(self, curve: Curve) -> Array:
        """A curve's pixels, up to where it has left its lane for good."""
        points, box = self.pixels_of(curve, curve.lane), self._lane_box(curve.lane)
        if self._is_stacked and curve.run in dict(self._blow_up.last_steps):
            # Its leaps from side to side would stripe the lane.
            return points[: np.flatnonzero(geometry.inside(points, box)).max(initial=0) + 2]
        return geometry.until_last_exit(points, box)

    def best_steps(self) -> list[tuple[Dots, Array]]:
        """The mark at each best step on the held-out rows, and its pixel."""
        with np.errstate(all="ignore"):
            marks = self.quantity.marks(self._lanes)
            return [(dots, self.pixels_of(dots)) for dots in marks if dots.role.name == "best step"]

    def _draw_dots(self, canvas: Drawing, dots: Dots) -> None:
        canvas.role(*dots.role).markers(
            self.pixels_of(dots), dots.colour, dots.radius, dots.shape, dots.opacity, dots.halo
        )

    def _draw_dots_off_scale(self, canvas: Drawing) -> None:
        """Mark and count the dots above and below the axis. The rest alone would look biased."""
        canvas.box = self.box
        for dots in self.quantity.scatter(self._lanes):
            marks, points = canvas.role("batches off scale"), self.pixels_of(dots)
            above, below = off_scale.draw_pointers(marks, points, dots.colour)
            if below:
                text = _("{share}% of the batches lie below the plot")
                share = wording.number(100 * below / len(points), 2)
                off_scale.draw_count(
                    marks, text.format(share=share), dots.colour, points, self.lines_to_avoid()
                )
            if above and not self._blow_up.last_steps:  # a blow-up has its own arrow there
                text = _("{share}% of the batches lie above the plot")
                share = wording.number(100 * above / len(points), 2)
                off_scale.draw_count(
                    marks,
                    text.format(share=share),
                    dots.colour,
                    points,
                    self.lines_to_avoid(),
                    at_top=True,
                )

    def _draw_curves(self, canvas: Drawing) -> None:
        canvas.box, quantity = self.box, self.quantity
        for dots in quantity.scatter(self._lanes):
            self._draw_dots(canvas, dots)
        for curve in quantity.curves(self._lanes):
            points = self.pixels_of(curve, curve.lane)
            if curve.style == "main":
                self.draw_run(
                    canvas, curve.run, points, role=curve.role.name, is_stairs=curve.is_stairs
                )
            elif curve.style == "trail":
                box = self._lane_box(curve.lane)
                with canvas.within(box):
                    kept = self._line_of(curve)
                    is_whole = len(kept) == len(points) or self._blow_up.all_diverge
                    width = curve.width if is_whole else 1.4
                    Trail.of(kept, box).draw(canvas, curve.run, width)
                    self.draw_steps(canvas, curve.run, kept)
            else:
                kept, line = geometry.until_last_exit(points, self.box), canvas.role(*curve.role)
                line.line(kept, curve.colour, curve.width, dashed=curve.style == "dashed")
                if badges := curve.badges:
                    places = geometry.evenly_along(kept, badges.spacing, badges.phase)
                    line.markers(places, curve.colour, 3, badges.shape)

    def _draw_names(self, canvas: Drawing) -> None:
        """Name each run beside its line in the first lane.

        Elsewhere the balls' shapes tell them apart.
        """
        canvas.box = box = self._lane_box(0)
        room, lines = labels.Occupancy(box), {}
        for level in self._levels:
            room.take_line(self._level_ends(level))
        for curve in (curve for curve in self.quantity.curves(self._lanes) if curve.lane == 0):
            points = self.pixels_of(curve)
            if curve.style in ("main", "trail"):
                lines[curve.run] = self._line_of(curve)
                room.take_around(points[-1], 8)  # for its ball
                room.take_exit(lines[curve.run])
                if self._is_stacked:  # off its lane, a ball's arrow follows the playhead
                    room.take_edges(points)
            else:
                room.take_line(points)
        for name in labels.name_runs(lines, self.shown, self.theme, room, around=0.7):
            name.draw(canvas)
