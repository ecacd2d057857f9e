"""Transforms: what happens to the gradient before a rule sees it.

Each wraps a batch's loss, and answers for it. Those that are switched on apply in the order of this
file, with ascent last. The engine, the check of a loop, the worked step and the exported scripts
all use this list.

After `loss`, each argument of a transform is named after a setting or after one of the step's own
inputs, which are listed in declarations.STEP_INPUTS. Parameters are on the last axis of theta,
which may hold several points.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdviz.engine.declarations import NOT_NEGATIVE, Constant, Transform, registering
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

TRANSFORMS: dict[str, Transform] = {}
transform = registering(TRANSFORMS, Transform)


class Wrapper:
    """A loss that passes on whatever it does not change to the loss inside it."""

    def __init__(self, loss: Any) -> None:
        self.loss = loss

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loss, name)

    def terms(self, theta: Array) -> dict[str, Any]:
        """For the worked step: the values of the words in its formula, besides g and constants."""
        return {}


@transform("gradient", choice="torch", measures_gradient=True, is_linear=True, name="autograd")
class Autograd(Wrapper):
    """Takes the gradient from PyTorch."""

    def gradient(self, theta: Array) -> Array:
        import torch

        point = torch.tensor(theta, requires_grad=True)
        return torch.autograd.grad(self.loss.in_torch(point, torch).sum(), point)[0].numpy()


@transform(
    "gradient",
    choice="finite-difference",
    measures_gradient=True,
    is_linear=True,
    name="difference",
)
class ForwardDifference(Wrapper):
    """Nudges each parameter by dx in turn, and divides the rise by the run."""

    def __init__(self, loss: Any, dx: float) -> None:
        self.loss, self.dx = loss, dx

    def gradient(self, theta: Array) -> Array:
        nudged = theta[..., None, :] + self.dx * np.eye(theta.shape[-1])
        return (self.loss.value(nudged) - self.loss.value(theta)[..., None]) / self.dx


@transform("svrg", "g + SVRG's correction", is_linear=True, name="svrg")
class VarianceReduced(Wrapper):
    """SVRG: tilts a batch's loss so that, at the snapshot, its gradient is that of all the rows."""

    def __init__(self, loss: Any, snapshot: Array, full_gradient: Array, share: float) -> None:
        self.loss, self.snapshot = loss, snapshot
        self.correction = share * full_gradient - loss.gradient(snapshot)

    def value(self, theta: Array) -> Array:
        return self.loss.value(theta) + (theta - self.snapshot) @ self.correction

    def gradient(self, theta: Array) -> Array:
        return self.loss.gradient(theta) + self.correction

    def terms(self, theta: Array) -> dict[str, Any]:
        return {N_("SVRG's correction"): self.correction}


@transform("hessian", choice="averaged", is_linear=True, name="averaged-hessian")
class AveragedHessian(Wrapper):
    """Gives a batch the curvature of all the rows, so that only its gradient is noisy."""

    def __init__(self, loss: Any, full_hessian: Callable[[Array], Array], share: float) -> None:
        self.loss, self.full_hessian, self.share = loss, full_hessian, share

    def hessian(self, theta: Array) -> Array:
        return self.share * self.full_hessian(theta)


@transform("optimizer", choice="newton", is_linear=True, name="curved-shifts")
class CurvedShifts(Wrapper):
    """Adds curvature along the shifts that change no prediction, so that the Hessian has an inverse.

    The gradient has no part along them, so the amount does not change Newton's step.
    """

    def __init__(self, loss: Any, free_shifts: Array) -> None:
        self.loss, self.shifts = loss, free_shifts

    def hessian(self, theta: Array) -> Array:
        hessian = self.loss.hessian(theta)
        # Each shift gets the mean curvature of its own parameters, whatever their units are.
        usual_curvatures = self.shifts**2 @ hessian.diagonal()
        return hessian + self.shifts.T * usual_curvatures @ self.shifts


GRADIENT_NOISE = Constant(
    "gradient_noise",
    "σ",
    N_("Gradient noise"),
    N_("The standard deviation of seeded noise on each gradient, as batches would add."),
    NOT_NEGATIVE,
    slider=(0, 5, "linear"),
)


@transform(GRADIENT_NOISE, "g + noise", scope="function", is_linear=True, name="noise")
class Noisy(Wrapper):
    """Adds Gaussian noise to the gradient."""

    def __init__(self, loss: Any, gradient_noise: float, normal: Array) -> None:
        self.loss, self.noise = loss, gradient_noise * normal

    def gradient(self, theta: Array) -> Array:
        return self.loss.gradient(theta) + self.noise

    def terms(self, theta: Array) -> dict[str, Any]:
        return {N_("noise"): self.noise}


CLIP = Constant(
    "clip",
    "C",
    N_("Gradient clipping"),
    N_(
        "A gradient that is longer than this is shortened to it, which tames steep slopes. 0 is off."
    ),
    NOT_NEGATIVE,
    slider=(0.01, 1000, "log"),
)


@transform(
    CLIP,
    "g·min(1, C/‖g‖)",
    is_first_order=True,
    hindrance=N_("the gradient is clipped to length {clip}, which holds the steps back."),
    name="clipping",
)
class Clipped(Wrapper):
    """Shortens the gradient to the length `clip`, if it is longer."""

    def __init__(self, loss: Any, clip: float) -> None:
        self.loss, self.clip = loss, clip

    def gradient(self, theta: Array) -> Array:
        g = self.loss.gradient(theta)
        length = np.hypot.reduce(g, axis=-1, keepdims=True, initial=0)  # squares could overflow
        return g * (self.clip / np.maximum(length, self.clip))

    def terms(self, theta: Array) -> dict[str, Any]:
        return {"‖g‖": np.hypot.reduce(self.loss.gradient(theta), initial=0)}


@transform("maximize", is_linear=True, is_ascent=True, name="ascent")
class Negated(Wrapper):
    """Turns descent into ascent: to climb a function is to descend its negative."""

    def value(self, theta: Array) -> Array:
        return -self.loss.value(theta)

    def gradient(self, theta: Array) -> Array:
        return -self.loss.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return -self.loss.hessian(theta)
