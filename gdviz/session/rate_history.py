"""The rates of a run's updates: as set, as a line search found them, and as a rule adapted them."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.engine.schedules import Changes
from gdviz.explain.update import effective_rates, numbers_in_a_step, ray_of
from gdviz.session import thinning

MOST_REPLAYED = 300  # updates
REPLAYED_NUMBERS = 3_000_000


class Rates(NamedTuple):
    updates: Array  # each leads from that step to the next; a long run has only some
    values: Array  # a row for each update


_known: WeakKeyDictionary[Run, dict[str, Rates]] = WeakKeyDictionary()


def kinds(run: Run) -> list[str]:
    """Which of "set", "searched" and "effective" it has."""
    if not run.settings.matters("lr"):
        return ["searched"]
    if run.experiment.searches:
        return ["set", "searched"]
    return ["set", "effective"] if run.experiment.optimizer.effective_rate else ["set"]


def rates_at(run: Run, kind: str, updates: Array) -> Array:
    if kind == "effective":
        return effective_rates(run, updates)
    if kind == "set":
        return run.experiment.rates(updates)[:, None]
    rays = (ray_of(run, update) for update in updates.tolist())
    return np.array([[ray.length] for ray in rays if ray])


def history(run: Run) -> dict[str, Rates]:
    """By kind. It is empty for a run that made no step."""
    if run not in _known:
        chosen = {kind: _updates(run, kind) for kind in kinds(run) if run.steps}
        _known[run] = {kind: Rates(at, rates_at(run, kind, at)) for kind, at in chosen.items()}
    return _known[run]


def _updates(run: Run, kind: str) -> Array:
    if kind == "set":
        return thinning.extremes(run.experiment.rates(np.arange(run.steps)))
    count = MOST_REPLAYED
    if kind == "searched" or run.memory_stride > 1:
        work = numbers_in_a_step(run) * run.memory_stride
        count = int(np.clip(REPLAYED_NUMBERS // work, 8, count))
    if run.steps <= count:
        return np.arange(run.steps)
    early, even = np.geomspace(1, run.steps, count // 2), np.linspace(1, run.steps, count // 2)
    return thinning.in_order(np.concatenate([early, even]).round().astype(int) - 1)


def changes(run: Run) -> Rates:
    """The updates at which the user changed the rate, as far as the run got."""
    updates = np.array([first for first, _rate in run.settings.rate_from if first < run.steps], int)
    return Rates(updates, rates_at(run, "set", updates))


def stated(run: Run) -> list[float]:
    """All that stand for η at some time."""
    return [run.settings.lr, *(rate for _first, rate in run.settings.rate_from)]


def changed_from(so_far: Changes, step: int, rate: str) -> str:
    """The setting, as it is typed. Earlier changes stay; later ones would undo this one, so they go."""
    kept = [f"{first}:{earlier!r}" for first, earlier in so_far if first < step]
    return ",".join([*kept, f"{step}:{rate}"])
