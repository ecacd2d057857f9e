"""Turns a column of words, such as yes and no, into columns of 0 and 1."""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.i18n import _

Labels = tuple[str, str]  # the words for 0 and for 1

_MISSING = {"", "?", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null"}
# Yes and true, in the common languages.
_AFFIRMATIVE = {
    "yes", "true", "ja", "wahr", "waar", "sant", "sand", "oui", "vrai", "si", "sí", "sì",
    "verdadero", "vero", "sim", "verdadeiro", "da", "tak", "prawda", "ano", "áno", "pravda",
    "igen", "igaz", "kyllä", "tosi", "evet", "doğru", "ya", "benar", "có", "đúng", "ναι", "да",
    "так", "истина", "כן", "نعم", "بله", "हाँ", "हां", "ใช่", "是", "是的", "真", "对", "對",
    "はい", "+", "예", "네", "참",
}  # fmt: skip
MOST_CATEGORIES = 20
_MOST_LISTED = 40


def folded(word: str) -> str:
    """The word without the differences that a reader would not count: case, width and spaces."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split())


def listed(words: Sequence[str]) -> str:
    shown = [f'"{word[:60]}"' for word in words[:_MOST_LISTED]]
    return ", ".join([*shown, "…"] if len(words) > _MOST_LISTED else shown)


def classes_in(cells: Array) -> dict[str, str]:
    """Each class of a column of words, folded, with its first spelling, in alphabetical order."""
    found: dict[str, str] = {}
    for cell in dict.fromkeys(cells.tolist()):
        found.setdefault(_key(cell), _word(cell))
    in_order = sorted(found, key=lambda key: unicodedata.normalize("NFD", key))  # é goes with e
    missing = _missing_among(found)
    return {key: found[key] for key in in_order if key not in missing}


def is_missing(cells: Array) -> Array:
    """Which cells of a column of numbers or words have no value."""
    if cells.dtype.kind == "f":
        return np.isnan(cells)
    return _matching(cells, _missing_among({_word(cell) for cell in set(cells.tolist())}))


def _missing_among(words: Collection[str]) -> set[str]:
    """The words that mean no value. Beside a plus, a minus is a class."""
    return _MISSING - {"-"} if "+" in words else _MISSING


def is_two_classes(cells: Array) -> bool:
    """Whether a column of words has just two, each in two rows or more."""
    found = classes_in(cells)
    return len(found) == 2 and all(_matching(cells, {key}).sum() > 1 for key in found)


def are_categories(words: int, rows: int) -> bool:
    """Whether so many words can be an x. Those that never repeat are names, or numbers with a unit."""
    return words == 2 or 2 < words <= min(MOST_CATEGORIES, rows - 1)


def encode_feature(cells: Array, name: str) -> list[tuple[str, Array]]:
    """The named columns that stand for a column with no missing values.

    Numbers stay as they are. Of words, one is the baseline, and each other gets a column of 0 and 1.
    """
    if cells.dtype.kind == "f":
        return [(name, cells)]
    found = classes_in(cells)
    if not are_categories(len(found), len(cells)):
        message = _(
            'Column "{name}" does not hold numbers, or 2 to {most} words that repeat. It has {words}.'
        )
        words = listed(list(found.values()))
        raise InputError(message.format(name=name, most=MOST_CATEGORIES, words=words))
    ones = [_the_one_of_two(found)] if len(found) == 2 else list(found)[1:]
    return [
        (category_title(name, found[key]), _matching(cells, {key}).astype(float)) for key in ones
    ]


def category_title(name: str, word: str) -> str:
    """The title of the column of 0 and 1 for one word. Formulas read it, so it is not translated."""
    return f"{name} (1 = {word})"


def encode_target(cells: Array, name: str, positive: str | None) -> tuple[Array, Labels | None]:
    """y as numbers, and the words for 0 and 1 if it is classes. `positive` names the class that is 1."""
    if positive is None and cells.dtype.kind == "f":
        return cells, None
    found = classes_in(cells)
    words = listed(list(found.values()))
    if positive is None and len(found) > 2:
        message = _(
            'Column "{name}" does not hold numbers, but {count:,} different words: {words}. '
            "Choose another y, or set one word against the rest with --positive."
        )
        raise InputError(message.format(name=name, count=len(found), words=words))
    if positive is None:
        one = _the_one_of_two(found)
    else:
        one = _as_number(positive) if cells.dtype.kind == "f" else _key(positive)
    if one not in found:
        message = _('Column "{name}" has no "{label}" for --positive. It has {words}.')
        raise InputError(message.format(name=name, label=positive, words=words))
    if len(found) == 1:
        message = _('Column "{name}" is "{label}" in every row, so there is no other class.')
        raise InputError(message.format(name=name, label=found[one]))
    rest = [word for key, word in found.items() if key != one]
    zero = rest[0] if len(rest) == 1 else _("not {label}").format(label=found[one])
    return _matching(cells, {one}).astype(float), (zero, found[one])


def _the_one_of_two(found: dict[str, str]) -> str:
    """The word for yes or true, or else the later in the alphabet."""
    affirmative = [key for key in found if key in _AFFIRMATIVE]
    return (affirmative or list(found))[-1]


def _matching(cells: Array, keys: Collection[str]) -> Array:
    """Which cells are among these folded words."""
    values = cells.tolist()
    matches = {cell: _key(cell) in keys for cell in dict.fromkeys(values)}
    return np.fromiter(map(matches.__getitem__, values), bool, len(values))


def _key(cell: object) -> str:
    """The cell as classes are compared: folded, and without a final full stop or padding of NULs."""
    return folded(_word(cell)).rstrip(".\0")


def _word(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell + 0.0).removesuffix(".0")  # adding 0.0 turns −0 into 0
    return "" if cell is None else " ".join(str(cell).split())


def _as_number(label: str) -> str:
    try:
        return _word(float(label.replace("−", "-")))
    except ValueError:
        return label
