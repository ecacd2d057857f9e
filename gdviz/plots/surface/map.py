"""The cost surface from above: contours, the path and the optimum."""

from collections.abc import Hashable

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import geometry
from gdviz.plots.axes import Frame
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import Occupancy
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.common import (
    Paths,
    best_keys,
    crease_keys,
    draw_balls,
    draw_best,
    path_keys,
    surface_notes,
    surface_of,
    surface_title,
)
from gdviz.plots.surface.contours import ContourMap
from gdviz.plots.surface.cost_surface import CostSurface, grid_over
from gdviz.plots.surface.landmarks import first_diverging_steps
from gdviz.plots.surface.method import (
    draw_on_map,
    draw_step_gradients,
    draw_step_parts_on_map,
    method_keys,
)
from gdviz.plots.surface.penalty_contours import (
    PenaltyContours,
    draw_penalty_contours,
    penalty_contours_on,
    penalty_keys,
)
from gdviz.plots.surface.saddles import saddles_passed
from gdviz.session import method_view
from gdviz.session.scene import Scene

SLIVER = 0.3  # of the box; a fit's frame that fills less is stretched
LEAST_OVAL = 2.5  # a stretched valley stays this many times as long as it is wide
LEAST_KEPT = 0.55  # a crop keeps at least this share of a domain's side
MOST_WIDENED = 1.4  # the most times wider that a domain's other side is shown
FILLED_IN_FIGURE, MOST_WIDENED_IN_FIGURE = 0.98, 2.4  # a slide should have no bare sides
MOST_HEIGHTENED = 1.35  # in a figure; a wide valley gets a lower box, and not more empty slope
NOTCHES = 16  # a crop moves in so many steps, so that it seldom does while a rate is dragged

STUB = 13  # pixels; a shorter arrow would hide under the ball
LEAST_LAST_STEP = 2 * STUB  # the arrows of a shorter one would only litter the end of the path

STRETCHED_FILL = 0.6  # the share of the box that a stretched frame aims to fill
LEAST_STRETCH = 1.5  # a smaller stretch is not worth the loss of equal scales
FIRST_ARROW = 58  # pixels, for the arrow of a gradient as large as the run's first


def extra_stretch(filled: Array, thinness: Array) -> float:
    """A further factor on the vertical scale, where a thin valley would leave the path a sliver.

    It is in vertical units for each horizontal one. `filled` is the share of the box that the frame
    takes along each axis.
    """
    thin = int(filled.argmin())
    times = min(STRETCHED_FILL / filled[thin], thinness[thin] / LEAST_OVAL)
    if not (filled[thin] < SLIVER and times > LEAST_STRETCH):
        return 1.0
    times = 2 ** (np.floor(2 * np.log2(times)) / 2)  # in steps, so that a drag seldom alters it
    return float(1 / times if thin else times)


def needed_of_domain(scene: Scene, surface: CostSurface, domain: Frame) -> Array:
    """The corners of a box around the stars and the paths, as shares of the domain."""
    low, size = domain.low, domain.size
    points = [surface.stars]
    for _index, track in scene.sharing("surface_key"):
        points.append(track.places(scene.pair, track.route(scene.pair, low, low + size, size)))
    shares = (np.concatenate(points) - low) / size
    first, last = np.nanmin(shares, axis=0) - 0.05, np.nanmax(shares, axis=0) + 0.05
    return np.array([np.floor(first * NOTCHES), np.ceil(last * NOTCHES)]).clip(0, NOTCHES) / NOTCHES


def cropped_to_fill(
    surface: CostSurface, domain: Frame, needed: Array, filled: Array, most_widened: float
) -> Frame:
    """Crop a domain one way and widen it the other, where it would leave much of the box empty.

    A domain with gaps stays whole, and one is widened only where that shows no better values.
    """
    heights = surface.heights(grid_over(domain, 25))
    if not np.isfinite(heights).all():
        return domain
    thin = int(filled.argmin())
    (first, last), spare = needed[:, 1 - thin], filled[thin]
    kept = max(last - first, LEAST_KEPT, spare)
    start = np.clip((1 - kept) / 2, last - kept, first)
    more = (min(kept / spare, most_widened) - 1) / 2

    def frame(margin: float) -> Frame:
        shares = np.array([[-margin, start], [1 + margin, start + kept]])
        return Frame.around(domain.low + domain.size * (shares[:, ::-1] if thin else shares), 0)

    sign = surface.objective.sign
    around = sign * surface.heights(grid_over(frame(more), 41))
    best = (sign * surface.heights(surface.stars)).min(initial=np.inf)
    is_worse = not surface.is_on_domain_edge.any() and (around >= best).all()
    return frame(more if is_worse else 0)


def draw_gradients(plot: Chart, canvas: Drawing) -> None:
    """Draw the gradient of all the rows, and that of the batch, as arrows.

    Their directions are true, and so is the ratio of their lengths down to a stub. The length
    itself only hints at the gradient's size.
    """
    scene, update = plot.shown, plot.shown.update
    if not update:
        return
    here = plot.to_pixels(*update.before[list(scene.pair)])
    if not geometry.inside(here, plot.box):
        return
    ball = plot.to_pixels(*scene.track.path[scene.step, list(scene.pair)])
    is_over = update.step < scene.step
    if is_over and (plot.is_figure or np.hypot(*(ball - here)) < LEAST_LAST_STEP):
        return
    objective, sign = scene.objective, -scene.objective.sign
    arrows = {("gradient", plot.theme.ink): objective.gradient(update.before)}
    if not scene.track.batches.is_full:
        arrows["batch gradient", plot.theme.batch] = update.measured_gradient
    if update.is_gradient_reshaped:
        arrows["used gradient", plot.theme.warning] = update.gradient
    slopes = [scene.track.first_gradient, *arrows.values()]
    per_unit = np.array([plot.box.width, -plot.box.height]) / plot.frame.size
    first, *ways = sign * np.array(slopes)[:, list(scene.pair)] * per_unit / np.abs(per_unit).max()
    longest = max(np.hypot(*way) for way in ways)
    length = FIRST_ARROW * min((longest / np.hypot(*first)) ** 0.25, 1.2)
    if not length > STUB:
        return
    for way, (role, shade) in zip(ways, arrows, strict=True):
        size = np.hypot(*way)
        tip = here + way / size * max(size / longest * length, STUB)
        canvas.role(role).arrow(here, tip, shade, 1.8)


class MapPlot(Chart):
    """A contour map of the cost over two parameters, with the runs' paths on it."""

    zoomable = True
    labelled_roles = (
        *("start", "exact", "edge best", "saddle", "equally good"),
        *("penalty", "data contour", "free fit"),
    )
    least_filled = 0.55  # of the box; in the window, a domain that fills less is cropped
    _needed: Array | None = None  # the part of a domain that a crop has to keep
    _contour_map: tuple[Hashable, ContourMap] | None = None

    def title(self) -> str:
        return surface_title(self.shown)

    @property
    def _shows_arrows(self) -> bool:
        view = self.shown.view
        return view.gradients and not (self.shown.comparing or view.step_gradients)

    @property
    def _penalty_contours(self) -> PenaltyContours | None:
        """The contours of the penalty and of the data's loss, if the view shows them."""
        if not self.shown.view.penalty_shape:
            return None
        return penalty_contours_on(surface_of(self.shown))

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        exact, has_batches = scene.objective.exact, not scene.track.batches.is_full
        keys = path_keys(self, "line") + best_keys(scene, theme) + crease_keys(scene, theme)
        if scene.objective.domain_search:
            keys.append(LegendEntry(_("saddle"), theme.ink, "cross", "saddle"))
        if scene.view.step_gradients:
            text = method_view.arrow_label("gradient's part", scene)
            text = _("{move}: the gradient alone").format(move=text)
            keys.append(LegendEntry(text, theme.ink, "arrow", "step gradient"))
        if isinstance(surface_of(scene), QuadraticSurface) and exact and not exact.unique:
            keys.append(LegendEntry(_("equally good"), theme.ink, "dashed", "equally good"))
        if not isinstance(surface_of(scene), QuadraticSurface):
            keys.append(LegendEntry(_("no value"), theme.rule, "cross", "undefined"))
        if penalty_contours := self._penalty_contours:
            keys += penalty_keys(penalty_contours, theme)
        if self._shows_arrows:
            downhill = _("uphill") if scene.objective.sign < 0 else _("downhill")
            text = _("downhill, all rows") if has_batches else downhill
            keys.append(LegendEntry(text, theme.ink, "arrow", "gradient"))
            if has_batches:
                keys.append(LegendEntry(_("this batch"), theme.batch, "arrow", "batch gradient"))
            if transforms := method_view.reshaping_transforms(scene):
                text = _("after: {transforms}").format(transforms=wording.listed(transforms))
                keys.append(LegendEntry(text, theme.warning, "arrow", "used gradient"))
        keys += method_keys(scene, theme, on_map=True)
        if has_batches and scene.view.batch_contours:
            keys.append(
                LegendEntry(_("this batch's contours"), theme.batch, "line", "batch contour")
            )
        if surface_of(scene).stretch() != 1 or self._thinness().max() > LEAST_OVAL:
            keys.append(LegendEntry(_("stretched: scales differ"), theme.muted, role="stretched"))
        return keys + surface_notes(scene, theme)

    @property
    def scene_to_frame(self) -> Scene:
        """The scene whose runs a cropped domain has to hold."""
        return self.shown

    def arrange(self) -> None:
        scene = self.shown
        self.surface = surface_of(scene)
        labels = [scene.problem.axis_label(i) for i in scene.pair]
        wanted, needed = self.surface.frame(scene), self.surface.landmarks(scene)
        if penalty_contours := self._penalty_contours:
            needed = np.concatenate([needed, penalty_contours.landmarks])
            wanted = Frame.around(needed, 0.15) if np.ptp(needed, axis=0).all() else wanted
        if self.is_figure and len(leaps := first_diverging_steps(scene, wanted)):
            needed = np.concatenate([needed, leaps])
            wanted = Frame.around(needed, 0.08)
        subject = scene.problem.title, *labels, scene.problem.coordinates_key
        whole = self.hold(subject, wanted, needed)
        if scene.objective.domain_search and (self._needed is None or not self.frozen):
            self._needed = needed_of_domain(self.scene_to_frame, self.surface, whole)
        self.set_frame(whole, *labels)
        self._paths = Paths(self, scene.pair, 2)
        self._saddles = self.place(saddles_passed(scene))
        self._is_labelled = False

    def wanted_shape(self) -> float:
        """The width over the height of what matters on the map."""
        scene, surface = self.scene_to_frame, surface_of(self.shown)
        frame = surface.frame(scene)
        if self.limits:
            size = frame.limited(self.limits).size
        elif scene.objective.domain_search:
            size = frame.size * np.ptp(needed_of_domain(scene, surface, frame), axis=0).clip(
                LEAST_KEPT
            )
        else:
            size = frame.size
        return float(size[0] * surface.stretch() / size[1])

    def backing_at(self, pixel: Array) -> str:
        place = self.frame.from_pixels(self.box, pixel)
        if (contours := self._penalty_contours) and not self.hidden.covers("penalty"):
            return contours.shade_at(place, self.theme)
        if contours or self.hidden.covers("shading"):
            return self.theme.paper
        return self.contour_map.shade_at(float(self.surface.heights(place)), self.theme)

    def lines_to_avoid(self) -> Array:
        return self._paths.dots

    def pixels_of_step(self, index: int, step: int) -> Array:
        tracks = dict(self.shown.sharing("surface_key"))
        return self._pixels_of(tracks[index].path[step]) if index in tracks else np.full(2, np.nan)

    def _thinness(self) -> Array:
        """How many times steeper a fit's valley is along each axis than along the other."""
        surface = surface_of(self.shown)
        # A penalty's circle has to stay round.
        if not isinstance(surface, QuadraticSurface) or self._penalty_contours:
            return np.ones(2)
        steepness = surface.steepness / (surface.stretch(), 1)
        return np.nan_to_num(steepness / steepness[::-1], nan=1, posinf=1)

    def fit_box(self, frame: Frame, box: Rect) -> tuple[Frame, Rect]:
        """Give the axes equal scales if possible.

        The gradient is then seen to cross the contours at right angles.
        """
        room, stretch = np.array([box.width, box.height]), self.surface.stretch()
        filled = (self._shared_frame or self.own_frame).size / (1, stretch) / room
        filled /= filled.max()
        self._stretch = stretch * extra_stretch(filled, self._thinness())
        is_domain = self.shown.objective.domain_search is not None
        least_filled = FILLED_IN_FIGURE if self.is_figure else self.least_filled
        may_crop = filled.min() < least_filled and self._shared_frame in (None, self.own_frame)
        if is_domain and may_crop and not (self.limits or self.shown.view.balls):
            assert self._needed is not None
            most_widened = MOST_WIDENED_IN_FIGURE if self.is_figure else MOST_WIDENED
            frame = cropped_to_fill(self.surface, frame, self._needed, filled, most_widened)
        units = np.array([1, self._stretch])
        per_pixel = (frame.size / units / room).max() * units
        if is_domain:
            spare = (room - frame.size / per_pixel) / 2
            return frame, box.adjusted(spare[0], spare[1], -spare[0], -spare[1])
        may_be_lower = self.is_figure and not self.has_neighbours
        if may_be_lower and room[1] * per_pixel[1] > MOST_HEIGHTENED * frame.size[1]:
            spare = room[1] - max(MOST_HEIGHTENED * frame.size[1] / per_pixel[1], room[0] / 2)
            box = box.adjusted(0, max(spare, 0) / 2, 0, -max(spare, 0) / 2)
        centre, half = frame.low + frame.size / 2, np.array(box[2:]) * per_pixel / 2
        return Frame.around(np.array([centre - half, centre + half]), 0), box

    def place(self, points: Array) -> Array:
        """The pixels of these values of the pair."""
        return self.to_pixels(points[..., 0], points[..., 1])

    def _pixels_of(self, theta: Array) -> Array:
        """The pixels of these full parameter vectors."""
        return self.place(theta[..., list(self.shown.pair)])

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.surface, self.shown.balls, self._penalty_contours

    @property
    def contour_map(self) -> ContourMap:
        """The contours in pixels, cached until the surface, the frame or the box changes."""
        key = self.surface, self.frame, self.box
        if self._contour_map is None or self._contour_map[0] != key:
            self._contour_map = (
                key,
                ContourMap(self.surface.contours(self.frame, self.is_figure), self.place, self.box),
            )
        return self._contour_map[1]

    def draw_backdrop(self, canvas: Drawing) -> None:
        theme = self.theme
        if penalty_contours := self._penalty_contours:  # a third family would bury those two
            draw_penalty_contours(canvas, penalty_contours, self.frame, self.place)
            return
        if not isinstance(self.surface, QuadraticSurface):
            # Its contours cover everything but the places where it has no value.
            across, up = np.meshgrid(*[np.linspace(0.05, 0.95, 12)] * 2)
            places = self.frame.low + self.frame.size * np.column_stack([across.flat, up.flat])
            undefined = places[~np.isfinite(self.surface.heights(places))]
            canvas.role("undefined").markers(self.place(undefined), theme.rule, 2.5, "cross")
        else:
            canvas.role("shading").rectangle(self.box, theme.map[-1])
        self.contour_map.draw(canvas)
        if len(creases := self.place(self.surface.creases(self.frame))):
            opacity = float(np.interp(len(creases), [10, 100], [0.5, 0.15]))
            canvas.role("crease").segments(creases[:, 0], creases[:, 1], theme.warning, 1, opacity)
        if (exact := self.shown.objective.exact) and not exact.unique:
            floor = self.place(self.surface.line_of_optima(self.frame))
            canvas.role("equally good").line(floor, theme.ink, 1.3, dashed=True)
        if self.shown.balls:
            draw_balls(canvas, self.shown.balls, self._pixels_of)

    @property
    def _labels_contours(self) -> bool:
        """Whether the contours are labelled with their levels.

        A penalty's contours take their place, and their labels would hide dropped balls.
        """
        return not (self._penalty_contours or self.shown.balls)

    def _place_labels(self) -> None:
        """Place the runs' names first, and the contours' levels in what room is left."""
        self._is_labelled, room = True, Occupancy(self.box)
        room.take_around(np.vstack([self.place(self.surface.stars), self._saddles]), 8)
        if self.shown.comparing or self._labels_contours:
            self._paths.claim(room)
        if self._labels_contours:
            if self.is_figure:  # for the labels of the marks
                starts = [
                    self._pixels_of(track.path[0])
                    for _i, track in self.shown.sharing("surface_key")
                ]
                room.take_around(
                    np.vstack([self.place(self.surface.stars), *starts]), np.array([28, 22])
                )
            best, start = (
                self.place(self.surface.optimum),
                self._pixels_of(self.shown.track.path[0]),
            )
            self.contour_map.place_labels(
                room, best + np.array([np.copysign(60, best[0] - start[0]), 0])
            )

    def draw_moment(self, canvas: Drawing) -> None:
        scene = self.shown
        if self._stretch != 1 and not self._late_keys:  # those of the limits say the same
            canvas.drawn.add(Role("stretched"))
        if not self._is_labelled:
            self._place_labels()
        with canvas.within(self.box):
            if scene.view.batch_contours:
                self._draw_batch_contours(canvas)
            if self._labels_contours:
                self.contour_map.draw_labels(canvas)
        self._paths.draw(canvas)
        with canvas.within(self.box):
            self._paths.draw_starts(canvas)
            if self._shows_arrows:
                draw_gradients(self, canvas)
            if scene.view.step_gradients:
                draw_step_gradients(self, canvas)
            canvas.role("saddle").markers(self._saddles, self.theme.ink, 4, "cross", halo=True)
            draw_on_map(self, canvas)
            self._paths.draw_balls(canvas, 6)
            draw_step_parts_on_map(self, canvas)
            draw_best(canvas, self.surface, self.place(self.surface.stars), self._paths.balls)

    def _draw_batch_contours(self, canvas: Drawing) -> None:
        update = self.shown.update
        if update and not self.shown.track.batches.is_full:
            for level, rings in self.surface.batch_contours(update, self.frame):
                for ring in rings:
                    canvas.role("batch contour", value=level).line(
                        self.place(ring), self.theme.batch, 1.3, 0.8
                    )
