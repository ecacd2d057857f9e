"""One kind of plot, split into a panel for each compared run."""

from collections.abc import Hashable
from math import ceil

import numpy as np

from gdviz.i18n import _
from gdviz.plots import layout, legend
from gdviz.plots.axes import Frame
from gdviz.plots.catalogue import apply_limits, plot_class
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import MARGIN, TITLE, Heading, Plot, Style
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.view3d import Surface3DPlot
from gdviz.plots.text import wrapped
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.scene import Scene, focused, single_run_scene
from gdviz.session.view import SLOTS

# Pixels; in a narrower panel, a readout beside the title would run up to the next title.
NARROW = 330


class Surface3DPanel(Surface3DPlot):
    """The 3-D view of one run, on a mesh that has room for all the runs that share its surface."""

    all_runs: Scene

    def _build_mesh(self) -> None:
        own, self.shown = self.shown, self.all_runs
        super()._build_mesh()
        self.shown = own


class MapPanel(MapPlot):
    """The map of one run, in a frame that holds all the runs that share its surface."""

    all_runs: Scene
    least_filled = 0.8  # a panel has less room to spare

    @property
    def scene_to_frame(self) -> Scene:
        return self.all_runs


# The plots that need a subclass when they are one panel of several.
PANELS: dict[type[Plot], type[Plot]] = {Surface3DPlot: Surface3DPanel, MapPlot: MapPanel}


def panel_classes(name: str, scene: Scene) -> list[type[Plot]]:
    """The class that draws the named plot for each of the compared runs."""
    kinds = [plot_class(name, focused(scene, index)) for index in range(len(scene.runs))]
    return [PANELS.get(kind, kind) for kind in kinds]


def can_split_in_window(name: str, scene: Scene) -> bool:
    """Whether the window can split the named plot into a panel for each run.

    It cannot if a run lacks the plot, if each would need a sweep of its own, or if the plot itself
    compares the runs.
    """
    entry = CATALOGUE[name]
    applies = all(map(entry.applies, scene.study.experiments))
    return applies and not (scene.swept_by(name) or entry.compares_runs)


class SplitPanels:
    """A panel for each compared run. The panels share one legend, and their axes where they can."""

    def __init__(self, name: str, scene: Scene, style: Style, in_one_row: bool) -> None:
        self.name, self.in_one_row, self._style = name, in_one_row, style
        self.plots = [kind(name, style) for kind in panel_classes(name, scene)]
        self._arranged: Hashable = None
        self._scenes: list[Scene] = []
        self._keys: list[list[LegendEntry]] = []  # of each panel
        self._title: list[LegendEntry] = []
        self._places: list[Rect] = []
        self._columns = 1
        self._strip = Rect()  # for the legend

    def display(self, scene: Scene, area: Rect) -> bool:
        """Show the scene in this area, and return whether there is anything new to paint."""
        state = scene.tracks, scene.study.focus, scene.view, scene.balls, area
        if state == self._arranged:
            return self._show_moment(scene)
        self._arranged = state
        self._scenes = [self._complete(single_run_scene(scene, i)) for i in range(len(self.plots))]
        for index, plot in enumerate(self.plots):
            if isinstance(plot, Surface3DPanel | MapPanel):
                plot.all_runs = focused(scene, index)
        self._lay_out(area)
        self._show_moment(scene)
        self._share_axes()
        if (spare := self._spare_height()) > 20:  # titles and the legend stay by their plots
            self._lay_out(area.adjusted(0, spare / 2, 0, -spare / 2), self._columns)
            self._show_moment(scene)
        return True

    def _show_moment(self, scene: Scene) -> bool:
        """Move each panel to the scene's playhead, and return whether any of them changed."""
        panels = zip(self.plots, self._scenes, scene.tracks, self._places, strict=False)
        moved = [
            plot.display(own.at(scene.step_on(track)), place) for plot, own, track, place in panels
        ]
        return any(moved)

    def _spare_height(self) -> float:
        """The height that the rows of panels leave unused, in pixels."""
        rows = ceil(len(self.plots) / self._columns)
        return rows * min(p.spare_height if isinstance(p, Chart) else 0 for p in self.plots)

    def _complete(self, scene: Scene) -> Scene:
        """The scene with its own sweep and dropped balls worked out, if this is for a figure.

        A window cannot wait for them.
        """
        if self._style.medium != "screen":
            *_earlier, scene = scene.completed([self.name])
        return scene

    def _lay_out(self, area: Rect, columns: int = 0) -> None:
        """Place the panels and the legend. With no `columns`, their number is chosen here."""
        for plot, scene in zip(self.plots, self._scenes, strict=True):
            plot.shown = scene
        with np.errstate(all="ignore"), self._scenes[0].in_notation():
            self._keys = [plot.keys() for plot in self.plots]
            has_readouts = self._style.titled and any(plot.readout() for plot in self.plots)
        titles = {plot.title() for plot in self.plots}
        is_titled = len(titles) == 1 and self._style.titled
        self._title = [LegendEntry(titles.pop(), self._style.theme.ink)] if is_titled else []
        height = legend.lay_out(self._legend(self._keys), area.width - 2 * MARGIN)[1]
        above = area.adjusted(0, 0, 0, -height - 6)
        self._strip = Rect(area.left + MARGIN, above.bottom, area.width - 2 * MARGIN, height)
        count = len(self.plots)
        columns = columns or (count if self.in_one_row else layout.best_columns(above, count))
        self._columns = columns
        self._places = [place.rounded() for place in layout.grid(above, count, columns)]
        room = min(place.width for place in self._places) - 2 * MARGIN
        names = [wrapped(scene.track.label, room, TITLE, True) for scene in self._scenes]
        lines, is_below = max(map(len, names)), has_readouts and room < NARROW
        for plot, scene, keys in zip(self.plots, self._scenes, self._keys, strict=True):
            plot.heading = Heading(scene.track.label, lines, is_below, tuple(keys))
            apply_limits(plot, self.name, scene)

    def _legend(self, listed: list[list[LegendEntry]]) -> list[LegendEntry]:
        common = [k for k in self._keys[0] if k.sample and all(k in keys for keys in self._keys)]
        names = [scene.track.label for scene in self._scenes]
        return self._title + legend.joined(listed, names, common, self._style.theme)

    def _share_axes(self) -> None:
        """Widen each chart's frame to cover those of the panels with the same subject and axes."""
        # The other plots work out their own scales.
        if self.name in ("ray", "sweep", "coefficients"):
            return
        charts = [plot for plot in self.plots if isinstance(plot, Chart)]
        for chart in charts:
            related = [c for c in charts if self._subject(c.shown) == self._subject(chart.shown)]
            across = [c.own_frame for c in related if c.axis_kinds[0] == chart.axis_kinds[0]]
            up = [c.own_frame for c in related if c.axis_kinds[1] == chart.axis_kinds[1]]
            left, right = min(f.left for f in across), max(f.right for f in across)
            chart.share_frame(Frame(left, right, min(f.bottom for f in up), max(f.top for f in up)))

    def _subject(self, scene: Scene) -> Hashable:
        """A value that is equal for panels whose axes can be compared."""
        if self.name in ("data", *SLOTS["loss"]) and scene.objective.fit:
            return scene.problem.data_key
        return scene.problem.surface_key

    def draw_legend(self, canvas: Drawing) -> None:
        """Draw the shared legend. Call it after the panels, since it lists only what they drew."""
        panels = zip(self._keys, self.plots, strict=True)
        keys = self._legend([legend.present(own, plot.drawn) for own, plot in panels])
        if not all(plot.has_room for plot in self.plots):
            keys = [
                LegendEntry(
                    _("No room for these panels. Double-click to enlarge."), canvas.theme.bad
                )
            ]
        placed = legend.lay_out(keys, self._strip.width)[0]
        legend.draw(canvas, placed, self._strip.left, self._strip.top)
