"""The valley that a point lies in, described in the same way for a fit and for a function."""

from typing import NamedTuple

import numpy as np

from gdviz.engine.experiment.experiment import Experiment
from gdviz.engine.numerics import Array
from gdviz.engine.objectives import geometry
from gdviz.engine.objectives.curvature import condition_number

THIN_VALLEY = 1000  # a condition number above which plain descent crawls


class Valley(NamedTuple):
    """The optimum at the bottom of a basin, and how the objective curves there."""

    optimum: Array  # in the optimiser's own coordinates
    cost: float  # at the optimum: the loss or, in ascent, the function's negative
    # The eigenvalues of an average batch's Hessian, largest first. A function's kink has none.
    curvatures: Array
    has_kink: bool  # the slope jumps at the optimum, in a way that the rule does not handle

    @property
    def steepest(self) -> float:
        """The largest curvature, or 0 if there is none."""
        return float(self.curvatures.max(initial=0))

    @property
    def condition(self) -> float:
        """The condition number: how many times as sharply the valley curves across as along."""
        return condition_number(self.curvatures)


def valley_of(experiment: Experiment, point: Array | None = None) -> Valley | None:
    """The valley downhill from a point, or from the start. None if the way down has no end.

    Separable classes have no optimum, so a fit that is well on the way stands in for it.
    """
    point = experiment.start if point is None else point
    if experiment.has_rows:
        model = experiment.model.around(point)
        handles_l1 = experiment.optimizer.settles_l1 and not model.fit.row_loss.has_kink()
        has_kink = model.rests_on_kink and not handles_l1
        curvatures = experiment.batch_share * model.curvature.values
        return Valley(model.reference_near(point), model.reference.loss, curvatures, has_kink)
    function = experiment.function
    optimum = geometry.local_optimum(function, point)
    if optimum is None:
        return None
    has_kink = geometry.is_kink(function, optimum)
    curvatures = np.zeros(0) if has_kink else geometry.curvatures(function, optimum)[::-1]
    return Valley(optimum, float(function.cost(optimum)), curvatures, has_kink)


def condition(experiment: Experiment) -> float:
    """The condition number of the valley that the experiment starts in."""
    valley = valley_of(experiment)
    return valley.condition if valley else 1.0
