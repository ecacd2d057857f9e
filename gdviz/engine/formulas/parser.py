"""Parses the text of a function, or of a model of data, into a Formula.

This includes matching a model's names to the data's columns, and putting the variables in order.
"""

import ast
import re
from collections.abc import Collection, Sequence
from functools import lru_cache, reduce

from gdviz.engine import limits
from gdviz.engine.formulas.tokens import FUNCTIONS, NAME, Token, Tokenizer, column_variable
from gdviz.engine.formulas.tree import KNOWN, Formula, FormulaError, Variable
from gdviz.errors import InputError
from gdviz.i18n import _

MOST_NESTING = 20  # levels of brackets, and likewise of functions and fractions
MOST_POWERS = 100  # in one formula, since each may take the parser a level deeper
CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
# The left side of an equation, as in "J(w, b) =", "y =" or "\mathcal{L}(\theta) =".
LEFT_SIDE = re.compile(
    r"[\s$]*(\\[a-z]+\s*\{?\s*)??\\?(?P<head>[^\W\d_]\w*)\}?\s*(\\left)?(\((?P<names>[^()=]*)\))?\s*:?="
)
# The title of a column of 0 and 1 that stands for one category of a column of words.
CATEGORY = re.compile(r"(?P<column>.*) \(1 = (?P<word>.*)\)")
X, Y = Variable("x", "", "x"), Variable("y", "", "y")


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


class Parser:
    """A recursive-descent parser, which turns tokens into a tree of Python's ast nodes.

    From the loosest binding to the tightest, the levels are sum, product, sign, power and atom.
    Values side by side are multiplied.
    """

    def __init__(self, text: str, tokens: list[Token]) -> None:
        self._text = text
        self._tokens = tokens[::-1]  # reversed, so that pop() takes the next
        self._opened: list[Token] = []  # the brackets, functions and fractions still open
        self._powers = 0

    def parse(self) -> ast.expr:
        """Parse all the tokens as one expression."""
        tree = self._sum()
        if self._next.kind != "end":
            if self._next_is(","):
                raise self._mistake(_("only max and min take a comma."), self._next)
            raise self._mistake(_("this bracket was never opened."), self._next)
        return tree

    @property
    def _next(self) -> Token:
        return self._tokens[-1]

    def _next_is(self, *signs: str) -> bool:
        """Whether the next token is one of these signs."""
        return self._next.kind == "sign" and self._next.text in signs

    def _take(self, *signs: str) -> str | None:
        """Consume and return the next token's text if it is one of these signs."""
        return self._tokens.pop().text if self._next_is(*signs) else None

    def _mistake(self, problem: str, token: Token) -> FormulaError:
        """An error that points at this token. Its text replaces {word} in the problem."""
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
        """Whether another factor follows with no sign between, as in 2x."""
        if self._next.kind == "number":
            raise self._mistake(_("put * or ^ before {word}."), self._next)
        if self._next_is("|"):  # after a value, a bar closes the one that is open
            return not self._opened or self._opened[-1].text != "|"
        return self._next_is("(", "[", "{", "frac") or self._next.kind not in ("sign", "end")

    def _signed(self) -> ast.expr:
        is_negative = False
        while sign := self._take("+", "-"):
            is_negative ^= sign == "-"
        tree = self._with_power(self._atom())
        return ast.UnaryOp(ast.USub(), tree) if is_negative else tree

    def _with_power(self, base: ast.expr) -> ast.expr:
        """Raise the base to the power that follows it, if one does."""
        if not self._next_is("^"):
            return base
        self._powers += 1
        if self._powers > MOST_POWERS:
            raise self._mistake(_("it is nested too deeply."), self._next)
        self._take("^")
        return ast.BinOp(base, ast.Pow(), self._signed())

    def _atom(self) -> ast.expr:
        """Parse a number, a name, a bracketed expression, a fraction or a function call."""
        token = self._next
        if token.kind == "end":
            raise self._mistake(_("something is missing at the end."), token)
        if self._next_is(*CLOSERS):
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
        tree = self._fraction() if token.kind == "sign" else self._function_call(token)
        self._opened.pop()
        return tree

    def _open(self, token: Token) -> None:
        """Enter a bracket, a function or a fraction, and refuse it if it is nested too deeply."""
        self._opened.append(token)
        brackets = sum(opened.text in CLOSERS for opened in self._opened)
        if max(brackets, len(self._opened) - brackets) > MOST_NESTING:
            raise self._mistake(_("it is nested too deeply."), token)

    def _bracketed(self, takes_commas: bool = False) -> list[ast.expr]:
        """Parse a pair of brackets, and return the expressions between them."""
        self._open(opener := self._tokens.pop())
        parts = [self._sum()]
        while takes_commas and self._take(","):
            parts.append(self._sum())
        if self._next_is(","):
            raise self._mistake(_("only max and min take a comma."), self._next)
        if not self._take(CLOSERS[opener.text]):
            raise self._mistake(_("this bracket is never closed."), opener)
        self._opened.pop()
        return parts

    def _fraction(self) -> ast.expr:
        """Parse the numerator and the denominator of a LaTeX fraction."""
        token = self._next
        if token.kind == "number" and len(token.text) == 2 and token.text.isdigit():  # \frac12
            self._tokens.pop()
            top, bottom = (ast.Constant(float(digit)) for digit in token.text)
            return ast.BinOp(top, ast.Div(), bottom)
        return ast.BinOp(self._atom(), ast.Div(), self._atom())

    def _function_call(self, function: Token) -> ast.expr:
        """Parse what follows a function's name, with any order of a root or power of the result."""
        name = function.text
        if name == "sqrt" and self._next_is("["):  # \sqrt[3]{x}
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
        """Parse a function's arguments, and return the call. max and min take two or more."""
        name, takes_two = function.text, len(KNOWN[function.text].slopes) == 2
        if self._next_is("(", "[", "{"):
            parts = self._bracketed(takes_commas=takes_two)
        elif self._next_is("|") or self._text[function.start] == "√":
            parts = [self._atom()]
        elif self._text[function.start] == "\\":  # \sin 2x
            parts = [self._with_power(self._atom())]
            while self._next.kind in ("constant", "variable"):
                parts = [ast.BinOp(parts[0], ast.Mult(), self._with_power(self._atom()))]
        else:
            raise self._mistake(_("a function needs brackets, as in sin(x)."), self._next)
        if not takes_two:
            return _call(name, *parts)
        if len(parts) < 2:
            raise self._mistake(_("{word} needs two values or more, as in max(0, x)."), function)
        return reduce(lambda first, second: _call(name, first, second), parts)


@lru_cache(maxsize=64)
def parse_function(text: str) -> Formula:
    """Parse a function to descend on. Every name in it that is not known is a variable."""
    tree, tokens, head = _parse(text, is_model=False)
    variables = _sorted_variables(text, tokens, is_model=False)
    if not variables:
        raise FormulaError(_("it needs a variable, as in x^2."), text, 0, len(text))
    if len(variables) > limits.FUNCTION_VARIABLES:
        first_too_many = list(_variables_in(tokens))[limits.FUNCTION_VARIABLES]
        extra = next(token for token in tokens if token.text == first_too_many)
        problem = _("a function has at most {limit} variables, and this has {names}.")
        names = ", ".join(variable.name for variable in variables)
        problem = problem.format(limit=limits.FUNCTION_VARIABLES, names=names)
        raise FormulaError(problem, text, extra.start, extra.end)
    if Y in variables and set(variables) <= {X, Y}:  # x runs across and y up, as on any graph
        variables = [X, Y]
    return Formula(text, tree, tuple(variables), head)


@lru_cache(maxsize=64)
def parse_model(text: str, columns: tuple[str, ...] = ("x",)) -> Formula:
    """Parse a model of data that has these x columns.

    The formula refers to the data as x, or by the names of some of the columns. Its other variables
    are the parameters.
    """
    spellings = _spellings(text, columns)
    tree, tokens, _head = _parse(text, True, spellings.values())
    named = {i: column_variable(spelling) for i, spelling in spellings.items()}
    if X.identifier in _variables_in(tokens) and len(columns) == 1:
        # The formula calls the column x, so a parameter may share the column's name.
        tree, tokens, _head = _parse(text, is_model=True)
        named = {0: X}
    # A column that the formula leaves out gets a name that no formula can contain.
    inputs = tuple(named.get(i, Variable("_", str(i), "")) for i in range(len(columns)))
    of_columns = {column.identifier for column in inputs}
    parameters = [t for t in tokens if t.variable and t.text not in of_columns]
    _refuse_x_and_y(text, parameters, columns)
    if inputs != (X,):
        _refuse_category_names(text, parameters, columns)
    if not of_columns & _variables_in(tokens).keys():
        problem = _("a model needs an x, as in a*x + b, or the name of an x column: {names}.")
        raise FormulaError(problem.format(names=_column_names(columns)), text, 0, len(text))
    if not parameters:
        problem = _("a model needs a parameter to learn, such as a in a*x.")
        raise FormulaError(problem, text, 0, len(text))
    variables = _sorted_variables(text, parameters, is_model=True)
    return Formula(
        text, tree, tuple(variables), "ŷ", inputs, _is_order_plain(text, parameters, variables)
    )


def columns_of_model(text: str, columns: Sequence[str]) -> tuple[list[int], int | None]:
    """Find which of a table's columns a model's formula names.

    Returns the indices of those that it uses as inputs, and the index of the one that its left side
    names as y, if any.
    """
    left = LEFT_SIDE.match(text)
    heads = _spellings(left["head"], columns) if left else {}
    target = next((i for i, spelling in heads.items() if left and spelling == left["head"]), None)
    spellings = {i: spelling for i, spelling in _spellings(text, columns).items() if i != target}
    used = _variables_in(_parse(text, True, spellings.values())[1])
    named = [i for i, spelling in spellings.items() if column_variable(spelling).identifier in used]
    # Beside x any other name is a parameter's, unless x and y are both columns, as of a surface.
    if X.identifier in used and not {"x", "y"} <= {spellings[i] for i in named}:
        return [], target
    return named, target


def column_name(title: str) -> str:
    """The name by which a formula refers to a column.

    "Body mass (g)" is Body_mass, and "sex (1 = male)" is sex_male.
    """
    category = CATEGORY.fullmatch(title)
    parts = category.groups() if category else [title]
    without_units = "_".join(re.sub(r"\s*[(\[（].*", "", part) for part in parts)
    return re.sub(r"\W+", "_", without_units).strip("_")


def _source_column_name(title: str) -> str | None:
    """The name of the column of words that a one-hot column came from. Others give None."""
    category = CATEGORY.fullmatch(title)
    return column_name(category["column"]) if category else None


def _column_names(columns: Sequence[str]) -> str:
    return ", ".join(map(column_name, columns))


def _spellings(text: str, columns: Sequence[str]) -> dict[int, str]:
    """Map each column's index to its name as this text spells it, or would spell it.

    Case matters only in a name of one letter. A column is left out if its name is not an
    identifier, or is already taken.
    """
    words = NAME.findall(text)
    in_any_case = {word.casefold(): word for word in words if len(word) > 1}
    found: dict[int, str] = {}
    sources = list(map(_source_column_name, columns))

    def spelling_in_text(name: str) -> str | None:
        return name if name in words else in_any_case.get(name.casefold())

    for index, (name, source) in enumerate(zip(map(column_name, columns), sources, strict=True)):
        # Two categories are encoded as a single column, so "sex" will do for "sex_male".
        short = spelling_in_text(source) if source and sources.count(source) == 1 else None
        spelling = spelling_in_text(name) or short or name
        if NAME.fullmatch(spelling) and spelling not in found.values():
            found[index] = spelling
    return found


def _refuse_x_and_y(text: str, parameters: list[Token], columns: Sequence[str]) -> None:
    """Refuse x or y as a parameter. Either is a mistake unless it stands for an input column."""
    for token in parameters:
        if token.variable == Y:
            problem = _("a model predicts y from x, so y cannot be part of it.")
            raise FormulaError(problem, text, token.start, token.end)
        if token.variable == X:
            problem = _("the data has several x columns, so use their names: {names}.")
            problem = problem.format(names=_column_names(columns))
            raise FormulaError(problem, text, token.start, token.end)


def _refuse_category_names(text: str, parameters: list[Token], columns: Sequence[str]) -> None:
    """Refuse a parameter that is named like a column of words, or like one of its categories.

    Neither that column nor its baseline category is among the inputs, so each would otherwise be
    taken for a parameter.
    """
    for whole in dict.fromkeys(filter(None, map(_source_column_name, columns))):
        for token in parameters:
            word = text[token.start : token.end]
            if len(word) > 1 and f"{word}_".casefold().startswith(f"{whole}_".casefold()):
                problem = _("{name} holds words, so use its columns of 0 and 1: {names}.")
                names = _column_names([c for c in columns if _source_column_name(c) == whole])
                problem = problem.format(name=whole, names=names)
                raise FormulaError(problem, text, token.start, token.end)


def _is_order_plain(text: str, tokens: list[Token], variables: list[Variable]) -> bool:
    """Whether the text introduces the variables in the order of `variables`.

    Variables that differ only by a number, as w1 and w2 do, may appear in any order.
    """
    in_text = {
        each.identifier: each
        for each in _left_side_variables(text, is_model=True)
        if each in variables
    }
    in_text |= _variables_in(tokens)

    def unnumbered(variable: Variable) -> tuple[str, str]:
        return variable.stem, variable.subscript.lstrip("0123456789")

    return list(map(unnumbered, in_text.values())) == list(map(unnumbered, variables))


@lru_cache(maxsize=256)
def parse_arithmetic(text: str) -> ast.expr:
    """Parse text into a bare tree, without checking or ordering its variables."""
    return _parse(text, is_model=False)[0]


def _parse(
    text: str, is_model: bool, columns: Collection[str] = ()
) -> tuple[ast.expr, list[Token], str]:
    """Return the tree and the tokens of the right side, and the function's name (by default f)."""
    if len(text) > limits.FORMULA_CHARACTERS:
        message = _("The formula is longer than {limit} characters, the limit.")
        raise InputError(message.format(limit=limits.FORMULA_CHARACTERS))
    left = LEFT_SIDE.match(text)
    if left and is_model and left["head"].lower() in FUNCTIONS and left["names"] is not None:
        problem = _(
            "the left side must be y alone. To fit {side}, make that a column of the table."
        )
        side = text[left.start("head") : left.end("names") + 1]
        raise FormulaError(problem.format(side=side), text, 0, left.end())
    tokens = Tokenizer(text, is_model, columns).tokens(left.end() if left else 0, len(text))
    tree = Parser(text, tokens).parse()
    _refuse_lost_powers(text, tokens)
    is_function = left and left["names"] is not None
    return tree, tokens, left["head"] if left and is_function else "f"


def _refuse_lost_powers(text: str, tokens: list[Token]) -> None:
    """Refuse x2 in a formula that also has x, since x² often becomes x2 when it is copied."""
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


def _variables_in(tokens: list[Token]) -> dict[str, Variable]:
    """Map each variable's identifier to the variable as it was first written, in that order."""
    found: dict[str, Variable] = {}
    for token in tokens:
        if token.variable:
            found.setdefault(token.text, token.variable)
    return found


def _left_side_variables(text: str, is_model: bool) -> list[Variable]:
    """The variables listed in brackets on the left side, such as w and b in "J(w, b) ="."""
    left = LEFT_SIDE.match(text)
    if not (left and left["names"]):
        return []
    names = text[: left.end("names")].replace(";", ",")
    return list(_variables_in(Tokenizer(names, is_model).tokens(*left.span("names"))).values())


def _sorted_variables(text: str, tokens: list[Token], is_model: bool) -> list[Variable]:
    """Sort the variables: first those listed on the left side, then by letter and subscript.

    If there is a weight w, the bias b goes after the other unlisted variables.
    """
    listed = [variable.identifier for variable in _left_side_variables(text, is_model)]
    variables = _variables_in(tokens).values()
    has_weights = any(variable.stem == "w" for variable in variables)

    def sort_key(variable: Variable) -> tuple[object, ...]:
        given = listed.index(variable.identifier) if variable.identifier in listed else len(listed)
        is_bias = has_weights and variable.stem == "b"
        return given, is_bias, variable.stem.lower(), variable.stem, variable.subscript.zfill(9)

    return sorted(variables, key=sort_key)
