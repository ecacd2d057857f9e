"""Presenter mode's controls, in one row so that the plots get the screen's whole width."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from gdviz.app.controller import Controller
from gdviz.app.panels.control import Control
from gdviz.app.panels.controls import MAIN, Controls
from gdviz.app.panels.widgets import row
from gdviz.plots.theme import Theme


class PresenterBar(QWidget):
    def __init__(self, controller: Controller, theme: Theme, scale: float) -> None:
        super().__init__()
        layout = row(spacing=round(14 * scale))
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        column = Controls(list(MAIN), controller, theme, scale)
        for control in column.findChildren(Control):
            layout.addWidget(control, 3 if control.name == "lr" else 2, Qt.AlignmentFlag.AlignTop)
            control.refresh()
