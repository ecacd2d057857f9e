"""The surface of a typed model, which may have many valleys, and places with no value."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.formulas.tree import NUMPY, evaluator
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.typed_fit import root_mean_squares
from gdviz.plots.frame import Frame
from gdviz.plots.surface.cost_surface import LEVELS, Contour, grid_over, traced
from gdviz.plots.surface.levels import rounded
from gdviz.plots.surface.sampled import SampledSurface
from gdviz.session.scene import Scene

PROBES = 32  # heights that are checked in full precision, most of them low ones
BLOCK = 30_000  # scores at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Valleys(SampledSurface):
    @cached
    def _factors(self) -> Array:
        """What each parameter is multiplied by on the map."""
        scale = self.fit.parameter_scale
        return np.ones(len(self.origin)) if scale is None else scale

    @cached
    def _reach(self) -> Array:
        """How far to look from the optimum: half its size, or enough to spoil the fit."""
        slopes = self.rows.score_slopes(np.array(self.origin))[:, list(self.pair)]
        spoiling = self.fit.score_unit / root_mean_squares(slopes)
        size = np.abs(self.optimum)
        spoiling = np.nan_to_num(spoiling, nan=1).clip(
            max=3 * size + self._factors[list(self.pair)]
        )
        # Half of a year, as the middle of an S curve, would leave its valley too thin to see.
        reach = np.clip(size / 2, spoiling, 4 * spoiling)
        return np.where(reach > 0, reach, 1.0)

    def stretch(self) -> float:
        ratio = float(self._reach[1] / self._reach[0])
        return 1.0 if 0.25 <= ratio <= 4 else ratio

    def frame(self, scene: Scene) -> Frame:
        around = [self.optimum - self._reach, self.optimum + self._reach]
        return Frame.around(np.concatenate([self.landmarks(scene), around]), 0.2)

    def grid(self, frame: Frame, rows: int) -> Array:
        return grid_over(frame, self.side_for(rows), overhang=0.02)

    def heights_on(self, grid: Array) -> Array:
        """In single precision, where sin and exp are several times quicker, if a check allows it."""
        if self.is_estimated:
            return self.heights(grid)
        heights = self._rough_heights(grid)
        unknown = ~np.isfinite(heights)  # perhaps only too large for so few bits
        if unknown.any():
            heights[unknown] = self.heights(grid[unknown])
        ranked = np.argsort(heights, axis=None)[: np.isfinite(heights).sum()]
        probes = ranked[
            (np.linspace(0, 0.95, PROBES) ** 2 * len(ranked)).astype(int)[: len(ranked)]
        ]
        exact = self.heights(grid.reshape(-1, 2)[probes])
        rise = exact - exact.min(initial=np.inf)
        allowed = 1e-3 * np.maximum(rise, rise[1:][: PROBES // 8].max(initial=0))
        return (
            heights
            if (np.abs(heights.flat[probes] - exact) <= allowed).all()
            else self.heights(grid)
        )

    def _rough_heights(self, grid: Array) -> Array:
        """Each parameter keeps its own axis, so a term with only one is worked out less often."""
        rows, formula, (across, up) = self.rows, self.fit.formula, self.pair
        assert formula
        predict = evaluator(formula.tree, NUMPY, np.float32)
        factors = self._factors
        own_units = (rows.x, rows.y, grid / factors[[across, up]], self.origin / factors)
        x, y, single, origin = (values.astype(np.float32) for values in own_units)
        values, sums = [*origin, *x.T], []
        values[across] = single[0, :, :1]
        for block in np.array_split(single[:, 0, 1], 1 + grid[..., 0].size * len(y) // BLOCK):
            values[up] = block[:, None, None]
            scores = predict(dict(zip(formula.arguments, values, strict=True)))
            losses = rows.row_loss.value(scores, y, np).sum(axis=-1)
            sums.append(np.broadcast_to(losses, (len(block), grid.shape[1])))
        penalties = rows.penalty.value(self.whole(grid)) if rows.penalty else 0
        return rows.weight * np.concatenate(sums, dtype=float) + penalties

    def contours(self, frame: Frame) -> list[Contour]:
        """Each holds a share of the picture. The first is the edge of where it has a value."""
        grid, heights = self.heights_over(frame)
        known = heights[np.isfinite(heights)].clip(max=1e300)
        if not len(known):
            return []
        shares = (np.arange(1, LEVELS + 3) / (LEVELS + 3)) ** 1.7
        levels = rounded(np.quantile(known, shares), known.min())
        return traced(grid, heights, np.append(np.inf, levels))
