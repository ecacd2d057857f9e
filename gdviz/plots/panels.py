"""One kind of plot, split into a panel for each compared run."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from gdviz.i18n import _
from gdviz.plots import layout, legend
from gdviz.plots.axes import Frame
from gdviz.plots.catalogue import apply_limits, plot_class
from gdviz.plots.chart import BARE_AXIS_ROOM, X_AXIS_ROOM, Chart, SharedAxes
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.plot import MARGIN, TITLE, Heading, Plot, Style
from gdviz.plots.surface.map import MapPlot
from gdviz.plots.surface.view3d import Surface3DPlot
from gdviz.plots.text import wrapped
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.layers import HiddenLayers
from gdviz.session.scene import Scene, focused, single_run_scene
from gdviz.session.view import SLOTS

# Pixels; in a narrower panel, a readout beside the title would run up to the next title.
NARROW = 330
# Panels of different subjects share an axis only if each still fills this share of it.
LEAST_SHARE = 0.3
MOST_ATTEMPTS = 4  # at a layout in which the panels' axes agree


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


def align_tops(plots: Sequence[Plot]) -> bool:
    """Pad the headings of plots that stand side by side, so that they all start at one height.

    Returns whether any has changed, and so has to be displayed again.
    """
    tops = [plot.body.top - plot.heading.padding for plot in plots]
    before = [plot.heading for plot in plots]
    for plot, top in zip(plots, tops, strict=True):
        beside = [
            t for other, t in zip(plots, tops, strict=True) if other.area.top == plot.area.top
        ]
        plot.heading = replace(plot.heading, padding=max(beside) - top)
    return before != [plot.heading for plot in plots]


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
        self._shared_axes, self._y_axis_room = SharedAxes(), 0.0
        self._strip = Rect()  # for the legend

    def display(self, scene: Scene, area: Rect) -> bool:
        """Show the scene in this area, and return whether there is anything new to paint."""
        state = (
            scene.tracks,
            scene.study.focus,
            scene.view,
            scene.balls,
            area,
            self.plots[0].is_dragged,
        )
        if state == self._arranged:
            return self._show_moment(scene)
        self._arranged = state
        self._scenes = [self._complete(single_run_scene(scene, i)) for i in range(len(self.plots))]
        for index, plot in enumerate(self.plots):
            if isinstance(plot, Surface3DPanel | MapPanel):
                plot.all_runs = focused(scene, index)
        # The ticks' widths and the panels' sizes depend on each other, so they take turns.
        for _attempt in range(MOST_ATTEMPTS):
            self._arrange(scene, area)
            if not self._share_axes():
                return True
        self._shared_axes = SharedAxes()
        self._arrange(scene, area)
        return True

    def _arrange(self, scene: Scene, area: Rect) -> None:
        self._lay_out(area)
        self._show_moment(scene)
        self._share_frames()
        if align_tops(self.plots):
            self._show_moment(scene)
        if (spare := self._spare_height()) > 20:  # titles and the legend stay by their plots
            self._lay_out(area.adjusted(0, spare / 2, 0, -spare / 2), self._columns)
            self._show_moment(scene)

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
            apply_limits(plot, self.name, scene)
        hidden, is_titled = self.plots[0].hidden, self._style.titled
        with np.errstate(all="ignore"), self._scenes[0].in_notation():
            for plot in self.plots:
                plot.heading = replace(plot.heading, shares_legend=True)
            self._keys = [plot.listed(plot.all_keys()) for plot in self.plots]
            has_readouts = is_titled and any(plot.readout() for plot in self.plots)
            titles = {plot.title() for plot in self.plots}
            shape = float(np.median([plot.wanted_shape() for plot in self.plots]))
        has_title = len(titles) == 1 and is_titled and not hidden.covers("title")
        self._title = [LegendEntry(titles.pop(), self._style.theme.ink)] if has_title else []
        height = legend.lay_out(self._legend(self._keys), area.width - 2 * MARGIN)[1]
        above = area.adjusted(0, 0, 0, -height - 8)
        self._strip = Rect(area.left + MARGIN, above.bottom + 4, area.width - 2 * MARGIN, height)
        count, shared = len(self.plots), self._shared_axes
        columns = columns or (
            count if self.in_one_row else layout.best_columns(above, count, shape)
        )
        self._columns = columns
        left = ceil(self._y_axis_room - BARE_AXIS_ROOM) if shared.y else 0
        bottom = X_AXIS_ROOM - BARE_AXIS_ROOM if shared.x else 0
        self._places = layout.grid(above, count, columns, left, bottom)
        room = min(place.width for place in self._places) - 2 * MARGIN
        names = [wrapped(scene.track.label, room, TITLE, True) for scene in self._scenes]
        lines = 0 if hidden.covers("panel name") else max(map(len, names))
        is_below = has_readouts and not hidden.covers("readout") and room < NARROW
        for index, (plot, scene) in enumerate(zip(self.plots, self._scenes, strict=True)):
            padding = plot.heading.padding
            plot.heading = Heading(scene.track.label, "panel name", lines, padding, is_below, True)
            if isinstance(plot, Chart):
                has_below, has_left = index + columns < count, index % columns > 0
                plot.share_axes(
                    SharedAxes(shared.x and has_below, shared.y and has_left, shared.gutter)
                )

    def _legend(self, listed: list[list[LegendEntry]]) -> list[LegendEntry]:
        names = [scene.track.label for scene in self._scenes]
        return self._title + legend.joined(listed, names, self._style.theme)

    def _share_frames(self) -> None:
        """Widen each chart's frame to cover those of the panels that it can be compared with."""
        if self.name in ("ray", "sweep", "coefficients"):  # these work out their own scales
            return
        charts = [plot for plot in self.plots if isinstance(plot, Chart)]
        for chart in charts:
            (left, right), (bottom, top) = (self._shared_range(chart, charts, i) for i in range(2))
            chart.share_frame(Frame(left, right, bottom, top))

    def _shared_range(self, chart: Chart, charts: list[Chart], axis: int) -> tuple[float, float]:
        """The range of one of a chart's axes that covers the same axis of the other panels."""
        alike = [other for other in charts if other.axis_kinds[axis] == chart.axis_kinds[axis]]
        ends = np.array([other.own_frame[2 * axis : 2 * axis + 2] for other in alike])
        is_one_domain = len({other.shown.problem.domain_key for other in alike}) == 1
        if np.ptp(ends, axis=1).min() < LEAST_SHARE * np.ptp(ends) or not is_one_domain:
            subject = self._subject(chart.shown)
            ends = ends[[self._subject(other.shown) == subject for other in alike]]
        return float(ends.min()), float(ends.max())

    def _share_axes(self) -> bool:
        """Decide which axes are labelled just once. Returns whether the panels must be laid out anew."""
        charts = [plot for plot in self.plots if isinstance(plot, Chart)]
        if len(charts) < len(self.plots) or self.name == "ray" or charts[0].hidden.covers("axis"):
            had_shared, self._shared_axes = self._shared_axes != SharedAxes(), SharedAxes()
            return had_shared
        x, y = (len({chart.axis_key(axis) for chart in charts}) == 1 for axis in range(2))
        x &= len(charts) % self._columns == 0 and len(charts) > self._columns
        gutter = max(chart.gutter for chart in charts)
        before = self._shared_axes, self._y_axis_room
        self._shared_axes = SharedAxes(x, y and self._columns > 1, gutter)
        self._y_axis_room = max(chart.y_axis_room - chart.gutter + gutter for chart in charts)
        return before != (self._shared_axes, self._y_axis_room)

    def _subject(self, scene: Scene) -> Hashable:
        """A value that is equal for panels whose axes can be compared."""
        if self.name in ("data", *SLOTS["loss"]) and scene.objective.fit:
            return scene.problem.data_key
        return scene.problem.surface_key

    def _placed_legend(self) -> legend.Placed:
        panels = zip(self._keys, self.plots, strict=True)
        keys = self._legend([legend.present(own, plot.drawn) for own, plot in panels])
        if not all(plot.has_room for plot in self.plots):
            text = _("No room for these panels. Double-click to enlarge.")
            keys = [LegendEntry(text, self._style.theme.bad)]
        return legend.lay_out(keys, self._strip.width)[0]

    def key_at(self, pixel: Point) -> LegendEntry | None:
        """The key that the shared legend shows at this pixel of the page."""
        strip = self._strip
        return legend.key_at(
            self._placed_legend(), Point(pixel.x - strip.left, pixel.y - strip.top)
        )

    def draw_legend(self, canvas: Drawing) -> None:
        """Draw the shared legend. Call it after the panels, since it lists only what they drew."""
        hidden = self.plots[0].hidden
        canvas.hidden = hidden._replace(roles=hidden.roles - {"legend", "remark"})  # for the title
        legend.draw(canvas, self._placed_legend(), self._strip.left, self._strip.top)
        canvas.hidden = HiddenLayers()
