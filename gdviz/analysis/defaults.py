"""Chooses the training settings that were left out, so that the run settles."""

from collections.abc import Collection

from gdviz.analysis import samples, trials
from gdviz.analysis.fits.defaults import suit_fit
from gdviz.analysis.functions.defaults import suit_function
from gdviz.analysis.status import has_converged
from gdviz.analysis.trends import without_autograd
from gdviz.engine.experiment.configure import with_its_period
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.schedules import SCHEDULES

COSTLY_EPOCH = 40_000  # work


def suit(experiment: Experiment, given: Collection[str]) -> Experiment:
    if experiment.settings.line_search == "exact":
        given = {*given, "schedule"}
    is_costly = experiment.batches.per_epoch * trials.work_per_step(experiment) > COSTLY_EPOCH
    if is_costly and not {"lr", "epochs", "batch_size"} & set(given):
        experiment = experiment.trial(batch_size="full")
    sample = None if {"lr", "epochs"} <= set(given) else samples.stand_in(experiment)
    if sample is None:
        return _with_its_schedule(experiment, given)
    suited = _with_its_schedule(sample, given)
    if not {"lr", "epochs"} & set(given):
        suited = samples.hurried(suited)
    if "epochs" not in given:
        suited = samples.with_margin(suited)
    return samples.on_all_rows(suited, experiment)


def _with_its_schedule(experiment: Experiment, given: Collection[str]) -> Experiment:
    s = experiment.settings
    if not SCHEDULES[s.schedule].periods or {"period", "epochs"} & set(given):
        return _suited(experiment, given)
    # The period follows the epochs, so those are found without it, and then stretched.
    steady = _suited(experiment.trial(schedule="constant"), {*given, "schedule"})
    most = max(trials.affordable_epochs(steady, trials.TRIAL_WORK), steady.settings.epochs)
    stretched = dict.fromkeys(min(n * steady.settings.epochs, most) for n in (2, 3, 5, 10))
    longer = [
        with_its_period(steady.trial(schedule=s.schedule, epochs=n), given) for n in stretched
    ]
    for each in longer:
        if has_converged(Run.of(without_autograd(each)), or_local=True):
            return each
    return longer[0]


def _suited(experiment: Experiment, given: Collection[str]) -> Experiment:
    return (suit_fit if experiment.has_rows else suit_function)(experiment, given)
