"""A run's numbers by name, for diagnoses and lessons. Each is worked out only when asked for."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from gdviz.advice import convergence, rates, remarks
from gdviz.advice.facts import Facts
from gdviz.advice.remarks import Rival
from gdviz.engine.experiment import stability
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import significant
from gdviz.engine.objectives.function import FunctionObjective
from gdviz.engine.objectives.model import Model
from gdviz.explain.wording import (
    digits_to_distinguish,
    number,
    percentage,
    point,
    symbols,
    value_symbol,
)
from gdviz.i18n import _

BASIC_NAMES = ("lr", "steps", "start", "start_loss", "end", "loss", "best", "best_point")
LARGEST_CONDITION = 1e24  # a larger condition number is mostly rounding
SHOWN_AS_ZERO = 1e-6  # a coordinate below this share of the domain's width is written as 0
LEAST_EXCESS = 0.001  # the smallest excess over the best loss that is quoted, in per cent

LazyNumbers = dict[str, Callable[[], str]]  # for each name, a function that writes its number


def quoted_numbers(run: Run | Facts, names: Iterable[str] = BASIC_NAMES) -> dict[str, str]:
    """Returns the named numbers of a run as text. Names that the run lacks are left out."""
    facts = run if isinstance(run, Facts) else Facts(run)
    known = _common_numbers(facts)
    if facts.objective.fit:
        known |= _fit_numbers(facts, facts.run.model) | _rival_numbers(facts.run.model)
    else:
        known |= _function_numbers(facts, facts.run.function)
    with np.errstate(all="ignore"):
        return {name: known[name]() for name in names if name in known}


def _exact_text(value: float) -> str:
    """Writes a value with as many digits as it takes to be exact, as the user typed it."""
    return number(value, next(d for d in range(3, 18) if significant(value, d) == value))


def _limit_text(facts: Facts, limit: float) -> str:
    """Writes a stability limit with enough digits to tell it from the run's rate."""
    if not facts.objective.fit:  # a function's limit comes from finite differences
        limit = significant(limit, 6)
    return number(limit, digits_to_distinguish(facts.stated_rate, limit))


def _common_numbers(facts: Facts) -> LazyNumbers:
    """The numbers that every run has."""
    run, s, objective = facts.run, facts.settings, facts.objective

    def step_count() -> str:
        return _("1 step") if run.steps == 1 else _("{steps:,} steps").format(steps=run.steps)

    def condition() -> str:
        return (
            f">{number(LARGEST_CONDITION)}"
            if facts.condition > LARGEST_CONDITION
            else number(facts.condition)
        )

    return {
        **{name: partial(_exact_text, getattr(s, name)) for name in TRANSFORM_SETTINGS},
        "lr": lambda: _exact_text(facts.stated_rate),
        "f": lambda: value_symbol(run.experiment),
        "dx": lambda: _exact_text(s.dx),
        "last_lr": lambda: number(float(facts.experiment_as_run.rates(run.steps))),
        "top_lr": lambda: number(facts.highest_rate),
        "warm_lr": lambda: number(facts.last_rate),
        "limit": lambda: _limit_text(facts, facts.limit),
        "full_limit": lambda: _limit_text(
            facts, facts.full_batch_limit * facts.experiment.batch_share
        ),
        "condition": condition,
        "step_count": step_count,
        "steps": lambda: f"{run.steps:,}",
        "arrival": lambda: f"{facts.arrived_at:,}",
        "batch": lambda: f"{run.experiment.batches.size:,}",
        "start": lambda: point(objective.to_data_units(run.path[0]), 4),
        "first": lambda: point(objective.to_data_units(run.path[:2][-1]), 4),
        "end": lambda: point(run.final, 4),
        "slope": lambda: point(objective.gradient(run.path[0]), 4),
        "start_loss": lambda: number(run.loss_at(0)),
        "first_loss": lambda: number(run.loss_at(min(run.steps, 1))),
        "loss": lambda: number(run.loss_at(-1)),
        "recent": lambda: number(objective.sign * facts.recent_cost),
    }


def _fit_numbers(facts: Facts, model: Model) -> LazyNumbers:
    """The numbers of a run that fits a model to rows."""
    run, experiment = facts.run, facts.experiment

    def limit() -> str:
        return _limit_text(facts, facts.limit if facts.limit < np.inf else model.curvature.lr_limit)

    def growth() -> str:
        factor = stability.growth(experiment, model.curvature.steepest, facts.stated_rate)
        return number(factor, digits_to_distinguish(factor, 1, least=4))

    known: LazyNumbers = {
        "loss": lambda: number(run.loss_at(-1) if run.loss_at(-1) > model.zero else 0),
        "best": lambda: number(model.reference.loss),
        "best_point": lambda: point(run.goal, 4),
        "last_batch": lambda: str(experiment.batches.rows % experiment.batches.size),
        "limit": limit,
        "fastest": lambda: number(model.curvature.fastest_lr),
        "natural": lambda: number(rates.natural_rate(experiment)),
        "excess": lambda: number(
            max(2 * rates.round_down(100 * facts.gap / model.reference.loss), LEAST_EXCESS)
        ),
        "symbol": lambda: _furthest_off(run, model)[0],
        "value": lambda: _furthest_off(run, model)[1],
        "best_value": lambda: _furthest_off(run, model)[2],
    }
    if model.has_unknown_optimum:
        del known["best"], known["best_point"]
    if experiment.has_classes:
        known["accuracy"] = lambda: percentage(run.accuracy or 0)
    if holdout := run.holdout:
        known["held"] = lambda: number(holdout.loss)
        known["best_step"] = lambda: f"{holdout.best_step:,}"
        known["best_held"] = lambda: number(holdout.loss_at(holdout.best_step))
    if stability.has_limit(experiment):
        known["growth"] = growth
    return known


def _rival_numbers(model: Model) -> LazyNumbers:
    """The numbers of the other models that show overfitting or underfitting."""

    def required(rival: Rival | None) -> Rival:
        assert rival
        return rival

    return {
        "misfit": lambda: number(remarks.own_losses(model).training_loss),
        "simpler_degree": lambda: str(required(remarks.simpler_rival(model)).degree),
        "simpler_held": lambda: number(required(remarks.simpler_rival(model)).held_out_loss),
        "richer_degree": lambda: str(required(remarks.richer_rival(model)).degree),
        "richer_loss": lambda: number(required(remarks.richer_rival(model)).training_loss),
        "unpenalised_loss": lambda: number(
            required(remarks.unpenalised_rival(model)).training_loss
        ),
    }


def _furthest_off(run: Run, model: Model) -> tuple[str, str, str]:
    """The symbol, value and best value of the parameter that is furthest from its best.

    Where all of them seem close, it is the furthest for its size.
    """
    optimum = model.reference.nearest(run.final)
    misses = np.abs(run.final - optimum)
    if misses.max() < convergence.NEAR * np.abs(optimum).max():
        misses = np.nan_to_num(misses / np.maximum(np.abs(optimum), np.abs(run.final)))
    index = int(misses.argmax())
    value, best = run.final[index], optimum[index]
    digits = digits_to_distinguish(value, best, least=4)
    return symbols(run.experiment)[index], number(value, digits), number(best, digits)


def _function_numbers(facts: Facts, function: FunctionObjective) -> LazyNumbers:
    """The numbers of a run on a function."""

    def place(values: Any) -> str:
        return point(np.where(np.abs(values) < SHOWN_AS_ZERO * function.width, 0, values), 4)

    def bottom() -> str:
        assert facts.valley
        return place(np.round(facts.valley.optimum / function.width, 5) * function.width)

    known: LazyNumbers = {"end": lambda: place(facts.end), "bottom": bottom}
    if function.best is not None:
        best = function.best_value
        known["best"] = lambda: number(-function.sign * np.inf if best is None else best)
        known["best_point"] = lambda: place(function.best if best is None else facts.run.goal)
    return known
