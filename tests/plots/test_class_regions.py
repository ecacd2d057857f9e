"""The plots of three or more classes, against a softmax that is worked out here."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax
from sklearn.datasets import load_iris
from sklearn.preprocessing import PolynomialFeatures

from gdviz.engine.data.dataset import select_rows
from gdviz.engine.experiment import configure
from gdviz.plots.shapes import Fill, Marks
from gdviz.plots.theme import LIGHT
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.descriptions import describe
from gdviz.session.scene import Scene
from gdviz.session.study import Study
from tests.drawing import along, distance, draw, joined, record, scene_of
from tests.plots import checks
from tests.support import TREES, named_classes, several_classes


def log_probabilities(params, x, count, degree=1):
    products = PolynomialFeatures(degree, include_bias=False).fit_transform(x)
    return log_softmax(products @ params[:-count].reshape(count, -1).T + params[-count:], axis=1)


def is_inside(points, rings):
    """By the even-odd rule, as fills are painted."""
    segments = np.concatenate(
        [np.empty((0, 2, 2)), *(joined(np.vstack([r, r[:1]])) for r in rings)]
    )
    (x0, y0), (x1, y1) = segments.transpose(1, 2, 0)
    x, y = points[:, :1], points[:, 1:]
    with np.errstate(all="ignore"):
        crosses = ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) / (y1 - y0) * (x1 - x0))
    return crosses.sum(axis=1) % 2 == 1


@pytest.mark.parametrize("count, degree", [(3, 1), (4, 2), (10, 1)])
def test_regions_and_boundaries_are_the_models(count, degree):
    x, y = several_classes(count, 400)
    picture = draw("data", named_classes(count, rows=400), degree=degree, lr=1, epochs=60)
    run, (low, high) = picture.scene.run, picture.box

    def at(pixels, params=run.final):
        return log_probabilities(params, picture.to_data(pixels), count, degree)

    for role, params in (("fit", run.final), ("exact", run.exact.params)):
        drawn = picture.line_pixels(role)
        leaders = np.sort(at(along(drawn), params), axis=1)
        assert_allclose(leaders[:, -1], leaders[:, -2], atol=0.01)
        # Wherever the likeliest class changes from one pixel to the next, there is a line.
        for height in np.linspace(low[1] + 1, high[1] - 1, 9):
            row = np.column_stack(np.broadcast_arrays(np.arange(low[0], high[0]), height))
            changes = row[np.flatnonzero(np.diff(at(row, params).argmax(axis=1)))]
            assert distance(changes, drawn).max(initial=0) < 1.5
    points = np.random.RandomState(0).uniform(low, high, (500, 2))
    likeliest, bands = at(points).argmax(axis=1), np.floor(10 * np.exp(at(points).max(axis=1))) / 10
    shaded = np.zeros(len(points))
    for k in range(count):
        for entry in picture.find(f"wash {k}", Fill):
            assert entry.shape.colour == LIGHT.classes[k]
            is_own = (likeliest == k) & np.isclose(bands.clip(0.5, 0.9), entry.role.value)
            shaded += np.where(is_own, 1, -1) * is_inside(points, entry.shape.rings)
    assert (shaded == 1).mean() > 0.99
    for entry in picture.find("data", Marks):
        checks.same_places(entry.shape.points, picture.to_pixels(*x[y == entry.role.value].T))
    wrong = log_probabilities(run.final, x, count, degree).argmax(axis=1) != y
    checks.marks_are(picture, "mistakes", picture.to_pixels(*x[wrong].T))
    assert picture.texts("accuracy")[0].startswith(f"{400 - wrong.sum()} of 400 right")
    assert set(TREES[:count]) <= set(picture.legend)
    assert len({(e.shape.colour, e.shape.symbol) for e in picture.find("data", Marks)}) == count


def test_one_feature_has_a_curve_and_a_lane_for_each_class():
    x, y = several_classes(3, features=1)
    picture = draw("data", named_classes(3, features=1), look={"residuals": True}, lr=1, epochs=9)
    params = picture.scene.run.final

    def probabilities(xs):
        return np.exp(log_probabilities(params, xs[:, None], 3))

    curves = picture.find("fit")
    assert [entry.shape.colour for entry in curves] == list(LIGHT.classes[:3])
    for k, entry in enumerate(curves):
        across, up = picture.to_data(along(np.stack(entry.shape[:2], axis=1))).T
        assert_allclose(up, probabilities(across)[:, k], atol=0.002)
    heights = []
    for k, entry in enumerate(picture.find("data", Marks)):
        across, up = picture.to_data(entry.shape.points).T
        assert_allclose(across, x[y == k, 0], atol=1e-3)
        heights += set(up.round(3))
        across, up = picture.fills(f"wash {k}")[0][:-2].T
        assert_allclose(up, probabilities(across)[:, k], atol=0.002)
    assert len(heights) == 3 and 0 > heights[0] > heights[1] > heights[2]
    assert picture.ticks("y")[1].min() == 0
    errors = picture.lines("residuals")[:, :, 1]
    assert_allclose(errors[:, 0], 1, atol=0.002)
    assert_allclose(errors[:, 1], probabilities(x[:, 0])[np.arange(120), y], atol=0.002)


def test_an_adaptive_run_ends_on_the_star():
    picture = draw("surface", named_classes(3), optimizer="adam")
    run = picture.scene.run
    assert np.abs(run.final - run.exact.params)[:2].max() > 0.05  # it has drifted
    assert_allclose(picture.marks("exact"), [run.path[-1, :2]], atol=0.005)
    assert "exact, one of many" in picture.named


@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"lr": 0.3, "batch_size": 8, "holdout": 0.2, "l1": 0.01},
        {"lr": 1e9, "l2": 1},
        {"optimizer": "bfgs", "scaling": "whiten", "degree": 2, "bias": False},
        {"lr": 0.1, "compare": "degree=1,2"},
    ],
)
def test_every_plot_draws_and_describes_it(settings, features):
    scene = scene_of(named_classes(3, features=features), epochs=40, **settings)
    for view in filter(scene.offers, CATALOGUE):
        picture = record(scene, view)[0]
        assert len(picture.recorded) > 10 and "nan" not in describe(view, picture.scene)
    assert describe("data", scene).startswith("The classes ash, beech and cedar, by")


def test_with_every_point_deleted_the_plots_still_draw():
    scene = scene_of(named_classes(3), lr=0.1, epochs=5)
    empty = configure.with_points(scene.experiment, select_rows(scene.experiment.data, slice(0)))
    scene = Scene.of(Study((empty,)), scene.view)
    for view in filter(scene.offers, CATALOGUE):
        assert record(scene, view)[0].recorded
    assert record(scene, "data")[0].texts("hint") == ["Click to add points"]


def test_each_plot_says_truly_why_there_is_no_optimum():
    iris = load_iris()
    flowers = iris.data[:, :2], iris.target_names[iris.target]
    assert "separable, at least in part: it never stops falling" in draw("loss", flowers).legend
    x, y = several_classes(3)
    apart = x + 20 * np.eye(3)[y, :2], np.array(TREES)[y]
    assert "separable: it falls towards 0 for ever" in draw("loss", apart).legend
    for view in ("loss", "surface", "parameters"):
        picture = draw(view, flowers, holdout=0.4, shuffle=False, l2=0.1)
        assert "separable" not in " ".join([*picture.named, describe(view, picture.scene)])
        assert not {"exact", "penalty"} & picture.roles


def test_the_map_warns_that_compared_runs_may_end_at_other_best_fits():
    picture = draw("surface", named_classes(3), compare="optimizer=sgd,adam")
    assert "a run may end at an equally good fit outside this slice" in picture.legend
