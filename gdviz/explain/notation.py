"""The letters that a course uses for the parameters, the rate and the loss.

A notation is one of a view's options. Whatever writes text for a scene does so inside
`scene.in_notation()`. Everywhere else the usual letters hold.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

# For each view option, its values and their letters. With "words", plots name the thing instead.
PARAMETER_LETTERS = {"w": "w", "theta": "θ", "beta": "β"}
RATE_LETTERS = {"words": "η", "eta": "η", "alpha": "α"}
LOSS_LETTERS = {"words": "J", "J": "J", "L": "L"}


class Notation(NamedTuple):
    """A choice of letters. Each field is a key of the matching table above."""

    parameters: str = "w"
    rate: str = "words"
    loss: str = "words"


USUAL = Notation()
_current: ContextVar[Notation] = ContextVar("notation", default=USUAL)


def current() -> Notation:
    """Returns the notation that is in force in this thread."""
    return _current.get()


@contextmanager
def using(notation: Notation) -> Iterator[None]:
    """Puts a notation in force for the text that this thread writes inside the block."""
    token = _current.set(notation)
    try:
        yield
    finally:
        _current.reset(token)


def rate() -> str:
    """Returns the letter for the learning rate."""
    return RATE_LETTERS[current().rate]


def loss() -> str:
    """Returns the letter for the loss."""
    return LOSS_LETTERS[current().loss]


def with_rate_letter(words: str, write_symbol: Callable[[str], str] = str) -> str:
    """Returns the words, followed by the rate's letter if the notation names it by a letter."""
    return words if current().rate == "words" else f"{words} {write_symbol(rate())}"


def letters() -> dict[str, str]:
    """Maps the letters of gdviz's own formulas to those of the current notation.

    If the parameters are called β, a rule's constants cannot be β too, and become ρ.
    """
    changes = {"η": rate()}
    if current().parameters == "beta":
        changes |= {"θ": "β", "β": "ρ", "β₁": "ρ₁", "β₂": "ρ₂"}
    return changes


def respell(formula: str) -> str:
    """Rewrites one of gdviz's own formulas in the current notation. Never pass a user's text."""
    changes = letters()
    return re.sub("[ηθβ]", lambda letter: changes.get(letter[0], letter[0]), formula)
