"""Finds the first steps of a run that blows up, so that a plot can be framed to show them."""

from typing import NamedTuple

import numpy as np

from gdviz.session.scene import Scene
from gdviz.session.track import Track

# These count in the run's own scale: its first loss, or the way from there to the best.
BLOWN = 1e4  # a run that ends this much worse has blown up
SHOWN = 1e3  # and its steps are shown until it is this much worse
TOO_FAR = 1e12  # but not past this
FEWEST_STEPS = 6  # of growth that are shown, if it is not too fast for that
TIME_TO_SPARE = 1.25  # the time axis runs on past those steps, for the run to be seen to leave


class BlowUp(NamedTuple):
    """The steps to show of the runs that blow up."""

    last_steps: tuple[tuple[int, int], ...] = ()  # each run's number, and its last step to show
    all_diverge: bool = False  # whether every run blows up, so that the time axis can end early

    @classmethod
    def of(cls, scene: Scene) -> "BlowUp":
        steps = enumerate(map(_last_step_to_show, scene.tracks))
        last_steps = tuple((index, step) for index, step in steps if step is not None)
        return cls(last_steps, len(last_steps) == len(scene.tracks))

    @property
    def end(self) -> int:
        """The step at which a shortened time axis ends."""
        return round(TIME_TO_SPARE * max(step for _index, step in self.last_steps)) + 1


def _last_step_to_show(track: Track) -> int | None:
    """The last step at which a run's blow-up can still be read, or None if it does not blow up."""
    start, steps = float(track.loss.at(0)), track.loss.outline
    scale = max(abs(start), abs(start - (track.objective.best_value or 0.0)))
    if not 0 < scale < np.inf:
        return None
    with np.errstate(all="ignore"):
        rises = track.objective.sign * (track.loss.at(steps) - start) / scale
        if not (rises[-1] > BLOWN or (track.ending == "overflow" and np.nanmax(rises) > 1)):
            return None
        # The outline skips steps of a long run, so those after its last calm one are looked at.
        calm = steps[rises <= 1][-1]
        after = steps[np.searchsorted(steps, steps[rises <= SHOWN][-1], "right") :]
        end = min(max(after[0] if len(after) else 0, calm + FEWEST_STEPS), track.steps)
        close = np.unique(np.linspace(calm, end, 64).round().astype(int))
        rises = track.objective.sign * (track.loss.at(close) - start) / scale
    is_wanted = (rises <= SHOWN) | (close <= calm + FEWEST_STEPS)
    return int(close[is_wanted & (rises < TOO_FAR)][-1])
