"""The window has one state, which outlasts its widgets and tells the truth about itself."""

import gc
import queue
import subprocess
import sys
import threading
import time

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QMessageBox

import gdviz
from gdviz.explain.verdict import ExplainedRun
from gdviz.exporters.options import split_options
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.state import Session
from gdviz.session.undo import Origin
from gdviz.session.worker import Worker
from tests.support import (
    FIVE,
    ROOT,
    answer_next_dialog,
    choose_file,
    drag,
    middle_of,
    place,
    settle,
    symlink,
)

TOO_FAST = {"lr": 2, "batch_size": "full", "epochs": 100}


def test_a_session_needs_no_qt_and_gets_its_findings_as_values():
    code = "import sys, gdviz.session.state; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
    post = queue.Queue()

    def start_thread(work):
        (thread := threading.Thread(target=work)).start()
        return thread.join

    worker = Worker(lambda *delivery: post.put(delivery), start_thread)
    session = Session(open_document(None, TOO_FAST), Origin(), worker, lambda *_event: None)
    searches = []
    while not session.is_fix_search_over:
        session.receive(*post.get(timeout=20))
        searches.append(session.findings and session.findings.search)
    session.stop()
    run, findings = gdviz.run(**TOO_FAST), session.findings
    assert "running" in searches, "the verdict waited for the fix"
    assert (findings.statuses, findings.cause, findings.fix) == (("diverged",), run.cause, run.fix)


def test_a_new_theme_or_language_keeps_the_zoom_the_edit_mode_and_the_enlarged_plot(qtbot, show):
    window = show()
    card = window.workspace.grid.cards["data"]
    card.edit.click()
    card.view.double_clicked.emit()
    window.wait()
    whole = card.view.plot.frame
    at = QPointF(place(card.view, 1, 3))
    card.view.wheelEvent(wheel(at))
    zoomed = card.view.plot.frame
    assert zoomed.size[0] < whole.size[0] / 2
    preferences = window.parts.preferences
    for restyle in (
        lambda: preferences.set_theme("dark"),
        lambda: preferences.set_language("zh_CN"),
        window.commands["present"].trigger,
        lambda: (window.parts.tutor.start("slope"), window.wait(), window.parts.tutor.leave()),
    ):
        restyle()
        window.wait()
        (card,) = window.workspace.grid.shown
        assert (card.slot, card.view.plot.frame) == ("data", zoomed)
        assert card.edit.isChecked() and card.view.plot.shows_editing


def wheel(at):
    turn = QPoint(0, 600)
    return QWheelEvent(at, at, QPoint(), turn, Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)


def test_a_zoom_is_not_carried_over_to_other_data(show):
    window = show()
    view = window.workspace.grid.cards["surface_tab"].view
    view.wheelEvent(wheel(middle_of(view.plot)))
    window.controller.look(surface_tab="surface3d")
    window.change(dataset="penguins")
    window.wait()
    window.controller.look(surface_tab="surface")
    assert view.plot.zoomed is None


def test_the_diagnosis_follows_the_language(qtbot, show):
    window = show()
    settle(qtbot, window)
    assert window.workspace.verdict.text.text().startswith("Converged")
    window.parts.preferences.set_language("zh_CN")
    qtbot.waitUntil(lambda: "收敛" in window.workspace.verdict.text.text())
    assert window.workspace.verdict.text.text() == window.run.diagnosis


def test_the_search_for_a_fix_shows_progress_and_can_be_stopped(qtbot, show, monkeypatch):
    def endless(_run):
        while True:
            time.sleep(0.005)
            yield 0.4

    with monkeypatch.context() as patch:
        patch.setattr(ExplainedRun, "fix_search", endless)
        window = show(**TOO_FAST)
        verdict = window.workspace.verdict
        qtbot.waitUntil(verdict.stop.isVisible)
        assert "0.817" in verdict.text.text() and verdict.progress.value() == 40
        verdict.stop.click()
        window.controller.look(detail_tab="step")  # which does not start it again
        with qtbot.waitSignal(window.controller.arrived):
            pass
        assert verdict.search.isVisible() and not verdict.progress.isVisible()
        assert verdict.text.text() == window.run.summary
    verdict.search.click()
    qtbot.waitUntil(verdict.fix.isVisible)
    assert not (verdict.search.isVisible() or verdict.stop.isVisible())


@pytest.mark.parametrize("button", [True, False])
def test_a_line_tried_by_hand_gets_its_own_loss_and_no_verdict(qtbot, show, button):
    window = show()
    window.seek(0)
    card = window.workspace.grid.cards["data"]
    if button:
        card.by_hand.click()
    drag(qtbot, card.view.viewport(), place(card.view, 3, 0), place(card.view, 3, 10))
    settle(qtbot, window)
    (w, b), data = window.run.params[0], window.run.experiment.data
    loss = ((w * data.x[:, 0] + b - data.y) ** 2).mean() / 2
    verdict = window.workspace.verdict
    assert verdict.text.text().startswith(f"This line has a loss of {loss:.3g}.")
    assert verdict.sign.text() != "✓"
    window.playback.to_end()
    assert verdict.text.text() == window.run.diagnosis


def test_a_lesson_is_computed_off_the_gui_thread(show, tmp_path, monkeypatch):
    (path := tmp_path / "a.toml").write_text("""
title = "Long"
[[steps]]
title = "One"
text = "It takes {steps} steps."
plots = ["loss"]
settings = { lr = 0.01, epochs = 300 }
[steps.question]
text = "More?"
choices = ["Yes", "No"]
answer = 1
explanation = "Now {steps}."
then = { epochs = 400 }
""")
    window, stream, threads = show(), ExplainedRun.stream, set()

    def watched(experiment):
        threads.add(threading.current_thread())
        return stream(experiment)

    monkeypatch.setattr(ExplainedRun, "stream", watched)
    window.parts.tutor.start(path)
    window.wait()
    window.workspace.side.question.choices[0].click()
    assert window.workspace.side.question.explanation.text() == "Right. Now 8,000."
    assert threads and threading.main_thread() not in threads


@pytest.fixture
def mine(tmp_path):
    saved.save(path := tmp_path / "mine.gdviz", open_document(FIVE, {}))
    return path


def test_other_data_on_a_saved_file_is_not_saved_over_it(show, mine, tmp_path):
    before, window = mine.read_text(), show(mine, dataset="penguins")
    choose_file(tmp_path / "other.gdviz")
    window.commands["save"].trigger()
    assert mine.read_text() == before
    assert gdviz.run(tmp_path / "other.gdviz").settings.dataset == "penguins"


def test_other_settings_on_a_saved_file_are_unsaved_changes(show, mine):
    assert show(mine).windowTitle().startswith("mine.gdviz")
    assert show(mine, lr=0.002).windowTitle().startswith("● mine.gdviz")


def test_an_export_does_not_replace_the_saved_file_through_a_link(show, mine, tmp_path):
    symlink(link := tmp_path / "a.csv", mine)
    with pytest.raises(gdviz.InputError, match="another name"):
        show(mine).parts.exporting.start(split_options(link, {})[0])


def test_it_asks_before_replacing_numbered_pictures(qtbot, show, tmp_path):
    (old := tmp_path / "fig-002.svg").write_text("old")
    exporting = show().parts.exporting
    options = split_options(tmp_path / "fig.svg", {"steps": "0,1", "view": "loss"})[0]
    for answer, start in ((QMessageBox.No, "old"), (QMessageBox.Yes, "<?xml")):
        answer_next_dialog(lambda box, answer=answer: box.button(answer).click())
        exporting.start(options)
        qtbot.waitUntil(lambda: not exporting.busy)
        assert old.read_text().startswith(start)


def test_a_fault_while_loading_is_shown(show, mine, monkeypatch):
    window = show()
    monkeypatch.setattr(saved, "load", lambda _path: 1 / 0)
    window.parts.documents.open(mine)
    window.wait()
    box = window.findChild(QMessageBox, "fault")
    assert "ZeroDivisionError" in box.text()
    box.setObjectName("")


def test_a_window_leaves_its_callers_process_as_it_was(show):
    def settings():
        return sys.getswitchinterval(), gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()

    before = settings()
    show()
    assert settings() == before


def test_the_names_of_runs_follow_the_language(qtbot, show):
    window = show(compare="lr=0.01,0.1")
    window.parts.preferences.set_language("zh_CN")
    qtbot.waitUntil(lambda: window.controller.scene.labels == ["学习率 0.01", "学习率 0.1"])
