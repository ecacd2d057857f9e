"""The window on a screen of 1024×768."""

import pytest
from PySide6.QtCore import QPoint, QRect, QSize
from PySide6.QtWidgets import QAbstractButton, QLabel, QRadioButton, QScrollArea, QWidget

from gdviz.app.window import MainWindow
from gdviz.explain.maths import markup
from gdviz.render.qt import Canvas
from tests.support import control, settle

SCREEN = QSize(1024, 768)
BESIDE_THE_TASKBAR = QSize(1024, 690)


@pytest.fixture
def project(qtbot, show, monkeypatch):
    monkeypatch.setattr(MainWindow, "screen_size", lambda _window: SCREEN)

    def opened(presenting, **settings):
        window = show(**settings)
        if presenting:
            window.commands["present"].trigger()
        settle(qtbot, window)
        window.resize(SCREEN if presenting else BESIDE_THE_TASKBAR)
        qtbot.wait(20)
        assert window.size() == (SCREEN if presenting else BESIDE_THE_TASKBAR)
        return window

    return opened


def assert_nothing_is_cut(window):
    for area in window.workspace.findChildren(QScrollArea):
        assert not area.isVisible() or area.widget().width() <= area.viewport().width()
    for widget in window.workspace.findChildren(QWidget):
        if not (widget.isVisible() and isinstance(widget, QLabel | QAbstractButton)):
            continue
        place = QRect(widget.mapTo(window, QPoint()), widget.size())
        assert place.left() >= 0 and place.right() < window.width(), widget.text()
        if isinstance(widget, QLabel) and widget.wordWrap():
            assert widget.height() >= widget.heightForWidth(widget.width()), widget.text()
        else:
            assert widget.width() >= widget.sizeHint().width(), widget.text()


@pytest.mark.parametrize("lang", ["en", "zh_CN"])
@pytest.mark.parametrize("presenting", [False, True])
@pytest.mark.parametrize(
    "settings",
    [{}, {"dataset": "plane", "compare": "optimizer=sgd,adam,rmsprop"}, {"lesson": "scaling"}],
    ids=str,
)
def test_nothing_is_cut(qtbot, project, lang, presenting, settings):
    window = project(presenting, lang=lang, **settings)
    if not presenting and "lesson" not in settings:
        window.workspace.side.fold.click()
        qtbot.wait(20)
    assert_nothing_is_cut(window)


def test_a_presented_lesson_has_room_for_a_long_count_of_steps(qtbot, project):
    window = project(True, lesson="batches")
    window.parts.tutor.turn(3)
    window.wait()
    assert window.minimumSizeHint().width() <= SCREEN.width()


def test_presenting_shows_the_arithmetic_large(project, monkeypatch):
    window, sizes, write = project(True), [], Canvas.text

    def note(canvas, x, y, text, shade, align=0, size=12, *more, **named):
        if markup.plain(text).startswith("w ←"):
            sizes.append(size * 1.25)
        write(canvas, x, y, text, shade, align, size, *more, **named)

    assert window.workspace.grid.width() > 1000, "something stands beside the plots"
    view = window.workspace.grid.cards["detail_tab"].view
    monkeypatch.setattr(Canvas, "text", note)
    window.commands["step"].trigger()
    view.grab()
    assert sizes[-1] >= 16
    window.controller.arrange(enlarged="detail_tab")
    window.wait()
    view.grab()
    assert sizes[-1] >= 24


def colours(widget, area):
    picture = widget.grab(area).toImage()
    return [picture.pixelColor(x, y) for x in range(area.width()) for y in range(area.height())]


def test_a_ticked_box_has_a_tick(show):
    window = show()
    window.workspace.side.fold.click()
    box = control(window, "bias").box
    inside = colours(box, QRect(6, box.height() // 2 - 4, 9, 9))
    light = sum(each.lightness() > 200 for each in inside)
    assert box.isChecked() and 8 < light < len(inside) / 2


def test_focus_on_a_quiz_choice_shows(qtbot, show):
    choice = show(lesson="scaling").workspace.findChild(QRadioButton)
    before = colours(choice, choice.rect())
    choice.setFocus()
    choice.activateWindow()
    qtbot.waitUntil(choice.hasFocus)
    changed = sum(a != b for a, b in zip(before, colours(choice, choice.rect()), strict=True))
    assert changed > len(before) / 3
