"""What to try for a fit that has not converged, the least change first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gdviz.analysis import methods, trials, tuning
from gdviz.analysis.fits.typed_starts import sound_starts
from gdviz.analysis.methods import BFGS, PLAIN_DESCENT
from gdviz.analysis.trials import Search
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model
from gdviz.errors import InputError

WANTS_EPOCHS = ("few-epochs", "settling", "swings", "not-there", "warming-up")
PLAINEST = configure.CONSTANT_RATE | {"batch_size": "full", "gradient": "exact"}

HOPELESS = 1e5  # a condition number that gradient steps would not overcome within the budget
TRIAL_WORK = trials.TRIAL_WORK / 3


def plans(run: Run, objective: Model, cause: str) -> Iterator[Search[Experiment]]:
    experiment, tried = run.experiment, []
    is_astray = objective.beats(objective.around(run.path[0 if run.ending != "complete" else -1]))
    if is_astray and (start := next(sound_starts(objective), None)):
        experiment = experiment.trial(init=start)
    if experiment.settings.rate_from and cause not in WANTS_EPOCHS:
        experiment = experiment.trial(rate_from=())  # these would stand for whatever rate is tried
    scaling = experiment.settings.scaling  # under a penalty, another would be another problem
    is_scale_free = methods.is_bare_newton(experiment) and cause != "singular"
    if not (experiment.has_penalty or is_scale_free):
        scaling = tuning.scaling_needed(experiment)
        if scaling == "none" and len(objective.reference.free) and not experiment.formula:
            scaling = "standardize"
    has_optimum = objective.exact is not None
    ideas = _changes(experiment, cause) if has_optimum else _with_an_optimum(experiment, scaling)
    for changes in ideas:
        try:
            # One epoch keeps the change within the limits; tuning sets them again.
            changed = configure.change(experiment.trial(epochs=1), **{"scaling": scaling} | changes)
        except InputError:
            continue
        if changed not in tried:
            tried.append(changed)
            keep_rate = (
                changed.surface_key == experiment.surface_key
                and changed.optimizer.family is experiment.optimizer.family
            )
            changed = changed.trial(epochs=experiment.settings.epochs)
            if tuning.needs_falling_rate(changed):
                yield _settled_on_kink(changed)
            else:
                yield _tuned(changed, keep_rate, cause)


def _with_an_optimum(experiment: Experiment, scaling: str) -> Iterator[dict[str, Any]]:
    """A small penalty stops the weights from growing."""
    if not experiment.model.fit.y_variance:
        return
    small = {"l2": 0.01, "scaling": "standardize" if scaling == "whiten" else scaling}
    yield small
    yield small | {"scaling": "standardize"}
    yield small | {"scaling": "standardize"} | PLAIN_DESCENT | PLAINEST


def _settled_on_kink(experiment: Experiment) -> Search[Experiment]:
    for schedule in tuning.falling_rates(experiment):
        candidate = experiment.trial(**schedule)
        affordable = trials.affordable_epochs(candidate, 2 * TRIAL_WORK)
        most = tuning.epochs_before_standstill(candidate, affordable)
        if epochs := (yield from trials.epochs_to_converge(candidate, most, nearby=True)):
            return candidate.trial(epochs=epochs)
    return None


def _changes(experiment: Experiment, cause: str) -> Iterator[dict[str, Any]]:
    """Ever larger changes beside rate and epochs. The last makes a round bowl of any fit."""
    is_stuck_with_scaling = experiment.has_penalty or experiment.formula
    is_hopeless = is_stuck_with_scaling and experiment.model.curvature.condition > HOPELESS
    if is_hopeless and not methods.aims(experiment) and not experiment.row_loss.has_kink:
        yield PLAINEST | BFGS
    if cause.startswith("difference"):
        yield {"dx": 1e-6}
    elif cause == "decayed":
        yield configure.CONSTANT_RATE
    elif cause == "weight-decay":
        yield {"weight_decay": 0.0}
    elif cause == "batch-noise-aimed":
        yield {"batch_size": "full"}
    elif cause in ("singular", "stalled", "failed-search") and experiment.model.rests_on_kink:
        yield _for_a_kink(experiment)
    elif cause == "singular":
        yield BFGS
    elif methods.is_bare_newton(experiment) and not experiment.is_quadratic:
        yield {"line_search": "backtracking"}
    else:
        yield {}
    changes: dict[str, Any] = {}
    for name, value in PLAINEST.items():
        changes[name] = value
        yield dict(changes)
    if is_stuck_with_scaling:
        # No scaling may round its valley, but curvature or momentum speeds along it.
        yield changes | _for_a_kink(experiment)
        yield changes | BFGS
        for beta in (0.9, 0.99):
            yield changes | PLAIN_DESCENT | {"optimizer": "nesterov", "momentum": beta}
        return
    if experiment.settings.scaling != "whiten" and tuning.scaling_needed(experiment) != "whiten":
        changes["scaling"] = tuning.scaling_needed(experiment.trial(scaling="standardize"))
        yield dict(changes)
    yield changes | PLAIN_DESCENT
    yield changes | PLAIN_DESCENT | {"scaling": "whiten"}


def _for_a_kink(experiment: Experiment) -> dict[str, Any]:
    """A proximal step rests on the kinks of L1. At others, plain steps with a falling rate do."""
    if experiment.settings.l1 and not experiment.row_loss.has_kink:
        return PLAIN_DESCENT | {"optimizer": "proximal"}
    return PLAIN_DESCENT


def _tuned(experiment: Experiment, keep_rate: bool, cause: str) -> Search[Experiment]:
    for lr, least, most in _attempts(experiment, keep_rate, cause):
        candidate = experiment.trial(lr=lr)
        if epochs := (yield from trials.epochs_to_converge(candidate, most, least, nearby=True)):
            return candidate.trial(epochs=epochs)
    return None


def _attempts(
    experiment: Experiment, keep_rate: bool, cause: str
) -> Iterator[tuple[float, int, int]]:
    """Rates, each with its least and most epochs: a new rate or new epochs, and then both."""
    s, natural = experiment.settings, tuning.natural_rate(experiment)
    # The least change first; but where the rate was wild or meant for other units, a sound one.
    aim = s.lr if keep_rate and natural / 5 < s.lr < 30 * natural else natural
    rates = sorted(tuning.rates_to_try(experiment), key=lambda lr: abs(np.log(lr) - np.log(aim)))
    most = trials.affordable_epochs(experiment, TRIAL_WORK)
    least = s.epochs if s.epochs < most else 1
    if not methods.has_rate_to_tune(experiment):
        is_sound = keep_rate and tuning.sound_rate(experiment) / 5 < s.lr <= natural
        yield s.lr if is_sound or not s.matters("lr") else natural, least, most
        return
    if keep_rate and cause in WANTS_EPOCHS:
        yield s.lr, least, most
    if s.epochs <= trials.affordable_epochs(experiment, np.inf):
        affordable = int(5 * TRIAL_WORK / (experiment.steps * trials.work_per_step(experiment)))
        for lr in ([s.lr, *rates] if keep_rate else rates)[:affordable]:
            yield lr, s.epochs, s.epochs
    if keep_rate and cause not in (*WANTS_EPOCHS, "small-rate") and s.lr <= max(rates):
        yield s.lr, least, most
    smaller = map(tuning.round_down, (natural / 5, natural / 30))
    for lr in dict.fromkeys((natural, max(rates), *smaller)):
        yield lr, least, most
