"""Gradient descent. Start reading here, then optimizers.py, schedules.py, losses.py and transforms.py.

Whatever is in fast/ makes these same steps sooner, and is tested against this loop.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from gdviz.engine.numerics import Array

State = tuple[Array, ...]  # the parameters theta, then whatever the rule remembers


class Loss(Protocol):
    """What one step descends: a function, or the loss on a batch of rows."""

    @property
    def l1(self) -> Array | float:
        """For each parameter, the strength of the L1 penalty that is part of the loss."""

    def value(self, theta: Array) -> Array: ...

    def gradient(self, theta: Array) -> Array: ...

    def hessian(self, theta: Array) -> Array: ...


class GradientOnly(NamedTuple):
    """A loss that has only a gradient, which is all that most rules ask for."""

    gradient: Callable[[Any], Any]
    l1: float = 0.0


class Stuck(ArithmeticError):
    """A rule cannot make its step, which ends the run. The argument names the reason."""


def descend(
    rule: Callable[[State, Any, Any, int], State],
    state: State,
    losses: Iterable[Any],
    rates: Iterable[Any],
    first: int = 1,
) -> Iterator[State]:
    """Take one step for each batch's loss and rate, and yield the state after it."""
    for t, (loss, lr) in enumerate(zip(losses, rates, strict=True), first):
        state = rule(state, loss, lr, t)
        yield state


def last(states: Iterable[State]) -> State:
    """The last state of a descent, without keeping the ones before it."""
    return deque(states, maxlen=1)[0]
