"""The Qt application that gdviz makes where its caller has none."""

import sys
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFileOpenEvent, QFont
from PySide6.QtWidgets import QApplication

# After the system's own. Left to itself, Qt falls back on any face, such as one with serifs.
WINDOWS_FONTS = ("Segoe UI", "Arial", "DejaVu Sans", "Microsoft YaHei UI")


class Application(QApplication):
    file_opened = Signal(object)  # in Finder, or by a drop on the icon in the Dock

    def __init__(self, flags: list[str]) -> None:
        super().__init__(["gdviz", *flags])
        self.setApplicationName("gdviz")
        self.setDesktopFileName("gdviz")  # by which Wayland finds the icon
        # By default, macOS lets Tab stop only at fields and lists.
        self.styleHints().setTabFocusBehavior(Qt.TabFocusBehavior.TabFocusAllControls)
        if sys.platform == "win32":
            QFont.insertSubstitutions(self.font().family(), list(WINDOWS_FONTS))

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        # macOS also sends the files that the command line names, a Python script among them.
        named = {Path(argument).resolve() for argument in sys.orig_argv}
        if event.file() and Path(event.file()).resolve() not in named:
            self.file_opened.emit(Path(event.file()))
        return True
