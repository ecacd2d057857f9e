"""Of two files opened together, which holds x and which y."""

import re
from pathlib import Path

from gdviz.errors import InputError
from gdviz.files.tables import ReadOptions, read_table
from gdviz.i18n import _

NAMES_X = re.compile("x|feature|input", re.IGNORECASE)
NAMES_Y = re.compile("y|label|target|output", re.IGNORECASE)


def x_and_y(first: Path, second: Path) -> tuple[Path, Path]:
    """y is the one with a single column. If both have, the names decide, and then the order."""
    first_is_wide, second_is_wide = _is_wide(first), _is_wide(second)
    if first_is_wide and second_is_wide:
        message = _("To open {first} and {second} together, one must have a single column, for y.")
        raise InputError(message.format(first=first.name, second=second.name))
    if first_is_wide or second_is_wide:
        return (first, second) if first_is_wide else (second, first)
    shared = 0  # the length of the "ex2" in ex2x and ex2y
    while shared < len(first.stem) and second.stem.startswith(first.stem[: shared + 1]):
        shared += 1
    if NAMES_Y.match(first.stem, shared) or NAMES_X.match(second.stem, shared):
        return second, first
    return first, second


def _is_wide(path: Path) -> bool:
    try:
        return len(read_table(path, ReadOptions()).numeric) > 1
    except InputError:  # reading the two together reports it, where the user can settle it
        return False
