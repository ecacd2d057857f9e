"""A plot with two axes: a frame of data, drawn in a box of pixels."""

from collections.abc import Hashable
from math import ceil
from typing import NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.i18n import _
from gdviz.plots import axes, geometry, reference_curves
from gdviz.plots.axes import Frame, Ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import Plot, Style
from gdviz.plots.shapes import TEXT
from gdviz.plots.text import shortened, width_of
from gdviz.session.annotations import ReferenceCurve
from gdviz.session.track import Track
from gdviz.session.view import Sides

TICK_TEXT = 11  # the font size of tick labels
TICK_LENGTH = 5
SLIVER = 0.3  # of a side of the box; limits that would use less of it are stretched to fill it

MOST_OVERSIZE = 2.5  # a frame is kept until it is this many times as large as the one wanted


X_AXIS_ROOM, Y_LABEL_ROOM = 36, 28  # pixels, for the x axis's ticks and label, and for the y label
BARE_AXIS_ROOM = 6  # for an axis with no words


class SharedAxes(NamedTuple):
    """Which of a panel's axes are labelled on a neighbour, and the gutter that all panels keep."""

    x: bool = False
    y: bool = False
    gutter: float = 0


def _fit_label(label: str, room: float) -> tuple[str, int]:
    """An axis label that fits the room, and its font size.

    It is set a little smaller before it is cut.
    """
    size = TEXT if width_of(label) <= room else TICK_TEXT - 1
    return shortened(label, room, size), size


class Chart(Plot):
    """The base class of plots with an x and a y axis.

    It draws the axes, ticks and grid. `frame` is the range of data that is shown, and `box` is the
    rectangle of pixels that shows it. A subclass sets both by calling `set_frame` from `arrange`.
    """

    zoomable = False
    is_log = False  # whether the vertical axis is logarithmic

    @property
    def is_log_across(self) -> bool:
        """Whether the horizontal axis is logarithmic, and so has no place for 0."""
        return False

    def __init__(self, name: str, style: Style) -> None:
        super().__init__(name, style)
        self.frame, self.box = Frame(0, 1, 0, 1), Rect(0, 0, 1, 1)
        self.frozen = False  # while something in it is being dragged
        self._labels = ("", "")
        self._ticks: tuple[Ticks, Ticks] = ([], [])
        self._held_frame: tuple[Hashable, Frame] = (None, self.frame)
        self.own_frame = self.frame  # what it would show without limits or other panels
        self.spare_height = 0.0  # where equal scales leave some of the room unused
        self._shared_frame: Frame | None = None
        self._limits: Sides = ()
        self.gutter = 0.0  # the width kept for the y axis's tick labels
        self._shared_axes = SharedAxes()

    @property
    def limits(self) -> Sides:
        """The axis limits that the user has set. They may be set before the first display."""
        return self._limits

    @limits.setter
    def limits(self, sides: Sides) -> None:
        if sides != self._limits:
            self._limits = sides
            if self.is_arranged:
                self.rearrange()

    @property
    def zoomed(self) -> Frame | None:
        """The user's limits as a frame, or None if there are none. It is only for linear axes."""
        return self.own_frame.limited(self._limits) if self._limits else None

    @zoomed.setter
    def zoomed(self, frame: Frame | None) -> None:
        self.limits = tuple(frame or ())

    @property
    def axis_kinds(self) -> tuple[Hashable, Hashable]:
        """A value for each axis that identifies its label and scale.

        Charts of one subject can share an axis if these values are equal.
        """
        return (self._labels[0], float(self._place(1.0))), (self._labels[1], self.is_log)

    def axis_key(self, axis: int) -> Hashable:
        """A value that is equal for charts whose x axis (0) or y axis (1) reads just the same."""
        return self.axis_kinds[axis], self.frame[2 * axis : 2 * axis + 2], *self._ticks[axis]

    @property
    def has_impossible_limits(self) -> bool:
        """Whether a limit of 0 or less has been set on a logarithmic axis."""
        across = self._limits[:2] if self.is_log_across else ()
        up = self._limits[2:] if self.is_log else ()
        return any(side is not None and side <= 0 for side in (*across, *up))

    def share_frame(self, frame: Frame) -> None:
        """Show this frame, which other panels show too, in place of the chart's own."""
        if frame != self._shared_frame:
            self._shared_frame = frame
            self.rearrange()

    def share_axes(self, shared: SharedAxes) -> None:
        """Leave the words of these axes to a neighbour. It takes effect in the next arrangement."""
        if shared != self._shared_axes:
            self._shared_axes, self._arranged = shared, None

    @property
    def _labelled_axes(self) -> tuple[bool, bool]:
        """Whether the x axis, and the y axis, have their words here."""
        is_hidden = self.hidden.covers("axis")
        return not (is_hidden or self._shared_axes.x), not (is_hidden or self._shared_axes.y)

    @property
    def y_axis_room(self) -> float:
        """The pixels to the left of the box that a labelled y axis takes."""
        return self.extra_label_width() + self.gutter + Y_LABEL_ROOM

    def hold(self, subject: Hashable, wanted: Frame, needed: Array) -> Frame:
        """Choose between the last frame and the wanted one, so that a drag does not shake the axes.

        The last is kept while the subject is the same, it holds the needed points, and it is not
        much too large.
        """
        held_subject, held = self._held_frame
        still_fits = held.holds(needed) and (wanted.size > held.size / MOST_OVERSIZE).all()
        if held_subject is None:
            self._held_frame = subject, wanted
        elif subject != held_subject:
            self._held_frame, self.gutter = (subject, wanted), 0
        elif not (self.frozen or still_fits or wanted == held):
            self._held_frame = subject, wanted
        return self._held_frame[1]

    @property
    def usual_frame(self) -> Frame:
        """The frame that the chart shows when the user has set no limits."""
        return self._shared_frame or self.own_frame

    def fit_box(self, frame: Frame, box: Rect) -> tuple[Frame, Rect]:
        """Let a subclass alter the frame or its box, once the room for it is known."""
        return frame, box

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        rough = axes.linear(frame.left, frame.right, room / 60)
        widest = max((width_of(text, TICK_TEXT) for _place, text in rough), default=0)
        return axes.linear(frame.left, frame.right, room / max(60, widest + 25))

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return axes.linear(frame.bottom, frame.top, max(room / 30, 3.5))

    def _place(self, x: Array | float) -> Array:
        """The position of a value along the x axis, which a subclass may make logarithmic."""
        return np.log10(x) if self.is_log_across else np.asarray(x)

    def _value_at(self, position: Array | float) -> Array:
        """The inverse of `_place`."""
        return np.asarray(10.0**position if self.is_log_across else position)

    def _height(self, y: Array | float) -> Array:
        """The position of a value up the y axis."""
        return axes.position(y, self.is_log)

    def _value_at_height(self, height: Array) -> Array:
        """The inverse of `_height`."""
        return np.asarray(10**height if self.is_log else height)

    @property
    def note_box(self) -> Rect:
        return self.box

    def pixels_of_values(self, x: Array | float, y: Array | float) -> Array:
        """The pixels of these values, as the axes are marked."""
        return self.to_pixels(self._place(x), self._height(y))

    def pixels_of_place(self, place: tuple[float, ...]) -> Array:
        return self.pixels_of_values(*place[:2])

    def place_at(self, pixel: Point) -> tuple[float, ...] | None:
        if not self.box.contains(pixel):
            return None
        nearby = self.frame.from_pixels(self.box, np.array([pixel, np.add(pixel, 0.3)]))
        xs, ys = self._value_at(nearby[:, 0]), self._value_at_height(nearby[:, 1])
        return axes.rounded_within(*xs), axes.rounded_within(*ys)

    def _limited(self, frame: Frame) -> Frame:
        """The frame with the user's limits applied.

        A limit that has no position on a logarithmic axis is left out.
        """
        if self._limits:
            across, up = np.array(self._limits, dtype=float).reshape(2, 2)
            places = np.r_[self._place(across), np.log10(up) if self.is_log else self._height(up)]
            frame = frame.limited(tuple(p if np.isfinite(p) else None for p in places.tolist()))
        return frame

    def _fit_to_limits(self, frame: Frame, box: Rect) -> tuple[Frame, Rect]:
        """Call `fit_box`, and reconcile its result with the user's limits.

        To keep the scales equal, a window shows more than the limits, and a figure narrows its box.
        """
        fitted, fitted_box = self.fit_box(frame, box)
        self._late_keys = []
        if not self._limits or not self.is_figure:
            return fitted, fitted_box
        used = frame.size / fitted.size * (fitted_box.width, fitted_box.height)
        room = np.array([box.width, box.height])
        if (used < SLIVER * room).any():
            self._late_keys = [LegendEntry(_("stretched: scales differ"), self.theme.muted)]
            return frame, box
        across, up = ((room - used) / 2).tolist()
        return frame, box.adjusted(across, up, -across, -up)

    def _x_ticks_within(self, frame: Frame, room: float) -> Ticks:
        """The x ticks that lie in the frame.

        The user's limits may fall between the usual ticks of a time axis, which then gets new ones.
        """
        slack = 1e-9 * frame.size[0]
        marks = self.x_ticks(frame, room)
        marks = [mark for mark in marks if frame.left - slack <= mark[0] <= frame.right + slack]
        if len(marks) < 3 and self._limits and (right := self._limits[1]) is not None:
            left = self._limits[0] or 0
            if left < right and not (self.zoomable or self.is_log_across):
                return [(float(self._place(x)), t) for x, t in axes.linear(left, right, room / 60)]
        return marks

    def extra_label_width(self) -> float:
        """How many more pixels the y axis needs on its left than an ordinary label takes."""
        return 0.0

    def set_frame(self, frame: Frame, x_label: str, y_label: str) -> None:
        """Set the range to show and the axis labels, and work out the box and the ticks."""
        self.own_frame, frame = frame, self._limited(self._shared_frame or frame)
        has_x, has_y = self._labelled_axes
        room = self.body.adjusted(0, 2, -8, -X_AXIS_ROOM if has_x else -BARE_AXIS_ROOM)
        gutter = max(self.gutter, self._shared_axes.gutter, 24)
        for _attempt in range(2):  # the labels' width and the frame depend on each other
            left = self.extra_label_width() + gutter + Y_LABEL_ROOM if has_y else BARE_AXIS_ROOM
            box = room.adjusted(left, 0, 0, 0)
            box = Rect(box.left, box.top, max(box.width, 10), max(box.height, 10))
            fitted, box = self._fit_to_limits(frame, box)
            y_ticks = self.y_ticks(fitted, box.height)
            widest = max((width_of(text, TICK_TEXT) for _place, text in y_ticks), default=0)
            if widest <= gutter or self.frozen:
                break
            gutter = 8 * ceil(widest / 8)
        box = box.rounded()
        self.spare_height = room.height - box.height
        self.gutter, self._labels = gutter, (x_label, y_label)
        self._ticks = self._x_ticks_within(fitted, box.width), y_ticks
        self.frame, self.box = fitted, box

    def to_pixels(self, x: Array | float, y: Array | float) -> Array:
        return self.frame.to_pixels(self.box, x, y)

    def to_data(self, position: Point) -> Array:
        return self.frame.from_pixels(self.box, np.array([position.x, position.y]))

    def ground_key(self) -> Hashable:
        words = self._labels, self._labelled_axes, *map(tuple, self._ticks)
        return self.frame, self.box, words, self.shown.view.curves

    def draw_ground(self, canvas: Drawing) -> None:
        box, (x_label, y_label), muted = self.box, self._labels, self.theme.muted
        has_x, has_y = self._labelled_axes
        if has_x:
            x_label, size = _fit_label(x_label, self.body.width)
            x = min(box.centre.x, self.body.right - width_of(x_label, size) / 2)
            canvas.role("x label").text(x, box.bottom + 29, x_label, muted, 0.5, size)
        if has_y:
            y_label, size = _fit_label(y_label, self.body.bottom - box.top)
            x = box.left - self.gutter - 21
            y = max(box.centre.y, box.top + width_of(y_label, size) / 2)
            canvas.role("y label").text(x, y, y_label, muted, 0.5, size, upright=True)
        with canvas.within(box):
            self.draw_backdrop(canvas)
            for number, curve in self._reference_curves().items():
                points = self.pixels_of_curve(curve)
                reference_curves.draw(canvas, number, points, self.lines_to_avoid)
        self._draw_axes(canvas)

    def _reference_curves(self) -> dict[int, ReferenceCurve]:
        """The view's reference curves for this plot, by their number."""
        curves = enumerate(self.shown.view.parsed_curves)
        return {
            number: curve
            for number, curve in curves
            if curve.plot in self.view_names and (self.shown.problem.truth or not curve.is_true)
        }

    def all_keys(self) -> list[LegendEntry]:
        curves = self._reference_curves().items()
        return [*self.keys(), *(reference_curves.key(*each, self.theme) for each in curves)]

    def pixels_of_curve(self, curve: ReferenceCurve) -> Array:
        """A reference curve across the whole frame, with a break at each pole."""
        xs = self._value_at(np.linspace(*self.frame[:2], reference_curves.POINTS))
        ys = curve.at(xs)
        if self.is_log:
            ys = np.where(ys > 0, ys, np.nan)
        return reference_curves.broken_at_poles(self.pixels_of_values(xs, ys), self.box)

    def _tick_places(self) -> tuple[Array, Array]:
        """Where the ticks meet the bottom and the left side."""
        xs, ys = (np.array([place for place, _text in marks]) for marks in self._ticks)
        return self.to_pixels(xs, self.frame.bottom), self.to_pixels(self.frame.left, ys)

    def _draw_axes(self, canvas: Drawing) -> None:
        theme, (below, beside) = self.theme, self._tick_places()
        canvas.role("axis").line(geometry.outline(self.box)[2:], theme.rule, 1)
        across, up = canvas.role("x tick"), canvas.role("y tick")
        across.segments(below, below + np.array([0, TICK_LENGTH]), theme.rule, 1)
        up.segments(beside, beside - np.array([TICK_LENGTH, 0]), theme.rule, 1)
        has_x, has_y = self._labelled_axes
        for (x, y), (_place, text) in zip(below.tolist(), self._ticks[0], strict=True):
            if has_x and x + width_of(text, TICK_TEXT) / 2 <= canvas.bounds.right:
                across.text(x, y + 13, text, theme.muted, 0.5, TICK_TEXT)
        for (x, y), (_place, text) in zip(beside.tolist(), self._ticks[1], strict=True):
            if has_y:
                up.text(x - TICK_LENGTH - 3, y, text, theme.muted, 1, TICK_TEXT)

    def draw_backdrop(self, canvas: Drawing) -> None:
        """Draw what does not move with the playhead inside the box. By default, that is a grid."""
        below, beside = self._tick_places()
        up, across = np.array([0, -self.box.height]), np.array([self.box.width, 0])
        starts, ends = np.vstack([below, beside]), np.vstack([below + up, beside + across])
        canvas.role("grid").segments(starts, ends, self.theme.grid, 1)

    def draw_ball(
        self,
        canvas: Drawing,
        index: int,
        points: Array,
        radius: float = 5.5,
        label: str | None = "",
    ) -> None:
        """Draw a run's ball, unless time has run past the user's right limit.

        The label of its arrow would then be read as the value at that limit.
        """
        has_end = not self.zoomable and self._limits and self._limits[1] is not None
        if not (has_end and points[-1, 0] > self.box.right + 2):
            super().draw_ball(canvas, index, points, radius, label)

    def draw_level(self, canvas: Drawing, y: float) -> None:
        """Draw a dashed horizontal line across the frame, to mark an exact value."""
        ends = self.to_pixels(np.array(self.frame[:2]), y)
        canvas.role("exact").line(ends, self.theme.ink, 1.3, dashed=True)

    def route(self, track: Track, pair: tuple[int, int]) -> Array:
        """The steps to join so that a run's path looks right at this size and zoom."""
        frame = self.frame
        pixel = frame.size / (self.box.width, self.box.height)
        return track.route(pair, frame.low, frame.low + frame.size, pixel)

    def layer_key(self) -> Hashable:
        """The key of a cached layer that shows the runs.

        It changes when they would look different.
        """
        return (
            self.shown.tracks,
            self.shown.study.focus,
            self.shown.view,
            self.frame,
            self.box,
        )
