import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QContextMenuEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

import gdviz
from gdviz.app.export_dialog import ExportDialog
from gdviz.app.table_dialog import TableDialog
from gdviz.exporters.options import split_options
from gdviz.lessons import loading
from tests.support import (
    FIVE,
    answer_next_dialog,
    choose_file,
    command,
    control,
    drag,
    pixels,
    place,
    settle,
    symlink,
    type_into,
)


def pick(choice, text):
    choice.setCurrentText(text)
    choice.activated.emit(choice.currentIndex())


def reply(button):
    answer_next_dialog(lambda box: box.button(button).click())


def test_opening_a_table_fits_it_and_other_columns_can_be_chosen(qtbot, show, tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b;c\n1,5;1;4\n2;NA;5\n4;3;9\n7;2;15\n")
    window = show()
    choose_file(path)
    window.commands["open"].trigger()
    window.wait()
    assert_allclose(window.run.final, [2, 1], rtol=1e-4)
    assert window.parts.preferences.recent_files == [str(path)]
    window.parts.documents.choose_columns()
    window.wait()
    dialog = window.findChild(TableDialog)
    pick(dialog.y_column, "b")
    window.wait()
    assert "1 left out for a missing value (line 3)" in dialog.message.text()
    dialog.accept()
    window.wait()
    assert window.run.experiment.data.y.tolist() == [1, 3, 2]


def test_an_ambiguous_paste_is_settled_in_the_preview(show):
    window = show()
    QApplication.clipboard().setText("x\ty\n1\t1,200\n2\t2,400\n5\t6,000\n")
    window.commands["paste"].trigger()
    window.wait()
    dialog = window.findChild(TableDialog)
    assert "ambiguous" in dialog.message.text() and window.run.settings.dataset == "line"
    pick(dialog.choices["decimal"], "1,234.5")
    window.wait()
    dialog.accept()
    window.wait()
    assert window.run.exact.params[0] == pytest.approx(1200)


def test_a_dropped_damaged_file_leaves_the_experiment_alone(show, tmp_path):
    (path := tmp_path / "a.gdviz").write_text("{")
    drop(window := show(lr=0.07), path)
    assert "damaged" in window.findChild(QMessageBox).text()
    assert window.run.settings.lr == 0.07


def drop(window, *paths):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path) for path in paths])
    window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dropped, Qt.NoButton, Qt.NoModifier))
    window.wait()


@pytest.mark.parametrize(
    "x_name, x_text, y_name",
    [("ex2x.dat", "1\n2\n4\n", "ex2y.dat"), ("b.csv", "1,7\n2,3\n4,9\n", "a.csv")],
)
def test_two_files_give_x_and_y_in_either_order(show, tmp_path, x_name, x_text, y_name):
    (x := tmp_path / x_name).write_text(x_text)
    (y := tmp_path / y_name).write_text("5\n6\n8\n")
    window = show()
    for paths in ((x, y), (y, x)):
        drop(window, *paths)
        data = window.run.experiment.data
        assert (data.x[:, 0].tolist(), data.y.tolist()) == ([1, 2, 4], [5, 6, 8])
        window.controller.undo()
    drop(window, x, y, x)
    assert "two tables" in window.findChild(QMessageBox).text()


def test_the_window_never_exports_over_its_tables(show, tmp_path):
    (x := tmp_path / "x.csv").write_text("1\n2\n4\n")
    (y := tmp_path / "y.csv").write_text("5\n6\n8\n")
    symlink(link := tmp_path / "link.csv", y)
    opened, started = show(), show(x, y_from=y)
    choose_file(f'"{y}" "{x}"')
    opened.commands["open"].trigger()
    opened.wait()
    for window in (opened, started):
        for path in (x, link):
            with pytest.raises(gdviz.InputError, match="another name"):
                window.parts.exporting.start(split_options(path, {})[0])


def test_drawing_moving_and_deleting_points(qtbot, show):
    window = show()
    window.commands["empty"].trigger()
    window.wait()
    view = window.workspace.grid.cards["data"].view
    for x, y in ((2, 3), (8, 6), (5, 9)):
        qtbot.mouseClick(view.viewport(), Qt.LeftButton, pos=place(view, x, y))
        window.wait()
    drag(qtbot, view.viewport(), place(view, 8, 6), place(view, 8, 7), place(view, 8, 9))
    view.contextMenuEvent(
        QContextMenuEvent(QContextMenuEvent.Mouse, place(view, 5, 9), place(view, 5, 9))
    )
    window.wait()
    assert_allclose(window.run.final, [1, 1], atol=0.1)
    assert (window.run.settings.scaling, window.run.status) == ("none", "converged")
    window.controller.undo()
    window.controller.undo()
    window.wait()
    assert_allclose(window.run.experiment.data.y, [3, 6, 9], atol=0.1)
    reply(QMessageBox.Cancel)
    assert not window.close()


def test_drawn_points_at_the_far_edge_do_not_diverge(qtbot, show):
    window = show()
    window.commands["empty"].trigger()
    window.wait()
    view = window.workspace.grid.cards["data"].view
    for y in (1, 9):
        qtbot.mouseClick(view.viewport(), Qt.LeftButton, pos=place(view, 10.7, y))
        window.wait()
    assert (window.run.experiment.data.rows, window.run.status) == (2, "converged")


def test_it_asks_about_changes_to_a_saved_file_but_not_about_play(show, tmp_path):
    window = show(FIVE, compare="lr=0.01,0.1")
    window.change(epochs=50)
    assert window.parts.documents.may_discard()
    window.controller.look(surface_tab="surface3d", residuals=True)
    window.seek(7)
    choose_file(tmp_path / "mine")
    window.commands["save"].trigger()
    window.change(epochs=60)
    reply(QMessageBox.Save)
    assert window.close()
    again = show(tmp_path / "mine.gdviz")
    scene = again.controller.scene
    assert (scene.step, scene.view.surface_tab, scene.view.residuals, len(scene.runs)) == (
        7,
        "surface3d",
        True,
        2,
    )
    assert_array_equal(again.run.params, gdviz.run(FIVE, lr=0.01, epochs=60).params)
    assert again.parts.documents.may_discard()


def test_undoing_an_open_lets_go_of_its_file(show, tmp_path):
    first = show(FIVE)
    choose_file(tmp_path / "mine.gdviz")
    first.parts.documents.save()
    window = show()
    window.parts.documents.open(tmp_path / "mine.gdviz")
    window.wait()
    window.controller.undo()
    assert window.controller.saved_path is None


def test_screenshots_to_a_file_and_to_the_clipboard(qtbot, show, tmp_path):
    window = show()
    window.seek(12)
    choose_file(tmp_path / "shot.png")
    window.commands["screenshot"].trigger()
    qtbot.waitUntil(lambda: not window.parts.exporting.busy)
    assert (
        pixels(tmp_path / "shot.png") == pixels(gdviz.export(tmp_path / "cli.png", step=12)[0])
    ).all()
    qtbot.keyClick(QApplication.focusWidget() or window, Qt.Key_C)
    window.parts.exporting.copy("loss")
    QApplication.clipboard().image().save(str(tmp_path / "copy.png"))
    assert (
        pixels(tmp_path / "copy.png")
        == pixels(gdviz.export(tmp_path / "cli.png", step=12, view="loss")[0])
    ).all()


def test_the_export_dialog_previews_remembers_and_can_be_cancelled(qtbot, show, tmp_path):
    window = show()
    window.commands["export"].trigger()
    dialog = window.findChild(ExportDialog)
    pick(dialog.format, "Animation (GIF)")
    pick(dialog.preset, "Half slide")
    qtbot.waitUntil(lambda: dialog.preview.pixmap().width() < dialog.preview.pixmap().height())
    choose_file(tmp_path / "a.gif")
    dialog.save.click()
    qtbot.waitUntil(lambda: bool(list(tmp_path.iterdir())))
    window.parts.exporting.cancel()
    assert not list(tmp_path.iterdir())
    assert (
        ExportDialog(window, window.controller, window.parts.exporting).pixels.text() == "960x1080"
    )


def test_a_lesson_checks_its_task_and_gives_the_users_experiment_back(qtbot, show):
    window = show(FIVE, lr=0.03)
    window.seek(9)
    before = window.controller.document
    window.parts.tutor.start("learning-rate")
    window.wait()
    window.workspace.side.question.choices[2].click()
    window.wait()
    assert (
        window.workspace.side.question.explanation.text().startswith("Right.")
        and window.run.settings.lr == 1e-4
    )
    for _ in range(4):
        window.workspace.side.next.click()
    settle(qtbot, window)
    assert [card.name for card in window.workspace.grid.shown] == ["sweep"]
    assert window.workspace.side.task.outcome.text() == ""
    type_into(qtbot, control(window, "lr").field, "0.66")
    settle(qtbot, window)
    assert window.workspace.side.task.outcome.text().startswith("✓ Rate 0.66")
    window.workspace.side.leave.click()
    window.wait()
    assert window.controller.document == before


@pytest.mark.parametrize("name", loading.built_in())
def test_every_lesson_can_be_walked_through(qtbot, show, name):
    window = show(lesson=name)
    window.resize(1024, 700)
    for step in window.parts.tutor.lesson.steps:
        settle(qtbot, window)
        assert {card.name for card in window.workspace.grid.shown} == set(step.plots)
        panel = window.workspace.side
        if step.question:
            panel.question.choices[step.question.answer - 1].click()
        if step.task:
            panel.task.solve.click()
            qtbot.waitUntil(lambda panel=panel: panel.task.outcome.text().startswith("✓"))
        window.wait()
        assert window.width() == 1024 and not panel.words.verticalScrollBar().maximum()
        panel.next.click()
        window.wait()
    assert window.parts.tutor.lesson is None


def saved_as(window, path):
    choose_file(path)
    assert window.parts.documents.save()
    return path


def test_work_done_while_a_file_loads_is_asked_about(show, tmp_path):
    window = show(FIVE)
    window.parts.documents.open(saved_as(window, tmp_path / "a.gdviz"))
    window.change(lr=0.002)
    reply(QMessageBox.Cancel)
    window.wait()
    assert window.run.settings.lr == 0.002


def test_undoing_past_a_reopened_file_knows_what_is_on_disk(show, tmp_path):
    window = show(FIVE)
    window.parts.documents.open(saved_as(window, tmp_path / "a.gdviz"))
    window.wait()
    window.change(lr=0.002)
    window.parts.documents.save()
    window.controller.undo()
    window.controller.undo()
    assert window.controller.is_unsaved


def test_an_edited_formula_stays_with_its_file_and_cancel_keeps_the_lesson(show, tmp_path):
    window = show(function="x^2")
    path = saved_as(window, tmp_path / "a.gdviz")
    window.parts.documents.switch(function="x^2 + 1")
    window.wait()
    assert window.controller.saved_path == path
    window.parts.tutor.start("slope")
    window.wait()
    reply(QMessageBox.Cancel)
    assert not window.close()
    assert window.parts.tutor.lesson


@pytest.mark.parametrize(
    "change", [{"title": "Week 3"}, {"split": True}, {"azimuth": 90}, {"rate_symbol": "eta"}]
)
def test_a_changed_view_is_a_change_to_the_file_but_the_playhead_is_not(show, tmp_path, change):
    window = show(saved_as(show(compare="lr=0.01,0.05"), tmp_path / "a.gdviz"))
    window.seek(3)
    assert not window.controller.is_unsaved
    window.controller.look(**change)
    assert window.controller.is_unsaved and window.windowTitle().startswith("●")
    assert window.parts.documents.save()
    assert not window.windowTitle().startswith("●")


def test_a_file_from_the_command_line_opens_unchanged(show, tmp_path):
    command("run", "--save", path := tmp_path / "a.gdviz")
    window = show()
    window.parts.documents.open(path)
    window.wait()
    assert not window.controller.is_unsaved and not show(path).controller.is_unsaved


@pytest.mark.parametrize(("answer", "rate"), [("Cancel", 0.02), ("Replace", 0.03)])
def test_saving_over_the_work_of_another_window_asks_first(show, tmp_path, answer, rate):
    path = saved_as(first := show(), tmp_path / "a.gdviz")
    second = show(path)
    first.change(lr=0.02)
    assert first.parts.documents.save()
    second.change(lr=0.03)
    answer_next_dialog(lambda box: next(b for b in box.buttons() if answer in b.text()).click())
    assert second.parts.documents.save() == (answer == "Replace")
    assert gdviz.run(path).settings.lr == rate
    assert second.controller.is_unsaved == (answer == "Cancel")
