"""A run in chunks, each by the quickest path that is proved equal to the plain loop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.descent import State
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import PLAIN_CHUNK, can_use_moments, longest_chunk, plain_steps
from gdviz.engine.fast import blocks, tracing
from gdviz.engine.fast.moments import NARROW, batch_moments
from gdviz.engine.objectives.protocol import Objective

BLOWN_UP = 1e6  # times the starting loss
EAGER_ROWS = 5_000_000


class Chunk(NamedTuple):
    first: int  # the number of steps before it
    states: Array  # (steps, len(state), parameters), after each step
    loss: Array
    is_whole: bool = True  # or else the loss is NaN but for the last step


def takes_blocks(experiment: Experiment) -> bool:
    """Whether the run goes a block of steps at a time, as long as it does not blow up."""
    return (
        experiment.is_quadratic and experiment.size <= NARROW and tracing.is_linear(experiment.rule)
    )


def chunks(experiment: Experiment, objective: Objective, state: State) -> Iterator[Chunk]:
    """Chunk lengths never depend on the number of epochs, so that more epochs only extend a run."""
    first, ceiling, at_rest = 0, -np.inf, _is_at_rest(experiment, objective)
    if takes_blocks(experiment) and can_use_moments(experiment, objective) and not at_rest:
        # Composed maps overflow before the state does, so a run that blows up goes plain.
        ceiling = BLOWN_UP * max(float(objective.value(experiment.start)), objective.zero)
    while first < experiment.steps:
        checkpoint()
        with np.errstate(all="ignore"):
            chunk = None
            if ceiling >= 0 and objective.value(state[0]) <= ceiling:
                chunk = _in_blocks(experiment, objective, state, first, ceiling)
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
    if _is_costly(experiment) and np.isfinite(last := objective.value(states[count - 1, 0])):
        return Chunk(first, states[:count], np.append(np.full(count - 1, np.nan), last), False)
    valued = states if objective.quadratic else states[:count]  # for the same rounding at any count
    return Chunk(first, states[:count], objective.value(valued[:, 0])[:count])


def _is_costly(experiment: Experiment) -> bool:
    """Whether the loss on all rows is left until it is asked for. Only squares cost nothing per row."""
    return not experiment.has_squares and experiment.steps * experiment.shape[0] > EAGER_ROWS


def _in_blocks(
    experiment: Experiment, objective: Objective, state: State, first: int, ceiling: float
) -> Chunk | None:
    """As many steps as stay under the ceiling. Chunks start short, so that short runs are quick."""
    length = longest_chunk(experiment, min(max(1024, 8 * first), 32768))
    if length < 64:
        return None
    count = min(length, experiment.steps - first)
    moments = batch_moments(objective, experiment.batches, first, first + count)
    rates = experiment.rates(np.arange(first, first + length, dtype=float))
    states = blocks.advance(experiment.rule, state, moments, rates)
    loss = objective.value(states[:, 0])
    sound = loss[:count] <= ceiling
    count = count if sound.all() else int(sound.argmin())
    return Chunk(first, states[:count], loss[:count]) if count else None


def _is_at_rest(experiment: Experiment, objective: Objective) -> bool:
    """Whether no step can move the start, though rounding in the quadratic's shortcuts would."""
    start, fit, quadratic = experiment.start, objective.fit, objective.quadratic
    if not (fit and quadratic and experiment.settings.gradient == "exact"):
        return False
    with np.errstate(all="ignore"):
        if not objective.value(start) <= objective.zero:
            sizes = np.abs(quadratic.y) @ np.abs(quadratic.x)
            if (
                not experiment.batches.is_full
                or (np.abs(quadratic.gradient(start)) > 1e-12 * sizes).any()
            ):
                return False
            if fit.on_rows(np.arange(fit.data.rows)).gradient(start).any():
                return False
    return tracing.rests_on_level_ground(experiment.rule)
