"""Thins a long run down to the steps that are worth drawing.

The worker calls these functions first and the results are cached, so the window does not wait.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.data.batches import Batches
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array

STRAY = 0.7  # pixels that a drawn path may be from the true one
MOST_RESTORED = 2000  # steps that are put back where a straight line would stray further
UNTHINNED_LENGTH = 500  # a series up to this long keeps all of its steps
FIRST_STEPS_KEPT = 64  # a longer one keeps this many at its start
# The rest is cut into stretches. For a logarithmic axis, a stretch is at most the number of its
# first step over the first divisor. For a linear axis, it is at most the length over the second.
LOG_AXIS_DIVISOR = 20
LINEAR_AXIS_DIVISOR = 160
# Batch losses are sampled at no more than this many steps, with about this many rows in all.
MAX_SAMPLED_BATCHES = 200
MAX_SAMPLED_BATCH_ROWS = 300_000

_batch_loss_cache: WeakKeyDictionary[Run, dict[bool, tuple[Array, Array]]] = WeakKeyDictionary()


def sorted_unique(steps: Array) -> Array:
    """Sort the steps and remove repeats.

    np.unique would do the same, but its first call loads numpy.ma and so delays the first paint.
    """
    steps = np.sort(steps)
    return steps[np.diff(steps, prepend=-1) > 0]


def extremes(series: Array) -> Array:
    """Pick the steps with the lowest and highest value in each short stretch of a series.

    Keeping both means that a zigzag stays a zigzag. Stretches are short enough for a linear and for
    a logarithmic step axis alike.
    """
    count = len(series)
    if count <= UNTHINNED_LENGTH:
        return np.arange(count)
    picks = [np.arange(FIRST_STEPS_KEPT), np.array([count - 1])]
    first = FIRST_STEPS_KEPT
    while first < count:
        width = max(1, min(first // LOG_AXIS_DIVISOR, count // LINEAR_AXIS_DIVISOR, count - first))
        stretches = min(first, count - first) // width
        block = series[first : first + stretches * width].reshape(stretches, width)
        starts = first + width * np.arange(stretches)
        picks += [starts + block.argmin(axis=1), starts + block.argmax(axis=1)]
        first += stretches * width
    return sorted_unique(np.concatenate(picks))


def up_to(steps: Array, step: int) -> Array:
    """Cut sorted steps off at `step`: return those before it, followed by `step` itself."""
    return np.append(steps[: np.searchsorted(steps, step)], step)


class PathOutline(NamedTuple):
    """A thinned 2-D path: the steps that are kept, and bounds on the path between each pair."""

    steps: Array
    stray: Array  # how far the path gets from the straight line, in each coordinate
    low: Array  # the corners of a box around that stretch of it
    high: Array


def outline_path(x: Array, y: Array) -> PathOutline:
    """Thin a 2-D path, and measure how far the omitted steps are from the lines drawn instead."""
    steps = sorted_unique(np.concatenate([extremes(x), extremes(y)]))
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
    """Pick the steps to join in a picture with corners `low` and `high`, and this size of pixel.

    Steps are left out only where a straight line serves as well. If that leaves too many, the line
    is broken instead. A break is marked by repeating the last step before it.
    """
    is_visible = ((outlined.high >= low) & (outlined.low <= high)).all(axis=1)
    strays = np.flatnonzero(is_visible & (np.hypot(*(outlined.stray / pixel).T) > STRAY))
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
    """Whether a route has a break, which is marked by a repeated step."""
    return bool((np.diff(steps) == 0).any())


def broken_at_gaps(steps: Array) -> Array:
    """Make a route that joins only consecutive steps, with a break wherever some are missing."""
    return np.sort(np.concatenate([steps, steps[:-1][np.diff(steps) > 1]]))


def batch_losses(run: Run, log_time: bool) -> tuple[Array, Array]:
    """Return a sample of steps, and the loss on the batch that each is about to use."""
    known = _batch_loss_cache.setdefault(run, {})
    batches = run.experiment.batches
    if log_time not in known:
        steps, found = _sampled_batches(batches, run.experiment.steps, log_time)
        steps = steps[steps < run.steps]
        for i in range(len(found), len(steps)):
            found[i] = batches.indices(steps[i], steps[i] + 1)[0]
        rows = np.array([found[i] for i in range(len(steps))], dtype=int).reshape(-1, batches.size)
        with np.errstate(all="ignore"):
            known[log_time] = steps, run.model.fit.losses_at(run.path[steps], rows)
    return known[log_time]


@session_cached(4)
def _sampled_batches(
    batches: Batches, total: int, log_time: bool
) -> tuple[Array, dict[int, Array]]:
    """Return the steps to sample, and a dict in which the caller stores their batches' rows.

    The rows stay the same while a rate is dragged, so caching the dict saves finding them again.
    """
    count = max(2, min(MAX_SAMPLED_BATCHES, total, MAX_SAMPLED_BATCH_ROWS // batches.size))
    space = np.geomspace if log_time else np.linspace
    return sorted_unique(space(1, total, count).round().astype(int) - 1), {}
