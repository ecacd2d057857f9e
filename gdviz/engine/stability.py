"""What an affine rule does to each direction of a bowl, worked out without running it."""

import numpy as np

from gdviz.engine.data import Array
from gdviz.engine.experiment import Experiment
from gdviz.engine.least_squares import LeastSquares


def growth(experiment: Experiment, curvature: Array | float, rate: Array | float) -> Array:
    """The factor by which a full-batch step multiplies the error along a direction.

    For plain descent it is |1 − rate·curvature|; in general, the spectral radius of the rule.
    """
    optimizer = experiment.optimizer
    basis = tuple(np.eye(1 + len(optimizer.memory)))
    with np.errstate(all="ignore"):
        product = np.minimum(np.multiply(curvature, rate), 1e300)[..., None]
    images = optimizer.update(basis, basis[0], product, 0, experiment.settings.momentum)
    matrix = np.stack(np.broadcast_arrays(*images), axis=-1)
    return np.abs(np.linalg.eigvals(matrix)).max(axis=-1)


def log_growth(experiment: Experiment, curvature: Array, first: int, last: int) -> Array:
    """The logarithm of each direction's total growth over these updates."""
    pieces = 1 if experiment.settings.schedule == "constant" else 60
    edges = np.geomspace(first + 1, last + 1, pieces + 1) - 1
    rates = experiment.rates((edges[:-1] + edges[1:]) / 2)
    factors = growth(experiment, curvature[:, None], rates)
    return np.log(np.maximum(factors, 1e-300)) @ np.diff(edges)


def error_left(experiment: Experiment, objective: LeastSquares, steps: int) -> Array:
    """About how far from the optimum this many steps would end, were there no batch noise."""
    curvature, directions = objective.curvature
    error = directions @ (experiment.start - objective.optimum_near(experiment.start))
    shrink = np.exp(np.minimum(log_growth(experiment, curvature, 0, steps), 50))
    return (error * shrink) @ directions


def rate_limit(experiment: Experiment, objective: LeastSquares) -> float | None:
    """The largest stable full-batch rate for this optimiser. Adaptive rules have none."""
    if not experiment.optimizer.affine:
        return None
    # At the limit the error flips its sign at each step: det(I + matrix) = 0, which is linear
    # in rate·curvature.
    optimizer, beta = experiment.optimizer, experiment.settings.momentum
    identity = np.eye(1 + len(optimizer.memory))
    still, moved = (
        np.linalg.det(identity + optimizer.update(tuple(identity), identity[0], lr, 0, beta))
        for lr in (0.0, 1.0)
    )
    return float(still / (still - moved)) / 2 * objective.lr_limit
