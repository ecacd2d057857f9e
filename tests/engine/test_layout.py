"""Parameters are in the order in which PyTorch flattens a linear layer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gdviz.engine.layout import Layout


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("features, outputs", [(1, 1), (3, 1), (1, 3), (2, 4)])
def test_the_order_is_pytorchs(features, outputs, bias, torch):
    layer, layout = torch.nn.Linear(features, outputs, bias), Layout(features, bias, outputs)
    theta = torch.nn.utils.parameters_to_vector(layer.parameters()).detach().numpy()
    matrix = np.column_stack([part.detach().numpy() for part in layer.parameters()])
    assert_array_equal(layout.as_matrix(theta), matrix)
    assert_array_equal(layout.as_vector(np.array([matrix, 2 * matrix])), [theta, 2 * theta])
    assert [matrix[layout.locate(i)] for i in range(layout.size)] == list(theta)
    first_row = np.tile(matrix[0], (outputs, 1))
    assert_array_equal(layout.per_parameter(matrix[0]), layout.as_vector(first_row))
    assert_array_equal(layout.kron(np.eye(outputs), np.eye(layout.columns)) @ theta, matrix.ravel())
