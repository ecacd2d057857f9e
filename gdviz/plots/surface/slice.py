"""The cost against one parameter: the tangent at the current point, and the step that it causes."""

from collections.abc import Hashable

import numpy as np

from gdviz.engine.descent import Loss
from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.explain.update import Update
from gdviz.i18n import _
from gdviz.plots.axes import Frame
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.labels import Occupancy
from gdviz.plots.legend import LegendEntry
from gdviz.plots.surface.bowl import QuadraticSurface
from gdviz.plots.surface.common import (
    Paths,
    best_keys,
    draw_balls,
    draw_best,
    estimate_notes,
    path_keys,
    surface_notes,
    surface_of,
    surface_title,
)
from gdviz.plots.surface.landmarks import landmarks
from gdviz.plots.surface.method import draw_on_curve, method_keys
from gdviz.plots.surface.sampled import SampledSurface
from gdviz.plots.text import shortened
from gdviz.plots.theme import SHAPES, colour_at
from gdviz.session.scene import Scene
from gdviz.session.track import LOSS
from gdviz.session.view import SLOTS

FIRST_STEPS = 200  # the steps of a run that are searched for overshoots
MOST_BEYOND = 1.0  # how far the frame may reach past each side of the domain, in its widths
NOTCH = 0.25  # of a side; the frame grows by so much at a time, so that it seldom does in a drag

PATH_COORDINATES = (0, LOSS)  # of a path with one parameter: that parameter, and the loss

HEADROOM = 1.6  # the frame of a fit reaches at least this many times as high as the first loss


def with_overshoots(scene: Scene, frame: Frame) -> Frame:
    """Widen the frame to hold the points outside it where a run turns back.

    A run that never turns back just leaves the frame.
    """
    low, high = np.zeros(2), np.ones(2)
    for _index, track in scene.sharing("surface_key"):
        steps = np.arange(min(track.steps, FIRST_STEPS) + 1)
        points = np.column_stack([track.path[steps, 0], track.loss.at(steps)])
        shares = (points - frame.low) / frame.size
        moves = np.diff(shares[:, 0])
        is_turn = moves[:-1] * moves[1:] < 0
        turns = shares[1:-1][is_turn]
        if is_turn[-1:].any():  # the last leap of a run that swings would be followed by a turn
            turns = np.vstack([turns, shares[-1]])
        is_beyond = np.abs(turns[:, 0] - 0.5) > 0.5
        is_near = (np.abs(turns[:, 0] - 0.5) <= 0.5 + MOST_BEYOND) & np.isfinite(turns[:, 1])
        shown = turns[is_beyond & is_near].clip(-20, 20)
        low, high = np.vstack([low, shown]).min(axis=0), np.vstack([high, shown]).max(axis=0)
    corners = NOTCH * np.array([np.floor(low / NOTCH), np.ceil(high / NOTCH)])
    if (corners == [[0, 0], [1, 1]]).all():
        return frame
    return Frame.around(frame.low + frame.size * corners, 0)


def draw_tangent(chart: Chart, canvas: Drawing, update: Update, along: int, height: float) -> None:
    """Draw the tangent along one parameter at this height, with the step and the slope's value.

    A finite difference gets its secant too.
    """
    theme, x, dx = chart.theme, update.before[along], chart.shown.secant_width
    true_slope, slope = update.formula_gradient[along], update.gradient[along]
    offsets = np.array([-0.22, 0.22]) * chart.frame.size[0]
    digits = 3 if chart.is_figure else 4
    text = _("slope {slope}").format(slope=wording.number(slope, digits))
    if dx is not None:
        span = np.array([offsets[0], max(offsets[1], 1.2 * dx)])
        canvas.role("secant").line(chart.to_pixels(x + span, height + slope * span), theme.good, 2)
        canvas.role("secant").markers(
            chart.to_pixels(x + dx, height + slope * dx), theme.good, 4, halo=True
        )
        text = _("secant {slope}, formula {true}, error {error}").format(
            slope=wording.number(slope, digits),
            true=wording.number(true_slope, digits),
            error=wording.number(slope - true_slope, 2),
        )
    else:
        if update.is_gradient_reshaped:
            text = _("slope {true}, taken as {slope}").format(
                true=wording.number(true_slope, digits), slope=wording.number(slope, digits)
            )
        text += ", " + _("step {move}").format(move=wording.number(update.after[along] - x, digits))
    canvas.role("tangent").line(
        chart.to_pixels(x + offsets, height + true_slope * offsets), theme.ink, 1.4, dashed=True
    )
    tail, tip = chart.to_pixels(np.array([x, update.after[along]]), height).clip(-1e5, 1e5)
    if abs(tip[0] - tail[0]) > 7:
        canvas.role("step").arrow(tail, tip, theme.runs[chart.shown.study.focus], 2.4, 9)
    text = shortened(text, chart.box.width - 8)
    canvas.role("slope").text(
        chart.box.centre.x, chart.box.top + 10, text, theme.ink, 0.5, backed=True
    )


class SlicePlot(Chart):
    """The cost against one parameter, with any others held fixed."""

    zoomable = True
    labelled_roles = ("start", "exact", "edge best", "held curve")

    @property
    def along(self) -> int:
        """The index of the parameter on the horizontal axis."""
        return self.shown.pair[0]

    @property
    def is_whole(self) -> bool:
        """Whether there is only one parameter, so that the slice is the whole surface."""
        return self.shown.objective.size == 1

    @property
    def view_names(self) -> tuple[str, ...]:
        return SLOTS["surface_tab"] if self.is_whole else super().view_names

    @property
    def held_values(self) -> tuple[float, ...]:
        """The values of the second parameter at which the user has asked for a curve each."""
        return () if self.is_whole else self.shown.view.slices_at

    @property
    def _curve_points(self) -> int:
        """How many points a curve has. Kinks and narrow valleys need more than a parabola does."""
        objective = self.shown.objective
        if objective.domain_search:
            return 600
        return 120 if objective.quadratic or self.surface.is_estimated else 300

    def title(self) -> str:
        return surface_title(self.shown) if self.is_whole else _("Slice of the cost surface")

    def _held_shade(self, index: int) -> str:
        return colour_at(self.theme.heights[2:], index / max(len(self.held_values) - 1, 1))

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        held = scene.problem.symbols(scaled=True)[scene.pair[1]]
        if self.held_values:
            return [
                LegendEntry(
                    f"{held} = {wording.number(value, 5)}",
                    self._held_shade(i),
                    f"line+{SHAPES[i]}",
                    "held curve",
                    value=value,
                )
                for i, value in enumerate(self.held_values)
            ]
        shade = theme.runs[scene.study.focus]
        keys = path_keys(self, "thin+circle") + best_keys(scene, theme) if self.is_whole else []
        keys.append(LegendEntry(_("tangent"), theme.ink, "dashed", "tangent"))
        keys += method_keys(scene, theme, on_map=False)
        if scene.secant_width is not None:
            keys.append(LegendEntry(_("secant"), theme.good, "line", "secant"))
        if not scene.track.batches.is_full:
            keys.append(LegendEntry(_("this batch"), theme.batch, "line", "batch curve"))
        if not self.is_whole:
            others = held if scene.objective.size == 2 else _("the others")
            keys.append(
                LegendEntry(
                    _("{others} held at this step's value").format(others=others), theme.muted
                )
            )
            keys += estimate_notes(scene, theme)
        else:
            keys += surface_notes(scene, theme, sliced=False)
        return [*keys, LegendEntry(_("step"), shade, "arrow", "step")]  # last, as it comes and goes

    def _heights_through(self, theta: Array, xs: Array, loss: Loss | None = None) -> Array:
        """The heights along the slice through theta."""
        points = np.tile(theta, (len(xs), 1))
        points[:, self.along] = xs
        return (loss or self.surface).value(points)

    def _held_thetas(self) -> Array:
        """A parameter vector for each held value, with the other parameters at the optimum."""
        members = np.tile(landmarks(self.shown.track)[1], (len(self.held_values), 1))
        members[:, self.shown.pair[1]] = self.held_values
        return members

    def _bowl_frame(self, bowl: QuadraticSurface) -> Frame:
        """The frame for a quadratic loss."""
        scene, column = self.shown, bowl.form.x[:, self.along]
        steepness = column @ column
        if self.held_values and steepness > 0:
            members = self._held_thetas()
            members[:, self.along] -= bowl.form.gradient(members)[:, self.along] / (2 * steepness)
            reach = np.sqrt(4 * bowl.form.value(members).max() / steepness)
            bottoms = members[:, self.along]
            high = 4 * bowl.value(members).max()
            return Frame(bottoms.min() - reach, bottoms.max() + reach, 0.0, high)
        # The window keeps room for another start, and a figure knows its own.
        least = (1 if self.is_figure and self.is_whole else 4) * (scene.objective.best_value or 0.0)
        high = HEADROOM * max(scene.track.loss.at(0), least)
        return bowl.frame(scene)._replace(bottom=0.0, top=high)

    def _traced_frame(self) -> Frame:
        """The frame for a loss that is not quadratic, whose heights say how much room they need."""
        scene = self.shown
        left, right = self.surface.frame(scene)[:2]
        high = HEADROOM * max(scene.track.loss.at(0), 2 * (scene.objective.best_value or 0.0))
        if self.held_values:
            xs = np.linspace(left, right, 60)
            bottoms = np.array(
                [np.fmin.reduce(self._heights_through(m, xs)) for m in self._held_thetas()]
            )
            high = max(high, 2 * bottoms[np.isfinite(bottoms)].max(initial=0))
        return Frame(left, right, 0.0, high)

    def _domain_frame(self) -> Frame:
        """The frame for a function: its domain, and its values apart from extreme ones."""
        scene, objective, start = self.shown, self.shown.objective, self.shown.track.loss.at(0)
        assert objective.domain_search
        left, right = self.surface.frame(scene)[:2]
        heights = objective.value(objective.domain_search.grid(400 if self.is_whole else 60))
        heights = np.append(heights[np.isfinite(heights)], start)
        low, rare_low, rare_high, high = np.quantile(heights, [0, 0.1, 0.7, 1])
        spread = 3 * (rare_high - rare_low) or np.inf  # a pole must not flatten the rest
        low = min(max(low, rare_low - spread), start)
        high = max(min(high, rare_high + spread), start)
        if self.is_whole and not self.hidden.covers("path"):
            left, right, low, high = with_overshoots(scene, Frame(left, right, low, high))
        headroom = 0.08 if self.hidden.covers("slope") else 0.2  # for the slope's value
        margin, span = 0.025 * (right - left), high - low
        return Frame(left - margin, right + margin, low - 0.06 * span, high + headroom * span)

    def arrange(self) -> None:
        scene = self.shown
        self.surface = surface_of(scene)
        if isinstance(self.surface, SampledSurface):
            left, right, low, high = self._traced_frame()
        elif isinstance(self.surface, QuadraticSurface):
            left, right, low, high = self._bowl_frame(self.surface)
        else:
            left, right, low, high = self._domain_frame()
        wanted = Frame.around(np.array([[left, low - 0.05 * (high - low)], [right, high]]), 0)
        label = scene.problem.axis_label(self.along)
        subject = label, scene.problem.surface_key, self.held_values, scene.problem.coordinates_key
        start = np.array([scene.track.path[0][self.along], scene.track.loss.at(0)])
        if self.is_whole and scene.objective.domain_search:
            start = np.vstack([start, wanted.low + wanted.size * [[0.01], [0.99]]])
        self.set_frame(self.hold(subject, wanted, start), label, scene.problem.value_label)
        if self.is_whole:
            self._paths = Paths(self, PATH_COORDINATES, 1.4)
            self._stars = self._on_curve(self.surface.stars[:, :1])
            if scene.comparing:
                room = Occupancy(self.box)
                room.take_line(self._curve(scene.track.path[0]))
                self._paths.claim(room)

    def _curve(self, theta: Array, loss: Loss | None = None) -> Array:
        """The slice through theta in pixels, of the surface or of another loss."""
        xs = np.linspace(*self.frame[:2], self._curve_points)
        heights = np.array(self._heights_through(theta, xs, loss))
        side = (heights > self.frame.top).astype(int) - (heights < self.frame.bottom)
        heights[1:][np.abs(np.diff(side)) == 2] = np.nan  # no line across a pole
        return self.to_pixels(xs, heights)

    def _on_curve(self, theta: Array) -> Array:
        """The pixels of these parameter vectors, each at its own height."""
        return self.to_pixels(theta[..., self.along], self.surface.value(theta))

    def pixels_of_step(self, index: int, step: int) -> Array:
        tracks = dict(self.shown.sharing("surface_key"))
        if index not in tracks:
            return np.full(2, np.nan)
        return self._on_curve(tracks[index].path[step])

    def lines_to_avoid(self) -> Array:
        return self._paths.dots if self.is_whole else super().lines_to_avoid()

    def ground_key(self) -> Hashable:
        return super().ground_key(), self.surface, self.held_values, self.shown.balls

    def draw_backdrop(self, canvas: Drawing) -> None:
        super().draw_backdrop(canvas)
        for i, member in enumerate(self._held_thetas()):
            curve, shade = self._curve(member), self._held_shade(i)
            family = canvas.role("held curve", value=self.held_values[i])
            family.line(curve, shade, 2.2)
            family.markers(
                curve[np.nan_to_num(curve[:, 1], nan=-np.inf).argmax()],
                shade,
                5,
                SHAPES[i],
                halo=True,
            )
        if self.is_whole:
            self._draw_curve(canvas, self.shown.track.path[0])
            self._fade_outside_domain(canvas)
            if self.shown.balls:
                draw_balls(canvas, self.shown.balls, self._on_curve)

    def _is_better_outside(self) -> bool:
        """Whether some of the curve beats the point that is marked as the best in the domain."""
        objective, xs = self.shown.objective, np.linspace(*self.frame[:2], self._curve_points)
        if objective.best_value is None or self.hidden.covers("edge best"):
            return False
        gains = objective.sign * (objective.best_value - objective.value(xs[:, None]))
        return bool((gains > 1e-3 * self.frame.size[1]).any())

    def _fade_outside_domain(self, canvas: Drawing) -> None:
        """Fade the curve beyond the domain, if it is better there than the best."""
        objective, box = self.shown.objective, self.box
        if objective.domain is not None and self._is_better_outside():
            left, right = self.to_pixels(objective.domain[0], 0)[:, 0].clip(box.left, box.right)
            for start, end in ((box.left, left), (right, box.right)):
                beyond = Rect(start, box.top, end - start, box.height)
                canvas.role("outside").rectangle(beyond, self.theme.paper, 0.7)

    def _draw_curve(self, canvas: Drawing, theta: Array) -> None:
        curve = self._curve(theta)
        known = curve[np.isfinite(curve[:, 1])].clip(-1e4, self.box.bottom + 1e4)
        if len(known) == len(curve):
            base = [[known[-1, 0], self.box.bottom + 2e4], [known[0, 0], self.box.bottom + 2e4]]
            canvas.role("shading").fill(
                [np.concatenate([known, base])], self.theme.map[-1], 0.35, smooth=False
            )
        canvas.role("curve").line(curve, self.theme.data, 2.2)

    def draw_moment(self, canvas: Drawing) -> None:
        scene = self.shown
        if self.held_values:
            return
        if self.is_whole:
            self._paths.draw(canvas)
        with canvas.within(self.box):
            if not self.is_whole:
                self._draw_curve(canvas, scene.track.path[scene.step])
            draw_on_curve(self, canvas)
            if scene.update and scene.update.step == scene.step:
                self._draw_slope(canvas, scene.update)
            if self.is_whole:
                self._paths.draw_starts(canvas)
                self._paths.draw_balls(canvas, 6.5)
                draw_best(canvas, self.surface, self._stars, self._paths.balls)
            else:
                here = self._on_curve(scene.track.path[[scene.step]])
                self.draw_ball(canvas, scene.study.focus, here, 6.5)

    def _draw_slope(self, canvas: Drawing, update: Update) -> None:
        """Draw the update's tangent, on the batch's own curve if it has one."""
        theme, x = self.theme, update.before[self.along]
        height = float(self.surface.value(update.before))
        if not self.shown.track.batches.is_full:  # the step follows the batch's own slope
            loss = self.surface.batch_loss(update)
            height = float(loss.value(update.before))
            canvas.role("batch curve").line(self._curve(update.before, loss), theme.batch, 1.4)
            ends = np.array([self._on_curve(update.before), self.to_pixels(x, height)])
            canvas.role("batch point").line(ends, theme.batch, 1, dashed=True)
            canvas.role("batch point").markers(ends[1], theme.batch, 4, halo=True)
        draw_tangent(self, canvas, update, self.along, height)
