"""Reads a function to descend on, or a model of x, and puts its variables in order."""

import ast
import re
from functools import lru_cache

import numpy as np

from gdviz.engine import limits
from gdviz.engine.formulas.grammar import Grammar
from gdviz.engine.formulas.known import NUMPY
from gdviz.engine.formulas.tokens import Reader, Token
from gdviz.engine.formulas.tree import Formula, FormulaError, Variable, evaluator
from gdviz.errors import InputError
from gdviz.i18n import _

# As in "J(w, b) =", "y =" or "\mathcal{L}(\theta) =".
LEFT_SIDE = re.compile(
    r"[\s$]*(\\[a-z]+\s*\{?\s*)??\\?(?P<head>[^\W\d_]\w*)\}?\s*(\\left)?(\((?P<names>[^()=]*)\))?\s*:?="
)
X, Y = Variable("x", "", "x"), Variable("y", "", "y")


@lru_cache(maxsize=64)
def parse_function(text: str) -> Formula:
    tree, tokens, head = _parse(text, is_model=False)
    variables = _in_order(text, tokens, is_model=False)
    if not variables:
        raise FormulaError(_("it needs a variable, as in x^2."), text, 0, len(text))
    if len(variables) > 2:
        third = next(t for t in tokens if t.text == list(_distinct(tokens))[2])
        problem = _("a function has one or two variables, and this has {names}.")
        names = ", ".join(variable.name for variable in variables)
        raise FormulaError(problem.format(names=names), text, third.start, third.end)
    if Y in variables and set(variables) <= {X, Y}:  # x runs across and y up, as on any graph
        variables = [X, Y]
    return Formula(text, tree, tuple(variables), head)


@lru_cache(maxsize=64)
def parse_model(text: str) -> Formula:
    tree, tokens, _head = _parse(text, is_model=True)
    for token in tokens:
        if token.variable == Y:
            problem = _("a model predicts y from x, so y cannot be part of it.")
            raise FormulaError(problem, text, token.start, token.end)
    variables = _in_order(text, tokens, is_model=True)
    if X not in variables:
        raise FormulaError(_("a model needs an x, as in a*x + b."), text, 0, len(text))
    variables.remove(X)
    if not variables:
        problem = _("a model needs a parameter to learn, such as a in a*x.")
        raise FormulaError(problem, text, 0, len(text))
    return Formula(text, tree, tuple(variables), "ŷ", ("x",))


@lru_cache(maxsize=256)
def parse_arithmetic(text: str) -> ast.expr:
    """The tree alone, whatever its variables are."""
    return _parse(text, is_model=False)[0]


def calculate(text: str) -> float:
    with np.errstate(all="ignore"):
        return float(evaluator(parse_arithmetic(text), NUMPY)({}))


def _parse(text: str, is_model: bool) -> tuple[ast.expr, list[Token], str]:
    if len(text) > limits.FORMULA_CHARACTERS:
        message = _("The formula is longer than {limit} characters, the limit.")
        raise InputError(message.format(limit=limits.FORMULA_CHARACTERS))
    left = LEFT_SIDE.match(text)
    tokens = Reader(text, is_model).tokens(left.end() if left else 0, len(text))
    tree = Grammar(text, tokens).whole()
    _refuse_lost_powers(text, tokens)
    is_function = left and left["names"] is not None
    return tree, tokens, left["head"] if left and is_function else "f"


def _refuse_lost_powers(text: str, tokens: list[Token]) -> None:
    """Copied from a page, x² often arrives as x2."""
    plain = {
        token.variable.name for token in tokens if token.variable and not token.variable.subscript
    }
    for token in tokens:
        lost = token.variable and re.fullmatch(r"(\D+)([2-9])", token.variable.name)
        if lost and lost[1] in plain:
            problem = _(
                "{word} is ambiguous beside {stem}. "
                "For a power write {stem}^{index}; for another variable, {stem}_{index}."
            )
            problem = problem.format(word=lost[0], stem=lost[1], index=lost[2])
            raise FormulaError(problem, text, token.start, token.end)


def _distinct(tokens: list[Token]) -> dict[str, Variable]:
    """Each variable as it was first written."""
    found: dict[str, Variable] = {}
    for token in tokens:
        if token.variable:
            found.setdefault(token.text, token.variable)
    return found


def _in_order(text: str, tokens: list[Token], is_model: bool) -> list[Variable]:
    """As on the left of =, or else by alphabet and number, but with the weight w before the bias b."""
    left, listed = LEFT_SIDE.match(text), []
    if left and left["names"]:
        names = text[: left.end("names")].replace(";", ",")
        listed = list(_distinct(Reader(names, is_model).tokens(*left.span("names"))))
    variables = _distinct(tokens).values()
    has_weights = any(variable.stem == "w" for variable in variables)

    def place(variable: Variable) -> tuple[object, ...]:
        given = listed.index(variable.identifier) if variable.identifier in listed else len(listed)
        is_bias = has_weights and variable.stem == "b"
        return given, is_bias, variable.stem.lower(), variable.stem, variable.subscript.zfill(9)

    return sorted(variables, key=place)
