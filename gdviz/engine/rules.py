"""Update rules and rate schedules, with PyTorch's formulas and default constants.

A rule takes the state (the parameters theta, then whatever it remembers), the gradient g, the
rate lr, the number t of this update counted from 1, and the momentum beta. It returns the next
state. Every operation is elementwise, so one call can step many runs side by side.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.i18n import N_

State = tuple[Array, ...]
Rate = float | Array


def sgd(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    (theta,) = state
    return (theta - lr * g,)


def momentum(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    theta, v = state
    v = beta * v + g
    return theta - lr * v, v


def nesterov(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    theta, v = state
    v = beta * v + g
    return theta - lr * (g + beta * v), v


def adagrad(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    theta, s = state
    s = s + g * g
    return theta - lr * g / (np.sqrt(s) + 1e-10), s


def rmsprop(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    theta, s = state
    s = 0.99 * s + 0.01 * g * g
    return theta - lr * g / (np.sqrt(s) + 1e-8), s


def adam(state: State, g: Array, lr: Rate, t: int, beta: float) -> State:
    theta, m, s = state
    m = 0.9 * m + 0.1 * g
    s = 0.999 * s + 0.001 * g * g
    return theta - lr / (1 - 0.9**t) * m / (np.sqrt(s / (1 - 0.999**t)) + 1e-8), m, s


@dataclass(frozen=True)
class Optimizer:
    label: str
    update: Callable[[State, Array, Rate, int, float], State]
    memory: tuple[str, ...]  # the symbols of what it remembers, each starting at zero
    affine: bool  # the next state is linear in the state and the gradient
    formulas: tuple[str, ...]  # the rule as the step panel writes it
    torch: str  # the same rule in torch.optim

    def start(self, theta: Array) -> State:
        return (theta, *(np.zeros_like(theta) for _symbol in self.memory))


OPTIMIZERS = {
    "sgd": Optimizer(
        N_("Plain descent"), sgd, (), True, ("{θ} ← {θ} − {η}·{g}",), "SGD([theta], lr"
    ),
    "momentum": Optimizer(
        N_("Momentum"),
        momentum,
        ("v",),
        True,
        ("{v} ← {β}·{v} + {g}", "{θ} ← {θ} − {η}·{v}"),
        "SGD([theta], lr, momentum=beta",
    ),
    "nesterov": Optimizer(
        "Nesterov",
        nesterov,
        ("v",),
        True,
        ("{v} ← {β}·{v} + {g}", "{θ} ← {θ} − {η}·({g} + {β}·{v})"),
        "SGD([theta], lr, momentum=beta, nesterov=beta > 0",
    ),
    "adagrad": Optimizer(
        "AdaGrad",
        adagrad,
        ("s",),
        False,
        ("{s} ← {s} + {g}²", "{θ} ← {θ} − {η}·{g}/(√{s} + 1e-10)"),
        "Adagrad([theta], lr",
    ),
    "rmsprop": Optimizer(
        "RMSProp",
        rmsprop,
        ("s",),
        False,
        ("{s} ← 0.99·{s} + 0.01·{g}²", "{θ} ← {θ} − {η}·{g}/(√{s} + 1e-8)"),
        "RMSprop([theta], lr",
    ),
    "adam": Optimizer(
        "Adam",
        adam,
        ("m", "s"),
        False,
        (
            "{m} ← 0.9·{m} + 0.1·{g}",
            "{s} ← 0.999·{s} + 0.001·{g}²",
            "{M} ← {m}/(1 − 0.9{t})",
            "{S} ← {s}/(1 − 0.999{t})",
            "{θ} ← {θ} − {η}·{M}/(√{S} + 1e-8)",
        ),
        "Adam([theta], lr",
    ),
}


def constant(lr: Rate, decay: float, t: Array) -> Array:
    return lr + 0 * t


def inverse(lr: Rate, decay: float, t: Array) -> Array:
    return lr / (1 + decay * t)


def exponential(lr: Rate, decay: float, t: Array) -> Array:
    return lr * np.exp(-decay * t)


@dataclass(frozen=True)
class Schedule:
    label: str
    rate: Callable[[Rate, float, Array], Array]  # t counts updates from 0
    formula: str = ""


SCHEDULES = {
    "constant": Schedule(N_("Constant"), constant),
    "inverse": Schedule(N_("Inverse decay"), inverse, "{lr}/(1 + {decay}·{t})"),
    "exponential": Schedule(N_("Exponential decay"), exponential, "{lr}·exp(−{decay}·{t})"),
}
