"""Finds the optimum of a linear model whose loss is not quadratic, with SciPy.

`solve` picks the method: a trust-region search for a smooth loss, reweighted least squares under a
penalty or for many rows, and a linear program for a piecewise-linear loss.

Importing this takes over half a second, so it is imported late and never on the GUI thread.

Reweighting never forms the Hessian, so columns that are all but parallel keep their digits.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from gdviz.engine.data.features import column_sizes, qr_r_factor
from gdviz.engine.declarations import RowLoss
from gdviz.engine.numerics import Array
from gdviz.engine.objectives.rows import Penalty, Rows
from gdviz.progress import checkpoint

MOST_LP_ROWS = 5000  # the most rows in one linear program
SAMPLED_ROWS = 20_000  # rows in the sample whose optimum is the start for a much longer table
MOST_REWEIGHTINGS = 200  # rounds of `solve_by_reweighting`
MOST_HALVINGS = 60  # of a step that does not lower the loss
ROUNDING = 1e-15  # a relative difference or a singular value this small is only rounding
CONVERGED = 1e-14  # a relative change in the loss this small counts as none
FLAT = 1e-14  # a direction with a smaller singular value, on unit columns, counts as flat
FLAT_IN_A_HESSIAN = 1e-7  # the same for a Hessian, which has only half the digits
CONFIDENT_SCORE = 12  # log-odds beyond this prompt a check for separable classes
NEAR_SHARE = 0.05  # the share of the rows, nearest to a rough fit, that are kept separate at first
# A rounded kink's radius starts at the mean row loss, and shrinks by this factor in each round.
SMOOTHING_RATIO = 0.03
SMOOTHING_ROUNDS = 7  # how many radii are tried
POOR_START = 100  # if the loss falls by this factor, it is solved again from the result
PERFECT_FIT = 1e-13  # errors below this share of the sizes of y are only rounding
PROBE = 1e-6  # a move of this share of the mean row loss tells whether two fits differ
LEVEL_SLOPE = 1e-3  # a slope below this share of one row's weight counts as level
# An L1-penalised weight is set to zero if its effect is below this share of the mean row loss.
NEGLIGIBLE_WEIGHT = 1e-8
LP_TILT = 1e-5  # how far the linear program is tilted each way, to reveal a flat optimum
LP_TIE = 1e-12  # its two answers tie if their losses differ by a smaller share
LEAST_TOTAL_MARGIN = 1e-5  # a separating direction must add this much to the margins in all
MARGIN_ROUNDING = 1e-9  # and may take no more than this from any one row's


def solve_by_reweighting(loss: Rows, theta: Array) -> Array:
    """Minimise the loss from theta, by iteratively reweighted least squares.

    Each round solves a quadratic approximation with the exact L1 penalty, and halves the step
    towards that solution until the loss does not rise.
    """
    l1, here = loss.l1 * np.ones(len(theta)), loss.value(theta)
    for _round in range(MOST_REWEIGHTINGS):
        checkpoint()
        columns, errors = loss.local_squares(theta)
        if not (np.isfinite(columns).all() and np.isfinite(errors).all()):
            break
        # Rounding could send a step any distance along a free shift, so an equation fixes each at 0.
        held = loss.free_shifts * (np.abs(loss.free_shifts) @ column_sizes(columns))[:, None]
        columns, errors = np.vstack([columns, held]), np.append(errors, np.zeros(len(held)))
        sizes = column_sizes(columns)
        target = _lasso(columns / sizes, errors, theta * sizes, l1 / sizes) / sizes
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            point = target + (1 - share) * (theta - target)
            if (there := loss.value(point)) <= here * (1 + ROUNDING):
                break
        else:
            break
        theta, fall, here = point, here - there, there
        if fall <= CONVERGED * here:
            break
    return theta


def _lasso(columns: Array, errors: Array, start: Array, l1: Array) -> Array:
    """Minimise ½‖columns·(v − start) + errors‖² + l1·|v| over v, by an active-set method.

    Each round frees one weight that is at zero, until freeing none of them helps.
    """

    def residuals(v: Array) -> Array:
        return columns @ (v - start) + errors

    def solve_with_signs(v: Array, signs: Array) -> Array:
        """Minimise with these signs fixed. A weight that reaches zero on the way stays there."""
        while (used := (signs != 0) | (l1 == 0)).any():
            u, singular, vt = np.linalg.svd(columns[:, used], full_matrices=False)
            is_known = singular > ROUNDING
            singular = np.maximum(singular, ROUNDING)
            projected_slopes = is_known * (u.T @ residuals(v)) + vt @ (l1 * signs)[used] / singular
            move = np.zeros(len(v))
            move[used] = -(projected_slopes / singular) @ vt
            shares = np.where((l1 > 0) & (move * signs < 0), -v / move, np.inf)
            if not shares.min() < 1:
                return v + move
            v = v + shares.min() * move
            v[shares.argmin()] = signs[shares.argmin()] = 0
        return v

    def gain(old: Array, new: Array) -> float:
        """How much the lasso's objective falls from `old` to `new`."""
        change = columns @ (new - old)
        return float(l1 @ (np.abs(old) - np.abs(new)) - change @ (residuals(old) + change / 2))

    v = solve_with_signs(start, np.sign(start))
    for _freed in range(20 * len(v)):
        slopes = residuals(v) @ columns
        rounding = ROUNDING * (np.abs(v).sum() + np.abs(start).sum())
        excess_slopes = np.where(
            (v == 0) & (l1 > 0), np.array([-slopes, slopes]) - l1 + rounding, 0
        )
        for choice in np.argsort(-excess_slopes, axis=None)[: (excess_slopes > 0).sum()]:
            side, index = divmod(choice, len(v))
            signs = np.sign(v)
            signs[index] = (1, -1)[side]
            better = solve_with_signs(v, signs)
            if better[index] and gain(v, better) > 0:
                v = better
                break
        else:
            break
    return v


class Solution(NamedTuple):
    """An optimum that a solver has found."""

    theta: Array
    is_isolated: bool = True  # false if other points beside it are just as good


def solve(loss: Rows, start: Array) -> Solution | None:
    """Find the optimum of the loss from this start.

    It returns None where the loss falls for ever, as it does for separable classes.
    """
    with np.errstate(all="ignore"):
        is_long = len(loss.y) > 2 * SAMPLED_ROWS
        rough = solve(_sample(loss), start) if is_long else None
        if loss.row_loss.has_kink():
            return (
                _refine_piecewise_linear(loss, rough.theta)
                if rough
                else _solve_piecewise_linear(loss, start)
            )
        theta = rough.theta if rough else start
        # The trust region is sized in the units of y, which through a link such as log say
        # nothing of the scores, and it takes one score for a row. Reweighting needs neither.
        has_open_link = loss.row_loss.has_link() and not loss.row_loss.is_for_classes
        must_reweight = rough or has_open_link or loss.row_loss.outputs > 1
        if not (must_reweight or np.any(loss.l1)):
            theta = _solve_smooth(loss, theta)
        if must_reweight or loss.penalty:  # under a penalty the columns are not whitened
            theta = solve_by_reweighting(loss, theta)
        is_sure = loss.row_loss.is_for_classes and loss.margins(theta).max() > CONFIDENT_SCORE
        return None if is_sure and _is_separable(loss, theta) else Solution(theta)


def _sample(loss: Rows) -> Rows:
    """Approximate the loss on a random sample of its rows, drawn with replacement."""
    rows = np.random.RandomState(0).randint(len(loss.y), size=SAMPLED_ROWS)
    weight = loss.weight * len(loss.y) / SAMPLED_ROWS
    return replace(loss, x=loss.x[rows], y=loss.y[rows], weight=weight)


def _whitening_axes(loss: Rows, flat: float = FLAT) -> Array:
    """A basis, as columns, in which the loss is about equally curved in every direction.

    Directions with a singular value up to `flat` are left out.
    """
    root = np.sqrt(loss.weight) * qr_r_factor(loss.x.__getitem__, *loss.x.shape)
    if loss.penalty:
        root = np.vstack([root, np.diag(np.sqrt(loss.penalty.l2))])
    sizes = column_sizes(root)
    _u, singular, directions = np.linalg.svd(root / sizes, full_matrices=False)
    kept = singular > flat
    return directions[kept].T / singular[kept] / sizes[:, None]


def _solve_smooth(loss: Rows, start: Array) -> Array:
    """Minimise a smooth loss by a trust-region search, then a root finder for the last digits."""
    axes = _whitening_axes(loss, flat=FLAT_IN_A_HESSIAN)
    errors = loss.row_loss.prediction(loss.scores(start)) - loss.y
    penalty_value = loss.penalty.value(start) if loss.penalty else 0
    axes *= np.sqrt(loss.weight * errors @ errors + penalty_value)  # about the distance to go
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
    return start + axes @ (root if is_closer and value(root) <= value(u) + CONVERGED else u)


@dataclass(frozen=True)
class _Kink(RowLoss):
    """A piecewise-linear row loss, size·|e| + tilt·e, whose kink can be rounded off.

    Each row has its own size and tilt. |e| becomes √(e² + radius²), which tends to it as the radius
    shrinks.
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


def _refine_piecewise_linear(loss: Rows, rough: Array) -> Solution:
    """Minimise a piecewise-linear loss on many rows, given a rough optimum.

    Rows that stay on one side of the fit have the same loss as their sum, which is a single row. So
    only the rows near the fit are kept separate, and more of them if any other row changes sides.
    """
    errors = loss.scores(rough) - loss.y
    is_near = np.abs(errors) <= np.quantile(np.abs(errors), NEAR_SHARE)
    while True:
        sides = np.array([(errors > 0) & ~is_near, (errors < 0) & ~is_near])
        x = np.vstack([loss.x[is_near], sides @ loss.x])
        y = np.append(loss.y[is_near], sides @ loss.y)
        found = _solve_piecewise_linear(replace(loss, x=x, y=y), rough)
        has_crossed = ((loss.scores(found.theta) - loss.y) * errors < 0) & ~is_near
        if not has_crossed.any():
            return found
        is_near |= np.abs(errors) <= np.quantile(np.abs(errors), min(2 * is_near.mean(), 1))


def _solve_piecewise_linear(loss: Rows, start: Array) -> Solution:
    """Minimise a piecewise-linear loss. An L1 penalty becomes one more row for each weight.

    It uses a linear program if there are few rows and no L2 penalty. Otherwise it solves a series
    of smooth losses, whose kinks are rounded off less and less.
    """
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
    rounding = PERFECT_FIT * loss.weight * np.abs(y).sum()
    if ridge is None and len(y) <= MOST_LP_ROWS:
        theta, is_isolated = _linear_program(plain, kink, start, spread)
    else:
        theta, is_isolated = start, True
        for radius in spread * SMOOTHING_RATIO ** np.arange(SMOOTHING_ROUNDS):
            theta = solve_by_reweighting(
                replace(plain, row_loss=replace(kink, radius=radius)), theta
            )
    # The tolerances were scaled to the loss at the start, so a poor start leaves them too loose.
    if plain.value(theta) < plain.value(start) / POOR_START:
        return (
            _solve_piecewise_linear(loss, theta)
            if plain.value(theta) > rounding
            else Solution(theta)
        )
    if ridge is not None:  # the weights are then unique, but the bias may lie between two rows
        nudges = PROBE * spread * np.eye(len(theta))[ridge.l2 == 0]
        rises = plain.value(np.vstack([theta + nudges, theta - nudges])) - plain.value(theta)
        is_isolated = not (np.abs(rises) < LEVEL_SLOPE * PROBE * spread * loss.weight).any()
    if penalty:
        is_negligible = (penalty.l1 > 0) & (
            np.abs(theta) * np.abs(x).mean(axis=0) < NEGLIGIBLE_WEIGHT * spread
        )
        theta = np.where(is_negligible, 0, theta)
    return Solution(theta, is_isolated)


def _linear_program(loss: Rows, kink: _Kink, start: Array, spread: float) -> Solution:
    """Minimise a piecewise-linear loss by the dual of its linear program.

    It is solved twice, tilted slightly each way. Two different answers with the same loss show that
    the optimum is not isolated.
    """
    axes = _whitening_axes(loss)
    x, errors = loss.x @ axes, (loss.y - loss.x @ start) / spread
    nudge = LP_TILT * np.cos(np.arange(x.shape[1]))
    # A row's dual variable is minus a slope of its loss, so it lies between the two.
    bounds = np.column_stack([-kink.tilt - kink.size, -kink.tilt + kink.size])
    ends = []
    for side in (nudge, -nudge):
        dual = optimize.linprog(
            -errors, A_eq=x.T, b_eq=side, bounds=bounds, options={"presolve": False}
        )
        ends.append(start - spread * axes @ dual.eqlin.marginals)
    values = loss.value(np.array(ends))
    is_level = np.ptp(values) <= LP_TIE * values.max()
    if is_level and np.abs(loss.x @ (ends[0] - ends[1])).max() > PROBE * spread:
        return Solution(np.mean(ends, axis=0), False)
    return Solution(ends[values.argmin()])


def _is_separable(loss: Rows, theta: Array) -> bool:
    """Whether the classes are separable, so that the loss falls for ever.

    They are if some direction that no penalty resists widens a row's margin and narrows none.
    """
    x = loss.x
    if loss.penalty:
        if (loss.penalty.l2 + loss.penalty.l1).all():
            return False
        x = x[:, -1:]  # the bias, which alone has no penalty
    whitened = loss.with_features(x @ _whitening_axes(loss.with_features(x)))
    directions = np.eye(whitened.size)
    # At zero every margin pulls alike on the loss, so the gradient there points along their sum.
    total_gains = -whitened.gradient(np.zeros(whitened.size)) / whitened.weight
    narrowest = loss.margins(theta).min(axis=-1)
    hardest = np.argsort(narrowest)[: MOST_LP_ROWS // 5 // loss.row_loss.outputs]
    for _round in range(20):  # rows join the program only when they prove to matter
        checkpoint()
        some = replace(whitened, x=whitened.x[hardest], y=loss.y[hardest])
        gains = some.margins(directions).reshape(whitened.size, -1).T
        best = optimize.linprog(-total_gains, -gains, np.zeros(len(gains)), bounds=(-1, 1))
        if best.x is None or -best.fun < LEAST_TOTAL_MARGIN:
            return False
        margins = whitened.margins(best.x).min(axis=-1)
        if margins.min() > -MARGIN_ROUNDING:
            return True
        hardest = np.union1d(hardest, np.argsort(margins)[:200])
    return False
