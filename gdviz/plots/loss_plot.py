"""The loss against time."""

import numpy as np

from gdviz.explain import wording
from gdviz.i18n import _
from gdviz.plots.legend import Key
from gdviz.plots.loss_scale import LossScale, best_value
from gdviz.plots.quantity import Badges, Ball, Curve, Dots, Lane, Level, Quantity
from gdviz.plots.shapes import Role
from gdviz.session import thinning


class Loss(Quantity):
    """Each run's loss on all rows, with any held-out loss and the current run's batches."""

    def title(self) -> str:
        return _("Value") if self.scene.objective.fit is None else _("Loss")

    def readout(self) -> str:
        loss = wording.precise(self.scene.track.loss.at(self.scene.step))
        if held_out := self.scene.track.held_out:
            held = wording.number(held_out.at(self.scene.step), 4)
            loss = _("{loss}, held out {held}").format(loss=loss, held=held)
        return _("{loss} at step {step:,}").format(loss=loss, step=self.scene.step)

    def keys(self) -> list[Key]:
        scene, theme = self.scene, self.theme
        fits = [track.objective.fit for track in scene.tracks]
        has_holdout = any(track.held_out for track in scene.tracks)
        text = _("training") if has_holdout else _("all rows")
        if any(fit and fit.penalty for fit in fits):
            text = _("{rows}, with the penalty").format(rows=text)
        if not scene.comparing:
            keys = [Key(text if fits[0] else _("path"), theme.runs[0], "line", "path")]
        elif has_holdout or any(fit and fit.penalty for fit in fits):
            keys = [Key(_("thick lines: {loss}").format(loss=text), theme.muted)]
        else:
            keys = []
        if has_holdout:
            keys += self._held_out_keys()
        if scene.shows_batch_losses:
            keys.append(Key(_("each batch"), theme.batch, "circle", "batch loss"))
        if any(s.sample is not None for track in scene.tracks for s in track.series.values()):
            keys.append(Key(_("some steps left out"), theme.muted))
        return [*keys, self._scale().best_key(scene, theme)]

    def _held_out_keys(self) -> list[Key]:
        scene, theme = self.scene, self.theme
        shade = theme.muted if scene.comparing else theme.runs[1]
        fit, text = scene.objective.fit, _("held out")
        if fit and fit.choice.is_summed:
            text = _("held out, summed over its own rows")
        keys = [Key(text, shade, "thin+ring" if scene.comparing else "line+ring", "held out")]
        text = _("best step")
        if not scene.comparing and scene.track.best_step is not None:
            text = _("best step: {step:,}").format(step=scene.track.best_step)
        return [*keys, Key(text, theme.ink, "diamond", "best step")]

    def _held_out_shade(self, index: int) -> str:
        return self.theme.runs[index if self.scene.comparing else 1]

    def _scale(self) -> LossScale:
        return LossScale.of(self.scene, follows_runs=True, snug=self.is_figure)

    def lanes(self, height: float) -> list[Lane]:
        scale = self._scale()
        return [Lane(scale.bottom, scale.top, scale.label, scale.is_log)]

    def levels(self, lanes: list[Lane]) -> list[Level]:
        best = best_value(self.scene.track)
        return (
            []
            if np.isnan(best)
            else [Level("exact", float(lanes[0].height_of(best)), self.theme.ink)]
        )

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
            steps = thinning.so_far(track.loss.outline, self.scene.step_on(track))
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
