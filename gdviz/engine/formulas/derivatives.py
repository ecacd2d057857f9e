"""The derivatives of a formula, by SymPy."""

import ast
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from gdviz.engine.caching import cached
from gdviz.engine.formulas.known import KNOWN, NUMPY
from gdviz.engine.formulas.parser import parse_arithmetic
from gdviz.engine.formulas.tree import OPERATORS, Formula, evaluator
from gdviz.engine.formulas.typeset import typeset
from gdviz.errors import InputError
from gdviz.i18n import _


def _number(value: float) -> Any:
    """Only small whole numbers stay exact, so that no power of one can grow without bound."""
    if not math.isfinite(value):
        raise InputError(_("The formula holds a number that is too large or has no value."))
    is_small_and_whole = value == int(value) and abs(value) <= 1000
    return sympy.Integer(value) if is_small_and_whole else sympy.Float(value, 17)


def _bounded(expression: Any) -> Any:
    if not expression.free_symbols and not expression.atoms(sympy.Function):
        return _number(float(expression) if expression.is_real else math.nan)
    numbers = expression.atoms(sympy.Number)
    return expression.xreplace({n: _number(float(n)) for n in numbers if not _is_small(n)})


def _is_small(number: Any) -> bool:
    return bool(number.is_Rational) and max(abs(number.p), number.q) <= 1000


def _opaque(name: str) -> Any:
    """A function of which SymPy knows only the derivative: it would simplify its own, changing
    where they are defined, and can take minutes over nested ones."""

    def fdiff(call: Any, argindex: int = 1) -> Any:
        slope = evaluator(parse_arithmetic(KNOWN[name].slopes[argindex - 1]), FUNCTIONS, _number)
        return slope(dict(zip("xy", call.args, strict=False)))

    return type(name, (sympy.Function,), {"fdiff": fdiff, "_eval_evalf": lambda *_args: None})


def _kept_bounded(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: _bounded(operation(*operands))


FUNCTIONS = {name: _opaque(name) for name in KNOWN}
# As factors, these go unwritten.
ONES = {sympy.Float(one, 17): sympy.Integer(one) for one in (1, -1)}
BOUNDED = {kind: _kept_bounded(operation) for kind, operation in OPERATORS.items()}


class _Printer(StrPrinter):
    def _print_Float(self, number: Any) -> str:
        return f"{float(number):.6g}"


class _Code(StrPrinter):
    """Python for NumPy scalars and arrays, from SymPy's own tree rather than the user's text."""

    def _print_Float(self, number: Any) -> str:
        return f"float64('{float(number)!r}')" if not math.isfinite(number) else repr(float(number))

    def _print_ImaginaryUnit(self, _number: Any) -> str:
        return "nan"

    _print_ComplexInfinity = _print_Infinity = _print_NegativeInfinity = _print_ImaginaryUnit


@contextmanager
def _within_reach() -> Iterator[None]:
    try:
        yield
    except (RecursionError, MemoryError, SyntaxError):
        raise InputError(_("The formula is too intricate to differentiate.")) from None


class Derivatives:
    """Some expressions, each differentiated along each of the formula's variables in turn."""

    def __init__(self, formula: Formula, expressions: list[Any]) -> None:
        self._formula, symbols = formula, sympy.symbols(formula.arguments)
        with _within_reach():
            # powsimp turns the x^2.5/x of the power rule into x^1.5, which has a value at zero.
            self._slopes = [
                sympy.powsimp(expression.diff(symbol), combine="exp")
                for expression in expressions
                for symbol in symbols[: len(formula.variables)]
            ]
            self.code = tuple(_Code().doprint(slope) for slope in self._slopes)
            self.at: Callable[..., list[Any]] = sympy.lambdify(
                symbols, self._slopes, [NUMPY, "numpy"], printer=_Code, docstring_limit=0
            )

    @cached
    def texts(self) -> tuple[str, ...]:
        slopes = (slope.xreplace(ONES) for slope in self._slopes)
        trees = (ast.parse(_Printer().doprint(slope), mode="eval").body for slope in slopes)
        return tuple(typeset(self._formula, tree) for tree in trees)

    @cached
    def second(self) -> "Derivatives":
        """The Hessian's entries, row by row."""
        return Derivatives(self._formula, self._slopes)


@lru_cache(maxsize=16)
def differentiate(formula: Formula) -> Derivatives:
    symbols = dict(zip(formula.arguments, sympy.symbols(formula.arguments), strict=True))
    with _within_reach():
        return Derivatives(formula, [evaluator(formula.tree, FUNCTIONS, _number, BOUNDED)(symbols)])
