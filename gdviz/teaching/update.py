"""One update of a run, taken apart: its rows, its gradient and the optimiser's state."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.gradients import forward_difference
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import Rows


@dataclass(frozen=True, eq=False)
class Update:
    run: Run
    step: int  # it leads from this step to the next

    @property
    def before(self) -> Array:
        return self.run.path[self.step]

    @property
    def after(self) -> Array:
        return self.run.path[self.step + 1]

    @property
    def rate(self) -> float:
        return float(self.run.experiment.rates(self.step))

    @property
    def count(self) -> int:
        return int(self.run.experiment.batches.counts(np.array(self.step)))

    def first_rows(self, most: int) -> Array:
        if self.run.experiment.batches.is_full:
            return np.arange(min(most, self.run.experiment.shape[0]))
        return self.run.batch(self.step + 1)[:most]

    @cached
    def loss(self) -> Rows | Landscape:
        """What this update descends: the function, or the loss on its own batch."""
        objective = self.run.objective
        if isinstance(objective, Landscape):
            return objective
        if self.run.experiment.batches.is_full:
            return objective.all_rows
        return objective.batch(self.run.batch(self.step + 1)).compressed()

    @cached
    def formula_gradient(self) -> Array:
        with np.errstate(all="ignore"):
            return self.loss.gradient(self.before)

    @cached
    def gradient(self) -> Array:
        """As the optimiser was given it. Autograd agrees with the formula to rounding."""
        if self.run.settings.gradient != "finite-difference":
            return self.formula_gradient
        with np.errstate(all="ignore"):
            return forward_difference(self.loss, self.run.settings.dx, self.before)


update_at = lru_cache(maxsize=1)(Update)  # a frame asks for the same one as the last, often
