"""The data over two features in 3-D, with the fitted surface and the residuals."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from gdviz.engine.data.dataset import Dataset
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.explain.maths import latex
from gdviz.i18n import _
from gdviz.plots import labels
from gdviz.plots.axes import Frame
from gdviz.plots.box3d import (
    FAR,
    FLOOR,
    HEIGHT,
    Plot3D,
    Scales,
    clip_heights,
    in_box,
    limited_box,
    limited_frame,
    limited_range,
)
from gdviz.plots.data.axes import fit_of
from gdviz.plots.data.fitted_surface import FittedSurface, predictions_over
from gdviz.plots.data.scatter import CLASS_SHAPES
from gdviz.plots.drawing import Drawing
from gdviz.plots.legend import LINE_HEIGHT, LegendEntry
from gdviz.plots.surface.cost_surface import grid_over
from gdviz.plots.text import width_of
from gdviz.plots.theme import colour_at
from gdviz.session.data_view import feature_pair
from gdviz.session.layers import HiddenLayers
from gdviz.session.track import Track
from gdviz.session.view import View

MOST_ROWS = 300  # that are drawn; with more, their residuals would hide the surface
TALL = 1.5  # how much taller the box is drawn than a cost surface's, to lengthen the residuals
SCREEN_SIDE, FIGURE_SIDE = 33, 97  # points along each side of a curved surface's grid
MESH_LINES = 12  # the most that run each way
TOP_OPACITY, UNDERSIDE_OPACITY = 0.2, 0.32  # of a surface, when it is the only one
LEAST_SHOWN = 0.15  # a surface with a smaller share in the box is said to be off the plot
STEEPEST_FALL = 0.3  # of the spread of y; a plane that falls by about 0.85 is seen edge-on
FRAMED_STEPS = 24  # a figure has room for the surfaces of this many steps, spread over the run
ARROW = 16  # pixels, for the arrow that points to a fit that is off the plot


class Rows3D(NamedTuple):
    """The rows that are drawn, training rows and held-out ones together."""

    x: Array
    y: Array
    points: Array  # in the box
    is_held_out: Array
    inside: int  # how many rows lie within the limits, whether they are drawn or not
    outside: int


class Marker(NamedTuple):
    """How one kind of row is drawn."""

    value: int  # its class or, for a number, the sign of its height over the surface
    colour: str
    shape: str


def _sample(count: int, most: int) -> Array:
    """Up to `most` of so many numbers, in order. They are random, since rows often have a pattern."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def _plane_corners(data: Dataset, features: list[int], frame: Frame) -> Array:
    """The heights of the least-squares plane at the frame's corners, with a row for each y.

    It is fitted to a sample of the rows.
    """
    rows = _sample(data.rows, 2000)
    places = (data.x[rows][:, features] - frame.low) / frame.size
    centre, mean = places.mean(axis=0), data.y[rows].mean()
    slopes = np.linalg.lstsq(places - centre, data.y[rows] - mean, rcond=1e-6)[0]
    return np.asarray(mean + (grid_over(Frame(0, 1, 0, 1), 2) - centre) @ slopes)


def _turn_to_face(corners: Array, spread: float) -> float:
    """The degrees to add to the azimuth, so that a plane with these corners is not seen edge-on.

    It is 0 unless the plane falls away from the usual camera by much, beside the spread of y. Then
    it is a right angle, to the side from which the plane rises away.
    """
    turns = np.array([0, 90])
    azimuths = np.radians(View.model_fields["azimuth"].default + turns)
    along_x, along_y = corners[0, 1] - corners[0, 0], corners[1, 0] - corners[0, 0]
    ahead, from_the_side = along_y * np.cos(azimuths) - along_x * np.sin(azimuths)
    return 0.0 if ahead > -STEEPEST_FALL * spread else float(np.copysign(90, from_the_side))


class Data3DPlot(Plot3D):
    """The rows over two features, each run's fit as a surface, and the current run's residuals."""

    _rows_key: Hashable = None  # what the scales and the rows were worked out for

    @property
    def fit(self) -> Fit:
        return fit_of(self.shown.track)

    @property
    def features(self) -> list[int]:
        """The columns of x that are along the floor."""
        return feature_pair(self.fit, self.shown.view)

    @property
    def has_classes(self) -> bool:
        return self.fit.row_loss.is_for_classes

    @property
    def _has_other_features(self) -> bool:
        return self.fit.data.x.shape[1] > 2

    def title(self) -> str:
        return _("Data and fit")

    def _markers(self) -> list[Marker]:
        """The two classes, or else the rows above the surface, below it, and neither."""
        theme = self.theme
        if self.has_classes:
            return [Marker(i, theme.classes[i], CLASS_SHAPES[i]) for i in (0, 1)]
        above, below = Marker(1, theme.ink, "triangle"), Marker(-1, theme.data, "wedge")
        return [above, below, Marker(0, theme.data, "circle")]

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        shade = theme.runs[scene.study.focus]
        keys = (
            [] if scene.comparing else [LegendEntry(_("fit"), self._tint(shade), "square", "fit")]
        )
        names = [_("above the surface"), _("below the surface")]
        if self.has_classes:
            target = scene.problem.columns[1]
            names = [f"{target} = {name}" for name in scene.problem.class_names]
        elif scene.comparing:
            names = [scene.with_run_label(names[0]), names[1]]
        for name, marker in zip(names, self._markers(), strict=False):
            keys.append(LegendEntry(name, marker.colour, marker.shape, "data"))
        if self.fit.split.held_out:
            keys.append(LegendEntry(_("held out"), theme.data, "ring", "held out"))
        keys.append(
            LegendEntry(scene.with_run_label(_("residuals")), theme.muted, "thin", "residuals")
        )
        if self._has_other_features:
            keys.append(LegendEntry(_("predictions"), shade, "cross", "predictions"))
            keys.append(LegendEntry(_("surface: other features at their means"), theme.muted))
        if self.fit.formula:
            text = scene.with_run_label(latex.equation(self.fit.formula))
            keys.append(LegendEntry(text, theme.ink))
        if hidden := len(scene.tracks) - len(scene.sharing("data_key")):
            text = _("{count} on other data, not drawn").format(count=hidden)
            keys.append(LegendEntry(text, theme.muted))
        if hidden := len(scene.sharing("data_key")) - len(self._tracks()):
            text = _("{count} of another kind of model, not drawn").format(count=hidden)
            keys.append(LegendEntry(text, theme.muted))
        return keys

    def _tint(self, shade: str) -> str:
        return colour_at((self.theme.paper, shade), 0.45)

    def _tracks(self) -> list[tuple[int, Track]]:
        """The tracks whose surfaces are drawn, with their numbers.

        They have the current run's data and one output. A probability shares its axis only with a y
        of 0 and 1.
        """

        def shares_axis(fit: Fit) -> bool:
            if fit.row_loss.is_for_classes == self.has_classes:
                return fit.layout.outputs == 1
            return {*fit.data.y_values, *self.fit.data.y_values} <= {0, 1}

        return [
            (i, track) for i, track in self.shown.sharing("data_key") if shares_axis(fit_of(track))
        ]

    def arrange(self) -> None:
        limits = self.shown.view.data3d_limits
        key = self.fit.split, self.has_classes, limits, *self.features
        if key != self._rows_key:  # turning the camera does not change them
            self._rows_key, self.box = key, limited_box(limits)
            self._fit_to_data()
            self.rows = self._choose_rows()
        self._late_keys = [LegendEntry(text, self.theme.muted) for text in self._row_notes()]
        self.aim_camera(self.scales, self._outline(), TALL, self._turn)

    def _all_data(self) -> list[Dataset]:
        """The training rows, and then any that are held out."""
        held_out = self.fit.split.held_out
        return [self.fit.data, held_out] if held_out else [self.fit.data]

    def _fit_to_data(self) -> None:
        """Choose scales that hold the rows and a plane through them, and turn to face that plane.

        Both follow from the data and the limits alone, so they hold still, and are the same for
        compared runs.
        """
        limits = self.shown.view.data3d_limits
        extents = np.vstack([data.extent for data in self._all_data()])
        frame = Frame.around(extents[:, self.features], 0.05)
        low, high = (0, 1) if self.has_classes else Frame.around(extents[:, [-1, -1]], 0)[:2]
        corners, spread = _plane_corners(self.fit.data, self.features, frame), high - low
        if not self.has_classes:
            near = corners.clip(low - spread / 2, high + spread / 2)
            low, high = min(low, near.min()), max(high, near.max())
        self.scales = Scales(limited_frame(frame, limits), *limited_range(low, high, limits))
        self._turn = _turn_to_face(corners, spread)

    def _choose_rows(self) -> Rows3D:
        """The rows that lie within the limits or, if there are too many, a sample of them."""
        parts = self._all_data()
        points = np.vstack([self.scales.to_box(d.x[:, self.features], d.y) for d in parts])
        inside = np.flatnonzero(in_box(points, self.box))
        rows = inside[_sample(len(inside), MOST_ROWS)]
        is_held_out = rows >= parts[0].rows
        chosen = list(
            zip(parts, [rows[~is_held_out], rows[is_held_out] - parts[0].rows], strict=False)
        )
        x = np.vstack([data.x[some] for data, some in chosen])
        y = np.concatenate([data.y[some] for data, some in chosen])
        return Rows3D(x, y, points[rows], is_held_out, len(inside), len(points) - len(inside))

    def _row_notes(self) -> list[str]:
        """Say which rows are left out."""
        rows, notes = self.rows, []
        if rows.inside > len(rows.y):
            text = _("a sample of {count:,} of {rows:,} rows")
            notes.append(text.format(count=len(rows.y), rows=rows.inside))
        if rows.outside:
            notes.append(_("rows outside the limits: {count:,}").format(count=rows.outside))
        return notes

    def _outline(self) -> Array:
        """The 3-D points that the picture must hold.

        That is the whole box in a window and in split panels, whose size must not depend on a run.
        """
        if not self.is_figure or self.heading.shares_legend:
            return FLOOR + np.array([0, 0, HEIGHT])
        scene, parts = self.shown, [self.rows.points]
        ticks = [*scene.timeline.spread(FRAMED_STEPS), scene.tick]
        for _index, track in self._tracks():
            for step in {scene.timeline.step_of(track, tick) for tick in ticks}:
                parts.append(self._surface(track, step, SCREEN_SIDE).samples())
        points = np.vstack(parts).clip(*self.box)
        return np.asarray(points[~np.isnan(points[:, 2])])

    def _surface(self, track: Track, step: int, side: int) -> FittedSurface:
        theta = track.path[step]
        return FittedSurface.of(fit_of(track), theta, self.features, self.scales, self.box, side)

    def heights_at(self, places: Array) -> Array:
        """The heights in the box of the current run's surface, at these values of the features."""
        theta = self.shown.track.path[self.shown.step]
        return self.scales.to_height(predictions_over(self.fit, theta, self.features, places))

    def _axis_labels(self) -> tuple[str, str, str]:
        names, target = self.shown.problem.columns
        if self.has_classes:
            target = f"P({target} = {self.shown.problem.class_names[1]})"
        return names[self.features[0]], names[self.features[1]], target

    @property
    def hidden(self) -> HiddenLayers:
        """For a number, a marker's value is the sign of its residual, and not a class."""
        hidden = super().hidden
        return hidden if self.has_classes else hidden._replace(classes=frozenset())

    def ground_key(self) -> Hashable:
        probes = FLOOR + np.eye(5, 3)  # not in one plane, so their pixels fix the projection
        corners = self.project(probes).ravel().tolist()
        return self.scales, *self._axis_labels(), *corners

    def draw_ground(self, canvas: Drawing) -> None:
        lines = [
            np.roll([[place, -1], [place, 1], [np.nan, np.nan]], axis, axis=1)
            for axis in (0, 1)
            for place in self.scales.round_places(axis, MESH_LINES)
        ]
        grid = np.insert(np.reshape(lines, (-1, 2)), 2, 0, axis=1)
        *floor_labels, height_label = self._axis_labels()
        with canvas.within(self.body):
            self.draw_floor(
                canvas, "grid", grid, colour_at((self.theme.grid, self.theme.rule), 0.5)
            )
            self.draw_axes(canvas, floor_labels, height_label)

    def draw_moment(self, canvas: Drawing) -> None:
        scene, rows = self.shown, self.rows
        side = FIGURE_SIDE if self.is_figure else SCREEN_SIDE
        surfaces = {i: self._surface(t, scene.step_on(t), side) for i, t in self._tracks()}
        on_surface = self.heights_at(rows.x[:, self.features])
        sides = np.nan_to_num(np.sign(rows.points[:, 2] - on_surface))
        kinds = rows.y if self.has_classes else sides
        # A residual ends at its row's own prediction, which takes all features into account.
        ends = rows.points.copy()
        predictions = self.fit.predict(scene.track.path[scene.step], rows.x)
        ends[:, 2] = self.scales.to_height(predictions).clip(-FAR, FAR)
        is_behind = surfaces[scene.study.focus].covers(rows.points, self.camera.toward)
        with canvas.within(self.body):
            self._draw_rows(canvas, is_behind, kinds, ends)
            for index, surface in surfaces.items():
                self._draw_surface(canvas.role("fit", index), index, surface, len(surfaces))
            self._draw_rows(canvas, ~is_behind, kinds, ends)
            if scene.comparing and not self.is_rotating:
                self._name_runs(canvas, surfaces)
            self._point_to_fits(canvas, surfaces)

    def _draw_surface(
        self, canvas: Drawing, index: int, surface: FittedSurface, count: int
    ) -> None:
        """Draw one of so many surfaces. The more there are, the fainter each is."""
        shade, patches = self.theme.runs[index], surface.patches(self.camera.toward)
        for is_top, rings in patches:
            opacity = round((TOP_OPACITY if is_top else UNDERSIDE_OPACITY) / count**0.7, 3)
            # Smooth edges would leave a seam between two patches.
            canvas.fill(list(map(self.project, rings)), shade, opacity, smooth=len(patches) == 1)
        most = MESH_LINES if index == self.shown.study.focus else MESH_LINES / 2
        xs, ys = (self.scales.round_places(axis, most) for axis in (0, 1))
        mesh = canvas.role("mesh lines", index)
        self.draw_curves(mesh, *surface.curves(xs, ys), shade, 0.7, 0.55)
        self.draw_curves(canvas, *surface.curves([-1, 1], [-1, 1]), shade, 1.6, 1)

    def _draw_rows(self, canvas: Drawing, these: Array, kinds: Array, ends: Array) -> None:
        """Draw these rows, each with a residual to its end and the marker of its kind."""
        theme, rows, focus = self.theme, self.rows, self.shown.study.focus
        radius = round(float(np.interp(len(rows.y), [40, MOST_ROWS], [3.4, 2.2])), 1)
        starts, stops = map(self.project, clip_heights(rows.points, ends, *self.box[:, 2]))
        pixels = self.project(rows.points)
        groups = [(marker, these & (kinds == marker.value)) for marker in self._markers()]
        for (value, colour, _shape), own in groups:
            residuals = canvas.role("residuals", focus, value)
            residuals.segments(starts[own], stops[own], colour, radius / 3, 0.8)
        feet = self.project(ends[these & in_box(ends, self.box)])
        if self._has_other_features:
            canvas.role("predictions", focus).markers(feet, theme.runs[focus], 1.8, "cross")
        else:
            canvas.role("residuals", focus).markers(feet, theme.runs[focus], radius / 2.2)
        for (value, colour, shape), own in groups:
            canvas.role("data", value=value).markers(
                pixels[own & ~rows.is_held_out], colour, radius, shape
            )
            held_out, hollow = canvas.role("held out", value=value), pixels[own & rows.is_held_out]
            held_out.markers(hollow, colour, radius + 0.8, shape)
            canvas.role("hollow").markers(hollow, theme.paper, radius - 0.8, shape)

    def _name_runs(self, canvas: Drawing, surfaces: dict[int, FittedSurface]) -> None:
        """Name each run beside the edge of its surface, clear of the rows."""
        lines, room = {}, labels.Occupancy(self.body)
        for index, surface in surfaces.items():
            starts, ends = map(self.project, surface.curves([-1, 1], [-1, 1]))
            lines[index] = np.stack([starts, ends, np.nan * ends], axis=1).reshape(-1, 2)
        room.take_around(self.project(self.rows.points), 4)
        for name in labels.name_runs(lines, self.shown, self.theme, room, around=0.5):
            name.draw(canvas, self.theme.paper)

    def _point_to_fits(self, canvas: Drawing, surfaces: dict[int, FittedSurface]) -> None:
        """Say at the top right which fits are wholly or mostly off the plot, with arrows to them."""
        scene, y = self.shown, self.body.top + LINE_HEIGHT / 2 + 2
        for index, surface in sorted(surfaces.items()):
            points = surface.samples()
            if surface.is_shown(points).mean() >= LEAST_SHOWN:
                continue
            text, ways = _("the fit is off the plot"), []
            if (points[:, 2] > surface.high).all():
                text, ways = _("the fit is above the plot"), [-1]
            elif (points[:, 2] < surface.low).all():
                text, ways = _("the fit is below the plot"), [1]
            elif surface.patches(self.camera.toward):
                text = _("most of the fit is off the plot")
            named = _("{run}: {text}").format(run=scene.tracks[index].label, text=text)
            if scene.comparing and width_of(named, bold=True) < self.body.width - ARROW - 6:
                text = named
            sign, shade = canvas.role("off scale", index), self.theme.runs[index]
            x = self.body.right - 3 - ARROW * len(ways)
            sign.text(x, y, text, shade, 1, bold=True, backed=True)
            for way in ways:
                middle, half = np.array([x + 0.7 * ARROW, y]), np.array([0, way * ARROW / 2])
                sign.arrow(middle - half, middle + half, shade)
            y += LINE_HEIGHT + 1
