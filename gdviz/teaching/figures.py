"""A run's numbers by name, for diagnoses and lessons. Each is worked out only when asked for."""

from collections.abc import Callable, Iterable
from math import hypot
from typing import Any

import numpy as np

from gdviz.advice import geometry, stability
from gdviz.analysis import rates, trends, tuning
from gdviz.analysis.functions.causes import bottom_of
from gdviz.engine.arrays import Array
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import Model
from gdviz.engine.rounding import significant
from gdviz.i18n import _
from gdviz.teaching.wording import number, percentage, point, symbols, told_apart, value_symbol

BASIC = ("lr", "steps", "start", "start_loss", "end", "loss", "best", "best_point")
MEASURABLE = 1e24  # a larger condition number is mostly rounding
Figures = dict[str, Callable[[], str]]


def figures(run: Run, names: Iterable[str] = BASIC) -> dict[str, str]:
    """Those of the named figures that this run has."""
    known = _of_any(run)
    known |= _of_fit(run, run.model) if run.objective.fit else _of_function(run, run.landscape)
    with np.errstate(all="ignore"):
        return {name: known[name]() for name in names if name in known}


def _as_given(value: float) -> str:
    """With as many digits as were typed."""
    return number(value, next(d for d in range(3, 18) if significant(value, d) == value))


def _step_count(run: Run) -> str:
    return _("1 step") if run.steps == 1 else _("{steps:,} steps").format(steps=run.steps)


def _beside_rate(run: Run, limit: float) -> str:
    return number(limit, told_apart(rates.stated(run), limit))


def _of_any(run: Run) -> Figures:
    s, objective = run.settings, run.objective
    return {
        "lr": lambda: _as_given(rates.stated(run)),
        "f": lambda: value_symbol(run.experiment),
        "dx": lambda: _as_given(s.dx),
        "last_lr": lambda: number(float(rates.so_far(run).rates(run.steps))),
        "top_lr": lambda: number(rates.highest(run)),
        "warm_lr": lambda: number(rates.last(run)),
        "step_count": lambda: _step_count(run),
        "steps": lambda: f"{run.steps:,}",
        "stretch": lambda: f"{trends.stretch(run):,}",
        "batch": lambda: f"{run.experiment.batches.size:,}",
        "start": lambda: point(objective.to_data_units(run.path[0]), 4),
        "first": lambda: point(objective.to_data_units(run.path[:2][-1]), 4),
        "end": lambda: point(run.final, 4),
        "slope": lambda: point(objective.gradient(run.path[0]), 4),
        "start_loss": lambda: number(run.loss_at(0)),
        "first_loss": lambda: number(run.loss_at(min(run.steps, 1))),
        "loss": lambda: number(run.loss_at(-1)),
        "recent": lambda: number(trends.recent_loss(run)),
    }


def _of_fit(run: Run, objective: Model) -> Figures:
    experiment, start = run.experiment, run.path[0]

    def steepest() -> float:
        return float(objective.curvature.steepest)

    def limit() -> str:
        largest = stability.rate_limit(experiment, objective) or objective.curvature.lr_limit
        return _beside_rate(run, largest)

    def condition() -> str:
        if objective.curvature.condition > MEASURABLE:
            return f">{number(MEASURABLE)}"
        return number(objective.curvature.condition)

    def growth() -> str:
        factor = float(stability.growth(experiment, steepest(), rates.stated(run)))
        return number(factor, told_apart(factor, 1, least=4))

    known: Figures = {
        "loss": lambda: number(run.loss_at(-1) if run.loss_at(-1) > objective.zero else 0),
        "best": lambda: number(objective.reference.loss),
        "best_point": lambda: point(run.goal, 4),
        "last_batch": lambda: str(experiment.batches.rows % experiment.batches.size),
        "limit": limit,
        "fastest": lambda: number(objective.curvature.fastest_lr),
        "natural": lambda: number(tuning.natural_rate(experiment)),
        "condition": condition,
        "first_step": lambda: number(hypot(*(run.path[:2][-1] - start))),
        "distance": lambda: number(hypot(*(objective.reference_near(start) - start))),
        "lagging": lambda: _lagging(run, objective),
    }
    if experiment.has_classes:
        known["accuracy"] = lambda: percentage(run.accuracy or 0)
    if holdout := run.holdout:
        known["held"] = lambda: number(holdout.loss)
        known["best_step"] = lambda: f"{holdout.best_step:,}"
        known["best_held"] = lambda: number(holdout.loss_at(holdout.best_step))
    if stability.has_limit(experiment):
        known["growth"] = growth
        known["full_limit"] = lambda: _beside_rate(run, stability.limit_at(experiment, steepest()))
    return known


def _lagging(run: Run, objective: Model) -> str:
    """The parameter that is furthest off; or, where all seem close, furthest for its size."""
    optimum = objective.reference.nearest(run.final)
    misses = np.abs(run.final - optimum)
    if misses.max() < 0.01 * np.abs(optimum).max():
        misses = np.nan_to_num(misses / np.maximum(np.abs(optimum), np.abs(run.final)))
    index = int(misses.argmax())
    digits = told_apart(run.final[index], optimum[index], least=4)
    return _("After {step_count} {symbol} is {value}, and its best value is {best}.").format(
        step_count=_step_count(run),
        symbol=symbols(run.experiment)[index],
        value=number(run.final[index], digits),
        best=number(optimum[index], digits),
    )


def _of_function(run: Run, function: Landscape) -> Figures:
    def place(values: Any) -> str:
        return point(np.where(np.abs(values) < 1e-6 * function.width, 0, values), 4)

    def bottom() -> Array:
        found = bottom_of(run, function)
        assert found is not None
        return found

    def bottom_limit() -> str:
        steepest = geometry.curvatures(function, bottom())[-1]
        return _beside_rate(run, significant(stability.limit_at(run.experiment, steepest), 6))

    known: Figures = {
        "end": lambda: place(run.final),
        "bottom": lambda: place(np.round(bottom() / function.width, 5) * function.width),
        "bottom_limit": bottom_limit,
        "thinness": lambda: number(geometry.thinness(function, run.path[-1]), 2),
    }
    if function.best is not None:
        best = function.best_value
        known["best"] = lambda: number(-function.sign * np.inf if best is None else best)
        known["best_point"] = lambda: place(function.best if best is None else run.goal)
    return known
