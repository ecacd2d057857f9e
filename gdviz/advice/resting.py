"""Finds the optimum, saddle, maximum or plateau on which a run has come to rest."""

from math import hypot
from typing import Literal, NamedTuple

import numpy as np

from gdviz.advice import arrival
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.function import Landscape
from gdviz.engine.objectives.model import Model

LEVEL_SHARE = 1 / 2  # of a run with no known optimum, for which its loss must have been level
FAR_OFF = 1e12  # times the domain's width; out there, rounding makes any slope look level


class Rest(NamedTuple):
    kind: Literal["best", "local-optimum", "saddle", "maximum", "plateau"]
    point: Array
    errors: arrival.Errors | None = None  # at an optimum, the tests that the run has passed


def resting_place(run: Run) -> Rest | None:
    """None for a run that is still moving, or is on a slope."""
    if run.objective.fit is None:
        return _on_function(run, run.landscape)
    if run.model.has_unknown_optimum:
        return _levelled_off(run)
    return _on_fit(run, run.model) if run.model.exact else None


def _levelled_off(run: Run) -> Rest | None:
    """With no optimum to go by, a run is at rest once its loss has fallen and then stayed level."""
    first, level = run.loss_at(0), run.loss_at(arrival.sample_of_judged_steps(run)).mean()
    if not level < first:
        return None
    errors = arrival.level_errors(run, level)
    is_level = arrival.has_arrived(run, errors)
    is_level = is_level and arrival.step_of_arrival(run, errors) <= (1 - LEVEL_SHARE) * run.steps
    return Rest("best", run.path[-1], errors) if is_level else None


def _on_fit(run: Run, model: Model) -> Rest | None:
    start, end = run.path[0], run.path[-1]
    if not model.fit.formula:  # a linear model has a single valley
        errors = arrival.fit_errors(model, start, end)
        return Rest("best", end, errors) if arrival.has_arrived(run, errors) else None
    if run.loss_at(-1) > 1e4 * (run.loss_at(0) + model.fit.baseline):
        return None  # so far out, rounding alone would stop the solver
    if shape := _stationary_shape(run, model):
        return Rest(shape, end)
    valley = model.around(end)
    errors = arrival.fit_errors(valley, start, end)
    if not arrival.has_arrived(run, errors):
        return None
    if not model.beats(valley):
        return Rest("best", end, errors)
    hessian = valley.hessian(valley.reference_near(end))
    curvatures = np.linalg.eigvalsh(np.nan_to_num(hessian).clip(-1e300, 1e300))
    if curvatures[0] < -1e-9 * abs(curvatures[-1]):
        return Rest("saddle", end)
    # On a flat line, or where a term has died away, some parameters have all but no effect.
    bottom = valley.reference
    is_optimum = bottom.is_isolated and len(bottom.free) <= len(model.reference.free)
    return (
        Rest("local-optimum", end, errors)
        if is_optimum and valley.spreads.all()
        else Rest("plateau", end)
    )


def _stationary_shape(run: Run, model: Model) -> Literal["saddle", "maximum"] | None:
    """Whether a typed model's run ends where the slope is zero, but the loss curves downwards."""
    start, end, loss = run.path[0], run.path[-1], run.loss_at(-1)
    if model.fit.row_loss.has_kink() or model.fit.design.l1 or not model.beats_loss(loss):
        return None
    hessian, slope = model.hessian(end), model.gradient(end)
    sizes = np.sqrt(np.abs(hessian.diagonal()))
    sizes[sizes == 0] = 1
    hessian = hessian / np.outer(sizes, sizes)
    if not (np.isfinite(hessian).all() and np.isfinite(slope).all()):
        return None
    curvatures, axes = np.linalg.eigh(hessian)
    newton_step = axes @ (slope / sizes @ axes / curvatures) / sizes
    is_near = np.abs(newton_step).max() <= 1e-3 * np.abs([end, end - start]).max()
    if not (is_near and abs(slope @ newton_step) <= 1e-8 * loss and curvatures[0] < -1e-6):
        return None
    return "maximum" if curvatures[-1] < 0 else "saddle"


def _on_function(run: Run, function: Landscape) -> Rest | None:
    end = run.path[-arrival.steps_judged(run) :].mean(axis=0)
    if not np.abs(end).max() < FAR_OFF * function.width:
        return None
    near = arrival.radius(function, run.path[0], end)
    if _next_move(run) > 2 * near:  # it is only passing through
        return None
    optimum = function.settle(end, near, 2 * near)
    errors = None if optimum is None else arrival.function_errors(optimum, near)
    if optimum is not None and errors and arrival.has_arrived(run, errors):
        if not geometry.is_beaten(function, optimum):
            return Rest("best", optimum, errors)
        if shape := geometry.shape_around(function, optimum):
            return Rest(shape, optimum)
        if geometry.is_level(function, optimum):
            return Rest("plateau", optimum)
        return Rest("local-optimum", optimum, errors)
    if np.ptp(run.path[-arrival.steps_judged(run) :], axis=0).max() > 2 * near:
        return None
    stationary = geometry.stationary_point(function, end, near)
    if stationary is not None and (shape := geometry.shape_around(function, stationary)):
        return Rest(shape, stationary)
    return Rest("plateau", end) if geometry.is_plateau(function, end) else None


def _next_move(run: Run) -> float:
    """About how far one more step would go. It is 0 where the test of arrival is enough."""
    optimizer = run.experiment.optimizer
    if optimizer.search or optimizer.moves_one or arrival.steps_judged(run) > 1 or not run.steps:
        return 0.0
    if optimizer.memory or not run.experiment.has_linear_transforms:
        return hypot(*(run.path[-1] - run.path[-2]))
    return float(run.experiment.rates(run.steps)) * hypot(*run.objective.gradient(run.path[-1]))
