"""What the map, the 3-D view and the slice have in common."""

from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np

from gdviz.advice.rate_sweep import Balls
from gdviz.engine.caching import cached, session_cached
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.protocol import Objective
from gdviz.i18n import _
from gdviz.plots import geometry, labels, off_scale
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LegendEntry
from gdviz.plots.off_scale import Excursion
from gdviz.plots.plot import DIVERGED_WIDTH, FAINT, Plot
from gdviz.plots.shapes import Role
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.cost_surface import CostSurface
from gdviz.plots.surface.landmarks import landmarks
from gdviz.plots.surface.sampled import MOST_ROWS, ConvexSurface, FunctionSurface, TypedModelSurface
from gdviz.plots.theme import SHAPES, Theme
from gdviz.plots.trails import Trail
from gdviz.session import thinning
from gdviz.session.scene import Scene
from gdviz.session.track import LOSS, Track

ON_A_BALL = 8  # pixels; a star this near to a ball's centre lies on it

CACHED_CHUNK = 128  # points of a path that are added to its cached layer at a time


def surface_of(scene: Scene) -> CostSurface:
    """The cost surface of the current run, over the two parameters on show."""
    return _surface(scene.objective, scene.pair, tuple(landmarks(scene.track)[1].tolist()))


@session_cached(1)
def _surface(objective: Objective, pair: tuple[int, int], origin: tuple[float, ...]) -> CostSurface:
    """Make the kind of surface that suits the objective.

    It is cached, since what a surface works out once may take a pass over all the rows.
    """
    if objective.domain_search:
        return FunctionSurface(objective, pair, origin, objective.domain_search)
    if objective.fit and objective.fit.formula:
        return TypedModelSurface(objective, pair, origin, objective.fit)
    if objective.fit and not objective.quadratic:
        return ConvexSurface(objective, pair, origin, objective.fit)
    return QuadraticSurface(objective, pair, origin)


def surface_title(scene: Scene) -> str:
    if scene.problem.equation:
        return scene.problem.equation
    return _("Cost surface") if scene.objective.size <= 2 else _("Slice of the cost surface")


def best_keys(scene: Scene, theme: Theme) -> list[LegendEntry]:
    """The legend's entries for the optimum, or a note on why there is none."""
    if scene.problem.is_separable:
        text = _("separable: no optimum, the valley runs on for ever")
        if scene.objective.size > 2:  # it leaves the slice, which may have a bottom of its own
            text = _("separable: no optimum, the valley runs on out of this slice")
        return [LegendEntry(text, theme.muted)]
    if scene.problem.has_no_optimum or scene.problem.has_unknown_optimum:
        return [LegendEntry(scene.problem.no_best_text, theme.muted)]
    if scene.objective.fit and scene.objective.fit.formula:
        return [LegendEntry(_("best found"), theme.ink, "star", "exact")]
    if (exact := scene.objective.exact) and (fit := scene.objective.fit):
        # With several outputs, compared runs can each end at another of the best fits.
        is_one_of_many = fit.layout.outputs > 1 and not exact.unique
        text = _("exact, one of many") if is_one_of_many else _("exact")
        return [LegendEntry(text, theme.ink, "star", "exact")]
    keys = [LegendEntry(_("best"), theme.ink, "star", "exact")]
    if surface_of(scene).is_on_domain_edge.any():
        keys.append(
            LegendEntry(_("best in the domain, at its edge"), theme.ink, "diamond", "edge best")
        )
    return keys


def path_keys(plot: Plot, sample: str) -> list[LegendEntry]:
    """The legend's entry for a single run. In a figure, its start says all that is needed."""
    shade = plot.theme.runs[0]
    if plot.shown.comparing:
        return []
    if plot.is_figure:
        return [LegendEntry(_("start"), shade, "ring", "start")]
    return [LegendEntry(_("path"), shade, sample, "path")]


def crease_keys(scene: Scene, theme: Theme) -> list[LegendEntry]:
    """The legend's entry for creases, if the row loss has a kink."""
    fit = scene.objective.fit
    if not (fit and fit.row_loss.has_kink()):
        return []
    return [LegendEntry(_("crease: one error is 0"), theme.warning, "thin", "crease")]


def draw_best(
    canvas: Drawing, surface: CostSurface, places: Array, balls: Array, opacity: float = 1.0
) -> None:
    """Draw the surface's optima, whose positions in pixels are `places`.

    Only a point with no better one beside it gets a star. One that is best because the domain ends
    there gets a diamond.

    They go over the runs' balls. On a ball, a star is smaller and has no halo, so that both can be
    seen.
    """
    ink, is_on_domain_edge = canvas.theme.ink, surface.is_on_domain_edge
    on_a_ball = (np.linalg.norm(places[:, None] - balls, axis=-1) < ON_A_BALL).any(axis=1)
    for these, size, halo in ((~on_a_ball, 1, opacity == 1), (on_a_ball, 0.75, False)):
        stars, edges = places[these & ~is_on_domain_edge], places[these & is_on_domain_edge]
        canvas.role("exact").markers(stars, ink, 7.5 * size, "star", opacity, halo)
        canvas.role("edge best").markers(edges, ink, 4.5 * size, "diamond", opacity, halo)


def estimate_notes(scene: Scene, theme: Theme) -> list[LegendEntry]:
    """A note for the legend, if the heights come from a sample of the rows."""
    if not surface_of(scene).is_estimated:
        return []
    return [
        LegendEntry(_("heights estimated from {count:,} rows").format(count=MOST_ROWS), theme.muted)
    ]


def surface_notes(scene: Scene, theme: Theme, sliced: bool = True) -> list[LegendEntry]:
    """Notes for the legend on what a picture of the surface assumes or leaves out."""
    notes = estimate_notes(scene, theme)
    if sliced and scene.objective.size > 2:
        text = _("slice: the other parameters at their best")
        if scene.problem.has_no_optimum:
            text = _("slice: the other parameters at a good fit")
        notes.append(LegendEntry(text, theme.muted))
        if scene.comparing and scene.objective.fit and scene.objective.fit.layout.outputs > 1:
            text = _("a run may end at an equally good fit outside this slice")
            notes.append(LegendEntry(text, theme.muted))
    if hidden := len(scene.tracks) - len(scene.sharing("surface_key")):
        text = _("{count} on another surface, not drawn").format(count=hidden)
        notes.append(LegendEntry(text, theme.muted))
    if scene.balls:
        notes.append(
            LegendEntry(_("each start is marked like its end"), theme.muted, role="dropped")
        )
        notes.append(LegendEntry(_("did not settle"), theme.muted, "circle", "unsettled"))
    if any(
        track.planned_steps > thinning.MOST_RESTORED or track.loss.sample is not None
        for track in scene.tracks
    ):
        notes.append(LegendEntry(_("some steps left out"), theme.muted, role="broken path"))
    return notes


def note_breaks(canvas: Drawing, steps: Array) -> None:
    """Let the legend say so, if the line through these steps has gaps."""
    if thinning.is_broken(steps):
        canvas.drawn.add(Role("broken path"))


def draw_balls(canvas: Drawing, balls: Balls, place: Callable[[Array], Array]) -> None:
    """Draw the starts and ends of the dropped balls, in a colour and shape for each basin."""
    theme, starts = canvas.theme, place(balls.starts)
    canvas.role("unsettled").markers(starts[balls.basin < 0], theme.muted, 1.6, opacity=0.6)
    shades = theme.runs[1:7]
    for basin, end in enumerate(balls.ends):
        shade, shape = shades[basin % len(shades)], SHAPES[basin % len(SHAPES)]
        canvas.role("dropped", value=basin).markers(starts[balls.basin == basin], shade, 3, shape)
        canvas.role("settled", value=basin).markers(place(end), shade, 7, shape, halo=True)


class Paths:
    """The runs' paths over a chart, in pixels. They are valid until the chart is next arranged."""

    def __init__(self, plot: Chart, pair: tuple[int, int], width: float) -> None:
        self._plot, self._pair, self._width = plot, pair, width
        self._routes: dict[int, Array] = {}
        self._trails: dict[int, Trail] = {}
        self._excursions: dict[int, list[Excursion]] = {}
        self._names: list[labels.Label] = []
        for index, track in plot.shown.sharing("surface_key"):
            steps = plot.route(track, pair)
            points = geometry.until_last_exit(
                plot.to_pixels(*track.places(pair, steps).T), plot.box
            )
            self._routes[index] = steps[: len(points)]
            self._trails[index] = Trail.of(points, plot.box, self._routes[index])
            self._excursions[index] = self._excursions_of(track, self._routes[index], points)

    def _excursions_of(self, track: Track, route: Array, points: Array) -> list[Excursion]:
        """The stretches of a path that lie outside the frame, before its last step inside it."""
        box = self._plot.box
        is_in = geometry.inside(points, box, margin=2)
        last = np.flatnonzero(is_in).max(initial=0)
        is_break = np.isnan(points[:last, 0])
        is_sampled = LOSS in self._pair and track.loss.sample is not None
        if (is_in[:last] | is_break).all() or is_sampled:
            return []
        every = self._plot.to_pixels(*track.places(self._pair, np.arange(route[last] + 1)).T)
        return off_scale.excursions(every, box)

    @cached
    def dots(self) -> Array:
        """Evenly spaced dots along all the paths."""
        lines = geometry.with_breaks([trail.points for trail in self._trails.values()])
        return labels.dots_along(lines, self._plot.box)

    def claim(self, room: labels.Occupancy) -> None:
        """Take the room that the paths need, and find some for the names of compared runs."""
        lines = {index: trail.points for index, trail in self._trails.items()}
        for line in lines.values():
            room.take_around(line[[0, -1]], 7)
            room.take_exit(line)
        for excursion in chain(*self._excursions.values()):
            room.take_around(excursion.edge, labels.EXIT_LABEL_REACH)
        if self._plot.shown.comparing:
            # A name such as "start 2" belongs by the start. Runs from one start part further on.
            around = 0.0 if len({tuple(line[0]) for line in lines.values()}) > 1 else 0.4
            self._names = labels.name_runs(lines, self._plot.shown, self._plot.theme, room, around)
        else:
            room.take_line(geometry.with_breaks(list(lines.values())))

    def _so_far(self, index: int) -> Trail:
        """The trail of this run up to the playhead."""
        scene, steps = self._plot.shown, self._routes[index]
        track = scene.tracks[index]
        step = min(scene.step_on(track), steps[-1])
        last, end = int(np.searchsorted(steps, step)), None
        if steps[last] > step:
            end = self._plot.to_pixels(*track.places(self._pair, np.array([step])).T)
        return self._trails[index].part(0, last, end)

    def _draw_trails(self, trails: dict[int, Trail], canvas: Drawing) -> None:
        canvas.box = self._plot.box
        for index, trail in trails.items():
            has_left = self._routes[index][-1] < self._plot.shown.tracks[index].steps
            # The leaps of a run that diverges cross everything else.
            trail.draw(canvas, index, DIVERGED_WIDTH * self._width if has_left else self._width)

    def draw(self, canvas: Drawing) -> None:
        """Draw the whole paths faintly, and their parts up to the playhead in full."""
        plot = self._plot
        if plot.shows_later_steps:
            with canvas.within(plot.box, FAINT):
                canvas.cached_layer(
                    "whole", plot.layer_key(), partial(self._draw_trails, self._trails)
                )
        self._past = {index: self._so_far(index) for index in self._trails}
        older, newer = {}, {}  # all but the newest stretch of each comes from a cached layer
        for index, trail in self._past.items():
            last = len(trail.points) - 1
            cut = max(last - 1, 0) // CACHED_CHUNK * CACHED_CHUNK
            older[index], newer[index] = trail.part(0, cut), trail.part(cut, last)
            note_breaks(canvas, self._routes[index])
        with canvas.within(plot.box):
            lengths = [len(trail.points) for trail in older.values()]
            if max(lengths) > 1:
                canvas.cached_layer(
                    "past", (plot.layer_key(), *lengths), partial(self._draw_trails, older)
                )
            self._draw_trails(newer, canvas)
            for name in self._names:
                name.draw(canvas, plot.backing_at(name.centre))
            self._draw_excursions(canvas)

    def _draw_excursions(self, canvas: Drawing) -> None:
        """Mark where a path leaves the frame to come back later, and count its steps outside."""
        scene = self._plot.shown
        for index, excursions in self._excursions.items():
            sign, shade = canvas.role("excursion", index), canvas.theme.runs[index]
            for back, edge, outwards, text in excursions:
                if back <= scene.step_on(scene.tracks[index]):  # until then, its ball is an arrow
                    sign.arrow(edge - 10 * outwards, edge, shade, head=10)
                    self._plot.label_arrow(sign, edge, text, shade)

    @property
    def balls(self) -> Array:
        """The position of each run's ball in pixels. Call `draw` first."""
        return np.array([trail.points[-1] for trail in self._past.values()])

    def draw_starts(self, canvas: Drawing) -> None:
        for index, trail in self._trails.items():
            canvas.role("start", index).markers(
                trail.points[0], canvas.theme.runs[index], 4, "ring"
            )

    def draw_balls(self, canvas: Drawing, radius: float) -> None:
        """Draw each run's ball at the playhead. Call `draw` first."""
        for index, trail in self._past.items():
            self._plot.draw_ball(canvas, index, trail.points, radius)
