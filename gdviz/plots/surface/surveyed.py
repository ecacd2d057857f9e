"""The surface of an objective that has a domain, which is then the picture."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Survey
from gdviz.plots.frame import Frame
from gdviz.plots.surface.cost_surface import LEVELS, Contour, CostSurface, grid_over, traced
from gdviz.plots.surface.levels import rounded
from gdviz.session.scene import Scene


@dataclass(frozen=True)
class SurveyedSurface(CostSurface):
    survey: Survey

    @property
    def stars(self) -> Array:
        return self.survey.optima[self._in_slice][:, list(self.pair)]

    @property
    def _in_slice(self) -> Array:
        """Which of the optima lie in the plane that is drawn."""
        offsets = np.delete(self.survey.optima - self.origin, self.pair, axis=1)
        return np.asarray((np.abs(offsets) <= 1e-4 * np.ptp(self.survey.domain)).all(axis=1))

    @property
    def on_a_slope(self) -> Array:
        return self.survey.on_a_slope[self._in_slice]

    def stretch(self) -> float:
        wide, high = np.ptp(self.survey.domain[list(self.pair)], axis=1)
        return 1.0 if 0.25 <= high / wide <= 4 else float(high / wide)

    def frame(self, scene: Scene) -> Frame:
        return Frame(*self.survey.domain[list(self.pair)].ravel().tolist())

    def contours(self, frame: Frame) -> list[Contour]:
        """The first is the edge of where it has a value."""
        grid = grid_over(frame, 171, overhang=0.02)
        heights = self.heights(grid).clip(-1e300, 1e300)
        known = heights[np.isfinite(heights)]
        if not len(known):
            return []
        shares = (np.arange(1, LEVELS + 3) / (LEVELS + 3)) ** 1.9
        shares = 1 - shares if self.objective.sign < 0 else shares
        levels = rounded(np.quantile(known, shares), known.min())
        return traced(grid, heights, np.append(np.inf, levels))
