"""No plot lacks a part, or has one that it should not. Where the parts lie is in test_truth.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.plots.geometry import Point
from gdviz.plots.shapes import Fill
from tests.drawing import along, distance, draw, joined, number
from tests.plots import checks

pytestmark = pytest.mark.usefixtures("qapp")
CHART = {"title", "axis", "x tick", "y tick", "x label", "y label"}
LOOK = {"residuals": True, "squares": True, "batch_contours": True}
FIT = {"lr": 0.1, "batch_size": 10, "epochs": 2, "step": 3, "look": LOOK}
CURVE = {"function": "x^2", "init": 4, "lr": 0.2, "epochs": 9, "step": 1}
MSE = "loss (half MSE)"
PARTS = [
    ("data", FIT, ("Data and fit", "x", "y"),
     "legend, label, grid, readout, data, fit, earlier fit, exact, batch, residuals, square"),
    ("loss", FIT, ("Loss", "step", MSE),
     "legend, label, grid, readout, path, ball, exact, batch loss"),
    ("parameters", FIT, ("Parameters", "step"), "label, grid, readout, lane, path, ball, exact"),
    ("surface", FIT, ("Cost surface", "weight w", "bias b"),
     "legend, label, shading, contour, contour label, batch contour, path, steps, arrowhead, "
     "start, ball, exact, gradient, batch gradient"),
    ("slice", FIT, ("Slice of the cost surface", "weight w", MSE),
     "legend, grid, shading, curve, batch curve, batch point, tangent, step, slope, ball"),
    ("slice", CURVE, ("f(x) = x²", "x", "f(x)"),
     "legend, label, grid, shading, curve, exact, path, steps, arrowhead, start, tangent, step, "
     "slope, ball"),
    ("sweep", FIT | {"batch_size": "full"}, ("Final loss at each rate", "learning rate", MSE),
     "legend, label, grid, curve, ball, exact, limit, diverges"),
    ("surface3d", FIT, ("Cost surface", "w", "b"),
     "label, floor, floor contours, surface, rim, z tick, z label, path, steps, arrowhead, start, "
     "shadow, plumb line, ball, exact"),
]  # fmt: skip


@pytest.mark.parametrize("view, settings, words, parts", PARTS, ids=[part[0] for part in PARTS])
def test_a_plot_has_all_its_parts(view, settings, words, parts):
    picture = draw(view, **settings)
    assert picture.roles | {"y label"} == CHART | set(parts.split(", "))
    assert (*picture.texts("title"), *picture.texts("x label"), *picture.texts("y label")) == words


@pytest.mark.parametrize("medium, digits", [("screen", "#.5g"), ("vector", ".3g")])
def test_the_readouts_are_this_steps(medium, digits):
    views = "data", "loss", "parameters"
    data, loss, parameters = (draw(view, medium=medium, **FIT) for view in views)
    (w, b), now = data.scene.run.params[3], data.scene.run.loss[3]
    assert data.texts("readout") == [f"ŷ = {w:{digits}}·x + {b:{digits}}"]
    assert loss.texts("readout") == [f"{now:{digits}} at step 3"]
    assert parameters.texts("readout") == [f"w = {w:{digits}}   b = {b:{digits}}"]


@pytest.mark.parametrize(
    "view, title, legend",
    [("step", "This step", []), ("normal", "Normal equation", ["in the data's own units"])],
)
def test_a_sheet_is_headed_and_fits_its_place(view, title, legend):
    picture = draw(view, scaling="standardize", **FIT)
    assert (picture.texts("title"), picture.legend) == ([title], legend)
    rules, body = picture.line_pixels("sheet").reshape(-1, 2), picture.plot.body
    assert rules[:, 0].min() == pytest.approx(body.left, abs=2)
    assert all(body.contains(Point(x, y)) for x, y in rules.tolist())


def test_the_3d_floor_and_walls_are_to_scale():
    """The loss of the rows (−1, 1) and (1, 3) is ((w − 1)² + (b − 2)²)/2: a round bowl."""
    picture = draw("surface3d", ([-1, 1], [1, 3]), lr=0.3, epochs=9, step=2, scaling="none")
    mesh, project = picture.plot.mesh, picture.plot.project

    def above(places, height=1):
        return project(mesh.lift(np.asarray(places, float)) * (1, 1, height))

    floor = project(np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [-1, -1, 0]]))
    checks.same_places(picture.find("floor", Fill)[0].shape.rings[0], floor)
    checks.same_places(picture.line_pixels("axis")[:4], joined(floor))
    path = picture.scene.run.path[:3]
    assert distance(along(picture.line_pixels("shadow")), joined(above(path, 0))).max() < 0.05
    plumb = np.vstack([above(path[-1:]), above(path[-1:], 0)])
    checks.same_places(picture.line_pixels("plumb line")[0], plumb)
    angles = np.linspace(0, 2 * np.pi, 200)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    assert distance(along(picture.line_pixels("rim")), joined(project(mesh.rim))).max() < 0.5
    levels = [contour.level for contour in mesh.surface.contours(mesh.frame)]
    rings = [joined(above(np.array([1, 2]) + np.sqrt(2 * level) * circle, 0)) for level in levels]
    assert distance(along(picture.line_pixels("floor contours")), np.vstack(rings)).max() < 1
    losses = np.array([number(text) for text in picture.texts("z tick")])
    heights = mesh.lift(np.array([1, 2]) + np.outer(np.sqrt(2 * losses), [1, 0]))[:, 2]
    post = [[-1, -1, height] for height in heights]
    assert_allclose(picture.line_pixels("z tick")[:, 0], project(np.array(post)), atol=0.05)


def test_the_3d_view_marks_an_edge_and_a_path_that_has_left():
    picture = draw("surface3d", function="x + y^2", domain=[-2, 2], init=[1, 1], lr=1.5, epochs=30)
    place = picture.plot.project(picture.plot.mesh.lift(np.array([[-2.0, 0]])))
    checks.same_places(picture.mark_pixels("edge best"), place)
    assert picture.texts("off scale") == ["off the plot"]
    tip = picture.find("off scale", Fill)[0].shape.rings[0][:1]
    assert distance(tip, picture.line_pixels("path")) < 1
