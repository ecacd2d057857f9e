"""The status of a fit to data, whose optimum is known."""

import numpy as np

from gdviz.advice import stability
from gdviz.analysis import methods, rates, trends
from gdviz.analysis.fits.arrival import has_arrived, is_near, loss_allowance, loss_is_best
from gdviz.analysis.fits.valleys import false_valley, is_unstable_rest, level_ground
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model


def status(run: Run, objective: Model) -> str:
    experiment = run.experiment
    if objective.exact is None:
        return "no-optimum"
    if level_ground(run, objective):
        return "saddle"
    if (valley := false_valley(run, objective)) is not None:
        return "saddle" if is_unstable_rest(valley) else "local-optimum"
    arrived = loss_is_best(run, objective) and has_arrived(run, objective.around(run.path[-1]))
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
    if not (or_local or loss_is_best(run, objective)):
        return False
    wanted = ("converged", "local-optimum") if or_local else ("converged",)
    return has_arrived(run, objective.around(run.path[-1])) and status(run, objective) in wanted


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
    is_too_high = excess > loss_allowance(objective, start)
    is_off = is_too_high or not is_near(objective, start, run.path[-tail:])
    excess_left = float(objective.value(calm_end)) - objective.reference.loss
    return is_off and is_near(objective, start, calm_end[None]) and excess_left < excess / 2


def _scatters_around_optimum(run: Run, objective: Model) -> bool:
    """Whether the run makes no headway, and the middle of its last steps beats them by far."""
    excess = trends.losses(run) - objective.reference.loss
    middle = trends.last_quarter(run.path).mean(axis=0)
    middle_excess = objective.value(middle) - objective.reference.loss
    is_around = middle_excess < trends.last_quarter(excess).mean() / 2
    if objective.fit.row_loss.has_kink:  # the loss rises in a line, so the middle gains less
        reach = np.hypot.reduce(np.ptp(trends.last_quarter(run.path), axis=0), initial=0)
        miss = np.hypot.reduce(middle - objective.reference_near(middle), initial=0)
        is_around |= miss < reach and middle_excess < trends.last_quarter(excess).mean()
    return bool(is_around) and trends.is_bouncing(run.path[run.sampled_steps()], excess)
