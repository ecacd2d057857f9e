"""The ready-made comparisons that the window offers, and where each applies."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from gdviz.advice import cost, rates
from gdviz.advice.facts import Facts
from gdviz.engine import limits
from gdviz.engine.declarations import Family
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.choices import OPTIMIZERS
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import significant
from gdviz.i18n import N_
from gdviz.session import shared_defaults
from gdviz.session.changes import change, choose_again, converges
from gdviz.session.study import Study

TOO_SMALL = 25  # times below the rate that is right
FAR_OFF = 0.1  # the share of the way that a rate which is too large leaves to go


def _to_be_tuned(experiment: Experiment, changes: dict[str, Any], tuned: set[str]) -> Experiment:
    """The experiment with these changes, and with the `tuned` settings left to gdviz."""
    changed = configure.change(experiment, **changes)
    chosen = changed.chosen | tuned
    if "lr" not in experiment.chosen:  # the user's view of the features stays
        chosen -= {"scaling"}
    return replace(changed, chosen=chosen)


def three_rates(experiment: Experiment) -> Study:
    """With full batches and no line search, so that the rate is the only thing to see."""
    plain: dict[str, Any] = dict(configure.CONSTANT_RATE)
    if experiment.has_rows:
        plain["batch_size"] = "full"
    if experiment.searches:
        plain |= {"optimizer": "sgd", "line_search": "none"}
    base = _to_be_tuned(experiment, plain, {"lr", "epochs"})
    right = choose_again(base)
    if not converges(right):  # at a kink, no constant rate may do
        right = choose_again(replace(base, chosen=base.chosen | {"schedule", "decay"}))
    right = configure.change(right, epochs=right.settings.epochs)
    too_large = _too_large(right)
    if too_large is None and right.settings.optimizer != "sgd":  # it settles at any rate
        return three_rates(configure.change(experiment, optimizer="sgd"))
    each = (_too_small(right), right.settings.lr, too_large or TOO_SMALL * right.settings.lr)
    return Study(tuple(configure.change(right, lr=lr) for lr in each), focus=1)


def _too_small(right: Experiment) -> float:
    lower = [rates.round_down(right.settings.lr / TOO_SMALL**power) for power in (1, 2, 3)]
    return next((lr for lr in lower if not converges(right.with_settings(lr=lr))), lower[0])


def _too_large(right: Experiment) -> float | None:
    """The first rate that plainly fails, from just above any limit, or else one that overshoots."""
    affordable = cost.affordable_epochs(right, cost.budget_for(right) / 10)
    short = right.with_settings(epochs=min(right.settings.epochs, affordable))
    with np.errstate(all="ignore"):
        limit = Facts.of(short.with_settings(epochs=1)).limit
        first = 1.08 * limit if limit < np.inf else 2.2 * right.settings.lr
        overshooting = None
        for lr in (significant(first * 3**power, 2) for power in range(8)):
            facts = Facts.of(short.with_settings(lr=lr))
            if facts.is_worse or (facts.is_restless and facts.share_to_go > FAR_OFF):
                return lr
            if (
                facts.is_restless
                and facts.rest is None
                and not converges(right.with_settings(lr=lr))
            ):
                overshooting = lr
    return overshooting


def three_batches(experiment: Experiment) -> Study:
    """At one rate and with as many epochs, so that the batch size is the only thing to see."""
    experiment = (
        shared_defaults.with_plain_noise(experiment) if experiment.svrg_interval else experiment
    )
    s, rows = experiment.settings, experiment.batches.rows
    lr = min(
        s.lr, rates.round_down(10 * rates.natural_rate(experiment.with_settings(batch_size=1)))
    )
    base = configure.change(experiment, lr=lr, epochs=max(1, min(s.epochs, 50_000 // rows)))
    sizes = ["full", min(10, ceil(rows / 2)), 1]
    return Study(tuple(configure.change(base, batch_size=size) for size in sizes), focus=1)


def all_optimizers(experiment: Experiment) -> Study:
    """Rules of one family share a rate. To another family a rate means something else."""
    current = experiment.settings.optimizer
    wanted = {name for name, optimizer in OPTIMIZERS.items() if optimizer.is_classic} | {current}
    if experiment.batches.is_full and len(wanted) < limits.COMPARED_RUNS:
        wanted.add("bfgs")
    if (
        experiment.optimizer.family is Family.CURVATURE and "epochs" in experiment.chosen
    ):  # too few for the others
        epochs = change(experiment, optimizer="sgd", line_search="none").settings.epochs
        experiment = configure.change(experiment, epochs=max(epochs, experiment.settings.epochs))
    names, runs = [name for name in OPTIMIZERS if name in wanted], []
    for name in names:
        run = configure.change(experiment, optimizer=name)
        is_same_family = run.optimizer.family is experiment.optimizer.family
        keeps_rate = name == current or (is_same_family and not experiment.optimizer.usual_rate)
        runs.append(run if keeps_rate else configure.change(run, lr=rates.natural_rate(run)))
    return Study(tuple(runs), names.index(current))


def three_losses(experiment: Experiment) -> Study:
    """With full batches, and each at a rate that suits it, so that only the losses differ."""
    plain = {"batch_size": "full"} | configure.CONSTANT_RATE
    base = _to_be_tuned(experiment, plain, {"lr", "epochs", "schedule", "decay"})
    runs = [
        choose_again(configure.change(base, loss=loss)) for loss in ("half-mse", "huber", "mae")
    ]
    return Study(tuple(shared_defaults.shared(runs, "loss")))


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
