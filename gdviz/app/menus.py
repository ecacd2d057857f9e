"""The menu bar and the help that it opens."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QMenu, QMessageBox, QTextBrowser

from gdviz.app import gestures
from gdviz.app.actions import TABS
from gdviz.app.panels.widgets import column, message_box
from gdviz.engine.datasets import SAMPLES
from gdviz.i18n import LANGUAGES, N_, _, language
from gdviz.teaching.study import PRESETS

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow

PANELS = {
    "data": N_("Data"),
    "surface_tab": N_("Surface"),
    "loss": N_("Loss"),
    "detail_tab": N_("Details"),
}
THEMES = {"system": N_("Follow the system"), "light": N_("Light"), "dark": N_("Dark")}


def fill_menu_bar(window: "MainWindow") -> None:
    bar = window.menuBar()
    for old in bar.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if old.title():
            old.deleteLater()
    bar.clear()

    def add(menu: QMenu, *names: str) -> QMenu:
        for name in names:
            menu.addAction(window.commands[name]) if name else menu.addSeparator()
        return menu

    def on_demand(menu: QMenu, fill: Callable[[QMenu], Any]) -> None:
        def refill() -> None:
            menu.clear()
            fill(menu)

        menu.aboutToShow.connect(refill)

    file = add(bar.addMenu(_("&File")), "open")
    on_demand(file.addMenu(_("Open recent")), partial(_recent, window))
    add(file, "empty", "", "save", "save_as", "", "screenshot", "export", "", "quit")
    add(
        bar.addMenu(_("&Edit")),
        "undo",
        "redo",
        "",
        "copy",
        "paste",
        "",
        "fix",
        "",
        "pin",
        *PRESETS,
        "unpin",
    )
    add(
        bar.addMenu(_("&Play")),
        "play",
        "",
        "forward",
        "back",
        "next_epoch",
        "last_epoch",
        "start",
        "end",
    )
    view = add(bar.addMenu(_("&View")), *TABS[:3], "", *TABS[3:], "")
    on_demand(view.addMenu(_("Plots shown")), partial(_panels, window))
    add(view, "enlarge", "present", "")
    on_demand(view.addMenu(_("Theme")), partial(_themes, window))
    on_demand(view.addMenu("Language / 语言"), partial(_languages, window))
    on_demand(bar.addMenu(_("&Lessons")), partial(_lessons, window))
    add(bar.addMenu(_("&Help")), "shortcuts", "about")


def _tick(menu: QMenu, text: str, checked: bool, picked: Callable[[], Any]) -> None:
    action = menu.addAction(text, picked)
    action.setCheckable(True)
    action.setChecked(checked)


def _recent(window: "MainWindow", menu: QMenu) -> None:
    for name in window.documents.recent:
        menu.addAction(name.replace("&", "&&"), partial(window.documents.open, Path(name)))
    if menu.isEmpty():
        menu.addAction(_("No recent files")).setEnabled(False)


def _panels(window: "MainWindow", menu: QMenu) -> None:
    for slot, text in PANELS.items():
        _tick(menu, _(text), slot in window.panels, partial(window.toggle_panel, slot))


def _themes(window: "MainWindow", menu: QMenu) -> None:
    for name, text in THEMES.items():
        _tick(
            menu,
            _(text),
            name == window.memory.value("theme", "system"),
            partial(window.set_theme, name),
        )


def _languages(window: "MainWindow", menu: QMenu) -> None:
    for code, name in LANGUAGES.items():
        _tick(menu, name, code == language(), partial(window.set_language, code))


def _lessons(window: "MainWindow", menu: QMenu) -> None:
    from gdviz.files.lessons import built_in

    for number, (name, lesson) in enumerate(built_in().items(), 1):
        menu.addAction(f"{number}. {lesson.title}", partial(window.start_lesson, name))
    menu.addSeparator()
    menu.addAction(window.commands["open_lesson"])


def show_shortcuts(window: "MainWindow") -> None:
    native = QKeySequence.SequenceFormat.NativeText
    lines = [
        (" / ".join(keys.toString(native) for keys in action.shortcuts()), action.text())
        for action in window.commands.values()
        if action.shortcuts()
    ]
    lines += [
        ("Tab", _("Go to the next control")),
        ("Up / Down", _("Move the slider that has the focus")),
        ("Enter", _("Press the button that has the focus")),
        (_("Data"), f"{_(gestures.DragLine.hint)} {_(gestures.EditPoints.hint)}"),
        (_("Map"), _(gestures.SetStart.hint)),
        (_("3-D"), _(gestures.Turn.hint)),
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


def show_about(window: "MainWindow") -> None:
    from importlib.metadata import version

    lines = [f"gdviz {version('gdviz')}", _("Gradient descent, made visible. MIT licence."), ""]
    lines += [f"{_(sample.label)}. {_(sample.credit)}" for sample in SAMPLES.values()]
    box = message_box(window, "\n".join(lines))
    box.setIcon(QMessageBox.Icon.Information)
    box.open()
