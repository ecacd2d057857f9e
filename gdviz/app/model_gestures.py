"""What the mouse does on the loss plot and on the plots of exact fits."""

import numpy as np

from gdviz.app.gestures import GRAB, Cursor, OnChart, Scrub
from gdviz.i18n import N_
from gdviz.plots.loss_plot import LossPlot
from gdviz.plots.rect import Point
from gdviz.plots.value_chart import ValueChart


class PickValue(OnChart):
    plot: ValueChart
    hint = N_("Click to use a value.")

    def drag(self, at: Point) -> None:
        if self.plot.sweep:
            self.controller.attempt(**{self.plot.over: self.plot.value_at(self.place(at)[0])})


class ScrubOrPickBest(Scrub):
    plot: LossPlot

    def _best_tick(self, at: Point) -> int | None:
        """That of a best step whose mark is under the pointer."""
        for _index, track, step, place in reversed(self.plot.best_steps()):
            if np.hypot(*(place - (at.x, at.y))) <= GRAB:
                return self.plot.shown.timeline.tick_of(track, step)
        return None

    def cursor(self, at: Point) -> Cursor:
        return super().cursor(at) if self._best_tick(at) is None else Cursor.PointingHandCursor

    def drag(self, at: Point) -> None:
        if (tick := self._best_tick(at)) is None:
            super().drag(at)
        else:
            self.playback.seek(tick)
