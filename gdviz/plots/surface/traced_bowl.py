"""The surface of a row loss that is not quadratic. Every height costs a pass over the rows."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.descent import Loss
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.engine.objectives.rows import Rows
from gdviz.plots.chart import Frame
from gdviz.plots.surface.bowl import BATCH_RINGS, Bowl, ring_sizes
from gdviz.plots.surface.cost_surface import Contour, grid_over, traced
from gdviz.teaching.update import Update

MOST_ROWS = 2000  # beyond this, heights are estimated from as many
SCORES = 800_000  # rows times points for a set of contours; a few milliseconds


@dataclass(frozen=True)
class TracedBowl(Bowl):
    fit: Fit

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
        return float(self.fit.mean_squared_error.value(np.array(self.origin)))

    @property
    def is_estimated(self) -> bool:
        return self.fit.data.rows > MOST_ROWS

    @cached
    def _sample(self) -> Rows:
        """Drawn at random, since rows in a file often have a rhythm."""
        return self.fit.on_rows(
            np.random.RandomState(0).randint(self.fit.data.rows, size=MOST_ROWS)
        )

    def value(self, theta: Array) -> Array:
        if not self.is_estimated:
            return self.objective.value(theta)
        # The sample is raised and tilted, so that its lowest point is the true optimum.
        sample, origin = self._sample, np.array(self.origin)
        tangent = sample.value(origin) + (theta - origin) @ sample.gradient(origin)
        return sample.value(theta) - tangent + (self.objective.best_value or 0.0)

    def batch_loss(self, update: Update) -> Loss:
        return self.fit.on_rows(update.first_rows(MOST_ROWS))

    def _valley_grid(self, frame: Frame, rows: int) -> Array:
        """A grid over the frame that lies along the valley, and is finest near the optimum."""
        side = int(np.clip(np.sqrt(SCORES / max(min(rows, MOST_ROWS), 1)), 41, 81))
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
        lowest = self.optimum if frame.holds(self.optimum) else coarse[heights.argmin()]
        shares = ring_sizes(self.axes_of(self.form, frame)[2])
        levels = self.heights(lowest + np.outer(shares, coarse[heights.argmax()] - lowest))
        grid = self._valley_grid(frame, self.fit.data.rows)
        return traced(grid, self.heights(grid), np.unique(levels[np.isfinite(levels)])[::-1])

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        loss, grid = self.batch_loss(update), self._valley_grid(frame, update.count)
        heights = loss.value(self.whole(grid))
        here = loss.value(self.whole(update.before[list(self.pair)]))
        levels = heights.min() + BATCH_RINGS * (here - heights.min())
        return traced(grid, heights, levels[np.isfinite(levels)])
