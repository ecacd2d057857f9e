"""Views that draw the scene they are given, for the window and for exports alike."""

import PySide6.QtCore  # noqa: F401 - before pyqtgraph, which would otherwise prefer PyQt6
