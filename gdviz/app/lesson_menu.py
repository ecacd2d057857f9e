"""The Lessons menu, with how far the learner has got in each."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMessageBox

from gdviz.app import lesson_progress
from gdviz.app.panels.widgets import message_box
from gdviz.app.tutor import Tutor
from gdviz.i18n import _
from gdviz.lessons.index import titles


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
