"""What the data plot draws for classes, held-out rows and typed models, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.plots.chart import TICK_TEXT
from gdviz.plots.shapes import Text
from gdviz.plots.text import width_of
from gdviz.session.data_view import describe_classes
from tests.drawing import along, draw

pytestmark = pytest.mark.usefixtures("qapp")


def classes(features, rows=60):
    random = np.random.default_rng(features)
    x = random.normal(1, 2, (rows, features))
    return x, (x.sum(axis=1) - features + random.normal(0, 2, rows) > 0).astype(float)


def params(picture, run=0):
    track = picture.scene.tracks[run]
    return track.params_at(picture.scene.step_on(track))


def quadratic(points):
    a, b = points.T
    return np.column_stack([a, b, a * a, a * b, b * b, np.ones(len(a))])


def test_one_feature_has_its_sigmoid_and_its_mistakes():
    x, y = classes(1)
    picture = draw("data", (x, 2 * y - 1), step=3)
    w, b = params(picture)
    across, up = picture.lines("fit")[:, 0].T
    assert_allclose(up, 1 / (1 + np.exp(-(w * across + b))), atol=1e-6)
    wrong = (w * x[:, 0] + b >= 0) != (y == 1)
    assert_allclose(picture.marks("mistakes"), np.column_stack([x, y])[wrong], atol=1e-6)
    assert picture.texts("accuracy")[0].startswith(f"{60 - wrong.sum()} of 60 right")
    assert {"y = -1", "y = 1"} <= set(picture.legend)
    assert f"{60 - wrong.sum()} of 60 right" in describe_classes(picture.scene)


def test_two_features_have_classes_by_shape_and_a_wash_of_the_probability():
    x, y = classes(2)
    picture = draw("data", (x, y), step=5)
    *w, b = params(picture)
    zeros, ones = picture.find("data")
    assert zeros.shape.symbol != ones.shape.symbol and zeros.shape.colour != ones.shape.colour
    assert_allclose(picture.to_data(ones.shape.points), x[y == 1], atol=1e-6)
    assert_allclose(along(picture.lines("fit")) @ w + b, 0, atol=1e-6)
    for sign, role in ((-1, "wash 0"), (1, "wash 1")):
        assert len(picture.find(role)) > 2
        for band in picture.find(role):
            scores = picture.to_data(np.vstack(band.shape.rings)) @ w + b
            likelihood = 1 / (1 + np.exp(-sign * scores))
            assert_allclose(likelihood.min(), band.role.value, atol=1e-6)
            assert likelihood.max() < band.role.value + 0.1 + 1e-6


def test_curved_boundaries_are_where_each_runs_score_is_zero():
    picture = draw("data", dataset="circles", degree=2, compare="l2=0.01,0.1")
    for run in (0, 1):
        points = along(picture.lines("fit", run))
        assert len(points) > 50
        assert_allclose(quadratic(points) @ params(picture, run), 0, atol=0.01)
    exact = picture.scene.objective.exact.params
    assert_allclose(quadratic(along(picture.lines("exact"))) @ exact, 0, atol=0.01)


def test_further_features_are_named_and_held_at_their_means():
    x, y = classes(3)
    picture = draw("data", (x, y), look={"feature": 2, "feature_up": 0})
    w1, w2, w3, b = params(picture)
    across, up = along(picture.lines("fit")).T
    assert_allclose(w3 * across + w1 * up + w2 * x[:, 1].mean() + b, 0, atol=1e-6)
    assert "held at their means: x2" in picture.legend
    wrong = (x @ [w1, w2, w3] + b >= 0) != (y == 1)
    assert_allclose(picture.marks("mistakes"), x[wrong][:, [2, 0]], atol=1e-6)


@pytest.mark.parametrize("size", [1, 1e40])
def test_separable_classes_have_no_exact_boundary_and_any_score_can_be_drawn(size):
    x, _y = classes(2)
    start = [size, -size, 0]
    picture = draw("data", (x, 1.0 * (x[:, 0] > x[:, 1])), step=0, init=start, scaling="none", lr=1)
    assert "exact" not in picture.roles | set(picture.named) and "mistakes" not in picture.roles
    assert_allclose(*along(picture.lines("fit")).T, atol=1e-6)
    assert picture.texts("accuracy") == ["60 of 60 right (100%)"]


def test_held_out_rows_are_hollow_and_within_the_frame():
    x = np.arange(10.0)
    picture = draw("data", (x, x**2), holdout=0.3, shuffle=False)
    points = np.column_stack([x, x**2])
    assert_allclose(picture.marks("data"), points[:7], atol=1e-6)
    assert_allclose(picture.marks("held out"), points[7:], atol=1e-6)
    assert_allclose(picture.marks("hollow"), points[7:], atol=1e-6)


@pytest.mark.parametrize(
    ("model", "curve", "gap"),
    [
        ("a/(x - 0.3)", lambda x: 1 / (x - 0.3), (0.3, 0.3)),
        ("a*sqrt(x^2 - 0.5)", lambda x: np.sqrt(x**2 - 0.5), (-0.7, 0.7)),
        ("a*tanh(40x)", lambda x: np.tanh(40 * x), None),
    ],
)
def test_a_typed_model_is_its_curve_with_gaps_only_where_it_has_them(model, curve, gap):
    x = np.array([-3, -2, -1, 1, 2, 3.0])
    picture = draw("data", (x, curve(x)), step=0, model=model, init=[1], lr=0.01, epochs=2)
    lines = picture.lines("fit")
    ends = lines[picture.holds(picture.line_pixels("fit"), -1)]
    assert_allclose(ends[:, 1], curve(ends[:, 0]), atol=1e-5)
    if gap:
        assert ((lines[..., 0].max(axis=1) < gap[0]) | (lines[..., 0].min(axis=1) > gap[1])).all()
    else:
        assert_allclose(lines[1:, 0], lines[:-1, 1])
    assert any(text.startswith("ŷ = a") for text in picture.legend)


@pytest.mark.parametrize(
    ("settings", "roles"),
    [({}, {"square"}), ({"loss": "mae"}, {"residuals"}), ({"dataset": "wave"}, set())],
)
def test_squares_are_drawn_only_for_squared_error(settings, roles):
    picture = draw("data", look={"squares": True}, **settings)
    assert picture.roles & {"square", "residuals"} == roles


def test_many_rows_are_counted_but_not_hidden_under_rings():
    x, y = classes(2, 12_000)
    picture = draw("data", (x, y), holdout=0.1, shuffle=False, lr=1, epochs=3)
    *w, b = params(picture)
    right = ((x @ w + b >= 0) == (y == 1))[:10_800].sum()
    assert picture.texts("accuracy")[0].startswith(f"{right:,} of 10,800 right")
    assert "mistakes" not in picture.roles and len(picture.marks("held out")) == 200


@pytest.mark.parametrize("scaling", ["none", "standardize"])
def test_a_typed_models_best_curve_is_drawn_whatever_the_scaling(scaling):
    x = np.arange(1.0, 9)
    picture = draw("data", (x, 50 * np.exp(-0.3 * x)), model="a*exp(-k*x)", scaling=scaling)
    points = picture.lines("exact")[picture.holds(picture.line_pixels("exact"), -1)]
    assert len(points) > 10
    assert_allclose(points[:, 1], 50 * np.exp(-0.3 * points[:, 0]), atol=1e-4)


def test_a_typed_models_parameters_stay_in_their_lanes_as_they_overshoot():
    year = np.arange(1990.0, 2021)
    users = 12 * np.exp(0.11 * (year - 1990)) * (1 + 0.04 * np.sin(7 * year))
    picture = draw("parameters", (year, users), model="a*exp(k*x)")
    a = picture.scene.run.params[:, 0]
    assert a.max() > 1.3 * a[-1]
    assert picture.holds(picture.line_pixels("path")).all()


def test_a_long_name_of_a_parameter_keeps_clear_of_its_ticks():
    x = np.arange(1.0, 9)
    picture = draw("parameters", (x, 190 * x / (2 + x)), model="V_max*x/(half_dose + x)")
    assert picture.texts("lane") == ["half_dose", "V_max"]
    names, ticks = (
        [each.shape for each in picture.find(role, Text)] for role in ("lane", "y tick")
    )
    right_of_names = max(name.x + width_of(name.marked, 13) for name in names)
    assert right_of_names < min(tick.x - width_of(tick.text, TICK_TEXT) for tick in ticks)
