"""Views that draw the scene they are given, for the window and for exports alike."""

import PySide6  # noqa: F401 - pyqtgraph takes the binding that is imported, or else prefers PyQt6
