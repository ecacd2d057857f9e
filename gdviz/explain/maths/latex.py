"""Writes gdviz's own symbols, and the formulas that it has parsed, as marked LaTeX."""

import ast
import re
from functools import lru_cache

from gdviz.engine.formulas.tree import KNOWN, Formula
from gdviz.engine.formulas.typeset import ATOM, POWER, PRODUCT, SUM, typeset
from gdviz.explain import wording
from gdviz.explain.maths.markup import mark

LOW, HIGH = "₀₁₂₃₄₅₆₇₈₉ₖⱼ", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵗᵀ"
ON_THE_LINE = str.maketrans(LOW + HIGH, "0123456789kj" + "0123456789-tT")
SIGNS = {
    "−": "-",
    "·": r"\cdot ",
    "←": r"\leftarrow ",
    "∂": r"{\partial}",
    "′": "'",
    "ŷ": r"\hat{y}",
}
SIGNS |= {"‖": r"\Vert ", "Σ": r"\sum ", "ε": r"\varepsilon "}
TOKEN = re.compile(
    r"(?P<column>[A-Za-z]{2,}(?:_[^\W_]+)+|[A-Za-z](?:_[^\W_]+){2,})"
    rf"|(?P<low>[{LOW}]+|_[^\W_]+)|(?P<high>[{HIGH}]+)|(?P<word>[A-Za-z]{{2,}})|[{''.join(SIGNS)}]"
)
WORDS = (r"\mathit", r"\text")  # a product needs a space beside these
ROOT = re.compile(r"√(?:\((?P<long>(?:[^()]|\([^()]*\))*)\)|(?P<short>\w))")
# Text with any other character, as in a column's name, might be misread, and is left plain.
SAFE = re.compile(rf"[\w\s()|,.=+/√{''.join(SIGNS)}{HIGH}]+")


def _function(name: str) -> str:
    """A function's name in upright type, with a logarithm's base below the line."""
    word = name.rstrip("0123456789") if name.startswith("log") else name
    base = name.removeprefix(word)
    return rf"\operatorname{{{word}}}" + (f"_{{{base}}}" if base else "")


def _latex_of(text: str) -> str:
    def convert(token: re.Match[str]) -> str:
        if token["column"]:  # such as floor_area, whose second word is no subscript
            return rf"\text{{{token['column']}}}"
        if low := token["low"]:
            inside = low.removeprefix("_").translate(ON_THE_LINE)
            return rf"_{{\text{{{inside}}}}}" if inside[1:].isalpha() else f"_{{{inside}}}"
        if token["high"]:
            return f"^{{{token['high'].translate(ON_THE_LINE)}}}"
        if word := token["word"]:
            return rf"\operatorname{{{word}}}" if word in KNOWN else rf"\mathit{{{word}}}"
        return SIGNS[token[0]]

    with_roots = ROOT.sub(lambda root: f"√{{{root['long'] or root['short']}}}", text)
    return TOKEN.sub(convert, with_roots).replace("√", r"\sqrt")


@lru_cache(maxsize=1024)
def symbols(text: str) -> str:
    """Mark some of gdviz's own notation as maths, such as "w₁′" or "θ ← θ − η·g"."""
    return mark(_latex_of(text), text) if SAFE.fullmatch(text) else text


def _writer_for(formula: Formula) -> "_Writer | None":
    """A writer that knows the formula's symbols, or None if one of them might be misread."""
    names = {each.identifier: each.symbol for each in (*formula.variables, *formula.inputs)}
    if not all(map(SAFE.fullmatch, [*names.values(), formula.head])):
        return None
    return _Writer({"pi": r"\pi "} | {key: _latex_of(name) for key, name in names.items()})


def right_side(formula: Formula) -> str:
    """Mark a formula as maths, without its left side."""
    writer, plain = _writer_for(formula), typeset(formula)
    return mark(writer.operand(formula.tree, SUM), plain) if writer else plain


def equation(formula: Formula) -> str:
    """Mark a formula as maths, with its left side.

    Each term of a sum is a piece of its own, so that a long one can be wrapped.
    """
    if not (writer := _writer_for(formula)):
        return wording.equation(formula)
    node, terms = formula.tree, []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        sign = "+" if isinstance(node.op, ast.Add) else "−"
        latex = rf"{SIGNS.get(sign, sign)}\,{writer.operand(node.right, PRODUCT)}"
        terms.append(mark(latex, f"{sign} {typeset(formula, node.right, binding=PRODUCT)}"))
        node = node.left
    left = wording.left_side(formula)
    first = f"{_latex_of(left)} = {writer.operand(node, SUM)}"
    return " ".join([mark(first, f"{left} = {typeset(formula, node)}"), *reversed(terms)])


class _Writer:
    """Writes a formula's tree as LaTeX, with brackets only where they are needed."""

    def __init__(self, names: dict[str, str], has_fractions: bool = True) -> None:
        self._names, self._has_fractions = names, has_fractions

    def operand(self, node: ast.expr, binding: int) -> str:
        """The node's LaTeX, in brackets if it binds less tightly than `binding`."""
        text, own = self._latex_and_binding(node)
        return text if own >= binding else f"({text})"

    def _is_fraction(self, division: ast.expr) -> bool:
        """Whether to stack a division. With brackets inside, it would be too small for one line."""
        assert isinstance(division, ast.BinOp)
        if not self._has_fractions:
            return False
        small = _Writer(self._names, has_fractions=False)
        return all("(" not in small.operand(side, SUM) for side in (division.left, division.right))

    def _latex_and_binding(self, node: ast.expr) -> tuple[str, int]:
        small = _Writer(self._names, has_fractions=False)  # a fraction there would be too tiny
        match node:
            case ast.Constant(value=float(value) | int(value)):
                digits, _e, power = f"{value:.12g}".partition("e")
                if not power:
                    return digits, ATOM
                factor = "" if digits == "1" else rf"{digits}\cdot "
                return f"{factor}10^{{{int(power)}}}", PRODUCT
            case ast.Name(id=name):
                return self._names.get(name, name), ATOM
            case ast.UnaryOp(operand=operand):
                return f"{{-}}{self.operand(operand, PRODUCT)}", SUM
            case ast.Call(func=ast.Name(id=name), args=arguments):
                inside = ", ".join(self.operand(argument, SUM) for argument in arguments)
                forms = {"abs": f"|{inside}|", "sqrt": rf"\sqrt{{{inside}}}"}
                return forms.get(name, f"{_function(name)}({inside})"), ATOM
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return f"{self.operand(left, ATOM)}^{{{small.operand(right, SUM)}}}", POWER
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as op, right=right):
                sign = "+" if isinstance(op, ast.Add) else "-"
                return f"{self.operand(left, SUM)} {sign} {self.operand(right, PRODUCT)}", SUM
            case ast.BinOp(left=left, op=ast.Div(), right=right) if self._is_fraction(node):
                return rf"\frac{{{small.operand(left, SUM)}}}{{{small.operand(right, SUM)}}}", POWER
            case ast.BinOp(left=left, op=op, right=right):
                return self._product(left, isinstance(op, ast.Div), right)
        raise AssertionError(node)

    def _product(self, left: ast.expr, divides: bool, right: ast.expr) -> tuple[str, int]:
        first, binding = self._latex_and_binding(left)
        kind = left.op if isinstance(left, ast.BinOp) else None
        # Without brackets, 1/2 x could be read as 1/(2x).
        is_slash = isinstance(kind, ast.Div) and not self._is_fraction(left)
        if isinstance(kind, ast.Add | ast.Sub) or is_slash:
            first, binding = f"({first})", PRODUCT
        second = self.operand(right, POWER)
        is_word = second.startswith((r"\operatorname", *WORDS)) or any(w in first for w in WORDS)
        sign = r"\," if is_word else " "
        if second[0].isdecimal() or second.startswith(r"\frac"):
            sign = r"\cdot "
        return first + ("/" if divides else sign) + second, min(binding, PRODUCT)
