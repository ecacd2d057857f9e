"""One update of a run, taken apart: its rows, its gradient and the optimiser's state."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdviz.analysis.step_parts import Ray, ray_of
from gdviz.engine.caching import cached, session_cached
from gdviz.engine.declarations import Transform
from gdviz.engine.descent import Loss
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.steps import transformed
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Quadratic


class Stage(NamedTuple):
    """An update's loss and gradient after one of its transforms."""

    kind: Transform
    loss: Any
    gradient: Array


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
    def stages(self) -> list[Stage]:
        """The update's loss after each transform in turn. Autograd agrees with the formula, so is skipped."""
        experiment, stages = self.run.experiment.without_autograd(), []
        with np.errstate(all="ignore"):
            updates = range(self.step, self.step + 1)
            loss: Any
            (loss,) = transformed(experiment, [self.loss], updates, self.run.path)
            for transform in reversed(experiment.transforms):
                stages.append(Stage(transform.kind, loss, loss.gradient(self.before)))
                loss = loss.loss
        return stages[::-1]

    @property
    def measured_gradient(self) -> Array:
        """The gradient by the formula or by a difference, before any transform alters it."""
        measured = [stage.gradient for stage in self.stages if stage.kind.measures_gradient]
        return measured[0] if measured else self.formula_gradient

    @property
    def gradient(self) -> Array:
        """The gradient that the rule was given. In ascent, it is that of the function itself."""
        given = [stage.gradient for stage in self.stages if not stage.kind.is_ascent]
        return given[-1] if given else self.formula_gradient

    @property
    def given_loss(self) -> Loss:
        """The loss that the rule was given, after every transform."""
        return self.stages[-1].loss if self.stages else self.loss

    def curvature(self, index: int) -> float:
        """The second derivative along one parameter, as the rule was given it."""
        return float(self.given_loss.hessian(self.before)[index, index])

    @cached
    def ray(self) -> Ray | None:
        return ray_of(self.run, self.step)


@session_cached(1)
def update_at(run: Run, step: int) -> Update:
    """The same object as last time if it can be, since each plot of a frame asks for it."""
    return Update(run, step)
