"""Finds the optima of a typed model: that of one valley, and the best of all.

The search has no special cases for particular formulas. It draws the parameters that do not enter
linearly at sizes that the data suggests, takes the best draws downhill, and then draws some
parameters of the best fits again.
"""

from dataclasses import replace

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.engine.objectives.levenberg_marquardt import minimize, values_or_inf, with_best_linear
from gdviz.engine.objectives.typed_fit import TypedRows

SEARCHED_ROWS = 256  # a longer table is sampled down to this, to find its valleys
JUDGED_ROWS = 5000  # and down to this, to rank them
DRAWS = 600  # random points in a round of the search
FOLLOWED = 12  # how many of those are taken downhill
PARENTS = 4  # how many of the best fits so far have some parameters drawn again
# The most Levenberg–Marquardt steps in each stage.
STEPS_IN_A_ROUND = 16
STEPS_TO_THE_BOTTOM = 300
STEPS_IN_ITS_OWN_VALLEY = 25
MOST_ROUNDS = 40  # of the search
ROWS_TO_JUDGE_NOISE = 30  # the fewest rows on which errors are tested for being only noise
TIE = 1e-4  # losses that differ by a smaller share are equally good
NUDGE = 1e-12  # a share of each parameter, too small to change a sound fit
ROUNDING = 1e-10  # of y; fits that come as close as this are equally good
# A wave that is too fast for the rows to follow can fit their noise a little better than the true
# one. So a curve that moves this many times as far between the rows as from row to row must be
# far better in order to win.
UNRESOLVED = 2.5
FAR_BETTER = 2.0  # the factor by which such a curve's loss is raised
# Each stage stops once a step lowers the loss by less than its tolerance, as a share of the loss.
SEARCH_TOLERANCE = 1e-5
ROUGH_TOLERANCE = 1e-6
RANKING_TOLERANCE = 1e-9
LINEARISED_TOLERANCE = 1e-13
FINAL_TOLERANCE = 1e-14
DISTINCT_DRAWS = 0.01  # draws are followed only if their losses differ by this share
MOST_REDRAWN = 0.6  # the highest chance that a good fit's parameter is drawn again
NEGATIVE_CHANCE = 0.3  # the chance that a drawn value has its sign flipped
NOISE_RATIO = 1.6  # errors with a higher Durbin–Watson ratio count as noise


@np.errstate(all="ignore")
def bottom(loss: TypedRows, start: Array) -> Array:
    """Find the local optimum downhill from the start."""
    # Solving for the linear parameters at once could leap to another valley.
    no_linear = np.full(len(start), False)
    near, _values = minimize(loss, start[None], no_linear, STEPS_IN_ITS_OWN_VALLEY, ROUGH_TOLERANCE)
    return _polished(loss, near[0])


@np.errstate(all="ignore")
def best(loss: TypedRows) -> Array:
    """Search for the best optimum, without a start. Among ties it takes the simplest."""
    random = np.random.RandomState(0)
    judged = sampled(loss, JUDGED_ROWS)
    found = _search(sampled(loss, SEARCHED_ROWS), random)
    found, values = minimize(
        judged, found, loss.linear, STEPS_TO_THE_BOTTOM // 3, RANKING_TOLERANCE
    )
    if not np.isfinite(values).any():
        return np.ones(len(loss.linear))
    point = _simplest(judged, found)
    twins, _values = with_best_linear(judged, _twins(point, loss.linear, random), loss.linear)
    return _polished(loss, _simplest(judged, np.vstack([point, twins]))) + 0.0  # never −0


def sampled(loss: TypedRows, count: int) -> TypedRows:
    """Approximate the loss on at most `count` rows.

    The rows are chosen at random, since a table may have a periodic pattern.
    """
    if len(loss.y) <= count:
        return loss
    rows = np.sort(np.random.default_rng(0).choice(len(loss.y), count, replace=False))
    return replace(loss, x=loss.x[rows], y=loss.y[rows], weight=loss.weight * len(loss.y) / count)


def _search(loss: TypedRows, random: np.random.RandomState) -> Array:
    """Search at random for good points in different valleys, and return them best first."""
    linear = loss.linear
    kept, _values = with_best_linear(loss, np.ones((1, len(linear))), linear)
    drawn, few = int((~linear).sum()), DRAWS // 12
    # A larger model may have a faint second term, which would pass for noise.
    is_one_small_term = drawn <= 2 and linear.sum() <= 1
    for turn in range(min(drawn**2 + 1, MOST_ROUNDS) if drawn else 0):
        points = _random_points(loss, random)
        if turn % 3:  # about two parameters are new, and the rest are those of a good fit
            parents = kept[random.randint(min(len(kept), PARENTS), size=DRAWS)]
            is_new = random.random_sample(points.shape) < min(2 / drawn, MOST_REDRAWN)
            points = np.where(is_new, points, parents)
        points, values = with_best_linear(loss, points, linear)
        # The lowest draws can all lie in one broad valley, so half come from only a few draws.
        of_many = _lowest(points[few:], values[few:], FOLLOWED // 2, DISTINCT_DRAWS)
        of_few = _lowest(points[:few], values[:few], FOLLOWED // 2, DISTINCT_DRAWS)
        starts = np.vstack([of_many, of_few, kept[:2]])
        points = np.vstack(
            [minimize(loss, starts, linear, STEPS_IN_A_ROUND, SEARCH_TOLERANCE)[0], kept[2:]]
        )
        kept = _lowest(points, _ranking_losses(loss, points), FOLLOWED, TIE)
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
    is_noise = np.sum(np.diff(errors) ** 2) > NOISE_RATIO * squares
    return bool(is_close and is_noise and _oscillation(loss, point[None])[0] <= UNRESOLVED)


def _lowest(points: Array, values: Array, count: int, apart: float) -> Array:
    """Select up to `count` of the lowest points, whose values differ by more than `apart`.

    `apart` is a share of the value.
    """
    selected: list[int] = []
    for index in np.argsort(values, kind="stable").tolist():
        if not selected or values[index] > values[selected[-1]] * (1 + apart):
            selected.append(index)
        if len(selected) == count:
            break
    return points[selected]


def _random_points(loss: TypedRows, random: np.random.RandomState) -> Array:
    """Draw random points, whose parameters have sizes that a formula of this data could need."""
    size = len(loss.linear)

    def between(low: float, high: float) -> Array:
        """Draw log-uniform values between these bounds."""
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
    return np.where(random.random_sample(values.shape) < NEGATIVE_CHANCE, -values, values)


def _twins(point: Array, linear: Array, random: np.random.RandomState) -> Array:
    """Draw points that may give the same curve: with other signs, or angles half a turn apart."""
    if linear.all():
        return point[None]
    angles = (np.array([point, point + np.pi]) + np.pi) % (2 * np.pi) - np.pi
    options = np.vstack([point, point, np.abs(point), -point, angles, -angles])
    picks = random.randint(len(options), size=(DRAWS // 2, len(point)))
    return np.unique(np.where(linear, 0, np.take_along_axis(options, picks, 0)), axis=0)


def _simplest(loss: TypedRows, points: Array) -> Array:
    """Pick the simplest of the best points: that with small numbers and few minus signs."""
    losses = _ranking_losses(loss, points)
    ties = points[losses <= losses.min() * (1 + TIE)]
    return ties[(np.log1p(np.abs(ties)) + 2 * (ties < 0)).sum(axis=1).argmin()]


def _ranking_losses(loss: TypedRows, points: Array) -> Array:
    """Each point's loss, raised so that among equally good fits the smoothest is the lowest."""
    oscillation = _oscillation(loss, points)
    factors = np.where(oscillation <= UNRESOLVED, 1 + 10 * TIE * oscillation, FAR_BETTER)
    # A phase of 1e13 fits the noise with its rounding errors, and a nudge gives that away.
    values = values_or_inf(loss, points * (1 + NUDGE))
    return (values + loss.value_of_errors(ROUNDING * loss.y)) * factors


def _oscillation(loss: TypedRows, points: Array) -> Array:
    """Measure how much each point's curve oscillates between the rows.

    This is its total variation on a finer grid over that from row to row, so 1 means not at all.
    """
    x = np.unique(loss.x[:: 1 + len(loss.y) // (2 * SEARCHED_ROWS)], axis=0)
    shares = np.array([0, 0.17, 0.41, 0.73])[:, None]  # uneven, so no wave is in step with them
    between = (x[:-1, None] + shares * np.diff(x, axis=0)[:, None]).reshape(-1, x.shape[1])
    curves = replace(loss, x=np.vstack([between, x[-1]])).scores(points)
    in_all = np.abs(np.diff(curves)).sum(axis=1)
    by_rows = np.abs(np.diff(curves[:, :: len(shares)])).sum(axis=1)
    return np.where(in_all == 0, 1, in_all / by_rows)


def _polished(loss: TypedRows, point: Array) -> Array:
    """Refine a point to the optimum of its valley, to the last digits."""
    if loss.is_sum_of_squares:
        return minimize(loss, point[None], loss.linear, STEPS_TO_THE_BOTTOM, FINAL_TOLERANCE)[0][0]
    near = minimize(
        sampled(loss, JUDGED_ROWS),
        point[None],
        loss.linear,
        STEPS_TO_THE_BOTTOM // 6,
        ROUGH_TOLERANCE,
    )
    return _minimize_by_linearising(loss, near[0][0])


def _minimize_by_linearising(loss: TypedRows, theta: Array) -> Array:
    """Minimise by repeatedly linearising the formula, solving that, and stepping towards it.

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
        if values.min() > here * (1 - LINEARISED_TOLERANCE):
            break
    return theta
