"""Which steps of a long run are worth drawing. The worker asks first, so the window finds it ready."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array

STRAY = 0.7  # pixels that a drawn path may be from the true one
MOST_RESTORED = 2000  # steps that are put back where a straight line would stray further

_known: WeakKeyDictionary[Run, dict[Any, Any]] = WeakKeyDictionary()


def in_order(steps: Array) -> Array:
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
    return in_order(np.concatenate(picks))


def so_far(steps: Array, step: int) -> Array:
    """Those of the steps before this one, and this one."""
    return np.append(steps[: np.searchsorted(steps, step)], step)


class PathOutline(NamedTuple):
    """The steps that outline a path in two coordinates, and what lies between each and the next."""

    steps: Array
    stray: Array  # how far the path gets from the straight line, in each coordinate
    low: Array  # the corners of a box around that stretch of it
    high: Array


def trail(x: Array, y: Array) -> PathOutline:
    steps = in_order(np.concatenate([extremes(x), extremes(y)]))
    kept = np.column_stack([x[steps], y[steps]])
    stray = np.zeros((len(steps) - 1, 2))
    if len(steps) < len(x):
        counts, chords = np.diff(steps), np.diff(kept, axis=0)
        # Each step is compared with the point of the line that is level with it, in the
        # coordinate in which the line covers more of the path's usual range.
        usual = np.abs(chords[: len(chords) // 2]).sum(axis=0)
        by_x = np.abs(chords[:, 0]) * usual[1] >= np.abs(chords[:, 1]) * usual[0]
        by_x = (by_x & (chords[:, 0] != 0)) | (chords[:, 1] == 0)
        dx, dy = x[:-1] - kept[:-1, 0].repeat(counts), y[:-1] - kept[:-1, 1].repeat(counts)
        wide, high = chords[:, 0].repeat(counts), chords[:, 1].repeat(counts)
        share = np.fmin(np.fmax(np.where(by_x.repeat(counts), dx / wide, dy / high), 0), 1)
        for axis, off in enumerate((dx - share * wide, dy - share * high)):
            stray[:, axis] = np.maximum.reduceat(np.abs(off), steps[:-1])
    low, high = np.minimum(kept[:-1], kept[1:]), np.maximum(kept[:-1], kept[1:])
    return PathOutline(steps, stray, low - stray, high + stray)


def route(outlined: PathOutline, low: Array, high: Array, pixel: Array) -> Array:
    """The steps to join in a picture with these corners, where a pixel has this size.

    Steps are left out only where a straight line serves as well. If that leaves too many, the
    line is broken instead, which is written as the last step before the break coming twice.
    """
    in_sight = ((outlined.high >= low) & (outlined.low <= high)).all(axis=1)
    strays = np.flatnonzero(in_sight & (np.hypot(*(outlined.stray / pixel).T) > STRAY))
    if not len(strays):
        return outlined.steps
    firsts = outlined.steps[strays]
    missing = outlined.steps[strays + 1] - firsts - 1
    counts = missing
    if missing.sum() > MOST_RESTORED:  # the earliest in full, and the start of each of the rest
        in_full = missing.cumsum() <= MOST_RESTORED // 2
        counts = np.where(in_full, missing, missing.clip(max=1 + MOST_RESTORED // 2 // len(strays)))
    restored = np.arange(counts.sum()) + (firsts + 1 - (counts.cumsum() - counts)).repeat(counts)
    return np.sort(np.concatenate([outlined.steps, restored, (firsts + counts)[counts < missing]]))


def is_broken(steps: Array) -> bool:
    return bool((np.diff(steps) == 0).any())


def broken_at_gaps(steps: Array) -> Array:
    """A route that joins only those of the steps that follow one another."""
    return np.sort(np.concatenate([steps, steps[:-1][np.diff(steps) > 1]]))


def batch_losses(run: Run, log_time: bool) -> tuple[Array, Array]:
    """Some steps, and at each the loss on the batch that is about to be used."""
    known, batches = _known.setdefault(run, {}), run.experiment.batches
    if ("batches", log_time) not in known:
        steps, found = _sampled_batches(batches, run.experiment.steps, log_time)
        steps = steps[steps < run.steps]
        for i in range(len(found), len(steps)):
            found[i] = batches.indices(steps[i], steps[i] + 1)[0]
        rows = np.array([found[i] for i in range(len(steps))], dtype=int).reshape(-1, batches.size)
        with np.errstate(all="ignore"):
            known["batches", log_time] = steps, run.model.fit.losses_at(run.path[steps], rows)
    return known["batches", log_time]


@session_cached(4)
def _sampled_batches(
    batches: Batches, total: int, log_time: bool
) -> tuple[Array, dict[int, Array]]:
    """The steps to sample, and room for their rows, which stay the same while a rate is dragged."""
    count = max(2, min(200, total, 300_000 // batches.size))
    space = np.geomspace if log_time else np.linspace
    return in_order(space(1, total, count).round().astype(int) - 1), {}
