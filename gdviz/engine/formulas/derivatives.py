"""The derivatives of a formula, by SymPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from gdviz.engine.formulas.parser import KNOWN, NUMPY, Formula, evaluate, parse
from gdviz.errors import InputError
from gdviz.i18n import _


def _number(value: float) -> Any:
    """Only small whole numbers stay exact, so that no power of one can grow without bound."""
    if not math.isfinite(value):
        raise InputError(_("The formula holds a number that is too large or has no value."))
    return (
        sympy.Integer(value)
        if value == int(value) and abs(value) <= 1000
        else sympy.Float(value, 17)
    )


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
        slope = KNOWN[name][1]
        names = {**FUNCTIONS, "x": call.args[0]}
        return sympy.S.Zero if slope == "0" else evaluate(parse(slope).tree, names, _number)

    return type(name, (sympy.Function,), {"fdiff": fdiff, "_eval_evalf": lambda *_args: None})


FUNCTIONS = {name: _opaque(name) for name in KNOWN}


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


@dataclass(frozen=True)
class Derivatives:
    at: Callable[..., list[Any]]  # from each variable's value to each partial derivative's
    texts: tuple[str, ...]
    code: tuple[str, ...]


@lru_cache(maxsize=16)
def differentiate(formula: Formula) -> Derivatives:
    symbols = sympy.symbols(formula.variables)
    names = {**FUNCTIONS, **dict(zip(formula.variables, symbols, strict=True))}
    try:
        expression = evaluate(formula.tree, names, _number, _bounded)
        # powsimp turns the x^2.5/x of the power rule into x^1.5, which has a value at zero.
        slopes = [sympy.powsimp(expression.diff(symbol), combine="exp") for symbol in symbols]
        code = tuple(_Code().doprint(slope) for slope in slopes)
        at = sympy.lambdify(symbols, slopes, [NUMPY, "numpy"], printer=_Code, docstring_limit=0)
    except (RecursionError, MemoryError, SyntaxError):
        raise InputError(_("The formula is too intricate to differentiate.")) from None
    return Derivatives(at, tuple(_Printer().doprint(slope) for slope in slopes), code)
