"""The fast path for a few parameters, where NumPy's cost is all in its calls.

The traced rule and the traced gradient become one loop on Python floats.

`FloatGradient.at` takes the parameters and then one step's own numbers, such as its batch.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, reduce
from itertools import count, islice, repeat
from operator import add, truediv
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.data.batches import Batches
from gdviz.engine.declarations import BoundTransform, LossChoice, Rule
from gdviz.engine.descent import GradientOnly, State
from gdviz.engine.fast.codegen import CANNOT_BE_WRITTEN, FLOAT_ERRORS, Writer, function_of
from gdviz.engine.fast.tracing import Symbol, Trace, Vector, trace
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.rows import Penalty

Terms = Sequence[Any]
Numbers = list[Iterable[float]]  # for each of a step's numbers, its value at every step


class FloatGradient(NamedTuple):
    at: Callable[[Terms, Terms], Terms]
    numbers: int  # how many of its own each step has
    has_l1: bool = False  # then the last numbers are each parameter's strength of L1


def _dot(first: Terms, second: Terms) -> Any:
    return reduce(add, (a * b for a, b in zip(first, second, strict=True)))


@lru_cache(maxsize=8)
def of_moments(size: int) -> FloatGradient:
    """θ·A − c. A is symmetric, so a step's numbers are its upper half and then c."""
    pairs = [(i, j) for i in range(size) for j in range(i, size)]

    def at(theta: Terms, numbers: Terms) -> Terms:
        a = dict(zip(pairs, numbers, strict=False))
        columns = ([a[min(i, j), max(i, j)] for i in range(size)] for j in range(size))
        return [_dot(theta, column) - c for column, c in zip(columns, numbers[-size:], strict=True)]

    return FloatGradient(at, len(pairs) + size)


def moment_numbers(moments: Array, is_constant: bool) -> Numbers:
    moments = moments[:1] if is_constant else moments
    upper_half = moments[:, *np.triu_indices(moments.shape[-1])]
    columns = np.hstack([upper_half, moments[:, -1]]).T.tolist()
    return [repeat(column[0]) for column in columns] if is_constant else columns


@lru_cache(maxsize=16)
def of_function(formula: Formula) -> FloatGradient:
    """A function's steps have no numbers of their own."""
    return FloatGradient(lambda theta, _numbers: differentiate(formula).at(*theta), 0)


@lru_cache(maxsize=16)
def transformed(
    slopes: FloatGradient, transforms: tuple[BoundTransform, ...], size: int
) -> FloatGradient:
    """The gradient after these transforms. A step's numbers begin with the inputs that they take."""
    count = size * sum(len(transform.kind.inputs) for transform in transforms)

    def at(theta: Terms, numbers: Terms) -> Terms:
        inputs = (Vector(numbers[first : first + size]) for first in range(0, count, size))
        loss = GradientOnly(lambda point: Vector(slopes.at(point.terms, numbers[count:])))
        for transform in transforms:
            loss = transform(loss, *islice(inputs, len(transform.kind.inputs)))
        return loss.gradient(Vector(theta)).terms

    return FloatGradient(at, count + slopes.numbers, slopes.has_l1)


class _RowsKind(NamedTuple):
    choice: LossChoice
    constants: tuple[float, ...]
    formula: Formula | None
    scale: tuple[float, ...]  # of a standardised formula's parameters
    size: int
    bias: bool  # its feature is always 1, and is not among the numbers
    rows: int
    is_padded: bool
    is_penalised: bool


def of_rows(fit: Fit, batches: Batches) -> FloatGradient:
    """A step's numbers are its weight, its rows and then the strengths of any penalty.

    A row is x and y and, where some batches are short, 1 if it counts and 0 if not.
    """
    scale = () if fit.parameter_scale is None else tuple(fit.parameter_scale.tolist())
    model = fit.choice, fit.design.constants, fit.formula, scale, fit.size, fit.features.bias
    return _of_rows(_RowsKind(*model, batches.size, _is_padded(batches), fit.penalty is not None))


def _is_padded(batches: Batches) -> bool:
    return batches.rows % batches.size > 0


@lru_cache(maxsize=16)
def _of_rows(kind: _RowsKind) -> FloatGradient:
    row_loss, size = kind.choice.row_loss(*kind.constants), kind.size
    features = len(kind.formula.inputs) if kind.formula else size - kind.bias
    width = features + 1 + kind.is_padded

    def pull_and_slopes(theta: Terms, row: Terms) -> tuple[Any, Terms]:
        x = [*row[:features], 1.0] if kind.bias else row[:features]
        score, slopes = (
            _typed(kind.formula, kind.scale, theta, x) if kind.formula else (_dot(theta, x), x)
        )
        pull = row_loss.slope(score, row[features])
        return (pull * row[-1] if kind.is_padded else pull), slopes

    def at(theta: Terms, numbers: Terms) -> Terms:
        rows = (numbers[1 + i * width :][:width] for i in range(kind.rows))
        pulls, slopes = zip(*(pull_and_slopes(theta, row) for row in rows), strict=True)
        gradient = [numbers[0] * _dot(pulls, column) for column in zip(*slopes, strict=True)]
        if kind.is_penalised:
            penalties = map(Penalty, numbers[-2 * size : -size], numbers[-size:])
            for i, penalty in enumerate(penalties):
                gradient[i] = gradient[i] + penalty.gradient(theta[i])
        return gradient

    strengths = 2 * size if kind.is_penalised else 0
    return FloatGradient(at, 1 + kind.rows * width + strengths, kind.is_penalised)


def _typed(formula: Formula, scale: Terms, theta: Terms, x: Terms) -> tuple[Any, Terms]:
    def over_scale(terms: Terms) -> Terms:
        return list(map(truediv, terms, scale)) if scale else terms

    score, *slopes = differentiate(formula).with_value(None)(*over_scale(theta), *x)
    return score, over_scale(slopes)


def row_numbers(fit: Fit, batches: Batches, first: int, end: int) -> Numbers:
    """A short batch is filled with its first row, since a formula may have no value at 0."""
    tables, weights = fit.gather(batches, first, end)
    if fit.features.bias:
        tables = np.delete(tables, -2, axis=-1)
    if _is_padded(batches):
        is_row = np.arange(batches.size) < batches.counts(np.arange(first, end))[:, None]
        tables = np.dstack([np.where(is_row[..., None], tables, tables[:, :1]), is_row])
    numbers: Numbers = [weights.tolist(), *tables.reshape(end - first, -1).T.tolist()]
    if fit.penalty:
        shares = fit.share(batches.counts(np.arange(first, end)))
        numbers += np.outer(np.append(fit.penalty.l2, fit.penalty.l1), shares).tolist()
    return numbers


MOST_PARAMETERS = 6


def advance(
    rule: Rule, slopes: FloatGradient, state: State, numbers: Numbers, rates: Array, first: int
) -> Array:
    """The state after each step, as (steps, len(state), parameters).

    It stops short of infinity and NaN, for which floats and NumPy have different rules.
    """
    size = len(state[0])
    recorded: list[float] = []
    if loop := _loop(rule, slopes, size):
        with suppress(*FLOAT_ERRORS):
            steps = zip(count(float(first)), rates.tolist(), *numbers, strict=False)
            loop(steps, recorded, *np.concatenate(state).tolist())
    states = np.fromiter(recorded, float, len(recorded)).reshape(-1, len(state), size)
    if np.isfinite(states).all():
        return states
    return states[: np.isfinite(states).all(axis=(1, 2)).argmin()]


def can_advance(rule: Rule, slopes: FloatGradient, size: int) -> bool:
    return _loop(rule, slopes, size) is not None


@lru_cache(maxsize=32)
def _loop(rule: Rule, slopes: FloatGradient, size: int) -> Callable[..., None] | None:
    traced = trace(rule)
    if traced is None:
        return None
    writer = _StepWriter(traced, slopes, size)
    try:
        after = ", ".join(writer.name(part, i) for part in traced.after for i in range(size))
    except CANNOT_BE_WRITTEN:
        return None
    state = ", ".join(writer.name(part, i) for part in traced.before for i in range(size))
    inputs = ", ".join(["t", "lr", *(number.operation for number in writer.numbers)])
    step = [*writer.lines, f"{state}, = after = {after},", "recorded += after"]
    body = [f"for {inputs} in steps:", *(f"    {line}" for line in step)]
    return function_of(["steps", "recorded", state], body)


class _StepWriter(Writer):
    def __init__(self, traced: Trace, slopes: FloatGradient, size: int) -> None:
        super().__init__()
        self._traced, self._slopes, self._size = traced, slopes, size
        self.numbers = [Symbol(f"number{i}") for i in range(slopes.numbers)]
        self._gradients: dict[Symbol, Terms] = {}

    def write(self, term: Symbol, parameter: int) -> str:
        if any(term is part for part in self._traced.before):
            return f"{term.operation}_{parameter}"
        if term.operation == "l1":
            return self.name(self.numbers[parameter - self._size] if self._slopes.has_l1 else 0)
        if term.operation == "gradient":
            return self.name(self._gradient(term)[parameter])
        return super().write(term, parameter)

    def _gradient(self, term: Symbol) -> Terms:
        if term not in self._gradients:
            theta = [Symbol(self.name(term.operands[0], i)) for i in range(self._size)]
            self._gradients[term] = self._slopes.at(theta, self.numbers)
        return self._gradients[term]
