"""What each of the window's commands does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QFileDialog

from gdviz.app import gestures, menus
from gdviz.app.actions import TABS
from gdviz.engine.experiment import Experiment
from gdviz.i18n import _
from gdviz.teaching.study import PRESETS, Study
from gdviz.teaching.view import SLOTS

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow


def _compare(window: "MainWindow", make: Callable[[Experiment], Study], by_rows: bool) -> None:
    window.controller.set_study(make(window.controller.study.current))
    window.controller.look(time_axis="rows" if by_rows else "step")
    window.playback.begin()


def _browse_lessons(window: "MainWindow") -> None:
    kinds = f"{_('Lesson')} (*.toml)"
    if name := QFileDialog.getOpenFileName(window, _("Open"), str(window.documents.folder), kinds)[
        0
    ]:
        window.start_lesson(Path(name))


def _enlarge(window: "MainWindow") -> None:
    board = window.workspace.board
    board.enlarge(next((c for c in board.shown if c.view.hasFocus()), board.shown[0]).slot)


def _escape(window: "MainWindow") -> None:
    if window.presenting:
        window.present()
    else:
        window.workspace.board.enlarge(None)
        window.focus_plots()


def handlers(window: "MainWindow") -> dict[str, Callable[[], Any]]:
    controller, playback, documents = window.controller, window.playback, window.documents
    table: dict[str, Callable[[], Any]] = {
        "open": documents.browse,
        "empty": documents.start_empty,
        "save": documents.save,
        "save_as": partial(documents.save, choose=True),
        "screenshot": window.exporting.screenshot,
        "export": window.exporting.open_dialog,
        "quit": window.close,
        "undo": controller.undo,
        "redo": controller.redo,
        "copy": window.exporting.copy,
        "paste": documents.paste,
        "fix": lambda: window.workspace.verdict.apply_fix(),
        "pin": lambda: controller.set_study(controller.study.pinned()),
        "unpin": lambda: controller.set_study(Study((controller.study.current,))),
        "play": playback.toggle,
        "forward": partial(playback.step, 1),
        "back": partial(playback.step, -1),
        "next_epoch": partial(playback.epoch, 1),
        "last_epoch": partial(playback.epoch, -1),
        "start": partial(playback.seek, 0),
        "end": playback.to_end,
        "turn_left": partial(gestures.turn, controller, 10, 0),
        "turn_right": partial(gestures.turn, controller, -10, 0),
        "tilt_up": partial(gestures.turn, controller, 0, -6),
        "tilt_down": partial(gestures.turn, controller, 0, 6),
        "enlarge": partial(_enlarge, window),
        "present": window.present,
        "escape": partial(_escape, window),
        "next_step": partial(window.tutor.turn, 1),
        "last_step": partial(window.tutor.turn, -1),
        "open_lesson": partial(_browse_lessons, window),
        "shortcuts": partial(menus.show_shortcuts, window),
        "about": partial(menus.show_about, window),
    }
    table |= {
        name: partial(_compare, window, make, name == "batches")
        for name, (_text, make) in PRESETS.items()
    }
    table |= {
        n: partial(controller.look, **{slot: n}) for slot in SLOTS for n in SLOTS[slot] if n in TABS
    }
    return {name: partial(controller.guard, handler) for name, handler in table.items()}
