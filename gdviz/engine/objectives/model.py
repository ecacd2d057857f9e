"""The objective of a linear model: features, a row loss and a penalty, on a data set.

The functions at the top choose a solver and find the optimum. `Model` is the objective itself.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat
from typing import Any, Literal, NamedTuple

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.data.dataset import Split
from gdviz.engine.data.features import Features, Whitened, column_sizes, qr_r_factor
from gdviz.engine.declarations import Solver
from gdviz.engine.descent import Loss
from gdviz.engine.numerics import Array, read_only
from gdviz.engine.objectives import normal_equation
from gdviz.engine.objectives.curvature import Curvature
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.multi_output import linear_fit
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.rows import Penalty, Quadratic

# Separable classes have no optimum, so an L2 penalty stops the weights somewhere on the way. With
# this share of each feature's mean square, the boundary is sharp but the weights still fit a plot.
RIDGE_FOR_A_REFERENCE = 0.003

# What is known about an optimum. It is "endless" where the loss falls for ever, and "unknown" where
# no solver suits the loss. In those two cases the point is only a good one.
Kind = Literal["known", "endless", "unknown"]
LOSS_TIE = 1e-6  # losses that differ by a smaller share are equally good
BASELINE_ROUNDING = 1e-12  # and so are those that differ by this share of the baseline loss
L1_TIE = 1e-6  # a slope within this share of the L1 strength is enough to balance it
COLLINEAR = 1e-10  # a singular value below this share of the largest means collinear features
DRIFT_ROUNDING = 1e-6  # a smaller share of the parameters is no drift, but rounding
CHECKED_ROWS = 2000  # about how many rows `coefficients_are_accurate` checks
# `coefficients_are_accurate` allows this much error: with a link, this share of y's standard deviation or of
# 1; and without one, the larger of the next two shares.
LINKED_ERROR_SHARE = 0.01
OPTIMAL_LOSS_SHARE = 0.02  # of the loss at the optimum
BASELINE_SHARE = 1e-9  # of the loss of the best constant prediction


class Optimum(NamedTuple):
    """A model's best fit, both in the data's own units and in the optimiser's coordinates."""

    exact: Exact  # in the data's own units
    theta: Array  # in the optimiser's coordinates
    free: Array  # orthonormal rows: the directions in which theta can move at no cost
    kind: Kind = "known"


def linear_optimum(fit: Fit) -> Optimum:
    """Find the optimum of a linear model, by the solver that suits its loss and its penalty."""
    if fit.penalty and fit.data.rows:
        return _penalised_optimum(fit)
    kind: Kind = "known"
    if fit.layout.outputs > 1 and not fit.data.rows:  # then every fit is as good
        zeros, every = np.zeros(fit.size), np.eye(fit.size)
        return Optimum(_as_exact(fit, zeros, every, True), zeros, every)
    if fit.has_squares or not fit.data.rows:
        exact = normal_equation.solve(fit.data, fit.design.degree, fit.design.bias)
        exact = replace(exact, loss=exact.loss * fit.loss_of_error(1))
        whitened = _least_squares(fit) if isinstance(fit.features, Whitened) else None
    else:
        exact, whitened, kind = _whitened_optimum(fit.split, fit.design._replace(scaling="whiten"))
    if isinstance(fit.features, Whitened) and whitened is not None:
        # The data's own units may have lost digits, so the whitened point is kept.
        is_idle = ~fit.mean_squared_error.x.any(axis=0)
        return Optimum(exact, whitened, fit.with_shifts(np.eye(fit.layout.columns)[is_idle]), kind)
    free = np.linalg.qr(fit.from_data_units(exact.free).T)[0].T
    return Optimum(exact, fit.from_data_units(exact.params), free, kind)


def _least_squares(fit: Fit) -> Array:
    """The least-squares parameters for whitened features.

    A dependent column is all zeros there, and gets a weight of zero.
    """
    x, y = fit.mean_squared_error.x, fit.mean_squared_error.y
    theta, used = np.zeros(fit.size), x.any(axis=0)
    theta[used] = np.linalg.lstsq(x[:, used], y)[0]
    return theta


@session_cached(3)
def _whitened_optimum(split: Split, whitened: Design) -> tuple[Exact, Array, Kind]:
    """Find the optimum of an unpenalised loss other than squares, on whitened features.

    With no penalty the scaling does not change the fit, so the solver gets the best-conditioned
    one.
    """
    fit = linear_fit(split, whitened)
    start = np.zeros(fit.size) if fit.row_loss.has_link() else _least_squares(fit)
    theta, is_isolated, kind = _solve_with_scipy(fit, start)
    return _as_exact(fit, theta, _free_directions(fit), is_isolated), theta, kind


def _free_directions(fit: Fit) -> Array:
    """Orthonormal rows, in the data's own units: the directions that change no prediction."""
    return fit.with_shifts(normal_equation.solve(fit.data, fit.design.degree, fit.design.bias).free)


def _penalised_optimum(fit: Fit) -> Optimum:
    """Find the optimum under a penalty. Ridge regression gives it, or else the solver's start."""
    theta = np.zeros(fit.size) if fit.row_loss.has_link() else _ridge_regression(fit)
    is_isolated = True
    kind: Kind = "known"
    if fit.design.l1 or not fit.has_squares:
        theta, is_isolated, kind = _solve_with_scipy(fit, theta)
    is_isolated = is_isolated and not _can_share_weights(fit, theta)
    free = fit.summarised.free_shifts  # only of the biases, so the same in any units
    return Optimum(_as_exact(fit, theta, free, bool(is_isolated)), theta, free, kind)


def _ridge_regression(fit: Fit) -> Array:
    """The least-squares parameters under the fit's L2 penalty alone."""
    assert fit.penalty
    squares = replace(fit.squared_rows, penalty=Penalty(fit.penalty.l2, 0 * fit.penalty.l1))
    ridge = Quadratic.of_rows(squares)
    sizes = column_sizes(ridge.x)
    return np.linalg.lstsq(ridge.x / sizes, ridge.y)[0] / sizes


def _can_share_weights(fit: Fit, theta: Array) -> bool:
    """Whether the lasso uses, or could use at no cost, features that are collinear.

    Weight can then move between them, so the optimum is not unique.
    """
    assert fit.penalty
    if fit.design.l2 or not len(_free_directions(fit)):
        return False
    is_at_threshold = np.abs(fit.summarised.gradient(theta)) >= (1 - L1_TIE) * fit.penalty.l1
    used = fit.design_root[:, (theta != 0) | is_at_threshold]
    sizes = np.hypot.reduce(used, axis=0)
    if not used.size:
        return False
    rank = np.linalg.matrix_rank(used / (sizes + 1e-300), rtol=COLLINEAR)
    return bool(rank + len(fit.summarised.free_shifts) < len(sizes))


def _solve_with_scipy(fit: Fit, start: Array) -> tuple[Array, bool, Kind]:
    """Solve with SciPy, and return the point, whether it is isolated, and its Kind.

    Where the loss falls for ever, the point is the optimum under a small L2 penalty.
    """
    from gdviz.engine.objectives import solvers

    if found := solvers.solve(fit.summarised, start):
        kind: Kind = "unknown" if fit.row_loss.solver is Solver.NONE else "known"
        return found.theta, found.is_isolated, kind
    mean_squares = fit.layout.per_parameter(np.sum(fit.mean_squared_error.x**2, axis=0))
    ridge = RIDGE_FOR_A_REFERENCE * mean_squares
    regularised = solvers.solve(
        replace(fit.all_rows, penalty=Penalty(ridge + 1e-300, 0 * ridge)), start
    )
    assert regularised
    return regularised.theta, True, "endless"


def _as_exact(fit: Fit, theta: Array, free: Array, is_isolated: bool) -> Exact:
    """Describe a point in the optimiser's coordinates as an Exact, in the data's own units."""
    params, loss = fit.to_data_units(theta), float(fit.summarised.value(theta))
    return Exact(params, loss, free, lambda x: fit.predict(theta, x), is_isolated)


class Model:
    """A linear model's loss on its training rows, as an Objective (see protocol.py).

    The optimum is solved for when it is first needed.
    """

    sign = 1.0
    domain = domain_search = None

    def __init__(self, fit: Fit) -> None:
        self.fit, self.size, self.cache = fit, fit.size, fit.cache
        is_quadratic = fit.has_squares and not fit.design.l1
        self.quadratic = Quadratic.of_rows(fit.squared_rows) if is_quadratic else None
        self._on_all_rows = self.quadratic or fit.summarised

    @property
    def l1(self) -> Array | float:
        return self._on_all_rows.l1

    def value(self, theta: Array) -> Array:
        return self._on_all_rows.value(theta)

    def gradient(self, theta: Array) -> Array:
        return self._on_all_rows.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self._on_all_rows.hessian(theta)

    def in_torch(self, theta: Any, torch: Any) -> Any:
        return self._on_all_rows.in_torch(theta, torch)

    def batch_losses(self, batches: Batches, first: int, last: int) -> Iterable[Loss]:
        if batches.is_full:
            return repeat(self._on_all_rows, last - first)
        return self.fit.on_batches(batches, first, last)

    def to_data_units(self, theta: Array) -> Array:
        return self.fit.to_data_units(theta)

    @property
    def zero(self) -> float:
        return self.fit.zero

    @cached
    def _optimum(self) -> Optimum:
        return linear_optimum(self.fit)

    @cached
    def reference(self) -> Exact:
        """A good fit, by which to frame plots and choose rates. It is the exact one, if known.

        Where the loss falls for ever it is a point well on the way, and where no solver suits the
        loss it is a local optimum.
        """
        exact = self._optimum.exact
        read_only(exact.params)
        return exact if exact.loss > self.zero else replace(exact, loss=0.0)

    @property
    def exact(self) -> Exact | None:
        """The optimum, unless there is none or none is known."""
        return self.reference if self._optimum.kind == "known" else None

    @property
    def has_no_optimum(self) -> bool:
        """Whether the loss is known to have no optimum, as for separable classes."""
        return self._optimum.kind == "endless"

    def separates_every_row(self, theta: Array) -> bool:
        """Whether theta, or else the reference fit, classifies all the training rows correctly."""
        with np.errstate(all="ignore"):
            return any(self.fit.accuracy(at) == 1 for at in (theta, self.reference_near(theta)))

    @property
    def has_unknown_optimum(self) -> bool:
        """Whether the loss may have several valleys, so that no solver is sure of the best."""
        return self._optimum.kind == "unknown"

    @property
    def best_value(self) -> float | None:
        return self.reference.loss if self.exact else None

    def prepare(self) -> None:
        # Reading these properties computes and caches them.
        self.curvature, self.zero, self.fit.baseline, self.fit.held_out  # noqa: B018

    def reference_near(self, theta: Array) -> Array:
        """The reference fit in the optimiser's coordinates.

        Where many are equally good it is the nearest to theta, which plain descent heads for.
        """
        _exact, best, free, _kind = self._optimum
        return best + (theta - best) @ free.T @ free

    def optimum_near(self, theta: Array) -> Array:
        return self.reference_near(theta) if self.exact else np.full_like(theta, np.nan)

    def anchor(self, path: Array) -> Array:
        """The point of a path whose nearest best fit it is measured against.

        That is its start, unless it has drifted along a shift of all the scores, as Adam does and
        plain descent does not. Then it is its end.
        """
        if self.fit.layout.outputs == 1:
            return path[0]
        drift = np.abs(self.fit.summarised.free_shifts @ (path[-1] - path[0])).max(initial=0)
        return path[-1] if drift > DRIFT_ROUNDING * np.abs(path[-1]).max() else path[0]

    def around(self, theta: Array) -> "Model":
        """The model whose exact fit is the optimum of the valley that theta is in.

        A linear model has only one valley, so it returns itself.
        """
        return self

    def beats(self, other: "Model") -> bool:
        """Whether this model's reference fit is better than the other's by more than rounding."""
        return self.beats_loss(other.reference.loss)

    def beats_loss(self, loss: float) -> bool:
        """Whether the reference fit's loss is below this one by more than rounding."""
        return bool(
            self.reference.loss * (1 + LOSS_TIE) + self.zero + BASELINE_ROUNDING * self.fit.baseline
            < loss
        )

    @property
    def rests_on_kink(self) -> bool:
        """Whether the slope jumps at the optimum."""
        penalty = self.fit.penalty
        has_zero = penalty and ((penalty.l1 > 0) & (self._optimum.theta == 0)).any()
        return bool(self.fit.row_loss.has_kink() or has_zero)

    @cached
    def curvature(self) -> Curvature:
        """The curvature at the optimum, from the Gauss–Newton approximation of the Hessian."""
        rank = max(self.size - len(self._optimum.free), 1)
        if self.quadratic:
            return Curvature.of_squares(self.quadratic.x, rank)
        rows, theta = self.fit.summarised, self._optimum.theta
        if self.fit.layout.outputs > 1:
            return Curvature.of_squares(rows.local_squares(theta)[0] / np.sqrt(2), rank)
        scores = rows.scores(theta)
        curvatures = np.maximum(rows.row_loss.curvature(scores, rows.y), 0)
        if rows.row_loss.has_kink():  # seen from afar, its many kinks blur into a bowl
            curvatures += 1 / (np.abs(scores - rows.y).sum() / max(len(scores), 1) + self.zero or 1)
        shares = np.sqrt(rows.weight / 2 * curvatures)
        slopes = rows.score_slopes(theta)
        x = qr_r_factor(lambda part: shares[part, None] * slopes[part], *slopes.shape)
        if rows.penalty:
            x = np.vstack([x, np.diag(np.sqrt(rows.penalty.l2 / 2))])
        return Curvature.of_squares(x, rank)

    @property
    def lr_limit(self) -> float | None:
        """The largest rate at which plain descent on all rows can rest at the optimum."""
        if not self.exact or self.fit.row_loss.has_kink():
            return None
        return 2 / self.steepest if self.steepest > 0 else np.inf

    @property
    def steepest(self) -> float:
        """The Hessian's largest eigenvalue at the optimum."""
        return self.curvature.steepest

    @property
    def spreads(self) -> Array:
        """How much the scores vary with each weight."""
        return self.fit.spreads

    @cached
    def without_penalty(self) -> "Model":
        return Model(linear_fit(self.fit.split, self.fit.design._replace(l2=0.0, l1=0.0)))

    def r_squared(self, theta: Array, loss: float) -> float | None:
        """R² at theta, where the objective's value is `loss`. It is None for a constant y."""
        if self.quadratic and not self.fit.penalty:  # the loss has more digits than theta gives
            return self.fit.r_squared(loss / self.fit.loss_of_error(1))
        return self.fit.r_squared(self.fit.squared_error(theta))

    @cached
    def coefficients_are_accurate(self) -> bool:
        """Whether the exact fit's coefficients, in the data's own units, give its predictions.

        They may not at a high degree, where large terms cancel and digits are lost.
        """
        fit, exact = self.fit, self.reference
        x = fit.data.x[:: 1 + fit.data.rows // CHECKED_ROWS]
        if not len(x):
            return True
        with np.errstate(all="ignore"):
            unscaled = Features(x, fit.features.degree, fit.features.bias, "none")
            scores = fit.scores_on(unscaled.of(x), exact.params)
            error = np.sqrt(np.mean((fit.row_loss.prediction(scores) - exact.predict(x)) ** 2))
            if fit.row_loss.has_link():
                return bool(error < LINKED_ERROR_SHARE * max(np.sqrt(fit.y_variance), 1))
            allowance = max(
                OPTIMAL_LOSS_SHARE * exact.loss, BASELINE_SHARE * fit.baseline, self.zero
            )
            return bool(fit.loss_of_error(error) <= allowance)


@session_cached(3)
def linear_model(split: Split, design: Design) -> Model:
    """The linear model for these rows and settings. It is cached, so it is solved only once."""
    return Model(linear_fit(split, design))
