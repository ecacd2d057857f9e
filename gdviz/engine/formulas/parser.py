"""Formulas as people write them: parsed into a checked tree, and never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np

from gdviz.engine import limits
from gdviz.errors import InputError
from gdviz.i18n import _

# Each function beside its derivative with respect to x.
KNOWN: dict[str, tuple[Callable[[Any], Any], str]] = {
    "sin": (np.sin, "cos(x)"),
    "cos": (np.cos, "-sin(x)"),
    "tan": (np.tan, "1/cos(x)^2"),
    "asin": (np.arcsin, "1/sqrt(1 - x^2)"),
    "acos": (np.arccos, "-1/sqrt(1 - x^2)"),
    "atan": (np.arctan, "1/(1 + x^2)"),
    "sinh": (np.sinh, "cosh(x)"),
    "cosh": (np.cosh, "sinh(x)"),
    "tanh": (np.tanh, "1 - tanh(x)^2"),
    "exp": (np.exp, "exp(x)"),
    "log": (np.log, "1/x"),
    "log2": (np.log2, "1/(x*log(2))"),
    "log10": (np.log10, "1/(x*log(10))"),
    "sqrt": (np.sqrt, "1/(2sqrt(x))"),
    "abs": (np.abs, "sign(x)"),
    "sign": (np.sign, "0"),
    "step": (lambda x: np.heaviside(x, 1.0), "0"),
}
NUMPY = {name: function for name, (function, _derivative) in KNOWN.items()}
CONSTANTS = {"pi": np.pi, "e": np.e}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
SPELLINGS = {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "（": "(", "）": ")"}
SPELLINGS |= {"π": "pi", "ln": "log", "√": "sqrt"}
TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?)|(?P<power>⁻?[⁰¹²³⁴-⁹]+)"
    r"|[xy](?=[a-z])|[a-z_]+(?:(?<=log)(?:10|2)(?=\())?|\*\*|\S",
    re.IGNORECASE,
)
LEFT_SIDE = re.compile(r"\s*(?:[a-zA-Z]\s*\([xy, ]*\)|[a-zA-Z])\s*=")
MOST_NESTING = 20


class FormulaError(InputError):
    """A mistake in a formula, with the characters where it is."""

    def __init__(self, problem: str, text: str, start: int, end: int) -> None:
        self.problem, self.start, self.end = problem, start, end
        pointer = " " * start + "^" * max(1, end - start)
        super().__init__(_("The formula has a mistake: {problem}").format(problem=problem))
        self.args = (f"{self.args[0]}\n  {text}\n  {pointer}",)


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    tree: ast.expr
    variables: tuple[str, ...]


def evaluate(
    node: ast.expr,
    names: Mapping[str, Any],
    number: Callable[[float], Any] = np.float64,
    each: Callable[[Any], Any] = lambda value: value,
) -> Any:
    """Work a tree out with the given variables and functions: NumPy's, PyTorch's or SymPy's."""

    def visit(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=float(value)):
                return number(value)
            case ast.Name(id=name):
                return names[name] if name in names else number(CONSTANTS[name])
            case ast.UnaryOp(op=op, operand=operand):
                return OPERATORS[type(op)](visit(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return each(OPERATORS[type(op)](visit(left), visit(right)))
            case ast.Call(func=ast.Name(id=name), args=[argument]):
                return names[name](visit(argument))
        raise AssertionError(node)

    return visit(node)


@lru_cache(maxsize=64)
def parse(text: str) -> Formula:
    if len(text) > limits.FORMULA_CHARACTERS:
        message = _("The formula is longer than {limit} characters, the limit.")
        raise InputError(message.format(limit=limits.FORMULA_CHARACTERS))
    words = _python_words(text)
    tree = ast.parse(" ".join(words), mode="eval").body
    if "x" not in words and "y" not in words:
        raise FormulaError(_("it needs an x, as in x^2."), text, 0, len(text))
    return Formula(text, tree, ("x", "y") if "y" in words else ("x",))


def calculate(text: str) -> float:
    """The value of a formula that has no variables."""
    with np.errstate(all="ignore"):
        return float(evaluate(ast.parse(" ".join(_python_words(text)), mode="eval").body, NUMPY))


def _python_words(text: str) -> list[str]:
    """Check the formula word by word, and spell it as Python: 10y^2 is 10.0 * y ** 2.0."""
    words: list[str] = []
    opened: list[re.Match[str]] = []
    after_value = False

    def refuse(problem: str, token: re.Match[str]) -> NoReturn:
        raise FormulaError(problem.format(word=token[0]), text, *token.span())

    left_side = LEFT_SIDE.match(text)
    for token in TOKEN.finditer(text, left_side.end() if left_side else 0):
        word = SPELLINGS.get(token[0].lower(), token[0].lower())
        is_value = bool(token["number"]) or word in ("x", "y", *CONSTANTS)
        if words and words[-1] in KNOWN and word != "(":
            refuse(_("a function needs brackets, as in sin(x)."), token)
        if token["power"] and after_value:
            power = word.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789"))
            words += ["**", repr(min(max(float(power), -1e300), 1e300))]
            continue
        if is_value or word in KNOWN or word == "(":
            if token["number"]:
                if after_value:
                    refuse(_("put * or ^ before {word}."), token)
                if not np.isfinite(float(word)):
                    refuse(_("{word} is too large."), token)
                word = repr(float(word))
            words += ["*"] * after_value
            opened += [token] * (word == "(")
            if len(opened) > MOST_NESTING or words.count("**") > 5 * MOST_NESTING:
                refuse(_("it is nested too deeply."), token)
        elif word not in ("+", "-", "*", "/", "**", ")"):
            known = _("{word} is not known. Use numbers, x, y, pi, e, + - * / ^ and:")
            refuse(f"{known} {', '.join(KNOWN)}.", token)
        elif not after_value and (word not in "+-" or words[-2:] in (["-", "-"], ["+", "+"])):
            refuse(_("something is missing before {word}."), token)
        elif word == ")":
            if not opened:
                refuse(_("this bracket was never opened."), token)
            opened.pop()
        words.append(word)
        after_value = is_value or word == ")"
    if not after_value:
        raise FormulaError(_("something is missing at the end."), text, len(text), len(text))
    if opened:
        refuse(_("this bracket is never closed."), opened[-1])
    return words
