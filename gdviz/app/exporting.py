"""Exports from the window. They run a step at a time between events, since plots live on this thread."""

import json
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QProgressDialog, QWidget

from gdviz.app.complaints import complain
from gdviz.app.controller import Controller
from gdviz.app.documents import ask_path
from gdviz.app.loader import NOTCHES, dismiss, progress_dialog
from gdviz.app.panels.widgets import message_box
from gdviz.app.preferences import Preferences
from gdviz.errors import InputError
from gdviz.exporters.formats import ExportTask, export_task, make_figure, playheads_for
from gdviz.exporters.options import ExportOptions, split_options
from gdviz.files.atomic import refuse_to_replace
from gdviz.i18n import _
from gdviz.session.scene import Scene

PICTURE_CHOICES = ("size", "theme", "transparent", "caption")


class Exporting(QObject):
    announced = Signal(str)

    def __init__(self, window: QWidget, controller: Controller, preferences: Preferences) -> None:
        super().__init__(window)
        self._window, self._controller, self._preferences = window, controller, preferences
        self._task: tuple[ExportTask, QProgressDialog] | None = None
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._step)

    @property
    def busy(self) -> bool:
        return self._task is not None

    @property
    def last_choice(self) -> dict[str, Any]:
        """What the dialog last used, with the format under "format"."""
        return dict(json.loads(str(self._preferences.value("export", "{}"))))

    def remember(self, choice: dict[str, Any]) -> None:
        self._preferences.setValue("export", json.dumps(choice))

    def _picture(self, path: Path, view: str) -> ExportOptions:
        last = {name: value for name, value in self.last_choice.items() if name in PICTURE_CHOICES}
        return split_options(path, last | {"view": view, "step": self._controller.scene.tick})[0]

    def scene_at_once(self, view: str) -> Scene:
        """What is on show, and its sweep if that is quick; a long one would freeze the window."""
        scene = self._controller.scene
        if scene.experiment.steps <= 2000:
            *_earlier, scene = scene.completed([view])
        return scene

    def copy(self, view: str = "all") -> None:
        self.copy_as(self._picture(Path("clipboard.png"), view))

    def copy_as(self, options: ExportOptions) -> None:
        scene = self.scene_at_once(options.view)
        with make_figure(options, scene) as figure:
            QGuiApplication.clipboard().setImage(
                figure.image(scene.at(playheads_for(options, scene)[0]))
            )
        self.announced.emit(_("The picture is on the clipboard."))

    def screenshot(self, view: str = "all") -> None:
        if path := self.ask(f"{'figure' if view == 'all' else view}.png"):
            try:
                self.start(self._picture(path, view))
            except InputError as error:
                complain(self._window, error)

    def ask(self, name: str) -> Path | None:
        folder = Path(
            str(self._preferences.value("export folder", str(self._preferences.recent_folder)))
        )
        path = ask_path(self._window, _("Export"), folder / name, Path(name).suffix[1:].upper())
        if path:
            self._preferences.setValue("export folder", str(path.parent))
        return path

    def start(self, options: ExportOptions) -> bool:
        """Returns False if the user would rather keep the files that it would replace."""
        if self.busy:
            raise InputError(_("An export is still running. Wait for it, or cancel it."))
        if not self._controller.is_current:
            raise InputError(_("The run is still being computed. Export it when it is complete."))
        scene, protected = self._controller.scene, self._controller.own_revision.origin.files
        if self._controller.saved_path:
            protected.append(self._controller.saved_path)
        refuse_to_replace(protected, options.paths)
        if not self._may_replace(options):
            return False
        dialog = progress_dialog(self._window, _("Exporting…"), self.cancel)
        self._task = export_task(options, lambda: scene, protected), dialog
        self._timer.start()
        return True

    def _may_replace(self, options: ExportOptions) -> bool:
        """The file dialog has asked about the name that was typed, but not about numbered ones."""
        taken = [path for path in options.paths if path != options.path and path.exists()]
        if not taken:
            return True
        text = _("Some of the numbered pictures exist already, such as {name}. Replace them?")
        box = message_box(self._window, text.format(name=taken[0].name))
        buttons = QMessageBox.StandardButton
        box.setStandardButtons(buttons.Yes | buttons.No)
        box.setDefaultButton(buttons.No)
        return box.exec() == buttons.Yes

    def cancel(self) -> None:
        if self._task:
            (task, dialog), self._task = self._task, None
            self._timer.stop()
            task.close()
            dismiss(dialog)

    def _step(self) -> None:
        assert self._task
        task, dialog = self._task
        try:
            dialog.setValue(int(next(task) * (NOTCHES - 1)))
        except StopIteration as finished:
            self.cancel()
            first, *more = finished.value
            names = f"{first.name} …" if more else first.name
            self.announced.emit(_("Saved {name}").format(name=names))
        except Exception as error:
            self.cancel()
            complain(self._window, error)
