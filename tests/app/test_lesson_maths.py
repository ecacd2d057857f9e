"""Maths in the window's lesson panel."""

import subprocess
import sys

from PySide6.QtWidgets import QLabel

from gdviz.app.maths_label import MathsLabel
from gdviz.explain.maths import markup
from tests.explain.maths_lesson import maths_lesson
from tests.support import settle


def formulas_in(panel):
    labels = [label for label in panel.findChildren(MathsLabel) if label.isVisible()]
    pieces = (piece for label in labels for piece in markup.split(label.marked))
    return {piece.latex for piece in pieces if isinstance(piece, markup.Maths)}


def test_every_text_of_a_step_is_typeset_but_not_its_code(qtbot, show, tmp_path):
    window = show(lesson=maths_lesson(tmp_path))
    panel = window.workspace.side
    panel.question.choices[0].click()
    panel.task.solve.click()
    settle(qtbot, window)
    expected = {r"\eta = 0.125", r"\frac{2}{\lambda_{max}}", "b_1"}
    assert formulas_in(panel) == expected | {f"a_{n}" for n in range(1, 10)}
    texts = [label.text() for label in panel.findChildren(QLabel)]
    assert (
        r"<b>Keep</b> η = 0.125 below 2/(λ_max), for $5 and $\nonsense$." + "\n\nThen a₃." in texts
    )
    assert 'cost = "$a_0$"' in texts and not any(map(markup.has_maths, texts))
    assert [each.accessibleName() for each in panel.question.choices] == ["a₆  ✗", "Not a₇  ✓"]
    panel.next.click()
    settle(qtbot, window)
    assert formulas_in(window.workspace.side) == {"a_1", "b_2"}


def test_a_lesson_without_maths_and_the_menu_do_not_load_the_typesetter(tmp_path):
    text = 'title = "T"\n[[steps]]\ntitle = "One"\ntext = "It costs ${loss}."\nplots = ["loss"]'
    script = """
import sys, gdviz
window = gdviz.show(block=False, lesson=sys.argv[1])
window.wait()
next(a.menu() for a in window.menuBar().actions() if a.text() == "&Lessons").aboutToShow.emit()
window.shut_down()
assert "ziamath" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", script, maths_lesson(tmp_path, text)], check=True, timeout=120
    )
