"""What each of the window's commands does."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QTextBrowser, QWidget

from gdviz.app import gestures
from gdviz.app.actions import TABS
from gdviz.app.parts import Parts
from gdviz.app.widgets import column, message_box
from gdviz.app.workspace import Workspace
from gdviz.engine.data.built_in import SAMPLES
from gdviz.engine.experiment.experiment import Experiment
from gdviz.i18n import _
from gdviz.session.comparisons import COMPARISONS
from gdviz.session.study import Study
from gdviz.session.view import SLOTS

# The degrees by which one key press moves the camera of the 3-D view.
AZIMUTH_PER_KEY = 10
ELEVATION_PER_KEY = 6


def show_shortcuts(window: QWidget) -> None:
    """Open a dialog that lists the keys, and what the mouse does on each plot."""
    native = QKeySequence.SequenceFormat.NativeText
    lines = [
        (" / ".join(keys.toString(native) for keys in action.shortcuts()), action.text())
        for action in window.actions()
        if action.shortcuts()
    ]
    lines += [
        ("Tab", _("Go to the next control")),
        ("Up / Down", _("Move the slider that has the focus")),
        ("Enter", _("Press the button that has the focus")),
        (_("Data"), f"{_(gestures.DragLine.hint)} {_(gestures.EditPoints.hint)}"),
        (_("Map"), _(gestures.SetStart.hint)),
        (_("3-D"), _(gestures.Rotate.hint)),
        (_("Loss"), _(gestures.Scrub.hint)),
        (_("Sweep"), _(gestures.PickRate.hint)),
    ]
    cells = "".join(
        f"<tr><td><b>{escape(keys)}</b></td><td>{escape(text)}</td></tr>" for keys, text in lines
    )
    dialog, page = QDialog(window), QTextBrowser()
    page.setHtml(f"<table cellpadding=3>{cells}</table>")
    page.setAccessibleName(_("Keys and mouse"))
    dialog.setWindowTitle(_("Keys and mouse"))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(page))
    dialog.resize(560, 620)
    dialog.show()


def show_about(window: QWidget) -> None:
    """Open a box with the version, the licence and the credits of the sample data sets."""
    from importlib.metadata import version

    lines = [f"gdviz {version('gdviz')}", _("Gradient descent, made visible. MIT licence."), ""]
    lines += [f"{_(sample.label)}. {_(sample.credit)}" for sample in SAMPLES.values()]
    box = message_box(window, "\n".join(lines))
    box.setIcon(QMessageBox.Icon.Information)
    box.open()


def _workspace(parts: Parts) -> Workspace:
    return cast(Workspace, parts.window.centralWidget())


def _compare(parts: Parts, make: Callable[[Experiment], Study], by_rows: bool) -> None:
    """Make a ready-made comparison from the current experiment, and play it.

    With `by_rows`, the time axis counts the rows seen instead of the steps.
    """

    def use(study: Study) -> None:
        parts.controller.set_study(study)
        parts.controller.look(time_axis="rows" if by_rows else "step")
        parts.playback.begin()

    parts.controller.compute_study(lambda study: make(study.current), use)


def _browse_lessons(parts: Parts) -> None:
    kinds, folder = f"{_('Lesson')} (*.toml)", str(parts.preferences.recent_folder)
    name, _kind = QFileDialog.getOpenFileName(parts.window, _("Open"), folder, kinds)
    if name:
        parts.tutor.start(Path(name))


def _start_first_lesson(parts: Parts) -> None:
    from gdviz.lessons.loading import built_in

    parts.tutor.start(next(iter(built_in())))


def _open_export_dialog(parts: Parts) -> None:
    from gdviz.app.export_dialog import ExportDialog

    ExportDialog(parts.window, parts.controller, parts.exporting).open()


def _enlarge(parts: Parts) -> None:
    """Enlarge the plot that has the focus, or else the first. If one is enlarged, restore it."""
    grid = _workspace(parts).grid
    card = next((card for card in grid.shown if card.view.hasFocus()), grid.shown[0])
    grid.enlarge_or_restore(card.slot)


def _escape(parts: Parts) -> None:
    """Leave presenter mode or, outside it, go back to showing all the plots."""
    if parts.controller.arrangement.presenting:
        parts.controller.arrange(presenting=False)
    else:
        parts.controller.arrange(enlarged=None)
        _workspace(parts).focus_plots()


def handlers(parts: Parts) -> dict[str, Callable[[], Any]]:
    """The function for each command, by name. Each one reports bad input instead of raising it."""
    controller, playback, documents = parts.controller, parts.playback, parts.documents
    by_name: dict[str, Callable[[], Any]] = {
        "open": documents.browse,
        "history": documents.browse_histories,
        "empty": documents.start_empty,
        "empty_classes": documents.start_empty_classes,
        "save": documents.save,
        "save_as": partial(documents.save, choose=True),
        "screenshot": parts.exporting.screenshot,
        "export": partial(_open_export_dialog, parts),
        "quit": parts.window.close,
        "undo": controller.undo,
        "redo": controller.redo,
        "copy": parts.exporting.copy,
        "paste": documents.paste,
        "fix": lambda: _workspace(parts).verdict.apply_fix(),
        "pin": lambda: controller.set_study(controller.study.pinned()),
        "unpin": controller.remove_other_runs,
        "play": playback.toggle,
        "forward": partial(playback.step, 1),
        "back": partial(playback.step, -1),
        "next_epoch": partial(playback.epoch, 1),
        "last_epoch": partial(playback.epoch, -1),
        "start": partial(playback.seek, 0),
        "end": playback.to_end,
        "turn_left": partial(gestures.rotate, controller, AZIMUTH_PER_KEY, 0),
        "turn_right": partial(gestures.rotate, controller, -AZIMUTH_PER_KEY, 0),
        "tilt_up": partial(gestures.rotate, controller, 0, -ELEVATION_PER_KEY),
        "tilt_down": partial(gestures.rotate, controller, 0, ELEVATION_PER_KEY),
        "enlarge": partial(_enlarge, parts),
        "present": lambda: controller.arrange(presenting=not controller.arrangement.presenting),
        "escape": partial(_escape, parts),
        "next_step": partial(parts.tutor.turn, 1),
        "last_step": partial(parts.tutor.turn, -1),
        "first_lesson": partial(_start_first_lesson, parts),
        "open_lesson": partial(_browse_lessons, parts),
        "shortcuts": partial(show_shortcuts, parts.window),
        "about": partial(show_about, parts.window),
    }
    for name, (_text, make) in COMPARISONS.items():
        by_name[name] = partial(_compare, parts, make, name == "batches")
    for slot, plots in SLOTS.items():
        by_name |= {
            plot: partial(controller.look, **{slot: plot}) for plot in plots if plot in TABS
        }
    return {name: partial(controller.guard, handler) for name, handler in by_name.items()}
