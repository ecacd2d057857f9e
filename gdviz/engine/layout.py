"""The order of a linear model's parameters in the flat vector θ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.engine.caching import cached
from gdviz.engine.numerics import Array


@dataclass(frozen=True)
class Layout:
    """Which output, and which column of the design matrix, each parameter belongs to.

    The order is PyTorch's: a row of weights for each output, and then the biases. With two features
    and three outputs, that is w₀₁ w₀₂ w₁₁ w₁₂ w₂₁ w₂₂ b₀ b₁ b₂.
    """

    features: int  # how many there are, with any products
    bias: bool
    outputs: int = 1  # the scores that the model gives for a row

    @property
    def columns(self) -> int:
        """The width of the design matrix: the features, and a column of ones for any bias."""
        return self.features + self.bias

    @property
    def weights(self) -> int:
        """The number of parameters that are not biases."""
        return self.outputs * self.features

    @property
    def size(self) -> int:
        return self.outputs * self.columns

    @cached
    def places(self) -> Array:
        """Each parameter's index in θ, in a matrix of outputs by columns."""
        weights, biases = np.split(np.arange(self.size), [self.weights])
        return np.hstack([weights.reshape(self.outputs, -1), biases.reshape(self.outputs, -1)])

    @cached
    def order(self) -> Array:
        """The indices that put a flattened matrix of outputs by columns in θ's order."""
        return np.argsort(self.places, axis=None)

    def locate(self, index: int) -> tuple[int, int]:
        """The output and the column that this parameter belongs to."""
        return divmod(int(self.order[index]), self.columns)

    def as_matrix(self, theta: Array) -> Array:
        """The parameters as a matrix of outputs by columns. θ may hold many points."""
        return theta[..., self.places]

    def as_vector(self, matrix: Array) -> Array:
        """The inverse of `as_matrix`."""
        return matrix.reshape(*matrix.shape[:-2], self.size)[..., self.order]

    def per_parameter(self, per_column: Array) -> Array:
        """Give each parameter the value of its column."""
        return per_column[self.order % self.columns]

    def for_each_output(self, convert: Callable[[Array], Array], theta: Array) -> Array:
        """Apply a function of one output's parameters, such as a change of units, to each."""
        if self.outputs == 1:
            return convert(theta)
        return self.as_vector(convert(self.as_matrix(theta)))

    def kron(self, over_outputs: Array, over_columns: Array) -> Array:
        """The Kronecker product of two matrices, with its columns in θ's order."""
        return np.kron(over_outputs, over_columns)[:, self.order]
