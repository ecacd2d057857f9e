import numpy as np
import pytest

import gdviz
from gdviz.engine.experiment.chunks import float_gradient_of
from gdviz.engine.experiment.steps import plain_steps
from gdviz.engine.formulas.tree import KNOWN
from gdviz.engine.optimizers import OPTIMIZERS

SUBJECTS = [
    {"dataset": "plane", "batch_size": 7},
    {"dataset": "line", "batch_size": "full", "l2": 0.3},
    {"dataset": "line", "batch_size": 7, "l1": 0.2, "l2": 0.1, "schedule": "inverse"},
    {"dataset": "outliers", "batch_size": 3, "loss": "huber", "warmup": 9},
    {"dataset": "outliers", "batch_size": 1, "loss": "mae", "bias": False},
    {"dataset": "blobs", "batch_size": 7},
    {"dataset": "wave", "batch_size": 7, "l2": 0.01},
    {"dataset": "plane", "model": "a*x1 + exp(b*x2)", "scaling": "standardize", "l1": 0.01},
    {"function": "himmelblau", "gradient_noise": 0.5},
    {"function": "cos(x) - x^2/9", "maximize": True, "gradient_noise": 0.1},
]


def by_the_plain_loop(run):
    start = run.experiment.optimizer.start(run.path[0])
    with np.errstate(all="ignore"):
        states = plain_steps(run.experiment, run.objective, start, 0, run.steps, {})
        return np.array([start, *states])


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: str(next(iter(subject.values()))))
def test_floats_make_the_plain_loops_steps(subject, optimizer):
    if "function" not in subject:
        subject = {"samples": 30, **subject}
    elif optimizer == "proximal":
        optimizer = "sgd"
    run = gdviz.run(**subject, optimizer=optimizer, lr=0.002, epochs=20)
    assert float_gradient_of(run.experiment, run.objective)
    states = [run.state(step) for step in range(run.steps + 1)]
    np.testing.assert_allclose(states, by_the_plain_loop(run), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", [name for name, known in KNOWN.items() if len(known.slopes) == 1])
def test_every_function_has_the_same_slope_either_way(name):
    run = gdviz.run(function=f"x*{name}(x/2) + x^2", init=[0.7], lr=0.01, epochs=30)
    np.testing.assert_allclose(run.path, by_the_plain_loop(run)[:, 0], rtol=1e-12)


@pytest.mark.parametrize(
    "settings, ending",
    [
        ({"function": "x^4", "init": [2], "lr": 1}, "overflow"),
        ({"function": "exp(x^2)", "init": [2], "lr": 1}, "overflow"),
        ({"function": "x^1.5 + x", "init": [1], "lr": 0.1}, "undefined"),
        ({"function": "log(x)", "init": [1], "lr": 0.5}, "undefined"),
    ],
)
def test_where_floats_would_raise_the_plain_loop_decides(settings, ending):
    run = gdviz.run(**settings, epochs=100)
    assert run.ending == ending
    np.testing.assert_allclose(run.path, by_the_plain_loop(run)[:, 0], rtol=1e-12)


def test_a_model_with_no_slope_at_one_row_still_runs():
    x = np.arange(9.0)
    run = gdviz.run((x, 2 * x**1.5), model="a*x^b", batch_size=2, lr=1e-4, epochs=40)
    assert run.ending == "complete"
    np.testing.assert_allclose(run.path, by_the_plain_loop(run)[:, 0], rtol=1e-9)


def test_more_epochs_only_extend_a_run_across_chunks():
    short, long = (gdviz.run(optimizer="adam", lr=0.01, epochs=epochs) for epochs in (110, 230))
    assert np.array_equal(short.path, long.path[: len(short.path)])
    assert np.array_equal(short.loss, long.loss[: len(short.loss)])
