"""The surfaces whose contours are traced on a grid.

They are those of losses that are not quadratic, of typed models and of functions.
"""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.descent import Loss
from gdviz.engine.formulas.tree import NUMPY, evaluator
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.protocol import DomainSearch
from gdviz.engine.objectives.rows import Quadratic, Rows
from gdviz.engine.objectives.typed_fit import root_mean_squares
from gdviz.explain.update import Update
from gdviz.plots.axes import Frame
from gdviz.plots.surface.bowl import BATCH_RINGS, QuadraticSurface, ring_sizes
from gdviz.plots.surface.cost_surface import (
    LEVELS,
    Contour,
    CostSurface,
    grid_over,
)
from gdviz.plots.surface.levels import regular_levels
from gdviz.plots.surface.tracing import trace_contours, trace_true_contours
from gdviz.session.scene import Scene

MOST_ROWS = 2000  # with more rows, heights are estimated from a sample of this many
# The budget for a set of contours, in rows times grid points; it takes a few milliseconds.
SCORES = 800_000

FUNCTION_SIDE = 191  # points along each side of a function's grid
FINER = 3  # how many times finer a figure's grid is

MOST_CREASES = 100  # more would only grey the picture

PROBES = 32  # heights that are checked in full precision, most of them low ones
BLOCK = 30_000  # scores at a time, so that the work stays in the processor's cache

SINGLE_TOLERANCE = 1e-3  # the error allowed in single precision, as a share of a probe's rise
IN_SLICE = 1e-4  # of the domain's extent; an optimum this near to the slice lies in it
MOST_ASPECT = 4  # a frame whose sides differ by a greater factor is drawn with unequal scales
MODEL_LEVEL_POWER = 1.7  # even quantiles are raised to this power, for more contours near the best
FUNCTION_LEVEL_POWER = 1.9  # the same for a function


@dataclass(frozen=True)
class SampledSurface(CostSurface):
    """The base class of a fit's surfaces whose heights are worked out point by point."""

    fit: Fit

    @property
    def is_estimated(self) -> bool:
        return self.fit.data.rows > MOST_ROWS and not self.fit.has_squares

    @cached
    def rows(self) -> Rows:
        """The rows that give the heights: all of them, or a sample if there are many.

        The sample is random, since the rows of a file often repeat in a pattern.
        """
        if not self.is_estimated:
            return self.fit.summarised
        indices = np.random.RandomState(0).randint(self.fit.data.rows, size=MOST_ROWS)
        sample = self.fit.on_rows(indices)
        sample.weight = self.fit.all_rows.weight * self.fit.data.rows / MOST_ROWS
        return sample

    @cached
    def _correction(self) -> tuple[float, Array]:
        """The offset and tilt that give the sample the true height and slope at the optimum."""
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
        """The points along each side of the finest grid that so many rows allow."""
        return int(np.clip(np.sqrt(SCORES / max(min(rows, MOST_ROWS), 1)), 41, 121))

    def grid(self, frame: Frame, rows: int, finer: int = 1) -> Array:
        """A grid that covers the frame and overhangs it, as fine as so many rows allow.

        `finer` multiplies the number of cells along each side.
        """
        raise NotImplementedError

    def heights_on(self, grid: Array) -> Array:
        """The heights on a grid that `grid` has made."""
        return self.heights(grid)

    def heights_over(self, frame: Frame, fine: bool = False) -> tuple[Array, Array]:
        """The grid over this frame for all the rows, and the heights on it."""
        return _heights_over(self, frame, fine)

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        loss, grid = self.batch_loss(update), self.grid(frame, max(update.count, 120))
        heights = loss.value(self.full_theta(grid))
        here = loss.value(self.full_theta(update.before[list(self.pair)]))
        lowest = np.nanmin(heights)
        levels = lowest + BATCH_RINGS * (here - lowest)
        return trace_contours(grid, heights, levels[np.isfinite(levels)])


@session_cached(1)
def _heights_over(surface: SampledSurface, frame: Frame, fine: bool) -> tuple[Array, Array]:
    """A grid and its heights, cached since the contours with and without a penalty share them."""
    grid = surface.grid(frame, len(surface.rows.y), FINER if fine else 1)
    return grid, surface.heights_on(grid)


@dataclass(frozen=True)
class ConvexSurface(SampledSurface, QuadraticSurface):
    """The surface of a linear model whose loss is convex but not quadratic."""

    @cached
    def form(self) -> Quadratic:
        """The bowl of the mean squared error, moved to this loss's optimum.

        The loss's own curvature holds only close to the optimum, while the features' shape holds
        across the whole picture.
        """
        x = self.fit.design_root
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

    def grid(self, frame: Frame, rows: int, finer: int = 1) -> Array:
        """A grid that lies along the valley, and is finest near the optimum."""
        side = finer * min(self.side_for(2 * rows), 81)  # one smooth valley needs half the points
        if not self.objective.exact:
            return grid_over(frame, side, overhang=0.03)
        _centre, axes, steepness, _floor = self.principal_axes(self.form, frame)
        corners = (grid_over(frame, 2, overhang=0.03).reshape(4, 2) - self.optimum) / frame.size
        thinness = np.nan_to_num(steepness[1] / steepness[0], nan=1).clip(1e-3, 1)
        knees = 0.03 * np.array([thinness, 1])
        ends = np.arcsinh(corners @ axes.T / knees)
        lines = knees * np.sinh(np.linspace(ends.min(axis=0), ends.max(axis=0), side))
        return self.optimum + np.stack(np.meshgrid(*lines.T), axis=-1) @ axes * frame.size

    def contours(self, frame: Frame, fine: bool = False) -> list[Contour]:
        """The contours at levels met on the way from the frame's lowest point to its highest."""
        coarse = grid_over(frame, 7).reshape(-1, 2)
        heights = self.heights(coarse)
        has_bottom = self.objective.exact and frame.holds(self.optimum)
        lowest = self.optimum if has_bottom else coarse[heights.argmin()]
        shares = ring_sizes(self.principal_axes(self.form, frame)[2])
        levels = self.heights(lowest + np.outer(shares, coarse[heights.argmax()] - lowest))
        levels = regular_levels(levels, float(self.heights(lowest)))
        return trace_contours(*self.heights_over(frame, fine), levels)

    def creases(self, frame: Frame) -> Array:
        if not self.fit.row_loss.has_kink() or self.fit.data.rows > MOST_CREASES:
            return super().creases(frame)
        rows, centre = self.fit.all_rows, frame.low + frame.size / 2
        normals = rows.x[:, list(self.pair)] * frame.size
        errors, lengths = rows.scores(self.full_theta(centre)) - rows.y, np.hypot(*normals.T)
        nearest = -normals * (errors / lengths**2)[:, None]
        along = normals[:, ::-1] * (1, -1) / lengths[:, None]
        return centre + np.stack([nearest - along, nearest + along], axis=1) * frame.size


@dataclass(frozen=True)
class TypedModelSurface(SampledSurface):
    """The surface of a model that was typed as a formula, which may have many valleys."""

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
        return 1.0 if 1 / MOST_ASPECT <= ratio <= MOST_ASPECT else ratio

    def frame(self, scene: Scene) -> Frame:
        around = [self.optimum - self._reach, self.optimum + self._reach]
        return Frame.around(np.concatenate([self.landmarks(scene), around]), 0.2)

    def grid(self, frame: Frame, rows: int, finer: int = 1) -> Array:
        return grid_over(frame, finer * self.side_for(rows), overhang=0.02)

    def heights_on(self, grid: Array) -> Array:
        """The heights on a grid, in single precision if a spot check finds that accurate enough.

        In single precision, sin and exp are several times quicker.
        """
        if self.is_estimated:
            return self.heights(grid)
        heights = self._single_precision_heights(grid)
        unknown = ~np.isfinite(heights)  # perhaps only too large for so few bits
        if unknown.any():
            heights[unknown] = self.heights(grid[unknown])
        ranked = np.argsort(heights, axis=None)[: np.isfinite(heights).sum()]
        probes = ranked[
            (np.linspace(0, 0.95, PROBES) ** 2 * len(ranked)).astype(int)[: len(ranked)]
        ]
        exact = self.heights(grid.reshape(-1, 2)[probes])
        rise = exact - exact.min(initial=np.inf)
        allowed = SINGLE_TOLERANCE * np.maximum(rise, rise[1:][: PROBES // 8].max(initial=0))
        if (np.abs(heights.flat[probes] - exact) <= allowed).all():
            return heights
        return self.heights(grid)

    def _single_precision_heights(self, grid: Array) -> Array:
        """The heights on a grid, in single precision.

        Each parameter keeps its own array axis, so a term with only one is worked out less often.
        """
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
        penalties = rows.penalty.value(self.full_theta(grid)) if rows.penalty else 0
        return rows.weight * np.concatenate(sums, dtype=float) + penalties

    def contours(self, frame: Frame, fine: bool = False) -> list[Contour]:
        """The contours at quantiles of the height, so that each holds a share of the picture.

        The first is the edge of the region where the loss has a value.
        """
        grid, heights = self.heights_over(frame, fine)
        known = heights[np.isfinite(heights)].clip(max=1e300)
        if not len(known):
            return []
        shares = (np.arange(1, LEVELS + 3) / (LEVELS + 3)) ** MODEL_LEVEL_POWER
        levels = np.append(np.inf, regular_levels(np.quantile(known, shares), known.min()))
        return trace_true_contours(grid, heights, levels, self.heights, self.objective.sign)


@dataclass(frozen=True)
class FunctionSurface(CostSurface):
    """The surface of a typed function over its domain."""

    domain_search: DomainSearch

    @property
    def stars(self) -> Array:
        return self.domain_search.optima[self._in_slice][:, list(self.pair)]

    @property
    def _in_slice(self) -> Array:
        """Which of the optima lie in the plane that is drawn."""
        offsets = np.delete(self.domain_search.optima - self.origin, self.pair, axis=1)
        return np.asarray(
            (np.abs(offsets) <= IN_SLICE * np.ptp(self.domain_search.domain)).all(axis=1)
        )

    @property
    def is_on_domain_edge(self) -> Array:
        return self.domain_search.is_on_domain_edge[self._in_slice]

    def stretch(self) -> float:
        wide, high = np.ptp(self.domain_search.domain[list(self.pair)], axis=1)
        return 1.0 if 1 / MOST_ASPECT <= high / wide <= MOST_ASPECT else float(high / wide)

    def frame(self, scene: Scene) -> Frame:
        return Frame(*self.domain_search.domain[list(self.pair)].ravel().tolist())

    def contours(self, frame: Frame, fine: bool = False) -> list[Contour]:
        """The contours at quantiles of the height.

        The first is the edge of the region where the function has a value.
        """
        grid = grid_over(frame, FUNCTION_SIDE * (FINER if fine else 1), overhang=0.02)
        heights = self.heights(grid).clip(-1e300, 1e300)
        known = heights[np.isfinite(heights)]
        if not len(known):
            return []
        shares = (np.arange(1, LEVELS + 3) / (LEVELS + 3)) ** FUNCTION_LEVEL_POWER
        shares = 1 - shares if self.objective.sign < 0 else shares
        levels = np.append(np.inf, regular_levels(np.quantile(known, shares), known.min()))
        return trace_true_contours(grid, heights, levels, self.heights, self.objective.sign)
