"""Why a run on a function has its status, read from its last steps and from the Hessian."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gdviz.advice import geometry, stability
from gdviz.analysis import difference_causes, method_causes, methods, rates, trends, tuning
from gdviz.analysis.functions import status as function_status
from gdviz.analysis.status import has_converged
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape

THIN = 50  # a ratio of curvatures
LAST_STEPS = 24


def cause(run: Run, function: Landscape, status: str) -> str:
    end = run.path[-1]
    if status == "converged":
        if geometry.is_level(function, end):
            return "best-plateau"
        return "optimum" if _is_in_frame(run, function) else "optimum-outside"
    if status == "saddle":
        ground = function_status.flat_ground(run, function) or "plateau"
        return "minimum" if ground == "maximum" and run.settings.maximize else ground
    if status == "diverged":
        return _why_diverged(run, function)
    if status in ("unfinished", "noise-floor"):
        return _why_restless(run, function, status) or _why_slow(run, function)
    return status


def bottom_of(run: Run, function: Landscape) -> Array | None:
    """The optimum that a diagnosis speaks of: downhill from the end, unless the start was better."""
    ends = run.path[[-1, 0]]
    return geometry.bottom(function, ends[function.cost(ends).argmin()])


def _is_in_frame(run: Run, function: Landscape) -> bool:
    """Whether the optimum reached is, or is as good as, the domain's best."""
    reached = function_status.optimum_reached(run, function)
    if reached is None or function.best is None:
        return False
    is_better = function.cost(reached) < function.cost(function.best) - 1e-6 * function.relief
    return bool(function.contains(reached) or not is_better)


def _limit(run: Run, function: Landscape, bottom: Array | None) -> float:
    """The largest rate that can rest at the optimum. A kink has no curvature to set one."""
    if bottom is None or not stability.has_limit(run.experiment):
        return np.inf
    if geometry.is_kink(function, bottom):
        return np.inf
    return stability.limit_at(run.experiment, geometry.curvatures(function, bottom)[-1])


def _why_diverged(run: Run, function: Landscape) -> str:
    if not run.steps:
        return method_causes.seen_to_diverge(run)
    longer = run if run.ending == "overflow" else trends.extended(run)
    if function.cost(longer.path[-1]) <= function.cost(run.path[0]):
        end = longer.path[-1]
        if geometry.bottom(function, end) is None or function.cost(end) < -1e30:
            return "unbounded"
        return "overflow" if methods.follows_its_rate(run.experiment) else "overflow-aimed"
    if not methods.follows_its_rate(run.experiment):
        return method_causes.of_newton(longer) or "runs-off"
    if rates.stated(run) < rates.highest(run):  # an earlier rate threw it out
        return "runs-off"
    limit = _limit(run, function, bottom_of(run, function))
    return "too-steep" if rates.last(longer) > limit * (1 + 1e-6) else "overshoots"


def _crossings(
    run: Run, function: Landscape, crosses: Callable[[Landscape, Array, Array], bool]
) -> int:
    """How many of the last steps cross something."""
    late = run.path[(run.steps - 1) // 2 :][-LAST_STEPS - 1 :]
    return sum(crosses(function, before, after) for before, after in pairwise(late))


def _why_restless(run: Run, function: Landscape, status: str) -> str | None:
    """Causes that keep the steps going to and fro."""
    costs = function.cost(run.path)
    if not run.steps:
        return "unsettled"
    if _noise_holds_it_off(run, function):
        return "gradient-noise"
    if misled := method_causes.of_newton(run):
        return misled
    follows_rate = methods.follows_its_rate(run.experiment)
    if follows_rate and rates.share_left(run) < 1e-3:  # how it moved before no longer matters
        return "rate-decayed"
    if _crossings(run, function, geometry.crosses_hill) > 1 and trends.has_turned_back(costs):
        is_stated = follows_rate and rates.highest(run) <= rates.stated(run)
        return "hops" if is_stated else "unsettled"
    if _crossings(run, function, geometry.crosses_kink) > 1:
        return "kink"
    if misled := difference_causes.cause(run):
        return misled
    if method_causes.has_stalled(run):
        return "stalled"
    bottom = bottom_of(run, function)
    if bottom is None:
        return "endless" if trends.is_improving(costs) else "unsettled"
    if tuning.is_held_back_by_decay(run.experiment, bottom):
        return "decay-holds"
    offsets = trends.last_quarter(run.path) - bottom
    is_around = bool((offsets @ offsets[-1] < 0).any())
    share = rates.last(run) / _limit(run, function, bottom)
    if is_around and share > 1 - 1e-6:
        return "crosses"
    is_near_limit = share > 0.9 and rates.last(run) == rates.stated(run)
    if is_around and is_near_limit and trends.reverses(run.path):
        return "zigzags"
    if run.settings.gradient_noise and trends.has_turned_back(costs):
        return "unsettled"
    if run.experiment.momentum and share < 0.9 and trends.has_turned_back(costs):
        return "overruns"
    if status == "noise-floor":
        return "fixed-steps" if is_around and run.experiment.optimizer.is_adaptive else "unsettled"
    return None


def _noise_holds_it_off(run: Run, function: Landscape) -> bool:
    """Whether the same steps without the noise come to rest at an optimum."""
    if not run.settings.gradient_noise or not trends.has_turned_back(function.cost(run.path)):
        return False
    calm = trends.without_autograd(run.experiment).trial(
        gradient_noise=0.0, epochs=min(run.steps, 10 * trends.LOOK_AHEAD)
    )
    return has_converged(Run.of(calm), or_local=True)


def _why_slow(run: Run, function: Landscape) -> str:
    experiment, end = run.experiment, run.path[-1]
    bottom, rate = bottom_of(run, function), rates.last(run)
    assert bottom is not None
    if rates.share_left(run) < 0.05:
        return "rate-decayed"
    if not (np.diff(trends.last_quarter(function.cost(run.path))) < 0).all():
        return "unsettled"
    if rates.is_warming_up(run):
        return "still-warming-up"
    if stability.has_limit(experiment):
        here = geometry.curvatures(function, end)
        near_limit = 0.1 < rate / stability.limit_at(experiment, here[-1]) < 1
        if near_limit and THIN < geometry.thinness(function, end) < 1e9:
            return "thin-valley"
        is_flat = abs(geometry.curvatures(function, bottom)[0]) < 1e-3 * here[0]
        has_come_far = np.linalg.norm(end - bottom) < np.linalg.norm(run.path[0] - bottom) / 2
        is_brisk = has_come_far or rate >= tuning.natural_rate(experiment)
        if is_flat and is_brisk and not geometry.is_kink(function, bottom):
            return "flat-bottom"
    return "on-its-way" if methods.follows_its_rate(experiment) else "on-its-way-aimed"
