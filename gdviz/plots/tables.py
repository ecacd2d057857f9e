"""Plots that are tables: the worked step, the normal equation and the compared runs."""

from collections.abc import Hashable
from dataclasses import replace
from math import floor

import numpy as np

from gdviz.explain import notation, worked_step
from gdviz.explain.maths import latex
from gdviz.explain.update import Update
from gdviz.explain.worked_normal_equation import work_normal_equation
from gdviz.explain.worked_tables import WorkedTable, remark, worked_number
from gdviz.i18n import _
from gdviz.plots import legend
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import Plot
from gdviz.plots.text import height_of, width_of, wrapped
from gdviz.plots.theme import SHAPES

SIZE = 13  # tables are measured in this type, and scaled as a whole
LINE = 17.5  # the height of a row
GAP = 6  # between tables
LARGEST_SCALE = 1.9  # the largest scale, as a multiple of SIZE
# The alignment for each letter of `WorkedTable.columns`.
ALIGN = {"l": 0.0, "c": 0.5, "r": 1.0, "m": 0.0, "f": 0.0}

SIZES = np.arange(17, 6.5, -0.5).tolist()  # the font sizes that the table of compared runs tries
# These are multiples of the type's size.
LINE_SPACING, ROW_GAP, COLUMN_GAP, SHORTEST_LABEL = 1.3, 0.55, 1.3, 9


def _padding(table: WorkedTable) -> float:
    """The space between a table's columns, before scaling."""
    if table.brackets or table.has_formulas_side_by_side:
        return 18
    return 12 if table.ruled else 6


def _typeset(table: WorkedTable) -> WorkedTable:
    """The table with its formulas marked as maths. Numbers change at every step, and stay plain."""
    rows = table.rows
    if table.columns[0] == "f":
        rows = [[latex.symbols(first), *rest] for first, *rest in rows]
    if table.has_formula_headings:
        rows = [[rows[0][0], *map(latex.symbols, rows[0][1:])], *rows[1:]]
    return replace(table, rows=rows)


def _row_heights(table: WorkedTable) -> list[float]:
    """The height of each row before scaling. A tall formula takes more than a line."""
    return [max(LINE, height_of(row[0], SIZE) + 1) for row in table.rows]


def _widest(tables: list[WorkedTable], widths: list[np.ndarray]) -> float:
    """The width of the widest table, given the widths of each one's columns."""
    return max(float(w.sum()) + _padding(t) * len(w) for t, w in zip(tables, widths, strict=True))


class WorkedPlot(Plot):
    """The base class of plots that show a worked calculation as a stack of tables."""

    _shape: Hashable = None
    _widths: list[np.ndarray]

    def draw_tables(self, canvas: Drawing, tables: list[WorkedTable]) -> None:
        """Draw the tables one below another, in the largest font that fits."""
        widths = self._column_widths(tables)
        wide = _widest(tables, widths)
        tall = sum(sum(_row_heights(table)) + GAP for table in tables)
        is_in_window = self.style.medium == "screen" and not self.style.titled
        scale = min(
            self.body.width / wide,
            self.body.height / tall,
            1.25 if is_in_window and self.body.height < 400 else LARGEST_SCALE,
        )
        # A few sizes only, since each has its own glyphs to render.
        size, top = max(floor(scale * SIZE * 2), 1) / 2, self.body.top
        tables_canvas = canvas.role("sheet", self.shown.study.focus)
        for table, columns in zip(tables, widths, strict=True):
            self._draw_table(tables_canvas, table, columns, top, size)
            top += (sum(_row_heights(table)) + GAP) * size / SIZE

    def _column_widths(self, tables: list[WorkedTable]) -> list[np.ndarray]:
        """The widths of each table's columns.

        On the screen they only ever widen during a run, so that playing it does not shake them.
        """
        widths = [
            np.array([
                max(width_of(cell, SIZE, kind.isupper()) for cell in column)
                for kind, column in zip(table.columns, zip(*table.rows, strict=True), strict=True)
            ])
            for table in tables
        ]  # fmt: skip
        shape = self.shown.run, self.shown.pair, tuple(table.columns for table in tables)
        if shape == self._shape and self.style.medium == "screen":
            widths = [np.maximum(new, old) for new, old in zip(widths, self._widths, strict=True)]
        self._shape, self._widths = shape, widths
        return widths

    def _draw_table(
        self, canvas: Drawing, table: WorkedTable, widths: np.ndarray, top: float, size: float
    ) -> None:
        theme, scale = self.theme, size / SIZE
        widths, padding = widths * scale, _padding(table) * scale
        tops = (top + scale * np.cumsum([0, *_row_heights(table)])).tolist()
        indent = 7 * scale if table.brackets else 0
        lefts = np.cumsum([self.body.left + indent, *(widths + padding)]).tolist()
        result = theme.runs[self.shown.study.focus]
        for line, row in enumerate(table.rows):
            y, heading = (tops[line] + tops[line + 1]) / 2, table.ruled and not line
            for cell, kind, left, width in zip(
                row, table.columns, lefts, widths.tolist(), strict=False
            ):
                strong = kind.isupper() and not heading
                shade = theme.muted if heading or kind == "m" else theme.ink
                shade = result if strong and table.columns[0] in "lf" and not table.ruled else shade
                align = ALIGN[kind.lower()]
                canvas.text(left + align * width, y, cell, shade, align, size, strong)
        bottom = tops[-1]
        if table.ruled:
            for y in (tops[1], tops[-2]):
                rule = np.array([[lefts[0], y], [lefts[-1] - padding, y]])
                canvas.line(rule, theme.rule, 0.8 * scale)
        for first, last in table.brackets:
            left, right = lefts[first] - 6 * scale, lefts[last] + widths[last] + 6 * scale
            for x, inward in ((left, 4 * scale), (right, -4 * scale)):
                bracket = [[x + inward, top], [x, top], [x, bottom], [x + inward, bottom]]
                canvas.line(np.array(bracket), theme.ink, 1.1 * scale)


class StepPlot(WorkedPlot):
    """The arithmetic of the step at the playhead."""

    _shows_batch = True

    def title(self) -> str:
        return _("This step")

    @property
    def _lacks_rows(self) -> bool:
        """Whether the objective is a fit to data that has no rows yet."""
        fit = self.shown.objective.fit
        return fit is not None and not fit.data.rows

    def arrange(self) -> None:
        """Work out how many lines there is room for.

        The width sets the font size, and the font size sets the number of lines.
        """
        if self.style.titled and self.style.medium == "screen":
            self._arrange_for_presenting()
            return
        wide = 500.0
        if self.shown.run.steps and not self._lacks_rows:
            worked = worked_step.work_step(Update(self.shown.run, 0), self.shown.pair, 14)
            tables = list(map(_typeset, worked))
            wide = max(wide, 1.1 * _widest(tables, self._column_widths(tables)))
        scale = min(self.body.width / wide, max(1, self.body.height / 380))
        self._most_lines = int(self.body.height / LINE / scale) - 1

    def _arrange_for_presenting(self) -> None:
        """Arrange for an audience.

        The batch's rows give way to a font that can be read from the back.
        """
        self._most_lines, self._shows_batch = 0, True
        if not self.shown.run.steps or self._lacks_rows:
            return
        first = Update(self.shown.run, 0)
        tables = self._tables_for(first)
        height = LINE * (sum(len(table.rows) + 0.4 for table in tables) + 1)
        self._shows_batch = min(self._scale_across(tables), self.body.height / height) >= 1
        scale = min(self._scale_across(self._tables_for(first)), LARGEST_SCALE)
        self._most_lines = int(self.body.height / LINE / scale) - 2

    def _scale_across(self, tables: list[WorkedTable]) -> float:
        """The scale at which the widest table fills the plot's width."""
        return self.body.width / _widest(tables, self._column_widths(tables))

    def _tables_for(self, update: Update) -> list[WorkedTable]:
        """The tables that work through this update."""
        tables = worked_step.work_step(update, self.shown.pair, self._most_lines)
        if self.shown.objective.fit and not self._shows_batch:
            tables.remove(next(table for table in tables if table.ruled))
        return list(map(_typeset, tables))

    def draw_moment(self, canvas: Drawing) -> None:
        update = self.shown.update
        if update is None or self._lacks_rows:
            self.draw_tables(canvas, [remark(_("There is no step to show."))])
            return
        heading = notation.respell(_("Step {step:,} → {next:,}, at rate η = {rate}")).format(
            step=update.step, next=update.step + 1, rate=worked_number(update.rate)
        )
        if fit := self.shown.objective.fit:
            rows = _("on {count:,} of {rows:,} rows")
            heading += ", " + rows.format(count=update.count, rows=fit.data.rows)
        self.draw_tables(canvas, [remark(heading), *self._tables_for(update)])


class NormalEquationPlot(WorkedPlot):
    """The normal equation, worked through with the run's data."""

    def title(self) -> str:
        return _("Normal equation")

    def keys(self) -> list[LegendEntry]:
        if not self.shown.problem.is_scaled:
            return []
        return [LegendEntry(_("in the data's own units"), self.theme.muted)]

    def draw_moment(self, canvas: Drawing) -> None:
        self.draw_tables(canvas, work_normal_equation(self.shown.run, self.shown.step))


class TablePlot(Plot):
    """The table of compared runs, with a row for each."""

    def title(self) -> str:
        return _("Compared runs")

    def arrange(self) -> None:
        """Find the largest font in which the table fits. Labels and headings may be wrapped."""
        heading, *rows = self.shown.comparison_table
        self._runs = [index for index in range(len(rows)) if index not in self.hidden.runs]
        table = [heading, *(rows[index] for index in self._runs)]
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
        """The height of each row."""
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
        for index, (cells, height) in zip(self._runs, rows, strict=True):
            key = legend.LegendEntry("", theme.runs[index], f"line+{SHAPES[index]}")
            legend.draw_sample(canvas.role("sheet"), self.body.left, top + height / 2, key)
            self._draw_row(canvas.role("sheet"), cells, lefts, top + height / 2, theme.ink)
            top += height

    def _draw_row(
        self, canvas: Drawing, cells: list[list[str]], lefts: list[float], y: float, shade: str
    ) -> None:
        """Draw one row. The label and the status are aligned left, and the numbers right."""
        for column, lines in enumerate(cells):
            align = 0 if column < 2 else 1
            x = lefts[column] + align * self._widths[column]
            for number, line in enumerate(lines):
                shift = (number - (len(lines) - 1) / 2) * LINE_SPACING * self._size
                canvas.text(x, y + shift, line, shade, align, self._size)
