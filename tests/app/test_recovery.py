"""Unsaved work outlasts its window."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtWidgets import QMessageBox

from gdviz.app import recovery
from gdviz.app.panels.notices import RecoveryLine
from gdviz.engine.data.columns import from_arrays
from gdviz.files import saved
from tests.support import FIVE, ROOT, answer_next_dialog, choose_file


@pytest.fixture(autouse=True)
def _copy_at_once(monkeypatch):
    monkeypatch.setattr(recovery, "DELAY", 0)


def backups():
    return sorted(Path(os.environ["XDG_CONFIG_HOME"]).glob("gdviz/unsaved/*/work.gdviz"))


def edit(window, last):
    window.controller.set_points(from_arrays([1, 2, 3], [4, 5, last]))
    window.wait()


def offer(window):
    line = window.workspace.findChild(RecoveryLine)
    return line if line and line.isVisible() else None


def test_edited_points_come_back_after_a_crash(qtbot, show):
    code = """
import os, pathlib, gdviz
from gdviz.app import recovery
from gdviz.engine.data.columns import from_arrays
from PySide6.QtCore import QSettings
QSettings.setPath(QSettings.IniFormat, QSettings.UserScope, os.environ["XDG_CONFIG_HOME"])
recovery.DELAY = 0
window = gdviz.show(block=False, lr=0.07)
window.controller.set_points(from_arrays([1, 2, 3], [4, 5, 9]))
while not list(pathlib.Path(os.environ["XDG_CONFIG_HOME"]).rglob("work.gdviz")):
    window.wait()
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, timeout=60).returncode == 9
    (left,), window = backups(), show()
    assert "Unsaved work from 20" in offer(window).text.text()
    assert not offer(show()), "two windows offer the same work"
    offer(window).restore.click()
    window.wait()
    assert (window.run.experiment.data.y.tolist(), window.run.settings.lr) == ([4, 5, 9], 0.07)
    assert window.windowTitle().startswith("●") and not offer(window)
    qtbot.waitUntil(lambda: not left.exists())
    assert saved.load(*backups()).study.current.data.y.tolist() == [4, 5, 9]


def test_each_window_keeps_its_own_work_and_a_live_one_is_left_alone(qtbot, show):
    first, second = show(FIVE), show(FIVE)
    edit(first, 10)
    edit(second, 20)
    qtbot.waitUntil(lambda: len(backups()) == 2)
    assert not offer(show())
    edit(first, 11)
    second.parts.tutor.start("slope")
    second.wait()
    first.shut_down()
    second.shut_down()
    assert sorted(saved.load(path).study.current.data.y[-1] for path in backups()) == [11, 20]
    ignoring = show()
    assert offer(ignoring) and ignoring.close()
    window = show()
    for left in (1, 0):
        offer(window).discard.click()
        assert len(backups()) == left
    assert not offer(window)


def test_nothing_is_kept_of_play_or_of_work_that_was_saved_or_discarded(qtbot, show, tmp_path):
    window = show()
    window.change(lr=0.2)
    window.shut_down()
    assert not backups()
    window = show()
    edit(window, 10)
    qtbot.waitUntil(lambda: bool(backups()))
    choose_file(tmp_path / "a.gdviz")
    window.commands["save"].trigger()
    qtbot.waitUntil(lambda: not backups())
    window.change(lr=0.01)
    qtbot.waitUntil(lambda: bool(backups()))
    answer_next_dialog(lambda box: box.button(QMessageBox.Discard).click())
    assert window.close() and not backups()


def test_it_says_so_when_no_copy_can_be_kept(qtbot, show):
    window = show()
    home = Path(os.environ["XDG_CONFIG_HOME"], "gdviz")
    home.mkdir(exist_ok=True)
    (home / "unsaved").touch()
    window.controller.set_points(from_arrays([1, 2, 3], [4, 5, 10]))
    qtbot.waitUntil(lambda: "would not survive a crash" in window.workspace.verdict.text.text())
