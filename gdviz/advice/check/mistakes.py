"""The right loop, and each usual mistake as a small change to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gdviz.engine.descent import GradientOnly, Loss, State
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Rows

Step = Callable[[State, Any, Any, Any], State]  # a rule, as in engine/optimizers.py


def unchanged(rule: Step, state: State, loss: Loss, lr: float, t: int) -> State:
    """Makes the right step."""
    return rule(state, loss, lr, t)


def uphill(rule: Step, state: State, loss: Loss, lr: float, t: int) -> State:
    """Steps along the gradient instead of against it."""
    return rule(state, loss, -lr, t)


def one_by_one(groups: Array, rule: Step, state: State, loss: Loss, lr: float, t: int) -> State:
    """Moves each group of parameters before it takes the next group's gradient."""
    for group in groups:
        moved = rule(state, loss, lr, t)
        state = tuple(np.where(group, new, old) for new, old in zip(moved, state, strict=True))
    return state


def never_reset(rule: Step, state: State, loss: Loss, lr: float, t: int) -> State:
    """Steps by the sum of all the gradients so far, which it keeps at the end of the state."""
    total = state[-1] + loss.gradient(state[0])
    return *rule(state[:-1], GradientOnly(lambda _theta: total), lr, t), total


def predicting_once(rule: Step, state: State, loss: Loss, lr: float, t: int) -> State:
    """Always takes the gradient at the start, which it keeps at the end of the state."""
    start = state[-1]
    return *rule(state[:-1], GradientOnly(lambda _theta: loss.gradient(start)), lr, t), start


def summed(batch: Rows) -> Rows:
    """Returns the batch with its row losses summed instead of averaged."""
    return replace(batch, weight=batch.weight * len(batch.y))


def broadcast(batch: Rows) -> Rows:
    """Returns the batch as a loop sees it that compares every prediction with every y.

    That pulls each prediction just as the mean of y does.
    """
    return replace(batch, y=np.full_like(batch.y, batch.y.mean()))


@dataclass(frozen=True, eq=False)
class Loop:
    """A training loop, described by how it differs from the right one."""

    cause: str | None = None  # the name of its mistake
    step: Callable[..., State] = unchanged
    batch: Callable[[Rows], Rows] | None = None  # how it alters each batch
    # Makes an extra part of the state from the start.
    extra_state: Callable[[Array], Array] | None = None
    culprits: tuple[int, ...] = ()  # the parameters that move first, or never


RIGHT = Loop()


def mistakes(path: Array, outputs: int, has_many_rows: bool) -> Iterator[Loop]:
    """Yields the mistaken loops that might have made this path, in the order to blame them.

    A sum or a broadcast does harm only where a batch has many rows.
    """
    yield Loop("sign", uphill)
    if has_many_rows:
        yield Loop("summed", batch=summed)
    for groups in _update_orders(path.shape[1], outputs):
        yield Loop("sequential", partial(one_by_one, groups), culprits=_indices(groups[0]))
    if has_many_rows and outputs == 1:  # class numbers have no mean
        yield Loop("broadcast", batch=broadcast)
    yield Loop("accumulated", never_reset, extra_state=np.zeros_like)
    yield Loop("stale", predicting_once, extra_state=np.copy)
    is_still = (path == path[0]).all(axis=0)
    if is_still.any():
        yield Loop("frozen", partial(one_by_one, ~is_still[None]), culprits=_indices(is_still))


def _update_orders(size: int, outputs: int) -> Iterator[Array]:
    """Yields the orders in which a loop may update its parameters, as a mask for each group.

    The weights move before the biases, one for each output, or after them, all at once or in turn.
    """
    each = np.eye(size, dtype=bool)
    bias = each[-outputs:].any(axis=0)
    if size > outputs:
        yield from (np.array([~bias, bias]), np.array([bias, ~bias]))
    if size > 2:
        yield from (each, np.roll(each, outputs, axis=0))


def _indices(mask: Array) -> tuple[int, ...]:
    return tuple(np.flatnonzero(mask).tolist())
