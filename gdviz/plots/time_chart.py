"""What the plots against time share: the axis, and curves that are faint beyond the playhead."""

from math import ceil, floor, log10

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import geometry, labels, ticks
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing, Layer
from gdviz.plots.frame import Frame
from gdviz.plots.plot import FAINT
from gdviz.plots.rect import Rect
from gdviz.plots.ticks import Ticks
from gdviz.session.track import TIME_AXES, Track


class TimeChart(Chart):
    _is_log = False

    def _place(self, time: Array | float) -> Array:
        return np.log10(1 + time / self._unit) if self._is_log else np.asarray(time)

    def x_of(self, track: Track, steps: Array | int) -> Array:
        return self._place(track.time(self.shown.time_axis, steps))

    def set_time_frame(self, bottom: float, top: float, y_label: str) -> None:
        if self.shown.log_time != self._is_log:
            self._shared = None  # other panels shared their frame on the other scale
        tracks, self._is_log = self.shown.tracks, self.shown.log_time
        self._unit = min(float(track.time(self.shown.time_axis, 1)) for track in tracks)
        end = max(float(self.x_of(track, track.planned_steps)) for track in tracks)
        label = _(TIME_AXES[self.shown.time_axis][0])
        label = _("{label}, log scale").format(label=label) if self._is_log else label
        self.set_frame(Frame(-0.015 * end, 1.02 * end, bottom, top), label, y_label)

    def x_ticks(self, frame: Frame, room: float) -> Ticks:
        if not self._is_log:
            return ticks.linear(0, frame.right, room / 70, min(self._unit, 1))
        first = ceil(log10(self._unit) - 1e-9)
        powers = range(first, floor(frame.right + log10(self._unit)) + 1)
        powers = powers[:: ceil(len(powers) * 45 / room) or 1]
        marks = [(float(self._place(10.0**p)), ticks.power_of_ten(p)) for p in powers]
        return [(0, "0"), *(mark for mark in marks if mark[0] / frame.right * room > 22)]

    def reveal(self, canvas: Drawing, draw: Layer) -> None:
        """The curves are drawn once, then shown faint, and in full up to the playhead."""
        scene, box = self.shown, self.box
        now = max(float(self.x_of(track, scene.step_on(track))) for track in scene.tracks)
        edge = float(self.to_pixels(now, 0)[0])
        past = Rect(box.left, box.top, edge - box.left, box.height)
        future = box.adjusted(past.width, 0, 0, 0)
        for part, opacity in ((future, FAINT), (past, 1.0)):
            with canvas.within(part, opacity):
                canvas.still("curves", self.layer_key(), draw)
        if scene.comparing:
            canvas.still("names", self.layer_key(), self._name_lines)

    def main_lines(self) -> list[tuple[int, Array]]:
        """For each run that may be named at its line: its number, and that line in pixels."""
        return []

    def other_lines(self) -> list[Array]:
        """Whatever else a name must keep clear of."""
        return []

    def _name_lines(self, canvas: Drawing) -> None:
        if not (lines := dict(self.main_lines())):
            return
        room = labels.Room(self.box)
        for points in self.other_lines():
            room.take_line(points)
        room.take_around(np.array([points[-1] for points in lines.values()]), 8)  # for the balls
        for points in lines.values():
            room.take_exit(geometry.until_gone(points, self.box))
        canvas.box = self.box
        labels.draw_tags(canvas, labels.tags_for(lines, self.shown.labels, room, around=0.7))
