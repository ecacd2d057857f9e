"""Generates Python code on plain floats from traced operations.

The code comes from the trace alone, never from a user's text, and does the same operations in the
same order.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gdviz.engine.fast.tracing import Symbol

# The functions that have the same name in NumPy and in the math module.
IN_MATH = ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")
# The Python for each NumPy ufunc, with {} for its operands.
TEMPLATES = {name: f"{name}({{}})" for name in IN_MATH} | {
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
# Code generation raises these where an operation has no form on floats, or is nested too deeply.
CODEGEN_ERRORS = (KeyError, TypeError, RecursionError)
# Floats raise these where NumPy gives infinity or NaN.
FLOAT_ERRORS = (ArithmeticError, ValueError)


class Writer:
    """Turns traced symbols into Python, with one assignment for each distinct operation."""

    def __init__(self) -> None:
        self._name_by_expression: dict[str, str] = {}
        self._name_by_term: dict[tuple[Symbol, int], str] = {}

    @property
    def lines(self) -> list[str]:
        """The assignments so far, in the order in which they must run."""
        return [f"{name} = {expression}" for expression, name in self._name_by_expression.items()]

    def name(self, term: Any, parameter: int = 0) -> str:
        """The variable or literal that holds a term's value. Any lines that it needs are added.

        A term that stands for a whole array is written once for each parameter.
        """
        if not isinstance(term, Symbol):
            return f"({float(term)!r})"
        if (term, parameter) not in self._name_by_term:
            self._name_by_term[term, parameter] = self.write(term, parameter)
        return self._name_by_term[term, parameter]

    def write(self, term: Symbol, parameter: int) -> str:
        """Add the line for a symbol that has not been written yet, and return its variable."""
        if not term.operands:
            return term.operation
        match term.operation, *(self.name(operand, parameter) for operand in term.operands):
            case ["multiply", factor, "(1.0)"]:
                return factor
            case ["power", base, "(2.0)"]:  # as NumPy does it
                expression = f"{base} * {base}"
            case [operation, *operands]:
                expression = TEMPLATES[operation].format(*operands)
        return self._name_by_expression.setdefault(
            expression, f"value{len(self._name_by_expression)}"
        )


def compile_function(arguments: Sequence[str], body: Sequence[str]) -> Callable[..., Any]:
    """Compile lines of code into a function that can use everything in the math module."""
    lines = [f"def function({', '.join(arguments)}):", *(f"    {line}" for line in body)]
    names: dict[str, Any] = dict(vars(math))
    exec("\n".join(lines), names)
    return names["function"]
