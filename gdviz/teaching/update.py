"""One update of a run, taken apart: its rows, its gradient and the optimiser's state."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gdviz.analysis.step_parts import Ray, ray_of
from gdviz.engine.arrays import Array
from gdviz.engine.caching import cached
from gdviz.engine.descent import Loss
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.steps import step_losses
from gdviz.engine.objectives.gradients import ForwardDifference
from gdviz.engine.objectives.quadratic import Quadratic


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
        """Counted among the training rows."""
        if self.run.experiment.batches.is_full:
            return np.arange(min(most, self.run.experiment.shape[0]))
        return self.run.experiment.batches.at(self.step)[:most]

    @cached
    def loss(self) -> Loss:
        """What this update descends: the function, or the loss on its own batch."""
        objective = self.run.objective
        if objective.fit is None or self.run.experiment.batches.is_full:
            return objective
        return self.quadratic or objective.fit.on_rows(self.run.experiment.batches.at(self.step))

    @cached
    def quadratic(self) -> Quadratic | None:
        """That loss's quadratic form, where the objective has one."""
        objective = self.run.objective
        if not (objective.fit and objective.quadratic) or self.run.experiment.batches.is_full:
            return objective.quadratic
        return Quadratic.of_rows(objective.fit.on_rows(self.run.experiment.batches.at(self.step)))

    @cached
    def formula_gradient(self) -> Array:
        with np.errstate(all="ignore"):
            return self.loss.gradient(self.before)

    @cached
    def gradient(self) -> Array:
        """As the optimiser was given it. Autograd agrees with the formula to rounding."""
        if self.run.experiment.svrg_interval:
            with np.errstate(all="ignore"):
                return self._given_loss.gradient(self.before)
        return self.measured_gradient + self.noise

    @cached
    def _given_loss(self) -> Loss:
        run = self.run
        (loss,) = step_losses(run.experiment, run.objective, self.step, self.step + 1, run.path)
        return loss

    @cached
    def noise(self) -> Array | float:
        experiment = self.run.experiment
        if not experiment.settings.gradient_noise:
            return 0.0
        return experiment.gradient_noise(self.step, self.step + 1)[0]

    def curvature(self, index: int) -> float:
        """The second derivative along one parameter, as the optimiser was given it."""
        return float(self._given_loss.hessian(self.before)[index, index])

    @cached
    def ray(self) -> Ray | None:
        return ray_of(self.run, self.step)

    @cached
    def measured_gradient(self) -> Array:
        """Before any noise."""
        if self.run.settings.gradient != "finite-difference":
            return self.formula_gradient
        with np.errstate(all="ignore"):
            return ForwardDifference(self.loss, self.run.settings.dx).gradient(self.before)


update_at = lru_cache(maxsize=1)(Update)  # a frame asks for the same one as the last, often
