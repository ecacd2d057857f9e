"""An experiment's steps by the plain loop: of one run, or of many."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.descent import Loss, State, Stuck, descend
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.fast import tracing
from gdviz.engine.fast.moments import NARROW, batch_moments
from gdviz.engine.fast.points import pointwise
from gdviz.engine.objectives.gradients import (
    Autograd,
    AveragedHessian,
    Corrected,
    Counted,
    ForwardDifference,
    Negated,
    Noisy,
    Tally,
)
from gdviz.engine.objectives.protocol import Objective
from gdviz.engine.objectives.quadratic import Moments

CHUNK_NUMBERS = 2_000_000  # bounds a chunk's memory, and how long a cancelled run goes on
PLAIN_CHUNK = 256

# The parameters by step, where SVRG looks up its snapshots: a whole path, or just the latest one.
Points = Array | dict[int, Array]


def step_losses(
    experiment: Experiment, objective: Objective, first: int, end: int, points: Points
) -> Iterable[Loss]:
    """What the rule is handed at each of these updates."""
    s, losses = experiment.settings, objective.batch_losses(experiment.batches, first, end)
    if s.gradient == "exact" and s.function and experiment.optimizer.search:
        losses = repeat(pointwise(experiment.formula, objective), end - first)
    elif s.gradient == "torch":
        losses = map(Autograd, losses)
    elif s.gradient == "finite-difference":
        losses = (ForwardDifference(loss, s.dx) for loss in losses)
    if experiment.svrg_interval:
        losses = _with_svrg(experiment, losses, first, end, points)
    if s.hessian == "averaged":
        shares = experiment.fit.share(experiment.batches.counts(np.arange(first, end)))
        losses = map(AveragedHessian, losses, repeat(objective.fit), shares.tolist())
    if s.gradient_noise:
        losses = map(Noisy, losses, experiment.gradient_noise(first, end))
    return map(Negated, losses) if s.maximize else losses


def _with_svrg(
    experiment: Experiment, losses: Iterable[Loss], first: int, end: int, points: Points
) -> Iterator[Loss]:
    """Corrects each batch's loss by SVRG, so that its gradient is g(θ) − g(θ̃) + G(θ̃).

    g is the batch's own gradient, G is that on all rows, and θ̃ is the latest snapshot.
    """
    s, interval, whole = experiment.settings, experiment.svrg_interval, experiment.objective
    all_rows = ForwardDifference(whole, s.dx) if s.gradient == "finite-difference" else whole
    shares = experiment.fit.share(experiment.batches.counts(np.arange(first, end))).tolist()
    for t, loss, share in zip(range(first, end), losses, shares, strict=True):
        if t == first or t % interval == 0:
            snapshot = points[t - t % interval]
            on_all_rows = all_rows.gradient(snapshot)
        yield Corrected(loss, snapshot, share * on_all_rows - loss.gradient(snapshot))


def _taking_snapshots(
    states: Iterable[State], first: int, interval: int, snapshot: dict[int, Array]
) -> Iterator[State]:
    """Yields the states, and every `interval` steps puts the parameters in `snapshot`."""
    for t, state in enumerate(states, first + 1):
        if t % interval == 0:
            snapshot.clear()
            snapshot[t] = state[0]
        yield state


def can_use_moments(experiment: Experiment, objective: Objective) -> bool:
    return (
        objective.quadratic is not None
        and experiment.settings.gradient == "exact"
        and not experiment.svrg_interval
        and (experiment.batches.is_full or objective.size <= NARROW)
        and tracing.is_elementwise(experiment.rule)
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
    """The state after each of these updates.

    `snapshot` maps the step of SVRG's latest snapshot to its parameters, and is updated in place.
    With many rows in the state and in `lr`, an elementwise rule makes many runs at once.
    """
    t = np.arange(first, end)
    rates: Any = experiment.rates(t).tolist()
    if lr is not None:
        rates = experiment.rates(t[:, None, None] if lr.ndim else t, lr)
    losses: Iterable[Any]
    if can_use_moments(experiment, objective):
        moments = batch_moments(objective, experiment.batches, first, end)
        losses = map(Moments, moments[:, :-1], moments[:, -1])
    else:
        losses = step_losses(experiment, objective, first, end, snapshot)
    if trials is not None:
        losses = map(Counted, losses, repeat(trials))
    states = descend(experiment.rule, state, losses, rates, first + 1)
    interval = experiment.svrg_interval
    return _taking_snapshots(states, first, interval, snapshot) if interval else states


def longest_chunk(experiment: Experiment, most: int) -> int:
    """The largest power of two up to `most` whose batches fit in a chunk."""
    batches, size = experiment.batches, experiment.size
    is_summarised = batches.is_full and (not experiment.has_rows or experiment.has_squares)
    rows = 0 if is_summarised else batches.size
    matrix_rows = size if experiment.optimizer.search else min(size, NARROW)
    numbers = (size + 1) * (rows + matrix_rows)
    fitting = max(min(most, CHUNK_NUMBERS // numbers), 1)
    return 1 << (fitting.bit_length() - 1)


def final_points(experiment: Experiment, starts: Array, lr: Array) -> Iterator[tuple[int, Array]]:
    """Many runs, one for each row of starts and rates: where they are after each chunk."""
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
