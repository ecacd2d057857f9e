"""The fast path for a few parameters, where NumPy's cost is all in its calls.

The traced rule and the traced gradient become one loop on Python floats.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import count

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.declaring import Rule
from gdviz.engine.descent import State
from gdviz.engine.fast.slopes import Numbers, Slopes, Terms
from gdviz.engine.fast.tracing import Symbol, Trace, trace
from gdviz.engine.fast.writing import CANNOT_BE_WRITTEN, FLOAT_ERRORS, Writer, function_of

MOST_PARAMETERS = 6


def advance(
    rule: Rule, slopes: Slopes, state: State, numbers: Numbers, rates: Array, first: int
) -> Array:
    """The state after each step, as (steps, len(state), parameters).

    It stops short of infinity and NaN, for which floats and NumPy have different rules.
    """
    size = len(state[0])
    recorded: list[float] = []
    if loop := _loop(rule, slopes, size):
        with suppress(*FLOAT_ERRORS):
            steps = zip(count(float(first)), rates.tolist(), *numbers, strict=False)
            loop(steps, recorded, *np.concatenate(state).tolist())
    states = np.fromiter(recorded, float, len(recorded)).reshape(-1, len(state), size)
    if np.isfinite(states).all():
        return states
    return states[: np.isfinite(states).all(axis=(1, 2)).argmin()]


def can_advance(rule: Rule, slopes: Slopes, size: int) -> bool:
    return _loop(rule, slopes, size) is not None


@lru_cache(maxsize=32)
def _loop(rule: Rule, slopes: Slopes, size: int) -> Callable[..., None] | None:
    traced = trace(rule)
    if traced is None:
        return None
    writer = _StepWriter(traced, slopes, size)
    try:
        after = ", ".join(writer.name(part, i) for part in traced.after for i in range(size))
    except CANNOT_BE_WRITTEN:
        return None
    state = ", ".join(writer.name(part, i) for part in traced.before for i in range(size))
    inputs = ", ".join(["t", "lr", *(number.operation for number in writer.numbers)])
    step = [*writer.lines, f"{state}, = after = {after},", "recorded += after"]
    body = [f"for {inputs} in steps:", *(f"    {line}" for line in step)]
    return function_of(["steps", "recorded", state], body)


class _StepWriter(Writer):
    def __init__(self, traced: Trace, slopes: Slopes, size: int) -> None:
        super().__init__()
        self._traced, self._slopes, self._size = traced, slopes, size
        self.numbers = [Symbol(f"number{i}") for i in range(slopes.numbers)]
        self._gradients: dict[Symbol, Terms] = {}

    def write(self, term: Symbol, parameter: int) -> str:
        if any(term is part for part in self._traced.before):
            return f"{term.operation}_{parameter}"
        if term.operation == "l1":
            return self.name(self.numbers[parameter - self._size] if self._slopes.has_l1 else 0)
        if term.operation == "gradient":
            return self.name(self._gradient(term)[parameter])
        return super().write(term, parameter)

    def _gradient(self, term: Symbol) -> Terms:
        if term not in self._gradients:
            theta = [Symbol(self.name(term.operands[0], i)) for i in range(self._size)]
            self._gradients[term] = self._slopes.at(theta, self.numbers)
        return self._gradients[term]
