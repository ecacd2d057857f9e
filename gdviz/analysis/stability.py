"""What an affine rule does to each direction of a bowl, worked out without running it."""

from functools import lru_cache

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.batches import Batches
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.objectives.model import LeastSquares
from gdviz.engine.rules import Optimizer

WATCHED_STEPS = 512
WATCHED_NUMBERS = 2_000_000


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


def limit_at(experiment: Experiment, curvature: float) -> float:
    """The largest rate at which an affine rule is stable on this curvature."""
    # At the limit the error flips its sign at each step: det(I + matrix) = 0, which is linear
    # in rate·curvature.
    optimizer, beta = experiment.optimizer, experiment.settings.momentum
    identity = np.eye(1 + len(optimizer.memory))
    still, moved = (
        np.linalg.det(identity + optimizer.update(tuple(identity), identity[0], lr, 0, beta))
        for lr in (0.0, 1.0)
    )
    return float(still / (still - moved)) / float(curvature) if curvature > 0 else np.inf


def rate_limit(experiment: Experiment, objective: LeastSquares) -> float | None:
    """The largest stable rate for this optimiser and these batches. Adaptive rules have none."""
    if not experiment.optimizer.affine:
        return None
    full, batches = limit_at(experiment, objective.curvature[0][0]), experiment.batches
    steps = min(WATCHED_STEPS, WATCHED_NUMBERS // (batches.size * (objective.size + 1)))
    if batches.is_full or steps < 32 or not 1e-290 < full < 1e290:  # large batches are all alike
        return full
    beta = experiment.settings.momentum
    return _batch_limit(objective, batches, experiment.optimizer, beta, full, steps)


@lru_cache(maxsize=3)
def _batch_limit(
    objective: LeastSquares,
    batches: Batches,
    optimizer: Optimizer,
    beta: float,
    full: float,
    steps: int,
) -> float:
    """Each batch has its own curvature, so watch what the run's own do to an error, at many rates.

    Steep batches can bring the limit far below that of full ones, and flat ones a little above.
    """
    rates = full * np.geomspace(1e-3, 3, 200)
    tables, weights = objective.gather(batches, 0, steps)
    rows = tables[..., :-1] * np.sqrt(2 * weights)[:, None, None]
    state = optimizer.start(np.tile(objective.curvature[1][:1].T, len(rates)))
    log_size = np.zeros(len(rates))
    with np.errstate(all="ignore"):
        for step, x in enumerate(rows, 1):
            state = optimizer.update(state, x.T @ (x @ state[0]), rates, step, beta)
            if step % 16 == 0:
                size = np.abs(state[0]).max(axis=0) + 1e-300
                state, log_size = tuple(part / size for part in state), log_size + np.log(size)
    stable = np.logical_and.accumulate(log_size < np.log(10))
    return float(f"{rates[max(stable.sum() - 1, 0)] * 1.02:.2g}")
