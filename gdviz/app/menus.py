"""Builds the menu bar, and the submenus that are filled each time they open."""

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

PANELS = {
    "data": N_("Data"),
    "surface_tab": N_("Surface"),
    "loss": N_("Loss"),
    "detail_tab": N_("Details"),
}
THEMES = {"system": N_("Follow the system"), "light": N_("Light"), "dark": N_("Dark")}
# For each view option that sets a notation: the label of each value.
NOTATIONS = {
    "parameter_symbol": {"w": "w, b", "theta": "θ₀, θ₁", "beta": "β₀, β₁"},
    "rate_symbol": {"words": N_("Rate in words"), "eta": "η", "alpha": "α"},
    "loss_symbol": {"words": N_("Loss in words"), "J": "J", "L": "L"},
}


def fill_lesson_menu(menu: QMenu, tutor: Tutor, open_file: QAction) -> None:
    """Add the built-in lessons to a menu, and the commands to open a file and forget answers.

    The entries are added at once, because macOS hides an empty menu. The learner's progress needs
    the lessons to be loaded, so it is added only when the menu opens.
    """
    entries = {}
    for number, (name, title) in enumerate(titles().items(), 1):
        entries[name] = menu.addAction(f"{number}. {title}", partial(tutor.start, name))
        entries[name].setData(entries[name].text())
    menu.addSeparator()
    menu.addAction(open_file)
    menu.addAction(_("Forget my answers…"), partial(_confirm_forgetting, menu, tutor))
    menu.aboutToShow.connect(partial(_show_progress, entries))


def _show_progress(entries: dict[str, QAction]) -> None:
    """Add to each begun lesson's entry how many steps are done, or a tick if all are."""
    from gdviz.lessons.loading import built_in

    for name, entry in entries.items():
        done = lesson_progress.steps_done(built_in()[name])
        mark = "✓" if all(done) else f"{sum(done)}/{len(done)}"
        entry.setText(f"{entry.data()}  ·  {mark}" if any(done) else entry.data())


def _confirm_forgetting(menu: QMenu, tutor: Tutor) -> None:
    """Ask for confirmation, and then erase the answers of every lesson."""
    bar = menu.parentWidget()
    assert bar
    box = message_box(bar.window(), _("Forget your answers and your progress in every lesson?"))
    box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    box.accepted.connect(tutor.forget_all)
    box.open()


def fill_menu_bar(parts: Parts, commands: Actions) -> None:
    """Replace the window's menus by new ones, in the present language."""
    bar, preferences = parts.window.menuBar(), parts.preferences
    for old in bar.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if old.title():
            old.deleteLater()
    bar.clear()

    def add(menu: QMenu, *names: str) -> QMenu:
        """Add the named commands to a menu, and return it. An empty name adds a separator."""
        for name in names:
            if name:
                menu.addAction(commands[name])
            else:
                menu.addSeparator()
        return menu

    file = add(bar.addMenu(_("&File")), "open")
    _refill_on_show(file.addMenu(_("Open recent")), partial(_fill_recent_files, parts))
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
    _refill_on_show(view.addMenu(_("Plots shown")), partial(_fill_panels, preferences))
    add(view, "enlarge", "present", "")
    _refill_on_show(view.addMenu(_("Notation")), partial(_fill_notations, parts))
    _refill_on_show(view.addMenu(_("Theme")), partial(_fill_themes, preferences))
    _refill_on_show(view.addMenu("Language / 语言"), partial(_fill_languages, preferences))
    fill_lesson_menu(bar.addMenu(_("&Lessons")), parts.tutor, commands["open_lesson"])
    add(bar.addMenu(_("&Help")), "shortcuts", "about")


def _refill_on_show(menu: QMenu, fill: Callable[[QMenu], Any]) -> None:
    """Fill a menu now, and again each time that it opens."""

    def refill() -> None:
        menu.clear()
        fill(menu)

    refill()  # macOS hides an empty menu
    menu.aboutToShow.connect(refill)


def _add_checkable(menu: QMenu, text: str, checked: bool, picked: Callable[[], Any]) -> None:
    action = menu.addAction(text, picked)
    action.setCheckable(True)
    action.setChecked(checked)


def _fill_recent_files(parts: Parts, menu: QMenu) -> None:
    for name in parts.preferences.recent_files:
        menu.addAction(name.replace("&", "&&"), partial(parts.documents.open, Path(name)))
    if menu.isEmpty():
        menu.addAction(_("No recent files")).setEnabled(False)


def _fill_panels(preferences: Preferences, menu: QMenu) -> None:
    for slot, text in PANELS.items():
        _add_checkable(
            menu, _(text), slot in preferences.panels, partial(preferences.toggle_panel, slot)
        )


def _fill_notations(parts: Parts, menu: QMenu) -> None:
    controller = parts.controller
    for option, labels in NOTATIONS.items():
        for value, text in labels.items():
            is_current = getattr(controller.view, option) == value
            _add_checkable(menu, _(text), is_current, partial(controller.look, **{option: value}))
        menu.addSeparator()


def _fill_themes(preferences: Preferences, menu: QMenu) -> None:
    for name, text in THEMES.items():
        _add_checkable(
            menu, _(text), name == preferences.theme, partial(preferences.set_theme, name)
        )


def _fill_languages(preferences: Preferences, menu: QMenu) -> None:
    for code, name in LANGUAGES.items():
        _add_checkable(menu, name, code == language(), partial(preferences.set_language, code))
