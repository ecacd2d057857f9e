"""Each parameter against time, in a lane of its own, since their sizes can differ a thousandfold."""

from collections.abc import Hashable

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import _
from gdviz.plots import geometry, labels, ticks
from gdviz.plots.drawing import Drawing
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.rect import Rect
from gdviz.plots.surface.landmarks import landmarks
from gdviz.plots.text import shortened, width_of
from gdviz.plots.ticks import Ticks
from gdviz.plots.time_chart import TimeChart
from gdviz.plots.trails import Trail
from gdviz.session.track import Track
from gdviz.teaching import wording

LANE = 0.9  # of the height that each has; the rest is a gap
NAME_TEXT = 13
SHORT_NAME = 20  # pixels; a wider name moves the lanes to the right


def _marks(track: Track) -> Array:
    """The values that the lanes should hold, in the data's own units."""
    marks, curvature = landmarks(track), track.objective.curvature
    start, best = marks[:2]
    if track.objective.fit and track.objective.fit.formula:
        # A path along a bent valley can pass the best by as much as it began short of it.
        marks = np.vstack([marks, best + (best - start)])
    elif track.problem.is_scaled and curvature and curvature.condition < 1.01:
        # In a round bowl a path has no turns, and made-up ones can be huge in the data's units.
        marks = marks[:2]
    return track.objective.to_data_units(marks)


class ParametersPlot(TimeChart):
    def title(self) -> str:
        return _("Parameters")

    def readout(self) -> str:
        track = self.shown.track
        if track.objective.size > 3:
            return ""
        values = track.params_at(self.shown.step)
        pairs = zip(track.problem.symbols(), values, strict=True)
        return "   ".join(f"{symbol} = {wording.precise(value)}" for symbol, value in pairs)

    def _tracks(self) -> list[tuple[int, Track]]:
        """Those with the same parameters. In the data's own units, any scaling compares."""
        return self.shown.sharing("names")

    def keys(self) -> list[Key]:
        scene, theme = self.shown, self.theme
        keys = [] if scene.comparing else [Key(_("descent"), theme.runs[0], "line", "path")]
        text = _("best in the domain") if scene.objective.domain is not None else _("exact")
        if scene.objective.fit and scene.objective.fit.formula:
            text = _("best found")
        if not all(
            np.allclose(track.goal, scene.track.goal, atol=0) for _index, track in self._tracks()
        ):
            text = self.of_focus(text)
        keys.append(Key(text, theme.ink, "dashed", "exact"))
        if scene.problem.is_separable:
            keys.append(Key(self.of_focus(_("separable: the weights grow for ever")), theme.muted))
        if hidden := len(scene.tracks) - len(self._tracks()):
            text = _("{count} with other parameters, not drawn").format(count=hidden)
            keys.append(Key(text, theme.muted))
        if scene.problem.is_scaled:
            keys.append(Key(_("in the data's own units"), theme.muted))
        return keys

    def arrange(self) -> None:
        scene, objective = self.shown, self.shown.objective
        size = scene.objective.size
        self._lanes = (
            list(range(size)) if size <= self.body.height // 55 else list(dict.fromkeys(scene.pair))
        )
        marks = np.concatenate([_marks(track) for _index, track in self._tracks()])
        self._best = scene.exact_params
        for _index, track in self._tracks():
            if track.problem.is_separable:  # nothing but the run says how far its weights get
                marks = np.vstack([marks, track.params_at(-1)])
        if objective.domain is None:
            self._ranges = [Frame.around(marks[:, [i, i]], 0.3)[:2] for i in self._lanes]
        else:
            self._ranges = [Frame.around(objective.domain[[i, i]].T, 0.06)[:2] for i in self._lanes]
        self.set_time_frame(0, len(self._lanes) - 1 + LANE, "")

    def _lane_names(self) -> list[str]:
        symbols = self.shown.problem.symbols()
        return [shortened(symbols[i], self.body.width / 4, NAME_TEXT) for i in self._lanes]

    def extra_label_width(self) -> float:
        return max(0.0, *(width_of(name, NAME_TEXT) - SHORT_NAME for name in self._lane_names()))

    def _height(self, lane: int, values: Array | float) -> Array:
        low, high = self._ranges[lane]
        return np.asarray(len(self._lanes) - 1 - lane + LANE * (values - low) / (high - low))

    def _lane_box(self, lane: int) -> Rect:
        bottom, top = self.to_pixels(0, self._height(lane, np.array(self._ranges[lane])))[:, 1]
        return Rect(self.box.left, top, self.box.width, bottom - top)

    def y_ticks(self, frame: Frame, room: float) -> Ticks:
        return [
            (float(self._height(lane, value)), text)
            for lane, (low, high) in enumerate(self._ranges)
            for value, text in ticks.linear(
                low + 0.03 * (high - low),
                high - 0.03 * (high - low),
                max(room / len(self._ranges) / 22, 3),
            )
        ]

    def ground_key(self) -> Hashable:
        symbols = tuple(self.shown.problem.symbols())
        return super().ground_key(), self._best.tobytes(), tuple(self._lanes), symbols

    def draw_ground(self, canvas: Drawing) -> None:
        super().draw_ground(canvas)
        names = self._lane_names()
        for lane, parameter in enumerate(self._lanes):
            box = self._lane_box(lane)
            canvas.role("lane", value=parameter).text(
                self.body.left, box.centre.y, names[lane], self.theme.ink, size=NAME_TEXT
            )
            with canvas.within(box.adjusted(0, 0, 0, 1)):
                floor = np.array([[box.left, box.bottom], [box.right, box.bottom]])
                canvas.role("axis").line(floor, self.theme.rule, 1)
                self.draw_level(canvas, float(self._height(lane, self._best[parameter])))

    def _points(self, lane: int, track: Track, steps: Array) -> Array:
        values = track.params_at(steps)[:, self._lanes[lane]]
        return self.to_pixels(self.x_of(track, steps), self._height(lane, values))

    def _draw_curves(self, canvas: Drawing) -> None:
        for lane, parameter in enumerate(self._lanes):
            box, lines = self._lane_box(lane), {}
            with canvas.within(box):
                for index, track in self._tracks():
                    points = self._points(lane, track, track.parameters[parameter].outline)
                    lines[index] = kept = geometry.until_gone(points, box)
                    Trail.of(kept, box).draw(
                        canvas, index, 2.2 if len(kept) == len(points) else 1.4
                    )
                if self.shown.comparing and lane == 0:
                    self._name_runs(canvas, lane, lines)

    def _name_runs(self, canvas: Drawing, lane: int, lines: dict[int, Array]) -> None:
        """In the other lanes, the shapes of their balls tell them apart."""
        room, best = labels.Room(canvas.box), self._height(lane, self._best[self._lanes[lane]])
        room.take_line(self.to_pixels(np.array(self.frame[:2]), best))
        tags = labels.tags_for(lines, self.shown.labels, room, around=0.6)
        labels.draw_tags(canvas, tags)

    def draw_moment(self, canvas: Drawing) -> None:
        self.reveal(canvas, self._draw_curves)
        for index, track in self._tracks():
            step = self.shown.step_on(track)
            values = track.params_at(step)
            for lane, parameter in enumerate(self._lanes):
                box = self._lane_box(lane)
                x, y = self.to_pixels(self.x_of(track, step), self._height(lane, values[parameter]))
                # It can leap from side to side, so an arrow says where it is, not where it left.
                way = np.array([[x, box.centre.y], [x, y]])
                with canvas.within(box):
                    self.draw_ball(canvas, index, way, 4.5, wording.number(values[parameter]))
