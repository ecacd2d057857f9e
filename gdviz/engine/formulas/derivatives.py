"""The derivatives of a formula, by the sum, product and chain rules.

They are trees like the formula's own. SymPy could find them too, but importing it takes longer
than a whole curve fit.

`plus`, `minus`, `times`, `over` and `power` build trees and simplify them on the way, so that a
derivative reads as a person would write it.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.formulas.parser import parse_arithmetic
from gdviz.engine.formulas.tree import KNOWN, NUMPY, Formula, evaluator, joint_evaluator, names_in
from gdviz.engine.formulas.typeset import typeset
from gdviz.engine.numerics import Array, significant
from gdviz.errors import InputError
from gdviz.i18n import _

ZERO, ONE = ast.Constant(0.0), ast.Constant(1.0)


def number(value: float) -> ast.expr:
    """The tree for a number. 0 and 1 give ZERO and ONE, and a negative one is a negation."""
    return _with_coefficient(value, ONE)


def plus(u: ast.expr, v: ast.expr) -> ast.expr:
    (a, u_rest), (b, v_rest) = _coefficient_of(u), _coefficient_of(v)
    if not (a and b):
        return u if a else v
    if _is_same(u_rest, v_rest):
        return _with_coefficient(a + b, u_rest)
    if b < 0:
        return ast.BinOp(u, ast.Sub(), _with_coefficient(-b, v_rest))
    if isinstance(v, ast.BinOp) and isinstance(v.op, ast.Add | ast.Sub):  # it needs no brackets
        return ast.BinOp(plus(u, v.left), v.op, v.right)
    return ast.BinOp(u, ast.Add(), v)


def minus(u: ast.expr, v: ast.expr) -> ast.expr:
    return plus(u, times(number(-1), v))


def times(u: ast.expr, v: ast.expr) -> ast.expr:
    (a, u_rest), (b, v_rest) = _coefficient_of(u), _coefficient_of(v)
    return _with_coefficient(a * b, _product(u_rest, v_rest)) if a and b else ZERO


def over(u: ast.expr, v: ast.expr) -> ast.expr:
    coefficient, rest = _coefficient_of(u)
    return _with_coefficient(coefficient, ast.BinOp(rest, ast.Div(), v))


def power(u: ast.expr, v: ast.expr) -> ast.expr:
    exponent, rest = _coefficient_of(v)
    if rest is ONE and exponent in (0, 1):
        return u if exponent else ONE
    return ast.BinOp(u, ast.Pow(), v)


def _is_same(u: ast.expr, v: ast.expr) -> bool:
    """Whether two trees are the same node or the same name. Equal subtrees are not detected."""
    return u is v or (isinstance(u, ast.Name) and isinstance(v, ast.Name) and u.id == v.id)


def _product(u: ast.expr, v: ast.expr) -> ast.expr:
    """The product of two trees that have no coefficients, written from left to right."""
    if u is ONE or v is ONE:
        return v if u is ONE else u
    if isinstance(v, ast.BinOp) and isinstance(v.op, ast.Mult | ast.Div):
        return ast.BinOp(_product(u, v.left), v.op, v.right)
    return ast.BinOp(u, ast.Mult(), v)


def _coefficient_of(node: ast.expr) -> tuple[float, ast.expr]:
    """Split a tree into its leading number and the rest: −3 and x·y for −3x·y."""
    match node:
        case ast.Constant(value=float(value)):
            return value, ONE
        case ast.UnaryOp(operand=operand):
            coefficient, rest = _coefficient_of(operand)
            return -coefficient, rest
        case ast.BinOp(left=left, op=ast.Mult() | ast.Div() as op, right=right):
            coefficient, rest = _coefficient_of(left)
            if rest is ONE and isinstance(op, ast.Mult):
                inner, rest = _coefficient_of(right)
                return coefficient * inner, rest
            return coefficient, node if rest is left else ast.BinOp(rest, op, right)
    return 1.0, node


def _with_coefficient(coefficient: float, rest: ast.expr) -> ast.expr:
    """Multiply a tree by a number, which goes at its front. This undoes `_coefficient_of`."""
    if coefficient in (0, 1):
        return rest if coefficient else ZERO
    match rest:  # 6u/2 is 3u, but 2u/3 reads better than 0.666667u
        case ast.BinOp(left=top, op=ast.Div(), right=ast.Constant(value=float(bottom))) if bottom:
            if significant(coefficient / bottom, 6) == coefficient / bottom:
                return _with_coefficient(coefficient / bottom, top)
    if isinstance(rest, ast.BinOp) and isinstance(rest.op, ast.Mult | ast.Div):
        left = _with_coefficient(coefficient, rest.left)
        is_factor_of_one = left is ONE and isinstance(rest.op, ast.Mult)
        return rest.right if is_factor_of_one else ast.BinOp(left, rest.op, rest.right)
    if coefficient < 0:
        return ast.UnaryOp(ast.USub(), _with_coefficient(-coefficient, rest))
    constant = ast.Constant(float(coefficient))
    return constant if rest is ONE else ast.BinOp(constant, ast.Mult(), rest)


def derivative(tree: ast.expr, name: str) -> ast.expr:
    """The tree's partial derivative along the variable with this name."""

    @cache  # a derivative's own tree holds some nodes many times over
    def slope(node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(id=variable) if variable == name:
                return ONE
            case ast.UnaryOp(operand=u):
                return minus(ZERO, slope(u))
            case ast.BinOp(left=u, op=ast.Add(), right=v):
                return plus(slope(u), slope(v))
            case ast.BinOp(left=u, op=ast.Sub(), right=v):
                return minus(slope(u), slope(v))
            case ast.BinOp(left=u, op=ast.Mult(), right=v):
                return plus(times(slope(u), v), times(u, slope(v)))
            case ast.BinOp(left=u, op=ast.Div(), right=v):
                return minus(over(slope(u), v), over(times(u, slope(v)), power(v, number(2))))
            case ast.BinOp(left=u, op=ast.Pow(), right=v):
                along_base = times(times(slope(u), v), power(u, minus(v, ONE)))
                return plus(along_base, times(times(slope(v), node), _log(u)))
            case ast.Call(func=ast.Name(id=function), args=arguments):
                total: ast.expr = ZERO
                for argument, known in zip(arguments, KNOWN[function].slopes, strict=True):
                    outer = _substituted(parse_arithmetic(known), arguments)
                    total = plus(total, times(slope(argument), outer))
                return total
        return ZERO

    return slope(tree)


def _log(node: ast.expr) -> ast.expr:
    """The tree for the natural logarithm of a node, which is 1 for e."""
    is_euler = isinstance(node, ast.Name) and node.id == "e"
    return ONE if is_euler else ast.Call(ast.Name("log"), [node], [])


def _substituted(node: ast.expr, arguments: Sequence[ast.expr]) -> ast.expr:
    """Put these arguments in place of x and y in the derivative of a known function."""
    match node:
        case ast.Name(id="x" | "y" as name):
            return arguments["xy".index(name)]
        case ast.UnaryOp(op=op, operand=operand):
            return ast.UnaryOp(op, _substituted(operand, arguments))
        case ast.BinOp(left=left, op=op, right=right):
            return ast.BinOp(_substituted(left, arguments), op, _substituted(right, arguments))
        case ast.Call(func=function, args=inner):
            return ast.Call(function, [_substituted(each, arguments) for each in inner], [])
    return node


@contextmanager
def _refusing_deep_trees() -> Iterator[None]:
    """Turn a RecursionError from too deep a tree into an InputError."""
    try:
        yield
    except RecursionError:
        raise InputError(_("The formula is too intricate to differentiate.")) from None


class Derivatives:
    """The partial derivatives of some trees along each of a formula's variables.

    `trees` holds them, tree by tree. `at` evaluates them all from the formula's arguments.
    """

    def __init__(self, formula: Formula, trees: Sequence[ast.expr]) -> None:
        self._formula = formula
        self._evaluators: dict[tuple[int, ...] | None, Callable[..., list[Any]]] = {}
        with _refusing_deep_trees():
            self.trees = [derivative(tree, name) for tree in trees for name in formula.identifiers]
            self.at = joint_evaluator(self.trees, formula.arguments)

    def with_value(self, wanted: tuple[int, ...] | None) -> Callable[..., list[Any]]:
        """Build a function like `at` that returns the formula's value and then its derivatives.

        `wanted` gives the indices of the derivatives to return, or is None for all of them.
        """
        if wanted not in self._evaluators:
            trees = self.trees if wanted is None else [self.trees[i] for i in wanted]
            formula = self._formula
            self._evaluators[wanted] = joint_evaluator([formula.tree, *trees], formula.arguments)
        return self._evaluators[wanted]

    @cached
    def linear(self) -> Array:
        """A mask of variables in which the formula is jointly linear: a and c in a·exp(b·x) + c."""
        found: set[str] = set()
        for name, tree in zip(self._formula.identifiers, self.trees, strict=True):
            # The slope of abs(a) holds a, but that of step(a) is 0 and holds nothing.
            if tree is not ZERO and not names_in(tree) & {name, *found}:
                found.add(name)
        return np.array([name in found for name in self._formula.identifiers])

    @cached
    def code(self) -> tuple[str, ...]:
        """Each derivative as a Python expression."""
        with _refusing_deep_trees():
            return tuple(map(ast.unparse, self.trees))

    @cached
    def texts(self) -> tuple[str, ...]:
        """Each derivative as a line of mathematics, for display."""
        with _refusing_deep_trees():
            return tuple(typeset(self._formula, tree) for tree in self.trees)

    @cached
    def second(self) -> "Derivatives":
        """The second derivatives, which are the Hessian's entries row by row."""
        return Derivatives(self._formula, self.trees)


@lru_cache(maxsize=16)
def differentiate(formula: Formula) -> Derivatives:
    """The formula's first derivatives. Raises InputError if a constant part of it is not finite."""
    _refuse_numbers_without_value(formula.tree, set(formula.arguments))
    return Derivatives(formula, [formula.tree])


def _refuse_numbers_without_value(node: ast.expr, variables: set[str]) -> None:
    """Refuse a formula with a constant part that has no finite value, such as 1/0."""
    if names_in(node) & variables:
        parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        for part in parts:
            if isinstance(part, ast.expr):
                _refuse_numbers_without_value(part, variables)
        return
    with np.errstate(all="ignore"):
        if not np.isfinite(evaluator(node, NUMPY)({})):
            raise InputError(_("The formula holds a number that is too large or has no value."))
