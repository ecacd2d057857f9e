"""Update rules, with PyTorch's formulas and default constants.

A rule takes the state, this batch's loss, the rate lr, the number t of this step counted from 1,
and then its own constants. It returns the next state. Above each rule is what it declares: the text
of its formula, and whatever else the window needs. declarations.Optimizer describes each entry.
"""

import numpy as np

from gdviz.engine.declarations import (
    BELOW_ONE,
    NOT_NEGATIVE,
    POSITIVE,
    Constant,
    Family,
    Optimizer,
    RuleValues,
    registering,
)
from gdviz.engine.descent import Loss, State
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

OPTIMIZERS: dict[str, Optimizer] = {}
rule = registering(OPTIMIZERS, Optimizer)

MOMENTUM = Constant(
    "momentum",
    "β",
    N_("Momentum"),
    N_("The share of its velocity that each step keeps."),
    BELOW_ONE,
    slider=(0, 0.99, "linear"),
    is_kept=True,
)
BETA1 = Constant(
    "beta1",
    "β₁",
    "β₁",
    N_("The share of its mean gradient that each step keeps."),
    BELOW_ONE,
    (0, 0.99, "linear"),
)
BETA2 = Constant(
    "beta2",
    "β₂",
    "β₂",
    N_("The share of its mean squared gradient that each step keeps."),
    BELOW_ONE,
    (0.5, 0.999, "linear"),
)
EPSILON = Constant(
    "epsilon",
    "ε",
    "ε",
    N_("A small number that keeps the rule from dividing by zero."),
    POSITIVE,
    (1e-12, 1, "log"),
)
WEIGHT_DECAY = Constant(
    "weight_decay",
    "λ",
    N_("Weight decay"),
    N_("Each step shrinks every parameter by this times the rate."),
    NOT_NEGATIVE,
    (1e-5, 1, "log"),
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
    N_("Proximal"),
    Family.PLAIN,
    "h ← g − λ₁·sign(θ); θ ← θ − η·h; θ ← sign(θ)·max(|θ| − η·λ₁, 0)",
    terms=lambda v: {"h": (h := v.g - v.l1 * np.sign(v.theta)), "θ": v.theta - v.lr * h},
    settles_l1=True,
)
def proximal(state: State, loss: Loss, lr: float, t: int) -> State:
    (theta,) = state
    smooth_gradient = loss.gradient(theta) - loss.l1 * np.sign(theta)
    theta = theta - lr * smooth_gradient
    return (np.sign(theta) * np.maximum(np.abs(theta) - lr * loss.l1, 0),)


@rule(
    "AdaGrad",
    Family.ADAPTIVE,
    "s ← s + g²; θ ← θ − η·g/(√s + ε)",
    memory=("s",),
    constants={EPSILON: 1e-10},
    torch="Adagrad(eps=epsilon)",
    is_classic=True,
    effective_rate=lambda v: v.lr / (np.sqrt(v.s) + v.epsilon),
)
def adagrad(state: State, loss: Loss, lr: float, t: int, epsilon: float) -> State:
    theta, s = state
    g = loss.gradient(theta)
    s = s + g * g
    return theta - lr * g / (np.sqrt(s) + epsilon), s


@rule(
    "RMSProp",
    Family.ADAPTIVE,
    "s ← β₂·s + (1 − β₂)·g²; θ ← θ − η·g/(√s + ε)",
    memory=("s",),
    constants={BETA2: 0.99, EPSILON: 1e-8},
    torch="RMSprop(alpha=beta2, eps=epsilon)",
    is_classic=True,
    effective_rate=lambda v: v.lr / (np.sqrt(v.s) + v.epsilon),
)
def rmsprop(state: State, loss: Loss, lr: float, t: int, beta2: float, epsilon: float) -> State:
    theta, s = state
    g = loss.gradient(theta)
    s = beta2 * s + (1 - beta2) * g * g
    return theta - lr * g / (np.sqrt(s) + epsilon), s


@rule(
    "Adadelta",
    Family.ADAPTIVE,
    "s ← β₂·s + (1 − β₂)·g²; d ← g·√((u + ε)/(s + ε)); u ← β₂·u + (1 − β₂)·d²; θ ← θ − η·d",
    memory=("s", "u"),
    constants={BETA2: 0.9, EPSILON: 1e-6},
    torch="Adadelta(rho=beta2, eps=epsilon)",
    usual_rate=1.0,
    terms=lambda v: {"d": v.g * np.sqrt((v.old_u + v.epsilon) / (v.s + v.epsilon))},
    effective_rate=lambda v: v.lr * np.sqrt((v.old_u + v.epsilon) / (v.s + v.epsilon)),
)
def adadelta(state: State, loss: Loss, lr: float, t: int, beta2: float, epsilon: float) -> State:
    theta, s, u = state
    g = loss.gradient(theta)
    s = beta2 * s + (1 - beta2) * g * g
    d = g * np.sqrt((u + epsilon) / (s + epsilon))
    return theta - lr * d, s, beta2 * u + (1 - beta2) * d * d


ADAM = (
    "m ← β₁·m + (1 − β₁)·g; s ← β₂·s + (1 − β₂)·g²; M ← m/(1 − β₁ᵗ); S ← s/(1 − β₂ᵗ); "
    "θ ← θ − η·M/(√S + ε)"
)


def adam_terms(v: RuleValues) -> dict[str, Array]:
    return {"M": v.m / (1 - v.beta1**v.t), "S": v.s / (1 - v.beta2**v.t)}


def adam_rate(v: RuleValues) -> Array:
    return v.lr / (np.sqrt(adam_terms(v)["S"]) + v.epsilon)


@rule(
    "Adam",
    Family.ADAPTIVE,
    ADAM,
    memory=("m", "s"),
    constants={BETA1: 0.9, BETA2: 0.999, EPSILON: 1e-8},
    torch="Adam(betas=(beta1, beta2), eps=epsilon)",
    is_classic=True,
    terms=adam_terms,
    effective_rate=adam_rate,
)
def adam(
    state: State, loss: Loss, lr: float, t: int, beta1: float, beta2: float, epsilon: float
) -> State:
    theta, m, s = state
    g = loss.gradient(theta)
    m = beta1 * m + (1 - beta1) * g
    s = beta2 * s + (1 - beta2) * g * g
    return theta - lr / (1 - beta1**t) * m / (np.sqrt(s / (1 - beta2**t)) + epsilon), m, s


@rule(
    "AdamW",
    Family.ADAPTIVE,
    f"θ ← (1 − η·λ)·θ; {ADAM}",
    memory=("m", "s"),
    constants={WEIGHT_DECAY: 0.01, BETA1: 0.9, BETA2: 0.999, EPSILON: 1e-8},
    torch="AdamW(betas=(beta1, beta2), eps=epsilon, weight_decay=decay)",
    terms=lambda v: adam_terms(v) | {"θ": (1 - v.lr * v.weight_decay) * v.theta},
    effective_rate=adam_rate,
)
def adamw(
    state: State,
    loss: Loss,
    lr: float,
    t: int,
    decay: float,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> State:
    moved, m, s = adam(state, loss, lr, t, beta1, beta2, epsilon)
    return moved - lr * decay * state[0], m, s
