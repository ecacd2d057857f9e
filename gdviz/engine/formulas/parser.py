"""Reads a function to descend on, or a model of data, and puts its variables in order."""

import ast
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from gdviz.engine import limits
from gdviz.engine.formulas.grammar import Grammar
from gdviz.engine.formulas.tokens import FUNCTIONS, NAME, Reader, Token, column_variable
from gdviz.engine.formulas.tree import Formula, FormulaError, Variable
from gdviz.errors import InputError
from gdviz.i18n import _

# As in "J(w, b) =", "y =" or "\mathcal{L}(\theta) =".
LEFT_SIDE = re.compile(
    r"[\s$]*(\\[a-z]+\s*\{?\s*)??\\?(?P<head>[^\W\d_]\w*)\}?\s*(\\left)?(\((?P<names>[^()=]*)\))?\s*:?="
)
# The title of a column of 0 and 1 that stands for one category of a column of words.
CATEGORY = re.compile(r"(?P<column>.*) \(1 = (?P<word>.*)\)")
X, Y = Variable("x", "", "x"), Variable("y", "", "y")


@lru_cache(maxsize=64)
def parse_function(text: str) -> Formula:
    tree, tokens, head = _parse(text, is_model=False)
    variables = _in_order(text, tokens, is_model=False)
    if not variables:
        raise FormulaError(_("it needs a variable, as in x^2."), text, 0, len(text))
    if len(variables) > limits.FUNCTION_VARIABLES:
        extra = next(
            t for t in tokens if t.text == list(_distinct(tokens))[limits.FUNCTION_VARIABLES]
        )
        problem = _("a function has at most {limit} variables, and this has {names}.")
        names = ", ".join(variable.name for variable in variables)
        problem = problem.format(limit=limits.FUNCTION_VARIABLES, names=names)
        raise FormulaError(problem, text, extra.start, extra.end)
    if Y in variables and set(variables) <= {X, Y}:  # x runs across and y up, as on any graph
        variables = [X, Y]
    return Formula(text, tree, tuple(variables), head)


@lru_cache(maxsize=64)
def parse_model(text: str, columns: tuple[str, ...] = ("x",)) -> Formula:
    """A model of data with these x columns. It is in x, or in the names of some of the columns."""
    spellings = _spellings(text, columns)
    tree, tokens, _head = _parse(text, True, spellings.values())
    named = {i: column_variable(spelling) for i, spelling in spellings.items()}
    if X.identifier in _distinct(tokens) and len(columns) == 1:
        # It is in x, so a parameter may share the column's name.
        tree, tokens, _head = _parse(text, is_model=True)
        named = {0: X}
    # A column that the formula leaves out gets a name that none can hold.
    inputs = tuple(named.get(i, Variable("_", str(i), "")) for i in range(len(columns)))
    of_columns = {column.identifier for column in inputs}
    parameters = [t for t in tokens if t.variable and t.text not in of_columns]
    _refuse_x_and_y(text, parameters, columns)
    if inputs != (X,):
        _refuse_words(text, parameters, columns)
    if not of_columns & _distinct(tokens).keys():
        problem = _("a model needs an x, as in a*x + b, or the name of an x column: {names}.")
        raise FormulaError(problem.format(names=_column_names(columns)), text, 0, len(text))
    if not parameters:
        problem = _("a model needs a parameter to learn, such as a in a*x.")
        raise FormulaError(problem, text, 0, len(text))
    variables = _in_order(text, parameters, is_model=True)
    return Formula(
        text, tree, tuple(variables), "ŷ", inputs, _is_order_plain(text, parameters, variables)
    )


def columns_of_model(text: str, columns: Sequence[str]) -> tuple[list[int], int | None]:
    """Of a table's columns, those that a model names as its x, and any that its left side names as y."""
    left = LEFT_SIDE.match(text)
    heads = _spellings(left["head"], columns) if left else {}
    target = next((i for i, spelling in heads.items() if left and spelling == left["head"]), None)
    spellings = {i: spelling for i, spelling in _spellings(text, columns).items() if i != target}
    used = _distinct(_parse(text, True, spellings.values())[1])
    named = [i for i, spelling in spellings.items() if column_variable(spelling).identifier in used]
    # Beside x any other name is a parameter's, unless x and y are both columns, as of a surface.
    if X.identifier in used and not {"x", "y"} <= {spellings[i] for i in named}:
        return [], target
    return named, target


def column_name(title: str) -> str:
    """How a formula names a column: "Body mass (g)" is Body_mass, and "sex (1 = male)" is sex_male."""
    category = CATEGORY.fullmatch(title)
    parts = category.groups() if category else [title]
    without_units = "_".join(re.sub(r"\s*[(\[（].*", "", part) for part in parts)
    return re.sub(r"\W+", "_", without_units).strip("_")


def _name_of_words(title: str) -> str | None:
    """The name of the column of words that this is a category of, if it is one."""
    category = CATEGORY.fullmatch(title)
    return column_name(category["column"]) if category else None


def _column_names(columns: Sequence[str]) -> str:
    return ", ".join(map(column_name, columns))


def _spellings(text: str, columns: Sequence[str]) -> dict[int, str]:
    """Each column's name as the text would hold it. Only in a single letter does the case count."""
    words = NAME.findall(text)
    in_any_case = {word.casefold(): word for word in words if len(word) > 1}
    found: dict[int, str] = {}
    of_words = list(map(_name_of_words, columns))

    def written(name: str) -> str | None:
        return name if name in words else in_any_case.get(name.casefold())

    for index, (name, whole) in enumerate(zip(map(column_name, columns), of_words, strict=True)):
        # Two words make a single column, so sex will do for sex_male.
        short = written(whole) if whole and of_words.count(whole) == 1 else None
        spelling = written(name) or short or name
        if NAME.fullmatch(spelling) and spelling not in found.values():
            found[index] = spelling
    return found


def _refuse_x_and_y(text: str, parameters: list[Token], columns: Sequence[str]) -> None:
    """Neither is a parameter's name, so each is a mistake unless it stands for a column of x."""
    for token in parameters:
        if token.variable == Y:
            problem = _("a model predicts y from x, so y cannot be part of it.")
            raise FormulaError(problem, text, token.start, token.end)
        if token.variable == X:
            problem = _("the data has several x columns, so use their names: {names}.")
            problem = problem.format(names=_column_names(columns))
            raise FormulaError(problem, text, token.start, token.end)


def _refuse_words(text: str, parameters: list[Token], columns: Sequence[str]) -> None:
    """A column of words, or the category that is its baseline, must not pass for a parameter."""
    for whole in dict.fromkeys(filter(None, map(_name_of_words, columns))):
        for token in parameters:
            written = text[token.start : token.end]
            if len(written) > 1 and f"{written}_".casefold().startswith(f"{whole}_".casefold()):
                problem = _("{name} holds words, so use its columns of 0 and 1: {names}.")
                names = _column_names([c for c in columns if _name_of_words(c) == whole])
                problem = problem.format(name=whole, names=names)
                raise FormulaError(problem, text, token.start, token.end)


def _is_order_plain(text: str, tokens: list[Token], variables: list[Variable]) -> bool:
    """Whether the variables first appear in their own order, or else differ only by a number."""
    written = {each.identifier: each for each in _listed(text, is_model=True) if each in variables}
    written |= _distinct(tokens)

    def unnumbered(variable: Variable) -> tuple[str, str]:
        return variable.stem, variable.subscript.lstrip("0123456789")

    return list(map(unnumbered, written.values())) == list(map(unnumbered, variables))


@lru_cache(maxsize=256)
def parse_arithmetic(text: str) -> ast.expr:
    """The tree alone, whatever its variables are."""
    return _parse(text, is_model=False)[0]


def _parse(
    text: str, is_model: bool, columns: Collection[str] = ()
) -> tuple[ast.expr, list[Token], str]:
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
    tokens = Reader(text, is_model, columns).tokens(left.end() if left else 0, len(text))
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


def _listed(text: str, is_model: bool) -> list[Variable]:
    """The variables in brackets on the left of =."""
    left = LEFT_SIDE.match(text)
    if not (left and left["names"]):
        return []
    names = text[: left.end("names")].replace(";", ",")
    return list(_distinct(Reader(names, is_model).tokens(*left.span("names"))).values())


def _in_order(text: str, tokens: list[Token], is_model: bool) -> list[Variable]:
    """As on the left of =, or else by alphabet and number, but with the weight w before the bias b."""
    listed = [variable.identifier for variable in _listed(text, is_model)]
    variables = _distinct(tokens).values()
    has_weights = any(variable.stem == "w" for variable in variables)

    def place(variable: Variable) -> tuple[object, ...]:
        given = listed.index(variable.identifier) if variable.identifier in listed else len(listed)
        is_bias = has_weights and variable.stem == "b"
        return given, is_bias, variable.stem.lower(), variable.stem, variable.subscript.zfill(9)

    return sorted(variables, key=place)
