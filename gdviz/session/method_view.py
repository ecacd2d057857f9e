"""What there is to show of how an optimiser makes its step."""

from typing import Literal, NamedTuple

import numpy as np

from gdviz.engine.caching import session_cached
from gdviz.engine.experiment.run import Run
from gdviz.engine.numerics import Array
from gdviz.explain import notation
from gdviz.explain.update import Update, assumed_hessian, moving_steps, numbers_in_a_step, update_at
from gdviz.i18n import _
from gdviz.session.scene import Scene

MOST_NUMBERS = 200_000  # in a batch whose step can be made again within a frame
Kind = Literal["minimum", "maximum", "saddle"]


class LocalQuadratic(NamedTuple):
    """A second-order model of the user's own function or loss, also in ascent."""

    theta: Array
    value: float
    gradient: Array
    hessian: Array
    centre: Array  # where the model is flat
    kind: Kind  # of that point


class Leg(NamedTuple):
    name: str  # "velocity", "gradient's part" or "look-ahead"
    tail: Array
    tip: Array


def uses_curvature(scene: Scene) -> bool:
    """Newton, BFGS or conjugate gradient; a line search alone knows of no bowl."""
    return bool(scene.experiment.optimizer.search) and scene.run.settings.optimizer != "sgd"


def has_estimate(scene: Scene) -> bool:
    return scene.run.settings.optimizer == "bfgs"


def has_search(scene: Scene) -> bool:
    return scene.experiment.searches


def armijo_share(scene: Scene) -> float | None:
    """Armijo's c, if the search has that condition."""
    settings = scene.run.settings
    return settings.armijo if settings.matters("armijo") else None


def has_exact_search(scene: Scene) -> bool:
    return scene.experiment.settings.line_search == "exact"


def has_corrected_loss(scene: Scene) -> bool:
    """Whether SVRG tilts the loss that each step descends."""
    return scene.experiment.svrg_interval > 0


def has_true_slopes(scene: Scene) -> bool:
    """Whether the gradient that the rule sees is the slope of the loss that it descends."""
    experiment = scene.experiment
    is_altered = experiment.takes_input("normal") or not experiment.has_linear_transforms
    return scene.secant_width is None and not is_altered


def leg_names(scene: Scene) -> list[str]:
    names = ["velocity", "gradient's part"]
    return [*names, "look-ahead"] if scene.run.settings.optimizer == "nesterov" else names


def has_velocity(scene: Scene) -> bool:
    return scene.run.settings.optimizer in ("momentum", "nesterov")


def shows_parts(scene: Scene) -> bool:
    if not scene.view.method_parts or scene.comparing:
        return False
    return has_parts(scene) and numbers_in_a_step(scene.run) <= MOST_NUMBERS


def has_parts(scene: Scene) -> bool:
    return has_search(scene) or uses_curvature(scene) or has_velocity(scene)


def update_on_show(scene: Scene) -> Update | None:
    """The one about to be made, if its parts are drawn. At the end of a run there is none."""
    is_ahead = scene.update is not None and scene.update.step == scene.step
    return scene.update if is_ahead and shows_parts(scene) else None


def searched_update(scene: Scene) -> Update | None:
    """The one at the playhead or, once the run is at rest, the last whose search is more than rounding."""
    if scene.update is None or scene.update.step <= _last_clear_step(scene.run):
        return scene.update
    return update_at(scene.run, _last_clear_step(scene.run))


@session_cached(1)
def _last_clear_step(run: Run) -> int:
    return (moving_steps(run, 1e-6) or run.steps) - 1


def true_quadratic(update: Update) -> LocalQuadratic | None:
    with np.errstate(all="ignore"):
        return _model(update, update.loss.hessian(update.before))


def estimated_quadratic(update: Update) -> LocalQuadratic | None:
    """BFGS's."""
    if update.run.settings.optimizer != "bfgs" or update.ray is None:
        return None
    hessian = assumed_hessian(update.run, update.step, update.ray)
    return None if hessian is None else _model(update, update.run.objective.sign * hessian)


def _model(update: Update, hessian: Array) -> LocalQuadratic | None:
    """None where it has no single centre."""
    diagonal = np.sqrt(np.abs(hessian.diagonal()))
    units = np.where(diagonal > 0, diagonal, 1)
    balanced = hessian / np.outer(units, units)  # so that the parameters' units do not matter
    if not (np.isfinite(balanced).all() and np.isfinite(update.gradient).all()):
        return None
    curvatures = np.linalg.eigvalsh(balanced)
    if np.abs(curvatures).min() <= 1e-14 * np.abs(curvatures).max():
        return None
    kind: Kind = "saddle"
    if curvatures[0] > 0:
        kind = "minimum"
    elif curvatures[-1] < 0:
        kind = "maximum"
    centre = update.before - np.linalg.solve(balanced, update.gradient / units) / units
    value = float(update.loss.value(update.before))
    return LocalQuadratic(update.before, value, update.gradient, hessian, centre, kind)


def leg_label(name: str, scene: Scene) -> str:
    pull = notation.spelt("−η·g" if scene.objective.sign > 0 else "η·g")
    return {"velocity": _("velocity"), "gradient's part": pull, "look-ahead": _("look-ahead")}[name]


def legs(update: Update) -> list[Leg]:
    """A step with momentum, as arrows from tip to tail.

    Nesterov's path, as PyTorch keeps it, is that of the look-ahead points. So the velocity has
    already carried it to where the gradient is taken, and the step ends with the next look-ahead.
    """
    run, before, after = update.run, update.before, update.after
    coasting = -run.settings.momentum * run.state(update.step)[1]
    if run.settings.optimizer == "momentum":
        carried = before + update.rate * coasting
        return [Leg("velocity", before, carried), Leg("gradient's part", carried, after)]
    last_rate = float(run.experiment.rates(max(update.step - 1, 0)))
    corrected = before - update.rate * run.objective.sign * update.gradient
    return [
        Leg("velocity", before - last_rate * coasting, before),
        Leg("gradient's part", before, corrected),
        Leg("look-ahead", corrected, after),
    ]
