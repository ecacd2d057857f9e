"""Opening, pasting and saving, without ever losing the user's work."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gdviz.app.controller import Controller
from gdviz.app.loader import Loader, Work
from gdviz.app.panels.widgets import message_box
from gdviz.app.tutor import Tutor
from gdviz.engine import configure
from gdviz.engine.data import Dataset
from gdviz.engine.functions import FUNCTIONS
from gdviz.errors import InputError
from gdviz.files import saved
from gdviz.files.saved import Document
from gdviz.files.tables import ReadOptions, read_table
from gdviz.i18n import _
from gdviz.session.history import Origin
from gdviz.teaching.study import Study

MOST_RECENT = 8
TABLES = "*.csv *.tsv *.txt *.dat *.xlsx *.xls *.ods"


def ask_path(parent: QWidget, title: str, suggestion: Path, kind: str) -> Path | None:
    """The dialog adds the extension itself, so that it asks before replacing that very file."""
    dialog = QFileDialog(parent, title, str(suggestion), f"{kind} (*{suggestion.suffix})")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


class Documents(QObject):
    changed = Signal()  # what is saved, or the list of recent files

    def __init__(
        self, window: QWidget, controller: Controller, tutor: Tutor, memory: QSettings
    ) -> None:
        super().__init__(window)
        self._window, self._controller, self._memory = window, controller, memory
        self._tutor = tutor
        self.loader, self.saver = Loader(window), Loader(window)

    @property
    def recent(self) -> list[str]:
        return cast(list[str], self._memory.value("recent", [], list))

    @property
    def folder(self) -> Path:
        return Path(self.recent[0]).parent if self.recent else Path.cwd()

    def remember(self, path: Path) -> None:
        name = str(path.resolve())
        self._memory.setValue(
            "recent", [name, *(n for n in self.recent if n != name)][:MOST_RECENT]
        )
        self.changed.emit()

    def may_discard(self) -> bool:
        """Asks about the user's own work, which a lesson keeps aside. Going ahead ends the lesson."""
        buttons, answer = QMessageBox.StandardButton, QMessageBox.StandardButton.Discard
        if self._tutor.own_history.now.is_unsaved:
            box = message_box(self._window, _("Save your changes first?"))
            box.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
            answer = buttons(box.exec())
        if answer not in (buttons.Save, buttons.Discard):
            return False
        self._tutor.leave()
        return answer == buttons.Discard or self.save()

    def _load(
        self, work: Work, done: Callable[[Any], Any], failed: Callable[[Exception], Any]
    ) -> None:
        """The window stays live while a file loads, so there may be new work to ask about."""
        before = self._controller.history.now

        def arrived(result: Any) -> None:
            if self._controller.history.now is before or self.may_discard():
                done(result)

        self.loader.load(work, arrived, failed)

    def _now_on_disk(self, path: Path, study: Study) -> None:
        """Undo can lead back to an earlier opening of the same file."""
        history = self._controller.history
        for state in (*history.past, history.now, *history.future):
            if state.origin.path == path:
                state.origin.saved = study
        self.remember(path)

    def complain(self, error: Exception) -> None:
        if isinstance(error, InputError):
            message_box(self._window, str(error)).open()
        else:
            self._controller.failed.emit(error)

    def browse(self) -> None:
        kinds = f"{_('Tables and experiments')} ({TABLES} *{saved.SUFFIX});;{_('All files')} (*)"
        name, _kind = QFileDialog.getOpenFileName(self._window, _("Open"), str(self.folder), kinds)
        if name:
            self.open(Path(name))

    def open(self, path: Path) -> None:
        if not self.may_discard():
            return
        if path.suffix.lower() != saved.SUFFIX:
            self.open_table(path, ReadOptions())
            return

        def opened(document: Document) -> None:
            self._controller.open(document, Origin(path.resolve(), document.study))
            self._now_on_disk(path.resolve(), document.study)

        self._load(lambda _progress: saved.load(path), opened, self.complain)

    def paste(self, text: str | None = None) -> None:
        text = QGuiApplication.clipboard().text() if text is None else text
        if not text.strip():
            self.complain(
                InputError(_("There is no text on the clipboard. Copy some cells first."))
            )
        elif self.may_discard():
            self.open_table(text.encode(errors="replace"), ReadOptions())

    def open_table(self, source: Path | bytes, options: ReadOptions) -> None:
        """A fit shows at once; the preview opens only if the table leaves something to settle."""
        name, view = "" if isinstance(source, Path) else _("Pasted cells"), self._controller.view

        def read(progress: Callable[[float], None]) -> Study:
            data = read_table(source, options, name, progress).dataset(options.x, options.y)
            return Study((configure.create(data),))

        def opened(study: Study) -> None:
            self._controller.open(
                Document(study, view.for_new_subject()), Origin(table=(source, options))
            )
            if isinstance(source, Path):
                self.remember(source)

        def failed(error: Exception) -> None:
            if isinstance(error, InputError) and (isinstance(source, bytes) or source.is_file()):
                self._preview(source, options, self.open_table)
            else:
                self.complain(error)

        self._load(read, opened, failed)

    def choose_columns(self) -> None:
        def reopen(source: Path | bytes, options: ReadOptions) -> None:
            if self.may_discard():
                self.open_table(source, options)

        if table := self._controller.history.now.origin.table:
            self._preview(*table, reopen)

    def _preview(
        self, source: Path | bytes, options: ReadOptions, accept: Callable[..., Any]
    ) -> None:
        from gdviz.app.table_dialog import TableDialog

        dialog = TableDialog(self._window, source, options, self.loader)
        dialog.accepted.connect(lambda: accept(source, dialog.options))
        dialog.open()

    def switch(self, **source: str) -> None:
        """To a built-in data set or a function. Choosing settings for it can take a moment."""
        current, view = self._controller.study.current, self._controller.view.for_new_subject()
        if all(getattr(current.settings, name) == value for name, value in source.items()):
            return
        # Editing a formula is a change like any other, and stays with its file.
        is_edit = current.formula and source.get("function") not in (None, *FUNCTIONS)
        origin = self._controller.history.now.origin if is_edit else Origin()
        if is_edit or self.may_discard():
            self._load(
                lambda _progress: Study((configure.change(current, **source),)),
                lambda study: self._controller.open(Document(study, view), origin),
                self._controller.refuse,
            )

    def start_empty(self) -> None:
        if self.may_discard():
            # With standardised x, this rate converges wherever the points are put.
            nothing = Dataset(np.empty((0, 1)), np.empty(0), ("x",), "y")
            experiment = configure.create(nothing, scaling="standardize", lr=0.3, epochs=40)
            view = self._controller.view.for_new_subject()
            self._controller.open(Document(Study((experiment,)), view, experiment.steps), Origin())

    def save(self, choose: bool = False) -> bool:
        origin, document = self._controller.history.now.origin, self._controller.document
        path = origin.path
        if choose or path is None:
            suggestion = path or self.folder / f"experiment{saved.SUFFIX}"
            path = ask_path(self._window, _("Save experiment"), suggestion, _("gdviz experiment"))
        if path is None:
            return False
        try:
            self.saver.finish(lambda _progress: saved.save(path, document))
        except InputError as error:
            self.complain(error)
            return False
        origin.path = path.resolve()
        self._now_on_disk(origin.path, document.study)
        return True
