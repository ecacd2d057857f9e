"""Rules that aim their steps by the curvature. Most leave the step's length to a line search."""

import numpy as np

from gdviz.engine.declarations import Family, Optimizer, Search, registering
from gdviz.engine.descent import Loss, State, Stuck
from gdviz.engine.numerics import Array
from gdviz.i18n import N_

CURVATURE_RULES: dict[str, Optimizer] = {}
rule = registering(CURVATURE_RULES, Optimizer)


def steepest(state: State, loss: Loss, lr: float, t: int, search: Search) -> State:
    """Steepest descent: search along the negative gradient."""
    (theta,) = state
    g = loss.gradient(theta)
    length, d = search(loss, theta, g, -g, lr)
    return (theta + length * d,)


# What plain descent becomes with a line search.
STEEPEST = Optimizer(
    steepest, N_("Plain descent"), Family.CURVATURE, "d ← −g", usual_rate=1.0, search="none"
)


@rule(
    N_("Newton"), Family.CURVATURE, "d ← −H⁻¹·g", usual_rate=1.0, search="none", uses_hessian=True
)
def newton(state: State, loss: Loss, lr: float, t: int, search: Search) -> State:
    """Step to the centre of the quadratic that has the loss's gradient and Hessian."""
    (theta,) = state
    g = loss.gradient(theta)
    length, d = search(loss, theta, g, -inverse(loss.hessian(theta)) @ g, lr)
    return (theta + length * d,)


def inverse(hessian: Array) -> Array:
    """The inverse of a Hessian. The run is stuck if it is singular, or is so but for rounding."""
    try:
        inverted = np.linalg.inv(hessian)
    except np.linalg.LinAlgError:
        raise Stuck("singular") from None
    condition = abs(inverted.diagonal() @ hessian.diagonal())  # a condition number, free of units
    if not condition < 1e14:
        raise Stuck("singular")
    return inverted


@rule(
    N_("Conjugate gradient"),
    Family.CURVATURE,
    "β ← max(0, g·(g − p)/(p·p)); d ← −g + β·d; p ← g",
    memory=("p", "d"),
    usual_rate=1.0,
    search="exact",
    terms=lambda v: {"β": polak_ribiere(v.g, v.old_p)},
)
def conjugate_gradient(state: State, loss: Loss, lr: float, t: int, search: Search) -> State:
    """Mix the last direction into the new one, so that a step does not undo the one before."""
    theta, previous_g, d = state
    g = loss.gradient(theta)
    length, d = search(loss, theta, g, -g + polak_ribiere(g, previous_g) * d, lr)
    return theta + length * d, g, d


def polak_ribiere(g: Array, previous_g: Array) -> float:
    """The share β of the last direction to keep, by Polak and Ribière's formula, and never below 0."""
    before = previous_g @ previous_g
    return max(0.0, g @ (g - previous_g) / before) if before else 0.0


def identity(theta: Array) -> State:
    """BFGS's first estimate of the inverse Hessian."""
    return (np.eye(len(theta)),)


@rule(
    "BFGS",
    Family.CURVATURE,
    "d ← −B·g; B ← (I − s·yᵀ/sᵀy)·B·(I − y·sᵀ/sᵀy) + s·sᵀ/sᵀy",
    memory=("B",),
    first_memory=identity,
    usual_rate=1.0,
    search="backtracking",
)
def bfgs(state: State, loss: Loss, lr: float, t: int, search: Search) -> State:
    """Take Newton's step with b, an estimate of the inverse Hessian from how the gradient has changed."""
    theta, b = state
    g = loss.gradient(theta)
    length, d = search(loss, theta, g, -b @ g, lr)
    s = length * d
    y = loss.gradient(theta + s) - g
    if (curving := s @ y) > 1e-300:  # otherwise the loss did not curve upwards
        left = np.eye(len(s)) - s[:, None] * y / curving
        b = left @ b @ left.T + s[:, None] * s / curving
    return theta + s, b


@rule(
    N_("Coordinate descent"),
    Family.CURVATURE,
    "h ← g − λ₁·sign(θ); θ ← θ − η·h/H; θ ← sign(θ)·max(|θ| − η·λ₁/H, 0)",
    usual_rate=1.0,
    settles_l1=True,
    moves_one=True,
    uses_hessian=True,
    terms=lambda v: {"h": (h := v.g - v.l1 * np.sign(v.theta)), "θ": v.theta - v.lr * h / v.H},
)
def coordinate(state: State, loss: Loss, lr: float, t: int) -> State:
    """Take Newton's step along one parameter, and then shrink it by any L1 penalty."""
    theta = state[0].copy()
    j = (t - 1) % len(theta)
    l1 = np.broadcast_to(loss.l1, theta.shape)[j]
    smooth_slope = loss.gradient(theta)[j] - l1 * np.sign(theta[j])
    curvature = loss.hessian(theta)[j, j]
    if curvature:
        moved = theta[j] - lr * smooth_slope / curvature
        theta[j] = np.sign(moved) * max(abs(moved) - lr * l1 / curvature, 0) + 0.0  # never −0
    elif smooth_slope:
        raise Stuck("singular")
    elif l1:  # only the penalty feels this parameter
        theta[j] = 0
    return (theta,)
