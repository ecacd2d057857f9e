"""Each kind of gradient, a number at a time, for the loop on floats.

`Slopes.at` takes the parameters and then one step's own numbers, such as its batch.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import repeat
from operator import add
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.data.batches import Batches
from gdviz.engine.declaring import LossChoice
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.rows import Penalty

Terms = Sequence[Any]
Numbers = list[Iterable[float]]  # for each of a step's numbers, its value at every step


class Slopes(NamedTuple):
    at: Callable[[Terms, Terms], Terms]
    numbers: int  # how many of its own each step has
    has_l1: bool = False  # then the last numbers are each parameter's strength of L1


def _dot(first: Terms, second: Terms) -> Any:
    return reduce(add, (a * b for a, b in zip(first, second, strict=True)))


@lru_cache(maxsize=8)
def of_moments(size: int) -> Slopes:
    """θ·A − c. A is symmetric, so a step's numbers are its upper half and then c."""
    pairs = list(zip(*np.triu_indices(size), strict=True))

    def at(theta: Terms, numbers: Terms) -> Terms:
        a = dict(zip(pairs, numbers, strict=False))
        columns = ([a[min(i, j), max(i, j)] for i in range(size)] for j in range(size))
        return [_dot(theta, column) - c for column, c in zip(columns, numbers[-size:], strict=True)]

    return Slopes(at, len(pairs) + size)


def moment_numbers(moments: Array, is_constant: bool) -> Numbers:
    moments = moments[:1] if is_constant else moments
    upper_half = moments[:, *np.triu_indices(moments.shape[-1])]
    columns = np.hstack([upper_half, moments[:, -1]]).T.tolist()
    return [repeat(column[0]) for column in columns] if is_constant else columns


@lru_cache(maxsize=16)
def of_function(formula: Formula, is_noisy: bool, maximize: bool) -> Slopes:
    """A step's numbers are its noise, if it has any."""
    from gdviz.engine.formulas.derivatives import differentiate  # SymPy is slow to import

    def at(theta: Terms, noise: Terms) -> Terms:
        gradient = differentiate(formula).at(*theta)
        if is_noisy:
            gradient = [slope + each for slope, each in zip(gradient, noise, strict=True)]
        return [-slope for slope in gradient] if maximize else gradient

    return Slopes(at, len(formula.variables) if is_noisy else 0)


def of_rows(fit: Fit, count: int) -> Slopes:
    """A step's numbers are each row's x, y and weight, and then the strengths of any penalty."""
    design, is_penalised = fit.design, fit.penalty is not None
    return _of_rows(fit.choice, design.constants, fit.formula, fit.size, count, is_penalised)


@lru_cache(maxsize=16)
def _of_rows(
    choice: LossChoice,
    constants: tuple[float, ...],
    formula: Formula | None,
    size: int,
    count: int,
    is_penalised: bool,
) -> Slopes:
    row_loss, width = choice.row_loss(*constants), (1 if formula else size) + 2

    def at(theta: Terms, numbers: Terms) -> Terms:
        pulls, score_slopes = [], []
        for first in range(0, count * width, width):
            *x, y, weight = numbers[first : first + width]
            score, slopes = _typed(formula, theta, x) if formula else (_dot(theta, x), x)
            pulls.append(weight * row_loss.slope(score, y))
            score_slopes.append(slopes)
        gradient = [_dot(pulls, column) for column in zip(*score_slopes, strict=True)]
        if is_penalised:
            penalties = map(Penalty, numbers[-2 * size : -size], numbers[-size:])
            for i, penalty in enumerate(penalties):
                gradient[i] = gradient[i] + penalty.gradient(theta[i])
        return gradient

    return Slopes(at, count * width + (2 * size if is_penalised else 0), is_penalised)


def _typed(formula: Formula, theta: Terms, x: Terms) -> tuple[Any, Terms]:
    from gdviz.engine.formulas.derivatives import differentiate

    return formula.at(*theta, *x), differentiate(formula).at(*theta, *x)


def row_numbers(fit: Fit, batches: Batches, first: int, end: int) -> Numbers:
    """A short batch is filled with its first row at no weight, since a formula may have no value at 0."""
    tables, weights = fit.gather(batches, first, end)
    is_row = np.arange(batches.size) < batches.counts(np.arange(first, end))[:, None]
    tables = np.where(is_row[..., None], tables, tables[:, :1])
    weighted = np.dstack([tables, np.where(is_row, weights[:, None], 0.0)])
    numbers: Numbers = weighted.reshape(end - first, -1).T.tolist()
    if fit.penalty:
        numbers += map(repeat, [*fit.penalty.l2.tolist(), *fit.penalty.l1.tolist()])
    return numbers
