"""The optimum of a linear model whose loss is not quadratic, by SciPy.

Importing this takes over half a second, so it is imported late and never on the GUI thread.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.declaring import RowLoss
from gdviz.engine.objectives.rows import Penalty, Rows

MOST_PROGRAMMED = 5000  # rows in one linear program


class Solution(NamedTuple):
    theta: Array
    is_isolated: bool = True  # or other points beside it are just as good


def solve(loss: Rows, start: Array) -> Solution | None:
    """None where the loss falls for ever, as it does for separable classes."""
    with np.errstate(all="ignore"):
        if loss.row_loss.has_kink:
            return _least_absolute(loss, start)
        has_l1 = loss.penalty and loss.penalty.l1.any()
        theta = _with_l1(loss, start) if has_l1 else _smooth(loss, start)
        is_sure = loss.row_loss.is_for_classes and np.abs(loss.scores(theta)).max() > 12
        return None if is_sure and _is_separable(loss, theta) else Solution(theta)


def _round_axes(loss: Rows) -> Array:
    """Columns along which the loss is about a round bowl. Flat directions are left out."""
    gram = loss.weight * loss.x.T @ loss.x
    gram += np.diag(loss.penalty.l2) if loss.penalty else 0
    sizes = np.sqrt(np.diag(gram))
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = values > 1e-15 * len(values)
    return vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]


def _smooth(loss: Rows, start: Array) -> Array:
    """A trust-region search, then a root of the gradient for the last digits."""
    axes = _round_axes(loss)
    errors = loss.row_loss.prediction(loss.scores(start)) - loss.y
    charge = loss.penalty.value(start) if loss.penalty else 0
    axes *= np.sqrt(loss.weight * errors @ errors + charge)  # about the distance to go
    unit = np.linalg.norm(loss.gradient(start) @ axes) + abs(float(loss.value(start)))
    if not (axes.any() and unit > 0):
        return start

    def value(u: Array) -> float:
        checkpoint()
        return float(loss.value(start + axes @ u)) / unit

    def gradient(u: Array) -> Array:
        return loss.gradient(start + axes @ u) @ axes / unit

    def hessian(u: Array) -> Array:
        return axes.T @ loss.hessian(start + axes @ u) @ axes / unit

    options = {"gtol": 1e-10, "maxiter": 200, "max_trust_radius": 1e9}
    origin = np.zeros(axes.shape[1])
    u = optimize.minimize(
        value, origin, jac=gradient, hess=hessian, method="trust-exact", options=options
    ).x
    root = optimize.root(gradient, u, jac=hessian, options={"maxfev": 4}).x
    is_closer = np.linalg.norm(gradient(root)) < np.linalg.norm(gradient(u))
    return start + axes @ (root if is_closer and value(root) <= value(u) + 1e-14 else u)


def _with_l1(loss: Rows, theta: Array) -> Array:
    """Solve the lasso on the loss's local quadratic, again and again."""
    assert loss.penalty
    l1 = loss.penalty.l1
    smooth = replace(loss, penalty=Penalty(loss.penalty.l2, 0 * l1))
    sizes = np.sqrt(loss.weight * (loss.x**2).sum(axis=0) + loss.penalty.l2)
    sizes[sizes == 0] = 1
    for _round in range(200):
        checkpoint()
        hessian = smooth.hessian(theta) / np.outer(sizes, sizes) + 1e-12 * np.eye(len(theta))
        pull = hessian @ (theta * sizes) - smooth.gradient(theta) / sizes
        move = _lasso(hessian, pull, l1 / sizes) / sizes - theta
        here = loss.value(theta)
        share = next(
            (s for s in 0.5 ** np.arange(60) if loss.value(theta + s * move) <= here * (1 + 1e-15)),
            0,
        )
        theta = theta + share * move
        if share * np.abs(move * sizes).max() <= 1e-11 * np.abs(theta * sizes).max():
            break
    return theta


def _lasso(hessian: Array, pull: Array, l1: Array) -> Array:
    """The least of ½·v·H·v − pull·v + l1·|v|, by its dual: least squares within a box."""
    root = linalg.solve_triangular(np.linalg.cholesky(hessian), np.eye(len(pull)), lower=True)
    penalised = l1 > 0
    columns, target = root[:, penalised] * l1[penalised], root @ pull
    unit = np.abs(columns).max()
    dual = optimize.lsq_linear(columns / unit, target / unit, (-1, 1), "bvls", 1e-15, max_iter=1000)
    signs, used = np.zeros(len(pull)), ~penalised
    signs[penalised] = dual.active_mask
    used |= signs != 0
    v = np.zeros(len(pull))
    v[used] = np.linalg.solve(hessian[np.ix_(used, used)], (pull - l1 * signs)[used])
    return v


@dataclass(frozen=True)
class _RoundedKink(RowLoss):
    """√(e² + radius²), which tends to absolute error."""

    radius: float

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        return np.hypot(z - y, self.radius)

    def slope(self, z: Array, y: Array) -> Array:
        return (z - y) / np.hypot(z - y, self.radius)

    def curvature(self, z: Array, y: Array) -> Array:
        return self.radius**2 / np.hypot(z - y, self.radius) ** 3


def _least_absolute(loss: Rows, start: Array) -> Solution:
    """An L1 penalty is the absolute error of one more row for each weight."""
    x, y, ridge = loss.x, loss.y, None
    if penalty := loss.penalty:
        x = np.vstack([x, np.diag(penalty.l1 / loss.weight)])
        y = np.append(y, np.zeros(len(start)))
        ridge = Penalty(penalty.l2, 0 * penalty.l1) if penalty.l2.any() else None
    plain = Rows(x, y, loss.row_loss, loss.weight, ridge)
    spread = float(plain.value(start)) / (loss.weight * len(y))
    if not spread:
        return Solution(start)
    if ridge is None and len(y) <= MOST_PROGRAMMED:
        theta, is_isolated = _linear_program(plain, start, spread)
    else:
        theta, is_isolated = start, True
        for radius in spread * 0.03 ** np.arange(7):
            theta = _smooth(replace(plain, row_loss=_RoundedKink(radius)), theta)
    if penalty:
        theta = np.where(
            (penalty.l1 > 0) & (np.abs(theta) * np.abs(x).max(axis=0) < 1e-8 * spread), 0, theta
        )
    return Solution(theta, is_isolated)


def _linear_program(loss: Rows, start: Array, spread: float) -> Solution:
    """By its dual, twice and slightly tilted: a level floor would give two different answers."""
    axes = _round_axes(loss)
    x, errors = loss.x @ axes, (loss.y - loss.x @ start) / spread
    tilt = 1e-5 * np.cos(np.arange(x.shape[1]))
    ends = []
    for side in (tilt, -tilt):
        dual = optimize.linprog(
            -errors, A_eq=x.T, b_eq=side, bounds=(-1, 1), options={"presolve": False}
        )
        ends.append(start - spread * axes @ dual.eqlin.marginals)
    values = loss.value(np.array(ends))
    is_level = np.ptp(values) <= 1e-12 * values.max()
    if is_level and np.abs(loss.x @ (ends[0] - ends[1])).max() > 1e-6 * spread:
        return Solution(np.mean(ends, axis=0), False)
    return Solution(ends[values.argmin()])


def _is_separable(loss: Rows, theta: Array) -> bool:
    """Whether some direction that no penalty resists helps a row and harms none."""
    free = (loss.penalty.l2 + loss.penalty.l1 == 0) if loss.penalty else np.full(len(theta), True)
    if not free.any():
        return False
    unpenalised = Rows(loss.x[:, free], loss.y, loss.row_loss, loss.weight)
    sides = 2 * loss.y - 1
    gains = sides[:, None] * (unpenalised.x @ _round_axes(unpenalised))
    hardest = np.argsort(sides * loss.scores(theta))[: MOST_PROGRAMMED // 5]
    for _round in range(20):  # rows join the program only when they prove to matter
        checkpoint()
        best = optimize.linprog(
            -gains.sum(axis=0), -gains[hardest], np.zeros(len(hardest)), bounds=(-1, 1)
        )
        if best.x is None or -best.fun < 1e-5:
            return False
        margins = gains @ best.x
        if margins.min() > -1e-9:
            return True
        hardest = np.union1d(hardest, np.argsort(margins)[:200])
    return False
