"""Chooses the training settings that were left out, so that the run settles."""

from collections.abc import Collection, Iterator

import numpy as np

from gdviz.analysis import stability, trials, tuning
from gdviz.analysis.function_defaults import suit_function
from gdviz.analysis.trials import Search
from gdviz.engine.experiment.experiment import Experiment

BUDGET = 120_000  # work
STEPS_TO_BLOW_UP = 50
STEPS_TO_WATCH = 2000  # at most, where the run is not going to converge


def suit(experiment: Experiment, given: Collection[str]) -> Experiment:
    if not experiment.has_rows:
        return suit_function(experiment, given)
    if "lr" in given:
        if "epochs" in given:
            return experiment
        return experiment.trial(epochs=_epochs_to_watch(experiment))
    if "scaling" not in given:
        experiment = experiment.trial(scaling=tuning.scaling_needed(experiment))
    experiment = experiment.trial(lr=tuning.natural_rate(experiment))
    if found := trials.finish(trials.within(BUDGET, _converging(experiment, given))):
        return found
    return (
        experiment if "epochs" in given else experiment.trial(epochs=_epochs_to_watch(experiment))
    )


def _epochs_to_watch(experiment: Experiment) -> int:
    most = max(1, STEPS_TO_WATCH // experiment.batches.per_epoch)
    if stability.is_predictable(experiment):
        limit = stability.rate_limit(experiment, experiment.model) or np.inf
        if experiment.settings.lr > limit and experiment.has_constant_rate:
            return -(-STEPS_TO_BLOW_UP // experiment.batches.per_epoch)
        return _predicted_epochs(experiment, most) or most
    return trials.finish(trials.epochs_to_converge(experiment, most, min(30, most))) or most


def _predicted_epochs(experiment: Experiment, most: int) -> int | None:
    """Full batches can match the exact fit to every digit shown; small ones cannot."""
    objective = experiment.model
    shrink = 1e-6 if experiment.batches.is_full else 1e-3
    start_loss = float(objective.value(experiment.start))
    if start_loss > 100 * objective.fit.baseline > 0:  # y is far from zero, or the start from y
        shrink *= 10 * np.sqrt(objective.fit.baseline / start_loss)
    curvature = objective.curvature.values[[0, -1]]
    for epochs in (epochs for epochs in tuning.ROUND_EPOCHS if epochs <= most):
        steps = epochs * experiment.batches.per_epoch
        if stability.log_growth(experiment, curvature, 0, steps).max() < np.log(shrink):
            return epochs
    return None


def _converging(experiment: Experiment, given: Collection[str]) -> Search[Experiment]:
    if "epochs" in given:
        epochs, natural = experiment.settings.epochs, experiment.settings.lr
        rates = sorted(tuning.rates_to_try(experiment), key=lambda lr: abs(np.log(lr / natural)))
        for lr in rates[: trials.affordable_epochs(experiment, 3 * trials.TRIAL_WORK) // epochs]:
            if (yield from trials.epochs_to_converge(experiment.trial(lr=lr), epochs, epochs)):
                return experiment.trial(lr=lr)
        return None
    for candidate, work in _candidates(experiment, given):
        most = trials.affordable_epochs(candidate, work)
        most = max(most, min(2, trials.affordable_epochs(candidate, np.inf)))
        least = min(most, -(-30 // candidate.batches.per_epoch))
        if stability.has_limit(candidate):
            least = max(least, _predicted_epochs(candidate, most) or 1)
        if found := (yield from trials.epochs_to_converge(candidate, most, least)):
            return candidate.trial(epochs=found)
    return None


def _candidates(
    experiment: Experiment, given: Collection[str]
) -> Iterator[tuple[Experiment, float]]:
    """Ever less plain settings, each with the work that its trial may take."""
    is_plain, natural = not experiment.optimizer.is_adaptive, experiment.settings.lr
    if stability.is_predictable(experiment) and experiment.batches.is_full:
        yield experiment, BUDGET / 2
    work = trials.TRIAL_WORK if is_plain else trials.TRIAL_WORK / 4
    for factor in (1, 1 / 3, 3) if is_plain else (1, 3, 1 / 3, 10, 30):
        yield experiment.trial(lr=tuning.round_down(natural * factor)), work
    if "batch_size" not in given and not experiment.batches.is_full:
        experiment = experiment.trial(batch_size="full")
        experiment = experiment.trial(lr=tuning.natural_rate(experiment))
        yield experiment, work
    if "scaling" not in given and experiment.model.curvature.condition > 10:
        experiment = experiment.trial(scaling="standardize")
        if experiment.model.curvature.condition > 10:
            experiment = experiment.trial(scaling="whiten")
        experiment = experiment.trial(lr=tuning.natural_rate(experiment))
        yield experiment, work
    natural = experiment.settings.lr
    if not {"schedule", "decay"} & set(given):  # noise and fixed steps die down with the rate
        for factor, decay in ((3, 0.01), (3, 0.001)) if not is_plain else ((1, 0.01),):
            schedule = "inverse" if is_plain else "exponential"
            lr = tuning.round_down(natural * factor)
            yield experiment.trial(lr=lr, schedule=schedule, decay=decay), 2 * trials.TRIAL_WORK
    for factor in (1 / 10, 1 / 100):
        yield experiment.trial(lr=tuning.round_down(natural * factor)), trials.TRIAL_WORK
