"""Three ways to get a gradient: the formula, a forward difference, and PyTorch autograd."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.experiment.experiment import Experiment, Objective
from gdviz.engine.objectives.formula import KNOWN, evaluate
from gdviz.engine.objectives.landscape import Landscape
from gdviz.engine.objectives.model import LeastSquares, Rows

Gradient = Callable[[Array], Array]
NARROW = 12  # up to this many parameters, a batch's moments are cheaper to use than its rows


def forward_difference(loss: Rows | Landscape, dx: float, theta: Array) -> Array:
    """Nudge each parameter by dx in turn, and divide the rise by the run."""
    nudged = theta[..., None, :] + dx * np.eye(theta.shape[-1])
    return (loss.value(nudged) - loss.value(theta)[..., None]) / dx


def autograd(loss: Rows | Landscape, theta: Array) -> Array:
    import torch

    point = torch.tensor(theta, requires_grad=True)
    if isinstance(loss, Rows):
        errors = point @ torch.from_numpy(loss.x).T - torch.from_numpy(loss.y)
        value = loss.weight * (errors**2).sum()
    else:
        names = {name: getattr(torch, name) for name in KNOWN if name != "step"}
        names["step"] = lambda x: (x >= 0) + 0 * x
        names |= dict(zip(loss.formula.variables, point.unbind(-1), strict=True))
        value = evaluate(loss.formula.tree, names, partial(torch.tensor, dtype=torch.float64))
    return torch.autograd.grad(value.sum(), point)[0].numpy()


def _from_moments(a: Array, c: Array, theta: Array) -> Array:
    return theta @ a - c


def gradient_of(loss: Rows | Landscape, source: str, dx: float) -> Gradient:
    if source == "exact":
        return loss.gradient
    return partial(autograd, loss) if source == "torch" else partial(forward_difference, loss, dx)


def gradients(
    experiment: Experiment, objective: Objective, first: int, last: int
) -> Iterable[Gradient]:
    """For each of these updates, the function that gives the direction to step against."""
    s, batches = experiment.settings, experiment.batches
    if not isinstance(objective, LeastSquares):
        slope = gradient_of(objective, s.gradient, s.dx)
        return repeat((lambda theta: -slope(theta)) if s.maximize else slope, last - first)
    if s.gradient == "exact" and (batches.is_full or objective.size <= NARROW):
        moments = objective.moments(batches, first, last)
        return map(partial, repeat(_from_moments), moments[:, :-1], moments[:, -1])
    if batches.is_full:
        return repeat(gradient_of(objective.all_rows, s.gradient, s.dx), last - first)
    tables, weights = objective.gather(batches, first, last)
    losses = map(Rows, tables[..., :-1], tables[..., -1], weights.tolist())
    return (gradient_of(loss, s.gradient, s.dx) for loss in losses)
