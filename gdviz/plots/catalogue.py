"""From the names in the catalogue to plots, and their places in a figure."""

from collections.abc import Sequence
from pkgutil import resolve_name

from gdviz.plots.model_sweep_plot import ModelSweepPlot
from gdviz.plots.plot import Plot
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.scene import Scene

Cell = tuple[int, int, int, int]  # row, column, rows spanned, columns spanned


def plot_class(name: str, scene: Scene) -> type[Plot]:
    """The surface of a single parameter is a curve, and a sweep of exact fits has its own plot."""
    if name == "sweep" and scene.swept_by(name) != "lr":
        return ModelSweepPlot
    is_curve = name in ("surface", "surface3d") and scene.objective.size == 1
    entry = CATALOGUE["slice" if is_curve else name]
    plot: type[Plot] = resolve_name(f"gdviz.plots.{entry.drawn_by}")
    return plot


def teaching_figure(scene: Scene) -> list[str]:
    detail = scene.view.detail_tab if scene.offers(scene.view.detail_tab) else "step"
    return [name for name in ("data", scene.view.surface_tab, "loss", detail) if scene.offers(name)]


def cells(names: Sequence[str], width: float, height: float) -> list[Cell]:
    """Places in a grid of two by two. Of three plots, the first gets a whole side."""
    count = len(names)
    want_width = (
        count == 2 and any(CATALOGUE[name].is_wide for name in names) and width < 1.75 * height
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
