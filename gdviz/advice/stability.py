"""What a linear rule does to each direction of a bowl, worked out without running it."""

from functools import lru_cache, partial

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.batches import Batches
from gdviz.engine.declaring import Rule
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import tracing
from gdviz.engine.objectives.gradients import GradientOnly
from gdviz.engine.objectives.model import Model
from gdviz.engine.rounding import significant

WATCHED_STEPS = 512
WATCHED_NUMBERS = 2_000_000


def has_limit(experiment: Experiment) -> bool:
    """Whether the rule's stability near an optimum follows from the rate and the curvature."""
    if experiment.optimizer.settles_l1:  # with no penalty to handle, it is plain descent
        return not experiment.settings.l1
    return tracing.is_linear(experiment.rule) and tracing.rests_on_level_ground(experiment.rule)


def is_predictable(experiment: Experiment) -> bool:
    """Whether that holds all the way from the start."""
    return experiment.is_quadratic and has_limit(experiment)


def _step_matrix(rule: Rule, rate: Array | float) -> Array:
    """What a step does to the error and the memory, on a curvature of 1."""
    basis = tuple(np.eye(1 + len(rule.optimizer.memory)))
    images = rule(basis, GradientOnly(np.asarray), rate, 1)
    return np.stack(np.broadcast_arrays(*images), axis=-1)


def growth(experiment: Experiment, curvature: Array | float, rate: Array | float) -> Array:
    """The factor by which a full-batch step multiplies the error along a direction.

    For plain descent it is |1 − rate·curvature|; in general, the spectral radius of the rule.
    """
    with np.errstate(all="ignore"):
        product = np.minimum(np.multiply(curvature, rate), 1e300)[..., None]
    return np.abs(np.linalg.eigvals(_step_matrix(experiment.rule, product))).max(axis=-1)


def log_growth(experiment: Experiment, curvature: Array, first: int, last: int) -> Array:
    """The logarithm of each direction's total growth over these updates."""
    pieces = 1 if experiment.has_constant_rate else 60
    edges = np.geomspace(first + 1, last + 1, pieces + 1) - 1
    changes = [step for step, _rate in experiment.settings.rate_from if first < step < last]
    edges = np.sort(np.append(edges, changes))
    rates = experiment.rates((edges[:-1] + edges[1:]) / 2)
    factors = growth(experiment, curvature[:, None], rates)
    return np.log(np.maximum(factors, 1e-300)) @ np.diff(edges)


def error_left(experiment: Experiment, objective: Model, steps: int) -> Array:
    """About how far from the optimum this many steps would end, were there no batch noise."""
    curvature, directions = objective.curvature
    error = directions @ (experiment.start - objective.reference_near(experiment.start))
    shrink = np.exp(np.minimum(log_growth(experiment, curvature, 0, steps), 50))
    return (error * shrink) @ directions


def limit_at(experiment: Experiment, curvature: float) -> float:
    """The largest rate at which a linear rule is stable on this curvature."""
    # At the limit the error flips its sign at each step: det(I + matrix) = 0, which is linear
    # in rate·curvature.
    identity = np.eye(1 + len(experiment.optimizer.memory))
    still, moved = (
        np.linalg.det(identity + _step_matrix(experiment.rule, lr)) for lr in (0.0, 1.0)
    )
    return float(still / (still - moved)) / float(curvature) if curvature > 0 else np.inf


def rate_limit(experiment: Experiment, objective: Model) -> float | None:
    """The largest stable rate for this optimiser and these batches, near the optimum."""
    if not has_limit(experiment) or objective.lr_limit is None:
        return None
    full, batches = limit_at(experiment, objective.steepest), experiment.batches
    if objective.fit.formula and not batches.is_full:
        return None
    steps = min(WATCHED_STEPS, WATCHED_NUMBERS // (batches.size * (objective.size + 1)))
    if batches.is_full or steps < 32 or not 1e-290 < full < 1e290:  # large batches are all alike
        return full
    return _batch_limit(objective, batches, experiment.rule, full, steps)


@lru_cache(maxsize=3)
def _batch_limit(objective: Model, batches: Batches, rule: Rule, full: float, steps: int) -> float:
    """Each batch has its own curvature, so watch what the run's own do to an error, at many rates.

    Steep batches can bring the limit far below that of full ones, and flat ones a little above.
    """
    rates = full * np.geomspace(1e-3, 3, 200)
    tables, weights = objective.fit.gather(batches, 0, steps)
    optimum = objective.reference_near(np.zeros(objective.size))
    curvatures = objective.fit.row_loss.curvature(tables[..., :-1] @ optimum, tables[..., -1])
    rows = tables[..., :-1] * np.sqrt(weights[:, None] * curvatures)[..., None]
    penalty = objective.fit.batch_penalty(batches.size)
    ridge = penalty.l2[:, None] if penalty else 0
    state = rule.optimizer.start(np.tile(objective.curvature.directions[:1].T, len(rates)))
    log_size = np.zeros(len(rates))
    with np.errstate(all="ignore"):
        for step, x in enumerate(rows, 1):
            state = rule(state, GradientOnly(partial(_curved_by, x, ridge)), rates, step)
            if step % 16 == 0:
                size = np.abs(state[0]).max(axis=0) + 1e-300
                state, log_size = tuple(part / size for part in state), log_size + np.log(size)
    stable = np.logical_and.accumulate(log_size < np.log(10))
    return significant(rates[max(stable.sum() - 1, 0)] * 1.02, 2)


def _curved_by(x: Array, ridge: Array | float, errors: Array) -> Array:
    return x.T @ (x @ errors) + ridge * errors
