"""Lets the smoke test see a built program's window, in the same way on every system."""

import json
from pathlib import Path

from PySide6.QtCore import QMetaObject, QObject, Qt, QTimer, Slot
from PySide6.QtWidgets import QApplication, QLabel, QMainWindow

SETTLING_MS = 1500  # the window loads its icon a little after it opens


class Witness(QObject):
    """Saves a picture of the window, and beside it what is on show as JSON, then closes it."""

    def __init__(self, picture: Path) -> None:
        super().__init__()
        self.picture = picture
        # There is no application yet. A queued call waits until its event loop runs.
        QMetaObject.invokeMethod(self, "begin", Qt.ConnectionType.QueuedConnection)

    @Slot()
    def begin(self) -> None:
        QTimer.singleShot(SETTLING_MS, self, self.record)

    def record(self) -> None:
        shown = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
        window = next(widget for widget in shown if isinstance(widget, QMainWindow))
        window.wait()
        window.grab().save(str(self.picture))
        seen = {
            "platform": QApplication.platformName(),
            "title": window.windowTitle(),
            "has_icon": not window.windowIcon().pixmap(32).isNull(),
            "labels": [label.text() for label in window.findChildren(QLabel)],
            "windows": sum(widget.isVisible() for widget in QApplication.topLevelWidgets()),
        }
        self.picture.with_suffix(".json").write_text(json.dumps(seen), encoding="utf-8")
        QApplication.closeAllWindows()
