"""What Windows, macOS and Wayland ask of a window, tried in imitation where they are not at hand."""

import gc
import os
import subprocess
import sys

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAccessible, QAction, QFileOpenEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QMessageBox

from gdviz.app import actions
from gdviz.files import saved
from tests.support import ROOT, answer_next_dialog, choose_file, control, pixels


def test_a_file_from_finder_opens_unless_the_command_line_named_it(
    qapp, show, tmp_path, monkeypatch
):
    (table := tmp_path / "我的 数据.csv").write_bytes(b"x,y\r\n1,5\r\n2,7\r\n3,9\r\n")
    window = show()
    with monkeypatch.context() as patched:
        patched.setattr(sys, "orig_argv", ["python", str(table)])
        qapp.sendEvent(qapp, QFileOpenEvent(str(table)))
        window.wait()
    assert window.run.experiment.data.rows == 200
    qapp.sendEvent(qapp, QFileOpenEvent(str(table)))
    window.wait()
    assert window.run.exact.params == pytest.approx([2, 3])


def test_leaving_full_screen_from_outside_ends_presenter_mode(show):
    window = show()
    window.commands["present"].trigger()
    window.setWindowState(window.windowState() | Qt.WindowMinimized)
    assert window.workspace.is_for_presenting
    window.showFullScreen()
    window.showNormal()
    assert not window.controller.arrangement.presenting and not window.workspace.is_for_presenting


@pytest.mark.parametrize("system", ["darwin", "win32", "linux"])
def test_no_key_has_two_meanings_and_macos_keeps_f11(qapp, monkeypatch, system):
    monkeypatch.setattr(sys, "platform", system)
    keys = [key.toString() for name in actions.COMMANDS for key in actions.shortcuts(name)]
    assert len(keys) == len(set(keys))
    assert ("F11" in keys) == (system != "darwin")
    standard = {key.toString() for key in QKeySequence.keyBindings(QKeySequence.FullScreen)}
    assert standard - {"F11"} <= {key.toString() for key in actions.shortcuts("present")}


def test_macos_moves_only_quit_and_about_in_any_language(show):
    commands = show(lang="zh_CN").commands
    roles = {n: a.menuRole() for n, a in commands.items() if a.menuRole() != QAction.NoRole}
    assert roles == {"quit": QAction.QuitRole, "about": QAction.AboutRole}


def test_a_screen_reader_gets_a_sliders_value(qapp, show):
    window = show()
    spoken = QAccessible.queryAccessibleInterface(control(window, "lr").slider)
    assert (spoken.role(), spoken.text(QAccessible.Name)) == (QAccessible.Slider, "Learning rate")
    assert spoken.text(QAccessible.Value) == "0.05"
    window.change(lr=0.2)
    assert spoken.text(QAccessible.Value) == "0.2"
    del spoken
    gc.collect()
    window.rebuild()  # which deletes the slider and what speaks for it
    qapp.sendPostedEvents(None, QEvent.DeferredDelete)
    window.change(batch_size="full")
    spoken = QAccessible.queryAccessibleInterface(control(window, "batch_size").slider)
    assert spoken.text(QAccessible.Value) == "full"


def test_a_name_with_a_dot_gets_its_extension_and_replaces_nothing_unasked(show, tmp_path):
    window, path = show(lr=0.5), tmp_path / "rate0.5.gdviz"
    choose_file(tmp_path / "rate0.5")
    assert window.parts.documents.save()
    window = show(lr=0.1)

    def choose_it_again(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "rate0.5"))
        dialog.accept()
        answer_next_dialog(lambda box: box.button(QMessageBox.No).click())

    answer_next_dialog(choose_it_again)
    assert not window.parts.documents.save(choose=True)
    assert saved.load(path).study.current.settings.lr == 0.5


@pytest.mark.only_on("win32")
def test_the_fonts_have_no_serifs(show):
    from gdviz.qt_application import WINDOWS_FONTS

    window = show()
    assert {each.fontInfo().family() for each in (window, window.menuBar())} <= {*WINDOWS_FONTS}


@pytest.mark.only_on("linux")
def test_a_wayland_desktop_that_has_gone_does_not_stop_an_export(tmp_path):
    env = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    env |= {"WAYLAND_DISPLAY": "wayland-9", "XDG_RUNTIME_DIR": str(tmp_path)}
    code = "import gdviz, sys; gdviz.export(sys.argv[1], size='64x48')"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.png"], env=env, cwd=ROOT, check=True)
    assert pixels(tmp_path / "a.png").shape == (48, 64, 3)
