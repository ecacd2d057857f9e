"""Whether a fit has come close enough to an optimum to count as there."""

import numpy as np

from gdviz.analysis import trends
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model

NEAR = 0.01  # in the parameters
LOSS_MARGIN = 0.02


def has_arrived(run: Run, objective: Model) -> bool:
    late = run.path[-trends.stretch(run) :]
    return loss_is_best(run, objective) and is_near(objective, run.path[0], late)


def loss_is_best(run: Run, objective: Model) -> bool:
    excess = trends.recent_loss(run) - objective.reference.loss
    return excess <= loss_allowance(objective, run.path[0])


def loss_allowance(objective: Model, start: Array) -> float:
    """How far above the best loss a converged run may be."""
    scale = objective.fit.baseline or float(objective.value(start))
    return max(LOSS_MARGIN * objective.reference.loss, 1e-9 * scale, objective.zero)


def is_near(objective: Model, start: Array, points: Array) -> bool:
    """Whether the points' root-mean-square error is small, both in all and in each weight."""
    if not objective.reference.is_isolated:  # any point of its level floor will do
        ceiling = 1.001 * objective.reference.loss + objective.zero
        return bool(objective.value(points).mean() <= ceiling)
    errors = points - objective.reference_near(points)
    if objective.fit.baseline:
        weight_errors = _root_mean_square(errors[:, : len(objective.spreads)])
        if not (weight_errors * objective.spreads <= NEAR * objective.fit.score_unit).all():
            return False
    free = objective.reference.free
    misses = objective.to_data_units(errors)
    miss = np.hypot.reduce(_root_mean_square(misses - misses @ free.T @ free))
    optimum = objective.reference.nearest(objective.to_data_units(points[-1]))
    sizes = np.hypot.reduce([optimum, objective.to_data_units(start) - optimum], axis=1)
    if miss <= NEAR * np.abs(sizes).max():
        return True
    # An optimum at zero, started on, has no size to measure against.
    rounding = max(objective.zero, 1e-24 * objective.fit.baseline)
    return bool(objective.curvature.rise(errors).mean() <= rounding)


def _root_mean_square(values: Array) -> Array:
    """Of each column, without squares that overflow or vanish."""
    largest = np.abs(values).max(axis=0)
    return largest * np.sqrt(np.mean((values / np.where(largest > 0, largest, 1)) ** 2, axis=0))
