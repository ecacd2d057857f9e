"""The surfaces and the loss of every kind of model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.plots.axes import Frame
from gdviz.plots.surface.common import surface_of
from gdviz.session.descriptions import describe
from gdviz.session.view import PLOTS
from tests.drawing import along, distance, draw, record, scene_of
from tests.plots import checks
from tests.plots.model_cases import COSTS, SEEDS, is_lowest, model_case
from tests.plots.test_truth import contour_is_at_its_level, curve_is

pytestmark = pytest.mark.usefixtures("qapp")
X = np.linspace(0.2, 6, 40)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_map_shows_the_loss_and_where_the_data_touches_the_penalty(seed):
    case = model_case(seed)
    picture, pair = record(case.scene, "surface")[0], list(case.scene.pair)
    checks.legend_lists_what_is_there(picture)
    checks.line_is(picture, picture.line_pixels("path"), picture.to_pixels(*case.path[:26, pair].T))
    for entry in picture.find("contour"):
        contour_is_at_its_level(picture, entry, case.in_slice(case.height))
    (star,) = picture.marks("exact")
    assert is_lowest(case.in_slice(case.height), star)
    if not (case.l1 or case.l2):
        assert not picture.roles & {"penalty", "data contour", "free fit"}
        return
    assert pair == [0, 1]
    penalty, data_loss = case.in_slice(case.penalty), case.in_slice(case.data_loss)
    outline = along(picture.lines("penalty"))
    assert_allclose(penalty(outline), penalty(star), rtol=0.01)
    assert data_loss(outline).min() >= data_loss(star) * (1 - 1e-3)  # they touch, and never cross
    assert distance(picture.mark_pixels("exact"), picture.line_pixels("penalty"))[0] < 1
    for entry in picture.find("data contour"):
        contour_is_at_its_level(picture, entry, data_loss)
    (free,) = picture.marks("free fit")
    assert is_lowest(data_loss, free)
    assert ("no penalty" in picture.named) == (case.x.shape[1] == 1)
    if np.abs(picture.mark_pixels("free fit") - picture.mark_pixels("exact")).max() > 5:
        assert distance(picture.mark_pixels("exact"), picture.line_pixels("data contour"))[0] < 2


@pytest.mark.parametrize("seed", SEEDS)
def test_the_slice_and_both_losses_are_true(seed):
    case = model_case(seed)
    picture = record(case.scene, "slice")[0]

    def cost(xs):
        return case.height(np.column_stack([xs, np.tile(case.path[25, 1:], (len(xs), 1))]))

    curve_is(picture, picture.line_pixels("curve"), cost)
    picture, held_out = record(case.scene, "loss")[0], case.held_out(case.path)
    checks.legend_lists_what_is_there(picture)
    checks.series_is(picture, case.height(case.path), 25)
    points, best = picture.to_pixels(np.arange(61), held_out), int(held_out.argmin())
    checks.line_is(picture, picture.line_pixels("held out"), points)
    checks.same_places(picture.mark_pixels("best step"), points[[best]])
    assert f"best step: {best}" in picture.named
    assert f"lowest at step {best}," in describe("loss", case.scene)
    assert ("training, with the penalty" in picture.named) == bool(case.l1 or case.l2)


def test_each_compared_run_has_its_own_held_out_loss():
    case = model_case(0)
    settings = {name: value for name, value in case.settings.items() if name != "l2"}
    picture = draw("loss", (case.x, case.y), compare="l2=0,2", **settings)
    for i, run in enumerate(picture.scene.runs):
        points = picture.to_pixels(np.arange(61), case.held_out(run.path))
        checks.line_is(picture, picture.line_pixels("held out", i), points)
        checks.same_places(picture.mark_pixels("best step", i), points[[points[:, 1].argmax()]])


def test_the_penalty_can_be_hidden_and_the_bias_chosen():
    case = model_case(1)
    picture = record(case.scene_with(look={"penalty_shape": False, "up": 2}), "surface")[0]
    assert picture.scene.pair == (0, 2) and "penalty" not in picture.roles


def test_each_crease_is_where_one_error_is_zero():
    x, y = np.array([0.0, 1, 2, 3, 4]), np.array([1, 2.5, 5.5, 6, 12])
    picture = draw("surface", (x, y), loss="mae", scaling="none")
    lines = picture.lines("crease")
    errors = np.abs(lines[..., :1] * x + lines[..., 1:] - y).max(axis=1)
    assert errors.argmin(axis=1).tolist() == [0, 1, 2, 3, 4] and errors.min(axis=1).max() < 1e-3
    assert "crease" in record(picture.scene, "surface3d")[0].roles


def test_separable_classes_have_no_star_and_a_valley_that_leaves_the_frame():
    x, y = X - 2, (X > 3).astype(float)
    scene = scene_of((x, y), scaling="none", epochs=50)

    def height(theta):
        return COSTS["cross-entropy"](theta[:, :1] * x + theta[:, 1:], y).mean(axis=1)

    for view in ("surface3d", "loss", "parameters", "surface"):
        picture = record(scene, view)[0]
        assert "exact" not in picture.roles and "separable" in " ".join(picture.named)
        assert "no optimum" in describe(view, scene)
    for entry in picture.find("contour"):
        contour_is_at_its_level(picture, entry, height)
    lowest = picture.find("contour")[-1].shape
    assert not picture.holds(np.concatenate(lowest[:2]), margin=-0.5).all()


def test_a_typed_model_shows_its_false_valley_under_its_own_names():
    y = np.sin(2 * X)
    settings = {"model": "amp*sin(k*x)", "init": [1, 0.3], "lr": 0.05, "batch_size": "full"}
    picture = draw("surface", (X, y), epochs=2000, **settings)

    def height(theta):
        return ((theta[:, :1] * np.sin(theta[:, 1:] * X) - y) ** 2).mean(axis=1) / 2

    assert picture.texts("x label") + picture.texts("y label") == ["amp", "k"]
    for entry in picture.find("contour"):
        contour_is_at_its_level(picture, entry, height)
    assert height(picture.marks("exact"))[0] < 1e-6 and height(picture.marks("ball"))[0] > 0.1


@pytest.mark.parametrize(
    "model, predict, shift",
    [
        ("a*sin(b*x)", lambda a, b, x: a * np.sin(b * x), 0),
        ("a*exp(b*x)", lambda a, b, x: a * np.exp(b * x), 0),
        ("a*x + b + 1e9", lambda a, b, x: a * x + b + 1e9, 1e9),
    ],
)
def test_a_typed_models_heights_lose_nothing_to_single_precision(model, predict, shift):
    y = np.sin(2 * X) + shift
    surface = surface_of(scene_of((X, y), model=model, init=[1, 1], lr=1e-9, epochs=1))
    with np.errstate(all="ignore"):
        grid, heights = surface.heights_over(Frame(-2, 2, -3, 12))
    expected = ((predict(grid[..., :1], grid[..., 1:], X) - y) ** 2).mean(axis=-1) / 2
    assert_allclose(heights, expected, rtol=1e-4)


def test_a_typed_model_marks_where_it_has_no_value():
    picture = draw("surface", (X, np.sqrt(X)), model="a*sqrt(x+b)", init=[1, 1], epochs=5)
    crosses = picture.marks("undefined")
    assert len(crosses) and (crosses[:, 1] < -X.min()).all() and "no value" in picture.named


def test_summed_squares_of_many_typed_rows_keep_their_height():
    x = np.random.default_rng(0).uniform(0, 3, 6000)
    picture = draw("surface", (x, 2 * x + 1), model="a*x+b", loss="sse", lr=1e-6, epochs=1)
    entry = picture.find("contour")[3]
    theta = picture.to_data(entry.shape.starts[::10])
    sums = ((theta[:, :1] * x + theta[:, 1:] - 2 * x - 1) ** 2).sum(axis=1)
    assert sums == pytest.approx(entry.role.value, rel=0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"dataset": "circles", "degree": 2, "l1": 5},
        {"dataset": "blobs", "noise": 0.1, "l2": 0.01, "holdout": 0.2},
        {"dataset": "wave", "l2": 0.01, "holdout": 0.2, "batch_size": 8},
        {"model": "a*x", "l1": 0.1},
        {"bias": False, "l2": 1},
        {"loss": "mae", "l2": 1, "holdout": 0.3, "lr": 1e6},
    ],
    ids=str,
)
def test_every_plot_that_applies_is_drawn_and_described(settings):
    scene = scene_of(samples=30, epochs=10, **settings)
    for view in filter(scene.offers, PLOTS):
        picture = record(scene, view)[0]
        assert len(picture.roles) > 1 and describe(view, picture.scene)
