"""Finding a rate and a number of epochs that converge, by trying them."""

from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.engine import limits, stability
from gdviz.engine.experiment import Experiment
from gdviz.engine.gradients import NARROW
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.run import Run
from gdviz.engine.status import has_converged

BADLY_SCALED = 1000  # a condition number
ROUND_RATES = np.array([float(f"{m}e{e}") for e in range(-307, 300) for m in (1, 2, 3, 5)])
ROUND_EPOCHS = [m * 10**e for e in range(7) for m in (1, 2, 3, 5)]
TRIAL_SECONDS = 0.1


def trial(experiment: Experiment, **changes: Any) -> Experiment:
    """The experiment with values that are known to be valid."""
    return replace(experiment, settings=experiment.settings.model_copy(update=changes))


def seconds_per_step(experiment: Experiment) -> float:
    """A rough price of a step. It is not measured, so that every machine gives the same advice."""
    s, batches, size = experiment.settings, experiment.batches, experiment.size
    rows = 0 if batches.is_full else 1e-8 * batches.size * (size + 1)
    if s.gradient != "exact":
        return rows + (1e-4 if s.gradient == "torch" else 2e-5)
    fast = experiment.optimizer.affine and size <= NARROW and not experiment.formula
    return rows + (3e-8 * size**2 if fast else 8e-6)


def affordable_epochs(experiment: Experiment, seconds: float) -> int:
    steps = min(seconds / seconds_per_step(experiment), limits.most_steps(experiment.size))
    return int(steps) // experiment.batches.per_epoch


def round_down(rate: float) -> float:
    return float(ROUND_RATES[max(int(np.searchsorted(ROUND_RATES, rate * 1.001)) - 1, 0)])


def natural_rate(experiment: Experiment) -> float:
    """A rate at which the path is smooth and its first steps can be told apart."""
    objective, start = experiment.objective, experiment.start
    if not isinstance(objective, LeastSquares):
        if not experiment.optimizer.affine:
            return round_down(objective.width / 100)
        with np.errstate(all="ignore"):
            slope = float(np.nan_to_num(np.abs(objective.gradient(start)).max()))
        curvature = np.abs(np.linalg.eigvalsh(objective.hessian(start))).max()
        return round_down(1 / max(curvature / 0.3, slope / (objective.width / 20), 1e-3))
    if not experiment.optimizer.affine:
        distance = np.abs(objective.optimum_near(start) - start).max()
        return round_down(distance / 30 if distance else 0.1)
    if not np.isfinite(objective.lr_limit):
        return 0.1
    rate = objective.lr_limit / 2 * min(max(0.3, objective.condition / 100), 1)
    if not experiment.batches.is_full:
        # Batch noise lifts the loss by about rate·trace/(2·batch); keep that under 1%.
        rate = min(rate, 0.018 * experiment.batches.size / objective.curvature[0].sum())
    if experiment.optimizer.memory and objective.condition < BADLY_SCALED:
        rate *= max(1 - experiment.settings.momentum, 0.01)
    return round_down(rate)


def rates_to_try(experiment: Experiment) -> list[float]:
    """Round rates from far below the natural one to the largest that makes sense."""
    natural, objective = natural_rate(experiment), experiment.objective
    highest = 30 * natural
    if isinstance(objective, LeastSquares) and (
        limit := stability.rate_limit(experiment, objective)
    ):
        highest = min(0.95 * limit, objective.fastest_lr, 1e6 * natural)
    chosen = (natural / 100 <= ROUND_RATES) & (max(highest, natural) * 1.001 >= ROUND_RATES)
    return list(dict.fromkeys([*ROUND_RATES[chosen].tolist(), float(f"{highest:.2g}")]))


def predicted_epochs(experiment: Experiment, shrink: float, most: int) -> int | None:
    """Round epochs after which an affine rule's slowest direction has shrunk this much."""
    objective = experiment.objective
    assert isinstance(objective, LeastSquares)
    curvature = objective.curvature[0][[0, -1]]
    for epochs in (epochs for epochs in ROUND_EPOCHS if epochs <= most):
        steps = epochs * experiment.batches.per_epoch
        if stability.log_growth(experiment, curvature, 0, steps).max() < np.log(shrink):
            return epochs
    return None


def converges(experiment: Experiment) -> bool:
    return has_converged(Run.of(experiment))


def epochs_to_converge(experiment: Experiment, most: int, least: int = 1) -> int | None:
    """The first round number of epochs at which the run has converged."""
    candidates = [epochs for epochs in ROUND_EPOCHS if least <= epochs < most]
    candidates += [most] * (most >= least)
    if not candidates or _is_hopeless(experiment, most):
        return None
    for run in Run.stream(trial(experiment, epochs=most)):
        while candidates and candidates[0] * experiment.batches.per_epoch <= run.steps:
            if has_converged(run.first_epochs(epochs := candidates.pop(0))):
                return epochs
        if abs(float(run.loss[-1])) > 1e30 * (abs(float(run.loss[0])) + 1):
            break
    return None


def _is_hopeless(experiment: Experiment, epochs: int) -> bool:
    """Whether theory shows that most of the way would still be left, without running it."""
    objective = experiment.objective
    if not isinstance(objective, LeastSquares) or not experiment.optimizer.affine:
        return False
    optimum = objective.optimum_near(experiment.start)
    left = stability.error_left(experiment, objective, epochs * experiment.batches.per_epoch)
    points = np.array([left, optimum, optimum - experiment.start])
    miss, *scales = np.abs(objective.to_data_units(points)).max(axis=1)
    return bool(miss > 0.2 * max(scales) > 0)
