"""What sets the length of a method's steps, and so what a diagnosis may blame."""

from gdviz.engine.curvature_rules import bfgs, newton
from gdviz.engine.experiment.experiment import Experiment

PLAIN_DESCENT = {"optimizer": "sgd", "line_search": "none"}
BFGS = {"optimizer": "bfgs", "line_search": "backtracking"}


def aims(experiment: Experiment) -> bool:
    """Whether its direction is a whole step to the centre of a bowl, whatever the units are."""
    return experiment.optimizer.step in (newton, bfgs)


def follows_its_rate(experiment: Experiment) -> bool:
    """Whether the rate sets the length of each step, and not a search or the curvature."""
    return not (experiment.searches or aims(experiment))


def is_bare_newton(experiment: Experiment) -> bool:
    """With no search, nothing checks that its steps go downhill."""
    return experiment.optimizer.step is newton and not experiment.searches


def has_rate_to_tune(experiment: Experiment) -> bool:
    """BFGS with no search has one, since its first steps are plain ones."""
    return not (experiment.searches or is_bare_newton(experiment))
