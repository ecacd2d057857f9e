"""The window's contents in each of its three arrangements: at the desk, in a lesson, presenting."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from gdviz.app.panels.controls import MAIN, Controls
from gdviz.app.panels.plot_grid import PlotGrid
from gdviz.app.panels.run_bar import RunBar
from gdviz.app.panels.sidebar import Sidebar
from gdviz.app.panels.transport import Transport
from gdviz.app.panels.verdict import Verdict
from gdviz.app.panels.widgets import STRETCH, column, row
from gdviz.i18n import _
from gdviz.plots.plot import Style
from gdviz.plots.theme import Theme
from gdviz.teaching.view import SLOTS

if TYPE_CHECKING:
    from gdviz.app.window import MainWindow


class Workspace(QWidget):
    """It holds no state of its own, so a new theme, language or arrangement just builds another."""

    def __init__(self, window: "MainWindow", theme: Theme, scale: float) -> None:
        super().__init__(window)
        controller, playback, step = window.controller, window.playback, window.tutor.step
        slots = (
            [slot for slot, names in SLOTS.items() if set(names) & set(step.plots)]
            if step
            else window.panels
        )
        self.side = _side_panel(window, theme, scale)
        style = Style(theme, titled=window.presenting)
        self.board = PlotGrid(controller, playback, style, scale, slots)
        for card in self.board.cards.values():
            card.extra_actions = [
                (_("Copy this plot"), window.exporting.copy),
                (_("Save this plot as PNG…"), window.exporting.screenshot),
            ]
        self.runs = RunBar(controller, theme, scale)
        self.verdict = Verdict(controller, playback, theme, scale, helpful=not (step and step.task))
        self.transport = Transport(controller, playback, window.commands, theme, scale)
        main = column(self.board, self.runs, self.verdict, self.transport, spacing=5)
        main.setStretch(0, 1)
        layout = row(self.side, main, spacing=round(8 * scale), margin=8)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.runs.refresh()
        if step and "diagnosis" not in step.controls:
            self.verdict.only_complain()


def _side_panel(window: "MainWindow", theme: Theme, scale: float) -> QWidget:
    if window.tutor.step:
        from gdviz.app.panels.lesson_panel import LessonPanel

        return LessonPanel(window, theme, scale)
    if not window.presenting:
        return Sidebar(window.controller, window.documents, window.commands, theme, window.memory)
    panel = QWidget()
    panel.setLayout(column(Controls(list(MAIN), window.controller, theme, scale), STRETCH))
    panel.setFixedWidth(round(196 * scale))
    return panel
