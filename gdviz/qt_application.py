"""The QApplication that gdviz creates if the calling program has none."""

import sys
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QFileOpenEvent, QFont
from PySide6.QtWidgets import QApplication

# Fallbacks for the system's font. Without them, Qt falls back on any face, even one with serifs.
WINDOWS_FONTS = ("Segoe UI", "Arial", "DejaVu Sans", "Microsoft YaHei UI")


class Application(QApplication):
    """A QApplication with gdviz's name and defaults, which reports files that macOS opens."""

    # Carries the Path of a file opened in Finder, or dropped on the icon in the Dock.
    file_opened = Signal(object)

    def __init__(self, flags: list[str]) -> None:
        super().__init__(["gdviz", *flags])
        self.setApplicationName("gdviz")
        self.setDesktopFileName("gdviz")  # Wayland finds the icon by this name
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
