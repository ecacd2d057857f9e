from PySide6.QtWidgets import QMenu

from gdviz.files import lessons


def lesson_menu(window):
    return next(a.menu() for a in window.menuBar().actions() if a.text() == "&Lessons")


def test_no_menu_is_empty_before_it_is_shown(show):
    window = show()
    assert not any(m.isEmpty() for m in window.menuBar().findChildren(QMenu) if m.title())
    listed = [action.text() for action in lesson_menu(window).actions()]
    for number, lesson in enumerate(lessons.built_in().values(), 1):
        assert listed[number - 1] == f"{number}. {lesson.title}"
