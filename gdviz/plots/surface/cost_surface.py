"""The cost surface over two parameters: what to frame, how high it is, and its contours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model
from gdviz.engine.objectives.protocol import Objective
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.plots.chart import Frame
from gdviz.session.scene import Scene

LEVELS = 10
TOO_THIN = 20  # how much steeper along one axis than the other before a map is stretched


class Contour(NamedTuple):
    level: float
    rings: list[Array]  # around everything that is lower


def landmarks(run: Run) -> Array:
    """The start, the optimum, a first step that overshoots, and where a path turns in each valley.

    None of them depends on the rate, so a frame around them holds still while it is dragged.
    """
    objective, start = run.objective, run.path[0]
    if not isinstance(objective, Model):
        return np.array([start, start if objective.best is None else objective.best])
    optimum, directions = objective.optimum_near(start), objective.curvature.directions
    turns = start + np.cumsum(directions * (directions @ (optimum - start))[:, None], axis=0)
    return np.concatenate([[start, optimum, start + 1.7 * (turns[0] - start)], turns])


@dataclass(frozen=True)
class CostSurface:
    """With more than two parameters it is a slice, with the others held at their optimum."""

    objective: Objective
    pair: tuple[int, int]
    origin: tuple[float, ...]

    @classmethod
    def of(cls, scene: Scene) -> "CostSurface":
        return cls(scene.run.objective, scene.pair, tuple(landmarks(scene.run)[1].tolist()))

    @property
    def optimum(self) -> Array:
        return np.array(self.origin)[list(self.pair)]

    @property
    def stars(self) -> Array:
        """A function can have several points that are equally best."""
        if isinstance(self.objective, Model):
            return self.optimum[None]
        return self.objective.optima[:, list(self.pair)]

    @cached
    def on_a_slope(self) -> Array:
        """Which of the stars are best only because the domain ends there."""
        function = self.objective
        if isinstance(function, Model):
            return np.array([False])
        points = function.optima
        nudges = np.diag(1e-4 * np.ptp(function.domain, axis=1))
        beside = points[:, None] + np.concatenate([nudges, -nudges])
        is_better = function.cost(beside) < function.cost(points)[:, None] - 1e-9 * function.relief
        return np.asarray((is_better & ~function.contains(beside)).any(axis=1))

    def stretch(self) -> float:
        """1, unless equal scales would leave a sliver: then the up units to show per unit across."""
        if not isinstance(self.objective, Model):
            wide, high = np.ptp(self.objective.domain[list(self.pair)], axis=1)
            return 1.0 if 0.25 <= high / wide <= 4 else float(high / wide)
        across, up = np.abs(self.objective.quadratic.x[:, list(self.pair)]).max(axis=0)
        ratio = float(across / up)
        return ratio if 0 < ratio < np.inf and not 1 / TOO_THIN < ratio < TOO_THIN else 1.0

    def heights(self, places: Array) -> Array:
        theta = np.tile(self.origin, (*places.shape[:-1], 1))
        theta[..., list(self.pair)] = places
        return self.objective.value(theta)

    def landmarks(self, scene: Scene) -> Array:
        runs = scene.sharing("surface_key")
        return np.concatenate([landmarks(run)[:, list(self.pair)] for _index, run in runs])

    def frame(self, scene: Scene) -> Frame:
        if not isinstance(self.objective, Model):
            return Frame(*self.objective.domain[list(self.pair)].ravel().tolist())
        marks = self.landmarks(scene)
        marks = np.concatenate([marks, self.optimum - 0.2 * (marks - self.optimum)])
        # Where start and optimum share a coordinate, the bowl's own proportions give its width.
        steepness = np.linalg.norm(self.objective.quadratic.x[:, list(self.pair)], axis=0)
        reach = (np.ptp(marks, axis=0) * steepness).max()
        if reach**2 <= max(self.objective.zero, 1e-4 * self.objective.exact.loss):
            reach = np.sqrt(self.objective.exact.loss) * 4
        least = np.nan_to_num(0.1 * reach / steepness, nan=0, posinf=0)
        return Frame.around(
            np.concatenate([marks, [self.optimum - least, self.optimum + least]]), 0.12
        )

    def axes_of(self, rows: Quadratic, frame: Frame) -> tuple[Array, Array, Array, float]:
        """A bowl's lowest point, its axes in frame sizes, √(rise) per length of each, and its floor."""
        x = rows.x[:, list(self.pair)] * frame.size
        errors = rows.x @ self.origin - rows.y
        if not (np.isfinite(x).all() and np.isfinite(errors).all()):
            return self.optimum, np.eye(2), np.zeros(2), 0.0
        shift = np.linalg.lstsq(x, -errors, rcond=1e-9)[0]
        _u, steepness, axes = np.linalg.svd(
            np.concatenate([x, np.zeros((1, 2))]), full_matrices=False
        )
        return (
            self.optimum + shift * frame.size,
            axes,
            steepness,
            float(np.sum((errors + x @ shift) ** 2)),
        )

    def ellipses(
        self, rows: Quadratic, frame: Frame, through: Array, shares: Array
    ) -> list[Contour]:
        """Exact contours of a bowl, at shares of the size of the largest through these points."""
        centre, axes, steepness, floor = self.axes_of(rows, frame)
        radius = np.linalg.norm((through - centre) / frame.size @ axes.T * steepness, axis=-1).max()
        if not (steepness[0] > 0 and 0 < radius < np.inf):
            return []
        # A valley can be endless, so only the stretch that passes through the frame is traced.
        middle = (frame.low + frame.size / 2 - centre) / frame.size @ axes[1]
        easing = (1 - np.cos(np.linspace(0, np.pi, 41))) / 2
        sizes = (radius * shares)[:, None]
        ends = np.clip([middle - 1, middle + 1], -sizes / steepness[1], sizes / steepness[1])
        along = ends[:, :1] + easing * np.diff(ends)
        across = np.sqrt(np.maximum(sizes**2 - (along * steepness[1]) ** 2, 0)) / steepness[0]
        outline = np.stack(
            [np.hstack([across, -across[:, ::-1]]), np.hstack([along, along[:, ::-1]])], -1
        )
        rings = centre + np.concatenate([outline, outline[:, :1]], axis=1) @ axes * frame.size
        return [
            Contour(floor + size**2, [ring]) for size, ring in zip(sizes[:, 0], rings, strict=True)
        ]

    def level_floor(self, frame: Frame) -> Array:
        """Where many fits are equally good, the line of them; otherwise no points."""
        assert isinstance(self.objective, Model)
        _centre, axes, steepness, _floor = self.axes_of(self.objective.quadratic, frame)
        is_level = not self.objective.exact.unique and steepness[1] < 1e-9 * steepness[0]
        ends = [-1e9, 1e9] if is_level else []
        return self.optimum + np.outer(ends, axes[1] * frame.size)

    def contours(self, frame: Frame) -> list[Contour]:
        """From the highest to the lowest. A function's first is the edge of where it has a value."""
        if isinstance(self.objective, Model):
            corners = frame.low + frame.size * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
            # A thin valley needs ever smaller rings to show how its floor slopes.
            centre, axes, steepness, _floor = self.axes_of(self.objective.quadratic, frame)
            power = np.interp(np.log10(steepness[0] / steepness[1]), [0.2, 1.3], [1.25, 2.3])
            shares = (np.arange(LEVELS, 0, -1) / (LEVELS + 0.7)) ** np.nan_to_num(power, nan=1)
            if not frame.holds(centre):  # zoomed in on a wall, where smaller rings would miss it
                offsets = (self.grid(frame, 15) - centre) / frame.size
                radii = np.linalg.norm(offsets @ axes.T * steepness, axis=-1)
                shares += (1 - shares) * np.nan_to_num(radii.min() / radii.max())
            return self.ellipses(self.objective.quadratic, frame, corners, shares)
        import contourpy

        # The grid overhangs the frame, so that contours close out of sight.
        grid = self.grid(frame, 171, overhang=0.02)
        heights = np.ma.masked_invalid(self.heights(grid).clip(-1e300, 1e300))
        if not heights.count():
            return []
        shares = (np.arange(1, LEVELS + 3) / (LEVELS + 3)) ** 1.9
        shares = 1 - shares if self.objective.sign < 0 else shares
        levels = np.unique([*np.quantile(heights.compressed(), shares), np.inf])[::-1]
        tracer = contourpy.contour_generator(
            grid[..., 0], grid[..., 1], heights, fill_type="OuterOffset"
        )
        return [
            Contour(level, [ring for points, cuts in zip(*tracer.filled(-np.inf, level), strict=True)
                            for ring in np.split(points, cuts[1:-1])])
            for level in levels
        ]  # fmt: skip

    @staticmethod
    def grid(frame: Frame, side: int, overhang: float = 0) -> Array:
        shares = np.linspace(-overhang, 1 + overhang, side)
        return frame.low + frame.size * np.stack(np.meshgrid(shares, shares), axis=-1)
