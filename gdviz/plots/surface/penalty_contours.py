"""The contours of the data's loss and of the penalty, which touch at the penalised optimum.

The optimum is where one of the data's contours just touches one of the penalty's. That holds in
any slice through the optimum, so everything here is worked out within the slice.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.rows import Penalty, Quadratic
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.axes import Frame
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.cost_surface import Contour, CostSurface
from gdviz.plots.surface.sampled import SampledSurface
from gdviz.plots.surface.tracing import trace_contours
from gdviz.plots.theme import Theme, colour_at

# The sizes of the data's contours, relative to the one through the optimum.
RINGS = np.array([1, 0.66, 0.33])
OUTER_RINGS = np.array([2.33, 2, 1.66, 1.33])  # fainter ones, which show the way to the optimum

DATA_COLOUR = 2  # the index of a run colour that is neither the path's nor a batch's

TINT = 0.13  # the opacity of the inside of the penalty's contour
STATIONARY = 1e-6  # a gradient counts as 0 below this share of the one at the penalised optimum


@dataclass(frozen=True)
class PenaltyContours:
    """A penalised fit's loss over a surface, split into the data's loss and the penalty."""

    surface: CostSurface
    fit: Fit

    @cached
    def penalty(self) -> Penalty:
        """The penalty on the surface's two parameters alone."""
        assert self.fit.penalty
        pair = list(self.surface.pair)
        return Penalty(self.fit.penalty.l2[pair], self.fit.penalty.l1[pair])

    def data_loss(self, places: Array) -> Array:
        """The loss without the penalty, at these values of the two parameters."""
        assert self.fit.penalty
        theta = self.surface.full_theta(places)
        return self.surface.value(theta) - self.fit.penalty.value(theta)

    @cached
    def _squares(self) -> Quadratic:
        """The squared loss without the penalty, as a quadratic form."""
        return Quadratic.of_rows(replace(self.fit.squared_rows, penalty=None))

    @cached
    def unpenalised_fit(self) -> Array:
        """Where the data's loss is lowest in the slice: one point, or none if it falls for ever."""
        surface, fit = self.surface, self.fit
        if fit.has_squares:
            errors = self._squares.x @ surface.origin - self._squares.y
            shift = np.linalg.lstsq(self._squares.x[:, list(surface.pair)], -errors)[0]
            return (surface.optimum + shift)[None]
        from scipy.optimize import minimize

        assert isinstance(surface, SampledSurface)
        size = np.abs(surface.optimum).max() or 1.0
        corners = surface.optimum + 0.2 * size * np.array([[0, 0], [1, 0], [0, 1]])
        options = {"initial_simplex": corners, "xatol": 1e-3 * size, "fatol": np.inf}
        with np.errstate(all="ignore"):
            place = minimize(self.data_loss, corners[0], method="Nelder-Mead", options=options).x
        rows = surface.rows
        is_endless = rows.accuracy(surface.full_theta(place)) == 1
        return np.empty((0, 2)) if is_endless else place[None]

    @property
    def is_unpenalised_optimum(self) -> bool:
        """Whether `unpenalised_fit` is the best of all parameters, and not only of this slice."""
        if self.fit.size == 2:
            return True
        if not self.fit.has_squares:
            return False
        left = self._squares.gradient(self.surface.full_theta(self.unpenalised_fit[0]))
        pull = self._squares.gradient(np.array(self.surface.origin))
        return bool(np.abs(left).max() <= STATIONARY * np.abs(pull).max())

    def _reach(self, directions: Array) -> Array:
        """How far from zero, along each of these unit vectors, the penalty equals the optimum's."""
        level = self.penalty.value(self.surface.optimum)
        square, linear = directions**2 @ self.penalty.l2 / 2, np.abs(directions) @ self.penalty.l1
        with np.errstate(all="ignore"):  # the positive root of square·r² + linear·r = level
            return np.asarray(2 * level / (linear + np.sqrt(linear**2 + 4 * square * level)))

    def shape(self, frame: Frame) -> Array:
        """The penalty's contour through the optimum. Along the bias it is an endless band."""
        if not self.penalty.value(self.surface.optimum) > 0:
            return np.empty((0, 2))
        reach = self._reach(np.eye(2))
        if np.isinf(reach).any():
            middle, half = frame.low + frame.size / 2, frame.size
            middle, half = np.where(np.isinf(reach), [middle, half], [np.zeros(2), reach])
            return middle + half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]])
        own = np.arctan2(*self.surface.optimum[::-1])
        angles = np.sort(np.append(np.linspace(-np.pi, np.pi, 241), own))
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        return directions * self._reach(directions)[:, None]

    def shade_at(self, place: Array, theme: Theme) -> str:
        """The colour of the map at these values of the two parameters."""
        is_inside = self.penalty.value(place) < self.penalty.value(self.surface.optimum)
        return colour_at((theme.paper, theme.good), TINT if is_inside else 0)

    @property
    def landmarks(self) -> Array:
        """The points that the map should hold to show the contours.

        They are the unpenalised fit, and the corners of boxes around the penalty's shape and the
        data's contour. A contour so long that it would dwarf the rest is left to run out of the
        frame.
        """
        optimum, reach = self.surface.optimum, self._reach(np.eye(2))
        corners = np.where(np.isfinite(reach), [-reach, reach], optimum)
        marks = np.concatenate([corners, self.unpenalised_fit])
        if self.fit.has_squares:
            half = self._contour_reach()
            if (half < np.ptp(marks, axis=0)).all():
                return np.concatenate(
                    [marks, self.unpenalised_fit - half, self.unpenalised_fit + half]
                )
        return marks

    def _contour_reach(self) -> Array:
        """Half the width and height of the data's ellipse through the optimum."""
        x = self._squares.x[:, list(self.surface.pair)]
        rise = np.sum((x @ (self.surface.optimum - self.unpenalised_fit[0])) ** 2)
        (a, b), (_b, c) = x.T @ x
        with np.errstate(all="ignore"):  # endless where the two columns are alike
            return np.asarray(np.sqrt(rise * np.array([c, a]) / (a * c - b * b)))

    def data_contours(self, frame: Frame, sizes: Array = RINGS) -> list[Contour]:
        """The contours of the data's loss, at these sizes relative to the one through the optimum."""
        surface = self.surface
        if self.fit.has_squares:
            assert isinstance(surface, QuadraticSurface)
            return surface.ellipses(self._squares, frame, surface.optimum, sizes)
        assert isinstance(surface, SampledSurface)
        grid, whole_loss = surface.heights_over(frame)
        heights = whole_loss - self._penalties(grid)
        here, lowest = self.data_loss(surface.optimum), np.nanmin(heights)
        levels = here - (1 - sizes**2) * max(here - lowest, 0)
        return trace_contours(grid, heights, np.unique(levels[np.isfinite(levels)])[::-1])

    def _penalties(self, places: Array) -> Array:
        """The penalty on all the parameters, at these values of the two."""
        assert self.fit.penalty
        return self.fit.penalty.value(self.surface.full_theta(places))


@session_cached(1)
def penalty_contours_on(surface: CostSurface) -> PenaltyContours | None:
    """The penalty contours of this surface, or None if it has no penalty, or no point to touch.

    There is no such point without rows, or where a class has none.
    """
    fit = surface.objective.fit
    if not (fit and fit.penalty and fit.data.rows):
        return None
    is_endless = fit.row_loss.is_for_classes and fit.lacks_a_class and fit.layout.bias
    return None if is_endless else PenaltyContours(surface, fit)


def penalty_keys(contours: PenaltyContours, theme: Theme) -> list[LegendEntry]:
    free = _("no penalty") if contours.is_unpenalised_optimum else _("no penalty, in this slice")
    return [
        LegendEntry(_("data's loss"), theme.runs[DATA_COLOUR], "line", "data contour"),
        LegendEntry(_("equal penalty"), theme.good, "line", "penalty"),
        LegendEntry(free, theme.runs[DATA_COLOUR], "plus", "free fit"),
    ]


def _is_speck(line: Array) -> bool:
    """Whether a contour is so small that the marker at its centre would cover it."""
    points = line[np.isfinite(line).all(axis=1)]
    return not len(points) or bool(np.hypot(*np.ptp(points, axis=0)) < 4)


def draw_penalty_contours(
    canvas: Drawing, contours: PenaltyContours, frame: Frame, place: Callable[[Array], Array]
) -> None:
    """Draw the penalty's contour, the data's contours and the unpenalised fit."""
    theme, shape = canvas.theme, place(contours.shape(frame))
    left, right, bottom, top = frame
    ends = place(np.array([[[left, 0], [0, bottom]], [[right, 0], [0, top]]]))
    canvas.role("zero").segments(ends[0], ends[1], theme.muted, 0.8)
    for level, rings in contours.data_contours(frame, OUTER_RINGS):
        line = place(geometry.with_breaks(rings))
        if not _is_speck(line):
            canvas.role("outer data contour", value=level).line(
                line, theme.runs[DATA_COLOUR], 0.9, 0.4
            )
    if len(shape):
        canvas.role("penalty").fill([shape.clip(-1e5, 1e5)], theme.good, TINT)
        canvas.role("penalty").line(shape, theme.good, 2)
    for i, (level, rings) in enumerate(contours.data_contours(frame)):
        width, opacity = (1.1, 0.7) if i else (2, 1)
        line = place(geometry.with_breaks(rings))
        if _is_speck(line):
            break
        canvas.role("data contour", value=level).line(line, theme.runs[DATA_COLOUR], width, opacity)
    canvas.role("free fit").markers(
        place(contours.unpenalised_fit), theme.runs[DATA_COLOUR], 4, "plus", halo=True
    )
