"""Gram–Schmidt on the features, which makes the Hessian of half-MSE the identity.

Exported scripts hold `orthonormal_columns` and `orthonormal_powers` word for word, so those two
use nothing but NumPy.
"""

import numpy as np

from gdviz.engine.arrays import Array


def orthonormal_columns(columns: Array, sizes: Array) -> Array:
    """The matrix that makes columns orthonormal, in order. A dependent one becomes zero."""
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
    """Orthonormal polynomials from x^0 (or x^1) up: values, coefficients and recurrence.

    Each is x times the last, less its parts along the earlier ones. No high power of x is
    formed, so no digits are lost. Those that the data cannot tell apart have the value zero.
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
        values = np.zeros((len(self._order), len(x)))
        column = np.ones(len(x)) if self._bias else x
        with np.errstate(all="ignore"):
            for k, row in enumerate(self._recurrence):
                if row[k]:
                    values[k] = (column - row[:k] @ values[:k]) / row[k]
                column = (x - self._middle) * values[k]
        return values[self._order].T

    def of_plain_powers(self) -> Array:
        """A row for each plain power of x: how much of each polynomial it holds."""
        rows = [self._recurrence[0]]
        for _power in self._order[1:]:
            rows.append(rows[-1][:-1] @ self._recurrence[1:] + self._middle * rows[-1])
        return np.array(rows)[np.ix_(self._order, self._order)]
