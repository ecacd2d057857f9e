"""A lesson's code, with the current line lit and the numbers that each line has worked out."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QFrame, QLabel

from gdviz.app.controller import Controller
from gdviz.app.panels.widgets import STRETCH, button, column, label, row
from gdviz.app.playback import Playback
from gdviz.i18n import _
from gdviz.lessons.code import CodeLine, lines_of, listing, stops
from gdviz.plots.theme import Theme, between


class _Line(QFrame):
    def __init__(self, text: str, theme: Theme) -> None:
        super().__init__()
        self.code, self.value = label(text), label()
        self.code.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.code.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.code.setWordWrap(True)
        self.code.setMinimumWidth(40)
        self.value.setStyleSheet(f"color: {theme.accent}")
        self.is_lit, self._light = False, between((theme.paper, theme.accent), 0.2)
        layout = row(self.code, self.value)
        layout.setStretch(0, 1)
        layout.setContentsMargins(4, 1, 4, 1)
        self.setLayout(layout)

    def display(self, line: CodeLine) -> None:
        self.value.setText(line.value)
        if line.is_lit != self.is_lit:
            self.is_lit = line.is_lit
            self.setStyleSheet(f"_Line {{ background: {self._light} }}" if line.is_lit else "")


class CodeCard(QFrame):
    def __init__(self, code: str, controller: Controller, playback: Playback, theme: Theme) -> None:
        super().__init__()
        self.setObjectName("card")
        self._code, self._controller, self._playback = code, controller, playback
        self._ahead = 0  # marked lines that have run, of the step to come
        self._moment: object = None
        self.lines = [_Line(text, theme) for text in lines_of(code)]
        layout = column(*self.lines, margin=5, spacing=0)
        self.setLayout(layout)
        if stops(code):
            self.next_line = button(_("Next line"), self._run_line, _("Run one line of the loop."))
            self._count: QLabel = label(role="note")
            layout.addSpacing(5)
            layout.addLayout(row(self._count, STRETCH, self.next_line))
            controller.moved.connect(self._follow)
            self._follow()

    def _follow(self) -> None:
        scene = self._controller.scene
        if (scene.run, scene.step) != self._moment:
            self._moment, self._ahead = (scene.run, scene.step), 0
            self._display()

    def _run_line(self) -> None:
        """The last marked line is the update, which moves the playhead."""
        self._playback.pause()
        if self._ahead + 1 < len(stops(self._code)):
            self._ahead += 1
            self._display()
        else:
            self._playback.step(1)

    def _display(self) -> None:
        scene = self._controller.scene
        shown = listing(self._code, scene.run, scene.step, self._ahead)
        for widget, line in zip(self.lines, shown, strict=True):
            widget.display(line)
        self._count.setText(_("Steps made: {steps:,}").format(steps=scene.step))
        self.next_line.setEnabled(scene.step < scene.run.steps)
