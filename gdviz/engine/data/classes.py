"""Turns a column of classes, such as yes and no, into 0 and 1."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.errors import InputError
from gdviz.i18n import _

Labels = tuple[str, str]  # the words for 0 and for 1
Encoded = tuple[Array, Labels | None]  # NaN where missing; no labels for plain numbers

_MISSING = {"", "?", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null"}
_AFFIRMATIVE = {"yes", "true", "是"}
_MOST_LISTED = 40


def folded(word: str) -> str:
    """The word without the differences that a reader would not count: case, width and spaces."""
    return " ".join(unicodedata.normalize("NFKC", word).casefold().split())


def listed(words: Sequence[str]) -> str:
    shown = [f'"{word[:60]}"' for word in words[:_MOST_LISTED]]
    return ", ".join([*shown, "…"] if len(words) > _MOST_LISTED else shown)


def feature_name(name: str, labels: Labels | None) -> str:
    return name if labels is None else f"{name} (1 = {labels[1]})"


def classes_in(cells: Array) -> dict[str, str]:
    """Each class of a column of words, folded, with its first spelling, in alphabetical order."""
    found: dict[str, str] = {}
    for cell in dict.fromkeys(cells.tolist()):
        found.setdefault(folded(_word(cell)), _word(cell))
    return {key: found[key] for key in sorted(found) if key not in _MISSING}


def encode_feature(cells: Array, name: str) -> Encoded:
    """Numbers stay as they are, and two words become 0 and 1."""
    if cells.dtype.kind == "f":
        return cells, None
    found = classes_in(cells)
    if len(found) != 2:
        message = _('Column "{name}" does not hold numbers, or exactly two words. It has {words}.')
        raise InputError(message.format(name=name, words=listed(list(found.values()) or [""])))
    return _one_against_rest(cells, found, max(found, key=lambda key: (key in _AFFIRMATIVE, key)))


def encode_target(cells: Array, name: str, positive: str | None) -> Encoded:
    """As for a feature, but `positive` names the class that is 1 while all others are 0."""
    if positive is None and cells.dtype.kind == "f":
        return cells, None
    found = classes_in(cells)
    words = listed(list(found.values()) or [""])
    if positive is None:
        if len(found) <= 2:
            return encode_feature(cells, name)
        message = _(
            'Column "{name}" does not hold numbers, but {count:,} different words: {words}. '
            "Choose another y, or set one word against the rest with --positive."
        )
        raise InputError(message.format(name=name, count=len(found), words=words))
    key = _as_number(positive) if cells.dtype.kind == "f" else folded(positive)
    if key not in found:
        message = _('Column "{name}" has no "{label}" for --positive. It has {words}.')
        raise InputError(message.format(name=name, label=positive, words=words))
    if len(found) == 1:
        message = _('Column "{name}" is "{label}" in every row, so there is no other class.')
        raise InputError(message.format(name=name, label=positive))
    return _one_against_rest(cells, found, key)


def _one_against_rest(cells: Array, found: dict[str, str], one: str) -> Encoded:
    rest = [word for key, word in found.items() if key != one]
    zero = rest[0] if len(rest) == 1 else _("not {label}").format(label=found[one])
    values = cells.tolist()
    keys = {cell: folded(_word(cell)) for cell in dict.fromkeys(values)}
    codes = {cell: float(key == one) if key in found else np.nan for cell, key in keys.items()}
    return np.array([codes[cell] for cell in values]), (zero, found[one])


def _word(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell + 0.0).removesuffix(".0")  # adding 0.0 turns −0 into 0
    return "" if cell is None else " ".join(str(cell).split())


def _as_number(label: str) -> str:
    try:
        return _word(float(label.replace("−", "-")))
    except ValueError:
        return label
