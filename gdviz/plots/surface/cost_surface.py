"""The cost surface over two parameters: what to frame, how high it is, and its contours."""

from dataclasses import dataclass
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

LEVELS = 10  # about how many contours a map has


class Contour(NamedTuple):
    """The closed lines along which a surface has one height."""

    level: float
    rings: list[Array]  # around everything that is lower


@dataclass(frozen=True)
class CostSurface:
    """The objective's value over a pair of its parameters.

    With more than two parameters it is a slice, with the others held at their optimum.
    """

    objective: Objective
    pair: tuple[int, int]
    origin: tuple[float, ...]  # all the parameters at the optimum, or at what stands in for it

    @property
    def cache(self) -> Cache:
        return self.objective.cache

    @property
    def optimum(self) -> Array:
        """The pair's values at the origin."""
        return np.array(self.origin)[list(self.pair)]

    @property
    def stars(self) -> Array:
        """The optima, which are marked with stars. There are none where the loss falls for ever."""
        return self.optimum[None] if self.objective.exact else np.empty((0, 2))

    @property
    def is_on_domain_edge(self) -> Array:
        """Which of the stars are best only because the domain ends there."""
        return np.full(len(self.stars), False)

    @property
    def is_estimated(self) -> bool:
        """Whether its heights come from a sample of the rows."""
        return False

    def value(self, theta: Array) -> Array:
        """The height at these full parameter vectors."""
        return self.objective.value(theta)

    def batch_loss(self, update: Update) -> Loss:
        """The loss that the update descends, in a form cheap enough to draw at every tick."""
        return update.loss

    def full_theta(self, places: Array) -> Array:
        """Extend values of the pair to full parameter vectors, with the others at the origin."""
        theta = np.tile(self.origin, (*places.shape[:-1], 1))
        theta[..., list(self.pair)] = places
        return theta

    def heights(self, places: Array) -> Array:
        """The height at these values of the pair."""
        return self.value(self.full_theta(places))

    def landmarks(self, scene: Scene) -> Array:
        """The points that a picture should hold, for all the runs on this surface."""
        tracks = scene.sharing("surface_key")
        return np.concatenate([landmarks(track)[:, list(self.pair)] for _index, track in tracks])

    def stretch(self) -> float:
        """How many vertical units to show for each horizontal one.

        It is 1, unless equal scales would leave only a sliver.
        """
        raise NotImplementedError

    def frame(self, scene: Scene) -> Frame:
        """The range of the two parameters that a picture should show."""
        raise NotImplementedError

    def contours(self, frame: Frame, fine: bool = False) -> list[Contour]:
        """The contours that cover the frame, from the highest to the lowest.

        `fine` ones take longer, and are for a figure.
        """
        raise NotImplementedError

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        """The contours of the loss on the update's own batch, where a subclass can draw them."""
        return []

    def creases(self, frame: Frame) -> Array:
        """The lines where one row's error is zero and the slope jumps, as (lines, 2 ends, 2)."""
        return np.empty((0, 2, 2))

    def line_of_optima(self, frame: Frame) -> Array:
        """The ends of a line of equally good points, or no points if there is no such line."""
        return np.empty((0, 2))


def grid_over(frame: Frame, side: int, overhang: float = 0) -> Array:
    """A grid of (side, side, 2) points over the frame, overhanging it by this share of its size."""
    shares = np.linspace(-overhang, 1 + overhang, side)
    grid, lines = np.empty((side, side, 2)), frame.low + frame.size * shares[:, None]
    grid[..., 0], grid[..., 1] = lines[:, 0], lines[:, 1:]
    return grid
