"""Finds the largest rate at which a linear rule, such as plain descent or momentum, is stable."""

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.declarations import Family, Rule
from gdviz.engine.descent import GradientOnly
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import tracing
from gdviz.engine.numerics import Array, significant
from gdviz.engine.objectives.model import Model

# The limit for small batches is found by simulating this many steps, or fewer if their batches
# would hold more than SIMULATED_NUMBERS numbers.
SIMULATED_STEPS = 512
SIMULATED_NUMBERS = 2_000_000
# Batches so large that fewer steps fit are all much alike, and get the limit of full batches.
FEWEST_SIMULATED_STEPS = 32
UNSTABLE_GROWTH = 10  # a rate is unstable if the simulated error grows by this factor
RESCALING_INTERVAL = 16  # steps between rescalings of the error, which keep it from overflowing
GRID_CORRECTION = 1.02  # about half the step from one simulated rate to the next


def has_limit(experiment: Experiment) -> bool:
    """Whether the rule's stability near an optimum follows from the rate and the curvature."""
    optimizer = experiment.optimizer
    transforms = experiment.transforms
    if not all(each.kind.is_linear or tracing.keeps_small_gradients(each) for each in transforms):
        return False
    if optimizer.settles_l1:  # with no penalty to handle, a proximal step is a plain one
        return optimizer.family is Family.PLAIN and not experiment.settings.l1
    return tracing.is_linear(experiment.rule) and tracing.rests_at_zero_gradient(experiment.rule)


def is_predictable(experiment: Experiment) -> bool:
    """Whether the stability limit holds everywhere, as it does for a quadratic loss."""
    return experiment.is_quadratic and experiment.has_linear_transforms and has_limit(experiment)


def _step_matrix(rule: Rule, rate: float) -> Array:
    """The matrix by which one step multiplies the error and the rule's memory, at curvature 1."""
    basis = tuple(np.eye(1 + len(rule.optimizer.memory)))
    return np.stack(rule(basis, GradientOnly(np.asarray), rate, 1), axis=-1)


def growth(experiment: Experiment, curvature: float, rate: float) -> float:
    """The factor by which a full-batch step multiplies the error along a direction.

    For plain descent it is |1 − rate·curvature|; in general, the spectral radius of the rule.
    """
    matrix = _step_matrix(experiment.rule, min(curvature * rate, 1e300))
    return float(np.abs(np.linalg.eigvals(matrix)).max())


def limit_at(experiment: Experiment, curvature: float) -> float:
    """The largest rate at which full batches are stable on this curvature."""
    # At the limit the error flips its sign at each step: det(I + matrix) = 0, which is linear
    # in rate·curvature.
    identity = np.eye(1 + len(experiment.optimizer.memory))
    at_zero = np.linalg.det(identity + _step_matrix(experiment.rule, 0.0))
    at_one = np.linalg.det(identity + _step_matrix(experiment.rule, 1.0))
    return float(at_zero / (at_zero - at_one)) / float(curvature) if curvature > 0 else np.inf


def rate_limit(experiment: Experiment, objective: Model) -> float | None:
    """The largest stable rate for this optimiser and these batches, near the optimum.

    It is None where no limit can be worked out.
    """
    if not has_limit(experiment) or objective.lr_limit is None:
        return None
    full = limit_at(experiment, experiment.batch_share * objective.steepest)
    batches = experiment.batches
    if (objective.fit.formula or experiment.svrg_interval) and not batches.is_full:
        return None
    steps = min(SIMULATED_STEPS, SIMULATED_NUMBERS // (batches.size * (objective.size + 1)))
    if batches.is_full or steps < FEWEST_SIMULATED_STEPS or not 1e-290 < full < 1e290:
        return full
    return _batch_limit(objective, batches, experiment.rule, full, steps)


@session_cached(3)
def _batch_limit(objective: Model, batches: Batches, rule: Rule, full: float, steps: int) -> float:
    """Estimate the limit for small batches, by simulating an error's growth at many rates.

    Each batch has its own curvature, so the run's own first batches are used. Steep batches can
    bring the limit far below `full`, which is that of full batches, and flat ones a little above.
    """
    rates = full * np.geomspace(1e-3, 3, 200)
    optimum = objective.reference_near(np.zeros(objective.size))
    state = rule.optimizer.start(np.tile(objective.curvature.directions[:1].T, len(rates)))
    log_size = np.zeros(len(rates))
    with np.errstate(all="ignore"):
        for step, product in enumerate(objective.fit.hessian_products(optimum, batches, steps), 1):
            state = rule(state, GradientOnly(product), rates, step)
            if step % RESCALING_INTERVAL == 0:
                size = np.abs(state[0]).max(axis=0) + 1e-300
                state, log_size = tuple(part / size for part in state), log_size + np.log(size)
    stable = np.logical_and.accumulate(log_size < np.log(UNSTABLE_GROWTH))
    return significant(rates[max(stable.sum() - 1, 0)] * GRID_CORRECTION, 2)
