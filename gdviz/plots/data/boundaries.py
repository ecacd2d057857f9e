"""Draws a classifier on two features: its probability as shading, and its decision boundary.

It has the same functions as fit_curves.py, so that DataPlot can use either module.
"""

from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.caching import cached, session_cached
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.axes import Frame
from gdviz.plots.data.axes import DataAxes, fit_of
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.theme import colour_at
from gdviz.session.track import Track

GRID = 81  # places along each side, for a curved boundary
FAN = 5  # the most earlier boundaries that are drawn
AROUND = [0, 1, 3, 2, 0]  # the corners of a grid of two by two, in turn
BANDS = np.array([0.5, 0.6, 0.7, 0.8, 0.9])  # the probability at which each shade begins
STRONGEST = 0.17  # the opacity of the last band


class ScoreGrid:
    """A model's score over the plot's frame. The same grid serves every step of a run."""

    def __init__(self, pixels: Array, design: Array) -> None:
        """`pixels` holds the position of each point of the grid, and `design` its features."""
        self._pixels, self._design = pixels, design
        self._x, self._y = np.moveaxis(pixels, -1, 0).copy()
        self._tracer = lru_cache(maxsize=2)(self._new_tracer)  # for this step, and for the best

    @cached
    def coarse(self) -> "ScoreGrid":
        """A coarser grid, with every other line of this one."""
        if self._x.size == 4:
            return self
        return ScoreGrid(self._pixels[::2, ::2], self._design[::2, ::2].copy())

    def _new_tracer(self, *theta: float) -> tuple[Any, float]:
        """A contour generator for the scores at θ, and the unit of its levels.

        The scores are divided by that unit, so that even huge ones stay finite.
        """
        import contourpy

        unit = max(float(np.abs(theta).max()), 1.0)
        scores = self._design @ np.divide(theta, unit)
        return contourpy.contour_generator(self._x, self._y, scores, fill_type="OuterOffset"), unit

    def boundary(self, theta: Array) -> Array:
        """The line where the score is 0, in pixels, with a break before and after each piece."""
        if self._x.size == 4:
            return geometry.with_breaks(self._straight_boundary(theta))
        return geometry.with_breaks(self._tracer(*theta.tolist())[0].lines(0.0))

    def _straight_boundary(self, theta: Array) -> list[Array]:
        """The boundary of a linear model.

        It joins the two sides of the frame along which the score changes sign.
        """
        scores = (self._design @ (theta / max(np.abs(theta).max(), 1))).ravel()[AROUND]
        corners = self._pixels.reshape(4, 2)[AROUND]
        sides = np.flatnonzero((scores[:-1] > 0) != (scores[1:] > 0))
        shares = (scores[sides] / (scores[sides] - scores[sides + 1]))[:, None]
        ends = corners[sides] + shares * (corners[sides + 1] - corners[sides])
        return [ends] if len(ends) else []

    def draw_shading(self, canvas: Drawing, theta: Array) -> None:
        """Shade each class's side of the boundary, more strongly where it is more probable."""
        if not (theta.any() and np.isfinite(theta).all()):
            return
        tracer, unit = self._tracer(*theta.tolist())
        edges = [*np.log(BANDS / (1 - BANDS)) / unit, np.inf]
        for band, (low, high) in enumerate(pairwise(edges)):
            opacity = round(STRONGEST * (band + 0.5) / (len(BANDS) - 0.5), 3)
            for value, ends in enumerate([(-high, -low), (low, high)]):
                pieces = zip(*tracer.filled(*ends), strict=True)
                rings = [points[a:b] for points, at in pieces for a, b in pairwise(at.tolist())]
                wash = canvas.role(f"wash {value}", value=float(BANDS[band]))
                wash.fill(rings, canvas.theme.classes[value], opacity, smooth=False)


def _score_grid(plot: DataAxes, fit: Fit) -> ScoreGrid:
    """The fit's scores over the plot. They are cached while the plot shows the same."""
    return _score_grid_over(fit, plot.frame, plot.box, plot.data, tuple(plot.features))


@session_cached(limits.COMPARED_RUNS)
def _score_grid_over(
    fit: Fit, frame: Frame, box: Rect, data: Dataset, features: tuple[int, ...]
) -> ScoreGrid:
    side = 2 if fit.features.degree == 1 else GRID  # a plane follows from its corners
    xs, ys = np.meshgrid(np.linspace(*frame[:2], side), np.linspace(*frame[2:], side))
    rows = np.tile(data.x_means, (side * side, 1))
    rows[:, list(features)] = np.column_stack([xs.ravel(), ys.ravel()])
    return ScoreGrid(frame.to_pixels(box, xs, ys), fit.features.of(rows).reshape(side, side, -1))


def tracks_drawn(plot: DataAxes) -> list[tuple[int, Track]]:
    """The tracks that classify the current run's data, with their numbers."""
    return [
        (index, track)
        for index, track in plot.shown.sharing("data_key")
        if fit_of(track).row_loss.is_for_classes
    ]


def keys(plot: DataAxes) -> list[LegendEntry]:
    theme, names = plot.theme, plot.shown.problem.columns[0]
    text = plot.shown.with_run_label(_("probability"))
    found = [LegendEntry(text, colour_at((theme.paper, theme.classes[1]), 0.3), "square", "wash 1")]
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
