"""The fast path for a few parameters, where NumPy's cost is all in its calls.

The traced rule and the traced gradient are written out as one loop on Python floats. The code comes
from the trace alone, so it does the rule's own operations in the rule's own order.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.declaring import Rule
from gdviz.engine.descent import State
from gdviz.engine.fast.slopes import Numbers, Slopes, Terms
from gdviz.engine.fast.tracing import Symbol, Trace, trace

MOST_PARAMETERS = 6
SPELLINGS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "power": "pow({}, {})",
    "absolute": "abs({})",
    "sign": "({0} > 0) - ({0} < 0) if {0} == {0} else {0}",
    "heaviside": "{1} if {0} == 0 else 1.0 if {0} > 0 else 0.0 if {0} < 0 else {0}",
    "maximum": "{0} if {0} >= {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} <= {1} or {0} != {0} else {1}",
    "arcsin": "asin({})",
    "arccos": "acos({})",
    "arctan": "atan({})",
}
IN_MATH = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")
SPELLINGS |= {name: f"{name}({{}})" for name in IN_MATH}


def advance(
    rule: Rule,
    slopes: Slopes,
    state: State,
    numbers: Numbers,
    rates: Array,
    first: int,
) -> Array:
    """The state after each step, as (steps, len(state), parameters).

    It stops short of infinity and NaN, for which floats and NumPy have different rules.
    """
    size = len(state[0])
    recorded: list[float] = []
    if loop := _loop(rule, slopes, size):
        with suppress(ArithmeticError, ValueError):
            steps = zip(count(first), rates.tolist(), *numbers, strict=False)
            loop(steps, recorded, *np.concatenate(state).tolist())
    states = np.fromiter(recorded, float, len(recorded)).reshape(-1, len(state), size)
    if np.isfinite(states).all():
        return states
    return states[: np.isfinite(states).all(axis=(1, 2)).argmin()]


def can_advance(rule: Rule, slopes: Slopes, size: int) -> bool:
    return size <= MOST_PARAMETERS and _loop(rule, slopes, size) is not None


@lru_cache(maxsize=32)
def _loop(rule: Rule, slopes: Slopes, size: int) -> Callable[..., None] | None:
    traced = trace(rule)
    if traced is None:
        return None
    writer = _Writer(traced, slopes, size)
    try:
        after = [writer.name(part, i) for part in traced.after for i in range(size)]
    except (KeyError, TypeError, RecursionError):  # an operation that floats lack
        return None
    state = ", ".join(writer.name(part, i) for part in traced.before for i in range(size))
    inputs = ", ".join(["t", "lr", *(number.operation for number in writer.numbers)])
    body = [*writer.lines, f"{state}, = {', '.join(after)},", f"recorded += ({state},)"]
    lines = [f"def loop(steps, recorded, {state}):", f"    for {inputs} in steps:"]
    names: dict[str, Any] = dict(vars(math))
    exec("\n".join([*lines, *(f"        {line}" for line in body)]), names)
    return names["loop"]


class _Writer:
    """Gives each distinct operation, for each parameter, one line of code."""

    def __init__(self, traced: Trace, slopes: Slopes, size: int) -> None:
        self._traced, self._slopes, self._size = traced, slopes, size
        self.numbers = [Symbol(f"number{i}") for i in range(slopes.numbers)]
        self._names: dict[str, str] = {}
        self._written: dict[tuple[Symbol, int], str] = {}
        self._gradients: dict[Symbol, Terms] = {}

    @property
    def lines(self) -> list[str]:
        return [f"{name} = {expression}" for expression, name in self._names.items()]

    def name(self, term: Any, parameter: int) -> str:
        if not isinstance(term, Symbol):
            return f"({float(term)!r})"
        if (term, parameter) not in self._written:
            self._written[term, parameter] = self._write(term, parameter)
        return self._written[term, parameter]

    def _write(self, term: Symbol, parameter: int) -> str:
        if any(term is part for part in self._traced.before):
            return f"{term.operation}_{parameter}"
        if term.operation == "l1":
            return self.numbers[parameter - self._size].operation if self._slopes.has_l1 else "0.0"
        if not term.operands:
            return term.operation
        if term.operation == "gradient":
            return self.name(self._gradient(term)[parameter], 0)  # each slope is a single number
        operands = [self.name(operand, parameter) for operand in term.operands]
        if term.operation == "power" and operands[1] == "(2.0)":  # as NumPy does it
            expression = f"{operands[0]} * {operands[0]}"
        else:
            expression = SPELLINGS[term.operation].format(*operands)
        return self._names.setdefault(expression, f"value{len(self._names)}")

    def _gradient(self, term: Symbol) -> Terms:
        if term not in self._gradients:
            theta = [Symbol(self.name(term.operands[0], i)) for i in range(self._size)]
            self._gradients[term] = self._slopes.at(theta, self.numbers)
        return self._gradients[term]
