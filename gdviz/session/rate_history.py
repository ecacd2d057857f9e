"""The learning rate over the course of a run.

There are three kinds: "set" comes from the settings and the schedule, "searched" is what a line
search found, and "effective" is each parameter's own rate under an adaptive rule.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.schedules import Changes
from gdviz.explain.update import effective_rates, numbers_in_a_step, ray_of
from gdviz.session import thinning

# A run does not record its searched or effective rates, so they are worked out again for a sample
# of its updates. Where that means replaying steps, the sample is as large as the budget allows.
MIN_SAMPLED_UPDATES = 8
MAX_SAMPLED_UPDATES = 300
REPLAY_BUDGET = 3_000_000  # numbers worked through


class Rates(NamedTuple):
    """One kind of rate, at some of a run's updates."""

    updates: Array  # each leads from that step to the next; a long run has only some
    values: Array  # a row for each update


_cache: WeakKeyDictionary[Run, dict[str, Rates]] = WeakKeyDictionary()


def kinds(run: Run) -> list[str]:
    """List which of "set", "searched" and "effective" rates the run has."""
    if not run.settings.matters("lr"):
        return ["searched"]
    if run.experiment.searches:
        return ["set", "searched"]
    return ["set", "effective"] if run.experiment.optimizer.effective_rate else ["set"]


def rates_at(run: Run, kind: str, updates: Array) -> Array:
    """Return a row of rates of this kind for each update. Only "effective" has several columns."""
    if kind == "effective":
        return effective_rates(run, updates)
    if kind == "set":
        return run.experiment.rates(updates)[:, None]
    rays = (ray_of(run, update) for update in updates.tolist())
    return np.array([[ray.length] for ray in rays if ray])


def history(run: Run) -> dict[str, Rates]:
    """Return the run's rates by kind, computing them once. A run that made no step has none."""
    if run not in _cache:
        sampled = {kind: _sample_updates(run, kind) for kind in kinds(run) if run.steps}
        _cache[run] = {kind: Rates(at, rates_at(run, kind, at)) for kind, at in sampled.items()}
    return _cache[run]


def _sample_updates(run: Run, kind: str) -> Array:
    """Pick the updates to plot, enough for both a linear and a logarithmic time axis."""
    if kind == "set":
        return thinning.extremes(run.experiment.rates(np.arange(run.steps)))
    count = MAX_SAMPLED_UPDATES
    if kind == "searched" or run.memory_stride > 1:
        work = numbers_in_a_step(run) * run.memory_stride
        count = int(np.clip(REPLAY_BUDGET // work, MIN_SAMPLED_UPDATES, count))
    if run.steps <= count:
        return np.arange(run.steps)
    early, even = np.geomspace(1, run.steps, count // 2), np.linspace(1, run.steps, count // 2)
    return thinning.sorted_unique(np.concatenate([early, even]).round().astype(int) - 1)


def changes(run: Run) -> Rates:
    """Return the updates at which the user changed the rate, as far as the run got."""
    updates = np.array([first for first, _rate in run.settings.rate_from if first < run.steps], int)
    return Rates(updates, rates_at(run, "set", updates))


def stated_rates(run: Run) -> list[float]:
    """List the rates that the settings state: the first, and each that it is changed to later."""
    return [run.settings.lr, *(rate for _first, rate in run.settings.rate_from)]


def rate_from_text(so_far: Changes, step: int, rate: str) -> str:
    """Write the text of the `rate_from` setting with a change to this rate at this step.

    Earlier changes stay. Later ones would undo this one, so they are dropped.
    """
    kept = [f"{first}:{earlier!r}" for first, earlier in so_far if first < step]
    return ",".join([*kept, f"{step}:{rate}"])
