"""Widgets that explain technical terms where they appear, in tooltips taken from the glossary."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QEnterEvent, QFocusEvent, QMouseEvent
from PySide6.QtWidgets import QLabel, QToolButton, QToolTip, QWidget

from gdviz.app.widgets import as_tooltip
from gdviz.explain.glossary import meanings
from gdviz.i18n import _


def _show_tip(widget: QWidget, tip: str) -> None:
    QToolTip.showText(widget.mapToGlobal(widget.rect().bottomLeft()), tip, widget)


class TermLabel(QLabel):
    """The label of a control, with the control's help as its tooltip. A click shows that too.

    If the label holds a term from the glossary, it is underlined and the tooltip explains the term.
    """

    def __init__(self, name: str, help_text: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, indent=0)
        self._help = help_text
        self.rename(name)

    def rename(self, name: str) -> None:
        if name != self.text():
            self.setText(name)
            self.setObjectName("term" if meanings(name) else "")
            self.setToolTip("".join(map(as_tooltip, [*meanings(name), self._help])))
            self.style().polish(self)

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        _show_tip(self, self.toolTip())


class TermsButton(QToolButton):
    """A "?" button that explains the terms in a changing text, which `text()` returns.

    The terms are looked up only when the button is pointed at, focused or clicked.
    """

    def __init__(self, text: Callable[[], str]) -> None:
        super().__init__()
        self._text = text
        self.setText("?")
        self.setObjectName("fold")
        self.setAccessibleName(_("What the words mean"))
        self.clicked.connect(lambda: _show_tip(self, self._look_up()))

    def _look_up(self) -> str:
        """Put the meanings of the text's terms in the tooltip, and return the tooltip."""
        found = meanings(self._text())
        self.setAccessibleDescription(" ".join(found))
        self.setToolTip("".join(map(as_tooltip, found)))
        return self.toolTip()

    def enterEvent(self, event: QEnterEvent) -> None:
        self._look_up()
        super().enterEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._look_up()
        super().focusInEvent(event)
