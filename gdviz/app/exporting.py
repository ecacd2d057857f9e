"""Exports from the window, to a file or to the clipboard.

Plots live on the GUI thread, so an export to a file runs there, a piece at a time between events.
"""

import json
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QProgressDialog, QWidget

from gdviz.app.background import PROGRESS_MAXIMUM, dismiss, progress_dialog
from gdviz.app.controller import Controller
from gdviz.app.documents import ask_path
from gdviz.app.faults import show_error
from gdviz.app.preferences import Preferences
from gdviz.app.widgets import message_box
from gdviz.errors import InputError
from gdviz.exporters.command import CommandSource, command_for, shell_line
from gdviz.exporters.figures import (
    annotated_plots,
    apply_options,
    make_figure,
    playheads_for,
    plot_names,
)
from gdviz.exporters.options import ExportOptions, split_options
from gdviz.exporters.task import ExportTask, export_task
from gdviz.files import saved
from gdviz.files.atomic import refuse_to_replace
from gdviz.i18n import _
from gdviz.plots.catalogue import plot_in, slots_shown
from gdviz.render.qt import FigurePainter
from gdviz.session.scene import Scene
from gdviz.session.study import Document

# The export dialog's options that also apply to screenshots and copied pictures.
PICTURE_CHOICES = ("size", "theme", "transparent", "caption")
MAX_QUICK_STEPS = 2000  # the longest run whose sweep is computed on the GUI thread


class Exporting(QObject):
    """A window's export commands. `announced` carries a short message when one succeeds."""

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
        """The options that the export dialog last used, with the format under "format"."""
        return dict(json.loads(str(self._preferences.value("export", "{}"))))

    def remember(self, choice: dict[str, Any]) -> None:
        """Store the export dialog's options, for `last_choice` to return."""
        self._preferences.setValue("export", json.dumps(choice))

    @property
    def plots_shown(self) -> list[str]:
        """The names of the plots on show: the enlarged one, or else one for each panel."""
        scene, enlarged = self._controller.scene, self._controller.arrangement.enlarged
        slots = [enlarged] if enlarged in slots_shown(scene) else slots_shown(scene)
        return [plot_in(slot, scene) for slot in slots]

    def _picture_options(self, path: Path, view: str) -> ExportOptions:
        """The options for a picture of the present step, in the style that the dialog last used."""
        last = {name: value for name, value in self.last_choice.items() if name in PICTURE_CHOICES}
        if view == "all" and self._controller.arrangement.enlarged:
            view = ",".join(self.plots_shown)
        return split_options(path, last | {"view": view, "step": self._controller.scene.tick})[0]

    def quick_scene(self, options: ExportOptions) -> Scene:
        """The scene on show, set up for these options, with its sweep if that is quick to compute.

        The sweep of a long run is not computed here, because it would freeze the window.
        """
        scene = apply_options(options, self._controller.scene)
        if scene.experiment.steps <= MAX_QUICK_STEPS:
            *_earlier, scene = scene.completed(plot_names(options.view, scene))
        return scene

    def copy(self, view: str = "all") -> None:
        """Copy a picture of the named plot, or of all those on show, to the clipboard."""
        try:
            self.copy_as(self._picture_options(Path("clipboard.png"), view))
        except InputError as error:
            show_error(self._window, error)

    def copy_as(self, options: ExportOptions) -> None:
        """Copy a picture with these options to the clipboard."""
        scene = self.quick_scene(options)
        figure = make_figure(options, scene)
        QGuiApplication.clipboard().setImage(
            FigurePainter(figure).image(scene.at(playheads_for(options, scene)[0]))
        )
        self.announced.emit(_("The picture is on the clipboard."))

    def copy_command(self, options: ExportOptions) -> bool:
        """Copy the command line that makes this export to the clipboard.

        Runs that flags cannot describe are first saved to a file for the command to read. Return
        False if the user declines that.
        """
        controller = self._controller
        scene = apply_options(options, controller.scene)
        document = Document(controller.study, scene.view)
        plots = annotated_plots(options.view, scene)
        origin = controller.revision.origin
        sources: list[CommandSource] = [
            (origin.table, origin.reading) if isinstance(origin.table, Path) else (None, {})
        ]
        if controller.saved_path:
            sources.append((controller.saved_path, {}))
        commands = (command_for(options, document, source, plots) for source in sources)
        words = next(filter(None, commands), None)
        if not words:
            title = _("These runs need a file. Save them for the command to read")
            if not (path := self.ask(f"figure{saved.SUFFIX}", title)):
                return False
            refuse_to_replace(origin.files, [path])
            saved.save(path, document)
            words = command_for(options, document, (path, {}), plots)
            assert words, "a saved file gives the runs that were saved"
        QGuiApplication.clipboard().setText(shell_line(words))
        self.announced.emit(_("The command is on the clipboard."))
        return True

    def screenshot(self, view: str = "all") -> None:
        """Ask for a path, and save a PNG of the named plot or of all those on show."""
        if path := self.ask(f"{'figure' if view == 'all' else view}.png"):
            try:
                self.start(self._picture_options(path, view))
            except InputError as error:
                show_error(self._window, error)

    def ask(self, name: str, title: str = "") -> Path | None:
        """Ask where to export, suggesting this file name. Return None if the user cancels."""
        folder = Path(
            str(self._preferences.value("export folder", str(self._preferences.recent_folder)))
        )
        kind = Path(name).suffix[1:].upper()
        path = ask_path(self._window, title or _("Export"), folder / name, kind)
        if path:
            self._preferences.setValue("export folder", str(path.parent))
        return path

    def start(self, options: ExportOptions) -> bool:
        """Start an export. Return False if the user declines to replace existing files."""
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
        """Ask before replacing numbered pictures, and return whether to go ahead.

        The file dialog has asked about the name that was typed, but not about numbered ones.
        """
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
            task, dialog = self._task
            self._task = None
            self._timer.stop()
            task.close()
            dismiss(dialog)

    def _step(self) -> None:
        """Do the next piece of the export, and announce its end or show its error."""
        assert self._task
        task, dialog = self._task
        try:
            dialog.setValue(int(next(task) * (PROGRESS_MAXIMUM - 1)))
        except StopIteration as finished:
            self.cancel()
            first, *more = finished.value
            names = f"{first.name} …" if more else first.name
            self.announced.emit(_("Saved {name}").format(name=names))
        except Exception as error:
            self.cancel()
            show_error(self._window, error)
