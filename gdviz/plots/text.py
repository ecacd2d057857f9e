"""Measures, shortens and wraps text.

It uses the font that ships with gdviz, so that a figure is laid out the same everywhere. A
character that the font lacks is drawn in one of the system's. Chinese ones count as one em wide.
"""

import re
import unicodedata
from bisect import bisect_right
from functools import cache, lru_cache
from itertools import pairwise

from gdviz.plots.shapes import TEXT
from gdviz.resources import ROOT

FONT_FAMILY = "DejaVu Sans"
FONT_FILES = {False: ROOT / "fonts/DejaVuSans.ttf", True: ROOT / "fonts/DejaVuSans-Bold.ttf"}
MISSING_WIDTH = 0.7  # ems, for any other character that the font lacks
MOST_LINES = 3  # of wrapped text
ELLIPSIS = "…"


class _Metrics:
    """The widths and the kerning of one weight of the font."""

    def __init__(self, bold: bool) -> None:
        from fontTools.ttLib import TTFont

        with TTFont(FONT_FILES[bold], lazy=True) as font:
            self._glyphs, self._advances = font.getBestCmap(), font["hmtx"].metrics
            self._kerning = font["kern"].kernTables[0].kernTable
            self._units_in_an_em = font["head"].unitsPerEm

    def ems(self, text: str) -> float:
        """The width of the text, in multiples of the font size."""
        glyphs = [self._glyphs.get(ord(character)) for character in text]
        units = sum(self._advances[glyph][0] for glyph in glyphs if glyph)
        units += sum(self._kerning.get(pair, 0) for pair in pairwise(glyphs))
        missing = (character for character, glyph in zip(text, glyphs, strict=True) if not glyph)
        return units / self._units_in_an_em + sum(map(_ems_of_missing, missing))


def _ems_of_missing(character: str) -> float:
    return 1.0 if unicodedata.east_asian_width(character) in "WF" else MISSING_WIDTH


_metrics = cache(_Metrics)


@lru_cache(maxsize=4096)
def width_of(text: str, size: float = TEXT, bold: bool = False) -> float:
    """The width of the text in pixels, at a font size in pixels."""
    return size * _metrics(bold).ems(text)


def shortened(
    text: str, room: float, size: float = TEXT, bold: bool = False, in_the_middle: bool = False
) -> str:
    """The text or, if it is too wide, as much of it as fits with an ellipsis."""
    if width_of(text, size, bold) <= room:
        return text

    def keeping(count: int) -> str:
        tail = count // 2 if in_the_middle else 0
        return text[: count - tail] + ELLIPSIS + text[len(text) - tail :]

    def width(count: int) -> float:
        return width_of(keeping(count), size, bold)

    fitting = bisect_right(range(len(text)), room, key=width)
    return keeping(fitting - 1) if fitting else ""


def wrapped(text: str, room: float, size: float = TEXT, bold: bool = False) -> list[str]:
    """Break text into lines that fit the room, at spaces or between Chinese characters.

    What does not fit in MOST_LINES lines is cut with an ellipsis.
    """
    if width_of(text, size, bold) <= room:
        return [text]
    lines = [""]
    for word in re.findall(r"\s*(?:[\u4e00-\u9fff][，。、：；）]*|[^\s\u4e00-\u9fff]+)", text):
        is_full = lines[-1] and width_of(lines[-1] + word, size, bold) > room
        if is_full and len(lines) < MOST_LINES:
            lines.append(word.lstrip())
        else:
            lines[-1] += word
    return [shortened(line, room, size, bold) for line in lines]
