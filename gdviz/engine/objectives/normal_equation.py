"""The solution of the normal equation XᵀX·θ = Xᵀy, in the data's own units.

Forming XᵀX would square the condition number and lose half the digits, so it is solved by QR
on centred, scaled columns, or by projection on orthonormal polynomials, and carried back.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gdviz.engine.data.dataset import Dataset
from gdviz.engine.data.features import Polynomials, column_statistics, middle_of, qr_r_factor
from gdviz.engine.data.products import expansion, products
from gdviz.engine.numerics import Array, read_only
from gdviz.errors import InputError
from gdviz.i18n import _


@dataclass(frozen=True, eq=False)
class Exact:
    """A best fit that a solver has found, with its parameters in the data's own units."""

    params: Array
    loss: float
    free: Array  # orthonormal rows: the directions in which the parameters can move at no cost
    predict: Callable[[Array], Array]  # for rows of x; sound even where `params` lose digits
    is_isolated: bool = True  # false if nearby points tie, as on a flat stretch between kinks

    def __post_init__(self) -> None:
        read_only(self.free)

    @property
    def unique(self) -> bool:
        """Whether no other parameters nearby fit equally well."""
        return self.is_isolated and not len(self.free)

    def nearest(self, params: Array) -> Array:
        """The best fit that is closest to these parameters, where there are many."""
        return self.params + (params - self.params) @ self.free.T @ self.free


def solve(data: Dataset, degree: int, bias: bool) -> Exact:
    """Find the least-squares fit. Its `loss` is the mean squared error."""
    method = _solve_columns
    if degree > 1 and data.rows:
        method = _solve_powers if data.x.shape[1] == 1 else _solve_products
    with np.errstate(all="ignore"):
        exact = method(data, degree, bias)
    if not (np.isfinite(exact.params).all() and np.isfinite(exact.free).all()):
        raise InputError(_("The fit's weights are too large to hold. Give x in smaller units."))
    return replace(exact, free=np.linalg.qr(exact.free.T)[0].T)


def _solve_columns(data: Dataset, degree: int, bias: bool) -> Exact:
    """Solve by QR and SVD on centred, scaled columns, leaving out directions lost in rounding."""
    x = products(data.x, degree)
    _low, _span, mean, spread = column_statistics(x)
    centre = mean if bias else np.zeros_like(mean)
    size = spread if bias else np.hypot(mean, spread)
    size = np.where(size > 0, size, 1.0)
    rows = max(data.rows, 1)
    y_centre = data.y.sum() / rows if bias else 0.0

    def block(part: slice) -> Array:
        return np.column_stack([(x[part] - centre) / size, data.y[part] - y_centre])

    r = qr_r_factor(block, data.rows, x.shape[1] + 1) / np.sqrt(rows)
    u, singular, vt = np.linalg.svd(r[:-1, :-1])
    # Columns far from zero bring larger rounding errors, which must not pass for information.
    rounding = 16 * len(r) * np.finfo(float).eps
    known = singular > rounding * (1 + np.abs(vt) @ np.where(spread > 0, np.abs(centre) / size, 0))
    solution = vt[known].T @ (u[:, known].T @ r[:-1, -1] / singular[known])
    error = r @ np.append(solution, -1)

    def to_data_units(scaled: Array, offset: float) -> Array:
        w = scaled / size
        intercept = (offset - w @ centre)[..., None]
        return np.concatenate([w, intercept], axis=-1) if bias else w

    def predict(points: Array) -> Array:
        return (products(points, degree) - centre) / size @ solution + y_centre

    params, free = to_data_units(solution, y_centre), to_data_units(vt[~known], 0)
    return Exact(params, float(error @ error), free, predict)


def _solve_products(data: Dataset, degree: int, bias: bool) -> Exact:
    """Solve for products of several features, which are centred first so as to keep the digits."""
    middle = middle_of(data.x, bias)
    exact = _solve_columns(replace(data, x=data.x - middle), degree, bias)
    kept = slice(len(exact.params))
    back = expansion(middle, degree)[kept, kept]
    return Exact(
        exact.params @ back, exact.loss, exact.free @ back, lambda x: exact.predict(x - middle)
    )


def _solve_powers(data: Dataset, degree: int, bias: bool) -> Exact:
    """Solve for the powers of one feature, by projecting y on its orthonormal polynomials.

    The powers of a year such as 2001 are all but parallel, whereas those polynomials are not.
    """
    polynomials = Polynomials(data.x[:, 0], degree, bias)
    solution, errors = np.zeros(degree + bias), data.y
    for _twice in range(2):  # the second pass removes what rounding left
        parts = errors / data.rows @ polynomials.values
        solution, errors = solution + parts, errors - polynomials.values @ parts
    known, coefficients = polynomials.independent, polynomials.coefficients

    def predict(points: Array) -> Array:
        return polynomials.at(points[:, 0]) @ solution

    loss = float(errors / data.rows @ errors)
    return Exact(solution[known] @ coefficients[known], loss, coefficients[~known], predict)
