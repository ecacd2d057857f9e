"""Optima of a typed model, by SciPy: that of one valley, and the best of several."""

from dataclasses import replace

import numpy as np
from scipy import optimize

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.objectives import solvers
from gdviz.engine.objectives.typed_fit import TypedRows

SCREENED = 400  # seeded points
FOLLOWED = 6  # the lowest of them
SAMPLED_ROWS = 300
HUGE = 1e150  # stands for an error that has no value


def bottom(loss: TypedRows, start: Array) -> Array:
    """The optimum downhill from the start."""
    with np.errstate(all="ignore"):
        if not np.isfinite(loss.value(start)):
            return start
        is_squares = loss.row_loss.is_quadratic and not (loss.penalty and loss.penalty.l1.any())
        found = (
            _levenberg_marquardt(loss, start, 400) if is_squares else _by_linear_models(loss, start)
        )
        return found if loss.value(found) <= loss.value(start) else start


def thinned(loss: TypedRows, count: int) -> TypedRows:
    """Much the same loss, on about this many of the rows."""
    rows = slice(None, None, 1 + len(loss.y) // count)
    y = loss.y[rows]
    return replace(loss, x=loss.x[rows], y=y, weight=loss.weight * len(loss.y) / len(y))


def best(loss: TypedRows, size: int) -> Array:
    """The best optimum that seeded starts lead to, in the sizes that the data suggests."""
    sample = thinned(loss, SAMPLED_ROWS)
    with np.errstate(all="ignore"):
        points = _seeded_points(sample, size)
        lowest = points[np.argsort(sample.value(points))[:FOLLOWED]]
        starts = (np.ones(size), *lowest)
        ends = np.array([_levenberg_marquardt(sample, start, 60) for start in starts])
        values = np.nan_to_num(sample.value(ends), nan=np.inf)
    ties = ends[values <= values.min() * (1 + 1e-6) + 1e-24 * np.mean(sample.y**2)]
    plainest = min(ties, key=lambda end: ((end < 0).sum(), np.abs(end).sum()))
    return bottom(loss, plainest)


def _seeded_points(loss: TypedRows, size: int) -> Array:
    x, y, random = loss.x[:, 0], loss.y, np.random.RandomState(0)
    width = x.std() or 1
    of_y = [y.std() or 1, y.max(), y.mean()]
    of_x = [1 / width, 1 / width, width, x.mean()]  # a rate is the likeliest, so it comes twice
    sizes = [1, *of_y, *of_x, y.std() / width]
    shape = (SCREENED, size)
    signs = np.where(random.random_sample(shape) < 0.25, -1, 1)
    return signs * random.choice(sizes, shape) * random.lognormal(0, 1, shape)


def _levenberg_marquardt(loss: TypedRows, start: Array, most: int) -> Array:
    """Of the squared errors and any L2 penalty."""
    checkpoint()
    ridge = np.sqrt(loss.penalty.l2 / loss.weight) if loss.penalty else np.zeros(len(start))

    def errors(theta: Array) -> Array:
        each = np.concatenate([loss.scores(theta) - loss.y, ridge * theta])
        return np.fmax(np.fmin(each, HUGE), -HUGE)

    def slopes(theta: Array) -> Array:
        return np.concatenate([loss.score_slopes(theta).clip(-HUGE, HUGE), np.diag(ridge)])

    tolerance = 1e-15 if most > 100 else 1e-8
    found = optimize.leastsq(
        errors, start, Dfun=slopes, full_output=True, ftol=tolerance, xtol=tolerance, maxfev=most
    )[0]
    return found if np.isfinite(found).all() else start


def _by_linear_models(loss: TypedRows, theta: Array) -> Array:
    """Solve the linear model that matches the formula here, step towards that, and repeat."""
    shares = 0.5 ** np.arange(30)[:, None]
    for _round in range(50):
        linear = loss.linearised(theta)
        found = solvers.solve(linear, theta) if np.isfinite(linear.y).all() else None
        if found is None:
            break
        trials = theta + shares * (found.theta - theta)
        values, here = np.nan_to_num(loss.value(trials), nan=np.inf), loss.value(theta)
        if not values.min() < here:
            break
        theta = trials[values.argmin()]
        if values.min() > here * (1 - 1e-13):
            break
    return theta
