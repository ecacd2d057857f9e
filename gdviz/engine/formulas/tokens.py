"""Cuts a formula into numbers, variables, functions and signs, however each is spelled."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from gdviz.engine.formulas.tree import KNOWN, OTHER_NAMES, FormulaError, Variable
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
EULERS_POWER = re.compile(r"\s*(\^|\*\*)\s*[^\s0-9]")  # e^2 may be a column's square
BASE = re.compile(r"_\{(10|2)\}|_(10|2)|(10|2)(?=\()")  # of a logarithm
INDEX = re.compile(
    r"([0-9]+)|([₀-₉]+)|_([0-9]+|[a-z])|_\{\s*([0-9]+|[a-z]+)\s*\}|\[\s*([0-9]+)\s*\]"
)
# In a model a subscript may be a word, as in V_max. But w_ix and A_se^x are products.
WORD_INDEX = re.compile(
    r"_([A-Za-z](?=x(?![A-Za-z])|e\^)|[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*)|_\{\s*([A-Za-z]+)\s*\}"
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
        if word[0] == "e" and EULERS_POWER.match(self.text, word.end()):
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
        if self._is_a_name(pieces, end):
            if self._next_is(end, "(", "（") or not self.is_model:
                raise self._unknown(start, end)
            yield self._variable(word, start, end, is_last=True)
            return
        for piece in pieces:
            yield self._piece(piece, start, start + len(piece), is_last=start + len(piece) == end)
            start += len(piece)

    def _is_a_name(self, pieces: list[str], end: int) -> bool:
        """Whether the pieces of a word that ends here are one name. Only a model may have such."""
        alone = set(re.findall(f"{LETTER}+", self.text))
        has_bracket = self._next_is(end, "(", "（")
        is_called = has_bracket or bool(BASE.match(self.text, end))
        is_function = [not is_called and piece.lower() in FUNCTIONS for piece in pieces]
        if self.is_model and len(pieces) > 1 and is_function[-1]:  # Emax
            return True
        letters = self._free_letters(pieces, end)
        if set(letters) <= alone:  # each is a variable elsewhere in the formula
            return False
        if not self.is_model:
            return len(letters) > 2 or (has_bracket and (len(letters) > 1 or any(is_function)))
        # A coefficient comes before its variable, so beside x, xc is a place and not x·c.
        is_a_place = pieces[0] in {"x", "X", *self.columns} & alone and not has_bracket
        return len(letters) > 1 or any(is_function) or is_a_place

    def _free_letters(self, pieces: list[str], end: int) -> list[str]:
        """The letters among a word's pieces that have no meaning of their own."""
        if not self.is_model:
            return [piece for piece in pieces if len(piece) == 1 and piece not in "xXyYeEπ"]
        last = pieces[-1].lower()
        if last == "y" or (last == "e" and self._next_is(end, "^", "**")):
            pieces = pieces[:-1]
        known = {"x", "X", "π", *self.columns}
        return [each for each in pieces if (len(each) == 1 or each in GREEK) and each not in known]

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
        patterns = (WORD_INDEX, INDEX) if self.is_model else (INDEX,)
        matches = (pattern.match(self.text, end) for pattern in patterns if is_last)
        index = next(filter(None, matches), None)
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
