import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.exporters.figure import Figure
from gdviz.files.opening import open_document
from gdviz.plots import geometry
from gdviz.plots.surface.mesh import CLEARANCE, HEIGHT
from gdviz.plots.theme import THEMES
from gdviz.session.scene import Scene


@pytest.fixture
def drawn(qapp):
    figures = []

    def draw(**settings):
        document = open_document(None, settings)
        scene = Scene.of(document.study, document.view)
        figures.append(Figure(scene, ["surface3d"], (1280, 720), THEMES["light"], "picture"))
        figures[-1].image(scene.at(scene.timeline.length))
        return figures[-1].plots[0]

    yield draw
    for figure in figures:
        figure.__exit__()


@pytest.mark.parametrize("function", ["log(x) + y^2", "1/(x^2 + y^2)", "sqrt(x) + y", "beale"])
def test_the_whole_surface_stands_in_the_picture(drawn, function):
    plot = drawn(function=function)
    points = plot.mesh.points[np.isfinite(plot.mesh.points).all(axis=1)]
    assert_allclose([points[:, 2].min(), points[:, 2].max()], [CLEARANCE, HEIGHT])
    assert geometry.inside(plot.project(points), plot.body).all()
    assert not (plot.mesh.stars[:, 2] < 0).any()


@pytest.mark.parametrize("most", [2, 3, 4, 5, 8])
def test_a_short_floor_axis_still_gives_a_scale(drawn, most):
    assert len(drawn(function="himmelblau").mesh.floor_ticks(1, most)) >= 2


@pytest.mark.parametrize("lr", [1.2, 3, 1e4])
def test_a_diverging_path_follows_the_surface_until_it_leaves(drawn, lr):
    plot = drawn(function="x^2 + y^2", init=(-2, 1), lr=lr, epochs=30)
    points = plot.mesh.trace(plot.shown.run.path)
    assert np.isnan(points[-1]).all()
    middles = (points[:-2] + points[1:-1]) / 2
    middles = middles[np.abs(middles[:, :2]).max(axis=1) < 1]
    # The domain is a square about the origin, whose corners are the highest points.
    heights = CLEARANCE + (HEIGHT - CLEARANCE) * (middles[:, :2] ** 2).sum(axis=1) / 2
    assert len(middles) > 20
    assert_allclose(middles[:, 2], heights, atol=0.002)
