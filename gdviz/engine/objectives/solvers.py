"""The optimum of a linear model whose loss is not quadratic, by SciPy.

Importing this takes over half a second, so it is imported late and never on the GUI thread.

The Hessian is never formed, so columns that are all but parallel keep their digits.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from gdviz.engine.data.features import column_sizes, triangle
from gdviz.engine.declarations import RowLoss
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Penalty, Rows
from gdviz.progress import checkpoint

LEAST_CURVATURE = 1e-12  # of a row, as a share of the largest


def solve_by_reweighting(loss: Rows, theta: Array) -> Array:
    l1, here = loss.l1 * np.ones(len(theta)), loss.value(theta)
    for _round in range(200):
        checkpoint()
        columns, errors = _local_squares(loss, theta)
        if not (np.isfinite(columns).all() and np.isfinite(errors).all()):
            break
        sizes = column_sizes(columns)
        target = _lasso(columns / sizes, errors, theta * sizes, l1 / sizes) / sizes
        for share in 0.5 ** np.arange(60):
            trial = target + (1 - share) * (theta - target)
            if (there := loss.value(trial)) <= here * (1 + 1e-15):
                break
        else:
            break
        theta, fall, here = trial, here - there, there
        if fall <= 1e-14 * here:
            break
    return theta


def _local_squares(loss: Rows, theta: Array) -> tuple[Array, Array]:
    """A and e, for which ½‖A·d + e‖² has the slope and curvature of all but the L1 term."""
    scores = loss.scores(theta)
    curvatures = loss.row_loss.curvature(scores, loss.y)
    curvatures = np.maximum(curvatures, LEAST_CURVATURE * (curvatures.max() or 1))
    roots = np.sqrt(loss.weight * curvatures)
    errors = roots * loss.row_loss.slope(scores, loss.y) / curvatures

    def block(part: slice) -> Array:
        return np.column_stack([roots[part, None] * loss.x[part], errors[part]])

    r = triangle(block, len(scores), len(theta) + 1)[:-1]
    ridge = np.sqrt(loss.penalty.l2) if loss.penalty else np.zeros(len(theta))
    return np.vstack([r[:, :-1], np.diag(ridge)]), np.append(r[:, -1], ridge * theta)


def _lasso(columns: Array, errors: Array, start: Array, l1: Array) -> Array:
    """The least of ½‖columns·(v − start) + errors‖² + l1·|v|, freeing one zero at a time."""

    def residuals(v: Array) -> Array:
        return columns @ (v - start) + errors

    def settled(v: Array, signs: Array) -> Array:
        """The least with these signs. A weight that reaches zero on the way stays there."""
        while (used := (signs != 0) | (l1 == 0)).any():
            u, singular, vt = np.linalg.svd(columns[:, used], full_matrices=False)
            is_known = singular > 1e-15
            singular = np.maximum(singular, 1e-15)
            pull = is_known * (u.T @ residuals(v)) + vt @ (l1 * signs)[used] / singular
            move = np.zeros(len(v))
            move[used] = -(pull / singular) @ vt
            shares = np.where((l1 > 0) & (move * signs < 0), -v / move, np.inf)
            if not shares.min() < 1:
                return v + move
            v = v + shares.min() * move
            v[shares.argmin()] = signs[shares.argmin()] = 0
        return v

    def gain(old: Array, new: Array) -> float:
        change = columns @ (new - old)
        return float(l1 @ (np.abs(old) - np.abs(new)) - change @ (residuals(old) + change / 2))

    v = settled(start, np.sign(start))
    for _freed in range(20 * len(v)):
        slopes = residuals(v) @ columns
        rounding = 1e-15 * (np.abs(v).sum() + np.abs(start).sum())
        pulls = np.where((v == 0) & (l1 > 0), np.array([-slopes, slopes]) - l1 + rounding, 0)
        for choice in np.argsort(-pulls, axis=None)[: (pulls > 0).sum()]:
            side, index = divmod(choice, len(v))
            signs = np.sign(v)
            signs[index] = (1, -1)[side]
            better = settled(v, signs)
            if better[index] and gain(v, better) > 0:
                v = better
                break
        else:
            break
    return v


MOST_PROGRAMMED = 5000  # rows in one linear program
SAMPLED = 20_000  # rows, whose optimum is the start for many more


class Solution(NamedTuple):
    theta: Array
    is_isolated: bool = True  # or other points beside it are just as good


def solve(loss: Rows, start: Array) -> Solution | None:
    """None where the loss falls for ever, as it does for separable classes."""
    with np.errstate(all="ignore"):
        is_long = len(loss.y) > 2 * SAMPLED
        rough = solve(_sample(loss), start) if is_long else None
        if loss.row_loss.has_kink():
            return _near_the_fit(loss, rough.theta) if rough else _piecewise_linear(loss, start)
        theta = rough.theta if rough else start
        if not (rough or np.any(loss.l1)):
            theta = _smooth(loss, theta)
        if rough or loss.penalty:  # under a penalty the columns are not whitened
            theta = solve_by_reweighting(loss, theta)
        is_sure = loss.row_loss.is_for_classes and np.abs(loss.scores(theta)).max() > 12
        return None if is_sure and _is_separable(loss, theta) else Solution(theta)


def _sample(loss: Rows) -> Rows:
    rows = np.random.RandomState(0).randint(len(loss.y), size=SAMPLED)
    weight = loss.weight * len(loss.y) / SAMPLED
    return replace(loss, x=loss.x[rows], y=loss.y[rows], weight=weight)


def _round_axes(loss: Rows, flat: float = 1e-14) -> Array:
    """Columns along which the loss is about a round bowl. Flat directions are left out."""
    root = np.sqrt(loss.weight) * triangle(loss.x.__getitem__, *loss.x.shape)
    if loss.penalty:
        root = np.vstack([root, np.diag(np.sqrt(loss.penalty.l2))])
    sizes = column_sizes(root)
    _u, singular, directions = np.linalg.svd(root / sizes, full_matrices=False)
    kept = singular > flat
    return directions[kept].T / singular[kept] / sizes[:, None]


def _smooth(loss: Rows, start: Array) -> Array:
    """A trust-region search, then a root of the gradient for the last digits."""
    axes = _round_axes(loss, flat=1e-7)  # a Hessian has only half the digits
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


@dataclass(frozen=True)
class _Kink(RowLoss):
    """Each row's own piecewise-linear loss, size·|e| + tilt·e, with its kink rounded off.

    |e| becomes √(e² + radius²), which tends to it as the radius shrinks.
    """

    size: Array
    tilt: Array
    radius: float = 0.0

    def value(self, z: Array, y: Array, xp: Any) -> Array:
        return self.size * np.hypot(z - y, self.radius) + self.tilt * (z - y)

    def slope(self, z: Array, y: Array) -> Array:
        return self.size * (z - y) / np.hypot(z - y, self.radius) + self.tilt

    def curvature(self, z: Array, y: Array) -> Array:
        return self.size * self.radius**2 / np.hypot(z - y, self.radius) ** 3

    def best_constant(self, y: Array) -> float:
        raise NotImplementedError


def _near_the_fit(loss: Rows, rough: Array) -> Solution:
    """Rows that stay on one side of the fit have the loss of their sum, which is a single row."""
    errors = loss.scores(rough) - loss.y
    is_near = np.abs(errors) <= np.quantile(np.abs(errors), 0.05)
    while True:
        sides = np.array([(errors > 0) & ~is_near, (errors < 0) & ~is_near])
        x = np.vstack([loss.x[is_near], sides @ loss.x])
        y = np.append(loss.y[is_near], sides @ loss.y)
        found = _piecewise_linear(replace(loss, x=x, y=y), rough)
        has_crossed = ((loss.scores(found.theta) - loss.y) * errors < 0) & ~is_near
        if not has_crossed.any():
            return found
        is_near |= np.abs(errors) <= np.quantile(np.abs(errors), min(2 * is_near.mean(), 1))


def _piecewise_linear(loss: Rows, start: Array) -> Solution:
    """The optimum of a piecewise-linear loss. An L1 penalty is one more row for each weight."""
    x, y, ridge = loss.x, loss.y, None
    below, above = loss.row_loss.slope(np.array([-1.0, 1.0]), np.zeros(2))
    size, tilt = np.full(len(y), (above - below) / 2), np.full(len(y), (above + below) / 2)
    if penalty := loss.penalty:
        size, tilt = np.append(size, np.ones(len(start))), np.append(tilt, np.zeros(len(start)))
        x = np.vstack([x, np.diag(penalty.l1 / loss.weight)])
        y = np.append(y, np.zeros(len(start)))
        ridge = Penalty(penalty.l2, 0 * penalty.l1) if penalty.l2.any() else None
    kink = _Kink(size, tilt)
    plain = Rows(x, y, kink, loss.weight, ridge)
    spread = float(plain.value(start)) / (loss.weight * len(y))
    if not spread:
        return Solution(start)
    rounding = 1e-13 * loss.weight * np.abs(y).sum()
    if ridge is None and len(y) <= MOST_PROGRAMMED:
        theta, is_isolated = _linear_program(plain, kink, start, spread)
    else:
        theta, is_isolated = start, True
        for radius in spread * 0.03 ** np.arange(7):
            theta = solve_by_reweighting(
                replace(plain, row_loss=replace(kink, radius=radius)), theta
            )
    if plain.value(theta) < plain.value(start) / 100:  # the digits were counted from a poor start
        return _piecewise_linear(loss, theta) if plain.value(theta) > rounding else Solution(theta)
    if ridge is not None:  # the weights are then unique, but the bias may lie between two rows
        nudges = 1e-6 * spread * np.eye(len(theta))[ridge.l2 == 0]
        rises = plain.value(np.vstack([theta + nudges, theta - nudges])) - plain.value(theta)
        is_isolated = not (np.abs(rises) < 1e-3 * 1e-6 * spread * loss.weight).any()
    if penalty:
        is_dust = (penalty.l1 > 0) & (np.abs(theta) * np.abs(x).mean(axis=0) < 1e-8 * spread)
        theta = np.where(is_dust, 0, theta)
    return Solution(theta, is_isolated)


def _linear_program(loss: Rows, kink: _Kink, start: Array, spread: float) -> Solution:
    """By its dual, twice and nudged each way: a level floor would give two different answers."""
    axes = _round_axes(loss)
    x, errors = loss.x @ axes, (loss.y - loss.x @ start) / spread
    nudge = 1e-5 * np.cos(np.arange(x.shape[1]))
    # A row's dual variable is minus a slope of its loss, so it lies between the two.
    bounds = np.column_stack([-kink.tilt - kink.size, -kink.tilt + kink.size])
    ends = []
    for side in (nudge, -nudge):
        dual = optimize.linprog(
            -errors, A_eq=x.T, b_eq=side, bounds=bounds, options={"presolve": False}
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
