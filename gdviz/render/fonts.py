"""The plots' font and their typeset maths as Qt objects, and the check for missing glyphs."""

import unicodedata
from functools import cache, lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QPainterPath, QTextLayout

from gdviz.errors import InputError
from gdviz.explain.maths.typesetting import Outline, commands_of
from gdviz.i18n import _
from gdviz.plots.shapes import TEXT
from gdviz.plots.text import FONT_FAMILY, FONT_FILES, lacking_glyphs


@cache
def _load_font() -> None:
    for path in FONT_FILES.values():
        QFontDatabase.addApplicationFontFromData(path.read_bytes())


@lru_cache(maxsize=64)
def font(size: int = TEXT, bold: bool = False) -> QFont:
    _load_font()
    result = QFont(FONT_FAMILY)
    result.setPixelSize(size)
    result.setBold(bold)
    # Unhinted text has the same width at every scale, so that one layout serves them all.
    result.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    result.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return result


@lru_cache(maxsize=256)
def outline_path(outline: Outline) -> QPainterPath:
    """A typeset formula as a path, in the outline's own units."""
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)  # the parts of a root or a tall bracket overlap
    draw = {"M": path.moveTo, "L": path.lineTo, "Q": path.quadTo, "Z": path.closeSubpath}
    for command, numbers in commands_of(outline.path):
        draw[command](*numbers)  # type: ignore[operator]
    return path


@lru_cache(maxsize=4096)
def refuse_missing_glyphs(text: str) -> None:
    """Raise an InputError if no font here has one of the text's characters.

    Qt would draw a box in its place, and report nothing.
    """
    for character in lacking_glyphs(text):
        if unicodedata.category(character)[0] in "LNPS" and not _has_glyph(character):
            message = _(
                "No font on this computer can draw “{character}” (U+{code:04X}). Install the font {font}."
            )
            raise InputError(
                message.format(character=character, code=ord(character), font=_font_for(character))
            )


def _has_glyph(character: str) -> bool:
    layout = QTextLayout(character, font())
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return all(0 not in run.glyphIndexes() for run in layout.glyphRuns())  # glyph 0 is the box


def _font_for(character: str) -> str:
    """The name of the Noto font that has this character."""
    script = unicodedata.name(character, "").partition(" ")[0]
    is_wide = unicodedata.east_asian_width(character) in "WF"
    if script == "MATHEMATICAL" or unicodedata.category(character) == "Sm":
        return "Noto Sans Math"
    if unicodedata.category(character)[0] == "S":
        return "Noto Color Emoji" if is_wide else "Noto Sans Symbols"
    return "Noto Sans CJK" if is_wide else f"Noto Sans {script.title()}".strip()
