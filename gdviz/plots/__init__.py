"""Views that draw the scene they are given, for the window and for exports alike."""

from gdviz.qt import import_pyqtgraph

import_pyqtgraph()
