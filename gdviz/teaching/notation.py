"""The course's own letters for the parameters, the rate and the loss.

Like the language, one notation holds at a time. The window and an export take it from their view.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

# For each view option, its values and their letters. With "words", plots name the thing instead.
PARAMETER_LETTERS = {"w": "w", "theta": "θ", "beta": "β"}
RATE_LETTERS = {"words": "η", "eta": "η", "alpha": "α"}
LOSS_LETTERS = {"words": "J", "J": "J", "L": "L"}


class Notation(NamedTuple):
    parameters: str = "w"
    rate: str = "words"
    loss: str = "words"


_current = Notation()


def current() -> Notation:
    return _current


def use(notation: Notation) -> None:
    global _current
    _current = notation


@contextmanager
def using(notation: Notation) -> Iterator[None]:
    before = _current
    use(notation)
    try:
        yield
    finally:
        use(before)


def rate() -> str:
    return RATE_LETTERS[_current.rate]


def loss() -> str:
    return LOSS_LETTERS[_current.loss]


def rate_beside(words: str) -> str:
    return words if _current.rate == "words" else f"{words} {rate()}"


def letters() -> dict[str, str]:
    """What stands for the letters of gdviz's own formulas. β cannot be a rule's constant too."""
    changes = {"η": rate()}
    if _current.parameters == "beta":
        changes |= {"θ": "β", "β": "ρ", "β₁": "ρ₁", "β₂": "ρ₂"}
    return changes


def spelt(formula: str) -> str:
    """For gdviz's own text, never a user's."""
    changes = letters()
    return re.sub("[ηθβ]", lambda letter: changes.get(letter[0], letter[0]), formula)
