"""Helpers that build Qt layouts and small widgets, with plain text and an accessible name.

A widget's role is its Qt object name, by which the style sheet in appearance.py selects it.
"""

from collections.abc import Callable, Collection, Mapping
from html import escape
from typing import Any

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import (
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QStandardItem,
    QStandardItemModel,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QInputDialog,
    QLabel,
    QLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gdviz.plots.theme import Theme
from gdviz.render.qt import colour, stroke

STRETCH = None  # an item of a row or a column that takes up the spare room
Item = QWidget | QLayout | None


def _fill_layout(
    layout: QBoxLayout, items: tuple[Item, ...], spacing: int, margin: int
) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: Item, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """Lay out widgets, layouts and STRETCH from left to right."""
    return _fill_layout(QHBoxLayout(), items, spacing, margin)


def column(*items: Item, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    """Lay out widgets, layouts and STRETCH from top to bottom."""
    return _fill_layout(QVBoxLayout(), items, spacing, margin)


def scrolling(layout: QLayout, name: str) -> QScrollArea:
    """Put a layout in an area that scrolls vertically. `name` is for screen readers."""
    area, content = QScrollArea(widgetResizable=True), QWidget()
    content.setLayout(layout)
    area.setWidget(content)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setAccessibleName(name)
    return area


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Make a label that shows plain text, so that a user's text is never taken for markup."""
    result = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    result.setObjectName(role)
    if wrap:
        result.setMinimumWidth(40)  # or one long word would widen its panel
    return result


def set_role(widget: QWidget, role: str) -> None:
    """Change a widget's role, and apply the style sheet to it again."""
    if widget.objectName() != role:
        widget.setObjectName(role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def set_help(widget: QWidget, name: str, help_text: str = "") -> None:
    """Give a widget its name and description for screen readers, and its tooltip."""
    widget.setAccessibleName(name)
    widget.setAccessibleDescription(help_text)
    widget.setToolTip(as_tooltip(help_text or name))


def as_tooltip(text: str) -> str:
    """Convert plain text to HTML for a tooltip.

    It becomes a paragraph, so that it wraps, and is escaped, so that a column's name stays text.
    """
    return f"<p>{escape(text)}</p>"


def button(
    text: str, pressed: Callable[[], Any], help_text: str = "", role: str = ""
) -> QPushButton:
    """Make a push button that takes the focus by Tab, but not by a click."""
    result = QPushButton(text, autoDefault=False)
    result.setObjectName(role)
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    set_help(result, text, help_text)
    result.clicked.connect(lambda: pressed())
    return result


def tool_button(
    text: str, clicked: Callable[[bool], Any], help_text: str = "", checkable: bool = False
) -> QToolButton:
    """Make a flat tool button. `clicked` is told whether the button is now checked."""
    result = QToolButton()
    result.setText(text)
    result.setCheckable(checkable)
    set_help(result, text, help_text)
    result.clicked.connect(lambda: clicked(result.isChecked()))
    return result


def message_box(parent: QWidget | None, text: str, details: str = "") -> QMessageBox:
    """Make a plain-text warning box that deletes itself on closing. The caller shows it."""
    box = QMessageBox(QMessageBox.Icon.Warning, "gdviz", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


class Choice(QComboBox):
    """A drop-down list of labelled values. `picked` is called only for what the user picks."""

    def __init__(self, name: str, picked: Callable[[Any], Any], help_text: str = "") -> None:
        super().__init__()
        set_help(self, name, help_text)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(30)
        self._labels: dict[Any, str] = {}
        self._items = QStandardItemModel(self)
        self.setModel(self._items)
        self.activated.connect(lambda: picked(self.value))

    @property
    def value(self) -> Any:
        return list(self._labels)[self.currentIndex()] if self._labels else None

    def offer(self, labels: Mapping[Any, str], value: Any, headings: Collection[Any] = ()) -> None:
        """Set the list's values and labels, and select `value`, or the first if it is not listed.

        `headings` are keys of `labels` that are shown but cannot be picked.
        """
        if list(labels.items()) != list(self._labels.items()):
            self._labels = dict(labels)
            self.clear()
            for key, text in labels.items():
                item = QStandardItem(text)
                item.setEnabled(key not in headings)
                self._items.appendRow(item)
        self.setCurrentIndex(list(labels).index(value) if value in labels else 0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the panel must not change a setting


class Slider(QSlider):
    """A horizontal slider that can show marks, and whose handle jumps straight to a click."""

    def __init__(self, theme: Theme, steps: int, scale: float = 1.0) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(steps)
        self._theme, self._radius = theme, 7 * scale
        self._marks: list[tuple[float, str, bool]] = []
        self.setFixedHeight(round(20 * scale))
        self.setMinimumWidth(40)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def set_marks(self, marks: list[tuple[float, str, bool]]) -> None:
        """Set the marks, each as (fraction of the length, colour, whether to shade beyond it)."""
        if marks != self._marks:
            self._marks = marks
            self.update()

    def _point_at(self, share: float) -> QPointF:
        """The point that lies this fraction of the way along the groove."""
        inset = self._radius + 2
        return QPointF(inset + share * (self.width() - 2 * inset), self.height() / 2)

    def paintEvent(self, _event: QPaintEvent) -> None:
        theme, handle = self._theme, self._point_at(self.value() / (self.maximum() or 1))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for shade, end in ((theme.rule, self._point_at(1)), (theme.accent, handle)):
                painter.setPen(stroke(shade, self._radius * 0.55))
                painter.drawLine(self._point_at(0), end)
            for share, shade, beyond in self._marks:
                at, half = self._point_at(share), QPointF(0, self._radius)
                painter.setPen(stroke(shade, 2))
                painter.drawLine(at - half, at + half)
                if beyond:
                    painter.setPen(stroke(shade, self._radius * 0.55, 0.55))
                    painter.drawLine(at, self._point_at(1))
            painter.setPen(stroke(theme.accent, 2))
            painter.setBrush(colour(theme.accent if self.hasFocus() else theme.paper))
            painter.drawEllipse(handle, self._radius - 1, self._radius - 1)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            left, right = self._point_at(0).x(), self._point_at(1).x()
            self.setSliderPosition(
                round((event.position().x() - left) / (right - left) * self.maximum())
            )

    def mouseReleaseEvent(self, _event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def ask_text(
    parent: QWidget, question: str, text: str, most: int, use: Callable[[str], None]
) -> None:
    """Ask for one line of at most `most` characters, starting from `text`, and pass it to `use`."""
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("gdviz")
    dialog.setLabelText(question)
    dialog.setTextValue(text)
    if field := dialog.findChild(QLineEdit):
        field.setMaxLength(most)
    dialog.textValueSelected.connect(use)
    dialog.open()
