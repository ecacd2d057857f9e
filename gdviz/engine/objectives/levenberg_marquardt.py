"""Takes many points downhill at once on a typed model's loss, by the Levenberg–Marquardt method.

SciPy's solvers take one start at a time, and importing them takes longer than this whole search.
Two additions matter:

- Parameters that enter the formula linearly are solved by least squares after every step
  (variable projection). Nothing else follows the valley of a·exp(b·x) where x is a calendar year.
- Any loss or penalty but squares is replaced, at each step, by the weighted squares that have the
  same slope (iteratively reweighted least squares).
"""

from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.typed_fit import TypedRows
from gdviz.progress import checkpoint

# Damping is a share of the length of a parameter's column in the Jacobian.
FIRST_DAMPING = 0.03
MOST_DAMPING = 1e4  # a point that needs this much has stopped
LEAST_DAMPING = 1e-13  # always added, so that the system is never singular
SLIGHT_DAMPING = 1e-6  # below this a small gain means the bottom, and not a short step
# Damping holds the step of a parameter that has all but no effect to a multiple of its own size,
# which this sets.
MOST_GROWTH = 30
# The weight of an error or a parameter grows as it nears a kink at zero, but no further once it is
# this share of the mean error, or for a zero parameter this size.
NEAR_ZERO = 1e-7
DAMPING_AFTER_SUCCESS = 0.2  # multiplies the damping after a step that lowers the loss
DAMPING_AFTER_FAILURE = 4  # and after one that does not


class _Weights(NamedTuple):
    """The squares that stand in for the loss: Σ (rows·e)² + Σ (ridge·θ)², for each point."""

    rows: Array
    ridge: Array


def minimize(
    loss: TypedRows, points: Array, linear: Array, steps: int, tolerance: float
) -> tuple[Array, Array]:
    """Take up to `steps` steps from each point, and return the points and their losses.

    `linear` marks the parameters to solve by least squares. A point stops sooner once its loss
    falls by less than `tolerance`, as a share of itself.
    """
    points, values = points.copy(), values_or_inf(loss, points)
    damping = np.full(len(points), FIRST_DAMPING)
    # A valley such as that of 1/(1 + A·exp(−r·x)) is straight only in the logarithm of A. So a
    # point whose step fails changes over between adding its steps and multiplying by them.
    multiplies = np.full(len(points), False)
    moving = np.flatnonzero(np.isfinite(values))
    for _step in range(steps):
        if not len(moving):
            break
        checkpoint()
        here = points[moving]
        errors, slopes = loss.errors_and_slopes(here)
        weights = _weights(loss, here, errors)
        move = _damped_step(slopes, errors, here, weights, np.outer(damping[moving], ~linear))
        by_factor = multiplies[moving, None] & (here != 0)
        there = np.where(by_factor, here * np.exp(move / here), here + move)
        there = _with_linear_solved(loss, there, linear, weights)
        new_values = values_or_inf(loss, there)
        gain = values[moving] - new_values
        is_better = gain > 0
        is_level = np.abs(gain) <= tolerance * values[moving]
        is_done = is_level & (~is_better | (damping[moving] < SLIGHT_DAMPING))
        points[moving[is_better]] = there[is_better]
        values[moving[is_better]] = new_values[is_better]
        damping[moving] *= np.where(is_better, DAMPING_AFTER_SUCCESS, DAMPING_AFTER_FAILURE)
        multiplies[moving] ^= ~is_better
        moving = moving[~is_done & (damping[moving] < MOST_DAMPING)]
    return points, values


def with_best_linear(loss: TypedRows, points: Array, linear: Array) -> tuple[Array, Array]:
    """Move each point's linear parameters to or near their best, and return it with its loss."""
    ridge = np.sqrt(loss.penalty.l2 / loss.weight) if loss.penalty else 0
    weights = _Weights(np.ones((1, 1)), ridge + np.zeros_like(points))
    points = _with_linear_solved(loss, points, linear, weights)
    if not loss.is_sum_of_squares:
        for _reweighting in range(2):
            weights = _weights(loss, points, loss.scores(points) - loss.y)
            points = _with_linear_solved(loss, points, linear, weights)
    return points, values_or_inf(loss, points)


def promised_gain(loss: TypedRows, point: Array) -> float:
    """How far the loss would fall in one undamped step, if the formula were linear."""
    errors, slopes = loss.errors_and_slopes(point[None])
    move = _damped_step(slopes, errors, point[None], _weights(loss, point[None], errors), None)[0]
    after = loss.value_of_errors(errors[0] + move @ slopes[0])
    return float(
        loss.value(point) - after - (loss.penalty.value(point + move) if loss.penalty else 0)
    )


def values_or_inf(loss: TypedRows, points: Array) -> Array:
    """Each point's loss, or infinity if it or a parameter is not finite."""
    values = loss.value(points)
    return np.where(np.isfinite(values + points.sum(axis=1)), values, np.inf)


def _weights(loss: TypedRows, points: Array, errors: Array) -> _Weights:
    """The weights for which squares have the loss's own slope at these points and errors."""
    rows, ridge = np.ones((1, 1)), np.zeros_like(points)
    if not loss.row_loss.is_quadratic() and errors.size:
        sizes = np.abs(errors)
        sizes = np.maximum(sizes, NEAR_ZERO * sizes.mean(axis=1, keepdims=True) + 1e-300)
        signed = np.copysign(sizes, errors)
        rows = np.sqrt(loss.row_loss.slope(signed, np.zeros(1)) / signed)
    if loss.penalty:
        sizes = np.where(points == 0, NEAR_ZERO, np.abs(points))
        ridge = np.sqrt((loss.penalty.l2 + loss.penalty.l1 / sizes) / loss.weight)
    return _Weights(rows, ridge)


def _with_linear_solved(loss: TypedRows, points: Array, linear: Array, weights: _Weights) -> Array:
    """The points with their linear parameters solved by weighted least squares."""
    if not linear.any():
        return points
    points = np.where(linear, 0.0, points)  # their old values could be so far off as to swamp y
    errors, slopes = loss.errors_and_slopes(points, linear)
    weights = _Weights(weights.rows, weights.ridge[:, linear])
    points[:, linear] = _damped_step(slopes, errors, points[:, linear], weights, None)
    return points


def _damped_step(
    slopes: Array, errors: Array, points: Array, weights: _Weights, damping: Array | None
) -> Array:
    """Find each point's step d that minimises ‖rows·(J·d + e)‖² + ‖ridge·(θ + d)‖² + ‖damping·d‖².

    `slopes` is J with a row for each parameter. It is solved by QR, which keeps the most digits.
    """
    count, size, rows = slopes.shape
    system = np.zeros((count, size + 1, rows + size))
    columns, target = system[:, :size, :rows], system[:, size, :rows]
    columns[:], target[:] = slopes * weights.rows[:, None], -errors * weights.rows
    # A slope can be 1e200, so each column is brought to a largest value of 1 before any is squared.
    units = np.maximum(np.abs(columns).max(axis=2, initial=0), weights.ridge)
    units[units == 0] = 1
    columns /= units[..., None]
    ridge, total_damping = weights.ridge / units, np.full_like(units, LEAST_DAMPING)
    if damping is not None:
        reach = np.where(points == 0, np.inf, MOST_GROWTH * np.abs(points) * units)
        least_length = np.linalg.norm(target, axis=1, keepdims=True) / reach
        total_damping += damping * np.maximum(np.linalg.norm(columns, axis=2), least_length)
    diagonal = np.hypot(ridge, total_damping)
    system[:, range(size), range(rows, rows + size)] = diagonal
    system[:, size, rows:] = -ridge / diagonal * weights.ridge * points
    is_sound = np.isfinite(system.sum(axis=(1, 2)))
    r: Any = np.linalg.qr(system[is_sound].mT, mode="r")
    step = np.full_like(units, np.nan)
    step[is_sound] = np.linalg.solve(r[:, :size, :size], r[:, :size, size:])[..., 0]
    return step / units
