"""Takes an experiment's steps with the plain loop of descent.py, for one run or for many.

A range of updates goes from `first` to `end` − 1, counted from 0. A chunk is a range that is
computed in one go.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from gdviz.engine.descent import Loss, State, Stuck, descend
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import tracing
from gdviz.engine.fast.blocks import MOST_MOMENT_PARAMETERS, batch_moments
from gdviz.engine.fast.pointwise import pointwise
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.engine.objectives.rows import Moments
from gdviz.engine.transforms import Wrapper
from gdviz.progress import checkpoint

CHUNK_NUMBERS = 2_000_000  # bounds a chunk's memory, and how long a cancelled run goes on
PLAIN_CHUNK = 256  # the most steps in a chunk of the plain loop

# The parameters by step, where SVRG looks up its snapshots: a whole path, or just the latest one.
Points = Array | dict[int, Array]


def step_losses(
    experiment: Experiment, objective: Objective, first: int, end: int, points: Points
) -> Iterable[Loss]:
    """The loss that the rule is given at each of these updates: its batch's, transformed."""
    losses = objective.batch_losses(experiment.batches, first, end)
    is_measured = any(transform.kind.measures_gradient for transform in experiment.transforms)
    if experiment.settings.function and experiment.optimizer.search and not is_measured:
        losses = repeat(pointwise(experiment.function), end - first)
    return transformed(experiment, losses, range(first, end), points)


def transformed(
    experiment: Experiment, losses: Iterable[Any], updates: range, points: Points
) -> Iterable[Loss]:
    """The losses of these updates, each wrapped in all the experiment's transforms."""
    for transform in experiment.transforms:
        settings = dict(transform.settings)
        arguments = [
            repeat(settings[name])
            if name in settings
            else step_input(name, experiment, updates, points)
            for name in transform.kind.arguments
        ]
        losses = map(transform.kind.wrapper, losses, *arguments)
    return losses


def step_input(name: str, experiment: Experiment, updates: range, points: Points) -> Iterable[Any]:
    """The value of one of declarations.STEP_INPUTS at each of these updates.

    Snapshots are looked up only when they are reached, since the run may still be making them.
    """
    match name:
        case "normal":
            seed = experiment.settings.seed
            return standard_normal(seed, experiment.size, updates.start, updates.stop)
        case "share":
            counts = experiment.batches.counts(np.array(updates))
            return experiment.fit.share(counts).tolist() if experiment.has_rows else repeat(1.0)
        case "snapshot":
            return (points[t - t % experiment.svrg_interval] for t in updates)
        case "full_gradient":
            return _full_gradients(experiment, updates, points)
        case "full_hessian":
            return repeat(experiment.fit.averaged_hessian)
        case "free_shifts":
            return repeat(experiment.fit.summarised.free_shifts)
    raise KeyError(name)


def standard_normal(seed: int, size: int, first: int, end: int) -> Array:
    """A row of random numbers for each of these updates.

    Each block of 256 updates has its own stream, so any row can be had without those before it.
    """
    blocks = range(first // 256, (end + 255) // 256)
    draws = [
        np.random.RandomState([seed, 4, block]).standard_normal((256, size)) for block in blocks
    ]
    return np.concatenate(draws)[first % 256 :][: end - first]


def _full_gradients(experiment: Experiment, updates: range, points: Points) -> Iterator[Array]:
    """Yield the gradient on all rows at each update's SVRG snapshot.

    It is measured as the batches' gradients are, such as by finite differences.
    """
    all_rows, interval = experiment.objective, experiment.svrg_interval
    for transform in experiment.without_autograd().transforms:
        all_rows = transform(all_rows) if transform.kind.measures_gradient else all_rows
    for t in updates:
        if t == updates.start or t % interval == 0:
            gradient = all_rows.gradient(points[t - t % interval])
        yield gradient


@dataclass
class Tally:
    """A counter that the losses of many steps can share."""

    count: int = 0


class Counted(Wrapper):
    """A loss that counts the calls to `value`: one at the start of a search, and one a trial."""

    def __init__(self, loss: Loss, trials: Tally) -> None:
        self.loss, self.trials = loss, trials

    def value(self, theta: Array) -> Array:
        self.trials.count += 1
        return self.loss.value(theta)


def _taking_snapshots(
    states: Iterable[State], first: int, interval: int, snapshot: dict[int, Array]
) -> Iterator[State]:
    """Yield the states, and every `interval` steps put the parameters in `snapshot`."""
    for t, state in enumerate(states, first + 1):
        if t % interval == 0:
            snapshot.clear()
            snapshot[t] = state[0]
        yield state


def can_use_moments(experiment: Experiment, objective: Objective) -> bool:
    """Whether each batch can be replaced by its moments A and c, where the gradient is θ·A − c.

    They give the gradient and nothing else, so the rule and the transforms must need no more.
    """
    return (
        objective.quadratic is not None
        and (experiment.batches.is_full or objective.size <= MOST_MOMENT_PARAMETERS)
        and tracing.is_elementwise(experiment.rule)
        and all(map(tracing.needs_only_gradient, experiment.transforms))
    )


def plain_steps(
    experiment: Experiment,
    objective: Objective,
    state: State,
    first: int,
    end: int,
    snapshot: dict[int, Array],
    lr: Array | None = None,
    trials: Tally | None = None,
) -> Iterator[State]:
    """Yield the state after each of these updates.

    `snapshot` maps the step of SVRG's latest snapshot to its parameters, and is updated in place.
    With many rows in the state and in `lr`, an elementwise rule makes many runs at once. `trials`,
    if given, counts the trials of the line search.
    """
    t = np.arange(first, end)
    rates: Any = experiment.rates(t).tolist()
    if lr is not None:
        rates = experiment.rates(t[:, None, None] if lr.ndim else t, lr)
    losses: Iterable[Any]
    if can_use_moments(experiment, objective):
        moments = batch_moments(objective, experiment.batches, first, end)
        losses = map(Moments, moments[:, :-1], moments[:, -1])
        losses = transformed(experiment, losses, range(first, end), snapshot)
    else:
        losses = step_losses(experiment, objective, first, end, snapshot)
    if trials is not None:
        losses = map(Counted, losses, repeat(trials))
    states = descend(experiment.rule, state, losses, rates, first + 1)
    interval = experiment.svrg_interval
    return _taking_snapshots(states, first, interval, snapshot) if interval else states


def longest_chunk(experiment: Experiment, most: int) -> int:
    """The steps in a chunk: the largest power of two, up to `most`, that CHUNK_NUMBERS allows."""
    batches, size = experiment.batches, experiment.size
    is_summarised = batches.is_full and (not experiment.has_rows or experiment.has_squares)
    rows = 0 if is_summarised else batches.size
    matrix_rows = size if experiment.optimizer.search else min(size, MOST_MOMENT_PARAMETERS)
    numbers = (size + 1) * (rows + matrix_rows)
    fitting = max(min(most, CHUNK_NUMBERS // numbers), 1)
    return 1 << (fitting.bit_length() - 1)


def final_points(experiment: Experiment, starts: Array, lr: Array) -> Iterator[tuple[int, Array]]:
    """Make one run for each row of `starts` and `lr`, without keeping the paths.

    After each chunk it yields the number of steps so far, and the point that each run has reached.
    """
    objective, length = experiment.objective, longest_chunk(experiment, PLAIN_CHUNK)
    groups = [(starts, lr)]
    if not tracing.is_elementwise(experiment.rule):
        groups = list(zip(starts, lr[:, 0], strict=True))
    states = [experiment.optimizer.start(start) for start, _rate in groups]
    snapshots = [{0: start} for start, _rate in groups]
    stuck: set[int] = set()  # these runs stay where they are
    for first in range(0, experiment.steps, length):
        end = min(first + length, experiment.steps)
        for i, (_start, rate) in enumerate(groups):
            checkpoint()
            if i in stuck:
                continue
            steps = plain_steps(experiment, objective, states[i], first, end, snapshots[i], rate)
            try:
                with np.errstate(all="ignore"):
                    for state in steps:
                        states[i] = state
            except Stuck:
                stuck.add(i)
        yield end, np.vstack([state[0] for state in states])
