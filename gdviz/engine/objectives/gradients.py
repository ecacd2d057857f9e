"""Losses that get their gradient in another way, or turn it round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array


@dataclass(frozen=True, eq=False)
class _Altered:
    loss: Any

    def value(self, theta: Array) -> Array:
        return self.loss.value(theta)

    def hessian(self, theta: Array) -> Array:
        return self.loss.hessian(theta)


@dataclass(frozen=True, eq=False)
class ForwardDifference(_Altered):
    dx: float

    def gradient(self, theta: Array) -> Array:
        """Nudge each parameter by dx in turn, and divide the rise by the run."""
        nudged = theta[..., None, :] + self.dx * np.eye(theta.shape[-1])
        return (self.value(nudged) - self.value(theta)[..., None]) / self.dx


class Autograd(_Altered):
    def gradient(self, theta: Array) -> Array:
        import torch

        point = torch.tensor(theta, requires_grad=True)
        return torch.autograd.grad(self.loss.in_torch(point, torch).sum(), point)[0].numpy()


class Negated(_Altered):
    """To climb a function is to descend its negative."""

    def value(self, theta: Array) -> Array:
        return -self.loss.value(theta)

    def gradient(self, theta: Array) -> Array:
        return -self.loss.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return -self.loss.hessian(theta)


class GradientOnly(NamedTuple):
    """Enough of a loss to see what an elementwise rule does with a gradient."""

    gradient: Callable[[Array], Array]
