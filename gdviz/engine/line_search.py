"""Line searches: how far to go from theta along a direction d, where the gradient is g.

Each returns the length t of the step, and the direction that it took. A search starts with
`downhill`. If it finds no step it ends with `no_step`, or raises Stuck to stop the run.
"""

import numpy as np

from gdviz.engine.declarations import BETWEEN, Condition, Constant, LineSearch, registering
from gdviz.engine.descent import Loss, Stuck
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

LINE_SEARCHES: dict[str, LineSearch] = {}
line_search = registering(LINE_SEARCHES, LineSearch)

ARMIJO = Constant(
    "armijo",
    "c",
    N_("Armijo's c"),
    N_("A step must lower the loss by this share of what the slope promises."),
    BETWEEN,
    (0.01, 0.5, "linear"),
)
SHRINK = Constant(
    "shrink",
    "s",
    N_("Shrink by"),
    N_("A step that falls short is multiplied by this, and tried again."),
    BETWEEN,
    (0.1, 0.9, "linear"),
)
SUFFICIENT_DECREASE = Condition(
    "J(θ + t·d)",
    "J(θ) + c·t·g·d",
    lambda trial: (trial.value, trial.start_value + trial.armijo * trial.t * trial.start_slope),
    N_("not enough"),
)
Step = tuple[float, Array]


@line_search(N_("None"), name="none")
def fixed_length(loss: Loss, theta: Array, g: Array, d: Array, lr: float) -> Step:
    """No search: the length is the rate."""
    return lr, d


@line_search(N_("Backtracking"), {ARMIJO: 0.1, SHRINK: 0.5}, (SUFFICIENT_DECREASE,), usual_trials=2)
def backtracking(
    loss: Loss, theta: Array, g: Array, d: Array, lr: float, armijo: float, shrink: float
) -> Step:
    """Shrink the step until the loss falls by a share of what its slope promises."""
    d, slope = downhill(g, d)
    here, t = loss.value(theta), lr
    for _trial in range(2000):
        point = theta + t * d
        if loss.value(point) <= here + armijo * t * slope:
            return t, d
        t *= shrink
        if not t * -slope > 1e-16 * abs(here) or point.tolist() == theta.tolist():
            break
    return no_step(theta, g, here, min(lr, 1) * d), d


@line_search(N_("Exact"), usual_trials=8, uses_slopes=True, needs_rate=False)
def exact(loss: Loss, theta: Array, g: Array, d: Array, lr: float) -> Step:
    """Go to the first minimum along the ray, however far away it is."""
    return limited(loss, theta, g, d, np.inf)


def limited(loss: Loss, theta: Array, g: Array, d: Array, longest: float) -> Step:
    """Walk along the ray until the loss stops falling, then close in on where its slope is zero.

    If it is still falling at `longest`, the step ends there.
    """
    d, first_slope = downhill(g, d)
    if not first_slope < 0:
        return 0.0, d
    here, reach, size = loss.value(theta), np.abs(d).max(), np.abs(theta).max()
    low, low_slope, lowest = 0.0, first_slope, here  # the loss is still falling at low,
    high, high_slope = np.inf, np.nan  # and has turned by high
    # The first trial moves theta by about 2%, so that it does not jump over the first minimum.
    t = min(0.02 * (size + 0.1) / reach, longest)
    for trial in range(300):
        point = theta + t * d
        value, slope = loss.value(point), float(loss.gradient(point).dot(d))
        has_fallen = value <= lowest + 1e-13 * abs(lowest)
        is_level = abs(slope) <= 1e-9 * -first_slope
        if has_fallen and (is_level or (slope < 0 and t == longest)):
            return t, d
        if has_fallen and slope < 0:
            low, low_slope, lowest = t, slope, value
        else:
            high, high_slope = t, slope
        if high == np.inf:
            t = min(1.5 * t, longest)
        elif (high - low) * reach <= 1e-15 * size or high - low <= 1e-13 * high:
            break
        elif high_slope > 0 and trial % 4 < 3:  # where a straight slope would be zero
            t = low - low_slope * (high - low) / (high_slope - low_slope)
        else:
            t = (low + high) / 2
    if high == np.inf:
        raise Stuck("endless-ray")
    return low if lowest < here else no_step(theta, g, here, d), d


# With a schedule, an exact search goes no further than the rate. Small batches can then settle.
LIMITED = LineSearch(limited, N_("Exact"))


CURVATURE = Constant(
    "curvature",
    "c₂",
    N_("Curvature condition"),
    N_("The slope at the end of a step may be at most this share of the slope at its start."),
    BETWEEN,
    (0.01, 0.99, "linear"),
)
FLAT_ENOUGH = Condition(
    "|g(θ + t·d)·d|",
    "c₂·|g·d|",
    lambda trial: (abs(trial.slope), trial.curvature * abs(trial.start_slope)),
    N_("still steep"),
    compares_values=False,
)


@line_search(
    "Wolfe",
    {ARMIJO: 0.1, CURVATURE: 0.9},
    (SUFFICIENT_DECREASE, FLAT_ENOUGH),
    usual_trials=2,
    uses_slopes=True,
)
def wolfe(
    loss: Loss, theta: Array, g: Array, d: Array, lr: float, armijo: float, curvature: float
) -> Step:
    """Double the step until it has gone too far, then bisect, until it meets Wolfe's conditions.

    Where no step meets both, as at a kink, the lowest one that meets Armijo's is taken.
    """
    d, first_slope = downhill(g, d)
    here, t = loss.value(theta), lr
    best, lowest, beyond = 0.0, here, np.inf  # the answer lies between best and beyond
    for _trial in range(2000):
        point = theta + t * d
        value, slope = loss.value(point), float(loss.gradient(point).dot(d))
        falls_enough = value <= here + armijo * t * first_slope
        if falls_enough and abs(slope) <= curvature * -first_slope:
            return t, d
        if not (falls_enough and value <= lowest):
            beyond = t
        else:
            if slope * (beyond - best) > 0:  # it has passed a minimum, so turn back
                beyond = best
            best, lowest = t, value
        if beyond == np.inf:
            if not np.abs(point).max() < 1e100:
                raise Stuck("endless-ray")
            t = 2 * t
            continue
        t = (best + beyond) / 2
        is_rounding = not t * -first_slope > 1e-16 * abs(here) or np.array_equal(point, theta)
        if is_rounding or abs(beyond - best) <= 1e-12 * t:
            break
    return best if lowest < here else no_step(theta, g, here, min(lr, 1) * d), d


def downhill(g: Array, d: Array) -> tuple[Array, float]:
    """The direction to search along, and its slope. An uphill direction is replaced by −g."""
    slope = float(g.dot(d))
    return (d, slope) if slope < 0 else (-g, -float(g @ g))


def no_step(theta: Array, g: Array, here: Array, step: Array) -> float:
    """For a search that found no step: a length of 0 if only rounding is left to gain.

    Otherwise the search has failed, which ends the run.
    """
    if -(g @ step) <= 1e-9 * abs(here) or np.abs(step).max() <= 1e-7 * np.abs(theta).max():
        return 0.0
    raise Stuck("failed-search")
