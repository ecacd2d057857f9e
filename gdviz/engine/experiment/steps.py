"""The descent itself: one plain loop, cut into chunks, with a fast path where that is safe."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.experiment.experiment import Experiment, Objective
from gdviz.engine.fast import blocks
from gdviz.engine.objectives.gradients import NARROW, gradients
from gdviz.engine.objectives.model import LeastSquares
from gdviz.engine.rules import State

CHUNK_NUMBERS = 2_000_000  # bounds a chunk's memory, and how long a cancelled run goes on
PLAIN_CHUNK = 256
BLOWN_UP = 1e6  # times the starting loss


class Chunk(NamedTuple):
    first: int  # the number of steps before it
    states: Array  # (steps, len(state), parameters), after each step
    loss: Array


def plain_steps(
    experiment: Experiment,
    objective: Objective,
    state: State,
    first: int,
    last: int,
    lr: Array | None = None,
) -> Iterator[State]:
    """The reference loop. With many rows in the state, and in `lr`, it makes many runs at once."""
    update, beta = experiment.optimizer.update, experiment.settings.momentum
    t = np.arange(first, last)
    rates = experiment.rates(t).tolist() if lr is None else experiment.rates(t[:, None, None], lr)
    slopes = gradients(experiment, objective, first, last)
    for number, gradient, rate in zip(range(first + 1, last + 1), slopes, rates, strict=True):
        state = update(state, gradient(state[0]), rate, number, beta)
        yield state


def longest_chunk(experiment: Experiment, most: int) -> int:
    """The largest power of two up to `most` whose batches fit in a chunk."""
    batches, size = experiment.batches, experiment.size
    numbers = (size + 1) * ((0 if batches.is_full else batches.size) + min(size, NARROW))
    return 1 << max(min(most, CHUNK_NUMBERS // numbers), 1).bit_length() - 1


def chunks(
    experiment: Experiment, objective: Objective, state: State, first: int = 0
) -> Iterator[Chunk]:
    """Descend from `state`, reached after `first` steps, to the end of the run.

    Chunk lengths never depend on the number of epochs, so that more epochs only extend a run.
    """
    s, total = experiment.settings, experiment.steps
    ceiling, at_rest = -np.inf, False
    if isinstance(objective, LeastSquares) and s.gradient == "exact":
        start_loss = float(objective.value(experiment.start))
        at_rest = is_at_rest(experiment, objective)
        if experiment.optimizer.affine and objective.size <= NARROW:
            # Composed maps overflow before the state does, so a run that blows up goes plain.
            ceiling = BLOWN_UP * max(start_loss, objective.zero)
    while first < total:
        checkpoint()
        with np.errstate(all="ignore"):
            chunk = None
            if not at_rest and objective.value(state[0]) <= ceiling:
                chunk = _fast_chunk(experiment, objective, state, first, ceiling)
            chunk = chunk or _plain_chunk(experiment, objective, state, first, at_rest)
        yield chunk
        state, first = tuple(chunk.states[-1]), first + len(chunk.loss)


def _plain_chunk(
    experiment: Experiment, objective: Objective, state: State, first: int, at_rest: bool
) -> Chunk:
    length = longest_chunk(experiment, PLAIN_CHUNK)
    count = min(length, experiment.steps - first)
    states = np.zeros((length, len(state), objective.size))
    if at_rest:
        states[:] = state
    else:
        states[:count] = list(plain_steps(experiment, objective, state, first, first + count))
    return Chunk(first, states[:count], objective.value(states[:, 0])[:count])


def _fast_chunk(
    experiment: Experiment, objective: Objective, state: State, first: int, ceiling: float
) -> Chunk | None:
    """As many steps as stay under the ceiling. Chunks start short, so that short runs are quick."""
    assert isinstance(objective, LeastSquares)
    length = longest_chunk(experiment, min(max(1024, 8 * first), 32768))
    if length < 64:
        return None
    count = min(length, experiment.steps - first)
    moments = objective.moments(experiment.batches, first, first + count)
    rates = experiment.rates(np.arange(first, first + length, dtype=float))
    beta = experiment.settings.momentum
    states = blocks.advance(experiment.optimizer, beta, state, moments, rates)
    loss = objective.value(states[:, 0])
    sound = loss[:count] <= ceiling
    count = count if sound.all() else int(sound.argmin())
    return Chunk(first, states[:count], loss[:count]) if count else None


def is_at_rest(experiment: Experiment, objective: LeastSquares) -> bool:
    """Whether no step can move the start, though rounding in the shortcuts would."""
    start = experiment.start
    if objective.value(start) <= objective.zero:
        return True
    with np.errstate(all="ignore"):
        slope = np.abs(objective.gradient(start))
        sizes = np.abs(objective.all_rows.y) @ np.abs(objective.all_rows.x)
        if not experiment.batches.is_full or (slope > 1e-12 * sizes).any():
            return False
        return not objective.batch(np.arange(objective.data.rows)).gradient(start).any()


def final_points(experiment: Experiment, starts: Array, lr: Array) -> Iterator[tuple[int, Array]]:
    """Many runs side by side, one for each row of starts and rates: where they are, chunk by chunk."""
    objective, state = experiment.objective, experiment.optimizer.start(starts)
    length = longest_chunk(experiment, PLAIN_CHUNK)
    for first in range(0, experiment.steps, length):
        checkpoint()
        last = min(first + length, experiment.steps)
        with np.errstate(all="ignore"):
            *_earlier, state = plain_steps(experiment, objective, state, first, last, lr)
        yield last, state[0]
