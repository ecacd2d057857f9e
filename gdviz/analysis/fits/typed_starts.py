"""Starts for a typed model, where zeros often have no gradient and ones may lead astray."""

from collections.abc import Iterator

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.objectives.model import Model
from gdviz.engine.rounding import significant


def sound_starts(model: Model) -> Iterator[tuple[float, ...]]:
    """Points from which it is downhill all the way to the best fit, the plainest and farthest first."""
    best = model.reference.params
    sizes = np.maximum(np.abs(best), 0.3 * model.fit.score_unit / np.maximum(model.spreads, 1e-150))
    way = np.where(best < 0, -1, 1) * np.where(model.spreads > 0, sizes, 0)
    nearer = (_rounded(best - share * way, share) for share in (0.6, 0.3, 0.1, 0.03, 0.01, 0.001))
    for start in (np.ones(model.size), *nearer):
        with np.errstate(all="ignore"):
            heights = model.value(np.linspace(start, best, 24))
        is_downhill = (np.diff(heights) < 0).all()
        is_low = heights[0] < 20 * model.fit.baseline + model.zero
        if is_downhill and is_low and not model.beats(model.around(start)):
            yield tuple(start.tolist())


def _rounded(point: Array, share: float) -> Array:
    digits = 2 - int(np.log10(share))
    return np.array([significant(value, digits) for value in point])
