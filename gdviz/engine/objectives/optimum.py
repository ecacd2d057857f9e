"""The optimum of a linear model, by methods that share nothing with the descent."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.features import Whitened, column_sizes
from gdviz.engine.data.split import Split
from gdviz.engine.objectives import normal_equation
from gdviz.engine.objectives.fit import Design, Fit
from gdviz.engine.objectives.normal_equation import Exact
from gdviz.engine.objectives.quadratic import Quadratic
from gdviz.engine.objectives.rows import Penalty


class Optimum(NamedTuple):
    exact: Exact  # in the data's own units
    theta: Array  # in the optimiser's
    free: Array  # orthonormal rows: the directions in which theta can move at no cost
    is_real: bool = True  # or else the loss falls for ever, and this is only a point on its way


def of_linear(fit: Fit) -> Optimum:
    if fit.penalty and fit.data.rows:
        return _penalised(fit)
    if fit.has_squares or not fit.data.rows:
        exact = normal_equation.solve(fit.data, fit.design.degree, fit.design.bias)
        exact, is_real = replace(exact, loss=exact.loss * fit.loss_of_error(1)), True
        whitened = _least_squares(fit) if isinstance(fit.features, Whitened) else None
    else:
        exact, whitened, is_real = _in_round_bowl(fit.split, fit.design._replace(scaling="whiten"))
    if isinstance(fit.features, Whitened) and whitened is not None:
        # The data's own units may have lost digits, so the whitened point is kept.
        is_idle = ~fit.mean_squared_error.x.any(axis=0)
        return Optimum(exact, whitened, np.eye(fit.size)[is_idle], is_real)
    free = np.linalg.qr(fit.features.from_data_units(exact.free).T)[0].T
    return Optimum(exact, fit.features.from_data_units(exact.params), free, is_real)


def _least_squares(fit: Fit) -> Array:
    """For whitened features, where a dependent column is zero and its weight idle."""
    x, y = fit.mean_squared_error.x, fit.mean_squared_error.y
    theta, used = np.zeros(fit.size), x.any(axis=0)
    theta[used] = np.linalg.lstsq(x[:, used], y)[0]
    return theta


@lru_cache(maxsize=3)
def _in_round_bowl(split: Split, whitened: Design) -> tuple[Exact, Array, bool]:
    """With no penalty the scaling does not change the fit, so the solver gets the kindest."""
    fit = Fit(split, whitened)
    theta, is_isolated, is_real = _by_scipy(fit, _least_squares(fit))
    free = normal_equation.solve(fit.data, whitened.degree, whitened.bias).free
    return _as_exact(fit, theta, free, is_isolated), theta, is_real


def _penalised(fit: Fit) -> Optimum:
    assert fit.penalty
    squares = replace(fit.squared_rows, penalty=Penalty(fit.penalty.l2, 0 * fit.penalty.l1))
    ridge = Quadratic.of_rows(squares)
    sizes = column_sizes(ridge.x)
    theta = np.linalg.lstsq(ridge.x / sizes, ridge.y)[0] / sizes
    is_isolated = is_real = True
    if fit.design.l1 or not fit.has_squares:
        theta, is_isolated, is_real = _by_scipy(fit, theta)
    is_isolated = is_isolated and not _can_share_weights(fit, theta)
    nowhere = np.zeros((0, fit.size))
    return Optimum(_as_exact(fit, theta, nowhere, bool(is_isolated)), theta, nowhere, is_real)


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


def _by_scipy(fit: Fit, least_squares: Array) -> tuple[Array, bool, bool]:
    """The point, whether it is isolated, and whether it is a real optimum."""
    from gdviz.engine.objectives import solvers

    start = np.zeros(fit.size) if fit.row_loss.is_for_classes else least_squares
    if found := solvers.solve(fit.summarised, start):
        return found.theta, found.is_isolated, True
    brake = 0.003 * np.sum(fit.mean_squared_error.x**2, axis=0)
    braked = solvers.solve(replace(fit.all_rows, penalty=Penalty(brake + 1e-300, 0 * brake)), start)
    assert braked
    return braked.theta, True, False


def _as_exact(fit: Fit, theta: Array, free: Array, is_isolated: bool) -> Exact:
    params, loss = fit.features.to_data_units(theta), float(fit.summarised.value(theta))
    return Exact(params, loss, free, lambda x: fit.predict(theta, x), is_isolated)
