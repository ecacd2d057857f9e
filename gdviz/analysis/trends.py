"""Where a run is heading, judged on many of its steps."""

from math import ceil

import numpy as np

from gdviz.analysis import rates
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run

LOOK_AHEAD = 2000  # steps; a shorter run is extended to see where it is heading


def stretch(run: Run) -> int:
    """How many last steps a run is judged on: with noise, the last fifth of its epochs."""
    batches = run.experiment.batches
    if batches.is_full and not run.settings.gradient_noise:
        return 1
    return max(1, min(run.steps, ceil(run.settings.epochs / 5) * batches.per_epoch))


def recent_loss(run: Run) -> float:
    with np.errstate(all="ignore"):
        return float(run.loss_at(run.sampled_steps(run.steps + 1 - stretch(run))).mean())


def losses(run: Run) -> Array:
    """The loss at every step or, where that is costly, at an even sample of them."""
    return run.loss if run.knows_every_loss else run.loss_at(run.sampled_steps())


def without_autograd(experiment: Experiment) -> Experiment:
    """The formula gives the same steps, much sooner."""
    return experiment.trial(gradient=experiment.settings.gradient.replace("torch", "exact"))


def extended(run: Run) -> Run:
    batches = run.experiment.batches
    steps = min(LOOK_AHEAD, max(50, 2_000_000 // batches.size))
    if run.steps >= steps:
        return run
    return Run.of(without_autograd(rates.so_far(run)).trial(epochs=batches.epochs_for(steps)))


def last_quarter(values: Array) -> Array:
    return values[-max(len(values) // 4, 2) :]


def is_bouncing(path: Array, height: Array) -> bool:
    """Whether the last quarter of a run moves about without getting anywhere."""
    quarter = len(path) // 4
    if quarter < 4:
        return False
    early, late = path[-2 * quarter : -quarter], path[-quarter:]
    drift = np.abs(late.mean(axis=0) - early.mean(axis=0))
    scatter = late.std(axis=0)
    earlier, later = np.quantile(height[-2 * quarter :].reshape(2, -1), 0.8, axis=1)
    falling = later < 0.5 * earlier
    return bool(np.ptp(late, axis=0).any() and (drift <= 2 * scatter).all() and not falling)


def is_improving(height: Array) -> bool:
    """Whether the last quarter of a run is lower than the one before it."""
    quarter = max(len(height) // 4, 1)
    early, late = height[-2 * quarter : -quarter], height[-quarter:]
    return len(height) > 1 and bool(late.mean() < early.mean())


def reverses(path: Array) -> bool:
    """Whether the last step goes back against the one before."""
    moves = np.diff(path[-3:], axis=0)
    return len(moves) == 2 and bool(moves[0] @ moves[1] < 0)


def has_turned_back(height: Array) -> bool:
    """Whether a step in the second half of a run went uphill, by more than rounding."""
    late = height[(len(height) - 1) // 2 :]
    return bool((np.diff(late) > 1e-9 * np.abs(late[:-1])).any())
