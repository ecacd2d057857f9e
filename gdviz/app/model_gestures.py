"""What the mouse does on the loss plot and on the plots of exact fits."""

from gdviz.app.gestures import OnChart
from gdviz.i18n import N_
from gdviz.plots.model_sweep import ValueChart
from gdviz.plots.rect import Point


class PickValue(OnChart):
    plot: ValueChart
    hint = N_("Click to use a value.")

    def drag(self, at: Point) -> None:
        if self.plot.sweep:
            self.controller.attempt(**{self.plot.over: self.plot.value_at(self.place(at)[0])})
