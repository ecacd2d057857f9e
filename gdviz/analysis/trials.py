"""Trying settings out, on a budget.

A search is a generator that yields the work it has just done and returns what it found. Work is
estimated from an experiment's sizes, never timed, so every machine gives the same answer. Its unit
is one plain step of a small fit.
"""

from collections.abc import Generator
from typing import TypeVar

import numpy as np

from gdviz.analysis import tuning
from gdviz.analysis.status import has_converged
from gdviz.analysis.trends import without_autograd
from gdviz.engine import limits
from gdviz.engine.experiment.chunks import takes_blocks
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run

T = TypeVar("T")
Search = Generator[float, None, T | None]

TRIAL_WORK = 12_000  # what one run is usually allowed
WORK_TO_START = 100
WORK_TO_JUDGE = 100
LUCKY_ENDS = 3  # after so many that fail from nearby, the settings are given up


def finish(search: Search[T]) -> T | None:
    while True:
        try:
            next(search)
        except StopIteration as done:
            return done.value


def within(allowance: float, search: Search[T]) -> Search[T]:
    """The search, cut off when it has done this much work."""
    while allowance > 0:
        try:
            work = next(search)
        except StopIteration as done:
            return done.value
        allowance -= work
        yield work
    return None


def work_per_step(experiment: Experiment) -> float:
    evaluations = {"none": 2 if experiment.optimizer.search else 1, "backtracking": 4, "exact": 10}
    return evaluations[experiment.settings.line_search] * _work_per_evaluation(experiment)


def _work_per_evaluation(experiment: Experiment) -> float:
    batches, size = experiment.batches, experiment.size
    by_difference = experiment.settings.gradient == "finite-difference"
    if not experiment.has_rows:
        return 4 if by_difference else 2
    rows = 0 if batches.is_full else batches.size * (size + 1) / 800
    if not experiment.has_squares:  # all rows count at each step, or at a sample of the steps
        rows += (batches.rows if batches.is_full else min(batches.rows, 2000)) * (size + 6) / 8000
    if experiment.formula:
        rows = 2 * rows + 1.5
    if by_difference:
        return (rows + 1) * (2.5 + size / 10)
    if takes_blocks(experiment):
        return rows + (size * (1 + len(experiment.optimizer.memory))) ** 2 / 300 + 0.01
    return rows + 1 + size / 100


def affordable_epochs(experiment: Experiment, work: float) -> int:
    steps = min(work / work_per_step(experiment), limits.most_steps(experiment.size))
    return int(steps) // experiment.batches.per_epoch


def epochs_to_converge(
    experiment: Experiment, most: int, least: int = 1, or_local: bool = False, nearby: bool = False
) -> Search[int]:
    """The first round number of epochs at which the run has converged, from `nearby` starts too."""
    candidates = [epochs for epochs in tuning.ROUND_EPOCHS if least <= epochs < most] + [most]
    yield WORK_TO_START
    if most < max(least, 1) or tuning.is_hopeless(experiment, most):
        return None
    experiment, paid, lucky = without_autograd(experiment), 0, 0
    for run in Run.stream(experiment.trial(epochs=most)):
        yield (run.steps - paid) * work_per_step(experiment)
        paid = run.steps
        while candidates and candidates[0] * experiment.batches.per_epoch <= run.steps:
            shorter = run.first_epochs(candidates.pop(0))
            yield WORK_TO_JUDGE
            if not has_converged(shorter, or_local):
                continue
            if not nearby or (yield from _converges_from_nearby(shorter)):
                return shorter.settings.epochs
            if (lucky := lucky + 1) == LUCKY_ENDS:
                return None
        if run.stuck and candidates and has_converged(run, or_local):
            return candidates[0]
        if abs(float(run.loss_at(-1))) > 1e30 * (abs(float(run.loss_at(0))) + 1):
            break
    return None


def _converges_from_nearby(run: Run) -> Search[bool]:
    """Steps that hop about can end on the optimum by luck."""
    start = run.path[0]
    way = np.abs(run.path[-1] - start)
    for share in (0.07, -0.03, 0.013):
        nudged = run.experiment.trial(init=tuple((start + share * way).tolist()))
        with np.errstate(all="ignore"):
            if not np.isfinite(run.objective.value(nudged.start)):
                continue
        paid = 0
        for other in Run.stream(nudged):
            yield (other.steps - paid) * work_per_step(nudged)
            paid = other.steps
        yield WORK_TO_START + WORK_TO_JUDGE
        if not has_converged(other):
            return False
    return True
