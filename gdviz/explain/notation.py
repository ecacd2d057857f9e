"""The course's own letters for the parameters, the rate and the loss.

A notation is one of a view's options. Whatever writes text for a scene does so inside
`scene.in_notation()`. Everywhere else the usual letters hold.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

# For each view option, its values and their letters. With "words", plots name the thing instead.
PARAMETER_LETTERS = {"w": "w", "theta": "θ", "beta": "β"}
RATE_LETTERS = {"words": "η", "eta": "η", "alpha": "α"}
LOSS_LETTERS = {"words": "J", "J": "J", "L": "L"}


class Notation(NamedTuple):
    parameters: str = "w"
    rate: str = "words"
    loss: str = "words"


USUAL = Notation()
_current: ContextVar[Notation] = ContextVar("notation", default=USUAL)


def current() -> Notation:
    return _current.get()


@contextmanager
def using(notation: Notation) -> Iterator[None]:
    """Text that this thread writes meanwhile has these letters."""
    token = _current.set(notation)
    try:
        yield
    finally:
        _current.reset(token)


def rate() -> str:
    return RATE_LETTERS[current().rate]


def loss() -> str:
    return LOSS_LETTERS[current().loss]


def rate_beside(words: str) -> str:
    return words if current().rate == "words" else f"{words} {rate()}"


def letters() -> dict[str, str]:
    """What stands for the letters of gdviz's own formulas. β cannot be a rule's constant too."""
    changes = {"η": rate()}
    if current().parameters == "beta":
        changes |= {"θ": "β", "β": "ρ", "β₁": "ρ₁", "β₂": "ρ₂"}
    return changes


def spelt(formula: str) -> str:
    """For gdviz's own text, never a user's."""
    changes = letters()
    return re.sub("[ηθβ]", lambda letter: changes.get(letter[0], letter[0]), formula)
