"""The real window, worked through its widgets."""

import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QLabel,
    QLineEdit,
    QSlider,
    QWidget,
)

import gdviz
from gdviz.app.window import MainWindow
from tests.support import FIVE, control, drag, place, settle, type_into


def view(window, slot):
    return window.workspace.grid.cards[slot].view


def press(qtbot, window, *keys):
    for key in keys:
        key, modifier = key if isinstance(key, tuple) else (key, Qt.NoModifier)
        qtbot.keyClick(QApplication.focusWidget(), key, modifier)
    window.wait()


def test_it_opens_playing_and_is_still_when_paused(qtbot):
    window = gdviz.show(block=False)
    qtbot.waitUntil(lambda: window.controller.scene.tick > 0)
    assert "Straight line" in window.windowTitle() and "gdviz" in window.windowTitle()
    window.seek(40)
    with qtbot.assertNotEmitted(window.controller.moved, wait=150):
        assert window.controller.scene.step == 40
    window.close()


def test_playback_keys(qtbot, show):
    window = show()
    window.seek(0)
    steps = []
    for key in (
        Qt.Key_Right,
        Qt.Key_PageDown,
        Qt.Key_Left,
        (Qt.Key_Right, Qt.ShiftModifier),
        Qt.Key_End,
        (Qt.Key_Left, Qt.ShiftModifier),
        Qt.Key_Home,
    ):
        press(qtbot, window, key)
        steps.append(window.controller.scene.step)
    assert steps == [1, 2, 1, 20, 400, 380, 0]
    window.workspace.transport.buttons["forward"].click()
    assert window.controller.scene.step == 1
    control(window, "lr").slider.setFocus()
    press(qtbot, window, Qt.Key_Up, Qt.Key_Right, Qt.Key_Space)
    assert (window.run.settings.lr, window.playback.playing) == (0.054, True)
    window.playback.pause()
    control(window, "lr").field.setFocus()
    press(qtbot, window, Qt.Key_Space)
    assert not window.playback.playing


def test_a_typed_value_is_used_and_a_bad_one_changes_nothing(qtbot, show):
    window = show()
    window.seek(33)
    type_into(qtbot, control(window, "lr").field, "1e-12")
    window.wait()
    assert (window.run.settings.lr, window.controller.scene.step) == (1e-12, 33)
    type_into(qtbot, control(window, "epochs").field, "many")
    assert "whole number" in window.workspace.verdict.text.text()
    assert control(window, "epochs").field.text() == "20"
    with pytest.raises(gdviz.InputError):
        window.change(lr=-1)
    assert window.run.settings.lr == 1e-12


def test_a_start_with_no_value_is_taken_back(show):
    window = show(function="sqrt(x)", init=1)
    with pytest.raises(gdviz.InputError, match="no finite value"):
        window.change(init=-1)
    assert window.controller.study.current.settings.init == (1,)
    window = show(x_mean=1e100, lr=1e-210, epochs=1)
    window.change(init=[1e153, 0])  # only the worker finds this out
    with pytest.raises(gdviz.InputError, match="no finite value"):
        window.wait()
    assert window.controller.study.current.settings.init == (0, 0)


def test_a_drag_redraws_live_holds_the_axes_and_is_one_undo_step(qtbot, show):
    window = show()
    slider, frames = (
        control(window, "lr").slider,
        [card.view.plot.frame for card in window.workspace.grid.shown],
    )
    qtbot.mousePress(slider, Qt.LeftButton, pos=QPoint(60, 10))
    rates = []
    for x in (90, 150, 250):
        qtbot.mouseMove(slider, QPoint(x, 10))
        window.wait()
        rates.append(window.run.settings.lr)
        assert [card.view.plot.frame for card in window.workspace.grid.shown] == frames
    qtbot.mouseRelease(slider, Qt.LeftButton)
    assert rates == sorted(set(rates)) and window.run.status == "diverged"
    view(window, "data").setFocus()
    press(qtbot, window, (Qt.Key_Z, Qt.ControlModifier))
    assert window.run.settings.lr == 0.05
    press(qtbot, window, (Qt.Key_Y, Qt.ControlModifier))
    assert window.run.settings.lr == rates[-1]


def test_a_long_run_shows_at_once_and_a_new_setting_cancels_it(qtbot, show):
    window = show()
    window.change(optimizer="adam", lr=0.05, epochs=250_000)
    qtbot.waitUntil(lambda: window.run.settings.optimizer == "adam")
    assert 0 < window.run.steps < 5_000_000
    assert window.workspace.verdict.progress.isVisible()
    assert not window.run.params.flags.writeable
    window.change(epochs=3)
    window.wait()
    assert_array_equal(window.run.params, gdviz.run(optimizer="adam", lr=0.05, epochs=3).params)
    window.change(epochs=250_000)  # and the fixture closes it mid-run


def test_the_results_table(show):
    from gdviz.app.panels.results import ResultsTable

    window = show(FIVE, scaling="standardize")
    window.seek(10**6)
    rows = window.findChild(ResultsTable).rows
    assert rows[1:5] == [
        ["w", "2.0000", "2.0000"],
        ["b", "3.0000", "3.0000"],
        ["w′", "2.8284", "2.8284"],
        ["b′", "9.0000", "9.0000"],
    ]
    assert rows[-1] == ["R²", "1.0000", "1.0000"]


def test_the_fix_button(qtbot, show):
    window = show(lr=2, batch_size="full", epochs=100)
    settle(qtbot, window)
    assert "above the limit 0.817" in window.workspace.verdict.text.text()
    qtbot.mouseClick(window.workspace.verdict.fix, Qt.LeftButton)
    settle(qtbot, window)
    assert window.run.status == "converged"
    assert not window.workspace.verdict.fix.isVisible()


def test_the_map_has_equal_scales_and_a_click_sets_the_start(qtbot, show):
    window = show()
    surface = view(window, "surface_tab")
    across, up = np.abs(surface.plot.to_pixels(1, 1) - surface.plot.to_pixels(0, 0))
    assert across == pytest.approx(up, rel=0.01)
    drag(qtbot, surface.viewport(), place(surface, 1, 1), place(surface, 5, 2))
    window.wait()
    assert_allclose(window.run.params[0], [5, 2], atol=0.05)


def test_a_double_click_enlarges_without_moving_the_start(qtbot, show):
    window = show()
    surface = view(window, "surface_tab")
    qtbot.mouseClick(surface.viewport(), Qt.LeftButton, pos=place(surface, 1, 1))
    qtbot.mouseDClick(surface.viewport(), Qt.LeftButton, pos=place(surface, 1, 1))
    window.wait()
    assert [card.slot for card in window.workspace.grid.shown] == ["surface_tab"]
    assert window.run.params[0].tolist() == [0, 0]


@pytest.mark.parametrize("scaling", ["none", "standardize"])
def test_the_line_follows_the_hand(qtbot, show, scaling):
    window = show(scaling=scaling)
    qtbot.mouseClick(window.workspace.grid.cards["data"].by_hand, Qt.LeftButton)
    data = view(window, "data")
    drag(qtbot, data.viewport(), place(data, 3, 0), place(data, 3, 10))
    window.wait()
    w, b = window.run.params[0]
    pivot = data.plot.frame.left + 0.15 * data.plot.frame.size[0]
    assert_allclose([3 * w + b, pivot * w + b], [10, 0], atol=0.2)
    assert window.controller.view.squares


def test_a_click_on_the_sweep_picks_that_rate(qtbot, show):
    window = show()
    press(qtbot, window, Qt.Key_7)
    qtbot.waitUntil(lambda: window.controller.scene.sweep is not None)
    sweep = view(window, "detail_tab")
    qtbot.mouseClick(sweep.viewport(), Qt.LeftButton, pos=place(sweep, -2, 0))
    window.wait()
    assert window.run.settings.lr == pytest.approx(0.01, rel=0.05)


def test_turning_the_3d_view_changes_its_picture(qtbot, show):
    window = show(function="saddle")
    press(qtbot, window, Qt.Key_2)
    surface = view(window, "surface_tab")
    before = surface.grab().toImage()
    drag(qtbot, surface.viewport(), QPoint(200, 200), QPoint(260, 220))
    assert (window.controller.view.azimuth, window.controller.view.elevation) == (-2, 42)
    assert surface.grab().toImage() != before
    assert "data" not in [card.slot for card in window.workspace.grid.shown]


def test_pinning_up_to_eight_runs(qtbot, show):
    window = show()
    for number in range(8):
        press(qtbot, window, Qt.Key_P)
        window.change(lr=0.1 + number / 100)
    window.wait()
    assert [run.settings.lr for run in window.controller.scene.runs][:3] == [0.05, 0.1, 0.11]
    assert len(window.controller.scene.runs) == 8
    qtbot.waitUntil(lambda: window.controller.findings is not None)
    qtbot.mouseClick(window.workspace.runs.chips[0], Qt.LeftButton)
    window.wait()
    assert control(window, "lr").field.text() == "0.05"


def test_a_formulas_mistake_is_selected_and_its_derivative_shown(qtbot, show):
    from gdviz.app.panels.subject import SubjectPanel

    window = show(function="bowl")
    source = window.findChild(SubjectPanel)
    type_into(qtbot, source.formula, "x^2 + foo")
    assert (source.formula.selectedText(), window.run.settings.function) == ("foo", "bowl")
    type_into(qtbot, source.formula, "x^3 + sin(x)")
    window.wait()
    assert source.note.text() == "∂f/∂x = 3x² + cos(x)"
    assert not control(window, "batch_size").isVisible()


def test_presenter_mode(qtbot, show):
    window = show()
    window.parts.preferences.toggle_panel("loss")
    press(qtbot, window, Qt.Key_F11)
    assert window.isFullScreen() and not window.menuBar().isVisible()
    sliders = [s.accessibleName() for s in window.workspace.findChildren(QSlider) if s.isVisible()]
    assert sorted(sliders) == ["Batch size", "Epochs", "Learning rate", "Noise", "Timeline"]
    assert len(window.workspace.grid.shown) == 3
    assert view(window, "data").item.sceneTransform().m11() > 1
    press(qtbot, window, Qt.Key_Escape)
    assert not window.isFullScreen()


@pytest.mark.parametrize("lang", ["en", "zh_CN"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"function": "bowl"}, {"dataset": "plane", "compare": "lr=1,2,3,4,5,6,7,8"}],
    ids=str,
)
def test_every_control_is_named_and_fits_a_small_screen(qtbot, show, lang, settings):
    window = show(lang=lang, **settings)
    window.workspace.side.fold.click()
    settle(qtbot, window)
    assert window.size().toTuple() == (1366, 730)
    for widget in window.workspace.findChildren(QWidget):
        if widget.isVisible() and isinstance(
            widget, QAbstractButton | QComboBox | QLineEdit | QSlider
        ):
            assert widget.accessibleName(), widget
        is_one_line = isinstance(widget, QLabel) and not widget.wordWrap()
        if widget.isVisible() and (is_one_line or isinstance(widget, QAbstractButton)):
            assert widget.width() >= widget.sizeHint().width(), widget.text()


def test_tab_goes_through_the_controls_from_top_to_bottom(qtbot, show):
    window = show()
    control(window, "noise").field.setFocus()
    names = []
    for _ in range(9):
        names.append(QApplication.focusWidget().accessibleName())
        press(qtbot, window, Qt.Key_Tab)
    assert names[::2] == ["Noise", "Learning rate", "Batch size", "Epochs", "Pin this run"]


def test_each_plot_describes_itself(qtbot, show):
    window = show(FIVE, lr=0.01)
    window.seek(1)
    qtbot.waitUntil(lambda: "w = 0.31, b = 0.09" in view(window, "data").accessibleDescription())
    assert all(
        "step 1" in card.view.accessibleDescription() for card in window.workspace.grid.shown
    )


def test_theme_language_and_layout_are_remembered(show):
    first = show()
    first.parts.preferences.set_theme("dark")
    assert first.grab().toImage().pixelColor(2, 400).name() == "#0e1218"
    first.parts.preferences.set_language("zh_CN")
    first.parts.preferences.toggle_panel("loss")
    first.close()
    gdviz.i18n.set_language("en")
    second = show()
    assert control(second, "lr").title == "学习率"
    assert second.grab().toImage().pixelColor(2, 400).name() == "#0e1218"
    assert len(second.workspace.grid.shown) == 3


def test_an_unexpected_error_is_shown_and_keeps_the_work(qtbot, show, monkeypatch):
    from PySide6.QtWidgets import QMessageBox

    window = show(lr=0.02)
    with monkeypatch.context() as patch:
        patch.setattr("gdviz.engine.fast.blocks.advance", lambda *_: 1 / 0)
        window.change(lr=0.03)
        with pytest.raises(ZeroDivisionError):
            window.wait()
    box = window.findChild(QMessageBox, "fault")
    assert "Your work is still here" in box.text()
    box.setObjectName("")
    box.close()
    window.wait()
    assert window.run.settings.lr == 0.02


def test_ctrl_c_during_start_up_waits_for_qt_and_leaves_no_window(qapp, monkeypatch):
    show, shown = MainWindow.show, []

    def interrupted(window):
        signal.raise_signal(signal.SIGINT)
        show(window)
        shown.append(window)

    monkeypatch.setattr(MainWindow, "show", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gdviz.show(block=False)
    assert [window.isVisible() for window in shown] == [False]
