"""The table of compared runs: how each ended, when it arrived and at what cost."""

import numpy as np

from gdviz.i18n import _
from gdviz.plots import legend
from gdviz.plots.drawing import Drawing
from gdviz.plots.plot import Plot
from gdviz.plots.text import width_of, wrapped
from gdviz.plots.theme import SHAPES

SIZES = np.arange(17, 6.5, -0.5).tolist()  # of type, from which the largest that fits is taken
# These are multiples of the type's size.
LINE_SPACING, ROW_GAP, COLUMN_GAP, SHORTEST_LABEL = 1.3, 0.55, 1.3, 9


class TablePlot(Plot):
    def title(self) -> str:
        return _("Compared runs")

    def arrange(self) -> None:
        """Finds the largest type in which the table fits. Labels and headings may take several lines."""
        table = self.shown.comparison_table
        for size in SIZES:
            self._size = size
            self._cells, self._widths = self._wrapped(table)
            gaps = COLUMN_GAP * size * (len(self._widths) - 1)
            is_narrow = legend.SAMPLE_WIDTH + sum(self._widths) + gaps <= self.body.width
            is_whole = not any(line.endswith("…") for row in self._cells for line in row[0])
            if is_narrow and is_whole and sum(self._heights) <= self.body.height:
                break

    def _wrapped(self, table: list[list[str]]) -> tuple[list[list[list[str]]], list[float]]:
        """The lines of each cell, and the width of each column."""
        size = self._size
        _labels, *columns = zip(*table, strict=True)
        widths = [
            max(width_of(text, size) for text in (*heading.split(), *cells))
            for heading, *cells in columns
        ]
        taken = legend.SAMPLE_WIDTH + sum(widths) + COLUMN_GAP * size * len(widths)
        rooms = [max(self.body.width - taken, SHORTEST_LABEL * size), *widths]
        cells = [
            [wrapped(text, room, size) for text, room in zip(row, rooms, strict=True)]
            for row in table
        ]
        return cells, [max(width_of(line, size) for row in cells for line in row[0]), *widths]

    @property
    def _heights(self) -> list[float]:
        return [self._size * (LINE_SPACING * max(map(len, row)) + ROW_GAP) for row in self._cells]

    def draw_moment(self, canvas: Drawing) -> None:
        theme, top = self.theme, self.body.top
        first = self.body.left + legend.SAMPLE_WIDTH
        spare = (self.body.right - first - sum(self._widths)) / (len(self._widths) - 1)
        gap = min(spare, 3 * COLUMN_GAP * self._size)
        lefts = np.cumsum([first, *(width + gap for width in self._widths)]).tolist()
        heading, *rows = zip(self._cells, self._heights, strict=True)
        self._draw_row(canvas.role("sheet"), heading[0], lefts, top + heading[1] / 2, theme.muted)
        top += heading[1]
        rule = np.array([[self.body.left, top], [lefts[-1] - gap, top]])
        canvas.role("sheet").line(rule, theme.rule, 1)
        for index, (cells, height) in enumerate(rows):
            key = legend.Key("", theme.runs[index], f"line+{SHAPES[index]}")
            legend.draw_sample(canvas.role("sheet"), self.body.left, top + height / 2, key)
            self._draw_row(canvas.role("sheet"), cells, lefts, top + height / 2, theme.ink)
            top += height

    def _draw_row(
        self, canvas: Drawing, cells: list[list[str]], lefts: list[float], y: float, shade: str
    ) -> None:
        """The label and the status line up on the left, and the numbers on the right."""
        for column, lines in enumerate(cells):
            align = 0 if column < 2 else 1
            x = lefts[column] + align * self._widths[column]
            for number, line in enumerate(lines):
                shift = (number - (len(lines) - 1) / 2) * LINE_SPACING * self._size
                canvas.text(x, y + shift, line, shade, align, self._size)
