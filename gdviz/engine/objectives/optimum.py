"""The optimum of a linear model, by methods that share nothing with the descent."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import session_cached
from gdviz.engine.data.features import Whitened, column_sizes
from gdviz.engine.data.split import Split
from gdviz.engine.declaring import Solver
from gdviz.engine.objectives import normal_equation
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.engine.objectives.rows import Penalty

# Separable classes have no optimum, so an L2 penalty stops the weights somewhere on the way. With
# this share of each feature's mean square, the boundary is sharp but the weights still fit a plot.
RIDGE_FOR_A_REFERENCE = 0.003

# "endless" where the loss falls for ever, and "unknown" where no solver suits it. In those cases the
# point is only a good one.
Kind = Literal["known", "endless", "unknown"]


class Optimum(NamedTuple):
    exact: Exact  # in the data's own units
    theta: Array  # in the optimiser's
    free: Array  # orthonormal rows: the directions in which theta can move at no cost
    kind: Kind = "known"


def of_linear(fit: Fit) -> Optimum:
    if fit.penalty and fit.data.rows:
        return _penalised(fit)
    kind: Kind = "known"
    if fit.has_squares or not fit.data.rows:
        exact = normal_equation.solve(fit.data, fit.design.degree, fit.design.bias)
        exact = replace(exact, loss=exact.loss * fit.loss_of_error(1))
        whitened = _least_squares(fit) if isinstance(fit.features, Whitened) else None
    else:
        exact, whitened, kind = _in_round_bowl(fit.split, fit.design._replace(scaling="whiten"))
    if isinstance(fit.features, Whitened) and whitened is not None:
        # The data's own units may have lost digits, so the whitened point is kept.
        is_idle = ~fit.mean_squared_error.x.any(axis=0)
        return Optimum(exact, whitened, np.eye(fit.size)[is_idle], kind)
    free = np.linalg.qr(fit.features.from_data_units(exact.free).T)[0].T
    return Optimum(exact, fit.features.from_data_units(exact.params), free, kind)


def _least_squares(fit: Fit) -> Array:
    """For whitened features, where a dependent column is zero and its weight idle."""
    x, y = fit.mean_squared_error.x, fit.mean_squared_error.y
    theta, used = np.zeros(fit.size), x.any(axis=0)
    theta[used] = np.linalg.lstsq(x[:, used], y)[0]
    return theta


@session_cached(3)
def _in_round_bowl(split: Split, whitened: Design) -> tuple[Exact, Array, Kind]:
    """With no penalty the scaling does not change the fit, so the solver gets the kindest."""
    fit = Fit(split, whitened)
    theta, is_isolated, kind = _by_scipy(fit, _least_squares(fit))
    free = normal_equation.solve(fit.data, whitened.degree, whitened.bias).free
    return _as_exact(fit, theta, free, is_isolated), theta, kind


def _penalised(fit: Fit) -> Optimum:
    assert fit.penalty
    squares = replace(fit.squared_rows, penalty=Penalty(fit.penalty.l2, 0 * fit.penalty.l1))
    ridge = Quadratic.of_rows(squares)
    sizes = column_sizes(ridge.x)
    theta = np.linalg.lstsq(ridge.x / sizes, ridge.y)[0] / sizes
    is_isolated = True
    kind: Kind = "known"
    if fit.design.l1 or not fit.has_squares:
        theta, is_isolated, kind = _by_scipy(fit, theta)
    is_isolated = is_isolated and not _can_share_weights(fit, theta)
    nowhere = np.zeros((0, fit.size))
    return Optimum(_as_exact(fit, theta, nowhere, bool(is_isolated)), theta, nowhere, kind)


def _can_share_weights(fit: Fit, theta: Array) -> bool:
    """Whether the lasso uses, or could use at no cost, features that are collinear."""
    assert fit.penalty
    design = fit.design
    if design.l2 or not len(normal_equation.solve(fit.data, design.degree, design.bias).free):
        return False
    is_pulled = np.abs(fit.summarised.gradient(theta)) >= (1 - 1e-6) * fit.penalty.l1
    used = fit.squared_rows.x[:, (theta != 0) | is_pulled]
    sizes = np.hypot.reduce(used, axis=0)
    return bool(
        used.size and np.linalg.matrix_rank(used / (sizes + 1e-300), rtol=1e-10) < len(sizes)
    )


def _by_scipy(fit: Fit, least_squares: Array) -> tuple[Array, bool, Kind]:
    """The point, whether it is isolated, and what kind of optimum it is."""
    from gdviz.engine.objectives import solvers

    start = np.zeros(fit.size) if fit.row_loss.has_link() else least_squares
    if found := solvers.solve(fit.summarised, start):
        return (
            found.theta,
            found.is_isolated,
            "unknown" if fit.row_loss.solver is Solver.NONE else "known",
        )
    ridge = RIDGE_FOR_A_REFERENCE * np.sum(fit.mean_squared_error.x**2, axis=0)
    held_back = solvers.solve(
        replace(fit.all_rows, penalty=Penalty(ridge + 1e-300, 0 * ridge)), start
    )
    assert held_back
    return held_back.theta, True, "endless"


def _as_exact(fit: Fit, theta: Array, free: Array, is_isolated: bool) -> Exact:
    params, loss = fit.features.to_data_units(theta), float(fit.summarised.value(theta))
    return Exact(params, loss, free, lambda x: fit.predict(theta, x), is_isolated)
