"""The search for settings with which a run converges. It serves the defaults and the fix.

It runs an experiment, applies the next remedy to the run that has come closest so far, and
repeats until one settles or the budget is spent.
Searches are generators that yield the work just done, so that a caller can show progress or stop.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from gdviz.advice import cost
from gdviz.advice.convergence import is_noisy
from gdviz.advice.facts import Facts, is_newton_like
from gdviz.advice.rates import round_up
from gdviz.advice.remedies import REMEDIES, SPENT, Remedy
from gdviz.advice.status import status_of
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run
from gdviz.engine.schedules import SCHEDULES
from gdviz.progress import Task

WORK_TO_JUDGE = 1000  # only so that progress moves on
LOOK_AGAIN = 1.3  # a trial is judged each time that it has grown by this factor
STEPS_TO_SHOW_A_TREND, EPOCHS_TO_SHOW_A_TREND = 200, 4
NOISY_STEPS = 5000  # after which a decaying rate would get there sooner
# A run goes on for this many times its steps to arrival: with a constant rate and no noise, that
# brings it to the exact answer in every digit shown. Other runs only have to be seen to stay.
TO_FINISH, TO_STAY = 3, 1.25
NEWTON_FINISH = 100  # steps at the most, since each gains more digits than the one before
LONG_WAY = 20_000  # steps to arrival, after which no finish is added


@dataclass(frozen=True)
class Goal:
    """What counts as settled, and how long the run should be."""

    accepts_local: bool = True  # whether any local optimum will do, or only the best
    preferred_epochs: int = 0  # kept if they are enough
    shows_finish: bool = True  # whether to run on well past the arrival; not where steps are costly

    def is_met(self, facts: Facts) -> bool:
        wanted = ("converged", "local-optimum") if self.accepts_local else ("converged",)
        return facts.rest is not None and status_of(facts) in wanted

    def epochs_for(self, facts: Facts) -> int:
        """For a run that has met the goal: enough epochs to show its finish."""
        experiment, arrived_at = facts.experiment, facts.arrived_at or 0
        epochs_for = experiment.batches.epochs_for
        if self.preferred_epochs >= max(epochs_for(arrived_at), 1):
            return self.preferred_epochs
        has_finish = self.shows_finish and experiment.has_constant_rate and not facts.is_noisy
        steps = (TO_FINISH if has_finish and arrived_at <= LONG_WAY else TO_STAY) * arrived_at
        if has_finish and is_newton_like(experiment):
            steps = min(steps, arrived_at + NEWTON_FINISH)
        if self.shows_finish and experiment.optimizer.settles_l1 and not facts.is_noisy:
            steps = max(steps, TO_STAY * _steps_to_true_zeros(facts))
        least = 10 if experiment.optimizer.search else 30
        epochs = epochs_for(max(int(steps), least))
        return round_up(epochs) if self.shows_finish else epochs


def _steps_to_true_zeros(facts: Facts) -> int:
    """The step from which the lasso's zeros are exact; more than the run has if they are not yet."""
    if not (facts.settings.l1 and facts.valley):
        return 0
    wrong = np.flatnonzero(facts.run.path[:, facts.valley.optimum == 0].any(axis=1))
    return int(wrong[-1]) + 1 if len(wrong) else 0


def try_out(experiment: Experiment, goal: Goal, allowance: float) -> Task[Facts]:
    """Runs an experiment, and returns the facts of its run.

    It stops at the end of an epoch once the allowance is spent. If the epochs are open, it also
    stops once the run has finished or is seen to be hopeless.
    """
    experiment = experiment.without_autograd()
    is_open, per_epoch = has_open_length(experiment), experiment.batches.per_epoch
    most = cost.affordable_epochs(experiment, allowance) if is_open else experiment.settings.epochs
    paid, next_look, settled_at = 0.0, 1, 0
    for run in Run.stream(experiment.with_settings(epochs=most)):
        yield cost.of_run(run) - paid
        paid, epochs = cost.of_run(run), run.steps // per_epoch
        is_spent = paid > allowance and epochs > 0
        if not (run.ending != "running" or is_spent or (is_open and epochs >= next_look)):
            continue
        if is_open and is_noisy(experiment) and next_look <= goal.preferred_epochs <= epochs:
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
            next_look = min(goal.epochs_for(facts), most)
            settled_at = facts.run.steps if experiment.has_constant_rate else 0
            if run.stuck:  # it has nowhere left to go
                return Facts(replace(run, experiment=experiment.with_settings(epochs=next_look)))
            if next_look <= epochs:
                shorter = Facts(run.first_epochs(next_look))
                return shorter if goal.is_met(shorter) else facts
        elif settled_at or _is_hopeless(facts, most * per_epoch):
            break
        else:
            next_look = int(LOOK_AGAIN * epochs) + 1
        if is_spent:
            break
    return facts


def has_open_length(experiment: Experiment) -> bool:
    """Whether a run may be cut at any epoch, which it may not if its period follows its length."""
    period_follows = (
        SCHEDULES[experiment.settings.schedule].periods and "period" in experiment.chosen
    )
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
    if facts.settings.schedule == "exponential" and facts.share_of_rate_left > SPENT:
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
    """The first run that meets the goal, or else the one that came closest.

    `remedies` are those for the first run. The runs that they lead to may have any.
    """
    tried, closest = {_key(first.experiment)}, first
    waiting = [(_gap(first), _candidates(first, remedies))]
    while waiting and budget > 0:
        entry = gap, candidates = min(waiting, key=lambda each: each[0])
        candidate = next(candidates, None)
        if candidate is None:
            waiting.remove(entry)
            continue
        candidate = _within_limits(first, replace(candidate, chosen=may_change), budget)
        if candidate is None or _key(candidate) in tried:
            continue
        tried.add(_key(candidate))
        longest = cost.LONGEST_TRIAL * cost.budget_for(candidate)
        facts = yield from try_out(candidate, goal, min(budget, longest))
        budget -= cost.of_trial(facts.run)
        if not goal.is_met(facts):
            closest = min(closest, facts, key=lambda each: (each.is_worse, each.gap))
            # A run that gained little waits until its parent's other remedies have been tried.
            place = _gap(facts) if _gap(facts) < gap / 2 else max(_gap(facts), gap)
            waiting.append((place, _candidates(facts)))
        elif (yield from _holds_from_nearby(facts, goal)):
            return facts
    return closest


def _key(experiment: Experiment) -> Experiment:
    """Equal for experiments that have the same trial."""
    experiment = experiment.without_autograd()
    return experiment.with_settings(epochs=0) if has_open_length(experiment) else experiment


def _candidates(facts: Facts, remedies: Sequence[Remedy] = REMEDIES) -> Iterator[Experiment]:
    for remedy in remedies:
        yield from remedy(facts)


def _gap(facts: Facts) -> float:
    return facts.gap if facts.has_optimum else np.inf


def _within_limits(first: Facts, candidate: Experiment, budget: float) -> Experiment | None:
    """The candidate with any fixed start and epochs put back.

    None if it changes another fixed setting, or if the shortest trial of it would cost too much.
    """
    s = first.settings
    candidate = candidate.with_settings(
        **{n: getattr(s, n) for n in {"init", "epochs"} - candidate.chosen}
    )
    changed = {name for name, value in candidate.settings if value != getattr(s, name)}
    steps = candidate.batches.per_epoch if has_open_length(candidate) else candidate.steps
    # What a line search costs shows only once it has run.
    step = 2 * cost.of_a_step(first.run) if candidate.searches else cost.per_step(candidate)
    is_allowed = all(name in candidate.chosen for name in changed if s.matters(name))
    return candidate if is_allowed and steps * step <= budget else None


def _holds_from_nearby(facts: Facts, goal: Goal) -> Task[bool]:
    """Steps that hop about a formula's valleys can end in the best by luck, so other starts must too.

    A line search only goes downhill, and is taken at its word.
    """
    if goal.accepts_local or facts.experiment.searches or not facts.experiment.formula:
        return True
    way = np.abs(facts.end - facts.start)
    for share in (0.07, -0.03, 0.013):
        start = facts.start + share * way
        if np.isfinite(facts.objective.value(start)):
            nudged = replace(
                facts.experiment.with_settings(init=facts.experiment.init_for(start)),
                chosen=frozenset(),
            )
            if not goal.is_met((yield from try_out(nudged, goal, np.inf))):
                return False
    return True
