"""The Lessons menu."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from gdviz.app.tutor import Tutor
from gdviz.files.lesson_index import titles


def fill_lesson_menu(menu: QMenu, tutor: Tutor, open_file: QAction) -> None:
    """At once, because macOS hides an empty menu."""
    for number, (name, title) in enumerate(titles().items(), 1):
        menu.addAction(f"{number}. {title}", partial(tutor.start, name))
    menu.addSeparator()
    menu.addAction(open_file)
