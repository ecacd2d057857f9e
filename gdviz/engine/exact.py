"""The solution of the normal equation XᵀX·θ = Xᵀy, in the data's own units.

Forming XᵀX would square the condition number and lose half the digits, so it is solved by QR
on centred, scaled columns, and the answer is carried back.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from gdviz.engine.data import Array, Dataset
from gdviz.engine.features import column_statistics, powers, triangle
from gdviz.errors import InputError
from gdviz.i18n import _


@dataclass(frozen=True, eq=False)
class Exact:
    params: Array
    loss: float
    free: Array  # orthonormal rows: the directions in which the parameters can move at no cost
    predict: Callable[[Array], Array]  # for rows of x; sound even where `params` lose digits

    @property
    def unique(self) -> bool:
        return not len(self.free)

    def nearest(self, params: Array) -> Array:
        """Of all the best fits, the one closest to these parameters."""
        return self.params + (params - self.params) @ self.free.T @ self.free


def solve(data: Dataset, degree: int, bias: bool) -> Exact:
    """The best fit, with its mean squared error as the loss."""
    x, to_weights, to_bias = _tame_powers(data.x, degree, bias)
    _low, _span, mean, spread = column_statistics(x)
    centre = mean if bias else np.zeros_like(mean)
    size = spread if bias else np.hypot(mean, spread)
    size = np.where(size > 0, size, 1.0)
    rows = max(data.rows, 1)
    y_centre = data.y.sum() / rows if bias else 0.0

    def block(part: slice) -> Array:
        return np.column_stack([(x[part] - centre) / size, data.y[part] - y_centre])

    r = triangle(block, data.rows, x.shape[1] + 1) / np.sqrt(rows)
    u, singular, vt = np.linalg.svd(r[:-1, :-1])
    # Columns far from zero bring larger rounding errors, which must not pass for information.
    rounding = 16 * len(r) * np.finfo(float).eps
    known = singular > rounding * (1 + np.abs(vt) @ np.where(spread > 0, np.abs(centre) / size, 0))
    solution = vt[known].T @ (u[:, known].T @ r[:-1, -1] / singular[known])
    error = r @ np.append(solution, -1)

    def to_data_units(scaled: Array, offset: float) -> Array:
        w = scaled / size
        intercept = (offset - w @ centre + w @ to_bias)[..., None]
        return np.concatenate([w @ to_weights, intercept], axis=-1) if bias else w @ to_weights

    with np.errstate(all="ignore"):
        params, free = to_data_units(solution, y_centre), to_data_units(vt[~known], 0)
    if not (np.isfinite(params).all() and np.isfinite(free).all()):
        raise InputError(_("The fit's weights are too large to hold. Give x in smaller units."))
    middle = (data.x.min() + data.x.max()) / 2 if degree > 1 and bias and data.rows else 0.0

    def predict(points: Array) -> Array:
        return (powers(points - middle, degree) - centre) / size @ solution + y_centre

    return Exact(params, float(error @ error), np.linalg.qr(free.T)[0].T, predict)


def _tame_powers(x: Array, degree: int, bias: bool) -> tuple[Array, Array, Array]:
    """Powers of x about its middle, and how their weights expand into those of plain powers.

    The powers of a year such as 2001 are all but parallel; those of year − 1980 are not.
    """
    if degree == 1 or not bias or not len(x):
        columns = x.shape[1] * degree
        return powers(x, degree), np.eye(columns), np.zeros(columns)
    middle = (x.min() + x.max()) / 2
    expansion = np.zeros((degree, degree + 1))
    for k in range(1, degree + 1):
        expansion[k - 1, : k + 1] = [comb(k, j) * (-middle) ** (k - j) for j in range(k + 1)]
    return powers(x - middle, degree), expansion[:, 1:], expansion[:, 0]
