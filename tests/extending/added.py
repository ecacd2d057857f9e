"""What must hold for the things in definitions.py. test_adding_things.py runs this in its copy."""

import json
import re
import runpy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import PoissonRegressor, QuantileRegressor
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import gdviz
from gdviz.advice.rate_sweep import sweep_rates
from gdviz.cli import commands
from gdviz.explain.update import Update
from gdviz.explain.worked_step import work_step
from gdviz.plots.shapes import Text
from gdviz.session.catalogue import CATALOGUE
from gdviz.session.descriptions import describe
from tests.drawing import along, record, scene_of
from tests.support import calculator, control, type_into

RANDOM = np.random.RandomState(1)
X = RANDOM.normal(size=(41, 1))
COUNTS = (X, RANDOM.poisson(np.exp(1 + 0.7 * X[:, 0])).astype(float))
NOISY = (X, 3 * X[:, 0] + 1 + RANDOM.normal(size=41))
COMMON = {"lr": 0.02, "epochs": 30, "batch_size": 2, "shuffle": False}  # more than one chunk
ADDED = {
    "ramp": {"optimizer": "ramp", "drag": 400.0},
    "radam": {"optimizer": "radam", "beta2": 0.99},
    "halving": {"schedule": "halving", "half_life": 300.0},
    "quantile": {"loss": "quantile", "quantile": 0.8},
    "poisson": {"loss": "poisson"},
    "cauchy": {"loss": "cauchy"},
    "cap": {"cap": 0.5},
}
each_added = pytest.mark.parametrize("name", ADDED)


def data_for(name):
    return COUNTS if name == "poisson" else NOISY


def loss_in_torch(name, z, y):
    if name == "quantile":
        return torch.maximum(0.8 * (y - z), 0.2 * (z - y)).mean()
    if name == "poisson":
        return torch.nn.functional.poisson_nll_loss(z, y)
    return (torch.log1p((z - y) ** 2) if name == "cauchy" else (z - y) ** 2).mean() / 2


def path_by_pytorch(name, epochs=30):
    """The same run by autograd and torch.optim, with nothing of gdviz's."""
    x, y = (torch.tensor(part) for part in data_for(name))
    theta = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    stepper = torch.optim.SGD([theta], 0.02)
    if name == "radam":
        stepper = torch.optim.RAdam([theta], 0.02, betas=(0.9, 0.99))
    path, push = [[0.0, 0.0]], 0
    for t, first in enumerate([*range(0, 41, 2)] * epochs, 1):
        rows = slice(first, first + 2)
        stepper.zero_grad()
        loss_in_torch(name, theta[0] * x[rows, 0] + theta[1], y[rows]).backward()
        if name == "cap":
            torch.nn.utils.clip_grad_value_([theta], 0.5)
        if name == "ramp":
            push = t / (t + 400) * push + theta.grad
            theta.grad = push.clone()
        if name == "halving":
            stepper.param_groups[0]["lr"] = 0.02 * 2 ** (-(t - 1) / 300)
        stepper.step()
        path.append(theta.tolist())
    return np.array(path)


def flags_of(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


@each_added
def test_its_steps_are_pytorchs_on_every_path(name):
    data, settings = data_for(name), COMMON | ADDED[name]
    run = gdviz.run(data, **settings)
    assert_allclose(run.params, path_by_pytorch(name), atol=1e-9)
    assert_allclose(gdviz.run(data, gradient="torch", **settings).params, run.params, atol=1e-9)
    *_earlier, swept = sweep_rates(run.experiment)
    alone = gdviz.run(data, **settings | {"lr": swept.rates[60]})
    assert swept.loss[60] == pytest.approx(alone.loss[-1], rel=1e-8)


@pytest.mark.parametrize("rows, l1", [(41, 0), (41, 0.05), (6001, 0)])
@pytest.mark.parametrize("tau", [0.1, 0.8])
def test_a_quantile_fit_is_scikit_learns(tau, rows, l1):
    random = np.random.RandomState(2)
    x = random.normal(size=(rows, 2))
    y = x @ [2, -1] + random.gamma(2, size=rows)
    known = QuantileRegressor(quantile=tau, alpha=l1).fit(x, y)
    exact = gdviz.run((x, y), loss="quantile", quantile=tau, l1=l1, lr=0.1, epochs=1).exact
    assert_allclose(exact.params, [*known.coef_, known.intercept_], atol=1e-4)
    lowest = mean_pinball_loss(y, known.predict(x), alpha=tau) + l1 * np.abs(known.coef_).sum()
    assert exact.loss == pytest.approx(lowest, rel=1e-7)


def test_a_typed_model_takes_the_quantile_too():
    settings = {"loss": "quantile", "quantile": 0.8, "lr": 0.1, "epochs": 1}
    typed, linear = gdviz.run(NOISY, model="a*x + b", **settings), gdviz.run(NOISY, **settings)
    assert_allclose(typed.exact.params, linear.exact.params, rtol=1e-6)


@pytest.mark.parametrize("size, l2", [(1, 0), (1, 0.3), (1e5, 0), (0.05, 0)])
def test_a_poisson_fit_is_scikit_learns(size, l2):
    random = np.random.RandomState(3)
    x = random.normal(size=(300, 2))
    y = random.poisson(size * np.exp(1 + x @ [0.7, -0.2])).astype(float)
    known = PoissonRegressor(alpha=l2, solver="newton-cholesky", tol=1e-12).fit(x, y)
    run = gdviz.run((x, y), loss="poisson", l2=l2)
    assert_allclose(run.exact.params, [*known.coef_, known.intercept_], rtol=1e-6)
    lowest = mean_poisson_deviance(y, known.predict(x)) / 2 + l2 / 2 * known.coef_ @ known.coef_
    assert run.exact.loss == pytest.approx(lowest, rel=1e-6)
    assert run.status == "converged"


def test_poisson_is_drawn_through_its_link_and_refuses_negative_counts():
    scene = scene_of(COUNTS, loss="poisson")
    picture = record(scene, "data")[0]
    x, y = along(picture.lines("fit")).T
    assert_allclose(y, np.exp(scene.run.final[0] * x + scene.run.final[1]), atol=0.05)
    assert picture.texts("readout")[0].startswith("ŷ = exp(")
    with pytest.raises(gdviz.InputError, match="0 or more"):
        gdviz.run(NOISY, loss="poisson")


def test_a_loss_that_is_not_zero_at_a_perfect_fit_is_refused_where_it_is_declared():
    from gdviz.engine import losses

    class Likelihood(losses.Poisson):
        def value(self, z, y, xp):
            return xp.exp(z) - y * z

    with pytest.raises(ValueError, match="subtract its value at a perfect prediction"):
        losses.row_loss("Likelihood")(Likelihood)


@each_added
def test_it_converges_by_default_and_a_poor_rate_is_mended(name):
    data = data_for(name)
    run = gdviz.run(data, **ADDED[name])
    assert run.status == "converged"
    if run.exact:
        assert run.loss[-1] <= 1.02 * run.exact.loss
    settings = ADDED[name] | {"lr": 1e-4, "epochs": 40}
    slow = gdviz.run(data, **settings)
    assert (slow.status, slow.cause) == ("unfinished", "small-rate")
    assert gdviz.run(data, **settings | slow.fix).status == "converged"


def test_a_transform_is_named_where_it_is_the_cause():
    run = gdviz.run(NOISY, cap=0.01, lr=0.1, epochs=200)
    assert "each slope is capped at 0.01" in run.diagnosis


def test_nothing_claims_an_optimum_that_is_not_known(capsys):
    commands(["run", "--loss=cauchy", "--dataset=outliers", "--json"], standalone_mode=False)
    report = json.loads(capsys.readouterr().out)
    assert (report["status"], report["exact"], report["lr_limit"]) == ("converged", None, None)
    assert "levelled off" in report["diagnosis"] and "No optimum is known" in report["diagnosis"]
    scene = scene_of(NOISY, loss="cauchy", lr=0.01, epochs=20)
    words = [scene.run.diagnosis]
    for view in filter(scene.offers, CATALOGUE):
        picture = record(scene, view)[0]
        assert "exact" not in picture.roles
        words += [describe(view, scene)] if view != "sweep" else []
        words += [entry.shape.text for entry in picture.recorded if isinstance(entry.shape, Text)]
    assert not re.search(r"\bbest|exact|separable|\bnan\b", " ".join(words))


@each_added
def test_every_plot_draws_it(name):
    scene = scene_of(data_for(name), step=5, **COMMON | ADDED[name] | {"epochs": 2})
    for view in filter(scene.offers, CATALOGUE):
        assert len(record(scene, view)[0].recorded) > 10


@pytest.mark.parametrize("name", ["ramp", "halving", "quantile", "cap"])
def test_its_control_shows_while_it_applies(name, qtbot, show):
    *choice, (constant, _value) = ADDED[name].items()
    window = show(**COMMON)
    window.workspace.side.fold.click()
    assert control(window, constant).isVisible() != bool(choice)
    window.change(**dict(choice))
    window.wait()
    type_into(qtbot, control(window, constant).field, "0.7")
    window.wait()
    assert control(window, constant).isVisible()
    assert getattr(window.run.settings, constant) == 0.7


@each_added
def test_its_step_is_worked_out(name):
    run = gdviz.run(data_for(name), **COMMON | ADDED[name])
    rows = [row for table in work_step(Update(run, 12), (0, 1), 60) for row in table.rows]
    sums = [row for row in rows if row[1:2] == ["="] and "rectified" not in row[0]]
    for row in sums:
        assert calculator(row[2].split("=")[-1]) == pytest.approx(calculator(row[4]), rel=1e-3)
    moved = [calculator(row[4]) for row in sums if row[0][0] in "wb"]
    assert moved == pytest.approx(path_by_pytorch(name, 1)[13], rel=1e-4)
    own = {
        "ramp": "d ← t/(t + c)·d + g₁",
        "radam": "w ← w − η·R·M",
        "halving": "0.02·0.5^(12/300)",
        "quantile": "ℓ′ = sign(e)/2 + 1/2 − τ",
        "poisson": "ŷ = exp(s)",
        "cauchy": "ℓ′ = e/(1 + e²)",
        "cap": "g₁ ← max(−K, min(g₁, K))",
    }
    assert any(own[name] in row for row in rows)


@each_added
@pytest.mark.parametrize("code", ["numpy", "torch"])
def test_its_script_ends_where_pytorch_does(name, code, tmp_path, capsys):
    settings = COMMON | ADDED[name] | {"epochs": 3}
    runpy.run_path(str(gdviz.export(tmp_path / "a.py", data_for(name), code=code, **settings)[0]))
    assert_allclose(json.loads(capsys.readouterr().out), path_by_pytorch(name, 3)[-1], rtol=1e-8)


@each_added
def test_the_check_knows_a_loop_with_it_from_one_without(name):
    history, plain = path_by_pytorch(name, 2), {"lr": 0.02, "batch_size": 2, "loss": "half-mse"}
    assert gdviz.check(history, data_for(name), **plain | ADDED[name]).matches
    assert not gdviz.check(history, data_for(name), **plain).matches


@each_added
def test_it_is_saved_and_older_files_still_open(name, tmp_path):
    settings = ADDED[name] | {"dataset": "engel", "scaling": "standardize", "lr": 1e-5, "epochs": 3}
    path = tmp_path / "a.gdviz"
    commands(["run", *flags_of(settings), "--save", str(path)], standalone_mode=False)
    assert_array_equal(gdviz.run(path).params, gdviz.run(**settings).params)
    assert gdviz.run("tests/files/version-1.gdviz").steps


def test_a_search_shows_the_trials_that_it_made():
    run = gdviz.run(function="x^2", init=[1], line_search="growing", lr=0.5, epochs=1)
    tables = work_step(Update(run, 0), (0, 0), 30)
    _heading, *rows = next(table.rows for table in tables if table.rows[0][0] == "t")
    assert [(row[0], row[-1]) for row in rows] == [
        ("2", "not enough"),
        ("1", "not enough"),
        ("0.5", "accepted"),
    ]


def test_a_name_that_is_taken_is_refused():
    from gdviz.engine import schedules
    from gdviz.engine.experiment.settings import Spec, setting

    with pytest.raises(ValueError, match="two definitions are called halving"):
        schedules.schedule("Again")(schedules.halving)
    with pytest.raises(ValueError, match="two settings are called cap"):
        setting("cap", 0, Spec("Cap", "Again."))
