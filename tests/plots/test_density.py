import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gdviz.plots.axes import Frame
from gdviz.plots.data.scatter import BLOCK, density


@pytest.mark.parametrize("rows", [10, BLOCK, 3 * BLOCK + 7])
def test_density_counts_the_points_inside_the_frame(rows):
    x, y = np.random.default_rng(rows).normal(size=(2, rows))
    expected = np.histogram2d(y, x, (30, 40), [(-0.5, 2), (-1, 1.5)])[0][::-1]
    assert_array_equal(density(x, y, Frame(-1, 1.5, -0.5, 2), 40, 30), expected)
