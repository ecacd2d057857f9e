"""Where else than at its best fit a typed model can come to rest."""

import numpy as np

from gdviz.analysis.fits.arrival import has_arrived
from gdviz.engine.experiment.run import Run
from gdviz.engine.objectives.model import Model


def level_ground(run: Run, objective: Model) -> str | None:
    """Whether a typed model's run has moved to a "saddle" or a "maximum", where the slope is zero."""
    fit, end = objective.fit, run.path[-1]
    if not fit.formula or fit.row_loss.has_kink or fit.design.l1 or (end == run.path[0]).all():
        return None
    hessian, slope = objective.hessian(end), objective.gradient(end)
    sizes = np.sqrt(np.abs(hessian.diagonal()))
    sizes[sizes == 0] = 1
    hessian = hessian / np.outer(sizes, sizes)
    if not (np.isfinite(hessian).all() and np.isfinite(slope).all()):
        return None
    curvatures, axes = np.linalg.eigh(hessian)
    step = axes @ (slope / sizes @ axes / curvatures) / sizes
    is_near_it = np.abs(step).max() <= 1e-3 * np.abs([end, end - run.path[0]]).max()
    is_level = is_near_it and abs(slope @ step) <= 1e-8 * run.loss_at(-1)
    if not (is_level and curvatures[0] < -1e-6 and objective.beats_loss(run.loss_at(-1))):
        return None
    return "maximum" if curvatures[-1] < 0 else "saddle"


def false_valley(run: Run, objective: Model) -> Model | None:
    """For a run that has come to rest in a worse valley than the best: the model around there."""
    if run.loss_at(-1) > 1e4 * (run.loss_at(0) + objective.fit.baseline):
        return None  # so far out, rounding alone stops the solver
    valley = objective.around(run.path[-1])
    return valley if objective.beats(valley) and has_arrived(run, valley) else None


def is_unstable_rest(valley: Model) -> bool:
    """Whether it is no bottom: the ground falls away in some direction, or a parameter has no effect."""
    theta = valley.reference.params
    curvatures = np.linalg.eigvalsh(np.nan_to_num(valley.hessian(theta)))
    return bool(curvatures[0] < -1e-9 * abs(curvatures[-1]) or not valley.spreads.all())
