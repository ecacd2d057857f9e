import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.session.changes import change

random = np.random.default_rng(0)
X = np.linspace(0, 5, 40)
NOISE = 0.02 * random.normal(size=40)
DECAY = (X, 3 * np.exp(-0.8 * X) + 1 + NOISE)
CURVES = {
    "a*exp(-b*x) + c": (DECAY[1], [3, 0.8, 1]),
    "a*sin(b*x)": (2 * np.sin(3.1 * X) + NOISE, [2, 3.1]),
    "y = Vmax*x/(Km + x)": (7 * X / (0.6 + X) + NOISE, [0.6, 7]),
    "b1*x^b2": (0.7 * X**1.5 + NOISE, [0.7, 1.5]),
    "L/(1 + e^(-k(x - x0)))": (4 / (1 + np.exp(-2 * (X - 2.5))) + NOISE, [2, 4, 2.5]),
    "a*exp(-(x - m)^2/s)": (5 * np.exp(-((X - 3) ** 2) / 0.5) + NOISE, [5, 3, 0.5]),
}


@pytest.mark.parametrize("model", CURVES)
def test_the_default_start_and_rate_find_the_curve(model):
    y, true = CURVES[model]
    run = gdviz.run((X, y), model=model)
    assert run.status == "converged"
    assert_allclose([run.exact.params, run.final], [true, true], rtol=0.04)
    assert run.loss[0] > 10 * run.exact.loss


@pytest.mark.parametrize(
    "settings", [{}, {"loss": "mae"}, {"loss": "huber", "l1": 0.01}, {"l2": 0.01}], ids=str
)
def test_every_step_and_the_optimum_match_pytorch(torch, settings):
    settings = settings | {
        "model": "a*exp(-b*x) + c",
        "init": [1, 1, 0],
        "lr": 0.05,
        "batch_size": 7,
        "epochs": 5,
    }
    run, (x, y) = gdviz.run(DECAY, **settings), map(torch.tensor, DECAY)
    s, f = run.settings, torch.nn.functional

    def loss(theta, rows=slice(None)):
        pair = theta[0] * torch.exp(-theta[1] * x[rows]) + theta[2], y[rows]
        kinds = {
            "half-mse": f.mse_loss(*pair) / 2,
            "mae": f.l1_loss(*pair),
            "huber": f.huber_loss(*pair, delta=s.delta),
        }
        return kinds[s.loss] + s.l2 / 2 * theta @ theta + s.l1 * theta.abs().sum()

    theta = torch.tensor(run.path[0])
    for step in range(1, run.steps + 1):
        theta = theta - 0.05 * torch.func.grad(loss)(theta, run.batch(step))
        assert_allclose(run.params[step], theta, atol=1e-12)
    assert_allclose(gdviz.run(DECAY, gradient="torch", **settings).params, run.params, atol=1e-12)
    assert_allclose(
        run.objective.hessian(run.final), torch.autograd.functional.hessian(loss, theta), atol=1e-10
    )
    nearby = run.exact.params + random.normal(size=(40, 3)) * 10 ** random.uniform(-5, -1, (40, 1))
    assert min(loss(torch.tensor(p)).item() for p in nearby) > run.exact.loss * (1 - 1e-9)


def test_full_batches_stay_in_a_false_valley_that_small_ones_leave():
    trapped = {"dataset": "wave", "init": [1, 0.3]}
    run = gdviz.run(**trapped)
    assert run.status == "local-optimum" and "false valley" in run.diagnosis
    assert np.abs(run.objective.gradient(run.final)).max() < 0.01 < run.loss[-1] - run.exact.loss
    assert gdviz.run(**trapped | run.fix).status == "converged"
    noisy = [
        gdviz.run(lr=1, batch_size=2, epochs=60, schedule="inverse", decay=0.005, seed=s, **trapped)
        for s in range(6)
    ]
    assert any(each.loss[-1] < 3 * each.exact.loss for each in noisy)


def test_a_start_with_no_gradient_is_told_from_an_optimum():
    settings = {"model": "a*sin(b*x)", "init": [0, 0]}
    run = gdviz.run((X, CURVES["a*sin(b*x)"][0]), **settings)
    assert run.status == "saddle" and "gradient vanishes" in run.diagnosis
    assert gdviz.run((X, CURVES["a*sin(b*x)"][0]), **settings | run.fix).status == "converged"


def test_parameters_that_cancel_out_are_said_to():
    run = gdviz.run((X, 6 * X + NOISE), model="a*b*x")
    assert (run.status, run.exact.unique) == ("converged", False) and "cancel out" in run.diagnosis


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"model": "x^2"}, "needs a parameter"),
        ({"model": "a + b"}, "needs an x"),
        ({"model": "log(y) = a*x + b"}, "left side must be y alone"),
        ({"model": "a*y"}, "y cannot be part"),
        ({"model": "a*log(x - 1)"}, "undefined on 8 of the rows, such as x = 0"),
        ({"model": "sqrt(x - a)", "init": 1}, "undefined on 8 of the rows"),
        ({"model": "a*x", "scaling": "whiten"}, "none or standardize"),
        ({"model": "a*x", "degree": 2}, "only to a linear model"),
        ({"model": "a*x", "loss": "cross-entropy"}, "another loss"),
    ],
)
def test_bad_models_name_the_cause(settings, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(DECAY, **settings)


def test_a_model_can_be_typed_and_cleared_again():
    line = gdviz.run(DECAY).experiment
    typed = change(line, model="a*exp(-b*x) + c")
    assert gdviz.Run.of(typed).status == "converged"
    assert change(typed, model="").settings == line.settings
