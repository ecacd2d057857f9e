"""Chooses the settings that the user left out, so that the run converges and is worth watching."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from gdviz.advice import cost, rates, remedies, starts
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import Facts, is_bare_newton, is_newton_like
from gdviz.advice.search import Goal, has_open_length, search, try_out
from gdviz.advice.valley import THIN, condition, valley_of
from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.declarations import Family
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.validation import check_model_start
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.progress import finish

COSTLY_EPOCH = 300_000  # work; small batches then give way to full ones
WORTH_KEEPING = 50_000  # work
# How many steps a run gets if it is not going to converge.
STEPS_TO_BLOW_UP, STEPS_TO_BOUNCE, STEPS_TO_CRAWL = 50, 500, 2000
FIRST_STEPS = 100  # where a trial cannot find the length, since a schedule's period follows it
HOPELESS = 1e6  # a condition number that gradient steps would not overcome, so little is tried
# A typed model's steps cost far more than a line's, so plain descent gets only a few thousand.
THIN_FOR_A_TYPED_MODEL = 200  # a condition number
STEPS_TO_ARRIVE, STARTS_TO_TRY = 2000, 3
LENGTH = frozenset({"epochs", "period"})
SCHEDULE = frozenset({"schedule", "decay"})


def create(table: Dataset | None = None, /, **settings: Any) -> Experiment:
    """An experiment on a table, or on what the settings name. None means left out."""
    return choose_defaults(configure.plain(table, configure.without_none(settings)))


def choose_defaults(experiment: Experiment, as_if_penalised: bool = False) -> Experiment:
    """Gives a value to each setting in `experiment.chosen`, starting from its plain one.

    `as_if_penalised` is for a run that is compared with penalised ones, and so is scaled as they are.
    """
    chosen = experiment.chosen
    with np.errstate(all="ignore"):
        if not experiment.has_rows:
            return replace(_for_function(experiment), chosen=chosen)
        experiment = _with_model_start(experiment) if experiment.formula else experiment
        if not (has_open_rate(experiment) or "epochs" in chosen):
            return experiment
        is_costly = experiment.batches.per_epoch * cost.per_step(experiment) > COSTLY_EPOCH
        if is_costly and {"lr", "epochs", "batch_size"} <= chosen:
            experiment = experiment.with_settings(batch_size="full")
        sample = cost.on_a_sample(experiment)
        guess = _first_guess(sample or experiment, as_if_penalised)
        goal = Goal(preferred_epochs=_usual_epochs(guess), shows_finish=not sample)
        found = (
            _for_typed_model(guess, goal, "init" in chosen)
            if guess.formula
            else _tuned(guess, goal)
        )
        return replace(cost.on_all_rows(found, experiment) if sample else found, chosen=chosen)


def _usual_epochs(guess: Experiment) -> int:
    """Generated data comes with a number of epochs that shows its small batches well."""
    generated = GENERATED.get(guess.settings.dataset or "")
    epochs = generated.epochs if generated and "lr" in guess.chosen and is_noisy(guess) else 0
    return epochs if epochs and epochs * guess.batches.per_epoch <= STEPS_TO_BOUNCE else 0


def has_open_rate(experiment: Experiment) -> bool:
    """Whether gdviz may tune the run. A rate of the user's is meant for the problem as it stands."""
    return "lr" in experiment.chosen or not experiment.settings.matters("lr")


def _first_guess(experiment: Experiment, as_if_penalised: bool = False) -> Experiment:
    """The settings that theory suggests. Only those that a search may change stay in its `chosen`."""
    s, chosen = experiment.settings, experiment.chosen - {"init", "domain"}
    if "epochs" in chosen:
        experiment = configure.with_epochs(experiment, experiment.batches.epochs_for(FIRST_STEPS))
    if not has_open_rate(experiment):
        return replace(experiment, chosen=chosen & LENGTH)
    if "scaling" in chosen and experiment.has_rows:
        # A falling rate leaves little time to cross a valley, so the bowl has to be rounder.
        thinnest = THIN_FOR_A_TYPED_MODEL if experiment.formula else THIN
        thinnest = remedies.ROUND_BOWL if remedies.needs_decay(experiment) else thinnest
        scaling = remedies.plainest_scaling(experiment, thinnest, as_if_penalised)
        experiment = experiment.with_settings(scaling=scaling)
    if s.optimizer == "newton" and not experiment.searches:
        # A lecturer who asks for Newton's method with no search wants to see where it fails, too.
        return remedies.retuned(replace(experiment, chosen=chosen & LENGTH))
    experiment = _with_a_method(experiment, experiment.has_penalty or as_if_penalised)
    if s.warmup or s.rate_from or not chosen >= SCHEDULE | {"lr"}:
        chosen -= SCHEDULE
    if "epochs" not in chosen:  # a run that is short on purpose is no reason for larger changes
        chosen &= {"lr", *SCHEDULE} if remedies.needs_decay(experiment) else {"lr"}
    if as_if_penalised:
        chosen -= {"scaling"}
    if not experiment.has_rows:  # a function is there to show how plain descent fares on it
        chosen -= {"optimizer"}
    return remedies.retuned(replace(experiment, chosen=chosen))


def _with_a_method(experiment: Experiment, is_penalised: bool) -> Experiment:
    """Picks the method or, where the user has, suits its Hessian and weight decay to the problem."""
    s, chosen, changes = experiment.settings, experiment.chosen, dict[str, Any]()
    if (
        "optimizer" in chosen
        and is_penalised
        and not experiment.formula
        and condition(experiment) > THIN
    ):
        experiment = (
            experiment.with_settings(batch_size="full") if "batch_size" in chosen else experiment
        )
        return experiment.with_settings(**remedies.method_for_a_thin_valley(experiment))
    if s.l1:
        changes["optimizer"] = "proximal"
    if s.matters("hessian") and (is_noisy(experiment) or experiment.row_loss.has_kink()):
        changes["hessian"] = "averaged"
    if remedies.pull_of_weight_decay(experiment) > remedies.GENTLE_PULL:
        changes["weight_decay"] = 0.0
    return experiment.with_settings(**{name: changes[name] for name in changes.keys() & chosen})


def _tuned(guess: Experiment, goal: Goal) -> Experiment:
    """The settings that a search finds from this guess, or else the guess with a length to watch."""
    budget = cost.budget_for(guess)
    may_search = bool(guess.chosen - LENGTH)
    if not (
        has_open_length(guess) or (may_search and guess.steps * cost.per_step(guess) <= budget)
    ):
        return guess
    has_optimum = not guess.model.falls_for_ever if guess.has_rows else valley_of(guess)
    is_worth_searching = may_search and has_optimum
    # BFGS learns the curvature of a thin valley only from exact gradients.
    copes = guess.optimizer.uses_hessian or (is_newton_like(guess) and not is_noisy(guess))
    if not is_worth_searching:
        budget = min(STEPS_TO_CRAWL * cost.per_step(guess) / cost.LONGEST_TRIAL, budget)
    elif condition(guess) > HOPELESS and not copes:
        budget /= 8
    best = first = finish(try_out(guess, goal, cost.LONGEST_TRIAL * budget))
    if is_worth_searching and not goal.is_met(first):
        best = finish(search(first, guess.chosen, goal, budget - cost.of_trial(first.run)))
    # A search that fails is worth its changes only if they bring the run far closer.
    if not (goal.is_met(best) or best.gap < first.gap / 10):
        best = _long_enough_to_watch(best if first.is_worse else first)
    if may_search:
        best = _no_worse_than_its_start(best)
    return _as_found(best, guess, goal)


def _as_found(best: Facts, guess: Experiment, goal: Goal) -> Experiment:
    """The settings of a trial, with the gradient and any fixed length of the guess that led to it."""
    if cost.of_run(best.run) > WORTH_KEEPING and guess.shape[0] <= cost.MANY_ROWS:
        best.run.keep_for_reuse()  # the caller is about to ask for this very run
    has_new_length = has_open_length(guess) or goal.is_met(best)
    epochs = best.settings.epochs if has_new_length else guess.settings.epochs
    return best.experiment.with_settings(epochs=epochs, gradient=guess.settings.gradient)


def _long_enough_to_watch(facts: Facts) -> Facts:
    """A run that does not converge, with as many steps as show how it fails."""
    experiment, steps = facts.experiment, STEPS_TO_CRAWL
    if not has_open_length(experiment):
        return facts
    # Above the limit the steps go to and fro as well, but they grow.
    if facts.is_worse and (facts.last_rate > facts.limit or not facts.is_bouncing):
        steps = STEPS_TO_BLOW_UP
    elif not facts.objective.fit and (facts.rest or not facts.has_optimum):
        steps = FIRST_STEPS
    elif facts.is_bouncing or facts.is_at_a_standstill or not facts.has_optimum:
        steps = STEPS_TO_BOUNCE
    steps = min(steps, max(facts.run.steps, int(cost.BUDGET / 8 / cost.of_a_step(facts.run))))
    epochs = int(rates.round_down(max(experiment.batches.epochs_for(steps), 1)))
    if epochs * experiment.batches.per_epoch > facts.run.steps:
        return Facts.of(experiment.with_settings(epochs=epochs))
    return Facts(facts.run.first_epochs(epochs))


def _no_worse_than_its_start(facts: Facts) -> Facts:
    """Lowers gdviz's rate until the run ends no higher than it began."""
    experiment, rate = facts.experiment, facts.settings.lr
    if not (facts.is_worse and facts.settings.matters("lr")):
        return facts
    if has_open_length(experiment):
        steps = min(STEPS_TO_BOUNCE, experiment.steps)
        experiment = experiment.with_settings(epochs=experiment.batches.epochs_for(steps))
    is_costly = cost.of_a_step(facts.run) * experiment.steps > cost.BUDGET / 16
    for power in (20, 60) if is_costly else (1, 2, 4, 8, 20, 60):
        facts = Facts.of(experiment.with_settings(lr=rates.round_down(rate / 10**power)))
        if not facts.is_worse:
            break
    return facts


def _with_model_start(experiment: Experiment) -> Experiment:
    """Gives a typed model a start that leads to its best fit. One that does so already is kept."""
    model = experiment.model_from_no_start
    if "init" in experiment.chosen and np.isfinite(model.reference.loss):
        is_unset = set(experiment.settings.init) == {1}
        if is_unset or model.beats(model.around(experiment.start)):
            best = tuple(model.reference.params.tolist())
            experiment = experiment.with_settings(init=next(starts.for_model(model), best))
    check_model_start(experiment.fit, experiment.start)
    return experiment


def _for_typed_model(guess: Experiment, goal: Goal, has_open_start: bool) -> Experiment:
    """The first of the plain ways that soon arrives at the best fit, or else what a search finds."""
    is_plain = not (is_noisy(guess) or remedies.needs_decay(guess))
    if is_plain and has_open_length(guess) and guess.chosen - LENGTH:
        at_the_best = replace(goal, accepts_local=not has_open_start)
        for option in _ways_to_fit(guess, has_open_start):
            allowance = (STEPS_TO_ARRIVE + 0.5) * cost.per_step(option)
            facts = finish(try_out(option, at_the_best, allowance))
            if at_the_best.is_met(facts):
                return _as_found(facts, guess, goal)
    if "optimizer" in guess.chosen and condition(guess) > THIN and not is_noisy(guess):
        guess = _with_bfgs(guess)
    return _tuned(guess, goal)


def _ways_to_fit(guess: Experiment, has_open_start: bool) -> Iterator[Experiment]:
    """The guess itself, then BFGS, and then those from nearer starts."""
    may_use_bfgs = "optimizer" in guess.chosen
    all_starts = starts.for_model(guess.model_from_no_start) if has_open_start else ()
    nearer = islice(all_starts, 1, STARTS_TO_TRY)
    for init in chain([guess.settings.init], nearer):
        started = guess.with_settings(init=init)
        if not may_use_bfgs or condition(guess) <= THIN_FOR_A_TYPED_MODEL:
            yield remedies.retuned(started)
        if may_use_bfgs:
            yield _with_bfgs(started)


def _with_bfgs(experiment: Experiment) -> Experiment:
    """BFGS first takes the Hessian for the identity, which standardising makes nearly true."""
    scaling = "standardize" if "scaling" in experiment.chosen else experiment.settings.scaling
    method = remedies.method_for_a_thin_valley(experiment)
    return remedies.retuned(experiment, scaling=scaling, **method)


def _for_function(experiment: Experiment) -> Experiment:
    """A typed function gets a start and a domain as well. If one start ends on a saddle, it tries another."""
    if experiment.settings.function in FUNCTIONS:
        return _for_built_in_function(experiment)
    chosen, options = experiment.chosen, [experiment]
    if "init" in chosen:
        first_two = starts.for_function(experiment.function)[:2]
        options = [experiment.with_settings(init=start) for start in first_two]
    for option in options:
        found = _tuned(_first_guess(_framed(option) if "domain" in chosen else option), Goal())
        is_long = found.steps > cost.affordable_epochs(found, cost.budget_for(found) / 10)
        if is_long or not chosen & {"init", "domain"}:
            return found
        rest = Facts.of(found).rest
        may_try_again = has_open_rate(experiment) and not is_bare_newton(found)
        if not (rest and rest.kind == "saddle" and may_try_again):
            break
    if rest and rest.errors and "domain" in chosen:  # it is at an optimum
        return starts.with_domain_holding(found, rest.point)
    return found


def _framed(experiment: Experiment) -> Experiment:
    """Widens the domain to hold the optimum. A start that is then on a plateau is chosen again."""
    optimum = geometry.bottom(experiment.function, experiment.start)
    framed = starts.with_domain_holding(experiment, optimum)
    if "init" in framed.chosen and geometry.is_plateau(framed.function, framed.start):
        return framed.with_settings(init=starts.for_function(framed.function)[0])
    return framed


def _for_built_in_function(experiment: Experiment) -> Experiment:
    """Each comes with a rate and steps that show it well, for plain descent from its own start."""
    s, chosen = experiment.settings, experiment.chosen
    known = FUNCTIONS[str(s.function)]
    is_plain = experiment.optimizer.family is Family.PLAIN
    is_unaltered = s.init == known.init and experiment.has_constant_rate and not s.gradient_noise
    is_as_made = is_plain and s.optimizer == "sgd" and not s.maximize
    if "lr" not in chosen or (is_as_made and (is_unaltered or "epochs" not in chosen)):
        usual = {
            "lr": known.lr,
            "epochs": min(known.epochs, 30) if experiment.optimizer.search else known.epochs,
        }
        experiment = experiment.with_settings(
            **{name: usual[name] for name in usual.keys() & chosen}
        )
        return configure.with_its_period(experiment) if "period" in chosen else experiment
    guess = _first_guess(experiment)
    if is_plain and guess.has_constant_rate:
        guess = guess.with_settings(lr=known.lr)
    least = 0 if experiment.optimizer.search else min(known.epochs, STEPS_TO_BOUNCE)
    return _tuned(guess, Goal(preferred_epochs=least))
