"""Splits a formula's text into tokens: numbers, constants, variables, functions and signs.

It accepts plain text, Unicode mathematics, LaTeX and NumPy-style names, and gives each token one
standard spelling.
"""

import math
import re
from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from gdviz.engine.formulas.tree import ALIASES, KNOWN, FormulaError, Variable
from gdviz.i18n import _

# GREEK maps each name or variant of a Greek letter to the letter.
GREEK_NAMES = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi chi psi omega"
GREEK = dict(zip(GREEK_NAMES.split(), "αβγδεζηθικλμνξρστφχψω", strict=True))
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items()}
GREEK |= {"varepsilon": "ε", "varphi": "φ", "vartheta": "θ", "ϵ": "ε", "ϕ": "φ", "ϑ": "θ", "µ": "μ"}
# Each accepted name of a function, with its standard name.
FUNCTIONS = {name: name for name in KNOWN} | ALIASES
# Each accepted spelling of an operator or a bracket, with its standard spelling.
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
# Text to skip between tokens: white space, and LaTeX's delimiters, spacing and bracket sizes.
SPACING = re.compile(r"(\s|\$|\\[,;:! ()\[\]]|\\(left|right|[bB]igg?[lr]?|q?quad)(?![a-z]))*")
# A number, a superscript power, a LaTeX upright word, a word with any prefix, or any other sign.
TOKEN = re.compile(
    r"(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)|(?P<power>⁻?[⁰¹²³⁴-⁹]+)"
    rf"|\\(operatorname|mathrm|text)\{{(?P<upright>{LETTER}+)\}}"
    rf"|(?P<prefix>\\|np\.|numpy\.|math\.|torch\.)?(?P<word>{LETTER}+)|_\w*|\*\*|\\?\S"
)
NAME = re.compile(r"[^\W\d][^\W⁰¹²³⁴-⁹]*")  # an identifier, which may be a column's name
# What follows e where it is Euler's number even though a column is called e. A number as the
# exponent does not count, since e^2 may be that column's square.
EULERS_POWER = re.compile(r"\s*(\^|\*\*)\s*[^\s0-9]")
BASE = re.compile(r"_\{(10|2)\}|_(10|2)|(10|2)(?=\()")  # of a logarithm
# A subscript, as in x1, x₁, x_1, x_{12} or x[1].
INDEX = re.compile(
    r"([0-9]+)|([₀-₉]+)|_([0-9]+|[a-z])|_\{\s*([0-9]+|[a-z]+)\s*\}|\[\s*([0-9]+)\s*\]"
)
# In a model a subscript may be a word, as in V_max. But w_ix and A_se^x are products.
WORD_INDEX = re.compile(
    r"_([A-Za-z](?=x(?![A-Za-z])|e\^)|[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*)|_\{\s*([A-Za-z]+)\s*\}"
)
# The pieces that a run of letters splits into: the longest known names, or else single letters.
PIECE = re.compile(
    "|".join(
        f"(?i:{word})" if word in (*FUNCTIONS, "pi") else word
        for word in sorted((*FUNCTIONS, *GREEK, "pi"), key=len, reverse=True)
        if word.isalpha()
    )
    + "|."
)


class Token(NamedTuple):
    """One token, and the span of the formula's text that it came from."""

    kind: Literal["number", "constant", "variable", "function", "sign", "end"]
    text: str  # in its standard spelling; for a variable, its identifier
    start: int
    end: int
    variable: Variable | None = None


def column_variable(name: str) -> Variable:
    """The variable that stands for a column in a model. In x1 the number is a subscript."""
    numbered = re.fullmatch(f"({LETTER})_?([0-9]+)", name.translate(PLAIN_DIGITS))
    stem, subscript = numbered.groups() if numbered else (name, "")
    return Variable(GREEK.get(stem, stem), subscript, name)


class Tokenizer:
    """Tokenises the text of a function or of a model.

    In a model a whole word may name a parameter, and e is Euler's number only when raised to a
    power. `columns` are the names of a model's inputs, as the text spells them. They are never
    split into letters.
    """

    def __init__(self, text: str, is_model: bool, columns: Collection[str] = ()) -> None:
        self.text, self.is_model, self.columns = text, is_model, columns

    def tokens(self, start: int, end: int) -> list[Token]:
        """Tokenise text[start:end]. The last token is always of the kind "end"."""
        found: list[Token] = []
        while match := TOKEN.match(self.text, self._after_spacing(start), end):
            column = self._column_at(match.start())
            found += [column] if column else self._read(match)
            start = column.end if column else max(match.end(), found[-1].end)
        return [*found, Token("end", "", end, end)]

    def _column_at(self, place: int) -> Token | None:
        """The token for a column's name that starts here, or None if there is none."""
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
        """Whether one of these signs comes next, after any spacing."""
        return self.text.startswith(signs, self._after_spacing(place))

    def _read(self, match: re.Match[str]) -> list[Token]:
        """Convert one match of TOKEN into tokens. A superscript or a word may give several."""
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
                raise self._unknown_error(*span)
            return [self._piece(word, *span, is_last=True)]
        if match["word"]:
            return list(self._word(match["word"], *span))
        raise self._unknown_error(*span)

    def _word(self, word: str, start: int, end: int) -> Iterator[Token]:
        """Tokenise a run of letters. It is a product, as in xy or wsin(x), unless it is a name."""
        pieces = PIECE.findall(word)
        if self._is_a_name(pieces, end):
            if self._next_is(end, "(", "（") or not self.is_model:
                raise self._unknown_error(start, end)
            yield self._variable(word, start, end, is_last=True)
            return
        for piece in pieces:
            yield self._piece(piece, start, start + len(piece), is_last=start + len(piece) == end)
            start += len(piece)

    def _is_a_name(self, pieces: list[str], end: int) -> bool:
        """Whether a word that ends here is a single name, and not a product of its pieces.

        Only a model may have such names. In a function they are reported as unknown.
        """
        whole_words = set(re.findall(f"{LETTER}+", self.text))
        has_bracket = self._next_is(end, "(", "（")
        is_called = has_bracket or bool(BASE.match(self.text, end))
        is_function = [not is_called and piece.lower() in FUNCTIONS for piece in pieces]
        if self.is_model and len(pieces) > 1 and is_function[-1]:  # Emax
            return True
        letters = self._free_letters(pieces, end)
        if set(letters) <= whole_words:  # each is a variable elsewhere in the formula
            return False
        if not self.is_model:
            return len(letters) > 2 or (has_bracket and (len(letters) > 1 or any(is_function)))
        # A coefficient comes before its variable. So if x occurs alone, xc is a name and not x·c.
        starts_with_input = pieces[0] in {"x", "X", *self.columns} & whole_words and not has_bracket
        return len(letters) > 1 or any(is_function) or starts_with_input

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
        """The token for one piece of a word. Only the last piece can take a subscript."""
        if piece.lower() == "log" and (base := BASE.match(self.text, end)):
            return Token("function", "log" + "".join(base.groups("")), start, base.end())
        if piece.lower() in FUNCTIONS:
            return Token("function", FUNCTIONS[piece.lower()], start, end)
        if piece in ("σ", "sigma") and self._next_is(end, "("):
            return Token("function", "sigmoid", start, end)
        if piece.lower() in ("pi", "π"):
            return Token("constant", "pi", start, end)
        is_raised = self._next_is(end, "^", "**")
        is_euler = is_raised if self.is_model else not INDEX.match(self.text, end)
        if piece.lower() == "e" and is_euler:
            return Token("constant", "e", start, end)
        return self._variable(piece, start, end, is_last)

    def _variable(self, word: str, start: int, end: int, is_last: bool) -> Token:
        """The token for a variable, with any subscript that follows it."""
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

    def _unknown_error(self, start: int, end: int) -> FormulaError:
        """The error for text that is not recognised."""
        problem = _("{word} is not known. Use numbers, letters, pi, e, + - * / ^ and: {functions}.")
        problem = problem.format(word=self.text[start:end], functions=", ".join(KNOWN))
        return FormulaError(problem, self.text, start, end)
