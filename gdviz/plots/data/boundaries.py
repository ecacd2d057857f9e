"""Draws a classifier on two features: its probability as shading, and its decision boundary.

It has the same functions as fit_curves.py, so that DataPlot can use either module.
"""

from functools import partial

import numpy as np

from gdviz.engine import limits
from gdviz.engine.caching import session_cached
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots.axes import Frame
from gdviz.plots.data.axes import DataAxes, fit_of
from gdviz.plots.data.regions import RegionGrid
from gdviz.plots.data.score_grid import ScoreGrid
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.theme import colour_at
from gdviz.session.track import Track

GRID = 81  # places along each side, for a curved boundary
FAN = 5  # the most earlier boundaries that are drawn


def _score_grid(plot: DataAxes, fit: Fit) -> ScoreGrid | RegionGrid:
    """The fit's scores over the plot. They are cached while the plot shows the same."""
    return _score_grid_over(fit, plot.frame, plot.box, plot.data, tuple(plot.features))


@session_cached(limits.COMPARED_RUNS)
def _score_grid_over(
    fit: Fit, frame: Frame, box: Rect, data: Dataset, features: tuple[int, ...]
) -> ScoreGrid | RegionGrid:
    def design_of(places: Array) -> Array:
        """The design matrix where the two features have these values, and the rest their means."""
        rows = np.tile(data.x_means, (len(places), 1))
        rows[:, list(features)] = places
        return fit.features.of(rows)

    has_one_score = fit.layout.outputs == 1
    is_plane = has_one_score and fit.features.degree == 1  # which follows from its corners
    side = 2 if is_plane else GRID
    xs, ys = np.meshgrid(np.linspace(*frame[:2], side), np.linspace(*frame[2:], side))
    pixels = frame.to_pixels(box, xs, ys)
    if not has_one_score:
        return RegionGrid(fit, pixels, lambda points: design_of(frame.from_pixels(box, points)))
    design = design_of(np.column_stack([xs.ravel(), ys.ravel()]))
    return ScoreGrid(pixels, design.reshape(side, side, -1))


def tracks_drawn(plot: DataAxes) -> list[tuple[int, Track]]:
    """The tracks that classify the current run's data, with their numbers."""
    return [
        (index, track)
        for index, track in plot.shown.sharing("data_key")
        if fit_of(track).row_loss.is_for_classes
    ]


def keys(plot: DataAxes) -> list[LegendEntry]:
    theme, names = plot.theme, plot.shown.problem.columns[0]
    if plot.fit.layout.outputs > 1:  # which classes have a region changes from step to step
        found = [
            LegendEntry(plot.shown.with_run_label(_("shaded by likeliest class")), theme.muted)
        ]
    else:
        shade = colour_at((theme.paper, theme.classes[1]), 0.3)
        found = [
            LegendEntry(plot.shown.with_run_label(_("probability")), shade, "square", "wash 1")
        ]
    if held := [name for i, name in enumerate(names) if i not in plot.features]:
        text = _("held at their means: {names}").format(names=wording.listed(held))
        found.append(LegendEntry(text, theme.muted))
    return found


def draw_behind(plot: DataAxes, canvas: Drawing) -> None:
    """Draw what lies behind the rows: the shading, and the boundaries of earlier steps."""
    scene = plot.shown
    _score_grid(plot, plot.fit).draw_shading(canvas, scene.track.path[scene.step])
    if steps := plot.earlier_steps(FAN):
        canvas.cached_layer(
            "fan", (plot.layer_key(), *steps), partial(_draw_fan, plot, steps), plot.box
        )


def _draw_fan(plot: DataAxes, steps: list[int], canvas: Drawing) -> None:
    scene, grid = plot.shown, _score_grid(plot, plot.fit).coarse
    canvas.box = plot.box
    for step in steps:
        line = grid.boundary(scene.track.path[step])
        canvas.role("earlier fit", value=step).line(
            line, plot.theme.runs[scene.study.focus], 1, 0.25
        )


def draw_fits(plot: DataAxes, canvas: Drawing) -> dict[int, Array]:
    """Draw each run's boundary and the exact one, and return the runs' lines in pixels."""
    scene, lines = plot.shown, {}
    for index, track in tracks_drawn(plot):
        lines[index] = _score_grid(plot, fit_of(track)).boundary(track.path[scene.step_on(track)])
        canvas.role("fit", index).line(lines[index], plot.theme.runs[index], 2.8)
    if scene.view.exact_fit and scene.objective.exact:
        line = _score_grid(plot, plot.fit).boundary(
            scene.objective.optimum_near(scene.track.path[0])
        )
        canvas.role("exact").line(line, plot.theme.ink, 1.3, dashed=True)
    return lines
