"""Chooses the settings that the user left out, so that the run converges and is worth watching."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from gdviz.advice import rates, remedies, starts, work
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import Facts, is_newton_like, is_undamped_newton
from gdviz.advice.search import Goal, has_open_length, search, try_out
from gdviz.advice.valley import THIN_VALLEY, condition, valley_of
from gdviz.engine.data.built_in import GENERATED
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.declarations import Family
from gdviz.engine.experiment import configure
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.validation import check_model_start
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.function import FUNCTIONS
from gdviz.progress import finish

COSTLY_EPOCH = 300_000  # the work of an epoch above which full batches replace small ones
WORTH_KEEPING = 50_000  # the work above which a candidate's run is kept for reuse
# How many steps a run gets if it is not going to converge.
STEPS_TO_BLOW_UP, STEPS_TO_BOUNCE, STEPS_TO_CRAWL = 50, 500, 2000
FIRST_STEPS = 100  # the length if no search can find one, as when a period follows it
# A condition number that gradient steps would not overcome, so that little is tried.
HOPELESS_CONDITION = 1e6
# A typed model's steps cost far more than a line's, so plain descent gets only a few thousand.
THIN_FOR_A_TYPED_MODEL = 200  # a condition number
STEPS_TO_ARRIVE = 2000  # the steps that each candidate for a typed model gets
STARTS_TO_TRY = 3  # for a typed model
LENGTH_SETTINGS = frozenset({"epochs", "period"})
SCHEDULE_SETTINGS = frozenset({"schedule", "decay"})
WORTHWHILE_GAIN = 10  # the factor by which a failed search must cut the gap to be kept
RATE_CUTS = (1, 2, 4, 8, 20, 60)  # the powers of ten by which a rate that does harm is cut
FEW_RATE_CUTS = (20, 60)  # the same, where each run takes long
BUILT_IN_SEARCH_STEPS = 30  # the most on a built-in function for a rule that can search


def create(table: Dataset | None = None, /, **settings: Any) -> Experiment:
    """Makes an experiment on a table, or on the data or function that the settings name.

    A setting that is missing or None is left to gdviz, and gets a value that suits the problem.
    """
    return choose_defaults(configure.make_untuned(table, configure.without_none(settings)))


def choose_defaults(experiment: Experiment, as_if_penalised: bool = False) -> Experiment:
    """Gives a value to each setting in `experiment.chosen`, starting from its plain default.

    `as_if_penalised` is for a run that is compared with penalised ones, and so is scaled as they
    are.
    """
    chosen = experiment.chosen
    with np.errstate(all="ignore"):
        if not experiment.has_rows:
            return replace(_for_function(experiment), chosen=chosen)
        experiment = _with_model_start(experiment) if experiment.formula else experiment
        if not (may_tune_rate(experiment) or "epochs" in chosen):
            return experiment
        is_costly = experiment.batches.per_epoch * work.per_step(experiment) > COSTLY_EPOCH
        if is_costly and {"lr", "epochs", "batch_size"} <= chosen:
            experiment = experiment.with_settings(batch_size="full")
        sample = work.on_a_sample(experiment)
        guess = _first_guess(sample or experiment, as_if_penalised)
        goal = Goal(preferred_epochs=_usual_epochs(guess), shows_finish=not sample)
        has_open_start = "init" in chosen
        found = (
            _for_typed_model(guess, goal, has_open_start) if guess.formula else _tuned(guess, goal)
        )
        return replace(work.on_all_rows(found, experiment) if sample else found, chosen=chosen)


def _usual_epochs(guess: Experiment) -> int:
    """Returns the epochs that generated data comes with, or 0 where they do not apply.

    They are picked to show that data's small batches well.
    """
    generated = GENERATED.get(guess.settings.dataset or "")
    epochs = generated.epochs if generated and "lr" in guess.chosen and is_noisy(guess) else 0
    return epochs if epochs and epochs * guess.batches.per_epoch <= STEPS_TO_BOUNCE else 0


def may_tune_rate(experiment: Experiment) -> bool:
    """Whether gdviz may tune the run: the rate is left to gdviz, or the method uses none.

    A rate that the user gave is meant for the problem as it stands.
    """
    return "lr" in experiment.chosen or not experiment.settings.matters("lr")


def _first_guess(experiment: Experiment, as_if_penalised: bool = False) -> Experiment:
    """Returns the experiment with the settings that theory suggests, before any is tried out.

    Only the settings that a search may change stay in its `chosen`.
    """
    s, chosen = experiment.settings, experiment.chosen - {"init", "domain"}
    if "epochs" in chosen:
        experiment = configure.with_epochs(experiment, experiment.batches.epochs_for(FIRST_STEPS))
    if not may_tune_rate(experiment):
        return replace(experiment, chosen=chosen & LENGTH_SETTINGS)
    if "scaling" in chosen and experiment.has_rows:
        # A falling rate leaves little time to cross a valley, so the bowl has to be rounder.
        thinnest = THIN_FOR_A_TYPED_MODEL if experiment.formula else THIN_VALLEY
        thinnest = remedies.ROUND_BOWL if remedies.needs_decay(experiment) else thinnest
        scaling = remedies.plainest_scaling(experiment, thinnest, as_if_penalised)
        experiment = experiment.with_settings(scaling=scaling)
    if s.optimizer == "newton" and not experiment.searches:
        # A lecturer who asks for Newton's method with no search wants to see where it fails, too.
        return remedies.with_suitable_rate(replace(experiment, chosen=chosen & LENGTH_SETTINGS))
    experiment = _with_suitable_method(experiment, experiment.has_penalty or as_if_penalised)
    if s.warmup or s.rate_from or not chosen >= SCHEDULE_SETTINGS | {"lr"}:
        chosen -= SCHEDULE_SETTINGS
    if "epochs" not in chosen:  # a run that is short on purpose is no reason for larger changes
        chosen &= {"lr", *SCHEDULE_SETTINGS} if remedies.needs_decay(experiment) else {"lr"}
    if as_if_penalised:
        chosen -= {"scaling"}
    if not experiment.has_rows:  # a function is there to show how plain descent fares on it
        chosen -= {"optimizer"}
    return remedies.with_suitable_rate(replace(experiment, chosen=chosen))


def _with_suitable_method(experiment: Experiment, is_penalised: bool) -> Experiment:
    """Adapts the optimiser, its Hessian and its weight decay, as far as they are left to gdviz."""
    s, chosen = experiment.settings, experiment.chosen
    changes: dict[str, Any] = {}
    if (
        "optimizer" in chosen
        and is_penalised
        and not experiment.formula
        and condition(experiment) > THIN_VALLEY
    ):
        if "batch_size" in chosen:
            experiment = experiment.with_settings(batch_size="full")
        return experiment.with_settings(**remedies.method_for_a_thin_valley(experiment))
    if s.l1:
        changes["optimizer"] = "proximal"
    if s.matters("hessian") and (is_noisy(experiment) or experiment.row_loss.has_kink()):
        changes["hessian"] = "averaged"
    if remedies.pull_of_weight_decay(experiment) > remedies.GENTLE_PULL:
        changes["weight_decay"] = 0.0
    return experiment.with_settings(**{name: changes[name] for name in changes.keys() & chosen})


def _tuned(guess: Experiment, goal: Goal) -> Experiment:
    """Returns the experiment that a search finds from this guess.

    If the search fails, the result is the guess with a length that shows how it fails, unless a
    candidate came far closer.
    """
    budget = work.budget_for(guess)
    may_search = bool(guess.chosen - LENGTH_SETTINGS)
    if not (
        has_open_length(guess) or (may_search and guess.steps * work.per_step(guess) <= budget)
    ):
        return guess
    has_optimum = not guess.model.has_no_optimum if guess.has_rows else valley_of(guess)
    is_worth_searching = may_search and has_optimum
    # BFGS learns the curvature of a thin valley only from exact gradients.
    copes = guess.optimizer.uses_hessian or (is_newton_like(guess) and not is_noisy(guess))
    if not is_worth_searching:
        budget = min(STEPS_TO_CRAWL * work.per_step(guess) / work.CANDIDATE_SHARE, budget)
    elif condition(guess) > HOPELESS_CONDITION and not copes:
        budget /= 8
    best = first = finish(try_out(guess, goal, work.CANDIDATE_SHARE * budget))
    if is_worth_searching and not goal.is_met(first):
        best = finish(search(first, guess.chosen, goal, budget - work.of_candidate(first.run)))
    # A search that fails is worth its changes only if they bring the run far closer.
    if not (goal.is_met(best) or best.gap < first.gap / WORTHWHILE_GAIN):
        best = _long_enough_to_watch(best if first.is_worse else first)
    if may_search:
        best = _no_worse_than_its_start(best)
    return _experiment_found(best, guess, goal)


def _experiment_found(best: Facts, guess: Experiment, goal: Goal) -> Experiment:
    """Returns the best candidate's experiment, with the guess's gradient and any fixed length."""
    if work.of_run(best.run) > WORTH_KEEPING and guess.shape[0] <= work.MANY_ROWS:
        best.run.keep_for_reuse()  # the caller is about to ask for this very run
    has_new_length = has_open_length(guess) or goal.is_met(best)
    epochs = best.settings.epochs if has_new_length else guess.settings.epochs
    return best.experiment.with_settings(epochs=epochs, gradient=guess.settings.gradient)


def _long_enough_to_watch(facts: Facts) -> Facts:
    """Cuts or extends a run that does not converge to as many steps as show how it fails."""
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
    steps = min(steps, max(facts.run.steps, int(work.BUDGET / 8 / work.of_a_step(facts.run))))
    epochs = int(rates.round_down(max(experiment.batches.epochs_for(steps), 1)))
    if epochs * experiment.batches.per_epoch > facts.run.steps:
        return Facts.of(experiment.with_settings(epochs=epochs))
    return Facts(facts.run.first_epochs(epochs))


def _no_worse_than_its_start(facts: Facts) -> Facts:
    """Lowers a rate that gdviz chose until the run ends no higher than it began."""
    experiment, rate = facts.experiment, facts.settings.lr
    if not (facts.is_worse and facts.settings.matters("lr")):
        return facts
    if has_open_length(experiment):
        steps = min(STEPS_TO_BOUNCE, experiment.steps)
        experiment = experiment.with_settings(epochs=experiment.batches.epochs_for(steps))
    is_costly = work.of_a_step(facts.run) * experiment.steps > work.BUDGET / 16
    for power in FEW_RATE_CUTS if is_costly else RATE_CUTS:
        facts = Facts.of(experiment.with_settings(lr=rates.round_down(rate / 10**power)))
        if not facts.is_worse:
            break
    return facts


def _with_model_start(experiment: Experiment) -> Experiment:
    """Gives a typed model a start that leads to its best fit. One that does so already is kept."""
    model = experiment.globally_solved_model
    if "init" in experiment.chosen and np.isfinite(model.reference.loss):
        is_unset = set(experiment.settings.init) == {1}
        if is_unset or model.beats(model.around(experiment.start)):
            best = tuple(model.reference.params.tolist())
            experiment = experiment.with_settings(init=next(starts.for_model(model), best))
    check_model_start(experiment.fit, experiment.start)
    return experiment


def _for_typed_model(guess: Experiment, goal: Goal, has_open_start: bool) -> Experiment:
    """Chooses settings for a typed model.

    It takes the first of a few simple candidates that soon arrives at the best fit, and otherwise
    searches.
    """
    is_plain = not (is_noisy(guess) or remedies.needs_decay(guess))
    if is_plain and has_open_length(guess) and guess.chosen - LENGTH_SETTINGS:
        at_the_best = replace(goal, accepts_local=not has_open_start)
        for candidate in _typed_model_candidates(guess, has_open_start):
            allowance = (STEPS_TO_ARRIVE + 0.5) * work.per_step(candidate)
            facts = finish(try_out(candidate, at_the_best, allowance))
            if at_the_best.is_met(facts):
                return _experiment_found(facts, guess, goal)
    if "optimizer" in guess.chosen and condition(guess) > THIN_VALLEY and not is_noisy(guess):
        guess = _with_bfgs(guess)
    return _tuned(guess, goal)


def _typed_model_candidates(guess: Experiment, has_open_start: bool) -> Iterator[Experiment]:
    """Yields the guess itself, then BFGS, and then the same from starts nearer the best fit."""
    may_use_bfgs = "optimizer" in guess.chosen
    all_starts = starts.for_model(guess.globally_solved_model) if has_open_start else ()
    nearer = islice(all_starts, 1, STARTS_TO_TRY)
    for init in chain([guess.settings.init], nearer):
        started = guess.with_settings(init=init)
        if not may_use_bfgs or condition(guess) <= THIN_FOR_A_TYPED_MODEL:
            yield remedies.with_suitable_rate(started)
        if may_use_bfgs:
            yield _with_bfgs(started)


def _with_bfgs(experiment: Experiment) -> Experiment:
    """Returns the experiment with BFGS and, if the scaling is left to gdviz, standardised.

    BFGS begins by taking the Hessian for the identity, which standardising makes nearly true.
    """
    scaling = "standardize" if "scaling" in experiment.chosen else experiment.settings.scaling
    method = remedies.method_for_a_thin_valley(experiment)
    return remedies.with_suitable_rate(experiment, scaling=scaling, **method)


def _for_function(experiment: Experiment) -> Experiment:
    """Chooses settings for a function. A typed function also gets a start and a domain.

    If the run from the first start ends on a saddle, a second start is tried.
    """
    if experiment.settings.function in FUNCTIONS:
        return _for_built_in_function(experiment)
    chosen, candidates = experiment.chosen, [experiment]
    if "init" in chosen:
        first_two = starts.for_function(experiment.function)[:2]
        candidates = [experiment.with_settings(init=start) for start in first_two]
    for candidate in candidates:
        found = _tuned(
            _first_guess(_with_domain_for_optimum(candidate) if "domain" in chosen else candidate),
            Goal(),
        )
        is_long = found.steps > work.affordable_epochs(found, work.budget_for(found) / 10)
        if is_long or not chosen & {"init", "domain"}:
            return found
        rest = Facts.of(found).rest
        may_try_again = may_tune_rate(experiment) and not is_undamped_newton(found)
        if not (rest and rest.kind == "saddle" and may_try_again):
            break
    if rest and rest.errors and "domain" in chosen:  # it is at an optimum
        return starts.with_domain_holding(found, rest.point)
    return found


def _with_domain_for_optimum(experiment: Experiment) -> Experiment:
    """Widens the domain to hold the optimum. A start that is then on a plateau is chosen again."""
    optimum = geometry.local_optimum(experiment.function, experiment.start)
    widened = starts.with_domain_holding(experiment, optimum)
    if "init" in widened.chosen and geometry.is_plateau(widened.function, widened.start):
        return widened.with_settings(init=starts.for_function(widened.function)[0])
    return widened


def _for_built_in_function(experiment: Experiment) -> Experiment:
    """Chooses settings for a built-in function.

    Each comes with a rate and a number of steps that show it well, for plain descent from its own
    start. Other cases are tuned.
    """
    s, chosen = experiment.settings, experiment.chosen
    known = FUNCTIONS[str(s.function)]
    is_plain = experiment.optimizer.family is Family.PLAIN
    is_unaltered = s.init == known.init and experiment.has_constant_rate and not s.gradient_noise
    is_plain_descent = is_plain and s.optimizer == "sgd" and not s.maximize
    if "lr" not in chosen or (is_plain_descent and (is_unaltered or "epochs" not in chosen)):
        usual = {
            "lr": known.lr,
            "epochs": min(known.epochs, BUILT_IN_SEARCH_STEPS)
            if experiment.optimizer.search
            else known.epochs,
        }
        experiment = experiment.with_settings(
            **{name: usual[name] for name in usual.keys() & chosen}
        )
        return configure.with_default_period(experiment) if "period" in chosen else experiment
    guess = _first_guess(experiment)
    if is_plain and guess.has_constant_rate:
        guess = guess.with_settings(lr=known.lr)
    least = 0 if experiment.optimizer.search else min(known.epochs, STEPS_TO_BOUNCE)
    return _tuned(guess, Goal(preferred_epochs=least))
