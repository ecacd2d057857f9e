"""The sweeps of exact fits and the weights against λ, on the page and in the window."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QToolButton

import gdviz
from gdviz.errors import InputError
from gdviz.plots.model_sweep import spread_out
from gdviz.plots.shapes import Lines, Text
from gdviz.session.descriptions import describe
from tests.drawing import draw, record
from tests.plots import checks
from tests.plots.model_cases import TRAINING, model_case
from tests.support import place

pytestmark = pytest.mark.usefixtures("qapp")


def ridge(x, y, strength):
    design = np.column_stack([x, np.ones(len(x))])
    brake = np.diag([strength * len(x)] * x.shape[1] + [0])
    return np.linalg.solve(design.T @ design + brake, design.T @ y)


@pytest.mark.parametrize("over", ["l2", "degree", "rows"])
def test_both_losses_are_those_of_the_exact_fits(over):
    case = model_case(0)
    x, y = case.x[:, 0], case.y
    picture = record(case.scene_with(look={"sweep_over": over}), "sweep")[0]
    values, losses = picture.scene.model_sweep("sweep").values, []
    for value in values:
        rows = value if over == "rows" else TRAINING
        if over == "l2":
            theta = ridge(case.x[:rows], y[:rows], value)
        else:
            theta = np.polyfit(x[:rows], y[:rows], value if over == "degree" else 1)
        halves = (np.polyval(theta, x) - y) ** 2 / 2
        losses.append([halves[:rows].mean(), halves[TRAINING:].mean()])
    training, held_out = np.transpose(losses)
    checks.legend_lists_what_is_there(picture)
    checks.marks_are(picture, "training", picture.to_pixels(values, training))
    checks.marks_are(picture, "held out", picture.to_pixels(values, held_out))
    assert "exact fits, not descent" in picture.legend
    assert describe("sweep", picture.scene).startswith("Exact fits")
    if over != "rows":
        best = held_out.argmin()
        assert_allclose(picture.marks("best value"), [[values[best], held_out[best]]], rtol=1e-3)


def test_ridge_shrinks_each_named_weight():
    case = model_case(5)
    picture = record(case.scene, "coefficients")[0]
    values = picture.scene.model_sweep("coefficients").values
    weights = np.array([ridge(case.x[:TRAINING], case.y[:TRAINING], v)[:-1] for v in values])
    lines, names = picture.find("weight", Lines), picture.find("weight name", Text)
    assert [entry.shape.text for entry in names] == picture.scene.problem.names[:3]
    for line, name in zip(lines, names, strict=True):
        points = picture.to_pixels(values, weights[:, line.role.value])
        checks.line_is(picture, np.stack(line.shape[:2], axis=1), points)
        assert name.shape.colour == line.shape.colour and abs(name.shape.y - points[0, 1]) < 15
    assert_allclose(picture.lines("in use")[..., 0], 0.3, rtol=1e-3)
    assert "zero from" not in picture.roles


def test_the_lasso_reaches_zero_where_the_threshold_says():
    x = np.array(
        [[1.0, 1], [1, -1], [-1, 1], [-1, -1]]
    )  # orthogonal, so each weight is thresholded
    picture = draw("coefficients", (x, x @ [3, -0.5]), l1=0.2, scaling="none")
    values = picture.scene.model_sweep("coefficients").values
    expected = [[values[values >= size][0], 0] for size in (3, 0.5)]
    assert_allclose(picture.marks("zero from"), expected, rtol=1e-3, atol=1e-3)
    assert "2 end at 0" in describe("coefficients", picture.scene)


def test_exploding_weights_get_a_logarithmic_axis_whose_ticks_are_true():
    x = np.linspace(0, 1, 12)
    picture = draw("coefficients", (x, np.cos(40 * x)), degree=8, l2=0.01, epochs=1)
    sweep, (pixels, values) = picture.scene.model_sweep("coefficients"), picture.ticks("y")
    assert picture.texts("y label") == ["weight, log scale"] and len(values) >= 4
    for entry in picture.find("weight", Lines):
        weight, y = sweep.weights[0, entry.role.value], entry.shape.starts[0, 1]
        assert ((values < weight) == (pixels > y)).all()


def test_names_keep_their_order_apart_and_inside():
    places = spread_out(np.array([50, 2, 51, 0, 99.0]), 10, 5, 95)
    assert np.argsort(places).tolist() == [3, 1, 0, 2, 4]
    assert np.diff(np.sort(places)).min() >= 10 and places.min() >= 5 and places.max() <= 95


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"view": "coefficients"}, "needs a penalty"),
        ({"view": "coefficients", "function": "x^2"}, "A function has no"),
        ({"view": "normal", "l1": 0.1}, "no L1 penalty"),
        ({"view": "normal", "loss": "mae"}, "squared-error loss"),
        ({"view": "normal", "model": "a*x"}, "typed"),
        ({"view": "sweep", "model": "a*x", "look": {"sweep_over": "degree"}}, "no sweep over"),
    ],
)
def test_a_view_that_does_not_apply_is_refused_with_its_reason(tmp_path, settings, reason):
    with pytest.raises(InputError, match=reason):
        gdviz.export(tmp_path / "figure.png", epochs=1, **settings)


def test_a_click_sets_the_penalty_and_the_sweep_is_kept(qtbot, show):
    window = show(l2=0.5, epochs=5)
    card, controller = window.workspace.grid.cards["detail_tab"], window.controller
    qtbot.mouseClick(card.tabs["coefficients"], Qt.LeftButton)
    qtbot.waitUntil(lambda: getattr(controller.scene.sweep, "done", 0) == 40)
    window.wait()
    sweep = controller.scene.sweep
    qtbot.mouseClick(card.view.viewport(), Qt.LeftButton, pos=place(card.view, -2, 1))
    window.wait()
    assert window.run.settings.l2 == pytest.approx(0.01, rel=0.1)
    assert controller.scene.sweep is sweep

    choice = card.findChild(QComboBox)
    assert not choice.isVisible()
    qtbot.mouseClick(card.tabs["sweep"], Qt.LeftButton)
    qtbot.keyClicks(choice, "D")
    qtbot.waitUntil(lambda: getattr(controller.scene.sweep, "done", 0) == 11)
    window.wait()
    middle = card.view.plot.frame.bottom + card.view.plot.frame.size[1] / 2
    qtbot.mouseClick(card.view.viewport(), Qt.LeftButton, pos=place(card.view, 3.2, middle))
    window.wait()
    assert window.run.settings.degree == 3


def test_the_best_step_is_reached_by_its_mark_and_its_button(qtbot, show):
    window = show(dataset="curve", samples=24, degree=9, epochs=400)
    cards = window.workspace.grid.cards
    (button,) = (b for b in cards["loss"].findChildren(QToolButton) if b.text() == "Best step")
    assert not button.isVisible() and not cards["detail_tab"].tabs["coefficients"].isVisible()
    window.change(holdout=0.4)
    window.wait()
    best, view = window.run.holdout.best_step, cards["loss"].view
    qtbot.mouseClick(button, Qt.LeftButton)
    assert button.isVisible() and window.controller.scene.step == best > 0
    window.seek(0)
    x, y = view.plot.best_steps()[0][-1]
    qtbot.mouseClick(view.viewport(), Qt.LeftButton, pos=QPoint(round(x) - 4, round(y)))
    assert window.controller.scene.step == best
