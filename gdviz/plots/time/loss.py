"""The loss against time, and the vertical axis that all plots of the loss share."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import axes
from gdviz.plots.axes import Frame
from gdviz.plots.legend import LegendEntry
from gdviz.plots.shapes import Role
from gdviz.plots.theme import Theme
from gdviz.plots.time.quantity import Badges, Ball, Curve, Dots, Lane, Level, Quantity
from gdviz.session import thinning
from gdviz.session.layers import hidden_in
from gdviz.session.scene import Scene
from gdviz.session.track import Track

USUAL_DEPTH = 7  # powers of ten below the start
DEPTHS = (1, 3, USUAL_DEPTH, 12, 20)  # few, so that the axis seldom moves as a rate is dragged
SNUG_DEPTHS = (1, 2, 3, 4, 5, USUAL_DEPTH, 9, 12, 16, 20)  # for a figure, which has no rate to drag

# How many times its length an axis may grow to show a blow-up, and to do so beside other things.
MOST_GROWTH, SHARED_GROWTH = 8, 0.7

NEGLIGIBLE = 1e-12  # of the first loss; a figure writes anything less as about 0
LEAST_SPAN = 0.7  # the fewest powers of ten that a logarithmic axis spans
LEAST_CLASS_SPAN = 0.1  # the same for a classifier, whose loss may be little below a guess's


def best_value(track: Track) -> float:
    """The best value of the track's objective, or NaN if it has none."""
    best = track.objective.best_value
    return np.nan if best is None else best


def short_value(scene: Scene, value: float) -> str:
    """A loss for a slide: in three digits, or a few more if it takes those to tell it from the best."""
    start, best = float(scene.track.loss.at(0)), best_value(scene.track)
    if value and abs(value) < NEGLIGIBLE * abs(start) < np.inf:
        return "≈ 0"
    is_apart = abs(value - best) > 1e-3 * abs(start - best)
    digits = wording.digits_to_distinguish(value, best) if is_apart else 3
    return wording.number(value, min(digits, wording.PRECISE_DIGITS))


def _with_held_out(track: Track, low: float, high: float) -> tuple[float, float]:
    """Widen a range to hold the first and the best held-out loss.

    The bottom drops by halves, so that it seldom moves.
    """
    if not track.held_out:
        return low, high
    start, lowest = track.held_out.at(np.array([0, track.best_step or 0]))
    if 0 < lowest < low:
        low /= 2 ** np.ceil(np.log2(low / lowest))
    return low, max(high, start) if np.isfinite(start) else high


def _draws_batch_losses(scene: Scene) -> bool:
    """Whether there are batch losses, and the author has not hidden them."""
    return scene.shows_batch_losses and not hidden_in("loss", scene.view.hide).covers("batch loss")


def _highest(scene: Scene) -> float:
    """The highest value that the plot of the loss draws, held-out and batch losses included."""
    peaks = [track.loss.bounds[1] for track in scene.tracks]
    peaks += [track.held_out.bounds[1] for track in scene.tracks if track.held_out]
    if _draws_batch_losses(scene):
        peaks.append(scene.batch_losses()[1].max(initial=-np.inf))
    return float(np.nan_to_num(peaks, nan=np.inf).max())


def _label(scene: Scene) -> str:
    labels = {track.problem.value_label for track in scene.tracks}
    if len(labels) == 1:
        return labels.pop()
    return scene.problem.short_value_label


@dataclass(frozen=True)
class LossScale:
    """The vertical axis of a plot of the loss.

    It spans the start and the best possible loss, so it holds still whatever the rate does. A
    logarithmic axis cannot reach a best of zero, so there it may follow the runs instead.
    """

    is_log: bool
    bottom: float
    top: float
    label: str

    @classmethod
    def of(cls, scene: Scene, follows_runs: bool, snug: bool = False) -> "LossScale":
        """The axis for this scene.

        With `follows_runs`, it also depends on the losses that the runs reach. A snug one, for a
        figure, keeps room above the start only if something goes there.
        """
        ends = np.array([[track.loss.at(0), best_value(track)] for track in scene.tracks])
        if domain_search := scene.objective.domain_search:
            # Where there is no floor, leave room for a typical drop.
            ends = np.where(
                np.isnan(ends),
                ends[0, 0] - 3 * scene.objective.sign * domain_search.typical_range,
                ends,
            )
        else:  # a loss with no best value, or none that is known, heads for zero
            ends = np.nan_to_num(ends, nan=0.0)
        low, high = ends.min(), ends.max()
        for track in scene.tracks if follows_runs else ():
            low, high = _with_held_out(track, low, high)
        has_headroom = not snug or _highest(scene) > high * (1 + 1e-9)
        if not (scene.view.log_loss and low >= 0 and high > 0) or scene.objective.sign < 0:
            low = low if scene.objective.fit is None else 0
            high += 0.15 * (high - low) if has_headroom else 0
            frame = Frame.around(np.array([[0, low], [1, high]]), 0.06)
            return cls(False, frame.bottom, frame.top, _label(scene))
        low, high = np.log10(max(low, 1e-300)), np.log10(max(high, 1e-299))
        rise = 0.0
        if high - low > USUAL_DEPTH and follows_runs:
            fall = high - np.log10(max(min(track.loss.bounds[0] for track in scene.tracks), 1e-300))
            depths = SNUG_DEPTHS if snug else DEPTHS
            low = max(low, high - next((depth for depth in depths if depth >= fall), depths[-1]))
            if max(track.loss.bounds[1] for track in scene.tracks) > 2 * 10**high:
                rise = 2.0
        elif high - low > 2 * USUAL_DEPTH:
            low = high - USUAL_DEPTH
        fit = scene.objective.fit
        is_classifier = fit and fit.row_loss.is_for_classes
        span = max(high - low, LEAST_CLASS_SPAN if is_classifier else LEAST_SPAN)
        headroom = max(min(0.5 * span, 1 + 0.1 * span), rise)  # to see a diverging run set off
        if snug and has_headroom:
            headroom = min(headroom, np.log10(_highest(scene)) - high + 0.08 * span)
        top = min(max(high, low + span) + (headroom if has_headroom else 0.08 * span), 308)
        return cls(True, low - 0.17 * span, top, _label(scene))

    def place(self, loss: Array | float) -> Array:
        """The position of a loss on the axis."""
        return axes.position(loss, self.is_log)

    def holding(self, losses: Array, most_growth: float) -> "LossScale":
        """This axis, lengthened to hold as many of the losses as it can.

        Each end moves by at most `most_growth` times the axis's length.
        """
        places, length = self.place(losses), self.top - self.bottom
        reach = most_growth * length
        places = places.clip(self.bottom - reach, self.top + reach)
        low, high = np.nanmin(places, initial=self.bottom), np.nanmax(places, initial=self.top)
        margin = 0.06 * (high - low)
        bottom = low - margin if low < self.bottom or high > self.top else low
        return replace(self, bottom=bottom, top=high + margin if high > self.top else high)

    def shows(self, loss: float) -> bool:
        """Whether this loss lies within the axis."""
        return bool(self.bottom < self.place(loss) < self.top)

    def best_key(self, scene: Scene, theme: Theme, is_figure: bool) -> LegendEntry:
        """The legend's entry for the best value."""
        value = best_value(scene.track)
        written = short_value(scene, value) if is_figure else wording.number(value, 5)
        if scene.problem.is_separable and (model := scene.problem.model):
            text = _("separable, at least in part: it never stops falling")
            if model.separates_every_row(scene.track.path[-1]):
                text = _("separable: it falls towards 0 for ever")
        elif np.isnan(value):
            text = scene.problem.no_best_text
        elif scene.objective.domain is not None:
            text = _("best in the domain: {value}").format(value=written)
        elif scene.objective.fit and scene.objective.fit.formula:
            text = _("best found: {value}").format(value=written)
        else:
            text = _("best possible: {value}").format(value=written)
        if len({wording.number(best_value(track), 5) for track in scene.tracks}) > 1:
            text = scene.with_run_label(text)
        if self.shows(value):
            return LegendEntry(text, theme.ink, "dashed", "exact")
        # A best of 0 is no news on a slide, where a logarithmic axis has no line for it.
        return LegendEntry(text, theme.muted, role="exact" if is_figure and value == 0 else "")


class LossQuantity(Quantity):
    """Each run's loss on all rows, with any held-out loss and the current run's batches."""

    def title(self) -> str:
        return _("Value") if self.scene.objective.fit is None else _("Loss")

    def readout(self) -> str:
        value = float(self.scene.track.loss.at(self.scene.step))
        loss = short_value(self.scene, value) if self.is_figure else wording.precise(value)
        if held_out := self.scene.track.held_out:
            held = wording.number(held_out.at(self.scene.step), 3 if self.is_figure else 4)
            loss = _("{loss}, held out {held}").format(loss=loss, held=held)
        return _("{loss} at step {step:,}").format(loss=loss, step=self.scene.step)

    def keys(self) -> list[LegendEntry]:
        scene, theme = self.scene, self.theme
        fits = [track.objective.fit for track in scene.tracks]
        has_holdout = any(track.held_out for track in scene.tracks)
        text = _("training") if has_holdout else _("all rows")
        if any(fit and fit.penalty for fit in fits):
            text = _("{rows}, with the penalty").format(rows=text)
        is_plain = not (has_holdout or any(fit and fit.penalty for fit in fits))
        if self.is_figure and is_plain and not _draws_batch_losses(scene):
            keys = []  # the axis says what the lines are
        elif not scene.comparing:
            keys = [LegendEntry(text if fits[0] else _("path"), theme.runs[0], "line", "path")]
        elif not is_plain:
            keys = [LegendEntry(_("thick lines: {loss}").format(loss=text), theme.muted)]
        else:
            keys = []
        if has_holdout:
            keys += self._held_out_keys()
        if scene.shows_batch_losses:
            keys.append(LegendEntry(_("each batch"), theme.batch, "circle", "batch loss"))
        if any(s.sample is not None for track in scene.tracks for s in track.series.values()):
            keys.append(LegendEntry(_("some steps left out"), theme.muted))
        return [*keys, self._scale().best_key(scene, theme, self.is_figure)]

    def _held_out_keys(self) -> list[LegendEntry]:
        scene, theme = self.scene, self.theme
        shade = theme.muted if scene.comparing else theme.runs[1]
        fit, text = scene.objective.fit, _("held out")
        if fit and fit.choice.is_summed:
            text = _("held out, summed over its own rows")
        keys = [
            LegendEntry(text, shade, "thin+ring" if scene.comparing else "line+ring", "held out")
        ]
        text = _("best step")
        if not scene.comparing and scene.track.best_step is not None:
            text = _("best step: {step:,}").format(step=scene.track.best_step)
        return [*keys, LegendEntry(text, theme.ink, "diamond", "best step")]

    def _held_out_shade(self, index: int) -> str:
        return self.theme.runs[index if self.scene.comparing else 1]

    def _scale(self) -> LossScale:
        scale = LossScale.of(self.scene, follows_runs=True, snug=self.is_figure)
        if first_steps := self.first_steps():
            losses = np.concatenate([track.loss.at(steps) for track, steps in first_steps])
            scale = scale.holding(
                losses, MOST_GROWTH if self.blow_up.all_diverge else SHARED_GROWTH
            )
        elif self.is_figure and _draws_batch_losses(self.scene):
            usual = np.quantile(np.nan_to_num(self.scene.batch_losses()[1]), [0.1, 0.98])
            scale = scale.holding(usual, SHARED_GROWTH)
        return scale

    def lanes(self, height: float) -> list[Lane]:
        scale = self._scale()
        return [Lane(scale.bottom, scale.top, scale.label, scale.is_log)]

    def levels(self, lanes: list[Lane]) -> list[Level]:
        best = best_value(self.scene.track)
        if np.isnan(best):
            return []
        return [Level("exact", float(lanes[0].height_of(best)), self.theme.ink)]

    def curves(self, lanes: list[Lane]) -> list[Curve]:
        height_of, curves = lanes[0].height_of, []
        for index, track in self.scene.stacked:
            if held_out := track.held_out:
                steps, shade = held_out.outline, self._held_out_shade(index)
                role, width = Role("held out", index), 1.1 if self.scene.comparing else 2.2
                heights, rings = height_of(held_out.at(steps)), Badges("ring", 60, 0.5)
                curves.append(Curve(index, role, steps, heights, shade, "plain", width, rings))
            steps, shade = track.loss.outline, self.theme.runs[index]
            curves.append(Curve(index, Role("path"), steps, height_of(track.loss.at(steps)), shade))
        return curves

    def scatter(self, lanes: list[Lane]) -> list[Dots]:
        if not self.scene.shows_batch_losses:
            return []
        steps, losses = self.scene.batch_losses()
        run, heights = self.scene.study.focus, lanes[0].height_of(losses)
        return [
            Dots(run, Role("batch loss"), steps, heights, self.theme.batch, 1.7, "circle", 0.55)
        ]

    def balls(self, lanes: list[Lane]) -> list[Ball]:
        balls = []
        for index, track in enumerate(self.scene.tracks):
            steps = thinning.up_to(track.loss.outline, self.scene.step_on(track))
            losses = track.loss.at(steps)
            balls.append(Ball(index, steps, lanes[0].height_of(losses), wording.number(losses[-1])))
        return balls

    def marks(self, lanes: list[Lane]) -> list[Dots]:
        """A ring on each held-out loss at the playhead, and a diamond at its best step."""
        rings, diamonds = [], []
        for index, track in self.scene.stacked:
            if not (held_out := track.held_out):
                continue
            now, shade = self.scene.step_on(track), self._held_out_shade(index)
            height = lanes[0].height_of(held_out.at(now))
            rings.append(Dots(index, Role("held-out ball", index), now, height, shade, 4.5, "ring"))
            if (best := track.best_step) is not None:
                role, height = Role("best step", index), lanes[0].height_of(held_out.at(best))
                shade = self.theme.runs[index] if self.scene.comparing else self.theme.ink
                diamonds.append(Dots(index, role, best, height, shade, 4.5, "diamond", halo=True))
        return rings + diamonds
