"""One line search: the loss along the ray, its tangent, Armijo's line, and the trials."""

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import notation
from gdviz.explain.maths import latex
from gdviz.explain.update import Ray, numbers_in_a_step
from gdviz.explain.wording import number
from gdviz.i18n import _
from gdviz.plots import geometry, labels
from gdviz.plots.axes import Frame
from gdviz.plots.chart import Chart
from gdviz.plots.drawing import Drawing
from gdviz.plots.geometry import Rect
from gdviz.plots.legend import LegendEntry
from gdviz.plots.text import shortened
from gdviz.plots.theme import colour_at
from gdviz.session import method_view
from gdviz.session.descriptions import NO_STEP
from gdviz.session.scene import Scene

FARTHEST = 8.5  # times the length taken; with longer trials in the frame, the dip would be a sliver
CURVE_NUMBERS = 5_000_000  # the budget for the curve: its points times the numbers in one step

SMALL_FALL = 1e-3  # of the loss; for a smaller fall, the y axis shows the change in the loss


def _longest_shown(ray: Ray) -> float:
    """The longest step length that the plot shows."""
    longest = float(ray.trials.max(initial=0))
    if not ray.length:
        return 1.1 * longest or 1.0
    if longest > FARTHEST * ray.length:
        return FARTHEST / 1.9 * ray.length
    return max(1.08 * longest, 2.3 * ray.length)


class LineSearchPlot(Chart):
    """The loss against the step length, along the direction of the current step."""

    is_arranged_each_step = True
    labelled_roles = ("tangent", "armijo", "acceptable on axis", "accepted")
    _step: int | None = None  # of the search that it is arranged for
    _ray: Ray | None = None

    def title(self) -> str:
        return _("Line search")

    def display(self, scene: Scene, place: Rect) -> bool:
        """Show the scene. Unlike other plots, this one is arranged again at every step."""
        is_new = super().display(scene, place)
        update = method_view.searched_update(scene)
        if is_new and update and update.step != self._step:
            self.rearrange()
        return is_new

    @property
    def _armijo(self) -> float | None:
        """The constant c of Armijo's condition, or None if the search has no such condition."""
        return method_view.armijo_constant(self.shown)

    def readout(self) -> str:
        if self._ray is None:
            return ""
        return _("t = {length} at step {step:,}").format(
            length=number(self._ray.length, 3 if self.is_figure else 4), step=self._step
        )

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.shown, self.theme
        slope = _("tangent") if method_view.has_true_slopes(scene) else _("measured slope")
        return [
            LegendEntry(slope, theme.ink, "dashed", "tangent"),
            *self._armijo_keys(),
            *self._condition_keys(),
            LegendEntry(_("trials"), theme.ink, "ring", "trial"),
            LegendEntry(_("off scale"), theme.ink, "arrow", "far trial"),
            LegendEntry(_("accepted"), theme.runs[scene.study.focus], "circle", "accepted"),
        ]

    def _condition_keys(self) -> list[LegendEntry]:
        if not method_view.has_conditions(self.shown):
            return []
        return [LegendEntry(_("acceptable"), self._band_colour, "square", "acceptable on axis")]

    @property
    def _band_colour(self) -> str:
        return colour_at((self.theme.paper, self.theme.good), 0.45)

    def _armijo_keys(self) -> list[LegendEntry]:
        if self._armijo is None:
            return []
        text = _("Armijo's line, c = {c}").format(c=number(self._armijo))
        return [LegendEntry(text, self.theme.good, "line", "armijo")]

    def arrange(self) -> None:
        scene, update = self.shown, method_view.searched_update(self.shown)
        self._step, self._ray = (update.step, update.ray) if update else (None, None)
        name = scene.problem.short_value_label if scene.track.batches.is_full else _("batch's loss")
        if method_view.has_corrected_loss(scene):
            name = _("batch's loss, tilted by SVRG")
        x_label = _("step length {t}").format(t=latex.symbols("t"))
        point = latex.symbols(notation.respell("θ + t·d"))
        y_label = _("{loss} at {point}").format(loss=name, point=point)
        if (ray := self._ray) is None:
            self.set_frame(Frame(0, 1, 0, 1), x_label, y_label)
            return
        reach = self.limits[1] if self.limits and (self.limits[1] or 0) > 0 else None
        reach = reach or _longest_shown(ray)
        count = int(np.clip(CURVE_NUMBERS // numbers_in_a_step(scene.run), 16, 200))
        self._lengths = np.sort(np.append(np.linspace(0, reach, count), ray.length))
        self._values = values = ray.value(self._lengths)
        self._is_acceptable = method_view.acceptable_lengths(scene, ray, self._lengths, values)
        here, known = values[0], values[np.isfinite(values)]
        fall = min(here - known.min(), -2 * ray.slope * reach) or -ray.slope * reach
        rise = np.clip(known.max() - here, 0.25 * fall, 2.5 * fall)
        self._base = 0.0
        if fall < SMALL_FALL * abs(here):  # the ticks would differ only in their last digits
            self._base, y_label = here, _("change in {loss}").format(loss=name)
        corners = [[-0.02 * reach, here - 1.45 * fall], [reach, here + 1.25 * rise]]
        corners = (np.array(corners) - (0, self._base)) * (1, scene.objective.sign)
        self.set_frame(Frame.around(corners, 0), x_label, y_label)

    def _points(self, lengths: Array | float, values: Array | float) -> Array:
        """The pixels for these step lengths and costs.

        The cost is what the search lowers, which in ascent is the function's negative.
        """
        return self.to_pixels(lengths, self.shown.objective.sign * (values - self._base))

    def draw_moment(self, canvas: Drawing) -> None:
        theme, box, ray = self.theme, self.box, self._ray
        if ray is None:
            canvas.role("remark").text(box.centre.x, box.centre.y, _(NO_STEP), theme.muted, 0.5)
            return
        here, ends = self._values[0], self._lengths[[0, -1]]
        with canvas.within(box):
            band = self._points(self._lengths, np.where(self._is_acceptable, self._values, np.nan))
            canvas.role("acceptable").line(band, self._band_colour, 9)
            band[:, 1] = np.where(self._is_acceptable, box.bottom - 2.5, np.nan)
            canvas.role("acceptable on axis").line(band, self._band_colour, 5)
            curve = self._points(self._lengths, self._values)
            canvas.role("curve").line(curve, theme.data, 2.4)
            tangent = self._points(ends, here + ray.slope * ends)
            canvas.role("tangent").line(tangent, theme.ink, 1.4, dashed=True)
            enough = self._points(ends, here + (self._armijo or 1) * ray.slope * ends)
            if self._armijo is not None:
                canvas.role("armijo").line(enough, theme.good, 1.8)
            canvas.role("here").markers(self._points(0, here), theme.ink, 3.5)
            shade = theme.runs[self.shown.study.focus]
            taken = self._points(ray.length, ray.value(ray.length))
            drop = np.array([taken, (taken[0], box.bottom)])
            starts, stops = np.stack([tangent, enough, drop], axis=1)
            on_lines = np.linspace(starts, stops, len(curve)).reshape(-1, 2)
            self._draw_trials(canvas, ray, np.vstack([curve, on_lines, taken + 6 * labels.SIDES]))
            canvas.role("drop").line(drop, shade, 1, 0.6)
            canvas.role("accepted").markers(taken, shade, 6, halo=True)
            for row, note in enumerate(self._remarks(ray)):
                text = shortened(note, box.width - 12, 11)
                y = box.top + 9 + 15 * row
                canvas.role("remark").text(box.left + 6, y, text, theme.muted, size=11, backed=True)

    def _draw_trials(self, canvas: Drawing, ray: Ray, to_avoid: Array) -> None:
        """Draw a ring at each rejected trial, with its number clear of the dots `to_avoid`.

        One above or below the frame is an arrow at that edge.
        """
        box, ink = self.box, self.theme.ink
        is_in_reach = ray.trials <= self.frame.right
        is_numbered = self._armijo is not None and is_in_reach.sum() < 10
        shown = np.flatnonzero(is_in_reach & ~np.isclose(ray.trials, ray.length, rtol=1e-6, atol=0))
        if not len(shown):
            return
        lengths = ray.trials[shown]
        places = self._points(lengths, np.nan_to_num(ray.value(lengths), nan=np.inf))
        for order, place in zip((shown + 1).tolist(), places, strict=True):
            if geometry.inside(place, box):
                canvas.role("trial", value=order).markers(place, ink, 4, "ring")
            else:
                inwards = np.array([0, 16 if place[1] < box.top else -16])
                edge = np.array([place[0], np.clip(place[1], box.top, box.bottom)])
                canvas.role("far trial", value=order).arrow(edge + inwards, edge, ink, 1.4)
                place = edge + inwards
            if is_numbered:
                half = labels.half_size(str(order), 11)
                centres = labels.beside(place[None], half, 8)[0]
                centres = centres[geometry.inside(centres, box, -half.max())]
                centre = (
                    labels.least_covering(centres, half + 1, to_avoid) if len(centres) else place
                )
                to_avoid = np.vstack([to_avoid, centre + half * labels.SIDES])
                canvas.role("order").text(centre[0], centre[1], str(order), ink, 0.5, 11)

    def _remarks(self, ray: Ray) -> list[str]:
        """Notes on whatever the picture leaves out, or shows differently than expected."""
        scene, notes = self.shown, []
        if self._step is not None and self._step < min(scene.step, scene.run.steps - 1):
            notes.append(_("from step {step:,}; later steps barely move").format(step=self._step))
        if beyond := int((ray.trials > self.frame.right).sum()):
            text = _("longer trials: {count}, up to t = {length}")
            notes.append(text.format(count=beyond, length=number(ray.trials.max())))
        if not np.array_equal(ray.proposed, ray.direction):
            notes.append(_("the rule's direction was no gain, so d follows the gradient"))
        return notes
