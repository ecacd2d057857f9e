"""Which steps of a long run are worth drawing. The worker asks first, so the window finds it ready."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.batches import Batches
from gdviz.engine.data import Array
from gdviz.engine.least_squares import LeastSquares
from gdviz.engine.run import Run

_known: WeakKeyDictionary[Run, dict[Any, Any]] = WeakKeyDictionary()


def _in_order(steps: Array) -> Array:
    """Like np.unique, whose first call loads numpy.ma and so delays the first paint."""
    steps = np.sort(steps)
    return steps[np.diff(steps, prepend=-1) > 0]


def extremes(series: Array) -> Array:
    """Each short stretch's lowest and highest step, so that a zigzag stays a zigzag.

    Stretches are short enough for a linear and for a logarithmic step axis alike.
    """
    count = len(series)
    if count <= 500:
        return np.arange(count)
    picks, first = [np.arange(64), np.array([count - 1])], 64
    while first < count:
        width = max(1, min(first // 20, count // 160, count - first))
        stretches = min(first, count - first) // width
        block = series[first : first + stretches * width].reshape(stretches, width)
        starts = first + width * np.arange(stretches)
        picks += [starts + block.argmin(axis=1), starts + block.argmax(axis=1)]
        first += stretches * width
    return _in_order(np.concatenate(picks))


def outline(run: Run, parameter: int | None = None) -> Array:
    """The steps that draw one of the optimiser's coordinates or, by default, the loss."""
    known = _known.setdefault(run, {})
    if parameter not in known:
        known[parameter] = extremes(run.loss if parameter is None else run.path[:, parameter])
    return known[parameter]


def trail(run: Run, pair: tuple[int, int]) -> Array:
    """The steps that draw the path in two coordinates."""
    known = _known.setdefault(run, {})
    if pair not in known:
        known[pair] = _in_order(np.concatenate([outline(run, index) for index in pair]))
    return known[pair]


def batch_losses(run: Run, log_time: bool) -> tuple[Array, Array]:
    """Some steps, and at each the loss on the batch that is about to be used."""
    known, objective, batches = _known.setdefault(run, {}), run.objective, run.experiment.batches
    assert isinstance(objective, LeastSquares)
    if ("batches", log_time) not in known:
        steps, found = _sampled_batches(batches, run.experiment.steps, log_time)
        steps = steps[steps < run.steps]
        for i in range(len(found), len(steps)):
            found[i] = batches.indices(steps[i], steps[i] + 1)[0]
        rows = np.array([found[i] for i in range(len(steps))], dtype=int).reshape(-1, batches.size)
        tables = objective.table.take(rows, axis=0)
        with np.errstate(all="ignore"):
            errors = np.einsum("sri,si->sr", tables[..., :-1], run.path[steps]) - tables[..., -1]
            loss = objective.factor * (errors**2).sum(axis=1) / batches.counts(steps)
        known["batches", log_time] = steps, loss
    return known["batches", log_time]


@lru_cache(maxsize=4)
def _sampled_batches(
    batches: Batches, total: int, log_time: bool
) -> tuple[Array, dict[int, Array]]:
    """The steps to sample, and room for their rows, which stay the same while a rate is dragged."""
    count = max(2, min(200, total, 300_000 // batches.size))
    space = np.geomspace if log_time else np.linspace
    return _in_order(space(1, total, count).round().astype(int) - 1), {}
