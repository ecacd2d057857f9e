"""Evaluates a function at a single point on Python floats, for the many trials of a line search."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gdviz.engine.caching import cached, session_cached
from gdviz.engine.descent import Loss
from gdviz.engine.fast.codegen import CODEGEN_ERRORS, FLOAT_ERRORS, Writer, compile_function
from gdviz.engine.fast.tracing import Symbol
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.function import FunctionObjective

OnFloats = Callable[..., Sequence[float]]


def _compile_for_floats(terms_at: Callable[..., Sequence[Any]], size: int) -> OnFloats:
    """Compile a function of `size` variables to run on floats, or else fall back on NumPy."""
    theta, writer = [Symbol(f"theta{i}") for i in range(size)], Writer()
    try:
        with np.errstate(all="ignore"):
            results = [writer.name(term) for term in terms_at(*theta)]
    except CODEGEN_ERRORS:
        return lambda *point: terms_at(*np.array(point))
    body = [*writer.lines, f"return {', '.join(results)},"]
    return compile_function([symbol.operation for symbol in theta], body)


class _Pointwise:
    """A function's value, gradient and Hessian, compiled for a single point.

    It falls back on NumPy for many points at once, and where floats raise an error.
    """

    l1 = 0.0

    def __init__(self, formula: Formula, in_numpy: Loss) -> None:
        self._in_numpy, self._size = in_numpy, len(formula.variables)
        self._derivatives = differentiate(formula)
        self._value = _compile_for_floats(lambda *theta: [formula.at(*theta)], self._size)
        self._gradient = _compile_for_floats(self._derivatives.at, self._size)

    @cached
    def _hessian(self) -> OnFloats:
        return _compile_for_floats(self._derivatives.second.at, self._size)

    def value(self, theta: Array) -> Any:
        if theta.ndim > 1:
            return self._in_numpy.value(theta)
        try:
            return self._value(*theta.tolist())[0]
        except FLOAT_ERRORS:
            return self._in_numpy.value(theta)

    def gradient(self, theta: Array) -> Array:
        if theta.ndim > 1:
            return self._in_numpy.gradient(theta)
        try:
            return np.array(self._gradient(*theta.tolist()), float)
        except FLOAT_ERRORS:
            return self._in_numpy.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        try:
            return np.array(self._hessian(*theta.tolist()), float).reshape(self._size, self._size)
        except FLOAT_ERRORS:
            return self._in_numpy.hessian(theta)


@session_cached(4)
def pointwise(function: FunctionObjective) -> _Pointwise:
    """The function as a loss that is quick at a single point. It is compiled only once."""
    return _Pointwise(function.formula, function)
