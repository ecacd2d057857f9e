"""The fix for a run that has not converged: a change of settings that has been tried, and works."""

from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.advice import work
from gdviz.advice.causes import CAUSES
from gdviz.advice.defaults import HOPELESS_CONDITION, choose_defaults, may_tune_rate
from gdviz.advice.facts import Facts
from gdviz.advice.remedies import REMEDIES, TUNING
from gdviz.advice.search import Goal, search
from gdviz.advice.starts import with_domain_holding
from gdviz.advice.valley import condition, valley_of
from gdviz.engine.experiment import configure, named_start
from gdviz.engine.experiment.choices import TRANSFORM_SETTINGS
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.progress import Task

Fix = dict[str, Any]  # the settings to change, by name

# Where gdviz chose the rate it has had a search already, so only other changes are left to try.
SHARE_AFTER_A_SEARCH = 0.25  # the share of the usual budget that a fix then gets
BUDGET_FACTOR = 1.5  # otherwise, a fix gets this many times the usual budget


def find_fix(run: Run, cause: str | None) -> Task[Fix | None]:
    """Searches for settings with which the run converges, and returns those to change or None.

    `cause` is the run's key in CAUSES, if it has one. The task yields the share of its budget that
    is spent.
    """
    yield 0.0
    experiment = run.experiment
    budget = BUDGET_FACTOR * work.budget_for(experiment)
    spent = 0.0
    remedies = [*REMEDIES]
    if "epochs" in experiment.chosen and may_tune_rate(experiment):
        budget = SHARE_AFTER_A_SEARCH * work.budget_for(experiment)
        remedies = [remedy for remedy in REMEDIES if remedy not in TUNING]
    if (
        _may_start_afresh(experiment)
        and condition(experiment.with_settings(scaling="standardize")) > HOPELESS_CONDITION
    ):
        budget /= 4  # small changes will hardly help, and starting afresh comes next
    if not experiment.has_rows and valley_of(experiment) is None:
        budget /= 8  # the way down has no end, so only an early remedy such as a start can help
    if cause and CAUSES[cause].remedy in TUNING:  # it is known to help, and changes little
        remedies.insert(0, CAUSES[cause].remedy)
    first = work.run_for_candidates(run)
    is_sampled = first is not run
    # Any setting may change. This run's length was fixed, so a longer one is a new candidate.
    as_it_ran = replace(first.experiment, chosen=frozenset(SPECS) - {"epochs"})
    goal = Goal(
        accepts_local=False,
        preferred_epochs=0 if "epochs" in experiment.chosen else run.settings.epochs,
        shows_finish=not is_sampled,
    )
    facts = Facts(replace(first, experiment=as_it_ran))
    searching = search(facts, frozenset(SPECS), goal, budget, remedies)
    while True:
        try:
            with np.errstate(all="ignore"):
                spent += next(searching)
        except StopIteration as done:
            closest = done.value
            break
        yield min(spent / budget, 1.0)
    if not goal.is_met(closest) and _may_start_afresh(experiment):
        closest = _with_default_settings(first.experiment)
    if closest is facts or not goal.is_met(closest):
        return None
    fixed = closest.experiment
    if experiment.without_autograd().settings.gradient == fixed.settings.gradient:
        fixed = fixed.with_settings(gradient=run.settings.gradient)
    if is_sampled:
        fixed = work.on_all_rows(fixed, experiment)
        with np.errstate(all="ignore"):
            if not goal.is_met(Facts.of(fixed)):
                return None
    return _as_fix(experiment, fixed)


def _may_start_afresh(experiment: Experiment) -> bool:
    """Whether the experiment is a typed model whose start, rate or optimiser the user set.

    From some starts no tuning arrives, so all of gdviz's defaults are then tried instead.
    """
    return bool(experiment.settings.model) and not experiment.chosen >= {"init", "lr", "optimizer"}


@np.errstate(all="ignore")
def _with_default_settings(experiment: Experiment) -> Facts:
    """Runs the experiment with gdviz's defaults in place of the user's settings."""
    everything = frozenset(configure.CHOOSABLE) - {"delta"}
    plain = replace(configure.reset(experiment, everything), chosen=everything)
    return Facts.of(choose_defaults(plain.with_settings(**configure.CONSTANT_RATE)))


def _would_change_domain(experiment: Experiment) -> bool:
    """Whether a typed function would get another domain if its domain were chosen again."""
    if experiment.settings.function in (None, *FUNCTIONS):
        return False
    usual, valley = configure.reset(experiment, ["domain"]), valley_of(experiment)
    return with_domain_holding(usual, valley.optimum if valley else None) != experiment


@np.errstate(all="ignore")
def _as_fix(experiment: Experiment, fixed: Experiment) -> Fix:
    """Returns the settings that, added to the user's own, give the fixed experiment."""
    old, new = experiment.settings, fixed.settings
    names = {name for name, value in new if value != getattr(old, name)}
    # With a rate given gdviz chooses nothing, so what it chose before must now be said.
    unchosen = configure.reset(experiment, experiment.chosen).settings
    names |= {name for name in experiment.chosen if getattr(new, name) != getattr(unchosen, name)}
    names |= experiment.chosen & {"lr", "epochs"}
    if not new.matters("lr") and "scaling" in experiment.chosen:
        names.add("scaling")
    names.discard("domain")
    if "init" in names and "domain" in experiment.chosen and _would_change_domain(fixed):
        names.add("domain")
    if new.matters("period") and "epochs" in names:
        names.add("period")  # it would follow the epochs
    if (
        fixed.optimizer.family is not experiment.optimizer.family
        and "batch_size" in experiment.chosen
    ):
        names.add("batch_size")  # its default follows the method
    values = new.as_used()
    fix = {name: value for name, value in values.items() if name in names and new.matters(name)}
    if "init" in fix:
        fix["init"] = named_start.format_start(fixed, fix["init"])
    for name in (name for name, spec in SPECS.items() if not spec.is_kept and name != "dx"):
        if name in TRANSFORM_SETTINGS and old.is_default(name):  # it was never switched on
            continue
        if old.matters(name) and not new.matters(name) and name not in experiment.chosen:
            fix[name] = configure.unused_value(name)  # or else the user's value would be refused
    return fix
