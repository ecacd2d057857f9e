"""Whether a run has converged, from which step, and where else it may have come to rest.

Each test is a measure of error for every step, scaled so that it passes at 1 or less. A run with
noise is judged on the mean of each measure over the last fifth of its epochs.
"""

from collections.abc import Callable
from math import ceil, hypot
from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.engine.objectives.model import Model
from gdviz.progress import checkpoint

NEAR = 0.01  # the error allowed in the parameters, as a share of their size
LOSS_MARGIN = 0.02  # the share by which the loss may exceed the best
LEVEL_MARGIN = 0.001  # the same on a level floor, where the parameters say nothing
USUAL_MAX_RADIUS = 0.2  # the largest radius of arrival in a domain that was not widened
ROUNDING = 1e-12  # a bias below this share of the spread of y is only rounding error
NUMBERS_AT_A_TIME = 200_000  # parameter values tested in one go, between chances to cancel
LEVEL_SHARE = 1 / 2  # with no known optimum, the loss must be level for this share of the run
FAR_OFF = 1e12  # times the domain's width; out there, rounding makes any slope look level
JUDGED_PART = 5  # a noisy run is judged on the last 1/5 of its epochs
LEAST_LOSS_MARGIN = 1e-9  # the excess always allowed, as a share of the best constant's loss
LOSS_ROUNDING = 1e-24  # a smaller share of the best constant's loss is only rounding error
LEAST_SIZE = 1e-4  # the least size of a function's parameters, as a share of the domain's width
RUGGED_REACH = 30  # other valleys are looked for within this many radii of arrival
BLOWN_UP = 1e4  # times the first loss; a typed model with a higher loss is not at rest
NEGATIVE_CURVATURE = 1e-9  # a smaller share of the largest curvature may be only rounding
# At a stationary point, Newton's step is below this share of the parameters' size.
STATIONARY_STEP = 1e-3
STATIONARY_GAIN = 1e-8  # and the change that it promises is below this share of the loss
DOWNWARD_CURVATURE = 1e-6  # how negative an eigenvalue of the unit-diagonal Hessian must be

# Takes points and their losses, and returns a row of errors for each, with a column for each test.
Errors = Callable[[Array, Array], Array]


def is_noisy(experiment: Experiment) -> bool:
    """Whether the gradients are random, because of mini-batches or added noise."""
    return not experiment.batches.is_full or experiment.takes_input("normal")


def steps_judged(run: Run) -> int:
    """How many of its last steps a run is judged on: one or, with noise, a fifth of its epochs."""
    if not is_noisy(run.experiment):
        return 1
    return max(
        1,
        min(run.steps, ceil(run.settings.epochs / JUDGED_PART) * run.experiment.batches.per_epoch),
    )


def sample_of_judged_steps(run: Run) -> Array:
    """The steps that a run is judged on or, where the loss is slow to compute, an even sample."""
    return run.sampled_steps(run.steps + 1 - steps_judged(run))


def loss_allowance(model: Model, start: Array) -> float:
    """How far above the best loss a converged fit may be."""
    scale = model.fit.baseline or float(model.value(start))
    return max(LOSS_MARGIN * model.reference.loss, LEAST_LOSS_MARGIN * scale, model.zero)


def _error_share(error: Array, allowed: Array | float) -> Array:
    """An error as a share of what is allowed. An error of 0 gives 0, even if nothing is allowed."""
    return np.where(error == 0, 0.0, error / allowed)


def fit_errors(model: Model, start: Array, end: Array) -> Errors:
    """Makes the tests for a fit: on the loss, on the parameters as a whole, and on each weight."""
    best, fit = model.reference, model.fit
    allowance = loss_allowance(model, start)
    optimum = best.nearest(model.to_data_units(end))
    size = max(hypot(*optimum), hypot(*(model.to_data_units(start) - optimum)))
    rounding = max(model.zero, LOSS_ROUNDING * fit.baseline)
    # An optimum at zero, or as good as zero beside the data, has no size to measure against.
    is_lost_in_rounding = (
        model.curvature.rise(start - model.reference_near(start)) <= rounding
        or size < ROUNDING * fit.score_unit
    )

    def errors(points: Array, losses: Array) -> Array:
        if not best.is_isolated:
            return _error_share(losses - best.loss, LEVEL_MARGIN * best.loss + model.zero)[:, None]
        offsets = points - model.reference_near(points)
        misses = model.to_data_units(offsets)
        misses = _error_share(misses - misses @ best.free.T @ best.free, NEAR * size)
        squared_distance = np.einsum("ij,ij->i", misses, misses)
        if is_lost_in_rounding:
            squared_distance = np.fmin(
                squared_distance, _error_share(model.curvature.rise(offsets), rounding)
            )
        tests = [_error_share(losses - best.loss, allowance), squared_distance]
        if fit.baseline:  # so that a large intercept cannot hide a wrong slope
            weights = offsets[:, : len(model.spreads)]
            tests.append((weights * (model.spreads / (NEAR * fit.score_unit))) ** 2)
        return np.column_stack(tests)

    return errors


def level_errors(run: Run, level: float) -> Errors:
    """Makes the test for an unknown optimum: how far the loss is from the level it ends at."""
    margin = LOSS_MARGIN if is_noisy(run.experiment) else LEVEL_MARGIN
    allowance = margin * min(level, run.loss_at(0) - level) + run.objective.zero
    return lambda _points, losses: _error_share(np.abs(losses - level), allowance)[:, None]


def radius(function: FunctionObjective, start: Array, end: Array) -> float:
    """How close to a function's optimum a run must come."""
    size = max(hypot(*end), hypot(*(start - end)), LEAST_SIZE * function.width)
    near = NEAR * min(size, 2 * function.width)
    # Far out, 1% could span many valleys.
    while near > USUAL_MAX_RADIUS and geometry.is_rugged(function, end, RUGGED_REACH * near):
        near = max(near / 4, USUAL_MAX_RADIUS)
    return near


def function_errors(optimum: Array, near: float) -> Errors:
    """Makes the test for a function: the squared distance from its optimum, in units of `near`."""
    return lambda points, _losses: (((points - optimum) / near) ** 2).sum(axis=1, keepdims=True)


def error_ratio(run: Run, errors: Errors) -> float:
    """The largest error at the end of the run, which is 1 or less if it passes every test."""
    first = run.steps + 1 - steps_judged(run)
    steps = run.sampled_steps(first)
    losses = np.interp(np.arange(first, run.steps + 1), steps, run.loss_at(steps))
    # Where the loss only levels off, a run can end below the best that was found.
    return float(errors(run.path[first:], losses).mean(axis=0).max(initial=0))


def has_arrived(run: Run, errors: Errors) -> bool:
    """Whether the run passes every test at its end."""
    return error_ratio(run, errors) <= 1


def step_of_arrival(run: Run, errors: Errors) -> int:
    """Returns the first step from which a run that has arrived passes every test.

    With mini-batches, that step is at the end of an epoch.
    """
    if run.knows_every_loss:
        return _first_passing(run, errors, run.loss)
    # The loss is costly, so it is interpolated from a sample that is refined around the answer.
    steps = np.union1d(0, run.sampled_steps())
    while True:
        losses = np.interp(np.arange(run.steps + 1), steps, run.loss_at(steps))
        step = _first_passing(run, errors, losses)
        after = int(np.searchsorted(steps, step))
        gap = np.linspace(steps[max(after - 1, 0)], steps[after], 6).astype(int)
        if is_noisy(run.experiment) or np.isin(gap, steps).all():
            return step
        steps = np.union1d(steps, gap)


def _first_passing(run: Run, errors: Errors, losses: Array) -> int:
    """Returns the first step from which every epoch passes the tests, given each step's loss."""
    per_epoch = run.experiment.batches.per_epoch
    epochs = run.steps // per_epoch
    length = per_epoch * max(NUMBERS_AT_A_TIME // (per_epoch * run.objective.size), 1)
    parts = []
    for first in range(1, epochs * per_epoch + 1, length):
        checkpoint()
        steps = slice(first, min(first + length, epochs * per_epoch + 1))
        each = errors(run.path[steps], losses[steps])
        parts.append(each.reshape(-1, per_epoch, each.shape[1]).mean(axis=1))
    by_epoch = np.vstack([errors(run.path[:1], losses[:1]), *parts])
    if is_noisy(run.experiment):
        # Summed from the end, so that large early errors do not swamp the small late ones.
        from_here = np.cumsum(np.vstack([by_epoch, 0 * by_epoch[-1]])[::-1], axis=0)[::-1]
        ends = np.arange(epochs + 1)
        lengths = np.maximum(-(-ends // JUDGED_PART), 1)
        by_epoch = (from_here[ends + 1 - lengths] - from_here[ends + 1]) / lengths[:, None]
    failing = np.flatnonzero(~(by_epoch <= 1).all(axis=1))
    return min(int(failing[-1] + 1) * per_epoch, run.steps) if len(failing) else 0


class Rest(NamedTuple):
    """Where a run has come to rest, and what kind of place that is."""

    kind: Literal["best", "local-optimum", "saddle", "maximum", "plateau"]
    point: Array
    errors: Errors | None = None  # at an optimum, the tests that the run has passed


def resting_place(run: Run) -> Rest | None:
    """Returns where the run has come to rest, or None if it is still moving or is on a slope."""
    if run.objective.fit is None:
        return _rest_on_function(run, run.function)
    if run.model.has_unknown_optimum:
        return _levelled_off(run)
    return _rest_on_fit(run, run.model) if run.model.exact else None


def _levelled_off(run: Run) -> Rest | None:
    """Judges a fit with no known optimum: it is at rest if its loss fell and then stayed level."""
    first, level = run.loss_at(0), run.loss_at(sample_of_judged_steps(run)).mean()
    if not level < first:
        return None
    errors = level_errors(run, level)
    is_level = has_arrived(run, errors)
    is_level = is_level and step_of_arrival(run, errors) <= (1 - LEVEL_SHARE) * run.steps
    return Rest("best", run.path[-1], errors) if is_level else None


def _rest_on_fit(run: Run, model: Model) -> Rest | None:
    """Returns where a run on a model with a known optimum has come to rest, or None."""
    start, end = run.path[0], run.path[-1]
    if not model.fit.formula:  # a linear model has a single valley
        errors = fit_errors(model, start, end)
        return Rest("best", end, errors) if has_arrived(run, errors) else None
    if run.loss_at(-1) > BLOWN_UP * (run.loss_at(0) + model.fit.baseline):
        return None  # so far out, rounding alone would stop the solver
    if shape := _stationary_shape(run, model):
        return Rest(shape, end)
    valley = model.around(end)
    errors = fit_errors(valley, start, end)
    if not has_arrived(run, errors):
        return None
    if not model.beats(valley):
        return Rest("best", end, errors)
    hessian = valley.hessian(valley.reference_near(end))
    curvatures = np.linalg.eigvalsh(np.nan_to_num(hessian).clip(-1e300, 1e300))
    if curvatures[0] < -NEGATIVE_CURVATURE * abs(curvatures[-1]):
        return Rest("saddle", end)
    # On a flat line, or where a term has died away, some parameters have all but no effect.
    bottom = valley.reference
    is_optimum = bottom.is_isolated and len(bottom.free) <= len(model.reference.free)
    if is_optimum and valley.spreads.all():
        return Rest("local-optimum", end, errors)
    return Rest("plateau", end)


def _stationary_shape(run: Run, model: Model) -> Literal["saddle", "maximum"] | None:
    """Returns "saddle" or "maximum" if a typed model's run ends on one, and otherwise None.

    At such a point the slope is zero, but the loss curves downwards in some direction.
    """
    start, end, loss = run.path[0], run.path[-1], run.loss_at(-1)
    if model.fit.row_loss.has_kink() or model.fit.design.l1 or not model.beats_loss(loss):
        return None
    hessian, slope = model.hessian(end), model.gradient(end)
    sizes = np.sqrt(np.abs(hessian.diagonal()))
    sizes[sizes == 0] = 1
    hessian = hessian / np.outer(sizes, sizes)
    if not (np.isfinite(hessian).all() and np.isfinite(slope).all()):
        return None
    curvatures, axes = np.linalg.eigh(hessian)
    newton_step = axes @ (slope / sizes @ axes / curvatures) / sizes
    is_near = np.abs(newton_step).max() <= STATIONARY_STEP * np.abs([end, end - start]).max()
    if not (
        is_near
        and abs(slope @ newton_step) <= STATIONARY_GAIN * loss
        and curvatures[0] < -DOWNWARD_CURVATURE
    ):
        return None
    return "maximum" if curvatures[-1] < 0 else "saddle"


def _rest_on_function(run: Run, function: FunctionObjective) -> Rest | None:
    """Returns where a run on a function has come to rest, or None."""
    end = run.path[-steps_judged(run) :].mean(axis=0)
    if not np.abs(end).max() < FAR_OFF * function.width:
        return None
    near = radius(function, run.path[0], end)
    if _next_move(run) > 2 * near:  # it is only passing through
        return None
    optimum = function.settle(end, near, 2 * near)
    errors = None if optimum is None else function_errors(optimum, near)
    if optimum is not None and errors and has_arrived(run, errors):
        if not geometry.has_better_point(function, optimum):
            return Rest("best", optimum, errors)
        if shape := geometry.shape_around(function, optimum):
            return Rest(shape, optimum)
        if geometry.is_level(function, optimum):
            return Rest("plateau", optimum)
        return Rest("local-optimum", optimum, errors)
    if np.ptp(run.path[-steps_judged(run) :], axis=0).max() > 2 * near:
        return None
    stationary = geometry.stationary_point(function, end, near)
    if stationary is not None and (shape := geometry.shape_around(function, stationary)):
        return Rest(shape, stationary)
    return Rest("plateau", end) if geometry.is_plateau(function, end) else None


def _next_move(run: Run) -> float:
    """Estimates the length of one more step. It is 0 where the test of arrival is enough."""
    optimizer = run.experiment.optimizer
    if optimizer.search or optimizer.moves_one or steps_judged(run) > 1 or not run.steps:
        return 0.0
    if optimizer.memory or not run.experiment.has_linear_transforms:
        return hypot(*(run.path[-1] - run.path[-2]))
    return float(run.experiment.rates(run.steps)) * hypot(*run.objective.gradient(run.path[-1]))
