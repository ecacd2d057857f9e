"""Losses that get their gradient or their Hessian in another way, or turn them round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdviz.engine.arrays import Array


@dataclass(frozen=True, eq=False)
class _Altered:
    loss: Any

    @property
    def l1(self) -> Array | float:
        return self.loss.l1

    def value(self, theta: Array) -> Array:
        return self.loss.value(theta)

    def gradient(self, theta: Array) -> Array:
        return self.loss.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self.loss.hessian(theta)


@dataclass(frozen=True, eq=False)
class AveragedHessian(_Altered):
    """A batch's loss with the curvature of all the rows, so that only its gradient is noisy."""

    fit: Any
    share: float  # the size of the batch's loss beside that of all the rows

    def hessian(self, theta: Array) -> Array:
        return self.share * self.fit.averaged_hessian(theta)


@dataclass(frozen=True, eq=False)
class ForwardDifference(_Altered):
    dx: float

    def gradient(self, theta: Array) -> Array:
        """Nudge each parameter by dx in turn, and divide the rise by the run."""
        nudged = theta[..., None, :] + self.dx * np.eye(theta.shape[-1])
        return (self.value(nudged) - self.value(theta)[..., None]) / self.dx


@dataclass(frozen=True, eq=False)
class Corrected(_Altered):
    """A batch's loss under SVRG: tilted so that, at the snapshot, its gradient is that of all rows."""

    snapshot: Array
    correction: Array

    def value(self, theta: Array) -> Array:
        return self.loss.value(theta) + (theta - self.snapshot) @ self.correction

    def gradient(self, theta: Array) -> Array:
        return self.loss.gradient(theta) + self.correction


class Autograd(_Altered):
    def gradient(self, theta: Array) -> Array:
        import torch

        point = torch.tensor(theta, requires_grad=True)
        return torch.autograd.grad(self.loss.in_torch(point, torch).sum(), point)[0].numpy()


@dataclass(frozen=True, eq=False)
class Noisy(_Altered):
    noise: Array

    def gradient(self, theta: Array) -> Array:
        return self.loss.gradient(theta) + self.noise


def standard_noise(seed: int, size: int, first: int, end: int) -> Array:
    """A row for each of these updates. Each block of them has its own stream, so any can be had at once."""
    blocks = range(first // 256, (end + 255) // 256)
    draws = [
        np.random.RandomState([seed, 4, block]).standard_normal((256, size)) for block in blocks
    ]
    return np.concatenate(draws)[first % 256 :][: end - first]


@dataclass
class Tally:
    count: int = 0


@dataclass(frozen=True, eq=False)
class Counted(_Altered):
    """A loss that counts the times that its value is asked for, as a line search does in a trial."""

    trials: Tally

    def value(self, theta: Array) -> Array:
        self.trials.count += 1
        return self.loss.value(theta)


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
    l1: float = 0.0
