"""Update rules, with PyTorch's formulas and default constants.

A rule takes the state, this batch's loss, the rate lr, the number t of this step counted from 1,
and then its own constants. It returns the next state.
"""

import numpy as np

from gdviz.engine.declaring import BELOW_ONE, Constant, Family, Optimizer, listing
from gdviz.engine.descent import Loss, State
from gdviz.i18n import N_

OPTIMIZERS: dict[str, Optimizer] = {}
rule = listing(OPTIMIZERS, Optimizer)

MOMENTUM = Constant(
    "momentum",
    "β",
    N_("Momentum"),
    N_("The share of its velocity that each step keeps."),
    BELOW_ONE,
    slider=(0, 0.99, "linear"),
)


@rule(N_("Plain descent"), Family.PLAIN, "θ ← θ − η·g", torch="SGD()", is_classic=True)
def sgd(state: State, loss: Loss, lr: float, t: int) -> State:
    (theta,) = state
    return (theta - lr * loss.gradient(theta),)


@rule(
    N_("Momentum"),
    Family.PLAIN,
    "v ← β·v + g; θ ← θ − η·v",
    memory=("v",),
    constants={MOMENTUM: 0.9},
    torch="SGD(momentum=beta)",
    is_classic=True,
)
def momentum(state: State, loss: Loss, lr: float, t: int, beta: float) -> State:
    theta, v = state
    v = beta * v + loss.gradient(theta)
    return theta - lr * v, v


@rule(
    "Nesterov",
    Family.PLAIN,
    "v ← β·v + g; θ ← θ − η·(g + β·v)",
    memory=("v",),
    constants={MOMENTUM: 0.9},
    torch="SGD(momentum=beta, nesterov=beta > 0)",
    is_classic=True,
)
def nesterov(state: State, loss: Loss, lr: float, t: int, beta: float) -> State:
    theta, v = state
    g = loss.gradient(theta)
    v = beta * v + g
    return theta - lr * (g + beta * v), v


@rule(
    "AdaGrad",
    Family.ADAPTIVE,
    "s ← s + g²; θ ← θ − η·g/(√s + 1e-10)",
    memory=("s",),
    torch="Adagrad()",
    is_classic=True,
)
def adagrad(state: State, loss: Loss, lr: float, t: int) -> State:
    theta, s = state
    g = loss.gradient(theta)
    s = s + g * g
    return theta - lr * g / (np.sqrt(s) + 1e-10), s


@rule(
    "RMSProp",
    Family.ADAPTIVE,
    "s ← 0.99·s + 0.01·g²; θ ← θ − η·g/(√s + 1e-8)",
    memory=("s",),
    torch="RMSprop()",
    is_classic=True,
)
def rmsprop(state: State, loss: Loss, lr: float, t: int) -> State:
    theta, s = state
    g = loss.gradient(theta)
    s = 0.99 * s + 0.01 * g * g
    return theta - lr * g / (np.sqrt(s) + 1e-8), s


@rule(
    "Adam",
    Family.ADAPTIVE,
    "m ← 0.9·m + 0.1·g; s ← 0.999·s + 0.001·g²; M ← m/(1 − 0.9ᵗ); S ← s/(1 − 0.999ᵗ); "
    "θ ← θ − η·M/(√S + 1e-8)",
    memory=("m", "s"),
    torch="Adam()",
    is_classic=True,
)
def adam(state: State, loss: Loss, lr: float, t: int) -> State:
    theta, m, s = state
    g = loss.gradient(theta)
    m = 0.9 * m + 0.1 * g
    s = 0.999 * s + 0.001 * g * g
    return theta - lr / (1 - 0.9**t) * m / (np.sqrt(s / (1 - 0.999**t)) + 1e-8), m, s
