"""Which experiments can take the loop on floats, and the numbers that it needs from them."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.descent import State
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import floats, slopes
from gdviz.engine.fast.moments import batch_moments
from gdviz.engine.objectives.protocol import Objective

# Past these, NumPy's calls on a whole batch are the quicker.
MOST_LINEAR_TERMS = 60
MOST_TYPED_ROWS = 24


def slopes_of(experiment: Experiment, objective: Objective) -> slopes.Slopes | None:
    """None where the plain loop has to do."""
    s, fit = experiment.settings, objective.fit
    count, size = experiment.batches.size, objective.size
    if s.gradient != "exact" or experiment.svrg_interval or size > floats.MOST_PARAMETERS:
        return None
    if fit is None:
        found = slopes.of_function(experiment.formula, bool(s.gradient_noise), s.maximize)
    elif objective.quadratic:
        found = slopes.of_moments(size)
    elif count <= (MOST_TYPED_ROWS if fit.formula else MOST_LINEAR_TERMS // (size + 3)):
        found = slopes.of_rows(fit, experiment.batches)
    else:
        return None
    return found if floats.can_advance(experiment.rule, found, size) else None


def steps_on_floats(
    experiment: Experiment,
    objective: Objective,
    gradient: slopes.Slopes,
    state: State,
    first: int,
    end: int,
) -> Array:
    batches, numbers = experiment.batches, []
    if objective.quadratic:
        moments = batch_moments(objective, batches, first, end)
        numbers = slopes.moment_numbers(moments, batches.is_full)
    elif objective.fit:
        numbers = slopes.row_numbers(objective.fit, batches, first, end)
    elif experiment.settings.gradient_noise:
        numbers = experiment.gradient_noise(first, end).T.tolist()
    rates = experiment.rates(np.arange(first, end))
    return floats.advance(experiment.rule, gradient, state, numbers, rates, first + 1)
