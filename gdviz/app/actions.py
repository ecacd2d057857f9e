"""Every command of the window, with its label and its keys."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from gdviz.i18n import N_, _
from gdviz.session.comparisons import COMPARISONS
from gdviz.session.view import PLOTS, SLOTS

# The plots that have a command of their own. They get the keys 1, 2, 3 and so on.
TABS = (*SLOTS["surface_tab"], *SLOTS["detail_tab"])
# For each command's name: its label, followed by its keys.
COMMANDS: dict[str, tuple[str, ...]] = {
    "open": (N_("Open…"), "Ctrl+O"),
    "history": (N_("Check my own loop…"),),
    "empty": (N_("Draw my own points"), "Ctrl+N"),
    "empty_classes": (N_("Draw my own two classes"),),
    "save": (N_("Save experiment"), "Ctrl+S"),
    "save_as": (N_("Save experiment as…"), "Ctrl+Shift+S"),
    "screenshot": (N_("Save a screenshot…"), "Ctrl+P"),
    "export": (N_("Export…"), "Ctrl+E"),
    "quit": (N_("Quit"), "Ctrl+Q"),
    "undo": (N_("Undo"), "Ctrl+Z"),
    "redo": (N_("Redo"), "Ctrl+Shift+Z", "Ctrl+Y"),
    "copy": (N_("Copy the figure"), "C", "Ctrl+C"),
    "paste": (N_("Paste a table"), "Ctrl+V"),
    "fix": (N_("Apply the fix"), "F"),
    "pin": (N_("Pin this run"), "P"),
    **{name: (text,) for name, (text, _make) in COMPARISONS.items()},
    "unpin": (N_("Keep only this run"), "Shift+P"),
    "play": (N_("Play or pause"), "Space"),
    "forward": (N_("Step forward"), "Right", "PgDown"),
    "back": (N_("Step back"), "Left", "PgUp"),
    "next_epoch": (N_("Epoch forward"), "Shift+Right"),
    "last_epoch": (N_("Epoch back"), "Shift+Left"),
    "start": (N_("Go to the start"), "Home"),
    "end": (N_("Go to the end"), "End"),
    **{name: (PLOTS[name], str(key)) for key, name in enumerate(TABS, 1)},
    "turn_left": (N_("Turn the 3-D view left"), "Ctrl+Left"),
    "turn_right": (N_("Turn the 3-D view right"), "Ctrl+Right"),
    "tilt_up": (N_("Tilt the 3-D view up"), "Ctrl+Up"),
    "tilt_down": (N_("Tilt the 3-D view down"), "Ctrl+Down"),
    "enlarge": (N_("Enlarge or restore"), "Z"),
    "present": (N_("Presenter mode"), "F11", "F5"),
    "escape": (N_("Back to all plots, or out of presenter mode"), "Esc"),
    "next_step": (N_("Next step of the lesson"), "N"),
    "last_step": (N_("Previous step of the lesson"), "B"),
    "first_lesson": (N_("Start the first lesson"),),
    "open_lesson": (N_("Open a lesson file…"),),
    "shortcuts": (N_("Keys and mouse"), "F1"),
    "about": (N_("About gdviz"),),
}
# These commands also get the keys that the system's other programs use for them.
STANDARD_KEYS = {
    "present": QKeySequence.StandardKey.FullScreen,
    "shortcuts": QKeySequence.StandardKey.HelpContents,
}
# macOS moves these to the program's own menu. Left to guess, Qt goes by their English text.
MENU_ROLES = {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}


def shortcuts(name: str) -> list[QKeySequence]:
    """The keys of the named command on this operating system."""
    _text, *keys = COMMANDS[name]
    if name in STANDARD_KEYS:
        keys += [each.toString() for each in QKeySequence.keyBindings(STANDARD_KEYS[name])]
    if sys.platform == "darwin":
        keys = [key for key in keys if key != "F11"]  # on macOS, F11 shows the desktop
        if name == "quit":
            keys.append("Ctrl+W")
    return [QKeySequence(key) for key in dict.fromkeys(keys)]


class Actions(dict[str, QAction]):
    """A QAction for each command, by name.

    The actions belong to the window itself, so that their keys work with the menus hidden.
    """

    def __init__(self, window: QWidget, handlers: Mapping[str, Callable[[], Any]]) -> None:
        super().__init__()
        for name in COMMANDS:
            self[name] = action = QAction(window)
            action.setShortcuts(shortcuts(name))
            action.setMenuRole(MENU_ROLES.get(name, QAction.MenuRole.NoRole))
            action.triggered.connect(lambda _checked=False, act=handlers[name]: act())
            window.addAction(action)

    def translate(self) -> None:
        """Set every action's label in the present language."""
        for name, (text, *_keys) in COMMANDS.items():
            self[name].setText(_(text))
