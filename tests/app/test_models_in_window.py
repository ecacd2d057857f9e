"""Classes, other losses, penalties and typed models, worked through the real widgets."""

import threading

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from gdviz.app.panels.subject import SubjectPanel
from gdviz.explain.maths import markup
from gdviz.session import changes
from tests.support import control, drag, place, type_into


def data_card(window):
    return window.workspace.grid.cards["data"]


def click(qtbot, window, x, y, modifier=Qt.NoModifier):
    view = data_card(window).view
    qtbot.mouseClick(view.viewport(), Qt.LeftButton, modifier, place(view, x, y))
    window.wait()
    view.grab()


def move(qtbot, window, start, end):
    view = data_card(window).view
    drag(qtbot, view.viewport(), place(view, *start), place(view, *end))
    window.wait()


def pick(choice, text):
    choice.setCurrentIndex(choice.findText(text))
    choice.activated.emit(choice.currentIndex())


def unfolded(window):
    window.workspace.side.fold.click()
    return window


def test_two_classes_are_drawn_moved_deleted_and_undone(qtbot, show):
    window = show()
    window.commands["empty_classes"].trigger()
    window.wait()
    click(qtbot, window, 2, 3)
    click(qtbot, window, -2, -1, Qt.ShiftModifier)
    pick(data_card(window).new_class, "y = 0")
    click(qtbot, window, 1, -4)
    move(qtbot, window, (2, 3), (4, 1))
    data = window.run.experiment.data
    assert_allclose(data.x, [[4, 1], [-2, -1], [1, -4]], atol=0.1)
    assert data.y.tolist() == [1, 0, 0] and window.run.status == "no-optimum"
    view = data_card(window).view
    at = place(view, 4, 1)
    QApplication.sendEvent(view.viewport(), QContextMenuEvent(QContextMenuEvent.Mouse, at, at))
    window.wait()
    assert window.run.experiment.data.y.tolist() == [0, 0]
    window.commands["undo"].trigger()
    window.wait()
    assert window.run.experiment.data is data


def test_with_one_feature_a_click_takes_the_nearer_class(qtbot, show):
    window = show(([1, 2, 3, 4], ["no", "yes", "no", "yes"]))
    assert not data_card(window).by_hand.isVisible()
    data_card(window).edit.click()
    click(qtbot, window, 2.5, 0.7)
    move(qtbot, window, (2, 1), (2, 0.3))
    data = window.run.experiment.data
    assert (data.y.tolist(), data.y_labels) == ([0, 0, 0, 1, 1], ("no", "yes"))


def test_a_held_out_point_can_be_moved(qtbot, show):
    window = show(([1, 2, 3, 4], [1, 3, 2, 5]), holdout=0.25, shuffle=False)
    data_card(window).edit.click()
    move(qtbot, window, (4, 5), (3.5, 4))
    split = window.run.experiment.split
    assert_allclose([split.held_out.x[0, 0], split.held_out.y[0]], [3.5, 4], atol=0.05)
    assert_array_equal(split.training.y, [1, 3, 2])


def test_only_the_squared_line_follows_an_outlier(qtbot, show):
    x = np.arange(15.0)
    y = x + np.random.default_rng(0).normal(0, 0.3, 15)
    window = show((x, y))
    window.commands["losses"].trigger()
    window.wait()
    data_card(window).edit.click()
    move(qtbot, window, (x[-1], y[-1]), (14, 0))
    squared, huber, absolute = (t.params_at(-1)[0] for t in window.controller.scene.tracks)
    assert squared < 0.7 and huber > 0.93 and absolute > 0.93
    window.change(dataset="blobs")
    assert not window.commands["losses"].isVisible()


def test_a_typed_model_is_worked_out_off_the_gui_thread(qtbot, show, monkeypatch):
    window, threads, choose = unfolded(show(dataset="curve")), [], changes.choose_defaults
    monkeypatch.setattr(
        changes,
        "choose_defaults",
        lambda *given: threads.append(threading.get_ident()) or choose(*given),
    )
    model = control(window, "model")
    type_into(qtbot, model.field, "2*x")
    assert "needs a parameter" in model.formula.note.text()
    type_into(qtbot, model.field, "a*x^2+b")
    window.controller.attempt(l2=0.01)
    window.wait()
    assert (window.run.settings.model, window.run.settings.l2) == ("a*x^2+b", 0.01)
    assert model.formula.note.text() == "ŷ = a·x² + b"
    assert threads and threading.get_ident() not in threads
    assert not control(window, "degree").isVisible()
    model.field.selectAll()
    qtbot.keyClick(model.field, Qt.Key_Delete)
    qtbot.keyClick(model.field, Qt.Key_Return)
    window.wait()
    assert window.run.settings.model is None and control(window, "degree").isVisible()


def test_controls_show_only_while_they_apply(show):
    window = unfolded(show())
    assert control(window, "loss").choice.findText("Cross-entropy") == -1
    assert not control(window, "delta").isVisible()
    pick(control(window, "loss").choice, "Huber")
    window.wait()
    assert control(window, "delta").isVisible()
    pick(control(window, "loss").choice, "Absolute error")
    window.wait()
    assert not control(window, "lr").note.text().strip()
    window.change(dataset="blobs")
    window.wait()
    assert not control(window, "model").isVisible()
    note = control(window, "lr").note.text()
    assert "at the optimum" in note and "fastest" not in note


def test_sliders_reach_no_penalty_and_stop_at_the_parameter_limit(show):
    window = unfolded(show(true_params=[1, 2, 3, 4, 5], l2=0.1))
    control(window, "l2").slider.setValue(0)
    control(window, "degree").slider.setValue(240)
    window.wait()
    assert (window.run.settings.l2, window.run.settings.degree) == (0, 4)  # 70 parameters; then 126


def test_pasted_classes_get_two_features(show):
    window = show()
    rows = [f"{i % 5},{i % 7},{i % 3},{i % 2}" for i in range(20)]
    window.parts.documents.paste("\n".join(["a,b,c,y", *rows]))
    window.wait()
    assert window.run.experiment.has_classes and window.run.experiment.shape == (20, 2)


def test_a_long_diagnosis_is_not_clipped(show):
    window = show(([1, 2, 3, 4], ["no", "no", "yes", "yes"]))
    window.resize(820, 700)
    window.wait()
    window.wait()
    text = window.workspace.verdict.text
    assert window.run.status == "no-optimum" and window.run.summary in text.text()
    assert text.heightForWidth(text.width()) <= text.height()


def test_methods_are_listed_by_family_and_bring_their_own_controls(qtbot, show):
    window = unfolded(show())
    type_into(qtbot, control(window, "rate_from").field, "9:0.02,5:0.03")
    assert control(window, "rate_from").field.text() == "5:0.03, 9:0.02"
    choice = control(window, "optimizer").choice
    heading = choice.findText("Curvature and line search")
    assert not choice.model().item(heading).isEnabled() and heading < choice.findText("BFGS")
    assert not control(window, "armijo").isVisible()
    pick(choice, "BFGS")
    window.wait()
    assert window.run.settings.optimizer == "bfgs" and control(window, "armijo").isVisible()


def test_a_model_in_its_columns_name_takes_a_start_by_name(qtbot, show, tmp_path):
    rows = "0.02,63.3\n0.05,91.8\n0.1,123.6\n0.2,152.7\n0.4,171.2\n0.7,180\n1.1,188.1\nTotal,970.7"
    (path := tmp_path / "enzyme.csv").write_text(f"conc,rate\n{rows}")
    window = unfolded(show(path))
    assert "1 left out as a total (line 9)" in window.findChild(SubjectPanel).note.text()
    type_into(qtbot, control(window, "model").field, "Vm*conc/(K + conc)")
    window.wait()
    assert (window.run.status, window.run.settings.scaling) == ("converged", "standardize")
    assert control(window, "scaling").choice.count() == 2
    start = control(window, "init").field
    type_into(qtbot, start, "Vm=150, K=0.1")
    window.wait()
    assert_allclose(window.run.params[0], [0.1, 150])
    assert start.text() == "K=0.1, Vm=150"
    view, factors = window.workspace.grid.cards["surface_tab"].view, window.run.path[0] / [0.1, 150]
    label = markup.plain(window.controller.scene.problem.axis_label(1))
    assert label == f"scaled Vm′ = {factors[1]:.2g}·Vm"
    qtbot.mouseClick(view.viewport(), Qt.LeftButton, pos=place(view, *factors * [0.07, 170]))
    window.wait()
    assert_allclose(window.run.params[0], [0.07, 170], rtol=0.03)


def test_points_of_three_classes_are_edited_and_only_one_loss_is_offered(qtbot, show):
    words = ["ash", "elm", "oak"] * 2
    window = show(([[0, 0], [4, 0], [0, 4], [1, 1], [3, 1], [1, 3]], words), lr=0.1, epochs=9)
    window.workspace.side.fold.click()
    losses = control(window, "loss").choice
    assert [losses.itemText(i) for i in range(losses.count())] == ["Cross-entropy"]
    data_card(window).edit.click()
    pick(data_card(window).new_class, "oak")
    click(qtbot, window, 2, 2)
    click(qtbot, window, 3, 3, Qt.ShiftModifier)
    data = window.run.experiment.data
    assert (data.y[-2:].tolist(), data.y_labels) == ([2, 0], ("ash", "elm", "oak"))


def test_whole_numbers_become_classes_and_a_click_takes_the_nearest_lane(qtbot, show):
    window = show(([1, 2, 3, 4, 5, 6], [5, 7, 9, 5, 7, 9]))
    window.workspace.side.fold.click()
    pick(control(window, "loss").choice, "Cross-entropy")
    window.wait()
    assert (window.run.names[-1], window.run.status) == ("9:bias", "converged")
    data_card(window).edit.click()
    data_card(window).view.grab()
    click(qtbot, window, 3.5, -0.15)
    data = window.run.experiment.data
    assert (data.y.tolist(), data.y_labels) == ([5, 7, 9, 5, 7, 9, 7], None)
    move(qtbot, window, (1, -0.08), (1, -0.24))  # which would leave one row of 5
    assert window.run.experiment.data is data
    pick(control(window, "loss").choice, "MSE")
    window.wait()
    assert window.run.names == ["x", "bias"]
