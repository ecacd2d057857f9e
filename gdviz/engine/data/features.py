"""Turns a data set's columns into the scaled or whitened features that descent works on.

It also converts parameters between those scaled coordinates (theta) and the data's own units.

Exported scripts hold `orthonormal_columns` and `orthonormal_powers` word for word, so those two
use nothing but NumPy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.data.products import count, expansion, products
from gdviz.engine.numerics import Array
from gdviz.errors import InputError
from gdviz.i18n import _
from gdviz.progress import checkpoint

QR_BLOCK_ROWS = 8192  # rows factorised at a time, which bounds the memory that a QR takes


def orthonormal_columns(columns: Array, sizes: Array) -> Array:
    """The matrix M that makes columns @ M orthonormal, by Gram–Schmidt.

    A column that depends on the earlier ones becomes zero. `sizes` gives each column's magnitude,
    by which rounding errors are judged.
    """
    count = columns.shape[1]
    back = np.zeros((count, count))
    for k in range(count):
        recipe = np.eye(count)[k] / sizes[k]
        for _twice in range(2):  # the second pass removes what rounding left
            recipe -= back @ ((columns @ recipe) @ columns @ back)
        length = np.linalg.norm(columns @ recipe)
        rounding = 16 * (count + 1) * np.finfo(float).eps * (np.abs(recipe) @ sizes)
        if length > rounding:
            back[:, k] = recipe / length
    return back


def orthonormal_powers(x: Array, degree: int, bias: bool) -> tuple[Array, Array, Array]:
    """Build orthonormal polynomials of x, and return their values, coefficients and recurrence.

    They start from x^0, or from x^1 without a bias. Each is x times the last, less its parts along
    the earlier ones. No high power of x is formed, so no digits are lost. A polynomial that the
    data cannot tell apart from the earlier ones has the value zero.
    """
    count, middle, reach = degree + bias, (x.min() + x.max()) / 2, np.abs(x).max() or 1.0
    independent = len(np.unique(x if bias else x[x != 0]))
    values, coefficients = np.zeros((count, len(x))), np.zeros((count, count))
    recurrence = np.zeros((count, count))  # row k: the parts taken away, then the length left
    column, polynomial = np.ones(len(x)) if bias else x.copy(), np.eye(count)[0]
    for k in range(count):
        for _twice in range(2):  # the second pass removes what rounding left
            parts = values[:k] @ column / len(x)
            column -= parts @ values[:k]
            polynomial -= parts @ coefficients[:k]
            recurrence[k, :k] += parts
        largest = np.abs(column).max()
        if k < independent and largest > 0:
            recurrence[k, k] = largest * np.sqrt(np.mean((column / largest) ** 2))
            values[k] = column / recurrence[k, k]
        coefficients[k] = polynomial / (recurrence[k, k] or reach)
        column = (x - middle) * values[k]
        polynomial = np.roll(coefficients[k], 1) - middle * coefficients[k]
    return values.T, coefficients, recurrence


class Polynomials:
    """The orthonormal polynomials of one feature. As with any features, the constant is last."""

    def __init__(self, x: Array, degree: int, bias: bool) -> None:
        self._bias, self._middle = bias, (x.min() + x.max()) / 2
        with np.errstate(all="ignore"):
            values, coefficients, self._recurrence = orthonormal_powers(x, degree, bias)
        self._order = np.roll(np.arange(degree + bias), -bias)
        self.values = values[:, self._order]  # at the data's own rows
        self.independent = np.diag(self._recurrence)[self._order] > 0
        self.coefficients = coefficients[np.ix_(self._order, self._order)]  # a row for each

    def at(self, x: Array) -> Array:
        """Evaluate the polynomials at any x, by their recurrence. Each is a column."""
        values = np.zeros((len(self._order), len(x)))
        column = np.ones(len(x)) if self._bias else x
        with np.errstate(all="ignore"):
            for k, row in enumerate(self._recurrence):
                if row[k]:
                    values[k] = (column - row[:k] @ values[:k]) / row[k]
                column = (x - self._middle) * values[k]
        return values[self._order].T

    def powers_in_this_basis(self) -> Array:
        """Express each plain power of x in these polynomials, with a row for each power."""
        rows = [self._recurrence[0]]
        for _power in self._order[1:]:
            rows.append(rows[-1][:-1] @ self._recurrence[1:] + self._middle * rows[-1])
        return np.array(rows)[np.ix_(self._order, self._order)]


def column_statistics(columns: Array) -> tuple[Array, Array, Array, Array]:
    """Each column's minimum, range, mean and population standard deviation."""
    if not len(columns):
        columns = np.zeros((1, columns.shape[1]))
    low = columns.min(axis=0)
    span = columns.max(axis=0) - low
    mean = np.where(span > 0, columns.mean(axis=0), low)
    deviations = columns - mean
    deviations /= np.where(span > 0, span, 1)  # so that squaring cannot overflow or vanish
    spread = span * np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(columns))
    return low, span, mean, spread


def column_sizes(columns: Array) -> Array:
    """Each column's Euclidean norm, or 1 for a column of zeros, so that it is safe to divide by."""
    sizes = np.hypot.reduce(columns, axis=0)
    return np.where(sizes == 0, 1.0, sizes)


def qr_r_factor(block: Callable[[slice], Array], rows: int, columns: int) -> Array:
    """The square factor R of a tall matrix's QR decomposition, for which ‖R·v‖ = ‖matrix·v‖.

    `block` returns a slice of the matrix's rows, so the whole matrix is never held at once.
    """
    r: Any = np.zeros((columns, columns))
    for first in range(0, rows, QR_BLOCK_ROWS):
        checkpoint()
        r = np.linalg.qr(np.concatenate([r, block(slice(first, first + QR_BLOCK_ROWS))]), mode="r")
    return r


class Features:
    """The features of a linear model: products of the columns, each shifted and scaled.

    A scaled feature is (column − shift) / scale. Scaling changes the coordinates of the parameters,
    but never which models can be fitted. `weights` is the number of parameters without the bias.
    """

    def __init__(self, x: Array, degree: int, bias: bool, scaling: str) -> None:
        self.x, self.degree, self.bias = x, degree, bias
        self.weights = count(x.shape[1], degree)
        self.shift, self.scale = np.zeros(self.weights), np.ones(self.weights)
        if scaling != "none":
            low, span, mean, spread = column_statistics(products(x, degree))
            shift, scale = {
                "center": (mean, np.ones_like(mean)),
                "standardize": (mean, spread),
                "minmax": (low, span),
            }[scaling]
            self.scale = np.where(span > 0, scale, 1.0)
            if bias:  # without one, nothing could undo a shift
                self.shift = np.where(span > 0, shift, 0.0)

    def of(self, x: Array) -> Array:
        """The design matrix X: the scaled features, then a column of ones for the bias."""
        design = np.ones((len(x), self.weights + self.bias))
        design[:, : self.weights] = (products(x, self.degree) - self.shift) / self.scale
        return design

    def of_rows(self, rows: slice | Array) -> Array:
        """The design matrix of some of the data's own rows."""
        return self.of(self.x[rows])

    def to_data_units(self, theta: Array) -> Array:
        """Convert parameters for the scaled features to parameters for the unscaled ones."""
        params = np.array(theta, dtype=float)
        with np.errstate(all="ignore"):
            params[..., : self.weights] /= self.scale
            if self.bias:
                params[..., -1] -= np.einsum("...i,i", params[..., :-1], self.shift)
        return params

    def from_data_units(self, params: Array) -> Array:
        """Convert parameters for the unscaled features to parameters for the scaled ones."""
        theta = np.array(params, dtype=float)
        if self.bias:
            theta[..., -1] += theta[..., :-1] @ self.shift
        theta[..., : self.weights] *= self.scale
        return theta


class Whitened(Features):
    """Features that are orthonormal linear combinations of the columns.

    A column that depends on the earlier ones becomes zero, so its weight has no effect.
    """

    back: Array  # parameters in the data's own units = θ @ back
    forward: Array  # θ = parameters in the data's own units @ forward

    def to_data_units(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return theta @ self.back

    def from_data_units(self, params: Array) -> Array:
        return params @ self.forward


class WhitenedColumns(Whitened):
    """Whitened features for degree 1: the data's own columns, made orthonormal."""

    def __init__(self, x: Array, bias: bool) -> None:
        super().__init__(x, 1, bias, "none")
        _low, _span, mean, spread = column_statistics(x)
        if bias:
            self.shift = mean
        centred = qr_r_factor(lambda rows: x[rows] - self.shift, *x.shape) / np.sqrt(len(x))
        sizes = np.hypot(mean, spread)
        self._mixture = orthonormal_columns(centred, np.where(sizes > 0, sizes, 1))
        self.back, self.forward = np.eye(self.weights + bias), np.eye(self.weights + bias)
        weights = slice(self.weights)
        self.back[weights, weights] = self._mixture.T
        self.forward[weights, weights] = centred.T @ (centred @ self._mixture)
        if bias:
            self.back[weights, -1] = -self.shift @ self._mixture
            self.forward[weights, -1] = self.shift

    def of(self, x: Array) -> Array:
        design = super().of(x)
        design[:, : self.weights] = design[:, : self.weights] @ self._mixture
        return design


class WhitenedPowers(Whitened):
    """Whitened features for the powers of a single column: its orthonormal polynomials."""

    def __init__(self, x: Array, degree: int, bias: bool) -> None:
        super().__init__(x, degree, bias, "none")
        self._polynomials = polynomials = Polynomials(x[:, 0], degree, bias)
        self.back = np.where(polynomials.independent[:, None], polynomials.coefficients, 0)
        self.forward = polynomials.powers_in_this_basis()

    def of(self, x: Array) -> Array:
        return self._polynomials.at(x[:, 0])

    def of_rows(self, rows: slice | Array) -> Array:
        return self._polynomials.values[rows]


class WhitenedProducts(Whitened):
    """Whitened features for the products of several columns.

    The columns are centred before they are multiplied. The products then span the same space, and
    lose no digits.
    """

    def __init__(self, x: Array, degree: int, bias: bool) -> None:
        super().__init__(x, degree, bias, "none")
        self._middle = middle_of(x, bias)
        self._columns = WhitenedColumns(products(x - self._middle, degree), bias)
        kept = slice(self.weights + bias)
        self.back = self._columns.back @ expansion(self._middle, degree)[kept, kept]
        self.forward = expansion(-self._middle, degree)[kept, kept] @ self._columns.forward

    def of(self, x: Array) -> Array:
        return self._columns.of(products(x - self._middle, self.degree))


def middle_of(x: Array, bias: bool) -> Array:
    """The midpoint of each column's range, to centre it on.

    It is zero for a model without a bias, since nothing could then undo the shift.
    """
    return (x.min(axis=0) + x.max(axis=0)) / 2 if bias else np.zeros(x.shape[1])


def make_features(x: Array, degree: int, bias: bool, scaling: str) -> Features:
    """Build the kind of Features that suits this degree and scaling."""
    if degree > 1 and np.abs(x).max(initial=0) > limits.MAGNITUDE ** (1 / degree):
        message = _("x to the power {degree} is too large. Lower the degree.")
        raise InputError(message.format(degree=degree))
    if not (len(x) and degree):  # there is nothing to scale
        return Features(x, degree, bias, "none")
    if scaling != "whiten":
        return Features(x, degree, bias, scaling)
    if degree == 1:
        return WhitenedColumns(x, bias)
    return (WhitenedPowers if x.shape[1] == 1 else WhitenedProducts)(x, degree, bias)
