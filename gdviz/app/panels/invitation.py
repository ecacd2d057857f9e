"""The quiet line that invites a newcomer to the first lesson."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from gdviz.app.panels.widgets import STRETCH, column, explain, label, row, tool
from gdviz.app.preferences import Preferences
from gdviz.i18n import _

ANSWERED = "invitation answered"


def is_invited(preferences: Preferences) -> bool:
    """Until the user declines, or opens any lesson."""
    return preferences.value(ANSWERED, False, bool) is not True


def end_invitation(preferences: Preferences) -> None:
    preferences.setValue(ANSWERED, True)


class Invitation(QWidget):
    def __init__(self, first_lesson: QAction, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.accept = tool(first_lesson.text(), lambda _on: first_lesson.trigger())
        self.accept.setObjectName("fold")
        self.decline = tool("×", self._decline)
        explain(self.decline, _("Do not show this again"))
        question = label(_("New to gradient descent?"), "note")
        question.setIndent(8)
        self.setLayout(column(row(question, STRETCH, self.decline), self.accept, spacing=0))

    def _decline(self, _checked: bool) -> None:
        end_invitation(self._preferences)
        self.hide()
