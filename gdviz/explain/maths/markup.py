"""Marks the maths in a string, so that it can be passed around and joined like any other text.

The marks are control characters. Names from a table have theirs removed (`wording.one_line`), so
they can never be read as maths.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from gdviz.explain.maths.typesetting import outline_of

START, DIVIDER, END = "\x02", "\x01", "\x03"
MARKED = f"{START}[^{END}]*{END}"  # a pattern for one piece of maths
# An escaped dollar, or maths by Pandoc's rule: no space inside either sign, and no digit after the
# second. A ) or / after the first makes it a unit, as in "cost ($)" and "$/kg".
DOLLARS = re.compile(r"\\\$|(\$\$?)(?![\s)/])(?P<latex>(?:\\.|[^$\\])+)(?<!\s)\1(?!\d)")


class Maths(NamedTuple):
    """One piece of maths, and the same in plain text."""

    latex: str
    plain: str


def mark(latex: str, plain: str) -> str:
    """A string that plots typeset as this LaTeX, and that everything else reads as `plain`."""
    return f"{START}{latex}{DIVIDER}{plain}{END}"


def has_maths(text: str) -> bool:
    return START in text


def split(text: str) -> list[str | Maths]:
    """The runs of ordinary text and the pieces of maths, in order."""
    pieces = filter(None, re.split(f"({MARKED})", text))
    return [Maths(*piece[1:-1].split(DIVIDER)) if has_maths(piece) else piece for piece in pieces]


def plain(text: str) -> str:
    """The text with its maths in plain form, for screen readers, widgets and file titles."""
    if not has_maths(text):
        return text
    return "".join(piece if isinstance(piece, str) else piece.plain for piece in split(text))


@lru_cache(maxsize=512)
def from_author(text: str) -> str:
    r"""Mark the $…$ in a title, a name, a note or a lesson.

    \$ is a dollar, and maths that cannot be typeset stays as it was typed.
    """

    def convert(found: re.Match[str]) -> str:
        if found["latex"] is None:
            return "$"
        outline = outline_of(found["latex"])
        return mark(found["latex"], outline.plain) if outline else found[0]

    return DOLLARS.sub(convert, re.sub(f"[{START}{DIVIDER}{END}]", " ", text))


def escaped(text: str) -> str:
    """What an author would type to get just this text, with none of it read as maths."""
    return text.replace("$", r"\$") if DOLLARS.search(text) else text
