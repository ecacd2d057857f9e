"""What the window shows is what is copied, exported and saved."""

import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication, QImage, QWheelEvent
from PySide6.QtWidgets import QInputDialog

import gdviz
from gdviz.app.export_dialog import ExportDialog
from gdviz.cli import commands
from gdviz.exporters.command import command_for, shell_line
from gdviz.exporters.options import ExportOptions
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.plots.geometry import Point
from tests.support import middle_of, program, report

RATES = {"compare": "lr=0.01,0.1,0.5", "batch_size": "full", "epochs": 12}


def zoom_in(view):
    at = middle_of(view.plot)
    flags = Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False
    view.wheelEvent(QWheelEvent(at, at, QPoint(), QPoint(0, 400), *flags))


def rename(window, name):
    window.workspace.runs.rename.click()
    (dialog,) = [each for each in window.findChildren(QInputDialog) if each.isVisible()]
    dialog.setTextValue(name)
    dialog.accept()
    window.wait()


def copied():
    return QGuiApplication.clipboard().image().convertToFormat(QImage.Format_RGB32)


def picture(path):
    return QImage(str(path)).convertToFormat(QImage.Format_RGB32)


def assert_the_command_gives_the_picture(window, folder, title=""):
    dialog = ExportDialog(window, window.controller, window.parts.exporting)
    dialog.pixels.setText("1100x700")
    dialog.title.setText(title)
    dialog.command.click()
    line = QGuiApplication.clipboard().text()
    dialog.copy.click()
    commands(shlex.split(line)[1:], standalone_mode=False)
    assert picture(folder / shlex.split(line)[-1]) == copied()
    return line


def test_the_plots_shown_and_the_zoom_are_copied_saved_and_opened_again(show, tmp_path):
    window = show(epochs=5)
    window.parts.preferences.toggle_panel("loss")
    window.parts.preferences.toggle_panel("detail_tab")
    window.wait()
    view = window.workspace.grid.cards["data"].view
    whole = view.plot.frame
    zoom_in(view)
    assert window.controller.view.data_limits == view.plot.frame != whole
    window.commands["copy"].trigger()
    look, step = {"data_limits": view.plot.frame}, window.controller.scene.tick
    gdviz.export(tmp_path / "a.png", epochs=5, view="data,surface", look=look, step=step)
    assert picture(tmp_path / "a.png") == copied()
    saved.save(tmp_path / "a.gdviz", window.controller.document)
    window.parts.preferences.toggle_panel("loss")
    other = show(function="x^2")
    other.parts.documents.open(tmp_path / "a.gdviz")
    other.wait()
    for reopened in (other, show(tmp_path / "a.gdviz")):
        data, surface = reopened.workspace.grid.shown
        assert (data.view.plot.frame, surface.name) == (look["data_limits"], "surface")


def test_a_zoom_lasts_while_its_axes_mean_the_same(show):
    window = show(epochs=5)
    for slot in ("data", "surface_tab"):
        zoom_in(window.workspace.grid.cards[slot].view)
    window.change(lr=0.2)
    assert window.controller.view.surface_limits
    window.change(scaling="standardize")
    assert window.controller.view.data_limits and not window.controller.view.surface_limits


def test_runs_are_split_chosen_and_renamed(qtbot, show):
    window = show(**RATES)
    window.workspace.runs.split.click()
    window.wait()
    data, surface = (card.view for card in window.workspace.grid.shown)
    assert [plot.shown.run.settings.lr for plot in surface.plots] == [0.01, 0.1, 0.5]
    last = surface.plots[2]
    middle = middle_of(last).toPoint()
    qtbot.mouseClick(surface.viewport(), Qt.LeftButton, pos=middle)
    window.wait()
    assert window.run.settings.lr == 0.5
    wanted = last.to_data(Point(middle.x() - last.area.left, middle.y() - last.area.top))
    qtbot.mouseClick(surface.viewport(), Qt.LeftButton, pos=middle)
    window.wait()
    assert window.run.path[0] == pytest.approx(wanted, abs=0.01)
    rename(window, "Bold & <b>")
    assert data.plots[2].heading.title == "Bold & <b>"
    window.workspace.runs.chips[0].click()
    window.workspace.runs._remove(0, False)
    window.wait()
    assert window.controller.scene.labels[1] == "Bold & <b>"
    window.controller.undo()
    window.commands["pin"].trigger()
    window.wait()
    assert window.controller.scene.labels[1:3] == ["rate 0.1, Start (0, 0)", "Bold & <b>"]


@pytest.mark.parametrize("language", ["en", "zh_CN"])
def test_no_name_is_cut_in_a_small_window(show, language):
    window = show(compare="optimizer=momentum,nesterov,adagrad,rmsprop,adam,adamw", epochs=3)
    window.parts.preferences.set_language(language)
    window.resize(1024, 768)
    rename(window, "A name that goes on " * 4)
    bar = window.workspace.runs
    assert window.width() == 1024
    for chip, name in zip(bar.chips, window.controller.scene.labels, strict=True):
        assert "".join(chip.text().split()) == "".join(name.split())
        assert chip.width() >= chip.sizeHint().width()
        assert chip.visibleRegion().boundingRect() == chip.rect()
    bar.split.click()
    window.wait()
    (card,) = window.workspace.grid.shown
    assert len(card.view.plots) == 6 and all(plot.has_room for plot in card.view.plots)


@pytest.mark.skipif(sys.platform == "win32", reason="it reads the line as a POSIX shell does")
class TestTheCopiedCommand:
    @pytest.fixture(autouse=True)
    def _in_a_folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)

    def test_with_everything_composed(self, show, tmp_path):
        window = show(**RATES, init="-3,2", bias=True, shuffle=False)
        window.workspace.runs.chips[1].click()
        rename(window, "it's; $HOME")
        zoom_in(window.workspace.grid.cards["data"].view)
        window.controller.look(surface_tab="surface3d", azimuth=-40.5, split=True)
        window.seek(4)
        line = assert_the_command_gives_the_picture(window, tmp_path, '-"Rates" `ls`')
        assert "--compare lr=0.01,0.1,0.5" in line and ".gdviz" not in line

    def test_from_a_table(self, show, tmp_path):
        (path := tmp_path / "my data.csv").write_text("a,b c,d\n1,5,2\n2,3,5\n3,9,5\n4,1,9\n")
        window = show(path, x="b c", y="a", epochs=9)
        assert "my data.csv" in assert_the_command_gives_the_picture(window, tmp_path)

    def test_of_a_function(self, show, tmp_path):
        window = show(function="x^2 + 3*y^2", compare="init=1,2;-3,1", optimizer="adam", epochs=9)
        assert_the_command_gives_the_picture(window, tmp_path)

    def test_of_pinned_runs_that_differ_in_several_settings(self, show, tmp_path):
        window = show(lr=0.05, epochs=4, momentum=0.5)
        study = window.controller.study.pinned().change(optimizer="adam", lr=0.2, bias=False)
        window.controller.set_study(study)
        window.wait()
        line = assert_the_command_gives_the_picture(window, tmp_path)
        assert "lr=0.2;optimizer=adam;bias=false" in line and ".gdviz" not in line

    def test_of_edited_points_saves_them(self, show, tmp_path, monkeypatch):
        window = show(epochs=3)
        data = window.run.experiment.data
        window.controller.set_points(replace(data, y=data.y[::-1].copy()))
        window.wait()
        monkeypatch.setattr("gdviz.app.exporting.ask_path", lambda *_args: tmp_path / "mine.gdviz")
        assert "mine.gdviz" in assert_the_command_gives_the_picture(window, tmp_path)

    def test_reaches_the_program_unchanged_through_a_shell(self):
        words = ["it's; $HOME", '-"a" `ls` \\', "x^2 + y*", "学习率", "--title="]
        line = shell_line(["printf", "%s\\n", *words])
        assert subprocess.check_output([program("sh"), "-c", line], text=True).splitlines() == words


def test_quoting_for_windows():
    words = ["--lr", "0.1", r"C:\data\a.csv", "x^2", "a;b", "0,1", "it's $5"]
    expected = r"""--lr 0.1 C:\data\a.csv "x^2" "a;b" "0,1" 'it''s $5'"""
    assert shell_line(words, "win32") == expected


def test_the_dialog_fits_a_small_screen_with_every_plot_named_in_full(show):
    window = show(l2=0.1, line_search="exact", batch_size="full", compare="epochs=2,3")
    dialog = ExportDialog(window, window.controller, window.parts.exporting)
    dialog.show()
    window.wait()
    assert dialog.width() <= 1024 and dialog.height() <= 700
    assert all(box.width() >= box.sizeHint().width() for box in dialog.plots.boxes.values())
    dialog.reject()


@pytest.mark.parametrize(
    "settings",
    [
        {"dataset": "penguins", "optimizer": "adamw"},
        {"dataset": "penguins", "l1": 1},
        {"dataset": "outliers", "compare": "loss=mse,mae,huber"},
        {"function": "beale", "epochs": 300, "compare": "optimizer=sgd,adam,adadelta"},
        {"dataset": "plane", "bias": False, "l1": 0.8, "also": "l1=0;l2=1"},
        {"function": "beale", "also": ["optimizer=adam;lr=0.1", "init=1,2;lr=0.003"]},
        {"model": "a*x + b", "also": ["init=a=3,b=4;seed=1", "model=;degree=2"]},
        {"lr": 0.1, "also": "lr=0.1"},
    ],
)
def test_there_is_a_command_for_runs_whose_settings_gdviz_chose(settings):
    document = open_document(None, settings)
    words = command_for(ExportOptions(path=Path("a.png")), document, (None, {}))
    printed = report(*words[2:-2])
    losses = [each["loss"] for each in (printed if isinstance(printed, list) else [printed])]
    assert losses == [gdviz.Run.of(each).loss[-1] for each in document.study.experiments]


def test_split_runs_can_change_to_a_log_axis_of_time(show):
    window = show(compare={"lr": [0.01, 0.1]}, epochs=500, batch_size="full")
    window.controller.look(split=True, panels=["loss"], time_scale="linear")
    window.wait()
    window.controller.look(time_scale="log")
    window.wait()
    (card,) = window.workspace.grid.shown
    assert [plot.frame.right for plot in card.view.plots] == pytest.approx([2.75] * 2, abs=0.05)
