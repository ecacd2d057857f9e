"""The vertical axis of the plots of the loss."""

from dataclasses import dataclass

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots import ticks
from gdviz.plots.frame import Frame
from gdviz.plots.legend import Key
from gdviz.plots.theme import Theme
from gdviz.plots.ticks import Ticks
from gdviz.session.scene import Scene
from gdviz.session.track import Track

USUAL_DEPTH = 7  # powers of ten below the start
DEPTHS = (1, 3, USUAL_DEPTH, 12, 20)  # few, so that the axis seldom moves as a rate is dragged
SNUG_DEPTHS = (1, 2, 3, 4, 5, USUAL_DEPTH, 9, 12, 16, 20)


def best_value(track: Track) -> float:
    """NaN for a function that has none."""
    best = track.objective.best_value
    return np.nan if best is None else best


def _with_held_out(track: Track, low: float, high: float) -> tuple[float, float]:
    """Room for its start and its best. The bottom drops by halves, so that it seldom moves."""
    if not track.held_out:
        return low, high
    start, lowest = track.held_out.at(np.array([0, track.best_step or 0]))
    if 0 < lowest < low:
        low /= 2 ** np.ceil(np.log2(low / lowest))
    return low, max(high, start) if np.isfinite(start) else high


def _highest(scene: Scene) -> float:
    """Of all that the plot of the loss draws."""
    peaks = [track.loss.bounds[1] for track in scene.tracks]
    peaks += [track.held_out.bounds[1] for track in scene.tracks if track.held_out]
    if scene.shows_batch_losses:
        peaks.append(scene.batch_losses()[1].max(initial=-np.inf))
    return float(np.nan_to_num(peaks, nan=np.inf).max())


def _label(scene: Scene) -> str:
    labels = {track.problem.value_label for track in scene.tracks}
    if len(labels) == 1:
        return labels.pop()
    return scene.problem.short_value_label


@dataclass(frozen=True)
class LossScale:
    """It spans the start and the best possible, so it holds still whatever the rate does.

    A logarithmic axis cannot reach a best of zero, so there it may follow the runs instead.
    """

    is_log: bool
    bottom: float
    top: float
    label: str

    @classmethod
    def of(cls, scene: Scene, follows_runs: bool, snug: bool = False) -> "LossScale":
        """A snug one, for a figure, keeps room above the start only if something goes there."""
        ends = np.array([[track.loss.at(0), best_value(track)] for track in scene.tracks])
        if survey := scene.objective.survey:
            # Where there is no floor, leave room for a typical drop.
            ends = np.where(
                np.isnan(ends), ends[0, 0] - 3 * scene.objective.sign * survey.relief, ends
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
        # A good classifier's loss may be little below that of a guess.
        span = max(high - low, 0.1 if fit and fit.row_loss.is_for_classes else 0.7)
        headroom = max(min(0.5 * span, 1 + 0.1 * span), rise)  # to see a diverging run set off
        top = min(max(high, low + span) + (headroom if has_headroom else 0.08 * span), 308)
        return cls(True, low - 0.17 * span, top, _label(scene))

    def place(self, loss: Array | float) -> Array:
        """On a logarithmic axis, zero and less lie far below the bottom."""
        return np.log10(np.maximum(loss, 1e-320)) if self.is_log else np.asarray(loss)

    def shows(self, loss: float) -> bool:
        return bool(self.bottom < self.place(loss) < self.top)

    def best_key(self, scene: Scene, theme: Theme) -> Key:
        """The legend's entry for the best value."""
        value = best_value(scene.track)
        if scene.problem.is_separable:
            text = _("separable: it falls towards 0 for ever")
        elif np.isnan(value):
            text = scene.problem.no_best_text
        elif scene.objective.domain is not None:
            text = _("best in the domain: {value}").format(value=wording.number(value, 5))
        elif scene.objective.fit and scene.objective.fit.formula:
            text = _("best found: {value}").format(value=wording.number(value, 5))
        else:
            text = _("best possible: {value}").format(value=wording.number(value, 5))
        if len({wording.number(best_value(track), 5) for track in scene.tracks}) > 1:
            text = scene.of_focus(text)
        return (
            Key(text, theme.ink, "dashed", "exact") if self.shows(value) else Key(text, theme.muted)
        )

    def ticks(self, room: float) -> Ticks:
        make = ticks.logarithmic if self.is_log else ticks.linear
        return make(self.bottom, self.top, max(room / 28, 3.5))
