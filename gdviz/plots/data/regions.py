"""The regions of three or more classes over two features, and the boundaries between them."""

from collections.abc import Callable
from itertools import combinations, pairwise

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.plots import geometry
from gdviz.plots.contouring import filled_rings, tracer_of
from gdviz.plots.data.score_grid import BANDS, draw_band
from gdviz.plots.drawing import Drawing

TINT = 0.06  # so that a region shows its colour even where its class is hardly ahead


class RegionGrid:
    """The scores of each class over the plot's frame. It has the methods of ScoreGrid."""

    def __init__(self, fit: Fit, pixels: Array, design_at: Callable[[Array], Array]) -> None:
        """`pixels` holds the grid's points, and `design_at` gives the features at any points."""
        self._fit, self._pixels, self._design_at = fit, pixels, design_at
        self._design = design_at(pixels.reshape(-1, 2))
        # Where two planes meet follows from their corners.
        self._stride = len(pixels) - 1 if fit.features.degree == 1 else 1

    @property
    def coarse(self) -> "RegionGrid":
        return self

    def _scores(self, theta: Array) -> Array:
        """The scores on the grid, with the class first."""
        return self._fit.scores_on(self._design, theta).T.reshape(-1, *self._pixels.shape[:2])

    def boundary(self, theta: Array) -> Array:
        """The lines where the two likeliest classes tie, in pixels, with breaks between them."""
        theta = theta / max(np.abs(theta).max(), 1)  # so that even huge scores stay finite
        every = slice(None, None, self._stride)
        pixels, scores = self._pixels[every, every], self._scores(theta)[:, every, every]
        pieces = []
        for pair in combinations(range(len(scores)), 2):
            for line in tracer_of(pixels, scores[pair[0]] - scores[pair[1]]).lines(0.0):
                along = self._fit.scores_on(self._design_at(line), theta)
                leads = along[:, pair].mean(axis=1, keepdims=True) - np.delete(along, pair, axis=1)
                pieces += _where_positive(line, leads)
        return geometry.with_breaks(pieces)

    def draw_shading(self, canvas: Drawing, theta: Array) -> None:
        """Shade the region where each class is likeliest, more strongly where it is more probable."""
        unit = max(float(np.abs(theta).max()), 1.0)
        if not (theta.any() and np.isfinite(unit)):
            return
        scores = self._scores(theta / unit)
        edges = [*np.log(BANDS[1:] / (1 - BANDS[1:])) / unit, np.inf]
        for value, own in enumerate(scores):
            rivals = np.delete(scores, value, axis=0)
            best_rival = rivals.max(axis=0)
            lead = own - best_rival
            if not lead.max() > 0:
                continue
            log_odds = lead - np.log(np.exp((rivals - best_rival) * unit).sum(axis=0)) / unit
            odds = tracer_of(self._pixels, log_odds)
            region = filled_rings(tracer_of(self._pixels, lead), 0, np.inf)
            # The palest band is the whole region, with the other bands as a hole in it.
            draw_band(canvas, value, 0, region + filled_rings(odds, edges[0], np.inf), TINT)
            for band, ends in enumerate(pairwise(edges), 1):
                draw_band(canvas, value, band, filled_rings(odds, *ends), TINT)


def _where_positive(line: Array, values: Array) -> list[Array]:
    """The pieces of a line along which all the values are positive.

    `values` has a row for each point of the line, and changes linearly between them.
    """
    before, after = values[:-1], values[1:]
    with np.errstate(all="ignore"):
        crossings = before / (before - after)
    # For each segment, the shares of its length at which the part to keep starts and ends.
    starts = np.where(before > 0, 0, np.where(after > 0, crossings, 1)).max(axis=1)
    ends = np.where(after > 0, 1, np.where(before > 0, crossings, 0)).min(axis=1)
    pieces: list[list[Array]] = []
    is_joined = False
    for start, end, point, step in zip(starts, ends, line, np.diff(line, axis=0), strict=False):
        if start < end:
            if not is_joined:
                pieces.append([point + start * step])
            pieces[-1].append(point + end * step)
        is_joined = start < end and end == 1
    return [np.array(piece) for piece in pieces]
