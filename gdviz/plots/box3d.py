"""What the 3-D plots share: the box that they stand in, its scales and axes, and the camera.

The box runs from −1 to 1 across and from 0 to HEIGHT up. It is projected with NumPy, and needs no
OpenGL.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import hypot

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array
from gdviz.plots import geometry
from gdviz.plots.axes import Frame, Ticks, linear, logarithmic, rounded_within
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Point, Rect
from gdviz.plots.plot import Plot
from gdviz.plots.text import width_of
from gdviz.session.view import Sides, View

HEIGHT = 1.2  # of the surface's highest point
BOX = np.array([[-1, -1, 0], [1, 1, 1.05 * HEIGHT]])  # what lies outside is off the plot
FAR = 1e9  # heights are clipped to this, so that arithmetic on them stays finite
CLEARANCE = 0.14  # between the floor and the lowest point
# The outline of the box's floor.
FLOOR = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]])
Project = Callable[[Array], Array]

# The most that the picture is stretched sideways to fill its room: seen from above, and from the
# side, where there is no true shape to keep.
WIDEST_FROM_ABOVE, WIDEST_FROM_THE_SIDE = 1.6, 2.2
STRAY = 0.08  # pixels that a simplified curve may stray from the true one
FINEST_PLACE = 1e-3  # of half the floor's width; a place that is pointed at has no finer digits
RAY_POINTS = 400  # along the line of sight through a pixel, at which the surface is looked for
# Where a line of sight is sampled, as shares of its way out of the box.
SIGHT_SAMPLES = np.linspace(0.01, 1, 40) ** 1.5


@dataclass(frozen=True)
class Scales:
    """Converts a plot's own units to places in the box, and gives the ticks of its three axes."""

    frame: Frame  # what the floor shows
    low: float  # the value at the height CLEARANCE
    high: float  # the value at the height HEIGHT
    knee: float = 0  # if it is not 0, the scale is logarithmic from about this far above `low`

    def to_floor(self, places: Array) -> Array:
        """Scale pairs of values to the floor, from −1 to 1."""
        return 2 * (places - self.frame.low) / self.frame.size - 1

    def from_floor(self, points: Array) -> Array:
        """The pairs of values under these points of the box."""
        return self.frame.low + (points[..., :2] + 1) / 2 * self.frame.size

    def to_height(self, values: Array | float) -> Array:
        """Scale values to heights in the box."""
        rise, span = np.subtract(values, self.low), self.high - self.low
        if self.knee:
            rise, span = np.arcsinh(rise / self.knee), np.arcsinh(span / self.knee)
        return CLEARANCE + (HEIGHT - CLEARANCE) * rise / span

    def to_box(self, places: Array, values: Array) -> Array:
        """The 3-D points with these values, above these places on the floor."""
        return np.concatenate([self.to_floor(places), self.to_height(values)[..., None]], axis=-1)

    def round_places(self, axis: int, most: float) -> list[float]:
        """Where about so many round values lie along one axis of the floor, short of its ends."""
        return [place for place, _text in self.floor_ticks(axis, most)]

    def floor_ticks(self, axis: int, most: float) -> Ticks:
        """The ticks along one edge of the floor, with positions from −1 to 1."""
        low, high = self.frame[2 * axis : 2 * axis + 2]
        inset = 0.035 * (high - low)  # at a corner, the labels of two axes would meet
        marks = linear(low + inset, high - inset, most)
        return [(2 * (value - low) / (high - low) - 1, text) for value, text in marks]

    @cached
    def height_label_width(self) -> float:
        """The width of the widest label on the vertical axis, in pixels."""
        return max((width_of(text, 11) for _z, text in self.height_ticks(6)), default=0)

    def height_ticks(self, most: float) -> Ticks:
        """The ticks of the vertical axis, with positions as heights in the box."""
        marks = linear(self.low, self.high, most)
        if self.knee and self.high > 0:
            lowest = np.log10(max(self.low, self.knee))
            marks = [(10**p, text) for p, text in logarithmic(lowest, np.log10(self.high), most)]
        spaced: Ticks = []
        for value, text in marks:
            z = float(self.to_height(value))
            if not spaced or z - spaced[-1][0] > 0.55 * HEIGHT / most:
                spaced.append((z, text))
        return spaced


class HeightTable:
    """A surface in the box, given by its heights on a square grid that covers the floor.

    The grid has a row for each y, and NaN where there is no surface.
    """

    def __init__(self, heights: Array) -> None:
        self.heights = heights

    def at(self, x: Array, y: Array) -> Array:
        """The heights above these places on the floor, interpolated linearly."""
        side, flat = len(self.heights), self.heights.ravel()
        across, up = (((v + 1) * ((side - 1) / 2)).clip(0, side - 1 - 1e-9) for v in (x, y))
        column, row = across.astype(np.intp), up.astype(np.intp)
        first, across, up = row * side + column, across - column, up - row
        near = flat[first] + across * (flat[first + 1] - flat[first])
        far = flat[first + side] + across * (flat[first + side + 1] - flat[first + side])
        return np.asarray(near + up * (far - near))

    def lift(self, places: Array) -> Array:
        """The 3-D points of the surface above these places on the floor."""
        return np.concatenate([places, self.at(places[..., :1], places[..., 1:])], axis=-1)

    def lines(self, xs: Sequence[float], ys: Sequence[float], count: int) -> Array:
        """The curves of the surface along which x or y has one of these values.

        The result is (curves, count, 3).
        """
        along = np.linspace(-1, 1, count)
        at_x, at_y = (np.dstack(np.meshgrid(along, values)) for values in (xs, ys))
        return self.lift(np.vstack([at_x[..., ::-1], at_y]))

    def sight_gaps(self, points: Array, toward: Array, top: float) -> Array:
        """How far above the surface the line from each point to the camera passes, along its way.

        The line is followed until it leaves the floor, or reaches the height `top`.
        """
        points = np.nan_to_num(points)
        walls = np.array([*np.copysign(1, toward[:2]), top])
        lengths = (np.abs(walls - points) / (np.abs(toward) + 1e-9)).min(axis=1)
        x, y, z = points.T[..., None] + np.multiply.outer(toward, np.outer(lengths, SIGHT_SAMPLES))
        return np.asarray(z - self.at(x, y))


def passes_through(gaps: Array) -> Array:
    """Whether each line of sight passes through the surface, given its `sight_gaps`."""
    return np.asarray((gaps[:, :-1] * gaps[:, 1:] < -1e-18).any(axis=1))


def clip_heights(starts: Array, ends: Array, low: float, high: float) -> tuple[Array, Array]:
    """The part of each 3-D segment between two heights. One with no such part becomes NaN."""
    rise = ends[:, 2] - starts[:, 2]
    to_levels = (np.array([[low - 1e-9], [high + 1e-9]]) - starts[:, 2]) / np.where(
        rise, rise, 1e-30
    )
    enter, leave = to_levels.min(axis=0).clip(min=0), to_levels.max(axis=0).clip(max=1)
    way = np.where((enter <= leave)[:, None], ends - starts, np.nan)
    return starts + enter[:, None] * way, ends - (1 - leave[:, None]) * way


class Camera:
    """A projection of the box to pixels.

    It has no perspective, so nothing in the box overhangs the labels around the floor.
    """

    def __init__(self, view: View, outline: Array, room: Rect, tall: float) -> None:
        """Look from the view's direction, so that these 3-D points and the floor fill the room.

        Heights are stretched by the factor `tall`.
        """
        turn, tilt = np.radians([view.azimuth, view.elevation])
        right, up = np.array([np.cos(turn), np.sin(turn), 0]), np.eye(3)[2]
        self.near = np.array([np.sin(turn), -np.cos(turn), 0])  # along the floor, to the camera
        self.toward = np.cos(tilt) * self.near + np.sin(tilt) / tall * up  # straight to the camera
        axes = np.column_stack([right, np.sin(tilt) * self.near - tall * np.cos(tilt) * up])
        axis_top = FLOOR[(FLOOR @ right).argmin()] + HEIGHT * up
        outline = np.vstack([FLOOR, axis_top, outline + 0.04 * up]) @ axes
        low, high = outline.min(axis=0), outline.max(axis=0)
        across, down = np.array([room.width, room.height]) / (high - low)
        widest = np.interp(np.cos(tilt), (0, 1), (WIDEST_FROM_ABOVE, WIDEST_FROM_THE_SIDE))
        size = view.zoom * np.array([min(across, widest * down), min(down, 1.15 * across)])
        self._axes = axes * size
        self._centre = (room.centre.x, room.centre.y) - (low + high) / 2 * size

    def project(self, points: Array) -> Array:
        """The pixels of these 3-D points."""
        return points @ self._axes + self._centre

    def sight_line(self, pixel: Array, box: Array) -> Array | None:
        """Where the line of sight through a pixel enters the box and leaves it, if it does."""
        point = (pixel - self._centre) @ np.linalg.pinv(self._axes)
        to_walls = (box - point) / np.where(self.toward, self.toward, 1e-30)
        near, far = to_walls.max(axis=0).min(), to_walls.min(axis=0).max()
        return point + np.outer([near, far], self.toward) if near > far else None


def limited_range(low: float, high: float, limits: Sides) -> tuple[float, float]:
    """This range of heights, with the lowest and the highest of a 3-D plot's limits in its place."""
    return Frame(0, 1, low, high).limited((None, None, *limits[4:]))[2:] if limits else (low, high)


def limited_frame(frame: Frame, limits: Sides) -> Frame:
    """This frame of the floor, with the first four of a 3-D plot's limits in place of its sides."""
    return frame.limited(limits[:4]) if limits else frame


def limited_box(limits: Sides) -> Array:
    """Two opposite corners of what a 3-D plot shows. It ends right at any height that is given."""
    box = BOX.copy()
    for end, (limit, height) in enumerate(zip(limits[4:], (CLEARANCE, HEIGHT), strict=False)):
        if limit is not None:
            box[end, 2] = height
    return box


def in_box(points: Array, box: Array = BOX) -> Array:
    """Whether each 3-D point lies in the box, which is given by two opposite corners."""
    return ((points >= box[0] - 1e-6) & (points <= box[1] + 1e-6)).all(axis=-1)


def draw_floor_axis(
    canvas: Drawing, scales: Scales, project: Project, axis: int, side: float, label: str
) -> None:
    """Draw one axis's ticks and label along the edge of the floor on this side, −1 or 1."""
    theme, name, along = canvas.theme, "xy"[axis], np.eye(3)[axis]
    edge = np.eye(3)[1 - axis] * side
    first, last, middle, out = project(np.array([edge - along, edge + along, edge, 1.2 * edge]))
    way, (wide, high) = (out - middle) / (hypot(*(out - middle)) + 1e-9), abs(last - first)
    if hypot(*(out - middle)) < 1:  # seen from the level of the floor
        way = np.array([0.0, 1.0])
    most = max(wide / 45, high / 22)  # labels may stand side by side or above one another
    marks = scales.floor_ticks(axis, most) if hypot(wide, high) > 70 else []
    places = project(edge + np.outer([share for share, _text in marks], along))
    ticks = canvas.role(f"{name} tick")
    ticks.segments(places, places + 4 * way, theme.muted, 1)
    drop = np.array([6 * way[0], max(12 * way[1], 11 * wide / (hypot(wide, high) + 1e-9))])
    taken = []
    for (x, y), (_share, text) in zip((places + drop).tolist(), marks, strict=True):
        ticks.text(x, y, text, theme.muted, 0.5 - way[0] / 2, 11)
        taken.append((x + way[0] * width_of(text, 11) / 2, y))
    widest = max((width_of(text, 11) for _share, text in marks), default=0)
    # The label moves outwards and down until it is clear of the ticks' numbers.
    half, box = width_of(label, 13, bold=True) / 2 + 1, canvas.box
    first = middle + np.array([way[0] * (widest + 22), 2.6 * drop[1]])
    centres = first + np.outer(np.arange(10), [8 * way[0], 4])
    centres = centres.clip((box.left + half, box.top), (box.right - half, box.bottom - 8))
    gaps = np.abs(centres[:, None] - np.reshape(taken, (-1, 2)))
    overlaps = (gaps < (half + widest / 2 + 3, 14)).all(axis=-1).sum(axis=1)
    x, y = centres[overlaps.argmin()].tolist()
    canvas.role(f"{name} label").text(x, y, label, theme.ink, 0.5, 13, bold=True)


def draw_height_axis(canvas: Drawing, scales: Scales, project: Project, label: str) -> None:
    """Draw the vertical axis, up from the floor's leftmost corner."""
    theme, box = canvas.theme, canvas.box
    post, up = FLOOR[project(FLOOR)[:, 0].argmin()], np.eye(3)[2]
    foot, top = project(np.array([post, post + HEIGHT * up]))
    if foot[1] - top[1] <= 40:
        return
    marks = scales.height_ticks((foot[1] - top[1]) / 24)
    places = project(post + np.outer([z for z, _text in marks], up))
    canvas.role("z tick").segments(places, places - (4, 0), theme.muted, 1)
    canvas.role("axis").line(np.array([foot, top]), theme.muted, 1)
    for (x, y), (_z, text) in zip(places.tolist(), marks, strict=True):
        canvas.role("z tick").text(x - 7, y, text, theme.muted, 1, 11)
    widest = max((width_of(text, 11) for _z, text in marks), default=0)
    x = max(top[0] - widest - 19, box.left + 7)
    canvas.role("z label").text(x, (foot[1] + top[1]) / 2, label, theme.ink, 0.5, upright=True)


class Plot3D(Plot):
    """The base class of the plots that stand in the box, and can be turned.

    A subclass sets `box` and calls `aim_camera` when it is arranged, and overrides `heights_at`.
    """

    has_camera = True
    scales: Scales
    camera: Camera
    box: Array  # two opposite corners; what lies outside is off the plot

    def aim_camera(self, scales: Scales, outline: Array, tall: float = 1, turn: float = 0) -> None:
        """Take these scales, and fit these 3-D points, the floor and the axes into the plot.

        Heights are stretched by the factor `tall`, and `turn` is added to the view's azimuth.
        """
        view = self.shown.view
        view = view.model_copy(update={"azimuth": view.azimuth + turn})
        room = self.body.adjusted(scales.height_label_width + 28, 2, -22, -14)
        self.scales, self.camera = scales, Camera(view, outline, room, tall)

    def project(self, points: Array) -> Array:
        """The pixels of these 3-D points."""
        return self.camera.project(points)

    def backing_at(self, pixel: Array) -> str:
        return self.theme.paper

    def heights_at(self, places: Array) -> Array:
        """The heights in the box of the plot's surface, above these pairs of the floor's values."""
        raise NotImplementedError

    def surface_points(self, places: Array) -> Array:
        """The 3-D points of the surface above these pairs of values; NaN where none is drawn."""
        points = np.concatenate(
            [self.scales.to_floor(places), self.heights_at(places)[..., None]], axis=-1
        )
        return np.where(in_box(points, self.box)[..., None], points, np.nan)

    @property
    def is_glass_underneath(self) -> bool:
        """Whether the surface's underside is see-through, and its top is not."""
        return False

    def pixels_of_place(self, place: tuple[float, ...]) -> Array:
        """The pixel of the surface above a pair of the floor's values, whether hidden or not.

        It is NaN if the plot shows no surface there.
        """
        with np.errstate(all="ignore"):
            return self.project(self.surface_points(np.array([place[:2]], float))[0])

    def place_at(self, pixel: Point) -> tuple[float, ...] | None:
        """The pair of the floor's values under the surface that is seen at a pixel, or None."""
        wider = self.box + np.outer([-1e-3, 1e-3], np.eye(3)[2])  # the surface may lie on a limit
        ends = self.camera.sight_line(np.array(pixel, float), wider)
        if ends is None:
            return None
        with np.errstate(all="ignore"):
            ray = np.linspace(ends[0], ends[1], RAY_POINTS)
            crossings, meets_top = self._crossings(ray)
            if self.is_glass_underneath:
                crossings = crossings[np.argsort(~meets_top, kind="stable")]
            for first in crossings:
                closer = np.linspace(ray[first], ray[first + 1], RAY_POINTS)
                places = self.scales.from_floor(closer[self._crossings(closer)[0][:1]])
                if len(places) and not np.isnan(self.surface_points(places)).any():
                    nearby = self.scales.from_floor(self.scales.to_floor(places[0]) + FINEST_PLACE)
                    return tuple(map(rounded_within, places[0], nearby))
        return None

    def _crossings(self, ray: Array) -> tuple[Array, Array]:
        """The numbers of the points after which a ray meets the surface, and which meet its top."""
        gaps = ray[:, 2] - self.heights_at(self.scales.from_floor(ray))
        crossings = np.flatnonzero(gaps[:-1] * gaps[1:] <= 0)
        return crossings, gaps[crossings] > 0

    def draw_curves(
        self, canvas: Drawing, starts: Array, ends: Array, colour: str, width: float, opacity: float
    ) -> None:
        """Draw 3-D segments, of which most begin where the one before ends. NaN leaves one out."""
        if not len(starts):
            return
        is_joined = np.append((starts[1:] == ends[:-1]).all(axis=1), False)
        is_used = np.column_stack([np.full(len(starts), True), ~is_joined, ~is_joined])
        line = np.stack([starts, ends, np.full_like(ends, np.nan)], axis=1)[is_used]
        canvas.line(geometry.simplified(self.project(line), STRAY), colour, width, opacity)

    def draw_floor(self, canvas: Drawing, role: str, lines: Array, colour: str) -> None:
        """Draw the floor, with a 3-D line on it in this role and colour."""
        floor = self.project(FLOOR)
        canvas.role("floor").fill([floor], self.theme.grid, smooth=not self.is_rotating)
        canvas.role(role).line(self.project(lines), colour, 1)
        canvas.role("axis").line(floor, self.theme.rule, 1)

    def draw_axes(self, canvas: Drawing, floor_labels: Sequence[str], height_label: str) -> None:
        """Draw the floor's two axes along its nearer edges, and the vertical axis."""
        for axis, label in enumerate(floor_labels):
            side = np.sign(self.camera.near[1 - axis]) or -1
            draw_floor_axis(canvas, self.scales, self.project, axis, side, label)
        draw_height_axis(canvas, self.scales, self.project, height_label)
