"""A figure laid out for the page: the window's own plots in large type, a title and a legend."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from gdviz.errors import InputError
from gdviz.explain.maths import markup
from gdviz.i18n import _
from gdviz.plots import catalogue, layout, legend
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing, Medium, Recorder, Recording
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.panels import SplitPanels, align_tops
from gdviz.plots.plot import MARGIN, USUAL_SHAPE, Heading, Plot, Style
from gdviz.plots.shapes import Role
from gdviz.plots.text import wrapped
from gdviz.plots.theme import Theme
from gdviz.session.scene import Scene, is_split

# The area, in units of a 12-unit type size, that so many panels are laid out in. The smaller it is,
# the larger the type and lines come out.
AREAS = {1: 640 * 360, 2: 800 * 450, 3: 880 * 495, 4: 928 * 522}
LARGEST_AREA = 1024 * 576  # for more than four panels
SLIDE_SCALE = 1920 / 1024  # pixels to a unit; a picture larger than a slide may hold more panels
SMALLEST_PANEL = (185, 160)  # in units, and also in pixels
BORDER = 8
TITLE, TITLE_LINE = 19, 25  # the title's font size and line height


class Figure:
    """The named plots laid out on a page, for export.

    It is measured in layout units, which are scaled to the pixels of `size` when it is painted.
    """

    def __init__(
        self,
        scene: Scene,
        names: Sequence[str],
        size: tuple[float, float],
        theme: Theme,
        medium: Medium,
        caption: bool = False,
        transparent: bool = False,
        shrink: float = 1,
    ) -> None:
        """Lay the figure out.

        With `shrink` it is a preview: the same layout, in a smaller picture.
        """
        self.theme, self.medium, self.transparent = theme, medium, transparent
        self.size, self._full_size = (size[0] / shrink, size[1] / shrink), size
        self._names, self.title = names, markup.from_author(scene.view.title)
        self._columns = len(scene.runs) if is_split(scene) else 1
        self._caption = []
        if caption:
            self._caption = [LegendEntry(part, theme.muted) for part in scene.caption_parts]
        style = Style(theme, medium, titled=True)
        split_names = names if is_split(scene) else ()
        self._splits = [SplitPanels(name, scene, style, len(names) > 1) for name in split_names]
        self.plots = [plot for split in self._splits for plot in split.plots] or [
            _whole_plot(name, scene, style) for name in names
        ]
        has_other_axes = is_split(scene) and not scene.runs_share_axes(names[0])
        for plot in self.plots:
            plot.has_neighbours = len(names) > 1 or has_other_axes
        self._has_title_line = bool(self.title) and len(self.plots) > 1
        if self.title and not self._has_title_line:
            self.plots[0].heading = Heading(self.title, "figure title")
        self._run_keys = [] if self._splits else self._keys_of_runs(scene)
        with np.errstate(all="ignore"):
            self._shapes = [] if self._splits else [plot.wanted_shape() for plot in self.plots]
        self._is_settled = False
        scale = sqrt(size[0] * size[1] / AREAS.get(len(names) * self._columns, LARGEST_AREA))
        self._lay_out(scale)
        while self._is_crowded(1) and len(names) * self._columns > 4 and scale > SLIDE_SCALE:
            scale = max(0.95 * scale, SLIDE_SCALE)
            self._lay_out(scale)

    def _keys_of_runs(self, scene: Scene) -> list[LegendEntry]:
        keys = legend.run_keys(scene, self.theme)
        return [key for key in keys if any(plot.listed([key]) for plot in self.plots)]

    def _lay_out(self, scale: float) -> None:
        """Place the title, the panels and the footer, at so many pixels to a layout unit."""
        self._scale = scale
        self.page = Rect(0, 0, self._full_size[0] / scale, self._full_size[1] / scale)
        inner = self.page.adjusted(BORDER, BORDER, -BORDER, -BORDER / 2)
        self._text_width = inner.width - 2 * MARGIN
        self._title_lines = wrapped(self.title, self._text_width, TITLE, True)
        above = len(self._title_lines) * TITLE_LINE + 4 if self._has_title_line else 0
        below = self._lay_out_footer(self._run_keys)[1]
        self._grid = inner.adjusted(0, above, 0, -below - 3 if below else 0)
        if self._columns > 1:
            self._places = layout.stacked(self._grid, len(self._names))
        else:
            self._places = layout.places(self._shapes, self._grid)

    def _is_crowded(self, scale: float) -> bool:
        """Whether any panel, multiplied by this scale, is too small to read."""
        panels, count = self._places, self._columns
        if count > 1:
            row = self._places[0]
            columns = (
                count if len(self._names) > 1 else layout.best_columns(row, count, USUAL_SHAPE)
            )
            panels = layout.grid(row, count, columns)
        wide, high = SMALLEST_PANEL
        return any(p.width * scale < wide or p.height * scale < high for p in panels)

    def refuse_if_crowded(self, scene: Scene, allows_thumbnail: bool) -> None:
        """Raise an InputError if a plot has no room to be drawn, or to be read."""
        self.display(scene)
        is_too_small = not allows_thumbnail and self._is_crowded(min(self._scale, 1))
        if is_too_small or not all(plot.has_room for plot in self.plots):
            message = _(
                "{count} panels are too many to read at {width}x{height}. "
                "Choose fewer plots or runs, or a larger size."
            )
            width, height = map(round, self._full_size)
            raise InputError(message.format(count=len(self.plots), width=width, height=height))

    def refuse_impossible_limits(self, scene: Scene) -> None:
        """Raise an InputError if a logarithmic axis has been given a limit of 0 or less."""
        self.display(scene)
        if any(isinstance(plot, Chart) and plot.has_impossible_limits for plot in self.plots):
            message = _(
                "A logarithmic axis cannot reach 0. "
                "Give it limits above 0 or, for the loss, add log_loss=false."
            )
            raise InputError(message)

    def _lay_out_footer(self, runs: list[LegendEntry]) -> tuple[legend.Placed, float]:
        line_break = [LegendEntry("", self.theme.muted)] if runs and self._caption else []
        return legend.lay_out(runs + line_break + self._caption, self._text_width)

    def draw_surround(self, canvas: Drawing) -> None:
        """Draw the title and the legends.

        Call it after the plots are drawn, since legends list only what those drew.
        """
        for i, line in enumerate(self._title_lines if self._has_title_line else ()):
            x, y = self.page.centre.x, BORDER + (i + 0.5) * TITLE_LINE
            canvas.role("figure title").text(x, y, line, self.theme.ink, 0.5, TITLE, bold=True)
        for split in self._splits:
            split.draw_legend(canvas)
        drawn = {role for plot in self.plots for role in plot.drawn}
        placed = self._lay_out_footer(legend.present(self._run_keys, drawn))[0]
        legend.draw(canvas, placed, self._grid.left + MARGIN, self._grid.bottom + 2)

    def display(self, scene: Scene) -> None:
        """Give each plot the scene and its place on the page."""
        self._display_parts(scene)
        if not (self._is_settled or self._splits):
            self._is_settled = True
            self._drop_keys_of_named_runs(scene)
            if align_tops(self.plots):
                self._display_parts(scene)

    def _drop_keys_of_named_runs(self, scene: Scene) -> None:
        """Keep in the footer only the runs that no plot names beside their lines."""
        all_keys = self._run_keys
        wanted = self._unnamed(all_keys)
        while wanted != self._run_keys:  # the footer's height moves the plots, and so the names
            self._run_keys = wanted
            self._lay_out(self._scale)
            self._display_parts(scene)
            unnamed = self._unnamed(all_keys)
            wanted = [key for key in all_keys if key in wanted or key in unnamed]

    def _unnamed(self, keys: list[LegendEntry]) -> list[LegendEntry]:
        plots = [plot for plot in self.plots if keys and plot.has_room]
        roles = {shape.role for plot in plots for shape in plot.last_picture()[0]}
        return [key for key in keys if Role("run name", key.run) not in roles]

    def _display_parts(self, scene: Scene) -> None:
        parts: Sequence[SplitPanels | Plot] = self._splits or self.plots
        for part, place in zip(parts, self._places, strict=True):
            part.display(scene, place.rounded())

    def record(self, scene: Scene) -> list[Recording]:
        """Record each plot, and then the title and the legends around them."""
        self.display(scene)
        plots = [plot.record() for plot in self.plots]
        surround = Recorder(self.theme, self.page)
        self.draw_surround(surround)
        return [*plots, surround.recording]


def _whole_plot(name: str, scene: Scene, style: Style) -> Plot:
    """The named plot with all the runs in it, rather than split into panels."""
    plot = catalogue.plot_class(name, scene)(name, style)
    plot.shown = scene
    catalogue.apply_limits(plot, name, scene)
    return plot
