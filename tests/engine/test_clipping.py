"""Gradient clipping, beside PyTorch and by hand, and what is said and drawn of it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.engine.experiment.chunks import float_gradient_of
from gdviz.explain.update import Update
from gdviz.explain.worked_step import work_step
from tests.drawing import draw
from tests.support import calculator, control, type_into

CONE = {"function": "x^2+y^2", "init": [3, 4], "lr": 1, "clip": 1, "epochs": 2}


@pytest.mark.parametrize("batch_size", ["full", 7])
@pytest.mark.parametrize("features", [1, 9])
@pytest.mark.parametrize("optimizer", ["SGD", "Adam", "Adagrad"])
def test_it_makes_pytorchs_steps(torch, optimizer, features, batch_size):
    random = np.random.RandomState(0)
    x = random.normal(size=(30, features))
    y = 4 * x[:, 0] + random.normal(size=30)
    settings = {"optimizer": optimizer.lower(), "batch_size": batch_size}
    run = gdviz.run((x, y), clip=0.7, lr=0.1, epochs=40, **settings)
    table, y = torch.tensor(np.column_stack([x, np.ones(30)])), torch.tensor(y)
    theta = torch.zeros(features + 1, dtype=torch.float64, requires_grad=True)
    stepper = getattr(torch.optim, optimizer)([theta], lr=0.1)
    for step in range(1, run.steps + 1):
        rows = run.batch(step).tolist()
        stepper.zero_grad()
        (((table[rows] @ theta - y[rows]) ** 2).mean() / 2).backward()
        torch.nn.utils.clip_grad_norm_([theta], 0.7)  # which adds 1e-6 to the norm
        stepper.step()
    assert_allclose(run.final, theta.detach().numpy(), atol=1e-4)


def test_the_default_run_is_clipped_on_a_fast_path():
    run = gdviz.run(clip=0.5)
    assert float_gradient_of(run.experiment, run.objective)
    lengths = np.linalg.norm(np.diff(run.path, axis=0), axis=1)
    assert lengths.max() == pytest.approx(0.5 * run.settings.lr)
    assert run.status == "converged"


def test_a_gradient_too_long_to_square_is_still_clipped():
    run = gdviz.run(function="exp(x^2)", init=[-20], lr=1, clip=2, epochs=3)
    assert run.path[:, 0].tolist() == pytest.approx([-20, -18, -16, -14])


@pytest.mark.parametrize("optimizer", ["newton", "bfgs", "coordinate"])
def test_a_rule_that_would_ignore_it_is_refused(optimizer):
    with pytest.raises(gdviz.InputError, match=r"clip has no effect.*--optimizer sgd"):
        gdviz.run(clip=1, optimizer=optimizer)


def test_it_is_blamed_only_where_it_holds_the_run_back():
    tight = {"clip": 0.01, "lr": 0.1, "epochs": 300, "batch_size": "full"}
    run = gdviz.run(**tight)
    assert "clipped to length 0.01" in run.diagnosis
    assert gdviz.run(**tight | {"clip": 0}).status == "converged"
    assert gdviz.run(**tight | run.fix).status == "converged"
    assert "clipped" not in gdviz.run(**tight | {"clip": 100, "lr": 1e-4}).diagnosis


@pytest.mark.parametrize("batch_size", ["full", 10])
def test_a_rate_above_the_limit_no_longer_diverges_but_cannot_settle(batch_size):
    settings = {"lr": 3, "epochs": 50, "batch_size": batch_size}
    assert gdviz.run(**settings).status == "diverged"
    run = gdviz.run(**settings, clip=1)
    assert (run.status != "diverged", run.cause) == (True, "above-local-limit")


def test_the_worked_step_shows_it():
    rows = [
        row for table in work_step(Update(gdviz.run(**CONE), 0), (0, 1), 30) for row in table.rows
    ]
    assert [row[0] for row in rows[:2]] == ["g₁ = ∂f/∂x", "g₂ = ∂f/∂y"]
    assert rows[2] == ["g₁ ← g₁·min(1, C/‖g‖)", "=", "6·min(1, 1/10)", "=", "0.6", ""]


def test_the_worked_step_corrects_every_slope_before_it_takes_their_length():
    run = gdviz.run(svrg=5, clip=2, lr=0.1, batch_size=4, epochs=1)
    rows = [row for table in work_step(Update(run, 3), (0, 1), 30) for row in table.rows]
    first, second, *clipped = (row for row in rows if row[0].startswith(("g₁ ←", "g₂ ←")))
    length = np.hypot(calculator(first[4]), calculator(second[4]))
    assert len(clipped) == 2 and all(f"2/{length:.5g})" in row[2] for row in clipped)


def test_a_run_without_it_is_labelled_so():
    picture = draw("loss", compare="clip=0,1", lr=0.05, epochs=2)
    assert picture.scene.labels == ["Gradient clipping: off", "Gradient clipping 1"]


def test_the_map_shows_the_gradient_before_and_after():
    picture = draw("surface", step=0, **CONE | {"clip": 5})
    ball = picture.mark_pixels("ball")[0]
    whole, used = (
        picture.find(role)[-1].shape.rings[0][0] - ball for role in ("gradient", "used gradient")
    )
    assert used == pytest.approx(whole / 2)
    assert "after: Gradient clipping" in picture.legend
    assert "used gradient" not in draw("surface", step=0, **CONE | {"clip": 50}).roles


def test_the_slice_gives_the_true_slope_and_the_one_taken():
    picture = draw("slice", step=0, function="x^2", init=[3], lr=0.5, clip=2, epochs=2)
    assert picture.texts("slope") == ["slope 6, taken as 2, step −1"]


def test_its_control_shows_while_it_applies(qtbot, show):
    window = show()
    window.workspace.side.fold.click()
    type_into(qtbot, control(window, "clip").field, "0.5")
    window.wait()
    assert window.run.settings.clip == 0.5
    window.change(optimizer="newton")
    window.wait()
    assert not control(window, "clip").isVisible()


def test_a_fix_takes_it_back_only_if_it_was_given():
    thin = {"function": "rosenbrock", "optimizer": "adadelta", "lr": 0.5, "epochs": 30}
    assert "clip" not in gdviz.run(**thin).fix
    fix = gdviz.run(**thin, clip=1000).fix
    assert gdviz.run(**thin | {"clip": 1000} | fix).status == "converged"
