"""The ready-made comparisons that the window offers, and where each applies."""

from dataclasses import replace
from math import ceil

import numpy as np

from gdviz.advice import stability
from gdviz.analysis import starting, trials, tuning
from gdviz.analysis.defaults import suit
from gdviz.engine import limits
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.parts import OPTIMIZERS
from gdviz.engine.rounding import significant
from gdviz.i18n import N_
from gdviz.session.study import Study, compare


def three_rates(experiment: Experiment) -> Study:
    """With full batches, so that the rate is the only thing to see."""
    if not experiment.batches.is_full:
        experiment = starting.change(experiment, batch_size="full")
    right = tuning.natural_rate(experiment)
    too_large = tuning.round_down(30 * right)
    if experiment.has_rows:
        limit = stability.rate_limit(experiment, experiment.model)
        if limit and np.isfinite(limit):
            too_large = significant(1.08 * limit, 2)
    most = trials.affordable_epochs(experiment, trials.TRIAL_WORK / 4)
    epochs = trials.finish(trials.epochs_to_converge(experiment.trial(lr=right), most, least=30))
    rates = [tuning.round_down(right / 25), right, too_large]
    return replace(compare(starting.change(experiment, epochs=epochs), {"lr": rates}), focus=1)


def three_batches(experiment: Experiment) -> Study:
    s, rows = experiment.settings, experiment.batches.rows
    single = experiment.trial(batch_size=1)
    lr = min(s.lr, tuning.round_down(10 * tuning.natural_rate(single)))
    base = starting.change(experiment, lr=lr, epochs=max(1, min(s.epochs, 50_000 // rows)))
    return replace(compare(base, {"batch_size": ["full", min(10, ceil(rows / 2)), 1]}), focus=1)


def all_optimizers(experiment: Experiment) -> Study:
    """Rules of one family share a rate. To another family a rate means something else."""
    current = experiment.settings.optimizer
    wanted = {name for name, optimizer in OPTIMIZERS.items() if optimizer.is_classic} | {current}
    if experiment.batches.is_full and len(wanted) < limits.COMPARED_RUNS:
        wanted.add("bfgs")
    if experiment.optimizer.search and "epochs" in experiment.chosen:  # too few for the others
        epochs = starting.change(experiment, optimizer="sgd", line_search="none").settings.epochs
        experiment = configure.change(experiment, epochs=max(epochs, experiment.settings.epochs))
    names, runs = [name for name in OPTIMIZERS if name in wanted], []
    for name in names:
        run = configure.change(experiment, optimizer=name)
        is_same_family = run.optimizer.family is experiment.optimizer.family
        keeps_rate = name == current or (is_same_family and not experiment.optimizer.usual_rate)
        runs.append(run if keeps_rate else configure.change(run, lr=tuning.natural_rate(run)))
    return Study(tuple(runs), names.index(current))


def three_losses(experiment: Experiment) -> Study:
    """With full batches, and each at a rate that suits it, so that only the losses differ."""
    kept = {"batch_size", "init", "optimizer", "scaling"}
    base = configure.change(experiment, batch_size="full", schedule="constant", epochs=1)
    runs = [suit(configure.change(base, loss=loss), kept) for loss in ("half-mse", "huber", "mae")]
    epochs = max(run.settings.epochs for run in runs)
    runs = [starting.change(run, epochs=epochs) for run in runs]
    suited = {"lr", "epochs", "schedule", "decay"}  # so that the labels leave them out
    return Study(tuple(replace(run, chosen=run.chosen | suited) for run in runs))


COMPARISONS = {
    "rates": (N_("Too small, right, too large"), three_rates),
    "batches": (N_("Full batch, mini-batch, single row"), three_batches),
    "optimizers": (N_("All optimisers"), all_optimizers),
    "losses": (N_("Squared, Huber, absolute error"), three_losses),
}


def applies(name: str, experiment: Experiment) -> bool:
    if name == "losses":
        return experiment.has_rows and not experiment.has_classes and experiment.shape[0] > 0
    return experiment.has_rows or name != "batches"
