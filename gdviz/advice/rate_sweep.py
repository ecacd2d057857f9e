"""Many runs at once, through the one plain loop: a sweep of rates, and balls dropped on a grid."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdviz.advice.rates import natural_rate
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import final_points
from gdviz.engine.numerics import Array

SWEPT_RATES = 200


@dataclass(frozen=True, eq=False)
class Sweep:
    rates: Array
    loss: Array  # after `steps` steps; NaN or infinite where the run overflowed
    diverged: Array
    steps: int


@dataclass(frozen=True, eq=False)
class Balls:
    starts: Array
    basin: Array  # for each start, its row of `ends`, or -1 if it did not settle
    ends: Array  # best first


def sweep_key(experiment: Experiment) -> Experiment:
    """The same for all experiments that have the same sweep. Autograd gives the formula's steps."""
    return experiment.without_autograd().with_settings(lr=1.0)


def sweep(experiment: Experiment) -> Iterator[Sweep]:
    """The final loss at each of many rates, as far as the runs have got after each chunk."""
    experiment, objective = sweep_key(experiment), experiment.objective
    limit = stability.rate_limit(experiment, experiment.model) if experiment.has_rows else None
    top = 4 * limit if limit and np.isfinite(limit) else 100 * natural_rate(experiment)
    rates = np.geomspace(top / 1e5, top, SWEPT_RATES)
    starts = np.tile(experiment.start, (SWEPT_RATES, 1))
    start_loss = float(objective.value(experiment.start))
    for steps, points in final_points(experiment, starts, rates[:, None]):
        with np.errstate(all="ignore"):
            loss = objective.value(points)
            if objective.domain is not None:
                away = np.abs(points - experiment.start).max(axis=1)
                is_in_reach = away < 100 * np.ptp(objective.domain, axis=1).max()
                diverged = ~(np.isfinite(loss) & is_in_reach)
            elif limit and stability.is_predictable(experiment):
                diverged = ~(loss < 1e4 * max(start_loss, objective.zero))
                if experiment.has_constant_rate:
                    diverged |= rates > limit
            else:
                diverged = ~np.isfinite(loss)
        yield Sweep(rates, loss, diverged, steps)


def drop_balls(experiment: Experiment) -> Balls:
    """Descend from a grid of starts, and group them by the optimum that they end at."""
    function = experiment.function
    side = 40 if function.size == 1 else 20
    centre = function.domain.mean(axis=1)
    starts = centre + (function.grid(side) - centre) * (1 - 1 / side)
    lr = np.full((len(starts), 1), experiment.settings.lr)
    *_earlier, (_steps, points) = final_points(sweep_key(experiment), starts, lr)
    close = 0.02 * function.width
    basin = np.full(len(starts), -1)
    ends: list[Array] = []
    with np.errstate(all="ignore"):
        waiting = np.isfinite(function.cost(points)) & (np.abs(points).max(axis=1) < 1e100)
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
