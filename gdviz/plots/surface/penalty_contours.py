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
from gdviz.plots.legend import Key
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.contours import contour_shade
from gdviz.plots.surface.cost_surface import Contour, CostSurface, traced
from gdviz.plots.surface.sampled import SampledSurface
from gdviz.plots.theme import Theme

RINGS = np.array([1, 0.66, 0.33])  # in sizes of the data's contour through the optimum


@dataclass(frozen=True)
class PenaltyContours:
    surface: CostSurface
    fit: Fit

    @cached
    def penalty(self) -> Penalty:
        """Of the two parameters alone."""
        assert self.fit.penalty
        pair = list(self.surface.pair)
        return Penalty(self.fit.penalty.l2[pair], self.fit.penalty.l1[pair])

    def data_loss(self, places: Array) -> Array:
        assert self.fit.penalty
        theta = self.surface.whole(places)
        return self.surface.value(theta) - self.fit.penalty.value(theta)

    @cached
    def _squares(self) -> Quadratic:
        return Quadratic.of_rows(replace(self.fit.squared_rows, penalty=None))

    @cached
    def free_fit(self) -> Array:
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
        is_endless = rows.accuracy(surface.whole(place)) == 1
        return np.empty((0, 2)) if is_endless else place[None]

    @property
    def is_whole_free_fit(self) -> bool:
        """Whether that point is the fit with no penalty, and not only the best of this slice."""
        if self.fit.size == 2:
            return True
        if not self.fit.has_squares:
            return False
        left = self._squares.gradient(self.surface.whole(self.free_fit[0]))
        pull = self._squares.gradient(np.array(self.surface.origin))
        return bool(np.abs(left).max() <= 1e-6 * np.abs(pull).max())

    def _reach(self, ways: Array) -> Array:
        """How far from zero, along each of these unit vectors, the penalty equals the optimum's."""
        level = self.penalty.value(self.surface.optimum)
        square, linear = ways**2 @ self.penalty.l2 / 2, np.abs(ways) @ self.penalty.l1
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
        ways = np.column_stack([np.cos(angles), np.sin(angles)])
        return ways * self._reach(ways)[:, None]

    @property
    def landmarks(self) -> Array:
        """The free fit, and the corners of boxes around the penalty's shape and the data's contour.

        A contour so long that it would dwarf the rest is left to run out of the frame.
        """
        optimum, reach = self.surface.optimum, self._reach(np.eye(2))
        corners = np.where(np.isfinite(reach), [-reach, reach], optimum)
        marks = np.concatenate([corners, self.free_fit])
        if self.fit.has_squares and ((half := self._contour_reach()) < np.ptp(marks, axis=0)).all():
            return np.concatenate([marks, self.free_fit - half, self.free_fit + half])
        return marks

    def _contour_reach(self) -> Array:
        """Half the width and height of the data's ellipse through the optimum."""
        x = self._squares.x[:, list(self.surface.pair)]
        rise = np.sum((x @ (self.surface.optimum - self.free_fit[0])) ** 2)
        (a, b), (_b, c) = x.T @ x
        with np.errstate(all="ignore"):  # endless where the two columns are alike
            return np.asarray(np.sqrt(rise * np.array([c, a]) / (a * c - b * b)))

    def data_contours(self, frame: Frame) -> list[Contour]:
        """The first passes through the optimum, and the others lie within it."""
        surface = self.surface
        if self.fit.has_squares:
            assert isinstance(surface, QuadraticSurface)
            return surface.ellipses(self._squares, frame, surface.optimum, RINGS)
        assert isinstance(surface, SampledSurface)
        grid, whole_loss = surface.heights_over(frame)
        heights = whole_loss - self._penalties(grid)
        here, lowest = self.data_loss(surface.optimum), np.nanmin(heights)
        levels = here - (1 - RINGS**2) * max(here - lowest, 0)
        return traced(grid, heights, np.unique(levels[np.isfinite(levels)])[::-1])

    def _penalties(self, places: Array) -> Array:
        assert self.fit.penalty
        return self.fit.penalty.value(self.surface.whole(places))


@session_cached(1)
def penalty_contours_on(surface: CostSurface) -> PenaltyContours | None:
    fit = surface.objective.fit
    return PenaltyContours(surface, fit) if fit and fit.penalty and fit.data.rows else None


DATA = 2  # of the runs' colours, one that is neither the path's nor a batch's


def penalty_keys(both: PenaltyContours, theme: Theme) -> list[Key]:
    free = _("no penalty") if both.is_whole_free_fit else _("no penalty, in this slice")
    return [
        Key(_("data's loss"), theme.runs[DATA], "line", "data contour"),
        Key(_("equal penalty"), theme.good, "line", "penalty"),
        Key(_("loss + penalty"), contour_shade(theme), "line", "contour"),
        Key(free, theme.runs[DATA], "plus", "free fit"),
    ]


def _is_speck(line: Array) -> bool:
    """So small that the mark at its centre would cover it."""
    points = line[np.isfinite(line).all(axis=1)]
    return not len(points) or bool(np.hypot(*np.ptp(points, axis=0)) < 4)


def draw_penalty_contours(
    canvas: Drawing, both: PenaltyContours, frame: Frame, place: Callable[[Array], Array]
) -> None:
    theme, shape = canvas.theme, place(both.shape(frame))
    if len(shape):
        canvas.role("penalty").fill([shape.clip(-1e5, 1e5)], theme.good, 0.13)
        canvas.role("penalty").line(shape, theme.good, 2)
    for i, (level, rings) in enumerate(both.data_contours(frame)):
        width, opacity = (1.1, 0.7) if i else (2, 1)
        line = place(geometry.apart(rings))
        if _is_speck(line):
            break
        canvas.role("data contour", value=level).line(line, theme.runs[DATA], width, opacity)
    canvas.role("free fit").markers(place(both.free_fit), theme.runs[DATA], 4, "plus", halo=True)
