"""Fills in the {placeholders} of a lesson's text, and marks its $…$ as maths."""

import re
from collections.abc import Callable

from gdviz.engine.experiment.run import Run
from gdviz.explain.maths import markup
from gdviz.explain.quoted_numbers import quoted_numbers
from gdviz.explain.wording import as_typed

# The settings that a text can quote just as they would be typed.
QUOTED_SETTINGS = ("epochs", "momentum", "degree", "l2", "l1")
# Every name that a text may have in a {placeholder}. See explain/quoted_numbers.py for the values.
PLACEHOLDER_NAMES = (
    *("lr", "last_lr", "dx", "steps", "batch", "start", "start_loss", "slope", "first"),
    *("first_loss", "end", "loss", "recent", "best", "best_point"),
    *("limit", "fastest", "natural", "condition", "growth"),
    *("accuracy", "held", "best_held", "best_step"),
    *QUOTED_SETTINGS,
)

PLACEHOLDER = re.compile(r"\{(?P<name>\w+)\}")
_ANY_NAME = "|".join(PLACEHOLDER_NAMES)
# In maths, braces that touch a letter, _, ^, ] or } on their left are LaTeX's, as in \frac{df}{dx}.
_PLACEHOLDER_IN_MATHS = re.compile(rf"(?<![A-Za-z_^\]}}\\])\{{({_ANY_NAME})\}}")
# A placeholder becomes a number, so a $ before one does not end maths: "${best}–${loss}" is money.
_MATHS_OR_PLACEHOLDER = re.compile(
    rf"{markup.DOLLARS.pattern}(?!\{{(?:{_ANY_NAME})\}})|{PLACEHOLDER.pattern}"
)
_BLANK_LINE = re.compile(r"(\n\s*\n)")  # maths does not reach across one
_SIMPLE_NUMBER = re.compile(r"−?[\d.]+")
# A line must not break inside (3, −7).
_MATHS_OR_COMMA_IN_POINT = re.compile(rf"({markup.MARKED})|(?<=\d), (?=[−\d])")


def marked(typed: str) -> str:
    """The text with its maths marked."""
    return "".join(map(markup.from_author, _BLANK_LINE.split(typed)))


def placeholders(typed: str) -> list[str]:
    """The names in the text's placeholders. Outside maths, any word in braces is one."""
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return ""

    _substituted(typed, note)
    return names


def filled(typed: str, run: Run) -> str:
    """The text with its placeholders filled in from this run, and its maths marked."""
    known = {name: as_typed(getattr(run.settings, name)) for name in QUOTED_SETTINGS}
    known |= quoted_numbers(run, placeholders(typed))
    text = marked(_substituted(typed, lambda name: known.get(name, "–")))
    return _MATHS_OR_COMMA_IN_POINT.sub(lambda found: found[1] or ",\N{NO-BREAK SPACE}", text)


def _substituted(typed: str, value_of: Callable[[str], str]) -> str:
    """The text with each placeholder replaced by the value of its name."""

    def in_maths(found: re.Match[str]) -> str:
        value = value_of(found[1])  # LaTeX would space out 1,000, and read 1e-05 as a difference
        return value if _SIMPLE_NUMBER.fullmatch(value) else rf"\text{{{value}}}"

    def replacement(found: re.Match[str]) -> str:
        if found["name"]:
            return value_of(found["name"])
        return _PLACEHOLDER_IN_MATHS.sub(in_maths, found[0])

    parts = _BLANK_LINE.split(typed)
    return "".join(_MATHS_OR_PLACEHOLDER.sub(replacement, part) for part in parts)
