"""A label that typesets the maths in its text."""

from math import ceil

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel

from gdviz.explain.maths.markup import has_maths, plain
from gdviz.render.paragraph import UNLIMITED, ParagraphLayout

NARROWEST = 40  # pixels, for a label that wraps; or one long word would widen its panel
USUAL_LINE = 40  # characters; the width that a label that wraps asks for
Align = Qt.AlignmentFlag


class MathsLabel(QLabel):
    """A label for marked text (explain/maths/markup.py). Nothing in it is read as HTML.

    `text()` gives the plain form, which screen readers get, and `marked` the text as it was set.
    Without maths it is an ordinary label. Its role, font, colour, alignment and contents margins
    apply either way.
    """

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.marked = ""
        self.setObjectName(role)
        if wrap:
            self.setMinimumWidth(NARROWEST)
        self.setText(text)

    def setText(self, text: str) -> None:
        if text != self.marked:
            self.marked = text
            super().setText(plain(text))
            self.updateGeometry()  # the plain form may be as it was
            self.update()

    def clear(self) -> None:
        self.setText("")

    def _paragraph(self, room: float) -> ParagraphLayout:
        self.ensurePolished()  # the style sheet sets the font
        return ParagraphLayout(self.marked, self.font(), room if self.wordWrap() else UNLIMITED)

    def _border(self) -> QSize:
        """The room that the frame, the padding and the margins take."""
        self.ensurePolished()
        margins = self.contentsMargins()
        return QSize(margins.left() + margins.right(), margins.top() + margins.bottom())

    def _size_at(self, room: float) -> QSize:
        paragraph = self._paragraph(room)
        return QSize(ceil(paragraph.width), ceil(paragraph.height)) + self._border()

    def sizeHint(self) -> QSize:
        if not has_maths(self.marked):
            return super().sizeHint()
        self.ensurePolished()
        return self._size_at(USUAL_LINE * self.fontMetrics().averageCharWidth())

    def minimumSizeHint(self) -> QSize:
        if not has_maths(self.marked):
            return super().minimumSizeHint()
        unwrapped = self._size_at(UNLIMITED)
        return QSize(NARROWEST, unwrapped.height()) if self.wordWrap() else unwrapped

    def heightForWidth(self, width: int) -> int:
        if not has_maths(self.marked):
            return super().heightForWidth(width)
        return self._size_at(width - self._border().width()).height()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not has_maths(self.marked):
            super().paintEvent(event)
            return
        box, flags = self.contentsRect(), self.alignment()
        paragraph = self._paragraph(box.width())
        across = 0.5 if flags & Align.AlignHCenter else 1 if flags & Align.AlignRight else 0
        down = 0.5 if flags & Align.AlignVCenter else 1 if flags & Align.AlignBottom else 0
        left = box.left() + round(across * max(box.width() - paragraph.width, 0))
        top = box.top() + round(down * (box.height() - paragraph.height))
        with QPainter(self) as painter:
            self.drawFrame(painter)
            ink = self.palette().color(self.foregroundRole())
            paragraph.paint(painter, QPointF(left, top), ink, across)
