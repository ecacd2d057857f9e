"""The ready-made comparisons that the window offers, and where each applies."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from gdviz.advice import rates, work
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

# The "too small" rate is the right one divided by this, or by its square or cube if need be.
RATE_RATIO = 25
# An unsteady run has plainly failed if more than this share of the way down is still to go.
FAILED_SHARE_TO_GO = 0.1
# The search for a "too large" rate starts at a multiple of the stability limit or, if there is no
# limit, of the right rate. It then tries so many rates, each a fixed factor above the last.
ABOVE_LIMIT = 1.08
ABOVE_RIGHT_RATE = 2.2
RATE_GROWTH = 3
RATES_TO_TRY = 8
BUDGET_DIVISOR = 10  # each of those runs gets the budget for a search divided by this
# When batch sizes are compared, the rate is capped at about this multiple of the natural rate for
# single rows, and the epochs so that the single-row run takes about this many steps.
SINGLE_ROW_RATE_FACTOR = 10
MAX_SINGLE_ROW_STEPS = 50_000
MINI_BATCH_SIZE = 10


def _to_be_tuned(experiment: Experiment, changes: dict[str, Any], tuned: set[str]) -> Experiment:
    """Apply these changes, and mark the `tuned` settings as left to gdviz."""
    changed = configure.change(experiment, **changes)
    chosen = changed.chosen | tuned
    if "lr" not in experiment.chosen:  # the user set the rate, so the scaling stays as it is
        chosen -= {"scaling"}
    return replace(changed, chosen=chosen)


def three_rates(experiment: Experiment) -> Study:
    """Compare a rate that is too small, one that is right and one that is too large.

    The runs use full batches and no line search, so that the rate is the only thing to see.
    """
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
    too_large = _too_large_rate(right)
    if too_large is None and right.settings.optimizer != "sgd":  # it settles at any rate
        return three_rates(configure.change(experiment, optimizer="sgd"))
    lrs = (_too_small_rate(right), right.settings.lr, too_large or RATE_RATIO * right.settings.lr)
    return Study(tuple(configure.change(right, lr=lr) for lr in lrs), focus=1)


def _too_small_rate(right: Experiment) -> float:
    """Find a rate well below the right one, if possible one too slow to converge in time."""
    lower = [rates.round_down(right.settings.lr / RATE_RATIO**power) for power in (1, 2, 3)]
    return next((lr for lr in lower if not converges(right.with_settings(lr=lr))), lower[0])


def _too_large_rate(right: Experiment) -> float | None:
    """Find the lowest rate that plainly fails, searching upwards from any stability limit.

    If none plainly fails, returns the highest that overshoots without converging, or else None.
    """
    affordable = work.affordable_epochs(right, work.budget_for(right) / BUDGET_DIVISOR)
    short = right.with_settings(epochs=min(right.settings.epochs, affordable))
    with np.errstate(all="ignore"):
        limit = Facts.of(short.with_settings(epochs=1)).limit
        first = ABOVE_LIMIT * limit if limit < np.inf else ABOVE_RIGHT_RATE * right.settings.lr
        overshooting = None
        for lr in (significant(first * RATE_GROWTH**power, 2) for power in range(RATES_TO_TRY)):
            facts = Facts.of(short.with_settings(lr=lr))
            if facts.is_worse or (facts.is_restless and facts.share_to_go > FAILED_SHARE_TO_GO):
                return lr
            if (
                facts.is_restless
                and facts.rest is None
                and not converges(right.with_settings(lr=lr))
            ):
                overshooting = lr
    return overshooting


def three_batches(experiment: Experiment) -> Study:
    """Compare full batches, mini-batches and single rows.

    The runs share a rate and a number of epochs, so that the batch size is the only thing to see.
    """
    if experiment.svrg_interval:
        experiment = shared_defaults.without_noise_reduction(experiment)
    s, rows = experiment.settings, experiment.batches.rows
    single_row_rate = rates.natural_rate(experiment.with_settings(batch_size=1))
    lr = min(s.lr, rates.round_down(SINGLE_ROW_RATE_FACTOR * single_row_rate))
    epochs = max(1, min(s.epochs, MAX_SINGLE_ROW_STEPS // rows))
    base = configure.change(experiment, lr=lr, epochs=epochs)
    sizes = ["full", min(MINI_BATCH_SIZE, ceil(rows / 2)), 1]
    return Study(tuple(configure.change(base, batch_size=size) for size in sizes), focus=1)


def all_optimizers(experiment: Experiment) -> Study:
    """Compare the classic optimisers, the current one and, with full batches and room, BFGS.

    Rules of the current one's family share its rate, unless it has a customary rate of its own. To
    another family a rate means something else, so the other rules each get their natural rate.
    """
    current = experiment.settings.optimizer
    wanted = {name for name, optimizer in OPTIMIZERS.items() if optimizer.is_classic} | {current}
    if experiment.batches.is_full and len(wanted) < limits.COMPARED_RUNS:
        wanted.add("bfgs")
    # The epochs that were chosen for a second-order method are too few for the other rules.
    if experiment.optimizer.family is Family.CURVATURE and "epochs" in experiment.chosen:
        epochs = change(experiment, optimizer="sgd", line_search="none").settings.epochs
        experiment = configure.change(experiment, epochs=max(epochs, experiment.settings.epochs))
    names = [name for name in OPTIMIZERS if name in wanted]
    runs = []
    for name in names:
        run = configure.change(experiment, optimizer=name)
        is_same_family = run.optimizer.family is experiment.optimizer.family
        keeps_rate = name == current or (is_same_family and not experiment.optimizer.usual_rate)
        runs.append(run if keeps_rate else configure.change(run, lr=rates.natural_rate(run)))
    return Study(tuple(runs), names.index(current))


def three_losses(experiment: Experiment) -> Study:
    """Compare squared, Huber and absolute error.

    The runs use full batches and each has a rate that suits it, so that only the losses differ.
    """
    plain = {"batch_size": "full"} | configure.CONSTANT_RATE
    base = _to_be_tuned(experiment, plain, {"lr", "epochs", "schedule", "decay"})
    runs = [
        choose_again(configure.change(base, loss=loss)) for loss in ("half-mse", "huber", "mae")
    ]
    return Study(tuple(shared_defaults.shared(runs, {"loss"})))


# Each comparison's title, and the function that builds its study from the current experiment.
COMPARISONS = {
    "rates": (N_("Too small, right, too large"), three_rates),
    "batches": (N_("Full batch, mini-batch, single row"), three_batches),
    "optimizers": (N_("All optimisers"), all_optimizers),
    "losses": (N_("Squared, Huber, absolute error"), three_losses),
}


def applies(name: str, experiment: Experiment) -> bool:
    """Whether the comparison with this name can be made for the experiment."""
    if name == "losses":
        return experiment.has_rows and not experiment.has_classes and experiment.shape[0] > 0
    return experiment.has_rows or name != "batches"
