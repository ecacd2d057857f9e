"""Chooses starts and domains for formulas, where a start at zero may be flat or lead astray."""

from collections.abc import Iterator

import numpy as np

from gdviz.advice.facts import Facts
from gdviz.engine import limits
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array, significant
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.engine.objectives.model import Model

Start = tuple[float, ...]

MARGIN = 0.1  # the room that a widened domain leaves around its points, as a share of its width
# Places to start a function other than zero, as shares of the way across its domain.
PLACES = np.array([[0.8, 0.7], [0.2, 0.3], [0.6, 0.55], [0.45, 0.45], [0.55, 0.52]])
# How far a typed model starts from its best fit, as shares of each parameter, farthest first.
SHARES_SHORT = (0.6, 0.3, 0.1, 0.03, 0.01, 0.001)
# The first curve must be off by this much of the same share of y's spread, so that it can be seen.
VISIBLE_SHARE = 1 / 3
OFF_THE_PLOT = 20  # a start this many times the best constant's loss too high is off the plot
POINTS_ON_THE_WAY = 24  # where the loss is checked to fall, between a start and the best fit
# Shifts, as shares of the domain's width, that move a start off a saddle or a maximum.
NUDGES = (0.01, -0.01)
NEAR_THE_BEST = (0.05, -0.05, 0.02, 0.005)  # such shifts from the best point, for new starts


def for_model(model: Model) -> Iterator[Start]:
    """Yields starts for a typed model that are visibly off, yet lead downhill to the best fit.

    The farthest come first. They are in the formula's own units.
    """
    best, fit = model.reference_near(np.zeros(model.size)), model.fit
    # The changes of two parameters can cancel out, so the first may go the other way.
    sides = np.ones((2, model.size))
    sides[1, 0] = -1
    for share in SHARES_SHORT:
        for side in sides:
            params = _short_of_best(model, best, share * side)
            start = fit.from_data_units(params)
            heights = model.value(np.linspace(start, best, POINTS_ON_THE_WAY))
            is_downhill = (np.diff(heights) < 0).all()
            rise = heights[0] - heights[-1]
            least_rise = (share * VISIBLE_SHARE) ** 2 * fit.baseline
            most_rise = OFF_THE_PLOT * fit.baseline
            is_visible = least_rise < rise < most_rise or not fit.baseline
            if is_downhill and is_visible and not model.beats(model.around(start)):
                yield tuple(params.tolist())
                break


def _short_of_best(model: Model, best: Array, shares: Array) -> Array:
    """Returns round values for the parameters, each nearer to zero than its best by its share.

    Size is no guide for a parameter such as a year, so each offset is also limited to one that
    changes the curve visibly, but not wildly.
    """
    params, spreads = model.to_data_units(best), model.fit.from_data_units(model.spreads)
    visible = np.where(spreads > 0, (model.fit.score_unit or 1) / spreads, 0)
    offsets = shares * np.clip(np.abs(params), 0.3 * visible, 2 * visible)
    start = params - np.where(params < 0, -offsets, offsets)
    digits = np.nan_to_num(np.log10(np.abs(start / offsets))).clip(0, 13).astype(int) + 2
    return np.array(list(map(significant, start, digits)))


def for_function(function: FunctionObjective) -> list[Start]:
    """Returns starts from which descent moves, best first.

    Zero comes first, unless the function is flat or has no value there.
    """
    low, high = function.domain.T
    starts = np.array(
        [np.zeros_like(low), *(low + PLACES[:, np.arange(function.size) % 2] * (high - low))]
    )
    slope = np.abs(function.gradient(starts)).max(axis=1)
    on_plateau = [geometry.is_plateau(function, start) for start in starts]
    usable = np.isfinite(function.value(starts)) & np.isfinite(slope) & function.contains(starts)
    order = np.lexsort((on_plateau, slope == 0, ~usable))[: max(usable.sum(), 1)]
    return [tuple(significant(value, 10) for value in start) for start in starts[order]]


def _leads_to_best(experiment: Experiment, start: Array) -> bool:
    """Whether the way downhill from this start ends at the best optimum."""
    if experiment.has_rows:
        return not experiment.model.beats(experiment.model.around(start))
    bottom = geometry.local_optimum(experiment.function, start)
    return bottom is not None and not geometry.has_better_point(experiment.function, bottom)


def misses_the_best(facts: Facts) -> bool:
    """Whether the run rests short of the best optimum, or its start does not lead there."""
    if not facts.experiment.formula:
        return False
    is_stuck = facts.rest is not None and facts.rest.kind != "best"
    return is_stuck or not _leads_to_best(facts.experiment, facts.start)


def leading_to_the_best(facts: Facts) -> Iterator[Start]:
    """Yields other starts for a run that missed the best optimum.

    They lie beside the run's own start, if it rests on a saddle or a maximum, or near the best.
    """
    if facts.objective.fit:
        yield from for_model(facts.run.model)
        return
    function, points = facts.run.function, []
    if facts.rest and facts.rest.kind in ("saddle", "maximum"):
        points += [facts.start + share * function.width for share in NUDGES]
    if function.best is not None and function.best_value is not None:
        points += [function.best + share * function.width for share in NEAR_THE_BEST]
    for point in points:
        start = np.round(point, 3 - int(np.log10(function.width)))
        if np.isfinite(function.cost(start)) and _leads_to_best(facts.experiment, start):
            yield tuple(start.tolist())


def with_domain_holding(experiment: Experiment, optimum: Array | None) -> Experiment:
    """Returns the experiment with its domain widened to hold its start and `optimum`.

    An edge that has to move is put at a round number.
    """
    low, high = experiment.function.domain.T
    points = np.array([experiment.start, experiment.start if optimum is None else optimum])
    least, most = points.min(axis=0), points.max(axis=0)
    margin = MARGIN * (np.maximum(high, most) - np.minimum(low, least))
    unit = 10 ** np.floor(np.log10(margin))
    low = np.where(least < low, np.floor((least - margin) / unit) * unit, low)
    high = np.where(most > high, np.ceil((most + margin) / unit) * unit, high)
    domain = np.column_stack([low, high]).clip(-limits.MAGNITUDE, limits.MAGNITUDE)
    return experiment.with_settings(domain=tuple(domain.ravel().tolist()))
