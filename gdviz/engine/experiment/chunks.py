"""Computes a run in chunks of steps, each by the fastest path that gives the plain loop's steps.

The paths are tried in this order: fast/blocks.py, fast/floats.py, and then the plain loop.
"""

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
from gdviz.engine.fast.blocks import MOST_MOMENT_PARAMETERS, batch_moments
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.progress import checkpoint

# The largest batches for the path on floats. Past these, NumPy on a whole batch is faster.
MOST_LINEAR_TERMS = 60  # a linear model's rows times (parameters + 3)
MOST_TYPED_ROWS = 24  # a typed model's rows
BLOWN_UP = 1e6  # a run has blown up once its loss is this many times the starting loss
# Up to this many steps times rows, the loss on all rows is computed at every step as the run goes.
EAGER_ROWS = 5_000_000
FLOAT_CHUNK = 2048  # the most steps in a chunk on floats
FIRST_SEARCHED_CHUNK = 32  # steps in the first chunk of a run with a line search
SHORTEST_BLOCK_CHUNK = 64  # steps; a shorter chunk is left to the other paths
LONGEST_BLOCK_CHUNK = 32768  # steps
GRADIENT_ROUNDING = 1e-12  # a gradient below this share of its terms may be only rounding


def float_gradient_of(experiment: Experiment, objective: Objective) -> floats.FloatGradient | None:
    """The gradient for the fast path on floats, or None if the run cannot take that path."""
    fit, transforms = objective.fit, experiment.transforms
    count, size = experiment.batches.size, objective.size
    if size > floats.MOST_PARAMETERS or not all(map(tracing.needs_only_gradient, transforms)):
        return None
    if fit is None:
        found = floats.function_gradient(experiment.formula)
    elif objective.quadratic:
        found = floats.quadratic_gradient(size)
    elif fit.layout.outputs > 1:
        return None
    elif count <= (MOST_TYPED_ROWS if fit.formula else MOST_LINEAR_TERMS // (size + 3)):
        found = floats.rows_gradient(fit, experiment.batches)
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
    """Take these updates on floats, and return the states for as long as they stay finite."""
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


class Chunk(NamedTuple):
    """Some consecutive steps of a run."""

    first: int  # the number of steps before it
    states: Array  # (steps, rows of the state, parameters), after each step
    loss: Array  # on all rows, after each step
    is_whole: bool = True  # if false, only the last step's loss is known, and the rest are NaN
    stuck: str | None = None  # why the rule could not make the step after these
    trials: int = 0  # the points that a line search tried, where each is a pass over some rows


def unstacked(rows: Array, like: State) -> State:
    """Split a state that was stacked into rows back into parts shaped as those of `like`.

    Only the last part can be a matrix.
    """
    return tuple(rows) if like[-1].ndim == 1 else (*rows[: len(like) - 1], rows[len(like) - 1 :])


def takes_blocks(experiment: Experiment) -> bool:
    """Whether the run uses the fast path in blocks, for as long as it does not blow up.

    That path needs a linear rule, a quadratic loss, few parameters and no transforms.
    """
    is_affine = experiment.is_quadratic and tracing.is_linear(experiment.rule)
    return is_affine and experiment.size <= MOST_MOMENT_PARAMETERS and not experiment.transforms


def chunks(experiment: Experiment, objective: Objective, state: State) -> Iterator[Chunk]:
    """Yield the run from this initial state, chunk by chunk.

    Chunk lengths never depend on the number of epochs, so that more epochs only extend a run.
    """
    first = 0
    ceiling = -np.inf  # the highest loss at which blocks are used
    at_rest = _is_at_rest(experiment, objective)
    snapshot = {0: state[0]}
    if takes_blocks(experiment) and not at_rest:
        # Composed maps overflow before the state does, so a run that blows up stops using blocks.
        ceiling = BLOWN_UP * max(float(objective.value(experiment.start)), objective.zero)
    while first < experiment.steps:
        checkpoint()
        with np.errstate(all="ignore"):
            chunk = None
            if ceiling >= 0 and objective.value(state[0]) <= ceiling:
                chunk = _block_chunk(experiment, objective, state, first, ceiling)
            if not (chunk or at_rest):
                chunk = _float_chunk(experiment, objective, state, first)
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
    """Compute the next chunk with the plain loop. A run at rest only repeats its state."""
    # A line search often arrives within a few of its costly steps, so its chunks start short.
    most = PLAIN_CHUNK
    if experiment.searches:
        most = min(max(first, FIRST_SEARCHED_CHUNK), PLAIN_CHUNK)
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


def _float_chunk(
    experiment: Experiment, objective: Objective, state: State, first: int
) -> Chunk | None:
    """Compute the next chunk on floats, as far as it stays finite. None means no steps."""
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
    """Fill in the loss of a chunk whose states are padded with zeros, and drop the padding.

    The length of `padded.loss` says how many of the steps are real.
    """
    count = len(padded.loss)
    chunk, points = padded._replace(states=padded.states[:count]), padded.states[:, 0]
    if count and _is_costly(experiment):
        last = objective.value(points[count - 1])
        if np.isfinite(last):
            return chunk._replace(loss=np.append(np.full(count - 1, np.nan), last), is_whole=False)
    # With its padding, a quadratic's loss is rounded in the same way at any count.
    loss = objective.value(points if objective.quadratic else points[:count])
    return chunk._replace(loss=loss[:count])


def _is_costly(experiment: Experiment) -> bool:
    """Whether the loss on all rows is so costly that it is left until it is asked for.

    That is never so for linear least squares, whose cost does not grow with the rows.
    """
    return not experiment.has_squares and experiment.steps * experiment.shape[0] > EAGER_ROWS


def _block_chunk(
    experiment: Experiment, objective: Objective, state: State, first: int, ceiling: float
) -> Chunk | None:
    """Compute the next chunk in blocks, while the loss stays under the ceiling.

    It returns None if that gives no steps. Chunks start short, so that short runs are quick.
    """
    most = min(8 * first, LONGEST_BLOCK_CHUNK)
    if first < 2048:
        most = 1024 if first < 1024 else 2048
    length = longest_chunk(experiment, most)
    if length < SHORTEST_BLOCK_CHUNK:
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
    """Whether the start of a quadratic problem is a point that no step can move.

    Such a run is not computed, since rounding in the quadratic's shortcuts would move it.
    """
    start, fit, quadratic = experiment.start, objective.fit, objective.quadratic
    if not (fit and quadratic and all(map(tracing.keeps_zero_gradient, experiment.transforms))):
        return False
    with np.errstate(all="ignore"):
        if not objective.value(start) <= objective.zero:
            if not experiment.batches.is_full:
                return False
            sizes = np.abs(quadratic.y) @ np.abs(quadratic.x)
            if (np.abs(quadratic.gradient(start)) > GRADIENT_ROUNDING * sizes).any():
                return False
            if fit.on_rows(np.arange(fit.data.rows)).gradient(start).any():
                return False
    return tracing.rests_at_zero_gradient(experiment.rule)
