"""Traces a rule or a transform: runs it once on symbols, to record what it does to any numbers.

A symbol allows only NumPy's elementwise operations. A rule that branches on a value, takes a dot
product or asks its loss for more than the gradient raises TypeError, and gets no fast path.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import repeat
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gdviz.engine.declarations import BoundTransform, Rule
from gdviz.engine.descent import GradientOnly

TRACED_INPUTS = ("normal",)  # the inputs of a step that a traced transform may take


@dataclass(eq=False, repr=False)
class Symbol(NDArrayOperatorsMixin):
    """A node of a trace: a named input, or a NumPy operation on other symbols and numbers."""

    operation: str
    operands: tuple[Any, ...] = ()

    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        is_elementwise = method == "__call__" and ufunc.signature is None and not options
        if not is_elementwise or not all(isinstance(one, Symbol | Real) for one in inputs):
            return NotImplemented
        return Symbol(ufunc.__name__, inputs)

    def __array_function__(self, *_arguments: Any) -> Any:
        return NotImplemented

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbol has no value to branch on")


class Vector(NDArrayOperatorsMixin):
    """A traced array, with one symbol for each parameter.

    Besides elementwise operations it allows a reduction along the parameters, as a norm needs.
    """

    def __init__(self, terms: Iterable[Any]) -> None:
        self.terms = list(terms)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "reduce" and options.get("axis") == -1 and options.get("keepdims"):
            return reduce(ufunc, self.terms, options.get("initial", ufunc.identity))
        is_elementwise = method == "__call__" and ufunc.signature is None and not options
        if not is_elementwise or not all(isinstance(one, Vector | Symbol | Real) for one in inputs):
            return NotImplemented
        columns = [one.terms if isinstance(one, Vector) else repeat(one) for one in inputs]
        return Vector(map(ufunc, *columns))

    def __array_function__(self, *_arguments: Any) -> Any:
        return NotImplemented

    def __bool__(self) -> NoReturn:
        raise TypeError("a vector of symbols has no value to branch on")


class _SymbolicLoss:
    """The loss that a rule is traced with. It records where the gradient is taken."""

    l1 = Symbol("l1")

    def gradient(self, theta: Symbol) -> Symbol:
        return Symbol("gradient", (theta,))


@dataclass(frozen=True, eq=False)
class Trace:
    """One step of a rule: the state after it, in terms of the state before, lr and t."""

    before: tuple[Symbol, ...]
    after: tuple[Symbol, ...]
    lr: Symbol
    t: Symbol

    @property
    def is_linear(self) -> bool:
        """Whether the next state is linear in the state and the gradient, and does not use t."""
        return all(self._degree(part) == 1 for part in self.after)

    def _degree(self, term: Any) -> int | None:
        """The degree of a term in the state: 0 if it uses neither that nor t, or 1 if linear.

        Any other term gives None.
        """
        if not isinstance(term, Symbol) or term is self.lr:
            return 0
        if not term.operands:
            return 1 if any(term is part for part in self.before) else None
        match term.operation, *map(self._degree, term.operands):
            case ["add" | "subtract", 1, 1] | ["negative" | "positive" | "gradient", 1]:
                return 1
            case ["multiply", 0, 1] | ["multiply" | "divide", 1, 0]:
                return 1
            case [_, 0] | [_, 0, 0]:
                return 0
        return None


@lru_cache(maxsize=32)
def trace(rule: Rule) -> Trace | None:
    """Trace one step of a rule, or return None if the rule is not elementwise."""
    if rule.optimizer.search:
        return None
    before = tuple(Symbol(f"state{slot}") for slot in range(1 + len(rule.optimizer.memory)))
    lr, t = Symbol("lr"), Symbol("t")
    step: Callable[..., Any] = rule
    try:
        after = step(before, _SymbolicLoss(), lr, t)
    except (TypeError, AttributeError):
        return None
    return Trace(before, tuple(after), lr, t)


def is_elementwise(rule: Rule) -> bool:
    """Whether the rule updates each parameter separately and alike, from gradients alone.

    Such a rule can step many runs side by side.
    """
    return trace(rule) is not None


@lru_cache(maxsize=32)
def is_linear(rule: Rule) -> bool:
    """Whether the rule is elementwise and linear, as plain descent and momentum are."""
    traced = trace(rule)
    return traced is not None and traced.is_linear


@lru_cache(maxsize=32)
def rests_at_zero_gradient(rule: Rule) -> bool:
    """Whether the rule is elementwise, and a zero gradient leaves its initial state unchanged."""
    if not is_elementwise(rule):
        return False
    state = rule.optimizer.start(np.ones(1))
    return bool(np.array_equal(rule(state, GradientOnly(np.zeros_like), 0.5, 1), state))


@lru_cache(maxsize=32)
def needs_only_gradient(transform: BoundTransform) -> bool:
    """Whether the transform is plain arithmetic on the gradient, so that a fast path can run it."""
    if transform.kind.measures_gradient or not set(transform.kind.inputs) <= set(TRACED_INPUTS):
        return False
    vector = Vector([Symbol("first"), Symbol("second")])
    inputs = [vector] * len(transform.kind.inputs)
    try:
        return isinstance(transform(GradientOnly(np.negative), *inputs).gradient(vector), Vector)
    except (TypeError, AttributeError):
        return False


def keeps_zero_gradient(transform: BoundTransform) -> bool:
    """Whether the transform is sure to leave a gradient of zero at zero."""
    if transform.kind.inputs or not needs_only_gradient(transform):
        return False
    return not transform(GradientOnly(np.zeros_like)).gradient(np.ones(2)).any()


def keeps_small_gradients(transform: BoundTransform) -> bool:
    """Whether the transform does nothing near an optimum, as is so of clipping."""
    if transform.kind.inputs or not needs_only_gradient(transform):
        return False
    small = np.array([1e-30, -3e-30])
    return np.array_equal(transform(GradientOnly(np.positive)).gradient(small), small)
