"""How far a track still has to go: its loss above the best, and the norm of its gradient."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.numerics import Array
from gdviz.session.track import Series, Track

MANY_ROWS = 20_000  # with more rows, the measures are too slow to compute on the window's thread
ROUNDING = 4 * np.finfo(float).eps  # the relative error that is put down to rounding
# Rounding in the residuals changes a sum of squares by an amount that grows with the square root
# of the loss. This is the factor on sqrt(objective.zero * best loss) that estimates it.
RESIDUAL_ROUNDING = 1e-3
# If a run beats the best value by less than this share of its first gap, the excess is taken to be
# the error of the best value itself.
BEST_VALUE_TOLERANCE = 1e-9


class Measure(NamedTuple):
    """A series that falls to 0 as a run converges, and the level below which it is only noise."""

    series: Series
    floor: float  # a value no larger than this is lost in rounding

    def outlined(self) -> Array:
        """Return the values at the steps that are drawn."""
        return np.asarray(self.series.at(self.series.outline))


_cache: WeakKeyDictionary[Track, dict[str, Measure]] = WeakKeyDictionary()


def measures(track: Track) -> dict[str, Measure]:
    """Return the track's measures by name, computing them once.

    "gradient" is the gradient's norm. "loss" is the gap to the best value, if there is one.
    """
    if track not in _cache:
        with np.errstate(all="ignore"):
            _cache[track] = _compute_measures(track)
    return _cache[track]


def is_slow(track: Track) -> bool:
    """Whether the track's measures are not yet cached, and would take too long to wait for."""
    return track not in _cache and not track.objective.quadratic and track.batches.rows > MANY_ROWS


def _compute_measures(track: Track) -> dict[str, Measure]:
    objective, loss, norm = track.objective, track.loss, track.gradient_norm
    flattest = norm.outline[np.nan_to_num(norm.at(norm.outline), nan=np.inf).argmin()]
    theta = track.path[flattest]
    # The rounding error of the parameters themselves, and the error that it causes in the gradient.
    theta_error = ROUNDING * np.abs(theta)
    gradient_error = np.abs(objective.hessian(theta)) @ theta_error
    found = {"gradient": Measure(norm, _rounded_up(float(np.linalg.norm(gradient_error))))}
    best = objective.best_value
    if best is None:
        return found
    gap = Series(lambda steps: objective.sign * (loss.at(steps) - best), loss.sample)
    residual_error = RESIDUAL_ROUNDING * np.sqrt(objective.zero * abs(best))
    floor = max(ROUNDING * abs(best), objective.zero, residual_error, gradient_error @ theta_error)
    excess = -gap.bounds[0]
    if excess < BEST_VALUE_TOLERANCE * gap.at(0):
        floor = max(floor, excess)
    return {"loss": Measure(gap, _rounded_up(floor))} | found


def _rounded_up(floor: float) -> float:
    """Round up to a power of ten, so that runs on one problem share a floor."""
    return float(10 ** np.ceil(np.log10(floor))) if 0 < floor < np.inf else 0.0
