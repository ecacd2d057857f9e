"""The menu bar."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMessageBox

from gdviz.app import lesson_progress
from gdviz.app.actions import Actions
from gdviz.app.parts import Parts
from gdviz.app.preferences import Preferences
from gdviz.app.tutor import Tutor
from gdviz.app.widgets import message_box
from gdviz.i18n import LANGUAGES, N_, _, language
from gdviz.lessons.index import titles
from gdviz.session.comparisons import COMPARISONS
from gdviz.session.view import SLOTS


def fill_lesson_menu(menu: QMenu, tutor: Tutor, open_file: QAction) -> None:
    """At once, because macOS hides an empty menu. Progress needs the steps, so it comes later."""
    entries = {}
    for number, (name, title) in enumerate(titles().items(), 1):
        entries[name] = menu.addAction(f"{number}. {title}", partial(tutor.start, name))
        entries[name].setData(entries[name].text())
    menu.addSeparator()
    menu.addAction(open_file)
    menu.addAction(_("Forget my answers…"), partial(_forget, menu, tutor))
    menu.aboutToShow.connect(partial(_show_progress, entries))


def _show_progress(entries: dict[str, QAction]) -> None:
    from gdviz.lessons.loading import built_in

    for name, entry in entries.items():
        done = lesson_progress.steps_done(built_in()[name])
        mark = "✓" if all(done) else f"{sum(done)}/{len(done)}"
        entry.setText(f"{entry.data()}  ·  {mark}" if any(done) else entry.data())


def _forget(menu: QMenu, tutor: Tutor) -> None:
    bar = menu.parentWidget()
    assert bar
    box = message_box(bar.window(), _("Forget your answers and your progress in every lesson?"))
    box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.accepted.connect(tutor.forget_all)
    box.open()


PANELS = {
    "data": N_("Data"),
    "surface_tab": N_("Surface"),
    "loss": N_("Loss"),
    "detail_tab": N_("Details"),
}
THEMES = {"system": N_("Follow the system"), "light": N_("Light"), "dark": N_("Dark")}

NOTATIONS = {
    "parameter_symbol": {"w": "w, b", "theta": "θ₀, θ₁", "beta": "β₀, β₁"},
    "rate_symbol": {"words": N_("Rate in words"), "eta": "η", "alpha": "α"},
    "loss_symbol": {"words": N_("Loss in words"), "J": "J", "L": "L"},
}


def fill_menu_bar(parts: Parts, commands: Actions) -> None:
    bar, preferences = parts.window.menuBar(), parts.preferences
    for old in bar.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if old.title():
            old.deleteLater()
    bar.clear()

    def add(menu: QMenu, *names: str) -> QMenu:
        """An empty name is a separator."""
        for name in names:
            if name:
                menu.addAction(commands[name])
            else:
                menu.addSeparator()
        return menu

    file = add(bar.addMenu(_("&File")), "open")
    _on_demand(file.addMenu(_("Open recent")), partial(_recent, parts))
    add(
        file,
        "history",
        "empty",
        "empty_classes",
        "",
        "save",
        "save_as",
        "",
        "screenshot",
        "export",
        "",
        "quit",
    )
    edit = add(bar.addMenu(_("&Edit")), "undo", "redo", "", "copy", "paste", "", "fix", "")
    add(edit, "pin", *COMPARISONS, "unpin")
    play = add(bar.addMenu(_("&Play")), "play", "")
    add(play, "forward", "back", "next_epoch", "last_epoch", "start", "end")
    view = add(bar.addMenu(_("&View")), *SLOTS["surface_tab"], "", *SLOTS["detail_tab"], "")
    _on_demand(view.addMenu(_("Plots shown")), partial(_panels, preferences))
    add(view, "enlarge", "present", "")
    _on_demand(view.addMenu(_("Notation")), partial(_notations, parts))
    _on_demand(view.addMenu(_("Theme")), partial(_themes, preferences))
    _on_demand(view.addMenu("Language / 语言"), partial(_languages, preferences))
    fill_lesson_menu(bar.addMenu(_("&Lessons")), parts.tutor, commands["open_lesson"])
    add(bar.addMenu(_("&Help")), "shortcuts", "about")


def _on_demand(menu: QMenu, fill: Callable[[QMenu], Any]) -> None:
    def refill() -> None:
        menu.clear()
        fill(menu)

    refill()  # macOS hides an empty menu
    menu.aboutToShow.connect(refill)


def _tick(menu: QMenu, text: str, checked: bool, picked: Callable[[], Any]) -> None:
    action = menu.addAction(text, picked)
    action.setCheckable(True)
    action.setChecked(checked)


def _recent(parts: Parts, menu: QMenu) -> None:
    for name in parts.preferences.recent_files:
        menu.addAction(name.replace("&", "&&"), partial(parts.documents.open, Path(name)))
    if menu.isEmpty():
        menu.addAction(_("No recent files")).setEnabled(False)


def _panels(preferences: Preferences, menu: QMenu) -> None:
    for slot, text in PANELS.items():
        _tick(menu, _(text), slot in preferences.panels, partial(preferences.toggle_panel, slot))


def _notations(parts: Parts, menu: QMenu) -> None:
    controller = parts.controller
    for option, labels in NOTATIONS.items():
        for value, text in labels.items():
            is_chosen = getattr(controller.view, option) == value
            _tick(menu, _(text), is_chosen, partial(controller.look, **{option: value}))
        menu.addSeparator()


def _themes(preferences: Preferences, menu: QMenu) -> None:
    for name, text in THEMES.items():
        _tick(menu, _(text), name == preferences.theme, partial(preferences.set_theme, name))


def _languages(preferences: Preferences, menu: QMenu) -> None:
    for code, name in LANGUAGES.items():
        _tick(menu, name, code == language(), partial(preferences.set_language, code))
