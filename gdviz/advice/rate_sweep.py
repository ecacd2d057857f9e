"""Many runs at once: a sweep of learning rates, and descents from a grid of starts ("balls")."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdviz.advice.rates import natural_rate
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import final_points
from gdviz.engine.numerics import Array

SWEPT_RATES = 200
TOP_OVER_LIMIT = 4  # the highest swept rate, as a multiple of the stability limit
TOP_OVER_NATURAL = 100  # or of the natural rate, where there is no limit
RATE_SPAN = 1e5  # the ratio of the highest swept rate to the lowest
FAR_AWAY = 100  # a run that ends this many domain widths from its start has diverged
BLOWN_UP = 1e4  # and so has a fit whose loss has grown by this factor
SAME_END = 0.02  # balls within this share of the domain's width end at the same optimum
RUN_AWAY = 1e100  # a ball with a larger parameter will not settle


@dataclass(frozen=True, eq=False)
class RateSweep:
    """The final loss of one experiment at each of many learning rates."""

    rates: Array
    loss: Array  # after `steps` steps; NaN or infinite where the run overflowed
    diverged: Array
    steps: int


@dataclass(frozen=True, eq=False)
class Balls:
    """Descents from a grid of starts, grouped by the optimum that each ends at."""

    starts: Array
    basin: Array  # for each start, its row of `ends`, or -1 if it did not settle
    ends: Array  # best first


def sweep_key(experiment: Experiment) -> Experiment:
    """Returns the experiment in a form that is equal for all that have the same sweep.

    The rate is set to 1, and autograd is dropped, since it gives the same steps as the formula.
    """
    return experiment.without_autograd().with_settings(lr=1.0)


def sweep_rates(experiment: Experiment) -> Iterator[RateSweep]:
    """Runs the experiment at many rates, and yields the sweep so far after each chunk of steps."""
    experiment, objective = sweep_key(experiment), experiment.objective
    limit = stability.rate_limit(experiment, experiment.model) if experiment.has_rows else None
    top = (
        TOP_OVER_LIMIT * limit
        if limit and np.isfinite(limit)
        else TOP_OVER_NATURAL * natural_rate(experiment)
    )
    rates = np.geomspace(top / RATE_SPAN, top, SWEPT_RATES)
    starts = np.tile(experiment.start, (SWEPT_RATES, 1))
    start_loss = float(objective.value(experiment.start))
    for steps, points in final_points(experiment, starts, rates[:, None]):
        with np.errstate(all="ignore"):
            loss = objective.value(points)
            if objective.domain is not None:
                away = np.abs(points - experiment.start).max(axis=1)
                is_in_reach = away < FAR_AWAY * np.ptp(objective.domain, axis=1).max()
                diverged = ~(np.isfinite(loss) & is_in_reach)
            elif limit and stability.is_predictable(experiment):
                diverged = ~(loss < BLOWN_UP * max(start_loss, objective.zero))
                if experiment.has_constant_rate:
                    diverged |= rates > limit
            else:
                diverged = ~np.isfinite(loss)
        yield RateSweep(rates, loss, diverged, steps)


def drop_balls(experiment: Experiment) -> Balls:
    """Descends from a grid of starts, and groups them by the optimum that they end at."""
    function = experiment.function
    side = 40 if function.size == 1 else 20
    centre = function.domain.mean(axis=1)
    starts = centre + (function.grid(side) - centre) * (1 - 1 / side)
    lr = np.full((len(starts), 1), experiment.settings.lr)
    *_earlier, (_steps, points) = final_points(sweep_key(experiment), starts, lr)
    close = SAME_END * function.width
    basin = np.full(len(starts), -1)
    ends: list[Array] = []
    with np.errstate(all="ignore"):
        waiting = np.isfinite(function.cost(points)) & (np.abs(points).max(axis=1) < RUN_AWAY)
        for ball in np.argsort(function.cost(points)):
            if not waiting[ball]:
                continue
            end = function.settle(points[ball], close / 2, close)
            centre = points[ball] if end is None else end
            together = waiting & (np.linalg.norm(points - centre, axis=1) <= close)
            if end is not None:
                basin[together] = len(ends)
                ends.append(end)
            waiting &= ~together
    return Balls(starts, basin, np.reshape(ends, (-1, function.size)))
