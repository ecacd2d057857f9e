"""Steps are marked while they can be told apart, and no path blots."""

import numpy as np
import pytest

from gdviz.plots import geometry
from tests.drawing import distance, joined

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("seed", range(4))
def test_a_simplified_line_stays_within_its_bound_and_keeps_its_breaks(seed):
    turns = np.random.default_rng(seed).normal(0, 0.1, 600).cumsum()
    points = np.column_stack([np.cos(turns), np.sin(turns)]).cumsum(axis=0)
    points[[200, 401]] = np.nan
    fewer = geometry.simplified(points, 0.3)
    assert len(fewer) < 200 and np.isnan(fewer[:, 0]).sum() == 2
    assert np.nanmax(distance(np.delete(points, [200, 401], axis=0), joined(fewer))) < 0.3
