"""Which experiments can take the loop on floats, and the numbers that it needs from them."""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.descent import State
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import step_input
from gdviz.engine.fast import floats, slopes, tracing
from gdviz.engine.fast.moments import batch_moments
from gdviz.engine.objectives.protocol import Objective

# Past these, NumPy's calls on a whole batch are the quicker.
MOST_LINEAR_TERMS = 60
MOST_TYPED_ROWS = 24


def slopes_of(experiment: Experiment, objective: Objective) -> slopes.Slopes | None:
    """None where the plain loop has to do."""
    fit, transforms = objective.fit, experiment.transforms
    count, size = experiment.batches.size, objective.size
    if size > floats.MOST_PARAMETERS or not all(map(tracing.needs_only_gradient, transforms)):
        return None
    if fit is None:
        found = slopes.of_function(experiment.formula)
    elif objective.quadratic:
        found = slopes.of_moments(size)
    elif count <= (MOST_TYPED_ROWS if fit.formula else MOST_LINEAR_TERMS // (size + 3)):
        found = slopes.of_rows(fit, experiment.batches)
    else:
        return None
    found = slopes.transformed(found, transforms, size)
    return found if floats.can_advance(experiment.rule, found, size) else None


def steps_on_floats(
    experiment: Experiment,
    objective: Objective,
    gradient: slopes.Slopes,
    state: State,
    first: int,
    end: int,
) -> Array:
    batches = experiment.batches
    numbers: slopes.Numbers = []
    for transform in experiment.transforms:
        for name in transform.kind.inputs:
            numbers += np.asarray(step_input(name, experiment, range(first, end), {})).T.tolist()
    if objective.quadratic:
        moments = batch_moments(objective, batches, first, end)
        numbers += slopes.moment_numbers(moments, batches.is_full)
    elif objective.fit:
        numbers += slopes.row_numbers(objective.fit, batches, first, end)
    rates = experiment.rates(np.arange(first, end))
    return floats.advance(experiment.rule, gradient, state, numbers, rates, first + 1)
