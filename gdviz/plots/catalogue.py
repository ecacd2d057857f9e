"""Maps the catalogue's names to plot classes, and decides which plots the window shows where."""

from collections.abc import Sequence

from gdviz.plots.chart import Chart
from gdviz.plots.data.plot import DataPlot
from gdviz.plots.data.view3d import Data3DPlot
from gdviz.plots.line_search import LineSearchPlot
from gdviz.plots.model_sweep import CoefficientsPlot, ModelSweepPlot
from gdviz.plots.plot import Plot
from gdviz.plots.rate_sweep import RateSweepPlot
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.slice import SlicePlot
from gdviz.plots.surface.view3d import Surface3DPlot
from gdviz.plots.tables import NormalEquationPlot, StepPlot, TablePlot
from gdviz.plots.time.chart import TimeChart
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.scene import Scene, is_split
from gdviz.session.view import PLOTS_WITH_LIMITS, SLOTS, TAB_OPTIONS

# The class that draws each plot of session/catalogue.py.
PLOT_CLASSES: dict[str, type[Plot]] = {
    "data": DataPlot,
    "data3d": Data3DPlot,
    "loss": TimeChart,
    "convergence": TimeChart,
    "rate": TimeChart,
    "ray": LineSearchPlot,
    "surface": MapPlot,
    "surface3d": Surface3DPlot,
    "slice": SlicePlot,
    "step": StepPlot,
    "normal": NormalEquationPlot,
    "parameters": TimeChart,
    "sweep": RateSweepPlot,
    "coefficients": CoefficientsPlot,
    "table": TablePlot,
}
MOST_IN_A_ROW = 4  # split runs; more need the room of both rows
Cell = tuple[int, int, int, int]  # row, column, rows spanned, columns spanned

# Width over height; in a narrower window, a wide plot is stacked with its neighbour.
STACK_BELOW = 1.75


def plot_class(name: str, scene: Scene) -> type[Plot]:
    """The class that draws the named plot for this scene.

    The surface of a single parameter is a curve, and a sweep of exact fits has its own plot.
    """
    if name == "sweep" and scene.swept_by(name) != "lr":
        return ModelSweepPlot
    is_curve = name in ("surface", "surface3d") and scene.objective.size == 1
    return PLOT_CLASSES["slice" if is_curve else name]


def limits_option(name: str, scene: Scene) -> str | None:
    """The view option that holds the plot's axis limits, if it takes any."""
    if name == "surface3d" and scene.objective.size == 1:
        name = "surface"
    return f"{name}_limits" if name in PLOTS_WITH_LIMITS else None


def apply_limits(plot: Plot, name: str, scene: Scene) -> bool:
    """Give the plot the axis limits in the scene's view, and return whether they changed."""
    option = limits_option(name, scene)
    if not (option and isinstance(plot, Chart)):
        return False
    before, plot.limits = plot.limits, getattr(scene.view, option)
    return plot.limits != before


def plot_in(slot: str, scene: Scene) -> str:
    """The name of the plot that one of the window's panels shows."""
    name: str = getattr(scene.view, TAB_OPTIONS[slot]) if slot in TAB_OPTIONS else slot
    return name if scene.offers(name) else SLOTS[slot][0]


def slots_shown(scene: Scene) -> list[str]:
    """The window's panels that are shown.

    Split runs take a row for each plot, so there is room for fewer.
    """
    offered = [slot for slot in SLOTS if scene.offers(slot)]
    slots = [slot for slot in offered if slot in scene.view.panels] or offered
    if not is_split(scene):
        return slots
    if len(scene.runs) <= MOST_IN_A_ROW:
        return slots[:2]
    return ["surface_tab"] if "surface_tab" in slots else slots[:1]


def plots_shown(scene: Scene) -> list[str]:
    """The names of the plots that the window shows, for a figure of them all."""
    return [plot_in(slot, scene) for slot in slots_shown(scene)]


def cells(names: Sequence[str], width: float, height: float) -> list[Cell]:
    """The cell of each plot in a grid of two by two.

    Of three plots, the first gets a whole side.
    """
    count = len(names)
    want_width = (
        count == 2
        and any(CATALOGUE[name].is_wide for name in names)
        and width < STACK_BELOW * height
    )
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
