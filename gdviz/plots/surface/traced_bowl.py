"""The surface of a linear model whose loss is not quadratic. It still has just one valley."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Quadratic
from gdviz.plots.frame import Frame
from gdviz.plots.surface.bowl import Bowl, ring_sizes
from gdviz.plots.surface.cost_surface import Contour, grid_over, traced
from gdviz.plots.surface.levels import rounded
from gdviz.plots.surface.sampled import SampledSurface
from gdviz.session.scene import Scene

MOST_CREASES = 100  # more would only grey the picture


@dataclass(frozen=True)
class TracedBowl(SampledSurface, Bowl):
    @cached
    def form(self) -> Quadratic:
        """Squared error's bowl, moved to this optimum.

        The loss's own curvature holds only close to the optimum, while the features' shape holds
        across the whole picture.
        """
        x = self.fit.mean_squared_error.x
        y = np.append(x @ self.origin, np.sqrt(self.floor))
        return Quadratic(np.vstack([x, np.zeros(self.fit.size)]), y)

    @property
    def floor(self) -> float:
        if self.fit.row_loss.has_link():  # scores, such as log-odds, are not meant to equal y
            return self.fit.score_unit**2
        return float(self.fit.mean_squared_error.value(np.array(self.origin)))

    def frame(self, scene: Scene) -> Frame:
        frame = super().frame(scene)
        if self.objective.exact:
            return frame
        onward = 2 * self.optimum  # scaling up a boundary that separates lowers the loss
        return Frame.around(np.array([frame.low, frame.low + frame.size, onward]), 0)

    def grid(self, frame: Frame, rows: int) -> Array:
        """It lies along the valley, and is finest near the optimum."""
        side = min(self.side_for(2 * rows), 81)  # one smooth valley needs half the points
        if not self.objective.exact:
            return grid_over(frame, side, overhang=0.03)
        _centre, axes, steepness, _floor = self.axes_of(self.form, frame)
        corners = (grid_over(frame, 2, overhang=0.03).reshape(4, 2) - self.optimum) / frame.size
        thinness = np.nan_to_num(steepness[1] / steepness[0], nan=1).clip(1e-3, 1)
        knees = 0.03 * np.array([thinness, 1])
        ends = np.arcsinh(corners @ axes.T / knees)
        lines = knees * np.sinh(np.linspace(ends.min(axis=0), ends.max(axis=0), side))
        return self.optimum + np.stack(np.meshgrid(*lines.T), axis=-1) @ axes * frame.size

    def contours(self, frame: Frame) -> list[Contour]:
        """Their levels are met on the way from the frame's lowest point to its highest."""
        coarse = grid_over(frame, 7).reshape(-1, 2)
        heights = self.heights(coarse)
        has_bottom = self.objective.exact and frame.holds(self.optimum)
        lowest = self.optimum if has_bottom else coarse[heights.argmin()]
        shares = ring_sizes(self.axes_of(self.form, frame)[2])
        levels = self.heights(lowest + np.outer(shares, coarse[heights.argmax()] - lowest))
        return traced(*self.heights_over(frame), rounded(levels, float(self.heights(lowest))))

    def creases(self, frame: Frame) -> Array:
        if not self.fit.row_loss.has_kink() or self.fit.data.rows > MOST_CREASES:
            return super().creases(frame)
        rows, centre = self.fit.all_rows, frame.low + frame.size / 2
        normals = rows.x[:, list(self.pair)] * frame.size
        errors, lengths = rows.scores(self.whole(centre)) - rows.y, np.hypot(*normals.T)
        nearest = -normals * (errors / lengths**2)[:, None]
        along = normals[:, ::-1] * (1, -1) / lengths[:, None]
        return centre + np.stack([nearest - along, nearest + along], axis=1) * frame.size
