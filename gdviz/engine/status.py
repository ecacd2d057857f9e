"""How a run ended up: converged, unfinished, on the noise floor, diverged, and so on."""

from dataclasses import replace
from math import hypot

import numpy as np

from gdviz.engine import stability
from gdviz.engine.data import Array
from gdviz.engine.descent import is_at_rest
from gdviz.engine.landscape import Landscape
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.run import Run

NEAR = 0.01  # in the parameters
LOSS_MARGIN = 0.02
LOOK_AHEAD = 2000  # steps; a shorter run is extended to see where it is heading


def status_of(run: Run) -> str:
    if run.ending in ("overflow", "undefined"):
        return "diverged" if run.ending == "overflow" else "undefined"
    if run.ending == "running":
        return "unfinished"
    with np.errstate(all="ignore"):
        if isinstance(run.objective, Landscape):
            return _function_status(run, run.objective)
        return _fit_status(run, run.objective)


def has_converged(run: Run) -> bool:
    """The same as status_of(run) == "converged", but quick to say no."""
    objective = run.objective
    with np.errstate(all="ignore"):
        if isinstance(objective, LeastSquares):
            hopeful = _is_near(run, objective, run.path[-1]) and _loss_is_best(run, objective)
        else:
            hopeful = not _is_beaten(objective, run.path[-1], margin=0.01)
    return hopeful and status_of(run) == "converged"


def _fit_status(run: Run, objective: LeastSquares) -> str:
    experiment = run.experiment
    arrived = _is_near(run, objective, run.path[-1]) and _loss_is_best(run, objective)
    if not experiment.optimizer.affine:  # these take steps of bounded size
        if arrived:
            return "converged"
        return (
            "noise-floor"
            if _is_bouncing(run.path, run.loss - objective.exact.loss)
            else "unfinished"
        )
    if run.settings.gradient == "exact" and is_at_rest(experiment, objective):
        return "converged"
    steepest = objective.curvature[0][:1]
    unstable = stability.growth(experiment, steepest, experiment.rates(run.steps))[0] > 1 + 1e-12
    if experiment.batches.is_full:
        if unstable:
            return "diverged" if _will_overflow(run, steepest) else "unfinished"
        return "converged" if arrived else "unfinished"
    if arrived and not unstable:
        return "converged"
    if _batches_blow_up(run, objective, unstable):
        return "diverged"
    if arrived:
        return "converged"
    kept_in_bounds_by_chance = unstable and run.settings.schedule == "constant"
    is_bouncing = kept_in_bounds_by_chance or _noise_holds_it_off(run, objective)
    return "noise-floor" if is_bouncing else "unfinished"


def _is_near(run: Run, objective: LeastSquares, theta: Array, tolerance: float = NEAR) -> bool:
    params, start = objective.to_data_units(np.array([theta, run.path[0]]))
    optimum = objective.exact.nearest(params)
    scale = max(hypot(*optimum), hypot(*(start - optimum)))
    if hypot(*(params - optimum)) <= tolerance * scale:
        return True
    # An optimum at zero, started on, has no size to measure against.
    miss = objective.all_rows.x @ (theta - objective.optimum_near(theta))
    return bool(miss @ miss <= objective.zero)


def _loss_allowance(run: Run, objective: LeastSquares) -> float:
    return max(LOSS_MARGIN * objective.exact.loss, 1e-9 * float(run.loss[0]), objective.zero)


def _last_epoch_excess(run: Run, objective: LeastSquares) -> float:
    return float(run.loss[-run.experiment.batches.per_epoch :].mean()) - objective.exact.loss


def _loss_is_best(run: Run, objective: LeastSquares) -> bool:
    return _last_epoch_excess(run, objective) <= _loss_allowance(run, objective)


def _will_overflow(run: Run, steepest: Array) -> bool:
    """A schedule can bring an unstable rate back under the limit before the loss overflows."""
    if run.settings.schedule == "constant" or not run.settings.decay:
        return True
    ends = np.geomspace(run.steps + 1, 1e9, 40).astype(int)
    peak = max(stability.log_growth(run.experiment, steepest, run.steps, end)[0] for end in ends)
    return bool(np.log(run.loss[-1]) + 2 * peak > np.log(np.finfo(float).max))


def _extended(run: Run) -> Run:
    experiment, batches = run.experiment, run.experiment.batches
    steps = min(LOOK_AHEAD, max(50, 2_000_000 // batches.size))
    if run.steps >= steps:
        return run
    gradient = run.settings.gradient.replace("torch", "exact")  # the same, and much quicker
    update = {"epochs": -(-steps // batches.per_epoch), "gradient": gradient}
    return Run.of(replace(experiment, settings=run.settings.model_copy(update=update)))


def _batches_blow_up(run: Run, objective: LeastSquares, unstable: bool) -> bool:
    """Random batches have no simple limit, so watch what they do."""
    longer = _extended(run)
    if longer.ending == "overflow":
        return True
    quarters = np.array_split(np.log(longer.loss + objective.zero), 4)
    early, late = quarters[2].mean(), quarters[3].mean()
    reference = np.log(max(run.loss[0], objective.exact.loss) * (1 if unstable else 1e4))
    return bool(late > reference and (late > early or run.settings.schedule == "constant"))


def _noise_holds_it_off(run: Run, objective: LeastSquares) -> bool:
    """Whether the same steps without batch noise would have all but arrived."""
    experiment = run.experiment
    optimum = objective.optimum_near(run.path[0])
    left = stability.error_left(experiment, objective, run.steps)
    tail = max(1, min(experiment.batches.per_epoch, run.steps // 4))
    excess = float(run.loss[-tail:].mean()) - objective.exact.loss
    excess_left = float(objective.value(optimum + left)) - objective.exact.loss
    off = excess > _loss_allowance(run, objective) or not _is_near(run, objective, run.path[-1])
    return off and _is_near(run, objective, optimum + left) and excess_left < excess / 2


def _is_bouncing(path: Array, height: Array) -> bool:
    """Whether the last quarter of a run moves about without getting anywhere."""
    quarter = len(path) // 4
    if quarter < 4:
        return False
    early, late = path[-2 * quarter : -quarter], path[-quarter:]
    drift = np.abs(late.mean(axis=0) - early.mean(axis=0))
    scatter = late.std(axis=0)
    earlier, later = np.quantile(height[-2 * quarter :].reshape(2, -1), 0.8, axis=1)
    falling = later < 0.5 * earlier
    return bool(scatter.any() and (drift <= 2 * scatter).all() and not falling)


def _function_status(run: Run, function: Landscape) -> str:
    start, end = run.path[0], run.path[-1]
    if not np.abs(end).max() < 1e100:
        return "diverged"
    radius = NEAR * max(hypot(*end), hypot(*(start - end)), 1e-4 * function.width)
    radius = min(radius, 2 * NEAR * function.width)  # far out, 1% could span many valleys
    optimum = function.settle(end, radius, 4 * radius)
    bouncing = _is_bouncing(run.path, function.cost(run.path) - function.cost(run.path).min())
    if optimum is None:
        if hypot(*function.newton_step(end)) < radius and not bouncing:
            return "saddle"
    elif hypot(*(end - optimum)) <= radius and hypot(*(end - run.path[-2])) <= 2 * radius:
        return "local-optimum" if _is_beaten(function, optimum, margin=1e-6) else "converged"
    if _runs_away(_extended(run), function):
        return "diverged"
    return "noise-floor" if bouncing else "unfinished"


def _is_beaten(function: Landscape, point: Array, margin: float) -> bool:
    best = function.best
    return best is not None and bool(
        function.cost(best) < function.cost(point) - margin * function.relief
    )


def _runs_away(run: Run, function: Landscape) -> bool:
    if run.ending != "complete":
        return run.ending == "overflow"
    distance = np.abs(run.path[[run.steps // 2, 3 * run.steps // 4, -1]] - run.path[0]).max(axis=1)
    earlier, later = np.diff(distance)
    return bool(distance[-1] > function.width and later > 0.99 * earlier > 0)
