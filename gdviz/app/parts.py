"""The parts of a window that outlast its widgets. Commands, menus and panels are given these."""

from pathlib import Path

from PySide6.QtWidgets import QMainWindow

from gdviz.app.background import Loader
from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.app.exporting import Exporting
from gdviz.app.panels.notices import end_invitation
from gdviz.app.playback import Playback
from gdviz.app.preferences import Preferences
from gdviz.app.recovery import Recovery
from gdviz.app.tutor import Tutor
from gdviz.session.study import Document
from gdviz.session.undo import Origin


class Parts:
    """Builds and holds a window's controller, playback, tutor, documents, exports and backups."""

    def __init__(
        self, window: QMainWindow, document: Document, origin: Origin, preferences: Preferences
    ) -> None:
        self.window, self.preferences = window, preferences
        self._change_loader = Loader(window)
        self.controller = Controller(window, document, origin, self._change_loader)
        # After a cancel, the controls go back to the settings in use.
        self._change_loader.ended.connect(self.controller.wanted)
        self.playback = Playback(window, self.controller)
        self.tutor = Tutor(window, self.controller)
        self.tutor.step_changed.connect(lambda: end_invitation(preferences))
        self.documents = Documents(window, self.controller, self.tutor, preferences)
        self.exporting = Exporting(window, self.controller, preferences)
        backups = Path(preferences.fileName()).with_name("unsaved")
        self.recovery = Recovery(window, self.controller, self.documents, backups)

    @property
    def is_loading(self) -> bool:
        """Whether a file, a lesson step or a change of settings is being prepared."""
        return self.documents.loader.busy or self.tutor.loader.busy or self._change_loader.busy

    def stop(self, keep_unsaved: bool) -> None:
        """Stop every timer and thread, and return once none is left running.

        With `keep_unsaved`, a backup of unsaved work stays on disk for the next start.
        """
        self.playback.pause()
        self.exporting.cancel()
        for loader in (
            self._change_loader,
            self.tutor.loader,
            self.documents.loader,
            self.documents.saver,
        ):
            loader.stop()
        self.controller.stop()
        self.recovery.stop(keep_unsaved)
        self.preferences.sync()
