"""The rates that a run really used, after its schedule, its warm-up and its changes."""

import numpy as np

from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.experiment.run import Run


def _last_update(run: Run) -> int:
    """Counted from 0. A run that was cut short tried one more than it took."""
    return run.steps if run.ending in ("overflow", "undefined", "stuck") else max(run.steps - 1, 0)


def stated(run: Run) -> float:
    """What stood for η at the end, before any schedule."""
    return float(run.experiment.base_rate(_last_update(run)))


def last(run: Run) -> float:
    return float(run.experiment.rates(_last_update(run)))


def highest(run: Run) -> float:
    s, end = run.settings, _last_update(run)
    rising = np.linspace(0, min(s.warmup, end + 1), 1001).astype(int)
    updates = np.concatenate([rising, rising - 1, [first for first, _rate in s.rate_from]])
    return float(run.experiment.rates(updates.clip(0, end)).max())


def is_warming_up(run: Run) -> bool:
    """Whether the warm-up has held every rate below half its size."""
    return 2 * run.steps < run.settings.warmup


def share_left(run: Run) -> float:
    """The share of the stated rate that the schedule alone leaves for the next step."""
    scheduled = run.experiment.trial(lr=1.0, warmup=0, rate_from=())
    return float(scheduled.rates(run.steps))


def so_far(run: Run) -> Experiment:
    """The experiment without the changes of rate that the run did not reach."""
    reached = tuple(change for change in run.settings.rate_from if change[0] <= _last_update(run))
    return run.experiment.trial(rate_from=reached)
