"""Lays out and paints a paragraph that holds typeset maths, in any Qt font.

Qt breaks the lines. Each formula is given to it as one letter, which is spaced out to the formula's
width and is never painted.
"""

from typing import NamedTuple, cast

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QPainter,
    QTextCharFormat,
    QTextLayout,
    QTextLine,
    QTextOption,
)

from gdviz.explain.maths import markup
from gdviz.explain.maths.typesetting import EM, Outline, outline_of
from gdviz.plots.text import MATHS_PADDING
from gdviz.render.fonts import outline_path

UNLIMITED = 1e6  # pixels; the room of a line that must not wrap
STAND_IN = "x"
X_HEIGHT = 0.46 * EM  # of the maths font's letters, which are scaled to match the text's
PADDING = MATHS_PADDING * EM
HEADROOM = 1.2  # a formula's line is at least this many times as high as it is


class _Span(NamedTuple):
    """A run of ordinary text or one formula. Qt counts its start and length in UTF-16 units."""

    start: int
    length: int
    outline: Outline | None = None
    scale: float = 0  # the pixels in one unit of the outline
    plain: str = ""

    @property
    def width(self) -> float:
        """The room that a formula takes in its line."""
        return self.scale * (self.outline.width + 2 * PADDING) if self.outline else 0

    def within(self, line: QTextLine) -> range:
        """The positions of the span that are in this line."""
        end = line.textStart() + line.textLength()
        return range(max(self.start, line.textStart()), min(self.start + self.length, end))


class ParagraphLayout:
    """Marked text, wrapped to `room` pixels. `width` and `height` are what it then takes.

    A line grows to hold tall maths, and a formula that is wider than the room is shrunk to fit.
    """

    def __init__(self, text: str, font: QFont, room: float = UNLIMITED) -> None:
        self._font, self._metrics = font, QFontMetricsF(font)
        self._spans: list[_Span] = []
        parts = [self._add(piece, room) for piece in markup.split(text)]
        self._layout = QTextLayout("".join(parts).replace("\n", "\N{LINE SEPARATOR}"), font)
        option = QTextOption(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self._layout.setTextOption(option)
        self._layout.setFormats([self._spacing(span) for span in self._spans if span.outline])
        self._layout.setCacheEnabled(True)
        self._lines: list[QTextLine] = []
        self.width = self.height = 0.0
        self._layout.beginLayout()
        while (line := self._layout.createLine()).isValid():
            line.setLineWidth(room)
            self._stack(line)
        self._layout.endLayout()

    def _add(self, piece: str | markup.Maths, room: float) -> str:
        """Add a span for the piece, and return the text that Qt is to lay out for it."""
        start = self._spans[-1].start + self._spans[-1].length if self._spans else 0
        words = piece if isinstance(piece, str) else piece.plain
        if not isinstance(piece, str) and (outline := outline_of(piece.latex)):
            fitting = max(room - 1, 1) / (outline.width + 2 * PADDING)
            scale = min(self._metrics.xHeight() / X_HEIGHT, fitting)
            self._spans.append(_Span(start, 1, outline, scale, words))
            return STAND_IN
        self._spans.append(_Span(start, len(words.encode("utf-16-le", "replace")) // 2))
        return words

    def _spacing(self, formula: _Span) -> QTextLayout.FormatRange:
        """The format that gives a formula's stand-in the formula's width."""
        style = QTextCharFormat()
        style.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
        style.setFontLetterSpacing(formula.width - self._metrics.horizontalAdvance(STAND_IN))
        result = QTextLayout.FormatRange()
        result.start, result.length, result.format = formula.start, 1, style
        return result

    def _stack(self, line: QTextLine) -> None:
        """Put a line below the others, with room for its tallest formula."""
        above, below = line.ascent(), line.descent()
        for span in self._spans:
            if span.outline and span.within(line):
                above = max(above, HEADROOM * span.scale * span.outline.ascent)
                below = max(below, HEADROOM * span.scale * span.outline.descent)
        leading = max(line.leading(), 0) if self._lines else 0
        baseline = round(self.height + leading + above)  # a whole pixel, as hinted text needs
        line.setPosition(QPointF(0, baseline - line.ascent()))
        self._lines.append(line)
        self.width, self.height = max(self.width, line.naturalTextWidth()), baseline + below

    def paint(
        self,
        painter: QPainter,
        corner: QPointF,
        ink: QColor,
        align: float = 0,
        searchable: bool = False,
    ) -> None:
        """Paint the paragraph with its top left at `corner`.

        `align` places the shorter lines: 0 is left, 0.5 the middle and 1 right. With `searchable`,
        each formula lies over its plain form, unseen, for a PDF's search and screen readers.
        """
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(ink)
        for line in self._lines:
            origin = corner + QPointF(round(align * (self.width - line.naturalTextWidth())), 0)
            for span in self._spans:
                if not (part := span.within(line)):
                    continue
                if span.outline:
                    left = min(_x_at(line, part.start), _x_at(line, part.stop))
                    start = origin + QPointF(left, line.y() + line.ascent())
                    self._paint_formula(painter, span, start, ink, searchable)
                else:
                    for run in line.glyphRuns(part.start, len(part)):
                        painter.drawGlyphRun(origin, run)
        painter.restore()

    def _paint_formula(
        self, painter: QPainter, span: _Span, start: QPointF, ink: QColor, searchable: bool
    ) -> None:
        assert span.outline
        painter.save()
        painter.translate(start)
        if searchable and (own_width := self._metrics.horizontalAdvance(span.plain)):
            painter.save()
            painter.scale(span.width / own_width, 1)
            painter.setFont(self._font)
            painter.setPen(QColor(Qt.GlobalColor.transparent))
            painter.drawText(QPointF(), span.plain)
            painter.restore()
        painter.scale(span.scale, span.scale)
        painter.translate(PADDING, 0)
        painter.fillPath(outline_path(span.outline), ink)
        painter.restore()


def _x_at(line: QTextLine, position: int) -> float:
    x, _position = cast(tuple[float, int], line.cursorToX(position))
    return x
