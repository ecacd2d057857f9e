"""The optima of a typed model: that of one valley, and the best of all.

The search knows no formulas. It draws the parameters that do not enter linearly at sizes that the
data suggests, takes the best draws downhill, and then draws some parameters of the best fits again.
"""

from dataclasses import replace

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.levenberg_marquardt import minimize, values_or_inf, with_best_linear
from gdviz.engine.objectives.typed_fit import TypedRows

SEARCHED_ROWS, JUDGED_ROWS = 256, 5000  # of a longer table, to find valleys and to rank them
DRAWS = 600  # points in a round
FOLLOWED = 12  # of them, taken downhill
PARENTS = 4  # of the best fits so far, drawn from again
STEPS_IN_A_ROUND, STEPS_TO_THE_BOTTOM, STEPS_IN_ITS_OWN_VALLEY = 16, 300, 25
MOST_ROUNDS = 40
ROWS_TO_JUDGE_NOISE = 30
TIE = 1e-4  # losses that differ by a smaller share are equally good
NUDGE = 1e-12  # a share of each parameter, too small to change a sound fit
ROUNDING = 1e-10  # of y; fits that come as close as this are equally good
# A wave that is too fast for the rows to follow can fit their noise a little better than the true
# one. So a curve that moves this many times as far between the rows as from row to row must be
# far better in order to win.
UNRESOLVED, FAR_BETTER = 2.5, 2.0


@np.errstate(all="ignore")
def bottom(loss: TypedRows, start: Array) -> Array:
    """The optimum downhill from the start."""
    # Solving for the linear parameters at once could leap to another valley.
    none = np.full(len(start), False)
    near, _values = minimize(loss, start[None], none, STEPS_IN_ITS_OWN_VALLEY, 1e-6)
    return _polished(loss, near[0])


@np.errstate(all="ignore")
def best(loss: TypedRows) -> Array:
    """The best optimum that is found from no start at all. Of equally good ones, the plainest."""
    random = np.random.RandomState(0)
    judged = sampled(loss, JUDGED_ROWS)
    found = _search(sampled(loss, SEARCHED_ROWS), random)
    found, values = minimize(judged, found, loss.linear, STEPS_TO_THE_BOTTOM // 3, 1e-9)
    if not np.isfinite(values).any():
        return np.ones(len(loss.linear))
    point = _plainest(judged, found)
    twins, _values = with_best_linear(judged, _twins(point, loss.linear, random), loss.linear)
    return _polished(loss, _plainest(judged, np.vstack([point, twins]))) + 0.0  # never −0


def sampled(loss: TypedRows, count: int) -> TypedRows:
    """Much the same loss on at most this many rows. They are random, since a table may have a rhythm."""
    if len(loss.y) <= count:
        return loss
    rows = np.sort(np.random.default_rng(0).choice(len(loss.y), count, replace=False))
    return replace(loss, x=loss.x[rows], y=loss.y[rows], weight=loss.weight * len(loss.y) / count)


def _search(loss: TypedRows, random: np.random.RandomState) -> Array:
    """The best points that it finds, in different valleys."""
    linear = loss.linear
    kept, _values = with_best_linear(loss, np.ones((1, len(linear))), linear)
    drawn, few = int((~linear).sum()), DRAWS // 12
    # A larger model may have a faint second term, which would pass for noise.
    is_one_small_term = drawn <= 2 and linear.sum() <= 1
    for turn in range(min(drawn**2 + 1, MOST_ROUNDS) if drawn else 0):
        points = _draws(loss, random)
        if turn % 3:  # about two parameters are new, and the rest are those of a good fit
            parents = kept[random.randint(min(len(kept), PARENTS), size=DRAWS)]
            is_new = random.random_sample(points.shape) < min(2 / drawn, 0.6)
            points = np.where(is_new, points, parents)
        points, values = with_best_linear(loss, points, linear)
        # The lowest draws can all lie in one broad valley, so half come from only a few draws.
        of_many = _lowest(points[few:], values[few:], FOLLOWED // 2, 0.01)
        of_few = _lowest(points[:few], values[:few], FOLLOWED // 2, 0.01)
        starts = np.vstack([of_many, of_few, kept[:2]])
        points = np.vstack([minimize(loss, starts, linear, STEPS_IN_A_ROUND, 1e-5)[0], kept[2:]])
        kept = _lowest(points, _losses_with_wiggles(loss, points), FOLLOWED, TIE)
        if is_one_small_term and _leaves_only_noise(loss, kept[0]):
            return kept[:2]
    return kept


def _leaves_only_noise(loss: TypedRows, point: Array) -> bool:
    """Whether the curve follows the rows so well that no other valley could be clearly better.

    Errors that are only noise change as much from one row to the next as between any two rows.
    That is the Durbin–Watson test, whose ratio is then 2.
    """
    if loss.x.shape[1] > 1 or len(loss.y) < ROWS_TO_JUDGE_NOISE or not loss.is_sum_of_squares:
        return False
    errors = (loss.scores(point) - loss.y)[np.argsort(loss.x[:, 0], kind="stable")]
    squares = errors @ errors
    is_close = squares < loss.y.var() * len(errors) / 2
    is_noise = np.sum(np.diff(errors) ** 2) > 1.6 * squares
    return bool(is_close and is_noise and _wiggles(loss, point[None])[0] <= UNRESOLVED)


def _lowest(points: Array, values: Array, count: int, apart: float) -> Array:
    """So many of the lowest points, of which no two have values that are closer than this share."""
    chosen: list[int] = []
    for index in np.argsort(values, kind="stable").tolist():
        if not chosen or values[index] > values[chosen[-1]] * (1 + apart):
            chosen.append(index)
        if len(chosen) == count:
            break
    return points[chosen]


def _draws(loss: TypedRows, random: np.random.RandomState) -> Array:
    """Points whose parameters each have a size that a formula of this data could call for."""
    size = len(loss.linear)

    def between(low: float, high: float) -> Array:
        return np.exp(random.uniform(np.log(low), np.log(high), (DRAWS, size)))

    # Each point has two places along x, with a width for each, so that its parameters can agree.
    column = random.randint(loss.x.shape[1], size=(DRAWS, 2))
    places = loss.x[random.randint(len(loss.y), size=(DRAWS, 2)), column]
    spans = np.ptp(loss.x, axis=0)[column]
    widths = spans * np.exp(random.uniform(np.log(0.01), np.log(2), (DRAWS, 2)))
    which = random.randint(2, size=(DRAWS, size))
    place, width, span = (np.take_along_axis(each, which, 1) for each in (places, widths, spans))
    # The commonest kinds are listed twice, to be drawn twice as often.
    kinds = [
        *(place, place),  # the middle of a peak
        *(width, width),  # its width, or a half-life
        *(1 / width, 1 / width),  # a rate
        place / width,  # the offset in an S curve
        width ** random.choice([-2, 2, 2], width.shape),  # a variance, or its inverse
        place ** random.choice([-3, -2, -1, -1], width.shape) * between(0.1, 10),  # in a quotient
        place * between(0.1, 300),  # as the activation energy is to the temperature
        np.pi * len(loss.y) * random.random_sample(width.shape) / span,  # any frequency
        np.exp(place / width),  # the A of 1/(1 + A·exp(−r·x))
        random.choice(loss.y, width.shape) * between(0.5, 2),  # a ceiling
        between(0.2, 5),  # an exponent or a phase
        between(0.05, 50),
        between(1e-6, 1e6),
    ]
    values = np.choose(random.randint(len(kinds), size=width.shape), kinds)
    return np.where(random.random_sample(values.shape) < 0.3, -values, values)


def _twins(point: Array, linear: Array, random: np.random.RandomState) -> Array:
    """Points that may draw the same curve: with other signs, or angles that differ by half turns."""
    if linear.all():
        return point[None]
    angles = (np.array([point, point + np.pi]) + np.pi) % (2 * np.pi) - np.pi
    options = np.vstack([point, point, np.abs(point), -point, angles, -angles])
    picks = random.randint(len(options), size=(DRAWS // 2, len(point)))
    return np.unique(np.where(linear, 0, np.take_along_axis(options, picks, 0)), axis=0)


def _plainest(loss: TypedRows, points: Array) -> Array:
    """Of the best and least wiggly points, that with the smallest numbers and the fewest minus signs."""
    losses = _losses_with_wiggles(loss, points)
    ties = points[losses <= losses.min() * (1 + TIE)]
    return ties[(np.log1p(np.abs(ties)) + 2 * (ties < 0)).sum(axis=1).argmin()]


def _losses_with_wiggles(loss: TypedRows, points: Array) -> Array:
    """Each point's loss, raised so that of equally good fits the least wiggly is the lowest."""
    wiggles = _wiggles(loss, points)
    factors = np.where(wiggles <= UNRESOLVED, 1 + 10 * TIE * wiggles, FAR_BETTER)
    # A phase of 1e13 fits the noise with its rounding errors, and a nudge gives that away.
    values = values_or_inf(loss, points * (1 + NUDGE))
    return (values + loss.value_of_errors(ROUNDING * loss.y)) * factors


def _wiggles(loss: TypedRows, points: Array) -> Array:
    """How many times as far each curve moves up and down in all as it does from row to row."""
    x = np.unique(loss.x[:: 1 + len(loss.y) // (2 * SEARCHED_ROWS)], axis=0)
    shares = np.array([0, 0.17, 0.41, 0.73])[:, None]  # uneven, so no wave is in step with them
    between = (x[:-1, None] + shares * np.diff(x, axis=0)[:, None]).reshape(-1, x.shape[1])
    curves = replace(loss, x=np.vstack([between, x[-1]])).scores(points)
    in_all, by_rows = (
        np.abs(np.diff(each)).sum(axis=1) for each in (curves, curves[:, :: len(shares)])
    )
    return np.where(in_all == 0, 1, in_all / by_rows)


def _polished(loss: TypedRows, point: Array) -> Array:
    """The bottom of the point's valley, to the last digits."""
    if loss.is_sum_of_squares:
        return minimize(loss, point[None], loss.linear, STEPS_TO_THE_BOTTOM, 1e-14)[0][0]
    near = minimize(
        sampled(loss, JUDGED_ROWS), point[None], loss.linear, STEPS_TO_THE_BOTTOM // 6, 1e-6
    )
    return _by_linear_models(loss, near[0][0])


def _by_linear_models(loss: TypedRows, theta: Array) -> Array:
    """Solves the linear model that matches the formula here, steps towards that, and repeats.

    Unlike reweighting, this lands exactly on a kink.
    """
    from gdviz.engine.objectives import solvers

    shares = 0.5 ** np.arange(30)[:, None]
    for _round in range(50):
        units = loss.slope_sizes(theta)
        linear = loss.scaled_by(units).linearised(theta * units)
        is_sound = np.isfinite(linear.y).all() and np.isfinite(linear.x).all()
        found = solvers.solve(linear, theta * units) if is_sound else None
        if found is None:
            break
        target = found.theta / units
        trials = target + (1 - shares) * (theta - target)
        values, here = np.nan_to_num(loss.value(trials), nan=np.inf), loss.value(theta)
        if not values.min() < here:
            break
        theta = trials[values.argmin()]
        if values.min() > here * (1 - 1e-13):
            break
    return theta
