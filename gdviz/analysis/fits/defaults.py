"""Chooses a fit's scaling, rate, epochs and start, where they were left out."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from gdviz.advice import stability
from gdviz.analysis import methods, trials, tuning
from gdviz.analysis.fits.typed_starts import sound_starts
from gdviz.analysis.trials import Search
from gdviz.engine.experiment.checks import check_model_start
from gdviz.engine.experiment.experiment import Experiment

BUDGET = 120_000  # work
SMOOTH_ROWS = 2000  # so many kinks blur into a bowl
STEPS_TO_BLOW_UP = 50
STEPS_WITHOUT_END = 500
STEPS_TO_WATCH = 2000  # at most, where the run is not going to converge


def suit_fit(experiment: Experiment, given: Collection[str]) -> Experiment:
    if experiment.formula:
        experiment, given = _with_a_start(experiment, given), {*given, "scaling"}
    if "lr" in given:
        if "epochs" in given:
            return experiment
        return experiment.trial(epochs=_epochs_to_watch(experiment))
    if "scaling" not in given:
        scaling = tuning.may_use(experiment, tuning.scaling_needed(experiment))
        experiment = experiment.trial(scaling=scaling)
    experiment = experiment.trial(lr=tuning.natural_rate(experiment))
    if "weight_decay" not in given:
        optimum = experiment.model.reference_near(experiment.start)
        experiment = tuning.with_gentle_decay(experiment, optimum)
    search = trials.within(BUDGET, _converging(experiment, given))
    if experiment.model.exact and (found := trials.finish(search)):
        return found
    if "epochs" in given:
        return experiment
    return experiment.trial(epochs=_epochs_to_watch(experiment))


def _with_a_start(experiment: Experiment, given: Collection[str]) -> Experiment:
    """A built-in model keeps its own, as long as that leads to the best fit."""
    model = experiment.model
    is_built_in = set(experiment.start) != {1}
    if "init" not in given and (not is_built_in or model.beats(model.around(experiment.start))):
        best = tuple(model.reference.params.tolist())
        has_value = np.isfinite(model.reference.loss)
        init = next(sound_starts(model), best) if has_value else experiment.settings.init
        experiment = experiment.trial(init=init)
    check_model_start(model.fit, experiment.start)
    return experiment


def _epochs_to_watch(experiment: Experiment) -> int:
    most = max(1, STEPS_TO_WATCH // experiment.batches.per_epoch)
    if not experiment.has_squares:
        most = min(most, max(trials.affordable_epochs(experiment, BUDGET / 4), 1))
    if experiment.model.exact is None:
        return min(most, experiment.batches.epochs_for(STEPS_WITHOUT_END))
    if stability.is_predictable(experiment):
        limit = stability.rate_limit(experiment, experiment.model) or np.inf
        if experiment.settings.lr > limit and experiment.has_constant_rate:
            return experiment.batches.epochs_for(STEPS_TO_BLOW_UP)
        return _predicted_epochs(experiment, most) or most
    least = min(tuning.fewest_steps(experiment), most)
    return trials.finish(trials.epochs_to_converge(experiment, most, least, or_local=True)) or most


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
    if "epochs" in given and experiment.optimizer.search:
        return None
    if "epochs" in given:
        epochs, natural = experiment.settings.epochs, experiment.settings.lr
        rates = sorted(tuning.rates_to_try(experiment), key=lambda lr: abs(np.log(lr / natural)))
        for lr in rates[: trials.affordable_epochs(experiment, 3 * trials.TRIAL_WORK) // epochs]:
            candidate = experiment.trial(lr=lr)
            if (yield from trials.epochs_to_converge(candidate, epochs, epochs, or_local=True)):
                return candidate
        return None
    for candidate, work in _candidates(experiment, given):
        most = trials.affordable_epochs(candidate, work)
        most = max(most, min(2, trials.affordable_epochs(candidate, np.inf)))
        least = min(most, candidate.batches.epochs_for(tuning.fewest_steps(candidate)))
        most = max(tuning.epochs_before_standstill(candidate, most), least)
        if stability.has_limit(candidate) and not candidate.model.rests_on_kink:
            least = max(least, _predicted_epochs(candidate, most) or 1)
        if found := (yield from trials.epochs_to_converge(candidate, most, least, or_local=True)):
            return candidate.trial(epochs=found)
    return None


def _candidates(
    experiment: Experiment, given: Collection[str]
) -> Iterator[tuple[Experiment, float]]:
    """Ever less plain settings, each with the work that its trial may take."""
    is_plain = not experiment.optimizer.is_adaptive
    may_schedule = not {"schedule", "decay"} & set(given)
    if not methods.has_rate_to_tune(experiment):
        yield experiment, BUDGET / 2
        if "scaling" not in given:
            scaling = tuning.may_use(experiment, "whiten")
            yield _at_natural_rate(experiment, scaling=scaling), BUDGET / 3
        return
    if may_schedule and tuning.needs_falling_rate(experiment):
        if experiment.row_loss.has_kink and experiment.batches.size >= SMOOTH_ROWS:
            yield experiment, trials.TRIAL_WORK / 4
        yield from _with_falling_rates(experiment)
    if stability.is_predictable(experiment) and experiment.batches.is_full:
        yield experiment, BUDGET / 2
    work = trials.TRIAL_WORK if is_plain else trials.TRIAL_WORK / 4
    for factor in (1, 1 / 3, 3) if is_plain else (1, 3, 1 / 3, 10, 30):
        if factor == 1 or not tuning.needs_falling_rate(experiment):
            yield _faster(experiment, factor), work
    if "batch_size" not in given and not experiment.batches.is_full:
        experiment = _at_natural_rate(experiment, batch_size="full")
        yield experiment, work
    if "scaling" not in given and experiment.model.curvature.condition > 10:
        if experiment.trial(scaling="standardize").model.curvature.condition > 10:
            scaling = tuning.may_use(experiment, "whiten")
        else:
            scaling = "standardize"
        experiment = _at_natural_rate(experiment, scaling=scaling)
        yield experiment, work
    if "optimizer" not in given and not experiment.is_quadratic:
        for beta in (0.9, 0.99):  # for a valley that scaling cannot round
            with_momentum = _at_natural_rate(experiment, optimizer="nesterov", momentum=beta)
            yield with_momentum, trials.TRIAL_WORK
    if may_schedule and not experiment.is_quadratic:
        yield from _with_falling_rates(experiment)
    if may_schedule:  # noise and fixed steps die down with the rate
        for factor, decay in ((1, 0.01),) if is_plain else ((3, 0.01), (3, 0.001)):
            schedule = "inverse" if is_plain else "exponential"
            decaying = _faster(experiment, factor).trial(schedule=schedule, decay=decay)
            yield decaying, 2 * trials.TRIAL_WORK
    for factor in (1 / 10, 1 / 100):
        yield _faster(experiment, factor), trials.TRIAL_WORK


def _with_falling_rates(experiment: Experiment) -> Iterator[tuple[Experiment, float]]:
    for schedule in tuning.falling_rates(experiment):
        yield experiment.trial(**schedule), trials.TRIAL_WORK


def _faster(experiment: Experiment, factor: float) -> Experiment:
    return experiment.trial(lr=tuning.round_down(experiment.settings.lr * factor))


def _at_natural_rate(experiment: Experiment, **changes: Any) -> Experiment:
    changed = experiment.trial(**changes)
    return changed.trial(lr=tuning.natural_rate(changed))
