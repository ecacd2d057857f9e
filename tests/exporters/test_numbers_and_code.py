import csv
import json
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.engine.data.dataset import Dataset
from gdviz.engine.experiment.choices import OPTIMIZERS
from tests.support import FIVE

NAMES = ("=1+1", 'a "b"\nc', '"""\nraise SystemExit #\\', "面积")
NAMED = Dataset(np.random.default_rng(0).normal(size=(9, 4)), np.arange(9.0), NAMES, "y", NAMES[2])
AVERAGED = {"hessian": "averaged", "batch_size": 7, "lr": 0.1}
CASES = [(None, {"optimizer": name, "lr": 0.02}) for name in OPTIMIZERS]
CASES += [
    (None, {"optimizer": "proximal", "l1": 0.5}),
    (
        None,
        {
            "optimizer": "adamw",
            "weight_decay": 0.2,
            "beta1": 0.5,
            "schedule": "cosine",
            "warmup": 7,
        },
    ),
    (None, {"dataset": "blobs", "optimizer": "newton", "l2": 0.1}),
    (
        None,
        {"dataset": "wave", "optimizer": "newton", "line_search": "backtracking", "shrink": 0.7},
    ),
    (None, {"function": "cliff", "schedule": "step", "period": 2, "rate_from": "3:0.2"}),
    (None, {"function": "himmelblau", "optimizer": "newton", "maximize": True}),
    (None, {"function": "rosenbrock", "line_search": "exact"}),
    (None, {"function": "cosine", "gradient_noise": 0.3, "maximize": True}),
    (
        None,
        {
            "function": "bowl",
            "gradient_noise": 0.3,
            "optimizer": "bfgs",
            "line_search": "none",
            "lr": 0.01,
        },
    ),
]
SCALED_MODEL = {
    "dataset": "plane",
    "model": "a*exp(b*x2) + c*x1",
    "scaling": "standardize",
    "lr": 0.02,
}
CASES += [
    (None, SCALED_MODEL | {"l2": 0.1, "l1": 0.01}),
    (None, SCALED_MODEL | {"optimizer": "newton", "l2": 0.1}),
    (None, {"function": "a^2 + 2b^2 + (c - a - 1)^4", "lr": 0.02}),
]
CASES += [(None, {"dataset": name}) for name in ("plane", "outliers", "curve", "penguins")]
CASES += [
    (
        None,
        {
            "dataset": "messy",
            "scaling": "minmax",
            "bias": False,
            "loss": "mse",
            "batch_size": 7,
            "shuffle": False,
        },
    ),
    (FIVE, {"degree": 2, "scaling": "standardize", "schedule": "inverse", "init": "random"}),
    (
        FIVE,
        {"gradient": "finite-difference", "dx": 0.1, "schedule": "exponential", "batch_size": 2},
    ),
    (NAMED, {}),
    (None, {"svrg": 5, "gradient": "finite-difference", "dx": 0.5, "lr": 0.02}),
    (None, {"svrg": 7, "optimizer": "adam", "loss": "sse", "l2": 2, "batch_size": 30, "lr": 0.1}),
    (None, {"svrg": 20, "optimizer": "bfgs", "loss": "huber", "batch_size": 50, "lr": 0.5}),
    (None, AVERAGED | {"svrg": 9, "optimizer": "coordinate", "l1": 0.5}),
    (None, {"line_search": "exact", "batch_size": 3, "schedule": "inverse", "lr": 1}),
    (None, {"optimizer": "coordinate", "l1": 0.5, "lr": 0.7}),
    (None, AVERAGED | {"optimizer": "newton", "loss": "mae", "l2": 0.1}),
    (None, AVERAGED | {"optimizer": "coordinate", "loss": "sse", "l1": 3, "l2": 9}),
    (None, AVERAGED | {"optimizer": "newton", "dataset": "blobs"}),
    (FIVE, {"scaling": "center", "l2": 0.5, "degree": 2}),
    (FIVE, {"scaling": "center", "bias": False}),
    (None, {"loss": "sse", "l2": 2, "l1": 1, "holdout": 0.3, "scaling": "standardize"}),
    (None, {"dataset": "outliers", "loss": "huber", "holdout": 0.1, "shuffle": False}),
    (FIVE, {"loss": "mae", "lr": 0.03}),
    (None, {"dataset": "wave", "batch_size": 7, "l2": 0.1}),
    (FIVE, {"model": "a*x^b + e", "loss": "huber", "lr": 0.001, "init": [1, 1, 1]}),
    (([1, 2, 3, 4], [5, 9, 5, 9]), {"loss": "cross-entropy", "l1": 0.1}),
    (None, {"dataset": "circles", "degree": 3}),
    (None, {"dataset": "penguin-sex", "degree": 2, "scaling": "whiten"}),
    (NAMED, {"scaling": "whiten", "init": "random"}),
    (NAMED, {"scaling": "whiten", "bias": False}),
    (([[1, 2, 5], [2, 4, 3], [4, 8, 4], [7, 14, 1]], [1, 3, 2, 5]), {"scaling": "whiten"}),
    (FIVE, {"degree": 6, "scaling": "whiten", "bias": False, "init": "random"}),
    (None, {"dataset": "co2", "degree": 9, "scaling": "whiten", "batch_size": 500, "lr": 0.3}),
    (None, {"function": "cliff"}),
    (None, {"function": "abs(x-9) + x^2 + max(y, -4)^2", "optimizer": "conjugate-gradient"}),
    (None, {"function": "max(θ, 1)^2 + sigmoid(lambda_1) + relu(θ)", "init": [2, 2]}),
    (
        None,
        {
            "function": "-abs(x) + sin(2)*cos(pi*y)",
            "maximize": True,
            "init": [1, 0.3],
            "optimizer": "adam",
        },
    ),
    (None, {"function": "sqrt(x)*y^2", "init": [1, 1], "gradient": "finite-difference"}),
]


@pytest.mark.parametrize("code", ["numpy", "torch"])
@pytest.mark.parametrize("data, settings", CASES, ids=[str(settings) for _data, settings in CASES])
def test_a_script_reaches_the_same_parameters(tmp_path, capsys, request, code, data, settings):
    if code == "torch":
        request.getfixturevalue("torch")
    (path,) = gdviz.export(tmp_path / "a.py", data, code=code, epochs=6, **settings)
    runpy.run_path(str(path))
    printed = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert_allclose(
        printed, gdviz.run(data, epochs=6, **settings).params[-1], rtol=1e-8, atol=1e-12
    )
    assert "import gdviz" not in path.read_text(encoding="utf-8")


def test_a_script_makes_each_compared_run(tmp_path, capsys):
    runpy.run_path(str(gdviz.export(tmp_path / "a.py", compare="noise=1,2")[0]))
    printed = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert_allclose(printed, [run.final for run in gdviz.run(compare="noise=1,2")])


def test_the_csv_has_every_step_to_the_last_digit(tmp_path):
    (path,) = gdviz.export(tmp_path / "a.csv", scaling="standardize", epochs=400)
    table, run = (
        np.loadtxt(path, delimiter=",", skiprows=1),
        gdviz.run(scaling="standardize", epochs=400),
    )
    assert path.read_text().startswith("step,epoch,x,bias,loss\n")
    assert_array_equal(
        table, np.column_stack([np.arange(8001), np.arange(8001) / 20, run.params, run.loss])
    )


def test_the_csv_keeps_names_as_text_and_labels_compared_runs(tmp_path):
    (path,) = gdviz.export(tmp_path / "a.csv", NAMED, compare="bias=false,true", epochs=1)
    with path.open(encoding="utf-8-sig", newline="") as file:
        heading, *rows = csv.reader(file)
    assert heading == ["run", "step", "epoch", "'=1+1", *NAMES[1:], "bias", "loss"]
    assert [(row[0], bool(row[-2])) for row in rows[::2]] == [
        ("Fit a bias: no", False),
        ("Fit a bias: yes", True),
    ]
