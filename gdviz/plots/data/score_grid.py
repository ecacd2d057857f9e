"""The score of two classes over two features: its shading, and the boundary where it is 0."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.contouring import filled_rings, tracer_of
from gdviz.plots.drawing import Drawing

AROUND = [0, 1, 3, 2, 0]  # the corners of a grid of two by two, in turn
BANDS = np.array([0.5, 0.6, 0.7, 0.8, 0.9])  # the probability at which each shade begins
STRONGEST = 0.17  # the opacity of the last band


def draw_band(canvas: Drawing, value: int, band: int, rings: list[Array], tint: float = 0) -> None:
    """Shade one of the BANDS of the class with this value. `tint` is added to its opacity."""
    opacity = round(tint + STRONGEST * (band + 0.5) / (len(BANDS) - 0.5), 3)
    wash = canvas.role(f"wash {value}", value=float(BANDS[band]))
    wash.fill(rings, canvas.theme.classes[value], opacity, smooth=False)


class ScoreGrid:
    """A model's score over the plot's frame. The same grid serves every step of a run."""

    def __init__(self, pixels: Array, design: Array) -> None:
        """`pixels` holds the position of each point of the grid, and `design` its features."""
        self._pixels, self._design = pixels, design
        self._tracer = lru_cache(maxsize=2)(self._new_tracer)  # for this step, and for the best

    @cached
    def coarse(self) -> "ScoreGrid":
        """A coarser grid, with every other line of this one."""
        if len(self._pixels) == 2:
            return self
        return ScoreGrid(self._pixels[::2, ::2], self._design[::2, ::2].copy())

    def _new_tracer(self, *theta: float) -> tuple[Any, float]:
        """A contour generator for the scores at θ, and the unit of its levels.

        The scores are divided by that unit, so that even huge ones stay finite.
        """
        unit = max(float(np.abs(theta).max()), 1.0)
        return tracer_of(self._pixels, self._design @ np.divide(theta, unit)), unit

    def boundary(self, theta: Array) -> Array:
        """The line where the score is 0, in pixels, with a break before and after each piece."""
        if len(self._pixels) == 2:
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
            for value, ends in enumerate([(-high, -low), (low, high)]):
                draw_band(canvas, value, band, filled_rings(tracer, *ends))
