"""A fit over two features, as a see-through surface in the 3-D box."""

from typing import Self

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.plots.box3d import FAR, HeightTable, Scales, clip_heights, passes_through
from gdviz.plots.contouring import filled_regions, tracer_of
from gdviz.plots.surface.cost_surface import grid_over

SAMPLES = 17  # points along each side at which a surface's share in the box is measured
# A folded surface is outlined in so many parts each way, so that no part overlaps itself.
CHUNKS = 4


def predictions_over(fit: Fit, theta: Array, features: list[int], places: Array) -> Array:
    """The predictions at these values of two features, with any others at their means."""
    rows = np.tile(fit.data.x_means, (places[..., 0].size, 1))
    rows[:, features] = places.reshape(-1, 2)
    return fit.predict(theta, rows).reshape(places.shape[:-1])


def _across_poles(heights: Array, low: float, high: float) -> Array:
    """Which points of a grid have a neighbour beyond the opposite end of this range."""
    sides = np.pad((heights > high).astype(int) - (heights < low), 1)
    neighbours = [sides[:-2, 1:-1], sides[2:, 1:-1], sides[1:-1, :-2], sides[1:-1, 2:]]
    return np.asarray((sides[1:-1, 1:-1] * neighbours < 0).any(axis=0))


class FittedSurface(HeightTable):
    """A model's predictions over the floor. Only its part between two heights is shown."""

    def __init__(self, heights: Array, low: float, high: float) -> None:
        super().__init__(heights)
        self.low, self.high = low - 1e-9, high + 1e-9

    @classmethod
    def of(
        cls, fit: Fit, theta: Array, features: list[int], scales: Scales, box: Array, side: int
    ) -> Self:
        """The surface at θ, on a grid with this many points each way, or two for a plane."""
        is_plane = not (fit.formula or fit.row_loss.has_link() or fit.features.degree > 1)
        places = grid_over(scales.frame, 2 if is_plane else side)
        heights = scales.to_height(predictions_over(fit, theta, features, places))
        low, high = box[:, 2]
        is_left_out = ~(np.abs(heights) < FAR)
        if fit.formula:  # a wall from one side of a pole to the other is no part of the model
            is_left_out |= _across_poles(heights, low, high)
        return cls(np.where(is_left_out, np.nan, heights), low, high)

    def samples(self) -> Array:
        """3-D points spread over the whole surface, in the box or not."""
        return self.lines([], np.linspace(-1, 1, SAMPLES).tolist(), SAMPLES).reshape(-1, 3)

    def is_shown(self, points: Array) -> Array:
        """Whether each of these 3-D points lies between the heights that are shown."""
        return (points[..., 2] >= self.low) & (points[..., 2] <= self.high)

    def curves(self, xs: list[float], ys: list[float]) -> tuple[Array, Array]:
        """The shown parts of the curves at these x and y, as the starts and ends of segments."""
        lines = self.lines(xs, ys, len(self.heights))
        starts, ends = lines[:, :-1].reshape(-1, 3), lines[:, 1:].reshape(-1, 3)
        return clip_heights(starts, ends, self.low, self.high)

    def covers(self, points: Array, toward: Array) -> Array:
        """Whether the surface lies between each 3-D point and a camera in this direction."""
        gaps = self.sight_gaps(points, toward, self.high)
        return passes_through(np.column_stack([points[:, 2] - self.at(*points[:, :2].T), gaps]))

    def patches(self, toward: Array) -> list[tuple[bool, list[Array]]]:
        """The shown surface as polygons that do not overlap themselves, seen from this direction.

        Each is whether the camera sees its top, and its rings of 3-D points.
        """
        line = np.linspace(-1, 1, len(self.heights))
        along_y, along_x = np.gradient(self.heights, line, line)
        facing = toward[2] - along_x * toward[0] - along_y * toward[1]
        if not ((facing > 0).any() and (facing < 0).any()):
            rings = self._regions(self.heights, self.low, self.high, 1)
            return [(not (facing < 0).any(), each) for each in rings]
        margins = np.minimum(self.heights - self.low, self.high - self.heights)
        return [
            (sign > 0, each)
            for sign in (-1, 1)
            for each in self._regions(np.minimum(margins, sign * facing), 0, np.inf, CHUNKS)
        ]

    def _regions(self, table: Array, low: float, high: float, chunks: int) -> list[list[Array]]:
        """The rings of each region of the surface in which a table runs from low to high."""
        line = np.linspace(-1, 1, len(table))
        grid = np.stack(np.meshgrid(line, line), axis=-1)
        tracer = tracer_of(grid, table, chunk_count=chunks, corner_mask=False)
        regions = [list(map(self._lifted, rings)) for rings in filled_regions(tracer, low, high)]
        return [rings for rings in regions if all(map(len, rings))]

    def _lifted(self, ring: Array) -> Array:
        """A ring of the floor, raised onto the surface where that has a height."""
        points = self.lift(ring)
        points[:, 2] = points[:, 2].clip(self.low, self.high)
        return np.asarray(points[~np.isnan(points[:, 2])])
