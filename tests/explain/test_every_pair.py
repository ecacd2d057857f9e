"""Every model with every method: on awkward data, after a switch in the window, and saved."""

import json
import re

import numpy as np
import pytest

import gdviz
from gdviz.advice import defaults
from gdviz.engine.data.dataset import Dataset
from gdviz.explain import report
from gdviz.files import saved
from gdviz.files.opening import open_document
from gdviz.session.changes import change
from tests.explain.method_claims import METHODS, with_fix_as_flags

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MODELS = [
    {"loss": "half-mse"},
    {"loss": "sse", "l2": 0.1},
    {"loss": "half-mse", "l1": 0.1, "degree": 2},
    {"loss": "mae"},
    {"loss": "huber", "holdout": 0.3},
    {"loss": "cross-entropy"},
    {"loss": "half-mse", "model": "a*exp(-b*x)+c"},
]
X, Y = np.arange(1.0, 7), np.array([0.0, 0, 1, 0, 1, 1])
AWKWARD = {
    "no rows": (X[:0], Y[:0]),
    "one row": (X[:1], Y[-1:]),
    "constant y": (X, np.ones(6)),
    "constant x": (np.ones(6), Y),
    "huge": (1e60 * X, 1e60 * Y),
    "tiny": (1e-60 * X, 1e-60 * Y),
}


def check_pair(name, settings):
    """Returns whether it ran."""
    x, y = AWKWARD[name]
    try:
        run = gdviz.Run.of(defaults.create(Dataset(x[:, None], y, ("x",), "y"), **settings))
    except gdviz.InputError:
        return False
    json.dumps(report.as_json(run, with_fix=False), allow_nan=False)
    assert not re.search(r"\bnan\b", report.verdict_text(run), re.IGNORECASE)
    return True


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("model", range(len(MODELS)))
def test_a_pair_works_on_awkward_data_or_is_refused(name, model):
    methods = METHODS[(model + len(name)) % 3 :: 3]
    ran = [check_pair(name, MODELS[model] | m | {"lr": 0.5, "epochs": 3}) for m in methods]
    has_one_class = MODELS[model]["loss"] == "cross-entropy" and name in ("one row", "constant y")
    assert ran == [not has_one_class] * len(methods)


SWITCHES = [
    {"loss": "mae"},
    {"loss": "sse"},
    {"optimizer": "adam"},
    {"optimizer": "bfgs"},
    {"optimizer": "sgd", "line_search": "none"},
    {"loss": "huber"},
    {"optimizer": "adadelta"},
    {"model": "a*x+b"},
    {"optimizer": "conjugate-gradient"},
    {"model": ""},
    {"optimizer": "momentum"},
]


@pytest.mark.parametrize("dataset", ["line", "outliers"])
def test_after_a_switch_a_rate_that_gdviz_chose_still_converges(dataset):
    experiment = defaults.create(dataset=dataset)
    for switch in SWITCHES:
        experiment = change(experiment, **switch)
        assert gdviz.Run.of(experiment).status == "converged", switch


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adamw", "weight_decay": 0.2, "beta1": 0.5, "beta2": 0.8, "epsilon": 1e-3},
        {"line_search": "backtracking", "armijo": 0.3, "shrink": 0.7, "loss": "huber", "delta": 2},
        {"schedule": "cosine", "period": 7, "warmup": 3, "rate_from": "2:0.2,5:0.01"},
        {"optimizer": "proximal", "l1": 0.1, "l2": 0.2, "holdout": 0.25},
        {"optimizer": "bfgs", "line_search": "exact", "model": "a*x+b"},
        {"function": "x^2", "gradient_noise": 0.5, "init": 1},
    ],
)
def test_every_setting_survives_being_saved(settings, tmp_path):
    document = open_document(None, {"lr": 0.1, "epochs": 9} | settings)
    saved.save(path := tmp_path / "run.gdviz", document)
    run, reopened = gdviz.Run.of(document.study.current), gdviz.run(path)
    assert reopened.settings == run.settings
    assert np.array_equal(reopened.path, run.path)


def test_no_run_beats_the_lasso_on_the_raw_powers_of_a_year():
    settings = {"dataset": "co2", "l1": 1e-6, "scaling": "none", "lr": 1e-33, "epochs": 5}
    lower, run = (gdviz.run(degree=degree, **settings) for degree in (3, 5))
    assert run.exact.loss <= lower.exact.loss < run.loss.min()
    assert (run.status, run.exact.unique) == ("unfinished", True)


def test_the_lasso_may_share_a_weight_between_equal_features():
    run = gdviz.run((np.column_stack([X, X]), 3 * X), l1=0.1)
    assert (run.status, run.exact.unique) == ("converged", False)


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_settings_from_a_sample_hold_on_all_the_rows(loss):
    settings = {"dataset": "outliers", "samples": 50_000, "loss": loss}
    run = gdviz.run(**settings)
    assert run.status == "converged"
    best = run.model.reference_near(run.path[0])
    nudges = 1e-4 * np.random.default_rng(0).normal(size=(50, 2))
    assert run.model.value(best + nudges).min() > run.exact.loss
    settings |= {"lr": 1e-4, "epochs": 5}
    assert with_fix_as_flags(None, settings, gdviz.run(**settings)).status == "converged"


@pytest.mark.parametrize("init, cause", [(0.2, "A maximum"), ([0.2, 0.2], "A saddle")])
def test_newton_on_a_typed_model_is_explained(init, cause):
    model = "sin(a)^2*x" if init == 0.2 else "sin(a)^2*x + b"
    settings = {"model": model, "optimizer": "newton", "init": init, "lr": 1, "epochs": 20}
    run = gdviz.run((X - 3.5, 0.5 * (X - 3.5)), **settings)
    assert run.final[0] == pytest.approx(0, abs=1e-9)
    assert run.status == "saddle"
    assert run.summary.startswith(cause)
    assert "whichever way the ground curves" in run.summary
