"""Two small notices: one invites a newcomer to a lesson, and one offers back unsaved work."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from gdviz.app.preferences import Preferences
from gdviz.app.recovery import Recovery
from gdviz.app.widgets import STRETCH, button, column, label, row, set_help, tool_button
from gdviz.i18n import _

# The key in the preferences that records that the invitation is over.
ANSWERED = "invitation answered"


def is_invited(preferences: Preferences) -> bool:
    """Whether to show the invitation: true until the user declines it or opens any lesson."""
    return preferences.value(ANSWERED, False, bool) is not True


def end_invitation(preferences: Preferences) -> None:
    preferences.setValue(ANSWERED, True)


class Invitation(QWidget):
    """Invites a newcomer to start the first lesson, with a button to decline for good."""

    def __init__(self, first_lesson: QAction, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.accept = tool_button(first_lesson.text(), lambda _on: first_lesson.trigger())
        self.accept.setObjectName("fold")
        self.decline = tool_button("×", self._decline)
        set_help(self.decline, _("Do not show this again"))
        question = label(_("New to gradient descent?"), "note")
        question.setIndent(8)
        self.setLayout(column(row(question, STRETCH, self.decline), self.accept, spacing=0))

    def _decline(self, _checked: bool) -> None:
        end_invitation(self._preferences)
        self.hide()


class RecoveryLine(QWidget):
    """Offers to restore or discard the unsaved work that an earlier window left behind."""

    def __init__(self, parent: QWidget, recovery: Recovery) -> None:
        super().__init__(parent)
        self._recovery = recovery
        self.text = label(role="note")
        self.restore = button(_("Restore it"), recovery.restore)
        self.discard = button(_("Discard it"), recovery.discard)
        self.setLayout(row(self.text, self.restore, self.discard, STRETCH))
        recovery.offer_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        backup = self._recovery.offered
        when = backup.written_at if backup else None
        self.setVisible(when is not None)
        if when:
            text = _("Unsaved work from {time} was kept.")
            self.text.setText(text.format(time=f"{when:%Y-%m-%d %H:%M}"))
