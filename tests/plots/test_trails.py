"""Steps are marked while they can be told apart, and no path blots."""

import numpy as np
import pytest

from gdviz.plots import geometry
from gdviz.plots.shapes import Lines
from gdviz.plots.theme import SHAPES
from tests.drawing import distance, draw, joined
from tests.plots import checks

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.mark.parametrize("seed", range(4))
def test_a_simplified_line_stays_within_its_bound_and_keeps_its_breaks(seed):
    turns = np.random.default_rng(seed).normal(0, 0.1, 600).cumsum()
    points = np.column_stack([np.cos(turns), np.sin(turns)]).cumsum(axis=0)
    points[[200, 401]] = np.nan
    fewer = geometry.simplified(points, 0.3)
    assert len(fewer) < 200 and np.isnan(fewer[:, 0]).sum() == 2
    assert np.nanmax(distance(np.delete(points, [200, 401], axis=0), joined(fewer))) < 0.3


@pytest.mark.parametrize("view", ["surface", "slice"])
def test_each_step_of_compared_runs_is_marked_while_it_can_be_told_apart(view):
    function, start = ("x^2 + 2y^2", [4, 3]) if view == "surface" else ("x^2", [4])
    picture = draw(view, function=function, init=start, compare="lr=0.05,0.4", epochs=40)
    for index, rate in enumerate([0.05, 0.4]):
        x, y = 4 * (1 - 2 * rate) ** np.arange(41), 3 * (1 - 4 * rate) ** np.arange(41)
        points = picture.to_pixels(x, y if view == "surface" else x**2)
        is_apart = np.hypot(*np.diff(points, axis=0).T) > 6
        expected = points[1:][is_apart]
        is_alone = [(np.hypot(*(expected[:i] - p).T) > 4.2).all() for i, p in enumerate(expected)]
        checks.same_places(picture.mark_pixels("steps", index), expected[is_alone])
        assert picture.find("steps", run=index)[0].shape.symbol == SHAPES[index]


def ink(picture):
    """The most that the path covers any square of 16 pixels, where 1 is solid."""
    (left, top), (right, bottom) = picture.box
    cells, total = (np.arange(left, right, 16), np.arange(top, bottom, 16)), 0
    for entry in picture.find("path", Lines):
        starts, ends, _colour, width, opacity, _dashed = entry.shape
        dots = np.linspace(starts, ends, 60).reshape(-1, 2)
        weights = np.tile(np.hypot(*(ends - starts).T), 60) / 60 * width * opacity
        total = total + np.histogram2d(*dots.T, cells, weights=weights)[0]
    return 1 - np.exp(-np.max(total) / 16**2)


def test_single_rows_make_a_cloud_and_not_a_blot():
    picture = draw("surface", batch_size=1, lr=0.1, epochs=50)
    assert 0.3 < ink(picture) < 0.9
    assert picture.find("path", Lines)[-1].shape.width < 1 < picture.find("steps")[0].shape.radius
    points = picture.to_pixels(*picture.scene.run.path[:12].T)
    bold = [np.stack(e.shape[:2], axis=1) for e in picture.find("path") if e.shape.width == 2]
    assert distance(points, np.concatenate(bold)).max() < 1


def test_a_diverging_parameter_is_not_a_solid_block():
    picture = draw("parameters", lr=0.85, batch_size="full", epochs=1500)
    assert 0.2 < ink(picture) < 0.8
