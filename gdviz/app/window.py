"""The main window. It wires the parts together, and is what gdviz.show returns."""

import operator
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QEvent, QEventLoop, QPoint, QSize, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QGuiApplication,
    QKeyEvent,
    QWindowStateChangeEvent,
)
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLineEdit,
    QMainWindow,
    QToolTip,
)

from gdviz.app import appearance, menus
from gdviz.app.actions import TABS, Actions
from gdviz.app.faults import show_error
from gdviz.app.handlers import handlers
from gdviz.app.parts import Parts
from gdviz.app.preferences import Preferences
from gdviz.app.widgets import as_tooltip
from gdviz.app.workspace import Workspace
from gdviz.errors import InputError
from gdviz.explain import wording
from gdviz.explain.verdict import ExplainedRun
from gdviz.i18n import _
from gdviz.session import comparisons
from gdviz.session.study import Document
from gdviz.session.undo import Origin

TEXT_SIZE = 13  # pixels
LESSON_WIDTH = 930  # the fewest pixels that a lesson needs across, at that size of text
# Presenter mode enlarges everything as if the screen were this many pixels high.
PRESENTER_HEIGHT = 620
MIN_PRESENTER_SCALE = 1.25  # on a low screen it still enlarges by this much


class MainWindow(QMainWindow):
    """A gdviz window. A program can drive it with `change`, `seek` and `wait`, and read `run`."""

    closed = Signal()

    def __init__(self, document: Document, origin: Origin, preferences: Preferences) -> None:
        super().__init__()
        self._is_closed = False
        self.parts = parts = Parts(self, document, origin, preferences)
        self.controller, self.playback = parts.controller, parts.playback
        self.commands = Actions(self, handlers(parts))
        self.controller.wanted.connect(self._show_state)
        self.controller.arrived.connect(self._show_state)
        self.controller.arranged.connect(self._follow_presenter_mode)
        self.controller.failed.connect(self.report)
        parts.exporting.announced.connect(self._announce)
        parts.tutor.step_changed.connect(self.rebuild)
        preferences.restyled.connect(self._restyle)
        appearance.apply_scheme(preferences.theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self.rebuild)
        self.setAcceptDrops(True)
        if not self.restoreGeometry(cast(bytes, preferences.value("geometry", b""))):
            room = self.screen().availableSize()
            self.resize(min(1400, room.width()), min(860, room.height() - 40))
        self.rebuild()
        self.playback.begin(document.playhead)

    @property
    def run(self) -> ExplainedRun:
        """The run on show."""
        return self.controller.scene.run

    def change(self, **settings: Any) -> None:
        """Change settings as the controls would.

        Bad input raises InputError and changes nothing.
        """
        self.controller.change(**settings)

    def seek(self, step: int) -> None:
        """Pause at a step, or at the last if the run is shorter."""
        if not hasattr(step, "__index__") or step < 0:
            raise InputError(
                _("step must be a whole number from 0 up; got {value}.").format(value=step)
            )
        self.playback.seek(operator.index(step))

    def wait(self) -> None:
        """Process events until the run is complete and the window has painted it.

        If an error is reported meanwhile, the first one is raised.
        """
        errors: list[Exception] = []

        def note(error: Exception) -> None:
            errors.append(error)

        self.controller.failed.connect(note)
        while not (self._is_closed or (self.controller.is_current and not self.parts.is_loading)):
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        self.controller.failed.disconnect(note)
        QApplication.processEvents()
        if errors:
            raise errors[0]

    def rebuild(self) -> None:
        """Build the menus and contents afresh, for the present theme, language, mode and lesson."""
        if self._is_closed:
            return
        theme = appearance.theme_for(self.parts.preferences.theme)
        presenting = self.controller.arrangement.presenting
        scale = self._presenter_scale() if presenting else 1.0
        appearance.apply_palette(self, theme)
        sheet = appearance.style_sheet(theme, round(TEXT_SIZE * scale))
        if sheet != self.styleSheet():
            self.setStyleSheet(sheet)
        self.commands.translate()
        menus.fill_menu_bar(self.parts, self.commands)
        self.menuBar().setVisible(not presenting)
        with self.controller.scene.in_notation():
            self.workspace = Workspace(self.parts, self.commands, theme, scale)
        self.setCentralWidget(self.workspace)
        self.workspace.show()
        self.workspace.grid.draw()
        self.workspace.focus_plots()
        if self.parts.tutor.step:
            self.workspace.side.setFocus()
        self._show_state()

    def screen_size(self) -> QSize:
        return self.screen().size()

    def _presenter_scale(self) -> float:
        """The factor by which presenter mode enlarges text and controls.

        In a lesson the text stands beside the plots, so the factor is limited to let both fit even
        an old projector.
        """
        screen = self.screen_size()
        scale = max(MIN_PRESENTER_SCALE, screen.height() / PRESENTER_HEIGHT)
        return max(1, min(scale, screen.width() / LESSON_WIDTH)) if self.parts.tutor.page else scale

    def _restyle(self) -> None:
        """Apply a new theme, language or choice of panels."""
        self.controller.recompute()  # for the diagnosis, whose language may have changed
        appearance.apply_scheme(self.parts.preferences.theme)
        self.rebuild()

    def _follow_presenter_mode(self) -> None:
        """Enter or leave full screen, and rebuild, if presenter mode has been switched."""
        presenting = self.controller.arrangement.presenting
        if presenting != self.workspace.is_for_presenting:
            state, full = self.windowState(), Qt.WindowState.WindowFullScreen
            self.setWindowState(state | full if presenting else state & ~full)
            self.rebuild()

    def changeEvent(self, event: QEvent) -> None:
        """End presenter mode when the window leaves full screen by one of the system's own ways."""
        super().changeEvent(event)
        if isinstance(event, QWindowStateChangeEvent):
            was_full = event.oldState() & Qt.WindowState.WindowFullScreen
            if was_full and not (self.isFullScreen() or self.isMinimized()):
                self.controller.arrange(presenting=False)

    def report(self, error: BaseException) -> None:
        """Show a fault in gdviz in a message box.

        An InputError is ignored here, because the line under the plots reports it.
        """
        if not isinstance(error, InputError):
            show_error(self, error)

    def _show_state(self) -> None:
        """Bring the window's title, the available commands and the busy cursor up to date."""
        experiment, path = self.controller.study.current, self.controller.saved_path
        mark = "● " if self.controller.is_unsaved else ""
        name = f"{path.name} · " if path else ""
        title = f"{mark}{name}{wording.title(experiment)} — gdviz"
        self.setWindowTitle(title.replace("[*]", "[*][*]"))  # Qt takes a single one for a marker
        self.commands["undo"].setEnabled(self.controller.can_undo)
        self.commands["redo"].setEnabled(self.controller.can_redo)
        self.commands["unpin"].setEnabled(len(self.controller.study.experiments) > 1)
        for name in comparisons.COMPARISONS:
            self.commands[name].setVisible(comparisons.applies(name, experiment))
        for name in TABS:
            self.commands[name].setVisible(self.controller.scene.offers(name))
        # PyTorch is slow to import, so the cursor is busy until a run that uses it arrives.
        importing = (
            experiment.settings.gradient == "torch" and self.run.settings.gradient != "torch"
        )
        if importing != self.workspace.testAttribute(Qt.WidgetAttribute.WA_SetCursor):
            if importing:
                self.workspace.setCursor(Qt.CursorShape.BusyCursor)
            else:
                self.workspace.unsetCursor()

    def _announce(self, text: str) -> None:
        """Show a short message for a moment, near the bottom of the plots."""
        grid = self.workspace.grid
        place = grid.mapToGlobal(QPoint(grid.width() // 2 - 100, grid.height() - 50))
        QToolTip.showText(place, as_tooltip(text), self, msecShowTime=2500)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter press the control that has the focus, since Space is taken by play."""
        focus = self.focusWidget()
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif isinstance(focus, QAbstractButton):
            focus.click()
        elif isinstance(focus, QComboBox):
            focus.showPopup()
        elif isinstance(focus, QLineEdit) and not focus.isModified():
            self.workspace.focus_plots()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        files = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if files:
            self.open_files(*files)
        else:
            self.parts.documents.paste(event.mimeData().text())

    def open_files(self, *files: Path) -> None:
        """Open a lesson file, a saved experiment, a table, or two tables that hold x and y."""
        if len(files) == 1 and files[0].suffix.lower() == ".toml":
            self.parts.tutor.start(files[0])
        else:
            self.parts.documents.open(*files)

    def closeEvent(self, event: QCloseEvent) -> None:
        documents = self.parts.documents
        if self._is_closed:
            return
        if documents.saver.busy or not documents.may_discard():
            event.ignore()
        else:
            self._stop(keep_unsaved=False)

    def shut_down(self) -> None:
        """Close without asking. Unsaved work is offered back at the next start."""
        if not self._is_closed:
            self._stop(keep_unsaved=True)
            self.close()

    def _stop(self, keep_unsaved: bool) -> None:
        self._is_closed = True
        if not self.controller.arrangement.presenting:
            self.parts.preferences.setValue("geometry", self.saveGeometry())
        self.parts.stop(keep_unsaved)
        self.closed.emit()
