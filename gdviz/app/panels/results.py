"""The table that shows descent's values at the present step beside the exact answer."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.app.controller import Controller
from gdviz.app.widgets import as_tooltip, column, scrolling
from gdviz.explain import report, wording
from gdviz.i18n import _
from gdviz.plots.geometry import Rect
from gdviz.plots.shapes import TEXT
from gdviz.plots.text import shortened, width_of
from gdviz.plots.theme import Theme
from gdviz.render.qt import Canvas

LINE_HEIGHT = 19  # pixels
MAX_VISIBLE_LINES = 8  # a longer table scrolls
# The column of names takes at least this many pixels, and at most this fraction of the width.
MIN_NAMES_WIDTH = 30
MAX_NAMES_SHARE = 0.42
MAX_TOOLTIP_PARAMETERS = 30


class ResultsTable(QWidget):
    """The table of results. It paints its own text, since that changes with every frame.

    `rows` holds the cells, with the heading first. `area` is the scroll area to put in a layout.
    """

    def __init__(self, controller: Controller, theme: Theme) -> None:
        super().__init__()
        self._controller, self._theme = controller, theme
        self.rows: list[list[str]] = []
        self._shown: object = None
        self.setAccessibleName(_("Result"))
        self.area: QScrollArea = scrolling(column(self), _("Result"))
        controller.moved.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        scene = self._controller.scene
        wanted = scene.run, scene.step, scene.study.focus, scene.view.notation
        if wanted == self._shown:
            return
        self._shown = wanted
        with scene.in_notation():
            self.rows = report.results(scene.run, scene.step)
        if len(self.rows) > MAX_VISIBLE_LINES:
            # The parameters go last, so that the loss and the like do not scroll out of sight.
            end = 1 + scene.experiment.size * (2 if scene.problem.is_scaled else 1)
            self.rows = [self.rows[0], *self.rows[end:], *self.rows[1:end]]
        if self.minimumHeight() != len(self.rows) * LINE_HEIGHT:
            self.setFixedHeight(len(self.rows) * LINE_HEIGHT)
            self.area.setFixedHeight(min(len(self.rows), MAX_VISIBLE_LINES) * LINE_HEIGHT)
        self.setAccessibleDescription("\n".join(map("\t".join, self.rows)))
        self.update()

    def event(self, event: QEvent) -> bool:
        """Write the tooltip, which explains the rows' names, just before Qt shows it."""
        if event.type() == QEvent.Type.ToolTip:
            experiment = self._controller.scene.experiment
            with self._controller.scene.in_notation():
                names = zip(wording.symbols(experiment), experiment.names, strict=True)
            lines = [f"{symbol}: {name}" for symbol, name in list(names)[:MAX_TOOLTIP_PARAMETERS]]
            if experiment.held_rows:
                lines.append(_("held out: the loss on the rows kept out of training"))
            if experiment.has_classes:
                lines.append(
                    _("right: the share of training rows on their own side of the boundary")
                )
            self.setToolTip("".join(map(as_tooltip, lines)))
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, area = self._theme, event.rect()
        names_width = max(MIN_NAMES_WIDTH, *(width_of(row[0]) + 3 for row in self.rows))
        names_width = min(names_width, MAX_NAMES_SHARE * self.width())
        column_width = (self.width() - names_width - 2) / (len(self.rows[0]) - 1)
        descent = theme.runs[self._controller.scene.study.focus]
        with QPainter(self) as painter:
            canvas = Canvas(painter, theme, "screen", Rect(0, 0, self.width(), self.height()), {})
            for line in range(
                area.top() // LINE_HEIGHT, min(area.bottom() // LINE_HEIGHT + 1, len(self.rows))
            ):
                y, (name, *cells) = (line + 0.5) * LINE_HEIGHT, self.rows[line]
                # The columns of one category differ only at their ends.
                name = shortened(name, names_width, in_the_middle=True)
                canvas.text(0, y, name, theme.muted)
                for i, cell in enumerate(cells):
                    shade = theme.ink if line else descent if i == 0 else theme.muted
                    size = min(TEXT, int(TEXT * (column_width - 7) / (width_of(cell) or 1)))
                    canvas.text(
                        names_width + (i + 1) * column_width,
                        y,
                        cell,
                        shade,
                        1,
                        max(size, 6),
                        not line and not i,
                    )
