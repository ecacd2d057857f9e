"""The default for a robust loss's constant, such as Huber's δ, from the errors of its own fit.

Outliers drag a least-squares line, which inflates every one of its errors. So the fit and the
constant are found together, by iteratively reweighted least squares.
"""

from collections.abc import Callable

import numpy as np

from gdviz.engine.data.features import features_of
from gdviz.engine.data.split import some_rows
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array

MOST_ROWS = 5000
MOST_ROUNDS = 50
SETTLED = 1e-3  # a relative change in the constant, of which two digits are kept
ROUNDING = 1e-12  # times the largest y
DEGREE_FOR_A_TYPED_MODEL = 5  # a polynomial stands in for it


def robust_constant(experiment: Experiment, from_errors: Callable[[Array], float]) -> float:
    """The value that `from_errors` gives for the fit with that value. It is 0 for a perfect fit."""
    data, s = experiment.split.training, experiment.settings
    sample = some_rows(data, slice(None, None, 1 + data.rows // MOST_ROWS))
    degree, bias = (DEGREE_FOR_A_TYPED_MODEL, True) if s.model else (s.degree, s.bias)
    x, y = features_of(sample.x, degree, bias, "whiten").of_rows(slice(None)), sample.y

    def errors_with(weights: Array) -> Array:
        roots = np.sqrt(weights)
        errors = x @ np.linalg.lstsq(roots[:, None] * x, roots * y)[0] - y
        return np.where(np.abs(errors) > ROUNDING * np.abs(y).max(), errors, 0)

    errors = errors_with(np.ones(len(y)))
    value = from_errors(errors)
    if len(y) <= 2 * x.shape[1]:  # a fit could pass through half the rows, and the value would be 0
        return value
    for _round in range(MOST_ROUNDS):
        if not value:
            break
        slopes = experiment.row_loss(value).slope(errors, 0 * errors)  # type: ignore[call-arg]
        errors = errors_with(np.divide(slopes, errors, out=np.ones(len(y)), where=errors != 0))
        last, value = value, from_errors(errors)
        if not value or abs(value - last) < SETTLED * last:
            return value or last
    return value
