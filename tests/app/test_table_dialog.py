"""The table's preview, with columns of words and with other formats than text."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from gdviz.app.background import Loader
from gdviz.app.table_dialog import TableDialog
from gdviz.files.tables import ReadOptions, read_table


@pytest.fixture
def preview(qtbot):
    parent = QWidget()
    loader = Loader(parent)

    def wait():
        qtbot.wait(10)
        qtbot.waitUntil(lambda: not loader.busy)

    def preview(source, **options):
        dialog = TableDialog(parent, source, ReadOptions(**options), loader)
        dialog.show()
        wait()
        return dialog, wait

    yield preview
    loader.stop()


def pick(choice, text):
    choice.setCurrentText(text)
    choice.activated.emit(choice.currentIndex())


def test_words_as_x_and_a_label_against_the_rest(preview):
    cells = b"kind,a,wet,b\nrose,1,yes,7\niris,2,no,5\nlily,4,no,9\nrose,8,yes,2\n"
    dialog, wait = preview(cells)
    assert not dialog.positive.isVisible()
    pick(dialog.y_column, "kind")
    wait()
    assert "“Counts as 1”" in dialog.message.text() and dialog.positive.isVisible()
    pick(dialog.positive, "rose")
    wait()
    dialog.x_columns.item(2).setCheckState(Qt.CheckState.Checked)
    wait()
    data = read_table(cells, dialog.options).dataset()
    assert (data.x_names, data.y.tolist()) == (("a", "wet (1 = yes)"), [1, 0, 0, 1])
    pick(dialog.y_column, "b")
    wait()
    assert dialog.options.positive is None and not dialog.positive.isVisible()


def test_arrays_need_no_format_and_y_stays_with_its_file(preview, tmp_path):
    np.save(tmp_path / "x.npy", [[1, 5], [2, 3], [4, 9]])
    np.save(tmp_path / "y.npy", [7, 8, 6])
    dialog, wait = preview(tmp_path / "x.npy", y_from=tmp_path / "y.npy")
    assert not any(choice.isVisible() for choice in dialog.choices.values())
    dialog.x_columns.item(1).setCheckState(Qt.CheckState.Checked)
    wait()
    data = read_table(tmp_path / "x.npy", dialog.options).dataset()
    assert (data.x.tolist(), data.y.tolist()) == ([[1, 5], [2, 3], [4, 9]], [7, 8, 6])


@pytest.mark.parametrize("answer, rows", [("leave_out", 3), ("keep", 5)])
def test_it_asks_about_a_code_for_no_value(preview, answer, rows):
    cells = b"a,b\n1,3\n2,-999\n3,7\n4,-999\n5,11\n"
    dialog, wait = preview(cells)
    assert '"b" has -999 in 2 rows' in dialog.message.text() and "--" not in dialog.message.text()
    getattr(dialog, answer).click()
    wait()
    assert f"b against a · {rows} rows" in dialog.message.text() and not dialog.keep.isVisible()
    assert read_table(cells, dialog.options).dataset().rows == rows


def test_codes_can_be_typed_and_categories_ticked(preview, qtbot):
    cells = b"a,kind,b\n1,oak,3\n2,ash,0\n3,elm,7\n4,ash,9\n5,oak,11\n"
    dialog, wait = preview(cells)
    for text, said in (("nil", "must be numbers"), ("0", "1 left out for a missing-value code")):
        dialog.missing.clear()
        qtbot.keyClicks(dialog.missing, text)
        dialog.missing.editingFinished.emit()
        wait()
        assert said in dialog.message.text()
    dialog.x_columns.item(1).setCheckState(Qt.CheckState.Checked)
    wait()
    assert "b against a, kind (1 = elm), kind (1 = oak)" in dialog.message.text()


def test_arrays_with_other_names_are_picked_one_by_one(preview, tmp_path):
    np.savez(path := tmp_path / "a.npz", p=[1, 2, 4], q=[7, 8, 6], r=[5, 1, 2])
    dialog, wait = preview(path)
    dialog.x_columns.item(2).setCheckState(Qt.CheckState.Checked)
    wait()
    pick(dialog.y_column, "p")
    wait()
    data = read_table(path, dialog.options).dataset()
    assert (data.x.tolist(), data.y.tolist()) == ([[5], [1], [2]], [1, 2, 4])
