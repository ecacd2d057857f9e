"""Contour levels as round numbers."""

from math import ceil, log10

import numpy as np

from gdviz.engine.numerics import Array

LEEWAY = 0.3  # of the way to the next level


def roundest(value: float, low: float, high: float) -> float:
    """Of the numbers from low to high, one with the fewest digits, and the nearest such."""
    if not 1e-13 * abs(value) + 1e-290 < high - low < np.inf:
        return value
    widest = ceil(log10(high - low))
    for power in range(widest, widest - 3, -1):
        for lead in (10, 5, 2):
            spacing = lead * 10.0 ** (power - 1)
            below = np.floor(value / spacing)
            for count in sorted((below, below + 1), key=lambda n: abs(n * spacing - value)):
                if low <= count * spacing <= high:
                    return float(f"{int(count) * lead}e{power - 1}")
    return value


def rounded(levels: Array, lowest: float) -> Array:
    """From the highest down, each moved a little, to a round number above the lowest height."""
    levels = np.unique(levels[np.isfinite(levels)])
    below = np.diff(levels, prepend=min(lowest, levels.min(initial=np.inf)))
    above = np.append(below[1:], below[-1:])
    bounds = np.column_stack([levels, levels - LEEWAY * below, levels + LEEWAY * above])
    return np.array([roundest(*each) for each in bounds[::-1].tolist()])
