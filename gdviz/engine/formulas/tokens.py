"""Cuts a formula into numbers, variables, functions and signs, however each is spelled."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from gdviz.engine.formulas.known import KNOWN, OTHER_NAMES
from gdviz.engine.formulas.tree import FormulaError, Variable
from gdviz.i18n import _

GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
GREEK = dict(zip(GREEK_NAMES.split(), "αβγδεζηθικλμνξρστφχψω", strict=True))
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items()}
GREEK |= {"varepsilon": "ε", "varphi": "φ", "vartheta": "θ", "ϵ": "ε", "ϕ": "φ", "ϑ": "θ", "µ": "μ"}
FUNCTIONS = {name: name for name in KNOWN} | OTHER_NAMES
SIGNS = {sign: sign for sign in "+-*/^()[]{}|,"}
SIGNS |= {
    "**": "^",
    "×": "*",
    "·": "*",
    "⋅": "*",
    "÷": "/",
    "−": "-",
    "（": "(",
    "）": ")",
    "，": ",",
}
SIGNS |= {r"\cdot": "*", r"\times": "*", r"\div": "/", r"\{": "{", r"\}": "}"}
SIGNS |= dict.fromkeys((r"\lvert", r"\rvert", r"\vert", r"\|"), "|")
SIGNS |= dict.fromkeys((r"\frac", r"\dfrac", r"\tfrac"), "frac")
PLAIN_DIGITS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "-01234567890123456789")

LETTER = "[A-Za-zΑ-Ωα-ωϵϕϑµ]"
SPACING = re.compile(r"(\s|\$|\\[,;:! ()\[\]]|\\(left|right|[bB]igg?[lr]?|q?quad)(?![a-z]))*")
TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|(?P<power>⁻?[⁰¹²³⁴-⁹]+)"
    rf"|\\(operatorname|mathrm|text)\{{(?P<upright>{LETTER}+)\}}"
    rf"|(?P<prefix>\\|np\.|numpy\.|math\.|torch\.)?(?P<word>{LETTER}+)|_\w*|\*\*|\\?\S"
)
NAME = re.compile(r"[^\W\d][^\W⁰¹²³⁴-⁹]*")
BASE = re.compile(r"_\{(10|2)\}|_(10|2)|(10|2)(?=\()")  # of a logarithm
INDEX = re.compile(
    r"([0-9]+)|([₀-₉]+)|_([0-9]+|[a-z])|_\{\s*([0-9]+|[a-z]+)\s*\}|\[\s*([0-9]+)\s*\]"
)
PIECE = re.compile(
    "|".join(
        f"(?i:{word})" if word in (*FUNCTIONS, "pi") else word
        for word in sorted((*FUNCTIONS, *GREEK, "pi"), key=len, reverse=True)
        if word.isalpha()
    )
    + "|."
)


class Token(NamedTuple):
    kind: Literal["number", "constant", "variable", "function", "sign", "end"]
    text: str  # in its usual spelling
    start: int
    end: int
    variable: Variable | None = None


def column_variable(name: str) -> Variable:
    """The variable that stands for a column in a model. In x1 the number is a subscript."""
    numbered = re.fullmatch(f"({LETTER})_?([0-9]+)", name.translate(PLAIN_DIGITS))
    stem, subscript = numbered.groups() if numbered else (name, "")
    return Variable(GREEK.get(stem, stem), subscript, name)


class Reader:
    """In a model a whole word may name a parameter, and e is Euler's number only under a power.

    `columns` are the names of a model's inputs, as the text spells them. They are never cut up.
    """

    def __init__(self, text: str, is_model: bool, columns: Collection[str] = ()) -> None:
        self.text, self.is_model, self.columns = text, is_model, columns

    def tokens(self, start: int, end: int) -> list[Token]:
        found: list[Token] = []
        while match := TOKEN.match(self.text, self._after_spacing(start), end):
            column = self._column_at(match.start())
            found += [column] if column else self._read(match)
            start = column.end if column else max(match.end(), found[-1].end)
        return [*found, Token("end", "", end, end)]

    def _column_at(self, place: int) -> Token | None:
        word = NAME.match(self.text, place)
        if not (word and word[0] in self.columns):
            return None
        if word[0].lower() in FUNCTIONS and self._next_is(word.end(), "("):
            return None
        variable = column_variable(word[0])
        return Token("variable", variable.identifier, *word.span(), variable)

    def _after_spacing(self, place: int) -> int:
        spacing = SPACING.match(self.text, place)
        return spacing.end() if spacing else place

    def _next_is(self, place: int, *signs: str) -> bool:
        return self.text.startswith(signs, self._after_spacing(place))

    def _read(self, match: re.Match[str]) -> list[Token]:
        span = match.span()
        if match[0] in SIGNS:
            return [Token("sign", SIGNS[match[0]], *span)]
        if match["number"] or match["power"]:
            number = Token("number", match[0].translate(PLAIN_DIGITS), *span)
            if not math.isfinite(float(number.text)):
                raise FormulaError(
                    _("{word} is too large.").format(word=match[0]), self.text, *span
                )
            return [Token("sign", "^", *span), number] if match["power"] else [number]
        if match[0] == "√":
            return [Token("function", "sqrt", *span)]
        if match["upright"] or match["prefix"]:
            word = match["upright"] or match["word"]
            if not PIECE.fullmatch(word):
                raise self._unknown(*span)
            return [self._piece(word, *span, is_last=True)]
        if match["word"]:
            return list(self._word(match["word"], *span))
        raise self._unknown(*span)

    def _word(self, word: str, start: int, end: int) -> Iterator[Token]:
        """Letters side by side are a product, as in 2xy or wsin(x), unless they look like a name."""
        pieces = PIECE.findall(word)
        is_called = self._next_is(end, "(", "（") or bool(BASE.match(self.text, end))
        expected = {*"xXyYeEπ", *self.columns}
        letters = [piece for piece in pieces if len(piece) == 1 and piece not in expected]
        hides_function = not is_called and any(piece.lower() in FUNCTIONS for piece in pieces)
        is_familiar = set(letters) <= self._lone_letters()
        if not is_familiar and (len(letters) > 1 or hides_function):
            if self._next_is(end, "(", "（") or (len(letters) > 2 and not self.is_model):
                raise self._unknown(start, end)
            if self.is_model:
                yield self._variable(word, start, end, is_last=True)
                return
        for piece in pieces:
            yield self._piece(piece, start, start + len(piece), is_last=start + len(piece) == end)
            start += len(piece)

    def _lone_letters(self) -> set[str]:
        return set(re.findall(f"(?<!{LETTER}){LETTER}(?!{LETTER})", self.text))

    def _piece(self, piece: str, start: int, end: int, is_last: bool) -> Token:
        if piece.lower() == "log" and (base := BASE.match(self.text, end)):
            return Token("function", "log" + "".join(base.groups("")), start, base.end())
        if piece.lower() in FUNCTIONS:
            return Token("function", FUNCTIONS[piece.lower()], start, end)
        if piece in ("σ", "sigma") and self._next_is(end, "("):
            return Token("function", "sigmoid", start, end)
        if piece.lower() in ("pi", "π"):
            return Token("constant", "pi", start, end)
        is_euler = (
            self._next_is(end, "^", "**") if self.is_model else not INDEX.match(self.text, end)
        )
        if piece.lower() == "e" and is_euler:
            return Token("constant", "e", start, end)
        return self._variable(piece, start, end, is_last)

    def _variable(self, word: str, start: int, end: int, is_last: bool) -> Token:
        index = INDEX.match(self.text, end) if is_last else None
        if index is None:
            word = word.lower() if word in ("X", "Y") else word
            variable = Variable(GREEK.get(word, word), "", word)
        else:
            digits = "".join(index.groups("")).translate(PLAIN_DIGITS)
            name = word + re.sub(r"[\s{}]", "", index[0])
            variable, end = Variable(GREEK.get(word, word), digits, name), index.end()
        return Token("variable", variable.identifier, start, end, variable)

    def _unknown(self, start: int, end: int) -> FormulaError:
        problem = _("{word} is not known. Use numbers, letters, pi, e, + - * / ^ and: {functions}.")
        problem = problem.format(word=self.text[start:end], functions=", ".join(KNOWN))
        return FormulaError(problem, self.text, start, end)
