"""From tokens to a tree, with the usual precedence. A product needs no sign: 10y^2 is 10*y^2."""

import ast
from functools import reduce

from gdviz.engine.formulas.known import KNOWN
from gdviz.engine.formulas.tokens import Token
from gdviz.engine.formulas.tree import FormulaError
from gdviz.i18n import _

MOST_NESTING = 20
MOST_POWERS = 100
CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


class Grammar:
    def __init__(self, text: str, tokens: list[Token]) -> None:
        self._text, self._tokens = text, tokens[::-1]
        self._opened: list[Token] = []
        self._powers = 0

    def whole(self) -> ast.expr:
        tree = self._sum()
        if self._next.kind != "end":
            if self._is(","):
                raise self._mistake(_("only max and min take a comma."), self._next)
            raise self._mistake(_("this bracket was never opened."), self._next)
        return tree

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def _is(self, *signs: str) -> bool:
        return self._next.kind == "sign" and self._next.text in signs

    def _take(self, *signs: str) -> str | None:
        return self._tokens.pop().text if self._is(*signs) else None

    def _mistake(self, problem: str, token: Token) -> FormulaError:
        word = self._text[token.start : token.end]
        return FormulaError(problem.format(word=word), self._text, token.start, token.end)

    def _sum(self) -> ast.expr:
        tree = self._product()
        while sign := self._take("+", "-"):
            tree = ast.BinOp(tree, ast.Add() if sign == "+" else ast.Sub(), self._product())
        return tree

    def _product(self) -> ast.expr:
        tree = self._signed()
        while (sign := self._take("*", "/")) or self._value_follows():
            tree = ast.BinOp(tree, ast.Div() if sign == "/" else ast.Mult(), self._signed())
        return tree

    def _value_follows(self) -> bool:
        if self._next.kind == "number":
            raise self._mistake(_("put * or ^ before {word}."), self._next)
        if self._is("|"):  # after a value, a bar closes the one that is open
            return not self._opened or self._opened[-1].text != "|"
        return self._is("(", "[", "{", "frac") or self._next.kind not in ("sign", "end")

    def _signed(self) -> ast.expr:
        is_negative = False
        while sign := self._take("+", "-"):
            is_negative ^= sign == "-"
        tree = self._raised(self._atom())
        return ast.UnaryOp(ast.USub(), tree) if is_negative else tree

    def _raised(self, base: ast.expr) -> ast.expr:
        if not self._is("^"):
            return base
        self._powers += 1
        if self._powers > MOST_POWERS:
            raise self._mistake(_("it is nested too deeply."), self._next)
        self._take("^")
        return ast.BinOp(base, ast.Pow(), self._signed())

    def _atom(self) -> ast.expr:
        token = self._next
        if token.kind == "end":
            raise self._mistake(_("something is missing at the end."), token)
        if self._is(*CLOSERS):
            (inside,) = self._bracketed()
            return _call("abs", inside) if token.text == "|" else inside
        self._tokens.pop()
        if token.kind == "number":
            return ast.Constant(float(token.text))
        if token.kind in ("constant", "variable"):
            return ast.Name(token.text)
        if token.kind == "sign" and token.text != "frac":
            raise self._mistake(_("something is missing before {word}."), token)
        self._open(token)
        tree = self._fraction() if token.kind == "sign" else self._application(token)
        self._opened.pop()
        return tree

    def _open(self, token: Token) -> None:
        self._opened.append(token)
        brackets = sum(opened.text in CLOSERS for opened in self._opened)
        if max(brackets, len(self._opened) - brackets) > MOST_NESTING:
            raise self._mistake(_("it is nested too deeply."), token)

    def _bracketed(self, takes_commas: bool = False) -> list[ast.expr]:
        self._open(opener := self._tokens.pop())
        parts = [self._sum()]
        while takes_commas and self._take(","):
            parts.append(self._sum())
        if self._is(","):
            raise self._mistake(_("only max and min take a comma."), self._next)
        if not self._take(CLOSERS[opener.text]):
            raise self._mistake(_("this bracket is never closed."), opener)
        self._opened.pop()
        return parts

    def _fraction(self) -> ast.expr:
        token = self._next
        if token.kind == "number" and len(token.text) == 2 and token.text.isdigit():  # \frac12
            self._tokens.pop()
            top, bottom = (ast.Constant(float(digit)) for digit in token.text)
            return ast.BinOp(top, ast.Div(), bottom)
        return ast.BinOp(self._atom(), ast.Div(), self._atom())

    def _application(self, function: Token) -> ast.expr:
        name = function.text
        if name == "sqrt" and self._is("["):  # \sqrt[3]{x}
            (order,) = self._bracketed()
            exponent = ast.BinOp(ast.Constant(1.0), ast.Div(), order)
            return ast.BinOp(self._atom(), ast.Pow(), exponent)
        if self._take("^"):  # sin^2(x)
            power = self._atom()
            if not (isinstance(power, ast.Constant) and power.value in range(2, 10)):
                raise self._mistake(_("put the power after the bracket, as in sin(x)^2."), function)
            return ast.BinOp(self._arguments(function), ast.Pow(), power)
        return self._arguments(function)

    def _arguments(self, function: Token) -> ast.expr:
        name, takes_two = function.text, len(KNOWN[function.text].slopes) == 2
        if self._is("(", "[", "{"):
            parts = self._bracketed(takes_commas=takes_two)
        elif self._is("|") or self._text[function.start] == "√":
            parts = [self._atom()]
        elif self._text[function.start] == "\\":  # \sin 2x
            parts = [self._raised(self._atom())]
            while self._next.kind in ("constant", "variable"):
                parts = [ast.BinOp(parts[0], ast.Mult(), self._raised(self._atom()))]
        else:
            raise self._mistake(_("a function needs brackets, as in sin(x)."), self._next)
        if not takes_two:
            return _call(name, *parts)
        if len(parts) < 2:
            raise self._mistake(_("{word} needs two values or more, as in max(0, x)."), function)
        return reduce(lambda first, second: _call(name, first, second), parts)
