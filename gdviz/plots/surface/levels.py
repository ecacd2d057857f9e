"""Chooses contour levels that follow one regular scale, which a reader can count along."""

from collections.abc import Iterator
from math import ceil, floor, log10

import numpy as np

from gdviz.engine.numerics import Array

# The leading digits of each ladder of levels, which repeats at every power of ten.
LADDERS = ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7))
EVEN_PREFERRED = 0.9  # even steps show steepness truly, so their misfit counts for less
MOST_LEVELS = 15


def regular_levels(wanted: Array, lowest: float) -> Array:
    """Round levels above `lowest`, from the highest down, that cover what the wanted ones do.

    They are evenly spaced or, where the walls are steep, a ladder such as 1, 2, 5, 10.
    """
    wanted = np.unique(wanted[np.isfinite(wanted) & (wanted > lowest)])
    span = wanted[-1] - lowest if len(wanted) > 1 else 0
    if not 1e-12 * abs(lowest) + 1e-290 < span < 1e290:
        return wanted[::-1]
    marks = np.concatenate([[lowest], wanted, [2 * wanted[-1] - wanted[-2]]])

    def inside(levels: Array) -> Array:
        return np.asarray(
            levels[(levels > lowest + 0.2 * (wanted[0] - lowest)) & (levels < marks[-1])]
        )

    def misfit(levels: Array) -> float:
        """It is least if there is one level for each wanted one, at just its height."""
        gaps = np.diff([0, *np.interp(levels, marks, np.arange(len(marks))), len(marks) - 1])
        return float(gaps @ gaps + len(levels)) if len(levels) <= MOST_LEVELS else np.inf

    scored = [(EVEN_PREFERRED * misfit(each), each) for each in map(inside, _even_steps(marks))]
    scored += [(misfit(each), each) for each in map(inside, _ladders(marks))]
    return min(scored, key=lambda pair: pair[0])[1][::-1]


def _decimals(counts: range | tuple[float, ...], power: int) -> list[float]:
    """Each count times a power of ten, as the float nearest to that decimal."""
    return [float(f"{count}e{power}") for count in counts]


def _even_steps(marks: Array) -> Iterator[Array]:
    """Yield evenly spaced round levels, at each spacing that gives a useful number of them."""
    top = floor(log10(marks[-1] - marks[0]))
    for power, lead in ((top, 1), (top - 1, 5), (top - 1, 2), (top - 1, 1)):
        first, last = marks[[0, -1]] / (lead * 10.0**power)
        yield np.array(_decimals(range(lead * floor(first), lead * ceil(last) + 1, lead), power))


def _ladders(marks: Array) -> Iterator[Array]:
    """Yield ladders of levels. One that passes through 0 is mirrored there."""
    crosses_zero = marks[0] < 0 < marks[-1]
    sizes = np.abs(marks[1:])
    smallest = (
        np.diff(marks)[np.searchsorted(marks, 0) - 1] / 2 if crosses_zero else sizes.min() / 2
    )
    top = ceil(log10(np.abs(marks).max()))
    powers = range(max(floor(log10(max(smallest, 1e-290))), top - 300), top + 1)
    every = ceil(len(powers) / (len(marks) + 2))
    for leads in LADDERS:
        rungs = np.array([v for power in powers[::every] for v in _decimals(leads, power)])
        rungs = rungs[rungs >= smallest]
        if every == 1 or leads == (1,):
            yield np.concatenate([-rungs[::-1], [0.0], rungs])
