"""Each method's picture, against the same method written out here."""

import numpy as np
import pytest

from gdviz.plots.shapes import Text
from gdviz.session.descriptions import describe
from tests.drawing import along, distance, draw, joined, record, scene_of

pytestmark = pytest.mark.usefixtures("qapp")
POWERS = np.array([[1, 3], [1, -3], [-1, 0]])
X = np.column_stack([np.linspace(-1, 3, 12), np.ones(12)])
Y = X @ [2, -1] + np.sin(np.arange(12))
BOWL = {"function": "x^2 + 5y^2", "init": [4, 2]}
PARTS = {"local quadratic", "estimate", "trial", "velocity", "gradient's part", "kind", "enlarged"}


class Boyd:
    """The example from chapter 9 of Boyd and Vandenberghe."""

    start = np.array([-1, 0.6])
    data, best = None, 2 * np.sqrt(2) * np.exp(-0.1)
    settings = {  # noqa: RUF012
        "function": "exp(x+3y-0.1) + exp(x-3y-0.1) + exp(-x-0.1)",
        "init": start.tolist(),
        "domain": [-2.5, 1.5, -1.2, 1.2],
    }

    def value(self, theta):
        return np.exp(theta @ POWERS.T - 0.1).sum(axis=-1)

    def gradient(self, theta):
        return np.exp(theta @ POWERS.T - 0.1) @ POWERS

    def hessian(self, theta):
        return POWERS.T * np.exp(POWERS @ theta - 0.1) @ POWERS


class Line:
    start, data, settings = np.zeros(2), (X[:, 0], Y), {"batch_size": "full", "scaling": "none"}
    best = np.linalg.lstsq(X, Y, rcond=None)[1][0] / 24

    def value(self, theta):
        return ((theta @ X.T - Y) ** 2).mean(axis=-1) / 2

    def gradient(self, theta):
        return (theta @ X.T - Y) @ X / 12

    def hessian(self, theta):
        return X.T @ X / 12


both = pytest.mark.parametrize("subject", [Boyd(), Line()], ids=["function", "data"])


def pictured(subject, view, step=None, **settings):
    return draw(view, subject.data, step, **subject.settings | settings)


def backtrack(subject, theta, d, c=0.1, shrink=0.5):
    trials, slope = [1.0], subject.gradient(theta) @ d
    while subject.value(theta + trials[-1] * d) > subject.value(theta) + c * trials[-1] * slope:
        trials.append(trials[-1] * shrink)
    return np.array(trials)


def lies_on(picture, role, curve):
    x, _y = picture.lines(role).reshape(-1, 2).T
    assert len(x)
    gaps = picture.to_pixels(x, curve(x)) - picture.line_pixels(role).reshape(-1, 2)
    assert np.median(np.abs(gaps[:, 1])) < 0.01 and np.abs(gaps).max() < 1.5


def arrow(picture, role):
    return picture.lines(role)[0, 0], picture.fills(role)[0][0]


@both
def test_the_ray_is_boyds_backtracking_diagram(subject):
    search = {"line_search": "backtracking", "lr": 1, "armijo": 0.3, "shrink": 0.7, "epochs": 5}
    picture, theta = pictured(subject, "ray", 0, **search), subject.start
    d = -subject.gradient(theta)
    trials, here = backtrack(subject, theta, d, 0.3, 0.7), subject.value(theta)

    def height(t):
        return subject.value(theta + np.multiply.outer(t, d))

    lies_on(picture, "curve", height)
    lies_on(picture, "tangent", lambda t: here - t * (d @ d))
    lies_on(picture, "armijo", lambda t: here - 0.3 * t * (d @ d))
    assert picture.marks("accepted")[0] == pytest.approx([trials[-1], height(trials[-1])])
    rings, far = picture.marks("trial"), [head[0, 0] for head in picture.fills("far trial")]
    assert rings[:, 1] == pytest.approx(height(rings[:, 0]))
    shown = [*far, *rings[:, 0]]
    assert shown == pytest.approx(trials[-1 - len(shown) : -1])
    left_out = len(trials) - 1 - len(shown)
    assert picture.texts("remark") == (
        [f"longer trials: {left_out}, up to t = 1"] if left_out else []
    )
    assert f"Trials: {len(trials)}." in describe("ray", picture.scene)
    on_map = pictured(subject, "surface", 0, **search)
    places = on_map.to_pixels(*(theta + trials[:, None] * d).T)
    assert on_map.mark_pixels("trial") == pytest.approx(places[on_map.holds(places, 3.5)], abs=0.01)


def test_an_exact_search_accepts_the_bottom_and_follows_the_playhead():
    line, theta = Line(), np.zeros(2)
    for step in range(3):
        g = line.gradient(theta)
        length = g @ g / (g @ line.hessian(theta) @ g)
        picture = pictured(line, "ray", step, line_search="exact", epochs=200)
        assert picture.marks("accepted")[0, 0] == pytest.approx(length)
        assert "armijo" not in picture.roles
        theta = theta - length * g
    at_rest = pictured(line, "ray", line_search="exact", epochs=200)
    assert "later steps barely move" in at_rest.texts("remark")[0]
    assert at_rest.texts("y label") == ["change in loss"] and at_rest.marks("accepted")[0, 1] < 0


def test_in_ascent_the_ray_shows_the_function_itself():
    picture = draw(
        "ray", step=0, function="4 - x^2", init=2, maximize=True, line_search="backtracking", lr=1
    )
    lies_on(picture, "curve", lambda t: 4 - (2 - 4 * t) ** 2)
    lies_on(picture, "armijo", lambda t: 1.6 * t)


def has_contour(picture, role, theta, gradient, hessian):
    centre = theta - np.linalg.solve(hessian, gradient)
    offsets = picture.lines(role)[1:-1, 0] - centre
    levels = np.einsum("ni,ij,nj->n", offsets, hessian, offsets)
    assert np.median(levels) == pytest.approx((theta - centre) @ hessian @ (theta - centre))
    assert distance(picture.to_pixels(*theta)[None], picture.line_pixels(role)) < 0.5
    assert picture.marks(f"centre of {role}")[0] == pytest.approx(centre, abs=1e-6)
    return centre


@both
@pytest.mark.parametrize("optimizer", ["newton", "conjugate-gradient"])
def test_the_ellipse_is_the_local_quadratics_contour(subject, optimizer):
    picture, theta = pictured(subject, "surface", 0, optimizer=optimizer, epochs=5), subject.start
    centre = has_contour(
        picture, "local quadratic", theta, subject.gradient(theta), subject.hessian(theta)
    )
    assert np.array(arrow(picture, "to the centre")) == pytest.approx(
        np.array([theta, centre]), abs=1e-6
    )
    assert "kind" not in picture.roles and "has its minimum" in describe("surface", picture.scene)


@both
def test_bfgs_shows_its_estimate_beside_the_truth(subject):
    g = subject.gradient(subject.start)
    s = -backtrack(subject, subject.start, -g)[-1] * g
    theta = subject.start + s
    y = subject.gradient(theta) - g
    estimate = np.eye(2) - np.outer(s, s) / (s @ s) + np.outer(y, y) / (s @ y)
    picture = pictured(subject, "surface", 1, optimizer="bfgs", epochs=5)
    has_contour(picture, "estimate", theta, g + y, estimate)
    has_contour(picture, "local quadratic", theta, g + y, subject.hessian(theta))


@pytest.mark.parametrize("start", [[2, 1], [1, 2]])
def test_a_saddle_is_a_hyperbola_and_is_named(start):
    picture = draw(
        "surface", step=0, function="x^2 - 2y^2", init=start, optimizer="newton", epochs=2
    )
    has_contour(
        picture, "local quadratic", np.array(start), np.multiply(start, [2, -4]), np.diag([2, -4])
    )
    assert picture.texts("kind") == ["the quadratic's centre is a saddle"]
    assert "has a saddle at (0, 0)" in describe("surface", picture.scene)


def test_the_parabola_shows_newton_heading_for_a_maximum():
    picture = draw("slice", step=0, function="cos(x)", init=0.9, optimizer="newton", epochs=3)
    lies_on(
        picture,
        "local quadratic",
        lambda x: np.cos(0.9) * (1 - (x - 0.9) ** 2 / 2) - np.sin(0.9) * (x - 0.9),
    )
    assert picture.marks("centre of local quadratic")[0, 0] == pytest.approx(0.9 - np.tan(0.9))
    assert picture.texts("kind") == ["the quadratic's centre is a maximum"]


@both
@pytest.mark.parametrize("lr", [0.05, 0.003])
@pytest.mark.parametrize("optimizer", ["momentum", "nesterov"])
def test_a_step_with_momentum_is_the_sum_of_its_arrows(subject, optimizer, lr):
    """In the textbook's form, where Nesterov takes the gradient ahead of the position."""
    position, velocity = subject.start, np.zeros(2)
    for _step in range(3):
        before, ahead = position, position + 0.8 * velocity
        ball = ahead if optimizer == "nesterov" else position
        velocity = 0.8 * velocity - lr * subject.gradient(ball)
        position = position + velocity
    expected = {"velocity": (before, ahead), "gradient's part": (ahead, position)}
    if optimizer == "nesterov":
        expected["look-ahead"] = position, position + 0.8 * velocity
    picture = pictured(subject, "surface", 2, optimizer=optimizer, momentum=0.8, lr=lr, epochs=9)
    (factor,) = [int(text[:-1].split()[-1]) for text in picture.texts("enlarged")] or [1]
    for role, ends in expected.items():
        drawn = ball + factor * (np.array(ends) - ball)
        assert picture.fills(role)[0][0] == pytest.approx(drawn[1], abs=1e-6)
        assert all(tail == pytest.approx(drawn[0], abs=1e-6) for tail in picture.lines(role)[:, 0])


@pytest.mark.parametrize("optimizer", ["momentum", "newton", "bfgs"])
def test_no_parts_at_the_end_at_rest_or_when_switched_off(optimizer):
    settings = BOWL | {"optimizer": optimizer, "epochs": 400}
    assert PARTS & draw("surface", step=0, **settings).roles
    for when in ({}, {"step": 398}, {"step": 0, "look": {"method_parts": False}}):
        assert not PARTS & draw("surface", **settings | when).roles


@both
def test_convergence_is_the_gap_and_the_gradients_norm(subject):
    picture, path = pictured(subject, "convergence", lr=0.1, epochs=30), [subject.start]
    for _step in range(30):
        path.append(path[-1] - 0.1 * subject.gradient(path[-1]))
    path = np.array(path)
    gap, norm = subject.value(path) - subject.best, np.linalg.norm(subject.gradient(path), axis=1)
    for role, values in (("loss", gap), ("gradient", norm)):
        true = joined(picture.to_pixels(np.arange(31), values))
        assert distance(along(picture.line_pixels(role)), true).max() < 0.1
    assert picture.marks("ball")[0] == pytest.approx([30, gap[-1]], rel=1e-6)
    assert "rounding floor" not in picture.roles


@both
def test_newtons_cliff_ends_on_a_line_for_rounding(subject):
    picture = pictured(subject, "convergence", optimizer="newton", epochs=15)
    floor = picture.marks("ball")[0, 1]
    assert (
        1e-17 < floor < 1e-13
        and np.isclose(picture.lines("rounding floor")[:, 0, 1], floor, atol=0).any()
    )
    assert "0, or lost in rounding" in picture.named


def test_without_a_best_value_only_the_gradient_is_drawn():
    picture = draw("convergence", ([1, 2, 3, 4], [0, 0, 1, 1]), loss="cross-entropy", epochs=9)
    assert "loss" not in picture.roles and "there is no best value" in picture.legend


def test_the_axes_keep_the_formulas_own_names():
    scene = scene_of(step=0, function="J(θ0,θ1) = θ0^2 + 3(θ1-1)^2", optimizer="bfgs")
    pictures = record(scene, "ray", "convergence", "surface")[:-1]
    assert [p.texts("y label") for p in pictures] == [["J at θ + t·d"], ["J − best, ‖g‖"], ["θ₁"]]


def test_runs_line_up_by_evaluations_of_the_gradient():
    look = {"time_axis": "gradients"}
    scene = scene_of(step=4, look=look, compare="optimizer=sgd,bfgs", epochs=5, **Boyd.settings)
    assert [scene.step_on(track) for track in scene.tracks] == [4, 3]  # BFGS takes one at each end
    picture = record(scene.at(99), "convergence")[0]
    assert picture.texts("x label") == ["gradients evaluated"]
    assert picture.marks("ball")[:, 0].round(6).tolist() in ([5, 6], [6, 5])


def test_the_rate_follows_its_schedule_warm_up_and_changes():
    settings = {
        "lr": 0.08,
        "schedule": "cosine",
        "period": 50,
        "warmup": 10,
        "rate_from": "20:0.02",
    }
    picture, t = draw("rate", epochs=50, **BOWL | settings), np.arange(50)
    rates = (
        np.where(t < 20, 0.08, 0.02)
        * (1 + np.cos(np.pi * t / 50))
        / 2
        * np.minimum(1, (t + 1) / 10)
    )
    assert distance(picture.to_pixels(t, rates), picture.line_pixels("set")).max() < 0.7
    assert picture.marks("change")[0] == pytest.approx([20, rates[20]])
    assert "From step 20 the rate is changed to 0.02." in describe("rate", picture.scene)


@both
def test_the_rate_shows_searched_lengths_and_effective_rates(subject):
    theta, lengths = subject.start, []
    for _step in range(6):
        lengths.append(backtrack(subject, theta, -subject.gradient(theta))[-1])
        theta = theta - lengths[-1] * subject.gradient(theta)
    picture = pictured(subject, "rate", line_search="backtracking", lr=1, epochs=6)
    assert (
        distance(picture.to_pixels(np.arange(6), lengths), picture.line_pixels("searched")).max()
        < 0.1
    )
    theta, squares = subject.start, 0
    for _step in range(4):
        squares = squares + (g := subject.gradient(theta)) ** 2
        theta = theta - 0.3 * g / np.sqrt(squares)
    picture = pictured(subject, "rate", 3, optimizer="adagrad", lr=0.3, epochs=6)
    assert picture.marks("effective now")[:, 1] == pytest.approx(0.3 / np.sqrt(squares))


def test_compared_runs_are_named_beside_their_own_lines():
    picture = draw("loss", compare="lr=0.002,0.01,0.03", epochs=60, **BOWL)
    names = picture.find("run name", Text)
    assert len(names) >= 2
    for name in names:
        place = np.array([name.shape[:2]])
        gaps = [distance(place, picture.line_pixels("path", run))[0] for run in range(3)]
        assert name.shape.text == picture.scene.labels[np.argmin(gaps)] and min(gaps) > 7


@pytest.mark.parametrize(
    "settings",
    [
        {"function": "x^2", "init": 0, "optimizer": "bfgs"},
        {"function": "x^3", "init": 0, "optimizer": "newton", "line_search": "backtracking"},
        {"function": "x^2", "init": 3, "optimizer": "momentum", "lr": 1e6, "epochs": 200},
        {"function": "x + y", "optimizer": "conjugate-gradient"},
        {"function": "x - log(x)", "init": 9, "line_search": "backtracking", "lr": 100},
        {"function": "|x| + y^2", "optimizer": "bfgs", "gradient_noise": 0.1},
        {"degree": 8, "optimizer": "adam", "lr": 0.1, "scaling": "standardize"},
        {"dataset": "wave", "optimizer": "bfgs", "batch_size": 20, "lr": 1, "epochs": 2},
    ],
    ids=str,
)
def test_awkward_runs_are_drawn_and_described(settings):
    scene = scene_of(look={"time_axis": "gradients"}, **{"epochs": 9} | settings)
    views = list(filter(scene.offers, ["ray", "convergence", "rate", "surface"]))
    for moment in (scene.at(0), scene):
        for picture in record(moment, *views)[:-1]:
            texts = [
                entry.shape.text for entry in picture.recorded if isinstance(entry.shape, Text)
            ]
            assert "nan" not in " ".join([*texts, describe(picture.view, moment)]).lower()
