"""The optimum of a linear model whose loss is not quadratic, by SciPy.

Importing this takes over half a second, so it is imported late and never on the GUI thread.
"""

import numpy as np
from scipy import optimize

from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.objectives.rows import Rows


def _round_axes(loss: Rows) -> Array:
    """Columns along which the loss is about a round bowl. Flat directions are left out."""
    gram = loss.weight * loss.x.T @ loss.x
    sizes = np.sqrt(np.diag(gram))
    sizes[sizes == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(sizes, sizes))
    kept = values > 1e-15 * len(values)
    return vectors[:, kept] / np.sqrt(values[kept]) / sizes[:, None]


def solve(loss: Rows, start: Array) -> Array:
    """A trust-region search, then a root of the gradient for the last digits."""
    axes = _round_axes(loss)
    errors = loss.row_loss.prediction(loss.scores(start)) - loss.y
    axes *= np.sqrt(loss.weight * errors @ errors)  # about the distance to go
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
