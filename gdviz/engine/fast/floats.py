"""The fast path for a few parameters, where nearly all of NumPy's time is call overhead.

The traced rule and the traced gradient are compiled into one loop on Python floats.

Besides the parameters, a gradient needs values that change from step to step, such as the rows of
the batch. These are called the step's "numbers". Each kind of gradient lays them out in its own
order, and has a function that supplies them.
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
from gdviz.engine.fast.codegen import CODEGEN_ERRORS, FLOAT_ERRORS, Writer, compile_function
from gdviz.engine.fast.tracing import Symbol, Trace, Vector, trace
from gdviz.engine.formulas.derivatives import differentiate
from gdviz.engine.formulas.tree import Formula
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.fit import Fit
from gdviz.engine.objectives.rows import Penalty

Terms = Sequence[Any]  # floats, or the symbols that stand for them in a trace
Numbers = list[Iterable[float]]  # for each of a step's numbers, its value at every step
MOST_PARAMETERS = 6  # a problem with more parameters does not take this path


class FloatGradient(NamedTuple):
    """A gradient in scalar arithmetic, which can be traced and compiled."""

    at: Callable[[Terms, Terms], Terms]  # takes the parameters, and then one step's numbers
    numbers: int  # how many numbers each step supplies
    has_l1: bool = False  # then the last numbers are each parameter's strength of L1


def _dot(first: Terms, second: Terms) -> Any:
    return reduce(add, (a * b for a, b in zip(first, second, strict=True)))


@lru_cache(maxsize=8)
def quadratic_gradient(size: int) -> FloatGradient:
    """The gradient θ·A − c of a quadratic loss.

    A is symmetric, so a step's numbers are its upper triangle and then c.
    """
    pairs = [(i, j) for i in range(size) for j in range(i, size)]

    def at(theta: Terms, numbers: Terms) -> Terms:
        a = dict(zip(pairs, numbers, strict=False))
        columns = ([a[min(i, j), max(i, j)] for i in range(size)] for j in range(size))
        return [_dot(theta, column) - c for column, c in zip(columns, numbers[-size:], strict=True)]

    return FloatGradient(at, len(pairs) + size)


def moment_numbers(moments: Array, is_constant: bool) -> Numbers:
    """The numbers that `quadratic_gradient` takes. If constant, the first step's are repeated."""
    moments = moments[:1] if is_constant else moments
    upper_half = moments[:, *np.triu_indices(moments.shape[-1])]
    columns = np.hstack([upper_half, moments[:, -1]]).T.tolist()
    return [repeat(column[0]) for column in columns] if is_constant else columns


@lru_cache(maxsize=16)
def function_gradient(formula: Formula) -> FloatGradient:
    """The gradient of a function. Its steps need no numbers."""
    return FloatGradient(lambda theta, _numbers: differentiate(formula).at(*theta), 0)


@lru_cache(maxsize=16)
def transformed(
    slopes: FloatGradient, transforms: tuple[BoundTransform, ...], size: int
) -> FloatGradient:
    """Apply transforms to a gradient. Their inputs come first among a step's numbers."""
    count = size * sum(len(transform.kind.inputs) for transform in transforms)

    def at(theta: Terms, numbers: Terms) -> Terms:
        inputs = (Vector(numbers[first : first + size]) for first in range(0, count, size))
        loss = GradientOnly(lambda point: Vector(slopes.at(point.terms, numbers[count:])))
        for transform in transforms:
            loss = transform(loss, *islice(inputs, len(transform.kind.inputs)))
        return loss.gradient(Vector(theta)).terms

    return FloatGradient(at, count + slopes.numbers, slopes.has_l1)


class _RowsKind(NamedTuple):
    """Everything that shapes the code for a gradient on rows. It is the key for caching that."""

    choice: LossChoice
    constants: tuple[float, ...]
    formula: Formula | None
    scale: tuple[float, ...]  # of a standardised formula's parameters
    size: int
    bias: bool  # the bias's feature is always 1, and is not among the numbers
    rows: int
    is_padded: bool
    is_penalised: bool


def rows_gradient(fit: Fit, batches: Batches) -> FloatGradient:
    """The gradient of the loss on a batch, summed row by row.

    A step's numbers are the weight of a row, the rows, and then the strengths of any penalty. A row
    is x and y and, where some batches are short, 1 if it counts and 0 if it is padding.
    """
    scale = () if fit.parameter_scale is None else tuple(fit.parameter_scale.tolist())
    model = fit.choice, fit.design.constants, fit.formula, scale, fit.size, fit.features.bias
    kind = _RowsKind(*model, batches.size, _is_padded(batches), fit.penalty is not None)
    return _rows_gradient(kind)


def _is_padded(batches: Batches) -> bool:
    """Whether the last batch of an epoch is short."""
    return batches.rows % batches.size > 0


@lru_cache(maxsize=16)
def _rows_gradient(kind: _RowsKind) -> FloatGradient:
    row_loss, size = kind.choice.row_loss(*kind.constants), kind.size
    features = len(kind.formula.inputs) if kind.formula else size - kind.bias
    width = features + 1 + kind.is_padded

    def row_derivatives(theta: Terms, row: Terms) -> tuple[Any, Terms]:
        """For one row: the row loss's slope along the score, and the score's gradient."""
        x = [*row[:features], 1.0] if kind.bias else row[:features]
        if kind.formula:
            score, slopes = _typed_score_and_slopes(kind.formula, kind.scale, theta, x)
        else:
            score, slopes = _dot(theta, x), x
        loss_slope = row_loss.slope(score, row[features])
        return (loss_slope * row[-1] if kind.is_padded else loss_slope), slopes

    def at(theta: Terms, numbers: Terms) -> Terms:
        rows = (numbers[1 + i * width :][:width] for i in range(kind.rows))
        loss_slopes, slopes = zip(*(row_derivatives(theta, row) for row in rows), strict=True)
        gradient = [numbers[0] * _dot(loss_slopes, column) for column in zip(*slopes, strict=True)]
        if kind.is_penalised:
            penalties = map(Penalty, numbers[-2 * size : -size], numbers[-size:])
            for i, penalty in enumerate(penalties):
                gradient[i] = gradient[i] + penalty.gradient(theta[i])
        return gradient

    strengths = 2 * size if kind.is_penalised else 0
    return FloatGradient(at, 1 + kind.rows * width + strengths, kind.is_penalised)


def _typed_score_and_slopes(
    formula: Formula, scale: Terms, theta: Terms, x: Terms
) -> tuple[Any, Terms]:
    """A typed model's score for one row, and the gradient of that score."""

    def over_scale(terms: Terms) -> Terms:
        return list(map(truediv, terms, scale)) if scale else terms

    score, *slopes = differentiate(formula).with_value(None)(*over_scale(theta), *x)
    return score, over_scale(slopes)


def row_numbers(fit: Fit, batches: Batches, first: int, end: int) -> Numbers:
    """The numbers that `rows_gradient` takes, for updates `first` to `end` − 1.

    A short batch is padded with its first row, since a formula may have no value at 0.
    """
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


def advance(
    rule: Rule, slopes: FloatGradient, state: State, numbers: Numbers, rates: Array, first: int
) -> Array:
    """Take one step for each rate, and return the states as (steps, len(state), parameters).

    `first` is the number t of the first step. The result stops before any infinity or NaN, for
    which floats and NumPy have different rules.
    """
    size = len(state[0])
    recorded: list[float] = []
    if loop := _compile_loop(rule, slopes, size):
        with suppress(*FLOAT_ERRORS):
            steps = zip(count(float(first)), rates.tolist(), *numbers, strict=False)
            loop(steps, recorded, *np.concatenate(state).tolist())
    states = np.fromiter(recorded, float, len(recorded)).reshape(-1, len(state), size)
    if np.isfinite(states).all():
        return states
    return states[: np.isfinite(states).all(axis=(1, 2)).argmin()]


def can_advance(rule: Rule, slopes: FloatGradient, size: int) -> bool:
    """Whether this rule and this gradient can be compiled into a loop on floats."""
    return _compile_loop(rule, slopes, size) is not None


@lru_cache(maxsize=32)
def _compile_loop(rule: Rule, slopes: FloatGradient, size: int) -> Callable[..., None] | None:
    """Compile the loop of steps, or return None if the rule or the gradient does not allow it.

    The loop takes each step's (t, lr, *numbers), a list to append the states to, and then the
    floats of the first state.
    """
    traced = trace(rule)
    if traced is None:
        return None
    writer = _StepWriter(traced, slopes, size)
    try:
        after = ", ".join(writer.name(part, i) for part in traced.after for i in range(size))
    except CODEGEN_ERRORS:
        return None
    state = ", ".join(writer.name(part, i) for part in traced.before for i in range(size))
    inputs = ", ".join(["t", "lr", *(number.operation for number in writer.numbers)])
    step = [*writer.lines, f"{state}, = after = {after},", "recorded += after"]
    body = [f"for {inputs} in steps:", *(f"    {line}" for line in step)]
    return compile_function(["steps", "recorded", state], body)


class _StepWriter(Writer):
    """Writes one step of a traced rule, with the gradient's code in place of each call to it."""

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
