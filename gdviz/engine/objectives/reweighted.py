"""The optimum of a penalised loss, by solving a lasso on its local quadratic again and again.

The Hessian is never formed, so columns that are all but parallel keep their digits.
"""

import numpy as np

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data.features import column_sizes, triangle
from gdviz.engine.objectives.rows import Rows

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
