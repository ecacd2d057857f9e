"""Writes traced operations out as Python on floats.

The code comes from the trace alone, never from a user's text, and does the same operations in the
same order.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gdviz.engine.fast.tracing import Symbol

IN_MATH = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")
SPELLINGS = {name: f"{name}({{}})" for name in IN_MATH} | {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "negative": "-{}",
    "power": "pow({}, {})",
    "absolute": "abs({})",
    "hypot": "hypot({}, {})",
    "sign": "1.0 if {0} > 0 else -1.0 if {0} < 0 else {0}",
    "heaviside": "{1} if {0} == 0 else 1.0 if {0} > 0 else 0.0 if {0} < 0 else {0}",
    "maximum": "{0} if {0} >= {1} or {0} != {0} else {1}",
    "minimum": "{0} if {0} <= {1} or {0} != {0} else {1}",
    "arcsin": "asin({})",
    "arccos": "acos({})",
    "arctan": "atan({})",
}
CANNOT_BE_WRITTEN = (KeyError, TypeError, RecursionError)  # an operation that floats lack
# Floats raise these where NumPy gives infinity or NaN.
FLOAT_ERRORS = (ArithmeticError, ValueError)


class Writer:
    """Gives each distinct operation one line of code."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._written: dict[tuple[Symbol, int], str] = {}

    @property
    def lines(self) -> list[str]:
        return [f"{name} = {expression}" for expression, name in self._names.items()]

    def name(self, term: Any, parameter: int = 0) -> str:
        """A term that stands for a whole array is written once for each parameter."""
        if not isinstance(term, Symbol):
            return f"({float(term)!r})"
        if (term, parameter) not in self._written:
            self._written[term, parameter] = self.write(term, parameter)
        return self._written[term, parameter]

    def write(self, term: Symbol, parameter: int) -> str:
        if not term.operands:
            return term.operation
        match term.operation, *(self.name(operand, parameter) for operand in term.operands):
            case ["multiply", factor, "(1.0)"]:
                return factor
            case ["power", base, "(2.0)"]:  # as NumPy does it
                expression = f"{base} * {base}"
            case [operation, *operands]:
                expression = SPELLINGS[operation].format(*operands)
        return self._names.setdefault(expression, f"value{len(self._names)}")


def function_of(arguments: Sequence[str], body: Sequence[str]) -> Callable[..., Any]:
    lines = [f"def function({', '.join(arguments)}):", *(f"    {line}" for line in body)]
    names: dict[str, Any] = dict(vars(math))
    exec("\n".join(lines), names)
    return names["function"]
