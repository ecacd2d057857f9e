"""Changes an experiment's settings as the window does.

The settings that the user set keep their values. Those left to gdviz, which `experiment.chosen`
names, are chosen again when the change makes them unsuitable.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.advice import work
from gdviz.advice.defaults import SCHEDULE_SETTINGS, choose_defaults, create, may_tune_rate
from gdviz.advice.facts import Facts
from gdviz.advice.search import Goal
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.choices import with_constants
from gdviz.engine.experiment.experiment import Experiment

# The settings that select the method of descent.
METHOD = frozenset({"optimizer", "momentum", "line_search", "hessian"})
# Settings that mean the same whatever the optimiser.
METHOD_INDEPENDENT = ("gradient", "dx", "seed")
# Settings that keep their value when the data set or function changes, if the user set them.
# They say how to descend, not what to descend.
KEPT_FOR_NEW_DATA = (
    *with_constants("optimizer"),
    *with_constants("line_search"),
    *METHOD_INDEPENDENT,
)
# While the slider of one of these is dragged, no default is chosen again, so that the user sees the
# effect of that setting alone.
KEEP_THE_RATE = {"noise", "batch_size"}


def change(experiment: Experiment, /, **changes: Any) -> Experiment:
    """Apply these settings, and choose the defaults again if that changes the problem."""
    given = configure.without_none(changes)
    if is_new_subject(experiment, given):
        with experiment.cache.in_use():
            return create(**_kept_for_new_data(experiment, given) | given)
    return update_defaults(experiment, configure.change(experiment, **given))


def is_new_subject(experiment: Experiment, given: dict[str, Any]) -> bool:
    """Whether these settings name another data set or function."""
    old = experiment.settings
    return any(
        given.get(name) not in (None, getattr(old, name)) for name in ("dataset", "function")
    )


def needs_new_defaults(old: Experiment, new: Experiment) -> bool:
    """Whether the chosen settings may no longer suit, so that `update_defaults` has slow work."""
    is_new_scaling = "scaling" in new.chosen and new.scaling_changes_the_fit and not old.has_penalty
    has_open_constant = any(
        c.default_from_errors and c.name in new.chosen for c in new.settings.constants("loss")
    )
    is_new_model = old.settings.model != new.settings.model
    has_choice = may_tune_rate(new) or "epochs" in new.chosen or has_open_constant
    is_new = _problem_key(old) != _problem_key(new) or old.batches.size != new.batches.size
    return is_new and bool(has_choice or is_new_scaling or is_new_model)


def update_defaults(old: Experiment, new: Experiment) -> Experiment:
    """Return `new` with its defaults chosen again, if the change from `old` calls for that.

    If only the batch size changed, or the loss between half MSE and MSE, the defaults are kept for
    as long as the run converges. The point of such a change is to see its effect at the same rate.
    """
    if not needs_new_defaults(old, new):
        return new
    is_doubled = {old.settings.loss, new.settings.loss} == {"half-mse", "mse"}
    undoubled = new.with_settings(loss=old.settings.loss) if is_doubled else new
    is_same_problem = _problem_key(old) == _problem_key(undoubled)
    # SVRG is a last resort, which the new batches may not need.
    if is_same_problem and (not may_tune_rate(new) or (not new.svrg_interval and converges(new))):
        return new
    return choose_again(new)


def choose_again(experiment: Experiment, as_if_penalised: bool = False) -> Experiment:
    """Discard the values that gdviz chose, and choose as it would for a new experiment.

    `as_if_penalised` chooses as for a fit with a penalty, so that it can be compared with one.
    """
    s = experiment.settings
    chosen = experiment.chosen
    # A function's start and domain frame the picture, which must not jump.
    kept = {"init", "domain"} if s.function else {"init"}
    if s.dataset is None:  # edited points keep the batches of the data that they came from
        kept.add("batch_size")
    if not may_tune_rate(experiment):  # the user set the rate to suit these settings
        kept |= SCHEDULE_SETTINGS | {"batch_size", "svrg"}
        if "optimizer" in chosen:
            kept |= METHOD
        is_penalised = experiment.scaling_changes_the_fit or as_if_penalised
        if is_penalised and "scaling" in chosen and s.scaling not in ("none", "center"):
            experiment = configure.rescaled(experiment, "center", keeps_line="init" in chosen)
        kept.add("scaling")
    plain = configure.reset(experiment, chosen - kept)
    if s.function:
        plain = replace(plain, chosen=chosen - kept)
    return replace(choose_defaults(plain, as_if_penalised), chosen=chosen)


def step_of_arrival(experiment: Experiment) -> int | None:
    """Return the step at which the run settles at an optimum.

    Returns None if it does not settle, or would take too long to compute.
    """
    if experiment.settings.epochs > work.affordable_epochs(experiment, work.budget_for(experiment)):
        return None
    with np.errstate(all="ignore"):
        facts = Facts.of(experiment)
        return facts.arrived_at if Goal().is_met(facts) else None


def converges(experiment: Experiment) -> bool:
    """Whether the run settles at an optimum. One that is too long to try counts as not."""
    return step_of_arrival(experiment) is not None


def _problem_key(experiment: Experiment) -> tuple[object, ...]:
    """Return a key that is equal for experiments with the same loss surface and method."""
    s = experiment.settings
    return experiment.surface_key, s.optimizer, s.line_search, s.hessian, s.matters("lr")


def _kept_for_new_data(experiment: Experiment, given: dict[str, Any]) -> dict[str, Any]:
    """Return the user's settings that carry over to the new data set or function in `given`."""
    s = experiment.settings
    names = [
        name for name in KEPT_FOR_NEW_DATA if s.matters(name) and name not in experiment.chosen
    ]
    if "optimizer" in given or (s.optimizer == "proximal" and "function" in given):
        names = [name for name in names if name in METHOD_INDEPENDENT]
    kept = {name: getattr(s, name) for name in names}
    return {name: kept[name] for name in kept.keys() - configure.ineffective_settings(kept | given)}


def with_fix(experiment: Experiment, fix: dict[str, Any]) -> Experiment:
    """Apply a fix. Any rate or epochs that it sets count as chosen by gdviz, not by the user."""
    fixed = configure.change(experiment, **fix)
    kept = {
        name
        for name in experiment.chosen
        if getattr(fixed.settings, name) == getattr(experiment.settings, name)
    }
    chosen = fixed.chosen | kept | (fix.keys() & {"lr", "epochs"})
    if fixed.scaling_changes_the_fit and not experiment.has_penalty:
        chosen -= {"scaling"}  # it is now part of the problem
    return replace(fixed, chosen=chosen)
