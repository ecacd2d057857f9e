"""Whether a forward difference is what keeps a run from the optimum."""

from math import hypot

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.gradients import ForwardDifference

BEST_NUDGE = 1e-8  # of a parameter's size; below it rounding is the larger error


def cause(run: Run) -> str | None:
    s, objective, end = run.settings, run.objective, run.path[-1]
    if s.gradient != "finite-difference":
        return None
    slope = objective.gradient(end)
    measured = ForwardDifference(objective, s.dx).gradient(end)
    if not hypot(*(measured - slope)) > hypot(*slope) / 2:
        return None
    is_tiny = s.dx < BEST_NUDGE * max(np.abs(end).max(), 1)
    return "difference-rounded" if is_tiny else "difference"
