"""The main window: it wires the parts together, and is what gdviz.show returns."""

import operator
import os
import sys
import traceback
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QEventLoop, QPoint, QSettings, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLineEdit,
    QMainWindow,
    QMessageBox,
    QToolTip,
)

from gdviz.app import appearance, menus
from gdviz.app.actions import Actions
from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.exporting import Exporting
from gdviz.app.handlers import handlers
from gdviz.app.panels.widgets import as_tip, message_box
from gdviz.app.playback import Playback
from gdviz.app.tutor import Tutor
from gdviz.app.workspace import Workspace
from gdviz.errors import InputError
from gdviz.files.saved import Document
from gdviz.i18n import _
from gdviz.session.history import Origin
from gdviz.teaching import wording
from gdviz.teaching.explained import ExplainedRun
from gdviz.teaching.view import SLOTS

TEXT_SIZE = 13


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, document: Document, origin: Origin, memory: QSettings) -> None:
        super().__init__()
        self.memory, self.presenting, self._is_closed = memory, False, False
        self.panels = cast(list[str], memory.value("panels", list(SLOTS), list))
        self.controller = Controller(self, document, origin)
        self.playback = Playback(self.controller)
        self.tutor = Tutor(self.controller)
        self.documents = Documents(self, self.controller, self.tutor, memory)
        self.exporting = Exporting(self, self.controller, self.documents, memory)
        self.commands = Actions(self, handlers(self))
        self.controller.wanted.connect(self._show_state)
        self.controller.arrived.connect(self._show_state)
        self.controller.failed.connect(self.report)
        self.documents.changed.connect(self._show_state)
        self.exporting.announced.connect(self._announce)
        self.tutor.turned.connect(self.rebuild)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.rebuild)
        self.setAcceptDrops(True)
        if not self.restoreGeometry(cast(bytes, memory.value("geometry", b""))):
            room = self.screen().availableSize()
            self.resize(min(1400, room.width()), min(860, room.height() - 40))
        self.rebuild()
        self.playback.begin(document.playhead)

    @property
    def run(self) -> ExplainedRun:
        """The run on show."""
        return self.controller.scene.run

    def change(self, **settings: Any) -> None:
        """As if the controls had been moved. Bad input raises InputError and changes nothing."""
        self.controller.change(**settings)

    def seek(self, step: int) -> None:
        """Pause at a step, or at the last if the run is shorter."""
        if not hasattr(step, "__index__") or step < 0:
            raise InputError(
                _("step must be a whole number from 0 up; got {value}.").format(value=step)
            )
        self.playback.seek(operator.index(step))

    def wait(self) -> None:
        """Returns once the run is complete and the window has painted it."""
        errors: list[Exception] = []

        def note(error: Exception) -> None:
            errors.append(error)

        self.controller.failed.connect(note)
        while not (
            self._is_closed or (self.controller.is_current and not self.documents.loader.busy)
        ):
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        self.controller.failed.disconnect(note)
        QApplication.processEvents()
        if errors:
            raise errors[0]

    def rebuild(self) -> None:
        if self._is_closed:
            return
        theme = appearance.theme_for(str(self.memory.value("theme", "system")))
        scale = max(1.25, self.screen().size().height() / 620) if self.presenting else 1.0
        appearance.apply_palette(self, theme)
        sheet = appearance.style_sheet(theme, round(TEXT_SIZE * scale))
        if sheet != self.styleSheet():
            self.setStyleSheet(sheet)
        self.commands.translate()
        menus.fill_menu_bar(self)
        self.menuBar().setVisible(not self.presenting)
        self.workspace = Workspace(self, theme, scale)
        self.setCentralWidget(self.workspace)
        self.workspace.show()
        self.workspace.board.draw()
        self.focus_plots()
        if self.tutor.step:
            self.workspace.side.setFocus()
        self._show_state()

    def focus_plots(self) -> None:
        self.workspace.board.shown[0].view.setFocus()

    def set_theme(self, name: str) -> None:
        self.memory.setValue("theme", name)
        self.rebuild()

    def set_language(self, code: str) -> None:
        self.memory.setValue("language", code)
        appearance.speak(code)
        self.rebuild()

    def toggle_panel(self, slot: str) -> None:
        self.panels = [s for s in SLOTS if (s in self.panels) != (s == slot)] or [slot]
        self.memory.setValue("panels", self.panels)
        self.rebuild()

    def present(self) -> None:
        self.presenting, enlarged = not self.presenting, self.workspace.board.enlarged
        full = Qt.WindowState.WindowFullScreen
        self.setWindowState(
            self.windowState() | full if self.presenting else self.windowState() & ~full
        )
        self.rebuild()
        self.workspace.board.enlarge(enlarged)

    def start_lesson(self, name: str | os.PathLike[str]) -> None:
        from gdviz.files import lessons

        self.documents.loader.load(
            lambda _progress: lessons.load(name),
            partial(self.controller.guard, self.tutor.begin),
            self.documents.complain,
        )

    def report(self, error: BaseException) -> None:
        """Refused input is reported under the plots. Anything else is a fault in gdviz."""
        if not isinstance(error, InputError):
            details = "".join(traceback.format_exception(error))
            print(details, file=sys.stderr)
            if not self.findChild(QMessageBox, "fault"):
                text = _(
                    "Something went wrong inside gdviz. Your work is still here, and you can save it."
                )
                box = message_box(self, f"{text}\n\n{error!r}"[:600], details)
                box.setObjectName("fault")
                box.open()

    def _show_state(self) -> None:
        history, experiment = self.controller.history, self.controller.study.current
        path = history.now.origin.path
        name = f"{path.name} · " if path else ""
        self.setWindowTitle(
            f"{'● ' * self.tutor.own_history.now.is_unsaved}{name}{wording.title(experiment)} — gdviz".replace(
                "[*]", "[*][*]"
            )
        )
        self.commands["undo"].setEnabled(bool(history.past))
        self.commands["redo"].setEnabled(bool(history.future))
        self.commands["unpin"].setEnabled(len(self.controller.study.experiments) > 1)
        self.commands["batches"].setEnabled(not experiment.formula)
        importing = (
            experiment.settings.gradient == "torch" and self.run.settings.gradient != "torch"
        )
        board = self.workspace.board
        if importing != board.testAttribute(Qt.WidgetAttribute.WA_SetCursor):
            for widget in (board, self.workspace):
                widget.setCursor(Qt.CursorShape.BusyCursor) if importing else widget.unsetCursor()

    def _announce(self, text: str) -> None:
        board = self.workspace.board
        place = board.mapToGlobal(QPoint(board.width() // 2 - 100, board.height() - 50))
        QToolTip.showText(place, as_tip(text), self, msecShowTime=2500)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Space plays, so Enter presses the control that has the focus."""
        focus = self.focusWidget()
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif isinstance(focus, QAbstractButton):
            focus.click()
        elif isinstance(focus, QComboBox):
            focus.showPopup()
        elif isinstance(focus, QLineEdit) and not focus.isModified():
            self.focus_plots()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        files = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if not files:
            self.documents.paste(event.mimeData().text())
        else:
            (self.start_lesson if files[0].suffix == ".toml" else self.documents.open)(files[0])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_closed:
            return
        if self.documents.saver.busy or not self.documents.may_discard():
            event.ignore()
            return
        self._is_closed = True
        if not self.presenting:
            self.memory.setValue("geometry", self.saveGeometry())
        self.playback.pause()
        self.exporting.cancel()
        self.documents.loader.stop()
        self.documents.saver.stop()
        self.controller.stop()
        self.closed.emit()
