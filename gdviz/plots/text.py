"""Measures, shortens and wraps text.

It uses the font that ships with gdviz, so that a figure is laid out the same everywhere. A
character that the font lacks is drawn in one of the system's. Chinese ones count as one em wide.
Any text may hold marked maths (explain/maths/markup.py).
"""

import json
import re
import unicodedata
from bisect import bisect_right
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from gdviz.explain.maths import markup
from gdviz.explain.maths.typesetting import EM, Outline, outline_of
from gdviz.plots.shapes import BASELINE, TEXT
from gdviz.resources import ROOT

FONT_FAMILY = "DejaVu Sans"
FONT_FILES = {False: ROOT / "fonts/DejaVuSans.ttf", True: ROOT / "fonts/DejaVuSans-Bold.ttf"}
METRICS_FILE = ROOT / "fonts/metrics.json"
MISSING_WIDTH = 0.7  # ems, for any other character that the font lacks
MOST_LINES = 3  # of wrapped text
ELLIPSIS = "…"
MATHS_SCALE = 1.2  # the maths font has smaller letters, and is enlarged to match the text's
MOST_ASCENT, MOST_DESCENT = 1.15, 0.5  # ems; taller maths is shrunk to stay in its line
MATHS_PADDING = 0.04  # ems on each side, since an outline has no side bearings
# A Chinese character with any punctuation that must not start a line, or else a word.
WORD = re.compile(rf"\s*(?:[\u4e00-\u9fff][，。、：；）]*|(?:{markup.MARKED}|[^\s\u4e00-\u9fff])+)")


class Piece(NamedTuple):
    """A run of ordinary text or one formula, placed in a line. Lengths are in ems of the text."""

    left: float
    width: float
    text: str  # for a formula, its plain form
    outline: Outline | None = None
    scale: float = 0  # the ems in one unit of the outline


@cache
def _metrics() -> dict[str, Any]:
    """The widths and the kerning in each font file, as scripts/font_metrics.py wrote them."""
    return dict(json.loads(METRICS_FILE.read_bytes()))


def _ems_of_missing(character: str) -> float:
    return 1.0 if unicodedata.east_asian_width(character) in "WF" else MISSING_WIDTH


def lacking_glyphs(text: str, bold: bool = False) -> list[str]:
    """The characters of the text that gdviz's own font lacks."""
    widths = _metrics()[FONT_FILES[bold].name]["widths"]
    return [character for character in text if character not in widths]


@lru_cache(maxsize=1024)
def pieces_of(text: str, bold: bool = False) -> list[Piece]:
    """Lay out a line's runs of text and its formulas, from left to right."""
    pieces, left = [], 0.0
    for part in markup.split(text):
        words = part if isinstance(part, str) else part.plain
        if not isinstance(part, str) and (outline := outline_of(part.latex)):
            scale = min(
                MATHS_SCALE / EM,
                MOST_ASCENT / max(outline.ascent, 1),
                MOST_DESCENT / max(outline.descent, 1),
            )
            pieces.append(Piece(left + MATHS_PADDING, scale * outline.width, words, outline, scale))
            left += 2 * MATHS_PADDING
        else:
            pieces.append(Piece(left, width_of(words, 1, bold), words))
        left += pieces[-1].width
    return pieces


def width_of(text: str, size: float = TEXT, bold: bool = False) -> float:
    """The width of the text in pixels, at a font size in pixels."""
    return size * _width_in_ems(text, bold)


@lru_cache(maxsize=4096)
def _width_in_ems(text: str, bold: bool) -> float:
    if markup.has_maths(text):
        last = pieces_of(text, bold)[-1]
        return last.left + last.width
    font = _metrics()[FONT_FILES[bold].name]
    units = sum(font["widths"].get(character, 0) for character in text)
    units += sum(font["kerning"].get(left + right, 0) for left, right in pairwise(text))
    missing = (character for character in text if character not in font["widths"])
    return float(units / font["units"] + sum(map(_ems_of_missing, missing)))


def height_of(text: str, size: float = TEXT) -> float:
    """The height in pixels of a band around the line's middle that holds all of its maths."""
    reach = 0.55
    for piece in pieces_of(text) if markup.has_maths(text) else ():
        if outline := piece.outline:
            above, below = piece.scale * outline.ascent, piece.scale * outline.descent
            reach = max(reach, above - BASELINE, below + BASELINE)
    return 2 * reach * size


def shrinkage(text: str) -> float:
    """The share of its usual size at which a lone formula is drawn to fit its line; else 1."""
    first, *others = pieces_of(text)
    return first.scale * EM / MATHS_SCALE if first.outline and not others else 1.0


def shortened(
    text: str, room: float, size: float = TEXT, bold: bool = False, in_the_middle: bool = False
) -> str:
    """The text or, if it is too wide, as much of it as fits with an ellipsis."""
    if width_of(text, size, bold) <= room:
        return text
    if markup.has_maths(text):  # a formula cannot be cut, but its plain form can
        return shortened(markup.plain(text), room, size, bold, in_the_middle)

    def keeping(count: int) -> str:
        tail = count // 2 if in_the_middle else 0
        return text[: count - tail] + ELLIPSIS + text[len(text) - tail :]

    def width(count: int) -> float:
        return width_of(keeping(count), size, bold)

    fitting = bisect_right(range(len(text)), room, key=width)
    return keeping(fitting - 1) if fitting else ""


def wrapped(
    text: str, room: float, size: float = TEXT, bold: bool = False, most_lines: int = MOST_LINES
) -> list[str]:
    """Break text into lines that fit the room, at spaces or between Chinese characters.

    What does not fit in `most_lines` lines is cut with an ellipsis.
    """
    if width_of(text, size, bold) <= room:
        return [text]
    lines = [""]
    for word in WORD.findall(text):
        is_full = lines[-1] and width_of(lines[-1] + word, size, bold) > room
        if is_full and len(lines) < most_lines:
            lines.append(word.lstrip())
        else:
            lines[-1] += word
    return [shortened(line, room, size, bold) for line in lines]
