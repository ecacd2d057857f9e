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
from gdviz.plots.legend import Key
from gdviz.plots.plot import MARGIN, TITLE, Heading, Plot, Style
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.view3d import Surface3DPlot
from gdviz.plots.text import wrapped
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.scene import Scene, alone, focused
from gdviz.session.view import LIMITED, SLOTS

NARROW = 330  # a panel in which a readout beside the title would run up to the next title


class Surface3DPanel(Surface3DPlot):
    """One run, on ground that has room for all the runs that share its surface."""

    all_runs: Scene

    def _build_mesh(self) -> None:
        own, self.shown = self.shown, self.all_runs
        super()._build_mesh()
        self.shown = own


class MapPanel(MapPlot):
    """One run, in a frame that holds all the runs that share its surface."""

    all_runs: Scene
    least_filled = 0.8  # a panel has less room to spare

    @property
    def framed_for(self) -> Scene:
        return self.all_runs


PANELS: dict[type[Plot], type[Plot]] = {Surface3DPlot: Surface3DPanel, MapPlot: MapPanel}


def panel_classes(name: str, scene: Scene) -> list[type[Plot]]:
    kinds = [plot_class(name, focused(scene, index)) for index in range(len(scene.runs))]
    return [PANELS.get(kind, kind) for kind in kinds]


def can_split_at_once(name: str, scene: Scene) -> bool:
    """Not where a run lacks the plot, each would need a sweep of its own, or it is of them all."""
    entry = CATALOGUE[name]
    applies = all(map(entry.applies, scene.study.experiments))
    return applies and not (scene.swept_by(name) or entry.compares_runs)


class SplitPanels:
    """The panels share their axes where they can, and one legend."""

    def __init__(self, name: str, scene: Scene, style: Style, in_one_row: bool) -> None:
        self.name, self.in_one_row, self._style = name, in_one_row, style
        self.plots = [kind(name, style) for kind in panel_classes(name, scene)]
        self._arranged: Hashable = None
        self._scenes: list[Scene] = []
        self._keys: list[list[Key]] = []  # of each panel
        self._title: list[Key] = []
        self._places: list[Rect] = []
        self._columns = 1
        self._strip = Rect()  # for the legend

    def display(self, scene: Scene, area: Rect) -> bool:
        """Returns whether there is anything new to paint."""
        state = scene.tracks, scene.study.focus, scene.view, scene.balls, area
        if state == self._arranged:
            return self._show_moment(scene)
        self._arranged = state
        self._scenes = [self._complete(alone(scene, i)) for i in range(len(self.plots))]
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
        panels = zip(self.plots, self._scenes, scene.tracks, self._places, strict=False)
        moved = [
            plot.display(own.at(scene.step_on(track)), place) for plot, own, track, place in panels
        ]
        return any(moved)

    def _spare_height(self) -> float:
        rows = ceil(len(self.plots) / self._columns)
        return rows * min(p.spare_height if isinstance(p, Chart) else 0 for p in self.plots)

    def _complete(self, scene: Scene) -> Scene:
        """With its own sweep and dropped balls, which a window cannot wait for."""
        if self._style.medium != "screen":
            *_earlier, scene = scene.completed([self.name])
        return scene

    def _lay_out(self, area: Rect, columns: int = 0) -> None:
        for plot, scene in zip(self.plots, self._scenes, strict=True):
            plot.shown = scene
        with np.errstate(all="ignore"), self._scenes[0].in_notation():
            self._keys = [plot.keys() for plot in self.plots]
            has_readouts = self._style.titled and any(plot.readout() for plot in self.plots)
        titles = {plot.title() for plot in self.plots}
        is_titled = len(titles) == 1 and self._style.titled
        self._title = [Key(titles.pop(), self._style.theme.ink)] if is_titled else []
        height = legend.lay_out(self._legend(self._keys), area.width - 2 * MARGIN)[1]
        above = area.adjusted(0, 0, 0, -height - 6)
        self._strip = Rect(area.left + MARGIN, above.bottom, area.width - 2 * MARGIN, height)
        count = len(self.plots)
        columns = columns or (count if self.in_one_row else layout.best_columns(above, count))
        self._columns = columns
        self._places = [place.rounded() for place in layout.grid(above, count, columns)]
        room = min(place.width for place in self._places) - 2 * MARGIN
        names = [wrapped(scene.labels[0], room, TITLE, True) for scene in self._scenes]
        lines, is_below = max(map(len, names)), has_readouts and room < NARROW
        for plot, scene, keys in zip(self.plots, self._scenes, self._keys, strict=True):
            plot.heading = Heading(scene.labels[0], lines, is_below, tuple(keys))
            apply_limits(plot, self.name, scene)

    def _legend(self, listed: list[list[Key]]) -> list[Key]:
        common = [k for k in self._keys[0] if k.sample and all(k in keys for keys in self._keys)]
        names = [scene.labels[0] for scene in self._scenes]
        return self._title + legend.joined(listed, names, common, self._style.theme)

    def _share_axes(self) -> None:
        if self.name not in (*LIMITED, "surface3d"):  # the others work out their own scales
            return
        charts = [plot for plot in self.plots if isinstance(plot, Chart)]
        for chart in charts:
            kin = [c for c in charts if self._subject(c.shown) == self._subject(chart.shown)]
            across = [c.own_frame for c in kin if c.axis_kinds[0] == chart.axis_kinds[0]]
            up = [c.own_frame for c in kin if c.axis_kinds[1] == chart.axis_kinds[1]]
            left, right = min(f.left for f in across), max(f.right for f in across)
            chart.share_frame(Frame(left, right, min(f.bottom for f in up), max(f.top for f in up)))

    def _subject(self, scene: Scene) -> Hashable:
        if self.name in ("data", *SLOTS["loss"]) and scene.objective.fit:
            return scene.problem.data_key
        return scene.problem.surface_key

    def draw_legend(self, canvas: Drawing) -> None:
        """After the panels, since it lists only what they drew."""
        panels = zip(self._keys, self.plots, strict=True)
        keys = self._legend([legend.present(own, plot.drawn) for own, plot in panels])
        if not all(plot.has_room for plot in self.plots):
            keys = [Key(_("No room for these panels. Double-click to enlarge."), canvas.theme.bad)]
        placed = legend.lay_out(keys, self._strip.width)[0]
        legend.draw(canvas, placed, self._strip.left, self._strip.top)
