"""Keeps the meaning of a typed model in a file from before runs had `factors`.

Formulas were then cut into variables by other rules, so `Ea` meant E·a and `V_max` meant V_m·a·x.
"""

import re
from collections.abc import Mapping
from typing import Any

from gdviz.engine.formulas.parser import LEFT_SIDE, parse_model
from gdviz.engine.formulas.tokens import FUNCTIONS, LETTER, PIECE
from gdviz.errors import InputError

# Finds the words, passing over the letters in numbers, commands and subscripts.
_PARTS = re.compile(
    r"[0-9.][eE][-+]?[0-9]|(?:\\|np\.|numpy\.|math\.|torch\.)[A-Za-z]+|_\{[^}]*\}"
    rf"|(?P<subscript>_[a-z])(?={LETTER})|_[a-z]|(?P<word>{LETTER}+)"
)


def with_its_meaning(settings: Mapping[str, Any], columns: tuple[str, ...]) -> dict[str, Any]:
    """The settings, with spaces put into the model if it would now be read differently."""
    model, init = settings.get("model"), settings.get("init")
    if not isinstance(model, str):
        return dict(settings)
    left = LEFT_SIDE.match(model)
    head, body = (left[0], model[left.end() :]) if left else ("", model)
    if left and left["head"].lower() in FUNCTIONS:  # it was ignored, and is now refused
        head = "y ="
    plain, spaced = head + body, head + _spaced(body)
    meant = _parameters(spaced, columns)
    fits_its_start = meant and (not isinstance(init, list) or len(init) == len(meant))
    has_changed = fits_its_start and meant != _parameters(plain, columns)
    return {**settings, "model": spaced if has_changed else plain}


def _spaced(text: str) -> str:
    """The text with spaces between the factors that stood side by side."""
    alone = set(re.findall(f"{LETTER}+", text))

    def apart(part: re.Match[str]) -> str:
        if not part["word"]:
            return part[0] + (" " if part["subscript"] else "")
        pieces = PIECE.findall(part[0])
        letters = [piece for piece in pieces if len(piece) == 1 and piece not in "xXyYeEπ"]
        is_called = text[part.end() :].lstrip().startswith(("(", "（"))
        hides_function = not is_called and any(piece.lower() in FUNCTIONS for piece in pieces)
        was_a_name = not set(letters) <= alone and (len(letters) > 1 or hides_function)
        return part[0] if was_a_name else " ".join(pieces)

    return _PARTS.sub(apart, text)


def _parameters(model: str, columns: tuple[str, ...]) -> tuple[str, ...]:
    """The model's parameters, or none if it cannot be read."""
    try:
        return parse_model(model, columns).identifiers
    except InputError:
        return ()
