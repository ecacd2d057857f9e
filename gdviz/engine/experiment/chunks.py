"""A run in chunks, each by the quickest path that is proved equal to the plain loop."""

from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from gdviz.engine.descent import State, Stuck
from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.steps import (
    PLAIN_CHUNK,
    Tally,
    longest_chunk,
    plain_steps,
    step_input,
)
from gdviz.engine.fast import blocks, floats, tracing
from gdviz.engine.fast.blocks import NARROW, batch_moments
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.progress import checkpoint

# Past these, NumPy's calls on a whole batch are the quicker.
MOST_LINEAR_TERMS = 60
MOST_TYPED_ROWS = 24


def float_gradient_of(experiment: Experiment, objective: Objective) -> floats.FloatGradient | None:
    """None where the plain loop has to do."""
    fit, transforms = objective.fit, experiment.transforms
    count, size = experiment.batches.size, objective.size
    if size > floats.MOST_PARAMETERS or not all(map(tracing.needs_only_gradient, transforms)):
        return None
    if fit is None:
        found = floats.of_function(experiment.formula)
    elif objective.quadratic:
        found = floats.of_moments(size)
    elif count <= (MOST_TYPED_ROWS if fit.formula else MOST_LINEAR_TERMS // (size + 3)):
        found = floats.of_rows(fit, experiment.batches)
    else:
        return None
    found = floats.transformed(found, transforms, size)
    return found if floats.can_advance(experiment.rule, found, size) else None


def steps_on_floats(
    experiment: Experiment,
    objective: Objective,
    gradient: floats.FloatGradient,
    state: State,
    first: int,
    end: int,
) -> Array:
    batches = experiment.batches
    numbers: floats.Numbers = []
    for transform in experiment.transforms:
        for name in transform.kind.inputs:
            numbers += np.asarray(step_input(name, experiment, range(first, end), {})).T.tolist()
    if objective.quadratic:
        moments = batch_moments(objective, batches, first, end)
        numbers += floats.moment_numbers(moments, batches.is_full)
    elif objective.fit:
        numbers += floats.row_numbers(objective.fit, batches, first, end)
    rates = experiment.rates(np.arange(first, end))
    return floats.advance(experiment.rule, gradient, state, numbers, rates, first + 1)


BLOWN_UP = 1e6  # times the starting loss
EAGER_ROWS = 5_000_000
FLOAT_CHUNK = 2048
FIRST_SEARCHED_CHUNK = 32


class Chunk(NamedTuple):
    first: int  # the number of steps before it
    states: Array  # (steps, rows of the state, parameters), after each step
    loss: Array
    is_whole: bool = True  # or else the loss is NaN but for the last step
    stuck: str | None = None  # why the rule could not make the step after these
    trials: int = 0  # the points that a line search tried, where each is a pass over some rows


def unstacked(rows: Array, like: State) -> State:
    """From the rows of a state back to its parts. Only the last of them can be a matrix."""
    return tuple(rows) if like[-1].ndim == 1 else (*rows[: len(like) - 1], rows[len(like) - 1 :])


def takes_blocks(experiment: Experiment) -> bool:
    """Whether the run goes a block of steps at a time until it blows up. Blocks take no transforms."""
    is_affine = experiment.is_quadratic and tracing.is_linear(experiment.rule)
    return is_affine and experiment.size <= NARROW and not experiment.transforms


def chunks(experiment: Experiment, objective: Objective, state: State) -> Iterator[Chunk]:
    """Chunk lengths never depend on the number of epochs, so that more epochs only extend a run."""
    first, ceiling, at_rest = 0, -np.inf, _is_at_rest(experiment, objective)
    snapshot = {0: state[0]}
    if takes_blocks(experiment) and not at_rest:
        # Composed maps overflow before the state does, so a run that blows up goes plain.
        ceiling = BLOWN_UP * max(float(objective.value(experiment.start)), objective.zero)
    while first < experiment.steps:
        checkpoint()
        with np.errstate(all="ignore"):
            chunk = None
            if ceiling >= 0 and objective.value(state[0]) <= ceiling:
                chunk = _in_blocks(experiment, objective, state, first, ceiling)
            if not (chunk or at_rest):
                chunk = _on_floats(experiment, objective, state, first)
            chunk = chunk or _plain_chunk(experiment, objective, state, first, snapshot, at_rest)
        yield chunk
        if chunk.stuck:
            return
        state, first = unstacked(chunk.states[-1], state), first + len(chunk.loss)


def _plain_chunk(
    experiment: Experiment,
    objective: Objective,
    state: State,
    first: int,
    snapshot: dict[int, Array],
    at_rest: bool,
) -> Chunk:
    # A line search often arrives within a few of its costly steps, so its chunks start short.
    most = (
        min(max(first, FIRST_SEARCHED_CHUNK), PLAIN_CHUNK) if experiment.searches else PLAIN_CHUNK
    )
    length = longest_chunk(experiment, most)
    count = min(length, experiment.steps - first)
    trials = Tally() if experiment.searches and experiment.has_rows else None
    if at_rest:
        steps: Iterator[State] = repeat(state, count)
    else:
        steps = plain_steps(
            experiment, objective, state, first, first + count, snapshot, trials=trials
        )
    made, stuck = [], None
    try:
        for after in steps:
            made.append(after)
    except Stuck as reason:
        count, stuck = len(made), reason.args[0]
    states = np.zeros((length, *np.vstack(state).shape))
    if made:
        parts = [np.reshape(part, (count, -1, experiment.size)) for part in zip(*made, strict=True)]
        states[:count] = np.concatenate(parts, axis=1)
    padded = Chunk(
        first, states, np.empty(count), stuck=stuck, trials=trials.count if trials else 0
    )
    return _with_loss(experiment, objective, padded)


def _on_floats(
    experiment: Experiment, objective: Objective, state: State, first: int
) -> Chunk | None:
    """As many steps as stay finite."""
    gradient = float_gradient_of(experiment, objective)
    if gradient is None:
        return None
    length = longest_chunk(experiment, FLOAT_CHUNK)
    end = min(first + length, experiment.steps)
    made = steps_on_floats(experiment, objective, gradient, state, first, end)
    if not len(made):
        return None
    states = np.zeros((length, *made.shape[1:]))
    states[: len(made)] = made
    return _with_loss(experiment, objective, Chunk(first, states, np.empty(len(made))))


def _with_loss(experiment: Experiment, objective: Objective, padded: Chunk) -> Chunk:
    count = len(padded.loss)
    chunk, points = padded._replace(states=padded.states[:count]), padded.states[:, 0]
    if count and _is_costly(experiment) and np.isfinite(last := objective.value(points[count - 1])):
        return chunk._replace(loss=np.append(np.full(count - 1, np.nan), last), is_whole=False)
    # With its padding, a quadratic's loss is rounded in the same way at any count.
    loss = objective.value(points if objective.quadratic else points[:count])
    return chunk._replace(loss=loss[:count])


def _is_costly(experiment: Experiment) -> bool:
    """Whether the loss on all rows is left until it is asked for. Only squares cost nothing per row."""
    return not experiment.has_squares and experiment.steps * experiment.shape[0] > EAGER_ROWS


def _in_blocks(
    experiment: Experiment, objective: Objective, state: State, first: int, ceiling: float
) -> Chunk | None:
    """As many steps as stay under the ceiling. Chunks start short, so that short runs are quick."""
    most = min(8 * first, 32768)
    if first < 2048:
        most = 1024 if first < 1024 else 2048
    length = longest_chunk(experiment, most)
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
    if not (fit and quadratic and all(map(tracing.keeps_zero_gradient, experiment.transforms))):
        return False
    with np.errstate(all="ignore"):
        if not objective.value(start) <= objective.zero:
            if not experiment.batches.is_full:
                return False
            sizes = np.abs(quadratic.y) @ np.abs(quadratic.x)
            if (np.abs(quadratic.gradient(start)) > 1e-12 * sizes).any():
                return False
            if fit.on_rows(np.arange(fit.data.rows)).gradient(start).any():
                return False
    return tracing.rests_on_level_ground(experiment.rule)
