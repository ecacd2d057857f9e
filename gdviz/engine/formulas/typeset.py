"""Writes a formula's tree as a line of mathematics, so that users see how it was understood."""

import ast
from collections.abc import Callable, Mapping

from gdviz.engine.formulas.tree import Formula

SUPERSCRIPTS = str.maketrans("−-0123456789", "⁻⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly a piece of text binds

Raise = Callable[[str], str]  # formats an exponent's text as a superscript


def raised_in_plain_text(exponent: str) -> str:
    """Format an exponent: in Unicode superscripts if it is a whole number, or else after a ^."""
    if exponent.removeprefix("−").isdecimal():
        return exponent.translate(SUPERSCRIPTS)
    is_simple = len(exponent) == 1 or exponent.replace(".", "").isdecimal()
    return f"^{exponent}" if is_simple else f"^({exponent})"


def typeset(
    formula: Formula,
    tree: ast.expr | None = None,
    raised: Raise = raised_in_plain_text,
    binding: int = SUM,
) -> str:
    """Write the formula as text, or else another tree in its variables, such as a derivative.

    It is put in brackets if it binds less tightly than `binding`.
    """
    symbols = {"pi": "π"} | {
        each.identifier: each.symbol for each in (*formula.variables, *formula.inputs)
    }
    return _Typesetter(symbols, raised).operand_text(tree or formula.tree, binding)


class _Typesetter:
    """Writes a tree as text, with brackets only where they are needed."""

    def __init__(self, symbols: Mapping[str, str], raised: Raise) -> None:
        self._symbols, self._raised = symbols, raised

    def operand_text(self, node: ast.expr, binding: int) -> str:
        """The node's text, in brackets if it binds less tightly than `binding`."""
        text, own = self._text_and_binding(node)
        return text if own >= binding else f"({text})"

    def _text_and_binding(self, node: ast.expr) -> tuple[str, int]:
        """The node's text without outer brackets, and how tightly it binds."""
        match node:
            case ast.Constant(value=float(value) | int(value)):
                return self._number(value)
            case ast.Name(id=name):
                return self._symbols.get(name, name), ATOM
            case ast.UnaryOp(operand=operand):
                return f"−{self.operand_text(operand, PRODUCT)}", SUM
            case ast.Call(func=ast.Name(id=name), args=arguments):
                inside = ", ".join(self.operand_text(argument, SUM) for argument in arguments)
                if name == "abs":
                    return f"|{inside}|", ATOM
                return f"{name.replace('sqrt', '√')}({inside})", ATOM
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                return self.operand_text(left, ATOM) + self._raised(
                    self.operand_text(right, SUM)
                ), POWER
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub() as op, right=right):
                sign = "+" if isinstance(op, ast.Add) else "−"
                return (
                    f"{self.operand_text(left, SUM)} {sign} {self.operand_text(right, PRODUCT)}",
                    SUM,
                )
            case ast.BinOp(left=left, op=op, right=right):
                return self._product(left, isinstance(op, ast.Div), right)
        raise AssertionError(node)

    def _number(self, value: float) -> tuple[str, int]:
        digits, _e, power = f"{value:.12g}".partition("e")
        if not power:
            return digits, ATOM
        scale = "10" + self._raised(str(int(power)).replace("-", "−"))
        return (scale, POWER) if digits == "1" else (f"{digits}·{scale}", PRODUCT)

    def _product(self, left: ast.expr, divides: bool, right: ast.expr) -> tuple[str, int]:
        first, binding = self._text_and_binding(left)
        is_sum = isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add | ast.Sub)
        is_quotient = isinstance(left, ast.BinOp) and isinstance(left.op, ast.Div)
        if is_sum or is_quotient:  # 1/2·x could be read as 1/(2·x)
            first, binding = f"({first})", PRODUCT
        second = self.operand_text(right, POWER)
        if divides:
            sign = "/"
        else:
            is_coefficient = first.removeprefix("−").replace(".", "").isdecimal()
            sign = "" if is_coefficient and second[0].isalpha() and second[0] != "e" else "·"
        return first + sign + second, min(binding, PRODUCT)
