"""The surface of a quadratic loss, whose contours are exact ellipses."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Quadratic
from gdviz.explain.update import Update
from gdviz.plots.axes import Frame
from gdviz.plots.surface.cost_surface import LEVELS, Contour, CostSurface, grid_over
from gdviz.plots.surface.levels import regular_levels
from gdviz.session.scene import Scene

TOO_THIN = 20  # how much steeper along one axis than the other before a map is stretched
# The sizes of a batch's contours, relative to the one through the current point.
BATCH_RINGS = np.array([0.25, 0.6, 1, 1.6])

# Of the lowest loss; a start that is no further above it cannot size the frame.
NEGLIGIBLE_RISE = 1e-4
FLAT_RATIO = 1e-9  # a direction with less than this share of the greatest steepness counts as flat


@dataclass(frozen=True)
class QuadraticSurface(CostSurface):
    """A cost surface that is a quadratic bowl, so that its contours need no grid."""

    @property
    def form(self) -> Quadratic:
        """The quadratic form that gives the surface its proportions."""
        assert self.objective.quadratic
        return self.objective.quadratic

    @property
    def floor(self) -> float:
        """The form's lowest value."""
        return self.objective.best_value or 0.0

    @property
    def steepness(self) -> Array:
        """The square root of the rise per unit of length, along each of the two parameters."""
        return np.asarray(np.linalg.norm(self.form.x[:, list(self.pair)], axis=0))

    def stretch(self) -> float:
        across, up = np.abs(self.form.x[:, list(self.pair)]).max(axis=0)
        ratio = float(across / up)
        return ratio if 0 < ratio < np.inf and not 1 / TOO_THIN < ratio < TOO_THIN else 1.0

    def frame(self, scene: Scene) -> Frame:
        marks = self.landmarks(scene)
        marks = np.concatenate([marks, self.optimum - 0.2 * (marks - self.optimum)])
        # Where start and optimum share a coordinate, the bowl's own proportions give its width.
        steepness = self.steepness
        reach = (np.ptp(marks, axis=0) * steepness).max()
        if reach**2 <= max(self.objective.zero, NEGLIGIBLE_RISE * self.floor):
            reach = np.sqrt(self.floor) * 4
        least = np.nan_to_num(0.1 * reach / steepness, nan=0, posinf=0)
        return Frame.around(
            np.concatenate([marks, [self.optimum - least, self.optimum + least]]), 0.12
        )

    def principal_axes(self, rows: Quadratic, frame: Frame) -> tuple[Array, Array, Array, float]:
        """A bowl's lowest point, principal axes, steepness along each, and lowest value.

        The axes are measured in frame sizes, and the steepest comes first. Steepness is the square
        root of the rise per unit of length.
        """
        x = rows.x[:, list(self.pair)] * frame.size
        errors = rows.x @ self.origin - rows.y
        if not (np.isfinite(x).all() and np.isfinite(errors).all()):
            return self.optimum, np.eye(2), np.zeros(2), 0.0
        shift = np.linalg.lstsq(x, -errors, rcond=FLAT_RATIO)[0]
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
        self,
        rows: Quadratic,
        frame: Frame,
        through: Array,
        shares: Array,
        lowest_share: float | None = None,
    ) -> list[Contour]:
        """Exact contours of a bowl, at shares of the size of the largest through these points.

        With `lowest_share`, the size of the one through the frame's lowest point, they are of about
        those sizes, and on a regular scale from there up.
        """
        centre, axes, steepness, floor = self.principal_axes(rows, frame)
        radius = np.linalg.norm((through - centre) / frame.size @ axes.T * steepness, axis=-1).max()
        if not (steepness[0] > 0 and 0 < radius < np.inf):
            return []
        # A valley can be endless, so only the stretch that passes through the frame is traced.
        middle = (frame.low + frame.size / 2 - centre) / frame.size @ axes[1]
        easing = (1 - np.cos(np.linspace(0, np.pi, 61))) / 2
        levels = floor + (radius * shares) ** 2
        sizes = (radius * shares)[:, None]
        are_distinct = (np.diff(levels) < -1e-11 * floor).all()  # by more than rounding error
        if lowest_share is not None and are_distinct:
            levels = regular_levels(levels, floor + (radius * lowest_share) ** 2)
            sizes = np.sqrt(levels - floor)[:, None]
        ends = np.clip([middle - 1, middle + 1], -sizes / steepness[1], sizes / steepness[1])
        along = ends[:, :1] + easing * np.diff(ends)
        across = np.sqrt(np.maximum(sizes**2 - (along * steepness[1]) ** 2, 0)) / steepness[0]
        outline = np.stack(
            [np.hstack([across, -across[:, ::-1]]), np.hstack([along, along[:, ::-1]])], -1
        )
        rings = centre + np.concatenate([outline, outline[:, :1]], axis=1) @ axes * frame.size
        return [Contour(level, [ring]) for level, ring in zip(levels, rings, strict=True)]

    def line_of_optima(self, frame: Frame) -> Array:
        _centre, axes, steepness, _floor = self.principal_axes(self.form, frame)
        exact = self.objective.exact
        is_level = exact and not exact.unique and steepness[1] < FLAT_RATIO * steepness[0]
        ends = [-1e9, 1e9] if is_level else []
        return self.optimum + np.outer(ends, axes[1] * frame.size)

    def contours(self, frame: Frame, fine: bool = False) -> list[Contour]:
        centre, axes, steepness, _floor = self.principal_axes(self.form, frame)
        shares, lowest_share = ring_sizes(steepness), 0.0
        if not frame.holds(centre):  # zoomed in on a wall, where smaller rings would miss it
            offsets = (grid_over(frame, 15) - centre) / frame.size
            radii = np.linalg.norm(offsets @ axes.T * steepness, axis=-1)
            lowest_share = float(np.nan_to_num(radii.min() / radii.max()))
            shares += (1 - shares) * lowest_share
        corners = grid_over(frame, 2).reshape(4, 2)
        return self.ellipses(self.form, frame, corners, shares, lowest_share)

    def batch_contours(self, update: Update, frame: Frame) -> list[Contour]:
        assert update.quadratic
        return self.ellipses(update.quadratic, frame, update.before[list(self.pair)], BATCH_RINGS)


def ring_sizes(steepness: Array) -> Array:
    """The sizes of a bowl's contours, as shares of the largest.

    A thin valley needs ever smaller rings to show how its floor slopes.
    """
    power = np.interp(np.log10(steepness[0] / steepness[1]), [0.2, 1.3], [1.25, 2.3])
    return (np.arange(LEVELS, 0, -1) / (LEVELS + 0.7)) ** np.nan_to_num(power, nan=1)
