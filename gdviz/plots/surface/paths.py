"""The runs' paths over two coordinates: faint beyond the playhead, and named where compared."""

from functools import partial

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.plots import geometry, labels
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.plot import FAINT
from gdviz.plots.surface.common import note_breaks
from gdviz.plots.trails import Trail

SETTLED = 128  # points of a path that are added to its still picture at a time


class Paths:
    """Good until the plot is next arranged."""

    def __init__(self, plot: Chart, pair: tuple[int, int], width: float) -> None:
        self._plot, self._pair, self._width = plot, pair, width
        self._routes: dict[int, Array] = {}
        self._trails: dict[int, Trail] = {}
        self._tags: list[labels.Tag] = []
        for index, track in plot.shown.sharing("surface_key"):
            steps = plot.route(track, pair)
            points = geometry.until_gone(plot.to_pixels(*track.places(pair, steps).T), plot.box)
            self._routes[index] = steps[: len(points)]
            self._trails[index] = Trail.of(points, plot.box, self._routes[index])

    def claim(self, room: labels.Room) -> None:
        """Take the room that the paths need, and find some for the names of compared runs."""
        lines = {index: trail.points for index, trail in self._trails.items()}
        for line in lines.values():
            room.take_around(line[[0, -1]], 7)
            room.take_exit(line)
        if self._plot.shown.comparing:
            self._tags = labels.tags_for(lines, self._plot.shown.labels, room, around=0.5)
        else:
            room.take_line(geometry.apart(list(lines.values())))

    def _so_far(self, index: int) -> Trail:
        scene, steps = self._plot.shown, self._routes[index]
        track = scene.tracks[index]
        step = min(scene.step_on(track), steps[-1])
        last, end = int(np.searchsorted(steps, step)), None
        if steps[last] > step:
            end = self._plot.to_pixels(*track.places(self._pair, np.array([step])).T)
        return self._trails[index].part(0, last, end)

    def _draw_trails(self, trails: dict[int, Trail], canvas: Drawing) -> None:
        canvas.box = self._plot.box
        for index, trail in trails.items():
            has_left = self._routes[index][-1] < self._plot.shown.tracks[index].steps
            # The leaps of a run that diverges cross everything else.
            trail.draw(canvas, index, 0.65 * self._width if has_left else self._width)

    def _draw_whole(self, canvas: Drawing) -> None:
        self._draw_trails(self._trails, canvas)
        labels.draw_tags(canvas, self._tags, backed=True)

    def draw(self, canvas: Drawing) -> None:
        plot, scene = self._plot, self._plot.shown
        if scene.tick < scene.timeline.length:
            with canvas.within(plot.box, FAINT):
                canvas.still("whole", plot.layer_key(), self._draw_whole)
        self._past = {index: self._so_far(index) for index in self._trails}
        older, newer = {}, {}  # all but the newest stretch of each comes from a still picture
        for index, trail in self._past.items():
            last = len(trail.points) - 1
            cut = max(last - 1, 0) // SETTLED * SETTLED
            older[index], newer[index] = trail.part(0, cut), trail.part(cut, last)
            note_breaks(canvas, self._routes[index])
        with canvas.within(plot.box):
            if max(lengths := [len(trail.points) for trail in older.values()]) > 1:
                canvas.still(
                    "past", (plot.layer_key(), *lengths), partial(self._draw_trails, older)
                )
            self._draw_trails(newer, canvas)
            passed = [tag for tag in self._tags if tag.after < len(self._past[tag.run].points) - 1]
            labels.draw_tags(canvas, passed, backed=True)

    @property
    def balls(self) -> Array:
        """Where they are, after `draw`."""
        return np.array([trail.points[-1] for trail in self._past.values()])

    def draw_starts(self, canvas: Drawing) -> None:
        for index, trail in self._trails.items():
            canvas.role("start", index).markers(
                trail.points[0], canvas.theme.runs[index], 4, "ring"
            )

    def draw_balls(self, canvas: Drawing, radius: float) -> None:
        """After `draw`."""
        for index, trail in self._past.items():
            self._plot.draw_ball(canvas, index, trail.points, radius)
