"""The search for settings with which a run converges. It serves the defaults and the fix.

Each experiment that the search tries out is a candidate. The search applies the next remedy to the
run that has come closest so far, runs the resulting candidate, and repeats until one settles or the
budget is spent.

Searches are generators that yield the work just done, so that a caller can show progress or stop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from gdviz.advice import work
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import Facts, is_newton_like
from gdviz.advice.rates import round_up
from gdviz.advice.remedies import REMEDIES, SPENT_RATE_SHARE, Remedy
from gdviz.advice.status import status_of
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.schedules import SCHEDULES
from gdviz.progress import Task

WORK_TO_JUDGE = 1000  # the nominal work of judging a run, only so that progress moves on
JUDGING_GROWTH = 1.3  # a candidate's run is judged each time it has grown by this factor
# A run's speed is extrapolated only once it has this many steps and this many epochs.
STEPS_TO_SHOW_A_TREND, EPOCHS_TO_SHOW_A_TREND = 200, 4
NOISY_STEPS = 5000  # a noisy run that needs more steps would arrive sooner with a decaying rate
# A run goes on for this many times its steps to arrival: with a constant rate and no noise, that
# brings it to the exact answer in every digit shown. Other runs only have to be seen to stay.
FINISH_FACTOR, STAY_FACTOR = 3, 1.25
# The most steps after arrival for a Newton-like rule, which gains more digits with each step.
NEWTON_FINISH = 100
LATE_ARRIVAL = 20_000  # a run that arrives after more steps than this only has to stay
FEWEST_STEPS = 30  # a run that has met its goal gets at least this many steps
FEWEST_SEARCH_STEPS = 10  # the same, for a rule that can take a line search
# Shifts of the start, as shares of the way to the end, that a lucky arrival would not survive.
NUDGES = (0.07, -0.03, 0.013)


@dataclass(frozen=True)
class Goal:
    """What counts as settled, and how long the run should be."""

    accepts_local: bool = True  # whether any local optimum will do, or only the best
    preferred_epochs: int = 0  # kept if they are enough
    shows_finish: bool = True  # whether to run well past the arrival; off for costly steps

    def is_met(self, facts: Facts) -> bool:
        """Whether the run has come to rest at an optimum that this goal accepts."""
        wanted = ("converged", "local-optimum") if self.accepts_local else ("converged",)
        return facts.rest is not None and status_of(facts) in wanted

    def epochs_for(self, facts: Facts) -> int:
        """Returns enough epochs to show the finish of a run that has met the goal."""
        experiment, arrived_at = facts.experiment, facts.arrived_at or 0
        epochs_for = experiment.batches.epochs_for
        if self.preferred_epochs >= max(epochs_for(arrived_at), 1):
            return self.preferred_epochs
        has_finish = self.shows_finish and experiment.has_constant_rate and not facts.is_noisy
        factor = FINISH_FACTOR if has_finish and arrived_at <= LATE_ARRIVAL else STAY_FACTOR
        steps = factor * arrived_at
        if has_finish and is_newton_like(experiment):
            steps = min(steps, arrived_at + NEWTON_FINISH)
        if self.shows_finish and experiment.optimizer.settles_l1 and not facts.is_noisy:
            steps = max(steps, STAY_FACTOR * _steps_to_exact_zeros(facts))
        least = FEWEST_SEARCH_STEPS if experiment.optimizer.search else FEWEST_STEPS
        epochs = epochs_for(max(int(steps), least))
        return round_up(epochs) if self.shows_finish else epochs


def _steps_to_exact_zeros(facts: Facts) -> int:
    """Returns the step from which the weights that are zero at the lasso's optimum are exactly 0.

    If they are not yet exact at the end, it is one more than the run's steps.
    """
    if not (facts.settings.l1 and facts.valley):
        return 0
    wrong = np.flatnonzero(facts.run.path[:, facts.valley.optimum == 0].any(axis=1))
    return int(wrong[-1]) + 1 if len(wrong) else 0


def try_out(experiment: Experiment, goal: Goal, allowance: float) -> Task[Facts]:
    """Runs a candidate, and returns the facts of its run.

    It stops at the end of an epoch once `allowance`, an amount of work, is spent. If the number of
    epochs is left to gdviz, it also stops once the run has finished or is seen to be hopeless.
    """
    experiment = experiment.without_autograd()
    is_open, per_epoch = has_open_length(experiment), experiment.batches.per_epoch
    most = work.affordable_epochs(experiment, allowance) if is_open else experiment.settings.epochs
    work_done, next_check, settled_at = 0.0, 1, 0
    for run in Run.stream(experiment.with_settings(epochs=most)):
        yield work.of_run(run) - work_done
        work_done, epochs = work.of_run(run), run.steps // per_epoch
        is_spent = work_done > allowance and epochs > 0
        if not (run.ending != "running" or is_spent or (is_open and epochs >= next_check)):
            continue
        if is_open and is_noisy(experiment) and next_check <= goal.preferred_epochs <= epochs:
            preferred = Facts(run.first_epochs(goal.preferred_epochs))
            if goal.is_met(preferred):
                return preferred
        facts = Facts(run.first_epochs(epochs) if run.ending == "running" else run)
        yield WORK_TO_JUDGE
        if not is_open:
            break
        if goal.is_met(facts):
            arrived_at = facts.arrived_at or 0
            if settled_at and arrived_at > settled_at:
                # It has left and come back, as Adam does again and again. Judge it while away.
                return Facts(run.first_epochs(arrived_at // per_epoch - 1))
            next_check = min(goal.epochs_for(facts), most)
            settled_at = facts.run.steps if experiment.has_constant_rate else 0
            if run.stuck:  # it has nowhere left to go
                return Facts(replace(run, experiment=experiment.with_settings(epochs=next_check)))
            if next_check <= epochs:
                shorter = Facts(run.first_epochs(next_check))
                return shorter if goal.is_met(shorter) else facts
        elif settled_at or _is_hopeless(facts, most * per_epoch):
            break
        else:
            next_check = int(JUDGING_GROWTH * epochs) + 1
        if is_spent:
            break
    return facts


def has_open_length(experiment: Experiment) -> bool:
    """Whether gdviz may end the run at any epoch.

    That needs the epochs to be left to gdviz, and no schedule whose period follows the length.
    """
    schedule = SCHEDULES[experiment.settings.schedule]
    period_follows = schedule.periods and "period" in experiment.chosen
    return "epochs" in experiment.chosen and not period_follows


def _is_hopeless(facts: Facts, most_steps: int) -> bool:
    """Whether, even at its present speed, the run would not arrive within these steps."""
    run, valley = facts.run, facts.valley
    if valley is None or facts.is_at_a_standstill or facts.rest:
        return True
    if run.steps < STEPS_TO_SHOW_A_TREND or run.settings.epochs < EPOCHS_TO_SHOW_A_TREND:
        return False
    may_decay = "schedule" in facts.experiment.chosen and facts.experiment.has_constant_rate
    if facts.is_noisy and may_decay and run.steps > NOISY_STEPS:
        return True
    if facts.settings.schedule == "exponential" and facts.share_of_rate_left > SPENT_RATE_SHARE:
        return False  # its speed says little until the rate has fallen
    # In a bowl, the root of the cost above the optimum is a distance.
    quarters = np.array_split(np.maximum(facts.costs - valley.cost, 0), 4)
    first, before, third, now = (sqrt(quarter.mean()) for quarter in quarters)
    if third - now > first - before > 0:
        return False  # it is gathering speed, as it does on leaving a plateau
    speed = (before - now) / (run.steps / 2)
    return now > before / 2 and not speed * (most_steps - run.steps) > 2 * now


def search(
    first: Facts,
    may_change: frozenset[str],
    goal: Goal,
    budget: float,
    remedies: Sequence[Remedy] = REMEDIES,
) -> Task[Facts]:
    """Returns the facts of the first candidate that meets the goal, or else of the closest.

    `may_change` names the settings that a candidate may change, and `budget` is the work allowed.
    `remedies` are applied to the first run. The runs that they lead to may have any remedy.
    """
    tried, closest = {_candidate_key(first.experiment)}, first
    waiting = [(_gap(first), _candidates(first, remedies))]
    while waiting and budget > 0:
        entry = min(waiting, key=lambda each: each[0])
        gap, candidates = entry
        candidate = next(candidates, None)
        if candidate is None:
            waiting.remove(entry)
            continue
        candidate = _within_limits(first, replace(candidate, chosen=may_change), budget)
        if candidate is None or _candidate_key(candidate) in tried:
            continue
        tried.add(_candidate_key(candidate))
        longest = work.CANDIDATE_SHARE * work.budget_for(candidate)
        facts = yield from try_out(candidate, goal, min(budget, longest))
        budget -= work.of_candidate(facts.run)
        if not goal.is_met(facts):
            closest = min(closest, facts, key=lambda each: (each.is_worse, each.gap))
            # A run that gained little waits until its parent's other remedies have been tried.
            place = _gap(facts) if _gap(facts) < gap / 2 else max(_gap(facts), gap)
            waiting.append((place, _candidates(facts)))
        elif (yield from _holds_from_nearby(facts, goal)):
            return facts
    return closest


def _candidate_key(experiment: Experiment) -> Experiment:
    """Returns a key that is equal for candidates that would give the same run."""
    experiment = experiment.without_autograd()
    return experiment.with_settings(epochs=0) if has_open_length(experiment) else experiment


def _candidates(facts: Facts, remedies: Sequence[Remedy] = REMEDIES) -> Iterator[Experiment]:
    for remedy in remedies:
        yield from remedy(facts)


def _gap(facts: Facts) -> float:
    """The run's cost above its optimum, by which runs are ranked. It is infinite if none exists."""
    return facts.gap if facts.has_optimum else np.inf


def _within_limits(first: Facts, candidate: Experiment, budget: float) -> Experiment | None:
    """Returns the candidate with its start and epochs put back, if those may not change.

    Returns None if it changes any other fixed setting, or if even its shortest run would take more
    work than the budget.
    """
    s = first.settings
    candidate = candidate.with_settings(
        **{n: getattr(s, n) for n in {"init", "epochs"} - candidate.chosen}
    )
    changed = {name for name, value in candidate.settings if value != getattr(s, name)}
    steps = candidate.batches.per_epoch if has_open_length(candidate) else candidate.steps
    # The work of a line search shows only once it has run.
    step = 2 * work.of_a_step(first.run) if candidate.searches else work.per_step(candidate)
    is_allowed = all(name in candidate.chosen for name in changed if s.matters(name))
    return candidate if is_allowed and steps * step <= budget else None


def _holds_from_nearby(facts: Facts, goal: Goal) -> Task[bool]:
    """Whether the same settings also meet the goal from a few nearby starts.

    Steps that hop between a formula's valleys can end in the best one by luck. A line search only
    goes downhill, so its runs are not checked.
    """
    if goal.accepts_local or facts.experiment.searches or not facts.experiment.formula:
        return True
    way = np.abs(facts.end - facts.start)
    for share in NUDGES:
        start = facts.start + share * way
        if np.isfinite(facts.objective.value(start)):
            nudged = replace(
                facts.experiment.with_settings(init=facts.experiment.init_for(start)),
                chosen=frozenset(),
            )
            if not goal.is_met((yield from try_out(nudged, goal, np.inf))):
                return False
    return True
