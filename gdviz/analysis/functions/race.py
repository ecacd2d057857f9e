"""Finding a rate for a function, whose curvature changes as it goes, by racing many at once."""

import numpy as np

from gdviz.advice import geometry
from gdviz.analysis import trials, tuning
from gdviz.analysis.functions import status as function_status
from gdviz.analysis.trends import without_autograd
from gdviz.analysis.trials import Search
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import final_points
from gdviz.engine.fast.tracing import is_elementwise
from gdviz.engine.objectives.landscape import Landscape

MOST_STEPS = 20_000
CHANCES = 3  # rates followed up at each look


def race(
    experiment: Experiment,
    function: Landscape,
    most: int = MOST_STEPS,
    least: int = 30,
    or_local: bool = False,
    nearby: bool = False,
) -> Search[Experiment]:
    """The experiment with a rate and steps that converge: of the first to arrive, the gentlest."""
    rates = tuning.round_rates(tuning.natural_rate(experiment), 1e-4, 1e4)
    starts = np.tile(experiment.start, (len(rates), 1))
    racing = without_autograd(experiment).trial(epochs=most)
    waiting, paid, next_look = np.ones(len(rates), dtype=bool), 0, 0
    for steps, points in final_points(racing, starts, rates[:, None]):
        runs = 1.5 if is_elementwise(racing.rule) else len(rates)  # side by side, they cost little
        yield runs * (steps - paid) * trials.work_per_step(racing)
        paid = steps
        if steps < min(next_look, most):
            continue
        next_look = 2 * steps
        waiting &= np.isfinite(function.cost(points)) & (np.abs(points).max(axis=1) < 1e100)
        if not waiting.any():
            break
        with np.errstate(all="ignore"):
            hopeful = waiting.copy()
            if not or_local:
                hopeful &= ~function_status.is_beaten(function, points, margin=0.01)
            arrived = [
                i for i in np.flatnonzero(hopeful) if _is_low(function, starts[i], points[i])
            ]
        yield 10.0 * hopeful.sum()
        for i in arrived[:CHANCES]:
            candidate = experiment.trial(lr=float(rates[i]))
            limit = min(most, next(e for e in tuning.ROUND_EPOCHS if e >= 1.2 * steps))
            search = trials.epochs_to_converge(candidate, limit, least, or_local, nearby)
            if epochs := (yield from search):
                return candidate.trial(epochs=epochs)
            waiting[i] = False
    return None


def _is_low(function: Landscape, start: Array, point: Array) -> bool:
    """A quick sign that a point is at an optimum: nothing near it is lower."""
    near = function_status.radius(function, start, point)
    if (geometry.rises(function, point, near) < 0).any() or geometry.is_plateau(function, point):
        return False
    is_curved = geometry.curvatures(function, point)[0] > 0
    return not is_curved or bool(np.linalg.norm(function.newton_step(point)) < near)
