"""Random actions on the real window. For a long session: scripts/test -k monkey --monkey 5000"""

import contextlib
import gc
import random

import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QSlider,
    QWidget,
)
from shiboken6 import isValid

import gdviz
from gdviz.exporters.options import split_options
from gdviz.lessons import loading
from gdviz.session.view import View
from tests.support import drag, settle, type_into

TEXTS = [
    "0",
    "1",
    "2",
    "7",
    "-1",
    "0.3",
    "1e-9",
    "1e150",
    "full",
    "random",
    "1,2",
    "1,2,3",
    "",
    "abc",
    "x^2",
    "log(x)+y",
    "1/x",
]
TABLES = [
    "1 2",
    "1 2\n1 3",
    "x,y\n1e150,1\n2e150,5\n4e150,2",
    "1e-150,1e-150\n3e-150,0",
    "<b>a</b>,y\n1,2\n2,5\n9,1",
    "words only",
]


class Monkey:
    def __init__(self, qtbot, window, seed, folder):
        self.qtbot, self.window, self.random, self.folder = (
            qtbot,
            window,
            random.Random(seed),
            folder,
        )

    def one(self, kind):
        found = [
            w for w in self.window.workspace.findChildren(kind) if w.isVisible() and w.isEnabled()
        ]
        return self.random.choice(found) if found else None

    def spot(self, widget):
        return QPoint(
            self.random.randint(1, widget.width()), self.random.randint(1, widget.height())
        )

    def act_command(self):
        self.window.commands[
            self.random.choice(sorted(set(self.window.commands) - {"quit"}))
        ].trigger()

    def act_button(self):
        if button := self.one(QAbstractButton):
            button.click()

    def act_slider(self):
        slider = self.one(QSlider)
        reach = 0.5 if slider.accessibleName() in ("Epochs", "Rows") else 1
        drag(
            self.qtbot,
            slider,
            *(QPoint(int(self.spot(slider).x() * reach) + 1, 9) for _ in range(3)),
        )

    def act_choice(self):
        choice = self.one(QComboBox)
        index = self.random.randrange(choice.count())
        if choice.itemText(index) != "PyTorch":
            choice.setCurrentIndex(index)
            choice.activated.emit(index)

    def act_typing(self):
        if field := self.one(QLineEdit):
            type_into(self.qtbot, field, self.random.choice(TEXTS))

    def act_mouse(self):
        port = self.random.choice(self.window.workspace.grid.shown).view.viewport()
        at = QPointF(self.spot(port))
        kind = self.random.random()
        if kind < 0.7:
            drag(self.qtbot, port, *(self.spot(port) for _ in range(3)))
        elif kind < 0.8:
            self.qtbot.mouseDClick(port, Qt.LeftButton, pos=self.spot(port))
        else:
            turn = QPoint(0, self.random.choice([-600, 600]))
            QApplication.sendEvent(
                port,
                QWheelEvent(
                    at, at, QPoint(), turn, Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False
                ),
            )

    def act_rarely(self):
        window, pick = self.window, self.random.choice
        switch = pick([name for name, value in View() if isinstance(value, bool)])
        pick([
            lambda: window.controller.look(**{switch: not getattr(window.controller.view, switch)}),
            lambda: window.controller.look(time_axis=pick(["step", "epoch", "rows"])),
            lambda: window.controller.look(time_scale=pick(["log", "linear"])),
            lambda: window.parts.documents.paste(pick(TABLES)),
            lambda: window.parts.tutor.start(pick(list(loading.built_in()))),
            window.parts.tutor.leave,
            lambda: window.parts.preferences.set_language(pick(["en", "zh_CN"])),
            lambda: window.parts.preferences.set_theme(pick(["light", "dark"])),
            lambda: window.resize(pick([900, 1366]), pick([560, 730])),
            self.export,
        ])()  # fmt: skip

    def export(self):
        path = self.folder / f"a{self.random.choice(['.png', '.svg', '.gif', '.csv', '.py'])}"
        with contextlib.suppress(gdviz.InputError):
            self.window.parts.exporting.start(
                split_options(path, {"size": "320x180", "frames": 4})[0]
            )

    def dismiss_dialogs(self):
        for widget in QApplication.topLevelWidgets():
            # Closing one dialog can delete another.
            if not isValid(widget) or not widget.isVisible() or widget.objectName() == "fault":
                continue
            if isinstance(widget, QMessageBox) and widget.button(QMessageBox.Discard):
                widget.button(QMessageBox.Discard).click()
            elif isinstance(widget, QDialog | QMenu):
                widget.close()


def census():
    for _ in range(2):
        QApplication.sendPostedEvents(None, QEvent.DeferredDelete)
        gc.collect()
    return len(QApplication.allWidgets()), sum(
        isinstance(each, gdviz.Run) for each in gc.get_objects()
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_a_monkey_breaks_nothing(qtbot, show, request, tmp_path, seed):
    widgets_before, runs_before = census()
    window = show()
    window.workspace.side.fold.click()
    monkey = Monkey(qtbot, window, seed, tmp_path)
    (janitor := QTimer(window, interval=15, timeout=monkey.dismiss_dialogs)).start()
    actions = [getattr(monkey, name) for name in dir(monkey) if name.startswith("act_")]
    for count in range(1, request.config.getoption("--monkey") + 1):
        monkey.random.choice(actions)()
        qtbot.wait(monkey.random.choice([0, 1, 8]))
        if count % 25 == 0:
            with contextlib.suppress(gdviz.InputError):
                window.wait()
            window.playback.pause()
            settle(qtbot, window)
            scene = window.controller.scene
            assert_array_equal(
                window.run.params, gdviz.Run.of(window.controller.study.current).params
            )
            for card in window.workspace.grid.shown:
                shown = [plot.shown for plot in card.view.plots]  # several, if the runs are split
                assert tuple(run for each in shown for run in each.runs) == scene.runs
                steps = [each.step_of(run) for each in shown for run in each.runs]
                assert steps == list(map(scene.step_of, scene.runs))
                assert len(shown) > 1 or shown[0].tick == scene.tick
                kept = card.view.grab().toImage()
                card.view.item._layer_cache.clear()
                assert card.view.grab().toImage() == kept, f"a stale picture in {card.name}"
    qtbot.waitUntil(lambda: not window.parts.exporting.busy, timeout=60_000)
    qtbot.wait(40)
    janitor.stop()
    assert not [path for path in tmp_path.iterdir() if path.name.startswith(".")]
    widgets, runs = census()
    assert widgets - widgets_before < 100 + len(window.workspace.findChildren(QWidget))
    assert runs - runs_before < 40
