"""The cost surface over two parameters: what to frame, how high it is, and its contours."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, log10
from typing import NamedTuple

import numpy as np

from gdviz.engine.caching import Cache
from gdviz.engine.descent import Loss
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.explain.update import Update
from gdviz.plots.axes import Frame
from gdviz.plots.surface.landmarks import landmarks
from gdviz.session.scene import Scene

LEEWAY = 0.3  # of the way to the next level


def roundest(value: float, low: float, high: float) -> float:
    """Of the numbers from low to high, one with the fewest digits, and the nearest such."""
    if not 1e-13 * abs(value) + 1e-290 < high - low < np.inf:
        return value
    widest = ceil(log10(high - low))
    for power in range(widest, widest - 3, -1):
        for lead in (10, 5, 2):
            spacing = lead * 10.0 ** (power - 1)
            below = np.floor(value / spacing)
            for count in sorted((below, below + 1), key=lambda n: abs(n * spacing - value)):
                if low <= count * spacing <= high:
                    return float(f"{int(count) * lead}e{power - 1}")
    return value


def rounded(levels: Array, lowest: float) -> Array:
    """From the highest down, each moved a little, to a round number above the lowest height."""
    levels = np.unique(levels[np.isfinite(levels)])
    below = np.diff(levels, prepend=min(lowest, levels.min(initial=np.inf)))
    above = np.append(below[1:], below[-1:])
    bounds = np.column_stack([levels, levels - LEEWAY * below, levels + LEEWAY * above])
    return np.array([roundest(*each) for each in bounds[::-1].tolist()])


LEVELS = 10


class Contour(NamedTuple):
    level: float
    rings: list[Array]  # around everything that is lower


@dataclass(frozen=True)
class CostSurface:
    """With more than two parameters it is a slice, with the others held at their optimum."""

    objective: Objective
    pair: tuple[int, int]
    origin: tuple[float, ...]

    @property
    def cache(self) -> Cache:
        return self.objective.cache

    @property
    def optimum(self) -> Array:
        return np.array(self.origin)[list(self.pair)]

    @property
    def stars(self) -> Array:
        """The points that are equally best; none where the loss falls for ever."""
        return self.optimum[None] if self.objective.exact else np.empty((0, 2))

    @property
    def on_a_slope(self) -> Array:
        """Which of the stars are best only because the domain ends there."""
        return np.full(len(self.stars), False)

    @property
    def is_estimated(self) -> bool:
        """Whether its heights come from a sample of the rows."""
        return False

    def value(self, theta: Array) -> Array:
        return self.objective.value(theta)

    def batch_loss(self, update: Update) -> Loss:
        """What the update descends, cheap enough to draw in every frame."""
        return update.loss

    def whole(self, places: Array) -> Array:
        """From the two parameters to all of them."""
        theta = np.tile(self.origin, (*places.shape[:-1], 1))
        theta[..., list(self.pair)] = places
        return theta

    def heights(self, places: Array) -> Array:
        return self.value(self.whole(places))

    def landmarks(self, scene: Scene) -> Array:
        tracks = scene.sharing("surface_key")
        return np.concatenate([landmarks(track)[:, list(self.pair)] for _index, track in tracks])

    def stretch(self) -> float:
        """1, unless equal scales would leave a sliver: then the up units to show per unit across."""
        raise NotImplementedError

    def frame(self, scene: Scene) -> Frame:
        raise NotImplementedError

    def contours(self, frame: Frame) -> list[Contour]:
        """From the highest to the lowest."""
        raise NotImplementedError

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        """Of the update's own loss; one passes through the point that it starts from."""
        return []

    def creases(self, frame: Frame) -> Array:
        """(lines, 2 ends, 2): where one row's error is zero, and the slope jumps."""
        return np.empty((0, 2, 2))

    def level_floor(self, frame: Frame) -> Array:
        """Where many points are equally good, the line of them; otherwise no points."""
        return np.empty((0, 2))


def grid_over(frame: Frame, side: int, overhang: float = 0) -> Array:
    shares = np.linspace(-overhang, 1 + overhang, side)
    grid, lines = np.empty((side, side, 2)), frame.low + frame.size * shares[:, None]
    grid[..., 0], grid[..., 1] = lines[:, 0], lines[:, 1:]
    return grid


def traced(grid: Array, heights: Array, levels: Array) -> list[Contour]:
    """The grid should overhang the frame, so that contours close out of sight."""
    import contourpy

    # It leaves out the places where a height is not finite.
    tracer = contourpy.contour_generator(
        grid[..., 0], grid[..., 1], heights, fill_type="OuterOffset"
    )
    contours = []
    for level in levels:
        regions = zip(*tracer.filled(-np.inf, level), strict=True)
        rings = [points[a:b] for points, cuts in regions for a, b in pairwise(cuts.tolist())]
        contours.append(Contour(level, rings))
    return contours
