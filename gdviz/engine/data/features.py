"""From a data set's columns to the features that descent sees, and from its parameters back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gdviz.engine import limits
from gdviz.engine.arrays import Array
from gdviz.engine.cancellation import checkpoint
from gdviz.engine.data.products import count, expansion, products
from gdviz.engine.data.whitening import Polynomials, orthonormal_columns
from gdviz.errors import InputError
from gdviz.i18n import _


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
    """Each column's length, to divide it by. That of a column of zeros counts as 1."""
    sizes = np.hypot.reduce(columns, axis=0)
    return np.where(sizes == 0, 1.0, sizes)


def triangle(block: Callable[[slice], Array], rows: int, columns: int) -> Array:
    """The square R of a tall matrix's QR, for which ‖R·v‖ = ‖matrix·v‖, a block of rows at a time."""
    r: Any = np.zeros((columns, columns))
    for first in range(0, rows, 8192):
        checkpoint()
        r = np.linalg.qr(np.concatenate([r, block(slice(first, first + 8192))]), mode="r")
    return r


class Features:
    """Scaled feature = (column − shift) / scale. The model fitted never depends on the scaling."""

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
        params = np.array(theta, dtype=float)
        with np.errstate(all="ignore"):
            params[..., : self.weights] /= self.scale
            if self.bias:
                params[..., -1] -= np.einsum("...i,i", params[..., :-1], self.shift)
        return params

    def from_data_units(self, params: Array) -> Array:
        theta = np.array(params, dtype=float)
        if self.bias:
            theta[..., -1] += theta[..., :-1] @ self.shift
        theta[..., : self.weights] *= self.scale
        return theta


class Whitened(Features):
    """Orthonormal mixtures of the columns. A dependent column is zero, and its weight idle."""

    back: Array  # parameters in the data's own units = θ @ back
    forward: Array  # θ = parameters in the data's own units @ forward

    def to_data_units(self, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return theta @ self.back

    def from_data_units(self, params: Array) -> Array:
        return params @ self.forward


class WhitenedColumns(Whitened):
    def __init__(self, x: Array, bias: bool) -> None:
        super().__init__(x, 1, bias, "none")
        _low, _span, mean, spread = column_statistics(x)
        if bias:
            self.shift = mean
        centred = triangle(lambda rows: x[rows] - self.shift, *x.shape) / np.sqrt(len(x))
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
    def __init__(self, x: Array, degree: int, bias: bool) -> None:
        super().__init__(x, degree, bias, "none")
        self._polynomials = polynomials = Polynomials(x[:, 0], degree, bias)
        self.back = np.where(polynomials.independent[:, None], polynomials.coefficients, 0)
        self.forward = polynomials.of_plain_powers()

    def of(self, x: Array) -> Array:
        return self._polynomials.at(x[:, 0])

    def of_rows(self, rows: slice | Array) -> Array:
        return self._polynomials.values[rows]


class WhitenedProducts(Whitened):
    """Products of several features. Taken about the middle, they span the same and lose no digits."""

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
    """Without a bias, nothing could undo a shift."""
    return (x.min(axis=0) + x.max(axis=0)) / 2 if bias else np.zeros(x.shape[1])


def features_of(x: Array, degree: int, bias: bool, scaling: str) -> Features:
    if degree > 1 and np.abs(x).max(initial=0) > limits.MAGNITUDE ** (1 / degree):
        message = _("x to the power {degree} is too large. Lower the degree.")
        raise InputError(message.format(degree=degree))
    if scaling != "whiten" or not len(x):
        return Features(x, degree, bias, scaling if len(x) else "none")
    if degree == 1:
        return WhitenedColumns(x, bias)
    return (WhitenedPowers if x.shape[1] == 1 else WhitenedProducts)(x, degree, bias)
