"""What a newcomer is offered, and how the window explains its words."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QToolTip

from gdviz.app.panels.notices import Invitation
from gdviz.explain.glossary import meanings
from tests.support import control, settle


def invitation(window):
    return window.workspace.findChild(Invitation)


def test_a_quiet_line_leads_to_the_first_lesson_and_then_goes(qtbot, show):
    window = show()
    assert invitation(window).isVisible() and not window.findChildren(QDialog)
    qtbot.mouseClick(invitation(window).accept, Qt.LeftButton)
    window.wait()
    assert str(window.parts.tutor.lesson.title).startswith("Following")
    window.parts.tutor.leave()
    assert not invitation(window)


def test_declined_it_stays_away(qtbot, show):
    window = show()
    qtbot.mouseClick(invitation(window).decline, Qt.LeftButton)
    assert not invitation(window).isVisible() and not invitation(show())


def test_terms_are_whole_words_in_the_order_of_the_text():
    first, second = meanings("Epochs accelerate nothing, at a condition number of 9.")
    assert first.startswith("An epoch") and second.startswith("The condition number")


@pytest.mark.parametrize("name, words", [("epochs", "one pass"), ("batch_size", "group of rows")])
def test_a_click_on_a_controls_name_explains_it(qtbot, show, name, words):
    qtbot.mouseClick(control(show(), name).label, Qt.LeftButton)
    assert words in QToolTip.text()


def test_the_verdict_and_the_result_explain_their_own_terms(qtbot, show):
    window = show(([100, 101, 103], [1, 2, 4]), scaling="none", lr=1e-5, epochs=50)
    settle(qtbot, window)
    verdict = window.workspace.verdict
    assert "condition number" in verdict.text.text()
    verdict.terms.click()
    assert "steepest curvature" in QToolTip.text() and "saddle" not in QToolTip.text()
    assert verdict.text.toolTip() == QToolTip.text()
    window.workspace.side.terms.click()
    assert "R² is the share" in QToolTip.text()


def test_type_a_formula_focuses_the_field_and_keeps_what_was_typed(qtbot, show):
    from gdviz.app.panels.subject import SubjectPanel

    window = show()
    panel = window.findChild(SubjectPanel)

    def pick():
        panel.choice.setFocus()
        panel.choice.setCurrentIndex(panel.choice.findText("f: Type a formula…"))
        panel.choice.activated.emit(panel.choice.currentIndex())
        window.wait()

    pick()
    qtbot.keyClicks(window.focusWidget(), "x^4")
    qtbot.keyClick(window.focusWidget(), Qt.Key_Return)
    window.wait()
    assert window.run.settings.function == "x^4"
    pick()
    assert window.focusWidget() is panel.formula and panel.formula.selectedText() == "x^4"
