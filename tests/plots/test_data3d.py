"""The 3-D plot of the data, against NumPy. Places are read off its three axes' ticks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.errors import InputError
from gdviz.plots import geometry
from gdviz.plots.figure import Figure
from gdviz.plots.shapes import Fill, Lines, Marks
from gdviz.plots.theme import LIGHT
from gdviz.session.descriptions import describe
from tests.drawing import Picture, along, distance, draw, joined, number, record, scene_of
from tests.plots.checks import runs_are_named_once

pytestmark = pytest.mark.usefixtures("qapp")
RANDOM = np.random.default_rng(3)
X = RANDOM.uniform([0, -20, 5], [10, 20, 9], (40, 3))
Y = X @ (2, 0.4, 1) + 0.3 * X[:, 0] ** 2 + RANDOM.normal(0, 3, 40)
PLANE = X[:, :2], Y
CLASSES = X[:, :2], (np.median(Y) < Y + RANDOM.normal(0, 8, 40)).astype(int)
FULL = {"batch_size": "full", "epochs": 60}


def same_places(drawn, expected, within=0.05):
    """The same pixels, in any order."""
    assert len(drawn) == len(expected)
    gaps = np.linalg.norm(drawn[:, None] - expected, axis=2)
    assert all((gaps.min(axis=axis, initial=np.inf) < within).all() for axis in (0, 1))


def projection(picture):
    """The function from the data's units to pixels that the ticks imply."""
    scales = []
    for axis in "xyz":
        pixels = picture.line_pixels(f"{axis} tick")[:, 0]
        slope, offset = np.polyfit(list(map(number, picture.texts(f"{axis} tick"))), pixels, 1)
        scales.append((slope, offset))
    # Each axis runs along an edge. The vertical one stands on a corner of the floor.
    floor = picture.find("floor", Fill)[0].shape.rings[0]
    foot, axes = floor[floor[:, 0].argmin()], np.array([slope for slope, _offset in scales])
    at_foot = [np.linalg.solve(axes[:2].T, foot - scales[i][1])[i] for i in (0, 1)]
    return lambda places, up: scales[2][1] + np.column_stack([places - at_foot, up]) @ axes


def pixels_of(picture, role, value):
    found = [e.shape.points for e in picture.find(role, Marks) if e.role.value == value]
    return np.vstack([np.empty((0, 2)), *found])


def surface_is(picture, predict, run=0):
    """The surface's edge and outline are those of this function over the floor."""
    frame, project = picture.plot.scales.frame, projection(picture)
    shares = np.linspace(0, 1, 200)
    edges = [np.roll([shares, 0 * shares + end], axis, 0).T for axis in (0, 1) for end in (0, 1)]
    edges = [frame.low + frame.size * edge for edge in edges]
    expected = np.vstack([joined(project(edge, predict(edge))) for edge in edges])
    (drawn,) = (e.shape for e in picture.find("fit", Lines, run) if e.shape.width > 1)
    assert distance(along(np.stack(drawn[:2], axis=1)), expected).max() < 0.7
    assert picture.find("fit", Fill, run)


@pytest.mark.parametrize("step", [3, 60])
@pytest.mark.parametrize("azimuth, elevation", [(28, 34), (-130, 15), (70, 60)])
def test_rows_residuals_and_plane_are_where_the_ticks_say(step, azimuth, elevation):
    look = {"azimuth": azimuth, "elevation": elevation}
    picture = draw("data3d", PLANE, step=step, look=look, **FULL)
    (x, y), params, project = PLANE, picture.scene.run.params[step], projection(picture)
    fitted = x @ params[:2] + params[2]
    same_places(pixels_of(picture, "data", 1), project(x, y)[y > fitted])
    same_places(pixels_of(picture, "data", -1), project(x, y)[y < fitted])
    same_places(picture.line_pixels("residuals")[:, 0], project(x, y))
    same_places(picture.line_pixels("residuals")[:, 1], project(x, fitted))
    surface_is(picture, lambda places: places @ params[:2] + params[2])
    assert picture.legend == ["fit", "above the surface", "below the surface", "residuals"]
    assert geometry.inside(along(picture.line_pixels("fit")), picture.plot.body, -1).all()


def test_the_rows_under_the_surface_are_seen_through_it():
    picture = draw("data3d", PLANE, look={"elevation": 80}, **FULL)
    order = [e.role.value or "fit" for e in picture.recorded if e.role.name in ("data", "fit")]
    assert list(dict.fromkeys(order)) == [-1, "fit", 1] and order.count(-1) == order.count(1) == 1
    assert all(entry.shape.opacity < 0.5 for entry in picture.find("fit", Fill))


@pytest.mark.parametrize("slopes", [(3, 1), (-3, 1), (3, -1), (-3, -1), (0, -1), (3, 0)])
def test_no_plane_is_seen_edge_on_at_first(slopes):
    picture = draw("data3d", (X[:, :2], X[:, :2] @ slopes), **FULL)

    def area(role):
        x, y = picture.find(role, Fill)[0].shape.rings[0].T
        return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))

    assert area("fit") > 0.6 * area("floor")


@pytest.mark.parametrize(
    "data, settings",
    [
        (PLANE, {"degree": 2}),
        (PLANE, {"model": "a*x1^2 + b*sin(x2/8) + c"}),
        (CLASSES, {"loss": "cross-entropy"}),
    ],
)
def test_a_curved_surface_is_the_models_prediction(data, settings):
    picture = draw("data3d", data, **settings, **FULL)
    run = picture.scene.run
    p = dict(zip(run.experiment.names, run.params[-1], strict=True))
    w = run.params[-1]

    def predict(places):
        u, v = places.T
        if "model" in settings:
            return p["a"] * u**2 + p["b"] * np.sin(v / 8) + p["c"]
        if "degree" in settings:
            return np.column_stack([u, v, u**2, u * v, v**2, u**0]) @ w
        return 1 / (1 + np.exp(-(places @ w[:2] + w[2])))

    surface_is(picture, predict)
    (x, y), project = data, projection(picture)
    same_places(picture.mark_pixels("data"), project(x, y))
    same_places(picture.line_pixels("residuals")[:, 1], project(x, predict(x)))
    assert picture.texts("z label") == ["P(y = 1)" if data is CLASSES else "y"]


@pytest.mark.parametrize("azimuth", [28, 120, -150])
def test_a_folded_surface_is_filled_wherever_it_is(azimuth):
    x = RANDOM.uniform(-3, 3, (60, 2))
    data, look = (x, np.sin(2 * x[:, 0]) + np.cos(2 * x[:, 1])), {"azimuth": azimuth}
    picture = draw("data3d", data, model="a*sin(2x1) + b*cos(2x2)", look=look, **FULL)
    a, b = picture.scene.run.params[-1]
    points = projection(picture)(x, a * np.sin(2 * x[:, 0]) + b * np.cos(2 * x[:, 1]))
    is_filled = np.full(len(x), False)
    for entry in picture.find("fit", Fill):
        (x0, y0), (x1, y1) = np.vstack(list(map(joined, entry.shape.rings))).transpose(1, 2, 0)
        px, py = points.T[..., None]
        is_left = ((px - x0) * (y1 - y0) < (x1 - x0) * (py - y0)) == (y1 > y0)
        is_filled |= (((y0 > py) != (y1 > py)) & is_left).sum(axis=1) % 2 == 1
    assert is_filled.mean() > 0.95


def test_other_features_are_held_at_their_means():
    picture = draw("data3d", (X, Y), look={"feature": 2, "feature_up": 0}, **FULL)
    w, project = picture.scene.run.params[-1], projection(picture)
    surface_is(picture, lambda places: places @ w[[2, 0]] + X[:, 1].mean() * w[1] + w[3])
    same_places(picture.mark_pixels("predictions"), project(X[:, [2, 0]], X @ w[:3] + w[3]))
    assert picture.texts("x label") + picture.texts("y label") == ["x3", "x1"]
    assert "surface: other features at their means" in picture.legend
    assert "over x3 and x1" in describe("data3d", picture.scene)


def test_held_out_rows_are_hollow():
    picture = draw("data3d", PLANE, holdout=0.25, **FULL)
    split, project = picture.scene.experiment.split, projection(picture)
    same_places(picture.mark_pixels("held out"), project(split.held_out.x, split.held_out.y))
    same_places(picture.mark_pixels("data"), project(split.training.x, split.training.y))
    assert "held out" in picture.legend


def test_many_rows_are_a_stated_sample():
    picture = draw("data3d", dataset="plane", samples=5000, noise=2, holdout=0.2, epochs=2)
    data = picture.scene.experiment.data
    drawn = np.vstack([picture.mark_pixels("data"), picture.mark_pixels("held out")])
    rows = projection(picture)(data.x, data.y)
    assert len(drawn) == 300 and distance(drawn, np.stack([rows, rows], 1)).max() < 0.05
    assert 40 < len(picture.mark_pixels("held out")) < 80
    assert "a sample of 300 of 5,000 rows" in picture.legend


def test_limits_cut_the_surface_and_the_rows_outside_are_counted():
    picture = draw("data3d", PLANE, look={"data3d_limits": "2,8,auto,10,15,35"}, **FULL)
    (x, y), project = PLANE, projection(picture)
    inside = (np.abs(x[:, 0] - 5) <= 3) & (x[:, 1] <= 10) & (np.abs(y - 25) <= 10)
    same_places(picture.mark_pixels("data"), project(x, y)[inside])
    assert f"rows outside the limits: {(~inside).sum()}" in picture.legend
    w, corners = picture.scene.run.params[-1], picture.find("fit", Fill)[0].shape.rings[0]
    origin, *axes = project(np.eye(3, 2, -1), np.eye(3, 2, -1) @ w[:2] + w[2])
    places = np.linalg.solve((axes - origin).T, (corners - origin).T).T
    heights = places @ w[:2] + w[2]
    assert_allclose([heights.min(), heights.max(), places[:, 1].max()], [15, 35, 10])


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"init": [0, 0, 500], "step": 0}, "the fit is above the plot"),
        ({"init": [0, 0, -500], "step": 0}, "the fit is below the plot"),
        ({"init": [900, 0, -4500], "step": 0}, "most of the fit is off the plot"),
        ({"lr": 30, "epochs": 400}, "the plot"),
        ({"lr": 1e6, "epochs": 400, "degree": 3}, "the plot"),
    ],
)
def test_a_fit_that_has_left_is_marked_as_off_the_plot(settings, words):
    picture = draw("data3d", PLANE, **FULL | settings)
    (text,) = picture.texts("off scale")
    assert text.endswith(words) and ("fit" in picture.roles) == text.startswith("most")
    same_places(picture.mark_pixels("data"), projection(picture)(*PLANE))
    assert describe("data3d", picture.scene)


def test_compared_runs_have_a_surface_each_and_the_residuals_are_named():
    scene = scene_of(PLANE, compare="lr=0.02,0.3", scaling="standardize", **FULL)
    picture, footer = record(scene, "data3d")
    for index, run in enumerate(picture.scene.runs):
        surface_is(picture, lambda at, w=run.params[-1]: at @ w[:2] + w[2], index)
    runs_are_named_once(picture, footer, scene.labels)
    focus = picture.scene.study.focus
    assert {entry.role.run for entry in picture.find("residuals")} == {focus}
    assert f"{picture.scene.labels[focus]}: residuals" in picture.legend
    other_data = draw("data3d", dataset="plane", samples=30, compare="noise=1,5")
    assert "1 on other data, not drawn" in other_data.legend


def test_split_panels_have_the_same_axes_and_their_own_fits():
    scene = scene_of(PLANE, compare="degree=1,2", look={"split": True}, **FULL)
    figure = Figure(scene, ["data3d"], (1920, 1080), LIGHT, "vector")
    recordings = zip(figure.plots, figure.record(scene), strict=False)
    first, second = (Picture(scene, "data3d", plot, each.shapes) for plot, each in recordings)
    assert first.plot.scales == second.plot.scales
    same_places(first.mark_pixels("data"), second.mark_pixels("data"), within=1)
    w = scene.runs[0].params[-1]
    surface_is(first, lambda places: places @ w[:2] + w[2])


def test_more_noise_does_not_turn_the_camera():
    pictures = [draw("data3d", dataset="plane", samples=40, noise=noise) for noise in (0, 3, 5)]
    assert len({tuple(picture.plot.camera.near) for picture in pictures}) == 1


def test_the_axes_hold_still_while_a_run_plays():
    scene = scene_of(PLANE, **FULL)
    early, late = (record(scene.at(tick), "data3d")[0] for tick in (0, 60))
    same_places(early.mark_pixels("data"), late.mark_pixels("data"))


def test_the_description_counts_the_rows_on_each_side():
    scene = scene_of(PLANE, step=5, **FULL)
    w = scene.run.params[5]
    above = (PLANE[0] @ w[:2] + w[2] < Y).sum()
    assert f"{above} lie above their predictions and {40 - above} below" in describe(
        "data3d", scene
    )
    assert "of 40 right" in describe("data3d", scene_of(CLASSES, loss="cross-entropy", **FULL))


@pytest.mark.parametrize(
    "data, settings, words",
    [
        (None, {}, "two or more features"),
        (None, {"function": "x^2 + y^2"}, "A function has no data3d view"),
        ((X, np.arange(40) % 3), {"loss": "cross-entropy"}, "a number or two classes"),
    ],
)
def test_where_it_does_not_apply_the_error_says_why(tmp_path, data, settings, words):
    with pytest.raises(InputError, match=words):
        gdviz.export(tmp_path / "a.png", data, view="data3d", epochs=3, **settings)


@pytest.mark.parametrize("step", [4, 60])
def test_a_place_on_the_fitted_surface_has_a_pixel_and_the_reverse(step):
    picture = draw("data3d", PLANE, step=step, **FULL)
    plot, w, places = picture.plot, picture.scene.run.params[step], X[:8, :2]
    pixels = projection(picture)(places, places @ w[:2] + w[2])
    assert_allclose([plot.pixels_of_place(place) for place in places], pixels)
    assert_allclose([plot.place_at(pixel) for pixel in pixels], places, atol=0.01)
    assert np.isnan(plot.pixels_of_place((99, 0))).all() and plot.place_at((1, 1)) is None
