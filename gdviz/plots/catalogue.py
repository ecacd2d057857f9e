"""Which class draws each view, and which views make up the teaching figure."""

from collections.abc import Sequence

from gdviz.plots.data_plot import DataPlot
from gdviz.plots.loss_plot import LossPlot
from gdviz.plots.parameters_plot import ParametersPlot
from gdviz.plots.plot import Plot
from gdviz.plots.surface.map_plot import MapPlot
from gdviz.plots.surface.slice_plot import SlicePlot
from gdviz.plots.surface.surface3d_plot import Surface3DPlot
from gdviz.plots.sweep_plot import SweepPlot
from gdviz.plots.worked_plot import NormalEquationPlot, StepPlot
from gdviz.session.scene import Scene

CLASSES: dict[str, type[Plot]] = {
    "data": DataPlot,
    "loss": LossPlot,
    "surface": MapPlot,
    "surface3d": Surface3DPlot,
    "slice": SlicePlot,
    "step": StepPlot,
    "normal": NormalEquationPlot,
    "parameters": ParametersPlot,
    "sweep": SweepPlot,
}

WIDE = ("step", "normal", "loss", "parameters", "sweep")
Cell = tuple[int, int, int, int]  # row, column, rows spanned, columns spanned


def plot_class(name: str, scene: Scene) -> type[Plot]:
    """The surface of a single parameter is a curve."""
    is_curve = name in ("surface", "surface3d") and scene.experiment.size == 1
    return SlicePlot if is_curve else CLASSES[name]


def teaching_figure(scene: Scene) -> list[str]:
    detail = scene.view.detail_tab if scene.offers(scene.view.detail_tab) else "step"
    return [name for name in ("data", scene.view.surface_tab, "loss", detail) if scene.offers(name)]


def cells(names: Sequence[str], width: float, height: float) -> list[Cell]:
    """Places in a grid of two by two. Of three plots, the first gets a whole side."""
    count = len(names)
    want_width = count == 2 and bool(set(names) & set(WIDE)) and width < 1.75 * height
    upright = height > width or want_width
    wide = {
        1: [(0, 0, 2, 2)],
        2: [(0, 0, 2, 1), (0, 1, 2, 1)],
        3: [(0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1)],
        4: [(0, 0, 1, 1), (0, 1, 1, 1), (1, 0, 1, 1), (1, 1, 1, 1)],
    }[count]
    return (
        [(c, r, columns, rows) for r, c, rows, columns in wide] if upright and count < 4 else wide
    )
