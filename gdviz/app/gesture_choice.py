"""Which gesture belongs to a plot."""

from gdviz.app.gestures import DragLine, EditPoints, Gesture, PickRate, Scrub, SetStart, Turn
from gdviz.app.model_gestures import PickValue
from gdviz.plots.data.plot import DataPlot
from gdviz.plots.model_sweep import ValueChart
from gdviz.plots.plot import Plot
from gdviz.plots.rate_sweep import SweepPlot
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.slice import SlicePlot
from gdviz.plots.surface.view3d import Surface3DPlot
from gdviz.plots.time.chart import TimeChart
from gdviz.session.data_view import can_try_by_hand


def gesture_for(plot: Plot) -> type[Gesture]:
    if isinstance(plot, ValueChart):
        return Gesture if plot.over == "rows" else PickValue
    if isinstance(plot, DataPlot):
        if plot.shows_editing:
            return EditPoints
        return DragLine if can_try_by_hand(plot.fit) else Gesture
    kinds = {
        MapPlot: SetStart,
        SlicePlot: SetStart,
        SweepPlot: PickRate,
        TimeChart: Scrub,
        Surface3DPlot: Turn,
    }
    return next((gesture for kind, gesture in kinds.items() if isinstance(plot, kind)), Gesture)
