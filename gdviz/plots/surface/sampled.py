"""A surface on which every height costs a pass over the rows, so that it is traced on a grid."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.descent import Loss
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.rows import Rows
from gdviz.explain.update import Update
from gdviz.plots.frame import Frame
from gdviz.plots.surface.bowl import BATCH_RINGS
from gdviz.plots.surface.cost_surface import Contour, CostSurface, traced

MOST_ROWS = 2000  # beyond this, heights are estimated from as many
SCORES = 800_000  # rows times points for a set of contours; a few milliseconds


@dataclass(frozen=True)
class SampledSurface(CostSurface):
    fit: Fit

    @property
    def is_estimated(self) -> bool:
        return self.fit.data.rows > MOST_ROWS and not self.fit.has_squares

    @cached
    def rows(self) -> Rows:
        """Those that give the heights. A sample is random, since a file often has a rhythm."""
        if not self.is_estimated:
            return self.fit.summarised
        chosen = np.random.RandomState(0).randint(self.fit.data.rows, size=MOST_ROWS)
        sample = self.fit.on_rows(chosen)
        sample.weight = self.fit.all_rows.weight * self.fit.data.rows / MOST_ROWS
        return sample

    @cached
    def _correction(self) -> tuple[float, Array]:
        """What raises and tilts the sample to the true height and slope at the optimum."""
        origin, true, sample = np.array(self.origin), self.objective, self.rows
        rise = float(true.value(origin) - sample.value(origin))
        return rise, true.gradient(origin) - sample.gradient(origin)

    def value(self, theta: Array) -> Array:
        if not self.is_estimated:
            return self.objective.value(theta)
        rise, tilt = self._correction
        return self.rows.value(theta) + rise + (theta - self.origin) @ tilt

    def batch_loss(self, update: Update) -> Loss:
        return self.fit.on_rows(update.first_rows(MOST_ROWS))

    def side_for(self, rows: int) -> int:
        """Of the finest grid that so many rows allow."""
        return int(np.clip(np.sqrt(SCORES / max(min(rows, MOST_ROWS), 1)), 41, 121))

    def grid(self, frame: Frame, rows: int) -> Array:
        """Places that cover the frame and overhang it."""
        raise NotImplementedError

    def heights_on(self, grid: Array) -> Array:
        """Of one of its own grids."""
        return self.heights(grid)

    def heights_over(self, frame: Frame) -> tuple[Array, Array]:
        """Its grid for all the rows, and the heights on it."""
        return _heights_over(self, frame)

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        loss, grid = self.batch_loss(update), self.grid(frame, max(update.count, 120))
        heights = loss.value(self.whole(grid))
        here = loss.value(self.whole(update.before[list(self.pair)]))
        lowest = np.nanmin(heights)
        levels = lowest + BATCH_RINGS * (here - lowest)
        return traced(grid, heights, levels[np.isfinite(levels)])


@session_cached(1)
def _heights_over(surface: SampledSurface, frame: Frame) -> tuple[Array, Array]:
    """Kept, since the contours with and without a penalty share them."""
    grid = surface.grid(frame, len(surface.rows.y))
    return grid, surface.heights_on(grid)
