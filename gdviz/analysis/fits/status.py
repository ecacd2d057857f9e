"""The status of a fit to data, whose optimum is known."""

import numpy as np

from gdviz.analysis import methods, rates, stability, trends
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model

NEAR = 0.01  # in the parameters
LOSS_MARGIN = 0.02


def status(run: Run, objective: Model) -> str:
    experiment = run.experiment
    if objective.exact is None:
        return "no-optimum"
    if level_ground(run, objective):
        return "saddle"
    if (valley := false_valley(run, objective)) is not None:
        return "saddle" if _is_unstable_rest(valley) else "local-optimum"
    arrived = _loss_is_best(run, objective) and _has_arrived(run, objective.around(run.path[-1]))
    if not stability.is_predictable(experiment):
        return "converged" if arrived else _status_as_seen(run, objective)
    if arrived and not (run.path != run.path[0]).any():  # no rate moves a start on the optimum
        return "converged"
    steepest = objective.curvature.values[:1]
    unstable = stability.growth(experiment, steepest, rates.last(run))[0] > 1 + 1e-12
    if experiment.batches.is_full:
        if unstable:
            return "diverged" if _will_overflow(run, steepest) else "unfinished"
        return "converged" if arrived else "unfinished"
    if arrived and not unstable:
        return "converged"
    if _batches_blow_up(run, objective):
        return "diverged"
    if arrived:
        return "converged"
    kept_in_bounds_by_chance = unstable and rates.so_far(run).has_constant_rate
    is_bouncing = kept_in_bounds_by_chance or _noise_holds_it_off(run, objective)
    return "noise-floor" if is_bouncing else "unfinished"


def level_ground(run: Run, objective: Model) -> str | None:
    """Whether a typed model's run has moved to a "saddle" or a "maximum", where the slope is zero."""
    fit, end = objective.fit, run.path[-1]
    if not fit.formula or fit.row_loss.has_kink or fit.design.l1 or (end == run.path[0]).all():
        return None
    hessian, slope = objective.hessian(end), objective.gradient(end)
    sizes = np.sqrt(np.abs(hessian.diagonal()))
    sizes[sizes == 0] = 1
    hessian = hessian / np.outer(sizes, sizes)
    if not (np.isfinite(hessian).all() and np.isfinite(slope).all()):
        return None
    curvatures, axes = np.linalg.eigh(hessian)
    step = axes @ (slope / sizes @ axes / curvatures) / sizes
    is_near_it = np.abs(step).max() <= 1e-3 * np.abs([end, end - run.path[0]]).max()
    is_level = is_near_it and abs(slope @ step) <= 1e-8 * run.loss_at(-1)
    if not (is_level and curvatures[0] < -1e-6 and objective.beats_loss(run.loss_at(-1))):
        return None
    return "maximum" if curvatures[-1] < 0 else "saddle"


def false_valley(run: Run, objective: Model) -> Model | None:
    """For a run that has come to rest in a worse valley than the best: the model around there."""
    if run.loss_at(-1) > 1e4 * (run.loss_at(0) + objective.fit.baseline):
        return None  # so far out, rounding alone stops the solver
    valley = objective.around(run.path[-1])
    return valley if objective.beats(valley) and _has_arrived(run, valley) else None


def _is_unstable_rest(valley: Model) -> bool:
    """Whether it is no bottom: the ground falls away in some direction, or a parameter has no effect."""
    theta = valley.reference.params
    curvatures = np.linalg.eigvalsh(np.nan_to_num(valley.hessian(theta)))
    return bool(curvatures[0] < -1e-9 * abs(curvatures[-1]) or not valley.spreads.all())


def _status_as_seen(run: Run, objective: Model) -> str:
    """For a run that has not arrived, where no theory says what it will do."""
    if _can_run_off(run) and _grows_without_bound(run):
        return "diverged"
    is_bouncing = keeps_crossing(run, objective) or (
        _can_bounce(run, objective) and _scatters_around_optimum(run, objective)
    )
    return "noise-floor" if is_bouncing else "unfinished"


def _can_run_off(run: Run) -> bool:
    """Not where the steps have a bounded size, or a search keeps them going downhill."""
    experiment, s = run.experiment, run.settings
    if experiment.optimizer.is_adaptive:
        return s.matters("weight_decay") and s.weight_decay * rates.last(run) > 2
    if experiment.searches:
        return not experiment.batches.is_full
    has_bounded_slope = not (experiment.row_loss.is_quadratic or s.l2 or experiment.formula)
    return methods.aims(experiment) or not has_bounded_slope


def _can_bounce(run: Run, objective: Model) -> bool:
    """Plain steps on all rows that are stable in a smooth bowl only swing, and then settle."""
    experiment = run.experiment
    if not experiment.batches.is_full:
        return True
    is_smooth = not objective.rests_on_kink
    return not (experiment.searches or (stability.has_limit(experiment) and is_smooth))


def _grows_without_bound(run: Run) -> bool:
    if trends.recent_loss(run) < run.loss_at(0):
        return False
    longer = trends.extended(run)
    if longer.ending != "complete":
        return longer.ending == "overflow"
    *_first_half, early, late = map(np.mean, np.array_split(np.log(trends.losses(longer)), 4))
    return bool(late > max(early, np.log(run.loss_at(0))) + np.log(1.5))


def keeps_crossing(run: Run, objective: Model) -> bool:
    """Whether full batches go up and down at a rate at which they cannot rest on the optimum."""
    experiment = run.experiment
    if not experiment.batches.is_full or run.steps < 2:
        return False
    limit = stability.rate_limit(experiment, objective) or np.inf
    moves = np.diff(run.path[-max(run.steps // 4, 3) :], axis=0)
    reverses = (np.einsum("ij,ij->i", moves[:-1], moves[1:]) < 0).any()
    return bool(rates.last(run) > limit and reverses and rates.share_left(run) == 1)


def has_converged(run: Run, objective: Model, or_local: bool) -> bool:
    or_local = or_local and objective.fit.formula is not None
    if not (or_local or _loss_is_best(run, objective)):
        return False
    wanted = ("converged", "local-optimum") if or_local else ("converged",)
    return _has_arrived(run, objective.around(run.path[-1])) and status(run, objective) in wanted


def loss_allowance(objective: Model, start: Array) -> float:
    """How far above the best loss a converged run may be."""
    scale = objective.fit.baseline or float(objective.value(start))
    return max(LOSS_MARGIN * objective.reference.loss, 1e-9 * scale, objective.zero)


def is_near(objective: Model, start: Array, points: Array) -> bool:
    """Whether the points' root-mean-square error is small, both in all and in each weight."""
    if not objective.reference.is_isolated:  # any point of its level floor will do
        return bool(
            objective.value(points).mean() <= 1.001 * objective.reference.loss + objective.zero
        )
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


def _loss_is_best(run: Run, objective: Model) -> bool:
    return trends.recent_loss(run) - objective.reference.loss <= loss_allowance(
        objective, run.path[0]
    )


def _has_arrived(run: Run, objective: Model) -> bool:
    return _loss_is_best(run, objective) and is_near(
        objective, run.path[0], run.path[-trends.stretch(run) :]
    )


def _will_overflow(run: Run, steepest: Array) -> bool:
    """A schedule can bring an unstable rate back under the limit before the loss overflows."""
    if run.settings.schedule == "constant":
        return True
    ends = np.geomspace(run.steps + 1, 1e9, 40).astype(int)
    peak = max(stability.log_growth(rates.so_far(run), steepest, run.steps, end)[0] for end in ends)
    return bool(np.log(run.loss_at(-1)) + 2 * peak > np.log(np.finfo(float).max))


def _batches_blow_up(run: Run, objective: Model) -> bool:
    """Random batches have no sharp limit, so watch what they do."""
    longer = trends.extended(run)
    if longer.ending == "overflow":
        return True
    quarters = np.array_split(np.log(trends.losses(longer) + objective.zero), 4)
    early, late = quarters[2].mean(), quarters[3].mean()
    rise = late - np.log(max(run.loss_at(0), objective.reference.loss))
    if rise <= 0 or (late <= early and not longer.experiment.has_constant_rate):
        return False
    limit = stability.rate_limit(run.experiment, objective) or np.inf
    return bool(rise > np.log(1e4) or rates.last(longer) > limit)


def _noise_holds_it_off(run: Run, objective: Model) -> bool:
    """Whether the same steps without batch noise would have arrived before the last stretch."""
    start, tail = run.path[0], max(1, min(trends.stretch(run), run.steps // 4))
    left = stability.error_left(run.experiment, objective, run.steps - tail + 1)
    calm_end = objective.reference_near(start) + left
    excess = float(run.loss[-tail:].mean()) - objective.reference.loss
    off = excess > loss_allowance(objective, start) or not is_near(
        objective, start, run.path[-tail:]
    )
    excess_left = float(objective.value(calm_end)) - objective.reference.loss
    return off and is_near(objective, start, calm_end[None]) and excess_left < excess / 2


def _scatters_around_optimum(run: Run, objective: Model) -> bool:
    """Whether the run makes no headway, and the middle of its last steps beats them by far."""
    excess = trends.losses(run) - objective.reference.loss
    middle = trends.last_quarter(run.path).mean(axis=0)
    middle_excess = objective.value(middle) - objective.reference.loss
    is_around = middle_excess < trends.last_quarter(excess).mean() / 2
    if (
        objective.fit.row_loss.has_kink
    ):  # the loss rises in a straight line, so the middle gains less
        reach = np.hypot.reduce(np.ptp(trends.last_quarter(run.path), axis=0), initial=0)
        miss = np.hypot.reduce(middle - objective.reference_near(middle), initial=0)
        is_around |= miss < reach and middle_excess < trends.last_quarter(excess).mean()
    return bool(is_around) and trends.is_bouncing(run.path[run.sampled_steps()], excess)
