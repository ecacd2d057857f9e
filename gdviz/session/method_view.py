"""Works out the parts of an optimiser's step, for the plots that draw how it is made.

The parts are a line search, a local quadratic model, or the arrows of a step with momentum.
"""

from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.experiment.run import Run
from gdviz.engine.experiment.settings import SPECS
from gdviz.engine.numerics import Array
from gdviz.explain import notation
from gdviz.explain.maths import latex
from gdviz.explain.update import (
    Ray,
    Update,
    assumed_hessian,
    judge_lengths,
    moving_steps,
    numbers_in_a_step,
    update_at,
)
from gdviz.i18n import _
from gdviz.session.scene import Scene

# Drawing a step's parts means making the step again. With more numbers than this in its batch, that
# would not fit within one frame.
MAX_NUMBERS_IN_STEP = 200_000
# A run is at rest once no parameter moves by more than this share of the largest one.
AT_REST_TOLERANCE = 1e-6
# A Hessian counts as singular if its smallest eigenvalue, in size, is this share of the largest.
SINGULAR_TOLERANCE = 1e-14
Kind = Literal["minimum", "maximum", "saddle"]


class LocalQuadratic(NamedTuple):
    """A second-order model of the function or loss around theta. It is not negated in ascent."""

    theta: Array
    value: float
    gradient: Array
    hessian: Array
    centre: Array  # where the model is flat
    kind: Kind  # what sort of stationary point the centre is


class StepArrow(NamedTuple):
    """One of the arrows that make up a step with momentum."""

    name: str  # "velocity", "gradient's part" or "look-ahead"
    tail: Array
    tip: Array


def uses_curvature(scene: Scene) -> bool:
    """Whether the rule is Newton, BFGS or conjugate gradient, not just SGD with a line search."""
    return bool(scene.experiment.optimizer.search) and scene.run.settings.optimizer != "sgd"


def has_estimate(scene: Scene) -> bool:
    """Whether the rule keeps an estimate of the Hessian, as BFGS does."""
    return scene.run.settings.optimizer == "bfgs"


def looks_ahead(scene: Scene) -> bool:
    """Whether the rule takes its gradient ahead of its position, as Nesterov's does."""
    return scene.run.settings.optimizer == "nesterov"


def has_search(scene: Scene) -> bool:
    """Whether the current run uses a line search."""
    return scene.experiment.searches


def armijo_constant(scene: Scene) -> float | None:
    """Return the constant c of the Armijo condition, or None if the search does not use it."""
    settings = scene.run.settings
    return settings.armijo if settings.matters("armijo") else None


def has_conditions(scene: Scene) -> bool:
    """Whether the line search accepts any length that meets its conditions."""
    return bool(scene.experiment.line_search.conditions)


def acceptable_lengths(scene: Scene, ray: Ray, lengths: Array, values: Array) -> Array:
    """Which lengths, with these losses, meet all of a search's conditions, if it has any."""
    if not has_conditions(scene):
        return np.full(len(lengths), False)
    sides = judge_lengths(scene.run, ray, lengths, values).values()
    return np.all([left <= right for left, right in sides], axis=0)


def has_exact_search(scene: Scene) -> bool:
    return not scene.experiment.line_search.needs_rate


def has_corrected_loss(scene: Scene) -> bool:
    """Whether SVRG adds its correction to the loss that each step descends."""
    return scene.experiment.svrg_interval > 0


def has_true_slopes(scene: Scene) -> bool:
    """Whether the gradient that the rule sees is the slope of the loss that it descends."""
    experiment = scene.experiment
    is_altered = experiment.takes_input("normal") or not experiment.has_linear_transforms
    return scene.secant_width is None and not is_altered


def reshaping_transforms(scene: Scene) -> list[str]:
    """The labels of the current run's transforms that reshape the gradient, as clipping does."""
    kinds = (transform.kind for transform in scene.experiment.transforms)
    return [_(SPECS[kind.setting].label) for kind in kinds if not kind.is_linear]


def arrow_names(scene: Scene) -> list[str]:
    names = ["velocity", "gradient's part"]
    return [*names, "look-ahead"] if scene.run.settings.optimizer == "nesterov" else names


def has_velocity(scene: Scene) -> bool:
    return scene.run.settings.optimizer in ("momentum", "nesterov")


def shows_parts(scene: Scene) -> bool:
    """Whether a step's parts are drawn: they are switched on, for a single run, and affordable."""
    if not scene.view.method_parts or scene.comparing:
        return False
    return has_parts(scene) and numbers_in_a_step(scene.run) <= MAX_NUMBERS_IN_STEP


def has_parts(scene: Scene) -> bool:
    """Whether the rule's step has any parts to draw."""
    return has_search(scene) or uses_curvature(scene) or has_velocity(scene)


def update_on_show(scene: Scene) -> Update | None:
    """Return the update about to be made, if its parts are drawn. A run's last step has none."""
    is_ahead = scene.update is not None and scene.update.step == scene.step
    return scene.update if is_ahead and shows_parts(scene) else None


def searched_update(scene: Scene) -> Update | None:
    """Return the update whose line search is shown, normally the one at the playhead.

    Once the run is at rest its searches see only rounding, so the last real move is shown instead.
    """
    if scene.update is None or scene.update.step <= _last_moving_step(scene.run):
        return scene.update
    return update_at(scene.run, _last_moving_step(scene.run))


@session_cached(1)
def _last_moving_step(run: Run) -> int:
    return (moving_steps(run, AT_REST_TOLERANCE) or run.steps) - 1


def true_quadratic(update: Update) -> LocalQuadratic | None:
    """Build the quadratic model from the true Hessian, at the point where the update starts."""
    with np.errstate(all="ignore"):
        return _local_quadratic(update, update.loss.hessian(update.before))


def estimated_quadratic(update: Update) -> LocalQuadratic | None:
    """Build the quadratic model from BFGS's estimate of the Hessian. Other rules give None."""
    if update.run.settings.optimizer != "bfgs" or update.ray is None:
        return None
    hessian = assumed_hessian(update.run, update.step, update.ray)
    return (
        None if hessian is None else _local_quadratic(update, update.run.objective.sign * hessian)
    )


def _local_quadratic(update: Update, hessian: Array) -> LocalQuadratic | None:
    """Build the quadratic model with this Hessian, or None if it has no single centre."""
    diagonal = np.sqrt(np.abs(hessian.diagonal()))
    units = np.where(diagonal > 0, diagonal, 1)
    balanced = hessian / np.outer(units, units)  # so that the parameters' units do not matter
    if not (np.isfinite(balanced).all() and np.isfinite(update.gradient).all()):
        return None
    curvatures = np.linalg.eigvalsh(balanced)
    if np.abs(curvatures).min() <= SINGULAR_TOLERANCE * np.abs(curvatures).max():
        return None
    kind: Kind = "saddle"
    if curvatures[0] > 0:
        kind = "minimum"
    elif curvatures[-1] < 0:
        kind = "maximum"
    centre = update.before - np.linalg.solve(balanced, update.gradient / units) / units
    value = float(update.loss.value(update.before))
    return LocalQuadratic(update.before, value, update.gradient, hessian, centre, kind)


def arrow_label(name: str, scene: Scene) -> str:
    gradient_term = latex.symbols(notation.respell("−η·g" if scene.objective.sign > 0 else "η·g"))
    return {
        "velocity": _("velocity"),
        "gradient's part": gradient_term,
        "look-ahead": _("look-ahead"),
    }[name]


def step_arrows(update: Update) -> list[StepArrow]:
    """Split a step with momentum into arrows, each starting at the tip of the one before.

    Nesterov's path, as PyTorch keeps it, is that of the look-ahead points. So the velocity has
    already carried it to where the gradient is taken, and the step ends with the next look-ahead.
    """
    run, before, after = update.run, update.before, update.after
    velocity_term = -run.settings.momentum * run.state(update.step)[1]
    if run.settings.optimizer == "momentum":
        carried = before + update.rate * velocity_term
        return [
            StepArrow("velocity", before, carried),
            StepArrow("gradient's part", carried, after),
        ]
    last_rate = float(run.experiment.rates(max(update.step - 1, 0)))
    corrected = before - update.rate * run.objective.sign * update.gradient
    return [
        StepArrow("velocity", before - last_rate * velocity_term, before),
        StepArrow("gradient's part", before, corrected),
        StepArrow("look-ahead", corrected, after),
    ]
