"""How far a track still has to go: its loss above the best, and the norm of its gradient."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.session.track import Series, Track

MANY_ROWS = 20_000
ROUNDING = 4 * np.finfo(float).eps


class Measure(NamedTuple):
    series: Series
    floor: float  # a value no larger than this is lost in rounding

    def outlined(self) -> Array:
        return np.asarray(self.series.at(self.series.outline))


_known: WeakKeyDictionary[Track, dict[str, Measure]] = WeakKeyDictionary()


def measures(track: Track) -> dict[str, Measure]:
    """The "gradient" and, where there is a best value, the "loss"."""
    if track not in _known:
        with np.errstate(all="ignore"):
            _known[track] = _measures(track)
    return _known[track]


def is_slow(track: Track) -> bool:
    """Whether its measures have yet to be worked out, over too many rows to wait for."""
    return track not in _known and not track.objective.quadratic and track.batches.rows > MANY_ROWS


def _measures(track: Track) -> dict[str, Measure]:
    objective, loss, norm = track.objective, track.loss, track.gradient_norm
    flattest = norm.outline[np.nan_to_num(norm.at(norm.outline), nan=np.inf).argmin()]
    theta = track.path[flattest]
    blur = ROUNDING * np.abs(theta)  # how well the parameters themselves can be written down
    tilt = np.abs(objective.hessian(theta)) @ blur
    found = {"gradient": Measure(norm, _rounded_up(float(np.linalg.norm(tilt))))}
    if (best := objective.best_value) is None or track.problem.is_separable:
        return found
    gap = Series(lambda steps: objective.sign * (loss.at(steps) - best), loss.sample)
    in_the_errors = 1e-3 * np.sqrt(objective.zero * abs(best))
    floor = max(ROUNDING * abs(best), objective.zero, in_the_errors, tilt @ blur)
    if (beyond := -gap.bounds[0]) < 1e-9 * gap.at(0):  # the best is known no better than this
        floor = max(floor, beyond)
    return {"loss": Measure(gap, _rounded_up(floor))} | found


def _rounded_up(floor: float) -> float:
    """To a power of ten, so that runs on one problem share it."""
    return float(10 ** np.ceil(np.log10(floor))) if 0 < floor < np.inf else 0.0
