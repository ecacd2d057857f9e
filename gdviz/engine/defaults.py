"""Chooses the training settings that were left out, to suit the data."""

from collections.abc import Collection

import numpy as np

from gdviz.engine import limits, stability, tuning
from gdviz.engine.experiment import Experiment
from gdviz.engine.functions import FUNCTIONS
from gdviz.engine.landscape import Landscape
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.tuning import trial

STEPS_TO_BLOW_UP = 50
STEPS_TO_WATCH = 2000  # at most, where the run is not going to converge


def suit(experiment: Experiment, given: Collection[str]) -> Experiment:
    if "lr" in given and "epochs" in given and ("init" in given or not experiment.formula):
        return experiment
    objective = experiment.objective
    if isinstance(objective, Landscape):
        return _suit_function(experiment, objective, given)
    if not {"lr", "scaling"} & set(given) and objective.condition > tuning.BADLY_SCALED:
        experiment = trial(experiment, scaling="standardize")
    if "lr" in given:
        return trial(experiment, epochs=_epochs_to_watch(experiment))
    return _converging(experiment, given)


def _epochs_to_watch(experiment: Experiment) -> int:
    most = max(1, STEPS_TO_WATCH // experiment.batches.per_epoch)
    objective = experiment.objective
    if isinstance(objective, LeastSquares) and (
        limit := stability.rate_limit(experiment, objective)
    ):
        if experiment.settings.lr > limit and experiment.settings.schedule == "constant":
            return -(-STEPS_TO_BLOW_UP // experiment.batches.per_epoch)
        return tuning.predicted_epochs(experiment, _shrink(experiment), most) or most
    return tuning.epochs_to_converge(experiment, most, least=min(30, most)) or most


def _shrink(experiment: Experiment) -> float:
    """Full batches can match the exact fit to every digit shown; small ones cannot."""
    return 1e-6 if experiment.batches.is_full else 1e-3


def _converging(experiment: Experiment, given: Collection[str]) -> Experiment:
    natural = tuning.natural_rate(experiment)
    first_choice = trial(experiment, lr=natural)
    if "epochs" in given:
        rates = sorted(tuning.rates_to_try(experiment), key=lambda lr: abs(np.log(lr / natural)))
        affordable = tuning.affordable_epochs(experiment, 0.3) // experiment.settings.epochs
        candidates = (trial(experiment, lr=lr) for lr in rates[:affordable])
        return next(filter(tuning.converges, candidates), first_choice)
    predictable = experiment.optimizer.affine and isinstance(experiment.objective, LeastSquares)
    for lr in (natural, tuning.round_down(natural / 3), tuning.round_down(natural * 3)):
        candidate = trial(experiment, lr=lr)
        seconds = 2 if predictable and experiment.batches.is_full else tuning.TRIAL_SECONDS
        most = max(tuning.affordable_epochs(candidate, seconds), 2)
        most = min(most, limits.most_steps(experiment.size) // experiment.batches.per_epoch)
        least = min(most, -(-30 // experiment.batches.per_epoch))
        if predictable:
            least = max(least, tuning.predicted_epochs(candidate, _shrink(candidate), most) or 1)
        if epochs := tuning.epochs_to_converge(candidate, most, least):
            return trial(candidate, epochs=epochs)
    return trial(first_choice, epochs=_epochs_to_watch(first_choice))


def _suit_function(
    experiment: Experiment, function: Landscape, given: Collection[str]
) -> Experiment:
    s = experiment.settings
    if s.function in FUNCTIONS:
        known = FUNCTIONS[s.function]
        lr = known.lr if experiment.optimizer.affine else tuning.natural_rate(experiment)
        values = {"lr": lr, "epochs": known.epochs}
        return trial(experiment, **{k: v for k, v in values.items() if k not in given})
    if "init" not in given:
        experiment = trial(experiment, init=_start_that_moves(function))
    if "lr" not in given:
        experiment = trial(experiment, lr=tuning.natural_rate(experiment))
    if "epochs" not in given:
        experiment = trial(
            experiment, epochs=tuning.epochs_to_converge(experiment, 2000, 30) or 100
        )
    return experiment


def _start_that_moves(function: Landscape) -> tuple[float, ...]:
    """Zero, unless the function is flat there, has no value there or is framed elsewhere."""
    low, high = function.domain.T
    shares = np.array([[0.8, 0.7], [0.2, 0.3], [0.6, 0.55], [0.45, 0.45], [0.55, 0.52]])
    starts = np.array([np.zeros_like(low), *(low + shares[:, : function.size] * (high - low))])
    with np.errstate(all="ignore"):
        slope = np.abs(function.gradient(starts)).max(axis=1)
    has_value = np.isfinite(function.value(starts)) & np.isfinite(slope) & function.contains(starts)
    start = starts[np.argmax(has_value * (1 + (slope > 0)))]
    return tuple(float(f"{value:.10g}") for value in start)
