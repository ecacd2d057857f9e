"""The quiet line that offers back work which was never saved."""

from PySide6.QtWidgets import QWidget

from gdviz.app.panels.widgets import STRETCH, button, label, row
from gdviz.app.recovery import Recovery
from gdviz.i18n import _


class RecoveryLine(QWidget):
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
